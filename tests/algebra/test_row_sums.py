"""A derived gradient takes a row's factors out of its sums, and masks as it did within them."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

from opmill_codegen.algebra.graph import Level
from opmill_codegen.checking import check_op
from opmill_codegen.checking.frame import frame_of
from opmill_codegen.lowering.layout import LIMITS, layouts_of
from spec_helpers import load_op, load_text, op_text, value_at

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
    op = load_op("r * x * mean(x)", "axis: -1", inputs=WITH_ROW_INPUT)
    frame = frame_of(op, {"x": np.empty((2, 0)), "r": np.ones(2)}, -1).having({"dout": np.ones(())})
    assert_allclose(frame.evaluate(op.gradients["r"].formula, Level.ROW), 0)


def test_several_factors_stay_within_the_sum_lest_their_product_underflow():
    op = load_op("x / max(x) * y / max(y)", "axis: -1", inputs="{x: float, y: float}")
    slope = value_at(op, op.gradients["x"].formula, x=[1e200, 2e200], y=[3e-200, 1e-200])
    assert_allclose(slope, [5e-201, -2.5e-201])


def test_a_callees_difference_from_a_rows_value_is_summed_whole():
    written = "grad: {x: dout - mean(dout) - mean(dout - mean(dout))}"
    callee = op_text("x - mean(x)", "axis: -1", written, name="centred")
    op = load_text(callee + op_text("centred(x)", "axis: -1"))["f"]
    assert op.gradients["x"].formula.depth == 2


def test_a_long_chain_stays_within_the_limit_on_stages():
    steps = [f"  a{step + 1}: a{step} / sum(a{step}) + y" for step in range(21)]
    op = load_op("a21 * y", "axis: -1", "let:", *steps, inputs="{a0: float, y: float}")
    assert max(len(layout.stages) for layout in layouts_of(op)) <= LIMITS["stages"]
