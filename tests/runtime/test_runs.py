"""Rows that lie in runs, like the channels of a batch of images."""

import itertools

import numpy as np
import pytest

import opmill
from exact_data import check, fenced, integers
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.mark.parametrize("run", [2, 3, 9, 15, 16, 31, 32, 33, 49, 64, 200, 513, 1025, 4100])
@pytest.mark.parametrize(
    ("batch", "channels"), [(2, 3), (37, 17), (3, 130), (7, 150), (8, 150), (16, 33)]
)
def test_rows_that_lie_in_runs(dtype, batch, channels, run):
    x = integers((batch, channels, run), dtype)
    check(x, (0, 2))
    check(x[:, ::-1, 1:], (0, 2))
    scale, wide = integers((channels, 1), dtype), x.astype(np.longdouble)
    standard = (wide - wide.mean((0, 2), keepdims=True)) / wide.std((0, 2), keepdims=True)
    got = ops.layer_norm(x, scale, axis=(0, 2), epsilon=0)
    assert np.allclose(got, standard * scale, 0, 64 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("batch", "run"), [(5, 70), (5, 20), (21, 9), (40, 49)])
def test_rows_in_runs_that_outgrow_the_type(dtype, batch, run):
    x = integers((batch, 300, run), dtype)
    norms = np.sqrt((x * x).sum((0, 2)))
    scales = np.ones(300, dtype)
    scales[[7, 299]] = 2.0 ** (np.finfo(dtype).maxexp - 9), np.finfo(dtype).tiny
    value, pullback = opmill.vjp(ops.norm2, x * scales[:, None], axis=(0, 2))
    assert np.allclose(value, norms * scales, 2 * np.finfo(dtype).eps, 0)
    assert np.allclose(pullback(1.0), x / norms[:, None], 2 * np.finfo(dtype).eps, 0)


@pytest.mark.parametrize("run", [2, 7, 16, 25, 49])
def test_short_runs_that_threads_share(dtype, run):
    for batch, channels in [(16, 20_011 // run), (70, 9001 // run), (9001, 70 // run + 1)]:
        check(integers((batch, channels, run), dtype), (0, 2))


@pytest.mark.parametrize(("channels", "run"), [(2, 2), (3, 2), (2, 7), (5, 3), (3, 10), (21, 3)])
def test_narrow_lines_of_runs_whatever_lines_are_left_over(dtype, channels, run):
    for batch in (*range(1100, 1117), 30_011):
        check(integers((batch, channels, run), dtype), (0, 2))
    check(integers((3, 1111, channels, run), dtype), (1, 3))
    x, by_run = integers((1111, run, channels), dtype), integers((run, 1), dtype)
    assert np.array_equal(ops.vecdot(x, by_run, axis=(0, 1)), (x * by_run).sum((0, 1)))
    check(integers((3, 1111, channels, run), dtype)[:, :, ::-1], (1, 3))


def test_narrow_lines_of_runs_that_outgrow_the_type(dtype):
    x = integers((4, 2001, 3, 2), dtype)
    scales = np.ones((4, 1, 3, 1), dtype)
    scales[1, 0, 2], scales[3, 0, 0] = 2.0 ** (np.finfo(dtype).maxexp - 12), np.finfo(dtype).tiny
    norms = np.sqrt((x * x).sum((1, 3), keepdims=True))
    value, pullback = opmill.vjp(ops.norm2, x * scales, axis=(1, 3), keepdims=True)
    assert np.allclose(value, norms * scales, 2 * np.finfo(dtype).eps, 0)
    assert np.allclose(pullback(1.0), x / norms, 2 * np.finfo(dtype).eps, 0)


@pytest.mark.parametrize("run", [3, 20, 49])
def test_short_runs_keep_their_neighbours_apart(dtype, run):
    x = integers((16, 1024, run), dtype)
    x[3, ::7, 0], x[-1, 1::7, -1] = np.nan, -np.inf
    x = fenced(x)
    for op, reference in ((ops.sum, np.sum), (ops.max, np.max), (ops.min, np.min)):
        assert np.array_equal(op(x, axis=(0, 2)), reference(x, (0, 2)), equal_nan=True)
    signs = np.where(x > 0, 1, -1).astype(dtype)
    assert np.array_equal(ops.prod(signs, axis=(0, 2)), signs.prod((0, 2)))


@pytest.mark.parametrize("shape", [(17, 9, 9), (40, 333, 25), (600, 5, 100), (999, 4, 3)], ids=str)
def test_short_runs_with_every_broadcast(dtype, shape):
    x, dout = integers(shape, dtype), integers((shape[1], 1), dtype)
    for kept in itertools.product((1, None), repeat=3):
        other = x[::-1][tuple(map(slice, kept))].copy()
        summed = tuple(axis for axis, size in enumerate(kept) if size)
        value, pullback = opmill.vjp(ops.vecdot, x, other, axis=(0, 2), wrt=("x", "y"))
        assert np.array_equal(value, (x * other).sum((0, 2))), kept
        by_x, by_other = pullback(dout[:, 0])
        assert np.all(by_x == dout * other), kept
        assert np.array_equal(by_other, (dout * x).sum(summed, keepdims=True)), kept


@pytest.mark.parametrize("scale_shape", [(), (333, 1), (25,), (333, 25)], ids=str)
def test_a_scale_is_summed_over_short_runs(dtype, scale_shape):
    x, dout = integers((2, 40, 333, 25), dtype)
    scale, wide = np.ones(scale_shape, dtype), x.astype(np.longdouble)
    terms = dout * (wide - wide.mean((0, 2), keepdims=True)) / wide.std((0, 2), keepdims=True)
    summed = tuple(axis for axis, size in enumerate((1, 1, 1, *scale_shape)[-3:]) if size == 1)
    pullback = opmill.vjp(ops.layer_norm, x, scale, axis=(0, 2), epsilon=0, wrt=("x", "scale"))[1]
    error = np.abs(pullback(dout)[1] - terms.sum(summed).reshape(scale_shape))
    assert np.all(error.ravel() <= 4 * np.finfo(dtype).eps * np.abs(terms).sum(summed).ravel())


def test_positions_count_through_short_runs(dtype):
    logits = np.zeros((20, 11, 9), dtype)
    labels = np.arange(11) * 17
    pullback = opmill.vjp(ops.sparse_softmax_cross_entropy, logits, labels, axis=(0, 2))[1]
    assert np.array_equal(pullback(1.0).swapaxes(0, 1).reshape(11, -1).argmin(1), labels)


@pytest.mark.parametrize("axis", [(0, 2), (1, 3)], ids=str)
def test_reduced_axes_that_alternate_with_kept_ones(dtype, axis):
    for shape in [
        (17, 17, 9, 9),
        (16, 40, 3, 25),
        (200, 33, 8, 8),
        (3, 700, 32, 2),
        (70, 3, 5, 70),
    ]:
        x = integers(shape, dtype)
        check(x, axis)
        for other in (x[:1, :1], x[:, :1, :, :1], x[:1, :, :1], x[..., ::-1]):
            assert np.array_equal(ops.vecdot(x, other, axis=axis), (x * other).sum(axis)), shape
        by_other = opmill.vjp(ops.vecdot, x, x[:1, :1].copy(), axis=axis, wrt="y")[1](1.0)
        assert np.array_equal(by_other, x.sum((0, 1), keepdims=True)), shape
