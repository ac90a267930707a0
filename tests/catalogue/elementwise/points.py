"""The awkward arguments that the sweep feeds each op."""

import itertools
import math

import numpy as np

BINARY_LOSSES = (
    "log_loss",
    "sigmoid_cross_entropy",
    "weighted_cross_entropy_with_logits",
    "sigmoid_focal_loss",
)
COUNT_LOSSES = (
    "log_poisson",
    "log_poisson_full",
    "gamma_loss",
    "tweedie_loss",
    "negative_binomial_loss",
)
COUNTS = (1, 2, 7, 1000, 1e7)


def _both_signs(*sizes):
    return [0, *sizes, *(-size for size in sizes), math.inf, -math.inf, math.nan]


def _fine(info):
    tiny = (info.smallest_subnormal, info.tiny, math.sqrt(info.tiny) / 1000, 1e-9, 1e-3)
    ordinary = (0.3, 1, 2.5, 6)
    tails = (9.5, 13, 21, 37, 0.99 * math.log(info.max), 1.25 * math.log(info.max))
    huge = (1e9, math.sqrt(info.max) * 1.2, info.max)
    return _both_signs(*tiny, *ordinary, *tails, *huge)


def _coarse(case, name, info):
    """The values of an input other than the scores, from the ends of its domain."""
    if name == "condition":
        return [False, True]
    if name in ("labels", "targets") and case.name in BINARY_LOSSES:
        return [0, info.tiny, 0.3, 1, math.nan]
    if name == "labels" and case.name in COUNT_LOSSES:
        return [0, info.tiny, 0.3, *COUNTS, info.max / 4, math.inf, math.nan]
    if name == "labels" and "hinge" in case.name:
        return [0, 1]
    if name == "variance":
        return [info.tiny, 2.5, info.max, math.inf]
    if name == "pos_weight":
        return [0, 2.5, info.max / 4, math.inf, math.nan]
    if name == "labels" or name in ("low", "high"):
        return [0, -info.tiny, 2.5, -info.max, math.inf, -math.inf, math.nan]
    return _both_signs(info.tiny, 1, 2.5, info.max)


def _scores(case, info):
    if case.name == "log_loss":
        return [0, info.tiny, 1e-9, 1e-3, 0.3, 0.5, 0.999, 1 - info.eps, 1, math.nan]
    if len(case.inputs) > 2:
        return _both_signs(info.tiny, 2.5, 21, 1.25 * math.log(info.max), info.max)
    return _fine(info)


def _good_predictions(case):
    """Where large terms cancel."""
    if case.name in COUNT_LOSSES:
        return [(y, math.log(y) + miss) for y in COUNTS for miss in (0, 1e-3, -0.1)]
    return []


def points(case, dtype):
    """Mappings from the inputs' names to numbers that `dtype` holds exactly."""
    info = np.finfo(dtype)
    columns = [
        _scores(case, info) if name == case.scores else _coarse(case, name, info)
        for name in case.inputs
    ]
    for row in [*itertools.product(*columns), *_good_predictions(case)]:
        yield dict(zip(case.inputs, np.array(row, dtype).tolist(), strict=True))
