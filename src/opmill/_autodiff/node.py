"""One value of a graph: an input, or a step that can be replayed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from opmill._autodiff.array_like import ArrayLike, Method
from opmill._autodiff.inspection import Pointwise
from opmill._autodiff.primitive import Form, Primitive, Sizes, Symbolic
from opmill._autodiff.rules import no_out
from opmill._autodiff.sizes import agree, op_form
from opmill._autodiff.snapshots import shared_copy
from opmill._intake import plain_arguments, plain_array
from opmill._op import Op
from opmill._signature import Arguments, Array

if TYPE_CHECKING:
    from opmill._autodiff.graph import Graph

_KEEP_INTEGERS = {np.add, np.subtract, np.multiply, np.negative, np.maximum, np.minimum}


class Link(NamedTuple):
    """An input that is another node. As a number, it lets a deep graph be freed and pickled."""

    position: int


@dataclass(frozen=True)
class OpStep:
    op: Op
    options: tuple[Any, ...]

    def __call__(self, *inputs: Any) -> Any:
        return self.op.call(inputs, *self.options)


class Node(ArrayLike):
    """Ops, operators and NumPy's functions make new nodes from it, and compute nothing."""

    def __init__(
        self,
        graph: Graph,
        kind: str,
        form: Form,
        step: Callable[..., Any] | None = None,
        inputs: tuple[Any, ...] = (),
    ) -> None:
        """`kind` is "placeholder", "variable", "constant", or the name of the step."""
        self.graph, self.kind = graph, kind
        self._form, self._step, self._inputs = form, step, inputs
        self._sources = [each.position for each in inputs if type(each) is Link]
        self._value: Array | None = None
        self._name, self._position = "", -1

    @property
    def name(self) -> str:
        return self._name

    @property
    def shape(self) -> Sizes:
        return self._form.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._form.dtype

    @property
    def value(self) -> Array:
        """A variable's or a constant's array. Assigning copies, and keeps the shape and dtype."""
        return self._stored()

    @value.setter
    def value(self, value: Any) -> None:
        if value is not self._stored():
            self._value = self._conformed(value, f"the new value of {self.name!r}").copy()

    def named(self, name: str) -> Node:
        self.graph._rename(self, name)
        return self

    def mark_as_loss(self) -> Node:
        """Make this a term of what `gradients` differentiates, in place of the automatic losses."""
        if self.dtype.kind != "f":
            raise TypeError(f"{self.name!r} has dtype {self.dtype}, but a loss must be a float")
        self.graph._marked[self._position] = self
        return self

    def __repr__(self) -> str:
        return f"<Node {self.name!r}: {self.kind}, shape {self.shape}, {self.dtype}>"

    def __bool__(self) -> NoReturn:
        self._refuse("True or False")

    def _refuse(self, attempt: str) -> NoReturn:
        raise TypeError(
            f"the node {self.name!r} cannot become {attempt}, as it only describes a value; get "
            "that from graph.run, choose with np.where, and join a list of nodes with np.stack"
        )

    def _stored(self) -> Array:
        if self._value is None:
            raise AttributeError(
                f"{self.name!r} is no variable or constant, and holds no value; use graph.run"
            )
        return self._value

    def _conformed(self, value: Any, what: str) -> Any:
        """`value` in this node's dtype, if it has this node's shape."""
        array: Any = value if isinstance(value, Symbolic) else plain_array("graph", what, value)
        sizes = zip(array.shape, self.shape, strict=True)
        if array.ndim != self.ndim or not all(map(agree, sizes)):
            raise ValueError(f"{what} has shape {array.shape}; it must have shape {self.shape}")
        if array.dtype == self.dtype:
            return array
        are_integers = array.dtype.kind in "iu" and self.dtype.kind in "iu"
        if not (are_integers or np.can_cast(array.dtype, self.dtype, "same_kind")):
            raise TypeError(f"{what} has dtype {array.dtype}; it must have dtype {self.dtype}")
        converted = array.astype(self.dtype)
        if are_integers and (converted != array).any():
            raise ValueError(f"{what} has values that do not fit {self.dtype}")
        return converted

    def _compute(self, values: dict[int, Any]) -> Any:
        assert self._step is not None
        inputs = [values[each.position] if type(each) is Link else each for each in self._inputs]
        try:
            return self._step(*inputs)
        except (ValueError, TypeError, IndexError) as error:
            error.add_note(f"This happened in the node {self.name!r}.")
            raise

    def __opmill_call__(self, op: Op, arguments: Arguments) -> Node:
        if arguments.out is not None:
            raise no_out(op.signature.name)
        numbers = tuple(0.0 if isinstance(each, Symbolic) else each for each in arguments.inputs)
        plain = plain_arguments(op.signature, arguments._replace(inputs=numbers))
        inputs = [
            given if isinstance(given, Symbolic) else converted
            for given, converted in zip(arguments.inputs, plain.inputs, strict=True)
        ]
        form = op_form(op, plain._replace(inputs=tuple(inputs)))
        node = self._follow(op.signature.name, form, OpStep(op, plain[1:]), inputs)
        if op.signature.loss:
            self.graph._automatic[node._position] = node
        return node

    def _record(self, primitive: Primitive, inputs: Sequence[Any]) -> Node:
        inputs = [
            each if isinstance(each, Symbolic) else primitive.constant(each) for each in inputs
        ]
        return self._follow(primitive.name, primitive.infer(*inputs), primitive, inputs)

    def _operate(self, ufunc: np.ufunc, rule: Method, inputs: tuple[Any, ...]) -> Any:
        # Ops give floats, but arithmetic on labels and indices should leave them integers.
        if ufunc in _KEEP_INTEGERS and all(map(_is_integer, inputs)):
            return Pointwise(ufunc.__name__, ufunc)(*inputs)
        return rule(*inputs)

    def _follow(self, kind: str, form: Form, step: Method, inputs: Sequence[Any]) -> Node:
        node = Node(self.graph, kind, form, step, tuple(map(self._as_input, inputs)))
        return self.graph._add(node, None)

    def _as_input(self, value: Any) -> Any:
        if not isinstance(value, Symbolic):
            is_array = isinstance(value, np.ndarray)
            return shared_copy(value, self.graph._copies) if is_array else value
        if not (isinstance(value, Node) and value.graph is self.graph):
            raise ValueError(f"{value!r} does not belong to the graph of {self.name!r}")
        return Link(value._position)


def _is_integer(value: Any) -> bool:
    array: Any = value if isinstance(value, Symbolic) else np.asarray(value)
    return bool(array.dtype.kind in "iu")
