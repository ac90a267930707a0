"""Ops described for people: the reference page, and what `opmill show` prints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from opmill_codegen.algebra.graph import Node, rewrite, symbol
from opmill_codegen.algebra.printing import format_formula
from opmill_codegen.algebra.simplify import ONE, build
from opmill_codegen.model import Derivative, OpSpec, SpecFile
from opmill_codegen.rendering.describing import call_of, fact_lines, formula_lines, one_line
from opmill_codegen.rendering.templating import render


class _Entry(NamedTuple):
    name: str
    call: str
    doc: str
    formulas: list[str]
    facts: list[str]


def reference_page(files: Sequence[SpecFile]) -> str:
    groups = {_title(file): [_entry(op) for op in file.ops] for file in files if file.ops}
    return render("reference.md", groups=groups)


def _title(file: SpecFile) -> str:
    return PurePath(file.name).stem.replace("_", " ").capitalize()


def _entry(op: OpSpec) -> _Entry:
    return _Entry(op.name, call_of(op), op.doc.strip(), formula_lines(op), fact_lines(op))


def listing(files: Sequence[SpecFile]) -> str:
    width = max((len(op.name) for file in files for op in file.ops), default=0)
    groups = [
        [_title(file), *(f"  {op.name:{width}}  {_summary(op)}".rstrip() for op in file.ops)]
        for file in files
        if file.ops
    ]
    return "\n\n".join("\n".join(lines) for lines in groups)


def _summary(op: OpSpec) -> str:
    return one_line(op.doc).partition(". ")[0].removesuffix(".")


def description(op: OpSpec) -> str:
    formulas = formula_lines(op)
    known = {node: name for node, name in op.value_names.items() if name in op.written_lets}
    shown = {op.forward: "out", **known}
    hessians = {name: _without_dout(op, hessian) for name, hessian in op.hessians.items()}
    for kind, derivatives in (("grad", op.gradients), ("hess", hessians)):
        for name, derivative in derivatives.items():
            formulas += ["", *_derivative_lines(f"{kind} {name}", derivative, shown)]
    indented = "\n".join(f"    {line}".rstrip() for line in formulas)
    parts = [call_of(op), op.doc.strip(), indented, "\n".join(fact_lines(op))]
    return "\n\n".join(filter(None, parts))


def _without_dout(op: OpSpec, hessian: Derivative) -> Derivative:
    """As a spec's `hess` would say it."""
    images = rewrite([hessian.formula], {op.dout: ONE}, build)
    return Derivative(images[hessian.formula], hessian.written)


def _derivative_lines(title: str, derivative: Derivative, shown: Mapping[Node, str]) -> list[str]:
    """`shown` names the values whose formulas stand above."""
    if derivative.written is not None:
        return [f"{title}: {one_line(derivative.written)}"]
    symbols = {node: symbol(name, node.level) for node, name in shown.items() if node.args}
    formula = rewrite([derivative.formula], symbols)[derivative.formula]
    lines = format_formula(formula, {}).splitlines()
    if len(lines) == 1:
        return [f"{title} (derived): {lines[0]}"]
    return [f"{title} (derived):", *(f"    {line}" for line in lines)]
