"""The table of pointwise primitives. In a kernel, each is its operator or `om_<name>`."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from opmill_codegen.algebra.graph import Node

PARAMETERS = ("a", "b", "c")
LIBM_COST = 200


@dataclass(frozen=True)
class Primitive:
    name: str
    cost: int
    """Roughly, in vector instructions."""
    numpy: Callable[..., Any]
    partials: tuple[str | None, ...]
    """For each argument, a formula in `PARAMETERS` and `out`. None where the table ends."""
    symbol: str | None = None
    condition_args: tuple[int, ...] = ()
    """The positions of the arguments that are conditions."""
    is_condition: bool = False
    switches: tuple[int, ...] = ()
    """The arguments whose partial is 0 where the result ignores them, whatever they hold."""
    bounded: bool = False
    """Whether the result is never infinite."""
    explosive: bool = False
    """Whether arguments of ordinary size can make the result infinite or NaN."""

    @property
    def arity(self) -> int:
        return len(self.partials)


def _special(name: str, *leading: int) -> Callable[..., Any]:
    def special(x: Any) -> Any:
        # SciPy takes longer to import than most specs take to check, and has no long double.
        function = getattr(importlib.import_module("scipy.special"), name)
        return function(*leading, np.asarray(x, np.float64))

    return special


def _weigh(weight: Any, value: Any) -> Any:
    return np.where(weight == 0, 0.0, weight * value)


def _clip(value: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(value, low), high)


def _test(name: str, arity: int, condition_args: tuple[int, ...] = ()) -> Primitive:
    form = getattr(np, name)
    return Primitive(name, 1, form, ("0",) * arity, None, condition_args, is_condition=True)


def _function(name: str, cost: int, partial: str | None, form: Any = None) -> Primitive:
    return Primitive(name, cost, form or getattr(np, name), (partial,), explosive=True)


def _bounded(name: str, cost: int, partial: str, form: Any = None) -> Primitive:
    return Primitive(name, cost, form or getattr(np, name), (partial,), bounded=True)


def _share(winner: str, loser: str) -> str:
    # Equal infinities tie too, though their difference is NaN.
    return f"0.5 if {winner} == {loser} and isinf(b) else heaviside({winner} - {loser}, 0.5)"


def _passes(condition: str) -> str:
    return f"out if isnan(out) else ({condition})"


_POWER_PARTIALS = ("weigh(b, a ** (b - 1))", "0 if a == 0 and b >= 0 else weigh(out, log(a))")
_CLIP_PARTIALS = (
    _passes("out == a"),
    _passes("a < b and b <= c"),
    _passes("out != a and (a > c or b > c)"),
)
# 1 - tanh(a) ** 2 would round to 0 long before the true value does.
_TANH_PARTIAL = "4 * exp(-2 * abs(a)) / (1 + exp(-2 * abs(a))) ** 2"
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")

_TABLE = (
    Primitive("add", 1, np.add, ("1", "1"), "+"),
    Primitive("subtract", 1, np.subtract, ("1", "-1"), "-"),
    Primitive("multiply", 1, np.multiply, ("b", "a"), "*"),
    Primitive("divide", 5, np.divide, ("1 / b", "-(out / b)"), "/", explosive=True),
    Primitive("negative", 1, np.negative, ("-1",), "-"),
    Primitive("power", 70, np.power, _POWER_PARTIALS, explosive=True),
    Primitive("power_below", 12, lambda a, b, above: np.power(a, b), (None,) * 3, explosive=True),
    *(_test(name, 2) for name in _COMPARISONS),
    _test("logical_and", 2, (0, 1)),
    _test("logical_or", 2, (0, 1)),
    _test("logical_not", 1, (0,)),
    Primitive("rare", 0, np.asarray, ("0",), condition_args=(0,), is_condition=True),
    *(_test(name, 1) for name in ("isnan", "isinf", "isfinite")),
    Primitive(
        "where", 2, np.where, ("0", "a", "0 if a else 1"), condition_args=(0,), switches=(1, 2)
    ),
    Primitive("abs", 1, np.abs, ("sign(a)",)),
    _bounded("sign", 4, "0"),
    Primitive("copysign", 3, np.copysign, ("sign(a) * copysign(1, b)", "0")),
    Primitive("heaviside", 4, np.heaviside, ("0", "a == 0"), switches=(1,)),
    Primitive("minimum", 3, np.minimum, (_share("b", "a"), _share("a", "b")), switches=(0, 1)),
    Primitive("maximum", 3, np.maximum, (_share("a", "b"), _share("b", "a")), switches=(0, 1)),
    Primitive("clip", 6, _clip, _CLIP_PARTIALS, switches=(0, 1, 2)),
    Primitive("weigh", 3, _weigh, ("b", "a"), switches=(1,)),
    Primitive("weigh_both", 5, lambda a, b: np.where(b == 0, 0.0, _weigh(a, b)), (None, None)),
    Primitive("floor", 2, np.floor, ("0",)),
    Primitive("ceil", 2, np.ceil, ("0",)),
    _function("sqrt", 5, "0.5 * (1 / out)"),
    _function("exp", 14, "out"),
    _function("expm1", 18, "exp(a)"),
    _function("log", 22, "1 / a"),
    _function("log1p", 22, "1 / (1 + a)"),
    _bounded("tanh", 25, _TANH_PARTIAL),
    _bounded("erf", 35, "2 / sqrt(pi) * exp(-(a * a))", _special("erf")),
    _bounded("erfc", 35, "-2 / sqrt(pi) * exp(-(a * a))", _special("erfc")),
    _bounded("ndtr", 32, "exp(-0.5 * (a * a)) * sqrt(0.5 / pi)", _special("ndtr")),
    _function("erfcx", 35, "2 * (a * out - 1 / sqrt(pi))", _special("erfcx")),
    _bounded("sin", 40, "cos(a)"),
    _bounded("cos", 40, "-sin(a)"),
    _function("tan", 60, "1 + out * out"),
    _function("sinh", 28, "cosh(a)"),
    _function("cosh", 25, "sinh(a)"),
    _function("arcsin", 42, "1 / sqrt((1 - a) * (1 + a))"),
    _function("arccos", 42, "-1 / sqrt((1 - a) * (1 + a))"),
    _bounded("arctan", 38, "1 / (1 + a * a)"),
    _function("arcsinh", 45, "1 / abs(a) if abs(a) > 1e9 else 1 / sqrt(1 + a * a)"),
    _function("arccosh", 38, "1 / (sqrt(a - 1) * sqrt(a + 1))"),
    _function("arctanh", 36, "1 / ((1 - a) * (1 + a))"),
    _function("lgamma", 75, "digamma(a)", _special("gammaln")),
    _function("digamma", 65, "trigamma(a)", _special("digamma")),
    _function("trigamma", 35, "tetragamma(a)", _special("polygamma", 1)),
    _function("tetragamma", LIBM_COST, "pentagamma(a)", _special("polygamma", 2)),
    _function("pentagamma", LIBM_COST, None, _special("polygamma", 3)),
)

PRIMITIVES: Mapping[str, Primitive] = {primitive.name: primitive for primitive in _TABLE}

UNCALLABLE_KINDS = frozenset(
    {"add", "subtract", "multiply", "divide", "negative", "power", "power_below", "weigh_both"}
)
"""Formulas spell these as operators, or only lowering makes them. Their names are left to ops."""

ALIASES: Mapping[str, tuple[int, str]] = {
    "mean": (1, "sum(a) / row_size"),
    "absolute": (1, "abs(a)"),
    "fabs": (1, "abs(a)"),
    "pow": (2, "a ** b"),
    "exp2": (1, "2 ** a"),
    "log2": (1, "log(a) / log(2)"),
    "log10": (1, "log(a) / log(10)"),
    "trunc": (1, "copysign(floor(abs(a)), a)"),
    "gammaln": (1, "lgamma(a)"),
    "betaln": (2, "lgamma(a) + lgamma(b) - lgamma(a + b)"),
    "psi": (1, "digamma(a)"),
    "hypot": (2, "sqrt(a * a + b * b)"),
    "logit": (1, "log(a / (1 - a))"),
    # With `abs`, these two would have the wrong slope at 0.
    "expit": (1, "(exp(a if a < 0 else -a) if a < 0 else 1) / (1 + exp(a if a < 0 else -a))"),
    "log_expit": (1, "(a if a < 0 else 0) - log1p(exp(a if a < 0 else -a))"),
    "xlog1py": (2, "weigh(a, log1p(b))"),
    **{f"a{name}": (1, f"arc{name}(a)") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
"""Other callable names: their arity, and the formula that each stands for."""


def cost_of(node: Node) -> int:
    """That of the node alone, without its arguments."""
    return PRIMITIVES[node.kind].cost if node.kind in PRIMITIVES else 0
