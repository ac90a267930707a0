"""Operands that are converted or rearranged on their way into a tile, or out of it."""

import mmap

import numpy as np
import pytest

from exact_data import fenced, integers
from opmill import ops

SHORT_RUNS = [
    *((rows, length) for rows in (43, 5003) for length in (2, 3, 7, 10, 16, 17, 31, 40)),
    *((outer, 3, inner) for outer in (30, 1501) for inner in (2, 7, 20)),
    (3, 1100, 5),
    (50, 41, 7),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("other", ["?", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_short_runs_of_another_type(dtype, other):
    for shape in SHORT_RUNS:
        predictions = integers(shape, dtype)
        labels = np.abs(np.flip(predictions)).astype(other)
        for order in (np.s_[:], np.s_[::-1], np.s_[:, ::-1], np.s_[:, 1:]):
            y, p = labels[order], predictions[order]
            distances = ops.cosine_distance(y, p, axis=1, reduction="none")
            assert np.array_equal(distances, 1 - (y.astype(dtype) * p).sum(1)), (shape, order)


@pytest.mark.parametrize("shape", SHORT_RUNS, ids=str)
def test_short_runs_of_halves_are_rounded_once_and_written_within_their_bounds(shape):
    x = integers(shape, np.float16)
    wide = ops.softmax(x.astype(np.float32), axis=1)
    room = np.full((len(x) + 2, *shape[1:]), np.nan, np.float16)
    chances = ops.softmax(x, axis=1, out=room[1:-1])
    assert np.allclose(chances, wide, 2.0**-11 + 2.0**-19, 2.0**-25)
    assert np.isnan(room[[0, -1]]).all()
    assert np.array_equal(ops.softmax(x, axis=1, out=x), chances)


def test_a_label_in_a_short_row_that_float32_cannot_hold():
    labels, predictions = np.ones((500, 5)), np.ones((500, 5), np.float32)
    labels[7], predictions[7] = 2.0**140, 2.0**-120
    distances = ops.cosine_distance(labels, predictions, reduction="none")
    assert np.array_equal(distances, (1 - (labels * predictions).sum(1)).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", [-3, -1, 2, 3, 4, 5])
def test_a_column_is_read_and_written_within_its_ends(dtype, step):
    table = fenced(integers(15 * mmap.PAGESIZE, dtype))
    for column in (table[::step], table[::-1][::step][::-1]):
        assert np.array_equal(ops.negative(column), -column)
        assert ops.sum(column) == column.sum()
    expected = table.copy()
    expected[::step] *= -1
    ops.identity(-table[::step], out=table[::step])
    assert np.array_equal(table, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [2, 3, 4, 9, 16, 17, 24, 100])
def test_rows_that_run_backwards(dtype, length):
    x = fenced(integers((mmap.PAGESIZE // 4, length), dtype))
    places = np.arange(length, dtype=dtype)
    assert np.array_equal(ops.vecdot(x[:, ::-1], places), x @ places[::-1])
    out = np.empty_like(x)
    ops.softmax(x[:, ::-1], out=out[:, ::-1])
    assert np.allclose(out, ops.softmax(x), 8 * np.finfo(dtype).eps, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("other", ["?", "u1", "i4", "i8", "f2", "f4", "f8"])
def test_weights_of_another_type_that_are_spread_over_short_runs(dtype, other):
    for shape in [*SHORT_RUNS, (9001, 2), (60, 128), (60, 129)]:
        x = integers(shape, dtype)
        for axis in range(x.ndim):
            weights = np.abs(x.take([0], axis)).astype(other)
            losses = ops.l2_loss(x, weights, reduction="none")
            assert np.array_equal(losses, weights.astype(dtype) * x * x / 2), (shape, axis)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("run", [2, 3, 4, 7, 15, 16])
def test_a_short_run_that_repeats_through_each_block(dtype, run):
    for blocks, repeats in [(300, 31), (300, 32), (77, 33), (50, 100), (9, 1024), (3, 20_011)]:
        points, centres = integers((blocks, repeats, run), dtype), integers((blocks, 1, run), dtype)
        assert np.array_equal(ops.subtract(points, centres), points - centres), repeats
        assert np.array_equal(
            ops.vecdot(points, centres, axis=(1, 2)), (points * centres).sum((1, 2))
        )
