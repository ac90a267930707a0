"""The two ways of spelling out a binary cross-entropy, whose derivatives would go term by term.

`p * softplus(-a) + q * softplus(a)` becomes one function. A softplus whose ramp and cusp are terms
of a longer sum keeps them where they are, as their order may be what makes that sum exact.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

from opmill_codegen.algebra.calls import (
    Call,
    Function,
    rebuild,
    substitute,
    transform_with_names,
)
from opmill_codegen.algebra.graph import Level, Node, both_orders, symbol, walk
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import MINUS_ONE, ONE, ZERO, fold
from opmill_codegen.algebra.softplus import (
    ARGUMENT,
    INTEGRAL,
    LOGISTIC,
    ODDS,
    SLOPE,
    has_form,
    logistic_and_integral,
)

_P, _Q = symbol("p", Level.ELEMENT), symbol("q", Level.ELEMENT)
_TERMS = {"a": ARGUMENT, "p": _P, "q": _Q, "odds": ODDS, "slope": SLOPE}
_MIXTURE = formula("weigh(p if a < 0 else q, abs(a)) + (p + q) * log1p(odds)", **_TERMS)
_MIXTURE_SLOPE = formula("(q * odds - p if a < 0 else q - p * odds) / (1 + odds)", **_TERMS)
_MIXTURE_CURVATURE = formula("(p + q) * slope", **_TERMS)

_RAMP = formula("maximum(a, 0)", **_TERMS)
_CUSP = formula("log1p(odds)", **_TERMS)
# Together they are smooth, so both slopes may take one side of the tie, by one comparison.
_RAMP_SLOPE = formula("0 if a < 0 else 1", **_TERMS)
_CUSP_SLOPE = formula("(odds if a < 0 else -odds) / (1 + odds)", **_TERMS)

_LOG_OF_LOGISTIC = formula("minimum(a, 0) - log1p(odds)", **_TERMS)
_MIRRORED = fold("negative", ARGUMENT)
_COMPLEMENT = substitute(LOGISTIC, {ARGUMENT: _MIRRORED})

_DEEPEST_TERM = 3


class _Softplus(NamedTuple):
    weight: Node
    argument: Node


def with_joined_cross_entropies(body: Node, names: dict[Node, str]) -> Node:
    """`names` gains the values that replace named ones."""
    _, integral = logistic_and_integral()
    mixture = Function(
        (ARGUMENT, _P, _Q),
        _MIXTURE,
        written_gradients={
            ARGUMENT: _MIXTURE_SLOPE,
            _P: integral(_MIRRORED),
            _Q: integral(ARGUMENT),
        },
        written_hessians={ARGUMENT: _MIXTURE_CURVATURE},
    )
    ramp = Function((ARGUMENT,), _RAMP, written_gradients={ARGUMENT: _RAMP_SLOPE})
    cusp = Function(
        (ARGUMENT,),
        _CUSP,
        written_gradients={ARGUMENT: _CUSP_SLOPE},
        written_hessians={ARGUMENT: SLOPE},
    )

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        if image.kind not in ("add", "subtract"):
            return image
        return _as_mixture(image, mixture) or _with_one_sided_slopes(image, ramp, cusp)

    return transform_with_names(body, step, names)


def _as_mixture(total: Node, mixture: Function) -> Node | None:
    """Weights that vary with the argument, as a focal loss's do, would gain nothing."""
    left, right = (_softplus_in(term, _DEEPEST_TERM) for term in total.args)
    if not (left and right and left.argument is fold("negative", right.argument)):
        return None
    if total.kind == "subtract":
        right = right._replace(weight=fold("negative", right.weight))
    if right.argument.kind == "negative":
        left, right = right, left
    if right.argument in walk([left.weight, right.weight]):
        return None
    return mixture(right.argument, left.weight, right.weight)


def _softplus_in(term: Node, depth: int) -> _Softplus | None:
    if isinstance(term, Call):
        if has_form(term.function, INTEGRAL, LOGISTIC):
            return _Softplus(ONE, term.args[0])
        if has_form(term.function, _LOG_OF_LOGISTIC, _COMPLEMENT):
            return _Softplus(MINUS_ONE, fold("negative", term.args[0]))
    products = (
        [(MINUS_ONE, *term.args)] if term.kind == "negative" else both_orders(term, "multiply")
    )
    for factor, rest in products if depth else ():
        if inner := _softplus_in(_unguarded(rest, factor), depth - 1):
            return inner._replace(weight=fold("multiply", factor, inner.weight))
    return None


def removed_if_infinite(term: Node, weight: Node) -> Node:
    return formula("0 if w == 0 and isinf(term) else term", term=term, w=weight)


def _unguarded(term: Node, weight: Node) -> Node:
    """The joined function has that guard of its own."""
    is_guarded = term.kind == "where" and term is removed_if_infinite(term.args[2], weight)
    return term.args[2] if is_guarded else term


def _with_one_sided_slopes(total: Node, ramp: Function, cusp: Function) -> Node:
    terms = _added_terms(total, _DEEPEST_TERM)
    for bend, log in itertools.permutations(terms, 2):
        if bend.kind == "maximum" and bend.args[1] is ZERO:
            a = bend.args[0]
            if log is substitute(_CUSP, {ARGUMENT: a}) and terms.count(bend) == terms.count(log):
                return _replacing(total, {bend: ramp(a), log: cusp(a)}, _DEEPEST_TERM)
    return total


def _added_places(node: Node, depth: int) -> range:
    return range({"add": 2, "subtract": 1}.get(node.kind, 0) if depth else 0)


def _added_terms(node: Node, depth: int) -> list[Node]:
    places = _added_places(node, depth)
    return [term for at in places for term in _added_terms(node.args[at], depth - 1)] or [node]


def _replacing(node: Node, terms: dict[Node, Node], depth: int) -> Node:
    args = list(node.args)
    for at in _added_places(node, depth):
        args[at] = _replacing(args[at], terms, depth - 1)
    return terms.get(node) or rebuild(node, args)
