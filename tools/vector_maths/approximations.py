"""What the vector maths approximates, on which range, and to which degree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from mpmath import mp

from .remez import Function, Point, Real, chebyshev_grid

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Precision:
    bits: int
    digits: int
    bias: int

    def pick(self, single: Choice, double: Choice) -> Choice:
        return single if self.bits == 32 else double

    def round(self, value: Real) -> Real:
        with mp.workprec(self.digits):
            return +mp.mpf(value)


SINGLE = Precision(bits=32, digits=24, bias=127)
DOUBLE = Precision(bits=64, digits=53, bias=1023)


@dataclass(frozen=True)
class Approximation:
    """`weight` turns an error in `target` into the relative error of the function it serves."""

    name: str
    meaning: str
    target: Function
    weight: Function
    grid: Sequence[Real]
    degree: int
    denominator_degree: int = 0
    constant_term: Real = None  # if given, the polynomial is this + x * fit
    scale: Real = 1
    is_monic: bool = False  # whether the denominator's highest coefficient is 1, not its lowest

    def points(self) -> list[Point]:
        return [Point(x, self.target(x), self.weight(x)) for x in self.grid]


def constants(precision: Precision) -> dict[str, Real]:
    # The high part leaves room for any exponent, so that their product is exact.
    step = mp.ldexp(1, (precision.bias + precision.digits).bit_length() - precision.digits)
    ln2_high = mp.floor(mp.ln2 / step) * step
    twelfth = mp.one / 12
    half_pi_rest = mp.pi / 2 - precision.round(mp.pi / 2)
    psi_root = digamma_root()
    return {
        "LN2": mp.ln2,
        "LN2_HIGH": ln2_high,
        "LN2_LOW": mp.ln2 - ln2_high,
        "LOG2_E": 1 / mp.ln2,
        "SQRT_HALF": mp.sqrt(0.5),
        "RSQRT_PI": 1 / mp.sqrt(mp.pi),
        "TWO_OVER_PI": 2 / mp.pi,
        "HALF_PI_HIGH": mp.pi / 2,
        "HALF_PI_MIDDLE": half_pi_rest,
        "HALF_PI_LOW": half_pi_rest - precision.round(half_pi_rest),
        "ARCTAN_NEAR": mp.mpf(0.625),
        "TWELFTH_HIGH": twelfth,
        "TWELFTH_LOW": twelfth - precision.round(twelfth),
        "ERFC_OF_ONE": mp.erfc(1),
        "ERF_HIGHEST": mp.sqrt(precision.digits * mp.ln2),
        "ERFC_HIGHEST": mp.sqrt((precision.bias + precision.digits) * mp.ln2),
        "NDTR_HIGHEST": mp.sqrt(2 * (precision.bias + precision.digits) * mp.ln2),
        "ERFCX_LOWEST": -mp.sqrt((precision.bias + 1) * mp.ln2),
        "ERFCX_FAR": mp.ldexp(1, precision.digits // 2 + 1),
        "STIRLING": mp.mpf(8),
        "STIRLING_CONSTANT": (mp.log(2 * mp.pi) - 1) / 2,
        "LGAMMA_HIGHEST": _last_finite_lgamma(precision),
        "PSI_ROOT_HIGH": psi_root,
        "PSI_ROOT_LOW": psi_root - precision.round(psi_root),
        "TRIGAMMA_FAR": mp.ldexp(1, precision.digits // 2),
    }


def _last_finite_lgamma(precision: Precision) -> Real:
    top = mp.ldexp(2 - mp.ldexp(1, -precision.digits), precision.bias)
    share = mp.findroot(lambda share: mp.loggamma(share * top) / top - 1, 1 / mp.log(top))
    return mp.fmul(share, top, prec=precision.digits, rounding="d")


def digamma_root() -> Real:
    return mp.findroot(mp.digamma, 1.5)


def approximations(precision: Precision) -> list[Approximation]:
    families = (_exponentials, _logarithms, _error_functions, _sines, _arcs, _gammas)
    return [approximation for family in families for approximation in family(precision)]


def erfcx(x: Real) -> Real:
    return mp.exp(x * x) * mp.erfc(x)


def _half_octave() -> Real:
    return mp.ln2 / 2 * mp.mpf("1.0002")  # n comes from a rounded product


def _exponentials(precision: Precision) -> list[Approximation]:
    return [
        _unlifted_exp("unlifted_exp", "exp(x)", mp.one, precision),
        _expm1("expm1", _half_octave(), precision.pick(4, 9)),
        _expm1("expm1_small", mp.one / 2, precision.pick(5, 11)),
    ]


def _unlifted_exp(name: str, meaning: str, rate: Real, precision: Precision) -> Approximation:
    reach = _half_octave() / abs(rate)
    return Approximation(
        name,
        f"{meaning} / 2 ** {precision.digits}",
        lambda x: mp.expm1(rate * x) / x,
        lambda x: abs(x) / mp.exp(rate * x),
        chebyshev_grid(-reach, reach),
        precision.pick(4, 10),
        constant_term=1,
        scale=mp.ldexp(1, -precision.digits),
    )


def _expm1(name: str, reach: Real, degree: int) -> Approximation:
    return Approximation(
        name,
        "(expm1(x) - x) / x ** 2",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / abs(mp.expm1(x)),
        chebyshev_grid(-reach, reach),
        degree,
    )


def _log1p(name: str, low: Real, high: Real, degree: int) -> Approximation:
    return Approximation(
        name,
        "(log1p(x) - x) / x ** 2",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / abs(mp.log1p(x)),
        chebyshev_grid(low, high),
        degree,
    )


def _atanh(name: str, highest_s: Real, degree: int) -> Approximation:
    return Approximation(
        name,
        "2 * (atanh(s) - s) / s ** 3, for x = s ** 2",
        lambda x: 2 * (mp.atanh(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        lambda x: x / 2,
        chebyshev_grid(0, highest_s**2),
        degree,
    )


def _logarithms(precision: Precision) -> list[Approximation]:
    highest_s = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    power = Approximation(
        "power",
        "(2 * atanh(t / 2) - t - t ** 3 / 12) / t ** 5, for x = t ** 2",
        lambda x: (2 * mp.atanh(mp.sqrt(x) / 2) / mp.sqrt(x) - 1 - x / 12) / x**2,
        lambda x: x**2,
        chebyshev_grid(0, (2 * highest_s) ** 2),
        precision.pick(2, 6),
    )
    if precision == SINGLE:
        reduced = _log1p("log1p", mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, 7)
        return [reduced, _log1p("log1p_unit", 0, 1, 7), power]
    return [_atanh("atanh", highest_s, 6), _atanh("atanh_unit", mp.one / 3, 9), power]


def _shortfall(name: str, highest: Real, degrees: tuple[int, int], lift: int) -> Approximation:
    """Its grid is even in x / (x + 3), where the function is about equally smooth throughout."""
    return Approximation(
        name,
        f"(1 + 2 * x - 1 / erfcx(x)) / x * 2 ** {lift}",
        lambda x: (1 + 2 * x - 1 / erfcx(x)) / x,
        lambda x: x * erfcx(x),
        [3 * t / (1 - t) for t in chebyshev_grid(0, highest / (highest + 3))],
        *degrees,
        scale=mp.ldexp(1, lift),
    )


def _normal_factors(precision: Precision) -> list[Approximation]:
    """A bell that halves at exact steps, and what makes the normal distribution's tail of it."""
    limits = constants(precision)
    step, highest = 2 * limits["LN2_HIGH"], limits["NDTR_HIGHEST"]

    def tail(x: Real) -> Real:
        return mp.ncdf(-x) * 2 ** (x * x / step)

    def weight(x: Real) -> Real:
        """ndtr(0) must be 1 / 2 exactly. Further out, the fit leaves more room for rounding."""
        return min(1, (1 + x) / precision.pick(6, 1)) / tail(x) if x else 2**20

    return [
        _unlifted_exp("unlifted_bell", "2 ** (-x / (2 * LN2_HIGH))", -mp.ln2 / step, precision),
        Approximation(
            "normal_tail",
            "ndtr(-x) * 2 ** (x ** 2 / (2 * LN2_HIGH))",
            tail,
            weight,
            [mp.zero, *(4 * t / (1 - t) for t in chebyshev_grid(0, highest / (highest + 4)))],
            *precision.pick((4, 5), (10, 10)),
            is_monic=precision == SINGLE,  # which spares Horner's rule a product
        ),
    ]


def _error_functions(precision: Precision) -> list[Approximation]:
    limits = constants(precision)
    return [
        Approximation(
            "erf",
            "erf(a) / a - 1, for x = a ** 2",
            lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
            lambda x: mp.sqrt(x) / mp.erf(mp.sqrt(x)),
            chebyshev_grid(0, 1),
            precision.pick(6, 11),
        ),
        Approximation(
            "log_erfc",
            "log(erfc(1 + x) / erfc(1)) / x, as far as erf needs it",
            lambda x: mp.log(mp.erfc(1 + x) / mp.erfc(1)) / x,
            lambda x: x * mp.erfc(1 + x) / mp.erf(1 + x),
            chebyshev_grid(0, limits["ERF_HIGHEST"] - 1),
            precision.pick(5, 16),
        ),
        _shortfall(
            "lifted_erfc", limits["ERFC_HIGHEST"], precision.pick((4, 4), (9, 9)), precision.digits
        ),
        _shortfall("erfcx", limits["ERFCX_FAR"], precision.pick((5, 5), (10, 10)), 0),
        *_normal_factors(precision),
    ]


def _odd_series(name: str, function: Function, reach: Real, degree: int) -> Approximation:
    return Approximation(
        name,
        f"({name}(a) - a) / a ** 3, for x = a ** 2",
        lambda x: (function(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        lambda x: x * mp.sqrt(x) / function(mp.sqrt(x)),
        chebyshev_grid(0, reach**2),
        degree,
    )


def _sines(precision: Precision) -> list[Approximation]:
    reach = mp.pi / 4 * mp.mpf("1.002")  # n comes from a rounded 2 / pi
    return [
        _odd_series("sin", mp.sin, reach, precision.pick(2, 5)),
        Approximation(
            "cos",
            "(cos(a) - 1 + a ** 2 / 2) / a ** 4, for x = a ** 2",
            lambda x: (mp.cos(mp.sqrt(x)) - 1 + x / 2) / x**2,
            lambda x: x**2 / mp.cos(mp.sqrt(x)),
            chebyshev_grid(0, reach**2),
            precision.pick(2, 5),
        ),
    ]


def _arcs(precision: Precision) -> list[Approximation]:
    return [
        _odd_series("arcsin", mp.asin, mp.one / 2, precision.pick(5, 12)),
        _odd_series("arctan", mp.atan, constants(precision)["ARCTAN_NEAR"], precision.pick(5, 14)),
    ]


def _gammas(precision: Precision) -> list[Approximation]:
    limits = constants(precision)
    far, root, farthest = limits["STIRLING"], limits["PSI_ROOT_HIGH"], limits["TRIGAMMA_FAR"]
    near = [mp.exp(t) for t in chebyshev_grid(mp.log(0.5), mp.log(far))]

    def beyond(function: Function) -> Function:
        return lambda x: function(1 / mp.sqrt(x))

    def stirling_error(a: Real) -> Real:
        return mp.loggamma(a) - (a - 0.5) * (mp.log(a) - 1) - limits["STIRLING_CONSTANT"]

    return [
        Approximation(
            "lgamma",
            "(x - 1) * (x - 2) / lgamma(x) - 1 - x / 2",
            lambda x: (x - 1) * (x - 2) / mp.loggamma(x) - 1 - x / 2,
            lambda x: mp.loggamma(x) / ((x - 1) * (x - 2)),
            near,
            *precision.pick((5, 5), (11, 10)),
        ),
        Approximation(
            "stirling",
            "a * (what Stirling's formula leaves out of lgamma(a)), for x = 1 / a ** 2",
            beyond(lambda a: a * stirling_error(a)),
            beyond(lambda a: 1 / (a * mp.loggamma(a))),
            chebyshev_grid(0, far**-2),
            precision.pick(1, 4),
        ),
        Approximation(
            "digamma",
            "(x - root) / digamma(x) - 1 / 2 - 3 * x / 8",
            lambda x: (x - root) / mp.digamma(x) - 0.5 - 0.375 * x,
            lambda x: mp.digamma(x) / (x - root),
            near,
            *precision.pick((5, 4), (9, 8)),
        ),
        Approximation(
            "digamma_gap",
            "a * (a * (log(a) - digamma(a)) - 1 / 2), for x = 1 / a ** 2",
            beyond(lambda a: a * (a * (mp.log(a) - mp.digamma(a)) - 0.5)),
            beyond(lambda a: 1 / (a * a * mp.digamma(a))),
            chebyshev_grid(0, far**-2),
            precision.pick(1, 4),
        ),
        Approximation(
            "trigamma",
            "1 / trigamma(x + 1) - x - 1 / 2",
            lambda x: 1 / mp.psi(1, x + 1) - x - 0.5,
            lambda x: mp.psi(1, x + 1),
            [2 * t / (1 - t) for t in chebyshev_grid(0, farthest / (farthest + 2))],
            *precision.pick((3, 4), (7, 8)),
        ),
    ]
