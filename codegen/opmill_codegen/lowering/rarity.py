"""Which values matter only where a `rare` condition holds, and so only to the widest type."""

from __future__ import annotations

from collections.abc import Container, Iterable

from opmill_codegen.algebra.graph import Node, walk


def needed_unless_rare(roots: Iterable[Node], among: Container[Node] | None = None) -> set[Node]:
    """The nodes that the roots depend on, while no `rare` condition holds.

    With `among`, only those conditions are taken to be false.
    """
    needed = set(roots)
    nodes = walk(needed)
    false: set[Node] = set()
    for node in nodes:
        is_rare = node.kind == "rare" and (among is None or node.args[0] in among)
        if is_rare or (node.kind == "logical_and" and false.intersection(node.args)):
            false.add(node)
    for node in reversed(nodes):
        if node in needed and node not in false:
            is_decided = node.kind == "where" and node.args[0] in false
            needed.update(node.args[2:] if is_decided else node.args)
    return needed
