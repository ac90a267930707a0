"""The logarithm of a probability, as a call of the op that computes it directly.

The probability underflows long before its logarithm does, and rounds to 1 while that still has
all its digits. The direct form also spares each element a logarithm and a quotient.
"""

from __future__ import annotations

from collections.abc import Callable

from opmill_codegen.algebra.calls import (
    Call,
    Function,
    rebuild,
    transform,
    transform_with_names,
)
from opmill_codegen.algebra.complements import one_plus_erf, without_cancellation
from opmill_codegen.algebra.graph import Node
from opmill_codegen.algebra.simplify import ONE, as_multiple, fold

LogarithmFinder = Callable[[Node], Function | None]
"""Gives the function that takes a node's arguments, and returns the node's logarithm."""


def with_direct_logarithms(body: Node, names: dict[Node, str], find: LogarithmFinder) -> Node:
    """`names` gains the values that replace named ones."""

    def step(node: Node, args: list[Node]) -> Node:
        if node.kind in ("log", "log1p"):
            value = args[0] if node.kind == "log" else fold("add", ONE, args[0])
            if not isinstance(value, Call):
                value = transform(value, _as_one_tail)
            if value.kind in ("call", "ndtr") and (logarithm := find(value)):
                return logarithm(*value.args)
        return rebuild(node, args)

    return transform_with_names(body, step, names)


def _as_one_tail(node: Node, args: list[Node]) -> Node:
    """A single `ndtr`, if the node spells one out, or chooses between two."""
    image = without_cancellation(rebuild(node, args))
    if image.kind == "erfc":
        return one_plus_erf(fold("negative", *image.args))
    if image.kind == "where" and image.args[1].kind == image.args[2].kind == "ndtr":
        condition, chosen, other = image.args
        return fold("ndtr", fold("where", condition, *chosen.args, *other.args))
    coefficient, rest = as_multiple(image)
    return rest if coefficient == 1 and rest.kind == "ndtr" else image
