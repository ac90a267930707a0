"""A model that is built first, by name, and run later."""

from __future__ import annotations

import difflib
import functools
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from opmill import ops
from opmill._autodiff import functions
from opmill._autodiff.node import Node
from opmill._autodiff.primitive import Form, check_dtype
from opmill._autodiff.summary import summary_of
from opmill._autodiff.trees import float_array, leaves_of, with_leaves
from opmill._autodiff.wrt import Choice
from opmill._intake import plain_array

Feeds = Mapping[Any, Any]
"""Placeholders, or their names, to arrays."""


class Graph:
    """Named values and the ops between them. Each node is checked as it is made."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._names: dict[str, Node] = {}
        self._automatic: dict[int, Node] = {}
        self._marked: dict[int, Node] = {}

    def placeholder(
        self, name: str | None, shape: Sequence[int | None], dtype: Any = "float32"
    ) -> Node:
        """An input that each run is fed. None in `shape` stands for any size."""
        what = f"placeholder {name!r}"
        if not isinstance(shape, tuple | list) or not all(map(_is_size, shape)):
            raise ValueError(f"{what}: shape is {shape!r}; it must be a tuple of sizes and Nones")
        sizes = tuple(None if size is None else int(size) for size in shape)
        check_dtype(what, np.dtype(dtype))
        return self._add(Node(self, "placeholder", Form(sizes, _native(dtype))), name)

    def variable(self, name: str | None, value: Any) -> Node:
        """A copy of an array of floats, which `gradients` differentiates by."""
        array = plain_array("variable", repr(name), value)
        if not hasattr(value, "dtype") and array.dtype.kind in "iu":
            array = array.astype(np.float64)
        return self._store("variable", name, float_array("variable", repr(name), array))

    def constant(self, name: Any, value: Any = None) -> Node:
        """A copy of an array, which is not trained. The name may be left out."""
        if value is None and not isinstance(name, str):
            name, value = None, name
        array = plain_array("constant", repr(name), value)
        check_dtype(f"constant {name!r}", array.dtype)
        return self._store("constant", name, array)

    def __getitem__(self, name: str) -> Node:
        if name not in self._names:
            near = difflib.get_close_matches(str(name), self._names, 1)
            advice = f"; did you mean {near[0]!r}?" if near else ""
            raise KeyError(f"the graph has no node named {name!r}{advice}")
        return self._names[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return (node.name for node in self._nodes)

    def run(self, feeds: Feeds, outputs: Any, *more: Any) -> Any:
        """The value of a node, given by name or itself. Only what it needs is fed and computed.

        Several nodes, or a dict, list or tuple of them, give values in the same structure.
        """
        wanted = (outputs, *more) if more else outputs
        targets = [self._find(each) for each, _ in leaves_of(wanted)]
        values = self._evaluate(self._fed(feeds), targets)
        return with_leaves(wanted, (each.copy() if each.ndim else each[()] for each in values))

    def gradients(self, feeds: Feeds | None = None, wrt: Any = None) -> dict[str, Any]:
        """The loss's gradient for each variable by name, or for the inputs that `wrt` lists."""
        return self.value_and_gradients(feeds, wrt)[1]

    def value_and_gradients(
        self, feeds: Feeds | None = None, wrt: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        """The sum of the losses, and what `gradients` gives."""
        losses, fed = self._losses(), self._fed(feeds or {})
        chosen = [node for node in self._nodes if node.kind == "variable"]
        if wrt is not None:
            chosen = [self._find(each) for each, _ in leaves_of(wrt)]

        def gradients(inputs: dict[str, Any]) -> Any:
            known = fed | {self._names[name]._position: value for name, value in inputs.items()}
            terms = [ops.sum(each) if each.ndim else each for each in self._evaluate(known, losses)]
            return functools.reduce(ops.add, terms)

        values = {node.name: _input_value(node, fed) for node in chosen}
        return functions.value_and_grad(Choice(gradients, 0), (values,), {}, guard=False)

    def summary(self) -> str:
        """A table of the nodes, and the losses."""
        return summary_of(self._nodes, list((self._marked or self._automatic).values()))

    @functools.cached_property
    def _copies(self) -> dict[int, Any]:
        """Of the plain arrays that nodes read. An older pickle lacks it."""
        return {}

    def _add(self, node: Node, name: str | None) -> Node:
        node._position = len(self._nodes)
        if name is None:
            name = f"{node.kind}:{node._position}"
            while name in self._names:
                name += "'"
        self._rename(node, name)
        self._nodes.append(node)
        return node

    def _store(self, kind: str, name: str | None, array: Any) -> Node:
        node = Node(self, kind, Form(array.shape, _native(array.dtype)))
        node._value = array.astype(node.dtype)
        return self._add(node, name)

    def _rename(self, node: Node, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a node's name is {name!r}; it must be a string that is not empty")
        if self._names.setdefault(name, node) is not node:
            stays = f"; this loss still counts, as {node.name!r}, unless another is marked"
            raise ValueError(
                f"the graph already has a node named {name!r}; names are unique"
                + (stays if node._position in self._automatic and not self._marked else "")
            )
        if node.name != name:
            self._names.pop(node.name, None)
            node._name = name

    def _find(self, key: Any) -> Node:
        if not isinstance(key, Node):
            return self[key]
        if key.graph is not self:
            raise ValueError(f"the node {key.name!r} belongs to another graph")
        return key

    def _fed(self, feeds: Feeds) -> dict[int, Any]:
        if not isinstance(feeds, Mapping):
            raise TypeError(f"feeds is of type {type(feeds).__name__}; it must be a dict")
        fed = {}
        for key, value in feeds.items():
            node = self._find(key)
            if node.kind != "placeholder":
                raise ValueError(f"{node.name!r} cannot be fed, as it is not a placeholder")
            fed[node._position] = node._conformed(value, f"the feed {node.name!r}")
        return fed

    def _losses(self) -> list[Node]:
        if self._marked:
            return list(self._marked.values())
        if not self._automatic:
            raise ValueError(
                "the graph has no loss; use a loss op, or call mark_as_loss() on a node"
            )
        for node in self._nodes:
            for source in filter(self._automatic.__contains__, node._sources):
                raise ValueError(
                    f"the loss {self._nodes[source].name!r} feeds {node.name!r}, so what to "
                    "differentiate is unclear; call mark_as_loss() on the total"
                )
        return list(self._automatic.values())

    def _evaluate(self, known: dict[int, Any], targets: list[Node]) -> list[Any]:
        last_uses = self._last_uses(targets)
        needed = [self._nodes[position] for position in sorted(last_uses)]
        values = {n._position: _input_value(n, known) for n in needed if n._step is None}
        for node in needed:
            if node._step is not None:
                values[node._position] = node._compute(values)
                for source in node._sources:
                    if last_uses[source] == node._position:
                        values.pop(source, None)
        return [values[node._position] for node in targets]

    def _last_uses(self, targets: list[Node]) -> dict[int, int | None]:
        """For each node that the targets need, the last one to read it. None for a target."""
        last_uses: dict[int, int | None] = {node._position: None for node in targets}
        for position in range(max(last_uses, default=-1), -1, -1):
            if position in last_uses:
                for source in self._nodes[position]._sources:
                    last_uses.setdefault(source, position)
        return last_uses


def _input_value(node: Node, known: dict[int, Any]) -> Any:
    value = known.get(node._position, node._value)
    if value is not None:
        return value
    if node.kind != "placeholder":
        raise ValueError(f"wrt names {node.name!r}, which is computed; it must name inputs")
    raise ValueError(
        f"the placeholder {node.name!r} needs a feed, of shape {node.shape} and dtype {node.dtype}"
    )


def _is_size(size: object) -> bool:
    return size is None or (isinstance(size, numbers.Integral) and int(size) >= 0)


def _native(dtype: Any) -> np.dtype[Any]:
    native: np.dtype[Any] = np.dtype(np.dtype(dtype).type)
    return native
