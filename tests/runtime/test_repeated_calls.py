"""A call that has been planned stays in C, and does just what the first one did."""

import inspect
import pickle
import sys

import numpy as np
import pytest

import opmill
from opmill import ops

LABELS = np.float32([[1, 0, 1], [0, 1, 1]])
SCORES = np.float32([[0.5, -2, 3], [1, 0.25, -1]])
OUT = np.empty_like(SCORES)
CLASSES = np.array([2, 0])

hinge_derivatives = opmill.grad_and_hess(ops.squared_hinge_loss)
tanh_derivatives = opmill.grad_and_hess(ops.tanh)
norm_and_slope = opmill.value_and_grad(ops.norm2)
hinge_and_slope = opmill.value_and_grad(ops.hinge_loss)
hinge_slope, norm_slope = opmill.grad(ops.hinge_loss), opmill.grad(ops.norm2)


def pulled_back(op, *inputs, **options):
    value, pullback = opmill.vjp(op, *inputs, **options)
    return value, pullback(2.0)


CALLS = {
    "scalar input": lambda: (ops.multiply(SCORES, np.float64(2)),),
    "scalar attr": lambda: (ops.elu(SCORES, alpha=np.float32(2)),),
    "out": lambda: (ops.exp(SCORES, out=OUT),),
    "in place": lambda: (ops.exp(ops.identity(SCORES, out=OUT), out=OUT),),
    "Hessian of a loss": lambda: hinge_derivatives(LABELS, SCORES, weights=LABELS),
    "Hessian of a map": lambda: tanh_derivatives(SCORES),
    "gradient of a norm": lambda: norm_and_slope(SCORES),
    "gradient of a loss": lambda: hinge_and_slope(LABELS, SCORES),
    "gradients alone": lambda: (hinge_slope(LABELS, SCORES), norm_slope(SCORES)),
    "reduced pullback": lambda: pulled_back(ops.hinge_loss, LABELS, SCORES, LABELS),
    "named pullback": lambda: pulled_back(ops.multiply, SCORES, wrt="y", y=LABELS),
    "unreduced pullback": lambda: pulled_back(ops.sparse_softmax_cross_entropy, SCORES, CLASSES),
}


def functions_entered(call):
    files = {}
    sys.setprofile(lambda frame, *_: files.update({frame.f_code.co_name: frame.f_code.co_filename}))
    try:
        call()
    finally:
        sys.setprofile(None)
    return {name for name, file in files.items() if file != __file__}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_no_python_runs_and_the_results_stay(call):
    first = [np.copy(result) for result in call()]
    assert not functions_entered(call)
    for again, expected in zip(call(), first, strict=True):
        np.testing.assert_array_equal(again, expected, strict=True)


def test_a_numpy_scalar_sways_the_dtype_as_an_array_would():
    for _ in range(2):
        assert ops.multiply(SCORES, np.float64(2)).dtype == np.float64
        assert ops.multiply(SCORES, 2.0).dtype == np.float32


@pytest.mark.parametrize("derivatives", [hinge_derivatives, hinge_and_slope, hinge_slope])
def test_refusals_stay(derivatives):
    derivatives(LABELS, SCORES)
    with pytest.raises(ValueError, match=r"labels is 2.0 at \[0, 0\]"):
        derivatives(2 * LABELS, SCORES)
    with pytest.raises(TypeError, match="out="):
        derivatives(LABELS, SCORES, out=OUT)


def test_a_hessian_refuses_the_default_reduction_by_name():
    hinge_derivatives(LABELS, SCORES)
    with pytest.raises(ValueError, match="leave it out"):
        hinge_derivatives(LABELS, SCORES, reduction="mean_by_nonzero_weight_count")


def test_a_gradient_needs_a_scalar_even_after_a_pullback():
    pulled_back(ops.norm2, SCORES, axis=1)
    for derivative in (norm_and_slope, norm_slope):
        with pytest.raises(ValueError, match="needs a scalar"):
            derivative(SCORES, axis=1)


@pytest.mark.parametrize("reduction", ["none", "sum"])
def test_a_pullback_names_a_label_that_was_spoilt_since(reduction):
    for _ in range(2):
        labels = LABELS.copy()
        _, pullback = opmill.vjp(ops.hinge_loss, labels, SCORES, reduction=reduction)
        labels[1, 2] = 5
        with pytest.raises(ValueError, match=r"labels is 5.0 at \[1, 2\]"):
            pullback(1.0)


@pytest.mark.parametrize("derivatives", [tanh_derivatives, norm_and_slope, norm_slope])
def test_derivatives_pickle(derivatives):
    np.testing.assert_equal(pickle.loads(pickle.dumps(derivatives))(SCORES), derivatives(SCORES))


def test_vjp_passes_for_the_function_that_it_was_written_as():
    assert inspect.isroutine(opmill.vjp)
    assert list(inspect.signature(opmill.vjp).parameters) == ["function", "args", "wrt", "kwargs"]
    assert "pullback" in opmill.vjp.__doc__
    assert pickle.loads(pickle.dumps(opmill.vjp)) is opmill.vjp
    with pytest.raises(TypeError, match="'function'"):
        opmill.vjp(wrt="x")


def test_derivatives_of_single_numbers_are_scalars():
    for _ in range(2):
        results = *tanh_derivatives(0.5), *hinge_and_slope(1.0, 0.5), *norm_and_slope(0.5)
        results += (*pulled_back(ops.hinge_loss, 1.0, 0.5), hinge_slope(1.0, 0.5), norm_slope(0.5))
        assert set(map(type, results)) == {np.float64}
