"""One checked call of an op, and its derivatives."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from opmill._broadcast import planned_backward, run_and_sum, spans_slabs
from opmill._dtypes import gradient_dtype
from opmill._engine import (
    Backward,
    CheckFailed,
    Curvature,
    Fused,
    FusedBackward,
    JointBackward,
    JointLoss,
    Memo,
    empty_results,
    scale_of,
    write_result,
)
from opmill._joints import planned_joint
from opmill._out import checked_out
from opmill._plan import Plan
from opmill._refusals import refusal
from opmill._signature import Array, Operand
from opmill._upstream import checked_upstream

T = TypeVar("T")


class Call:
    """Inputs are numbered as in the signature. The arrays are borrowed, not copied."""

    __slots__ = ("attrs", "inputs", "memo", "plan")

    def __init__(self, plan: Plan, inputs: tuple[Operand, ...], attrs: tuple[float, ...]) -> None:
        self.plan, self.inputs, self.attrs = plan, inputs, attrs
        self.memo: Memo | None = None

    def value(self, out: object = None) -> Any:
        forward = self.plan.forward
        if out is None:
            return self._explained(forward.run, self.inputs, self.attrs, self.memo)
        self._explained(write_result, forward, self.inputs, self.attrs, checked_out(self.plan, out))
        return out

    def value_before_gradient(self) -> Any:
        """The value, with its reductions kept for the gradients that would repeat them."""
        self.memo = self.plan.forward.new_memo()
        return self.value()

    def gradient_dtype(self, index: int) -> np.dtype[Any]:
        """Raises if this input can have no gradient."""
        signature = self.plan.signature
        spec = signature.inputs[index]
        return gradient_dtype(signature.name, spec, self.inputs[index], self.plan.dtype)

    def checked_upstream(self, upstream: Any) -> Any:
        return checked_upstream(self.plan, upstream)

    def gradient(self, index: int, upstream: Any) -> Array:
        """`upstream` has the result's shape, or is one number. `value` has run the checks."""
        plan = self.plan
        if index not in plan.backwards:
            plan.backwards[index] = self._backward(index)
        if backward := plan.backwards[index]:
            return self._explained(backward.run, self.inputs, self.attrs, upstream, self.memo)
        (gradient,), offset = self._empty_derivatives(index, 1), 0.0
        if plan.is_total:
            upstream = scale_of(float(upstream), plan.measure_divisor(self.inputs))
            if plan.divisor == "weight" and self._is_weights(index):
                offset = self._mean()
                if gradient.size == 1:  # it cancels, though its terms might overflow
                    gradient.fill(upstream * (offset - offset) if upstream else 0)
                    return gradient
        extras = self._with_offset(index, upstream, offset)
        kind = plan.gradient_kind(plan.signature.inputs[index].name)
        self._explained(self._run, kind, index, extras, (gradient,))
        return gradient

    def joint(self, indices: tuple[int, ...]) -> JointBackward | None:
        """What gives these inputs' gradients in one pass, if anything does."""
        if indices not in self.plan.joints:
            self.plan.joints[indices] = self._joint(indices)
        return self.plan.joints[indices]

    def gradients(self, indices: tuple[int, ...], upstream: Any) -> Sequence[Array]:
        joint = self.joint(indices)
        together = joint and self._explained(
            joint.run, self.inputs, self.attrs, upstream, self.memo
        )
        return together or [self.gradient(index, upstream) for index in indices]

    def reads(self, index: int, other: int) -> bool:
        """Whether the gradient of input `index` needs the values of input `other`."""
        signature = self.plan.signature
        spec = signature.inputs[index]
        if signature.loss or not spec.differentiable:
            return True
        return self.plan.kernels.reads(f"grad:{spec.name}", other)

    def is_fused(self, index: int) -> bool:
        """Whether this input's gradient comes in one pass with the value."""
        plan, signature = self.plan, self.plan.signature
        if index in plan.fused:
            return True
        is_score = plan.is_total and signature.inputs[index].name in signature.scores
        return is_score and not self._is_broadcast(index)

    def value_and_gradient(self, index: int, upstream: float = 1.0) -> tuple[Any, Array]:
        """For a result of one number. A loss's scores take a single pass."""
        if self.is_fused(index):
            return self._explained(self._fused(index).run, self.inputs, self.attrs, upstream)
        return self.value_before_gradient(), self.gradient(index, upstream)

    def with_value(
        self, indices: tuple[int, ...], upstream: float = 1.0
    ) -> tuple[Any, dict[int, Array]] | None:
        """A reduced loss, and those of these inputs' gradients that come in one pass with it.
        None if none does.
        """
        if isinstance(joint := self.joint(indices), JointLoss):
            run = joint.run_with_value
            value, gradients = self._explained(run, self.inputs, self.attrs, upstream)
            if gradients:
                return value, dict(zip(indices, gradients, strict=True))
        for index in indices:
            if self.is_fused(index) and self.plan.signature.inputs[index].differentiable:
                value, gradient = self.value_and_gradient(index, upstream)
                return value, {index: gradient}
        return None

    def gradient_and_hessian(self, index: int) -> tuple[Array, Array]:
        """Of the sum of the weighted results. The Hessian is its diagonal."""
        plan = self.plan
        if index not in plan.curvatures:
            plan.curvatures[index] = self._curvature(index)
        if curvature := plan.curvatures[index]:
            return self._explained(curvature.run, self.inputs, self.attrs)
        gradient, hessian = self._empty_derivatives(index, 2)
        self._explained(self._run, "hess", index, (), (gradient, hessian))
        return gradient, hessian

    def _explained(self, run: Callable[..., T], *args: object) -> T:
        try:
            return run(*args)
        except CheckFailed as failure:
            raise refusal(self.plan, self.inputs, self.attrs, failure.args[0]) from None

    def _check_hessian(self, index: int) -> None:
        plan, spec = self.plan, self.plan.signature.inputs[index]
        if not plan.kernels.offers(f"hess:{spec.name}"):
            raise ValueError(
                f"{plan.signature.name}: there is no Hessian for {spec.name}; only the scores of "
                "losses and of elementwise ops have one, if their `hess` is not `null`, and inputs "
                "that the spec gives a `hess`"
            )
        shape = plan.input_shapes[index]
        aligned = (1,) * (len(plan.extent.shape) - len(shape)) + shape
        if not spec.per_row and any(aligned[a] != plan.extent.shape[a] for a in plan.extent.axes):
            raise ValueError(
                f"{plan.signature.name}: {spec.name} has shape {shape}, and so is "
                f"broadcast along the row; its Hessian needs the shape {plan.extent.shape}"
            )

    def _backward(self, index: int) -> Backward | None:
        plan, spec = self.plan, self.plan.signature.inputs[index]
        if plan.is_total:
            is_planned = self.is_fused(index) and plan.input_shapes[index]
            return FusedBackward(self._fused(index)) if is_planned else None
        if self._is_weights(index) or spec.per_row or self.gradient_dtype(index) != plan.dtype:
            return None
        return planned_backward(plan, spec.name, plan.input_shapes[index])

    def _joint(self, indices: tuple[int, ...]) -> JointBackward | None:
        joint = planned_joint(self.plan, indices, self.gradient_dtype)
        if joint:  # the path in C takes a call only if it has these to fall back on
            self.plan.backwards.update({index: self._backward(index) for index in indices})
        return joint

    def _curvature(self, index: int) -> Curvature | None:
        plan, dtype = self.plan, self.gradient_dtype(index)
        self._check_hessian(index)
        shape, name = plan.input_shapes[index], plan.signature.inputs[index].name
        if not shape or self._is_broadcast(index):
            return None
        return Curvature(plan.kernels[f"hess:{name}"], plan.domain, index, shape, dtype)

    def _empty_derivatives(self, index: int, count: int) -> list[Array]:
        shape = self.plan.input_shapes[index]
        return empty_results(count, shape, self.gradient_dtype(index), (self.inputs[index],))

    def _is_broadcast(self, index: int) -> bool:
        plan = self.plan
        full_size = plan.row_count if plan.signature.inputs[index].per_row else plan.size
        return math.prod(plan.input_shapes[index]) != full_size

    def _is_weights(self, index: int) -> bool:
        return self.plan.signature.loss and index == len(self.inputs) - 1

    def _with_offset(self, index: int, upstream: Operand, offset: float) -> tuple[Operand, ...]:
        return (upstream, offset) if self._is_weights(index) else (upstream,)

    def _fused(self, index: int) -> Fused:
        plan = self.plan
        if index not in plan.fused:
            result = plan.input_shapes[index], self.gradient_dtype(index)
            divisor = plan.constant_divisor, plan.weight_total
            kernels = plan.fused_kernels(index)
            plan.fused[index] = Fused(*kernels, plan.domain, index, *result, *divisor)
        return plan.fused[index]

    def _mean(self) -> float:
        total, _, weight = self.plan.kernels["total"].run(self.plan.domain, self.inputs, self.attrs)
        return float(total / weight) if weight else 0.0

    def _run(
        self, kind: str, index: int, extras: tuple[Operand, ...], outputs: tuple[Array, ...]
    ) -> None:
        plan, signature = self.plan, self.plan.signature
        spec = signature.inputs[index]
        kernel = plan.kernels[f"{kind}:{spec.name}"]
        given = self.inputs + extras
        if not self._is_broadcast(index):
            kernel.run(plan.domain, given + outputs, self.attrs)
            return
        if kind != "hess" and kernel.run_summing(
            plan.domain, given + outputs, self.attrs, 1 << len(given), spans_slabs(plan), self.memo
        ):
            return
        per_row = [each.per_row for each in signature.inputs]
        per_row += [signature.row_result] * len(extras)
        operands = list(zip(given, per_row, strict=True))
        run_and_sum(plan, kernel, operands, self.attrs, outputs, spec.per_row)
