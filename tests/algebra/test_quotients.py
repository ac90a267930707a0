"""A quotient's derived gradient holds where its divisor is huge, or nearly all numerator."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from opmill_codegen.checking import check_op
from spec_helpers import load_op, load_text, op_text, value_at

FUNCTIONS = {name: getattr(mp, name) for name in ("exp", "expm1", "cosh", "sqrt", "log")}
STEEP = [
    "1 / (1 + exp(-x))",
    "x / (1 + exp(-x))",
    "k / (1 + k * exp(-x))",
    "1 / (1 + 2 ** -x)",
    "x / (exp(x) - 1)",
    "1 / cosh(x)",
    "1 / sqrt(k + exp(x))",
    "exp(x) / (1 + exp(x))",
]
SHARES = ["x / (1 + abs(x))", "x / (x + k)", "x * x / (k + x * x)", "x / (abs(x) + 1e-12)"]


def op_of(forward):
    return load_op(forward, "attrs: {k: 2.5}")


def assert_slopes_are_exact(forward, points):
    op = op_of(forward)
    with mp.workdps(800):
        exact = [
            float(mp.diff(lambda x: eval(forward, {**FUNCTIONS, "x": x, "k": 2.5}), mp.mpf(at)))
            for at in points
        ]
    found = value_at(op, op.gradients["x"].formula, x=np.array(points))
    np.testing.assert_allclose(found, exact, rtol=1e-13)
    assert check_op(op) == []


@pytest.mark.parametrize("forward", STEEP)
def test_an_exponential_divisor_leaves_both_tails(forward):
    assert_slopes_are_exact(forward, [-690.0, -600, -400, -3, 0.5, 40, 400, 600, 690])


@pytest.mark.parametrize("forward", SHARES)
def test_a_share_of_a_sum_does_not_cancel(forward):
    assert_slopes_are_exact(forward, [-1e60, -1e17, -1e9, -3, 1e-30, 0.5, 1e9, 1e17, 1e60])


def test_the_other_share_does_not_cancel_either():
    assert_slopes_are_exact("log(1 - exp(x) / (k + exp(x)))", [-3, 20.0, 40, 300])
    op, x = op_of("1 - x / (x + k)"), np.array(1e30)
    assert value_at(op, op.forward, x=x) == pytest.approx(2.5e-30, 1e-15, 0)
    found = value_at(op, op.forward, x=np.array([2, np.nan]), k=np.inf)
    np.testing.assert_array_equal(found, [1, np.nan])


def test_a_divisor_that_can_be_tiny_is_not_left_for_later():
    assert_slopes_are_exact("exp(-1e-200 / exp(x))", [-466.7, -465.0])


@pytest.mark.parametrize("forward", [STEEP[0], *SHARES])
def test_one_division_is_enough(forward):
    formula = op_of(forward).gradients["x"].formula
    assert sum(node.kind == "divide" for node in walk([formula])) == 1


@pytest.mark.parametrize("forward", ["1 / (1 + exp(-x))", "1 / cosh(x)", "x / (1 + abs(x))"])
def test_the_slope_is_0_at_the_limits_and_nan_is_passed_on(forward):
    op, x = op_of(forward), np.array([-np.inf, np.inf, np.nan])
    np.testing.assert_array_equal(value_at(op, op.gradients["x"].formula, x=x), [0, 0, np.nan])


@pytest.mark.parametrize("quotient", ["x / (x + 1)", "1 / (exp(x + 1) - 1)"])
@pytest.mark.parametrize("choice", ["where(x > 0, {}, x)", "minimum(abs({}), x)"])
def test_a_pole_that_is_not_chosen_adds_nothing(quotient, choice):
    op = op_of(choice.format(quotient))
    assert value_at(op, op.gradients["x"].formula, x=np.array(-1.0)) == 1


@pytest.mark.parametrize(
    "forward",
    [
        "x / (1 + exp(x - mean(x)))",
        "sum(x / (k + exp(x * sum(x) / 9)))",
        "sum(1 / (1 + exp(log_softmax(x))))",
        "softmax(x) / (k + softmax(x))",
        "exp(x) / (1 + exp(x)) / (1 + exp(x)) + mean(exp(x))",
    ],
)
def test_a_late_factor_is_not_lost_in_a_row(forward):
    text = op_text(forward, "attrs: {k: 2.5}", "axis: -1")
    assert check_op(load_text(text, catalogue=True)["f"]) == []
