"""A root of what a label of 0 holds at 0, as in `sqrt(y * p)`.

Such a root does not move with `p`. The chain rule would multiply its infinite slope by that 0.
"""

from __future__ import annotations

from functools import reduce

from opmill_codegen.algebra.calls import Call, Inliner, dependents
from opmill_codegen.algebra.graph import Level, Node, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.partials import is_norm, is_root
from opmill_codegen.algebra.simplify import ONE, TRUE, ZERO, as_condition, as_number, fold

Factors = tuple[Node, ...]

_MOST_FACTORS = 4
_KEEPS_ZERO = ("divide", "negative", "abs", "sqrt", "power", "log1p", "expm1", "tanh", "sin")
"""That of the first argument."""


def freedom_of(node: Node, target: Node) -> Node:
    """0 where `node` is a root that is held at 0 whatever `target` is, and 1 elsewhere."""
    if not is_root(node.function.inlined()[0] if isinstance(node, Call) else node):
        return ONE
    root = Inliner({}).inline(node) if isinstance(node, Call) else node
    if not is_root(root) or is_norm(root):
        return ONE
    base = Inliner({}).inline(root.args[0])
    factors = _fixed_factors(base, target)
    # A NaN in the other factors still shows in the base.
    return formula("1 if a != 0 or b else 0", a=base, b=_are_nonzero(factors)) if factors else ONE


def _are_nonzero(factors: Factors) -> Node:
    return reduce(lambda a, b: fold("logical_and", a, b), map(as_condition, factors), TRUE)


def _fixed_factors(base: Node, target: Node) -> Factors:
    """Data that do not depend on `target`, and whose 0 makes `base` 0."""
    active = dependents(base, target)
    found: dict[Node, Factors] = {}
    for node in walk([base], lambda node: node not in active):
        if node in active:
            found[node] = _passed_on(node, [found[arg] for arg in node.args])[:_MOST_FACTORS]
        else:
            found[node] = (node,) if node.level > Level.CALL else ()
    return found[base] if base in active else ()


def _passed_on(node: Node, args: list[Factors]) -> Factors:
    match node.kind, args:
        case (("multiply" | "weigh"), [left, right]):
            return tuple(dict.fromkeys(left + right))
        case (("maximum" | "minimum"), [left, right]) if ZERO in node.args:
            return left + right
        case (("add" | "subtract"), [left, right]):
            return tuple(factor for factor in left if factor in right)
        case "sum", [factors] if any(factor.level is Level.ELEMENT for factor in factors):
            return (fold("sum", as_number(_are_nonzero(factors))),)
    return args[0] if node.kind in (*_KEEPS_ZERO, "sum") else ()
