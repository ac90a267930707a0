"""An extreme that cannot change the result is held constant, and any other is not."""

import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from opmill_codegen.checking import check_op
from spec_helpers import load_op, value_at


def load(forward):
    return load_op(
        forward,
        "loss: true",
        "axis: -1",
        "attrs: {t: 0.7, u: 0.7}",
        'let: {m: max(x), z: x - m, size: max(abs(x)), floor: "maximum(m, 0)"}',
    )


def counts_ties(formula):
    tests = (node for node in walk([formula]) if node.kind == "equal")
    return any(arg.kind in ("max", "min") for test in tests for arg in test.args)


@pytest.mark.parametrize(
    "forward",
    [
        "m + log(sum(exp(z)))",
        "m + t * log(sum(exp(z / t)))",
        "m + log(mean(exp((t + 1) * z))) / (t + 1)",
        "m + 0.1 * log(sum(exp(10 * z)))",
        "m + 1 / 3 * log(sum(exp(3 * z)))",
        "m + log2(sum(2 ** z))",
        "min(x) - t * log(sum(exp((min(x) - x) / t)))",
        "floor + log(exp(-floor) + sum(exp(x - floor)))",
        "2 * m + log(sum(exp(z))) + mean(z)",
        "m + t * log(sum(where(row_index < 2, exp(z / t), 0)))",
        "sum(x * exp(2 * z)) / sum(exp(2 * z))",
        "m + log(sum(exp(where(row_index < 2, z, -inf))))",
        "size * sqrt(sum((x / size) ** 2))",
        "size * sum((abs(x) / size) ** (2 + t)) ** (1 / (2 + t))",
    ],
)
def test_an_idle_extreme_costs_no_sweep(forward):
    op = load(forward)
    assert not counts_ties(op.gradients["x"].formula)
    assert check_op(op) == []


@pytest.mark.parametrize(
    "forward",
    [
        "m + log(sum(exp(z / t)))",
        "m + u * log(sum(exp(z / t)))",
        "m + log(sum(exp(z)) + 1e-3)",
        "m + log(sum(2 ** z))",
        "log(sum(exp(z))) - sum(z)",
        "m + log(sum(exp(where(row_index < 1, z, 0))))",
        "m + log(sum(where(row_index < 1, exp(z), 1)))",
        "m + log(sum(where(z > -1, exp(z), 0)))",
        "size * sum((x / size) ** 2)",
    ],
)
def test_any_other_extreme_has_its_slope(forward):
    op = load(forward)
    assert counts_ties(op.gradients["x"].formula)
    assert check_op(op) == []


@pytest.mark.parametrize("odds", ["exp(z / t)", "where(x > -9, exp(z), 0)"])
def test_the_leading_element_of_a_softmax_keeps_its_gradient(odds):
    op = load(f"sum(where(row_index == 0, {odds}, 0)) / sum({odds})")
    gradient = value_at(op, op.gradients["x"].formula, x=np.array([50.0, 0, 1]))
    np.testing.assert_allclose(gradient[0], -gradient[1:].sum(), rtol=1e-12)
