"""Every element counts once, on both sides of each size at which the runtime changes its method."""

import itertools
import mmap

import numpy as np
import pytest
from scipy import special

import opmill
from exact_data import check, fenced, integers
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


@pytest.mark.parametrize("rows", [1, 3, 15, 16, 17, 18, 19, 35, 131, 290])
@pytest.mark.parametrize("axis", [0, 1])
def test_rows_and_columns(dtype, rows, axis):
    for length in LENGTHS:
        check(integers((rows, length) if axis else (length, rows), dtype), axis)


@pytest.mark.parametrize("length", [4, 5, 7, 8, 9, 12, 15, 16])
def test_gradients_of_short_rows_beyond_the_cache(dtype, length):
    x = integers((2**23 // np.dtype(dtype).itemsize // length, length), dtype)
    x[:, 0] = 1
    norms, pullback = opmill.vjp(ops.norm2, x, axis=1)
    assert np.array_equal(norms, np.sqrt((x * x).sum(1)))
    assert np.allclose(pullback(norms), x, rtol=2 * np.finfo(dtype).eps, atol=0)


@pytest.mark.parametrize("length", [9, 131, 701, 1201, 5003])
def test_gradients_down_columns_beyond_half_the_cache(dtype, length):
    x, dout = integers((2, length, 2**23 // np.dtype(dtype).itemsize // length), dtype)
    for op in (ops.log_softmax, ops.layer_norm):
        down = opmill.vjp(op, x, axis=0)[1](dout)
        along = opmill.vjp(op, x.T.copy(), axis=1)[1](dout.T.copy()).T
        assert np.abs(down - along).max() <= 32 * np.finfo(dtype).eps * np.abs(along).max()


@pytest.mark.parametrize("rows", [64, 65, 67, 130])
@pytest.mark.parametrize("length", [390, 1024, 4099, 16001])
def test_long_rows_that_share_their_inputs(dtype, rows, length):
    x, (scale, bias) = integers((rows, length), dtype), integers((2, length), dtype)
    assert np.array_equal(ops.vecdot(x, scale), x @ scale)
    x[-2] *= np.finfo(dtype).max ** 0.75  # its tile is widened
    wide = x.astype(np.longdouble)
    standard = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True)
    got = ops.layer_norm(x, scale, bias, epsilon=0)
    assert np.allclose(got, standard * scale + bias, 0, 64 * np.finfo(dtype).eps)


@pytest.mark.parametrize("length", [8192, 16384, 16385, 24031, 70001])
def test_a_loss_of_one_long_array(dtype, length):
    x = integers(length, dtype)
    assert ops.l2_loss(x) == x @ x / 2


@pytest.mark.parametrize("rows", [2, 19, 150])
@pytest.mark.parametrize("edge", [128, 256, 512, 1024, 2048, 4096, 6144])
def test_rows_that_end_near_a_block(dtype, rows, edge):
    for length in (edge + extra for extra in (-1, 0, 1, 4, 8, 16, 17, 64, 65)):
        x, y = integers((2, rows, length), dtype)
        assert np.array_equal(ops.norm1(x, axis=1), np.abs(x).sum(1)), length
        assert np.array_equal(ops.vecdot(x, y), (x * y).sum(1)), length
        assert ops.l2_loss(x[0]) == x[0] @ x[0] / 2, length
        wide = x.astype(np.longdouble)
        standard = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True)
        got = ops.layer_norm(x, y[0], y[1], epsilon=0)
        assert np.allclose(got, standard * y[0] + y[1], 0, 64 * np.finfo(dtype).eps), length


@pytest.mark.parametrize("length", range(2, 19))
def test_short_packed_rows(dtype, length):
    for rows in (31, 64, 65, 127, 800, 4097, 4096 + 63, 30_011):
        x, y = integers((2, rows, length), dtype)
        upstream = integers((rows,), dtype)
        value, pullback = opmill.vjp(ops.vecdot, x, y)
        assert np.array_equal(value, (x * y).sum(1)), rows
        assert np.array_equal(pullback(upstream), y * upstream[:, None]), rows
        assert np.array_equal(ops.vecdot(x, y[0]), x @ y[0]), rows


@pytest.mark.parametrize("length", [3, 10])
def test_short_packed_rows_that_outgrow_the_type(dtype, length):
    x = integers((9001, length), dtype) + 10
    norms = np.sqrt((x * x).sum(1))
    scales = np.ones(len(x), dtype)
    scales[[70, 9000]] = 2.0 ** (np.finfo(dtype).maxexp - 9), np.finfo(dtype).tiny
    value, pullback = opmill.vjp(ops.norm2, x * scales[:, None], axis=1)
    assert np.allclose(value, norms * scales, 2 * np.finfo(dtype).eps, 0)
    assert np.allclose(
        pullback(np.ones_like(value)), x / norms[:, None], 2 * np.finfo(dtype).eps, 0
    )


@pytest.mark.parametrize("length", [30_011, 60_000, 130_003, 262_144])
def test_one_row_that_threads_share(dtype, length):
    check(integers((1, length), dtype), 1)


def test_every_other_number_is_read_up_to_the_end_and_no_further(dtype):
    x = fenced(integers((3 * mmap.PAGESIZE,), dtype))
    for start in (*range(1, 70, 2), 0):
        assert np.array_equal(ops.negative(x[start::2]), -x[start::2])


@pytest.mark.parametrize(
    "shape",
    [(20_001, 150), (150, 4099), (5000, 129), (60_001, 70), (3, 300_007), (2051, 1024), (999, 777)],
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


@pytest.mark.parametrize("columns", [2, 3, 7, 10, 15, 31])
def test_narrow_columns_whatever_lines_are_left_over(dtype, columns):
    for size in (3072, 8192, 32_768):
        for length in range(size // columns - 1, size // columns + 256 // columns + 2):
            check(integers((length, columns), dtype), 0)
    for shape in [(70_001, columns), (3, 150_000 // columns + 1, columns)]:
        check(integers(shape, dtype), -2)


@pytest.mark.parametrize("columns", [9, 17, 20, 33, 35, 42, 65, 70])
def test_columns_that_just_outgrow_a_step(dtype, columns):
    for length in (*range(256, 264), 1001, 2**22 // 4 // columns + 7):
        check(integers((length, columns), dtype), 0)
    check(integers((5, 301, columns), dtype), 1)


@pytest.mark.parametrize("columns", [2, 3, 12, 13, 60])
def test_tall_columns_in_lines_of_whole_steps(dtype, columns):
    for length in (*range(20_000, 20_130, 13), 2**23 // columns + 5):
        x = np.resize(integers((997, columns), dtype), (length, columns))
        dout = integers(columns, dtype)
        value, pullback = opmill.vjp(ops.norm1, x, axis=0)
        assert np.allclose(value, np.abs(x).sum(0, np.float64), 2 * np.finfo(dtype).eps, 0), length
        assert np.array_equal(pullback(dout), dout * np.sign(x)), length


@pytest.mark.parametrize("length", [1537, 2000, 4112, 50_257, 300_001])
def test_long_rows_whose_ends_lie_within_cache_lines(dtype, length):
    rows = 2**23 // length + 1
    x, dout = np.resize(integers((7, length), dtype), (rows, length)), integers(rows, dtype)
    assert np.array_equal(opmill.vjp(ops.squared_norm, x, axis=1)[1](dout), 2 * dout[:, None] * x)
    room = np.full((rows, length + 3), np.nan, dtype)
    expected = np.resize(special.log_softmax(x[:7].astype(np.longdouble), 1).astype(dtype), x.shape)
    assert np.allclose(ops.log_softmax(x, out=room[:, 1:-2]), expected, 8 * np.finfo(dtype).eps, 0)
    assert np.isnan(room[:, [0, -2, -1]]).all()


@pytest.mark.parametrize("start", [1, 4, 15])
def test_a_large_map_is_written_from_any_place_in_a_cache_line(dtype, start):
    x = np.resize(integers(1009, dtype), 2**23 + 77)
    room = np.full(x.size + 16, np.nan, dtype)
    assert np.array_equal(ops.negative(x, out=room[start:][: x.size]), -x)
    assert np.count_nonzero(np.isnan(room)) == 16


def test_narrow_columns_with_operands_of_every_kind(dtype):
    x, per_column, per_line = (integers(shape, dtype) for shape in [(5003, 5), (5,), (5003, 1)])
    for other in (per_column, per_line, x[::-1], np.asfortranarray(x), x.astype(np.int8), 2.0):
        assert np.array_equal(ops.vecdot(x, other, axis=0), (x * other).sum(0))
    huge = np.finfo(dtype).max / 2**20
    expected = np.sqrt((x * x).sum(0)) * huge
    assert np.allclose(ops.norm2(x * huge, axis=0), expected, 4 * np.finfo(dtype).eps, 0)


@pytest.mark.parametrize(
    ("shape", "axis"), [((2, 140_003), 1), ((2503, 77), 0), ((2, 30_001, 7), 1), ((9001, 35), 0)]
)
@pytest.mark.parametrize("order", "CF")
def test_a_costly_value_waits_in_the_output_of_a_long_row(dtype, shape, axis, order):
    x = integers(shape, dtype)
    x.flat[-1] = np.inf  # its tile is redone, after the output has been written to
    finite = np.minimum(x, 20_000).astype(np.longdouble)
    out = np.full(shape, np.nan, dtype, order)
    ops.softmax(x, axis=axis, out=out)
    assert np.allclose(out, special.softmax(finite, axis), 32 * np.finfo(dtype).eps, 0)


def test_the_label_is_found_anywhere_in_a_long_row(dtype):
    logits = np.zeros((4, 200_003), dtype)
    labels = np.array([0, 8191, 131_072, 200_002])
    gradient = opmill.grad(ops.sparse_softmax_cross_entropy)(logits, labels, reduction="sum")
    assert np.array_equal(np.nonzero(gradient < 0)[1], labels)


@pytest.mark.parametrize("scale_shape", [(), (700, 1), (1, 517)], ids=str)
def test_sweeps_that_lie_differently_share_a_repeated_operand(dtype, scale_shape):
    x, upstream = integers((2, 700, 517), dtype)
    scale = np.full(scale_shape, 3, dtype)
    for given in (upstream, upstream[:, :1], upstream[:1, :1]):
        repeated = np.broadcast_to(given, x.shape)
        found = opmill.vjp(ops.layer_norm, x, scale)[1](repeated)
        expected = opmill.vjp(ops.layer_norm, x, np.full_like(x, 3))[1](repeated.copy())
        assert np.allclose(found, expected, 0, 64 * np.finfo(dtype).eps), given.shape


@pytest.mark.parametrize("shape", [(5, 70, 9, 64), (17, 3, 33, 5), (2, 129, 3, 130)], ids=str)
def test_results_that_lie_in_another_order_than_their_rows(dtype, shape):
    for order in itertools.permutations(range(4)):
        for axis in range(4):
            check(integers(shape, dtype).transpose(order), axis)
