"""Gradients that are taken together, in one kernel, are those that are taken one by one."""

import itertools

import numpy as np
import pytest

import opmill
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])

SHAPES = [
    *[(1, 5), (3, 2), (9, 17), (4001, 3), (4096, 32), (1031, 33)],
    *[(2, 257), (33, 129), (65, 287), (300, 768), (35, 4099), (5, 70_001)],
]


def normal(dtype, *shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape).astype(dtype) for shape in shapes]


def check_together(op, inputs, upstream=None, wrt=None, **options):
    """Twice, as a call that has been planned takes another path."""
    wrt = wrt or tuple(range(len(inputs)))
    if upstream is None:
        value = op(*inputs, **options)
        upstream = np.random.default_rng(1).normal(size=value.shape).astype(value.dtype)
    first, second = (opmill.vjp(op, *inputs, wrt=wrt, **options)[1](upstream) for _ in range(2))
    for each, gradient, again in zip(wrt, first, second, strict=True):
        alone = opmill.vjp(op, *inputs, wrt=each, **options)[1](upstream)
        np.testing.assert_array_equal(gradient, again, strict=True)
        size = np.abs(alone[np.isfinite(alone)]).max(initial=0)
        np.testing.assert_allclose(
            gradient, alone, rtol=0, atol=64 * np.finfo(alone.dtype).eps * size, strict=True
        )


@pytest.mark.parametrize("shape", SHAPES[:1] + SHAPES[2:])
@pytest.mark.parametrize("order", "CF")
def test_a_scale_and_a_bias(dtype, shape, order):
    x, scale, bias = normal(dtype, shape, shape[1], shape[1])
    check_together(ops.layer_norm, [np.asarray(x, order=order), scale, bias])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("axis", [0, 1, None])
def test_two_whole_arrays(dtype, shape, axis):
    check_together(ops.euclidean_distance, normal(dtype, shape, shape), axis=axis)


def test_inputs_that_are_broadcast_in_any_way(dtype):
    shapes = [(6, 50, 40), (40,), (1, 1, 40), (50, 1), (6, 1, 40), ()]
    for scale, bias in itertools.product(shapes, shapes):
        check_together(ops.layer_norm, normal(dtype, shapes[0], scale, bias))
    for x, y in itertools.permutations(shapes[:3], 2):
        check_together(ops.cosine_similarity, normal(dtype, x, y))


@pytest.mark.parametrize("full", [(3, 4, 5), (20, 33, 47), (50, 120, 47), (700, 60, 7)])
def test_an_op_without_rows(dtype, full):
    for shape in itertools.product(*[(1, size) for size in full]):
        check_together(ops.logaddexp, normal(dtype, full, shape))
    check_together(ops.logaddexp, normal(dtype, (*full[:2], 1), (full[0], 1, full[2])))


@pytest.mark.parametrize(
    "wrt", [(2, 0, 1), ("bias", "scale", "x"), (0, 2), (0, 0, 1), (0, 1, 1, 2)]
)
def test_any_order_and_choice(dtype, wrt):
    check_together(ops.layer_norm, normal(dtype, (70, 40), 40, 40), wrt=wrt)


def test_each_gradient_has_its_own_dtype(dtype):
    x, scale, bias = normal(dtype, (70, 40), 40, 40)
    for other in (np.float16, np.float32, np.float64):
        check_together(ops.layer_norm, [x, scale.astype(other), bias])
        check_together(ops.layer_norm, [each.astype(other) for each in (x, scale, bias)])


@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (4, 1)])
def test_next_to_no_elements(dtype, shape):
    check_together(ops.layer_norm, normal(dtype, shape, shape[1], shape[1]))
    check_together(ops.euclidean_distance, normal(dtype, shape, shape), axis=1)


@pytest.mark.parametrize("shape", [(4000, 10), (400, 1000), (3, 100), (5, 20_001)])
@pytest.mark.parametrize("extreme", ["large", np.inf, np.nan])
def test_an_extreme_row_spoils_no_other(dtype, shape, extreme):
    x, y, scale, bias = normal(dtype, shape, shape, shape[1], shape[1])
    x[shape[0] // 2, 3] = np.finfo(dtype).max / 4 if extreme == "large" else extreme
    check_together(ops.layer_norm, [x, scale, bias])
    check_together(ops.cosine_similarity, [x, y])


@pytest.mark.parametrize("op", [ops.layer_norm, ops.rms_norm])
@pytest.mark.parametrize(
    "shape", [(1, 5001), (2, 4100), (7, 9001), (32, 10_001), (3, 140_001), (67, 140_001)]
)
def test_a_scale_of_a_few_long_rows(dtype, op, shape):
    x, upstream, scale = normal(dtype, shape, shape, shape[1])
    shared = [scale] * (2 if op is ops.layer_norm else 1)
    _, pullback = opmill.vjp(op, x, *shared, wrt=tuple(range(1 + len(shared))))
    dx, dscale, *_ = pullback(upstream)
    terms = (op(x) * upstream).astype(np.float64)
    size = np.maximum(abs(terms), abs(upstream)).sum(0)  # centring leaves an absolute error
    assert np.all(abs(dscale - terms.sum(0)) <= 8 * np.finfo(dtype).eps * size)
    np.testing.assert_allclose(
        dx, opmill.vjp(op, x, *shared)[1](upstream), rtol=0, atol=64 * np.finfo(dtype).eps
    )


def test_a_result_of_one_number(dtype):
    x, y = normal(dtype, 100, 100)
    value, (dx, dy) = opmill.value_and_grad(ops.euclidean_distance, wrt=(0, 1))(x, y)
    assert value == ops.euclidean_distance(x, y)
    np.testing.assert_array_equal([dx, dy], [(x - y) / value, (y - x) / value])


def test_inside_a_function(dtype):
    x, scale, upstream = normal(dtype, (70, 40), 40, (70, 40))
    dx, dscale, dbias = opmill.vjp(ops.layer_norm, x, scale, scale, wrt=(0, 1, 2))[1](upstream)
    _, pullback = opmill.vjp(lambda a, b: ops.layer_norm(a, b, b) + a, x, scale, wrt=(0, 1))
    for _ in range(2):
        gradients = pullback(upstream)
        np.testing.assert_array_equal(gradients[0], dx + upstream)
        np.testing.assert_array_equal(gradients[1], dscale + dbias)


@pytest.mark.parametrize("rows", [2, 3, 32, 33, 34, 1000])
def test_each_row_counts_once_in_a_bias(dtype, rows):
    for length in [*range(60, 70), *range(125, 163), *range(254, 322), 1001, 16_385, 33_000]:
        x, scale = normal(dtype, (min(rows, 2_000_000 // length), length), length)
        upstream = np.rint(3 * x)
        bias = opmill.vjp(ops.layer_norm, x, scale, scale, wrt=(0, 1, 2))[1](upstream)[2]
        assert np.array_equal(bias, upstream.sum(0)), length


@pytest.mark.parametrize("shape", [(3, 9001), (33, 9001), (70, 140_001)])
def test_a_bias_survives_partial_sums_that_overflow(dtype, shape):
    x, scale = normal(dtype, shape, shape[1])
    upstream, large = np.zeros_like(x), np.finfo(dtype).max
    upstream[:3, -1] = large, large, -large
    bias = opmill.vjp(ops.layer_norm, x, scale, scale, wrt=(0, 1, 2))[1](upstream)[2]
    assert (bias[-1], np.count_nonzero(bias)) == (large, 1)


@pytest.mark.parametrize("length", [5, 40, 300])
def test_the_error_of_a_bias_does_not_grow_with_the_rows(dtype, length):
    rows = 3_000_000 // length
    x, scale = normal(dtype, (rows, length), length)
    bias = opmill.vjp(ops.layer_norm, x, scale, scale, wrt=(0, 1, 2))[1](np.full_like(x, 0.1))[2]
    np.testing.assert_allclose(bias, dtype(0.1) * np.longdouble(rows), 8 * np.finfo(dtype).eps)


def test_each_gradient_is_laid_out_as_it_is_alone(dtype):
    inputs = list(map(np.asfortranarray, normal(dtype, (4, 3, 2), (3, 2), (3, 2))))
    together = opmill.vjp(ops.layer_norm, *inputs, wrt=(0, 1, 2), axis=(1, 2))[1](inputs[0])
    for index, gradient in enumerate(together):
        alone = opmill.vjp(ops.layer_norm, *inputs, wrt=index, axis=(1, 2))[1](inputs[0])
        assert gradient.strides == alone.strides
