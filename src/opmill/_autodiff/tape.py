"""The record of one run of a function, and the backward pass over it."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opmill._autodiff.indexing import Scatter
from opmill._autodiff.primitive import Pullback
from opmill._autodiff.snapshots import Snapshots
from opmill._signature import Array
from opmill._single import nested_gradient

Sources = list[tuple[int, int]]
"""For each traced input of a step, its number among the inputs and its position on the tape."""


class AllAtOnce(NamedTuple):
    """A pullback that gives the gradients of all a step's sources, in their order."""

    gradients: Callable[[Array], Sequence[Array]]


Steps = dict[int, tuple[Pullback | AllAtOnce, Sources]]
"""By position, in the order they ran. Numbers link them, so freeing them does not recurse."""


class _ThisThread(threading.local):
    is_tracing = False


_this_thread = _ThisThread()


class Tape:
    """Records one run, and leaves the steps to whoever holds them."""

    __slots__ = ("is_open", "positions", "snapshots", "steps")

    def __init__(self, steps: Steps, snapshots: Snapshots | None) -> None:
        self.steps, self.snapshots, self.is_open = steps, snapshots, False
        self.positions = itertools.count()

    def record(self, run: Callable[[], Any]) -> Any:
        """Not a context manager: Ctrl-C can land as `__exit__` starts, and leave a tape open."""
        if _this_thread.is_tracing:
            raise nested_gradient()
        try:
            _this_thread.is_tracing = self.is_open = True
            result = run()
        finally:
            _this_thread.is_tracing = self.is_open = False
            snapshots, self.snapshots, self.steps = self.snapshots, None, {}
        if snapshots:
            snapshots.verify()
        return result

    def add(self, pullback: Pullback | AllAtOnce, sources: Sources) -> int:
        position = next(self.positions)
        self.steps[position] = pullback, sources
        return position

    def keep(self, constant: Array) -> Array:
        return self.snapshots.keep(constant) if self.snapshots else constant


@np.errstate(all="ignore")
def backward(steps: Steps, seeds: Iterable[tuple[int | None, Array]]) -> dict[int, Array]:
    """The gradients at the positions that no step made. It uses up the steps and the seeds."""
    gradients: dict[int, Array] = {}
    for position, seed in seeds:
        if position is not None:
            gradients[position] = _sum(gradients.get(position), seed)
    while steps:
        position, (pullback, sources) = steps.popitem()
        upstream = gradients.pop(position, None)
        if upstream is None:
            continue
        if isinstance(pullback, AllAtOnce):
            for (_, source), term in zip(sources, pullback.gradients(upstream), strict=True):
                gradients[source] = _sum(gradients.get(source), term)
            continue
        for index, source in sources:
            term = pullback(index, upstream)
            is_first = type(term) is np.ndarray and source not in gradients
            gradients[source] = term if is_first else _sum(gradients.get(source), term)
    return gradients


def _sum(total: Array | None, term: Array | Scatter) -> Array:
    """A total that is no view is this pass's alone, and can be overwritten."""
    if isinstance(term, Scatter):
        if total is None:
            total = np.zeros(term.shape, term.dtype)
        elif total.base is not None:
            total = total.copy()
        term.add_to(total)
        return total
    if total is None:
        return term
    if total.base is not None or total.dtype != term.dtype:
        return np.asarray(total + term)
    total += term
    return total
