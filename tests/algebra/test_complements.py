"""Sums that would cancel in a tail."""

import numpy as np
import pytest
from mpmath import mp

from opmill_codegen.algebra.graph import walk
from opmill_codegen.checking import check_op
from spec_helpers import load_op, load_text, op_text, value_at

FUNCTIONS = {"erf": mp.erf, "tanh": mp.tanh, "sqrt": mp.sqrt, "erfc": mp.erfc, "ndtr": mp.ncdf}


@pytest.mark.parametrize(
    ("forward", "function"),
    [
        ("1 + erf(x)", "erfc"),
        ("erf(x / 2) - 1", "erfc"),
        ("-1 - erf(-x)", "erfc"),
        ("(1 + erf(x / sqrt(2))) / 2", "ndtr"),
        ("0.5 - erf(x * (1 / sqrt(2))) / 2", "ndtr"),
        ("3 * erf(-x / 2 ** 0.5) + 3", "ndtr"),
        ("1 + erf(0.7071 * x)", "erfc"),
        ("1 - ndtr(x)", "ndtr"),
        ("2 * ndtr(-x) - 2", "ndtr"),
        ("1 - 0.5 * (1 + erf(x / sqrt(2)))", "ndtr"),
        ("1 - (1 + erf(x)) / 2", "erfc"),
        ("1 + ndtr(x)", "ndtr"),
        ("1 + tanh(x)", "exp"),
        ("0.5 * tanh(3 * x) - 0.5", "exp"),
        ("1 - 2 * erf(x)", "erf"),
        ("2 + tanh(x)", "tanh"),
        ("x + tanh(x)", "tanh"),
    ],
)
def test_both_tails_are_accurate(forward, function):
    op = load_op(forward)
    kinds = {node.kind for node in walk([op.forward])}
    assert kinds & {"erf", "erfc", "ndtr", "tanh", "exp"} == {function}
    x = np.array([-np.inf, -20, -7, -0.75, 0, 1e-9, 1.5, 7, 20, np.inf, np.nan])
    with mp.workdps(250):
        exact = [float(eval(forward, {**FUNCTIONS, "x": mp.mpf(each)})) for each in x[:-1]]
    np.testing.assert_allclose(value_at(op, op.forward, x=x), [*exact, np.nan], rtol=2e-13)
    assert check_op(op) == []


def test_the_sum_may_lie_in_a_called_op():
    op = load_text(op_text("_raised(tanh(x))") + op_text("1 + x", name="_raised"))["f"]
    assert value_at(op, op.forward, x=np.array(-30.0)) == pytest.approx(2 * np.exp(-60), 1e-12, 0)
