"""Every op with rows meets 0, tiny, huge, infinite and NaN elements, and mpmath judges it."""

import itertools
import math
import zlib

import numpy as np
import pytest

import opmill
from catalogue.rows.exact import Exact, exact, mp
from catalogue.rows.listing import SPECS, VARIANTS, title
from opmill import ops

ULPS = 16  # the worst case for a block of 32 additions
SUBNORMAL_ULPS = 4
LONG = 1031
COLUMNS = 3
DOUT = (0.5, -1.25, 0.75)
FACTORS = {"scale": (2, -0.5, 1.25), "bias": (0, 0, 0.5)}
ORDINARY = (0.25, -1.5, 0.625)


def extremes(dtype):
    limits = np.finfo(dtype)
    tiny, huge = limits.tiny**0.75, limits.max**0.75
    sizes = (limits.smallest_subnormal * 1000, tiny, huge, limits.max * 0.9, math.inf)
    offset = 0.001 / limits.eps
    return [0, 0.1, -30, offset, offset + 1, math.nan, *sizes, *(-size for size in sizes)]


def rows_of(dtype):
    """Three values and how often each occurs: each pair of extremes alone, then in longer rows."""
    pairs = itertools.combinations_with_replacement(extremes(dtype), 2)
    for turn, (first, second) in enumerate(pairs):
        yield (first, second, second), (1, 1, 0)
        filler, count = [(second, LONG), (0.75, 3), (first, LONG)][turn % 3]
        yield (first, second, filler), (1, 1, count)


def second_operand(entry, spec, dtype, rng):
    """The values of an input other than the one that `rows_of` fills."""
    if entry.name in FACTORS:
        return FACTORS[entry.name]
    one_hot = np.eye(3)[rng.integers(2)]
    if entry.dtype == "integer":
        return one_hot
    if "logits" in spec.scores:
        tiny = np.finfo(dtype).tiny ** 0.75
        choices = [one_hot, one_hot, (0.25, 0.5, 0.125), (1, tiny, 0), (0, 0, 0), (0, math.nan, 1)]
        return choices[rng.integers(len(choices))]
    first, second = rng.choice(extremes(dtype), 2)
    return [ORDINARY, (first, second, second)][rng.integers(2)]


class Case:
    def __init__(self, spec, dtype, row, counts, rng):
        self.spec, self.dtype = spec, dtype
        self.counts = [count for count in counts if count]
        self.groups = rng.permutation(np.repeat(range(3), counts))
        self.values = {
            entry.name: self._cast(
                row if entry.name in spec.scores else second_operand(entry, spec, dtype, rng)
            )
            for entry in spec.inputs
        }
        self.dout = self._cast(DOUT) if spec.result_level.name == "ELEMENT" else dtype(-1.5)

    def _cast(self, values):
        return np.array(values[: len(self.counts)], self.dtype)

    def expected(self, attrs):
        oracle = getattr(Exact(self.counts, self.dout), self.spec.name)
        with np.errstate(all="ignore"):
            return oracle(*map(exact, self.values.values()), **attrs)

    def run(self, attrs, axis):
        """The row is alone, or beside its copies: another row could widen their tile."""

        def laid_out(values):
            row = values[self.groups]
            return row[None] if axis == 1 else np.repeat(row[:, None], COLUMNS, 1)

        arrays = {name: laid_out(values) for name, values in self.values.items()}
        for entry in self.spec.inputs:
            if entry.dtype == "integer":
                arrays[entry.name] = arrays[entry.name].argmax(axis)
        options = {"axis": axis, **attrs} | ({"reduction": "none"} if self.spec.loss else {})
        op = getattr(ops, self.spec.name)
        out, pullback = opmill.vjp(op, wrt=tuple(self.spec.gradients), **arrays, **options)
        dout = laid_out(self.dout) if self.dout.ndim else np.full_like(out, self.dout)
        return [
            np.moveaxis(got, axis, -1) if got.ndim == 2 else got for got in (out, *pullback(dout))
        ]

    def bounds(self, near):
        limits = np.finfo(self.dtype)
        value, size = np.broadcast_arrays(*(np.array(part, object) for part in near))
        pairs = [interval(*pair, limits) for pair in zip(value.flat, size.flat, strict=True)]
        with np.errstate(over="ignore"):
            low, high = np.array(pairs).astype(self.dtype).T
        return (low[self.groups], high[self.groups]) if value.ndim else (low, high)


def interval(value, size, limits):
    if not mp.isfinite(value):
        return float(value), float(value)
    slack = ULPS * float(limits.eps) * (abs(value) + abs(size))
    slack += SUBNORMAL_ULPS * float(limits.smallest_subnormal)
    return float(value - slack), float(value + slack)


def complaints(case, attrs):
    bounds = [case.bounds(near) for near in case.expected(attrs)]
    for axis in (0, 1):
        results = zip(("value", *case.spec.gradients), case.run(attrs, axis), bounds, strict=True)
        for what, got, (low, high) in results:
            right = np.where(np.isnan(low), np.isnan(got), (low <= got) & (got <= high))
            if not right.all():
                found = [
                    np.broadcast_to(array, right.shape)[~right][0] for array in (got, low, high)
                ]
                where = f"{case.values} times {case.counts}, axis {axis}"
                yield "{}: {} is not in [{}, {}] at {}".format(what, *found, where)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "attrs"), VARIANTS, ids=title)
def test_extreme_rows(name, attrs, dtype):
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    cases = [Case(SPECS[name], dtype, row, counts, rng) for row, counts in rows_of(dtype)]
    wrong = [complaint for case in cases for complaint in complaints(case, attrs)]
    assert not wrong, "\n".join(
        [f"{len(wrong)} are wrong, such as:", *wrong[:: len(wrong) // 5 + 1]]
    )
