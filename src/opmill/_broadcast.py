"""Derivatives of inputs that were broadcast: summed slab by slab, so that memory stays flat."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opmill._engine import (
    Backward,
    Domain,
    Forward,
    Kernel,
    SummedBackward,
    TermwiseBackward,
    empty_result,
)
from opmill._plan import Plan
from opmill._signature import Array, Operand, Shape
from opmill._support import add_up, adder, sum_domain

SLAB = 2**18
_TARGET_PIECE = SLAB // 16
_SUMMED_PIECE = SLAB // 8
_SHORT_BLOCK = 16  # slabs that are added in float64, before the far slower long double

Cuts = dict[int, slice]


def spans_slabs(plan: Plan) -> bool:
    """Only then does it pay for the engine to sum a lone input that is broadcast in any way."""
    return plan.size > SLAB


def planned_backward(plan: Plan, name: str, shape: Shape) -> Backward | None:
    """What computes this input's gradient, if it needs no slabs and no cast."""
    full, summed = plan.extent.shape, f"summed_grad:{name}"
    if shape != full and plan.kernels.offers(summed):
        return SummedBackward(plan.kernels[summed], *sum_domain(full, shape, plan.dtype), shape)
    if not full or plan.dtype.itemsize < 4:
        return None
    kernel = plan.kernels[f"{plan.gradient_kind(name)}:{name}"]
    terms = Forward(kernel, plan.domain, full, None)
    if shape == full:
        return TermwiseBackward(terms, None)
    total = adder(full, shape, plan.dtype)
    if kernel.copies_upstream and not plan.signature.row_result:
        return TermwiseBackward(None, total)
    return TermwiseBackward(terms, total) if plan.size <= SLAB else None


def run_and_sum(
    plan: Plan,
    kernel: Kernel,
    operands: Sequence[tuple[Operand, bool]],
    attrs: tuple[float, ...],
    targets: Sequence[Array],
    per_row: bool,
) -> None:
    """Run the kernel, and sum each output into its target. Operands come with their `per_row`."""
    shape, axes = plan.extent
    full = plan.extent.rows(True) if per_row else shape
    dtype = np.promote_types(plan.dtype, np.float32)
    targets = [plan.at_full_rank(target, per_row) for target in targets]

    def run(values: Sequence[Operand], cuts: Cuts, sums: Sequence[Array]) -> None:
        slabs = [empty_result(_cut_shape(full, cuts), dtype, ()) for _ in sums]
        domain = Domain(_cut_shape(shape, cuts), axes, plan.dtype) if cuts else plan.domain
        kernel.run(domain, (*values, *slabs), attrs)
        for slab, total in zip(slabs, sums, strict=True):
            add_up(slab, total)

    def total_over(slabs: Sequence[Cuts], like: Array, wide: type[np.floating[Any]]) -> Array:
        total: Array = np.zeros(like.shape, wide)
        parts = np.empty_like(total)
        for cuts in slabs:
            run([_cut_operand(value, cuts) for value in values], cuts, list(parts))
            total += parts
        return total

    if math.prod(full) <= SLAB:
        run([value for value, _ in operands], {}, targets)
        return
    values = [plan.at_full_rank(v, row) if isinstance(v, np.ndarray) else v for v, row in operands]
    free = [axis for axis in range(len(shape)) if axis not in axes]
    summed = [axis for axis in free if targets[0].shape[axis] == 1]
    kept = [axis for axis in free if axis not in summed]
    if len(targets) == 1 and _sum_in_pieces(plan, kernel, values, attrs, targets[0], kept):
        return
    wide = np.float64 if dtype == np.float32 else np.longdouble
    repeats = math.prod(full) // targets[0].size
    row_repeats = repeats // math.prod(full[axis] for axis in summed)
    piece = max(SLAB // repeats, _TARGET_PIECE // row_repeats)
    for outer in _cuts(targets[0].shape, kept, piece):
        pieces = [_cut(target, outer) for target in targets]
        inners = list(_cuts(_cut_shape(full, outer), summed, SLAB))
        if len(inners) == 1:
            run([_cut_operand(value, outer) for value in values], outer, pieces)
            continue
        totals: Array = np.zeros((len(pieces), *pieces[0].shape), wide)
        with np.errstate(over="ignore", invalid="ignore"):
            for first in range(0, len(inners), _SHORT_BLOCK):
                block = [outer | inner for inner in inners[first : first + _SHORT_BLOCK]]
                quick = total_over(block, totals, np.float64)
                is_final = wide is np.float64 or np.isfinite(quick).all()
                totals += quick if is_final else total_over(block, totals, wide)
            for target, total in zip(pieces, totals, strict=True):
                target[...] = total


def _sum_in_pieces(
    plan: Plan,
    kernel: Kernel,
    values: Sequence[Operand],
    attrs: tuple[float, ...],
    target: Array,
    kept: Sequence[int],
) -> bool:
    """For a target that is too large for the engine to sum at once. False if it cannot in parts."""
    shape, axes = plan.extent
    return target.size > _SUMMED_PIECE and all(
        kernel.run_summing(
            Domain(_cut_shape(shape, cuts), axes, plan.dtype),
            tuple(_cut_operand(value, cuts) for value in (*values, target)),
            attrs,
            1 << len(values),
            any_shape=True,
            memo=None,
        )
        for cuts in _cuts(target.shape, kept, _SUMMED_PIECE)
    )


def _cuts(shape: Shape, axes: Sequence[int], most: int) -> Iterator[Cuts]:
    """Cut along `axes`, the first ones first, into parts of about `most` elements."""
    size, choices = math.prod(shape), []
    for axis in axes:
        length = shape[axis]
        step = min(max(most * length // size, 1), length)
        size = size // length * step
        choices.append([slice(at, min(at + step, length)) for at in range(0, length, step)])
    for slices in itertools.product(*choices):
        yield dict(zip(axes, slices, strict=True))


def _cut_shape(shape: Shape, cuts: Cuts) -> Shape:
    if not cuts:
        return shape
    return tuple(cuts[a].stop - cuts[a].start if a in cuts else n for a, n in enumerate(shape))


def _cut(array: Array, cuts: Cuts) -> Array:
    whole = slice(None)
    return array[tuple(whole if n == 1 else cuts.get(a, whole) for a, n in enumerate(array.shape))]


def _cut_operand(value: Operand, cuts: Cuts) -> Operand:
    return _cut(value, cuts) if isinstance(value, np.ndarray) else value
