"""The gradient of an input that all rows share counts each row once.

The data are mostly small integers, so sums are exact.
"""

import itertools

import numpy as np
import pytest

import opmill
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])

LENGTHS = [2, 3, 7, 15, 16, 17, 31, 33, 63, 64, 65, 129, 768, 4096, 4097, 9001, 70_001]


def integers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def gradient_of_y(op, x, y, upstream, **options):
    return opmill.vjp(op, x, y, wrt=1, **options)[1](upstream)


def sums_of_products(x, shape, upstream):
    """By a kernel that sums, and by a costly one whose terms are summed after it."""
    ones = np.ones(shape, x.dtype)
    return np.stack(
        [
            gradient_of_y(ops.multiply, x, ones, upstream),
            opmill.vjp(ops.power, ones, x)[1](upstream),
        ]
    )


@pytest.mark.parametrize("full", [(3, 4, 5), (0, 4, 1), (37, 130, 67)])
def test_an_input_broadcast_along_any_axes(dtype, full):
    x, upstream = integers(full, dtype), integers(full, dtype, 1)
    for kept in itertools.product((False, True), repeat=3):
        axes = tuple(axis for axis in range(3) if not kept[axis])
        want = (x * upstream).sum(axes, keepdims=True)
        leading = kept.index(True) if any(kept) else 3
        for shape in (want.shape, want.shape[leading:]):
            for _ in range(2):
                gradients = sums_of_products(x, shape, upstream)
                np.testing.assert_array_equal(gradients, [want.reshape(shape)] * 2, strict=True)


def test_a_broadcast_number_gets_a_scalar(dtype):
    for _ in range(2):
        gradient = gradient_of_y(ops.multiply, np.ones((3, 4), dtype), 5.0, 2.0)
        assert (type(gradient), gradient) == (dtype, 24)


def test_a_cheap_gradient_survives_terms_that_overflow(dtype):
    large = np.finfo(dtype).max
    x, upstream = np.array([large, large, 1], dtype), np.array([4, -4, 0], dtype)
    assert gradient_of_y(ops.multiply, x, np.ones(1, dtype), upstream) == 0


@pytest.mark.parametrize("size", [9000, 70_000, 600_000])
def test_a_scale_of_an_elementwise_op(dtype, size):
    for length, order in itertools.product(LENGTHS, "CF"):
        shape = (size // length + 2, length)
        x, upstream = (np.asarray(integers(shape, dtype, seed), order=order) for seed in (0, 1))
        for gradient in sums_of_products(x, length, upstream):
            assert np.array_equal(gradient, (x * upstream).sum(0)), (shape, order)


@pytest.mark.parametrize("size", [9000, 70_000, 600_000])
@pytest.mark.parametrize(("before", "after"), [(1, 1), (3, 1), (1, 7), (1, 70)])
def test_a_scale_along_the_rows_of_a_row_op(dtype, size, before, after):
    for length in LENGTHS[: -3 if after > 1 else None]:
        shape = (before, size // (before * length * after) + 2, length, after)
        x, upstream = integers(shape, dtype), integers((*shape[:2], 1, after), dtype, 1)
        y = np.ones((length, 1), dtype)
        gradient = gradient_of_y(ops.vecdot, x, y, upstream, axis=2, keepdims=True)
        assert np.array_equal(gradient[:, 0], (x * upstream).sum((0, 1, 3))), shape


def test_a_weight_for_each_column_of_a_loss(dtype):
    labels, predictions = integers((2000, 200), dtype), integers((2000, 200), dtype, 1)
    gradient = opmill.grad(ops.mean_squared_error, wrt="weights")(
        labels, predictions, np.ones((1, 200), dtype), reduction="sum"
    )
    assert np.array_equal(gradient, ((predictions - labels) ** 2).sum(0, keepdims=True))


@pytest.mark.parametrize("length", [5, 100])
def test_the_error_does_not_grow_with_the_rows(dtype, length):
    rows = 5_000_000 // length
    x = np.full((rows, length), 0.1, dtype)
    gradient = gradient_of_y(ops.vecdot, x, np.ones(length, dtype), 1.0)
    np.testing.assert_allclose(gradient, x[0] * np.longdouble(rows), 8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("shape", [(4000, 10), (400, 1000)])
def test_a_row_that_outgrows_the_dtype_still_counts(dtype, shape):
    x, upstream = integers(shape, dtype), integers(shape, dtype, 1)
    scale = np.ones(shape[1], dtype)
    expected = gradient_of_y(ops.layer_norm, x, scale, upstream, epsilon=0)
    x[shape[0] // 2] *= 2.0 ** (np.finfo(dtype).maxexp - 4)
    gradient = gradient_of_y(ops.layer_norm, x, scale, upstream, epsilon=0)
    np.testing.assert_allclose(gradient, expected, atol=shape[0] * np.finfo(dtype).eps)


def test_an_infinity_or_a_nan_stays_in_its_column(dtype):
    x = integers((500, 100), dtype)
    x[7, 3], x[400, 99] = np.inf, np.nan
    np.testing.assert_array_equal(gradient_of_y(ops.multiply, x, x[0], 1.0), x.sum(0))


@pytest.mark.parametrize("rows", [3, 70_001])
def test_a_bias_gets_the_sum_of_any_upstream_gradient(dtype, rows):
    x, bias = integers((rows, 5), dtype), integers(5, dtype)
    upstream = np.arange(rows * 5).reshape(rows, 5) % 7
    for _ in range(2):
        _, pullback = opmill.vjp(ops.add, x, bias, wrt="y")
        for given in (upstream, upstream.astype(dtype), np.asfortranarray(upstream)):
            assert np.array_equal(pullback(given), upstream.sum(0))
        assert np.array_equal(pullback(2.0), [2 * rows] * 5)
        assert pullback(upstream).dtype == dtype


@pytest.mark.parametrize("side", [3, 200])
@pytest.mark.parametrize(
    ("shape", "summed"), [((5, 1, 1), (0, 2, 3)), ((2, 1, 1, 1), (1, 2, 3)), ((), None)]
)
def test_a_bias_for_each_channel_or_image_or_for_all(dtype, side, shape, summed):
    x, upstream = (integers((2, 5, side, side), dtype, seed) for seed in (0, 1))
    want = upstream.sum(summed).reshape(shape)
    for axis in (1, (2, 3), (2, 3)):
        _, pullback = opmill.vjp(ops.layer_norm, x, 1, np.ones(shape, dtype), axis=axis, wrt="bias")
        np.testing.assert_array_equal(pullback(upstream), want, strict=True)
        np.testing.assert_array_equal(pullback(1.0), np.full(shape, x.size / want.size))


def test_a_broadcast_gradient_survives_partial_sums_that_overflow(dtype):
    x = np.zeros((600, 1000), dtype)
    x[[0, 1, 598, 599, 300]] = np.finfo(dtype).max * np.array([[1], [1], [-1], [-1], [0.5]])
    assert np.all(sums_of_products(x, 1000, 1.0) == np.finfo(dtype).max / 2)
