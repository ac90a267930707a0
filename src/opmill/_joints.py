"""Whether a call's gradients come in one pass, and from what."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opmill._broadcast import SLAB
from opmill._engine import JointBackward, JointLoss
from opmill._plan import Plan
from opmill._support import adder

_FEW_TERMS = 8192  # so few are stored and then summed, which needs no planning afresh


def planned_joint(
    plan: Plan, indices: tuple[int, ...], dtype_of: Callable[[int], np.dtype[Any]]
) -> JointBackward | None:
    """`dtype_of` gives that of an input's gradient."""
    plan_joint = _joint_loss if plan.signature.loss else _joint_backward
    joint = plan_joint(plan, indices)
    return joint if joint and all(dtype_of(index) == plan.dtype for index in indices) else None


def _joint_backward(plan: Plan, indices: tuple[int, ...]) -> JointBackward | None:
    """In a call of one slab or less, each input must be whole, or have the size of one row."""
    inputs = plan.signature.inputs
    shapes = {at: plan.input_shapes[at] for at, spec in enumerate(inputs) if spec.differentiable}
    spans_slabs = plan.size > SLAB
    if not (plan.kernels.offers("joint_grad") and sorted(indices) == list(shapes)):
        return None
    for shape in shapes.values():
        fits = shape == plan.extent.shape or math.prod(shape) * plan.row_count == plan.size
        if not (shape and (fits or spans_slabs)):
            return None
    return JointBackward(plan.kernels["joint_grad"], plan.domain, indices, shapes, spans_slabs)


def _joint_loss(plan: Plan, indices: tuple[int, ...]) -> JointLoss | None:
    """The gradient of an input that is one number may be worked out unasked, and dropped."""
    full = plan.extent.shape
    shapes = {at: plan.input_shapes[at] for at in plan.kernels.gradients_in("joint_loss")}
    unasked = shapes.keys() - indices
    is_any_broadcast = any(shapes.get(at, full) != full for at in indices)
    spares_a_pass = len(indices) > 1 or (plan.is_total and is_any_broadcast)
    if not (
        spares_a_pass
        and plan.size > 1
        and plan.dtype.itemsize >= 4
        and sorted([*indices, *unasked]) == list(shapes)
        and all(math.prod(shapes[at]) == 1 for at in unasked)
    ):
        return None
    adders = {}
    if plan.size <= _FEW_TERMS:
        adders = {at: adder(full, shapes[at], plan.dtype) for at in indices if shapes[at] != full}
        shapes = dict.fromkeys(shapes, full)
    examples = plan.constant_divisor if plan.is_total else None
    kernel = plan.kernels["joint_loss"]
    return JointLoss(kernel, plan.domain, indices, shapes, adders, examples, plan.weight_total)
