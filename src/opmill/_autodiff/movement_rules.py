"""What the NumPy functions that move data mean for a symbolic value."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from opmill._autodiff import adjoints, movement
from opmill._autodiff.indexing import TakeAlongAxis, index
from opmill._autodiff.rules import (
    FUNCTIONS,
    as_array,
    no_rule,
    of_one_array,
    stands_for,
)
from opmill._signature import Shape

FUNCTIONS |= {
    np.ravel: lambda a, order="C": _reshape(a, -1, order),
    np.broadcast_to: lambda array, shape: movement.BroadcastTo(_shape(shape))(array),
    np.matrix_transpose: lambda x: _swapaxes(x, -1, -2),
    np.atleast_1d: lambda a: _with_rank(a, 1),
    np.atleast_2d: lambda a: _with_rank(a, 2),
    np.diagonal: of_one_array(movement.Rearrange, np.diagonal),
}
for _name in ("tile", "repeat", "roll", "flip", "diag", "triu", "tril"):
    _function = getattr(np, _name)
    FUNCTIONS[_function] = of_one_array(movement.Rearrange, _function, getattr(adjoints, _name))


def _shape(shape: Any) -> Shape:
    sizes = tuple(shape) if np.iterable(shape) else (shape,)
    if any(size is None for size in sizes):
        raise ValueError(f"the shape {sizes} holds an unknown size; in a reshape, write -1 for it")
    return tuple(map(operator.index, sizes))


@stands_for(np.reshape)
def _reshape(a: Any, shape: Any, order: str = "C") -> Any:
    if order != "C":
        raise no_rule(f"reshaping with order={order!r}")
    return movement.Reshape(_shape(shape))(a)


@stands_for(np.transpose)
def _transpose(a: Any, axes: Any = None) -> Any:
    order = range(a.ndim)[::-1] if axes is None else axes
    return movement.Transpose(normalize_axis_tuple(order, a.ndim))(a)


@stands_for(np.swapaxes)
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    first, second = normalize_axis_tuple((axis1, axis2), a.ndim, allow_duplicate=True)
    return _transpose(a, [{first: second, second: first}.get(n, n) for n in range(a.ndim)])


@stands_for(np.moveaxis)
def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    # An empty array whose sizes are its axes' numbers shows where they go.
    return _transpose(a, np.moveaxis(np.empty(range(a.ndim)), source, destination).shape)


@stands_for(np.expand_dims)
def _expand_dims(a: Any, axis: Any) -> Any:
    return movement.ExpandDims(_shape(axis))(a)


@stands_for(np.squeeze)
def _squeeze(a: Any, axis: Any = None) -> Any:
    if axis is None and None in a.shape:
        raise ValueError(f"squeeze: shape {a.shape} has an unknown size, so say which axis")
    axes = [number for number, size in enumerate(a.shape) if size == 1] if axis is None else axis
    return movement.Squeeze(normalize_axis_tuple(axes, a.ndim))(a)


@stands_for(np.take)
def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    a, axis = (np.ravel(a), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    if as_array(indices).dtype == bool:
        indices = as_array(indices).astype(np.intp)
    return index(a, (*[slice(None)] * axis, indices))


@stands_for(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr, axis = (np.ravel(arr), 0) if axis is None else (arr, axis)
    return TakeAlongAxis(normalize_axis_index(axis, arr.ndim))(arr, indices)


@stands_for(np.pad)
def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise no_rule(f"numpy.pad with mode={mode!r}")
    filling = {} if constant_values is None else {"constant_values": constant_values}
    rule = of_one_array(movement.Rearrange, np.pad, adjoints.pad, _pad_with_zeros)
    return rule(array, pad_width, mode, **filling)


def _pad_with_zeros(array: Any, pad_width: Any, mode: Any, **filling: Any) -> Any:
    return np.pad(array, pad_width, mode)


@stands_for(np.concatenate)
def _concatenate(arrays: Iterable[Any], axis: int | None = 0) -> Any:
    parts = map(np.ravel, arrays) if axis is None else arrays
    return movement.Concatenate(operator.index(axis or 0))(*parts)


@stands_for(np.stack)
def _stack(arrays: Iterable[Any], axis: int = 0) -> Any:
    return _concatenate([np.expand_dims(each, axis) for each in arrays], axis)


@stands_for(np.vstack)
def _vstack(tup: Iterable[Any]) -> Any:
    return _concatenate([_with_rank(each, 2) for each in tup])


@stands_for(np.hstack)
def _hstack(tup: Iterable[Any]) -> Any:
    parts = [_with_rank(each, 1) for each in tup]
    return _concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@stands_for(np.column_stack)
def _column_stack(tup: Iterable[Any]) -> Any:
    return _concatenate([np.reshape(a, (-1, 1)) if np.ndim(a) < 2 else a for a in tup], 1)


def _with_rank(a: Any, least: int) -> Any:
    return np.expand_dims(a, tuple(range(least - np.ndim(a))))


@stands_for(np.split)
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    axis, cuts = normalize_axis_index(axis, ary.ndim), indices_or_sections
    if np.ndim(cuts) == 0:
        size = ary.shape[axis]
        if size is None or cuts < 1 or size % cuts:
            raise ValueError(f"split: an axis of size {size} has no {cuts} equal parts")
        cuts = [size // cuts * part for part in range(1, cuts)]
    bounds = itertools.pairwise([None, *cuts, None])
    return [index(ary, (*[slice(None)] * axis, slice(*pair))) for pair in bounds]
