"""Formulas with a random error of a few roundings in each inexact step.

Exact steps, such as `max` and `where`, add no error, and so ties such as `x == max(x)` survive.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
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
from opmill_codegen.checking.frame import Arguments, Array, Frame

ROUNDINGS = 4
"""The error of one step, at most: that of the least accurate vector function."""
MARGIN = 4
_TRIALS = 48

_EXACT = frozenset(
    "negative abs sign copysign heaviside minimum maximum clip where floor ceil max min".split()  # noqa: SIM905
)
_STEPPED = frozenset(["sign", "heaviside", "floor", "ceil"])
_KEEPS_INTEGERS = _EXACT | {"add", "subtract", "multiply", "sum"}
_ARITHMETIC = frozenset(["add", "subtract", "multiply", "divide", "weigh"])
_MAY_UNDERFLOW = frozenset(["multiply", "divide", "power", "exp", "erfc", "ndtr", "prod"])
MEAN_ERROR = "<error of the mean>"
"""Among a trial's arguments: for the one step of a loss that is outside its formulas."""
_TINY = symbol("<tiny>", Level.CALL)
_CLOSE = symbol("<close>", Level.CALL)


class NoisyGraph:
    """Formulas rewritten with a symbol for each rounding error."""

    def __init__(self, roots: list[Node], *, jumps: bool) -> None:
        """Without `jumps`, errors flip no condition. Differences see a jump for themselves."""
        self.errors: list[Node] = []
        self.images: dict[Node, Node] = {}
        self._integers: set[Node] = {ROW_INDEX, ROW_SIZE}
        for node in walk(roots):
            is_fixed = not jumps and (is_condition(node) or node.kind in _STEPPED)
            self.images[node] = node if is_fixed else self._image(node)
        # Weighting and adding up come after a formula, and round too.
        self.results = {node: self._rounded(self.images[node]) for node in roots}

    @property
    def symbols(self) -> list[Node]:
        return [*self.errors, _TINY, _CLOSE]

    def trials(self, frame: Frame, dtype: Any, rng: Generator) -> Iterator[Arguments]:
        """Values for the symbols."""
        size, unit = math.prod(frame.shape), unit_of(frame, dtype)
        # Each error is a window of one pool, which spares drawing as many numbers for each step.
        pool = rng.uniform(-1, 1, 2 * size + 1000) * ROUNDINGS * unit
        for turn in range(_TRIALS):
            errors: Arguments = {_TINY.name: float(np.finfo(dtype).tiny) / unit}
            errors[_CLOSE.name] = MARGIN * ROUNDINGS * unit if turn % 2 else 0.0
            errors[MEAN_ERROR] = rng.choice(pool)
            for error in self.errors:
                shape, start = frame.shape_at(error.level), rng.integers(len(pool) - size)
                errors[error.name] = pool[start : start + math.prod(shape)].reshape(shape)
            yield errors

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
            return self._rounded(_vanishing(image, apply("abs", args[0])))
        if kind not in _MAY_UNDERFLOW:
            return self._rounded(image)
        size = apply("multiply", image, ROW_SIZE) if kind == "prod" else image
        floor = apply("multiply", apply("sign", image), _TINY) if kind in _ARITHMETIC else _TINY
        return _vanishing(self._rounded(image, apply("add", size, floor)), _TINY)


def _vanishing(value: Node, scale: Node) -> Node:
    """What nearly cancels or underflows may be exactly 0, which no random error would show."""
    reach = apply("multiply", _CLOSE, scale)
    return apply("where", apply("less", apply("abs", value), reach), constant(0), value)


def _is_rounded_on_entry(leaf: Node) -> bool:
    """Inputs are not: the reference gets the very numbers that the kernel does."""
    if leaf.kind == "constant":
        return math.isfinite(leaf.value)
    return leaf.level is Level.CALL or leaf.name == "dout"


def unit_of(frame: Frame, dtype: Any) -> float:
    """The dtype's precision, or that of NumPy's own plain sums if it is worse."""
    return max(float(np.finfo(dtype).eps), math.prod(frame.shape) / 8 * math.ulp(1))


@np.errstate(all="ignore")
def spread_of(noisy: list[Array], exact: Array) -> Array:
    """A trial that left the formula's domain, as a whole exponent's error can, says nothing."""
    distances = np.abs(np.subtract(noisy, exact))
    return np.asarray(distances.max(axis=0, where=np.isfinite(distances), initial=0))


def noise_in(node: Node, frame: Frame, level: Level) -> Array:
    """How far float64's rounding can move each element of the node's value."""
    graph, exact = NoisyGraph([node], jumps=False), frame.evaluate(node, level)
    trials = graph.trials(frame, np.float64, np.random.default_rng(0))
    noisy = [frame.having(errors).evaluate(graph.results[node], level) for errors in trials]
    return spread_of(noisy, exact)
