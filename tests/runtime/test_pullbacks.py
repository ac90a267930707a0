"""A pullback reuses the value's reductions where it can, and that never shows in its result."""

import inspect
import itertools

import numpy as np
import pytest

import opmill
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def normal(shape, dtype):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def directions(x, axis):
    wide = x.astype(np.longdouble)
    return wide / np.sqrt((wide * wide).sum(axis, keepdims=True))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=8 * np.finfo(actual.dtype).eps)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(9, 9), (700, 45), (45, 3000), (3, 200_001)])
def test_rows_that_outgrow_the_dtype_among_ordinary_ones(dtype, shape, axis):
    x = normal(shape, dtype)
    rows = x if axis else x.T
    rows[1] *= np.finfo(dtype).max / 2**12
    rows[-1] *= np.finfo(dtype).tiny * 2**30
    upstream = normal(len(rows), dtype)
    for _ in range(2):
        _, pullback = opmill.vjp(ops.norm2, x, axis=axis)
        assert_close(pullback(upstream), np.expand_dims(upstream, axis) * directions(x, axis))


def test_rows_that_are_not_finite(dtype):
    x = normal((300, 40), dtype)
    x[5, :4], x[150, 7], x[299] = [np.inf, -np.inf, np.inf, np.inf], np.nan, 0
    expected = directions(normal((300, 40), dtype), 1)
    expected[5], expected[150], expected[299] = [0.5, -0.5, 0.5, 0.5] + [0] * 36, np.nan, 0
    assert_close(opmill.vjp(ops.norm2, x, axis=1)[1](1.0), expected)


@pytest.mark.parametrize("order", [*itertools.permutations(range(3))], ids=str)
def test_rows_in_any_order(dtype, order):
    x = normal((17, 18, 19), dtype).transpose(order)
    for axis in range(3):
        value, pullback = opmill.vjp(ops.norm2, x, axis=axis, keepdims=True)
        upstream = normal(value.shape, dtype)
        assert_close(pullback(upstream), upstream * directions(x, axis))


def test_the_gradient_may_take_the_rows_in_another_order_than_the_value(dtype):
    x, y = normal((5, 1, 40), dtype), normal((1, 6, 40), dtype)
    _, pullback = opmill.vjp(ops.euclidean_distance, x, y)
    expected = directions(x - y, 2).sum(1, keepdims=True)
    np.testing.assert_allclose(pullback(1.0), expected, atol=16 * np.finfo(dtype).eps)


def test_a_variance_far_from_zero(dtype):
    x = normal((50, 300), dtype) + 1000
    wide = x.astype(np.longdouble)
    expected = 2 * (wide - wide.mean(1, keepdims=True)) / 300
    gradient = opmill.vjp(ops.var, x, axis=1)[1](1.0)
    np.testing.assert_allclose(gradient, expected, atol=np.finfo(dtype).eps)


def test_an_upstream_number_that_needs_a_wider_type(dtype):
    x = normal((4, 100), dtype)
    x[:, 0] = 1e-30
    gradient = opmill.vjp(ops.norm2, x, axis=1)[1](1e50)
    assert_close(gradient[:, 0], 1e50 * directions(x, 1)[:, 0])


def test_pullbacks_are_independent_of_each_other_and_of_their_results(dtype):
    arrays = [normal((21, 77), dtype) * scale for scale in (1, -3, 1)]
    made = [opmill.vjp(ops.norm2, arrays[0], axis=1)]
    first = made[0][1](1.0)
    made += [opmill.vjp(ops.norm2, x, axis=1) for x in arrays[1:]]
    for x, (value, pullback) in zip(arrays, made, strict=True):
        value[:] = 0
        assert_close(pullback(upstream=np.ones(21, dtype)), directions(x, 1))
    assert np.array_equal(made[2][1](1.0), first)


def test_a_repeated_call_checks_as_the_first_does(dtype):
    x = normal((3, 20), dtype)
    for _ in range(2):
        _, pullback = opmill.vjp(ops.norm_p, x, p=2, axis=1)
        assert (pullback.__name__, *inspect.signature(pullback).parameters) == (
            "pullback",
            "upstream",
        )
        assert_close(pullback([1, 1, 1]), directions(x, 1))
        with pytest.raises(ValueError, match=r"upstream gradient has shape \(1,\)"):
            pullback(np.ones(1, dtype))
        with pytest.raises(TypeError, match="upstream gradient"):
            pullback(np.ones(3, complex))
        with pytest.raises(ValueError, match="p >= 1"):
            opmill.vjp(ops.norm_p, x, p=0.5, axis=1)
        with pytest.raises(TypeError, match="out="):
            opmill.vjp(ops.norm_p, x, p=2, axis=1, out=np.ones(3, dtype))


def test_a_traced_function_gets_the_same_gradient(dtype):
    x = normal((30, 50), dtype)
    gradient = opmill.grad(lambda x: ops.sum(ops.norm2(x, axis=1)))(x)
    assert np.array_equal(gradient, opmill.vjp(ops.norm2, x, axis=1)[1](1.0))
    assert_close(gradient, directions(x, 1))
