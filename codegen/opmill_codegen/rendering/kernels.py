"""A spec file's kernels as one Cython module."""

from __future__ import annotations

import hashlib
import json
import textwrap
from typing import Any, NamedTuple

from opmill_codegen.algebra.graph import Level
from opmill_codegen.lowering.layout import Layout, layouts_of
from opmill_codegen.lowering.phases import carried_places
from opmill_codegen.lowering.stages import Stage
from opmill_codegen.model import SpecFile
from opmill_codegen.rendering.formulas import RESERVED, Formula
from opmill_codegen.rendering.names import Namer
from opmill_codegen.rendering.templating import render


class _Formula(NamedTuple):
    name: str
    lines: list[str]


class _Function(NamedTuple):
    name: str
    formula: _Formula
    parts: list[_Formula]
    chooser: str
    """The name of the function that runs one of the parts, or of the phases after them."""
    run: str
    loop: list[str]


class _Section(NamedTuple):
    title: str
    functions: list[_Function]
    reused: list[str]


class KernelModule:
    """Its `text`, and a `digest` by which the wrappers recognise a binary of it."""

    def __init__(self, file: SpecFile) -> None:
        self._namer = Namer(RESERVED)
        self._declarations: set[str] = set()
        self._sections: list[_Section] = []
        self._names_by_text: dict[tuple[str, ...], str] = {}
        tables = {
            op.name: {layout.kernel.name: self._add(layout) for layout in layouts_of(op)}
            for op in file.ops
        }
        contents = repr((self._sections, tables)).encode()
        self.digest = hashlib.sha256(contents).hexdigest()[:16]
        self.text = render(
            "kernels.pyx",
            source=file.name,
            declarations=sorted(self._declarations),
            sections=self._sections,
            layouts=_json_lines(tables, depth=2),
            digest=self.digest,
        )

    def _add(self, layout: Layout) -> dict[str, Any]:
        section = _Section(f"{layout.op.name}: {layout.kernel.summary}", [], [])
        self._sections.append(section)
        return layout.table(
            {stage: self._define(layout, stage, section) for stage in layout.stages}
        )

    def _define(self, layout: Layout, stage: Stage, section: _Section) -> str:
        """The name of the stage's function. Stages that read alike are compiled only once."""
        portions = {
            "formula": None,
            **{f"part {index}": part for index, part in enumerate(layout.parts[stage])},
            **{f"phase {index}": phase for index, phase in enumerate(layout.phases[stage])},
        }
        formulas = [Formula(layout, stage, portion) for portion in portions.values()]
        loop = _loop_options(layout, stage)
        text = (*(line for formula in formulas for line in formula.lines), *loop)
        if name := self._names_by_text.get(text):
            section.reused.append(name)
            return name
        name = self._namer.claim(f"{layout.op.name} {layout.kernel.name} {_role(layout, stage)}")
        self._names_by_text[text] = name
        self._declarations.update(*(formula.declarations for formula in formulas))
        rest, *parts = (
            _Formula(self._namer.claim(f"{name} {wish}"), formula.lines)
            for wish, formula in zip(portions, formulas, strict=True)
        )
        chooser = self._namer.claim(f"{name} parts") if parts else ""
        section.functions.append(_Function(name, rest, parts, chooser, _run(layout, stage), loop))
        return name


def _run(layout: Layout, stage: Stage) -> str:
    if layout.phases[stage]:
        return "run_in_phases"
    if layout.parts[stage]:
        return "run_in_parts"
    return "run_hastily" if layout.hasty_products(stage) else "run"


def _loop_options(layout: Layout, stage: Stage) -> list[str]:
    parts, phases, reads = layout.parts[stage], layout.phases[stage], layout.step_reads(stage)
    words = ("".join(str(int(node in part.inputs)) for node in reads) for part in parts)
    of_parts = {
        "parts": json.dumps(",".join(words)),
        "holds": json.dumps("".join(str(at) * len(part.holds) for at, part in enumerate(parts))),
        "hasty": bool(layout.hasty_products(stage)),
    }
    options = {
        **(of_parts if parts or phases else {}),
        **({"phases": len(phases), "carries": len(carried_places(phases))} if phases else {}),
        "ways": layout.ways(stage),
        "constants": layout.constants_read(stage),
        "reads": len(reads),
        "row_reads": len(layout.row_reads(stage)),
        "writes": len(stage.outputs) + len(stage.passes_on),
        "folds": json.dumps(layout.fold_codes(stage)),
        "totals": bool(stage.totals),
        "prefetches": layout.prefetches(stage),
        "spaced": layout.is_spaced(stage),
        "hoists": layout.hoists(stage),
    }
    text = ", ".join(f"{key}={value}" for key, value in options.items())
    return textwrap.wrap(text, 64, break_long_words=False)


def _role(layout: Layout, stage: Stage) -> str:
    if stage.level is Level.CALL:
        return "preparation"
    if not layout.has_rows:
        return "map"
    return f"{'sweep' if stage.level is Level.ELEMENT else 'rows'} {stage.number}"


def _json_lines(value: Any, depth: int, indent: str = "") -> str:
    """JSON that is spread over lines down to `depth`, so that a change makes a small diff."""
    if depth == 0:
        return json.dumps(value)
    inner = indent + "  "
    entries = [
        f"{inner}{json.dumps(key)}: {_json_lines(item, depth - 1, inner)}"
        for key, item in value.items()
    ]
    return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
