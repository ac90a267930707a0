"""What each subcommand of `opmill` does."""

from __future__ import annotations

import importlib.util
import os
import platform
from collections.abc import Sequence
from pathlib import Path

import opmill
from opmill_codegen import compiler
from opmill_codegen.errors import UsageError
from opmill_codegen.model import OpSpec, SpecFile
from opmill_codegen.packs.checks import check_further, check_specs
from opmill_codegen.packs.scaffold import start_project
from opmill_codegen.project import SCHEMA, Project
from opmill_codegen.rendering.package import CATALOGUE_PACKAGE, check_package_name
from opmill_codegen.rendering.reference import description, listing
from opmill_codegen.spec.loader import load_specs
from opmill_codegen.spec.source import suggest


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def check(specs: list[Path]) -> None:
    files = load_specs(specs)
    check_specs(files, print)
    check_further(files)
    print(f"No problems in {_counted(sum(len(file.ops) for file in files), 'op')}.")


def build(specs: list[Path], package: str, out: Path) -> None:
    from opmill_codegen.packs.building import build_package

    check_package_name(package)
    build_package(specs, out / package, print)
    print(f"Built {out / package}. Its tests are in {out / 'tests'}.")


def new(folder: Path) -> None:
    project = start_project(folder)
    print(f"Started {project.root}. Edit specs/ops.yaml there, then:")
    print("  opmill check specs\n  opmill generate\n  pip install .\n  pytest")


def generate(check: bool) -> None:
    project = Project.at(Path())
    stale = project.stale_files(project.wanted_files()) if check else project.generate()
    if check and stale:
        names = "".join(f"\n  {os.path.relpath(path)}" for path in stale)
        raise UsageError(f"these files are stale; run `opmill generate`:{names}")
    print(f"Updated {_counted(len(stale), 'file')}." if stale else "generated/ is up to date.")


def show(name: str | None, specs: list[Path] | None) -> None:
    files = load_specs(specs) if specs else load_specs([_catalogue() / "specs"], catalogue=False)
    print(listing(files) if name is None else description(_op_named(name, files)))


def _catalogue() -> Path:
    package = importlib.util.find_spec(CATALOGUE_PACKAGE)
    if package is None or package.origin is None:
        raise UsageError("the catalogue is missing: in opmill's checkout, run `opmill generate`.")
    return Path(package.origin).parent


def _op_named(name: str, files: Sequence[SpecFile]) -> OpSpec:
    ops = [op for file in files for op in file.ops]
    known = {other: op for op in reversed(ops) for other in op.names.values()}
    known |= {op.name: op for op in ops}
    if name not in known:
        hint = suggest(name, known, otherwise="; `opmill show` lists them")
        raise UsageError(f"no op is named {name!r}{hint}")
    return known[name]


def info() -> None:
    facts = {
        "version": opmill.__version__,
        "python": platform.python_version(),
        **_runtime_facts(),
        "compiler": _compiler_fact(),
        "schema": _catalogue() / SCHEMA,
    }
    for label, fact in facts.items():
        print(f"{label + ':':17}{fact}")


def _runtime_facts() -> dict[str, object]:
    from opmill import _engine, _pack

    best, runs = _pack.INSTRUCTION_SETS[-1], ", ".join(_engine.processor_instruction_sets())
    return {
        "instruction set": f"{best} (this processor runs {runs})",
        "threads": opmill.get_num_threads(),
        "OpenMP": "yes" if _engine.HAS_OPENMP else "no",
    }


def _compiler_fact() -> str:
    try:
        return compiler.compiler_version()
    except compiler.BuildError as error:
        return str(error)
