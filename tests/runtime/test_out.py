"""`out` acts as if the inputs had been copied first."""

import numpy as np
import pytest

from opmill import ops

OVERLAPS = {
    "itself": lambda x: x[1:],
    "shifted": lambda x: x[:-1],
    "reversed": lambda x: x[:0:-1],
}


@pytest.mark.parametrize("overlap", OVERLAPS)
@pytest.mark.parametrize("shape", [(4, 3), (71, 45), (301, 1000), (3, 200_000)])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_a_row_op_into_its_input(overlap, shape, axis):
    memory = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    want = ops.log_softmax(memory[1:].copy(), axis=axis)
    got = ops.log_softmax(memory[1:], axis=axis, out=OVERLAPS[overlap](memory))
    np.testing.assert_allclose(got, want, rtol=1e-6)


@pytest.mark.parametrize("overlap", OVERLAPS)
@pytest.mark.parametrize("length", [2, 38, 100_001])
def test_an_elementwise_op_into_its_input(overlap, length):
    memory = np.arange(float(length))
    want = memory[1:] ** 2 / 2
    np.testing.assert_array_equal(
        ops.l2_loss(memory[1:], reduction="none", out=OVERLAPS[overlap](memory)), want
    )


def test_in_place_when_a_tile_is_redone_in_a_wider_type():
    x = np.full(10_000, 2, np.float32)
    x[5000] = 1e25
    weights = np.full(x.shape, 1e-25, np.float32)
    want = x.astype(np.float64) ** 2 / 2 * weights
    np.testing.assert_allclose(ops.l2_loss(x, weights, reduction="none", out=x), want, rtol=1e-6)


def test_a_reduction_into_its_input():
    x = np.tile([3.0, 4.0], (500, 1))
    np.testing.assert_array_equal(ops.norm2(x, axis=1, out=x[::-1, 0]), np.full(500, 5))


def test_a_total_into_an_array_of_no_dimensions():
    out = np.empty(())
    assert ops.l2_loss([3.0, 4.0], out=out) is out
    assert out == 12.5


def test_a_failed_check_leaves_the_inputs_whole():
    labels, predictions = np.ones(100_000), np.zeros(100_000)
    labels[-1] = 2
    with pytest.raises(ValueError, match="hinge_loss"):
        ops.hinge_loss(labels, predictions, reduction="none", out=predictions)
    assert not predictions.any()


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        ([0.0, 0.0], TypeError, "out is a list"),
        (np.empty(2, np.float32), TypeError, "out has dtype float32"),
        (np.empty((1, 2)), ValueError, r"out has shape \(1, 2\)"),
        (np.broadcast_to(0.0, 2), ValueError, "out is read-only"),
    ],
)
@pytest.mark.parametrize("kind", [list, np.array])
def test_an_unfit_out_is_refused(out, error, words, kind):
    with pytest.raises(error, match=f"log_softmax: {words}"):
        ops.log_softmax(kind([1.0, 2.0]), out=out)


def test_results_share_no_memory():
    x = np.ones((600, 1000))
    first, second = ops.norm_max(x, axis=()), ops.norm_max(x, axis=())
    assert not np.shares_memory(first, x)
    assert not np.shares_memory(first, second)


def test_an_out_whose_elements_share_memory():
    cell = np.zeros(1)
    out = np.lib.stride_tricks.as_strided(cell, (50_000,), (0,))
    ops.negative(np.full(50_000, 3.0), out=out)
    assert cell == -3


@pytest.mark.parametrize("strides", [(0, 0), (8, 8), (0, 16)])
def test_in_place_on_elements_that_share_memory(strides):
    memory = np.full(1000, 3.0)
    x = np.lib.stride_tricks.as_strided(memory, (400, 300), strides)
    assert (ops.add(x, 1, out=x) == 4).all()


@pytest.mark.parametrize("step", [1, 2, -1])
def test_calls_in_place_and_out_of_place_may_alternate(step):
    x = np.arange(1001.0)[::step]
    want, other = x + 6, np.empty_like(x)
    for _ in range(3):
        ops.add(ops.add(x, 1.0, out=other), 0.0, out=x)
        ops.add(x, 1.0, out=x)
    np.testing.assert_array_equal(x, want)


def test_a_row_of_one_element_into_its_input():
    x = -np.arange(300.0).reshape(300, 1)
    ops.norm2(x, axis=1, keepdims=True, out=x)
    np.testing.assert_array_equal(x[:, 0], np.arange(300))


def test_a_reduction_into_an_input_that_all_rows_read():
    x, y = np.ones((2000, 2000)), np.ones(2000)
    assert (ops.vecdot(x, y, out=y) == 2000).all()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_large_out_may_have_gaps_that_leave_only_its_first_block_aligned(axis):
    x = np.random.default_rng(0).normal(size=(20_000, 4, 64))
    room = np.zeros(len(x) * 257 + 8)
    start = -room.ctypes.data % 64 // room.itemsize
    out = room[start : start - 8 or None].reshape(len(x), 257)[:, :256].reshape(x.shape)
    ops.log_softmax(x, axis=axis, out=out)
    np.testing.assert_allclose(out, ops.log_softmax(x, axis=axis), rtol=1e-14)
    assert np.count_nonzero(room) == x.size
