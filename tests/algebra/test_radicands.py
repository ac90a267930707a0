"""A root that a label of 0 holds at 0 has no slope."""

import numpy as np
import pytest

from spec_helpers import count, load_op, value_at

X = np.array([0.3, 0.5, 0.2, 0.7])
Y = np.array([0, 0.6, 0, 0.4])
STEP = 1e-4


def load(forward):
    lines = ("loss: true", "attrs: {q: 0.7}", "axis: -1")
    return load_op(f"sum({forward})", *lines, inputs="{y: numeric, x: float}", catalogue=True)


def derivatives(op, x, y):
    return [value_at(op, each["x"].formula, x=x, y=y) for each in (op.gradients, op.hessians)]


@pytest.mark.parametrize("y", [Y, 0 * Y], ids=["some", "all"])
@pytest.mark.parametrize(
    "forward",
    [
        "sqrt(y * x)",
        "(x * y) ** 0.3",
        "(y * x) ** 1.5",
        "(y * x) ** x",
        "x * (y / x) ** q",
        "power(y * x, 0.5)",
        "sqrt(multiply(y, x))",
        "sqrt(y * x * (1 - x))",
        "sqrt(y * x / (y + x))",
        "sqrt(y * x + y * x * x)",
        "sqrt(maximum(y * x, 0))",
        "sqrt(y * softmax(x))",
        "sqrt(y * sigmoid(x)) + sqrt((1 - y) * sigmoid(-x))",
        "x * sqrt(mean(y * x))",
        "x * sqrt(max(y) * sum(x))",
    ],
)
def test_the_derivatives_match_differences_where_labels_are_zero(forward, y):
    op = load(forward)
    below, middle, above = (
        np.array([value_at(op, op.forward, x=X + shift, y=y)[0] for shift in step * np.eye(4)])
        for step in (-STEP, 0, STEP)
    )
    gradient, hessian = derivatives(op, X, y)
    np.testing.assert_allclose(gradient, (above - below) / (2 * STEP), atol=1e-6)
    np.testing.assert_allclose(hessian, (above + below - 2 * middle) / STEP**2, atol=1e-5)


def test_a_true_pole_and_a_nan_still_show():
    gradient, _ = derivatives(load("sqrt(y * x)"), [0, np.nan, 0, 1], [1, 0, 0, np.nan])
    np.testing.assert_array_equal(gradient, [np.inf, np.nan, 0, np.nan])


@pytest.mark.parametrize(
    "forward", ["sqrt(y * x + q)", "sqrt(q * x)", "(y * x + (1 - y) * (1 - x)) ** q"]
)
def test_other_roots_pay_for_no_guard(forward):
    assert count("logical_or", load(forward).gradients["x"].formula) == 0
