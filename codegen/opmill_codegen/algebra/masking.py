"""The zero rule: an output whose upstream gradient is exactly 0 contributes 0."""

from __future__ import annotations

from opmill_codegen.algebra.calls import Function, dependents, open_calls, rebuild, transform
from opmill_codegen.algebra.graph import Level, Node, both_orders, symbol
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import fold, is_finite_constant


def mask_whole(gradient: Node, dout: Node) -> Node:
    """For a gradient of which each element has a single `dout`."""
    flowing = dependents(gradient, dout)
    if gradient is dout or gradient is fold("negative", dout) or is_finite_constant(gradient):
        return gradient
    for factor, other in both_orders(gradient, "multiply"):
        if factor in (dout, fold("negative", dout)) and other not in flowing:
            return fold("weigh", factor, other)
    return formula("gradient if dout != 0 else 0", gradient=gradient, dout=dout)


def mask_products(gradient: Node, dout: Node) -> Node:
    """For a gradient that mixes the `dout` of a row's elements."""
    gradient = open_calls(gradient, lambda call: call in dependents(call, dout))
    flowing = dependents(gradient, dout)

    def step(node: Node, args: list[Node]) -> Node:
        match node.kind, [arg in flowing for arg in node.args]:
            case "multiply", [True, False]:
                return fold("weigh", args[0], args[1])
            case "multiply", [False, True]:
                return fold("weigh", args[1], args[0])
            case "divide", [True, False] if not is_finite_constant(args[1]):
                return _guarded("a / b", "1 / b", "weigh(a, -1 / b / b)")(*args)
            case "weigh", [False, True]:
                return _guarded("weigh(b, a)", "b", "a")(*args[::-1])
        return rebuild(node, args)

    return transform(gradient, step)


def _guarded(value: str, by_a: str, by_b: str) -> Function:
    """`value`, but 0 where `a` is. A bare `where` would lose the derivative at those points."""
    a, b = symbol("a", Level.ELEMENT), symbol("b", Level.ELEMENT)
    function = Function((a, b), formula(f"{value} if a != 0 else 0", a=a, b=b))
    function.pullbacks.update({a: formula(by_a, a=a, b=b), b: formula(by_b, a=a, b=b)})
    return function
