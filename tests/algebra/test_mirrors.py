"""The logistic functions of a value and of its negative share the chain rule."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from spec_helpers import assert_matches_mpmath, load_op, load_text, op_text, value_at

FUNCTIONS = {
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "sqrt": mp.sqrt,
    "log": mp.log,
}
POINTS = np.array([-200, -40, -3, -0.4, 0, 0.9, 5, 40, 200.0])
MIX = "0.25 * sigmoid(x) + 0.75 * (1 - sigmoid(x))"


@pytest.mark.parametrize(
    "forward",
    [
        f"({MIX}) ** 2",
        "sqrt(sigmoid(-x)) + sigmoid(x) ** 2",
        "sigmoid(2 * x) / (1 - sigmoid(2 * x)) ** 0.5",
        "(1 - sigmoid(x)) ** 2 * softplus(-x)",
        "sigmoid(x) ** 2 * log(1 - sigmoid(x))",
    ],
)
def test_both_tails_keep_their_accuracy(forward):
    assert_matches_mpmath(load_op(forward, catalogue=True), forward, FUNCTIONS, POINTS, digits=400)


def test_the_slope_and_the_curvature_are_each_taken_once():
    op = load_op("sin(sigmoid(x)) + cos(sigmoid(-x))", catalogue=True)
    gradient, hessian = (walk([each["x"].formula]) for each in (op.gradients, op.hessians))
    (slope,) = [n for n in gradient if n.kind == "divide" and n.args[0].kind == "exp"]
    assert sum(slope in node.args for node in gradient) == 1
    assert sum(arg.kind == "tanh" for node in hessian for arg in node.args) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_caller_finds_the_logarithm_of_either_wherever_it_stands_in_the_file(order):
    inputs = "{x: float, y: numeric}"
    callee = op_text("where(y > 0, sigmoid(x), 1 - sigmoid(x))", inputs=inputs, name="chance")
    caller = op_text("log(chance(x, y))", inputs=inputs)
    op = load_text("".join([callee, caller][::order]), catalogue=True)["f"]
    assert value_at(op, op.forward, x=[-900.0, 900.0], y=[1, 0]).tolist() == [-900, -900]
