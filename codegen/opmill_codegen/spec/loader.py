"""Loads spec files as one pack of ops."""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from opmill._errors import SpecError
from opmill._spec_files import spec_paths, specs_in
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.model import SpecFile
from opmill_codegen.spec.pack import Pack, is_private
from opmill_codegen.spec.source import Problems, Source, read_source


def load_specs(paths: Sequence[Path], *, catalogue: bool = True) -> tuple[SpecFile, ...]:
    """Reads files, and folders of them. Raises one `SpecError` with every problem found.

    With `catalogue`, formulas may call the installed catalogue's ops.
    """
    return load_sources([read_source(path) for path in spec_paths(paths)], catalogue=catalogue)


def load_sources(sources: Sequence[Source], *, catalogue: bool = True) -> tuple[SpecFile, ...]:
    """Logarithms stay as written in a pack that their direct forms would take past a limit."""
    pack = _empty_pack(catalogue, direct_logarithms=True)
    try:
        files = _load(sources, pack)
        if pack.has_direct_logarithms:
            for op in (op for file in files for op in file.ops):
                layouts_of(op)
    except SpecError:
        if not pack.has_direct_logarithms:
            raise
    else:
        return files
    return _load(sources, _empty_pack(catalogue, direct_logarithms=False))


def _empty_pack(catalogue: bool, *, direct_logarithms: bool) -> Pack:
    problems = Problems()
    read_catalogue = cache(lambda: _read_catalogue(problems)) if catalogue else None
    return Pack(problems, read_catalogue, direct_logarithms=direct_logarithms)


def _load(sources: Sequence[Source], pack: Pack) -> tuple[SpecFile, ...]:
    contents = [(source, pack.add(source)) for source in sources]
    files = []
    for source, names in contents:
        ops = []
        for name in names:
            with pack.problems.collect():
                ops.append(pack.spec(name))
        public = tuple(op for op in ops if not is_private(op.name))
        private = tuple(op for op in ops if is_private(op.name))
        files.append(SpecFile(source.path.name, source.text, public, private))
    pack.problems.raise_any()
    if not any(file.ops for file in files):
        paths = ", ".join(str(source.path) for source in sources)
        but = ", but for private ones" if any(file.private_ops for file in files) else ""
        raise SpecError(f"no op is defined in {paths or 'an empty list'}{but}")
    return tuple(files)


def _read_catalogue(problems: Problems) -> Pack:
    pack = Pack(problems)
    package = importlib.util.find_spec("opmill_ops")
    for folder in (package and package.submodule_search_locations) or ():
        for path in specs_in(Path(folder, "specs")):
            pack.add(read_source(path))
    return pack
