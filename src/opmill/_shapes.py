"""Which shapes an op accepts, and the shape of its result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from opmill._intake import NON_BATCH
from opmill._signature import Input, Shape, Signature


class Extent(NamedTuple):
    """The shape that the inputs broadcast to, and the axes that make up a row."""

    shape: Shape
    axes: tuple[int, ...]

    def rows(self, keepdims: bool) -> Shape:
        if keepdims:
            return tuple(1 if axis in self.axes else n for axis, n in enumerate(self.shape))
        return tuple(n for axis, n in enumerate(self.shape) if axis not in self.axes)


def extent_of(signature: Signature, shapes: tuple[Shape, ...], axis: Any) -> Extent:
    """Check the inputs' shapes against each other. Absent weights have the shape `()`."""
    op = signature.name
    given = dict(zip(signature.inputs, shapes, strict=True))
    weights = given.popitem()[1] if signature.loss else ()
    for spec, shape in given.items():
        if spec.rank not in (None, len(shape)) and not (spec.optional and shape == ()):
            raise ValueError(
                f"{op}: {spec.name} has shape {shape}, of rank {len(shape)}; "
                f"it must have rank {spec.rank}"
            )
    elements = {spec: shape for spec, shape in given.items() if not spec.per_row}
    shape = _loss_shape(op, elements) if signature.loss else _broadcast(op, elements)
    extent = Extent(shape, row_axes(op, axis, len(shape)))
    for spec, own in given.items():
        if spec.per_row:
            _check_per_row(op, spec, own, extent, may_broadcast=not signature.loss)
    _check_weights(op, weights, extent, signature.row_result)
    return extent


def _broadcast(op: str, shapes: Mapping[Input, Shape]) -> Shape:
    distinct = set(shapes.values())
    try:
        return distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(f"{spec.name} {shape}" for spec, shape in shapes.items())
        raise ValueError(f"{op}: these shapes do not broadcast together: {listed}") from None


def _is_loose(spec: Input, shape: Shape) -> bool:
    return spec.broadcast or (spec.optional and shape == ())


def _loss_shape(op: str, shapes: Mapping[Input, Shape]) -> Shape:
    strict = [spec for spec, shape in shapes.items() if not _is_loose(spec, shape)]
    if not strict:
        return _broadcast(op, shapes)
    first, wanted = strict[0].name, shapes[strict[0]]
    for spec, shape in shapes.items():
        if spec in strict and shape != wanted:
            raise ValueError(
                f"{op}: {first} has shape {wanted} and {spec.name} has shape {shape}; "
                "they must be equal, as a loss does not broadcast them"
            )
        if len(shape) > len(wanted) or not _stretches(shape, wanted[len(wanted) - len(shape) :]):
            raise ValueError(
                f"{op}: {spec.name} has shape {shape}; it must broadcast to {first}'s, {wanted}"
            )
    return wanted


def _stretches(shape: Shape, target: Shape) -> bool:
    return len(shape) == len(target) and all(
        own in (1, wanted) for own, wanted in zip(shape, target, strict=True)
    )


def _fits_any(shape: Shape, forms: tuple[Shape, ...]) -> bool:
    """One number fits them all, whatever its rank."""
    return all(n == 1 for n in shape) or any(_stretches(shape, form) for form in forms)


def row_axes(op: str, axis: Any, rank: int) -> tuple[int, ...]:
    if axis is None or axis == NON_BATCH:
        return tuple(range(0 if axis is None else 1, rank))
    axes = axis if isinstance(axis, tuple) else (axis,)
    if rank == 0 and axes in ((0,), (-1,)):
        return ()
    for each in axes:
        if not -rank <= each < rank:
            raise np.exceptions.AxisError(each, rank, op)
    distinct = {each % rank for each in axes}
    if len(distinct) < len(axes):
        raise np.exceptions.AxisError(f"{op}: axis is {axis}, which names an axis twice")
    return tuple(sorted(distinct))


def _check_per_row(op: str, spec: Input, shape: Shape, extent: Extent, may_broadcast: bool) -> None:
    forms = (extent.rows(False), extent.rows(True))
    if shape in forms:
        return
    if not (_fits_any(shape, forms) and (may_broadcast or _is_loose(spec, shape))):
        raise ValueError(
            f"{op}: {spec.name} has shape {shape}; it must have one value per row, so shape "
            f"{forms[0]}, for rows along axes {extent.axes} of {extent.shape}"
        )


def _check_weights(op: str, shape: Shape, extent: Extent, per_row: bool) -> None:
    forms = (extent.rows(False), extent.rows(True)) if per_row else (extent.shape,)
    if _fits_any(shape, forms):
        return
    losses, spare = forms[0], len(forms[0]) - len(shape)
    padded = [(1,) * before + shape + (1,) * (spare - before) for before in range(spare + 1)]
    mends = [f"weights.reshape{mend}" for mend in padded if _stretches(mend, losses)]
    advice = f"Say which axis they go with: {' or '.join(mends)}"
    if not mends:
        advice = f"Give one weight per {'row' if per_row else 'element'}, in shape {losses}"
    raise ValueError(
        f"{op}: weights has shape {shape}, and the unweighted loss has shape {losses}; weights "
        f"must be one number, or have that rank with each axis equal or 1. {advice}"
    )
