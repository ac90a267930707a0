"""A derived gradient takes a row's factors out of its sums, and masks as it did within them."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

from opmill_codegen.algebra.graph import Level, walk
from opmill_codegen.checking import check_op
from opmill_codegen.checking.frame import frame_of
from opmill_codegen.lowering.layout import layouts_of
from spec_helpers import load_op, value_at

RMS = "x / sqrt(mean(x * x) + 1e-5)"
SWEEPS = {
    RMS: 2,
    "x / sum(x)": 2,
    "exp(x - max(x)) / sum(exp(x - max(x)))": 3,
    "(x - mean(x)) / sqrt(mean((x - mean(x)) ** 2) + 1e-5)": 3,
    "(x - mean(x)) / sqrt(mean((x - mean(x)) ** 2))": 3,
}
WITH_ROW_INPUT = "{x: float, r: {dtype: float, per: row}}"


@pytest.mark.parametrize("forward", SWEEPS)
def test_a_normalisation_takes_no_more_sweeps_backward_than_forward(forward):
    op = load_op(forward, "axis: -1")
    sweeps = [stage for stage in layouts_of(op)[1].stages if stage.level is Level.ELEMENT]
    assert len(sweeps) == SWEEPS[forward]
    assert not any(node.kind == "divide" for sweep in sweeps for node in sweep.computes)
    assert check_op(op) == []


@pytest.mark.parametrize(
    ("forward", "x", "dout", "expected"),
    [
        (RMS, [0, nan, inf], [0, 0, 0], [0, 0, 0]),
        (RMS, [0, nan, -1], [1, 0, 0], [nan, nan, nan]),
        ("x / sum(x)", [1, -1], [0, 0], [0, 0]),
        ("where(max(x) < 9, x / sum(x), 0)", [1, inf], [1, 1], [0, 0]),
        ("weigh(min(x), x * sum(x))", [0, 2], [1, 1], [4, 0]),
    ],
)
def test_only_a_zero_weight_masks_a_factor(forward, x, dout, expected):
    op = load_op(forward, "axis: -1")
    assert_allclose(value_at(op, op.gradients["x"].formula, dout, x=x), expected)


def test_an_empty_row_adds_nothing_whatever_its_factor():
    op = load_op("sum(r * x * mean(x))", "axis: -1", inputs=WITH_ROW_INPUT)
    frame = frame_of(op, {"x": np.empty((2, 0)), "r": np.ones(2)}, -1).having({"dout": np.ones(())})
    assert_allclose(frame.evaluate(op.gradients["r"].formula, Level.ROW), 0)


def test_the_hessian_holds_where_every_weight_is_zero():
    op = load_op("sum((x / sum(x) - 0.5) ** 2)", "axis: -1", "loss: true")
    assert_allclose(value_at(op, op.hessians["x"].formula, x=[1, 1]), 0.25)


def test_a_difference_of_the_formulas_own_is_summed_whole():
    op = load_op("sum(r * (x * max(x) - sin(x)))", "axis: -1", inputs=WITH_ROW_INPUT)
    (total,) = [node for node in walk([op.gradients["r"].formula]) if node.kind == "sum"]
    assert total.args[0].kind == "subtract"
