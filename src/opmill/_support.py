"""The runtime's own two kernels, which belong to no op."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal

import numpy as np

from opmill import _pack
from opmill._engine import Domain, Kernel, SummedBackward, WeightTotal
from opmill._signature import Array, Shape

_LAYOUTS: dict[str, dict[str, Any]] = {
    "add_up": {
        "slots": ["element input", "row output", "row value"],
        "operands": 2,
        "constants": 1,
        "cost": [4, 30],
        "stages": [
            {"function": "add_up", "over": "elements", "ways": 4, "reads": [0]}
            | {"folds": [2], "kinds": "+", "spaced": True},
            {"function": "pass_on", "over": "rows", "ways": 1, "reads": [2], "writes": [1]},
        ],
    },
    "weight_totals": {
        "slots": ["row input", "total", "total"],
        "operands": 1,
        "constants": 1,
        "cost": [0, 6],
        "stages": [
            {"function": "weight_totals", "over": "rows", "ways": 4, "reads": [0]}
            | {"folds": [1, 2], "kinds": "++", "spaced": True},
        ],
    },
}


@cache
def _kernel(name: str) -> Kernel:
    executors = _pack.executors(_pack.INSTRUCTION_SETS[-1])
    return Kernel(_LAYOUTS[name], executors, executors)


def add_up(terms: Array, out: Array) -> None:
    """Sum `terms` over the axes along which `out` would broadcast to them."""
    domain, padded = sum_domain(terms.shape, out.shape, terms.dtype)
    _kernel("add_up").run(domain, (terms, out.reshape(padded)), ())


def sum_domain(full: Shape, shape: Shape, dtype: np.dtype[Any]) -> tuple[Domain, Shape]:
    """Rows along the axes that a broadcast from `shape` fills, and `shape` at the full rank."""
    padded = (1,) * (len(full) - len(shape)) + shape
    axes = tuple([axis for axis, length in enumerate(padded) if length == 1])
    return Domain(full, axes, dtype), padded


def adder(full: Shape, shape: Shape, dtype: np.dtype[Any]) -> SummedBackward:
    """`sum_to`, planned once: the gradient of a broadcast."""
    return SummedBackward(_kernel("add_up"), *sum_domain(full, shape, dtype), shape)


def sum_to(terms: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Undo a broadcast from `shape`."""
    sums = np.empty(shape, dtype)
    add_up(terms, sums)
    return sums


def weight_total(
    shape: Shape, dtype: np.dtype[Any], divisor: Literal["count", "weight"], repeats: int
) -> WeightTotal:
    """From weights of this shape to how many are not 0, or to their sum."""
    return WeightTotal(_kernel("weight_totals"), Domain(shape, (), dtype), divisor, repeats)
