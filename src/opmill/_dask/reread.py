"""Making an input's chunks again for a later pass, so that Dask need not hold them until then."""

from __future__ import annotations

import math
from typing import Any

import dask
import dask.array as da
from dask._task_spec import convert_legacy_graph
from dask.base import clone_key
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task
from dask.utils import parse_bytes

from opmill._dask.grid import Blocks, Grid

SETTING = "opmill.reread-above"
DEFAULT = "256 MiB"
# Dearer arrays are held. That also keeps the graph of a chain of ops from doubling at each one.
MOST_TASKS_PER_CHUNK = 8


def after(grid: Grid, earlier: Blocks, operands: list[Any], axes: tuple[int, ...]) -> list[Any]:
    """The operands of a pass that waits for `earlier`, which has merged chunks along `axes`."""
    gate = grid.fold(earlier, grid.axes, len)
    return [_remade(each, gate) if _is_worth_it(each, axes) else each for each in operands]


def _is_worth_it(operand: object, axes: tuple[int, ...]) -> bool:
    limit = dask.config.get(SETTING, DEFAULT)
    if limit is None or not isinstance(operand, Blocks):
        return False
    array = operand.array
    counts = zip(operand.axes, array.numblocks, strict=True)
    held = array.nbytes / math.prod(count for axis, count in counts if axis not in axes)
    return bool(
        held > parse_bytes(limit)
        and len(array.dask) <= MOST_TASKS_PER_CHUNK * array.npartitions
        # A copy of a task would not keep to the workers or resources that it was given.
        and not any(layer.annotations for layer in array.dask.layers.values())
    )


def _remade(operand: Blocks, gate: Blocks) -> Blocks:
    """Like `dask.graph_manipulation.bind`, which does not rename the dependencies of a Task."""
    array, seed = operand.array, gate.array.name
    nodes = convert_legacy_graph(dict(array.dask))
    # Data that is in the graph, or was persisted, cannot be made again.
    keys = {key: clone_key(key, seed) for key in nodes if not isinstance(nodes[key], DataNode)}
    if not all(key in keys for key in flatten(array.__dask_keys__())):
        return operand
    layer = {}
    for key, copy in keys.items():
        if keys.keys() & nodes[key].dependencies:
            layer[copy] = nodes[key].substitute(keys, key=copy)
        else:
            layer[copy] = Task(copy, _first, nodes[key], gate.at(()))
    name = clone_key(array.name, seed)
    graph = HighLevelGraph.from_collections(name, layer, [array, gate.array])
    return Blocks(da.Array(graph, name, array.chunks, meta=array), operand.axes)


def _first(value: object, gate: object) -> object:
    return value
