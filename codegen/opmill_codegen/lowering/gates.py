"""Dropping the 0-or-1 slope of a `maximum`, a `minimum` or a `clip`, where it decides nothing.

Such a *gate* is 1 where the result follows an argument. What it multiplies is often 0 wherever the
gate is shut, as in a squared hinge, or wherever it is open, as when a clip is a loss's own slope.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opmill_codegen.algebra.graph import Node, apply, both_orders, rewrite, walk
from opmill_codegen.algebra.partials import partial
from opmill_codegen.algebra.simplify import ZERO, as_multiple, build, fold
from opmill_codegen.model import OpSpec

_MOST_TERMS = 16


class _Gate(NamedTuple):
    result: Node
    when_open: Node
    when_shut: Node | None
    """What the result equals, if that is always the same."""


def without_idle_gates(gradient: Node, op: OpSpec) -> Node:
    """The same values, less what cancelling terms add: rounding, or NaN at an infinity."""
    shared = walk([op.forward])
    gates = dict(gate for node in shared for gate in _gates_of(node))
    excesses = {_excess(gate): gate for gate in gates.values() if gate.when_shut}

    def simplest(kind: str, *args: Node) -> Node:
        node = build(kind, *args)
        for gate, factor in both_orders(node, "multiply"):
            if gate in gates and _is_zero_when_shut(factor, gates[gate]):
                return factor
            if gate in gates and _is_zero_when_open(factor, gates[gate]):
                return ZERO
        for term, other in both_orders(node, "add"):
            if term is ZERO:
                return other
            if term in excesses and other is excesses[term].when_shut:
                return excesses[term].result
        return node

    return rewrite([gradient], {node: node for node in shared}, simplest)[gradient]


def _gates_of(node: Node) -> Iterator[tuple[Node, _Gate]]:
    if node.kind == "clip":
        yield partial(node, 0), _Gate(node, node.args[0], None)
    elif node.kind in ("maximum", "minimum"):
        for position in (0, 1):
            yield partial(node, position), _Gate(node, node.args[position], node.args[1 - position])
    elif node.kind == "where":
        value = node.args[2]
        if node.args[:2] == (apply("less_equal", value, ZERO), ZERO):
            yield apply("heaviside", value, ZERO), _Gate(node, value, ZERO)


def _excess(gate: _Gate) -> Node | None:
    return gate.when_shut and fold("subtract", gate.result, gate.when_shut)


def _is_zero_when_shut(value: Node, gate: _Gate) -> bool:
    return _excess(gate) in (value, *(value.args if value.kind == "multiply" else ()))


def _is_zero_when_open(value: Node, gate: _Gate) -> bool:
    """Whether it is a multiple of the result less the argument."""
    weights: dict[Node, float] = defaultdict(float)
    pending = [(1.0, value)]
    ends = (gate.result, gate.when_open)
    for _ in range(_MOST_TERMS):
        if not pending:
            return set(weights) == set(ends) and sum(weights.values()) == 0
        weight, term = pending.pop()
        factor, term = (1, term) if term in ends else as_multiple(term)
        if term in ends or term.kind not in ("add", "subtract"):
            weights[term] += weight * factor
        else:
            sign = 1 if term.kind == "add" else -1
            pending += [(weight * factor, term.args[0]), (weight * factor * sign, term.args[1])]
    return False
