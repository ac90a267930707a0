"""The jinja2 environment, and the filters that keep a spec's text from becoming code."""

from __future__ import annotations

import json
from functools import cache

import jinja2


def quoted(text: str) -> str:
    """A Python string literal, on one line."""
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def docstring_text(text: str) -> str:
    """Text that can stand between triple quotes."""
    escaped = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in escaped)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(quoted=quoted, docstring_text=docstring_text)
    return environment


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(values)
