"""A value as `scale * core + offset`, where only the core varies."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from opmill_codegen.algebra.chain import plus
from opmill_codegen.algebra.graph import Node
from opmill_codegen.algebra.simplify import ONE, ZERO, fold, is_condition

_MOST_LAYERS = 6


class Affine(NamedTuple):
    core: Node
    scale: Node = ONE
    offset: Node = ZERO


class Variables(NamedTuple):
    """What a derivative is taken by."""

    varies: Callable[[Node], bool]
    is_closed: Callable[[Node], bool]
    """Whether a node's arguments are out of reach."""

    def lone_position(self, node: Node) -> int | None:
        """That of the only number among its arguments that varies."""
        positions = [
            at for at, arg in enumerate(node.args) if self.varies(arg) and not is_condition(arg)
        ]
        return positions[0] if len(positions) == 1 and not self.is_closed(node) else None


def layers(node: Node, variables: Variables) -> Iterator[Affine]:
    """The node itself, and then ever smaller cores."""
    layer: Affine | None = Affine(node)
    for _ in range(_MOST_LAYERS):
        if layer is None:
            return
        yield layer
        layer = _peeled(layer, variables)


def with_common_core(left: Node, right: Node, variables: Variables) -> tuple[Affine, Affine] | None:
    """The largest one, so that the offsets share no term."""
    rights = {layer.core: layer for layer in layers(right, variables)}
    lefts = (layer for layer in layers(left, variables) if layer.core in rights)
    return next(((layer, rights[layer.core]) for layer in lefts), None)


def _peeled(layer: Affine, variables: Variables) -> Affine | None:
    node, scale, offset = layer
    position = variables.lone_position(node)
    if position is None:
        return None
    core, other = node.args[position], node.args[position - 1]
    if node.kind == "negative":
        return Affine(core, fold("negative", scale), offset)
    if node.kind == "multiply" or (node.kind == "divide" and position == 0):
        return Affine(core, fold(node.kind, scale, other), offset)
    if node.kind not in ("add", "subtract"):
        return None
    scales = (scale, scale if node.kind == "add" else fold("negative", scale))
    return Affine(
        core, scales[position], plus(offset, fold("multiply", scales[position - 1], other))
    )
