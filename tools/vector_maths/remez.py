"""Minimax polynomials and rational functions, by Remez's exchange on a fixed grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mpmath import mp

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

GRID_POINTS = 600
MAX_EXCHANGES = 40


@dataclass(frozen=True)
class Point:
    x: Real
    target: Real
    weight: Real


@dataclass(frozen=True)
class Rational:
    """Coefficients in rising order. A polynomial's denominator is (1,)."""

    numerator: Sequence[Real]
    denominator: Sequence[Real]

    def divisor(self, x: Real) -> Real:
        return mp.polyval(self.denominator[::-1], x)

    def error(self, point: Point) -> Real:
        value = mp.polyval(self.numerator[::-1], point.x) / self.divisor(point.x)
        return (value - point.target) * point.weight


def chebyshev_grid(low: Real, high: Real) -> list[Real]:
    """Points that crowd towards the ends, and avoid both the ends and the middle."""
    angles = ((index + mp.mpf(0.5)) / GRID_POINTS for index in range(GRID_POINTS))
    return [low + (high - low) * (1 - mp.cospi(angle)) / 2 for angle in angles]


def minimax(points: Sequence[Point], degrees: tuple[int, int]) -> Rational:
    """The rational function of these degrees with the least largest weighted error."""
    count = sum(degrees) + 2
    reference = [points[int((index + 0.4) * len(points) / count)] for index in range(count)]
    fit = Rational([0], [1])
    for _ in range(MAX_EXCHANGES):
        for _ in range(4 if degrees[1] else 1):
            fit = _level_error(reference, degrees, fit)
        peaks = _alternating_peaks(points, fit, count)
        if peaks == reference:
            return fit
        reference = peaks
    raise ArithmeticError(f"the exchange did not settle for degrees {degrees}")


def _level_error(reference: Sequence[Point], degrees: tuple[int, int], last: Rational) -> Rational:
    """Solves for an error of one size and alternating sign, linearised about the last fit."""
    above, below = degrees
    rows = [
        [point.x**power for power in range(above + 1)]
        + [-point.target * point.x**power for power in range(1, below + 1)]
        + [(-1) ** index * last.divisor(point.x) / point.weight]
        for index, point in enumerate(reference)
    ]
    solution = list(mp.lu_solve(rows, [point.target for point in reference]))
    return Rational(solution[: above + 1], [mp.one, *solution[above + 1 : -1]])


def _alternating_peaks(points: Sequence[Point], fit: Rational, count: int) -> list[Point]:
    errors = [fit.error(point) for point in points]

    def size(index: int) -> Real:
        return abs(errors[index])

    runs = groupby(range(len(points)), lambda index: errors[index] > 0)
    peaks = [max(run, key=size) for _, run in runs]
    if len(peaks) < count:
        raise ArithmeticError("the error does not alternate often enough")
    while len(peaks) > count:
        peaks.pop(0 if size(peaks[0]) < size(peaks[-1]) else -1)
    return [points[index] for index in peaks]
