"""A quotient's derived gradient holds where its divisor is huge, or nearly all numerator."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.algebra.calls import substitute
from opmill_codegen.algebra.graph import Level, symbol, walk
from opmill_codegen.algebra.simplify import ONE
from opmill_codegen.checking import check_op
from spec_helpers import exact_derivatives, kernel_of, load_op, load_text, op_text, value_at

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
    exact = exact_derivatives(forward, {**FUNCTIONS, "k": 2.5}, points, order=1, digits=800)
    found = value_at(op, op.gradients["x"].formula, x=np.array(points))
    np.testing.assert_allclose(found, exact, rtol=1e-13)
    assert check_op(op) == []


@pytest.mark.parametrize("forward", STEEP)
def test_an_exponential_divisor_leaves_both_tails(forward):
    assert_slopes_are_exact(forward, [-690.0, -600, -400, -3, 0.5, 40, 400, 600, 690])


@pytest.mark.parametrize("forward", SHARES)
def test_a_share_of_a_sum_does_not_cancel(forward):
    assert_slopes_are_exact(forward, [-1e60, -1e17, -1e9, -3, 1e-30, 0.5, 1e9, 1e17, 1e60])


@pytest.mark.parametrize(
    "forward",
    ["2 * (x * x) / (x * x + k)", "(k - x) / x", "(x - k) / (x + k)", "(x + 1) / (3 - k * x)"],
)
def test_nor_does_any_quotient_of_two_lines(forward):
    assert_slopes_are_exact(forward, [-1e60, -1e17, -3, 1e-30, 0.5, 1e9, 1e60])


def test_the_other_share_does_not_cancel_either():
    assert_slopes_are_exact("log(1 - exp(x) / (k + exp(x)))", [-3, 20.0, 40, 300])
    op, x = op_of("1 - x / (x + k)"), np.array(1e30)
    assert value_at(op, op.forward, x=x) == pytest.approx(2.5e-30, 1e-15, 0)
    found = value_at(op, op.forward, x=np.array([2, np.nan]), k=np.inf)
    np.testing.assert_array_equal(found, [1, np.nan])


def test_nor_does_that_of_the_term_which_varies():
    op, x = op_of("1 - k / (k + x)"), np.array([1e-30, np.inf, np.nan])
    np.testing.assert_allclose(value_at(op, op.forward, x=x), [4e-31, 1, np.nan], rtol=1e-15)


def test_a_divisor_that_can_be_tiny_is_not_left_for_later():
    assert_slopes_are_exact("exp(-1e-200 / exp(x))", [-466.7, -465.0])


@pytest.mark.parametrize("forward", [STEEP[0], *SHARES])
def test_one_division_is_enough(forward):
    formula = op_of(forward).gradients["x"].formula
    assert sum(node.kind == "divide" for node in walk([formula])) == 1


@pytest.mark.parametrize(
    ("forward", "divisions"),
    [
        ("1 / x", 1),
        ("1 / sqrt(x)", 1),
        ("sqrt(x * x + k)", 1),
        ("x - y * log(x)", 1),
        ("y * log(2 * y / x)", 1),
        ("log(x / y) + y / x", 2),
        ("(x - y) ** 2 / (x + y)", 2),
    ],
)
def test_a_hessian_divides_by_each_divisor_at_most_twice(forward, divisions):
    op = load_op(forward, "attrs: {k: 2.5}", "loss: true", inputs="{y: numeric, x: float}")
    kernel = kernel_of(op, "hess:x")
    assert sum(node.kind == "divide" for node in walk(kernel.roots())) == divisions
    x, y = np.array([1e-60, 1e-9, 0.3, 3]), np.full(4, 1.5)
    for order, output in enumerate(kernel.outputs, 1):
        exact = exact_derivatives(forward, {**FUNCTIONS, "y": 1.5, "k": 2.5}, x, order, digits=400)
        node = substitute(output.node, {symbol("weights", Level.ELEMENT): ONE})
        np.testing.assert_allclose(value_at(op, node, x=x, y=y), exact, rtol=1e-13)


def test_a_value_keeps_its_own_quotients_in_every_kernel():
    op = load_op("y / x / x + 1 / x", "loss: true", inputs="{y: numeric, x: float}")
    fused = kernel_of(op, "grad:x")
    assert op.forward in walk(fused.totals)


@pytest.mark.parametrize(
    "forward",
    [
        "sum(log(k / sum(x * x)) * x)",
        "sum(log(exp(row_index / 9) / (1 + mean(x) ** 2)))",
        "sum(log(k * (2 + sin(x)) / row_size) * mean(x))",
        "sum(log(k / (row_size / (1 + x * x))))",
        "sum(log(exp(x - max(x)) / sum(exp(x - max(x)))) ** 2)",
    ],
)
def test_a_logarithm_finds_its_active_factor_in_a_row(forward):
    assert check_op(load_op(forward, "attrs: {k: 2.5}", "axis: -1", "loss: true")) == []


@pytest.mark.parametrize("forward", ["1 / (1 + exp(-x))", "1 / cosh(x)", "x / (1 + abs(x))"])
def test_the_slope_is_0_at_the_limits_and_nan_is_passed_on(forward):
    op, x = op_of(forward), np.array([-np.inf, np.inf, np.nan])
    np.testing.assert_array_equal(value_at(op, op.gradients["x"].formula, x=x), [0, 0, np.nan])


@pytest.mark.parametrize(
    ("forward", "x"),
    [
        ("weigh(y, 1 / (1 + exp(-x)))", np.nan),
        ("weigh(y, x ** 2 / (1 + x ** 2))", np.nan),
        ("y * (1 - exp(-(x - log(y)) ** 2))", 1.0),
        ("1 / (1 + log(y / x) ** 2)", 1.0),
    ],
)
def test_a_label_of_0_removes_a_bounded_term_from_the_hessian(forward, x):
    op = load_op(forward, "loss: true", inputs="{y: numeric, x: float}")
    assert value_at(op, op.hessians["x"].formula, x=np.array(x), y=np.array(0.0)) == 0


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


@pytest.mark.parametrize("gap", [-400, -40, 0, 40, 400])
def test_the_logarithm_of_a_share_of_sums_neither_cancels_nor_underflows(gap):
    first, others = "sum(where(row_index == 0, exp(x), 0))", "sum(where(row_index > 0, exp(x), 0))"
    op = load_op(f"-log({first} / ({first} + {others}))", "axis: -1")
    miss = 1 / (1 + np.exp(-gap))
    gradient = value_at(op, op.gradients["x"].formula, x=np.array([0.0, gap]))
    np.testing.assert_allclose(gradient, [-miss, miss], rtol=1e-14)


@pytest.mark.parametrize("forward", ["log(sum(x) / sum(x * x))", "sum(log(x / sum(x)))"])
def test_the_logarithm_of_inf_over_inf_has_no_finite_gradient(forward):
    op = load_op(forward, "axis: -1")
    assert np.isnan(value_at(op, op.gradients["x"].formula, x=np.array([1, np.inf]))).all()
