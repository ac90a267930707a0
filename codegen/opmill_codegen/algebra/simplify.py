"""Simplifying constructors. They never reassociate, and never assume that a value is finite."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from opmill_codegen.algebra.graph import (
    REDUCTIONS,
    ROW_INDEX,
    ROW_SIZE,
    Level,
    Node,
    apply,
    constant,
)
from opmill_codegen.algebra.primitives import PRIMITIVES

ZERO = constant(0)
ONE = constant(1)
MINUS_ONE = constant(-1)
TRUE = apply("equal", ZERO, ZERO)
FALSE = apply("not_equal", ZERO, ZERO)

_LARGEST_MULTIPLIED_POWER = 4
_LARGEST_FLOAT32_EXPONENT = 126


def is_condition(node: Node) -> bool:
    return node.kind in PRIMITIVES and PRIMITIVES[node.kind].is_condition


def is_constant(node: Node) -> bool:
    return node.kind == "constant"


def is_finite_constant(node: Node) -> bool:
    return is_constant(node) and math.isfinite(node.value)


def is_zero(node: Node) -> bool:
    return is_constant(node) and node.value == 0


def is_indicator(node: Node) -> bool:
    """Whether it is a condition, as the number 1 or 0."""
    return node.kind == "where" and node.args[1:] == (ONE, ZERO)


def as_number(node: Node) -> Node:
    return fold("where", node, ONE, ZERO) if is_condition(node) else node


def as_condition(node: Node) -> Node:
    return node if is_condition(node) else fold("not_equal", node, ZERO)


def as_multiple(node: Node) -> tuple[float, Node]:
    """`node` as a finite constant times the rest."""
    coefficient = 1.0
    while True:
        if is_finite_constant(node):
            return coefficient * node.value, ONE
        if node.kind == "negative":
            coefficient, node = -coefficient, node.args[0]
        elif node.kind == "multiply" and is_moderate(node.args[0]):
            coefficient, node = coefficient * node.args[0].value, node.args[1]
        else:
            return coefficient, node


def over(top: Node, bottom: Node) -> Node:
    """A derivative's quotient, by the reciprocal that its own derivative will need too."""
    return fold("multiply", top, fold("divide", ONE, bottom))


def unsigned(node: Node) -> Node:
    """The `a` of `a if c else -a`, which has the same size."""
    if node.kind == "negative":
        return unsigned(node.args[0])
    is_signed = node.kind == "where" and node.args[1] is fold("negative", node.args[2])
    return node.args[1] if is_signed and node.args[1].level is node.level else node


def is_moderate(node: Node) -> bool:
    # An extreme factor is there to keep something in range, so it stays where it was put.
    return is_constant(node) and 1e-6 < abs(node.value) < 1e6


def fold(kind: str, *args: Node) -> Node:
    """Like `build`, but keeps powers and sums whole, which is how they differentiate best."""
    if kind in REDUCTIONS:
        return apply(kind, *args)
    if all(is_constant(arg) or arg in (TRUE, FALSE) for arg in args):
        return _computed(kind, args)
    rule = _RULES.get(kind)
    return (rule and rule(*args)) or apply(kind, *args)


def build(kind: str, *args: Node) -> Node:
    """A primitive or a reduction of `args`, in its cheapest form."""
    node = fold(kind, *args)
    if node.kind == "power" and is_constant(node.args[1]):
        return _multiplied_power(node.args[0], node.args[1].value) or node
    if node.kind == "sum" and node.args[0].level < Level.ELEMENT:
        return fold("weigh", ROW_SIZE, node.args[0])
    if node.kind == "tanh" and (size := _without_minus(node.args[0])):
        # The Hessians of a logistic function and of its complement then share one.
        return fold("negative", fold("tanh", size))
    return node


def _without_minus(node: Node) -> Node | None:
    if node.kind == "multiply" and is_constant(node.args[0]) and node.args[0].value < 0:
        return fold("multiply", constant(-node.args[0].value), node.args[1])
    return _negative(node)


def _computed(kind: str, args: tuple[Node, ...]) -> Node:
    primitive = PRIMITIVES[kind]
    values = [np.float64(arg.value) if is_constant(arg) else arg is TRUE for arg in args]
    with np.errstate(all="ignore"):
        value = primitive.numpy(*values)
    if primitive.is_condition:
        return TRUE if value else FALSE
    return constant(float(value))


def _multiplied_power(base: Node, exponent: float) -> Node | None:
    if not (abs(exponent) <= _LARGEST_MULTIPLIED_POWER and (2 * exponent).is_integer()):
        return None
    size = abs(exponent)
    square = fold("multiply", base, base)
    factors = [square] * int(size // 2) + [base] * int(size % 2)
    if not size.is_integer():
        factors.append(fold("sqrt", base))
    product = ONE
    for factor in factors:
        product = fold("multiply", product, factor)
    return product if exponent > 0 else fold("divide", ONE, product)


def _add(left: Node, right: Node) -> Node | None:
    if right.kind == "negative":
        return fold("subtract", left, right.args[0])
    if left.kind == "negative":
        return fold("subtract", right, left.args[0])
    return None


def _subtract(left: Node, right: Node) -> Node | None:
    if right is ZERO:
        return left
    return fold("add", left, right.args[0]) if right.kind == "negative" else None


def _multiply(left: Node, right: Node) -> Node | None:
    if is_constant(right):
        left, right = right, left
    if left is ONE:
        return right
    if left is MINUS_ONE:
        return fold("negative", right)
    if right.kind == "negative" and (is_constant(left) or left.kind == "negative"):
        return fold("multiply", fold("negative", left), right.args[0])
    return apply("multiply", left, right)


def _divide(left: Node, right: Node) -> Node | None:
    if not is_finite_constant(right):
        return None
    mantissa, exponent = math.frexp(right.value)
    if abs(mantissa) == 0.5 and abs(exponent) < _LARGEST_FLOAT32_EXPONENT:
        return fold("multiply", constant(1 / right.value), left)
    return None


def _negative(value: Node) -> Node | None:
    return value.args[0] if value.kind == "negative" else None


def _abs(value: Node) -> Node | None:
    return fold("abs", value.args[0]) if value.kind in ("negative", "abs") else None


def _power(base: Node, exponent: Node) -> Node | None:
    if is_zero(exponent):
        return ONE
    return base if exponent is ONE else None


def _where(condition: Node, chosen: Node, other: Node) -> Node | None:
    if condition is TRUE or chosen is other:
        return chosen
    if condition is FALSE:
        return other
    if condition.kind == "logical_not":
        return fold("where", condition.args[0], other, chosen)
    if condition.kind == "not_equal" and ROW_INDEX in condition.args:
        return fold("where", fold("equal", *condition.args), other, chosen)
    if chosen.kind == "where" and chosen.args[0] is condition:
        return fold("where", condition, chosen.args[1], other)
    if other.kind == "where" and other.args[0] is condition:
        return fold("where", condition, chosen, other.args[2])
    return None


def _weigh(weight: Node, value: Node) -> Node | None:
    if is_zero(weight):
        return ZERO
    if is_constant(weight) or is_finite_constant(value):
        return fold("multiply", weight, value)
    if weight.kind == "where" and all(is_constant(arg) for arg in weight.args[1:]):
        branches = (fold("weigh", arg, value) for arg in weight.args[1:])
        return fold("where", weight.args[0], *branches) if ZERO in weight.args else None
    return None


def _not_equal(left: Node, right: Node) -> Node | None:
    return left.args[0] if is_indicator(left) and right is ZERO else None


def _logical_not(condition: Node) -> Node | None:
    return condition.args[0] if condition.kind == "logical_not" else None


def _rare(condition: Node) -> Node | None:
    # A whole call's values are worked out once, and never redone.
    return condition if condition.level <= Level.CALL else None


def _connective(neutral: Node, decisive: Node) -> Callable[[Node, Node], Node | None]:
    def rule(left: Node, right: Node) -> Node | None:
        if decisive in (left, right):
            return decisive
        if left is neutral or left is right:
            return right
        return left if right is neutral else None

    return rule


def _extreme(kind: str) -> Callable[[Node, Node], Node | None]:
    # Kernels test the second argument for NaN, so the one that changes less often goes there.
    return lambda left, right: apply(kind, right, left) if left.level < right.level else None


_RULES: dict[str, Callable[..., Node | None]] = {
    "add": _add,
    "subtract": _subtract,
    "multiply": _multiply,
    "divide": _divide,
    "negative": _negative,
    "abs": _abs,
    "power": _power,
    "where": _where,
    "weigh": _weigh,
    "not_equal": _not_equal,
    "logical_not": _logical_not,
    "rare": _rare,
    "logical_and": _connective(TRUE, FALSE),
    "logical_or": _connective(FALSE, TRUE),
    "maximum": _extreme("maximum"),
    "minimum": _extreme("minimum"),
}
