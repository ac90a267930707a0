"""Logarithms and complements of the logistic function, in forms that hold in both tails.

Its integral `log(1 + exp(a))` overflows, as do `log(exp(a) + exp(b))` and `log(cosh(a))`, and one
less a logistic function cancels. They are replaced before they are differentiated, so that the
derivatives share one exponential and need no further quotient.
A bare `1 / (1 + exp(-a))` stays: its overflow widens the tile, which saves a formula that divides
by it or takes its root.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Sequence
from functools import cache

from opmill_codegen.algebra.bounds import range_of
from opmill_codegen.algebra.calls import (
    Call,
    Function,
    carry_names,
    images_under,
    rebuild,
    substitute,
)
from opmill_codegen.algebra.graph import Level, Node, both_orders, symbol, walk
from opmill_codegen.algebra.mirrors import is_logistic
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.quotients import other_share
from opmill_codegen.algebra.simplify import ONE, fold
from opmill_codegen.algebra.softplus import ARGUMENT, logistic_and_integral

_OTHER = symbol("b", Level.ELEMENT)
# Equal infinities are 0 apart.
_LEAD = formula("0 if a == b and isinf(a) else a - b", a=ARGUMENT, b=_OTHER)
_LOG_OF_SUM = formula("maximum(a, b) + log1p(exp(-abs(lead)))", a=ARGUMENT, b=_OTHER, lead=_LEAD)

# Beyond 20 it is a straight line, to the last bit of a float64.
_CURVED = formula("minimum(abs(a), 20)", a=ARGUMENT)
_LOG_COSH = formula(
    "log1p(0.5 * rise * (rise / (1 + rise))) + (abs(a) - curved)",
    a=ARGUMENT,
    curved=_CURVED,
    rise=formula("expm1(curved)", curved=_CURVED),
)


def with_stable_logistics(body: Node, names: dict[Node, str]) -> Node:
    """`names` gains the values that replace named ones.

    An exponential that the formula would need anyway is left in all its uses.
    """
    trial = _Rewriter(body, {})
    images = trial.images()
    if kept := trial.spared.intersection(walk([images[body]])):
        images = _Rewriter(body, {}, kept).images()
    carry_names(images, names)
    return images[body]


class _Rewriter:
    def __init__(
        self, body: Node, callees: dict[Function, Node | None], kept: Container[Node] = ()
    ) -> None:
        """`callees` holds the logits of called ops, which many choices may lead to."""
        self.spared: set[Node] = set()
        self._body, self._callees, self._kept = body, callees, kept
        self._logit_of = cache(self._find_logit)
        self._logistic, self._integral = logistic_and_integral()
        shares = {ARGUMENT: self._logistic(_LEAD), _OTHER: self._logistic(_negated(_LEAD))}
        self._log_of_sum = Function((ARGUMENT, _OTHER), _LOG_OF_SUM, written_gradients=shares)
        self._log_cosh = Function(
            (ARGUMENT,), _LOG_COSH, written_gradients={ARGUMENT: fold("tanh", ARGUMENT)}
        )

    def images(self) -> dict[Node, Node]:
        return images_under(self._body, self._image)

    def _image(self, node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        return self._stable_form(image) or image

    def _stable_form(self, node: Node) -> Node | None:
        match node.kind, node.args:
            case "divide", (top, _) if top.kind == "where":
                tested = top.args[0].args[0]
                return self._logistic(tested) if node is formula("expit(a)", a=tested) else None
            case "subtract", (whole, part) if whole is ONE:
                return self._complement(part) or self._complement_of_mix(part) or other_share(part)
            case "log", (value,) if logit := self._logit_of(value):
                return _negated(self._integral(_negated(logit)))
            case "log1p", (value,) if logit := self._logit_of(_negated(value)):
                return _negated(self._integral(logit))
            case "log", (value,) if (growth := less_one(value)) and growth.kind == "exp":
                return self._log_of_one_plus(growth)
            case "log1p", (growth,) if growth.kind == "exp":
                return self._log_of_one_plus(growth)
            case "log", (value,) if value.kind == "cosh" and self._spares(value):
                return self._log_cosh(*value.args)
            case "log", (value,) if value.kind == "add" and self._spares_exponentials(value.args):
                return self._log_of_sum(*(term.args[0] for term in value.args))
        return None

    def _complement(self, node: Node) -> Node | None:
        logit = self._logit_of(node)
        return logit and self._logistic(_negated(logit))

    def _complement_of_mix(self, node: Node) -> Node | None:
        """That of `y * p + (1 - y) * q`, if `p` and `q` are logistic functions."""
        for first, second in both_orders(node, "add"):
            for (share, p), (rest, q) in itertools.product(
                both_orders(first, "multiply"), both_orders(second, "multiply")
            ):
                if rest is not fold("subtract", ONE, share):
                    continue
                if (not_p := self._complement(p)) and (not_q := self._complement(q)):
                    return formula("y * p + (1 - y) * q", y=share, p=not_p, q=not_q)
        return None

    def _log_of_one_plus(self, growth: Node) -> Node:
        if range_of(growth)[1] > 1 and self._spares(growth):
            return self._integral(growth.args[0])
        return fold("log1p", growth)

    def _spares(self, node: Node) -> bool:
        self.spared.add(node)
        return node not in self._kept

    def _spares_exponentials(self, terms: Sequence[Node]) -> bool:
        return all(term.kind == "exp" for term in terms) and all(map(self._spares, terms))

    def _find_logit(self, node: Node) -> Node | None:
        """The argument, if the node is a logistic function of one."""
        if isinstance(node, Call):
            return self._logit_of_call(node)
        if node.kind == "where":
            condition, *branches = node.args
            chosen, other = map(self._logit_of, branches)
            return chosen and other and fold("where", condition, chosen, other)
        if node.kind != "divide":
            return None
        top, growth = node.args[0], less_one(node.args[1])
        if growth and growth.kind == "exp" and top in (ONE, growth) and self._spares(growth):
            return _negated(growth.args[0]) if top is ONE else growth.args[0]
        return None

    def _logit_of_call(self, call: Call) -> Node | None:
        function = call.function
        if function.has_rows:
            return None
        if is_logistic(call):
            return call.args[0]
        if function.held or function.has_written_derivatives:
            return None
        if function not in self._callees:
            callee = _Rewriter(function.body, self._callees)
            self._callees[function] = callee._logit_of(function.body)
        logit = self._callees[function]
        if logit is None or not self._spares(call):
            return None
        return substitute(logit, function.bind(call.args))


def _negated(node: Node) -> Node:
    return fold("negative", node)


def less_one(node: Node) -> Node | None:
    return next((term for unit, term in both_orders(node, "add") if unit is ONE), None)
