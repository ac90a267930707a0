"""Which of a gradient's sweeps would only find again what the value's sweeps have found."""

from __future__ import annotations

from opmill_codegen.algebra.graph import Level, Node, walk
from opmill_codegen.lowering.ranges import fragile_reductions
from opmill_codegen.lowering.stages import Stage

UNNEEDED = -1

Recalls = dict[Stage, list[int]]


def recalls(gradient: list[Stage], value: list[Stage]) -> Recalls:
    """For each sweep that can be skipped, where its reductions stand among the value's.

    Only the first sweeps can be: a later reduction suits the very bits of the earlier ones.
    """
    known = [node for stage in value for node in stage.reductions]
    unguarded = _fragile(gradient) - _fragile(value)
    needed = _needed_unless_rare(gradient)
    skipped: Recalls = {}
    for sweep in (stage for stage in gradient if stage.level is Level.ELEMENT):
        wanted = needed.intersection(sweep.reductions)
        only_reduces = not (sweep.outputs or sweep.passes_on or sweep.alarms)
        if not (only_reduces and wanted.issubset(known) and wanted.isdisjoint(unguarded)):
            break
        skipped[sweep] = [known.index(n) if n in wanted else UNNEEDED for n in sweep.reductions]
    return skipped


def _fragile(stages: list[Stage]) -> set[Node]:
    return fragile_reductions(root for stage in stages for root in stage.roots())


def _needed_unless_rare(stages: list[Stage]) -> set[Node]:
    """The nodes that the outputs and the alarms depend on, while no `rare` condition holds."""
    roots = [root for stage in stages for root in (*stage.outputs.values(), *stage.alarms)]
    nodes = walk(roots)
    false: set[Node] = set()
    for node in nodes:
        if node.kind == "rare" or (node.kind == "logical_and" and false.intersection(node.args)):
            false.add(node)
    needed = set(roots)
    for node in reversed(nodes):
        if node in needed and node not in false:
            is_decided = node.kind == "where" and node.args[0] in false
            needed.update(node.args[2:] if is_decided else node.args)
    return needed
