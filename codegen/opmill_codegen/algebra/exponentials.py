"""Logarithms and powers of an exponential, taken from its argument.

That spares a costly function, and holds where the exponential itself would underflow.
"""

from __future__ import annotations

from opmill_codegen.algebra.affine import Variables
from opmill_codegen.algebra.calls import (
    Call,
    rebuild,
    substitute,
    transform_with_names,
)
from opmill_codegen.algebra.chain import plus
from opmill_codegen.algebra.graph import Level, Node, apply
from opmill_codegen.algebra.growth import Growths
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ONE, build, fold


def with_direct_exponents(body: Node, names: dict[Node, str]) -> Node:
    """`names` gains the values that replace named ones."""
    growths = Growths(Variables(lambda node: node.level > Level.CALL, lambda node: False))

    def step(node: Node, args: list[Node]) -> Node:
        image = rebuild(node, args)
        image = _inlined_power(image, growths) or _twice_complemented(image) or image
        return _logarithm(image, growths) or _logarithm_of_share(image) or _power(image) or image

    return transform_with_names(body, step, names)


def _inlined_power(call: Node, growths: Growths) -> Node | None:
    """A call that merely raises an exponential to a power, so that later rules can see that."""
    if not isinstance(call, Call) or call.function.has_rows or call.function.held:
        return None
    if not any(map(growths.of_power, call.args)):
        return None
    body = substitute(call.function.inlined()[0], call.function.bind(call.args))
    growth = growths.of_power(body)
    return body if growth and not growth.switches else None


def _twice_complemented(node: Node) -> Node | None:
    """The exponential in `1 - p`, where `p` is `1 - exp(a)`, as a hazard model has it."""
    for _ in range(2):
        if node.kind != "subtract" or node.args[0] is not ONE:
            return None
        node = node.args[1]
    return node if node.kind == "exp" else None


def _logarithm(node: Node, growths: Growths) -> Node | None:
    """Only if the whole call shares the other factors. Their logarithm is then free."""
    growth = growths.of_power(node.args[0]) if node.kind == "log" else None
    if not growth or growth.switches:
        return None
    rest = substitute(node, {growth.exponential: ONE})
    return plus(fold("weigh", growth.rate, *growth.exponential.args), rest)


def _logarithm_of_share(node: Node) -> Node | None:
    """That of `exp(a) / sum(exp(a))`. Once `a` is at most 0, the difference cannot cancel."""
    if node.kind != "log" or node.args[0].kind != "divide":
        return None
    odds, total = node.args[0].args
    if odds.kind != "exp" or total is not apply("sum", odds):
        return None
    (a,) = odds.args
    if not (a.kind == "subtract" and a.args[1] is apply("max", a.args[0])):
        a = formula("a - max(a)", a=a)
    return formula("a - log(sum(exp(a)))", a=a)


def _power(node: Node) -> Node | None:
    """One that is multiplied out stays."""
    if node.kind != "power" or node.args[0].kind != "exp":
        return None
    base, exponent = node.args
    if not exponent.level <= Level.CALL < base.level or build("power", *node.args) is not node:
        return None
    return fold("exp", fold("weigh", exponent, *base.args))
