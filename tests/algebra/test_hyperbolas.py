"""A smooth `abs` keeps its curvature far from its bend."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.checking import check_op
from spec_helpers import assert_matches_mpmath, load_op, value_at

NAMES = {"sqrt": mp.sqrt, "hypot": mp.hypot, "square": lambda a: a * a, "k": 2**-20}


@pytest.mark.parametrize(
    "forward",
    [
        "sqrt(x * x + k)",
        "hypot(x - 3, k)",
        "sqrt(square(x) + k)",
        "(k + 3 * x ** 2) ** 0.5",
        "k * sqrt(1 + (x / k) ** 2)",
        "sqrt(x ** 2 / k + 1 + k)",
        "x / sqrt(k + x * x)",
    ],
)
def test_the_derivatives_do_not_cancel(forward):
    op = load_op(forward, f"attrs: {{k: {NAMES['k']}}}", catalogue=True)
    assert_matches_mpmath(op, forward, NAMES, np.array([-1e20, -40, 1e-9, 0.5, 1e9]), digits=200)


def test_a_norm_of_0_has_no_slope():
    op, zero = load_op("hypot(x, y)", inputs="{x: float, y: float}"), np.array(0.0)
    formulas = (op.gradients["x"].formula, op.gradients["y"].formula, op.hessians["x"].formula)
    assert [value_at(op, formula, x=zero, y=zero) for formula in formulas] == [0, 0, 0]


@pytest.mark.parametrize(
    "forward", ["sum(sqrt(x * x + mean(x) ** 2))", "sum(x * sqrt(row_index + 1 + mean(x) ** 2))"]
)
def test_rows_keep_their_derivatives(forward):
    assert check_op(load_op(forward, "axis: -1", "loss: true")) == []
