"""Sparing a derivative its second division by the same divisor, if the reciprocal is at hand."""

from __future__ import annotations

from collections.abc import Sequence

from opmill_codegen.algebra.graph import Level, Node, apply, walk
from opmill_codegen.algebra.simplify import ONE


def images_with_shared_reciprocals(roots: Sequence[Node], value: Node) -> dict[Node, Node]:
    """What the nodes become. The op's value stays as it is, to be the same in every kernel."""
    at_hand = set(walk(roots))
    spared = {n for n in at_hand if _divides_again(n) and _reciprocal(n.args[1]) in at_hand}
    if not spared:
        return {}
    images = {node: node for node in walk([value])}
    for node in walk(roots, images.__contains__):
        if node in images:
            continue
        args = [images[arg] for arg in node.args]
        if node in spared:
            images[node] = apply("multiply", args[0], _reciprocal(args[1]))
        else:
            images[node] = apply(node.kind, *args) if args else node
    return images


def _reciprocal(node: Node) -> Node:
    return apply("divide", ONE, node)


def _divides_again(node: Node) -> bool:
    """A divisor that many elements share is cheap already."""
    if node.kind != "divide":
        return False
    top, bottom = node.args
    is_repeated = top.kind == "divide" and top.args[1] is bottom
    return is_repeated and Level.CALL < node.level is bottom.level
