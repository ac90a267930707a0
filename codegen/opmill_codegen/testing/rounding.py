"""How far rounding alone can take a kernel from its formula.

A fixed tolerance would reject a correct kernel wherever the formula cancels or jumps. So the
formula is evaluated again with a random error of a few roundings in each inexact step, and a
kernel may differ from it by a small multiple of the most that those results do. Exact steps, such
as `max` and `where`, add no error, and so ties such as `x == max(x)` survive.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from opmill_codegen.algebra.graph import (
    ROW_INDEX,
    ROW_SIZE,
    Level,
    Node,
    apply,
    constant,
    symbol,
    walk,
)
from opmill_codegen.algebra.simplify import is_condition
from opmill_codegen.checking.frame import Array
from opmill_codegen.model import Attr, OpSpec
from opmill_codegen.testing.cases import Case, passes_checks

Reference = Callable[[OpSpec, Case], Array]

_ROUNDINGS = 4
"""The error of one step, at most: that of the least accurate vector function."""
_MARGIN = 4
_TRIALS = 48
_STEADY = 1e-9

_EXACT = frozenset(
    "negative abs sign copysign heaviside minimum maximum clip where floor ceil max min".split()  # noqa: SIM905
)
_KEEPS_INTEGERS = _EXACT | {"add", "subtract", "multiply", "sum"}
_ARITHMETIC = frozenset(["add", "subtract", "multiply", "divide", "weigh"])
_MAY_UNDERFLOW = frozenset(["multiply", "divide", "power", "exp", "erfc", "ndtr", "prod"])
MEAN_ERROR = "<error of the mean>"
"""Among a trial's arguments: for the one step of a loss that is outside its formulas."""
_TINY = symbol("<tiny>", Level.CALL)
_CLOSE = symbol("<close>", Level.CALL)


class _NoisyGraph:
    """Formulas rewritten with a symbol for each rounding error."""

    def __init__(self, roots: list[Node]) -> None:
        self.errors: list[Node] = []
        self.images: dict[Node, Node] = {}
        self._integers: set[Node] = {ROW_INDEX, ROW_SIZE}
        for node in walk(roots):
            self.images[node] = self._image(node)
        # Weighting and adding up come after a formula, and round too.
        self.results = {node: self._rounded(self.images[node]) for node in roots}

    def _rounded(self, node: Node, size: Node | None = None) -> Node:
        self.errors.append(symbol(f"<error {len(self.errors)}>", max(node.level, Level.CALL)))
        return apply("add", node, apply("multiply", self.errors[-1], size or node))

    def _image(self, node: Node) -> Node:
        args = [self.images[arg] for arg in node.args]
        image = apply(node.kind, *args) if args else node
        if self._is_integer(node):
            self._integers.add(node)
        elif not args:
            return self._rounded(node) if _is_rounded_on_entry(node) else node
        elif node.kind not in _EXACT:
            return self._inexact(node.kind, args)
        return image

    def _is_integer(self, node: Node) -> bool:
        if node.kind == "constant":
            return node.value.is_integer() and abs(node.value) <= 2**24
        if is_condition(node) or node in self._integers:
            return True
        return node.kind in _KEEPS_INTEGERS and all(arg in self._integers for arg in node.args)

    def _inexact(self, kind: str, args: list[Node]) -> Node:
        if kind == "sum":
            return self._rounded(apply(kind, *args), apply("sum", apply("abs", args[0])))
        if kind not in _ARITHMETIC:
            # Near a zero, a function may be right only for a slightly different argument.
            args = [arg if arg in self._integers else self._rounded(arg) for arg in args]
        image = apply(kind, *args)
        if kind in ("add", "subtract"):
            # Terms that nearly cancel may do so exactly, which no random error would show.
            reach = apply("multiply", _CLOSE, apply("abs", args[0]))
            image = apply("where", apply("less", apply("abs", image), reach), constant(0), image)
        size = apply("multiply", image, ROW_SIZE) if kind == "prod" else image
        if kind in _MAY_UNDERFLOW:
            floor = apply("multiply", apply("sign", image), _TINY) if kind in _ARITHMETIC else _TINY
            size = apply("add", size, floor)
        return self._rounded(image, size)


def _is_rounded_on_entry(leaf: Node) -> bool:
    """Inputs are not: the reference gets the very numbers that the kernel does."""
    if leaf.kind == "constant":
        return math.isfinite(leaf.value)
    return leaf.level is Level.CALL or leaf.name == "dout"


class Rounding:
    def __init__(self, op: OpSpec, rng: Generator) -> None:
        self._op, self._rng = op, rng

    def problem(self, actual: Array, reference: Reference, case: Case, dtype: Any) -> str | None:
        """In words, the largest difference from the reference that rounding does not explain."""
        with np.errstate(all="ignore"):
            expected = np.asarray(reference(self._op, case), np.float64)
        if actual.shape != expected.shape:
            return f"has shape {actual.shape}, but NumPy gives {expected.shape}"
        unit = self._unit(case, dtype)
        with np.errstate(all="ignore"):
            largest = np.finfo(dtype).max
            judged = np.abs(expected) < largest / 2
            sizes = np.abs(expected, where=judged, out=np.zeros(expected.shape))
            error = np.where(judged, np.abs(np.clip(actual, -largest, largest) - expected), 0)
            error[np.isnan(error)] = np.inf
            floor = _MARGIN * _ROUNDINGS * unit * (sizes + sizes.mean()) + np.finfo(dtype).tiny
            unexplained = error > floor
            trials = self._trials(case, dtype)
            while unexplained.any() and (trial := next(trials, None)):
                spread = np.abs(reference(self._noisy_op, trial) - expected)
                unexplained &= error > floor + _MARGIN * spread
        if not unexplained.any():
            return None
        index = np.unravel_index(np.argmax(np.where(unexplained, error, 0)), error.shape)
        place = list(map(int, index))
        return f"is {actual[index]:.9g} at {place}, but NumPy gives {expected[index]:.9g}"

    def is_singular(self, value: Reference, case: Case) -> bool:
        """Whether float64's rounding alone moves the value so far that it has no slope to find."""
        exact = value(self._op, case)
        noisy = (value(self._noisy_op, trial) for trial in self._trials(case, np.float64))
        return not all(np.allclose(each, exact, _STEADY, _STEADY) for each in noisy)

    def may_fail_a_check(self, case: Case, dtype: Any) -> bool:
        op = self._noisy_op
        return not all(passes_checks(op, trial.frame(op)) for trial in self._trials(case, dtype))

    def _unit(self, case: Case, dtype: Any) -> float:
        """The dtype's precision, or that of the reference's own plain sums if it is worse."""
        size = math.prod(case.frame(self._op).shape)
        return max(float(np.finfo(dtype).eps), size / 8 * math.ulp(1))

    def _trials(self, case: Case, dtype: Any) -> Iterator[Case]:
        frame, unit = case.frame(self._op), self._unit(case, dtype)
        size = math.prod(frame.shape)
        # Each error is a window of one pool, which spares drawing as many numbers for each step.
        pool = self._rng.uniform(-1, 1, 2 * size + 1000) * _ROUNDINGS * unit
        for turn in range(_TRIALS):
            errors: dict[str, Any] = {_TINY.name: float(np.finfo(dtype).tiny) / unit}
            errors[_CLOSE.name] = _MARGIN * _ROUNDINGS * unit if turn % 2 else 0.0
            errors[MEAN_ERROR] = self._rng.choice(pool)
            for error in self._graph.errors:
                shape, start = frame.shape_at(error.level), self._rng.integers(len(pool) - size)
                errors[error.name] = pool[start : start + math.prod(shape)].reshape(shape)
            yield replace(case, arguments=case.arguments | errors)

    @cached_property
    def _graph(self) -> _NoisyGraph:
        op = self._op
        derivatives = [each.formula for each in (*op.gradients.values(), *op.hessians.values())]
        return _NoisyGraph([op.forward, *derivatives, *(check.condition for check in op.checks)])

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
        errors = (Attr(error.name) for error in (*graph.errors, _TINY, _CLOSE))
        return replace(noisy, attrs=(*op.attrs, *errors))
