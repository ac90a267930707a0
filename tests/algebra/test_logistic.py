"""Textbook logistic formulas hold in both tails, and so do their derivatives."""

import mpmath as mp
import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from opmill_codegen.checking import check_op
from spec_helpers import assert_matches_mpmath, count, load_op, load_text, op_text, value_at

HELPERS = op_text("1 / (1 + exp(-k * x))", "attrs: {k: 2}", name="_steep")
HELPERS += op_text("expit(x)", name="_named")
POINTS = np.array([-800, -300, -40, -3, -1e-9, 0, 1e-9, 0.5, 40, 300, 800])


def logistic(x):
    return 1 / (1 + mp.exp(-x))


FUNCTIONS = {
    **{name: getattr(mp, name) for name in ("exp", "log", "log1p", "cosh")},
    **dict.fromkeys(("sigmoid", "expit", "_named"), logistic),
    "_steep": lambda x: logistic(2 * x),
}


@pytest.mark.parametrize(
    "forward",
    [
        "log(1 + exp(x))",
        "log(exp(-3 * x) + 1)",
        "log1p(exp(x / 2))",
        "log(sigmoid(x))",
        "log(1 - sigmoid(x))",
        "log1p(-expit(x))",
        "1 - expit(x)",
        "log(1 / (1 + exp(-x)))",
        "log(1 - exp(x) / (1 + exp(x)))",
        "1 - 1 / (exp(-x) + 1)",
        "log(1 - _steep(x))",
        "log(_named(x))",
        "-0.25 * log(sigmoid(x)) - 0.75 * log(1 - sigmoid(x))",
        "log(exp(x) + exp(-2 * x))",
        "log(cosh(x))",
        "log(1 - (sigmoid(x) if 1 < abs(x) < 100 else 1 - sigmoid(x)))",
    ],
)
def test_both_tails_are_accurate_with_one_exponential(forward):
    op = load_text(op_text(forward) + HELPERS, catalogue=True)["f"]
    formulas = (op.forward, op.gradients["x"].formula, op.hessians["x"].formula)
    assert (count("exp", *formulas), count("log", *formulas)) == (1, 0)
    assert_matches_mpmath(op, forward, FUNCTIONS, POINTS, digits=1200)
    assert check_op(op) == []


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize(
    ("p", "hit"),
    [
        ("1 / (1 + exp(-x))", "p if y > 0.5 else 1 - p"),
        ("sigmoid(x)", "1 - p if y == 0 else p"),
        ("sigmoid(x)", "y * p + (1 - y) * (1 - p)"),
        ("expit(x)", "(1 - p) * (1 - y) + p * y"),
    ],
)
def test_a_focal_loss_is_accurate_through_the_chance_of_a_hit(p, hit, label):
    lets = f"let: {{p: {p}, hit: {hit}}}"
    text = op_text("(1 - hit) ** 0.5 * (1 - log(hit))", lets, inputs="{x: float, y: float}")
    op = load_text(text, catalogue=True)["f"]
    formulas = (op.forward, op.gradients["x"].formula, op.hessians["x"].formula)
    assert count("exp", *formulas) == 1

    def loss(x):
        chance = logistic(x if label else -x)
        return mp.sqrt(1 - chance) * (1 - mp.log(chance))

    x = np.array([-80, -40, -3, 0, 0.5, 40, 80])
    for order, formula in enumerate(formulas):
        with mp.workdps(200):
            exact = np.array([float(mp.diff(loss, mp.mpf(at), order)) for at in x])
        found = value_at(op, formula, x=x, y=float(label))
        # For a miss, the Hessian is what is left of two terms near 1.
        floor = 1e-14 * (order == 2) * ((x < 0) == label)
        assert np.all(np.abs(found - exact) <= 1e-13 * np.abs(exact) + floor)


def test_the_limits_hold_and_nan_is_passed_on():
    op, x = load_op("log(1 + exp(x))"), np.array([-np.inf, np.inf, np.nan])
    np.testing.assert_array_equal(value_at(op, op.forward, x=x), [0, np.inf, np.nan])
    np.testing.assert_array_equal(value_at(op, op.gradients["x"].formula, x=x), [0, 1, np.nan])


def test_a_sum_of_exponentials_has_its_limits():
    op = load_op("log(exp(x) + exp(y))", inputs="{x: float, y: float}")
    at = {
        "x": np.array([-np.inf, -np.inf, np.inf, np.inf, 1e5, np.nan]),
        "y": np.array([-np.inf, 2, 2, np.inf, 1e5, np.inf]),
    }
    values = [-np.inf, 2, np.inf, np.inf, 1e5 + np.log(2), np.nan]
    np.testing.assert_array_equal(value_at(op, op.forward, **at), values)
    for name, shares in (("x", [0.5, 0, 1]), ("y", [0.5, 1, 0])):
        found = value_at(op, op.gradients[name].formula, **at)
        np.testing.assert_array_equal(found, [*shares, 0.5, 0.5, np.nan])


def test_a_huge_residual_keeps_its_slope():
    op, x = load_op("log(cosh(x))"), np.array([-np.inf, -1e5, 1e5, np.nan])
    line = np.abs(x) - np.log(2)
    np.testing.assert_allclose(value_at(op, op.forward, x=x), line, rtol=1e-15)
    np.testing.assert_array_equal(value_at(op, op.gradients["x"].formula, x=x), np.sign(x))


@pytest.mark.parametrize("forward", ["log(cosh(x)) / cosh(x)", "exp(x) * log(exp(x) + exp(-x))"])
def test_a_logarithm_stays_if_its_terms_have_another_use(forward):
    assert count("log", load_op(forward).forward) == 1


@pytest.mark.parametrize(
    "lines",
    [
        ["log(1 + exp(x)) - exp(x)"],
        ["log(_steep(x)) * _steep(x)"],
        ["log(1 + exp(x))", "grad: {x: dout * exp(x) / (1 + exp(x))}"],
        ["log(2 + exp(x))"],
    ],
)
def test_no_rewrite_costs_another_exponential(lines):
    op = load_text(op_text(*lines) + HELPERS, catalogue=True)["f"]
    assert count("exp", op.forward, op.gradients["x"].formula) == 1
    assert count("maximum", op.forward) == 0


def test_a_shared_exponential_leaves_the_other_terms_stable():
    op = load_op("log(1 - expit(x)) + log(1 + exp(x / 100)) - exp(x / 100)")
    exact = -40 + np.log1p(np.exp(0.4)) - np.exp(0.4)
    assert value_at(op, op.forward, x=np.array(40.0)) == pytest.approx(exact, 1e-14)


@pytest.mark.parametrize("forward", ["log(1 + exp(-abs(x)))", "1 - 1 / (1 + exp(-abs(x)))"])
def test_a_small_exponential_is_not_lost_beside_1(forward):
    op = load_op(forward)
    assert value_at(op, op.forward, x=np.array(40.0)) == pytest.approx(np.exp(-40), 1e-14, 0)


def test_a_sum_of_many_terms_keeps_its_hessian():
    lets = [f"t{n}: log(1 + exp({n + 2} * x))" for n in range(800)]
    lets += [f"s{n}: {' + '.join(f't{40 * n + k}' for k in range(40))}" for n in range(20)]
    op = load_op(" + ".join(f"s{n}" for n in range(20)), f"let: {{{', '.join(lets)}}}")
    assert "x" in op.hessians


def test_choices_that_share_their_branches_are_followed_once():
    lets = ["a0: expit(x)", "b0: expit(-x)"]
    for n in range(40):
        lets += [f"a{n + 1}: a{n} if x < {n} else b{n}", f"b{n + 1}: b{n} if x < -{n} else a{n}"]
    op = load_op("log(a40)", f"let: {{{', '.join(lets)}}}")
    assert value_at(op, op.forward, x=np.array(-800.0)) == -800


@pytest.mark.parametrize("forward", ["1 / (1 + exp(-x))", "sigmoid(x)"])
def test_a_helper_without_a_gradient_still_has_none(forward):
    text = op_text("x + log(_frozen(x))") + op_text(forward, "grad: {x: null}", name="_frozen")
    op = load_text(text, catalogue=True)["f"]
    assert np.all(value_at(op, op.gradients["x"].formula, x=np.array([-1.0, 2])) == 1)


def test_a_bare_logistic_keeps_the_exponential_whose_overflow_widens_it():
    op = load_op("sqrt(1 / (1 + exp(-x)))")
    (growth,) = (node for node in walk([op.forward]) if node.kind == "exp")
    assert value_at(op, growth, x=np.array(-120.0)) > float(np.finfo(np.float32).max)


def test_a_named_value_keeps_its_name():
    op = load_op("2 * surprise", "let: {surprise: log(1 + exp(x))}")
    assert "surprise" in op.value_names.values()
