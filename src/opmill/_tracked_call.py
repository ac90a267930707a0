"""A call inside a larger computation, whose backward pass will come back to it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from opmill._call import Call
from opmill._plan import Plan
from opmill._signature import Array, Operand

_ORDINARY = 2.0**24
"""A more extreme guess could widen a later call, and so change the last bit of its value."""


class TrackedCall(Call):
    """A reduced loss gives its scores' gradient in the same pass as its value.

    The upstream gradient is not yet known then, but seldom changes, so the last one is assumed.
    A wrong guess costs the second pass, and never shows in the gradient.
    """

    __slots__ = ("foreseen",)

    def __init__(self, plan: Plan, inputs: tuple[Operand, ...], attrs: tuple[float, ...]) -> None:
        self.plan, self.inputs, self.attrs, self.memo = plan, inputs, attrs, None
        self.foreseen: dict[int, tuple[float, Array]] = {}

    def value_before_gradients(self, indices: Iterable[int]) -> Any:
        plan = self.plan
        for index in indices if plan.is_total else ():
            if plan.signature.inputs[index].differentiable and self._is_fused(index):
                guess = plan.last_upstream
                value, gradient = self.value_and_gradient(index, guess)
                self.foreseen[index] = guess, gradient
                return value
        return self.value_before_gradient()

    def resumed(self, inputs: tuple[Operand, ...]) -> TrackedCall:
        """For a caller that kept the same inputs elsewhere."""
        call = TrackedCall(self.plan, inputs, self.attrs)
        call.memo, call.foreseen = self.memo, self.foreseen
        return call

    def gradient(self, index: int, upstream: Any) -> Array:
        if self.foreseen and (foreseen := self.foreseen.pop(index, None)):
            number = float(upstream)
            if number == foreseen[0]:
                return foreseen[1]
            if 1 / _ORDINARY <= abs(number) <= _ORDINARY:
                self.plan.last_upstream = number
            del foreseen  # its memory can then serve the right gradient
        return Call.gradient(self, index, upstream)
