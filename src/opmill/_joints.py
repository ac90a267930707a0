"""Whether a call's gradients come in one pass, and from what."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opmill._broadcast import spans_slabs
from opmill._engine import FEWEST_FUSED_TERMS, JointBackward, JointLoss
from opmill._plan import Plan
from opmill._support import adder


def planned_joint(
    plan: Plan, indices: tuple[int, ...], dtype_of: Callable[[int], np.dtype[Any]]
) -> JointBackward | None:
    """`dtype_of` gives that of an input's gradient."""
    inputs, kernels = plan.signature.inputs, plan.kernels
    everything = [at for at, spec in enumerate(inputs) if spec.differentiable]
    joint = None
    if kernels.offers("joint_grad") and sorted(indices) == everything:
        joint = _with_shared_rows(plan, indices, everything)
        if not (joint or plan.extent.axes):
            joint = _with_any_sums(plan, "joint_grad", indices, everything)
    elif parameters := kernels.gradients_in("joint_parameters"):
        joint = _with_any_sums(plan, "joint_parameters", indices, parameters)
    return joint if joint and all(dtype_of(index) == plan.dtype for index in indices) else None


def _with_shared_rows(
    plan: Plan, indices: tuple[int, ...], outputs: list[int]
) -> JointBackward | None:
    """In a call of one slab or less, each input must be whole, or have the size of one row."""
    shapes, any_shape = {at: plan.input_shapes[at] for at in outputs}, spans_slabs(plan)
    for shape in shapes.values():
        fits = shape == plan.extent.shape or math.prod(shape) * plan.row_count == plan.size
        if not (shape and (fits or any_shape)):
            return None
    return JointBackward(plan.kernels["joint_grad"], plan.domain, indices, shapes, {}, any_shape)


def _with_any_sums(
    plan: Plan, kernel: str, indices: tuple[int, ...], outputs: list[int]
) -> JointBackward | None:
    """The gradient of an input that is one number may be worked out unasked, and dropped."""
    full, shapes = plan.extent.shape, {at: plan.input_shapes[at] for at in outputs}
    unasked = shapes.keys() - indices
    is_any_broadcast = any(math.prod(plan.input_shapes[at]) < plan.size for at in indices)
    spares_a_pass = len(indices) > 1 or (plan.is_total and is_any_broadcast)
    if not (
        spares_a_pass
        and plan.size > 1
        and plan.dtype.itemsize >= 4
        and sorted([*indices, *unasked]) == outputs
        and all(math.prod(shapes[at]) == 1 for at in unasked)
    ):
        return None
    adders = {}
    if plan.size <= FEWEST_FUSED_TERMS:
        adders = {at: adder(full, shapes[at], plan.dtype) for at in indices if shapes[at] != full}
        shapes = dict.fromkeys(shapes, full)
    joint = plan.kernels[kernel], plan.domain, indices, shapes, adders, True
    if plan.is_total:
        return JointLoss(*joint, examples=plan.constant_divisor, weights=plan.weight_total)
    return JointBackward(*joint)
