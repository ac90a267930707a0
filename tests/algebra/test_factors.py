"""A derived product multiplies by its options once."""

import numpy as np
import pytest

from opmill_codegen.algebra.graph import Level, walk
from spec_helpers import kernel_of, load_op, value_at

ATTRS = "attrs: {c: 1.7, k: 3.0}"
ROBUST_LOSSES = [
    "c ** 2 / 2 * log1p((x / c) ** 2)",
    "c ** 2 * (sqrt(1 + (x / c) ** 2) - 1)",
    "c ** 2 / 2 * (1 - exp(-((x / c) ** 2)))",
    "(k + 1) / 2 * log1p((x / c) ** 2 / k)",
    "where(abs(x) <= c, c ** 2 / 6 * (1 - (1 - (x / c) ** 2) ** 3), c ** 2 / 6)",
]


def scalings(node):
    products = [each for each in walk([node]) if each.kind in ("multiply", "weigh")]
    levels = [sorted(arg.level for arg in each.args) for each in products]
    return sum(low <= Level.CALL < high for low, high in levels)


@pytest.mark.parametrize("forward", ROBUST_LOSSES)
def test_a_gradient_is_scaled_once(forward):
    op = load_op(forward, ATTRS)
    assert scalings(op.gradients["x"].formula) > 1
    assert scalings(kernel_of(op, "grad:x").outputs[0].node) == 1


@pytest.mark.parametrize("c", [1e-9, 1.7, 1e9])
@pytest.mark.parametrize("forward", ROBUST_LOSSES)
def test_the_derivatives_keep_their_values(forward, c):
    op = load_op(forward, ATTRS)
    x = c * np.array([0, 1e-100, -0.3, 0.9, 20, -1e100, np.inf, np.nan])
    outputs = kernel_of(op, "hess:x").outputs
    for output, derivative in zip(outputs, (op.gradients["x"], op.hessians["x"]), strict=True):
        expected = value_at(op, derivative.formula, x=x, c=c)
        np.testing.assert_allclose(value_at(op, output.node, x=x, c=c), expected, rtol=1e-14)


def test_a_written_gradient_keeps_its_order():
    op = load_op("c * k * x * x", ATTRS, "grad: {x: 'dout * (c * x * k * 2)'}")
    assert scalings(kernel_of(op, "grad:x").outputs[0].node) == 3


def test_a_difference_cancels_before_it_is_scaled():
    op = load_op("u ** 2 - c * u", ATTRS, "let: {u: k * x}")
    slope = kernel_of(op, "grad:x").outputs[0].node
    x = 0.85 / 3 * (1 + np.arange(-5, 5) * 1e-15)
    np.testing.assert_allclose(value_at(op, slope, x=x), 3 * (2 * (3 * x) - 1.7), rtol=1e-15)


def test_an_infinite_option_stays_out_of_a_branch_that_is_off():
    op = load_op("where(x > 0, k * exp(c * x), 0)", ATTRS)
    slope = kernel_of(op, "grad:x").outputs[0].node
    assert value_at(op, slope, x=[-1.0, 1.0], k=np.inf).tolist() == [0, np.inf]
