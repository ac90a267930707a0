"""Dividing a kernel's graph into stages, by how often each value changes and when it is known.

The preparation runs once per call. Then row stages and sweeps take turns: row stage n works out,
once per row, what follows from the first n sweeps, and sweep n + 1 walks the row's elements.
An op without rows has one row stage, for which every element is a row.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node, walk
from opmill_codegen.algebra.primitives import cost_of
from opmill_codegen.algebra.simplify import is_condition, is_indicator
from opmill_codegen.lowering.depths import depths_of
from opmill_codegen.lowering.kernel import Kernel
from opmill_codegen.lowering.rarity import needed_unless_rare

WORTH_KEEPING = 12
"""The cost above which storing a value for a later stage beats computing it again."""

_WORTH_REPEATING = WORTH_KEEPING // 2
_FLOAT32_RANGE = (2.0**-126, 3.4e38)


@dataclass(eq=False)
class Stage:
    level: Level
    number: int
    outputs: dict[int, Node] = field(default_factory=dict)
    checks: dict[int, Node] = field(default_factory=dict)
    alarms: list[Node] = field(default_factory=list)
    """The conditions marked `rare`. A tile where one holds is left to the widest type."""
    reductions: list[Node] = field(default_factory=list)
    totals: list[Node] = field(default_factory=list)
    passes_on: list[Node] = field(default_factory=list)
    """Values that it stores for later stages."""
    takes: dict[Node, Stage | None] = field(default_factory=dict)
    """Values that it does not compute, and the stage that does, if any."""
    computes: list[Node] = field(default_factory=list)
    is_rare: bool = False
    """Whether it matters only after an earlier stage's alarm, so that fast types can skip it."""

    def only_reduces(self) -> bool:
        return self.level is Level.ELEMENT and not (self.deliveries() or self.passes_on)

    def roots(self) -> list[Node]:
        summands = [reduction.args[0] for reduction in self.reductions]
        results = [*self.outputs.values(), *self.totals, *self.passes_on]
        return [*summands, *results, *self.checks.values(), *self.alarms]

    def deliveries(self) -> list[Node]:
        """What it computes for the runtime, rather than for later stages."""
        return [*self.outputs.values(), *self.totals, *self.checks.values(), *self.alarms]

    def terms(self) -> set[Node]:
        """Those that it folds. A fold may take its term apart, to fuse a product for instance."""
        return {*(reduction.args[0] for reduction in self.reductions), *self.totals}

    def folds(self) -> list[tuple[str, Node]]:
        """The kind of each reduction and total, and its term: for a "count", a condition, and
        for a "max_abs", the value whose size is meant.
        """
        folds = [(node.kind, node.args[0]) for node in self.reductions]
        folds += [("sum", node) for node in self.totals]
        return [self._quickest_fold(kind, term) for kind, term in folds]

    def _quickest_fold(self, kind: str, term: Node) -> tuple[str, Node]:
        if term not in self.takes:
            if kind == "sum" and is_indicator(term):
                return "count", term.args[0]
            if kind == "max" and term.kind == "abs":
                return "max_abs", term.args[0]
        return kind, term

    def cost(self) -> int:
        return sum(map(cost_of, self.computes)) + len(self.takes) + len(self.roots())


def is_literal(node: Node) -> bool:
    """A number that float32 cannot hold is not: as a call's constant, it widens the call."""
    low, high = _FLOAT32_RANGE
    size = abs(node.value)
    return node.kind == "constant" and not (0 < size < low or high < size < float("inf"))


def stages_of(kernel: Kernel, has_rows: bool) -> list[Stage]:
    """The stages in running order, from the preparation on. Those with no work are left out."""
    stages = _Divider(kernel, has_rows).divide()
    _mark_rare_sweeps(stages)
    return stages


def _mark_rare_sweeps(stages: list[Stage]) -> None:
    """All reductions of a sweep that does run count as wanted: a memo may keep them."""
    wanted = [root for stage in stages for root in stage.deliveries()]
    for place, stage in reversed(list(enumerate(stages))):
        alarms = {a for each in stages[:place] if each.level is Level.ROW for a in each.alarms}
        if alarms and stage.only_reduces():
            stage.is_rare = needed_unless_rare(wanted, alarms).isdisjoint(stage.reductions)
        if not stage.is_rare:
            wanted += stage.reductions


class _Divider:
    def __init__(self, kernel: Kernel, has_rows: bool) -> None:
        self.kernel, self.has_rows = kernel, has_rows
        self.depths = depths_of(kernel)
        self.stages: dict[tuple[Level, int], Stage] = {}

    def divide(self) -> list[Stage]:
        self._place_results()
        for level in (Level.ELEMENT, Level.ROW, Level.CALL):
            stages = sorted((s for s in self.stages.values() if s.level is level), key=_turn)
            computed: dict[Node, tuple[Stage, int]] = {}
            for stage in stages:
                self._fill(stage, computed)
        return sorted(self.stages.values(), key=_turn)

    def _stage(self, level: Level, number: int) -> Stage:
        return self.stages.setdefault((level, number), Stage(level, number))

    def _level(self, level: Level) -> Level:
        return max(level if self.has_rows else min(level, Level.ROW), Level.CALL)

    def _home(self, node: Node) -> Stage:
        level = self._level(node.level)
        return self._stage(level, self.depths[node] + (level is Level.ELEMENT))

    def _place_results(self) -> None:
        kernel = self.kernel
        for node, depth in self.depths.items():
            if node.kind in REDUCTIONS:
                self._stage(Level.ELEMENT, depth).reductions.append(node)
            elif node.kind == "rare":
                self._home(node).alarms.append(node.args[0])
        for index, check in enumerate(kernel.checks):
            self._home(check).checks[index] = check
        # Outputs wait for the last stage of their kind, which no later stage ever replays.
        depth = max(self.depths.values())
        last_sweep = max([depth, *(self.depths[output.node] + 1 for output in kernel.outputs)])
        for index, output in enumerate(kernel.outputs):
            level = self._level(output.level)
            stage = self._stage(level, last_sweep if level is Level.ELEMENT else depth)
            stage.outputs[index] = output.node
        if kernel.totals:
            self._stage(Level.ROW, depth).totals.extend(kernel.totals)

    def _fill(self, stage: Stage, computed: dict[Node, tuple[Stage, int]]) -> None:
        """`computed` says which earlier stage of this level has each value, and at what cost."""

        kept = {node for node, (_, cost) in computed.items() if cost >= WORTH_KEEPING}

        def is_taken(node: Node) -> bool:
            if is_condition(node) or is_literal(node):
                return False
            is_given = node.kind in ("symbol", *REDUCTIONS)
            return is_given or self._level(node.level) < stage.level or node in kept

        if stage.level is Level.ELEMENT:
            _keep_only_the_dearest(kept, stage.roots(), is_taken)
        for node in walk(stage.roots(), is_taken):
            if not is_taken(node):
                stage.computes.append(node)
            elif node.kind in REDUCTIONS or self._is_operand_of(node, stage):
                stage.takes[node] = None
            else:
                source = computed[node][0] if node in kept else self._home(node)
                stage.takes[node] = source
                if node not in source.passes_on:
                    source.passes_on.append(node)
        for node in stage.computes:
            cost = cost_of(node) + _inherited_cost(node.args, computed)
            computed.setdefault(node, (stage, min(cost, WORTH_KEEPING)))
            # In a row that spans calls, the sweep that first met the condition may not run again.
            is_rare_element = node.kind == "rare" and self._level(node.level) is Level.ELEMENT
            if is_rare_element and node.args[0] not in stage.alarms:
                stage.alarms.append(node.args[0])

    def _is_operand_of(self, node: Node, stage: Stage) -> bool:
        return node.kind == "symbol" and self._level(node.level) in (Level.CALL, stage.level)


def _keep_only_the_dearest(
    kept: set[Node], roots: list[Node], is_taken: Callable[[Node], bool]
) -> None:
    """Drops what follows cheaply from the others. A long row has room for only one value.

    `is_taken` reads `kept`, and so sees each change.
    """
    kept &= {node for node in walk(roots, is_taken) if is_taken(node)}
    for node in [node for node in walk(roots) if node in kept]:
        kept.remove(node)
        steps = [step for step in walk([node], is_taken) if not is_taken(step)]
        if sum(map(cost_of, steps)) > _WORTH_REPEATING:
            kept.add(node)


def _inherited_cost(args: Iterable[Node], computed: dict[Node, tuple[Stage, int]]) -> int:
    return sum(computed[arg][1] for arg in dict.fromkeys(args) if arg in computed)


def _turn(stage: Stage) -> tuple[int, int]:
    order = {Level.CALL: -1, Level.ELEMENT: 0, Level.ROW: 1}
    return stage.number, order[stage.level]
