"""What a graph means: its value, by NumPy."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from opmill_codegen.algebra.graph import REDUCTIONS, ROW_INDEX, ROW_SIZE, Node, walk
from opmill_codegen.algebra.primitives import PRIMITIVES

_IDENTITIES = {"sum": 0.0, "prod": 1.0, "max": -np.inf, "min": np.inf}


def evaluate(
    node: Node,
    values: Mapping[str, ArrayLike],
    axes: tuple[int, ...],
    shape: tuple[int, ...],
    dtype: DTypeLike = np.float64,
) -> NDArray[Any]:
    """The value of `node` (booleans for a condition), in a shape that broadcasts to `shape`.

    Row values, given and returned, keep the reduced axes as 1.
    """
    axes = tuple(sorted(axis % len(shape) for axis in axes))
    order, last_users = _order_of(node)
    known: dict[Node, NDArray[Any]] = {}
    with np.errstate(all="ignore"):
        for step in order:
            if step.args:
                known[step] = _compute(step.kind, [known[arg] for arg in step.args], axes, shape)
            else:
                leaf = _leaf(step, values, axes, shape)
                known[step] = leaf if leaf.dtype.kind in "iu" else leaf.astype(dtype, copy=False)
            for arg in step.args:
                if last_users[arg] is step:
                    known.pop(arg, None)
    return _real(known[node])


@lru_cache(32)
def _order_of(node: Node) -> tuple[list[Node], dict[Node, Node]]:
    order = walk([node])
    return order, {arg: step for step in order for arg in step.args}


def _real(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.float64) if array.dtype.kind in "iu" else array


def _leaf(
    node: Node, values: Mapping[str, ArrayLike], axes: tuple[int, ...], shape: tuple[int, ...]
) -> NDArray[Any]:
    if node.kind == "constant":
        return np.asarray(node.value)
    if node in (ROW_SIZE, ROW_INDEX):
        row_shape = [size if axis in axes else 1 for axis, size in enumerate(shape)]
        row_size = np.prod(row_shape, dtype=np.int64)
        return np.asarray(row_size) if node is ROW_SIZE else np.arange(row_size).reshape(row_shape)
    return np.asarray(values[node.name])


def _compute(
    kind: str, args: list[NDArray[Any]], axes: tuple[int, ...], shape: tuple[int, ...]
) -> NDArray[Any]:
    if kind in REDUCTIONS:
        elements = np.broadcast_to(_real(args[0]), shape)
        reduce = getattr(np, kind)
        return np.asarray(reduce(elements, axis=axes, keepdims=True, initial=_IDENTITIES[kind]))
    primitive = PRIMITIVES[kind]
    # Integers compare exactly, and are reals to everything else.
    operands = args if primitive.is_condition else map(_real, args)
    return np.asarray(primitive.numpy(*operands))
