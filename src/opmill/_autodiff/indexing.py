"""Indexing, whose gradient is added into place rather than spread over zeros."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opmill._autodiff.primitive import Form, Primitive, Pullback, Sizes, Symbolic
from opmill._autodiff.sizes import agree, broadcast
from opmill._signature import Array, Shape

_ARRAY = "array"
_DENSE_SHARE = 8
_FEW_REPEATS = 16


class Scatter(NamedTuple):
    """A gradient that is `values` at `key`, and 0 elsewhere."""

    shape: Shape
    dtype: np.dtype[Any]
    key: tuple[Any, ...]
    values: Array

    def add_to(self, total: Array) -> None:
        """An index may repeat very often, and a long sum needs float64."""
        if not any(map(_is_positions, self.key)):
            total[self.key] += self.values
        elif total.itemsize >= 8:
            np.add.at(total, self.key, self.values)
        elif self.values.size * _DENSE_SHARE >= total.size:
            total += self._sums(self.shape, self.key)
        elif total.itemsize == 4 and _repeats_seldom(self.key):
            np.add.at(total, self.key, self.values)
        else:
            shape, key = _compacted(self.shape, self.key)
            total[self.key] += self._sums(shape, key)[key]

    def _sums(self, shape: Shape, key: tuple[Any, ...]) -> Array:
        sums = np.zeros(shape)
        np.add.at(sums, key, self.values.astype(np.float64))
        return sums


def _repeats_seldom(key: tuple[Any, ...]) -> bool:
    """Counting remainders bounds the repeats, without the cost of sorting."""
    arrays = list(filter(_is_positions, key))
    picks = np.broadcast(*arrays).size
    return picks <= _FEW_REPEATS or any(
        np.bincount(each.astype(np.intp).ravel() % (each.size | 1)).max() * picks
        <= _FEW_REPEATS * each.size
        for each in arrays
    )


def _compacted(shape: Shape, key: tuple[Any, ...]) -> tuple[Shape, tuple[Any, ...]]:
    """The same picks, from an array of only the places picked."""
    spare = len(shape) - sum(map(_axes_taken, key))
    ends = itertools.accumulate(spare if item is Ellipsis else _axes_taken(item) for item in key)
    axes = {at: end - 1 for at, end in enumerate(ends) if _is_positions(key[at])}
    places = np.ravel_multi_index(
        [key[at].astype(np.intp) for at in axes], [shape[axis] for axis in axes.values()], "wrap"
    )
    used, numbers = np.unique(places, return_inverse=True)
    sizes, items = list(shape), list(key)
    for at, axis in axes.items():
        sizes[axis], items[at] = 1, 0
    sizes[axis], items[at] = used.size, numbers.reshape(places.shape)
    return tuple(sizes), tuple(items)


class _Gather(Primitive):
    """The inputs are the indexed array, then the arrays of indices."""

    reads_inputs = True

    def key(self, shape: Shape, indices: Sequence[Any]) -> tuple[Any, ...]:
        raise NotImplementedError

    def pullback(self, *arrays: Array) -> Pullback:
        shape, dtype = arrays[0].shape, arrays[0].dtype
        key = self.key(shape, arrays[1:])
        return lambda _, upstream: Scatter(shape, dtype, key, upstream)


@dataclass(frozen=True)
class Index(_Gather):
    items: tuple[Any, ...]
    name = "index"

    def key(self, shape: Shape, indices: Sequence[Any]) -> tuple[Any, ...]:
        remaining = iter(indices)
        return tuple([next(remaining) if item == _ARRAY else item for item in self.items])

    def compute(self, *arrays: Array) -> Any:
        return arrays[0][self.key(arrays[0].shape, arrays[1:])]

    def infer(self, *inputs: Any) -> Form:
        x, *indices = inputs
        return Form(_indexed_shape(x.shape, self.key(x.shape, indices)), x.dtype)


@dataclass(frozen=True)
class TakeAlongAxis(_Gather):
    axis: int
    name = "take_along_axis"

    def key(self, shape: Shape, indices: Sequence[Any]) -> tuple[Any, ...]:
        grid = np.indices((*shape[: self.axis], 1, *shape[self.axis + 1 :]), sparse=True)
        return (*grid[: self.axis], *indices, *grid[self.axis + 1 :])

    def compute(self, *arrays: Array) -> Any:
        return np.take_along_axis(arrays[0], arrays[1], self.axis)

    def infer(self, *inputs: Any) -> Form:
        x, indices = inputs
        if indices.dtype.kind not in "iu":
            raise IndexError(f"{self.name}: indices has dtype {indices.dtype}; it must be integers")
        if len(indices.shape) != len(x.shape):
            raise ValueError(f"{self.name}: {x.shape} and indices {indices.shape} differ in rank")
        others = (*x.shape[: self.axis], 1, *x.shape[self.axis + 1 :])
        return Form(broadcast(self.name, [others, indices.shape]), x.dtype)


def index(x: Any, key: Any) -> Any:
    items, arrays = [], []
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, slice):
            bounds = (item.start, item.stop, item.step)
            item = slice(*(each if each is None else operator.index(each) for each in bounds))
        elif isinstance(item, int | np.integer) and not isinstance(item, bool):
            item = int(item)
        elif item is not None and item is not Ellipsis:
            arrays.append(_index_array(item))
            item = _ARRAY
        items.append(item)
    return Index(tuple(items))(x, *arrays)


def _index_array(item: Any) -> Any:
    array: Any = item if isinstance(item, Symbolic) else np.asarray(item)
    if isinstance(item, list | tuple | range) and array.size == 0:
        return array.astype(np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError(f"an index has dtype {array.dtype}; it must be integers or booleans")
    return array


def _is_mask(item: Any) -> bool:
    return hasattr(item, "dtype") and item.dtype.kind == "b"


def _is_positions(item: Any) -> bool:
    return isinstance(item, np.ndarray) and not _is_mask(item)


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return len(item.shape) if _is_mask(item) else 1


def _indexed_shape(shape: Sizes, key: tuple[Any, ...]) -> Sizes:
    """NumPy's rules, for sizes and indices that may be unknown."""
    spare = len(shape) - sum(map(_axes_taken, key))
    if spare < 0 or sum(item is Ellipsis for item in key) > 1:
        raise IndexError(f"too many indices for shape {shape}")
    sizes: list[int | None] = []
    picks: dict[int, Sizes] = {}
    start = 0
    for number, item in enumerate(key):
        count = spare if item is Ellipsis else _axes_taken(item)
        taken, shape = shape[:count], shape[count:]
        if item is None or item is Ellipsis:
            sizes += (1,) if item is None else taken
        elif isinstance(item, slice):
            sizes += [None if size is None else len(range(size)[item]) for size in taken]
        else:
            picks[number], start = _picked_shape(item, taken), len(sizes)
    # Indices that do not stand side by side send their axes to the front.
    if picks and max(picks) - min(picks) >= len(picks):
        start = 0
    return (*sizes[:start], *broadcast("index", list(picks.values())), *sizes[start:], *shape)


def _picked_shape(item: Any, taken: Sizes) -> Sizes:
    if _is_mask(item):
        if not all(map(agree, zip(item.shape, taken, strict=True))):
            raise IndexError(f"a mask has shape {item.shape}; it must have shape {taken}")
        return (None if isinstance(item, Symbolic) else int(np.count_nonzero(item)),)
    [size] = taken
    if size is not None and not isinstance(item, Symbolic):
        outside = np.extract((item < -size) | (item >= size), item)
        if outside.size:
            raise IndexError(f"index {outside[0]} is out of bounds for an axis of size {size}")
    return getattr(item, "shape", ())
