"""Derivatives of one op, straight from its kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from opmill._call import Call
from opmill._intake import plain_input
from opmill._op import Op
from opmill._signature import Arguments, Array

Wrt = int | str | tuple[int | str, ...] | None


class Selection:
    """The inputs of an op that `wrt` picks."""

    def __init__(self, op: Op, wrt: Wrt) -> None:
        self.op, self.several = op, isinstance(wrt, tuple)
        self.indices = tuple(map(op.input_index, wrt if isinstance(wrt, tuple) else [wrt]))

    def __repr__(self) -> str:
        """Caches such as joblib's tell derivatives apart by this, and an address can be reused."""
        signature = self.op.signature
        names = tuple(signature.inputs[index].name for index in self.indices)
        wrt = names if self.several else names[0]
        return f"{self.op.function.__module__}.{signature.name}, wrt={wrt!r}"

    def prepare(self, arguments: Arguments) -> Call:
        if arguments.out is not None:
            raise TypeError(f"{self.op.signature.name}: out= cannot be used while differentiating")
        for index in self.indices:
            if isinstance(arguments.inputs[index], (list, tuple)):
                arguments = self._with_floats(arguments, index)
        try:
            return self.op.prepare(arguments)
        except TypeError:
            if any(hasattr(value, "__opmill_traced__") for value in arguments.inputs):
                raise nested_gradient() from None
            raise

    def _with_floats(self, arguments: Arguments, index: int) -> Arguments:
        signature, inputs = self.op.signature, list(arguments.inputs)
        if signature.inputs[index].differentiable:
            spec = signature.inputs[index]._replace(dtype="float")
            inputs[index] = plain_input(signature.name, spec, inputs[index])
        return arguments._replace(inputs=tuple(inputs))

    def pack(self, gradients: Sequence[Array]) -> Any:
        if self.several:
            return tuple(map(unwrapped, gradients))
        return unwrapped(gradients[0])


def unwrapped(array: Array) -> Any:
    return array if array.ndim else array[()]


def nested_gradient() -> TypeError:
    return TypeError(
        "a gradient is nested in another, or the traced values of two have met, but opmill has "
        "no second derivatives of functions; take the inner gradient beforehand, or use "
        "opmill.grad_and_hess on one op"
    )


def not_a_scalar(name: str, fact: str) -> ValueError:
    return ValueError(
        f"{name}: the result {fact}, but a gradient needs a scalar; reduce it, or use opmill.vjp"
    )


def _scalar_call(selection: Selection, arguments: Arguments) -> Call:
    call = selection.prepare(arguments)
    if call.plan.shape:
        raise not_a_scalar(call.plan.signature.name, f"has shape {call.plan.shape}")
    return call


def grad(selection: Selection, arguments: Arguments) -> Any:
    """Of one input. If its gradient can come with the value, it also runs the value's checks."""
    call, (index,) = _scalar_call(selection, arguments), selection.indices
    if not call.is_fused(index):
        return _value_and_grad(selection, call)[1]
    return unwrapped(call.gradient(index, 1.0))


def value_and_grad(selection: Selection, arguments: Arguments) -> tuple[Any, Any]:
    return _value_and_grad(selection, _scalar_call(selection, arguments))


def _value_and_grad(selection: Selection, call: Call) -> tuple[Any, Any]:
    indices = selection.indices
    if not indices:
        return call.value(), ()
    if both := call.with_value(indices):
        value, found = both
        gradients = [found.pop(at) if at in found else call.gradient(at, 1.0) for at in indices]
        return value, selection.pack(gradients)
    return call.value_before_gradient(), selection.pack(call.gradients(indices, 1.0))


def vjp(selection: Selection, arguments: Arguments) -> tuple[Any, Callable[[Any], Any]]:
    call = selection.prepare(arguments)
    for index in selection.indices:
        call.gradient_dtype(index)

    def pullback(upstream: Any) -> Any:
        return selection.pack(call.gradients(selection.indices, call.checked_upstream(upstream)))

    return call.value_before_gradient(), pullback


def grad_and_hess(selection: Selection, arguments: Arguments) -> tuple[Any, Any]:
    call = selection.prepare(arguments)
    pairs = [call.gradient_and_hessian(index) for index in selection.indices]
    return selection.pack([g for g, _ in pairs]), selection.pack([h for _, h in pairs])
