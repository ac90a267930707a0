"""Steps that only move data."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from opmill._autodiff.primitive import Form, Primitive, Pullback
from opmill._autodiff.sizes import agree, first_known, probe
from opmill._signature import Array, Shape
from opmill._support import sum_to


class _KeepsOrder(Primitive):
    def pullback(self, *arrays: Array) -> Pullback:
        shape = arrays[0].shape
        return lambda _, upstream: upstream.reshape(shape)


@dataclass(frozen=True)
class Reshape(_KeepsOrder):
    shape: Shape
    name = "reshape"

    def compute(self, *arrays: Array) -> Any:
        return arrays[0].reshape(self.shape)

    def infer(self, *inputs: Any) -> Form:
        [x] = inputs
        if None not in x.shape:
            return probe(self.compute, x)
        factor = math.prod(size for size in x.shape if size is not None)
        open_sizes = sum(size < 0 for size in self.shape)
        if open_sizes > 1 or (factor and not open_sizes and math.prod(self.shape) % factor):
            raise ValueError(f"reshape: shape {x.shape} cannot become {self.shape}")
        return Form(tuple(None if size < 0 else size for size in self.shape), x.dtype)


@dataclass(frozen=True)
class Squeeze(_KeepsOrder):
    axes: tuple[int, ...]
    name = "squeeze"

    def compute(self, *arrays: Array) -> Any:
        return arrays[0].squeeze(self.axes)

    def infer(self, *inputs: Any) -> Form:
        [x] = inputs
        if not agree([1, *(x.shape[axis] for axis in self.axes)]):
            raise ValueError(f"squeeze: axes {self.axes} of shape {x.shape} must have length 1")
        return Form(tuple(n for axis, n in enumerate(x.shape) if axis not in self.axes), x.dtype)


@dataclass(frozen=True)
class ExpandDims(_KeepsOrder):
    axes: tuple[int, ...]
    name = "expand_dims"

    def compute(self, *arrays: Array) -> Any:
        return np.expand_dims(arrays[0], self.axes)

    def infer(self, *inputs: Any) -> Form:
        return probe(self.compute, inputs[0])


@dataclass(frozen=True)
class Transpose(Primitive):
    axes: tuple[int, ...]
    name = "transpose"

    def compute(self, *arrays: Array) -> Any:
        return arrays[0].transpose(self.axes)

    def infer(self, *inputs: Any) -> Form:
        return probe(self.compute, inputs[0])

    def pullback(self, *arrays: Array) -> Pullback:
        back = [self.axes.index(axis) for axis in range(len(self.axes))]
        return lambda _, upstream: upstream.transpose(back)


@dataclass(frozen=True)
class BroadcastTo(Primitive):
    shape: Shape
    name = "broadcast_to"

    def compute(self, *arrays: Array) -> Any:
        return np.broadcast_to(arrays[0], self.shape)

    def infer(self, *inputs: Any) -> Form:
        [x] = inputs
        sizes = zip(reversed(x.shape), reversed(self.shape), strict=False)
        if len(x.shape) > len(self.shape) or any(own not in (None, 1, n) for own, n in sizes):
            raise ValueError(f"broadcast_to: shape {x.shape} does not broadcast to {self.shape}")
        return Form(self.shape, x.dtype)

    def pullback(self, *arrays: Array) -> Pullback:
        shape, dtype = arrays[0].shape, arrays[0].dtype
        return lambda _, upstream: sum_to(upstream, shape, dtype)


@dataclass(frozen=True)
class Concatenate(Primitive):
    axis: int
    name = "concatenate"

    def compute(self, *arrays: Array) -> Any:
        return np.concatenate(arrays, self.axis)

    def infer(self, *inputs: Any) -> Form:
        shapes = [each.shape for each in inputs]
        axis = normalize_axis_index(self.axis, len(shapes[0]), self.name)
        columns = list(zip(*shapes, strict=False))
        others = columns[:axis] + columns[axis + 1 :]
        if not (agree(map(len, shapes)) and all(map(agree, others))):
            raise ValueError(
                f"concatenate: the shapes are {', '.join(map(str, shapes))}; "
                f"they may differ only along axis {self.axis}"
            )
        sizes = [first_known(column) for column in columns]
        sizes[axis] = None if None in columns[axis] else sum(columns[axis])
        return Form(tuple(sizes), np.result_type(*{each.dtype for each in inputs}))

    def pullback(self, *arrays: Array) -> Pullback:
        before = (slice(None),) * (self.axis % arrays[0].ndim)
        ends = list(itertools.accumulate((each.shape[self.axis] for each in arrays), initial=0))
        dtypes = [each.dtype for each in arrays]

        def gradient(index: int, upstream: Array) -> Array:
            part = upstream[(*before, slice(ends[index], ends[index + 1]))]
            return part.astype(dtypes[index], copy=False)

        return gradient


@dataclass(frozen=True)
class Rearrange(Primitive):
    """Any function whose result holds only its input's elements, and filling."""

    name: str
    function: Callable[[Array], Array]
    adjoint: Callable[[Array, Shape], Array | None] | None = None
    """A quicker way to the gradient, from the result's and the input's shape."""
    with_zeros: Callable[[Array], Array] | None = None
    """The same function, if its own filling may be other than 0."""

    def compute(self, *arrays: Array) -> Any:
        return self.function(arrays[0])

    def infer(self, *inputs: Any) -> Form:
        return probe(self.function, inputs[0])

    def pullback(self, *arrays: Array) -> Pullback:
        shape, dtype, size = arrays[0].shape, arrays[0].dtype, arrays[0].size

        def gradient(_: int, upstream: Array) -> Array:
            adjoint = self.adjoint if shape and size and upstream.size else None
            if adjoint and (direct := adjoint(upstream, shape)) is not None:
                return direct.astype(dtype, copy=False)
            # Moving the elements' numbers shows where each went. They start at 1: 0 is filling.
            sources = (self.with_zeros or self.function)(np.arange(1, size + 1).reshape(shape))
            sums = np.bincount(sources.ravel(), upstream.ravel(), size + 1)
            return sums[1:].reshape(shape).astype(dtype)

        return gradient
