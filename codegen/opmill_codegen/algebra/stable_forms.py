"""The rewrites of a formula whose derivatives are all derived, in their order."""

from __future__ import annotations

from opmill_codegen.algebra.calls import (
    LARGEST_REWRITTEN_BODY,
    Call,
    rebuild,
    transform_with_names,
)
from opmill_codegen.algebra.cross_entropies import removed_if_infinite, with_joined_cross_entropies
from opmill_codegen.algebra.exponentials import with_direct_exponents
from opmill_codegen.algebra.graph import Node, walk
from opmill_codegen.algebra.halves import with_whole_logistics
from opmill_codegen.algebra.logarithms import LogarithmFinder, with_direct_logarithms
from opmill_codegen.algebra.logistic import with_stable_logistics
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import fold

_WEIGHTED_LOGARITHM = "0 if w == 0 and (p <= 0 or p == inf) else w * log(p)"
_LARGEST_OPENED_BODY = LARGEST_REWRITTEN_BODY // 4  # an opened call is longer


def with_stable_forms(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    """`names` gains the values that replace named ones."""
    return _after_all_rewrites(_with_logarithms_in_view(body, names, find), names, find)


def _after_all_rewrites(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    body = with_direct_exponents(body, names)
    body = with_whole_logistics(body, names)
    body = with_stable_logistics(body, names)
    body = with_joined_cross_entropies(body, names)
    return with_direct_logarithms(body, names, find)


def _with_logarithms_in_view(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    """Opens the calls that hide one which has a form of its own."""

    def has_own_logarithm(value: Node) -> bool:
        return _after_all_rewrites(fold("log", value), {}, find).kind != "log"

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        if _is_weighted_logarithm(image) and has_own_logarithm(args[1]):
            weight, value = args
            return fold("multiply", weight, removed_if_infinite(fold("log", value), weight))
        return image

    if len(walk([body])) > _LARGEST_OPENED_BODY:
        return body
    return transform_with_names(body, step, names)


def _is_weighted_logarithm(node: Node) -> bool:
    if not isinstance(node, Call) or len(node.args) != 2 or node.function.has_null_gradient:
        return False
    weight, value = node.function.parameters
    return node.function.inlined()[0] is formula(_WEIGHTED_LOGARITHM, w=weight, p=value)
