"""Finds shifts, such as the maximum in a softmax, that provably cannot change a result.

Differentiating through one would spend sweeps over the row on terms that cancel.
"""

from __future__ import annotations

from dataclasses import dataclass

from opmill_codegen.algebra.graph import Level, Node, walk
from opmill_codegen.algebra.simplify import is_finite_constant

_MAX_CANDIDATES = 16


@dataclass(frozen=True)
class _Response:
    """Adding t to the shift turns a value v into v * exp(rate * t) + slope * t."""

    slope: float = 0
    rate: float = 0


_UNMOVED = _Response()


def idle_shifts(root: Node) -> set[Node]:
    order = walk([root])
    candidates = [node for node in order if _is_extreme(node)][:_MAX_CANDIDATES]
    return {shift for shift in candidates if _ignores(order, shift)}


def _is_extreme(node: Node) -> bool:
    kinds = [node.kind, *(arg.kind for arg in node.args if node.kind == "where")]
    return node.level is Level.ROW and ("max" in kinds or "min" in kinds)


def _ignores(order: list[Node], shift: Node) -> bool:
    responses: dict[Node, _Response] = {}
    for node in order:
        args = [responses[arg] for arg in node.args]
        response = _Response(slope=1) if node is shift else _respond(node, args)
        if response is None:
            return False
        responses[node] = response
    return responses[order[-1]] == _UNMOVED


def _respond(node: Node, args: list[_Response]) -> _Response | None:
    if all(arg == _UNMOVED for arg in args):
        return _UNMOVED
    if not any(arg.rate for arg in args):
        return _respond_to_slopes(node, [arg.slope for arg in args])
    if not any(arg.slope for arg in args):
        return _respond_to_rates(node, [arg.rate for arg in args])
    return None


def _respond_to_slopes(node: Node, slopes: list[float]) -> _Response | None:
    match node.kind:
        case "add":
            return _Response(slope=slopes[0] + slopes[1])
        case "subtract":
            return _Response(slope=slopes[0] - slopes[1])
        case "negative":
            return _Response(slope=-slopes[0])
        case "multiply" if is_finite_constant(node.args[0]):
            return _Response(slope=node.args[0].value * slopes[1])
        case "exp":
            return _Response(rate=slopes[0])
    return None


def _respond_to_rates(node: Node, rates: list[float]) -> _Response | None:
    match node.kind:
        case "multiply" | "weigh":
            return _Response(rate=rates[0] + rates[1])
        case "divide":
            return _Response(rate=rates[0] - rates[1])
        case "sum" | "negative" | "add" | "subtract" if len(set(rates)) == 1:
            return _Response(rate=rates[0])
        case "log":
            return _Response(slope=rates[0])
    return None
