"""What grad, value_and_grad and vjp take and give, for a plain function."""

import collections
import contextlib
import gc
import itertools
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opmill
from memory_use import peak_bytes
from opmill import grad, ops, value_and_grad, vjp
from opmill._call import Call

X = np.array([1.0, 2.0, 3.0])
Pair = collections.namedtuple("Pair", "first second")


def test_a_gradient_has_its_arguments_structure():
    params = collections.OrderedDict(b=[X, Pair(2.0, None)], a=(np.float32([[1, 2]]), {}))
    slopes = grad(lambda p: (p["b"][0] * p["b"][1].first).sum())(params)
    assert type(slopes) is collections.OrderedDict
    assert list(slopes) == ["b", "a"]
    assert slopes["b"][0].tolist() == [2, 2, 2]
    assert (type(slopes["b"][1]), slopes["b"][1]) == (Pair, (6, None))
    assert_array_equal(slopes["a"][0], np.float32([[0, 0]]), strict=True)
    assert params["b"][0] is X


def test_wrt_takes_positions_and_names_however_the_argument_is_passed():
    def product(a, b, *, scale=5.0):
        return a * b * scale

    assert grad(product)(2.0, 3.0) == grad(product)(b=3.0, a=2.0) == 15
    assert grad(product, wrt=1)(2.0, b=3.0) == grad(product, wrt="b")(2.0, 3.0) == 10
    assert grad(product, wrt=("scale", 0, "a"))(2.0, 3.0) == (6, 15, 15)
    assert grad(lambda *terms: terms[0] * terms[1], wrt=(1,))(2.0, 3.0) == (2,)
    for wrong in ("c", 2, -1, 0.5):
        with pytest.raises(LookupError, match="wrt"):
            grad(product, wrt=wrong)(2.0, 3.0)


def test_python_numbers_adapt_to_the_arrays():
    both = value_and_grad(lambda x, scale: (x * (1 - scale**2)).sum(), wrt=(0, 1))
    value, (dx, d_scale) = both(X.astype(np.float32), 0.5)
    assert (value.dtype, dx.dtype, value, d_scale) == (np.float32, np.float32, 4.5, -6)


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8"])
def test_a_gradient_has_its_arguments_dtype(dtype):
    slope = grad(lambda x: (x * X).sum() + x @ X + x[[0]].sum())(X.astype(dtype))
    assert_array_equal(slope, np.array([3, 4, 6], np.dtype(dtype).type), strict=True)


def test_a_result_that_ignores_its_argument_has_gradient_zero():
    assert_array_equal(grad(lambda x: 1)(X), [0, 0, 0])
    assert_array_equal(grad(lambda x: opmill.stop_gradient(x) @ x)(X), X)


def test_results_share_no_memory():
    upstream = np.ones(3)
    for function in (lambda a, b: a + b, lambda a, b: a, lambda a, b: np.stack([a, b])[0]):
        value, pullback = vjp(function, X, X, wrt=(0, 1))
        arrays = [X, upstream, value, *pullback(upstream), *pullback(upstream)]
        for number, array in enumerate(arrays):
            assert array.flags.writeable
            assert not any(np.shares_memory(array, other) for other in arrays[:number])


def test_one_array_passed_twice_has_two_gradients():
    first, second = grad(lambda a, b: (a * b * b).sum(), wrt=(0, 1))(X, X)
    assert_array_equal([first, second], [X * X, 2 * X * X])


def test_a_pullback_takes_nested_results_and_checks_its_upstream():
    _, pullback = vjp(lambda x: {"same": x, "more": [2 * x, x.sum(), X]}, X)
    assert_array_equal(pullback({"more": [X, 10, 0], "same": X}), 3 * X + 10)
    with pytest.raises(ValueError, match="nested"):
        pullback(X)
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        vjp(np.exp, X)[1]([1, 2])


def test_control_flow_follows_the_values():
    def halve(x):
        while x > 1:
            x = x / 2
        return max(x, x * x) if x else -x

    assert [grad(halve)(x) for x in (6.0, -3.0, 0.0)] == [1 / 8, -6, -1]


def test_in_place_operators_act_as_in_numpy():
    def function(x):
        y = (x * 2).reshape(3, 1)
        alias, before, total = y, y.copy(), x.sum()
        earlier = total
        y *= x[:, None]
        y += np.ones(1)
        total += 1
        x -= 1
        return (alias * before).sum() + earlier * total + (x**2).sum()

    assert value_and_grad(function)(X)[0] == function(X.copy())
    assert X.tolist() == [1, 2, 3]
    opmill.check_grad(function, X)


def test_constants_may_be_reused_as_buffers():
    def function(x):
        buffer, index, total = np.empty(3), np.empty(1, int), 0
        for step in range(3):
            buffer[:], index[:] = step, step
            total += (x * buffer).sum() + buffer @ x + step * x[index].sum()
        return total

    assert grad(function)(X).tolist() == [6, 7, 8]


@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32, ">f8"])
def test_a_change_to_one_element_of_a_longer_buffer_is_seen(dtype):
    def function(x):
        buffer = np.zeros(200_000, dtype)[::2]
        before = (x * buffer).sum()
        buffer[-1] = 1
        return before + 2 * (x * buffer).sum()

    assert grad(function)(1.0) == 2


def test_an_untaken_branch_cannot_spoil_a_gradient():
    assert grad(lambda x: np.where(x > 0, np.sqrt(x), 0).sum())(np.array([-1.0, 0, 4]))[0] == 0
    data = np.array([[1, 2], [np.nan, np.inf], [-np.inf, 1]])
    with np.errstate(invalid="ignore"):
        for weights, expected in [([1, 0, 0], [1, 2]), ([1, 0, -1], [np.inf, 1])]:
            assert_array_equal(vjp(lambda w: data @ w, np.ones(2))[1](weights), expected)
            assert_array_equal(vjp(lambda w: w @ data.T, np.ones(2))[1](weights), expected)
        assert_array_equal(vjp(lambda w: data @ w, np.ones(2))[1]([0, 1, 0]), [np.nan, np.inf])


def test_an_index_that_repeats_often_sums_accurately():
    slope = grad(lambda x: (x[np.zeros(10**6, int)] * 0.1).sum())(np.float32([1, 1]))
    assert_allclose(slope, [1e5, 0], rtol=1e-6)


@pytest.mark.parametrize(("dtype", "count"), [(np.float16, 4096), (np.float32, 20_000)])
@pytest.mark.parametrize(
    "key",
    [
        lambda at: at,
        lambda at: (..., at, slice(1)),
        lambda at: (at[:, None], None, [1, -1, 0]),
        lambda at: (at.astype(np.int8).reshape(2, -1), np.array([False, True])),
        lambda at: (np.arange(len(at)), at % 2),
    ],
)
def test_an_index_that_repeats_in_a_far_larger_table(key, dtype, count):
    table = np.zeros((16 * count, 2), dtype)
    picks = key(np.resize([3, 3, 3, -1, 3, 3, 3, 0], count))
    upstream = np.full(table[picks].shape, 0.1, dtype)
    expected = np.zeros(table.shape)
    np.add.at(expected, picks, upstream)
    assert_array_equal(vjp(lambda x: x[picks], table)[1](upstream), expected.astype(dtype))


def test_threads_trace_apart():
    barrier = threading.Barrier(3, timeout=30)

    def function(x, power):
        y = x**power
        barrier.wait()
        return y * x

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda power: grad(function)(2.0, power), (1, 2, 3))) == [4, 12, 32]


def test_only_the_needed_gradients_are_computed(monkeypatch):
    asked, gradient = [], Call.gradient

    def spy(call, index, upstream):
        asked.append((call.plan.signature.name, index))
        return gradient(call, index, upstream)

    monkeypatch.setattr(Call, "gradient", spy)
    grad(lambda x: [ops.exp(x), ops.vecdot(X, ops.multiply(X, x), axis=None)][1])(X)
    assert asked == [("vecdot", 1), ("multiply", 1)]


def test_a_large_constant_is_neither_copied_nor_differentiated():
    data = np.ones((2000, 500))
    assert peak_bytes(lambda: grad(lambda w: (data @ w).sum())(np.ones(500))) < data.nbytes / 10


def test_intermediates_are_freed_as_the_backward_pass_goes():
    x, depth = np.ones(2**16), 20

    def function(params):
        h = x
        for each in params:
            h = np.tanh(h + each)
        return h.sum()

    # One value is kept for each layer, and each gives way to that layer's gradient.
    assert peak_bytes(lambda: grad(function)([x] * depth)) < (depth + 6) * x.nbytes


def chain(x, length):
    for _ in range(length // 2):
        x = x * 1.00001 + 1.0
    return x.sum()


def test_a_chain_of_100000_ops_differentiates():
    assert_allclose(grad(chain)(X, 100_000), 1.00001**50_000, rtol=1e-9)


@pytest.mark.parametrize("function", [chain, lambda x, n: sum(x[at % 3] for at in range(n))])
def test_the_work_is_linear_in_the_length(function):
    def lines_run(length):
        count = 0

        def tracer(*_):
            nonlocal count
            count += 1
            return tracer

        previous = sys.gettrace()
        sys.settrace(tracer)
        try:
            grad(function)(X, length)
        finally:
            sys.settrace(previous)
        return count

    lines_run(10)
    short, middle, long = map(lines_run, (100, 200, 1000))
    assert long - short == pytest.approx(9 * (middle - short), rel=0.01)


def test_10000_training_steps_do_not_grow_memory():
    data = np.random.default_rng(0).normal(size=(8, 3))
    step, w = grad(lambda w: ops.huber_loss(data[:, 0], np.tanh(data @ w))), np.zeros(3)
    blocks = []
    gc.disable()  # so that a reference cycle counts as a leak
    try:
        for count in (200, 10_000):
            for _ in range(count):
                w -= 0.1 * step(w)
            blocks.append(sys.getallocatedblocks())
    finally:
        gc.enable()
    assert blocks[1] - blocks[0] < 500


def test_flatten_goes_there_and_back():
    params = {"w": np.float32([[1, 2], [3, 4]]).T, "rest": [5.0, None, np.empty((0, 2))]}
    vector, unflatten = opmill.flatten(params)
    assert_array_equal(vector, np.array([1.0, 3, 2, 4, 5]), strict=True)
    again = unflatten(vector)
    vector[:] = 0
    assert_array_equal(again["w"], params["w"], strict=True)
    assert (again["rest"][:2], again["rest"][2].shape) == ([5, None], (0, 2))
    assert grad(lambda v: unflatten(v)["w"][0].sum())(vector).tolist() == [1, 1, 0, 0, 0]
    assert grad(lambda p: opmill.flatten(p)[0][-1])(params)["rest"][0] == 1
    with pytest.raises(ValueError, match=r"\(4,\).*\(5,\)"):
        unflatten(vector[1:])


def test_unflatten_can_be_sent_to_another_process():
    vector, unflatten = opmill.flatten({"w": np.float32([[1, 2]]), "b": 3.0})
    again = pickle.loads(pickle.dumps(unflatten))(vector)
    assert (again["w"].tolist(), again["w"].dtype, again["b"]) == ([[1, 2]], np.float32, 3)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_at_the_start_of_any_function_spoils_no_later_gradient():
    gradient, x = grad(lambda w: ops.sum(w * w)), np.ones(2)

    def interrupt(frame, event, argument):
        if event == "call" and next(calls) == chosen:
            raise KeyboardInterrupt

    gradient(x)
    for chosen in itertools.count():
        calls = itertools.count()
        with np.errstate(), contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            gradient(x)
            sys.setprofile(None)
        assert gradient(x).tolist() == [2, 2]
        if next(calls) <= chosen:
            break
    assert chosen > 10
