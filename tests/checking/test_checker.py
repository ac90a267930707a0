import numpy as np
import pytest
from numpy.testing import assert_allclose

from opmill._differences import worst_mismatch
from opmill_codegen.checking import (
    check_branches,
    check_op,
    reference,
    reference_vjp,
    sample_arguments,
    violating_arguments,
)
from opmill_codegen.spec.loader import load_specs
from opmill_codegen.spec.schema import LOSS_REDUCTIONS
from spec_helpers import CATALOGUE, load_op, load_text, op_text

ARCSINE_INSIDE = "1 + 1 / sqrt(1 - x * x) if abs(x) < 1 else 0"


@pytest.mark.parametrize(
    "wrong", ["2 * x", "dout * x", "dout * 2.002 * x", "dout * 2 * abs(x)", "dout * sqrt(-1)"]
)
def test_planted_gradients_are_rejected(wrong):
    (problem,) = check_op(load_op("x * x", f"grad: {{x: {wrong}}}"))
    for part in ("f: the gradient of `x` is wrong", "at x = ", wrong, "weigh(dout, 2 * x)"):
        assert part in problem


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["x * x", "hess: {x: 2.01}"], "the Hessian of `x` is wrong"),
        (["x * x", "hess: {x: 3}"], "`3` times dout gives"),
        (["k * x", "attrs: {k: 1}", "grad: {x: dout}"], "is wrong"),
        (["x ** k", "attrs: {k: 2}", "grad: {x: dout * k * abs(x) ** (k - 1)}"], "is wrong"),
        (["x + arcsin(clip(x, -1, 1))", f"grad: {{x: dout * ({ARCSINE_INSIDE})}}"], "is wrong"),
        (["minimum(x * x, k)", "attrs: {k: inf}", "grad: {x: dout * x}"], "is wrong"),
        (["x * x", "examples: [{x: 3, out: 8}]"], "expects 8.0, but the formula gives 9.0"),
        (["x * x", "examples: [{x: [3], out: 9}]"], "the shape (), but the result has (1,)"),
        (["k * x", "attrs: {k: {default: 0, check: k > 0}}"], "the default k = 0 fails `k > 0`"),
        (["log(-1 - x * x)"], "give the inputs a `sample"),
    ],
)
def test_other_mistakes_are_rejected(lines, expected):
    (problem,) = check_op(load_op(*lines))
    assert expected in problem


def test_a_callee_without_a_gradient_is_named_as_the_cause():
    text = op_text("x", "grad: {x: null}", name="_held") + op_text("_held(exp(x)) * x")
    (problem,) = check_op(load_text(text)["f"])
    assert "an op's input whose `grad` is `null`" in problem


def test_a_right_gradient_with_kinks_is_accepted():
    assert check_op(load_op("abs(x) + floor(9 * x)", "grad: {x: dout * sign(x)}")) == []


@pytest.mark.parametrize(
    ("forward", "slope"),
    [
        ("lgamma(x + 1e6) - lgamma(1e6)", "digamma(x + 1e6)"),
        ("log(1 - (1 - exp(-exp(x + 2))))", "-exp(x + 2)"),
    ],
)
def test_cancellation_inside_a_formula_neither_condemns_nor_excuses_a_gradient(forward, slope):
    assert check_op(load_op(forward)) == []
    assert check_op(load_op(forward, f"grad: {{x: dout * {slope}}}")) == []
    (problem,) = check_op(load_op(forward, f"grad: {{x: dout * 1.001 * {slope}}}"))
    assert "is wrong" in problem


@pytest.mark.parametrize(
    ("forward", "line", "right", "wrong"),
    [
        ("where(y == 0, x, x * x)", "grad: {x: dout * (%s)}", "1 if y == 0 else 2 * x", "2 * x"),
        ("x if y > 0 else -x", "grad: {x: dout * (%s)}", "1 if y > 0 else -1", "1"),
        ("minimum(x, k) * y", "grad: {x: dout * (%s)}", "y * (x < k)", "y"),
        ("x ** (3 if y == 1 else 2)", "hess: {x: %s}", "6 * x if y == 1 else 2", "2"),
    ],
)
@pytest.mark.parametrize("rows", [False, True])
def test_a_mistake_on_a_branch_that_plain_draws_miss(forward, line, right, wrong, rows):
    inputs = "{x: float, y: {dtype: numeric, check: y >= 0}}"
    lines = (f"sum({forward})", "axis: -1") if rows else (forward,)
    sound, flawed = (
        load_op(*lines, "attrs: {k: 50}", line % formula, inputs=inputs)
        for formula in (right, wrong)
    )
    assert check_op(sound) == check_branches(sound) == check_op(flawed) == []
    (problem,) = check_branches(flawed)
    assert "of `x` is wrong" in problem


@pytest.mark.parametrize("k", [1e-12, 1e-8, 1e-4, 0.01, 1, 1000, 1e12, 1e308])
@pytest.mark.parametrize(
    ("forward", "slope"),
    [
        ("0 if abs(x) < k else x", "abs(x) >= k"),
        (
            "1 - x * x / 6 if abs(x) < k else sin(x) / x",
            "-x / 3 if abs(x) < k else (x * cos(x) - sin(x)) / (x * x)",
        ),
        ("minimum(x + sin(x) ** 2, k)", "(1 + sin(2 * x)) * (out < k)"),
    ],
)
def test_a_right_gradient_passes_with_a_threshold_of_any_size(forward, slope, k):
    op = load_op(forward, f"attrs: {{k: {k}}}", f"grad: {{x: dout * ({slope})}}")
    assert check_branches(op) == []


def test_a_branch_beyond_the_sample_is_left_alone():
    inputs = "{x: {dtype: float, sample: [0, 9]}}"
    assert check_branches(load_op("minimum(x, 10)", "grad: {x: dout}", inputs=inputs)) == []


def test_the_catalogue_is_right_on_its_far_branches():
    ops = [op for file in load_specs([CATALOGUE], catalogue=False) for op in file.ops]
    assert [problem for op in ops for problem in check_branches(op)] == []


def test_differences_step_around_kinks_but_never_pass_vacuously():
    assert worst_mismatch(np.abs, [0, 1e-6, -1], 1, [0.3, 1, -1]) is None
    assert worst_mismatch(np.abs, [0.0], 1, [0]) is not None
    assert worst_mismatch(lambda x: 1 + 1e-6 * x, [0.5], 1, [0]).index == (0,)


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ("x == 0 or x == 1", lambda x: np.isin(x, (0, 1))),
        ("x > 100", lambda x: x > 100),
        ("0 <= x <= 1", lambda x: (x >= 0) & (x <= 1)),
    ],
)
def test_samples_pass_checks_and_violations_fail_them(check, holds):
    op = load_op("x", inputs=f"{{x: {{dtype: float, check: {check}}}}}")
    rng = np.random.default_rng(0)
    assert holds(sample_arguments(op, (100, 100), (), rng)["x"]).all()
    assert not holds(violating_arguments(op, op.checks[0], (3,), (), rng)["x"]).all()


@pytest.mark.parametrize(
    ("reduction", "expected"),
    list(zip(LOSS_REDUCTIONS, [[10, 0, 75], 85, 85 / 3, 17, 42.5], strict=True)),
)
def test_the_reference_weighs_and_reduces(reduction, expected):
    op = load_op("sum(x * x)", "axis: -1", "loss: true")
    x, weights = np.array([[1.0, 2], [5, 6], [3, 4]]), np.array([2.0, 0, 3])

    def call(x, weights):
        return reference(op, {"x": x}, weights=weights, reduction=reduction)

    def vjp(name, weights):
        return reference_vjp(op, {"x": x}, name, 0.7, weights=weights, reduction=reduction)

    assert_allclose(call(x, weights), expected)
    assert worst_mismatch(lambda x: call(x, weights), x, 0.7, vjp("x", weights)) is None
    assert (
        worst_mismatch(lambda w: call(x, w), weights + 1, 0.7, vjp("weights", weights + 1)) is None
    )


@pytest.mark.skipif(np.finfo(np.longdouble).max == np.finfo(float).max, reason="cannot widen")
def test_a_derivative_may_overflow_on_the_way_as_a_kernel_would_widen():
    inputs = "{x: {dtype: float, sample: [20, 24]}}"
    assert check_op(load_op("log(exp(-x * x) + exp(-2 * x * x) / 3)", inputs=inputs)) == []
