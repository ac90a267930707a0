"""Making a Hessian's kinks agree at a tie, where each has a rule of its own."""

from __future__ import annotations

from opmill_codegen.algebra.calls import Inliner, dependents, transform_with_names
from opmill_codegen.algebra.graph import Node, constant, walk
from opmill_codegen.algebra.simplify import ONE, ZERO, build, fold, is_zero

_HALF = constant(0.5)
_PRODUCTS = ("multiply", "weigh")
_DEEPEST_FACTOR = 6


def one_sided(hessian: Node, parameter: Node, inliner: Inliner) -> Node:
    """Moves every kink in `parameter` to one side of its tie.

    A smooth function is often built from kinks, as softplus is from `abs` and `maximum`.
    Their values at a tie average to the right slope, but their squares lose the curvature.
    """
    nodes, moving = walk([hessian]), dependents(hessian, parameter)
    leans_left = {
        node.args[0]: True
        for node in nodes
        if node.kind in ("greater", "less_equal") and is_zero(node.args[1])
    }
    steps = {node: _own_side(node) for node in nodes if node in moving and _is_step(node)}
    # A step that has a side keeps it, unless that of its mirror image was settled first.
    for step in sorted(steps, key=lambda step: steps[step] is None):
        _settle(step.args[0], steps[step], leans_left)

    signs: set[Node] = set()

    def sided(node: Node, args: list[Node]) -> Node:
        if node not in steps:
            image = build(node.kind, *args) if args else node
            return _without_squared_sign(image, signs) or image
        step = build("heaviside", args[0], ZERO if leans_left[node.args[0]] else ONE)
        if node.kind != "sign":
            return step
        signs.add(sign := build("subtract", build("add", step, step), ONE))
        return sign

    return transform_with_names(hessian, sided, inliner.names)


def _without_squared_sign(product: Node, signs: set[Node]) -> Node | None:
    """The chain rule takes the slope of `abs` twice, and with a side that is never 0."""
    for sign, other in (product.args, product.args[::-1]) if product.kind in _PRODUCTS else ():
        if sign in signs and (rest := _without_factor(other, sign, _DEEPEST_FACTOR)):
            return rest
    return None


def _without_factor(node: Node, factor: Node, depth: int) -> Node | None:
    if node is factor:
        return ONE
    for at, arg in enumerate(node.args if depth and node.kind in (*_PRODUCTS, "negative") else ()):
        if rest := _without_factor(arg, factor, depth - 1):
            return build(node.kind, *node.args[:at], rest, *node.args[at + 1 :])
    return None


def _is_step(node: Node) -> bool:
    return node.kind == "sign" or (node.kind == "heaviside" and node.args[1] in (ZERO, _HALF, ONE))


def _own_side(step: Node) -> bool | None:
    """Whether it has its left side's value at the tie. None: it has neither's."""
    return {ZERO: True, ONE: False}.get(step.args[1]) if step.kind == "heaviside" else None


def _settle(node: Node, preferred: bool | None, leans_left: dict[Node, bool]) -> bool:
    """The right side of x is the left side of -x."""
    if node in leans_left:
        return leans_left[node]
    if node.kind == "negative" or (node.kind == "subtract" and is_zero(node.args[0])):
        opposite = None if preferred is None else not preferred
        leans_left[node] = not _settle(node.args[-1], opposite, leans_left)
    elif node.kind == "subtract" and (mirror := fold("subtract", *node.args[::-1])) in leans_left:
        leans_left[node] = not leans_left[mirror]
    else:
        leans_left[node] = bool(preferred)
    return leans_left[node]
