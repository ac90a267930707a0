"""Builds harness.c for a compiler and an instruction set, and calls functions through it."""

import platform
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]

FOLDER = Path(__file__).parent
INCLUDE = FOLDER.parents[1] / "src/opmill/include"
FLAGS = ("-O2", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off")
WARNINGS = ("-Wall", "-Wextra", "-Werror", "-Wno-psabi")
DTYPES: dict[int, type[np.floating[Any]]] = {32: np.float32, 64: np.float64, 0: np.longdouble}


@cache
def _native_macros(compiler: str) -> str:
    command = [compiler, "-march=native", "-dM", "-E", "-xc", "-"]
    return subprocess.check_output(command, input="", text=True)


@dataclass(frozen=True)
class Target:
    name: str
    compiler: str
    flags: tuple[str, ...] = ()
    cpu_feature: str | None = None
    emulator: tuple[str, ...] = ()

    @property
    def compiles(self) -> bool:
        if self.cpu_feature and platform.machine() != "x86_64":
            return False
        return shutil.which(self.compiler) is not None

    @property
    def runs(self) -> bool:
        if not self.compiles or not all(shutil.which(program) for program in self.emulator):
            return False
        return not self.cpu_feature or f"__{self.cpu_feature}__" in _native_macros(self.compiler)

    def compile(self, source: str, output: Path, *options: str) -> Path:
        command = [self.compiler, *FLAGS, *WARNINGS, *self.flags, *options, f"-I{INCLUDE}"]
        subprocess.run([*command, FOLDER / source, "-o", output, "-lm"], check=True)
        return output


def _native_targets(compiler: str) -> list[Target]:
    avx2 = ("-mavx2", "-mfma")
    avx512 = ("-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mfma")
    return [
        Target(f"{compiler}-baseline", compiler),
        Target(f"{compiler}-avx2", compiler, avx2, "AVX2"),
        Target(f"{compiler}-avx512", compiler, avx512, "AVX512BW"),
    ]


TARGETS = [
    *_native_targets("gcc"),
    *_native_targets("clang"),
    # No instruction set has this width here, so it takes the headers' portable branches.
    Target("gcc-portable", "gcc", ("-mavx2", "-mfma", "-DOM_BYTES=64"), "AVX2"),
    Target("gcc-arm", "aarch64-linux-gnu-gcc", ("-static",), emulator=("qemu-aarch64",)),
]


class Outcome(NamedTuple):
    values: Floats
    overflowed: NDArray[np.bool_]
    underflowed: NDArray[np.bool_]


class Harness:
    def __init__(self, target: Target, bits: int, folder: Path) -> None:
        self.target = target
        self.dtype = DTYPES[bits]
        self._program = target.compile(
            "harness.c", folder / f"{target.name}-{bits}", f"-DOPMILL_BITS={bits}"
        )

    def run(self, name: str, *arguments: ArrayLike) -> Outcome:
        count = np.broadcast(*arguments).size
        table = np.zeros((3, count), self.dtype)
        for row, argument in zip(table, arguments, strict=False):
            row[:] = argument
        command = [*self.target.emulator, str(self._program), name, str(count)]
        reply = subprocess.run(command, input=table.tobytes(), stdout=subprocess.PIPE, check=True)
        values = np.frombuffer(reply.stdout, self.dtype, count)
        flags = np.frombuffer(reply.stdout, np.uint8, offset=values.nbytes)
        return Outcome(values, flags & 1 != 0, flags & 2 != 0)

    def __call__(self, name: str, *arguments: ArrayLike) -> Floats:
        return self.run(name, *arguments).values
