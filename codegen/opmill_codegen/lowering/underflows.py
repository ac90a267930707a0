"""The reductions by which the runtime judges whether an underflow may have spoilt a result."""

from __future__ import annotations

from collections.abc import Iterable

from opmill_codegen.algebra.graph import Node, walk

_MAGNIFIED_ARGUMENT = {"sqrt": 0, "log": 0, "power": 0, "divide": 1}
_PRODUCTS = ("multiply", "divide", "weigh", "weigh_both")
_KEEPS_SMALL = (*_PRODUCTS, "negative", "abs", "where", "maximum", "minimum")


def fragile_reductions(roots: Iterable[Node]) -> set[Node]:
    """Products, sums of products, and tiny sums that feed a root, a logarithm or a divisor."""
    nodes = walk(roots)
    return _magnified_sums(nodes) | set(filter(_multiplies, nodes))


def compounded_sums(roots: Iterable[Node]) -> set[Node]:
    """Sums whose products with each other can underflow, long before any of them is tiny.

    The slope of `log(a / b)` passes through `a / b / b`, and a correlation through `a * b`.
    """
    nodes = walk(roots)
    return _magnified_sums(nodes) if any(map(_compounds, nodes)) else set()


def _magnified_sums(nodes: list[Node]) -> set[Node]:
    magnified = [
        n.args[_MAGNIFIED_ARGUMENT[n.kind]] for n in nodes if n.kind in _MAGNIFIED_ARGUMENT
    ]
    reached = walk(magnified, lambda node: not _may_stay_tiny(node))
    return {node for node in reached if node.kind == "sum" and not _is_count(node)}


def _compounds(node: Node) -> bool:
    if node.kind == "power":
        return node.args[0].depth > 0
    return node.kind in _PRODUCTS and all(arg.depth for arg in node.args)


def _is_count(total: Node) -> bool:
    term = total.args[0]
    return term.kind == "where" and all(arg.kind == "constant" for arg in term.args[1:])


def _multiplies(node: Node) -> bool:
    return node.kind == "prod" or (node.kind == "sum" and node.args[0].kind == "multiply")


def _may_stay_tiny(node: Node) -> bool:
    if node.kind in ("add", "subtract"):
        return not any(arg.kind == "constant" and arg.value for arg in node.args)
    return node.kind in _KEEPS_SMALL
