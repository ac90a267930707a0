import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose

from opmill_codegen.algebra.parsing import BUILTIN_ARITIES
from opmill_codegen.algebra.printing import format_formula
from opmill_codegen.checking import check_op, sample_arguments, sample_attrs
from opmill_codegen.checking.frame import frame_of
from opmill_codegen.model import derived_gradient
from opmill_codegen.spec.loader import load_specs
from random_specs import random_pack
from spec_helpers import CATALOGUE, load_op, load_text, op_text, value_at

LOGSUMEXP = "max(x) + log(sum(exp(x - max(x))))"
CATALOGUE_OPS = [op for file in load_specs([CATALOGUE], catalogue=False) for op in file.ops]


def load_loss(forward):
    reduces = any(f"{name}(" in forward for name in ("sum", "max", "prod"))
    return load_op(forward, "loss: true", "axis: -1" if reduces else "")


@pytest.mark.parametrize("seed", range(30))
def test_random_formulas_agree_with_differences(seed):
    op = load_text(random_pack([seed]))[f"random_{seed}"]
    assert op.hessians.keys() == op.gradients.keys() >= {"x", "y"}
    assert check_op(op) == []


@pytest.mark.parametrize("name", sorted(BUILTIN_ARITIES.keys() - {"pentagamma"}))
def test_every_builtin_agrees_with_differences(name):
    arguments = ", ".join("xyz"[: BUILTIN_ARITIES[name]])
    inputs = "{x: float, y: float, z: float}"
    assert check_op(load_op(f"sum({name}({arguments}))", "axis: -1", inputs=inputs)) == []


@pytest.mark.parametrize("op", CATALOGUE_OPS, ids=lambda op: op.name)
def test_derived_gradients_equal_the_catalogues_written_ones(op):
    rng = np.random.default_rng(1)
    axes = () if op.axis is None else (1,)
    frame = frame_of(op, sample_arguments(op, (4, 5), axes, rng, sample_attrs(op, rng)), axes)
    frame = frame.having({"dout": rng.normal(size=frame.shape_at(op.result_level))})
    for entry in op.inputs:
        if entry.name in op.gradients:
            written = frame.evaluate(op.gradients[entry.name].formula, entry.node.level)
            derived = frame.evaluate(derived_gradient(op, entry.name), entry.node.level)
            assert_allclose(derived, written, rtol=1e-7, atol=1e-10, equal_nan=False)


@pytest.mark.parametrize(
    ("forward", "x", "expected"),
    [
        ("abs(x)", [0, -2, nan], [0, -1, nan]),
        ("maximum(x, 0)", [0, 1, -inf, nan], [0.5, 1, 0, nan]),
        ("clip(x, -1, 1)", [-1, 1, 2, nan], [1, 1, 0, nan]),
        ("max(x)", [3, 3, 1], [0.5, 0.5, 0]),
        ("max(x)", [3, nan], [nan, nan]),
        ("sqrt(sum(x ** 2))", [0, 0], [0, 0]),
        ("sum(abs(x) ** 3) ** (1 / 3)", [0, 0], [0, 0]),
        ("sqrt(x)", [0], [inf]),
        ("sqrt(maximum(x, 0))", [-1], [0]),
        ("prod(x)", [2, 0, 3], [0, 6, 0]),
        ("prod(x)", [2, 0, 0], [0, 0, 0]),
        ("where(x > 0, x * log(x), 0)", [0, -1], [0, 0]),
        ("1 / (1 + exp(-x))", [-1000], [0]),
        ("tanh(x)", [30], [4 * np.exp(-60)]),
        ("x ** 2.5", [0], [0]),
    ],
)
def test_gradients_at_edges(forward, x, expected):
    op = load_loss(forward)
    assert_allclose(value_at(op, op.gradients["x"].formula, x=x), expected)


@pytest.mark.parametrize(
    ("forward", "x", "expected"),
    [
        (LOGSUMEXP, [0, 0, 0, 0], [3 / 16] * 4),
        ("maximum(x, 0) + log1p(exp(-abs(x)))", [0], [0.25]),
        ("abs(x) ** 2", [0], [2]),
        ("prod(x) ** 2", [2, 0, 3], [0, 72, 0]),
        ("prod(x - sum(x))", [0, 0, 3], [-6, -6, 0]),
        ("x ** 2.5", [0], [0]),
    ],
)
def test_hessians_at_ties_and_zeros(forward, x, expected):
    op = load_loss(forward)
    assert_allclose(value_at(op, op.hessians["x"].formula, x=x), expected, atol=1e-12)


@pytest.mark.parametrize(
    "lines",
    [
        ["log(x)"],
        ["log(x)", "grad: {x: dout / x}"],
        ["x / sum(x)", "axis: -1"],
        ["x / sum(x)", "axis: -1", "grad: {x: (dout - sum(dout * out)) / sum(x)}"],
    ],
)
def test_a_zero_upstream_gradient_contributes_zero(lines):
    op = load_op(*lines)
    assert_allclose(value_at(op, op.gradients["x"].formula, dout=0, x=[0, nan, inf]), 0)


def test_derivatives_go_through_the_callees_own():
    callee = op_text("x * x", "grad: {x: 7 * dout}", "hess: {x: 5}", name="g")
    op = load_text(callee + op_text("g(2 * x)"))["f"]
    assert value_at(op, op.gradients["x"].formula, x=1) == 14
    assert value_at(op, op.hessians["x"].formula, x=1) == 20


def test_a_printed_formula_reads_back_the_same():
    forward = load_op("-(x - (1 - x)) ** x / (x * (x + 2)) + (not 0 < x < 1)").forward
    *lets, last = format_formula(forward, {}).splitlines()
    lines = [f"  {line.replace(' = ', ': ')}" for line in lets]
    assert load_op(last, "let:", *lines).forward is forward
