"""Arguments, dtypes, reductions and error messages."""

import functools
import inspect
import pickle
import pydoc

import numpy as np
import pytest
from numpy.exceptions import AxisError

import opmill
from opmill import ops

F16, F32, F64 = (np.ones(3, dtype) for dtype in (np.float16, np.float32, np.float64))
INTEGERS = np.ones(3, np.int32)
MATRIX = np.ones((2, 3))


@pytest.mark.parametrize(
    ("call", "dtype"),
    [
        (lambda: ops.huber_loss(F64, F32, F64), np.float32),
        (lambda: ops.huber_loss(INTEGERS, F16), np.float16),
        (lambda: ops.huber_loss(F32, [1, 2, 3]), np.float64),
        (lambda: ops.huber_loss(np.float32(1), 2), np.float32),
        (lambda: ops.huber_loss(1, 2), np.float64),
        (lambda: ops.norm2(INTEGERS), np.float64),
        (lambda: ops.norm2(F32 > 0), np.float64),
        (lambda: ops.norm2(F32.astype(">f4")), np.float32),
    ],
)
def test_a_full_reduction_is_a_scalar_of_the_right_dtype(call, dtype):
    assert type(call()) is dtype


def test_a_gradient_has_its_arguments_dtype():
    gradients = opmill.grad(ops.huber_loss, wrt=(0, "predictions", "weights"))(F64, F32, F16)
    assert [gradient.dtype for gradient in gradients] == [np.float64, np.float32, np.float16]
    np.testing.assert_array_equal(opmill.grad(ops.norm2)([3, 4]), [0.6, 0.8])


@pytest.mark.parametrize(
    ("reduction", "divisor"),
    [("sum", 1), ("mean", 6), ("mean_by_weight", 10), ("mean_by_nonzero_weight_count", 4)],
)
def test_reductions(reduction, divisor):
    x, weights = np.array([[2.0, np.nan, 4], [6, np.inf, 8]]), np.array([[2.0, 0, 3]])
    both = opmill.value_and_grad(ops.l2_loss, wrt=("x", "weights"))
    value, (dx, d_weights) = both(x, weights, reduction=reduction)
    assert value == ops.l2_loss(x, weights, reduction=reduction) == 160 / divisor
    np.testing.assert_allclose(dx * divisor, [[4, 0, 12], [12, 0, 24]])
    offset = 2 * value * (reduction == "mean_by_weight")
    np.testing.assert_allclose(d_weights * divisor, [[20 - offset, 0, 40 - offset]])


def test_the_gradient_does_not_depend_on_earlier_calls():
    gradient = opmill.grad(ops.mean_squared_error)
    labels, predictions = np.zeros(4), np.ones(4)
    masks = [1, 1, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1]
    for weights in [mask for repeats in (1, 3) for mask in masks for _ in range(repeats)]:
        want = 2 * np.array(weights) / max(sum(weights), 1)
        np.testing.assert_array_equal(gradient(labels, predictions, np.array(weights)), want)


@pytest.mark.parametrize(
    ("dtype", "weight"),
    [(np.float32, 3e38), (np.float32, 1e-44), (np.float64, 1e308), (np.float64, 1e-320)],
)
def test_the_scale_of_the_weights_cancels_in_their_mean(dtype, weight):
    x, weights = np.full(100, 0.3, dtype), np.full(100, weight, dtype)
    value, gradient = opmill.value_and_grad(ops.l2_loss)(x, weights, reduction="mean_by_weight")
    tolerance = 20 * np.finfo(dtype).eps
    np.testing.assert_allclose(value, 0.045, rtol=tolerance)
    np.testing.assert_allclose(gradient, 0.003, rtol=tolerance)


@pytest.mark.parametrize("shape", [(), (1,)])
@pytest.mark.parametrize(
    ("largest", "expected"), [(0.7, 0), (3e19, 0), (1e30, 0), (np.nan, np.nan)]
)
def test_a_lone_weight_has_no_effect_on_its_mean(shape, largest, expected):
    x, weight = np.array([largest, 0.1, 0.2], np.float32), np.full(shape, 3, np.float32)
    gradient = opmill.grad(ops.l2_loss, "weights")(x, weight, reduction="mean_by_weight")
    np.testing.assert_array_equal(gradient, np.full(shape, expected, np.float32), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mean_loss_survives_an_overflowing_term(dtype):
    x = np.zeros(100_000, dtype)
    x[70_000] = 100 * np.sqrt(np.finfo(dtype).max)
    want = np.finfo(dtype).max / 10
    np.testing.assert_allclose(ops.mean_squared_error(x * 0, x), want, rtol=1e-6)


def test_a_masked_weights_gradient_is_zero_for_an_invalid_example():
    gradient = opmill.grad(ops.hinge_loss, wrt="weights")
    d_weights = gradient([1, 1, 5], [0, -1, 0], [1, 0, 0], reduction="sum")
    np.testing.assert_array_equal(d_weights, [1, 2, 0])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: ops.norm2(F64 * 1j), TypeError, "norm2: x has dtype complex128"),
        (lambda: ops.norm2(["a"]), TypeError, "norm2: x has dtype <U1"),
        (lambda: ops.norm2(F64.astype(object)), TypeError, "norm2: x has dtype object"),
        (lambda: ops.norm2(None), TypeError, "norm2: x is None"),
        (lambda: ops.norm2(np.ma.array(F64)), TypeError, "norm2: x is a masked array"),
        (lambda: ops.norm2([[1], [1, 2]]), ValueError, "norm2: x cannot be read as an array"),
        (lambda: ops.log_softmax(INTEGERS), TypeError, "log_softmax: x has dtype int32"),
        (lambda: ops.norm2(F64, axis=1), AxisError, "norm2: axis 1 is out of bounds"),
        (lambda: ops.norm2(F64, axis=(0, -1)), AxisError, "norm2: .* twice"),
        (lambda: ops.norm2(F64, axis=0.0), TypeError, "norm2: axis is 0.0"),
        (lambda: ops.norm2(F64, keepdims="no"), TypeError, "norm2: keepdims is 'no'"),
        (lambda: ops.l2_loss(F64, reduction="avg"), ValueError, "l2_loss: reduction is 'avg'"),
        (lambda: ops.l2_loss(F64, reduction=None), ValueError, "l2_loss: reduction is None"),
        (lambda: ops.l2_loss(F64, F64 * 1j), TypeError, "l2_loss: weights has dtype complex"),
        (lambda: ops.l2_loss(MATRIX, F64), ValueError, r"l2_loss: .*weights.reshape\(1, 3\)"),
        (lambda: ops.huber_loss(F64, F64[:, None]), ValueError, r"huber_loss: .*\(3, 1\).*equal"),
        (lambda: ops.huber_loss(F64, F64, delta="1"), TypeError, "huber_loss: delta is a str"),
        (lambda: ops.huber_loss(F64, F64, delta=F64), TypeError, "huber_loss: delta is a ndarray"),
        (lambda: ops.huber_loss([], [], delta=0), ValueError, "needs delta > 0, but delta is 0"),
        (lambda: ops.hinge_loss([1, 0, 3], F64), ValueError, r"labels is 3 at \[2\]"),
        (lambda: ops.sparse_softmax_cross_entropy(MATRIX, [0, 3]), ValueError, "row_size is 3"),
        (lambda: ops.sparse_softmax_cross_entropy(MATRIX, [0]), ValueError, "one value per row"),
        (lambda: ops.sparse_softmax_cross_entropy(F64, 1.0), TypeError, "labels is 1.0"),
        (lambda: opmill.grad(ops.log_softmax)(F64), ValueError, "log_softmax: .* scalar"),
        (lambda: opmill.grad(ops.norm2)(INTEGERS), TypeError, "only floats have gradients"),
        (lambda: opmill.grad(ops.norm2, wrt="y")(F64), LookupError, "norm2: wrt is 'y'"),
        (lambda: opmill.grad(ops.l2_loss, wrt="weights")(F64), ValueError, "none were given"),
        (lambda: opmill.vjp(ops.log_softmax, F64)[1](MATRIX), ValueError, "upstream gradient has"),
        (lambda: opmill.lookup("reduce_normax"), LookupError, "did you mean 'reduce_normmax'"),
        (lambda: opmill.lookup("L2Loss", framework="onnx"), LookupError, "in onnx"),
    ],
)
def test_errors_name_the_op_and_the_argument(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_numpy_scalars_serve_as_options():
    assert ops.norm2(MATRIX, axis=np.int64(1), keepdims=np.True_).shape == (2, 1)
    assert ops.huber_loss(0, 4, delta=np.float32(2)) == 6


def test_lookup():
    assert opmill.lookup("reduce_normmax") is ops.norm_max
    assert opmill.lookup("L2Loss", framework="tensorflow") is ops.l2_loss
    assert opmill.lookup("log_poisson_loss") is ops.log_poisson
    assert ops.norm2.names["onnx"] == "ReduceL2"


def test_ops_are_ordinary_functions():
    parameters = inspect.signature(ops.huber_loss).parameters
    assert list(parameters) == ["labels", "predictions", "weights", "delta", "reduction", "out"]
    assert pickle.loads(pickle.dumps(ops.huber_loss)) is ops.huber_loss


def test_a_decorated_op_is_not_mistaken_for_the_op():
    @functools.wraps(ops.l2_loss)
    def doubled(x):
        return 2 * ops.l2_loss(x)

    np.testing.assert_array_equal(opmill.grad(doubled)(F64), 2 * F64)


def test_a_small_call_is_planned_again_when_its_layout_changes():
    x = np.arange(12.0).reshape(3, 4)
    forms = [x, x + 1, np.asfortranarray(x), x.astype(">f8"), x[::-1], x]
    for form in forms:
        np.testing.assert_allclose(ops.norm2(form, axis=1), np.linalg.norm(form, axis=1))
    tiny = np.full(3, 1e-30, np.float32)
    for factor in (2.0, 1e50, 3.0):
        np.testing.assert_allclose(ops.multiply(tiny, factor), 1e-30 * factor, rtol=1e-6)


def test_help_shows_the_signature_and_the_formula():
    text = pydoc.render_doc(ops.huber_loss, renderer=pydoc.plaintext)
    assert "huber_loss(labels" in "".join(text.split())  # Python 3.13 wraps a long signature
    assert "error = predictions - labels" in text


def test_wrt_can_be_a_numpy_integer():
    assert opmill.grad(ops.multiply, np.int64(1))(2.0, 3.0) == 2


@pytest.mark.parametrize("size", [10, 100_000])
def test_a_call_is_planned_again_when_an_option_changes(size):
    labels, predictions = np.zeros(size, np.float32), np.full(size, 4, np.float32)
    both = opmill.value_and_grad(ops.huber_loss)
    for delta, loss in [(1, 3.5), (1, 3.5), (2, 6), (1e50, 8), (1, 3.5)]:
        assert ops.huber_loss(labels, predictions, delta=delta) == loss
        assert both(labels, predictions, delta=delta)[0] == loss
    for _ in range(2):
        with pytest.raises(ValueError, match="delta"):
            both(labels, predictions, delta=-1)


@pytest.mark.parametrize("large", [1, 3e38])
def test_a_weight_too_small_for_the_dtype_still_counts(large):
    labels, predictions = np.zeros(4, np.float32), np.ones(4, np.float32)
    weights = np.array([large, 1e-60, 1e-60, 1e-60])
    value, gradient = opmill.value_and_grad(ops.mean_squared_error)(labels, predictions, weights)
    assert value == ops.mean_squared_error(labels, predictions, weights) == np.float32(large / 4)
    assert gradient.tolist() == [np.float32(large / 2), 0, 0, 0]


@pytest.mark.parametrize("op", [ops.l2_loss, ops.tanh])
def test_reshaping_an_input_before_its_pullback_spoils_no_other_call(op):
    x = np.ones(4567)
    value, pullback = opmill.vjp(op, x)
    x.shape = (1, -1)
    pullback(value)
    assert opmill.vjp(op, np.ones(4567))[1](value).shape == (4567,)


def test_a_derivative_has_a_signature():
    assert "args" in inspect.signature(opmill.value_and_grad(ops.huber_loss)).parameters


def sum_of_squares(x):
    return (x * x).sum()


@pytest.mark.parametrize(
    ("transform", "function", "expected"),
    [
        (opmill.grad, ops.l2_loss, 3),
        (opmill.grad, sum_of_squares, 6),
        (opmill.value_and_grad, ops.l2_loss, (4.5, 3)),
        (opmill.grad_and_hess, ops.l2_loss, (3, 1)),
    ],
)
def test_derivatives_pickle(transform, function, expected):
    assert pickle.loads(pickle.dumps(transform(function)))(3.0) == expected


def test_derivatives_that_come_and_go_have_reprs_of_their_own():
    choices = [
        (transform, function, wrt)
        for transform in (opmill.grad, opmill.value_and_grad)
        for function in (ops.huber_loss, ops.mean_squared_error, sum_of_squares)
        for wrt in (0, 1, (0,), (0, 1))
    ]
    assert len({repr(transform(*rest)) for transform, *rest in choices}) == len(choices)
    assert "huber_loss, wrt='predictions'" in repr(opmill.grad_and_hess(ops.huber_loss))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_tiny_share_of_an_infinite_gradient_is_infinite(dtype):
    tiny = np.finfo(dtype).tiny
    predictions, weights = np.array([np.inf, 1], dtype), np.array([tiny, 1], dtype)
    _, pullback = opmill.vjp(ops.mean_squared_error, np.zeros(2), predictions, weights)
    assert pullback(float(tiny))[0] == np.inf


@pytest.mark.parametrize("weights", [None, np.array([2.0, 0, 1])])
def test_an_upstream_of_zero_silences_a_loss(weights):
    _, pullback = opmill.vjp(ops.huber_loss, np.zeros(3), np.array([np.nan, np.inf, 1]), weights)
    assert np.isnan(pullback(1.0)[0])
    assert pullback(0.0).tolist() == [0, 0, 0]


def test_an_integer_beyond_any_float_is_named():
    with pytest.raises(OverflowError, match="add: y is too large"):
        ops.add(1, 10**400)
    with pytest.raises(OverflowError, match="elu: alpha is too large"):
        ops.elu(np.ones(2), alpha=10**400)


@pytest.mark.parametrize("size", [32, 100, 5000])
def test_a_small_flat_call_is_widened_like_any_other(size):
    zeros, weights = np.zeros(size, np.float32), np.full(size, 2.0**-40, np.float32)
    assert ops.mean_squared_error(zeros, zeros + 2.0**70, weights) == 2.0**100
    small = np.full(size, 3 * 2.0**-76, np.float32)
    assert ops.l2_loss(small) == np.float32(size * 9 * 2.0**-153)
