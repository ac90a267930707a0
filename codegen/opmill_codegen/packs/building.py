"""From specs to a compiled, verified package, made aside and then published whole."""

from __future__ import annotations

import compileall
import os
import py_compile
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from opmill._manifest import is_intact, seal
from opmill_codegen import compiler
from opmill_codegen.compiler import BuildError, Progress
from opmill_codegen.model import SpecFile
from opmill_codegen.packs.checks import check_for_building
from opmill_codegen.packs.publishing import Destination, swap_in
from opmill_codegen.project import HEADERS, write_files
from opmill_codegen.rendering.package import package_files
from opmill_codegen.rendering.tests import pytest_files
from opmill_codegen.spec.loader import load_sources, load_specs
from opmill_codegen.spec.source import Source

_WORK_FOLDER = ".opmill"


def build_package(specs: Sequence[Path], package: Path, progress: Progress) -> None:
    """Also writes its tests, to `tests` beside it."""
    files = load_specs(specs)
    destination = Destination(package, pytest_files(package.name, files, beside=True))
    destination.check()
    check_for_building(files, progress)
    with _staging(package) as staged:
        _make(files, staged, compiler.instruction_sets(), progress)
        seal(staged)
        destination.publish(staged)


def build_cache_entry(texts: Sequence[tuple[Path, str]], entry: Path, instruction_set: str) -> None:
    files = load_sources([Source(path, text) for path, text in texts])
    check_for_building(files, _silence)
    with _staging(entry) as staged:
        if is_intact(entry):
            return
        _make(files, staged, [instruction_set], _silence)
        # Python never rewrites such bytecode, so the seal can vouch for it too.
        unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(staged, quiet=2, invalidation_mode=unchecked)
        seal(staged)
        swap_in(staged, entry)


def _silence(line: str) -> None:
    pass


@contextmanager
def _staging(package: Path) -> Iterator[Path]:
    """Where to make `package`, on its own file system, while other builders of it wait."""
    work = package.absolute().parent / _WORK_FOLDER / package.name
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work / "lock"):
        for left_by_a_killed_build in work.glob("build-*"):
            shutil.rmtree(left_by_a_killed_build, ignore_errors=True)
        with tempfile.TemporaryDirectory("", "build-", work, ignore_cleanup_errors=True) as scratch:
            yield Path(scratch, package.name)


def _make(files: Sequence[SpecFile], staged: Path, sets: list[str], progress: Progress) -> None:
    write_files({staged / name: text for name, text in package_files(files).items()})
    modules = compiler.kernel_modules(staged, staged, HEADERS, sets)
    compiler.build(modules, staged.with_name("object-store"), progress)
    progress("[verify] the compiled values and gradients")
    _verify(staged)


def _verify(package: Path) -> None:
    """In a process of its own, which a faulty kernel cannot take the caller down with."""
    command = [sys.executable, "-B", "-P", "-m", "opmill_codegen.testing", str(package)]
    search_path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    environment = os.environ | {"PYTHONPATH": search_path, "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode != 0:
        cause = done.stderr.strip()[-4000:] or f"the check ended with status {done.returncode}"
        raise BuildError(f"the compiled ops failed their check, so none were published:\n{cause}")
