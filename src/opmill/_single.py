"""Derivatives of one op, straight from its kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from opmill._call import Call
from opmill._dtypes import check_dtype
from opmill._intake import is_lazy, plain_input
from opmill._op import Op
from opmill._signature import Arguments, Array, Input

Wrt = int | str | tuple[int | str, ...] | None

_UPSTREAM = Input("the upstream gradient", "numeric")


class Selection:
    """The inputs of an op that `wrt` picks."""

    def __init__(self, op: Op, wrt: Wrt) -> None:
        self.op, self.several = op, isinstance(wrt, tuple)
        self.indices = [op.input_index(each) for each in (wrt if isinstance(wrt, tuple) else [wrt])]

    def prepare(self, arguments: Arguments) -> Call:
        if arguments.out is not None:
            raise TypeError(f"{self.op.signature.name}: out= cannot be used while differentiating")
        for index in self.indices:
            if isinstance(arguments.inputs[index], list | tuple):
                arguments = self._with_floats(arguments, index)
        return self.op.prepare(arguments)

    def _with_floats(self, arguments: Arguments, index: int) -> Arguments:
        signature, inputs = self.op.signature, list(arguments.inputs)
        if signature.inputs[index].differentiable:
            spec = signature.inputs[index]._replace(dtype="float")
            inputs[index] = plain_input(signature.name, spec, inputs[index])
        return arguments._replace(inputs=tuple(inputs))

    def pack(self, gradients: list[Array]) -> Any:
        if self.several:
            return tuple(map(_unwrapped, gradients))
        return _unwrapped(gradients[0])


def _unwrapped(array: Array) -> Any:
    return array if array.ndim else array[()]


def value_and_grad(selection: Selection, arguments: Arguments) -> tuple[Any, Any]:
    if not selection.several and (
        done := selection.op.repeat_fused(selection.indices[0], arguments)
    ):
        return done
    call = selection.prepare(arguments)
    if call.plan.shape:
        raise ValueError(
            f"{call.plan.signature.name}: the result has shape {call.plan.shape}, but a gradient "
            "needs a scalar; reduce it, or use opmill.vjp"
        )
    if not selection.indices:
        return call.value(), ()
    first, *others = selection.indices
    value, gradient = call.value_and_gradient(first)
    return value, selection.pack([gradient, *[call.gradient(index, 1.0) for index in others]])


def vjp(selection: Selection, arguments: Arguments) -> tuple[Any, Callable[[Any], Any]]:
    call = selection.prepare(arguments)
    for index in selection.indices:
        call.gradient_dtype(index)

    def pullback(upstream: Any) -> Any:
        checked = _checked_upstream(call, upstream)
        return selection.pack([call.gradient(index, checked) for index in selection.indices])

    return call.value(), pullback


def _checked_upstream(call: Call, upstream: Any) -> Any:
    name, shape = call.plan.signature.name, call.plan.shape
    if is_lazy(upstream):
        from opmill._dask.call import upstream_stand_in

        _checked_upstream(call, upstream_stand_in(call, upstream))
        return upstream
    plain = plain_input(name, _UPSTREAM, upstream)
    check_dtype(name, _UPSTREAM, plain)
    if isinstance(plain, np.ndarray) and plain.shape not in (shape, ()):
        raise ValueError(
            f"{name}: the upstream gradient has shape {plain.shape}; the result has shape {shape}"
        )
    return plain


def grad_and_hess(selection: Selection, arguments: Arguments) -> tuple[Any, Any]:
    call = selection.prepare(arguments)
    pairs = [call.gradient_and_hessian(index) for index in selection.indices]
    return selection.pack([g for g, _ in pairs]), selection.pack([h for _, h in pairs])
