"""Elementwise ops whose inputs are broadcast along, or across, a short last axis."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opmill
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def draw(shape, dtype):
    return np.random.default_rng(shape).uniform(1, 2, shape).astype(dtype)


@pytest.mark.parametrize("elements", [200, 5003, 300_007])
def test_one_row_or_one_column(dtype, elements):
    for length in (*range(2, 19), 31, 32, 33, 50, 63, 64, 65):
        x = draw((elements // length, length), dtype)
        for other in (x[0].copy(), x[0, ::-1], x[:, :1].copy(), x[::-1, :1]):
            assert_array_equal(ops.subtract(x, other), x - other)
        assert_array_equal(ops.subtract(x[0], x[:, :1]), x[0] - x[:, :1])


@pytest.mark.parametrize("kept", list(np.ndindex(2, 2, 2)), ids=str)
@pytest.mark.parametrize("shape", [(3001, 5, 3), (700, 24, 10), (9, 700, 6)], ids=str)
def test_any_of_three_axes(dtype, shape, kept):
    x, other = draw(shape, dtype), draw(tuple(np.where(kept, shape, 1)), dtype)
    expected = x - other
    assert_array_equal(ops.subtract(x, other), expected)
    assert_array_equal(ops.subtract(x, other, out=x), expected)


@pytest.mark.parametrize("length", [15, 16, 31, 32, 63, 64, 65, 127, 128, 129, 255, 256, 257])
def test_weights_for_samples_or_for_classes_count_once(dtype, length):
    errors = np.round(draw((1001, length), dtype))
    for weights in (np.round(draw((1001, 1), dtype)), np.round(draw((1, length), dtype))):
        both = opmill.value_and_grad(ops.mean_squared_error)
        total, gradient = both(np.zeros_like(errors), errors, weights, reduction="sum")
        assert total == np.sum(weights * errors**2, dtype=np.float64)
        assert_array_equal(gradient, 2 * weights * errors)


def test_a_repeated_row_in_a_tile_that_outgrows_the_type(dtype):
    predictions, weights = draw((20_000, 7), dtype), draw((1, 7), dtype) / 1024
    predictions[12_345, 3] = 2 * np.sqrt(np.finfo(dtype).max)
    labels = np.broadcast_to(np.arange(7, dtype=dtype), predictions.shape)
    found = ops.mean_squared_error(labels, predictions, weights, reduction="none")
    expected = (predictions - labels) * weights * (predictions - labels)
    assert_allclose(found, expected, rtol=4 * np.finfo(dtype).eps)
