"""All that follows from a call's dtypes, shapes and options. It is worked out once, and cached."""

from __future__ import annotations

import math
from typing import Any, Literal, cast

import numpy as np

from opmill._dtypes import result_dtype
from opmill._engine import (
    Backward,
    Curvature,
    Domain,
    Forward,
    Fused,
    JointBackward,
    Kernel,
    WeightTotal,
)
from opmill._once import once
from opmill._pack import Kernels
from opmill._shapes import extent_of
from opmill._signature import Array, Operand, Shape, Signature
from opmill._support import weight_total

REDUCTIONS = ("none", "sum", "mean", "mean_by_weight", "mean_by_nonzero_weight_count")


def shape_of(value: Operand) -> Shape:
    return value.shape if isinstance(value, np.ndarray) else ()


class Plan:
    """Making one checks the call. It reads only the inputs' `dtype` and `shape`."""

    def __init__(
        self,
        signature: Signature,
        kernels: Kernels,
        inputs: tuple[Operand, ...],
        axis: Any,
        keepdims: bool,
        reduction: str | None,
    ) -> None:
        if signature.loss and reduction not in REDUCTIONS:
            raise ValueError(
                f"{signature.name}: reduction is {reduction!r}; it must be one of {REDUCTIONS}"
            )
        self.signature, self.kernels, self.reduction = signature, kernels, reduction
        self.dtype = result_dtype(signature, inputs)
        self.input_shapes = tuple(map(shape_of, inputs))
        self.extent = extent_of(signature, self.input_shapes, axis)
        self.domain = Domain(self.extent.shape, self.extent.axes, self.dtype)
        self.is_total = signature.loss and reduction != "none"
        self.is_weighted = signature.loss and inputs[-1] is not None
        unreduced = self.extent.rows(keepdims) if signature.row_result else self.extent.shape
        self.examples = math.prod(unreduced)
        self.shape: Shape = () if self.is_total else unreduced
        self.row_count, self.size = math.prod(self.extent.rows(False)), math.prod(self.extent.shape)
        self.fused: dict[int, Fused] = {}
        self.backwards: dict[int, Backward | None] = {}
        self.joints: dict[tuple[int, ...], JointBackward | None] = {}
        self.curvatures: dict[int, Curvature | None] = {}
        self.last_upstream = 1.0

    @once
    def divisor(self) -> int | Literal["count", "weight"] | None:
        """What a loss's total is divided by: a number, or one of the weights' own totals."""
        if not self.is_total:
            return None
        if self.reduction == "sum":
            return 1
        if self.reduction == "mean" or not self.is_weighted:
            return self.examples
        return "weight" if self.reduction == "mean_by_weight" else "count"

    @once
    def weight_total(self) -> WeightTotal | None:
        """What measures the divisor, if that depends on the weights."""
        if not isinstance(self.divisor, str):
            return None
        shape = self.input_shapes[-1]
        repeats = self.examples // max(math.prod(shape), 1)
        return weight_total(shape, self.dtype, self.divisor, repeats)

    @property
    def constant_divisor(self) -> int:
        """The divisor, or a first guess at one that depends on the weights."""
        return self.divisor if isinstance(self.divisor, int) else self.examples

    def measure_divisor(self, inputs: tuple[Operand, ...]) -> float:
        if self.weight_total is None:
            return cast("int", self.divisor)
        return self.weight_total(inputs[-1])

    @property
    def value_kernel(self) -> str:
        if not self.is_total:
            return "value"
        return "total" if self.is_weighted else "unweighted_total"

    def gradient_kind(self, name: str) -> str:
        """Of that input's quickest kernel, if no loss need come with its gradient."""
        return "lone_grad" if self.kernels.offers(f"lone_grad:{name}") else "grad"

    def fused_kernels(self, index: int) -> tuple[Kernel, Kernel | None, Kernel]:
        """The general one, any quicker one for an upstream gradient that is one number, and the
        one for a call that drops the loss.
        """
        name, kernels = self.signature.inputs[index].name, self.kernels
        scaled = f"scaled_grad:{name}" if self.is_weighted else f"scaled_unweighted_grad:{name}"
        quicker = kernels[scaled] if kernels.offers(scaled) else None
        return kernels[f"grad:{name}"], quicker, kernels[f"{self.gradient_kind(name)}:{name}"]

    @once
    def forward(self) -> Forward:
        return Forward(self.kernels[self.value_kernel], self.domain, self.shape, self.divisor)

    def at_full_rank(self, value: Array | float, per_row: bool) -> Array:
        """A view with one axis for each of the extent's."""
        array, rank = np.asarray(value), len(self.extent.shape)
        if array.size == 1:
            return array.reshape((1,) * rank)
        if per_row and array.ndim != rank:
            return np.expand_dims(array, self.extent.axes)
        return array[(np.newaxis,) * (rank - array.ndim)]
