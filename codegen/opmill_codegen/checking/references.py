"""Whole calls and their gradients, evaluated with NumPy in float64."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from opmill_codegen.algebra.graph import Level
from opmill_codegen.checking.frame import Array, Axis, Frame, frame_of, sum_to, with_kept_axes
from opmill_codegen.model import OpSpec


@np.errstate(all="ignore")
def reference(
    spec: OpSpec,
    arguments: Mapping[str, Any],
    axis: Axis = "default",
    *,
    keepdims: bool = False,
    weights: ArrayLike | None = None,
    reduction: str | None = None,
) -> Array:
    """The op's result. `arguments` holds inputs and attrs, which are taken to be valid."""
    call = _Call(spec, frame_of(spec, arguments, axis), weights, reduction)
    if call.reduction != "none":
        return np.asarray(call.total())
    drops = spec.result_level is Level.ROW and not keepdims
    return call.weighted().squeeze(call.frame.axes) if drops else call.weighted()


@np.errstate(all="ignore")
def reference_vjp(
    spec: OpSpec,
    arguments: Mapping[str, Any],
    name: str,
    upstream: ArrayLike,
    axis: Axis = "default",
    *,
    keepdims: bool = False,
    weights: ArrayLike | None = None,
    reduction: str | None = None,
) -> Array:
    """The gradient of sum(upstream * result) for the input `name`, or for "weights"."""
    call = _Call(spec, frame_of(spec, arguments, axis), weights, reduction)
    flow = call.spread(upstream) * call.scale
    if name == "weights":
        offset = call.total() if call.reduction == "mean_by_weight" else 0
        gradient = np.where(call.counts() & (flow != 0), flow * (call.values - offset), 0)
        shape = () if weights is None else np.shape(weights)
        return sum_to(gradient, call.lay_out(weights).shape).reshape(shape)
    level = next(entry.node.level for entry in spec.inputs if entry.name == name)
    frame = call.frame.having({"dout": np.where(call.weights == 0, 0, flow * call.weights)})
    gradient = frame.evaluate(spec.gradients[name].formula, level)
    return sum_to(gradient, frame.values[name].shape).reshape(np.shape(arguments.get(name, 0)))


class _Call:
    def __init__(
        self, spec: OpSpec, frame: Frame, weights: ArrayLike | None, reduction: str | None
    ) -> None:
        self.spec = spec
        self.frame = frame
        self.reduction = reduction or spec.reduction or "none"
        self.values = frame.evaluate(spec.forward, spec.result_level)
        self.weights = self.spread(weights)
        divisor = {
            "mean": self.values.size,
            "mean_by_weight": self.weights.sum(),
            "mean_by_nonzero_weight_count": np.count_nonzero(self.weights),
        }.get(self.reduction, 1)
        self.scale = 1 / divisor if divisor else 0.0

    def lay_out(self, given: ArrayLike | None) -> Array:
        array = np.asarray(1 if given is None else given, dtype=np.float64)
        if array.size == 1:
            return array.reshape(())
        if self.spec.result_level is Level.ROW:
            return with_kept_axes(array, self.frame.axes, len(self.frame.shape))
        return array

    def spread(self, given: ArrayLike | None) -> Array:
        return np.broadcast_to(self.lay_out(given), self.values.shape)

    def weighted(self) -> Array:
        return np.where(self.weights == 0, 0, self.weights * self.values)

    def total(self) -> float:
        return float(self.weighted().sum() * self.scale) if self.scale else 0.0

    def counts(self) -> Array:
        """False for the masked examples that are not finite, or fail a check."""
        valid = np.isfinite(self.values)
        for check in self.spec.checks:
            failures = ~self.frame.evaluate(check.condition, Level.ELEMENT)
            valid = valid & (sum_to(failures, self.values.shape) == 0)
        return np.asarray(valid | (self.weights != 0))
