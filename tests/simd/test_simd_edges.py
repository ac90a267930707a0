"""Limits, signed zeros, NaN and the overflow flag, against NumPy and SciPy."""

from functools import partial

import numpy as np
import pytest
from mpmath import mp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from tools.vector_maths.sample import Sample

FROM_NUMPY = [
    *("exp", "expm1", "log", "log1p", "tanh", "floor", "ceil", "sin", "cos", "tan", "sinh", "cosh"),
    *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
]
ORACLES = {
    **{name: getattr(np, name) for name in FROM_NUMPY},
    **{name: getattr(special, name) for name in ("erf", "erfc", "erfcx", "ndtr", "digamma")},
    # SciPy's overflows for subnormals.
    "lgamma": lambda x: np.where(np.abs(x) < 1e-300, -np.log(np.abs(x)), special.gammaln(x)),
    "trigamma": partial(special.polygamma, 1),
    "tetragamma": partial(special.polygamma, 2),
    "pentagamma": partial(special.polygamma, 3),
    "exp_nonpositive": np.exp,
    "expm1_small": np.expm1,
    "log1p_unit": np.log1p,
}
OUTSIDE_DOMAIN = {
    "exp_nonpositive": lambda x: x > 0,
    "expm1_small": lambda x: abs(x) > 0.5,
    "log1p_unit": lambda x: (x < 0) | (x > 1),
}


def awkward_values(dtype):
    """Long double takes float64's, since SciPy has no wider type."""
    info = np.finfo(np.float32 if dtype == np.float32 else np.float64)
    sizes = [0, info.smallest_subnormal, info.tiny, 1e-20, 0.25, 1, 2, 3, 1e9, info.max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], np.float64)


def is_pole(name, x):
    if name.endswith("gamma"):
        return (x <= 0) & (x == np.floor(x))
    return np.isin(x, {"log": [0], "log1p": [-1], "arctanh": [-1, 1]}.get(name, []))


def assert_same(found, exact, label):
    """Close in value, and the same in every NaN, infinity and sign."""
    info = np.finfo(np.float32 if found.dtype == np.float32 else np.float64)
    found, expected = found.astype(info.dtype), exact.astype(info.dtype)
    assert_allclose(found, expected, 16 * info.eps, info.smallest_subnormal, err_msg=label)
    numbers = ~np.isnan(expected)
    assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]), err_msg=label)


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def test_awkward_arguments_give_the_right_value_and_flag(om):
    for name, oracle in ORACLES.items():
        x = awkward_values(om.dtype)
        if name in OUTSIDE_DOMAIN:
            x = x[~OUTSIDE_DOMAIN[name](x)]
        found, overflowed, _ = om.run(name, x)
        assert_same(found, oracle(x), name)
        should_overflow = np.isinf(found) & np.isfinite(x) & ~is_pole(name, x)
        assert_array_equal(overflowed, should_overflow, err_msg=name)


def test_the_logarithm_of_a_normal_number_is_the_same(om):
    info = np.finfo(np.float32 if om.dtype == np.float32 else np.float64)
    spread = 2 ** np.random.default_rng(0).uniform(info.minexp, info.maxexp - 1, 1000)
    x = np.append([info.tiny, 1, info.max, np.inf, np.nan, -np.nan], spread)
    found, overflowed, _ = om.run("log_of_normal", x)
    assert_array_equal(found, om("log", x))
    assert not overflowed.any()


def test_power_follows_numpy_in_every_special_case(om):
    values = np.append(awkward_values(om.dtype), [0.5, -0.5, 2**23 + 1, 2**24 - 1, 2**24])
    x, y = (grid.ravel().astype(om.dtype) for grid in np.meshgrid(values, values))
    found, overflowed, _ = om.run("power", x, y)
    assert_same(found, np.power(x, y), "power")
    assert_array_equal(overflowed, np.isinf(found) & np.isfinite(x) & np.isfinite(y) & (x != 0))


@pytest.mark.parametrize(
    "exponent", [2, 1, 0, -0.0, -1, 3, 0.5, -0.5, 1.5, -3, 4, -8, 8.25, 8.5, 1e30, np.inf, np.nan]
)
@pytest.mark.parametrize("name", ["power", "power_by_steady"])
def test_a_steady_exponent_has_the_same_special_cases(om, name, exponent):
    x = np.tile(awkward_values(om.dtype), 16)  # whole vectors: padding would have another exponent
    y = np.full_like(x, exponent)
    found, overflowed, _ = om.run(name, x, y)
    assert_same(found, np.power(x, y), "power")
    assert_array_equal(overflowed, np.isinf(found) & np.isfinite(x) & np.isfinite(y) & (x != 0))


@pytest.mark.parametrize("exponent", [-8, -5.5, -3, -2, -0.5, 1.5, 2.5, 3, 4, 7, 7.5])
def test_a_short_exponent_is_accurate_for_bases_of_every_size(vector, exponent):
    info, rng = np.finfo(vector.dtype), np.random.default_rng(0)
    widest = min(1.3 * info.maxexp / abs(exponent), info.maxexp - 0.1)
    x = (2 ** np.sort(rng.uniform(-widest, widest, 1024))).astype(vector.dtype)
    y = np.full_like(x, exponent)
    found, overflowed, _ = vector.run("power_by_steady", x, y)
    sample = Sample.of(mp.power, x, y)
    assert_array_equal(overflowed, np.isinf(sample.rounded))
    errors = sample.errors(found)
    assert errors.max() < 0.76
    assert errors[(found >= info.tiny) & (x >= info.tiny)].max() < 0.501
    order = rng.permutation(x.size)
    assert_array_equal(vector("power_by_steady", x[order], y), found[order])


def test_a_short_power_is_the_same_beside_other_exponents_and_extreme_bases(vector):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(-9, 10) / 2, 2048).astype(vector.dtype)
    x = rng.uniform(0.01, 100, y.size) * np.where(y % 1, 1, rng.choice([-1, 1], y.size))
    x[::64] *= rng.choice([0, 1e-8, 1e6, np.inf], x[::64].size)
    x, order = x.astype(vector.dtype), rng.permutation(y.size)
    found = vector("power", x, y)
    assert vector("power", x[order], y[order]).tobytes() == found[order].tobytes()
    picked = order[(np.abs(y[order]) <= 4) & (order % 64 > 0)][:1024]
    assert Sample.of(mp.power, x[picked], y[picked]).errors(found[picked]).max() < 0.501


@pytest.mark.parametrize("base", [2, 10, 0.9, 1, 1e-40, 0, -0.0, -2, np.inf, np.nan])
def test_a_steady_base_has_the_same_special_cases(om, base):
    y = awkward_values(om.dtype)
    x = np.full_like(y, base)
    found, overflowed, _ = om.run("power_of_steady", x, y)
    assert_same(found, np.power(x, y), "power")
    assert_array_equal(overflowed, np.isinf(found) & np.isfinite(x) & np.isfinite(y) & (x != 0))


@pytest.mark.parametrize("base", [2, 10, 0.9])
def test_a_steady_base_changes_no_ordinary_power(vector, base):
    y = np.append(np.random.default_rng(0).uniform(-50, 50, 4096), np.arange(3, 11))
    assert_array_equal(vector("power_of_steady", base, y), vector("power", base, y))


@pytest.mark.parametrize("name", ["power", "power_of_steady"])
def test_a_power_that_rounds_to_0_counts_as_an_underflow(vector, name):
    found, _, underflowed = vector.run(name, 0.02, [200, 1000, 1e6])
    assert not found.any()
    assert underflowed.all()


@pytest.mark.parametrize("exponent", [2, 1, 0, -1, 3, -4, 0.5, -0.5, 1.25, -2.75, np.nan])
def test_a_power_from_the_one_above_has_the_same_special_cases(om, exponent):
    x = np.tile(awkward_values(om.dtype), 16)
    y = np.full_like(x, exponent)
    found, overflowed, _ = om.run("power_below", x, y, np.power(x, y + 1))
    assert_same(found, np.power(x, y), "power")
    assert_array_equal(overflowed, np.isinf(found) & np.isfinite(x) & (x != 0))


@pytest.mark.parametrize("exponent", [0.25, 1.75, -0.375, -2.5])
def test_a_power_from_the_one_above_is_accurate_where_that_is_out_of_range(vector, exponent):
    info, rng = np.finfo(vector.dtype), np.random.default_rng(0)
    x = (2 ** rng.uniform(info.minexp - 20, info.maxexp - 1, 2**14)).astype(vector.dtype)
    y = np.full_like(x, exponent)
    found = vector("power_below", x, y, vector("power", x, y + 1))
    exact = x.astype(np.longdouble) ** exponent
    fits = exact < info.max
    assert np.max(np.abs(found - exact)[fits] / np.spacing(found[fits])) < 2


def test_the_commonest_exponents_round_correctly_among_others(vector):
    random = np.random.default_rng(0)
    x = random.uniform(0, 100, 4096).astype(vector.dtype)
    y = np.concatenate([random.choice([2, 1, 0.5, -1, 2.5], 2048), np.repeat([2, 1, 0.5, -1], 512)])
    found = vector("power", x, y)
    for exponent, exact in ((2, x * x), (1, x), (0.5, np.sqrt(x)), (-1, 1 / x)):
        assert_array_equal(found[y == exponent], exact[y == exponent])


@pytest.mark.parametrize(("name", "share"), [("exp", 1), ("expm1", 1), ("sinh", 2), ("cosh", 2)])
def test_overflow_starts_at_the_right_argument(vector, name, share):
    threshold = np.log(np.longdouble(np.finfo(vector.dtype).max)) + np.log(np.longdouble(share))
    nearest = vector.dtype(threshold)
    x = nearest + np.spacing(nearest) * np.arange(-3, 4, dtype=vector.dtype)
    found, overflowed, _ = vector.run(name, x)
    assert_array_equal(np.isinf(found), x > threshold)
    assert_array_equal(overflowed, x > threshold)


@pytest.mark.parametrize("name", ["exp", "exp_nonpositive"])
def test_masked_logits_never_touch_a_subnormal(vector, name):
    found, _, underflowed = vector.run(name, [-np.inf, np.finfo(vector.dtype).min, -1e9, -1e4])
    assert not found.any()
    assert not underflowed.any()


def test_a_lane_does_not_depend_on_its_neighbours(vector):
    x = np.random.default_rng(0).permutation(np.tile(awkward_values(vector.dtype), 4))
    lanes = int(vector("lanes", 0)[0])
    branching = ("power", "erfcx", "sin", "cos", "tan", "lgamma", "digamma", "trigamma")
    for name in branching:
        alone = vector(name, np.repeat(x, lanes), np.repeat(x[::-1], lanes))[::lanes]
        assert_array_equal(vector(name, x, x[::-1]), alone, err_msg=name)


@pytest.mark.parametrize("special_case", [(-2, 3), (np.nan, 1.5), (3, 2), (3, 0.5), (0, -1.5)])
def test_an_ordinary_power_is_the_same_beside_a_special_one(vector, special_case):
    rng = np.random.default_rng(0)
    x, y = np.maximum(rng.normal(2, 2, 4096), 0), rng.uniform(0, 9, 4096)
    alone = vector("power", x, y)
    x[::2], y[::2] = special_case
    assert vector("power", x, y)[1::2].tobytes() == alone[1::2].tobytes()
