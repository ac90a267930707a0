"""Writing a result into the caller's `out` array."""

from __future__ import annotations

import numpy as np

from opmill._intake import plain_array
from opmill._plan import Plan
from opmill._signature import Array, Operand


def write_result(
    plan: Plan, inputs: tuple[Operand, ...], attrs: tuple[float, ...], out: object
) -> None:
    target = _checked(plan, out)
    kernel = plan.kernels[plan.value_kernel]
    shared = [v for v in inputs if isinstance(v, np.ndarray) and np.may_share_memory(v, target)]
    if not plan.is_total and not shared:
        kernel.run(plan.domain, (*inputs, target), attrs)
        return
    # A check that fails half way must not leave an input half overwritten.
    can_overwrite = not (
        plan.is_total or plan.signature.row_result or kernel.checks_values
    ) and all(_is_same_view(value, target) for value in shared)
    if not (can_overwrite and kernel.run_in_place(plan.domain, (*inputs, target), attrs)):
        target[...] = plan.forward.run(inputs, attrs)


def _is_same_view(a: Array, b: Array) -> bool:
    same_layout = (a.shape, a.strides, a.itemsize) == (b.shape, b.strides, b.itemsize)
    return same_layout and a.ctypes.data == b.ctypes.data


def _checked(plan: Plan, out: object) -> Array:
    op = plan.signature.name
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{op}: out is a {type(out).__name__}; it must be a NumPy array")
    if out.dtype.type is not plan.dtype.type:
        raise TypeError(f"{op}: out has dtype {out.dtype}; the result has dtype {plan.dtype}")
    if out.shape != plan.shape:
        raise ValueError(f"{op}: out has shape {out.shape}; the result has shape {plan.shape}")
    if not out.flags.writeable:
        raise ValueError(f"{op}: out is read-only")
    return plain_array(op, "out", out)
