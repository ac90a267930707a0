"""Working out once for a row what a formula wants only at one position, such as its class's."""

from __future__ import annotations

from collections.abc import Sequence

from opmill_codegen.algebra.graph import (
    ROW_INDEX,
    Level,
    Node,
    apply,
    both_orders,
    element_nodes,
    rewrite,
    walk,
)
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.primitives import PRIMITIVES, cost_of
from opmill_codegen.algebra.simplify import FALSE, TRUE, ZERO, build, is_zero
from opmill_codegen.lowering.underflows import fragile_reductions

# Each choice, and each further sum, takes up some of the kernel's room for stored values.
_MOST_NEW_VALUES = 16
_WORTH_A_SWEEP = 2 * PRIMITIVES["exp"].cost
_IF_IN_ROW = "picked if 0 <= position < row_size and floor(position) == position else 0"


def images_with_picks(roots: Sequence[Node]) -> dict[Node, Node]:
    """What the nodes become. Their values are the same, except that a picked -0.0 is read as 0."""
    nodes = walk(roots)
    choices = {node for node in nodes if node.kind == "where" and _position(node.args[0])}
    if not 0 < len(choices) <= _MOST_NEW_VALUES:
        return {}
    needed = walk(roots, lambda node: node in choices and node.args[2] is ZERO)
    everywhere = {node for node in needed if node.level is Level.ELEMENT}
    no_cheaper = {choice for choice in choices if choice.args[1] in everywhere}
    dear = _with_dear_branches(choices, roots)
    watched = fragile_reductions(roots)  # only a sum has its tile widened for underflow

    images: dict[Node, Node] = {}
    for node in nodes:
        image = build(node.kind, *(images[arg] for arg in node.args)) if node.args else node
        if image.kind == "sum" and node not in watched and node.args[0] not in no_cheaper:
            image = _as_lone_term(image)
        elif image.kind == "where" and _position(image.args[0]):
            test, chosen, other = image.args
            # Picking elements takes a sweep, which a cheap branch must be waiting for anyway.
            if node in dear or (node not in no_cheaper and chosen.depth > test.depth):
                image = apply("where", test, _picked(chosen, test), other)
        images[node] = image
    added = _count_sums(walk(images[root] for root in roots)) - _count_sums(nodes)
    return images if len(choices) + added <= _MOST_NEW_VALUES else {}


def _count_sums(nodes: Sequence[Node]) -> int:
    return sum(node.kind == "sum" for node in nodes)


def _position(test: Node) -> Node | None:
    """The one position in each row at which it can hold."""
    for index, position in both_orders(test, "equal"):
        if index is ROW_INDEX and position.level < Level.ELEMENT:
            return position
    return None


def _with_dear_branches(choices: set[Node], roots: Sequence[Node]) -> set[Node]:
    """Those whose one position takes much work that the others have no use for."""
    needed = set(roots)
    for node in reversed(walk(roots)):
        if node in needed:
            needed.update(node.args[::2] if node in choices else node.args)

    def own_cost(branch: Node) -> int:
        return sum(cost_of(node) for node in element_nodes([branch]) if node not in needed)

    return {choice for choice in choices if own_cost(choice.args[1]) >= _WORTH_A_SWEEP}


def _as_lone_term(total: Node) -> Node:
    (term,) = total.args
    for test in element_nodes([term]):
        if (position := _position(test)) and is_zero(_given(term, {test: FALSE})):
            picked = _picked(term, test)
            if picked is not total:
                return formula(_IF_IN_ROW, picked=picked, position=position)
    return total


def _picked(value: Node, test: Node) -> Node:
    """The value where the test holds, from its inputs' elements there."""
    inputs = [node for node in element_nodes([value]) if not node.args]
    picks = {node: apply("sum", apply("where", test, node, ZERO)) for node in inputs}
    return _given(value, {**picks, test: TRUE})


def _given(value: Node, replacements: dict[Node, Node]) -> Node:
    """With these replacements, except within its reductions."""
    steady = {node: node for node in walk([value]) if node.level < Level.ELEMENT}
    return rewrite([value], steady | replacements, build)[value]
