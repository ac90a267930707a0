"""How many vectors, or ways, a step takes at once. Cheap formulas take more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from opmill_codegen.algebra.graph import Level, Node
from opmill_codegen.algebra.primitives import cost_of
from opmill_codegen.lowering.parts import Part
from opmill_codegen.lowering.stages import Stage

MOST_RUNNING_TOTALS = 8  # each takes a register

_MOST_COST_FOR_WAYS = {Level.ROW: {4: 72, 2: 160}, Level.ELEMENT: {4: 48, 2: 160}}
_MOST_COST_BESIDE_CALLS = {4: 150, 2: 700}


def ways_of(
    parts: Mapping[Stage, Sequence[Part]], calls: Mapping[Stage, Sequence[Node]]
) -> dict[Stage, int]:
    """For the innermost stages, which must agree. The others take one.

    `calls` are those that would take all the ways at once, and which gain most by them.
    """
    level = max(stage.level for stage in parts)
    stages = [stage for stage in parts if stage.level is level]
    cost = max(_cost_in_line(stage, parts[stage], calls[stage]) for stage in stages)
    has_calls = any(calls[stage] for stage in stages)
    limits = _MOST_COST_BESIDE_CALLS if has_calls else _MOST_COST_FOR_WAYS[level]
    ways = next((ways for ways, most in limits.items() if cost <= most), 1)
    if not has_calls and any(ways * len(stage.totals) > MOST_RUNNING_TOTALS for stage in stages):
        ways = min(ways, 2)
    return dict.fromkeys(stages, ways)


def _cost_in_line(stage: Stage, parts: Sequence[Part], calls: Sequence[Node]) -> int:
    elsewhere = {*calls, *(node for part in parts for node in part.computes)}
    return stage.cost() - sum(map(cost_of, elsewhere))
