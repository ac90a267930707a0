"""Graphs as text, in the syntax of specs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import IntEnum
from itertools import count

from opmill_codegen.algebra.graph import Node, walk

_LONGEST_INLINE = 80
_LONGEST_REPEATED = 12


class _Binding(IntEnum):
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    POWER = 8
    ATOM = 9


_PREFIX = {"negative": ("-", _Binding.SIGN), "logical_not": ("not ", _Binding.NOT)}
_INFIX = {
    "logical_or": ("or", _Binding.OR),
    "logical_and": ("and", _Binding.AND),
    "less": ("<", _Binding.COMPARISON),
    "less_equal": ("<=", _Binding.COMPARISON),
    "greater": (">", _Binding.COMPARISON),
    "greater_equal": (">=", _Binding.COMPARISON),
    "equal": ("==", _Binding.COMPARISON),
    "not_equal": ("!=", _Binding.COMPARISON),
    "add": ("+", _Binding.SUM),
    "subtract": ("-", _Binding.SUM),
    "multiply": ("*", _Binding.PRODUCT),
    "divide": ("/", _Binding.PRODUCT),
    "power": ("**", _Binding.POWER),
}

_Text = tuple[str, _Binding]


def format_formula(node: Node, names: Mapping[Node, str]) -> str:
    """The formula on the last line, after a `name = ...` line for each named or shared value."""
    order = walk([node])
    uses = Counter(arg for step in order for arg in step.args)
    fresh = _fresh_names({*names.values(), *(step.name for step in order)})
    texts: dict[Node, _Text] = {}
    lines = []
    for step in order:
        texts[step] = _format(step, [texts[arg] for arg in step.args])
        text = texts[step][0]
        longest = _LONGEST_REPEATED if uses[step] > 1 else _LONGEST_INLINE
        if step.args and step is not node and (step in names or len(text) > longest):
            name = names.get(step) or next(fresh)
            lines.append(f"{name} = {text}")
            texts[step] = name, _Binding.ATOM
    return "\n".join([*lines, texts[node][0]])


def _fresh_names(taken: set[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"t{number}") not in taken)


def _format(node: Node, args: list[_Text]) -> _Text:
    if node.kind == "constant":
        text = "pi" if node.value == math.pi else repr(node.value).removesuffix(".0")
        return text, _Binding.SIGN if text.startswith("-") else _Binding.ATOM
    if node.kind == "symbol":
        return node.name, _Binding.ATOM
    if node.kind in _PREFIX:
        operator, binding = _PREFIX[node.kind]
        return operator + _operand(args[0], binding), binding
    if node.kind in _INFIX:
        operator, binding = _INFIX[node.kind]
        groups_left = binding not in (_Binding.COMPARISON, _Binding.POWER)
        left = _operand(args[0], binding if groups_left else binding + 1)
        return f"{left} {operator} {_operand(args[1], binding + 1)}", binding
    return f"{node.kind}({', '.join(text for text, _ in args)})", _Binding.ATOM


def _operand(operand: _Text, loosest: int) -> str:
    text, binding = operand
    return text if binding >= loosest else f"({text})"
