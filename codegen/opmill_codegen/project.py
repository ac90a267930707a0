"""A project: `specs/`, and the `generated/` folder that is kept in step with it."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from opmill_codegen.rendering.package import package_files
from opmill_codegen.spec.loader import load_specs

CATALOGUE_PACKAGE = "opmill_ops"
_BUILD_PRODUCTS = ("__pycache__", "_compiled")


@dataclass(frozen=True)
class Project:
    root: Path
    package: str

    @staticmethod
    def at(root: Path) -> Project:
        settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
        return Project(root, settings["tool"]["opmill"]["package"])

    def wanted_files(self) -> dict[Path, str]:
        files = load_specs([self.root / "specs"], catalogue=self.package != CATALOGUE_PACKAGE)
        package = self.root / "generated" / self.package
        return {package / name: text for name, text in package_files(files).items()}

    def stale_files(self, wanted: Mapping[Path, str]) -> list[Path]:
        """Those that are missing, differ, or should no longer exist."""
        changed = [path for path, text in wanted.items() if not _holds(path, text)]
        extra = [
            path
            for path in (self.root / "generated").rglob("*")
            if path.is_file()
            and path not in wanted
            and not set(_BUILD_PRODUCTS) & set(path.relative_to(self.root).parts)
        ]
        return sorted(changed + extra)

    def generate(self) -> list[Path]:
        wanted = self.wanted_files()
        stale = self.stale_files(wanted)
        for path in stale:
            if path in wanted:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(wanted[path].encode())
            else:
                path.unlink()
        return stale


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
