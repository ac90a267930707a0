"""The logistic function and its integral, the softplus, in forms that hold in both tails."""

from __future__ import annotations

from opmill_codegen.algebra.calls import Function, Inliner
from opmill_codegen.algebra.graph import Level, Node, rewrite, symbol
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.reverse import pullback
from opmill_codegen.algebra.simplify import build

ARGUMENT = symbol("a", Level.ELEMENT)
ODDS = formula("exp(-abs(a))", a=ARGUMENT)
LOGISTIC = formula("(odds if a < 0 else 1) / (1 + odds)", a=ARGUMENT, odds=ODDS)
SLOPE = formula("odds / (1 + odds) ** 2", odds=ODDS)
INTEGRAL = formula("maximum(a, 0) + log1p(odds)", a=ARGUMENT, odds=ODDS)
_CURVATURE = formula("-slope * tanh(a / 2)", a=ARGUMENT, slope=SLOPE)


def logistic_and_integral() -> tuple[Function, Function]:
    """New ones each time, as a function remembers all its calls."""
    logistic = Function(
        (ARGUMENT,),
        LOGISTIC,
        written_gradients={ARGUMENT: SLOPE},
        written_hessians={ARGUMENT: _CURVATURE},
    )
    return logistic, Function(
        (ARGUMENT,), INTEGRAL, written_gradients={ARGUMENT: logistic(ARGUMENT)}
    )


def has_form(function: Function, value: Node, slope: Node | None = None) -> bool:
    """Whether those are its value and its gradient, with its first parameter for `ARGUMENT`."""
    parameter = function.parameters[0]
    own = rewrite([value, slope or value], {ARGUMENT: parameter}, build)
    if function.inlined()[0] is not own[value]:
        return False
    return slope is None or Inliner({}).inline(pullback(function, parameter)) is own[slope]
