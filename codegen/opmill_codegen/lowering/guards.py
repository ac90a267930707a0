"""Cheaper forms of the chain rule's guards, for when nothing more is to be differentiated."""

from __future__ import annotations

from collections.abc import Sequence

from opmill_codegen.algebra.chain import harmless
from opmill_codegen.algebra.graph import Node, apply, rewrite, walk


def images_with_lean_guards(roots: Sequence[Node], value: Node) -> dict[Node, Node]:
    """What the nodes become. Only the sign of a 0 can change."""
    return rewrite(roots, {node: node for node in walk([value])}, _leanest)


def _leanest(kind: str, *args: Node) -> Node:
    if kind == "weigh":
        weight, other = args
        if weight.kind == "where" and weight is harmless(weight.args[2], other):
            kind, weight = "weigh_both", weight.args[2]
        return apply("multiply" if weight is other else kind, weight, other)
    return apply(kind, *args)
