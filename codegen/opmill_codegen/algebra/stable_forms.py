"""The rewrites of a formula whose derivatives are all derived, in their order."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from opmill_codegen.algebra.calls import (
    is_call_of,
    rebuild,
    transform_with_names,
)
from opmill_codegen.algebra.cross_entropies import removed_if_infinite, with_joined_cross_entropies
from opmill_codegen.algebra.exponentials import with_direct_exponents
from opmill_codegen.algebra.graph import Node, walk
from opmill_codegen.algebra.halves import with_whole_logistics
from opmill_codegen.algebra.logarithms import LogarithmFinder, with_direct_logarithms
from opmill_codegen.algebra.logistic import with_stable_logistics
from opmill_codegen.algebra.mirrors import with_linked_mirrors
from opmill_codegen.algebra.simplify import fold

_WEIGHTED_LOGARITHM = "0 if a == 0 and (b <= 0 or b == inf) else a * log(b)"

_LARGEST_REWRITTEN_BODY = 500
"""Stable forms are longer than what they replace, and must not take a spec past the limit."""
_LARGEST_OPENED_BODY = _LARGEST_REWRITTEN_BODY // 4  # an opened call is longer


def with_stable_forms(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    """`names` gains the values that replace named ones."""
    body = _after_all_rewrites(_with_logarithms_in_view(body, names, find), names, find)
    return with_linked_mirrors(body, names)


def _after_all_rewrites(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    def if_small(rewrite: Callable[[Node, dict[Node, str]], Node], body: Node) -> Node:
        return rewrite(body, names) if len(walk([body])) <= _LARGEST_REWRITTEN_BODY else body

    body = if_small(with_direct_exponents, body)
    body = with_whole_logistics(body, names)
    body = if_small(with_stable_logistics, body)
    body = if_small(with_joined_cross_entropies, body)
    return if_small(partial(with_direct_logarithms, find=find), body)


def _with_logarithms_in_view(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    """Opens the calls that hide one which has a form of its own."""

    def has_own_logarithm(value: Node) -> bool:
        return _after_all_rewrites(fold("log", value), {}, find).kind != "log"

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        if is_call_of(image, 2, _WEIGHTED_LOGARITHM) and has_own_logarithm(args[1]):
            weight, value = args
            return fold("multiply", weight, removed_if_infinite(fold("log", value), weight))
        return image

    if len(walk([body])) > _LARGEST_OPENED_BODY:
        return body
    return transform_with_names(body, step, names)
