"""A spec file's text, and problems that point into it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from opmill._errors import SpecError
from opmill._spec_files import read_spec
from opmill_codegen.model import Location

MAX_PROBLEMS = 50
_SHOWN_WIDTH = 120


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    text: str

    def locate(self, index: int) -> Location:
        line_start = self.text.rfind("\n", 0, index) + 1
        return Location(str(self.path), self.text.count("\n", 0, index) + 1, index - line_start + 1)


@dataclass(frozen=True)
class Place:
    source: Source
    index: int

    @property
    def location(self) -> Location:
        return self.source.locate(self.index)

    def __str__(self) -> str:
        location = self.location
        return f"{location.file}:{location.line}:{location.column}"

    def excerpt(self) -> str:
        location = self.location
        line = self.source.text.split("\n")[location.line - 1]
        start = max(0, location.column - _SHOWN_WIDTH + 20)
        shown = "".join(c if c.isprintable() else " " for c in line[start : start + _SHOWN_WIDTH])
        return f"    {shown.rstrip()}\n    {' ' * (location.column - 1 - start)}^"


class Problem(Exception):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


class AlreadyReported(Exception):
    """Abandons work that rests on something with a problem of its own."""


@dataclass
class Problems:
    """Collects problems, so that they can all be reported together."""

    failures: int = 0
    """How often work was abandoned."""
    _found: dict[tuple[Place, str], None] = field(default_factory=dict)

    def add(self, place: Place, message: str) -> None:
        self.failures += 1
        self._found[place, message] = None
        if len(self._found) == MAX_PROBLEMS:
            raise SpecError(f"{self._report()}\nstopped after {MAX_PROBLEMS} problems")

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            self.add(problem.place, str(problem))
        except AlreadyReported:
            self.failures += 1

    def raise_any(self) -> None:
        if self._found:
            raise SpecError(self._report())

    def _report(self) -> str:
        found = sorted(self._found, key=lambda entry: (entry[0].source.path, entry[0].index))
        return "\n".join(f"{place}: {message}\n{place.excerpt()}" for place, message in found)


def read_source(path: Path) -> Source:
    return Source(path, read_spec(path))


def quote(text: str) -> str:
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def nearest(name: str, known: Iterable[str]) -> str | None:
    matches = difflib.get_close_matches(name[:100].lower(), list(known), n=1, cutoff=0.7)
    return matches[0] if matches else None


def suggest(name: str, known: Iterable[str], *, otherwise: str = "") -> str:
    """The end of a message about an unknown `name`."""
    meant = nearest(name, known)
    return f"; did you mean `{meant}`?" if meant else otherwise


def suggest_or_list(name: str, known: Iterable[str]) -> str:
    choices = list(known)
    return suggest(name, choices, otherwise=f"; the choices are {', '.join(choices)}")
