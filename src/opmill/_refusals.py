"""Saying which value failed an op's check."""

from __future__ import annotations

import math

import numpy as np

from opmill._engine import CheckFailed, Domain
from opmill._plan import Plan
from opmill._signature import Array, Operand


def refusal(
    plan: Plan, inputs: tuple[Operand, ...], attrs: tuple[float, ...], index: int
) -> ValueError:
    signature = plan.signature
    check = signature.checks[index]
    known: dict[str, object] = dict(zip(signature.attrs, attrs, strict=True))
    known["row_size"] = math.prod(plan.extent.shape[axis] for axis in plan.extent.axes)
    facts = [f"{name} is {known[name]}" for name in check.subjects if name in known]
    if len(facts) < len(check.subjects):
        arrays = [
            plan.at_full_rank(1.0 if value is None else value, spec.per_row)
            for spec, value in zip(signature.inputs, inputs, strict=True)
        ]
        row = _first_failing_row(plan, arrays, attrs, index)
        facts[:0] = [
            _describe(spec.name, _narrow(array, row), row, array.size)
            for spec, array in zip(signature.inputs, arrays, strict=True)
            if spec.name in check.subjects
        ]
    given = f", but {' and '.join(facts)}" if facts else ""
    return ValueError(f"{signature.name} needs {check.text}{given}")


def _narrow(array: Array, ranges: dict[int, range]) -> Array:
    for axis, kept in ranges.items():
        if array.shape[axis] != 1:
            array = array[(*[slice(None)] * axis, slice(kept.start, kept.stop))]
    return array


def _first_failing_row(
    plan: Plan, arrays: list[Array], attrs: tuple[float, ...], index: int
) -> dict[int, range]:
    """Halve the call until one row is left. Kernels only say that a check failed, not where."""
    shape, axes = plan.extent
    kernel = plan.kernels["value"]

    def fails(ranges: dict[int, range]) -> bool:
        part = tuple(len(ranges[axis]) if axis in ranges else n for axis, n in enumerate(shape))
        operands = (*(_narrow(array, ranges) for array in arrays), np.empty((), plan.dtype))
        try:
            kernel.run(Domain(part, axes, plan.dtype), operands, attrs)
        except CheckFailed as failure:
            return bool(failure.args[0] == index)
        return False

    ranges = {axis: range(n) for axis, n in enumerate(shape) if axis not in axes}
    for axis in ranges:
        while len(ranges[axis]) > 1:
            middle = len(ranges[axis]) // 2
            first, second = ranges[axis][:middle], ranges[axis][middle:]
            ranges[axis] = first if fails(ranges | {axis: first}) else second
    return ranges


def _describe(name: str, values: Array, row: dict[int, range], size: int) -> str:
    place = ", ".join(str(kept.start) for kept in row.values())
    if values.size == 1:
        where = f" at [{place}]" if size > 1 else ""
        return f"{name} is {values.ravel()[0]}{where}"
    shown = np.array2string(values.ravel(), threshold=12, separator=", ")
    return f"{name} is {shown}" + (f" in row [{place}]" if place else "")
