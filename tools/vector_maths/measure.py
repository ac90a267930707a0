"""Prints the largest error of each vectorised function: `python -m tools.vector_maths.measure`."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .harness import TARGETS, Harness, Target
from .sample import EXACT, draw
from .sweep import Sweeper


def limit_in_ulp(name: str) -> int:
    """ndtr has one plain rational factor, where erfc spends a division on damping its error.

    The trigonometric functions keep to the bound of libm's, which some fall back on.
    """
    if name.removeprefix("arc") in ("sin", "cos", "tan"):
        return 1
    return 8 if name == "ndtr" else 4


@dataclass(frozen=True)
class Finding:
    error: float
    wrong_flags: int

    def passes(self, name: str) -> bool:
        return self.error <= limit_in_ulp(name) and not self.wrong_flags

    def __str__(self) -> str:
        return f"{self.error:.2f}" + (" (wrong overflow flag)" if self.wrong_flags else "")


class Meter:
    def __init__(self, targets: Sequence[Target], folder: Path, step: int, samples: int) -> None:
        self._step = step
        self._samples = samples
        self._sweeper = Sweeper(targets, folder)
        self._harnesses = {
            bits: [Harness(target, bits, folder) for target in targets] for bits in (32, 64)
        }

    def __call__(self, name: str) -> list[Finding]:
        single = self._sampled(name, 32) if name == "power" else self._swept(name)
        return single + self._sampled(name, 64)

    def _swept(self, name: str) -> list[Finding]:
        return [Finding(it.worst_error, it.wrong_flags) for it in self._sweeper(name, self._step)]

    def _sampled(self, name: str, bits: int) -> list[Finding]:
        sample = draw(name, bits, self._samples)
        runs = (harness.run(name, *sample.arguments) for harness in self._harnesses[bits])
        return [
            Finding(sample.errors(found).max(), np.sum(overflowed != np.isinf(sample.rounded)))
            for found, overflowed, _ in runs
        ]


def parse_arguments() -> argparse.Namespace:
    native = [target.name for target in TARGETS if target.runs and not target.emulator]
    default = [name for name in native if name.startswith(("gcc-baseline", "gcc-avx"))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", nargs="+", choices=EXACT, default=list(EXACT))
    parser.add_argument("--targets", nargs="+", choices=native, default=default)
    parser.add_argument("--step", type=int, default=1, help="visit every STEP-th float32")
    parser.add_argument("--samples", type=int, default=200_000, help="points against mpmath")
    return parser.parse_args()


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> int:
    options = parse_arguments()
    targets = [target for target in TARGETS if target.name in options.targets]
    columns = [f"float{bits}, {target.name}" for bits in (32, 64) for target in targets]
    print_row("Function", *columns)
    print_row("---", *["---:"] * len(columns))
    passed = True
    with TemporaryDirectory() as folder:
        meter = Meter(targets, Path(folder), options.step, options.samples)
        for name in options.functions:
            row = meter(name)
            print_row(f"`{name}`", *row)
            passed &= all(finding.passes(name) for finding in row)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
