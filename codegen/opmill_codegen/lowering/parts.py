"""The costly parts of a stage that read only inputs which a call may well broadcast.

A likelihood's `lgamma(shape)` is one. So is a discount by `row_index`. While such inputs stand
still or repeat, the loop holds on to a part's values instead of working them out again.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from opmill_codegen.algebra.graph import ROW_INDEX, Level, Node, walk
from opmill_codegen.algebra.primitives import cost_of
from opmill_codegen.algebra.simplify import is_condition
from opmill_codegen.lowering.stages import WORTH_KEEPING, Stage
from opmill_codegen.model import OpSpec

_MOST_PARTS = 8  # as in opmill_parts.h


@dataclass(frozen=True)
class Part:
    inputs: frozenset[Node]
    computes: list[Node]
    holds: list[Node]
    """What it leaves for the rest of the stage, and for later parts."""

    def roots(self) -> list[Node]:
        return self.holds


def parts_of(stage: Stage, op: OpSpec) -> list[Part]:
    """One for each set of inputs, as a call may broadcast some and not others."""
    sources = _sources(stage, _broadcastable(op))
    parts: list[Part] = []
    held: set[Node] = set()
    for inputs in sorted(dict.fromkeys(filter(None, sources.values())), key=len):
        own = {node for node in stage.computes if sources.get(node) == inputs}
        holds = _wanted_outside(own, stage)
        computes = still_to_compute(holds, stage, held)
        if sum(map(cost_of, computes)) >= WORTH_KEEPING and len(parts) < _MOST_PARTS:
            parts.append(Part(inputs, computes, holds))
            held.update(holds)
    return parts


def held_by(parts: Iterable[Part]) -> list[Node]:
    return [node for part in parts for node in part.holds]


def still_to_compute(roots: list[Node], stage: Stage, held: set[Node]) -> list[Node]:
    def is_given(node: Node) -> bool:
        return node in held or node in stage.takes

    return [node for node in walk(roots, is_given) if not is_given(node)]


def _broadcastable(op: OpSpec) -> set[Node]:
    """Any input of a plain elementwise op may be, but its first is usually the data."""
    are_all_loose = not op.loss and op.axis is None
    return {ROW_INDEX} | {
        spec.node
        for place, spec in enumerate(op.inputs)
        if not spec.per_row and (spec.is_usually_shared or (are_all_loose and place > 0))
    }


def _sources(stage: Stage, broadcastable: set[Node]) -> dict[Node, frozenset[Node]]:
    """The inputs behind each value that depends on none but these."""
    sources = {
        node: frozenset({node} & broadcastable)
        for node in stage.takes
        if node in broadcastable or node.level <= Level.CALL
    }
    terms = stage.terms()
    for node in stage.computes:
        if node not in terms and all(arg in sources for arg in node.args):
            sources[node] = frozenset().union(*(sources[arg] for arg in node.args))
    return sources


def _wanted_outside(own: set[Node], stage: Stage) -> list[Node]:
    """Only numbers are held, so a condition is tested again where it is wanted."""
    wanted = {*stage.roots(), *(arg for n in stage.computes if n not in own for arg in n.args)}
    for node in reversed(stage.computes):
        if node in wanted and is_condition(node):
            wanted.update(node.args)
    wanted &= own
    return [node for node in stage.computes if node in wanted and not is_condition(node)]
