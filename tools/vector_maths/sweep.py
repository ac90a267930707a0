"""The error of the one-argument functions over every float32, through sweep.c."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

from .harness import Target

EVERY_PATTERN = [(0, 0xFFFFFFFF)]

# For functions with another name in libm, or a smaller domain: that name, and its bit patterns.
VARIANTS = {
    **{
        f"arc{name}": (f"a{name}", EVERY_PATTERN)
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "exp_nonpositive": ("exp", [(0, 0), (0x7F800001, 0xFFFFFFFF)]),
    "expm1_small": ("expm1", [(0, 0x3F000000), (0x7F800001, 0xBF000000)]),
    "log1p_unit": ("log1p", [(0, 0x3F800000), (0x7F800001, 0x80000000)]),
    **{name: (name, [(0, 0x80000000)]) for name in ("lgamma", "digamma", "trigamma")},
}


class Candidate(ctypes.Structure):
    _fields_ = (
        ("apply", ctypes.c_void_p),
        ("worst_error", ctypes.c_double),
        ("worst_argument", ctypes.c_float),
        ("wrong_flags", ctypes.c_long),
    )


def _load(target: Target, source: str, folder: Path) -> ctypes.CDLL:
    output = folder / f"{target.name}-{source}.so"
    return ctypes.CDLL(str(target.compile(source, output, "-shared", "-fPIC", "-DOPMILL_BITS=32")))


class Sweeper:
    """Sweeps several targets at once, since the reference costs more than they do."""

    def __init__(self, targets: Sequence[Target], folder: Path) -> None:
        self._sweeper = _load(targets[0], "sweep.c", folder)
        self._libraries = [_load(target, "harness.c", folder) for target in targets]

    def __call__(self, name: str, step: int) -> list[Candidate]:
        reference, stretches = VARIANTS.get(name, (name, EVERY_PATTERN))
        candidates = (Candidate * len(self._libraries))()
        for candidate, library in zip(candidates, self._libraries, strict=True):
            candidate.apply = ctypes.cast(library[f"apply_{name}"], ctypes.c_void_p)
        for first, last in stretches:
            bounds = map(ctypes.c_int64, (first, last, step))
            self._sweeper.sweep(self._sweeper[reference], candidates, len(candidates), *bounds)
        return list(candidates)
