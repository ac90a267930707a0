"""Errors against mpmath, on samples small enough for every run."""

from functools import cache, partial

import numpy as np
import pytest
from mpmath import mp
from numpy.testing import assert_array_equal
from tools.vector_maths.measure import limit_in_ulp
from tools.vector_maths.sample import EXACT, Sample, draw

POLYGAMMA = ["digamma", "trigamma", "tetragamma", "pentagamma"]


@cache
def vectorised_sample(name, dtype):
    return draw(name, np.finfo(dtype).bits, 2000)


@cache
def polygamma_sample(order, dtype):
    near_root = float(mp.findroot(mp.digamma, 1.5)) + np.arange(-4, 5) * float(np.finfo(dtype).eps)
    x = np.concatenate([np.geomspace(1e-9, 1e9, 60), np.linspace(0.1, 14, 140), near_root])
    return Sample.of(partial(mp.psi, order), x.astype(dtype))


@pytest.mark.parametrize("name", EXACT)
def test_vectorised_functions_are_within_the_limit(vector, name):
    sample = vectorised_sample(name, vector.dtype)
    outcome = vector.run(name, *sample.arguments)
    assert sample.errors(outcome.values).max() <= limit_in_ulp(name)
    assert_array_equal(outcome.overflowed, np.isinf(sample.rounded))


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_trigonometry_is_accurate_beside_roots_and_poles(vector, name):
    turns = np.unique(np.concatenate([np.arange(1, 200), np.geomspace(200, 2**40, 300).round()]))
    with mp.workdps(40):
        x = np.array([float(turn * mp.pi / 2) for turn in turns]).astype(vector.dtype)
    assert Sample.of(EXACT[name], x).errors(vector(name, x)).max() <= limit_in_ulp(name)


@pytest.mark.parametrize(
    ("name", "root"), [("lgamma", 1), ("lgamma", 2), ("digamma", 1.4616321449683623)]
)
def test_gamma_functions_are_accurate_beside_their_roots(vector, name, root):
    steps = np.geomspace(np.finfo(vector.dtype).epsneg, 0.1, 40)
    x = (root + np.concatenate([-steps, steps])).astype(vector.dtype)
    assert Sample.of(EXACT[name], x).errors(vector(name, x)).max() <= limit_in_ulp(name)


@pytest.mark.parametrize("name", ["arcsin", "arccos"])
def test_arcs_end_at_1(vector, name):
    info = np.finfo(vector.dtype)
    inside = np.outer([-1, 1], 1 - np.arange(40) * info.epsneg).ravel().astype(vector.dtype)
    assert Sample.of(EXACT[name], inside).errors(vector(name, inside)).max() <= limit_in_ulp(name)
    assert np.isnan(vector(name, [-1 - info.eps, 1 + info.eps])).all()


def test_cosh_is_never_below_1(vector):
    assert vector("cosh", np.geomspace(1e-12, 1, 2000)).min() == 1


def test_exact_powers_are_exact(om):
    cases = [(b, e) for b in range(-40, 41) for e in range(24) if abs(b) ** e < 2**24]
    bases, exponents = np.transpose(cases)
    assert_array_equal(om("power", bases, exponents), bases**exponents)
    roots = np.arange(1, 1000)
    assert_array_equal(om("power", roots**2, 0.5), roots)


def test_powers_of_two_are_exact_over_the_whole_range(om):
    info = np.finfo(om.dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp, dtype=np.int32)
    assert_array_equal(om("power", 2, exponents), np.ldexp(om.dtype(1), exponents))


@pytest.mark.parametrize("order", range(4), ids=POLYGAMMA)
def test_polygamma_of_positive_arguments(vector, order):
    sample = polygamma_sample(order, vector.dtype)
    assert sample.errors(vector(POLYGAMMA[order], *sample.arguments)).max() <= 8


@pytest.mark.parametrize("order", range(4), ids=POLYGAMMA)
def test_polygamma_of_negative_arguments(om, order):
    x = [-(2**-20), -0.25, -0.375, -0.875, -1 - 2**-20, -2.5, -7.625, -30.5, -100.125]
    with mp.workdps(30):
        expected = [float(mp.psi(order, value)) for value in x]
    rtol = 16 * max(np.finfo(om.dtype).eps, np.finfo(np.float64).eps)
    np.testing.assert_allclose(om(POLYGAMMA[order], x), expected, rtol=rtol)


def test_erfcx_in_long_double(long_double):
    x = [-100, -26.7, -1.1, 1e-5, 0.3, 11.9, 12.1, 200.7, 1e300]
    with mp.workdps(30):
        expected = [np.longdouble(str(EXACT["erfcx"](mp.mpf(value)))) for value in x]
    rtol = 8 * np.finfo(np.longdouble).eps
    np.testing.assert_allclose(long_double("erfcx", x), expected, rtol=rtol)
