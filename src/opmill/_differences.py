"""Compares a gradient with central differences in float64."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

MAX_ELEMENTS = 512
_RELATIVE_TOLERANCE = 1e-5
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
_NEGLIGIBLE = 1e-10
_MOST_BLUR = 0.02
_SEARCH_STEP = 1e-7


@dataclass(frozen=True)
class Mismatch:
    index: tuple[int, ...]
    point: float
    analytic: float
    numerical: float
    """NaN if the function was not smooth and finite around any element."""

    def __str__(self) -> str:
        found = f"at index {self.index}, where the value is {self.point:.9g}, the gradient is"
        if math.isnan(self.numerical):
            return f"{found} {self.analytic:.9g}, but differences are not finite and smooth there"
        return f"{found} {self.analytic:.9g}, but differences give {self.numerical:.9g}"


def worst_mismatch(
    function: Callable[[Array], ArrayLike],
    x: ArrayLike,
    upstream: ArrayLike,
    gradient: ArrayLike,
    noise: Callable[[], Array] | None = None,
    *,
    searches: bool = False,
) -> Mismatch | None:
    """The element where `gradient` is furthest from that of sum(upstream * function(x)).

    Elements at a kink, a jump or a domain's edge are skipped, but it is a mismatch if all are.
    Of a large array, a sample of `MAX_ELEMENTS` is compared, and with `searches` a suspect.
    `noise` is asked only after a mismatch, for how far rounding inside the function can move each
    result. That widens the tolerance, and elements that it swamps are skipped too.
    """
    point = np.array(x, dtype=np.float64)
    analytic = np.broadcast_to(np.asarray(gradient, dtype=np.float64), point.shape)
    if not point.size:
        return None
    probe = _Probe(function, point, np.asarray(upstream, dtype=np.float64))
    positions = _positions(analytic)
    if searches and point.size > MAX_ELEMENTS:
        positions.append(_suspect(probe, point, analytic))
    mismatch = _worst(probe, point, analytic, positions)
    if mismatch is None or noise is None:
        return mismatch
    probe.noise = noise()
    return _worst(probe, point, analytic, positions)


def _worst(probe: _Probe, point: Array, analytic: Array, positions: list[int]) -> Mismatch | None:
    floor = _NEGLIGIBLE * np.abs(analytic[np.isfinite(analytic)]).max(initial=0)
    verdicts = []
    for position in positions:
        index = tuple(map(int, np.unravel_index(position, point.shape)))
        claimed = float(analytic[index])
        with np.errstate(all="ignore"):
            numerical, excess = _judge(claimed, probe.estimates(index, claimed), floor)
        verdicts.append((excess, Mismatch(index, float(point[index]), claimed, numerical)))
    excess, worst = max(verdicts, key=lambda verdict: verdict[0])
    return worst if excess > 1 or excess < 0 else None


def _positions(analytic: Array) -> list[int]:
    if analytic.size <= MAX_ELEMENTS:
        return list(range(analytic.size))
    sample = np.random.default_rng(0).choice(analytic.size, MAX_ELEMENTS - 1, replace=False)
    # argmax finds a NaN if there is one.
    return [int(np.argmax(np.abs(analytic))), *map(int, sample)]


@np.errstate(all="ignore")
def _suspect(probe: _Probe, point: Array, analytic: Array) -> int:
    """Halves the array, towards the part whose joint move the gradient foretells worse.

    A sample would miss a fault in a few elements, such as an embedding's rows.
    """
    sizes = np.where(np.isfinite(point), np.maximum(np.abs(point), 1), 0).ravel()
    steps = _SEARCH_STEP * sizes * np.random.default_rng(0).normal(size=point.size)
    foretold = np.nan_to_num(analytic.ravel() * steps, posinf=0, neginf=0)

    def miss(part: Array) -> float:
        move = np.zeros(point.size)
        move[part] = steps[part]
        try:
            return abs(probe.change(move.reshape(point.shape)) - float(foretold[part].sum()))
        except Exception:  # the move left the function's domain
            return 0

    part = np.arange(point.size)
    while part.size > 1:
        part = max(np.array_split(part, 2), key=miss)
    return int(part[0])


def _judge(
    claimed: float, estimates: Iterator[tuple[float, float]], floor: float
) -> tuple[float, float]:
    """The numerical slope, and the error in tolerances: -1 if it cannot be judged."""
    first = next(estimates, None)
    if first is None:
        return math.nan, math.inf if math.isnan(claimed) else -1
    slope, tolerance = first
    if not math.isfinite(claimed):
        return slope, math.inf
    error = abs(claimed - slope)
    if error <= tolerance + floor:
        return slope, 0
    # The first step may have been too coarse. A finer one counts only if it is precise enough.
    for finer, margin in estimates:
        if abs(claimed - finer) <= margin < error / 4:
            return finer, 0
    return slope, error / (tolerance + floor + math.ulp(error))


class _Probe:
    def __init__(
        self, function: Callable[[Array], ArrayLike], point: Array, upstream: Array
    ) -> None:
        self._function = function
        self._point = point
        self._centre = np.array(function(point.copy()), dtype=np.float64)
        self._upstream = np.broadcast_to(upstream, self._centre.shape)
        self._negligible = _NEGLIGIBLE * float(np.abs(upstream).max(initial=0))
        self.noise: Array = np.zeros(())

    def estimates(self, index: tuple[int, ...], claimed: float) -> Iterator[tuple[float, float]]:
        """A slope and its tolerance, for each step size over which the function is smooth."""
        size = abs(float(self._point[index]))
        if not math.isfinite(size):
            return
        scale = max(size, 1)
        for rough in (1e-4 * scale, 3e-6 * scale, 1e-7 * scale, 1e-4 * (min(size, 1) or 1e-5)):
            step = math.ldexp(1, math.frexp(rough)[1])
            try:
                estimate = self._estimate(index, step, claimed)
            except ValueError:
                continue
            if estimate is not None:
                yield estimate

    def change(self, move: Array) -> float:
        """Of the weighted results that are finite, by a central difference."""
        ahead, behind = (np.array(self._function(self._point + step)) for step in (move, -move))
        changes = self._upstream * (ahead - behind) / 2
        return float(changes[np.isfinite(changes)].sum())

    def _estimate(
        self, index: tuple[int, ...], step: float, claimed: float
    ) -> tuple[float, float] | None:
        values = np.stack([self._moved(index, count * step) for count in (-2, -1, 1, 2)])
        same = (values == self._centre) | (np.isnan(values) & np.isnan(self._centre))
        weighted = self._upstream * (values - self._centre)
        changes = np.where(same | (self._upstream == 0), 0, weighted).reshape(4, -1)
        far_left, left, right, far_right = map(float, changes.sum(axis=1) / step)
        near, far = (right - left) / 2, (far_right - far_left) / 4
        slope = near + (near - far) / 3
        # The fourth difference sees a kink at the point itself, which symmetry hides from both.
        roughness = abs(near - far) + abs(far_left - 4 * left - 4 * right + far_right)
        sizes = np.abs(self._upstream * self._centre).ravel()
        if not changes.any() and np.isnan(sizes[self._upstream.ravel() != 0]).any():
            return None  # the element may feed only a NaN, which has no slope
        counted = changes.any(axis=0) if changes.any() else np.isfinite(sizes)
        blur = float(np.abs(self._upstream * self.noise).ravel()[counted].sum()) / step
        if not blur <= _MOST_BLUR * max(abs(slope), abs(claimed)) + self._negligible:
            return None
        rounding = _ROUNDING * float(sizes[counted].sum()) / step
        tolerance = _RELATIVE_TOLERANCE * abs(slope) + rounding + blur
        if not math.isfinite(slope) or roughness > 4 * tolerance + self._negligible:
            return None
        return slope, tolerance + 4 * roughness + self._negligible / 100

    def _moved(self, index: tuple[int, ...], distance: float) -> Array:
        moved = self._point.copy()
        moved[index] += distance
        return np.array(self._function(moved), dtype=np.float64)
