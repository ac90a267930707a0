"""A quotient's derivatives and complement, in forms that hold when its divisor is huge.

The plain slope by the divisor, `-out / divisor`, underflows once that passes the root of the
type's range, though the divisor's own slope may be just as huge: `1 / (1 + exp(-x))` at -50.
"""

from __future__ import annotations

import math

from opmill_codegen.algebra.affine import Variables, with_common_core
from opmill_codegen.algebra.chain import Slope, plus
from opmill_codegen.algebra.graph import Level, Node, apply, both_orders, constant, remembered
from opmill_codegen.algebra.growth import exponent_of
from opmill_codegen.algebra.hyperbolas import direction_slope
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ONE, ZERO, fold, is_constant, over


def quotient_slope(node: Node, position: int, variables: Variables) -> Slope | None:
    """What flows from one argument, if the quotient gains by a form of its own."""
    top, bottom = node.args
    if joint := _joint_slope(top, bottom, variables):
        return Slope(bottom, ZERO) if position else joint
    if position and _is_never_tiny(bottom) and _holds_exponential(bottom):
        return Slope(bottom, fold("negative", node), fold("divide", ONE, bottom))
    return None


def product_slope(node: Node, position: int, variables: Variables) -> Slope | None:
    """The same, for a quotient that is written `a * (1 / b)`."""
    top, factor = node.args
    is_quotient = factor.kind == "divide" and factor.args[0] is ONE
    joint = _joint_slope(top, factor.args[1], variables) if is_quotient else None
    return joint and (Slope(factor, ZERO) if position else joint)


def _joint_slope(top: Node, bottom: Node, variables: Variables) -> Slope | None:
    """The difference of the flows into the two, if they would cancel."""
    if bottom.level is not Level.ELEMENT or not variables.varies(top):
        return None
    reciprocal = fold("divide", ONE, bottom)
    for rest, term in both_orders(bottom, "add"):
        if term is apply("abs", top) and not variables.varies(rest):
            return Slope(top, fold("weigh", reciprocal, rest), reciprocal)
    if not (parts := with_common_core(top, bottom, variables)):
        return direction_slope(top, bottom, variables)
    above, below = parts
    gain, loss = (
        fold("multiply", scale, fold("weigh", reciprocal, offset)) if offset is not ZERO else ZERO
        for scale, offset in ((above.scale, below.offset), (below.scale, above.offset))
    )
    return Slope(above.core, plus(gain, fold("negative", loss)), reciprocal)


def logarithm_slopes(value: Node, variables: Variables) -> list[Slope]:
    """Those of `log(value)`, by its one factor that varies. The other factors would only cancel.

    Several that vary stay together, as their slopes might. But a divisor that a row shares has
    a slope of its own, as the chain rule's `a / b / b` would underflow under a softmax.
    """
    exponent, value = _lone_factor(ONE, value, variables)
    if value.kind != "divide" or value.args[1].level is not Level.ROW or variables.is_closed(value):
        return [Slope(value, over(exponent, value))]
    top, bottom = value.args
    # An infinite divisor would otherwise give a slope of 0 beside a value that is not finite.
    opposite = fold("where", fold("isinf", bottom), constant(math.nan), fold("negative", exponent))
    if rest := _rest_of_share(value):
        own = over(fold("multiply", exponent, over(rest, bottom)), top)
        return [Slope(top, own), Slope(rest, over(opposite, bottom))]
    sides = (
        _lone_factor(exponent, top, variables),
        _lone_factor(opposite, bottom, variables),
    )
    return [Slope(factor, over(power, factor)) for power, factor in sides]


def _lone_factor(exponent: Node, value: Node, variables: Variables) -> tuple[Node, Node]:
    while value.kind in ("multiply", "divide"):
        position = variables.lone_position(value)
        if position is None:
            break
        exponent = fold("multiply", exponent, exponent_of(value, position))
        value = value.args[position]
    return exponent, value


def _rest_of_share(quotient: Node) -> Node | None:
    """The `b` of `a / (a + b)`."""
    top, bottom = quotient.args
    return next((rest for rest, term in both_orders(bottom, "add") if term is top), None)


def other_share(node: Node) -> Node | None:
    """One less a term's share of `c + a`, as the other term's share, which does not cancel."""
    if node.kind != "divide" or node.level <= Level.CALL:
        return None
    top, bottom = node.args
    rest = _rest_of_share(node)
    if rest and top.level <= Level.CALL:
        return formula("1 + 0 * c if isinf(a) else a / whole", c=top, a=rest, whole=bottom)
    if not rest or rest.level > Level.CALL:
        return None
    # An infinite `c` has the whole share, yet must pass on a NaN.
    own = formula("1 if isinf(c) else c", c=rest)
    return formula("own / (own + (0 if isinf(c) else 1) * a)", own=own, c=rest, a=top)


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
