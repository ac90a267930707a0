"""Logarithms and complements of the logistic function, in forms that hold in both tails.

`log(1 + exp(a))` overflows, and one less a logistic function cancels. They are replaced before they
are differentiated, so that the derivatives share one exponential and need no further quotient.
"""

from __future__ import annotations

from opmill_codegen.algebra.bounds import bounds_under
from opmill_codegen.algebra.calls import Call, Function, Inliner, rebuild, substitute, transform
from opmill_codegen.algebra.graph import Level, Node, both_orders, rewrite, symbol, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.reverse import pullback
from opmill_codegen.algebra.simplify import ONE, ZERO, build, fold

_ARGUMENT = symbol("a", Level.ELEMENT)
_ODDS = formula("exp(-abs(a))", a=_ARGUMENT)
_LOGISTIC = formula("(odds if a < 0 else 1) / (1 + odds)", a=_ARGUMENT, odds=_ODDS)
_SLOPE = formula("odds / (1 + odds) ** 2", odds=_ODDS)
_CURVATURE = formula("-slope * tanh(a / 2)", a=_ARGUMENT, slope=_SLOPE)
_INTEGRAL = formula("maximum(a, 0) + log1p(odds)", a=_ARGUMENT, odds=_ODDS)


def with_stable_logistics(body: Node, names: dict[Node, str]) -> Node:
    """`names` gains the values that replace named ones.

    A formula that would still need one of the exponentials that this spares is left as it is.
    """
    rewriter = _Rewriter(body)
    renamed: dict[Node, str] = {}

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        image = rewriter.stable_form(image) or image
        if node in names:
            renamed.setdefault(image, names[node])
        return image

    stable = transform(body, step)
    if not rewriter.spared.isdisjoint(walk([stable])):
        return body
    names |= renamed | names
    return stable


class _Rewriter:
    def __init__(self, body: Node) -> None:
        self.spared: set[Node] = set()
        self._at_most_one = {node for node, (_, high) in bounds_under([body]).items() if high <= 1}
        self._logistic = Function(
            (_ARGUMENT,),
            _LOGISTIC,
            written_gradients={_ARGUMENT: _SLOPE},
            written_hessians={_ARGUMENT: _CURVATURE},
        )
        self._integral = Function(
            (_ARGUMENT,), _INTEGRAL, written_gradients={_ARGUMENT: self._logistic(_ARGUMENT)}
        )

    def stable_form(self, node: Node) -> Node | None:
        match node.kind, node.args:
            case "divide", (top, _) if top.kind == "where":
                tested = top.args[0].args[0]
                return self._logistic(tested) if node is formula("expit(a)", a=tested) else None
            case "subtract", (whole, part) if whole is ONE and (logit := self._logit_of(part)):
                return self._logistic(_negated(logit))
            case "log", (value,) if logit := self._logit_of(value):
                return _negated(self._integral(_negated(logit)))
            case "log1p", (value,) if logit := self._logit_of(_negated(value)):
                return _negated(self._integral(logit))
            case "log", (value,) if exponent := self._exponent_of(_less_one(value)):
                return self._integral(exponent)
            case "log1p", (value,) if exponent := self._exponent_of(value):
                return self._integral(exponent)
        return None

    def _exponent_of(self, node: Node | None) -> Node | None:
        """Not of an exponential that cannot exceed 1, which is as good as written."""
        if node is None or node.kind != "exp" or node in self._at_most_one:
            return None
        self.spared.add(node)
        return node.args[0]

    def _logit_of(self, node: Node) -> Node | None:
        """The argument, if the node is a logistic function of one."""
        if isinstance(node, Call):
            return self._logit_of_call(node)
        if node.kind != "divide":
            return None
        top, growth = node.args[0], _less_one(node.args[1])
        if top in (ONE, growth) and (exponent := self._exponent_of(growth)):
            return _negated(exponent) if top is ONE else exponent
        return None

    def _logit_of_call(self, call: Call) -> Node | None:
        function = call.function
        if function.has_rows or len(function.parameters) > 1:
            return None
        if _is_stable_logistic(function):
            return call.args[0]
        if function.written_gradients or function.written_hessians:
            return None
        logit = _Rewriter(function.body)._logit_of(function.body)
        if logit is None or ZERO in function.pullbacks.values():
            return None
        self.spared.add(call)
        return substitute(logit, function.bind(call.args))


def _negated(node: Node) -> Node:
    return fold("negative", node)


def _less_one(node: Node) -> Node | None:
    return next((term for unit, term in both_orders(node, "add") if unit is ONE), None)


def _is_stable_logistic(function: Function) -> bool:
    """In its gradient too, which a caller must otherwise go through."""
    (parameter,) = function.parameters
    own = rewrite([_LOGISTIC, _SLOPE], {_ARGUMENT: parameter}, build)
    return (
        function.inlined()[0] is own[_LOGISTIC]
        and Inliner({}).inline(pullback(function, parameter)) is own[_SLOPE]
    )
