"""What workers run: a kernel on one chunk, and the merging of partial results."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from opmill import _support
from opmill._dask.grid import Region
from opmill._engine import CheckFailed, Domain, Kernel, Part, empty_results, scale_of, work_alone
from opmill._intake import plain_array
from opmill._op import Op
from opmill._refusals import refusal
from opmill._shapes import Extent
from opmill._signature import Array, Operand, Shape

_FOLDS: dict[str, np.ufunc] = {"+": np.add, "*": np.multiply, ">": np.maximum, "<": np.minimum}

# Stands for an operand that a pass does not read, or writes to no purpose.
_SPARE = np.zeros(())


class Outputs(NamedTuple):
    """What a kernel writes. All its outputs are alike."""

    number: int
    per_row: bool
    dtype: np.dtype[Any]
    summed: tuple[int, ...] = ()
    """The axes along which they belong to an input that was broadcast."""


@dataclass(frozen=True)
class Job:
    """One kernel of one call. `gates` below are results that a task only has to wait for."""

    op: Op
    kernel_name: str
    attrs: tuple[float, ...]
    extent: Extent
    dtype: np.dtype[Any]
    outputs: Outputs

    @property
    def kernel(self) -> Kernel:
        return self.op.kernels[self.kernel_name]


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Dask already runs a task on every core."""
    before = work_alone(True)
    try:
        yield
    finally:
        work_alone(before)


def whole_rows(job: Job, region: Region, operands: list[Any], gates: object) -> tuple[Array, ...]:
    """The outputs of a chunk that holds whole rows, then its totals."""
    return _results(job, region, operands, None)


def sweep(
    job: Job, region: Region, operands: list[Any], known: list[Array], gates: object
) -> Array:
    """This chunk's share of the reductions in the first sweep that is not `known`.

    A thin chunk's share is as large as the chunk, so it is long double only if it has to be.
    """
    for narrowest in (np.float64, np.longdouble):
        reductions = _reductions(job, region, known, narrowest)
        part = Part(job.extent.shape, _corner(region), reductions, len(known), True)
        _run(job, region, _plain(job, operands), [_SPARE.copy()] * job.outputs.number, part)
        if reductions.dtype == np.longdouble or not part.used_long_double:
            break
    start = sum(map(len, known))
    share = reductions[start : start + len(job.kernel.sweeps[len(known)])]
    return share if len(share) == len(reductions) else share.copy()


def finish_rows(
    job: Job, region: Region, operands: list[Any], known: list[Array], gates: object
) -> tuple[Array, ...]:
    """The per-row outputs and the totals, which need no elements once the sweeps are known."""
    rows = tuple(range(0) if axis in job.extent.axes else span for axis, span in enumerate(region))
    reductions = _reductions(job, rows, known)
    part = Part(job.extent.shape, _corner(rows), reductions, len(job.kernel.sweeps), False)
    return _results(job, rows, operands, part)


def finish_elements(
    job: Job, region: Region, operands: list[Any], known: list[Array], gates: object
) -> tuple[Array, ...]:
    """The last sweep, which writes the outputs that have one value per element."""
    reductions = _reductions(job, region, known)
    part = Part(job.extent.shape, _corner(region), reductions, len(job.kernel.sweeps) - 1, True)
    return _results(job, region, operands, part)


def _shape(region: Region) -> Shape:
    return tuple(map(len, region))


def _corner(region: Region) -> Shape:
    return tuple(span.start for span in region)


def _rows(job: Job, region: Region) -> Shape:
    return Extent(_shape(region), job.extent.axes).rows(True)


def _reductions(
    job: Job, region: Region, known: list[Array], narrowest: type = np.float64
) -> Array:
    shape = (len("".join(job.kernel.sweeps)), *_rows(job, region))
    reductions = np.zeros(shape, np.result_type(narrowest, *known))
    for ordinal, values in enumerate(values for each in known for values in each):
        reductions[ordinal] = values
    return reductions


def _plain(job: Job, operands: list[Any]) -> tuple[Operand, ...]:
    name = job.op.signature.name
    return tuple(
        value if type(value) in (int, float, type(None)) else plain_array(name, "a chunk", value)
        for value in operands
    )


def _results(job: Job, region: Region, operands: list[Any], part: Part | None) -> tuple[Array, ...]:
    number, per_row, dtype, summed = job.outputs
    shape = _rows(job, region) if per_row else _shape(region)
    dtype = np.promote_types(job.dtype, np.float32) if summed else dtype
    values = _plain(job, operands)
    outputs = empty_results(number, shape, dtype, values)
    totals = _run(job, region, values, outputs, part)
    if summed:
        outputs = [_sum(output, summed) for output in outputs]
    return *outputs, np.array(totals, np.longdouble)


@_one_thread()
def _sum(terms: Array, axes: tuple[int, ...]) -> Array:
    shape = Extent(terms.shape, axes).rows(True)
    sums = _support.sum_to(terms, shape, np.dtype(np.float64))
    return _support.sum_to(terms, shape, np.dtype(np.longdouble)) if np.isinf(sums).any() else sums


@_one_thread()
def _run(
    job: Job, region: Region, values: tuple[Operand, ...], outputs: list[Array], part: Part | None
) -> tuple[float, ...]:
    domain = Domain(_shape(region), job.extent.axes, job.dtype)
    try:
        return job.kernel.run(domain, (*values, *outputs), job.attrs, part)
    except CheckFailed as failure:
        index = failure.args[0]
    signature = job.op.signature
    chunk = ", ".join(f"{span.start}:{span.stop}" if span else ":" for span in region)
    if part is not None:
        text = signature.checks[index].text
        raise ValueError(f"{signature.name} needs {text}, but that fails within [{chunk}]")
    inputs = values[: len(signature.inputs)]
    plan = job.op.plan(inputs, job.extent.axes, False, "none")
    raise ValueError(f"{refusal(plan, inputs, job.attrs, index)} of the chunk [{chunk}]")


def merge(partials: list[Array], kinds: str) -> Any:
    """Each partial result holds one array for each kind of fold."""
    return _within_range(functools.partial(_merged, kinds), partials)


def _merged(kinds: str, partials: Sequence[Array]) -> Array:
    merged = partials[0].astype(np.result_type(*partials))
    for partial in partials[1:]:
        for total, kind, values in zip(merged, kinds, partial, strict=True):
            _FOLDS[kind](total, values, out=total)
    return merged


def add(terms: Sequence[Array]) -> Any:
    return _within_range(functools.partial(functools.reduce, np.add), terms)


def _within_range(combine: Callable[[Sequence[Array]], Any], shares: Sequence[Array]) -> Any:
    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            return combine(shares)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            return combine([np.asarray(share, np.longdouble) for share in shares])


@_one_thread()
def weight_total(
    weights: Any, dtype: np.dtype[Any], divisor: Literal["count", "weight"], repeats: int
) -> np.longdouble:
    measure = _support.weight_total(np.shape(weights), dtype, divisor, repeats)
    return np.longdouble(measure(np.asarray(weights)))


def quotient(totals: Array, divisor: Any) -> np.longdouble:
    """A loss's final step. The divisor is a number, or names one of the totals."""
    if isinstance(divisor, str):
        divisor = totals[1 if divisor == "count" else 2]
    with np.errstate(all="ignore"):
        return np.longdouble(totals[0] / divisor if divisor else 0)


def scale(upstream: Any, divisor: Any) -> Operand:
    return scale_of(float(upstream), np.longdouble(divisor))
