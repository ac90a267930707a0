"""A formula's text as a syntax tree, within the limits on its size."""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

MAX_FORMULA_LENGTH = 10_000
MAX_FORMULA_DEPTH = 150


class FormulaError(Exception):
    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


@dataclass(frozen=True)
class Syntax:
    line: str
    """The formula on one line, each character in its place."""
    tree: ast.expr

    def offset(self, node: ast.expr | ast.keyword, *, end: bool = False) -> int:
        """Where `node` starts or ends in the formula. Python counts bytes, from the first token."""
        stripped = self.line.lstrip()
        count = (node.end_col_offset or 0) if end else node.col_offset
        return len(self.line) - len(stripped) + len(stripped.encode()[:count].decode())

    def operator_offset(self, node: ast.BinOp) -> int:
        rest = self.line[self.offset(node.left, end=True) :]
        return len(self.line) - len(rest.lstrip(" )"))

    def calls(self) -> list[tuple[str, int]]:
        """The name and offset of each call."""
        callees = (node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        return [(name.id, self.offset(name)) for name in callees if isinstance(name, ast.Name)]


@lru_cache(maxsize=1024)
def read_syntax(text: str) -> Syntax:
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"this formula is longer than the limit of {MAX_FORMULA_LENGTH:,} characters; "
            "split it with `let`"
        )
    line = re.sub(r"#.*|\s", lambda match: " " * len(match[0]), text)
    if not line.strip():
        raise FormulaError("the formula is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(line.strip(), mode="eval").body
    except SyntaxError as error:
        indent = len(line) - len(line.lstrip())
        offset = indent + error.offset - 1 if error.offset else len(line.rstrip())
        raise FormulaError(_explain(error, line), offset) from None
    except ValueError as error:
        raise FormulaError(f"cannot read this formula: {error}") from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    _check_depth(tree)
    return Syntax(line, tree)


def hides_code(joined: str, lines: str) -> bool:
    """Whether a comment took in more of the formula when its lines were joined.

    What follows a comment that was merely wrapped is prose, and does not parse.
    """
    kept, whole = (" ".join(re.sub("#.*", "", text).split()) for text in (joined, lines))
    if "#" not in joined or len(whole) <= len(kept):
        return False
    try:
        read_syntax(whole)
    except FormulaError:
        return False
    return True


_HINTS = (
    (r"^ *\w+ *=(?!=)", "name values under `let`, and compare with `==`"),
    (r"&&|\|\||!(?!=)", "write `and`, `or` and `not`"),
    (r"[²³]", "write a power as `** 2` or `** 3`"),
    (r"\?", "write `where(condition, a, b)`"),
    (r"(?<![\w.])[\d.]+ *(?![eE][-+]?\d)[^\W\d]|\) *[\w(]", "a product needs its `*`"),
    (r"(?<![<>=!])=(?!=)", "compare with `==`, and name values under `let`"),
)


def _explain(error: SyntaxError, line: str) -> str:
    message = f"cannot read this formula: {error.msg}"
    if "never closed" in error.msg:
        return f"{message} (inside YAML's {{braces}}, a formula with commas needs quotes)"
    hints = (hint for pattern, hint in _HINTS if re.search(pattern, line))
    return "; ".join([message, *hints][:2])


def _too_deep() -> FormulaError:
    return FormulaError(
        f"this formula nests deeper than the limit of {MAX_FORMULA_DEPTH}; split it with `let`"
    )


def _check_depth(tree: ast.expr) -> None:
    layer: list[ast.AST] = [tree]
    for _ in range(MAX_FORMULA_DEPTH + 1):
        layer = [child for node in layer for child in ast.iter_child_nodes(node)]
        if not layer:
            return
    raise _too_deep()
