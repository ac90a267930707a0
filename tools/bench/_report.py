"""Markdown tables, and their place in the docs."""

import math
import platform
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from . import _process
from ._race import Result

PAGE = Path(__file__).parents[2] / "docs" / "speed.md"
ABSENT = "-"
FAILED = "failed"
_LIBRARIES = ("opmill", "numpy", "torch", "jax", "numba")


@dataclass(frozen=True)
class Report:
    text: str
    results: list[Result]

    @property
    def failed(self) -> bool:
        return any(result.failed for result in self.results)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table that is also aligned as plain text: labels first, then figures."""
    lines = [header, *rows]
    first, *others = (max(4, *map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    return "\n".join(
        "| " + " | ".join([label.ljust(first), *map(str.rjust, cells, others)]) + " |"
        for label, *cells in lines
    )


def figure(value: float | None) -> str:
    """Three significant digits, without an exponent."""
    if value is None:
        return ABSENT
    decimals = 2 - math.floor(math.log10(value))
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def microseconds(result: Result, name: str) -> str:
    if name not in result.seconds:
        return FAILED if name in result.failed else ABSENT
    return figure(result.seconds[name] * 1e6)


def geometric_mean(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(known) if known else None


def time_ratios(results: list[Result], titles: dict[str, str], subject: str) -> str:
    """Each entrant's time, and the subject's time as a multiple of each other's."""
    others = [name for name in titles if name != subject]
    header = [
        "Case",
        *(f"{title}, µs" for title in titles.values()),
        *(f"{titles[subject]} / {titles[name]}" for name in others),
    ]
    rows = [
        [
            str(result.case),
            *(microseconds(result, name) for name in titles),
            *(figure(result.ratio(subject, name)) for name in others),
        ]
        for result in results
    ]
    return markdown(header, rows)


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    installed = {each.name: each.version for each in distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in _LIBRARIES if name in installed)
    cpu = models[0] if models else platform.machine()
    return f"{cpu}, {_process.cpu_count()} threads. Python {platform.python_version()}, {versions}."


def around_section(page: str, name: str) -> tuple[str, str]:
    """The text up to and from the section's markers, both included."""
    opening, closing = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    before, _, rest = page.partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise LookupError(f"{PAGE.name} needs {opening} and, after it, {closing}")
    return before + opening, closing + after


def write_section(name: str, text: str) -> None:
    before, after = around_section(PAGE.read_text("utf-8"), name)
    PAGE.write_text(f"{before}\n{text}\n{after}", "utf-8")
