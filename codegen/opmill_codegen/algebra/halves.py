"""The true slope at 0 of a logistic function that is spelled in two halves.

`z = exp(-abs(a))` and `where(a >= 0, 1 / (1 + z), z / (1 + z))` are smooth together, but `abs` has
no slope at 0, which is where a booster starts.
"""

from __future__ import annotations

from opmill_codegen.algebra.calls import rebuild, transform_with_names
from opmill_codegen.algebra.graph import Node, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ZERO, fold

_HOLDS_BELOW = {"less": True, "less_equal": True, "greater": False, "greater_equal": False}


def with_whole_logistics(body: Node, names: dict[Node, str]) -> Node:
    if not any(node.kind == "abs" for node in walk([body])):
        return body

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        logit = _logit_of(image)
        return formula("expit(a)", a=logit) if logit else image

    return transform_with_names(body, step, names)


def _logit_of(node: Node) -> Node | None:
    choice = node.args[0] if node.kind == "divide" else node
    if choice.kind != "where":
        return None
    condition, *halves = choice.args
    if condition.kind not in _HOLDS_BELOW:
        return None
    if choice is not node:
        halves = [fold("divide", half, node.args[1]) for half in halves]
    below, above = halves if _HOLDS_BELOW[condition.kind] else halves[::-1]
    first, second = condition.args
    for value, tie, left, right in ((first, second, below, above), (second, first, above, below)):
        a = value if tie is ZERO else fold("subtract", value, tie)
        if (left, right) in (pairs := _lesser_and_greater_halves(a)):
            return a
        if (right, left) in pairs:
            return fold("negative", a)
    return None


def _lesser_and_greater_halves(a: Node) -> set[tuple[Node, Node]]:
    z = formula("exp(-abs(a))", a=a)
    spellings = [
        *((lesser, "1 / t") for lesser in ("z / t", "1 - 1 / t", "z * (1 / t)", "(1 / t) * z")),
        ("z / t", "1 - z / t"),
    ]
    return {
        (formula(lesser, z=z, t=total), formula(greater, z=z, t=total))
        for total in (formula("1 + z", z=z), formula("z + 1", z=z))
        for lesser, greater in spellings
    }
