"""A call's arguments, laid out for the evaluator."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from opmill_codegen.algebra.evaluate import evaluate
from opmill_codegen.algebra.graph import Level, Node
from opmill_codegen.model import OpSpec

Array = NDArray[Any]
Arguments = dict[str, Any]
Axis = int | tuple[int, ...] | Literal["default", "all", "non_batch"] | None


@dataclass(frozen=True)
class Frame:
    values: Mapping[str, Any]
    axes: tuple[int, ...]
    shape: tuple[int, ...]

    def shape_at(self, level: Level) -> tuple[int, ...]:
        if level is Level.ELEMENT:
            return self.shape
        if level is Level.ROW:
            return tuple(1 if axis in self.axes else n for axis, n in enumerate(self.shape))
        return ()

    def evaluate(self, node: Node, level: Level) -> Array:
        value = evaluate(node, self.values, self.axes, self.shape)
        return np.broadcast_to(value, self.shape_at(level))

    def evaluate_widening(self, node: Node, level: Level) -> Array:
        """As a kernel does: what is not finite is tried again in long double."""
        value = self.evaluate(node, level)
        if np.isfinite(value).all():
            return value
        with np.errstate(over="ignore"):
            wide = evaluate(node, self.values, self.axes, self.shape, np.longdouble).astype(float)
        return np.where(np.isfinite(value), value, wide)

    def having(self, values: Mapping[str, Any]) -> Frame:
        return replace(self, values={**self.values, **values})


def resolve_axes(spec: OpSpec, axis: Axis, rank: int) -> tuple[int, ...]:
    if spec.axis is None:
        return ()
    chosen = spec.axis if axis == "default" else axis
    if chosen is None or isinstance(chosen, str):
        return tuple(range(1 if chosen == "non_batch" else 0, rank))
    return tuple(sorted(normalize_axis_tuple(chosen, rank)))


def frame_of(spec: OpSpec, arguments: Mapping[str, Any], axis: Axis) -> Frame:
    values = {attr.name: arguments.get(attr.name, attr.default) for attr in spec.attrs}
    for entry in spec.inputs:
        dtype = np.int64 if entry.dtype == "integer" else np.float64
        values[entry.name] = np.asarray(arguments.get(entry.name, entry.default), dtype)
    shape = np.broadcast_shapes(*(values[it.name].shape for it in spec.inputs if not it.per_row))
    axes = resolve_axes(spec, axis, len(shape))
    for entry in spec.inputs:
        if entry.per_row:
            values[entry.name] = with_kept_axes(values[entry.name], axes, len(shape))
    return Frame(values, axes, shape)


def with_kept_axes(array: Array, axes: tuple[int, ...], rank: int) -> Array:
    """An array of row values, with the reduced axes put back as 1 if they were dropped."""
    if array.ndim == rank:
        return array
    padding = (1,) * (rank - len(axes) - array.ndim)
    return np.expand_dims(array.reshape(padding + array.shape), axes)


def sum_to(array: Array, shape: tuple[int, ...]) -> Array:
    """Undoes broadcasting from `shape`."""
    padded = (1,) * (array.ndim - len(shape)) + shape
    spread = tuple(axis for axis, size in enumerate(padded) if size == 1)
    return np.asarray(array.sum(axis=spread)).reshape(shape)
