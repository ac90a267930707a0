"""Taking a common factor out of two products that a derivative adds or subtracts.

No sum changes its order, and what cancels does so before the product is rounded.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from opmill_codegen.algebra.calls import rebuild
from opmill_codegen.algebra.graph import Level, Node, walk
from opmill_codegen.algebra.simplify import fold, is_constant

_DEEPEST = 6


class _Product(NamedTuple):
    factor: Node
    rest: Node
    guards: bool
    """Whether a `factor` of 0 switches off the rest."""
    is_guarded: bool


def images_with_gathered_terms(roots: Sequence[Node], value: Node) -> dict[Node, Node]:
    """What the nodes become. The op's value stays as it is, to be the same in every kernel."""
    images = {node: node for node in walk([value])}
    nodes = [node for node in walk(roots, images.__contains__) if node not in images]
    uses = Counter([*roots, *(arg for node in nodes for arg in node.args)])
    needed_anyway = set(images)
    for node in nodes:
        image = rebuild(node, [images[arg] for arg in node.args])
        images[node] = _gathered(image, needed_anyway, _DEEPEST)
        if uses[node] > 1:
            needed_anyway.add(images[node])
    return images


def _gathered(node: Node, needed_anyway: Container[Node], depth: int) -> Node:
    if node.kind not in ("add", "subtract") or depth == 0:
        return node
    readings = (_as_products(term) if term not in needed_anyway else [] for term in node.args)
    for left, right in itertools.product(*readings):
        if _are_alike(left, right):
            rest = _gathered(fold(node.kind, left.rest, right.rest), needed_anyway, depth - 1)
            return fold("weigh" if left.guards else "multiply", left.factor, rest)
    return node


def _as_products(term: Node) -> list[_Product]:
    if term.kind == "negative":
        products = _as_products(*term.args)
        return [each._replace(rest=fold("negative", each.rest)) for each in products]
    if term.kind not in ("multiply", "weigh") or term.level <= Level.CALL:
        return []
    (first, second), has_guard = term.args, term.kind == "weigh"
    return [_Product(first, second, has_guard, False), _Product(second, first, False, has_guard)]


def _are_alike(left: _Product, right: _Product) -> bool:
    """No guard may be lost, nor hide a NaN. A constant is better left to join other options."""
    has_same_guard = left.guards == right.guards and not (left.is_guarded and right.is_guarded)
    return left.factor is right.factor and has_same_guard and not is_constant(left.factor)
