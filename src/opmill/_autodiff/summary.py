"""A graph as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from opmill._autodiff.node import Link, Node

_HEADINGS = ("Name", "Kind", "Shape", "Dtype", "Inputs")


def summary_of(nodes: Sequence[Node], losses: Sequence[Node]) -> str:
    def shown(value: Any) -> str:
        if type(value) is Link:
            return nodes[value.position].name
        return f"array{value.shape}" if np.ndim(value) else str(value)

    rows = [_HEADINGS]
    for node in nodes:
        inputs = ", ".join(shown(each) for each in node._inputs if each is not None)
        rows.append((node.name, node.kind, str(node.shape), str(node.dtype), inputs))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    trained = sum(node.value.size for node in nodes if node.kind == "variable")
    names = ", ".join(node.name for node in losses) or "none"
    return "\n".join([*lines, "", f"Trained values: {trained}", f"Losses: {names}"])
