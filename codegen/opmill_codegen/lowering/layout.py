"""Giving each value that crosses a stage's edge a slot: the table that the runtime runs from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from opmill._errors import SpecError
from opmill_codegen.algebra.graph import ROW_INDEX, ROW_SIZE, Level, Node, element_nodes, walk
from opmill_codegen.algebra.primitives import cost_of
from opmill_codegen.lowering.haste import hasty_products
from opmill_codegen.lowering.kernel import Kernel
from opmill_codegen.lowering.kernels import kernels_of
from opmill_codegen.lowering.memos import Recalls, recalls
from opmill_codegen.lowering.parts import parts_of
from opmill_codegen.lowering.phases import branching_calls, phases_of
from opmill_codegen.lowering.ranges import DIVISION_BY_TURNS, STEADY_DIVISION, narrow_variants
from opmill_codegen.lowering.rarity import needed_unless_rare
from opmill_codegen.lowering.stages import WORTH_KEEPING, Stage, stages_of
from opmill_codegen.lowering.underflows import compounded_sums, fragile_reductions
from opmill_codegen.lowering.ways import MOST_RUNNING_TOTALS, ways_of
from opmill_codegen.model import OpSpec

FOLD_CODES = {"sum": "+", "count": "#", "prod": "*", "max": ">", "max_abs": "|", "min": "<"}
_AS_THE_RUNTIME_KNOWS_THEM = str.maketrans("#|", "+>")
_QUICK_FOLDS = (["+"], ["|"])
"""A lone sweep's lone fold, whose lanes combine in one instruction each."""

# These mirror the sizes of the runtime's tables.
LIMITS = {
    "inputs": 56,
    "options and values made from them": 255,
    "stored values": 320,
    "stages": 64,
}
MOST_PREFETCHES = 3

_MOST_COST_PER_LOAD = 6
_MOST_COST_PER_DIVISION = 24
_LEAST_COST_TO_HIDE_DIVISION = 22
_LINES_PER_ROW_STEP = 2
_LEAST_COST_OF_PAUSE = 7  # that of a lone root or division
_COST_OF_OPERAND = 2
_COST_OF_ROW = 60


def layouts_of(op: OpSpec) -> list[Layout]:
    layouts = []
    for kernel in kernels_of(op):
        try:
            layouts.append(Layout(op, kernel))
        except SpecError:
            if not kernel.is_optional:
                raise
    value, *others = layouts
    for layout in others:
        if layout.kernel.follows_value:
            layout.recalls = recalls(layout.stages, value.stages)
    places = [place for layout in others for sweep in layout.recalls.values() for place in sweep]
    value.remembers = max(places, default=-1) + 1
    return layouts


class Layout:
    def __init__(self, op: OpSpec, kernel: Kernel) -> None:
        self.op, self.kernel = op, kernel
        self.has_rows = op.axis is not None or kernel.adds_rows
        self.stages = stages_of(kernel, self.has_rows)
        self.parts = {stage: parts_of(stage, op) for stage in self.stages}
        # Reductions outlive a run, in a memo or in a row that spans calls, so each must be right.
        self.usually_needed = needed_unless_rare(
            root for stage in self.stages for root in (*stage.deliveries(), *stage.reductions)
        )
        calls = {s: branching_calls(s, self.parts[s], self.usually_needed) for s in self.stages}
        self._ways = ways_of(self.parts, calls) if kernel.is_hot else {}
        self.phases = {
            stage: phases_of(stage, self.parts[stage], calls[stage], self.ways(stage))
            for stage in self.stages
        }
        self.constants = [*(attr.node for attr in op.attrs), *kernel.options, ROW_SIZE]
        self.recalls: Recalls = {}
        self.remembers = 0
        """How many of its reductions, from the first on, some gradient recalls."""
        self.roles: list[str] = []
        self._slots: dict[Node, int] = {}
        taken = {node for stage in self.stages for node in stage.takes}
        for node in kernel.operands:
            self._add(f"{self._each(node.level)} input" if node in taken else "unused", node)
        for output in kernel.outputs:
            self._add(f"{self._each(output.level)} output")
        if ROW_INDEX in taken:
            self._add("element input", ROW_INDEX)
        self._stored: dict[tuple[Stage | None, Node], int] = {}
        self._totals = [self._add("total") for _ in kernel.totals]
        for stage in self.stages:
            self._store_results(stage)
        self._check_limits()

    def _each(self, level: Level) -> str:
        return "element" if level is Level.ELEMENT and self.has_rows else "row"

    def _add(self, role: str, node: Node | None = None) -> int:
        self.roles.append(role)
        if node is not None:
            self._slots[node] = len(self.roles) - 1
        return len(self.roles) - 1

    def _store_results(self, stage: Stage) -> None:
        for node in stage.reductions:
            self._add("row value", node)
        for node in stage.passes_on:
            if stage.level is Level.CALL:
                self.constants.append(node)
            else:
                self._stored[stage, node] = self._add(f"{self._each(stage.level)} value")

    def _check_limits(self) -> None:
        stored = len(self.roles) - len(self.kernel.operands)
        counts = (len(self.op.inputs), len(self.constants), stored, len(self.stages))
        for (what, limit), count in zip(LIMITS.items(), counts, strict=True):
            if count > limit:
                at = self.op.location
                is_hessian = self.kernel.name.startswith("hess:")
                advice = "; write a simpler one under `hess`, or `null` for none" * is_hessian
                raise SpecError(
                    f"{at.file}:{at.line}:{at.column}: {self.op.name}: computing "
                    f"{self.kernel.summary} needs {count} {what}, and the limit is {limit}{advice}"
                )

    def reads(self, stage: Stage) -> list[Node]:
        return [*self.step_reads(stage), *self.row_reads(stage)]

    def step_reads(self, stage: Stage) -> list[Node]:
        elsewhere = {*self.constants, *self.row_reads(stage)}
        return [node for node in stage.takes if node not in elsewhere]

    def constants_read(self, stage: Stage) -> int:
        """How far into the call's constants it reads."""
        read = [index for index, node in enumerate(self.constants) if node in stage.takes]
        return max(read, default=-1) + 1

    def ways(self, stage: Stage) -> int:
        return self._ways.get(stage, 1)

    def hasty_products(self, stage: Stage) -> set[Node]:
        """Only a map's outputs follow at once from all that it computes."""
        is_hot_map = self.kernel.is_hot and not self.has_rows and stage.level is Level.ROW
        return hasty_products(stage, self.op) if is_hot_map else set()

    def row_reads(self, stage: Stage) -> list[Node]:
        """The values that a sweep reads once per row."""
        is_sweep = stage.level is Level.ELEMENT
        return [node for node in stage.takes if is_sweep and node.level is Level.ROW]

    def is_spaced(self, stage: Stage) -> bool:
        """Whether its ways can lie far apart, in different rows or in distant parts of one.

        That takes registers, and a map with several operands reads distant memory as it is.
        """
        only_reads_one = len(self.reads(stage)) == 1 and not (stage.outputs or stage.passes_on)
        return self.ways(stage) > 1 and (stage.level is Level.ELEMENT or only_reads_one)

    def takes_ways_in_turn(self, stage: Stage) -> bool:
        """Whether interleaving the ways could push running results out of their registers.

        The processor overlaps the ways of so light a formula by itself.
        """
        held = self.ways(stage) * (len(stage.folds()) + len(self.row_reads(stage)))
        return bool(stage.folds()) and held >= MOST_RUNNING_TOTALS and _is_light(stage)

    def variants(self, stage: Stage) -> dict[Node, str]:
        """The cheaper functions that its nodes call. A steady division's depends on the other work.

        A subnormal quotient can round differently with a reciprocal. So sweeps, which may repeat
        it, all keep the reciprocal, and take no turns if they must find it again as an extreme.
        """
        variants = narrow_variants(stage.roots(), (check.condition for check in self.op.checks))
        steady = {node for node, name in variants.items() if name == STEADY_DIVISION}
        divisions = sum(node.kind == "divide" for node in stage.computes)
        if _is_light(stage):
            if stage.cost() <= _MOST_COST_PER_DIVISION * divisions:  # other units would stand idle
                variants |= dict.fromkeys(steady - _under_extremes(self.kernel), DIVISION_BY_TURNS)
        elif not self.usual_sweeps() and stage.cost() >= _LEAST_COST_TO_HIDE_DIVISION * divisions:
            return {node: name for node, name in variants.items() if node not in steady}
        return variants

    def hoists(self, stage: Stage) -> bool:
        """Whether a sweep's time goes on loading, so that it pays to load row values less often."""
        loads = len(self.reads(stage))
        return len(self.row_reads(stage)) > 1 and stage.cost() <= _MOST_COST_PER_LOAD * loads

    def prefetches(self, stage: Stage) -> int:
        """How many operands it can fetch ahead.

        The first sweep fetches its own inputs, further down long columns. The next tile's are best
        left to a sweep that waits on no memory itself. If that is cheap, it has no time for them
        all, and leaves the outputs to the last.
        After a lone sweep, a slow row stage fetches cache lines, or memory would stand idle.
        """
        sweeps = self.usual_sweeps()
        if len(sweeps) == 1 and stage is self.stages[-1] and stage.level is Level.ROW:
            return _LINES_PER_ROW_STEP if stage.cost() >= _LEAST_COST_OF_PAUSE else 0
        if stage not in sweeps or self.ways(stage) == 1:
            return 0
        if stage is sweeps[0]:
            return min(self.large_inputs([stage]), MOST_PREFETCHES)
        fetcher = max(sweeps[1:-1] or sweeps[1:], key=Stage.cost)
        writer = fetcher if fetcher.cost() > sweeps[-1].cost() else sweeps[-1]
        inputs, outputs = self.large_inputs(sweeps), self.roles.count("element output")
        return min(inputs * (stage is fetcher) + outputs * (stage is writer), MOST_PREFETCHES)

    def usual_sweeps(self) -> list[Stage]:
        return [each for each in self.stages if each.level is Level.ELEMENT and not each.is_rare]

    def large_inputs(self, sweeps: Sequence[Stage]) -> int:
        taken = {node for each in sweeps for node in each.takes if node.level is Level.ELEMENT}
        large = [spec.node for spec in self.op.inputs if not spec.is_usually_shared]
        return sum(node in taken for node in (*large, self.op.dout))

    def fold_codes(self, stage: Stage) -> str:
        return "".join(FOLD_CODES[kind] for kind, _ in stage.folds())

    def fragile_slots(self) -> list[int]:
        fragile = fragile_reductions(self._roots())
        return sorted([*self._totals[:1], *(self._slots[node] for node in fragile)])

    def _roots(self) -> list[Node]:
        return [root for stage in self.stages for root in stage.roots()]

    def read_slots(self, stage: Stage, nodes: Sequence[Node]) -> list[int]:
        sources = ((stage.takes[node], node) for node in nodes)
        return [self._slots[n] if s is None else self._stored[s, n] for s, n in sources]

    def written_slots(self, stage: Stage) -> list[int]:
        if stage.level is Level.CALL:
            stores = [self.constants.index(node) for node in stage.passes_on]
        else:
            stores = [self._stored[stage, node] for node in stage.passes_on]
        return [len(self.kernel.operands) + index for index in stage.outputs] + stores

    def fold_slots(self, stage: Stage) -> list[int]:
        return self._totals if stage.totals else [self._slots[node] for node in stage.reductions]

    def table(self, functions: Mapping[Stage, str]) -> dict[str, Any]:
        """The description that the runtime's Kernel takes, less its empty entries."""
        kernel = self.kernel
        preparations = [stage for stage in self.stages if stage.level is Level.CALL]
        running = self.stages[len(preparations) :]
        integers = [spec.node for spec in self.op.inputs if spec.dtype == "integer"]
        table = {
            "operands": len(kernel.operands) + len(kernel.outputs),
            "constants": len(self.constants),
            "slots": self.roles,
            "cost": [self._cost(Level.ELEMENT), self._cost(Level.ROW)],
            "light": self._has_light_sweeps(),
            "quick_fold": [self.fold_codes(each) for each in self.usual_sweeps()] in _QUICK_FOLDS,
            # An older pack lacks this: across rows, its ways' row values must be adjacent.
            "stacks": bool(self.usual_sweeps()),
            "row_index": self._slots.get(ROW_INDEX),
            "exact": [self._slots[n] for n in (*integers, ROW_INDEX) if n in self._slots],
            "fragile": self.fragile_slots(),
            "compounded": sorted(self._slots[node] for node in compounded_sums(self._roots())),
            "running_sums": [
                [len(kernel.operands) + place, self._slots[output.so_far]]
                for place, output in enumerate(kernel.outputs)
                if output.so_far is not None
            ],
            "gradients": kernel.gradients,
            "total_factor": kernel.total_factor != 1 and kernel.total_factor,
            "copies_upstream": [output.node for output in kernel.outputs] == [self.op.dout],
            "remembers": self.remembers,
            "checks": len(kernel.checks),
            "checks_values": any(stage.checks for stage in running),
            "preparation": next((self._entry(s, functions[s], []) for s in preparations), None),
            "stages": [self._entry(stage, functions[stage], running) for stage in running],
        }
        return {key: value for key, value in table.items() if value}

    def _cost(self, level: Level) -> int:
        cost = sum(each.cost() for each in self.stages if each.level is level and not each.is_rare)
        each = "element" if level is Level.ELEMENT else "row"
        operands = sum(role in (f"{each} input", f"{each} output") for role in self.roles)
        sweeps = len(self.usual_sweeps())
        return cost + _COST_OF_OPERAND * operands + _COST_OF_ROW * sweeps * (level is Level.ROW)

    def _has_light_sweeps(self) -> bool:
        sweeps = self.usual_sweeps()
        return len(sweeps) > 1 and all(map(_is_light, sweeps))

    def _entry(self, stage: Stage, function: str, running: list[Stage]) -> dict[str, Any]:
        entry = {
            "function": function,
            "over": {Level.CALL: "call", Level.ROW: "rows", Level.ELEMENT: "elements"}[stage.level],
            "ways": self.ways(stage),
            "prefetches": self.prefetches(stage),
            "spaced": self.is_spaced(stage),
            "reads": self.read_slots(stage, self.reads(stage)),
            "writes": self.written_slots(stage),
            "folds": self.fold_slots(stage),
            "kinds": self.fold_codes(stage).translate(_AS_THE_RUNTIME_KNOWS_THEM),
            "recalls": self.recalls.get(stage),
            "rare": stage.is_rare,
            "replays": sorted(running.index(source) for source in _sweeps_behind(stage)),
        }
        return {key: value for key, value in entry.items() if value}


def _under_extremes(kernel: Kernel) -> set[Node]:
    extremes = (node for node in walk(kernel.roots()) if node.kind in ("max", "min"))
    return set(element_nodes(node.args[0] for node in extremes))


def _is_light(stage: Stage) -> bool:
    """Whether it works out nothing as slow as an exponential."""
    return all(cost_of(node) < WORTH_KEEPING for node in stage.computes)


def _sweeps_behind(stage: Stage) -> set[Stage]:
    """The sweeps whose element values this one needs, directly or not."""
    found: set[Stage] = set()
    pending = [stage]
    while pending:
        for source in pending.pop().takes.values():
            if source is not None and source.level is Level.ELEMENT and source not in found:
                found.add(source)
                pending.append(source)
    return found
