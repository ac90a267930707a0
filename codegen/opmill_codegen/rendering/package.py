"""All the files that are generated for a pack."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from opmill_codegen.model import SpecFile
from opmill_codegen.rendering.kernels import KernelModule
from opmill_codegen.rendering.names import Namer
from opmill_codegen.rendering.templating import render
from opmill_codegen.rendering.wrappers import wrapper_module


def module_stems(files: Sequence[SpecFile]) -> dict[str, SpecFile]:
    namer = Namer()
    return {namer.claim(PurePosixPath(file.name).stem.lower()): file for file in files if file.ops}


def package_files(files: Sequence[SpecFile]) -> dict[str, str]:
    """The text of each file, by its path within the package."""
    stems = module_stems(files)
    texts = {"py.typed": ""}
    for stem, file in stems.items():
        kernels = KernelModule(file)
        texts[f"_{stem}_kernels.pyx"] = kernels.text
        texts[f"_{stem}.py"] = wrapper_module(file, kernels.digest)
        texts[f"specs/{stem}.yaml"] = file.text
    modules = {stem: [op.name for op in file.ops] for stem, file in stems.items()}
    names = sorted(name for ops in modules.values() for name in ops)
    texts["__init__.py"] = render("init.py", modules=modules, names=names)
    return texts
