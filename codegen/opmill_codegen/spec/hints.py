"""What to say of an unknown function. The nearest spelling is often another function altogether."""

from __future__ import annotations

from collections.abc import Iterable

from opmill_codegen.spec.source import suggest

_REWRITES = {
    "ln": "log(a)",
    "clamp": "clip(a, low, high)",
    "amax": "max(a)",
    "amin": "min(a)",
    "fmax": "maximum(a, b)",
    "fmin": "minimum(a, b)",
    "len": "row_size",
    "sqr": "a ** 2",
    "cbrt": "copysign(abs(a) ** (1 / 3), a)",
    "logistic": "expit(a)",
    "Phi": "ndtr(a)",
    "gamma": "exp(lgamma(a))",
    "factorial": "exp(lgamma(a + 1))",
    "beta": "exp(betaln(a, b))",
    "comb": "exp(-betaln(n - k + 1, k + 1)) / (n + 1)",
    "log1mexp": "log(-expm1(-abs(a)))",
}
_LACKING = ("ndtri", "erfinv", "erfcinv", "betainc", "gammainc", "gammaincc")


def function_hint(name: str, known: Iterable[str]) -> str:
    """The end of the message."""
    if name in _REWRITES:
        return f"; write `{_REWRITES[name]}`"
    if name == "polygamma":
        return "; write `digamma`, `trigamma`, `tetragamma` or `pentagamma`"
    return (
        "; formulas have no function that computes it" if name in _LACKING else suggest(name, known)
    )
