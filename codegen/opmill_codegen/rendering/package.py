"""All the files that are generated for a pack."""

from __future__ import annotations

import keyword
import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from opmill_codegen.compiler import BINARIES
from opmill_codegen.errors import UsageError
from opmill_codegen.model import SpecFile
from opmill_codegen.rendering.kernels import KernelModule
from opmill_codegen.rendering.names import Namer
from opmill_codegen.rendering.templating import render
from opmill_codegen.rendering.wrappers import wrapper_module

CATALOGUE_PACKAGE = "opmill_ops"

_OWN_PACKAGES = ("opmill", "opmill_build", "opmill_codegen", CATALOGUE_PACKAGE, "tests")
_NEEDED_PACKAGES = ("cython", "filelock", "jinja2", "numpy", "platformdirs", "scipy", "yaml")


def check_package_name(name: str) -> None:
    if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
        raise UsageError(
            f"{name!r} cannot name a package: use ASCII letters, digits and underscores, "
            "with no digit first, and no Python keyword."
        )
    if name.lower() in (*_OWN_PACKAGES, *_NEEDED_PACKAGES, *sys.stdlib_module_names):
        raise UsageError(f"{name!r} cannot name a pack: opmill or Python uses that name already.")


def _stems(files: Sequence[SpecFile]) -> dict[str, SpecFile]:
    """A file of private ops gets no module, so it must not take a name from one that does."""
    namer = Namer(reserved=[BINARIES.lstrip("_")])
    in_turn = sorted(files, key=lambda file: not file.ops)
    return {namer.claim(PurePosixPath(file.name).stem.lower()): file for file in in_turn}


def module_stems(files: Sequence[SpecFile]) -> dict[str, SpecFile]:
    return {stem: file for stem, file in _stems(files).items() if file.ops}


def package_files(files: Sequence[SpecFile]) -> dict[str, str]:
    """The text of each file, by its path within the package."""
    stems = module_stems(files)
    texts = {"py.typed": ""}
    texts |= {f"specs/{stem}.yaml": file.text for stem, file in _stems(files).items()}
    for stem, file in stems.items():
        kernels = KernelModule(file)
        texts[f"_{stem}_kernels.pyx"] = kernels.text
        texts[f"_{stem}.py"] = wrapper_module(file, kernels.digest)
    modules = {stem: [op.name for op in file.ops] for stem, file in stems.items()}
    names = sorted(name for ops in modules.values() for name in ops)
    texts["__init__.py"] = render("init.py", modules=modules, names=names)
    return texts
