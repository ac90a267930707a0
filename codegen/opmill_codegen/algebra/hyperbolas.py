"""The derivatives of `sqrt(c + u * u)`, a smooth `abs`.

By the quotient rule its curvature is a difference of terms that are `u * u / c` times as large.
"""

from __future__ import annotations

from opmill_codegen.algebra.affine import Affine, Variables, layers
from opmill_codegen.algebra.calls import is_call_of
from opmill_codegen.algebra.chain import Slope
from opmill_codegen.algebra.graph import Level, Node, constant
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.partials import is_norm
from opmill_codegen.algebra.simplify import ONE, ZERO, fold, over


def hyperbola_slope(root: Node, variables: Variables) -> Slope | None:
    if not (square := _square_under(root, variables)):
        return None
    base = square.core.args[0]
    slope = over(base, root)
    if is_norm(root):
        slope = formula("0 if a == 0 else slope", a=root.args[0], slope=slope)
    return Slope(base, fold("weigh", square.scale, slope))


def direction_slope(top: Node, root: Node, variables: Variables) -> Slope | None:
    """That of `u / sqrt(c + u * u)`."""
    square = _square_under(root, variables)
    if not square or square.core.args[0] is not top:
        return None
    reciprocal = fold("divide", ONE, root)
    return Slope(top, formula("weigh(r, c) * r", r=reciprocal, c=square.offset), reciprocal)


def _square_under(root: Node, variables: Variables) -> Affine | None:
    is_root = root.kind == "sqrt" or (root.kind == "power" and root.args[1] is constant(0.5))
    if not is_root or root.level < Level.ELEMENT:
        return None
    for layer in layers(root.args[0], variables):
        if (
            _is_square(layer.core)
            and layer.offset is not ZERO
            and not variables.is_closed(layer.core)
        ):
            return layer
    return None


def _is_square(node: Node) -> bool:
    if node.kind == "multiply":
        return node.args[0] is node.args[1]
    if node.kind == "power":
        return node.args[1] is constant(2)
    return is_call_of(node, 1, "a * a")
