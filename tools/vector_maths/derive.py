"""Writes opmill_coefficients.h: `python -m tools.vector_maths.derive`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mpmath import bernfrac, mp

from .approximations import (
    DOUBLE,
    SINGLE,
    Approximation,
    Precision,
    approximations,
    constants,
    digamma_root,
)
from .remez import Rational, Real, minimax

HEADER = Path(__file__).parents[2] / "src/opmill/include/opmill_coefficients.h"
BERNOULLI_COUNT = 10
_LONGEST_CHAIN = 6

LAYOUT = """\
/* Written by `python -m tools.vector_maths.derive`. Do not edit.
 *
 * An error is that of the fit with its coefficients rounded, relative to the function that it
 * serves, in units of half the machine epsilon.
 */
#ifndef OPMILL_COEFFICIENTS_H
#define OPMILL_COEFFICIENTS_H

#include "opmill_simd.h"

{scalar}

OM_INLINE vec om_line(vec x, real constant, real slope) {{
    return om_muladd(x, om_splat(slope), om_splat(constant));
}}

#if OPMILL_BITS == 32

{single}

#elif OPMILL_BITS == 64

{double}

#endif
#endif
"""


def literal(value: Real, precision: Precision) -> str:
    digits = re.sub(r"\.?0*p", "p", float(precision.round(value)).hex())
    return digits + ("f" if precision == SINGLE else "")


def polynomial(name: str, coefficients: Sequence[str]) -> Iterator[str]:
    scheme = _horner if len(coefficients) <= _LONGEST_CHAIN else _estrin
    yield f"OM_INLINE vec om_{name}(vec x) {{"
    yield from scheme(coefficients)
    yield "    return p0;"
    yield "}"


def _horner(coefficients: Sequence[str]) -> Iterator[str]:
    """The fewest instructions, in one chain."""
    *others, constant, slope = coefficients
    is_monic = float.fromhex(slope.removesuffix("f")) == 1
    line = f"x + om_splat({constant})" if is_monic else f"om_line(x, {constant}, {slope})"
    yield f"    vec p0 = {line};"
    for coefficient in reversed(others):
        yield f"    p0 = om_muladd(x, p0, om_splat({coefficient}));"


def _estrin(coefficients: Sequence[str]) -> Iterator[str]:
    """Terms pair up, then pairs do, so the chain's length is logarithmic."""
    terms = []
    for start in range(0, len(coefficients), 2):
        pair = ", ".join(coefficients[start : start + 2])
        value = f"om_line(x, {pair})" if start + 1 < len(coefficients) else f"om_splat({pair})"
        terms.append(f"p{start}")
        yield f"    vec p{start} = {value};"
    while len(terms) > 1:
        yield "    x *= x;"
        # A few terms go by Horner's rule, which saves a squaring that could underflow.
        while 2 < len(terms) <= 4:
            high = terms.pop()
            yield f"    {terms[-1]} = om_muladd(x, {high}, {terms[-1]});"
        for low, high in zip(terms[::2], terms[1::2], strict=False):
            yield f"    {low} = om_muladd(x, {high}, {low});"
        terms = terms[::2]


def fitted(approximation: Approximation, precision: Precision) -> Iterator[str]:
    points = approximation.points()
    exact = minimax(points, (approximation.degree, approximation.denominator_degree))
    unit = exact.denominator[-1 if approximation.is_monic else 0]
    fit = Rational(
        [precision.round(value / unit) for value in exact.numerator],
        [precision.round(value / unit) for value in exact.denominator],
    )
    error = mp.ldexp(max(abs(fit.error(point)) for point in points), precision.digits)
    span = f"{round(float(points[0].x), 3):g} to {float(points[-1].x):.3g}"
    yield f"\n/* {approximation.meaning}, from {span}. Error {float(error):.2g}. */"

    fixed = [] if approximation.constant_term is None else [approximation.constant_term]
    scaled = [approximation.scale * value for value in (*fixed, *fit.numerator)]
    parts: dict[str, Sequence[Real]] = {"series": scaled}
    if approximation.denominator_degree:
        parts = {"numerator": scaled, "denominator": fit.denominator}
    for part, values in parts.items():
        literals = [literal(value, precision) for value in values]
        yield from polynomial(f"{approximation.name}_{part}", literals)


def vector_section(precision: Precision) -> Iterator[str]:
    for name, value in constants(precision).items():
        yield f"#define OM_{name} ({literal(value, precision)})"
    for approximation in approximations(precision):
        yield from fitted(approximation, precision)


def scalar_section() -> Iterator[str]:
    root = digamma_root()
    yield f"#define OM_LONG_PI {mp.nstr(mp.pi, 36)}L"
    yield f"#define OM_DIGAMMA_ROOT_HIGH ({literal(root, DOUBLE)})"
    yield f"#define OM_DIGAMMA_ROOT_LOW ({literal(root - DOUBLE.round(root), DOUBLE)})"
    yield "\n/* B(2 * k) / (2 * k) from k = 1, of the Bernoulli numbers B. */"
    yield f"#define OM_BERNOULLI_COUNT {BERNOULLI_COUNT}"
    yield "#define OM_BERNOULLI_TERMS \\"
    fractions = ((k, *bernfrac(2 * k)) for k in range(1, BERNOULLI_COUNT + 1))
    yield ", \\\n".join(f"    {above}.0L / {2 * k * below}" for k, above, below in fractions)


def header_text() -> str:
    with mp.workdps(80):
        return LAYOUT.format(
            scalar="\n".join(scalar_section()),
            single="\n".join(vector_section(SINGLE)),
            double="\n".join(vector_section(DOUBLE)),
        )


if __name__ == "__main__":
    HEADER.write_text(header_text(), encoding="utf-8")
