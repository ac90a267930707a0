"""Rows down a middle axis, whose blocks are copied, folded in place, or run as a stack."""

import itertools
import mmap
from functools import partial

import numpy as np
import pytest
from scipy import special

import opmill
from exact_data import check, fenced, integers
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.mark.parametrize("inner", [2, 3, 4, 5, 7, 8, 9, 15, 17, 31, 33, 70, 150])
def test_middle_axes(dtype, inner):
    shapes = itertools.product((1, 2, 23), (2, 3, 9, 40, 255, 385, 513, 2500))
    for outer, length in [*shapes, (601, 2), (350, 3), (259, 4)]:
        check(integers((outer, length, inner), dtype), 1)


@pytest.mark.parametrize("inner", [2, 3, 7, 16, 20, 27, 100])
def test_a_fold_down_a_middle_axis_reads_nothing_beyond_the_array(dtype, inner):
    per_page = mmap.PAGESIZE // 4
    for outer, length in [(per_page, 2), (per_page, 5), (3 * per_page, 33), (16, per_page // 16)]:
        x, y = map(fenced, integers((2, outer, length, inner), dtype))
        assert np.array_equal(ops.vecdot(x, y, axis=1), (x * y).sum(1))


@pytest.mark.parametrize("inner", range(2, 9))
def test_blocks_with_several_lines_to_a_vector(dtype, inner):
    for outer, length in itertools.product((11, 37), (*range(31, 41), 255, 256, 263, 511)):
        x, y = integers((2, outer, length, inner), dtype)
        check(x, 1)
        x[:, 0] = y[:, 0] = 1
        cosines = (x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1))
        assert np.allclose(ops.cosine_similarity(x, y, axis=1), cosines, 8 * np.finfo(dtype).eps, 0)
        factors = np.where(x == 9, 2, np.where(x == -9, -0.5, 1)).astype(dtype)
        assert np.array_equal(ops.prod(factors, axis=1), factors.prod(1)), (outer, length)


@pytest.mark.parametrize("inner", [2, 3, 5, 7, 8, 12, 16, 20, 31])
@pytest.mark.parametrize("length", [2, 3, 4, 9])
def test_small_blocks_whose_results_overlap(dtype, inner, length):
    for outer in (128, 515, 5002):
        x, y = integers((2, outer, length, inner), dtype)
        x[:, 0] = y[:, 0] = 1
        assert np.array_equal(ops.norm_max(x, axis=1), np.abs(x).max(1)), outer
        cosines = (x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1))
        got = ops.cosine_similarity(x, y, axis=1)
        assert np.allclose(got, cosines, 8 * np.finfo(dtype).eps, 0), outer


@pytest.mark.parametrize("inner", [2, 3, 4, 7, 8, 12, 15, 20, 31])
def test_blocks_that_are_written_in_place(dtype, inner):
    close = partial(np.allclose, rtol=8 * np.finfo(dtype).eps, atol=0)
    for outer, length in [(8, 500), (9, 17), (13, 64), (21, 131), (150, 45), (70, 200)]:
        x, y = integers((2, outer, length, inner), dtype)
        x[:, 0] = 1
        dout = 1 + np.arange(outer * inner, dtype=dtype).reshape(outer, 1, inner)
        units = x / np.sqrt((x * x).sum(1, keepdims=True))
        assert close(opmill.vjp(ops.norm2, x, axis=1, keepdims=True)[1](dout), dout * units)
        assert close(ops.rms_norm(x, 2.0, axis=1, epsilon=0), 2 * length**0.5 * units)
        by_x, by_y = opmill.vjp(ops.vecdot, x, y, axis=1, wrt=("x", "y"))[1](dout[:, 0])
        assert np.array_equal(by_x, dout * y)
        assert np.array_equal(by_y, dout * x)
        x[-2] *= 2.0 ** (np.finfo(dtype).maxexp - 9)  # its tile is redone in a wider type
        room = np.full((outer + 2, length, inner), np.nan, dtype)
        assert close(ops.normalize(x, axis=1, out=room[1:-1]), units)
        assert np.isnan(room[[0, -1]]).all()
        assert close(ops.normalize(x, axis=1, out=x), units)


@pytest.mark.parametrize("inner", [2, 7, 20])
def test_a_fold_down_a_middle_axis_keeps_neighbours_apart(dtype, inner):
    for outer in (*range(8, 20), 2051):
        x = integers((outer, 130 if outer < 20 else 6, inner), dtype)
        scales = np.ones((outer, 1, inner), dtype)
        scales[1, 0, 0], scales[-1, 0, -1] = np.nan, 2.0 ** (np.finfo(dtype).maxexp - 9)
        norms = np.sqrt((x * x).sum(1)) * scales[:, 0]
        got = ops.norm2(x * scales, axis=1)
        assert np.allclose(got, norms, 2 * np.finfo(dtype).eps, 0, equal_nan=True), outer


@pytest.mark.parametrize("inner", [64, 65, 129, 697, 1100, 3001])
def test_blocks_of_columns_that_tasks_take_whole_or_in_part(dtype, inner):
    for outer, length in [(2, 301), (3, 140), (5, 37), (22, 67), (41, 33)]:
        check(integers((outer, length, inner), dtype), 1)


STACKED_WIDTHS = [4, 8, 13, 16, 24, 29, 32, 47, 64, 65, 96, 97, 128, 200, 1031]


@pytest.mark.parametrize("inner", STACKED_WIDTHS)
def test_stacks_whatever_blocks_are_left_over(dtype, inner):
    for outer, length in itertools.product((8, 9, 10, 11), (2, 5, 32, 33, 70)):
        check(integers((outer, length, inner), dtype), 1)
    for outer in range(100_000 // inner, 100_000 // inner + 4):
        check(integers((outer, 3, inner), dtype), 1)


@pytest.mark.parametrize(("length", "inner"), [(3, 16), (4, 64), (9, 27), (5, 200), (130, 256)])
def test_stacks_beyond_the_cache(dtype, length, inner):
    outer = 2**23 // (length * inner) + 1
    x = np.resize(integers((13, length, inner), dtype), (outer, length, inner))
    dout = np.resize(integers((11, inner), dtype), (outer, inner))
    value, pullback = opmill.vjp(ops.squared_norm, x, axis=1)
    assert np.array_equal(value, np.einsum("ijk,ijk->ik", x, x))
    assert np.array_equal(pullback(dout), 2 * dout[:, None] * x)
    assert np.array_equal(ops.softmax(x, axis=1), np.resize(ops.softmax(x[:13], axis=1), x.shape))


@pytest.mark.parametrize("inner", [16, 27, 64, 100])
def test_stacks_with_operands_of_every_kind(dtype, inner):
    x, roomy = integers((45, 6, inner), dtype), integers((90, 7, inner + 3), dtype)
    broadcast = [x[:1], x[:, :1], x[..., :1], x[:1, :1], x[:1, :, :1], x[:, :1, :1]]
    strided = [roomy[::2, 1:, 3:], x[::-1], x[:, ::-1], x[..., ::-1], np.asfortranarray(x)]
    dout = integers((45, inner), dtype)
    for other in (*broadcast, *strided, x.astype(np.int8), x.astype(x.dtype.newbyteorder())):
        for pair in ((x, other), (other, x)):
            assert np.array_equal(ops.vecdot(*pair, axis=1), (x * other).sum(1))
        gradient = opmill.vjp(ops.vecdot, x, other, axis=1)[1](dout)
        assert np.all(gradient == dout[:, None] * other)
    for other in broadcast:
        summed = tuple(axis for axis, size in enumerate(other.shape) if size == 1)
        gradient = opmill.vjp(ops.vecdot, x, other, axis=1, wrt="y")[1](dout)
        assert np.array_equal(gradient, (dout[:, None] * x).sum(summed, keepdims=True))


@pytest.mark.parametrize("inner", [16, 27, 64, 100])
def test_a_stack_is_written_within_its_bounds(dtype, inner):
    x = integers((203, 6, inner), dtype)
    x[-2, 0, -1] = np.inf  # its tile is redone
    expected = special.softmax(np.minimum(x, 20_000).astype(np.longdouble), 1)
    close = partial(np.allclose, b=expected, rtol=32 * np.finfo(dtype).eps, atol=0)
    room = np.full((205, 8, inner + 2), np.nan, dtype)
    assert close(ops.softmax(x, axis=1, out=room[1:-1, 1:-1, 1:-1]))
    assert np.count_nonzero(~np.isnan(room)) == x.size
    assert close(ops.softmax(x, axis=1, out=x))


@pytest.mark.parametrize("inner", [16, 27, 64, 100])
def test_a_loss_down_a_stack_counts_each_example_once(dtype, inner):
    logits = integers((203, 6, inner), dtype)
    labels, weights = np.abs(integers((2, 203, inner), int)) % 6
    with_gradient = opmill.value_and_grad(ops.sparse_softmax_cross_entropy)
    loss = partial(with_gradient, weights=weights.astype(dtype), reduction="mean_by_weight")
    value, gradient = loss(logits, labels, axis=1)
    expected, by_rows = loss(logits.swapaxes(1, 2).copy(), labels)
    assert np.isclose(value, expected, 8 * np.finfo(dtype).eps, 0)
    assert np.allclose(
        gradient, by_rows.swapaxes(1, 2), 0, 8 * np.finfo(dtype).eps * gradient.max()
    )
    labels[-1, -1] = 6
    with pytest.raises(ValueError, match="labels < row_size"):
        ops.sparse_softmax_cross_entropy(logits, labels, axis=1)
