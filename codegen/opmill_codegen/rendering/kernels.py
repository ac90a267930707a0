"""A spec file's kernels as one Cython module."""

from __future__ import annotations

import hashlib
import json
from typing import Any, NamedTuple

from opmill_codegen.algebra.graph import Level
from opmill_codegen.lowering.chains import Chain, chain_of
from opmill_codegen.lowering.layout import Layout, layouts_of
from opmill_codegen.lowering.stages import Stage
from opmill_codegen.model import SpecFile
from opmill_codegen.rendering import loops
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


class _Link(NamedTuple):
    run: str
    formula: str
    options: list[str]


class _ChainFunction(NamedTuple):
    name: str
    body: str
    links: list[_Link]
    loop: list[str]


class _Section(NamedTuple):
    title: str
    functions: list[_Function]
    chains: list[_ChainFunction]
    reused: list[str]


class KernelModule:
    """Its `text`, and a `digest` by which the wrappers recognise a binary of it."""

    def __init__(self, file: SpecFile) -> None:
        self._namer = Namer(RESERVED)
        self._declarations: set[str] = set()
        self._sections: list[_Section] = []
        self._names_by_text: dict[tuple[str, ...], str] = {}
        self._formula_names: dict[str, str] = {}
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
        section = _Section(f"{layout.op.name}: {layout.kernel.summary}", [], [], [])
        self._sections.append(section)
        functions = {stage: self._define(layout, stage, section) for stage in layout.stages}
        table = layout.table(functions)
        if chain := chain_of(layout):
            table["chain"] = chain.entry(self._define_chain(chain, functions, section))
        return table

    def _name_for(
        self, text: tuple[str, ...], layout: Layout, role: str, section: _Section
    ) -> tuple[str, bool]:
        """Also whether the function is new. Those that read alike are compiled only once."""
        if name := self._names_by_text.get(text):
            section.reused.append(name)
            return name, False
        name = self._namer.claim(f"{layout.op.name} {layout.kernel.name} {role}")
        self._names_by_text[text] = name
        return name, True

    def _define(self, layout: Layout, stage: Stage, section: _Section) -> str:
        """The name of the stage's function."""
        portions = {
            "formula": None,
            **{f"part {index}": part for index, part in enumerate(layout.parts[stage])},
            **{f"phase {index}": phase for index, phase in enumerate(layout.phases[stage])},
        }
        formulas = [Formula(layout, stage, portion) for portion in portions.values()]
        loop = loops.loop_options(layout, stage)
        text = (*(line for formula in formulas for line in formula.lines), *loop)
        name, is_new = self._name_for(text, layout, _role(layout, stage), section)
        if not is_new:
            return name
        self._declarations.update(*(formula.declarations for formula in formulas))
        rest, *parts = (
            _Formula(self._namer.claim(f"{name} {wish}"), formula.lines)
            for wish, formula in zip(portions, formulas, strict=True)
        )
        chooser = self._namer.claim(f"{name} parts") if parts else ""
        run = loops.loop_name(layout, stage)
        section.functions.append(_Function(name, rest, parts, chooser, run, loop))
        self._formula_names[name] = rest.name
        return name

    def _define_chain(self, chain: Chain, functions: dict[Stage, str], section: _Section) -> str:
        formulas = {stage: self._formula_names[functions[stage]] for stage in chain.stages}
        links = [
            _Link(loops.link_name(stage), formula, loops.link_options(chain, stage))
            for stage, formula in formulas.items()
        ]
        loop = loops.chain_options(chain)
        name, is_new = self._name_for((repr(links), *loop), chain.layout, "chain", section)
        if is_new:
            body = self._namer.claim(f"{name} links")
            section.chains.append(_ChainFunction(name, body, links, loop))
        return name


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
