"""Turning the slope of a `maximum` or a `minimum` into a choice by the order of its arguments."""

from __future__ import annotations

import math
from typing import NamedTuple

from opmill_codegen.algebra.graph import REDUCTIONS, Level, Node, apply, constant, rewrite, walk
from opmill_codegen.algebra.partials import partial
from opmill_codegen.algebra.simplify import ZERO, build, fold, is_condition
from opmill_codegen.model import OpSpec

_RELATIONS = ("greater", "less", "equal")
_SHARES_OF_GREATER = tuple(map(constant, (1, 0, 0.5, math.nan)))
_SHARES_OF_LESSER = tuple(map(constant, (0, 1, 0.5, math.nan)))

# Entries that depend on options take up the kernel's room for such values.
_MOST_TABLES_OF_OPTIONS = 8


class _Table(NamedTuple):
    pair: tuple[Node, ...]
    entries: tuple[Node, ...]
    """For each of `_RELATIONS` between the pair, and last for a NaN."""

    def lookup(self) -> Node:
        *entries, choice = self.entries
        for relation, entry in reversed(list(zip(_RELATIONS, entries, strict=True))):
            choice = build("where", apply(relation, *self.pair), entry, choice)
        return choice

    def by_one_of(self, pairs: set[tuple[Node, ...]]) -> _Table:
        """`-a` is above 0 just where `a` is below it, so the two can share their comparisons."""
        value, bound = self.pair
        mirror = fold("negative", value)
        if value.kind == "subtract" and (mirror, bound) not in pairs:
            mirror = fold("subtract", *value.args[::-1])
        if bound is not ZERO or (mirror, bound) not in pairs:
            return self
        greater, less, *rest = self.entries
        return _Table((mirror, bound), (less, greater, *rest))


def with_order_tables(gradient: Node, op: OpSpec) -> Node:
    """The same values. What varies only with such an order is worked out once for each order."""
    kinds = ("maximum", "minimum")
    extremes = [n for n in walk([op.forward]) if n.kind in kinds and n.level > Level.CALL]
    tables: dict[Node, _Table] = {}
    pairs: set[tuple[Node, ...]] = set()
    for extreme in extremes:
        for share, own in _shares(extreme).items():
            tables[share] = own.by_one_of(pairs)
            pairs.add(tables[share].pair)
    steady = Level.CALL if len(extremes) <= _MOST_TABLES_OF_OPTIONS else Level.CONSTANT
    nodes = walk([gradient], tables.__contains__)
    for node in nodes:
        if node not in tables and (table := _combined(node, tables, steady)):
            tables[node] = table
    lookups = {
        node: tables[node].lookup()
        for node in nodes
        if node in tables and node.kind != "heaviside" and not is_condition(node)
    }
    return rewrite([gradient], lookups)[gradient]


def _shares(extreme: Node) -> dict[Node, _Table]:
    """Its partials. A helper's were taken before its arguments had their final places."""
    greater = _Table(extreme.args, _SHARES_OF_GREATER)
    lesser = _Table(extreme.args, _SHARES_OF_LESSER)
    first, second = (greater, lesser) if extreme.kind == "maximum" else (lesser, greater)
    swapped = apply(extreme.kind, *reversed(extreme.args))
    return {
        partial(extreme, 0): first,
        partial(extreme, 1): second,
        partial(swapped, 0): second,
        partial(swapped, 1): first,
    }


def _combined(node: Node, tables: dict[Node, _Table], steady: Level) -> _Table | None:
    pairs = {tables[arg].pair if arg in tables else None for arg in node.args if arg.level > steady}
    if len(pairs) != 1 or node.kind in (*REDUCTIONS, "rare") or not (pair := pairs.pop()):
        return None
    columns = (tables[arg].entries if arg in tables else (arg,) * 4 for arg in node.args)
    return _Table(pair, tuple(build(node.kind, *args) for args in zip(*columns, strict=True)))
