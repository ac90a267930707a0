"""NumPy functions whose results have no gradient: comparisons, positions, blank arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opmill._autodiff.primitive import Form, Primitive
from opmill._autodiff.sizes import broadcast, probe
from opmill._signature import Array


@dataclass(frozen=True)
class Inspect(Primitive):
    """A function of one array."""

    name: str
    function: Callable[..., Any]

    def compute(self, *arrays: Array) -> Any:
        return self.function(*arrays)

    def infer(self, *inputs: Any) -> Form:
        return probe(self.function, inputs[0])

    def pullback(self, *arrays: Array) -> None:
        return None


class Pointwise(Inspect):
    """A function of arrays that broadcast together."""

    def constant(self, value: Any) -> Any:
        # As an array, 0.1 would be a float64, and differ from every float32.
        return value if type(value) in (int, float) else super().constant(value)

    def infer(self, *inputs: Any) -> Form:
        shape = broadcast(self.name, [getattr(each, "shape", ()) for each in inputs])
        empties = [np.empty(0, each.dtype) if hasattr(each, "dtype") else each for each in inputs]
        return Form(shape, self.function(*empties).dtype)
