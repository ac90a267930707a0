"""Putting a finished package in place, at no cost to anything that opmill did not write."""

from __future__ import annotations

import ctypes
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from opmill._manifest import MANIFEST, files_in, sealed_files
from opmill_codegen.errors import UsageError
from opmill_codegen.rendering.tests import first_line

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@dataclass(frozen=True)
class Destination:
    package: Path
    tests: Mapping[str, str]
    """The text of each test file, by name."""

    @property
    def _test_folder(self) -> Path:
        return self.package.parent / "tests"

    def check(self) -> None:
        for folder in (self.package.parent, self._test_folder):
            if os.path.lexists(folder) and not folder.is_dir():
                raise _in_the_way(folder)
        if os.path.lexists(self.package) and not self._owns_package():
            raise _in_the_way(self.package)
        for path in (self._test_folder / name for name in self.tests):
            if os.path.lexists(path) and not self._owns_test(path):
                raise _in_the_way(path)

    def publish(self, staged: Path) -> None:
        self.check()
        self._carry_over(staged)
        self._test_folder.mkdir(exist_ok=True)
        swap_in(staged, self.package)
        for name, text in self.tests.items():
            staged.with_name(name).write_bytes(text.encode())
            shutil.move(staged.with_name(name), self._test_folder / name)
        for path in self._test_folder.glob("test_*.py"):
            if path.name not in self.tests and self._owns_test(path):
                path.unlink()

    def _owns_package(self) -> bool:
        if self.package.is_symlink() or not self.package.is_dir():
            return False
        return bool(sealed_files(self.package)) or not any(self.package.iterdir())

    def _owns_test(self, path: Path) -> bool:
        mark = first_line(self.package.name, path.name).encode()
        return path.is_file() and path.read_bytes().startswith(mark)

    def _carry_over(self, staged: Path) -> None:
        """Keep the files that someone has added to the old package."""
        own = {MANIFEST, *sealed_files(self.package)}
        for name, path in files_in(self.package).items():
            if name in own or path.parent.name == "__pycache__":
                continue
            if (staged / name).exists():
                raise _in_the_way(path)
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, staged / name, follow_symlinks=False)


def _in_the_way(path: Path) -> UsageError:
    return UsageError(
        f"{path} is in the way, and opmill did not write it for this package: move it, or "
        "choose another --package or --out."
    )


def swap_in(staged: Path, target: Path) -> None:
    """Whatever was at `target` ends up in `staged`'s parent folder."""
    if not os.path.lexists(target):
        staged.rename(target)
    elif not _exchange(staged, target):
        replaced = staged.with_name("replaced-package")
        try:
            target.rename(replaced)
            staged.rename(target)
        finally:
            if not target.exists():
                replaced.rename(target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. Only Linux can, and not on every file system."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    places = (_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second))
    return rename is not None and bool(rename(*places, _RENAME_EXCHANGE) == 0)
