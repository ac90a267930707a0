"""A project: `specs/`, and the `generated/` folder that is kept in step with it."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import opmill
from opmill_codegen import compiler, wheel_commands
from opmill_codegen.errors import UsageError
from opmill_codegen.model import SpecFile
from opmill_codegen.rendering.package import CATALOGUE_PACKAGE, check_package_name, package_files
from opmill_codegen.rendering.reference import reference_page
from opmill_codegen.rendering.tests import pytest_files
from opmill_codegen.spec.loader import load_specs
from opmill_codegen.spec.schema import json_schema

HEADERS = Path(opmill.__file__).with_name("include")
SCHEMA = "spec.schema.json"
_LISTING = "files.txt"


@dataclass(frozen=True)
class Project:
    root: Path
    package: str

    @staticmethod
    def at(root: Path) -> Project:
        """The project that holds this folder."""
        root = root.resolve()
        for folder in (root, *root.parents):
            package = _package_of(folder / "pyproject.toml")
            if package is not None:
                return Project(folder, package)
        raise UsageError(
            f"{root} is not in an opmill project: no pyproject.toml in or above it names a "
            "package under [tool.opmill]. Start one with `opmill new NAME`."
        )

    @property
    def generated(self) -> Path:
        return self.root / "generated"

    def wanted_files(self) -> dict[Path, str]:
        is_catalogue = self.package == CATALOGUE_PACKAGE
        files = load_specs([self.root / "specs"], catalogue=not is_catalogue)
        texts = self._texts(files) | ({} if is_catalogue else self._build_tools())
        texts[_LISTING] = "".join(f"{name}\n" for name in sorted(texts))
        wanted = {self.generated / name: text for name, text in texts.items()}
        if is_catalogue:
            wanted[self.root / "docs" / "ops.md"] = reference_page(files)
        return wanted

    def _texts(self, files: Sequence[SpecFile]) -> dict[str, str]:
        package = package_files(files) | {SCHEMA: json.dumps(json_schema(), indent=2) + "\n"}
        return _under(self.package, package) | _under("tests", pytest_files(self.package, files))

    def _build_tools(self) -> dict[str, str]:
        """All that `pip wheel` needs of opmill, which its isolated environment does not have."""
        modules = [Path(module.__file__ or "") for module in (compiler, wheel_commands)]
        headers = [path for path in HEADERS.iterdir() if path.suffix in (".h", ".pxd")]
        texts = {path.name: path.read_text("utf-8") for path in modules}
        texts |= _under("include", {path.name: path.read_text("utf-8") for path in headers})
        texts["__init__.py"] = '"""Copied by `opmill generate`, for setup.py."""\n'
        texts[wheel_commands.DIGEST_FILE] = wheel_commands.specs_digest(self.root / "specs") + "\n"
        return _under("opmill_build", texts)

    def stale_files(self, wanted: Mapping[Path, str]) -> list[Path]:
        """Those that are missing or differ, and those of an earlier run that are now unwanted."""
        changed = [path for path, text in wanted.items() if not _holds(path, text)]
        return sorted(changed + [path for path in self._listed() if path not in wanted])

    def _listed(self) -> list[Path]:
        listing = self.generated / _LISTING
        names = listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else []
        present = {path.relative_to(self.generated): path for path in self.generated.rglob("*")}
        paths = (present.get(Path(name)) for name in set(names))
        return [path for path in paths if path and path.is_file()]

    def generate(self) -> list[Path]:
        wanted = self.wanted_files()
        stale = self.stale_files(wanted)
        # Deleting comes first, while the old listing still says what may go.
        for path in stale:
            if path not in wanted:
                path.unlink(missing_ok=True)
        write_files({path: wanted[path] for path in stale if path in wanted})
        return stale


def write_files(texts: Mapping[Path, str]) -> None:
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def _package_of(pyproject: Path) -> str | None:
    if not pyproject.is_file():
        return None
    try:
        settings = tomllib.loads(pyproject.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{pyproject} is not valid TOML: {error}") from None
    package = settings.get("tool", {}).get("opmill", {}).get("package")
    if package not in (None, CATALOGUE_PACKAGE):
        check_package_name(str(package))
    return None if package is None else str(package)


def _under(folder: str, texts: Mapping[str, str]) -> dict[str, str]:
    return {str(PurePosixPath(folder, name)): text for name, text in texts.items()}


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == text.encode()
