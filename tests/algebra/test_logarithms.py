"""The logarithm of a probability holds where the probability underflows or rounds to 1."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from opmill_codegen.algebra.parsing import BUILTIN_ARITIES
from opmill_codegen.checking import check_op
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.spec.loader import load_specs
from spec_helpers import CATALOGUE, assert_matches_mpmath, load_op, load_text, op_text, value_at

FUNCTIONS = {
    "ndtr": mp.ncdf,
    **{name: getattr(mp, name) for name in ("log", "log1p", "erf", "erfc", "sqrt")},
}
ROW_LOSS = {"inputs": "{labels: numeric, logits: float}", "catalogue": True}


@pytest.mark.parametrize(
    "forward",
    [
        "log(ndtr(x))",
        "log(1 - ndtr(x))",
        "log(0.5 * erfc(x / sqrt(2)))",
        "log1p(-ndtr(x / 2))",
        "log((1 + erf(x / sqrt(2))) / 2)",
        "log(1 - 0.5 * (1 + erf(x / sqrt(2))))",
        "log(ndtr(x) if abs(x) > 10 else 1 - ndtr(x))",
        "0.25 * log(ndtr(x)) + 0.75 * log(1 - ndtr(x))",
    ],
)
def test_a_normal_probability_holds_in_both_tails(forward):
    op = load_op(forward, catalogue=True)
    points = np.array([-45, -12, -6.5, -2.5, 0, 1, 3, 9, 45])
    assert_matches_mpmath(op, forward, FUNCTIONS, points, digits=500)
    assert check_op(op) == []


@pytest.mark.parametrize(
    "forward",
    ["maximum(log(ndtr(x)), -100)", "clip(log(ndtr(x)), -100, 0)", "maximum(log_ndtr(x), -100)"],
)
def test_an_infinite_slope_under_a_floor_adds_nothing(forward):
    op = load_op(forward, catalogue=True)
    for derivative in (op.gradients["x"], op.hessians["x"]):
        assert value_at(op, derivative.formula, x=np.array([-np.inf, np.inf])).tolist() == [0, 0]


@pytest.mark.parametrize("forward", ["exp(2.5 * log(ndtr(x)))", "exp(log_ndtr(x) / 3)"])
def test_an_infinite_slope_adds_nothing_to_a_result_that_has_vanished(forward):
    op = load_op(forward, catalogue=True)
    for derivative in (op.gradients["x"], op.hessians["x"]):
        found = value_at(op, derivative.formula, x=np.array([-np.inf, np.inf, np.nan]))
        np.testing.assert_array_equal(found, [0, 0, np.nan])


def test_a_textbook_cross_entropy_survives_masked_and_confident_logits():
    lines = ("loss: true", "axis: -1", "let: {chance: softmax(logits)}")
    op = load_op("-sum(labels * (1 - chance) ** 2 * log(chance))", *lines, **ROW_LOSS)
    row = {"labels": np.array([1.0, 0, 0]), "logits": np.array([0, 900, -1e9])}
    assert (value_at(op, op.forward, **row) == 900).all()
    assert value_at(op, op.gradients["logits"].formula, **row).tolist() == [-1, 1, 0]
    assert np.isfinite(value_at(op, op.hessians["logits"].formula, **row)).all()
    assert check_op(op) == []


@pytest.mark.parametrize("odds", ["exp(logits)", "exp(logits - max(logits))"])
def test_so_does_one_that_spells_out_its_softmax(odds):
    lines = ("loss: true", "axis: -1", f"let: {{odds: {odds}}}")
    op = load_op("-sum(labels * log(odds / sum(odds)))", *lines, **ROW_LOSS)
    row = {"labels": np.array([1.0, 0, 0]), "logits": np.array([0, 900, -1e9])}
    assert (value_at(op, op.forward, **row) == 900).all()
    assert value_at(op, op.gradients["logits"].formula, **row).tolist() == [-1, 1, 0]
    assert value_at(op, op.hessians["logits"].formula, **row).tolist() == [0, 0, 0]
    assert sum(node.kind == "max" for node in walk([op.forward])) == 1
    assert check_op(op) == []


@pytest.mark.parametrize("chance", ["exp(x)", "sigmoid(x)", "1 - sigmoid(-x)"])
def test_xlogy_takes_a_direct_logarithm_and_keeps_its_own_edges(chance):
    op = load_op(f"xlogy(y, {chance})", inputs="{x: float, y: float}", catalogue=True)
    points = {"x": np.array([-900, -np.inf, -np.inf, np.nan]), "y": np.array([2.0, 2, 0, 0])}
    np.testing.assert_array_equal(value_at(op, op.forward, **points), [-1800, -np.inf, 0, np.nan])
    assert value_at(op, op.gradients["x"].formula, **points)[:3].tolist() == [2, 2, 0]
    assert check_op(op) == []


def test_a_binary_cross_entropy_is_the_same_with_xlogy():
    options = {"inputs": "{x: float, y: float}", "catalogue": True}
    plain = load_op("-(y * log(sigmoid(x))) - (1 - y) * log(1 - sigmoid(x))", **options)
    guarded = load_op("-xlogy(y, sigmoid(x)) - xlogy(1 - y, 1 - sigmoid(x))", **options)
    assert guarded.forward is plain.forward


@pytest.mark.parametrize("forward", ["log(2 * ndtr(x))", "log1p(ndtr(x))", "log(ndtr(x) + 1e-7)"])
def test_other_logarithms_stay_as_written(forward):
    assert "ndtr" in {node.kind for node in walk([load_op(forward, catalogue=True).forward])}


def test_a_spec_that_fits_the_limits_only_as_written_still_does():
    entropies = [f"sum(softmax({k} * logits) * log(softmax({k} * logits)))" for k in range(2, 9)]
    op = load_op(" + ".join(entropies), "loss: true", "axis: -1", **ROW_LOSS)
    assert "hess:logits" in [layout.kernel.name for layout in layouts_of(op)]


def test_a_packs_own_ops_of_those_names_play_no_part():
    text = op_text("log(softmax(x)) + log(ndtr(x))")
    text += op_text("x * x", name="softmax") + op_text("x", name="log_ndtr")
    op = load_text(text, catalogue=True)["f"]
    assert value_at(op, op.forward, x=np.array(2.0)) == pytest.approx(np.log(4 * float(mp.ncdf(2))))


def test_each_logarithm_in_the_catalogue_is_that_of_its_namesake():
    ops = {op.name: op for file in load_specs([CATALOGUE], catalogue=False) for op in file.ops}
    names = [name for name in (*ops, *BUILTIN_ARITIES) if f"log_{name}" in ops]
    assert {"softmax", "ndtr"} <= set(names)
    x = np.array([-1.5, 0.25, 2])
    for name in names:
        direct = ops[f"log_{name}"]
        plain = ops.get(name) or load_op(f"{name}(x)")
        assert direct.definition.parameters == plain.definition.parameters
        assert not direct.checks
        np.testing.assert_allclose(
            value_at(direct, direct.forward, x=x), np.log(value_at(plain, plain.forward, x=x))
        )
