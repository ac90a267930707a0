"""What both kinds of symbolic value share, and the steps that no spec can describe."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from opmill._intake import plain_array
from opmill._signature import Array

Sizes = tuple[int | None, ...]
"""A shape, with None for a size that is known only once a graph is fed."""

Pullback = Callable[[int, Array], Any]
"""From an input's number and the result's gradient, to that input's gradient.

It returns a new array or a view, and never the array that it was given.
"""


class Form(NamedTuple):
    shape: Sizes
    dtype: np.dtype[Any]


def check_dtype(what: str, dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise TypeError(
            f"{what}: the dtype is {dtype}; it must be booleans, integers, "
            "or floats of up to 64 bits"
        )


class Symbolic:
    """Stands for an array, and records what is done with it."""

    __slots__ = ()

    @property
    def shape(self) -> Sizes:
        raise NotImplementedError

    @property
    def dtype(self) -> np.dtype[Any]:
        raise NotImplementedError

    def _record(self, primitive: Primitive, inputs: Sequence[Any]) -> Any:
        raise NotImplementedError


class Primitive(ABC):
    """Like an op, it computes when called on arrays, and is recorded when an input is symbolic."""

    name: str
    reads_inputs = False
    """Whether the pullback needs the inputs' values, beyond their shapes and dtypes."""

    def __call__(self, *inputs: Any) -> Any:
        for value in inputs:
            if isinstance(value, Symbolic):
                return value._record(self, inputs)
        return self.compute(*map(self.constant, inputs))

    def constant(self, value: Any) -> Any:
        array = value if type(value) is np.ndarray else plain_array(self.name, "an input", value)
        check_dtype(self.name, array.dtype)
        return array

    @abstractmethod
    def compute(self, *arrays: Array) -> Any: ...

    @abstractmethod
    def infer(self, *inputs: Any) -> Form:
        """The result's form, from the inputs' `shape` and `dtype`. It raises if they do not fit."""

    @abstractmethod
    def pullback(self, *arrays: Array) -> Pullback | None:
        """None for a result that has no gradient."""


@dataclass(frozen=True)
class Cast(Primitive):
    dtype: np.dtype[Any]
    name = "astype"

    def compute(self, *arrays: Array) -> Any:
        return arrays[0].astype(self.dtype)

    def infer(self, *inputs: Any) -> Form:
        check_dtype(self.name, self.dtype)
        return Form(inputs[0].shape, self.dtype)

    def pullback(self, *arrays: Array) -> Pullback:
        dtype = arrays[0].dtype
        return lambda _, upstream: upstream.astype(dtype)


class Detach(Primitive):
    name = "stop_gradient"

    def compute(self, *arrays: Array) -> Any:
        return arrays[0].copy() if arrays[0].ndim else arrays[0][()]

    def infer(self, *inputs: Any) -> Form:
        return Form(inputs[0].shape, inputs[0].dtype)

    def pullback(self, *arrays: Array) -> None:
        return None
