"""Gathering the factors of a derived product that depend only on options, to multiply them once.

Each step of the chain rule leaves its own, as in `scale ** 2 / 2 * t * u * (1 / scale) * 2`.
"""

from __future__ import annotations

from opmill_codegen.algebra.graph import Level, Node, apply, both_orders, rewrite, walk
from opmill_codegen.algebra.simplify import ONE, ZERO, fold, is_moderate
from opmill_codegen.lowering.kernel import Kernel, cost_per_element

_SCALED_WITH = {
    **dict.fromkeys(("multiply", "weigh"), ((0,), (1,))),
    "negative": ((0,),),
    "where": ((1, 2),),
}
"""Each set of arguments that scales a result. A sum's terms would be rounded before they cancel."""

_DEEPEST = 6
_MOST_SHARED_VALUES = 64  # with many more, new products could take an op past the runtime's limit


def images_with_gathered_factors(kernel: Kernel, value: Node) -> dict[Node, Node]:
    """What the nodes become. The op's value stays as it is, and so does all that a row shares."""
    roots = kernel.roots()
    nodes = walk(roots)
    if sum(node.level is Level.CALL for node in nodes) > _MOST_SHARED_VALUES:
        return {}
    fixed = {*walk([value]), *(node for node in nodes if node.level < Level.ELEMENT)}
    images = rewrite(roots, {node: node for node in fixed}, _Gatherer(fixed, kernel.options).build)
    is_cheaper = cost_per_element([images[root] for root in roots]) < cost_per_element(roots)
    return images if is_cheaper else {}


class _Gatherer:
    def __init__(self, fixed: set[Node], upstream: tuple[Node, ...]) -> None:
        self._fixed, self._upstream = fixed, set(upstream)

    def build(self, kind: str, *args: Node) -> Node:
        node = apply(kind, *args)
        return self._gathered(node) or node

    def _gathered(self, node: Node) -> Node | None:
        for factor, rest in both_orders(node, "multiply"):
            if self._is_factor(factor):
                return self._absorbing(rest, factor, _DEEPEST)
        if node.kind != "weigh":
            return None
        weight, rest = node.args
        if rest.kind == "divide" and rest.args[0] is ONE and self._is_factor(rest):
            return self._absorbing(weight, rest, _DEEPEST)  # its guard served only a divisor of 0
        # Any other guard must stay outside, so the other factor comes out to it.
        is_product = rest.kind in ("multiply", "weigh") and rest not in self._fixed
        if is_product and self._is_factor(weight) and self._is_factor(rest.args[0]):
            return apply("weigh", fold("weigh", weight, rest.args[0]), rest.args[1])
        return None

    def _is_factor(self, node: Node) -> bool:
        """The upstream gradient can have any size, and so stays last."""
        is_option = node.level is Level.CALL and self._upstream.isdisjoint(walk([node]))
        return is_option or is_moderate(node)

    def _absorbing(self, node: Node, factor: Node, depth: int) -> Node | None:
        """Its product with `factor`, if that takes no more work for each element."""
        if node is ZERO:
            return node
        if self._is_factor(node):
            return fold("multiply", node, factor)
        if node in self._fixed or depth == 0:
            return None
        for positions in _SCALED_WITH.get(node.kind, ()):
            scaled = {at: self._absorbing(node.args[at], factor, depth - 1) for at in positions}
            if all(scaled.values()):
                args = (scaled.get(at) or arg for at, arg in enumerate(node.args))
                return apply(node.kind, *args)
        return None
