"""Shapes in which a size may be unknown. An unknown size fits any other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from opmill._autodiff.primitive import Form, Sizes, Symbolic
from opmill._op import Op
from opmill._shapes import extent_of, row_axes
from opmill._signature import Arguments, Array, Input, Shape

_PROBES = (1, 7)


def stand_in(shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Zeros that take no memory."""
    return np.ndarray(shape, dtype, bytes(dtype.itemsize), strides=(0,) * len(shape))


def product(sizes: Sizes) -> int | None:
    known = [size for size in sizes if size is not None]
    return math.prod(known) if len(known) == len(sizes) else None


def agree(sizes: Iterable[int | None]) -> bool:
    return len(set(sizes) - {None}) <= 1


def first_known(sizes: Iterable[int | None]) -> int | None:
    return next((size for size in sizes if size is not None), None)


def broadcast(caller: str, shapes: Sequence[Sizes]) -> Sizes:
    result = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        stretched = set(sizes) - {1}
        if not agree(stretched):
            listed = ", ".join(map(str, shapes))
            raise ValueError(f"{caller}: these shapes do not broadcast together: {listed}")
        result.append(first_known(stretched) if stretched else 1)
    return tuple(reversed(result))


def probe(function: Callable[..., Any], form: Any) -> Form:
    """Try a NumPy function with two values for the unknown sizes. What varies is unknown."""
    if None not in form.shape:
        result = np.asarray(function(stand_in(form.shape, form.dtype)))
        return Form(result.shape, result.dtype)
    shapes = [tuple(trial if n is None else n for n in form.shape) for trial in _PROBES]
    small, large = (np.asarray(function(stand_in(shape, form.dtype))) for shape in shapes)
    sizes = [a if a == b > 0 else None for a, b in zip(small.shape, large.shape, strict=True)]
    return Form(tuple(sizes), small.dtype)


class _Guess(int):
    """A size that stands for an unknown one, and that messages show as such."""

    def __repr__(self) -> str:
        return "None"


def op_form(op: Op, plain: Arguments) -> Form:
    """Check a call whose inputs are plain or symbolic. No kernel runs.

    Each unknown size is guessed so that the call fits if it can, and the op's own checks decide.
    """
    inputs = plain.inputs
    shapes: list[Sizes] = [getattr(value, "shape", ()) for value in inputs]
    free = next(n for n in itertools.count(2) if not any(n in shape for shape in shapes))
    guessed = _guess_sizes(op, shapes, plain.axis, free)
    extent_of(op.signature, guessed, plain.axis)
    operands = tuple(
        stand_in(shape, value.dtype) if isinstance(value, Symbolic) else value
        for value, shape in zip(inputs, guessed, strict=True)
    )
    plan = op.plan(operands, plain.axis, plain.keepdims, plain.reduction)
    return Form(tuple(None if size == free else size for size in plan.shape), plan.dtype)


def _guess_sizes(op: Op, shapes: list[Sizes], axis: Any, free: int) -> tuple[Shape, ...]:
    specs = op.signature.inputs
    places = list(_places(op, shapes, axis))
    required: dict[int | None, int] = {None: 1}
    for spec, shape, axes in zip(specs, shapes, places, strict=True):
        for size, place in zip(shape, axes, strict=True):
            if size is not None and (size != 1 or not _may_stretch(op, spec)):
                required.setdefault(place, size)
    return tuple(
        tuple(
            _Guess(required.get(place, free)) if size is None else size
            for size, place in zip(shape, axes, strict=True)
        )
        for shape, axes in zip(shapes, places, strict=True)
    )


def _may_stretch(op: Op, spec: Input) -> bool:
    return not op.signature.loss or spec.broadcast or spec is op.signature.inputs[-1]


def _places(op: Op, shapes: list[Sizes], axis: Any) -> Iterator[Sequence[int | None]]:
    """For each axis of each input, the call's axis that it lies along. None: it must be 1."""
    signature = op.signature
    given = list(zip(signature.inputs, shapes, strict=True))
    elements = given[:-1] if signature.loss else given
    rank = max(len(shape) for spec, shape in elements if not spec.per_row)
    reduced = row_axes(signature.name, axis, rank)
    kept = [place for place in range(rank) if place not in reduced]
    for spec, shape in given:
        if not spec.per_row and len(shape) <= rank:
            yield range(rank - len(shape), rank)
        elif len(shape) == len(kept):
            yield kept
        else:
            yield [place if place in kept else None for place in range(len(shape))]
