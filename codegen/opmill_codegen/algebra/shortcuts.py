"""Slopes that skip some steps of the chain rule, whose factors or terms would only cancel."""

from __future__ import annotations

from opmill_codegen.algebra.affine import Variables
from opmill_codegen.algebra.chain import Adjoint, Slope
from opmill_codegen.algebra.graph import Level, Node, remembered
from opmill_codegen.algebra.growth import Growths, exponent_of
from opmill_codegen.algebra.hyperbolas import hyperbola_slope
from opmill_codegen.algebra.quotients import logarithm_slopes, product_slope, quotient_slope
from opmill_codegen.algebra.simplify import ONE, ZERO, fold


class Shortcuts:
    def __init__(self, variables: Variables) -> None:
        self._variables = variables
        self._growths = Growths(variables)

    def of_primitive(self, node: Node, position: int, adjoint: Adjoint) -> list[Slope]:
        """What takes the place of the flow into that argument, if anything."""
        if node.kind in ("log", "log1p"):
            return self._of_logarithm(node) if _is_linear_in_logarithms(adjoint) else []
        slope = self._of_arithmetic(node, position)
        return [slope] if slope else []

    def _of_arithmetic(self, node: Node, position: int) -> Slope | None:
        match node.kind, position:
            case "divide", _:
                own = quotient_slope(node, position, self._variables)
                return own or (self._of_power(node, position) if position else None)
            case "multiply", _:
                return product_slope(node, position, self._variables)
            case (("sqrt" | "power"), 0):
                return self._of_power(node, position) or hyperbola_slope(node, self._variables)
        return None

    def of_call(self, argument: Node, local: Node, adjoint: Adjoint) -> Slope | None:
        """For a callee whose slope `local` divides by the argument, as a logarithm's does."""
        numerator = _numerator(local, argument) if _is_linear_in_logarithms(adjoint) else None
        if numerator and (growth := self._growths.of(argument)):
            return growth._replace(rate=fold("weigh", numerator, growth.rate)).slope()
        return None

    def _of_logarithm(self, node: Node) -> list[Slope]:
        (value,) = node.args
        if growth := self._growths.of(value if node.kind == "log" else fold("add", ONE, value)):
            return [growth.slope()]
        return logarithm_slopes(value, self._variables) if node.kind == "log" else []

    def _of_power(self, node: Node, position: int) -> Slope | None:
        growth = self._growths.of_power(node.args[position])
        return growth and growth.times(exponent_of(node, position)).times(node).slope()


def _numerator(slope: Node, divisor: Node) -> Node | None:
    if slope.kind == "where" and slope.args[1] is ZERO:
        rest = _numerator(slope.args[2], divisor)
        return rest and fold("where", slope.args[0], ZERO, rest)
    return slope.args[0] if slope.kind == "divide" and slope.args[1] is divisor else None


def _is_linear_in_logarithms(adjoint: Adjoint) -> bool:
    """Under a function that levels off, an idle factor of 0 is what keeps the Hessian finite."""
    return not (_holds_logarithm(adjoint.node) or _holds_logarithm(adjoint.late))


@remembered
def _holds_logarithm(node: Node, args_hold_one: list[bool]) -> bool:
    return (node.kind == "log" and node.level > Level.CALL) or any(args_hold_one)
