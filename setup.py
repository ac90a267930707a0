"""Builds the runtime and the catalogue. The rest of the packaging is in pyproject.toml."""

import os
import shutil
import sys
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "codegen"))

from opmill_codegen import compiler  # noqa: E402

RUNTIME = ROOT / "src" / "opmill"
CATALOGUE = ROOT / "generated" / "opmill_ops"
LEAN = ("-DNDEBUG", "-fno-plt")


def runtime_modules(target: Path) -> list[compiler.Module]:
    native, include = RUNTIME / "_native", RUNTIME / "include"
    openmp = compiler.openmp_flags()
    if not openmp:
        print("warning: building without OpenMP, so ops will run on one thread", file=sys.stderr)
    numpy_flags = (f"-I{numpy.get_include()}", "-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION")
    engine = compiler.Binary(target / f"_engine{compiler.SUFFIX}", (*openmp, *numpy_flags, *LEAN))
    # The executor's copy loops rely on the compiler's loop vectoriser. Its other vectoriser
    # would merge the loads of fields that were just stored one by one, which stalls the processor.
    executors = compiler.vector_binaries(
        target, "_executor", (*LEAN, "-O3", "-fno-tree-slp-vectorize")
    )
    return [
        compiler.Module("opmill._engine", native / "engine.pyx", (native,), (engine,)),
        compiler.Module("opmill._executor", native / "executor.pyx", (native, include), executors),
    ]


class BuildPython(build_py):
    def run(self) -> None:
        # A deleted module would otherwise survive in the build folder, and reach the wheel.
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


class BuildKernels(build_ext):
    def run(self) -> None:
        if os.environ.get("OPMILL_BUILD_LATER"):
            return
        runtime = RUNTIME if self.inplace else Path(self.build_lib, RUNTIME.name)
        catalogue = CATALOGUE if self.inplace else Path(self.build_lib, CATALOGUE.name)
        modules = runtime_modules(runtime)
        modules += compiler.kernel_modules(CATALOGUE, catalogue, RUNTIME / "include")
        compiler.build(modules, ROOT / "build" / "objects", lambda line: print(line, flush=True))


setup(
    ext_modules=[Extension("opmill._engine", [])],
    cmdclass={"build_py": BuildPython, "build_ext": BuildKernels},
)
