"""Direct gradients of the NumPy functions that rearrange one array.

Each takes the result's gradient, the array's shape, and the function's own options.
It returns None for a call that it does not cover.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opmill._signature import Array, Shape
from opmill._support import sum_to


def flip(upstream: Array, shape: Shape, axis: Any = None) -> Array:
    return np.flip(upstream, axis)


def roll(upstream: Array, shape: Shape, shift: Any, axis: Any = None) -> Array:
    return np.roll(upstream, np.negative(np.asarray(shift).astype(object)), axis)


def triu(upstream: Array, shape: Shape, k: int = 0) -> Array | None:
    return np.triu(upstream, k) if len(shape) > 1 else None


def tril(upstream: Array, shape: Shape, k: int = 0) -> Array | None:
    return np.tril(upstream, k) if len(shape) > 1 else None


def diag(upstream: Array, shape: Shape, k: int = 0) -> Array | None:
    return upstream.diagonal(k).copy() if len(shape) == 1 else None


def pad(upstream: Array, shape: Shape, pad_width: Any, mode: str, **filling: Any) -> Array | None:
    if mode != "constant" or isinstance(pad_width, dict):
        return None
    starts = np.broadcast_to(pad_width, (len(shape), 2))[:, 0].tolist()
    return upstream[tuple(slice(at, at + size) for at, size in zip(starts, shape, strict=True))]


def tile(upstream: Array, shape: Shape, reps: Any) -> Array:
    sizes = (1,) * (upstream.ndim - len(shape)) + shape
    pairs = list(zip(upstream.shape, sizes, strict=True))
    copies = upstream.reshape([n for whole, size in pairs for n in (whole // size, size)])
    one_copy = tuple(n for size in sizes for n in (1, size))
    return sum_to(copies, one_copy, upstream.dtype).reshape(shape)


def repeat(upstream: Array, shape: Shape, repeats: Any, axis: int | None = None) -> Array | None:
    if np.size(repeats) != 1:
        return None
    after = len(shape) if axis is None else normalize_axis_index(axis, len(shape)) + 1
    copies = upstream.reshape((*shape[:after], -1, *shape[after:]))
    return sum_to(copies, (*shape[:after], 1, *shape[after:]), upstream.dtype).reshape(shape)
