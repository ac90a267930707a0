"""Every element counts once, on both sides of each size at which the runtime changes its method.

The data are small integers, so sums are exact and no tolerance can hide a lost or repeated term.
"""

import itertools

import numpy as np
import pytest
from scipy import special

import opmill
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])

LENGTHS = [
    *range(1, 70),
    95,
    127,
    128,
    129,
    191,
    193,
    255,
    257,
    263,
    383,
    385,
    511,
    513,
    1023,
    1057,
]


def integers(shape, dtype):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def check(x, axis):
    note = f"shape {x.shape}, axis {axis}"
    assert np.array_equal(ops.sum(x, axis=axis), x.sum(axis)), note
    assert np.array_equal(ops.min(x, axis=axis), x.min(axis)), note
    top, pullback = opmill.vjp(ops.norm_max, x, axis=axis, keepdims=True)
    assert np.array_equal(top, np.abs(x).max(axis, keepdims=True)), note
    wins = np.abs(x) == top
    shares = pullback(wins.sum(axis, keepdims=True).astype(x.dtype))
    assert np.allclose(shares, wins * np.sign(x), rtol=2 * np.finfo(x.dtype).eps, atol=0), note
    chances = special.softmax(x.astype(np.longdouble), axis)
    assert np.allclose(ops.softmax(x, axis=axis), chances, 32 * np.finfo(x.dtype).eps, 0), note


@pytest.mark.parametrize("rows", [1, 3, 15, 16, 17, 18, 19, 35, 131, 290])
@pytest.mark.parametrize("axis", [0, 1])
def test_rows_and_columns(dtype, rows, axis):
    for length in LENGTHS:
        check(integers((rows, length) if axis else (length, rows), dtype), axis)


@pytest.mark.parametrize("inner", [2, 3, 4, 5, 7, 8, 9, 15, 17, 31, 33, 150])
def test_middle_axes(dtype, inner):
    for outer, length in itertools.product((1, 2, 23), (2, 3, 9, 40, 255, 385, 513, 2500)):
        check(integers((outer, length, inner), dtype), 1)


@pytest.mark.parametrize(
    "shape", [(20_001, 150), (150, 4099), (5000, 129), (60_001, 70), (3, 300_007)]
)
@pytest.mark.parametrize("axis", [0, 1])
def test_arrays_that_threads_share(dtype, shape, axis):
    check(integers(shape, dtype), axis)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_nan_of_either_sign_wins_a_maximum_of_sizes(dtype, sign):
    for length in (5, 33, 100, 1100):
        x = np.full((length + 1, length), -np.inf, dtype)
        np.fill_diagonal(x, np.copysign(np.nan, sign))
        for got in (ops.norm_max(x, axis=1), ops.norm_max(x.T.copy(), axis=0)):
            np.testing.assert_array_equal(got, [np.nan] * length + [np.inf])


@pytest.mark.parametrize("shape", [(1,), (31,), (1025,), (300_001,), (700, 33), (300, 1100)])
def test_a_loss_counts_each_weight_once(dtype, shape):
    predictions, labels = integers(shape, dtype).clip(-2, 2), np.zeros(shape, dtype)
    weights = (integers((1,) * (len(shape) - 1) + shape[-1:], dtype) != 1).astype(dtype)
    total = np.sum(weights * predictions**2, dtype=np.float64)
    want = dtype(total / max(np.count_nonzero(weights + labels), 1))
    assert ops.mean_squared_error(labels, predictions, weights) == want
    assert opmill.value_and_grad(ops.mean_squared_error)(labels, predictions, weights)[0] == want
