"""Bounds on the values of a graph, which hold whatever its inputs are."""

from __future__ import annotations

import math

from opmill_codegen.algebra.calls import Call
from opmill_codegen.algebra.graph import Node, apply, both_orders, constant, remembered
from opmill_codegen.algebra.simplify import ONE, ZERO, fold

Range = tuple[float, float]
ANYTHING: Range = (-math.inf, math.inf)


def is_bounded(node: Node) -> bool:
    """Whether no input makes it infinite. It may still be NaN."""
    if isinstance(node, Call):
        node = node.function.inlined()[0]
    if node.kind == "divide" and _is_at_least_one(node.args[1]):
        node = node.args[0]
    return all(map(math.isfinite, range_of(node)))


@remembered
def _is_at_least_one(node: Node, args_are: list[bool]) -> bool:
    if node.kind == "multiply":
        return all(args_are)
    return any(unit is ONE and range_of(term)[0] >= 0 for unit, term in both_orders(node, "add"))


@remembered
def range_of(node: Node, args: list[Range]) -> Range:
    """Bounds on the values that are not NaN."""
    match node.kind, args:
        case "constant", [] if not math.isnan(node.value):
            return node.value, node.value
        case "negative", [(low, high)]:
            return -high, -low
        case (("abs" | "sqrt"), _):
            return 0, math.inf
        case "exp", [(_, high)]:
            return 0, 1 if high <= 0 else math.inf
        case "add", [(low, _), (other_low, _)] if min(low, other_low) >= 0:
            return low + other_low, math.inf
        case "divide", [(low, _), (least_divisor, _)] if low >= 0 and least_divisor > 0:
            return 0, math.inf
        case "subtract", _ if _is_ceiling(node.args[1], node.args[0]):
            return -math.inf, 0
        case "where", _ if _is_negated_size(*node.args):
            return -math.inf, 0
        case "where", [_, (low, high), (other_low, other_high)]:
            return min(low, other_low), max(high, other_high)
        case (("minimum" | "maximum"), [(low, high), (other_low, other_high)]):
            pick = min if node.kind == "minimum" else max
            return pick(low, other_low), pick(high, other_high)
        case "clip", [_, (low, _), (least_high, high)]:
            return min(low, least_high), high
        case "multiply", _ if node.args[0] is node.args[1]:
            return 0, math.inf
        case "multiply", [first, second] if _sign(first) and _sign(second):
            return (0, math.inf) if _sign(first) == _sign(second) else (-math.inf, 0)
    return ANYTHING


def is_less_its_maximum(node: Node) -> bool:
    """Whether it is at most 0, and is 0 somewhere in each row that has a finite top."""
    if node.kind == "where" and node.args[1] is ZERO:
        node = node.args[2]
    return node.kind == "subtract" and _is_ceiling(node.args[1], node.args[0])


def _is_ceiling(bound: Node, value: Node) -> bool:
    """Whether `bound` is max(value), or where(max(value) == -inf, anything, max(value))."""
    top = apply("max", value)
    is_masked = apply("equal", top, constant(-math.inf))
    return bound is top or (bound.kind == "where" and bound.args[::2] == (is_masked, top))


def _is_negated_size(condition: Node, chosen: Node, other: Node) -> bool:
    return condition is apply("less", chosen, ZERO) and other is fold("negative", chosen)


def _sign(bounds: Range) -> int:
    return 1 if bounds[0] >= 0 else -1 if bounds[1] <= 0 else 0
