"""Maps of packed arrays and single numbers, which skip the executor's tiles."""

import mmap

import numpy as np
import pytest

import opmill
from exact_data import fenced, integers
from opmill import ops

each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
each_length = pytest.mark.parametrize("length", [1, 5, 64, 70, 20_000])


@each_dtype
def test_less_than_a_step_is_read_and_written_up_to_its_end(dtype):
    pages = fenced(integers(mmap.PAGESIZE, dtype))
    for length in range(1, 70):
        x, y = pages[:length], pages[-length:]
        room = np.full(length + 2, np.nan, dtype)
        ops.subtract(x, y, out=room[1:-1])
        np.testing.assert_array_equal(room, [np.nan, *(x - y), np.nan])


@each_dtype
def test_the_lanes_beyond_a_short_loss_do_not_count(dtype):
    for length in range(1, 70):
        x, weights = integers(length, dtype), np.arange(1, length + 1, dtype=dtype)
        value, gradient = opmill.value_and_grad(ops.mean_squared_error)(0 * x, x, weights)
        np.testing.assert_allclose(value, np.mean(weights * x * x, dtype=float), rtol=1e-7)
        np.testing.assert_allclose(gradient, 2 * weights * x / length, rtol=1e-6)


@each_dtype
@each_length
@pytest.mark.parametrize("kind", [float, int, np.float16, np.int8])
def test_a_single_number_is_read_anew_in_each_call(dtype, length, kind):
    x = integers(length, dtype)
    for number in (3, 0, -2):
        np.testing.assert_array_equal(ops.multiply(x, kind(number)), x * number)


@each_length
@pytest.mark.parametrize(("size", "number"), [(2.0**100, 2.0**-170), (2.0**-100, 2.0**170)])
def test_a_single_number_may_lie_beyond_the_dtypes_range(length, size, number):
    product = ops.multiply(np.full(length, size, np.float32), number)
    assert product.dtype == np.float32
    assert (product == size * number).all()


@each_dtype
@each_length
def test_a_total_of_one_repeated_number(dtype, length):
    assert ops.l2_loss(np.broadcast_to(dtype(2), 50 * length)) == 100 * length


def test_a_lone_result_is_converted_to_its_dtype():
    room = np.zeros(3, np.float16)
    ops.relu(np.float16([1.5]), out=room[1:2])
    assert room.tolist() == [0, 1.5, 0]
