"""How far rounding alone can take a kernel from its formula.

A fixed tolerance would reject a correct kernel wherever the formula cancels or jumps. So the
formula is evaluated again with random rounding errors, and a kernel may differ from it by a small
multiple of the most that those results do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from opmill_codegen.checking.frame import Array
from opmill_codegen.checking.noise import MARGIN, ROUNDINGS, NoisyGraph, spread_of, unit_of
from opmill_codegen.model import Attr, OpSpec
from opmill_codegen.testing.cases import Case, passes_checks

Reference = Callable[[OpSpec, Case], Array]

_STEADY = 1e-9


class Rounding:
    def __init__(self, op: OpSpec, rng: Generator, *, jumps: bool = True) -> None:
        self._op, self._rng, self._jumps = op, rng, jumps

    def problem(self, actual: Array, reference: Reference, case: Case, dtype: Any) -> str | None:
        """In words, the largest difference from the reference that rounding does not explain."""
        with np.errstate(all="ignore"):
            expected = np.asarray(reference(self._op, case), np.float64)
        if actual.shape != expected.shape:
            return f"has shape {actual.shape}, but NumPy gives {expected.shape}"
        unit = unit_of(case.frame(self._op), dtype)
        with np.errstate(all="ignore"):
            largest = np.finfo(dtype).max
            judged = np.abs(expected) < largest / 2
            sizes = np.abs(expected, where=judged, out=np.zeros(expected.shape))
            error = np.where(judged, np.abs(np.clip(actual, -largest, largest) - expected), 0)
            error[np.isnan(error)] = np.inf
            floor = MARGIN * ROUNDINGS * unit * (sizes + sizes.mean()) + np.finfo(dtype).tiny
            unexplained = error > floor
            trials = self._trials(case, dtype)
            while unexplained.any() and (trial := next(trials, None)):
                spread = np.abs(reference(self._noisy_op, trial) - expected)
                unexplained &= error > floor + MARGIN * spread
        if not unexplained.any():
            return None
        index = np.unravel_index(np.argmax(np.where(unexplained, error, 0)), error.shape)
        place = list(map(int, index))
        return f"is {actual[index]:.9g} at {place}, but NumPy gives {expected[index]:.9g}"

    def noise(self, reference: Reference, case: Case) -> Array:
        """How far float64's rounding alone can move each element of the result."""
        noisy = [reference(self._noisy_op, trial) for trial in self._trials(case, np.float64)]
        return spread_of(noisy, reference(self._op, case))

    def is_singular(self, value: Reference, case: Case) -> bool:
        """Whether float64's rounding alone moves the value so far that it has no slope to find."""
        exact = value(self._op, case)
        noisy = (value(self._noisy_op, trial) for trial in self._trials(case, np.float64))
        return not all(np.allclose(each, exact, _STEADY, _STEADY) for each in noisy)

    def may_fail_a_check(self, case: Case, dtype: Any) -> bool:
        op = self._noisy_op
        return not all(passes_checks(op, trial.frame(op)) for trial in self._trials(case, dtype))

    def _trials(self, case: Case, dtype: Any) -> Iterator[Case]:
        for errors in self._graph.trials(case.frame(self._op), dtype, self._rng):
            yield replace(case, arguments=case.arguments | errors)

    @cached_property
    def _graph(self) -> NoisyGraph:
        op = self._op
        derivatives = [each.formula for each in (*op.gradients.values(), *op.hessians.values())]
        conditions = [check.condition for check in op.checks]
        return NoisyGraph([op.forward, *derivatives, *conditions], jumps=self._jumps)

    @cached_property
    def _noisy_op(self) -> OpSpec:
        """The op, with the errors as further attrs."""
        op, graph = self._op, self._graph
        gradients, hessians = (
            {name: replace(it, formula=graph.results[it.formula]) for name, it in formulas.items()}
            for formulas in (op.gradients, op.hessians)
        )
        checks = tuple(replace(it, condition=graph.images[it.condition]) for it in op.checks)
        noisy = replace(
            op,
            forward=graph.results[op.forward],
            gradients=gradients,
            hessians=hessians,
            checks=checks,
        )
        errors = (Attr(error.name) for error in graph.symbols)
        return replace(noisy, attrs=(*op.attrs, *errors))
