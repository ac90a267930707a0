"""The basic operations against NumPy, on every combination of awkward values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

VALUES = [-np.inf, -3, -0.5, -0.0, 0, 0.25, 1, 3, np.inf, np.nan]
X, Y, Z = (grid.ravel() for grid in np.meshgrid(VALUES, VALUES, VALUES))

with np.errstate(all="ignore"):
    EXPECTED = {
        **{name: getattr(np, name)(X) for name in ("abs", "sign", "isnan", "isinf", "isfinite")},
        **{
            name: getattr(np, name)(X, Y)
            for name in (
                *("less", "less_equal", "greater", "greater_equal", "equal", "not_equal"),
                *("maximum", "minimum", "copysign", "heaviside"),
            )
        },
        "larger": np.where(X > Y, X, Y),
        "smaller": np.where(X < Y, X, Y),
        "clip": np.clip(X, Y, Z),
        "weigh": np.where(X == 0, 0, X * Y),
        "muladd": X * Y + Z,
        "where": np.where(X < Y, Y, Z),
        "or_nan": np.where(X < Y, np.nan, Z),
        "logical_and": (X < Y) & (Y < Z),
        "logical_or": (X < Y) | (Y < Z),
        "logical_not": ~(X < Y),
    }

each_division = pytest.mark.parametrize("division", ["divide_by_steady", "divide_by_reciprocal"])


def test_operations_match_numpy(om):
    for name, expected in EXPECTED.items():
        assert_array_equal(om(name, X, Y, Z), expected, err_msg=name)


def test_sqrt_is_correctly_rounded(om):
    x = np.linspace(0, 50, 101, dtype=om.dtype)
    assert_array_equal(om("sqrt", x), np.sqrt(x))


@each_division
def test_a_steady_divisor_gives_the_limits_and_signs_of_division(om, division):
    with np.errstate(all="ignore"):
        expected = X.astype(om.dtype) / Y.astype(om.dtype)
    found, is_number = om(division, X, Y), ~np.isnan(expected)
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found[is_number]), np.signbit(expected[is_number]))


@each_division
def test_a_steady_divisor_gives_the_nearest_quotient(vector, division):
    rng, eps = np.random.default_rng(0), np.finfo(vector.dtype).eps
    spread = rng.normal(size=100_000) * 2.0 ** rng.integers(-40, 40, 100_000)
    steps = rng.integers(0, 40, 50_000) * float(eps)  # the hardest lie beside powers of two
    x, y = (
        rng.permutation(np.concatenate([spread, 1 + steps, 2 - steps])).astype(vector.dtype)
        for _ in range(2)
    )
    assert_array_equal(vector(division, x, y), x / y)


@each_division
def test_a_steady_divisor_is_as_exact_at_the_ends_of_the_range(vector, division):
    rng, info = np.random.default_rng(0), np.finfo(vector.dtype)
    tiny, huge = info.tiny * 2 ** rng.uniform(-22, 60, 20_000), info.max / rng.uniform(1, 8, 20_000)
    ordinary = 2 ** rng.uniform(-30, 30, 20_000)
    pairs = [(tiny, ordinary), (tiny, tiny), (huge, huge), (ordinary, huge)]
    x = np.concatenate([rng.permutation(top) for top, _ in pairs]).astype(vector.dtype)
    y = np.concatenate([bottom for _, bottom in pairs]).astype(vector.dtype)
    found, is_normal = vector(division, x, y), x / y >= info.tiny
    assert_array_equal(found[is_normal], (x / y)[is_normal])
    errors = found - x.astype(np.longdouble) / y
    assert np.max(np.abs(errors) / np.spacing(x / y)) <= 0.501


@each_division
@pytest.mark.parametrize("divisor", [np.nan, 0, np.inf])
def test_a_steady_divisor_without_a_size_raises_no_overflow(vector, division, divisor):
    x = np.geomspace(1e-30, 1e30, 64)
    assert not vector.run(division, x, np.full_like(x, divisor)).overflowed.any()


def test_a_subnormal_has_a_sign(om):
    least = np.finfo(om.dtype).smallest_subnormal
    assert om("sign", np.array([least, -least])).tolist() == [1, -1]


def test_any_sees_every_lane(om):
    lanes = int(om("lanes", 0)[0])
    one_lane_each_then_none = np.eye(lanes + 1, lanes).ravel()
    assert om("any", 0, one_lane_each_then_none)[::lanes].tolist() == [1] * lanes + [0]


@pytest.mark.parametrize("name", ["floor", "ceil"])
def test_rounding_is_exact(om, name):
    info = np.finfo(om.dtype)
    centres = np.array([0, 0.5, 1, 1.5, 2.5, 0.5 / info.eps, 1 / info.eps, 2 / info.eps], om.dtype)
    ends = np.array([info.max, np.inf], om.dtype)
    sizes = np.concatenate([np.nextafter(centres, 0), centres, np.nextafter(centres, np.inf), ends])
    x = np.concatenate([sizes, -sizes])
    found, expected = om(name, x), getattr(np, name)(x)
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found), np.signbit(expected))
