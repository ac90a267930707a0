"""The definitions and their derivatives, evaluated by mpmath with as many digits as they need."""

import math
from functools import cache

import mpmath as mp
import sympy as sp

from catalogue.elementwise.definitions import DEFINITIONS

LEAP = mp.mpf(2) ** 70


def _remembered(function):
    at_precision = cache(lambda bits, *args: function(*args))
    return lambda *args: at_precision(mp.mp.prec, *args)


def _to_256_places(function):
    """For the gamma functions, which are slow at thousands of bits."""

    def evaluate(*args):
        with mp.workprec(256 + max(mp.mag(args[-1]), 0)):
            return function(*args)

    return cache(evaluate)


def _exp(x):
    # mpmath's own takes a huge argument for a whole number, and multiplies it out.
    octaves = int(x / mp.ln2)
    return mp.ldexp(mp.exp(x - octaves * mp.ln2), octaves)


def _raised(x, y):
    if abs(y) < 1e4 or x == 0:
        return x**y
    return mp.cospi(y if x < 0 else 0) * _exp(y * mp.log(abs(x)))


def _erfc(x):
    # mpmath's own overflows a Python float on the way.
    if abs(x) < 1e4:
        return mp.erfc(x)
    tail = _exp(-x * x) / (abs(x) * mp.sqrt(mp.pi)) * mp.hyp2f0(0.5, 1, -1 / x**2)
    return tail if x > 0 else 2 - tail


def _polygamma(order, x):
    if x <= 0 and mp.isint(x):
        raise ValueError("a pole")
    if x < 0:
        return mp.polygamma(order, x + 1) + mp.factorial(order) / (-x) ** (order + 1)
    return mp.polygamma(order, x)


_FUNCTIONS = {
    "exp": _remembered(_exp),
    "log": _remembered(mp.log),
    "raised": _remembered(_raised),
    "erfc": _remembered(_erfc),
    "erf": _remembered(lambda x: 1 - _erfc(x)),
    "normal_cdf": _remembered(lambda x: _erfc(-x / mp.sqrt(2)) / 2),
    "loggamma": _to_256_places(lambda x: mp.re(mp.loggamma(x))),
    "polygamma": _to_256_places(_polygamma),
}


def _octaves(value):
    return abs(mp.mag(value)) if value and mp.isfinite(value) else 0


def _tail_bits(value):
    return int(min(value * value, 1400 if abs(value) < 1000 else 1100))


def _bits_for(values):
    """Enough for a power of the most extreme value, or an exponential tail, to show beside 1."""
    tail = max(map(_tail_bits, values), default=0)
    needed = 200 + 4 * max(map(_octaves, values), default=0) + tail
    return 256 * math.ceil(needed / 256)


class Exact:
    """A formula's true value, at a point given as a mapping from its symbols' names."""

    def __init__(self, expression):
        self.expression = expression
        self.symbols = sorted(expression.free_symbols, key=str)
        self.names = [symbol.name for symbol in self.symbols]
        self._function = sp.lambdify(
            self.symbols, expression, [_FUNCTIONS, "mpmath"], docstring_limit=0
        )
        self._derivatives = {}

    def by(self, name):
        if name not in self._derivatives:
            self._derivatives[name] = Exact(self.expression.diff(sp.Symbol(name, real=True)))
        return self._derivatives[name]

    def at(self, point):
        """The value or the limit, or None where there is no real one."""
        values = [mp.mpf(point[name]) for name in self.names]
        infinite = [value for value in values if mp.isinf(value)]
        if len(infinite) > 1:
            return None
        return self._limit(values) if infinite else self._value(values)

    def sensitivity(self, point):
        """How far the value moves per relative change of its arguments. 0 and 1 count as exact."""
        rounded = [name for name in self.names if abs(point[name]) not in (0, 1, math.inf)]
        return sum(abs(point[name] * (self.by(name).at(point) or 0)) for name in rounded)

    def _value(self, values):
        with mp.workprec(_bits_for(values)):
            try:
                value = mp.mpmathify(self._function(*values))
            except (ZeroDivisionError, ValueError):
                return None
        return value if isinstance(value, mp.mpf) and mp.isfinite(value) else None

    def _limit(self, values):
        """Judged from two stand-ins for the infinity, both far beyond the other arguments."""
        reach = max(
            max(_octaves(value), abs(value) if abs(value) < 1000 else 0) for value in values
        )
        far = LEAP * mp.mpf(4) ** int(reach)
        near, further = (
            self._value([mp.sign(value) * size if mp.isinf(value) else value for value in values])
            for size in (far, far * LEAP)
        )
        if near is None or further is None:
            return None
        if abs(further - near) <= abs(near) * 1e-17:
            return further
        noise = far**-2
        return mp.sign(further) * mp.inf if abs(further) > max(abs(near), noise) else mp.mpf(0)


@cache
def exact(name):
    return Exact(DEFINITIONS[name])
