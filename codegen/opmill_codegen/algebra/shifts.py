"""Finds shifts and scales, such as the maximum in a softmax, that cannot change a result.

Differentiating through one would spend sweeps over the row on terms that cancel.
"""

from __future__ import annotations

import math
import operator
import random
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from opmill_codegen.algebra.graph import ROW_SIZE, Level, Node, walk
from opmill_codegen.algebra.simplify import fold, is_constant, is_finite_constant, is_zero

_MAX_CANDIDATES = 16
_EXTREMES = ("max", "min")
_CHOICES = ("where", "maximum", "minimum")
_ARITHMETIC: dict[str, Callable[..., Fraction]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
}
_MOST_BITS = 4096  # repeated squaring would otherwise take for ever


class _Response(NamedTuple):
    """A move by t turns a value v into v * exp(rate * t) + slope * t."""

    slope: Fraction = Fraction(0)
    rate: Fraction = Fraction(0)


_UNMOVED = _Response()
_MOVES = (_Response(slope=Fraction(1)), _Response(rate=Fraction(1)))

_Numbers = defaultdict[Node, Fraction]


def idle_shifts(root: Node) -> set[Node]:
    order = walk([root])
    candidates = [node for node in order if _is_extreme(node)][:_MAX_CANDIDATES]
    numbers = _stand_ins(order) if candidates else _Numbers()
    return {
        shift
        for shift in candidates
        if any(_ignores(order, shift, move, numbers) for move in _MOVES)
    }


def _is_extreme(node: Node) -> bool:
    nodes = [node, *(node.args if node.kind in _CHOICES else ())]
    return node.level is Level.ROW and any(each.kind in _EXTREMES for each in nodes)


def _stand_ins(order: list[Node]) -> _Numbers:
    """Exact numbers for the values of a whole call. An option gets one of 128 random bits, so
    that what cancels for it cancels for any.
    """
    bits = random.Random(0).getrandbits
    numbers: _Numbers = defaultdict(lambda: Fraction(bits(128)))
    for node in order:
        if is_finite_constant(node):
            numbers[node] = _as_meant(node.value)
        elif node.level <= Level.CALL and node.kind in _ARITHMETIC:
            args = [numbers[arg] for arg in node.args]
            if all(arg and _is_short(arg) for arg in args):
                numbers[node] = _ARITHMETIC[node.kind](*args)
    return numbers


def _as_meant(value: float) -> Fraction:
    """A simple fraction that rounds to it, so that 0.1 undoes 10."""
    simple = Fraction(value).limit_denominator()
    return simple if float(simple) == value else Fraction(value)


def _is_short(number: Fraction) -> bool:
    return max(abs(number.numerator), number.denominator).bit_length() <= _MOST_BITS


def _ignores(order: list[Node], shift: Node, move: _Response, numbers: _Numbers) -> bool:
    responses: dict[Node, _Response] = {}
    is_put_back = sum(shift in node.args for node in order) > 1
    for node in order:
        args = [responses[arg] for arg in node.args]
        response = move if node is shift else _respond(node, args, numbers)
        if response is None or not all(map(_is_short, response)):
            return False
        if not (is_put_back or response == _UNMOVED or _is_plain(node, response)):
            return False
        responses[node] = response
    return responses[order[-1]] == _UNMOVED


def _is_plain(node: Node, response: _Response) -> bool:
    """The slope through an extreme that is only taken off keeps the leading element's gradient from
    cancelling. So it is dropped for a plain softmax alone, and not under a mask or an option.
    """
    if response.slope and node.kind in ("multiply", "divide", "sum"):
        return is_constant(node.args[0])
    return not response.rate if _is_extreme(node) else node.kind not in ("where", "power")


def _respond(node: Node, args: list[_Response], numbers: _Numbers) -> _Response | None:
    if all(arg == _UNMOVED for arg in args):
        return _UNMOVED
    if not any(arg.rate for arg in args):
        return _respond_to_slopes(node, [arg.slope for arg in args], numbers)
    if not any(arg.slope for arg in args):
        return _respond_to_rates(node, [arg.rate for arg in args], numbers)
    return None


def _respond_to_slopes(node: Node, slopes: list[Fraction], numbers: _Numbers) -> _Response | None:
    options = [numbers[arg] if arg.level <= Level.CALL else None for arg in node.args]
    match node.kind, options:
        case (("add" | "subtract" | "negative"), _):
            return _Response(slope=_ARITHMETIC[node.kind](*slopes))
        case "multiply", [Fraction() as factor, None] | [None, Fraction() as factor]:
            return _Response(slope=factor * sum(slopes))
        case "divide", [None, Fraction() as divisor] if divisor:
            return _Response(slope=slopes[0] / divisor)
        case "sum", _:
            return _Response(slope=slopes[0] * numbers[ROW_SIZE])
        case "exp", _:
            return _Response(rate=slopes[0])
        case "power", [Fraction(), None]:
            return _Response(rate=slopes[1] * _logarithm(node.args[0], numbers))
        case "where", _:
            moved = {slopes[at] for at in (1, 2) if not _is_infinite(node.args[at])}
            return _Response(slope=moved.pop()) if len(moved) == 1 else None
    return None


def _respond_to_rates(node: Node, rates: list[Fraction], numbers: _Numbers) -> _Response | None:
    match node.kind:
        case "multiply" | "weigh":
            return _Response(rate=rates[0] + rates[1])
        case "divide":
            return _Response(rate=rates[0] - rates[1])
        case "sum" | "negative" | "abs" | "add" | "subtract" if len(set(rates)) == 1:
            return _Response(rate=rates[0])
        case "sqrt":
            return _Response(rate=rates[0] / 2)
        case "power" if node.args[1].level <= Level.CALL:
            return _Response(rate=rates[0] * numbers[node.args[1]])
        case "log":
            return _Response(slope=rates[0])
        case "where":
            moved = {rates[at] for at in (1, 2) if not is_zero(node.args[at])}
            return _Response(rate=moved.pop()) if len(moved) == 1 else None
    return None


def _logarithm(base: Node, numbers: _Numbers) -> Fraction:
    node = fold("log", base)
    return _as_meant(node.value) if is_finite_constant(node) else numbers[node]


def _is_infinite(node: Node) -> bool:
    return is_constant(node) and math.isinf(node.value)
