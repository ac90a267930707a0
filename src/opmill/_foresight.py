"""A reduced loss inside a larger computation, which gives a gradient in one pass with its value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from opmill._call import Call
from opmill._signature import Array

_ORDINARY = 2.0**24
"""A more extreme guess would often widen a later call, and so change the last bit of its value."""


class Foresight:
    """The upstream gradient is not yet known, but seldom changes, so the last one is assumed.

    A wrong guess costs the second pass, and never shows in the gradient.
    """

    def __init__(self, call: Call, index: int) -> None:
        self._index, self._guess = index, call.plan.last_upstream
        self.value, gradient = call.value_and_gradient(index, self._guess)
        self._unclaimed = {index: gradient}

    def gradient(self, call: Call, index: int, upstream: Any) -> Array:
        gradient = self._unclaimed.pop(index, None)
        if gradient is not None and float(upstream) == self._guess:
            return gradient
        del gradient  # its memory can then serve the right one
        if 1 / _ORDINARY <= abs(float(upstream)) <= _ORDINARY:
            call.plan.last_upstream = float(upstream)
        if index == self._index:  # another kernel could differ in the last bit
            return call.value_and_gradient(index, float(upstream))[1]
        return call.gradient(index, upstream)


def foresee(call: Call, wanted: Iterable[int]) -> Foresight | None:
    """None, with nothing computed, unless one of these inputs' gradients comes with the value."""
    for index in wanted:
        if call.is_fused(index) and call.plan.signature.inputs[index].differentiable:
            return Foresight(call, index)
    return None
