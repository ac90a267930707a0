"""YAML as a tree of raw text with positions. The format, not YAML, decides what is a number."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from opmill_codegen.spec.source import Place, Problem, Problems, Source, quote

MAX_NESTING = 40
MAX_VALUES = 500_000

_NULLS = ("", "~", "null", "Null", "NULL")
_PASTING_SLIPS = (
    (r" *\t", "YAML does not allow a tab here; indent with spaces"),
    ("```", "this is a Markdown fence, not YAML; remove the line"),
)


@dataclass(eq=False)
class Item:
    place: Place


@dataclass(eq=False)
class Scalar(Item):
    text: str
    style: str
    """A quote, `|` or `>`, or empty for a plain scalar."""
    end: int

    @property
    def is_null(self) -> bool:
        return not self.style and self.text in _NULLS

    def as_written(self) -> str:
        """With the file's own line breaks and escapes, but no anchor, header or quotes."""
        written = self.place.source.text[self.place.index : self.end]
        return re.sub(r"""\A(?:&\S+\s+)?(?:[|>].*|["'])?|["']\Z""", "", written)

    def place_of(self, offset: int) -> Place:
        """Where a character of the text stands in the file. YAML changes only the spacing."""
        source, start = self.place.source, self.place.index
        if self.style in ("|", ">"):
            start = source.text.find("\n", start)
        elif self.style:
            start += 1
        preceding = len("".join(self.text[:offset].split()))
        if not self.text[offset:].strip():
            preceding -= 1
        for count, match in enumerate(re.compile(r"\S").finditer(source.text, start)):
            if count == preceding:
                return Place(source, match.start())
        return self.place


@dataclass(eq=False)
class Series(Item):
    items: list[Item] = field(default_factory=list)


@dataclass(eq=False)
class Table(Item):
    keys: dict[str, Scalar] = field(default_factory=dict)
    values: dict[str, Item] = field(default_factory=dict)


def read_tree(source: Source, problems: Problems) -> Item | None:
    """The file's one document, or None if it has none."""
    try:
        return _Composer(source, problems).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_problem(source, error) from None
    except yaml.reader.ReaderError as error:
        index = len(source.text.encode()[: error.position].decode(errors="ignore"))
        message = "a control character cannot stand in a spec; save the file as plain UTF-8 text"
        raise Problem(Place(source, index), message) from None


def _syntax_problem(source: Source, error: yaml.MarkedYAMLError) -> Problem:
    index = error.problem_mark.index if error.problem_mark else 0
    line = source.text[source.text.rfind("\n", 0, index) + 1 :].partition("\n")[0]
    for pattern, cause in _PASTING_SLIPS:
        if re.match(pattern, line):
            return Problem(Place(source, index), cause)
    if (stray := source.text.rfind(":\xa0", 0, index + 2)) >= 0:
        return Problem(Place(source, stray + 1), "this is a no-break space; YAML needs a plain one")
    message = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context}, from line {error.context_mark.line + 1})"
    if "mapping values" in message:
        message += "; check the indentation, and put quotes around text that holds `: `"
    return Problem(Place(source, index), message)


class _Composer:
    def __init__(self, source: Source, problems: Problems) -> None:
        self._source = source
        self._problems = problems
        self._events: Iterator[Any] = yaml.parse(source.text, Loader=yaml.CSafeLoader)
        self._anchors: dict[str, tuple[Item, int]] = {}
        self._size = 0

    def document(self) -> Item | None:
        root = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            item = self._item(event, 0)
            if isinstance(item, Scalar) and item.is_null:
                continue
            if root is not None:
                raise Problem(item.place, "a spec file is one YAML document; remove the `---`")
            root = item
        return root

    def _item(self, event: Any, depth: int) -> Item:
        place, end = Place(self._source, event.start_mark.index), event.end_mark.index
        if depth > MAX_NESTING:
            raise Problem(place, f"this nests deeper than the limit of {MAX_NESTING} levels")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", place)
        if event.tag:
            self._problems.add(place, "a spec has no YAML tags; put quotes around this text")
        size_before = self._size
        item: Item
        if isinstance(event, yaml.ScalarEvent):
            item = Scalar(place, event.value, event.style or "", end)
            self._grow(1 + len(event.value) // 10, place)
        else:
            self._grow(1, place)
            children = self._children(depth + 1)
            is_series = isinstance(event, yaml.SequenceStartEvent)
            item = Series(place, children) if is_series else self._table(place, children)
        if event.anchor:
            self._anchors[event.anchor] = item, self._size - size_before
        return item

    def _children(self, depth: int) -> list[Item]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._item(event, depth))
        return children

    def _alias(self, anchor: str, place: Place) -> Item:
        if anchor not in self._anchors:
            raise Problem(place, f"no anchor {quote('&' + anchor)} is complete before this alias")
        item, size = self._anchors[anchor]
        self._grow(size, place)
        return item

    def _grow(self, count: int, place: Place) -> None:
        self._size += count
        if self._size > MAX_VALUES:
            message = (
                f"with its aliases written out, this passes the limit of {MAX_VALUES:,} values"
            )
            raise Problem(place, message)

    def _table(self, place: Place, children: list[Item]) -> Table:
        table = Table(place)
        inherited: list[Item] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                self._problems.add(key.place, "a key must be a name")
            elif key.text == "<<":
                inherited += value.items if isinstance(value, Series) else [value]
            elif key.text in table.keys:
                first = table.keys[key.text].place.location.line
                self._problems.add(key.place, f"{quote(key.text)} is repeated from line {first}")
            else:
                table.keys[key.text], table.values[key.text] = key, value
        for base in inherited:
            self._merge(table, base)
        return table

    def _merge(self, table: Table, base: Item) -> None:
        if not isinstance(base, Table):
            self._problems.add(base.place, "`<<` merges only mappings")
            return
        table.keys = base.keys | table.keys
        table.values = base.values | table.values
