"""Differentiating the logistic functions of `a` and of `-a` as one, since they add up to 1.

Each keeps its own accurate value. But what flows into the second goes on into the first, so the
chain rule takes their slope once, and a Hessian has half the terms.
"""

from __future__ import annotations

from opmill_codegen.algebra.calls import Call, Function, rebuild, transform_with_names
from opmill_codegen.algebra.graph import Level, Node, symbol
from opmill_codegen.algebra.simplify import MINUS_ONE, fold
from opmill_codegen.algebra.softplus import ARGUMENT, LOGISTIC, SLOPE, has_form

_TWIN = symbol("twin", Level.ELEMENT)


def is_logistic(node: Node) -> bool:
    """Whether it calls the logistic function of its first argument."""
    if not isinstance(node, Call) or node.function.has_rows:
        return False
    function = node.function
    if function.parameters == (ARGUMENT, _TWIN):
        return function.body is LOGISTIC
    return len(node.args) == 1 and has_form(function, LOGISTIC, SLOPE)


def with_linked_mirrors(root: Node, names: dict[Node, str]) -> Node:
    """`names` gains the values that replace named ones."""
    mirror = Function((ARGUMENT, _TWIN), LOGISTIC, held={ARGUMENT}, pullbacks={_TWIN: MINUS_ONE})
    firsts: dict[Node, Node] = {}

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        if len(args) != 1 or not is_logistic(image):
            return image
        if twin := firsts.get(fold("negative", args[0])):
            return mirror(args[0], twin)
        return firsts.setdefault(args[0], image)

    return transform_with_names(root, step, names)
