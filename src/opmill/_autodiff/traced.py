"""The value that a function sees in place of an array that is being differentiated."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from opmill._autodiff.array_like import ArrayLike, Method
from opmill._autodiff.numpy_rules import ufunc_rule
from opmill._autodiff.primitive import Detach, Primitive, Pullback, Symbolic
from opmill._autodiff.rules import no_out
from opmill._autodiff.sizes import stand_in
from opmill._autodiff.tape import AllAtOnce, Sources, Tape
from opmill._call import Call
from opmill._foresight import foresee
from opmill._intake import is_lazy
from opmill._op import Op, op_behind
from opmill._signature import Arguments, Shape
from opmill._single import nested_gradient

_MANY = 2**14
_ARITHMETIC: dict[np.ufunc, Op | None] = {
    ufunc: op_behind(ufunc_rule(ufunc))
    for ufunc in (np.add, np.subtract, np.multiply, np.divide, np.power, np.square, np.negative)
}
"""Operators go straight to their ops, and keep Python numbers as they are."""


class EscapeError(TypeError):
    """A traced value was about to lose its gradient."""


def _in_place(operation: Callable[[Any, Any], Any]) -> Method:
    return lambda self, other: self._become(operation(self, other))


class TracedArray(ArrayLike):
    """A value and its position on a tape. A Python float stays one, and so adapts to arrays."""

    __slots__ = ("__weakref__", "_position", "_tape", "_value", "_views")
    __opmill_traced__ = True

    def __init__(self, tape: Tape, position: int, value: Any) -> None:
        self._tape: Tape | None = tape
        self._position, self._value = position, value
        self._views: list[weakref.ref[TracedArray]] | None = None

    @property
    def shape(self) -> Shape:
        return getattr(self._value, "shape", ())

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.asarray(self._value).dtype

    def __repr__(self) -> str:
        return f"TracedArray({self._value!r})"

    def __format__(self, spec: str) -> str:
        return format(self._value, spec)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __deepcopy__(self, memo: object = None) -> Any:
        return self.copy()

    __copy__ = __deepcopy__

    def __reduce__(self) -> NoReturn:
        self._refuse("a pickle")

    def _refuse(self, attempt: str) -> NoReturn:
        raise EscapeError(
            f"a traced value cannot become {attempt}, as that would drop its gradient; compute "
            "with opmill.ops or NumPy's functions, join a list of traced values with np.stack, "
            "give @ an array rather than a table or a sparse matrix, or "
            "drop the gradient on purpose with opmill.stop_gradient(x)"
        )

    def __opmill_call__(self, op: Op, arguments: tuple[Any, ...]) -> TracedArray:
        inputs, attrs, axis, keepdims, reduction, out = arguments
        if out is not None:
            raise no_out(op.signature.name)
        tape, values, sources = self._unwrap(inputs)
        plan = op.find_plan(values, attrs, axis, keepdims, reduction)
        if plan is None:
            call = _prepare(op, Arguments(values, attrs, axis, keepdims, reduction, None))
        else:
            call = Call(plan, values, attrs)
        foresight = foresee(call, dict(sources)) if call.plan.is_total else None
        result = np.asarray(foresight.value if foresight else call.value_before_gradient())
        pullback = partial(foresight.gradient, call) if foresight else _pullback(call, sources)
        if len(sources) < len(values) or call.plan.size > _MANY:
            _keep_inputs(tape, call, sources)
        return TracedArray(tape, tape.add(pullback, sources), result)

    def _operate(self, ufunc: np.ufunc, rule: Method, inputs: tuple[Any, ...]) -> Any:
        op = _ARITHMETIC.get(ufunc)
        if op is None:
            return rule(*inputs)
        result = self.__opmill_call__(op, (inputs, (), (), False, None, None))
        if type(self._value) is float and all(map(_is_python_number, inputs)):
            result._value = float(result._value)
        return result

    def _unwrap(self, inputs: Sequence[Any]) -> tuple[Tape, tuple[Any, ...], Sources]:
        tape = self._open_tape()
        values, sources = list(inputs), []
        for number, value in enumerate(inputs):
            if type(value) is TracedArray:
                values[number] = value._value
                position = value._position if value._tape is tape else value.position_on(tape)
                sources.append((number, position))
            elif isinstance(value, Symbolic):
                raise TypeError("a graph's node and a traced value cannot be used together")
        return tape, tuple(values), sources

    def _record(self, primitive: Primitive, inputs: Sequence[Any]) -> Any:
        if type(primitive) is Detach and self._tape:
            return primitive(self._value)
        tape, values, sources = self._unwrap(inputs)
        arrays = list(values)
        for number, given in enumerate(inputs):
            if type(given) is not TracedArray or type(given._value) is float:
                array = primitive.constant(values[number])
                arrays[number] = tape.keep(array) if primitive.reads_inputs else array
        result = primitive.compute(*arrays)
        pullback = primitive.pullback(*arrays)
        if pullback is None:
            return result
        if result.dtype.kind != "f" or result.itemsize > 8:
            self._refuse(f"an array of {result.dtype}")
        traced = TracedArray(tape, tape.add(pullback, sources), np.asarray(result))
        if result.base is not None and np.may_share_memory(result, self._value):
            self._add_view(traced)
        return traced

    def _open_tape(self) -> Tape:
        if self._tape is None:
            raise TypeError(
                "this traced value shares its memory with one that was since changed in place; "
                "write `a = a + b` for `a += b`, and likewise for the other operators"
            )
        if not self._tape.is_open:
            raise TypeError(
                "this traced value has outlived the gradient that it was made for; "
                "to keep a value for later, keep opmill.stop_gradient(x)"
            )
        return self._tape

    def position_on(self, tape: Tape) -> int:
        if self._open_tape() is not tape:
            raise nested_gradient()
        return self._position

    __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
    __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
    __ipow__, __imatmul__ = _in_place(operator.pow), _in_place(operator.matmul)

    def _add_view(self, view: TracedArray) -> None:
        if self._views is None:
            self._views = [weakref.ref(self)]
        self._views.append(weakref.ref(view))
        view._views = self._views

    def _become(self, result: TracedArray) -> TracedArray:
        """As in NumPy, every name for this array sees the change. Its views cannot, and expire."""
        if not self.shape:
            return result
        if result.shape != self.shape:
            raise ValueError(
                f"an in-place operator cannot turn shape {self.shape} into {result.shape}"
            )
        for reference in self._views or ():
            view = reference()
            if view is not None and view is not self and np.shares_memory(view._value, self._value):
                view._tape = None
        result = result.astype(self.dtype, copy=False)
        self._value, self._position, self._views = result._value, result._position, None
        return self


def _is_python_number(value: Any) -> bool:
    return type(value._value if isinstance(value, TracedArray) else value) in (int, float)


def _prepare(op: Op, arguments: Arguments) -> Call:
    if any(map(is_lazy, arguments.inputs)):
        raise TypeError(f"{op.signature.name}: compute a Dask array before it meets a traced one")
    return op.prepare(arguments)


def _pullback(call: Call, sources: Sources) -> Pullback | AllAtOnce:
    if len(sources) > 1 and call.joint(indices := tuple(dict(sources))):
        return AllAtOnce(partial(call.gradients, indices))
    return call.gradient


def _keep_inputs(tape: Tape, call: Call, sources: Sources) -> None:
    """Guard the call's constants, and let go of large inputs that no gradient will read."""
    traced, inputs = dict(sources), list(call.inputs)
    is_large = call.plan.size > _MANY
    for number, value in enumerate(inputs):
        if type(value) is not np.ndarray:
            continue
        if is_large and not any(call.reads(index, number) for index in traced):
            inputs[number] = stand_in(value.shape, value.dtype)
        elif number not in traced:
            inputs[number] = tape.keep(value)
    call.inputs = tuple(inputs)
