"""Summing what flows from a row's elements into a value of the whole row.

A factor that the whole row shares is taken out of the sum. That spares each element a product or a
quotient, and the sum need no longer wait for the sweep that finds the factor.
"""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from opmill_codegen.algebra.graph import Level, Node
from opmill_codegen.algebra.masking import fusible_weighing
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import MINUS_ONE, ONE, TRUE, ZERO, as_condition, fold

_DEEPEST_PRODUCT = 6
_DEEPEST_SUM = 2


class _Factor(NamedTuple):
    value: Node
    counts: Node = TRUE
    """The elements whose term it enters. A weight of 0 masks the others."""
    masks: bool = False
    """Whether it is such a weight itself."""

    def times(self, rest: Node) -> Node:
        """Only what is not finite is masked, so that the product keeps its derivatives."""
        masked = "0 if {} == 0 and not isfinite(a) else a"
        if self.masks:
            rest = formula(masked.format("b"), a=rest, b=self.value)
        value = formula(masked.format("sum(b)"), a=self.value, b=self.counts)
        return fold("multiply", rest, value)

    def weighed_by(self, weight: Node) -> _Factor:
        return self._replace(counts=fold("logical_and", self.counts, as_condition(weight)))


def row_sum(term: Node, whole: Container[Node], splits: int = _DEEPEST_SUM) -> Node:
    """`whole` has the formula's own values, whose terms may cancel, and so are never parted."""
    if term.level < Level.ELEMENT:
        return fold("sum", term)
    core, factors = _factored(term)
    if _is_choice_of_rows(core):
        parts = (arg if arg is ZERO else row_sum(arg, whole, splits) for arg in core.args[1:])
        total = fold("where", core.args[0], *parts)
    elif core not in whole and _gains_by_parting(core, splits):
        total = fold(core.kind, *(row_sum(arg, whole, splits - 1) for arg in core.args))
    elif _has_row_factor(factors):
        # Without its factors it may underflow, which a kernel watches for in a sum of products.
        total = fold("sum", fusible_weighing(*core.args) if core.kind == "weigh" else core)
    else:
        return fold("sum", term)
    for factor in factors:
        total = factor.times(total)
    return total


def _is_choice_of_rows(node: Node) -> bool:
    return node.kind == "where" and node.args[0].level < node.level and ZERO in node.args[1:]


def _has_row_factor(factors: list[_Factor]) -> bool:
    return any(factor.value.level is Level.ROW for factor in factors)


def _gains_by_parting(node: Node, splits: int) -> bool:
    if not splits or node.kind not in ("add", "subtract"):
        return False
    return any(
        _has_row_factor(factors) or _gains_by_parting(core, splits - 1)
        for core, factors in map(_factored, node.args)
    )


def _factored(node: Node, depth: int = _DEEPEST_PRODUCT) -> tuple[Node, list[_Factor]]:
    """What varies along the row, and the factors that do not, from the innermost on."""
    if node.level < Level.ELEMENT:
        return ONE, [_Factor(node)]
    match node.kind if depth else None:
        case "negative":
            core, factors = _factored(node.args[0], depth - 1)
            return core, [*factors, _Factor(MINUS_ONE)]
        case "divide" if node.args[1].level < Level.ELEMENT:
            core, factors = _factored(node.args[0], depth - 1)
            return core, [*factors, _Factor(fold("divide", ONE, node.args[1]))]
        case "multiply" | "weigh":
            (left, first), (right, second) = (_factored(arg, depth - 1) for arg in node.args)
            if node.kind == "weigh":
                first = [factor._replace(masks=True) for factor in first]
                second = [factor.weighed_by(left) for factor in second]
            return fold(node.kind, left, right), [*second, *first]
    return node, []
