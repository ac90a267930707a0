"""Dividing a stage at its calls of functions that branch, so that each takes all the ways at once.

The compiler interleaves nothing across a branch. Way after way, a formula with a power would wait
on its own long chain of steps. So each phase takes every way as far as the next such calls.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from opmill_codegen.algebra.graph import Level, Node
from opmill_codegen.algebra.primitives import PRIMITIVES, cost_of
from opmill_codegen.algebra.simplify import is_condition
from opmill_codegen.lowering.parts import Part, held_by, still_to_compute
from opmill_codegen.lowering.stages import Stage, is_literal

BRANCHING_KINDS = ("power", "power_below", "lgamma", "digamma", "trigamma")
_COSTLY = PRIMITIVES["exp"].cost


@dataclass(frozen=True)
class Phase:
    computes: list[Node]
    carries: list[Node]
    """What it works out for its calls, and is needed after them too."""
    calls: list[Node]

    def roots(self) -> list[Node]:
        return [*self.carries, *_arguments(self.calls)]


def branching_calls(stage: Stage, parts: Sequence[Part], usually_needed: set[Node]) -> list[Node]:
    """Left in line, a call for rare cases is dropped, and a steady base's logarithm is hoisted."""
    return [
        node
        for node in still_to_compute(stage.roots(), stage, set(held_by(parts)))
        if node.kind in BRANCHING_KINDS
        and node.args[0].level > Level.CALL
        and node in usually_needed
    ]


def phases_of(stage: Stage, parts: Sequence[Part], calls: list[Node], ways: int) -> list[Phase]:
    """Each makes all the calls that wait for no other, and works out what they need.

    Two ways are too few to hide a costly function at the end, so there it starts as soon as it can.
    """
    known, terms = set(held_by(parts)), stage.terms()
    drafts = []
    while waiting := [call for call in calls if call not in known and ways > 1]:
        free = _free_of(waiting, stage, known)
        ready = [call for call in waiting if call in free]
        early = [n for n in free if ways == 2 and n not in ready and cost_of(n) >= _COSTLY]
        computes = still_to_compute([*_arguments(ready), *early], stage, known)
        portable = [n for n in computes if not (is_condition(n) or is_literal(n) or n in terms)]
        known.update(ready, portable)
        drafts.append(Phase(computes, portable, ready))
    phases: list[Phase] = []
    wanted = {*stage.roots(), *_arguments(still_to_compute(stage.roots(), stage, known))}
    for draft in reversed(drafts):
        carries = [node for node in draft.carries if node in wanted]
        phases.insert(0, Phase(draft.computes, carries, draft.calls))
        wanted.update(_arguments([*draft.computes, *draft.calls]))
    return phases


def carried_places(phases: Iterable[Phase]) -> list[Node]:
    """What each place holds. A call has one for each argument; its result takes the first."""
    return [
        node
        for phase in phases
        for node in (*phase.carries, *(call for call in phase.calls for _ in call.args))
    ]


def _free_of(calls: list[Node], stage: Stage, known: set[Node]) -> list[Node]:
    """What is still to compute, and waits for none of these."""
    awaited, nodes = set(calls), still_to_compute(stage.roots(), stage, known)
    for node in nodes:
        if not awaited.isdisjoint(node.args):
            awaited.add(node)
    return [node for node in nodes if awaited.isdisjoint(node.args)]


def _arguments(nodes: Iterable[Node]) -> list[Node]:
    return [arg for node in nodes for arg in node.args]
