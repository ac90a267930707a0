"""A spelled-out cross-entropy is differentiated as one function."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from opmill_codegen.checking import check_op
from spec_helpers import exact_derivatives, load_text, op_text, value_at

POINTS = np.array([-300, -40, -3, 0, 0.5, 40, 300])
FUNCTIONS = {
    **{name: getattr(mp, name) for name in ("exp", "log", "log1p")},
    "maximum": max,
    "relu": lambda x: max(x, 0),
    "sigmoid": lambda x: 1 / (1 + mp.exp(-x)),
    "softplus": lambda x: mp.log1p(mp.exp(x)),
    "log_sigmoid": lambda x: -mp.log1p(mp.exp(-x)),
}
MIXTURES = [
    "-y * log(sigmoid(x)) - (1 - y) * log(1 - sigmoid(x))",
    "-(y * log(1 / (1 + exp(-x))) + log(1 - 1 / (1 + exp(-x))) * (1 - y))",
    "(1 - y) * softplus(x) + y * softplus(-x)",
    "-3 * y * log_sigmoid(x / 2) - (1 - y) * log_sigmoid(-(x / 2))",
    "y * log(1 + exp(-x)) - log_sigmoid(-x)",
]
RAMPS = [
    "maximum(x, 0) - x * y + log1p(exp(-abs(x)))",
    "log(1 + exp(-abs(x))) + relu(x) - y * x",
    "log1p(exp(-abs(x))) + (maximum(x, 0) - x * y)",
    "(1 - y) * x + maximum(0, -x) + log1p(exp(-abs(x)))",
]


def load(forward, helpers=""):
    text = op_text(forward, "loss: true", inputs="{y: numeric, x: float}")
    return load_text(text + helpers, catalogue=True)["f"]


def formulas_of(op):
    return op.forward, op.gradients["x"].formula, op.hessians["x"].formula


@pytest.mark.parametrize("forward", MIXTURES + RAMPS)
def test_the_gradient_takes_one_quotient_and_has_no_kink(forward):
    op = load(forward)
    nodes = walk([op.gradients["x"].formula])
    assert [node.kind for node in nodes].count("divide") == 1
    assert not {"sign", "heaviside"} & {node.kind for node in nodes}
    assert check_op(op) == []


@pytest.mark.parametrize("label", [0, 0.25, 1])
@pytest.mark.parametrize("forward", MIXTURES + RAMPS)
def test_both_tails_are_accurate(forward, label):
    for order, formula in enumerate(formulas_of(load(forward))):
        exact = exact_derivatives(forward, {**FUNCTIONS, "y": mp.mpf(label)}, POINTS, order, 400)
        # In some orders, a ramp's slope and the label cancel.
        floor = 2e-16 if forward in RAMPS and order < 2 else 1e-305
        found = value_at(load(forward), formula, x=POINTS, y=label)
        np.testing.assert_allclose(found, exact, rtol=1e-14, atol=floor)


@pytest.mark.parametrize("forward", RAMPS[1:3])
def test_terms_in_an_exact_order_keep_the_tail_of_their_gradient(forward):
    op = load(forward)
    found = value_at(op, op.gradients["x"].formula, x=40.0, y=1.0)
    assert found == pytest.approx(-np.exp(-40), rel=1e-14, abs=0)


def test_a_mixture_has_its_limits():
    op = load(MIXTURES[0])
    at = {"x": np.array([-np.inf, -np.inf, np.inf, np.inf, np.nan]), "y": np.array([0, 1, 0, 1, 0])}
    limits = [[0, np.inf, np.inf, 0, np.nan], [0, -1, 1, 0, np.nan], [0, 0, 0, 0, np.nan]]
    np.testing.assert_array_equal([value_at(op, each, **at) for each in formulas_of(op)], limits)


@pytest.mark.parametrize(
    "forward",
    [
        "maximum(x, 0) - log1p(exp(-abs(x)))",
        "y - maximum(x, 0) + log1p(exp(-abs(x)))",
        "maximum(x, 0) + maximum(x, 0) + log1p(exp(-abs(x)))",
        "(maximum(x, 0) + log1p(exp(-abs(x)))) * maximum(x, 0)",
        "maximum(x, 0) + log1p(exp(-abs(x + y)))",
        "y * softplus(x) + softplus(x)",
        "x * softplus(-x) + y * softplus(x)",
    ],
)
def test_a_near_miss_keeps_its_own_derivatives(forward):
    assert check_op(load(forward)) == []


def test_a_softplus_without_a_gradient_still_has_none():
    frozen = op_text("softplus(x)", "grad: {x: null}", name="_frozen")
    op = load("y * _frozen(-x) + softplus(x)", frozen)
    assert value_at(op, op.gradients["x"].formula, x=0.0, y=1.0) == 0.5
