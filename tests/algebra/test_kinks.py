"""Derivatives at a tie, of formulas that have several kinks there."""

import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from spec_helpers import load_op, load_text, op_text, value_at


def load_pair(forward, helpers=""):
    text = op_text(forward, inputs="{x: float, y: float}") + helpers
    return load_text(text, catalogue=True)["f"]


@pytest.mark.parametrize("hinge", ["maximum(-x, 0)", "-minimum(x, 0)", "maximum(0, -x)"])
def test_mirrored_kinks_take_the_same_side(hinge):
    op = load_op(f"({hinge} + log1p(exp(-abs(x)))) ** 2")
    assert value_at(op, op.hessians["x"].formula, x=0.0) == pytest.approx((1 + np.log(2)) / 2)


@pytest.mark.parametrize(
    "forward",
    [
        "3 * relu(x - y) ** 2 + relu(y - x) ** 2",
        "3 * relu(x - y) ** 2 + relu(-(x - y)) ** 2",
        "3 * relu(x - y) ** 2 + minimum(x - y, 0) ** 2",
        "3 * maximum(x - y, 0) ** 2 + maximum(y - x, 0) ** 2",
        "3 * (maximum(x, y) - y) ** 2 + (minimum(x, y) - y) ** 2",
    ],
)
def test_a_hessian_is_that_of_one_side(forward):
    op = load_pair(forward)
    left, tie, right = value_at(op, op.hessians["x"].formula, x=np.arange(3.0), y=1.0)
    assert (left, right) == (2, 6)
    assert tie in (left, right)


@pytest.mark.parametrize(("step", "at_0"), [("sign(y)", 0), ("heaviside(y, 0.5)", 0.5)])
def test_a_step_in_another_input_keeps_its_value_at_0(step, at_0):
    op = load_pair(f"{step} * x ** 2")
    assert value_at(op, op.hessians["x"].formula, x=1.0, y=0.0) == 2 * at_0


@pytest.mark.parametrize(
    "softplus",
    [
        "relu(x) - x * y + log1p(exp(-abs(x)))",
        "log(1 + exp(-abs(x))) - (x * y - relu(x))",
        "(1 - y) * x + log1p(exp(-abs(x))) + relu(-x)",
        "clip(x, 0, inf) - x * y + log1p(exp(-abs(x)))",
        "where(x > 0, x, 0) - x * y + log1p(exp(-abs(x)))",
        "where(x < 0, 0, x) - x * y + log1p(exp(-abs(x)))",
        "x * (x > 0) - x * y + log1p(exp(-abs(x)))",
        "_ramp(x) - x * y + log1p(exp(-abs(x)))",
        "where(0 < x, x, 0) - x * y + log1p(exp(-abs(x)))",
        "(1 - y) * x - where(x < 0, x, 0) + log1p(exp(-abs(x)))",
        "(1 - y) * x - clip(x, -inf, 0) + log1p(exp(-abs(x)))",
        "relu(x) - x * y + softplus(-abs(x))",
        "relu(x - (y - 0.25)) - x * y + log1p(exp(-abs((y - 0.25) - x)))",
        "relu(2 * x) / 2 - x * y + log1p(exp(abs(4 * x) / -4))",
        "y * relu(-x) + (1 - y) * relu(x) + log1p(exp(-abs(x)))",
    ],
)
def test_cross_entropy_is_smooth_with_any_ramp(softplus):
    op = load_pair(softplus, op_text("x if x >= 0 else 0", name="_ramp"))
    x = np.array([-2.0, 0, 2])
    chance = 1 / (1 + np.exp(-x))
    formulas = (op.forward, op.gradients["x"].formula, op.hessians["x"].formula)
    exact = [np.logaddexp(x, 0) - x / 4, chance - 0.25, chance * (1 - chance)]
    np.testing.assert_allclose([value_at(op, each, x=x, y=0.25) for each in formulas], exact)


def test_a_written_hessian_leaves_the_derived_slope_true():
    op = load_op("x * (x > 0) + log(1 + exp(-abs(x)))", "hess: {x: expit(x) * expit(-x)}")
    assert value_at(op, op.gradients["x"].formula, x=0.0) == 0.5


@pytest.mark.parametrize(
    ("forward", "slope"),
    [
        ("relu(x) + log1p(exp(-abs(y)))", 0),
        ("relu(x) + y * (softplus(x) + expit(x))", 0),
        ("_straight_through(x) + log1p(exp(-abs(x))) + y", 1),
    ],
)
def test_any_other_ramp_keeps_its_own_slope(forward, slope):
    helper = op_text("relu(x)", "grad: {x: dout}", name="_straight_through")
    op = load_pair(forward, helper)
    assert value_at(op, op.gradients["x"].formula, x=0.0, y=0.0) == slope


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        ("abs(x) - log1p(abs(x))", [1 / 9, 1, 1 / 4]),
        ("where(abs(x) < 1.5, abs(x) ** 2 / 2, 1.5 * abs(x))", [0, 1, 1]),
        ("exp(-3 * abs(x))", 9 * np.exp([-6, 0, -3])),
    ],
)
def test_a_function_of_a_size_needs_no_sign_for_its_curvature(forward, expected):
    op = load_op(forward)
    hessian = op.hessians["x"].formula
    assert "heaviside" not in {node.kind for node in walk([hessian])}
    assert value_at(op, hessian, x=np.array([-2.0, 0, 1])) == pytest.approx(expected)
