"""A step that goes without its guards, and is taken again if that gives a NaN."""

import numpy as np
import pytest

import opmill
from opmill_codegen.lowering.layout import layouts_of
from spec_helpers import load_op, op_text, value_at

FORWARD = "y / (1 + exp(-x)) ** 2"
OPTIONS = {"inputs": "{y: {dtype: integer}, x: float}"}


@pytest.fixture(scope="module")
def loss(load_text):
    return load_text(op_text(FORWARD, "loss: true", **OPTIONS)).f


def test_the_kernels_under_test_are_hasty():
    layouts = layouts_of(load_op(FORWARD, "loss: true", **OPTIONS))
    hasty = {each.kernel.name for each in layouts if each.hasty_products(each.stages[-1])}
    assert {"grad:x", "hess:x"} <= hasty


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [3, 37, 5001])
@pytest.mark.parametrize("share", [0.02, 0.5])
def test_elements_that_need_their_guards_get_them(loss, dtype, size, share):
    rng = np.random.default_rng(size)
    y, plain = rng.integers(1, 4, size), rng.uniform(0.5, 2, size).astype(dtype)
    is_flat = rng.random(size) < share
    is_flat[-1] = True
    x = np.where(is_flat, -np.inf, plain)

    op = load_op(FORWARD, "loss: true", **OPTIONS)
    exact = [value_at(op, each["x"].formula, x=x, y=y) for each in (op.gradients, op.hessians)]
    derivatives = np.array(opmill.grad_and_hess(loss)(y, x))
    np.testing.assert_allclose(derivatives, exact, atol=100 * np.finfo(dtype).eps, equal_nan=False)
    undisturbed = np.array(opmill.grad_and_hess(loss)(y, plain))
    np.testing.assert_array_equal(derivatives[:, ~is_flat], undisturbed[:, ~is_flat])

    value, gradient = opmill.value_and_grad(loss)(y, x, reduction="sum")
    np.testing.assert_allclose(value, loss(y, x, reduction="sum"), rtol=10 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(gradient, derivatives[0])
