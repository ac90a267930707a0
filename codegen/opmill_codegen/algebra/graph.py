"""The expression graph. Nodes are interned, so equal sub-expressions are one object."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

Answer = TypeVar("Answer")

REDUCTIONS = ("sum", "max", "min", "prod")


class Level(IntEnum):
    """How often a value changes."""

    CONSTANT = 0
    CALL = 1
    ROW = 2
    ELEMENT = 3


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """`kind` is "constant", "symbol", one of `REDUCTIONS`, or a key of the primitive table."""

    kind: str
    args: tuple[Node, ...]
    level: Level
    depth: int
    """How many sweeps over the row must finish before this value is known."""
    name: str = ""
    value: float = 0.0


_interned: weakref.WeakValueDictionary[tuple[object, ...], Node] = weakref.WeakValueDictionary()
_interning = threading.Lock()


def _intern(node: Node) -> Node:
    key = (node.kind, node.args, node.level, node.name, node.value.hex())
    with _interning:
        return _interned.setdefault(key, node)


def constant(value: float) -> Node:
    return _intern(Node("constant", (), Level.CONSTANT, 0, value=float(value)))


def symbol(name: str, level: Level) -> Node:
    return _intern(Node("symbol", (), level, 0, name=name))


def apply(kind: str, *args: Node) -> Node:
    """A primitive or a reduction of `args`, exactly as given."""
    depth = max(arg.depth for arg in args)
    if kind in REDUCTIONS:
        return _intern(Node(kind, args, Level.ROW, depth + 1))
    return _intern(Node(kind, args, max(arg.level for arg in args), depth))


def both_orders(node: Node, kind: str) -> tuple[tuple[Node, ...], ...]:
    """Its two arguments either way round, if it is of this kind."""
    return (node.args, node.args[::-1]) if node.kind == kind else ()


ROW_SIZE = symbol("row_size", Level.CALL)
ROW_INDEX = symbol("row_index", Level.ELEMENT)


def walk(roots: Iterable[Node], stop: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """Every node under `roots`, arguments first. Nodes where `stop` holds count as leaves."""
    done: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, expanded = pending.pop()
        if node in done:
            continue
        if expanded or stop(node):
            done[node] = None
        else:
            pending.append((node, True))
            pending.extend((arg, False) for arg in reversed(node.args))
    return list(done)


def remembered(rule: Callable[[Node, list[Answer]], Answer]) -> Callable[[Node], Answer]:
    """A fact that is worked out once for each node. `rule` also gets its arguments' answers."""
    answers: weakref.WeakKeyDictionary[Node, Answer] = weakref.WeakKeyDictionary()

    def answer(root: Node) -> Answer:
        for node in walk([root], answers.__contains__):
            if node not in answers:
                answers[node] = rule(node, [answers[arg] for arg in node.args])
        return answers[root]

    return answer


def element_nodes(roots: Iterable[Node]) -> list[Node]:
    """The nodes under `roots` that vary along a row, without looking into reductions."""
    nodes = walk(roots, lambda node: node.level < Level.ELEMENT)
    return [node for node in nodes if node.level is Level.ELEMENT]


def rewrite(
    roots: Iterable[Node],
    replacements: Mapping[Node, Node],
    build: Callable[..., Node] = apply,
) -> dict[Node, Node]:
    """What each node under `roots` becomes once `replacements` are made."""
    images: dict[Node, Node] = {}
    for node in walk(roots, replacements.__contains__):
        if node in replacements:
            images[node] = replacements[node]
        elif node.args:
            images[node] = build(node.kind, *(images[arg] for arg in node.args))
        else:
            images[node] = node
    return images
