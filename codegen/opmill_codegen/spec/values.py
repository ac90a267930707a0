"""Reads one YAML value as the type that the format wants there."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Sequence
from typing import TypeVar

from opmill_codegen.spec.schema import NUMBER_PATTERN, RESERVED_NAMES, Schema
from opmill_codegen.spec.source import Problem, Problems, nearest, quote, suggest_or_list
from opmill_codegen.spec.tree import Item, Scalar, Series, Table

Choice = TypeVar("Choice", bound=str)

FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def is_null(item: Item | None) -> bool:
    return item is None or (isinstance(item, Scalar) and item.is_null)


def unexpected(item: Item, wanted: str) -> Problem:
    if isinstance(item, Scalar):
        found = quote(item.text) if item.text else "nothing"
    else:
        found = "a list" if isinstance(item, Series) else "a mapping"
    return Problem(item.place, f"expected {wanted}, but found {found}")


def read_scalar(item: Item, wanted: str) -> Scalar:
    if not isinstance(item, Scalar) or item.is_null:
        raise unexpected(item, wanted)
    return item


def read_table(item: Item, wanted: str = "a mapping") -> Table:
    if is_null(item):
        return Table(item.place)
    if not isinstance(item, Table):
        raise unexpected(item, wanted)
    return item


def read_series(item: Item, wanted: str) -> list[Item]:
    if is_null(item):
        return []
    if not isinstance(item, Series):
        raise unexpected(item, wanted)
    return item.items


def read_record(item: Item, schema: Schema, what: str, problems: Problems) -> dict[str, Item]:
    """The entries of a mapping with fixed keys. A misspelt key is reported, then read as meant."""
    known = schema["properties"]
    table = read_table(item, f"{what}, as a mapping with keys such as `{next(iter(known))}`")
    entries = {
        normal_name(name): value
        for name, value in table.values.items()
        if normal_name(name) in known
    }
    for name, key in table.keys.items():
        if normal_name(name) not in known:
            hint = suggest_or_list(name, known)
            problems.add(key.place, f"{what} has no key {quote(name)}{hint}")
            if meant := nearest(name, known):
                entries.setdefault(meant, table.values[name])
    for name in schema["required"]:
        if name not in entries:
            problems.add(item.place, f"{what} needs `{name}`")
    return entries


def read_choice(item: Item, choices: Sequence[Choice], what: str) -> Choice:
    text = read_scalar(item, f"one of {', '.join(choices)}").text
    for choice in choices:
        if text == choice:
            return choice
    raise Problem(item.place, f"unknown {what} {quote(text)}{suggest_or_list(text, choices)}")


def read_flag(item: Item) -> bool:
    text = read_scalar(item, "true or false").text.lower()
    if text not in FLAGS:
        raise unexpected(item, "true or false")
    return FLAGS[text]


def read_integer(item: Item, wanted: str = "an integer") -> int:
    text = read_scalar(item, wanted).text
    if not re.fullmatch(r"[-+]?[0-9]{1,19}", text) or not -(2**63) <= int(text) < 2**63:
        raise unexpected(item, wanted)
    return int(text)


def read_number(item: Item) -> float:
    text = read_scalar(item, "a number").text.strip()
    if not re.match(NUMBER_PATTERN, text):
        raise unexpected(item, "a number")
    return float(text.lower().replace(".inf", "inf").replace("_", ""))


def normal_name(text: str) -> str:
    """The form in which Python reads an identifier."""
    return unicodedata.normalize("NFKC", text)


def read_value_name(key: Scalar) -> str:
    name = normal_name(key.text)
    if not name.isidentifier():
        message = "is not a name: use letters, digits and `_`, and start with a letter"
        raise Problem(key.place, f"{quote(name)} {message}")
    if keyword.iskeyword(name) or name == "__debug__":
        raise Problem(key.place, f"`{name}` is a Python keyword; call it `{name}_`")
    if name in RESERVED_NAMES:
        hint = "; `loss: true` adds it by itself" if name in ("weights", "reduction") else ""
        raise Problem(key.place, f"the name `{name}` is reserved{hint}")
    return name
