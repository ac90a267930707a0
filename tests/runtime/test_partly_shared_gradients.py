"""In a large call, an input that is broadcast in any way has its gradient summed as it is made."""

import itertools

import numpy as np
import pytest

import opmill
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def integers(shape, dtype, seed):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def summed_to(terms, shape):
    return terms.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)


def assert_exact(x, y, axis):
    """Small integers have exact sums, so a term that is lost or counted twice shows."""
    upstream = integers(ops.vecdot(x, y, axis=axis, keepdims=True).shape, x.dtype, 2)
    full = np.broadcast_to(upstream, np.broadcast(x, y).shape)
    wanted = summed_to(full * y, x.shape), summed_to(full * x, y.shape)
    for wrt in [(0, 1), (0,), (1,)]:
        gradients = opmill.vjp(ops.vecdot, x, y, axis=axis, keepdims=True, wrt=wrt)[1](upstream)
        for index, gradient in zip(wrt, gradients, strict=True):
            np.testing.assert_array_equal(gradient, wanted[index], strict=True)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("axis", [0, 2, 3, (0, 3), (2, 3), (0, 2, 3)])
def test_an_input_broadcast_along_any_axes(dtype, axis, order):
    full = (19, 17, 18, 51)
    x = np.asarray(integers(full, dtype, 0), order=order)
    for shape in itertools.product(*[(1, size) for size in full]):
        assert_exact(x, integers(shape, dtype, 1), axis)


@pytest.mark.parametrize(
    ("firsts", "seconds", "length"),
    [(400, 300, 3), (150, 70, 33), (30, 40, 300), (1100, 16, 130), (17, 2500, 70)],
)
def test_all_pairs_of_rows(dtype, firsts, seconds, length):
    x, y = integers((firsts, 1, length), dtype, 0), integers((1, seconds, length), dtype, 1)
    assert_exact(x, y, 2)
    assert_exact(y, x, 2)
    assert_exact(x.T.copy(), y.T.copy(), 0)


@pytest.mark.parametrize(("shape", "axis"), [((3, 400_001), 1), ((9001, 130), 0)])
def test_a_number_for_each_of_a_few_long_rows(dtype, shape, axis):
    x = integers(shape, dtype, 0)
    assert_exact(x, x.take([0], axis), axis)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 1), (1, 1, 40), (2, 1, 40), (1, 50_000, 1)])
def test_the_error_does_not_grow_with_the_terms(dtype, shape):
    x = np.full((2, 50_000, 40), 0.1, dtype)
    for axis in (1, 2):
        gradient = opmill.vjp(ops.vecdot, x, np.ones(shape, dtype), axis=axis, wrt=1)[1](1.0)
        exact = x.flat[0] * np.longdouble(x.size // gradient.size)
        np.testing.assert_allclose(gradient, exact, 8 * np.finfo(dtype).eps)


def test_a_nan_or_an_overflow_on_the_way_spoils_no_other_place(dtype):
    x, scale = integers((40, 150, 50), dtype, 0), np.ones((150, 1), dtype)
    x[3, 7, 49] = np.nan
    x[:, 9] = 0
    x[[0, 1, 38, 39], 9, 0] = np.finfo(dtype).max * np.array([1, 1, -1, -0.5])
    expected = x.astype(np.longdouble).sum((0, 2)).astype(dtype)
    gradient = opmill.vjp(ops.vecdot, x, scale, wrt=1)[1](1.0)
    np.testing.assert_array_equal(gradient[:, 0], expected)


def test_a_norm_over_groups_of_channels(dtype):
    rng = np.random.default_rng(0)
    x, upstream = rng.normal(size=(2, 9, 4, 16, 23 * 23)).astype(dtype)
    scale, bias = rng.normal(size=(2, 1, 4, 16, 1)).astype(dtype)

    def gradients(*arrays):
        return opmill.vjp(ops.layer_norm, *arrays, axis=(2, 3), wrt=(0, 1, 2))[1](upstream)

    whole = gradients(*np.broadcast_arrays(x, scale, bias))
    for gradient, terms in zip(gradients(x, scale, bias), whole, strict=True):
        expected = summed_to(terms.astype(np.float64), gradient.shape)
        np.testing.assert_allclose(
            gradient, expected, atol=16 * np.finfo(dtype).eps * np.abs(expected).max()
        )
