"""A quotient's derivatives and complement, in forms that hold when its divisor is huge.

The plain slope by the divisor, `-out / divisor`, underflows once that passes the root of the
type's range, though the divisor's own slope may be just as huge: `1 / (1 + exp(-x))` at -50.
"""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

from opmill_codegen.algebra.graph import Level, Node, apply, both_orders, remembered
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ONE, ZERO, fold, is_constant


class Slope(NamedTuple):
    """The product of the two. `late` is best left until the chain's other factors are in."""

    early: Node
    late: Node = ONE


def quotient_slope(node: Node, position: int) -> Slope | None:
    """What flows into one argument, if the node is a quotient that gains by a form of its own."""
    if node.kind != "divide" or node.args[1].level is not Level.ELEMENT:
        return None
    top, bottom = node.args
    reciprocal = fold("divide", ONE, bottom)
    if rest := _rest_beside(top, bottom) or _rest_beside(apply("abs", top), bottom):
        # The flows into the two arguments would cancel, so the first carries their difference.
        return Slope(ZERO) if position else Slope(fold("weigh", reciprocal, rest), reciprocal)
    if position and _is_never_tiny(bottom) and _holds_exponential(bottom):
        return Slope(fold("negative", node), reciprocal)
    return None


def logarithm_slope(
    value: Node, active: Container[Node], stop: Callable[[Node], bool]
) -> tuple[Node, Node]:
    """The one active factor of `value`, and the slope of `log(value)` by it.

    The other factors would only cancel. Several active ones stay together, as their slopes might.
    """
    numerator = ONE
    while value.kind in ("multiply", "divide") and not stop(value):
        left, right = value.args
        if left in active and right in active:
            break
        if value.kind == "divide" and right in active:
            numerator = fold("negative", numerator)
        value = left if left in active else right
    reciprocal = fold("divide", ONE, value)
    return value, fold("multiply", numerator, reciprocal)


def other_share(node: Node) -> Node | None:
    """`1 - a / (c + a)` as `c / (c + a)`, which does not cancel, given that quotient."""
    if node.kind != "divide" or node.level <= Level.CALL:
        return None
    top, bottom = node.args
    if not (rest := _rest_beside(top, bottom)):
        return None
    # An infinite `c` has the whole share, yet must pass on a NaN.
    own = formula("1 if isinf(c) else c", c=rest)
    return formula("own / (own + (0 if isinf(c) else 1) * a)", own=own, c=rest, a=top)


def _rest_beside(part: Node, whole: Node) -> Node | None:
    """The `c` for which `whole` is `c + part`, if the whole call shares it."""
    for rest, term in both_orders(whole, "add"):
        if term is part and rest.level <= Level.CALL:
            return rest
    return None


@remembered
def _holds_exponential(node: Node, args_hold_one: list[bool]) -> bool:
    """Among the values that vary along a row."""
    if node.level < Level.ELEMENT:
        return False
    if node.kind == "power" and node.args[1].level is Level.ELEMENT:
        return True
    return node.kind in ("exp", "expm1", "sinh", "cosh") or any(args_hold_one)


@remembered
def _is_never_tiny(node: Node, args_are_never_tiny: list[bool]) -> bool:
    """Leaving a tiny divisor for later could let the other factors underflow."""
    is_rising_power = node.kind == "power" and is_constant(node.args[1]) and node.args[1].value > 0
    if is_rising_power or node.kind in ("multiply", "sqrt"):
        return all(args_are_never_tiny)
    if node.kind in ("add", "subtract"):
        return any(arg.level <= Level.CALL for arg in node.args)
    return node.kind == "cosh" or node.level <= Level.CALL
