"""Under a log link, derived derivatives are as short and as accurate as those on paper."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.checking import check_op
from spec_helpers import count, exact_derivatives, load_op, value_at

POINTS = np.array([-150, -40, -3, 0.25, 40, 150])
NAMES = {
    **{name: getattr(mp, name) for name in ("exp", "log", "log1p", "sqrt", "pi", "power")},
    "xlogy": lambda a, b: a * mp.log(b),
    "square": lambda a: a * a,
    "where": lambda condition, a, b: a if condition else b,
    "maximum": max,
    "clip": lambda a, low, high: min(max(a, low), high),
    "k": 1.25,
    "y": 3,
}
LIKELIHOODS = [
    "mu - y * log(mu)",
    "mu - xlogy(y, mu)",
    "mu - y * log(mu + 1e-8)",
    "xlogy(y, y / mu) - y + mu",
    "y * log(where(y > 0, y / mu, 1)) - y + mu",
    "maximum(mu, 1e-30) - y * log(maximum(mu, 1e-30))",
    "y / clip(mu, 1e-30, 1e30) + log(clip(mu, 1e-30, 1e30))",
    "log(mu / y) + y / mu",
    "mu ** (2 - k) / (2 - k) - y * power(mu, 1 - k) / (1 - k)",
    "y / sqrt(mu) + sqrt(mu)",
    "k * log(k / (k + mu)) + y * log(mu / (k + mu))",
    "k * log(y / (y + mu)) + 2 * log(mu / (y + mu))",
    "k * log(k / (k + mu)) + y * log(1 - k / (k + mu))",
    "(y + 1 / k) * log1p(k * mu) - y * log(k * mu)",
    "log((y + mu) / mu)",
    "log(2 * pi * square(mu)) + (y / mu) ** 2",
    "log(mu) + k * log(1 + (y / mu) ** 2 / k)",
    "(y / mu) ** k - log(k / mu * (y / mu) ** (k - 1))",
]


def op_of(forward, *lines):
    inputs = "{x: float, y: {dtype: numeric, sample: [1, 3]}}"
    lines = ("attrs: {k: 1.25}", "let: {mu: exp(x)}", *lines)
    return load_op(forward, *lines, inputs=inputs, catalogue=True)


def derivatives(op):
    return op.gradients["x"].formula, op.hessians["x"].formula


@pytest.mark.parametrize("forward", LIKELIHOODS)
def test_both_tails_are_accurate(forward):
    op, text = op_of(forward), f"(lambda mu: {forward})(exp(x))"
    for order, formula in enumerate(derivatives(op), 1):
        exact = exact_derivatives(text, NAMES, POINTS, order, digits=400)
        found = value_at(op, formula, x=POINTS, y=np.full(POINTS.shape, 3.0))
        np.testing.assert_allclose(found, exact, rtol=1e-13, atol=1e-300)
    assert check_op(op) == []


@pytest.mark.parametrize(
    ("forward", "divisions"),
    [
        ("mu - y * log(mu)", 0),
        ("log(mu) + y / mu", 1),
        ("log(2 * pi * mu ** 2) + y / (2 * mu ** 2)", 1),
        ("(y + k) * log(k + mu) - y * log(mu)", 1),
    ],
)
def test_the_exponential_is_not_divided_out_and_multiplied_back(forward, divisions):
    assert count("divide", *derivatives(op_of(forward))) == divisions


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        ("log(mu)", lambda x: x),
        ("log(k / sqrt(mu))", lambda x: np.log(1.25) - x / 2),
        ("log(square(mu))", lambda x: 2 * x),
        ("log(1 - (1 - mu))", lambda x: x),
        ("mu ** (k - 1)", lambda x: np.exp(x / 4)),
        ("power(mu, k - 1.25)", np.ones_like),
    ],
)
def test_a_value_holds_where_the_exponential_is_out_of_range(forward, expected):
    op, x = op_of(forward), np.array([-np.inf, -2000, 0.5, 2000, np.inf])
    assert count("power", op.forward) == 0
    np.testing.assert_allclose(value_at(op, op.forward, x=x, y=x), expected(x), rtol=1e-15)


@pytest.mark.parametrize("forward", ["log(y / mu)", "log(maximum(mu, k))", "mu ** y", "mu ** 2"])
def test_a_value_stays_as_written_if_it_would_gain_nothing(forward):
    assert op_of(forward).forward is op_of(forward, "hess: {x: 0}").forward


def test_a_negative_factor_still_has_no_logarithm():
    op = op_of("log((k - 1) * mu)")
    assert np.isnan(value_at(op, op.forward, x=np.array(1.0), y=np.array(1.0), k=0.5))


@pytest.mark.parametrize(
    "forward",
    [
        "xlogy(y, y / mu)",
        "xlogy(y, 1 - exp(x + 1))",
        "(y / mu) ** 0.3",
        "log(where(y > 0, exp(sqrt(x)), 1))",
        "1 / where(y > 0, exp(sqrt(x)), 0)",
        "log(where(y > 0, exp(sqrt(x)) + k, 1))",
    ],
)
def test_a_label_of_0_removes_the_term(forward):
    op = op_of(forward)
    for formula in derivatives(op):
        assert value_at(op, formula, x=np.array(-1.0), y=np.array(0.0)) == 0


@pytest.mark.parametrize(
    "forward",
    [
        "sum(x / exp(mean(x)))",
        "sum(y * log(y * exp(max(x)) + k))",
        "sum(log(mu / (sum(y) + mu)))",
        "sum(y * log(mu / sum(mu)))",
        "sum(sqrt(y * exp(x - mean(x))))",
        "log(k + exp(sum(x * y) / 9))",
    ],
)
def test_rows_keep_their_derivatives(forward):
    assert check_op(op_of(forward, "axis: -1", "loss: true")) == []
