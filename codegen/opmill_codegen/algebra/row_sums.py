"""Taking a factor that a whole row shares out of the sums in a derived gradient.

That spares each element a product or a quotient, and the sum need no longer wait for the sweep
that finds the factor.
"""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node, constant, rewrite, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import (
    ONE,
    TRUE,
    ZERO,
    as_condition,
    as_multiple,
    as_number,
    build,
)

# It takes more stages and stored values, which must not bring a spec to their limits.
_MOST_REDUCTIONS = 12
_DEEPEST_PRODUCT = 6
_DEEPEST_SUM = 2


class _Factor(NamedTuple):
    value: Node
    counts: Node = TRUE
    """The elements whose term it enters. A weight of 0 masks the others."""
    masks: bool = False
    """Whether it is such a weight itself."""

    def times(self, rest: Node) -> Node:
        product = build("weigh" if self.masks else "multiply", self.value, rest)
        count = build("sum", as_number(self.counts))
        return build("where", as_condition(count), product, ZERO)

    def weighed_by(self, weight: Node) -> _Factor:
        return self._replace(counts=build("logical_and", self.counts, as_condition(weight)))


def with_factored_sums(gradient: Node, value: Node) -> Node:
    """The sums of the op's value stay as they are."""
    if sum(node.kind in REDUCTIONS for node in walk([gradient])) > _MOST_REDUCTIONS:
        return gradient
    own = {node: node for node in walk([value])}

    def factored(kind: str, *args: Node) -> Node:
        return (kind == "sum" and _factored_sum(args[0], own, _DEEPEST_SUM)) or build(kind, *args)

    return rewrite([gradient], own, factored)[gradient]


def _factored_sum(term: Node, own: Container[Node], splits: int) -> Node | None:
    """Only one factor, however often: a product of several could underflow on the way, unseen."""
    core, factors = _factored(term, _DEEPEST_PRODUCT)
    coefficient, core = as_multiple(core)
    if core.level < Level.ELEMENT or len({factor.value for factor in factors}) > 1:
        return None
    total = _watched_sum(core) if factors else _sum_of_parts(core, own, splits)
    if total is None:
        return None
    for factor in factors:
        total = factor.times(total)
    return build("multiply", constant(coefficient), total)


def _watched_sum(term: Node) -> Node:
    """Without its factor it may underflow, which a kernel watches for in a sum of products."""
    if term.kind == "weigh":
        term = formula("a * (b if a != 0 else 0)", a=term.args[0], b=term.args[1])
    return build("sum", term)


def _sum_of_parts(term: Node, own: Container[Node], splits: int) -> Node | None:
    """Each part must be a product. It was rounded anyway, so no exact cancellation is lost."""
    if not splits or term in own:
        return None
    if term.kind == "where" and term.args[0].level < term.level and ZERO in term.args[1:]:
        condition, parts = term.args[:1], term.args[1:]
    elif term.kind in ("add", "subtract"):
        condition, parts = (), term.args
    else:
        return None
    totals = [part if part is ZERO else _factored_sum(part, own, splits - 1) for part in parts]
    return build(term.kind, *condition, *filter(None, totals)) if all(totals) else None


def _factored(node: Node, depth: int) -> tuple[Node, list[_Factor]]:
    """The rest of a product, and its factors that a row shares, from the innermost on."""
    if node.level is Level.ROW:
        return ONE, [_Factor(node)]
    match node.kind if depth else None:
        case "negative":
            core, factors = _factored(node.args[0], depth - 1)
            return build("negative", core), factors
        case "divide" if node.args[1].level is Level.ROW:
            core, factors = _factored(node.args[0], depth - 1)
            return core, [*factors, _Factor(build("divide", ONE, node.args[1]))]
        case "multiply" | "weigh":
            (left, first), (right, second) = (_factored(arg, depth - 1) for arg in node.args)
            if node.kind == "weigh":
                first = [factor._replace(masks=True) for factor in first]
                second = [factor.weighed_by(left) for factor in second]
            return build(node.kind, left, right), [*second, *first]
    return node, []
