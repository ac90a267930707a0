"""Turning the clamps that a piecewise formula's derivative spells out into `clip`."""

from __future__ import annotations

from opmill_codegen.algebra.graph import Node, apply, both_orders, rewrite, walk
from opmill_codegen.algebra.simplify import fold, is_constant
from opmill_codegen.lowering.ranges import ORDERINGS, checked_orderings
from opmill_codegen.model import OpSpec


def with_clamps(gradient: Node, op: OpSpec) -> Node:
    """The same values, but for the sign of a zero. What the op's value shares is left as it is."""
    orders = map(_sides, checked_orderings(check.condition for check in op.checks))
    unsigned = {high for low, high in orders if _is_unsigned_constant(low)}

    def build(kind: str, *args: Node) -> Node:
        node = apply(kind, *args)
        match _as_clamp(node):
            case value, bound if bound in unsigned or _is_unsigned_constant(bound):
                return apply("clip", value, fold("negative", bound), bound)
        return node

    return rewrite([gradient], {node: node for node in walk([op.forward])}, build)[gradient]


def _is_unsigned_constant(node: Node) -> bool:
    return is_constant(node) and node.value >= 0


def _sides(ordering: Node) -> tuple[Node, Node]:
    """The lower, and the higher."""
    left, right = ordering.args
    return (left, right) if ordering.kind in ("less", "less_equal") else (right, left)


def _as_clamp(node: Node) -> tuple[Node, Node] | None:
    """The value and the bound, if the node is that clamp for any bound that is not negative."""
    for least, sign in both_orders(node, "multiply"):
        for size, bound in both_orders(least, "minimum"):
            if size.kind == "abs" and sign is apply("sign", *size.args):
                return size.args[0], bound
    for choice, factor in both_orders(node, "multiply") or ((node, None),):
        if choice.kind != "where" or choice.args[0].kind not in ORDERINGS:
            continue
        order, branches = _sides(choice.args[0]), choice.args[1:]
        for (size, bound), pieces in ((order, branches), (order[::-1], branches[::-1])):
            if size.kind == "abs" and (*pieces, factor) in _spellings(size, bound):
                return size.args[0], bound
    return None


def _spellings(size: Node, bound: Node) -> list[tuple[Node, Node, Node | None]]:
    """What is chosen within the bound and beyond it, and any factor of that choice."""
    (value,) = size.args
    sign = apply("sign", value)
    return [
        (size, bound, sign),
        (value, fold("multiply", bound, sign), None),
        (value, fold("multiply", sign, bound), None),
    ]
