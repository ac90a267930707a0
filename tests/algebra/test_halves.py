"""A logistic function that is spelled in two halves has its true derivatives, at 0 too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from spec_helpers import load_op, value_at

X = np.array([-30, -1, -0.0, 0, 1e-9, 2, 30])


def results_of(forward):
    op = load_op(f'"{forward}"', "let: {z: exp(-abs(x)), r: 1 / (1 + z)}")
    formulas = (op.forward, op.gradients["x"].formula, op.hessians["x"].formula)
    return [value_at(op, formula, x=X) for formula in formulas]


@pytest.mark.parametrize(
    ("forward", "sign"),
    [
        ("where(x >= 0, r, z / (1 + z))", 1),
        ("where(x < 0, z, 1) / (z + 1) + 0 * r", 1),
        ("r if 0 < x else 1 - r", 1),
        ("z * r if 0 >= x else r", 1),
        ("where(x > 0, z, 1) / (1 + z) + 0 * r", -1),
        ("r if x <= 0 else r * z", -1),
    ],
)
def test_each_spelling(forward, sign):
    slope = expit(X) * expit(-X)
    expected = [expit(sign * X), sign * slope, -sign * slope * np.tanh(X / 2)]
    assert_allclose(results_of(forward), expected, rtol=1e-14)


@pytest.mark.parametrize("gap", ["x - y", "y - x"])
def test_a_comparison_of_two_values(gap):
    forward = "(1 if x >= y else z) / (1 + z)"
    op = load_op(forward, f"let: {{z: exp(-abs({gap}))}}", inputs="{x: float, y: float}")
    slope = value_at(op, op.gradients["x"].formula, x=X + 2, y=np.full_like(X, 2))
    assert_allclose(slope, expit(X) * expit(-X), rtol=1e-14)


@pytest.mark.parametrize(
    "forward", ["r if x > 1 else z * r", "r if x > 0 else 2 * r", "(z if x < 0 else 1) / (2 + r)"]
)
def test_other_choices_keep_their_values(forward):
    z = np.exp(-abs(X))
    expected = [
        eval(forward, {"x": x, "z": z, "r": 1 / (1 + z)}) for x, z in zip(X, z, strict=True)
    ]
    assert_allclose(results_of(forward)[0], expected, rtol=1e-14)
