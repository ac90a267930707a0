"""The setuptools commands that build a pack's project, where opmill need not be installed.

`opmill generate` copies this file into the project, with the compiler driver and the headers.
"""

from __future__ import annotations

import hashlib
import shutil
from pathlib import Path
from typing import Any

from . import compiler

DIGEST_FILE = "specs.sha256"
_SUFFIXES = (".yaml", ".yml")
_HERE = Path(__file__).resolve().parent


def specs_digest(folder: Path) -> str:
    """The same whichever line ends the checkout has."""
    paths = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in _SUFFIXES)
    lines = [path.read_bytes().splitlines() for path in paths if not path.name.startswith(".")]
    return hashlib.sha256(repr(lines).encode()).hexdigest()


def setup_arguments(root: Path, package: str) -> dict[str, Any]:
    from setuptools import Extension
    from setuptools.command.build_ext import build_ext
    from setuptools.command.build_py import build_py

    if specs_digest(root / "specs") != (_HERE / DIGEST_FILE).read_text().strip():
        raise SystemExit("error: specs/ has changed since generated/ was made: run opmill generate")
    sources = root / "generated" / package

    class BuildPython(build_py):
        def run(self) -> None:
            # A deleted module would otherwise survive in the build folder, and reach the wheel.
            shutil.rmtree(Path(self.build_lib, package), ignore_errors=True)
            super().run()

    class BuildKernels(build_ext):
        def run(self) -> None:
            target = sources if self.inplace else Path(self.build_lib, package)
            try:
                modules = compiler.kernel_modules(sources, target, _HERE / "include")
                compiler.build(modules, root / "build" / "objects", print)
            except compiler.BuildError as error:
                raise SystemExit(f"error: {error}") from None

    return {
        # Naming any extension marks the wheel as specific to this platform.
        "ext_modules": [Extension(f"{package}.{compiler.BINARIES}", [])],
        "cmdclass": {"build_py": BuildPython, "build_ext": BuildKernels},
    }
