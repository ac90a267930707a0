"""Which of a gradient's sweeps would only find again what the value's sweeps have found."""

from __future__ import annotations

from opmill_codegen.algebra.graph import Level, Node
from opmill_codegen.lowering.rarity import needed_unless_rare
from opmill_codegen.lowering.stages import Stage
from opmill_codegen.lowering.underflows import fragile_reductions

UNNEEDED = -1

Recalls = dict[Stage, list[int]]


def recalls(gradient: list[Stage], value: list[Stage]) -> Recalls:
    """For each sweep that can be skipped, where its reductions stand among the value's.

    Only the first sweeps can be: a later reduction suits the very bits of the earlier ones.
    """
    known = [node for stage in value for node in stage.reductions]
    unfit = _fragile(gradient) - _fragile(value)
    unfit.update(node for stage in value if stage.is_rare for node in stage.reductions)
    needed = needed_unless_rare(root for stage in gradient for root in stage.deliveries())
    skipped: Recalls = {}
    for sweep in (stage for stage in gradient if stage.level is Level.ELEMENT):
        wanted = needed.intersection(sweep.reductions)
        if not (sweep.only_reduces() and wanted.issubset(known) and wanted.isdisjoint(unfit)):
            break
        skipped[sweep] = [known.index(n) if n in wanted else UNNEEDED for n in sweep.reductions]
    return skipped


def _fragile(stages: list[Stage]) -> set[Node]:
    return fragile_reductions(root for stage in stages for root in stage.roots())
