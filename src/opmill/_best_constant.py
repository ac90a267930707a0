"""The one score, or row of scores, that gives a set of examples the least loss."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from opmill._call import Call
from opmill._score_loss import Examples, ScoreLoss
from opmill._signature import Array, Shape

_QUANTILES = np.linspace(0, 1, 11)
_FIRST_STEP = 2.0**-10
_MOST_STEPS = 120
# A loss that only levels off, as it does for labels of one class, ends at this share of its slope.
# A steep start counts as a slope of 1, or the search would end halfway down an exponential.
_LEVEL = 1e-15
_MOST_RESTARTS = 10
_STALLED = 1e-9


class _Problem:
    def __init__(self, loss: ScoreLoss, examples: Examples, shape: Shape) -> None:
        self.loss, self.examples, self.shape = loss, examples, shape

    def _call(self, constant: Array, reduction: str) -> Call:
        return self.loss.prepare(self.examples, np.broadcast_to(constant, self.shape), reduction)

    def value_and_slope(self, constant: Array) -> tuple[float, Array]:
        call = self._call(constant, "mean_by_weight")
        value, gradient = call.value_and_gradient(self.loss.index)
        return value, np.asarray(gradient.sum(axis=0))

    def units(self, constant: Array) -> Array:
        """How far each score must move for the loss to bend by about 1."""
        hessian = self.loss.derivatives(self.examples, np.broadcast_to(constant, self.shape))[1]
        weights = self.examples.weights
        bends = np.abs(hessian).mean(axis=0) / (1 if weights is None else np.abs(weights).mean())
        return np.asarray(np.where((bends > 0) & (bends < np.inf), bends, 1) ** -0.5)

    def column_losses(self, constant: Array) -> Array:
        totals = self._call(constant, "none").value().sum(axis=0)
        return np.where(np.isnan(totals), np.inf, totals)

    def refusal(self, reason: str) -> ValueError:
        return ValueError(f"{self.loss.name}: there is no best constant score, as {reason}")


def best_constant(loss: ScoreLoss, examples: Examples, shape: Shape) -> Array:
    problem = _Problem(loss, examples, shape)
    if 0 in shape or not (examples.weights is None or examples.weights.any()):
        raise problem.refusal("no example has any weight")
    has_rows = problem.loss.prepare(examples, np.broadcast_to(0.0, shape), "sum").plan.extent.axes
    with np.errstate(over="ignore", invalid="ignore"):
        return _all_together(problem) if has_rows and len(shape) == 2 else _each_alone(problem)


def _each_alone(problem: _Problem) -> Array:
    """Search every column at once. Only the slope's sign is used, so a kink does no harm."""
    start = _best_of(problem, np.array(list(_guesses(problem))))
    if not np.isfinite(problem.column_losses(start)).all():
        raise problem.refusal("the loss is not finite at 0, nor among the labels")
    first_slope = problem.value_and_slope(start)[1]
    downhill, level = -np.sign(first_slope), _LEVEL * np.minimum(np.abs(first_slope), 1)

    def still_falls(distance: Array) -> Array:
        constant = start + downhill * distance
        value, slope = problem.value_and_slope(constant)
        is_in_range = value != np.inf or problem.column_losses(constant) < np.inf
        return np.asarray(is_in_range & (-downhill * slope > level))

    near, far = np.zeros_like(start), _FIRST_STEP * np.where(start == 0, 1, np.abs(start))
    for _ in range(_MOST_STEPS):
        falls = still_falls(far)
        if not falls.any():
            break
        near, far = np.where(falls, far, near), np.where(falls, 2 * far, far)
    else:
        raise problem.refusal("the loss falls without end")
    for _ in range(_MOST_STEPS):
        if (far - near <= np.spacing(np.abs(start) + far)).all():
            break
        middle = (near + far) / 2
        falls = still_falls(middle)
        near, far = np.where(falls, middle, near), np.where(falls, far, middle)
    return _best_of(problem, np.array([start + downhill * far, start + downhill * near, start]))


def _guesses(problem: _Problem) -> Iterator[Array]:
    """A loss may have several valleys, or be defined only near its labels or their logarithm."""
    yield np.zeros(problem.shape[1:])
    labels, weights = problem.examples
    counts = np.isfinite(labels) & (weights is None or weights != 0)
    kept = np.where(counts, labels, np.nan).astype(np.float64)
    if kept.shape == problem.shape and counts.any(axis=0).all():
        mean = np.nanmean(kept, axis=0)
        yield mean
        yield from np.unique(np.nanquantile(kept, _QUANTILES, axis=0), axis=0)
        yield np.log(np.where(mean > 0, mean, 1))


def _best_of(problem: _Problem, constants: Array) -> Array:
    losses = np.array([problem.column_losses(constant) for constant in constants])
    winners = np.argmin(losses, axis=0, keepdims=True)
    return np.asarray(np.take_along_axis(constants, winners, axis=0)[0])


def _all_together(problem: _Problem) -> Array:
    """A search can stall where the scores' scales lie far apart, so it restarts in new units."""
    start = np.zeros(problem.shape[1])
    best, value = _descend(problem, start, np.ones_like(start))
    if not np.isfinite(value):
        raise problem.refusal("the loss is not finite at 0")
    if problem.value_and_slope(2 * best)[0] < value - 1e-6 * (1 + abs(value)):
        raise problem.refusal("the loss falls without end")
    for _ in range(_MOST_RESTARTS):
        units, least_gain = problem.units(best), _STALLED * (1 + abs(value))
        if np.square(units * problem.value_and_slope(best)[1]).sum() < least_gain:
            break
        better, lower = _descend(problem, best, units)
        if not lower < value - least_gain:
            break
        best, value = better, lower
    return best


def _descend(problem: _Problem, start: Array, units: Array) -> tuple[Array, float]:
    from scipy.optimize import minimize

    def value_and_slope(steps: Array) -> tuple[float, Array]:
        value, slope = problem.value_and_slope(start + units * steps)
        return value, units * slope

    options = {"ftol": 0, "gtol": 1e-12, "maxfun": 500}
    found = minimize(value_and_slope, 0 * start, jac=True, method="L-BFGS-B", options=options)
    return start + units * found.x, value_and_slope(found.x)[0]
