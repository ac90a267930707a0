"""Ops as differentiable functions of PyTorch's CPU tensors."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from opmill._call import Call
from opmill._foresight import Foresight, foresee
from opmill._intake import is_lazy, plain_input
from opmill._op import Op, op_behind
from opmill._signature import Arguments, Array

__all__ = ["wrap"]

_Tensors = Sequence[torch.Tensor | None]
"""For each input, its tensor if it is one."""

_DTYPES = {
    *(torch.float16, torch.float32, torch.float64, torch.bool),
    *(torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
}


def wrap(op: Callable[..., Any]) -> Callable[..., torch.Tensor]:
    """`op` as a function that takes and returns tensors, and that autograd can differentiate once.

    It has the op's parameters, less `out`. Kernels read the tensors' own memory.
    """
    found = op_behind(op)
    if found is None:
        raise TypeError(f"opmill.torch.wrap takes an op, such as ops.huber_loss, not {op!r}")
    return _Wrapped(found)


class _Wrapped:
    """A class, so that a module that holds one can be pickled."""

    def __init__(self, op: Op) -> None:
        functools.update_wrapper(self, op.function, updated=())
        self._wrapped_op = op

    def __reduce__(self) -> tuple[object, ...]:
        return _Wrapped, (self._wrapped_op,)

    def __repr__(self) -> str:
        return f"opmill.torch.wrap({self._wrapped_op.signature.name})"

    def __call__(self, /, *args: Any, **kwargs: Any) -> torch.Tensor:
        # A kernel cannot be traced. Saying so up front would import the compiler for everyone.
        run = _uncompiled(self._run) if torch.compiler.is_compiling() else self._run
        result: torch.Tensor = run(args, kwargs)
        return result

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        op = self._wrapped_op
        arguments, name = op.bind(*args, **kwargs), op.signature.name
        if arguments.out is not None:
            raise TypeError(f"{name}: out= cannot be used with tensors")
        given = list(zip(op.signature.inputs, arguments.inputs, strict=True))
        tensors = [_checked_tensor(f"{name}: {spec.name}", value) for spec, value in given]
        # Later, with autograd off, the tensors in a list would give up their gradients silently.
        others = tuple(
            None if torch.is_tensor(value) else plain_input(name, spec, value)
            for spec, value in given
        )
        run = _apply_value if _is_watched(tensors) else _Value.forward
        return run(_Rest(op, arguments._replace(inputs=others), tensors), *tensors)


def _is_watched(tensors: _Tensors) -> bool:
    """Whether PyTorch must see a call on these. Telling it takes longer than a small op."""
    if torch.compiler.is_compiling() or _is_tracing() or _is_transforming():
        return True
    records = torch.is_grad_enabled()
    return any(
        (records and tensor.requires_grad) or _unpack_dual(tensor).tangent is not None
        for tensor in tensors
        if tensor is not None
    )


def _checked_tensor(subject: str, value: object) -> torch.Tensor | None:
    """None for an input that is not a tensor."""
    if is_lazy(value):
        raise TypeError(f"{subject} is a Dask array, and a tensor cannot be lazy; compute it first")
    if not isinstance(value, torch.Tensor):
        return None
    if value.device.type != "cpu":
        raise TypeError(f"{subject} is on the device {value.device}; it must be on the CPU")
    if value.layout != torch.strided or value.is_nested:
        raise TypeError(f"{subject} is a sparse or nested tensor; it must be dense")
    if value.dtype not in _DTYPES:
        raise TypeError(
            f"{subject} has dtype {value.dtype}; it must be float16, float32, float64, "
            "an integer or bool"
        )
    return value


class _Rest:
    """All of a call but its tensors. Autograd alone keeps those, to free them and spot changes.

    It keeps no memo of the value's reductions: a hook may give back slightly different tensors.
    """

    def __init__(self, op: Op, arguments: Arguments, tensors: _Tensors) -> None:
        self.op, self.arguments = op, arguments
        given = enumerate(tensors if torch.is_grad_enabled() else ())
        self.wanted = [at for at, tensor in given if tensor is not None and tensor.requires_grad]
        self.foresight: Foresight | None = None

    def value(self, tensors: _Tensors) -> Array:
        call = self._prepare(tensors)
        self.foresight = foresee(call, self.wanted)
        return np.asarray(self.foresight.value if self.foresight else call.value())

    def gradients(
        self, indices: tuple[int, ...], upstream: Array, tensors: _Tensors
    ) -> Sequence[Array]:
        call = self._prepare(tensors)
        if self.foresight:
            return [self.foresight.gradient(call, index, upstream) for index in indices]
        return call.gradients(indices, upstream)

    def _prepare(self, tensors: _Tensors) -> Call:
        inputs = tuple(
            other if tensor is None else tensor.numpy(force=True)
            for tensor, other in zip(tensors, self.arguments.inputs, strict=True)
        )
        return self.op.prepare(self.arguments._replace(inputs=inputs))


class _Value(torch.autograd.Function):
    @staticmethod
    def forward(rest: _Rest, *tensors: torch.Tensor | None) -> torch.Tensor:
        return torch.from_numpy(rest.value(tensors))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
        ctx.rest = inputs[0]
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        wanted = ctx.needs_input_grad[1:]
        indices = tuple(index for index, is_wanted in enumerate(wanted) if is_wanted)
        tensors = (upstream, *ctx.saved_tensors)
        run = _apply_gradient if _is_watched(tensors) else _Gradient.forward
        gradients = iter(run(ctx.rest, indices, *tensors))
        return None, *(next(gradients) if is_wanted else None for is_wanted in wanted)


class _Gradient(torch.autograd.Function):
    """A node of its own, so that a second derivative fails rather than coming out as 0."""

    @staticmethod
    def forward(
        rest: _Rest, indices: tuple[int, ...], upstream: torch.Tensor, *tensors: torch.Tensor | None
    ) -> tuple[torch.Tensor, ...]:
        gradients = rest.gradients(indices, upstream.numpy(force=True), tensors)
        return tuple(map(torch.from_numpy, gradients))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:
        ctx.op_name = inputs[0].op.signature.name

    @staticmethod
    def backward(ctx: Any, *upstreams: torch.Tensor) -> None:
        raise RuntimeError(
            f"{ctx.op_name}: its gradient cannot be differentiated again (double backward); "
            "opmill.grad_and_hess gives the diagonal of a Hessian"
        )


# `apply` asks for these in every call, and working one out takes longer than a small op.
for _forward in (_Value.forward, _Gradient.forward):
    vars(_forward)["__signature__"] = inspect.signature(_forward)

_uncompiled: Callable[..., Any] = torch.compiler.disable
_unpack_dual: Callable[..., Any] = torch.autograd.forward_ad.unpack_dual
_is_tracing: Callable[[], bool] = torch.jit.is_tracing  # type: ignore[attr-defined]
_is_transforming = torch._C._are_functorch_transforms_active
_apply_value: Callable[..., Any] = _Value.apply
_apply_gradient: Callable[..., Any] = _Gradient.apply
