"""One chunking for all of a call's arrays, and layers of tasks over it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from opmill._shapes import Extent
from opmill._signature import Array, Shape

Index = tuple[int, ...]
Region = tuple[range, ...]
"""The positions that a chunk covers, on each axis."""

FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Blocks:
    """A Dask array on the grid. In a layer between passes, a block is any Python object."""

    array: da.Array
    axes: tuple[int | None, ...]
    """The grid's axis for each of the array's, or None where one block serves them all."""

    def at(self, index: Index) -> TaskRef:
        return TaskRef((self.array.name, *(0 if a is None else index[a] for a in self.axes)))

    def __dask_tokenize__(self) -> object:
        return self.array.name, self.axes


class Grid:
    """It is cut wherever an input is, so that no chunk grows, and has no needless empty chunk."""

    def __init__(self, name: str, extent: Extent, arrays: Sequence[tuple[da.Array, bool]]) -> None:
        """Each array comes with whether it has one value per row."""
        self.name, self.extent = name, extent
        cuts = [{0, length} for length in extent.shape]
        for array, per_row in arrays:
            for axis, lengths in zip(self.axes_of(array.shape, per_row), array.chunks, strict=True):
                if axis is not None:
                    cuts[axis].update(itertools.accumulate(lengths))
        self.spans = [
            [range(*ends) for ends in itertools.pairwise(sorted(each))] or [range(0)]
            for each in cuts
        ]
        self.axes = tuple(range(len(cuts)))
        self.kept_axes = tuple(axis for axis in self.axes if axis not in extent.axes)
        self.splits_rows = any(len(self.spans[axis]) > 1 for axis in extent.axes)

    def __dask_tokenize__(self) -> object:
        return tuple(self.extent), [[span.stop for span in spans] for spans in self.spans]

    def axes_of(self, shape: Shape, per_row: bool) -> tuple[int | None, ...]:
        """Where the axes of an operand of this shape lie, by the rules of broadcasting."""
        rank = len(self.extent.shape)
        drops_row_axes = per_row and len(shape) != rank
        axes = [a for a in range(rank) if not (drops_row_axes and a in self.extent.axes)]
        return tuple(None if n == 1 else axes[own - len(shape)] for own, n in enumerate(shape))

    def at(self, index: Index) -> Region:
        return tuple(spans[place] for spans, place in zip(self.spans, index, strict=True))

    def place(self, value: Any, per_row: bool) -> Any:
        """An array cut into the grid's chunks. A number, or None, stays as it is."""
        if not isinstance(value, da.Array | np.ndarray):
            return value
        axes = self.axes_of(value.shape, per_row)
        if isinstance(value, np.ndarray):
            return Blocks(da.from_array(value, self._chunks(axes)), axes)
        return Blocks(value.rechunk(self._chunks(axes), method="tasks"), axes)

    def map(
        self, label: str, axes: Sequence[int | None], function: Callable[..., Any], *arguments: Any
    ) -> Blocks:
        """One task for each chunk along `axes`.

        It gets its own block of each argument that is `Blocks`, in a list too, and its own region
        in place of the grid.
        """
        name = f"{self.name}-{label}-{tokenize(function, self, axes, arguments)}"
        counts = tuple(len(self.spans[axis]) if axis in axes else 1 for axis in self.axes)
        tasks = [
            Task((name, *index), function, *[_share(each, index) for each in arguments])
            for index in np.ndindex(counts)
        ]
        return _layer(name, counts, tasks, list(_arrays_in(arguments)))

    def fold(
        self, blocks: Blocks, axes: Sequence[int], merge: Callable[..., Any], *options: Any
    ) -> Blocks:
        """Merge a layer's blocks along `axes`, as a tree, by `merge(list of blocks, *options)`."""
        for axis in axes:
            while blocks.array.numblocks[axis] > 1:
                name = f"{self.name}-merge-{tokenize(blocks, axis, merge, options)}"
                blocks = _merge_level(name, blocks, axis, merge, options)
        return blocks

    def collect(
        self, blocks: Blocks, shape: Shape, per_row: bool, dtype: np.dtype[Any]
    ) -> da.Array:
        """The Dask array of `shape` that a layer of arrays makes up."""
        axes = self.axes_of(shape, per_row)
        chunks = self._chunks(axes)
        name = f"{self.name}-{tokenize(blocks, chunks, axes, dtype)}"
        tasks = []
        for own in np.ndindex(*map(len, chunks)):
            index = tuple(own[axes.index(axis)] if axis in axes else 0 for axis in self.axes)
            lengths = tuple(each[place] for each, place in zip(chunks, own, strict=True))
            tasks.append(Task((name, *own), _shaped, blocks.at(index), lengths, dtype))
        return _array(name, chunks, dtype, tasks, [blocks.array])

    def _chunks(self, axes: Sequence[int | None]) -> tuple[Shape, ...]:
        return tuple((1,) if axis is None else tuple(map(len, self.spans[axis])) for axis in axes)


def _share(argument: Any, index: Index) -> Any:
    if isinstance(argument, list):
        return List(*[_share(each, index) for each in argument])
    return argument.at(index) if isinstance(argument, Blocks | Grid) else argument


def _arrays_in(arguments: Sequence[Any]) -> Iterator[da.Array]:
    for argument in arguments:
        if isinstance(argument, list):
            yield from _arrays_in(argument)
        elif isinstance(argument, Blocks):
            yield argument.array


def _merge_level(
    name: str, blocks: Blocks, axis: int, merge: Callable[..., Any], options: tuple[Any, ...]
) -> Blocks:
    counts = list(blocks.array.numblocks)
    places = range(counts[axis])
    counts[axis] = len(places[::FAN_IN])
    tasks = []
    for index in np.ndindex(*counts):
        group = places[index[axis] * FAN_IN :][:FAN_IN]
        members = [blocks.at((*index[:axis], place, *index[axis + 1 :])) for place in group]
        tasks.append(Task((name, *index), merge, List(*members), *options))
    return _layer(name, tuple(counts), tasks, [blocks.array])


def _layer(name: str, counts: Shape, tasks: list[Task], sources: list[da.Array]) -> Blocks:
    array = _array(name, tuple((1,) * count for count in counts), np.dtype(object), tasks, sources)
    return Blocks(array, tuple(axis if count > 1 else None for axis, count in enumerate(counts)))


def _array(
    name: str,
    chunks: tuple[Shape, ...],
    dtype: np.dtype[Any],
    tasks: list[Task],
    sources: list[da.Array],
) -> da.Array:
    graph = HighLevelGraph.from_collections(name, {task.key: task for task in tasks}, sources)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def _shaped(block: Array, shape: Shape, dtype: np.dtype[Any]) -> Any:
    with np.errstate(over="ignore"):
        return np.asarray(block, dtype).reshape(shape)[()]
