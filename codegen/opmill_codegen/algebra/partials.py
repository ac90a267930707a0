"""The local derivative of one primitive or reduction."""

from __future__ import annotations

from opmill_codegen.algebra.calls import Inliner
from opmill_codegen.algebra.graph import REDUCTIONS, Node, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.primitives import PARAMETERS, PRIMITIVES
from opmill_codegen.algebra.simplify import ONE, is_constant
from opmill_codegen.algebra.syntax import FormulaError

_COMBINING_KINDS = ("sum", "max", "add", "maximum")


class NoDerivativeError(FormulaError):
    pass


def partial(node: Node, position: int) -> Node:
    """The derivative of `node` by one argument; for a reduction, by one element of it."""
    if node.kind in REDUCTIONS:
        return _reduction_partial(node)
    rule = PRIMITIVES[node.kind].partials[position]
    if rule is None:
        raise NoDerivativeError(f"opmill has no derivative of `{node.kind}`")
    result = formula(rule, out=node, **dict(zip(PARAMETERS, node.args, strict=False)))
    if position == 0 and is_norm(node):
        return formula("0 if a == 0 and isinf(slope) else slope", a=node.args[0], slope=result)
    return result


def switches(node: Node, position: int) -> bool:
    if node.kind in REDUCTIONS:
        return node.kind in ("max", "min")
    return position in PRIMITIVES[node.kind].switches


def _reduction_partial(node: Node) -> Node:
    if node.kind == "sum":
        return ONE
    if node.kind == "prod":
        return _product_of_others(node.args[0])
    # A NaN extreme equals no element, and 0 / 0 then hands NaN to them all.
    ties = formula("sum(a == out)", a=node.args[0], out=node)
    return formula("1 / ties if a == out else 0 / ties", a=node.args[0], out=node, ties=ties)


def _product_of_others(factor: Node) -> Node:
    """Zeros enter as themselves, not as the constant 0, so this differentiates rightly too."""
    return formula(
        "weigh(1 if others == 0 else (sum(zero) - zero if others == 1 else 0), prod(safe) / safe)",
        others=formula("sum(a == 0) - (a == 0)", a=factor),
        zero=formula("a if a == 0 else 0", a=factor),
        safe=formula("1 if a == 0 else a", a=factor),
    )


def is_root(node: Node) -> bool:
    """Whether its slope at 0 can be infinite, though its value is 0."""
    if node.kind == "power":
        exponent = node.args[1]
        return not is_constant(exponent) or 0 < exponent.value < 1
    return node.kind == "sqrt"


def is_norm(node: Node) -> bool:
    """Whether `node` is a root of squares or magnitudes: at 0 it has a kink, not a pole."""
    if not is_root(node):
        return False
    base = Inliner({}).inline(node.args[0])
    magnitudes: set[Node] = set()
    for inner in walk([base]):
        if _is_magnitude(inner, magnitudes):
            magnitudes.add(inner)
    return base in magnitudes


def _is_magnitude(node: Node, known: set[Node]) -> bool:
    if node.kind in _COMBINING_KINDS:
        return known.issuperset(node.args)
    if node.kind == "multiply":
        left, right = node.args
        repeats = left is right or (left.kind == "multiply" and right in left.args)
        return repeats or left in known or right in known
    if node.kind == "power":
        is_even = is_constant(node.args[1]) and node.args[1].value % 2 == 0
        return is_even or node.args[0] in known
    return node.kind == "abs" or (node.kind == "divide" and node.args[0] in known)
