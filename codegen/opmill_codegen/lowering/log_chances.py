"""Summing a log-softmax in two parts, so that the sum need not wait for the row's total.

`sum(w * (a - r))` becomes `sum(w * a) - sum(w) * r`. As `a <= 0 <= r`, nothing new cancels.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from opmill_codegen.algebra.bounds import is_less_its_maximum, range_of
from opmill_codegen.algebra.graph import REDUCTIONS, Node, apply, both_orders, rewrite, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ONE, build, fold

_MOST_REDUCTIONS = 12  # each new one takes up some of the kernel's room for stored values

# An infinite weight would meet the top element's 0, which the whole log-chance is not.
_IN_PARTS = "-mass * (r + 1) if abs(mass) == inf else first - weigh(mass, r)"


def images_with_parted_log_chances(roots: Sequence[Node]) -> dict[Node, Node]:
    """What the nodes become. A NaN from an infinite weight may become an infinity."""
    sums = {node for node in walk(roots) if node.kind in REDUCTIONS}
    if len(sums) > _MOST_REDUCTIONS:
        return {}

    def parted(kind: str, *args: Node) -> Node:
        return (kind == "sum" and _parted_sum(args[0], sums)) or apply(kind, *args)

    return rewrite(roots, {}, parted)


def _parted_sum(term: Node, at_hand: Container[Node]) -> Node | None:
    term, is_negated = _unsigned(term)
    products = [*both_orders(term, "multiply"), *both_orders(term, "weigh")[:1], (ONE, term)]
    for weight, other in products:
        log_chance, is_flipped = _unsigned(other)
        if _is_log_chance(log_chance) and weight.depth < log_chance.depth:
            shifted, log_total = log_chance.args
            product = fold(term.kind, weight, shifted) if other is not term else shifted
            first, mass = apply("sum", product), _sum_of(weight, at_hand)
            total = formula(_IN_PARTS, first=first, mass=mass, r=log_total)
            return total if is_negated == is_flipped else fold("negative", total)
    return None


def _unsigned(node: Node) -> tuple[Node, bool]:
    return (node.args[0], True) if node.kind == "negative" else (node, False)


def _sum_of(weight: Node, at_hand: Container[Node]) -> Node:
    """A gradient has usually summed the weights already, perhaps with the other sign."""
    opposite = apply("sum", fold("negative", weight))
    return fold("negative", opposite) if opposite in at_hand else build("sum", weight)


def _is_log_chance(node: Node) -> bool:
    if node.kind != "subtract" or not is_less_its_maximum(node.args[0]):
        return False
    shifted, log_total = node.args
    total = apply("sum", apply("exp", shifted))
    if log_total.kind == "log1p":
        return _is_rest_of(total, log_total.args[0])
    return log_total is apply("log", total)


def _is_rest_of(total: Node, rest: Node) -> bool:
    """Whether it is the total less 1, or is chosen between that and a sum of some of its terms."""
    less_one = apply("subtract", total, ONE)
    if rest.kind != "where" or rest.args[2] is not less_one:
        return rest is less_one
    some = rest.args[1]
    low, high = range_of(some.args[0]) if some.kind == "sum" else (-1, 1)
    return low >= 0 and high <= 1
