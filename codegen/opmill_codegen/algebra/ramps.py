"""The true slope at 0 of a softplus that is spelled as a ramp and a cusp.

`relu(a) + log1p(exp(-abs(a)))` is smooth, but its slope at 0 is right only if the ramp shares that
tie evenly, as `abs` and `maximum` do.
"""

from __future__ import annotations

from opmill_codegen.algebra.calls import Call, Inliner, images_under, rebuild, transform_with_names
from opmill_codegen.algebra.graph import Level, Node, apply
from opmill_codegen.algebra.logistic import less_one
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.reverse import pullback
from opmill_codegen.algebra.simplify import ZERO, fold, is_indicator
from opmill_codegen.algebra.softplus import INTEGRAL, has_form

_RIGHT = ("a > 0", "a >= 0", "0 < a", "0 <= a")
_LEFT = ("a < 0", "a <= 0", "0 > a", "0 >= a")


def _spellings(rising: tuple[str, ...], flat: tuple[str, ...]) -> list[str]:
    forms = ("a if {} else 0", "a * ({})", "({}) * a")
    return [form.format(side) for form in forms for side in rising] + [
        f"0 if {side} else a" for side in flat
    ]


_RAMPS = {
    **dict.fromkeys(["clip(a, 0, inf)", *_spellings(_RIGHT, _LEFT)], "maximum"),
    **dict.fromkeys(["clip(a, -inf, 0)", *_spellings(_LEFT, _RIGHT)], "minimum"),
}


def with_even_ramps(body: Node, names: dict[Node, str]) -> Node:
    """Each ramp that bends where a cusp does becomes a `maximum` or `minimum`."""
    unscaled = images_under(body, _without_scale)
    sizes = [unscaled[exponent] for node in unscaled if (exponent := _softplus_argument(node))]
    cusps = {_tie(unscaled[size.args[0]]) for size in sizes if size.kind == "abs"}
    if not cusps:
        return body
    bending = {node for node, core in unscaled.items() if _tie(core) in cusps}

    def step(node: Node, args: list[Node]) -> Node:
        ramp = None if bending.isdisjoint(node.args) else _even_ramp(node)
        if ramp is None or ramp[1] not in bending:
            return rebuild(node, args)
        kind, a = ramp
        return fold(kind, args[node.args.index(a)], ZERO)

    return transform_with_names(body, step, names)


def _without_scale(node: Node, args: list[Node]) -> Node:
    factors = [arg for arg in args if arg.level > Level.CALL]
    is_scaled = node.kind in ("negative", "multiply") or (
        node.kind == "divide" and args[1].level <= Level.CALL
    )
    return factors[0] if is_scaled and len(factors) == 1 else node


def _softplus_argument(node: Node) -> Node | None:
    """The `a` of `log(1 + exp(a))`, however that is spelled."""
    if isinstance(node, Call):
        return node.args[0] if has_form(node.function, INTEGRAL) else None
    if node.kind not in ("log", "log1p"):
        return None
    growth = less_one(node.args[0]) if node.kind == "log" else node.args[0]
    return growth.args[0] if growth and growth.kind == "exp" else None


def _tie(node: Node) -> frozenset[Node]:
    """The two values that are equal where the node is 0."""
    return frozenset(node.args if node.kind == "subtract" else (node, ZERO))


def _even_ramp(node: Node) -> tuple[str, Node] | None:
    """The primitive that has a ramp's values, and the argument that it compares with 0."""
    if not isinstance(node, Call):
        arguments = node.args if node.kind in ("where", "multiply", "clip") else ()
        ramps = ((kind, a, text) for a in arguments for text, kind in _RAMPS.items())
        return next(((kind, a) for kind, a, text in ramps if node is formula(text, a=a)), None)
    function, parameter = node.function, node.function.parameters[0]
    ramp = None if function.has_rows else _even_ramp(function.inlined()[0])
    if ramp is None or ramp[1] is not parameter:
        return None
    slope = Inliner({}).inline(pullback(function, parameter))
    is_step = is_indicator(slope) or slope is apply("heaviside", parameter, ZERO)
    return (ramp[0], node.args[0]) if is_step else None
