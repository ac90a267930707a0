"""Seeded calls of an op: valid arguments in a layout, with broadcasting, weights and options."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from opmill._plan import REDUCTIONS
from opmill._shapes import extent_of
from opmill_codegen.algebra.graph import Level
from opmill_codegen.checking import (
    NoSampleError,
    sample_arguments,
    sample_attrs,
    violating_arguments,
)
from opmill_codegen.checking.frame import Arguments, Array, Frame, frame_of, resolve_axes
from opmill_codegen.model import Check, Input, OpSpec
from opmill_codegen.rendering.wrappers import signature_of
from opmill_codegen.testing.layouts import Layout

_WEIGHTS = ("full", "absent", "broadcast", "masking", "scalar", "kept")


@dataclass(frozen=True)
class Case:
    arguments: Arguments
    """Inputs and attrs."""
    options: dict[str, Any]
    """Whichever of axis, keepdims, weights and reduction the op takes."""

    @property
    def keywords(self) -> dict[str, Any]:
        return self.arguments | self.options

    def having(self, name: str, value: Any) -> Case:
        if name in self.arguments:
            return replace(self, arguments=self.arguments | {name: value})
        return replace(self, options=self.options | {name: value})

    def in_dtype(self, dtype: type[np.floating[Any]]) -> Case:
        case = self
        for name, value in self.keywords.items():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                case = case.having(name, value.astype(dtype))
        return case

    def frame(self, op: OpSpec) -> Frame:
        return frame_of(op, self.arguments, self.options.get("axis"))

    def __str__(self) -> str:
        return ", ".join(f"{name}={_brief(value)}" for name, value in self.keywords.items())


def _brief(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)
    return str(value.tolist()) if value.size <= 6 else f"<{value.dtype} {value.shape}>"


def passes_checks(op: OpSpec, frame: Frame) -> bool:
    return all(frame.evaluate(check.condition, check.condition.level).all() for check in op.checks)


class Cases:
    """Leaves out the layouts that the op's ranks or checks rule out."""

    def __init__(self, op: OpSpec, rng: Generator) -> None:
        self._op, self._rng = op, rng
        self._signature = signature_of(op)

    def valid(self, layouts: Iterable[Layout], *, broadcast: bool = True) -> Iterator[Case]:
        """Successive cases take turns at each kind of attrs, shapes, weights and reduction."""
        option_turns = itertools.count()  # a check may rule out nearly all the layouts
        for turn, layout in enumerate(map(self._padded, layouts)):
            with suppress(NoSampleError):
                case = self._valid(layout, turn, broadcast)
                if case is not None:
                    yield self._with_options(case, next(option_turns))

    def violating(self, check: Check, layouts: Iterable[Layout]) -> Iterator[Case]:
        for layout in map(self._padded, layouts):
            with suppress(NoSampleError):
                axes = self._axes(layout)
                arguments = violating_arguments(self._op, check, layout.shape, axes, self._rng)
                case = self._fitted(arguments, layout) if arguments else None
                if case and not passes_checks(self._op, case.frame(self._op)):
                    yield case

    def _padded(self, layout: Layout) -> Layout:
        rank = max((spec.rank or 0) + spec.per_row for spec in self._op.inputs)
        return layout._replace(shape=(1,) * (rank - len(layout.shape)) + layout.shape)

    def _axes(self, layout: Layout) -> tuple[int, ...]:
        return resolve_axes(self._op, layout.axis, len(layout.shape))

    def _valid(self, layout: Layout, turn: int, broadcast: bool) -> Case | None:
        op, axes = self._op, self._axes(layout)
        row_size = math.prod(layout.shape[axis] for axis in axes)
        attrs = sample_attrs(op, self._rng, defaults=turn % 3 == 0, row_size=row_size)
        arguments = sample_arguments(op, layout.shape, axes, self._rng, attrs)
        candidates = [self._broadcast(arguments)] if broadcast and turn % 2 else []
        for candidate in (*candidates, arguments):
            case = self._fitted(candidate, layout)
            if case and self._is_sound(case.frame(op)):
                return case
        return None

    def _is_sound(self, frame: Frame) -> bool:
        result = frame.evaluate(self._op.forward, self._op.result_level)
        return passes_checks(self._op, frame) and bool(np.isfinite(result).all())

    def _fitted(self, arguments: Arguments, layout: Layout) -> Case | None:
        """With each input cut down to its declared rank, unless that is no legal call."""
        op = self._op
        inputs = {spec.name: _at_rank(arguments[spec.name], spec.rank) for spec in op.inputs}
        shapes = [array.shape for array in inputs.values()] + [()] * op.loss
        try:
            extent_of(self._signature, tuple(shapes), () if op.axis is None else layout.axis)
        except ValueError:
            return None
        return Case(arguments | inputs, {} if op.axis is None else {"axis": layout.axis})

    def _broadcast(self, arguments: Arguments) -> Arguments:
        """With one input made smaller, where the op allows that."""
        loose = [spec for spec in self._op.inputs if self._may_broadcast(spec)]
        if not loose:
            return arguments
        spec = loose[self._rng.integers(len(loose))]
        array = self._narrowed(arguments[spec.name])
        if not spec.per_row and spec.rank is None and array.shape[:1] == (1,):
            array = array[0, ...]
        return arguments | {spec.name: array}

    def _may_broadcast(self, spec: Input) -> bool:
        others = [other for other in self._op.inputs if other is not spec and not other.per_row]
        return bool(others) and (spec.broadcast or not self._op.loss)

    def _narrowed(self, array: Array) -> Array:
        """With length 1 along at least one axis."""
        narrow = self._rng.random(array.ndim) < 0.3
        narrow[self._rng.permutation(array.ndim)[:1]] = True
        return array[(*(slice(1 if flag else None) for flag in narrow), ...)].copy()

    def _with_options(self, case: Case, turn: int) -> Case:
        if self._op.result_level is Level.ROW:
            case = case.having("keepdims", turn % 4 == 2)
        if not self._op.loss:
            return case
        # Over 30 turns, each kind of weights meets each reduction.
        weights = self._weights(_WEIGHTS[turn % len(_WEIGHTS)], case.frame(self._op))
        reduction = REDUCTIONS[-1 - turn % len(REDUCTIONS)]
        return case.having("weights", weights).having("reduction", reduction)

    def _weights(self, kind: str, frame: Frame) -> Array | None:
        if kind == "absent":
            return None
        shape = () if kind == "scalar" else frame.shape_at(self._op.result_level)
        weights = np.asarray(self._rng.uniform(0.2, 2, shape))
        if self._op.result_level is Level.ROW and kind not in ("scalar", "kept"):
            weights = weights.squeeze(frame.axes)
        if kind == "masking":
            weights.flat[1::3] = 0
        return self._narrowed(weights) if kind == "broadcast" else weights


def _at_rank(array: Array, rank: int | None) -> Array:
    while rank is not None and array.ndim > rank and len(array):
        array = array[0, ...]
    return array
