"""Finding and reading spec files. `load` does this too, without importing the generator."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from opmill._errors import SpecError

StrPath = str | os.PathLike[str]

MAX_FILE_BYTES = 1_000_000
_SUFFIXES = (".yaml", ".yml")


def spec_paths(paths: Iterable[StrPath]) -> list[Path]:
    """The files that `paths` stand for, sorted by name."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = specs_in(path) if path.is_dir() else [path]
        if not files:
            raise SpecError(f"{path}: this folder has no .yaml or .yml file")
        for file in files:
            first = found.setdefault(file.name, file)
            if first.resolve() != file.resolve():
                raise SpecError(f"{first} and {file}: the files of a pack need different names")
    return [found[name] for name in sorted(found)]


def specs_in(folder: Path) -> list[Path]:
    visible = (path for path in sorted(folder.glob("*")) if not path.name.startswith("."))
    return [path for path in visible if path.suffix.lower() in _SUFFIXES]


def read_spec(path: Path) -> str:
    """Decoded, with Unix line ends."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SpecError(f"{path}: larger than the limit of {MAX_FILE_BYTES:,} bytes; split it")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SpecError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise SpecError(f"{path}: {error.strerror}") from None
