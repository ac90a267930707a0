"""A reduced loss inside a larger computation, which gives gradients in one pass with its value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from opmill._call import Call
from opmill._signature import Array

_ORDINARY = 2.0**24
"""A more extreme guess would often widen a later call, and so change the last bit of its value."""


class _Pass:
    def __init__(self, call: Call, wanted: tuple[int, ...], upstream: float) -> None:
        self.value: Any
        self.unclaimed: dict[int, Array]
        self.value, self.unclaimed = call.with_value(wanted, upstream) or (None, {})
        self.upstream, self.indices = upstream, set(self.unclaimed)


class Foresight:
    """The upstream gradient is not yet known, but seldom changes, so the last one is assumed.

    A wrong guess costs the second pass, and never shows in the gradient.
    """

    def __init__(self, wanted: tuple[int, ...], first: _Pass) -> None:
        self._wanted, self._last, self.value = wanted, first, first.value

    def gradient(self, call: Call, index: int, upstream: Any) -> Array:
        last, given = self._last, float(upstream)
        gradient = last.unclaimed.pop(index, None)
        if given != last.upstream or (gradient is None and index in last.indices):
            gradient = None
            last.unclaimed.clear()  # their memory can then serve the right ones
            if 1 / _ORDINARY <= abs(given) <= _ORDINARY:
                call.plan.last_upstream = given
            again = _Pass(call, self._wanted, given)  # another kernel could differ in the last bit
            gradient, self._last = again.unclaimed.pop(index, None), again
        return call.gradient(index, upstream) if gradient is None else gradient


def foresee(call: Call, wanted: Iterable[int]) -> Foresight | None:
    """None unless some of these inputs' gradients come with the value."""
    indices = tuple(wanted)
    first = _Pass(call, indices, call.plan.last_upstream)
    return Foresight(indices, first) if first.indices else None
