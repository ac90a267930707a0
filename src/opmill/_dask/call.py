"""A call whose results are Dask arrays."""

from __future__ import annotations

import math
from typing import Any

import dask.array as da
import numpy as np

from opmill._call import Call
from opmill._dask import tasks
from opmill._dask.grid import Blocks, Grid
from opmill._dask.passes import Results, run_kernel
from opmill._dask.reread import after
from opmill._dask.tasks import Job, Outputs
from opmill._engine import CheckFailed, Domain
from opmill._intake import plain_arguments
from opmill._op import Op
from opmill._plan import shape_of
from opmill._refusals import refusal
from opmill._signature import Arguments


def _stand_in(op: str, name: str, value: Any) -> Any:
    """For a Dask array, one that has its shape and dtype and takes no memory."""
    if not isinstance(value, da.Array):
        return value
    if any(map(math.isnan, value.shape)):
        raise ValueError(
            f"{op}: {name} has shape {value.shape}, with chunks of unknown size; "
            f"call {name}.compute_chunk_sizes() first"
        )
    return np.broadcast_to(np.empty((), value.dtype), value.shape)


class LazyCall(Call):
    """Its `inputs` hold stand-ins for the Dask arrays. `operands` are the inputs on the grid."""

    def __init__(self, op: Op, arguments: Arguments) -> None:
        signature, self.op, self.given = op.signature, op, arguments.inputs
        given = list(zip(signature.inputs, self.given, strict=True))
        stand_ins = tuple(_stand_in(signature.name, spec.name, value) for spec, value in given)
        plain = plain_arguments(signature, arguments._replace(inputs=stand_ins))
        super().__init__(op.plan(plain.inputs, *plain[2:5]), plain.inputs, plain.attrs)
        self._check_options()
        lazy = [(value, spec.per_row) for spec, value in given if isinstance(value, da.Array)]
        self.grid = Grid(signature.name, self.plan.extent, lazy)
        self.operands = [
            self.grid.place(value if isinstance(value, da.Array) else other, spec.per_row)
            for (spec, value), other in zip(given, self.inputs, strict=True)
        ]

    def _check_options(self) -> None:
        """A run on no rows makes just the checks that read no array."""
        shape, axes = self.plan.extent
        no_rows = Domain((0, *shape), tuple(axis + 1 for axis in axes), self.plan.dtype)
        try:
            self.plan.kernels["value"].run(no_rows, (0.0,) * (len(self.inputs) + 1), self.attrs)
        except CheckFailed as failure:
            raise refusal(self.plan, self.inputs, self.attrs, failure.args[0]) from None

    def value(self, out: object = None) -> da.Array:
        if out is not None:
            raise TypeError(
                f"{self.op.signature.name}: out= cannot be used with Dask arrays, as the result "
                "is lazy; write it with result.store(out)"
            )
        return self._as_value(self._value())

    value_before_gradient = value

    def checked_upstream(self, upstream: Any) -> Any:
        plain = super().checked_upstream(_stand_in(self.op.signature.name, "upstream", upstream))
        return upstream if isinstance(upstream, da.Array) else plain

    def gradient(self, index: int, upstream: Any) -> da.Array:
        kind = self.plan.gradient_kind(self.op.signature.inputs[index].name)
        return self._as_gradient(index, self._gradient(kind, index, upstream).outputs[0])

    def joint(self, indices: tuple[int, ...]) -> None:
        return None

    def value_and_gradient(self, index: int, upstream: float = 1.0) -> tuple[da.Array, da.Array]:
        if not self.is_fused(index):
            return self.value(), self.gradient(index, upstream)
        (gradient,), totals = self._gradient("grad", index, upstream)
        value = self.grid.map("divide", (), tasks.quotient, totals, self._lazy_divisor())
        return self._as_value(value), self._as_gradient(index, gradient)

    def gradient_and_hessian(self, index: int) -> tuple[da.Array, da.Array]:
        self._check_hessian(index)
        job = self._derivative_job("hess", index, outputs=2)
        gradient, hessian = run_kernel(self.grid, job, self.operands, []).outputs
        return self._as_gradient(index, gradient), self._as_gradient(index, hessian)

    def _job(self, kernel: str, outputs: Outputs) -> Job:
        return Job(self.op, kernel, self.attrs, self.plan.extent, self.plan.dtype, outputs)

    def _derivative_job(self, kind: str, index: int, outputs: int) -> Job:
        dtype, spec = self.gradient_dtype(index), self.op.signature.inputs[index]
        extent = self.plan.extent
        full = extent.rows(True) if spec.per_row else extent.shape
        own = self.grid.axes_of(shape_of(self.inputs[index]), spec.per_row)
        summed = tuple(axis for axis, length in enumerate(full) if length != 1 and axis not in own)
        return self._job(f"{kind}:{spec.name}", Outputs(outputs, spec.per_row, dtype, summed))

    def _value(self) -> Blocks:
        plan = self.plan
        outputs = Outputs(0 if plan.is_total else 1, plan.signature.row_result, plan.dtype)
        results = run_kernel(self.grid, self._job(plan.value_kernel, outputs), self.operands, [])
        if not plan.is_total:
            return results.outputs[0]
        return self.grid.map("divide", (), tasks.quotient, results.totals, plan.divisor)

    def _gradient(self, kind: str, index: int, upstream: Any) -> Results:
        plan, grid = self.plan, self.grid
        job = self._derivative_job(kind, index, outputs=1)
        # Most gradients' kernels leave the checks to the value's.
        is_unchecked = plan.kernels["value"].checks_values and not job.kernel.checks_values
        gates = [self._value()] if is_unchecked else []
        upstream = grid.place(upstream, plan.signature.row_result)
        if not plan.is_total:
            extras = self._with_offset(index, upstream, 0.0)
            return run_kernel(grid, job, [*self.operands, *extras], gates)
        divisor = self._lazy_divisor()
        needs_mean = plan.divisor == "weight" and self._is_weights(index)
        offset: Any = self._value() if needs_mean else 0.0
        scale: Any = grid.map("scale", (), tasks.scale, upstream, divisor)
        operands = self.operands
        if passes := [each for each in (*gates, divisor, offset) if isinstance(each, Blocks)]:
            operands = after(grid, grid.map("wait", (), len, passes), operands, grid.axes)
        return run_kernel(grid, job, [*operands, *self._with_offset(index, scale, offset)], gates)

    def _lazy_divisor(self) -> Blocks | float:
        plan, weights = self.plan, self.operands[-1]
        if isinstance(plan.divisor, int) or not isinstance(self.given[-1], da.Array):
            return plan.measure_divisor(self.inputs)
        options = plan.dtype, plan.divisor, plan.examples // max(weights.array.size, 1)
        totals = self.grid.map("weights", weights.axes, tasks.weight_total, weights, *options)
        return self.grid.fold(totals, self.grid.axes, tasks.add)

    def _as_value(self, blocks: Blocks) -> da.Array:
        plan = self.plan
        return self.grid.collect(blocks, plan.shape, plan.signature.row_result, plan.dtype)

    def _as_gradient(self, index: int, blocks: Blocks) -> da.Array:
        per_row, given = self.op.signature.inputs[index].per_row, self.given[index]
        shape = shape_of(self.inputs[index])
        gradient = self.grid.collect(blocks, shape, per_row, self.gradient_dtype(index))
        if not isinstance(given, da.Array):
            return gradient
        return gradient.rechunk(given.chunks, method="tasks")
