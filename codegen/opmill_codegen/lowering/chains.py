"""A kernel's stages as one chain, which takes a few vectors of short rows through them all.

What passes between the stages then stays in registers, and one vector's root or quotient overlaps
the next one's loads. `opmill_chain.h` explains the names that slots have there.
"""

from __future__ import annotations

from collections.abc import Iterable
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any

from opmill_codegen.algebra.graph import Level
from opmill_codegen.lowering.layout import MOST_PREFETCHES, Layout
from opmill_codegen.lowering.stages import Stage

_MOST_ROW_COST = 320  # a costlier row stage would be slow to compile for several ways


class Chain:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.stages = [stage for stage in layout.stages if stage.level is not Level.CALL]
        self.ways = max(map(layout.ways, self.stages))
        self.inputs, self.outputs = self._slots("input"), self._slots("output")
        self.row_values = self._slots("row value", "total")
        self.element_values = self._slots("element value")
        self.saved = self._saved_folds()
        """The folds that the runtime then watches, remembers or adds up."""
        large = layout.large_inputs(self.stages) + layout.roles.count("element output")
        self.prefetches = min(large, MOST_PREFETCHES)
        self.fetcher = max(layout.usual_sweeps(), key=Stage.cost)
        self.names = {
            **dict(zip([*self.inputs, *self.outputs], ascii_uppercase, strict=False)),
            **dict(zip(self.row_values, ascii_lowercase, strict=False)),
            **dict(zip(self.element_values, digits, strict=False)),
        }

    def _slots(self, *endings: str) -> list[int]:
        return [slot for slot, role in enumerate(self.layout.roles) if role.endswith(endings)]

    def _saved_folds(self) -> list[int]:
        layout = self.layout
        folds = [slot for stage in self.stages for slot in layout.fold_slots(stage)]
        wanted = {*folds[: layout.remembers], *layout.fragile_slots(), *self._slots("total")}
        usual = (stage for stage in self.stages if not stage.is_rare)
        return [slot for stage in usual for slot in layout.fold_slots(stage) if slot in wanted]

    def spell(self, slots: Iterable[int]) -> str:
        return "".join(self.names[slot] for slot in slots)

    def entry(self, function: str) -> dict[str, Any]:
        """To the runtime it is one more sweep."""
        return {
            "function": function,
            "over": "elements",
            "ways": self.ways,
            "prefetches": self.prefetches,
            "reads": self.inputs,
            "writes": [*self.outputs, *self.saved],
        }


def chain_of(layout: Layout) -> Chain | None:
    """None for a kernel that is too costly to gain, or has more slots than there are names."""
    sweeps = layout.usual_sweeps()
    is_divided = any(layout.parts.values()) or any(layout.phases.values())
    if layout.kernel.adds_rows or is_divided or not sweeps or layout.ways(sweeps[0]) == 1:
        return None
    chain = Chain(layout)
    row_cost = sum(stage.cost() for stage in chain.stages if stage.level is Level.ROW)
    is_named = len(chain.names) + layout.roles.count("unused") == len(layout.roles)
    return chain if is_named and row_cost <= _MOST_ROW_COST else None
