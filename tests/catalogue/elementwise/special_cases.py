"""Where the sweep's oracles do not decide, and where opmill is known to fall short of them."""

from collections.abc import Callable
from math import inf, isinf, isnan, nan
from typing import NamedTuple


class Region(NamedTuple):
    name: str
    quantities: str
    contains: Callable[..., bool]
    verdict: float | str

    def covers(self, name, quantity, point):
        chosen = name == self.name and quantity in self.quantities.split()
        return chosen and self.contains(*point.values())


RULES = [
    # A NaN propagates, as in NumPy. PyTorch's is 0.
    Region("sign", "value", isnan, nan),
    # A label of 0 removes its term.
    Region("xlogy", "y", lambda x, y: x == y == 0, 0),
    Region("log_loss", "predictions", lambda y, p, epsilon: y == p == epsilon == 0, 1),
    Region("log_loss", "predictions", lambda y, p, epsilon: y == p == 1 and not epsilon, -1),
    # The limit, where PyTorch gives 0.
    Region("log_loss", "labels", lambda y, p, epsilon: p == epsilon == 0, inf),
    Region("log_loss", "labels", lambda y, p, epsilon: p == 1 and not epsilon, -inf),
    # These limits set in too slowly for any stand-in for infinity.
    Region("power", "y", lambda x, y: x == inf and y < 0, 0),
]

UNDERFLOW = "a factor underflows to 0, though its product with a huge one would fit"
INFINITE_LABEL = "an infinite label meets an exponential that overflows or underflows"


def _infinite_label(labels, predictions):
    return labels == inf and abs(predictions) > 100


SHORTFALLS = [
    Region(
        "power",
        "x",
        lambda x, y: x == -inf and y > 1e7,
        "y - 1 rounds to an even number, so the infinite gradient has the wrong sign",
    ),
    Region(
        "weighted_cross_entropy_with_logits",
        "value targets logits hessian",
        lambda targets, logits, pos_weight: isinf(pos_weight),
        "an infinite pos_weight meets a factor of 0",
    ),
    Region(
        "weighted_cross_entropy_with_logits",
        "value targets logits hessian",
        lambda targets, logits, pos_weight: pos_weight > 1e30 and 100 < abs(logits) < 1000,
        UNDERFLOW,
    ),
    Region(
        "sigmoid_focal_loss",
        "value labels",
        lambda labels, logits: 0 < labels < 1e-30 and logits < -1000,
        UNDERFLOW,
    ),
    Region(
        "sigmoid_focal_loss",
        "labels",
        lambda labels, logits: labels == (logits > 0) and 100 < abs(logits) < 1000,
        "the probability of a miss underflows, though its root for gamma < 1 would fit",
    ),
    Region(
        "log_poisson",
        "value",
        lambda labels, predictions: labels == inf and predictions == 0,
        "inf * 0 is NaN",
    ),
    Region("log_poisson", "value", _infinite_label, INFINITE_LABEL),
    Region("log_poisson_full", "labels predictions", _infinite_label, INFINITE_LABEL),
    Region("gamma_loss", "value", _infinite_label, INFINITE_LABEL),
    Region("tweedie_loss", "value", _infinite_label, INFINITE_LABEL),
    Region("negative_binomial_loss", "value predictions hessian", _infinite_label, INFINITE_LABEL),
    Region(
        "negative_binomial_loss",
        "value",
        lambda labels, predictions: 0 < labels < 1e-30,
        "for a fractional count near 0, the error is small only in absolute terms",
    ),
]
