"""Seeded samples of each vectorised function's arguments, with their exact results from mpmath."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp

from .harness import DTYPES, Floats
from .remez import Real

FAR = 1e4  # beyond this, mpmath's exp and erfc take long to say "too large" or "too small"


def _bounded(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda x: function(min(max(x, -FAR), FAR))


def _erfcx(x: Real) -> Real:
    if x > FAR:
        return mp.hyp2f0(1, 0.5, -1 / x**2) / (x * mp.sqrt(mp.pi))
    return _bounded(lambda x: mp.exp(x * x) * mp.erfc(x))(x)


EXACT: dict[str, Callable[..., Real]] = {
    "exp": _bounded(mp.exp),
    "exp_nonpositive": _bounded(mp.exp),
    "expm1": _bounded(mp.expm1),
    "expm1_small": mp.expm1,
    "log": mp.log,
    "log1p": mp.log1p,
    "log1p_unit": mp.log1p,
    "sinh": _bounded(mp.sinh),
    "cosh": _bounded(mp.cosh),
    "tanh": _bounded(mp.tanh),
    "arcsinh": mp.asinh,
    "arccosh": mp.acosh,
    "arctanh": mp.atanh,
    "sin": mp.sin,
    "cos": mp.cos,
    "tan": mp.tan,
    "arcsin": mp.asin,
    "arccos": mp.acos,
    "arctan": mp.atan,
    "erf": _bounded(mp.erf),
    "erfc": _bounded(mp.erfc),
    "erfcx": _erfcx,
    "ndtr": _bounded(mp.ncdf),
    "lgamma": mp.loggamma,
    "digamma": mp.digamma,
    "trigamma": lambda x: mp.psi(1, x),
    "power": mp.power,
}


@dataclass(frozen=True)
class Sample:
    arguments: tuple[Floats, ...]
    rounded: Floats  # the exact results, rounded
    offsets: Floats  # exact - rounded, in ULP

    @classmethod
    def of(cls, function: Callable[..., Real], *arguments: Floats) -> "Sample":
        with mp.workdps(30), np.errstate(over="ignore"):
            exact = [
                function(*map(mp.mpf, map(float, row))) for row in zip(*arguments, strict=True)
            ]
            rounded = np.array(exact, dtype=np.float64).astype(arguments[0].dtype)
            offsets = [
                (value - float(near)) / float(unit) if np.isfinite(near) else 0
                for value, near, unit in zip(exact, rounded, _ulp(rounded), strict=True)
            ]
        return cls(arguments, rounded, np.array(offsets, dtype=np.float64))

    def errors(self, found: Floats) -> Floats:
        """In ULP. A wrong NaN or infinity counts as an infinite error."""
        with np.errstate(all="ignore"):
            steps = np.where(found == self.rounded, 0, (found - self.rounded) / _ulp(self.rounded))
        errors: Floats = np.abs(steps - self.offsets)
        return np.where(np.isnan(errors), np.inf, errors)


def _ulp(values: Floats) -> Floats:
    """At a power of two this is the smaller gap, so that no error is understated."""
    size = np.minimum(np.abs(values), np.finfo(values.dtype).max)
    gap: Floats = size - np.nextafter(size, values.dtype.type(-1))
    return gap


def draw(name: str, bits: int, count: int) -> Sample:
    info = np.finfo(DTYPES[bits])
    random = np.random.default_rng(0)
    if name == "power":
        return Sample.of(mp.power, *_power_arguments(random, info, count))
    return Sample.of(EXACT[name], _into_domain(name, _spread(random, info, count)))


def _log_range(info: np.finfo[Any]) -> tuple[float, float]:
    return float(np.log(info.smallest_subnormal)), float(np.log(info.max)) - 1e-4


def _spread(random: np.random.Generator, info: np.finfo[Any], count: int) -> Floats:
    """Equal shares for every magnitude, and for each stretch in which some function varies."""
    share = count // 5
    lowest, highest = _log_range(info)
    sizes = [
        np.exp(random.uniform(lowest, highest, share)),
        np.exp(random.uniform(np.log(info.eps) - 2, -np.log(info.eps), share)),
        random.uniform(0, 2 - lowest, share),
        random.uniform(0, np.sqrt(2 - lowest), share),
        random.uniform(0, 2, share),
    ]
    signed: Floats = np.concatenate(sizes) * random.choice([-1, 1], 5 * share)
    return signed.astype(info.dtype)


def _into_domain(name: str, x: Floats) -> Floats:
    size = np.abs(x)
    folded = size / np.maximum(size, 1) / np.maximum(size, 1)
    within_1 = np.copysign(np.where(size > 1, 1 - folded, size), x)
    below_1 = 1 - np.finfo(x.dtype).epsneg
    domains: dict[str, Floats] = {
        "exp_nonpositive": -size,
        **dict.fromkeys(("log", "lgamma", "digamma", "trigamma"), size),
        "log1p": np.where(x > -1, x, size),
        "expm1_small": np.copysign(folded / 2, x),
        "log1p_unit": folded,
        "arccosh": 1 + size,
        **dict.fromkeys(("arcsin", "arccos"), within_1),
        "arctanh": within_1.clip(-below_1, below_1),
    }
    return domains.get(name, x)


def _power_arguments(
    random: np.random.Generator, info: np.finfo[Any], count: int
) -> tuple[Floats, Floats]:
    """Bases of every size and close to 1, with exponents that spread the results over the range."""
    sizes = np.abs(_spread(random, info, count))
    bases = np.where(random.random(sizes.size) < 0.2, 1 + np.minimum(sizes, 1), sizes)
    bases = bases[(bases != 0) & (bases != 1)]
    lowest, highest = _log_range(info)
    exponents = random.uniform(lowest - 2, highest + 2, bases.size) / np.log(bases)
    negative = random.random(bases.size) < 0.2
    exponents = np.where(negative, np.round(exponents), exponents)
    return np.where(negative, -bases, bases), exponents.astype(info.dtype)
