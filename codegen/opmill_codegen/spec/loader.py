"""Loads spec files as one pack of ops."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from opmill._errors import SpecError
from opmill_codegen.model import SpecFile
from opmill_codegen.spec.pack import Pack, is_private
from opmill_codegen.spec.source import Problems, read_source

_SUFFIXES = (".yaml", ".yml")


def load_specs(paths: Sequence[Path], *, catalogue: bool = True) -> tuple[SpecFile, ...]:
    """Reads files, and folders of them. Raises one `SpecError` with every problem found.

    With `catalogue`, formulas may call the installed catalogue's ops.
    """
    problems = Problems()
    pack = Pack(problems, cache(lambda: _read_catalogue(problems)) if catalogue else None)
    sources = [read_source(path) for path in spec_paths(paths)]
    contents = [(source, pack.add(source)) for source in sources]
    files = []
    for source, names in contents:
        ops = []
        for name in names:
            with problems.collect():
                ops.append(pack.spec(name))
        public = tuple(op for op in ops if not is_private(op.name))
        files.append(SpecFile(source.path.name, source.text, public))
    problems.raise_any()
    if not any(file.ops for file in files):
        raise SpecError(f"no op is defined in {', '.join(map(str, paths)) or 'an empty list'}")
    return tuple(files)


def spec_paths(paths: Sequence[Path]) -> list[Path]:
    """The files that `paths` stand for, sorted by name."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = _files_in(path) if path.is_dir() else [path]
        if not files:
            raise SpecError(f"{path}: this folder has no .yaml or .yml file")
        for file in files:
            first = found.setdefault(file.name, file)
            if first.resolve() != file.resolve():
                raise SpecError(f"{first} and {file}: the files of a pack need different names")
    return [found[name] for name in sorted(found)]


def _files_in(folder: Path) -> list[Path]:
    visible = (path for path in sorted(folder.glob("*")) if not path.name.startswith("."))
    return [path for path in visible if path.suffix.lower() in _SUFFIXES]


def _read_catalogue(problems: Problems) -> Pack:
    pack = Pack(problems)
    package = importlib.util.find_spec("opmill_ops")
    for folder in (package and package.submodule_search_locations) or ():
        for path in _files_in(Path(folder, "specs")):
            pack.add(read_source(path))
    return pack
