"""Taking a derivative's `x ** (k - 1)` from an `x ** k` that its kernel works out anyway."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from opmill_codegen.algebra.graph import Level, Node, apply, walk
from opmill_codegen.algebra.simplify import ONE, fold

_MOST_QUOTIENTS = 2  # enough for a Hessian, and each adds a rounding


def images_with_shared_powers(
    roots: Sequence[Node], at_hand: Iterable[Node], value: Node
) -> dict[Node, Node]:
    """What the nodes become. The op's value stays as it is, to be the same in every kernel."""
    above = {_one_lower(node): node for node in at_hand if _is_steady_power(node)}
    if not above:
        return {}
    images = {node: node for node in walk([value])}

    def cheapest(power: Node, quotients: int) -> Node:
        base, exponent = images[power.args[0]], power.args[1]
        if quotients == 0 or above.get(power, power) is power:
            return apply("power", base, exponent)
        source = images.get(above[power]) or cheapest(above[power], quotients - 1)
        return apply("power_below", base, exponent, source)

    for node in walk(roots, images.__contains__):
        if node in images:
            continue
        if node in above:
            images[node] = cheapest(node, _MOST_QUOTIENTS)
        else:
            args = [images[arg] for arg in node.args]
            images[node] = apply(node.kind, *args) if args else node
    return images


def _is_steady_power(node: Node) -> bool:
    return node.kind == "power" and node.args[1].level <= Level.CALL < node.level


def _one_lower(power: Node) -> Node:
    base, exponent = power.args
    return apply("power", base, fold("subtract", exponent, ONE))
