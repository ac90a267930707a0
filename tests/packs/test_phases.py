"""Functions that branch take all of a step's ways at once, between the phases of a formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import opmill
from opmill_codegen.lowering.layout import layouts_of
from spec_helpers import load_op, op_text, value_at

INPUTS = "{x: float, carry: float}"
OPTION = "attrs: {k: {default: 1.7}}"
FORMULAS = {
    "nested": "where(x > 1, x * carry, lgamma(1 + where(x > 1, 1, x * carry) ** k)) + x ** carry",
    "beside_a_part": "x ** k * lgamma(carry)",
    "hasty": "carry / (1 + exp(-x)) ** 2 * (1 + exp(x)) ** k",
    "heavy": "lgamma(1 + x ** k) + tanh(x ** k) * arcsinh(x * carry) + tan(x / 4) * erf(x)",
}
FOLDED = "sum(x * carry) + sum((x * carry) ** k) + max(abs(x)) * sum(digamma(abs(x)))"
DTYPES = [np.float32, np.float64]
EXPONENTS = [*np.arange(-6.5, 9, 0.5), 1.7, -0.3]


@pytest.fixture(scope="module")
def pack(load_text):
    return load_text(
        "".join(op_text(text, OPTION, inputs=INPUTS, name=name) for name, text in FORMULAS.items())
        + op_text(FOLDED, OPTION, "axis: -1", inputs=INPUTS, name="folded")
        + op_text("x ** k", OPTION, "loss: true", name="steady")
    )


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        ("exp(x) * carry ** 2", []),
        ("k ** x", []),
        ("x * lgamma(carry)", []),
        ("lgamma(x) - lgamma(x + carry) + x ** k", [["lgamma", "lgamma", "power"]]),
        (FORMULAS["nested"], [["power", "power"], ["lgamma"]]),
    ],
)
def test_a_phase_makes_every_call_that_waits_for_no_other(forward, expected):
    layout = layouts_of(load_op(forward, OPTION, inputs=INPUTS))[0]
    phases = layout.phases[layout.stages[-1]]
    assert [sorted(call.kind for call in phase.calls) for phase in phases] == expected


@pytest.mark.parametrize(
    ("forward", "expected"),
    [("x ** k * tanh(x)", [set()]), (FORMULAS["heavy"], [{"tan", "arcsinh"}, {"tanh"}])],
)
def test_only_a_heavy_formula_starts_its_costly_functions_early(forward, expected):
    layout = layouts_of(load_op(forward, OPTION, inputs=INPUTS))[0]
    computed = [{node.kind for node in each.computes} for each in layout.phases[layout.stages[-1]]]
    assert [kinds & {"tan", "arcsinh", "tanh"} for kinds in computed] == expected


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("size", [1, 37, 5003])
def test_each_way_gets_its_own_results(pack, name, size, dtype):
    x, carry = np.random.default_rng(size).uniform(0.2, 2, (2, size)).astype(dtype)
    if name == "hasty":
        x[::29] = -np.inf
    op, compiled = load_op(FORMULAS[name], OPTION, inputs=INPUTS), getattr(pack, name)
    formulas = (op.forward, op.gradients["x"].formula, op.gradients["carry"].formula)
    value, pullback = opmill.vjp(compiled, x, carry, wrt=(0, 1))
    results = (value, *pullback(np.ones_like(x)))
    for result, formula in zip(results, formulas, strict=True):
        exact = value_at(op, formula, x=x.astype(float), carry=carry.astype(float), k=1.7)
        tolerance = 32 * np.finfo(dtype).eps
        assert_allclose(result, exact, rtol=tolerance, atol=tolerance, equal_nan=False)


@pytest.mark.parametrize("shape", [(7, 3), (37, 70), (2, 70_001)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_term_may_be_folded_and_go_into_a_call_too(pack, shape, axis):
    x, carry = np.random.default_rng(0).uniform(2, 3, (2, *shape))
    exact = np.sum(x * carry + (x * carry) ** 1.7, axis)
    exact += x.max(axis) * special.digamma(x).sum(axis)
    assert_allclose(pack.folded(x, carry, axis=axis), exact, rtol=1e-13)


def assert_ignores_neighbours(function, dtype, oddities):
    """One odd lane sends a whole step's ways through the function one by one."""
    plain = np.random.default_rng(0).uniform(0.1, 9, 2000).astype(dtype)
    expected, is_odd = np.array(function(plain)), np.arange(plain.size) % 83 == 0
    for oddity in oddities:
        results = np.array(function(np.where(is_odd, dtype(oddity), plain)))
        assert_array_equal(results[..., ~is_odd], expected[..., ~is_odd])
        alone = np.array(function(np.full(plain.size, oddity, dtype)))
        assert_array_equal(results[..., is_odd], alone[..., is_odd])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("k", EXPONENTS)
def test_no_power_depends_on_its_neighbours(pack, k, dtype):
    tiny = 1e-3 if dtype is np.float32 else 1e-34  # no power overflows, which would widen the tile
    oddities = [0, -2, tiny, np.inf, np.nan]
    for function in (
        lambda x: opmill.ops.power(x, k),
        lambda x: pack.steady(x, k=k, reduction="none"),
        lambda x: opmill.grad_and_hess(pack.steady)(x, k=k),
    ):
        assert_ignores_neighbours(function, dtype, oddities)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("op", [opmill.ops.lgamma, opmill.ops.digamma])
def test_no_gamma_function_depends_on_its_neighbours(op, dtype):
    def value_and_slope(x):
        value, pullback = opmill.vjp(op, x)
        return value, pullback(np.ones_like(x))

    assert_ignores_neighbours(value_and_slope, dtype, [0, -2.5, np.inf, np.nan])
