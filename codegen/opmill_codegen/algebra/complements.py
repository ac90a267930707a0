"""Sums such as `1 + erf(a)`, which cancel in one tail, as the functions that they spell out."""

from __future__ import annotations

import math

from opmill_codegen.algebra.graph import Node, constant
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ONE, as_multiple, fold, is_finite_constant


def without_cancellation(node: Node) -> Node:
    """If the node is a multiple of 1 ± erf(a), 1 ± tanh(a), 1 - ndtr(a) or 2 - erfc(a), a form
    that is accurate in both tails.
    """
    if node.kind not in ("add", "subtract"):
        return node
    first = as_multiple(node.args[0])
    second = as_multiple(node.args[1] if node.kind == "add" else fold("negative", node.args[1]))
    for (offset, unit), (height, curve) in ((first, second), (second, first)):
        if unit is ONE and curve.kind in _ONE_PLUS and abs(offset) == abs(height) != 0:
            argument = curve.args[0] if offset == height else fold("negative", curve.args[0])
            factor, rest = as_multiple(_ONE_PLUS[curve.kind](argument))
            return fold("multiply", constant(offset * factor), rest)
        if unit is ONE and curve.kind in _CEILINGS and offset == -height * _CEILINGS[curve.kind]:
            mirrored = fold(curve.kind, fold("negative", curve.args[0]))
            return fold("multiply", constant(-height), mirrored)
    return node


def one_plus_erf(argument: Node) -> Node:
    factor, rest = as_multiple(argument)
    if rest.kind == "divide" and is_finite_constant(rest.args[1]) and rest.args[1].value:
        factor, rest = factor / rest.args[1].value, rest.args[0]
    if math.isclose(abs(factor), math.sqrt(0.5), rel_tol=4e-16):
        return formula("2 * ndtr(a)", a=rest if factor > 0 else fold("negative", rest))
    return formula("erfc(-a)", a=argument)


def _one_plus_tanh(argument: Node) -> Node:
    """The slope of `tanh` takes the same exponential."""
    odds = formula("exp(-2 * abs(a))", a=argument)
    return formula("2 * ((odds if a < 0 else 1) / (1 + odds))", a=argument, odds=odds)


_CEILINGS = {"ndtr": 1, "erfc": 2}
_ONE_PLUS = {"erf": one_plus_erf, "tanh": _one_plus_tanh}
