"""The row ops by their textbook formulas, in mpmath.

A row is given by its distinct elements and how often each occurs, so its length costs nothing.
Each function returns the value and the gradients, each as `Near`. Where a limit at infinity is
wanted, every infinity is replaced by one vast number.
"""

from typing import NamedTuple

import mpmath
import numpy as np

mp = mpmath.MPContext()
mp.prec = 1200  # enough to add the least float64 to 1
VAST = mp.ldexp(1, 2**1100)  # even its logarithm overflows a float64
ZERO, ONE = mp.mpf(0), mp.mpf(1)


class Near(NamedTuple):
    value: object
    size: object = 0
    """Of the terms that may cancel. Rounding errors are allowed in proportion to it."""


def each(function):
    return np.frompyfunc(function, 1, 1)


def roughly(function):
    """For costly functions whose results never cancel."""

    def quick(*args):
        with mp.workprec(100):
            return function(*args)

    return quick


exact = each(lambda number: mp.mpf(float(number)))
sign = each(mp.sign)
log = each(lambda v: mp.nan if v < 0 else roughly(mp.log)(v))
exp = each(lambda v: ZERO if v < -2000 else roughly(mp.exp)(v))
tame = each(lambda v: mp.sign(v) * VAST if mp.isinf(v) else v)
weigh = np.frompyfunc(lambda weight, v: weight * v if weight else ZERO, 2, 1)


def largest(values):
    return mp.nan if any(map(mp.isnan, values)) else max(values)


def inverse(number):
    return 1 / number if number else ZERO


class Exact:
    def __init__(self, counts, dout):
        self.counts, self.size, self.dout = np.array(counts, object), sum(counts), exact(dout)

    def total(self, values):
        return mp.fsum(values * self.counts)

    def _sum_of(self, terms):
        return Near(self.total(terms), self.total(abs(terms)))

    # Reductions

    def sum(self, x):
        return self._sum_of(x), Near(self.dout)

    def mean(self, x):
        return self._sum_of(x / self.size), Near(self.dout / self.size)

    def prod(self, x):
        def product(counts):
            return mp.fprod(v**count for v, count in zip(x, counts, strict=True) if count)

        others = np.array([product(self.counts - own) for own in np.eye(len(x), dtype=int)])
        gradient = others * self.dout * (mp.nan if mp.isnan(largest(x)) else 1)
        out = product(self.counts)
        return Near(out, out * self.size), Near(gradient, gradient * self.size)

    def max(self, x):
        top = largest(x)
        wins = exact(x == top)
        return Near(top), Near(wins * (top if mp.isnan(top) else self.dout / self.total(wins)))

    def min(self, x):
        top, gradient = self.max(-x)
        return Near(-top.value), gradient

    def entropy(self, x):
        return self._sum_of(-weigh(x, log(x))), Near((-1 - log(x)) * self.dout, self.dout)

    # Norms and distances

    def norm1(self, x):
        return Near(self.total(abs(x))), Near(sign(x) * self.dout)

    def squared_norm(self, x):
        return Near(self.total(x * x)), Near(2 * x * self.dout)

    def _polar(self, x, floor=0):
        length = mp.sqrt(self.total(tame(x) ** 2) + floor)
        return length, tame(x) * inverse(length)

    def norm2(self, x):
        length, unit = self._polar(x)
        return Near(length), Near(unit * self.dout)

    def norm_max(self, x):
        top, shares = self.max(abs(x))
        return top, Near(sign(x) * shares.value)

    def norm_p(self, x, p):
        top = largest(abs(tame(x)))
        if p == 1:
            return self.norm1(x)
        if p == mp.inf or top == 0 or mp.isnan(top):
            return self.norm_max(x)
        power = each(roughly(lambda v: v ** (p - 1)))
        ratio = abs(tame(x)) / top
        length = roughly(mp.power)(self.total(power(ratio) * ratio), 1 / mp.mpf(p))
        gradient = sign(x) * power(ratio / length) * self.dout
        return Near(top * length), Near(gradient, gradient * p / 4)

    def vecdot(self, x, y):
        return self._sum_of(x * y), Near(y * self.dout), Near(x * self.dout)

    def euclidean_distance(self, x, y):
        out, gradient = self.norm2(x - y)
        return out, gradient, Near(-gradient.value)

    def manhattan_distance(self, x, y):
        out, gradient = self.norm1(x - y)
        return out, gradient, Near(-gradient.value)

    def _across(self, unit, pull, length):
        """The gradient through x / length."""
        scale = inverse(length)
        along = self.total(unit * pull)
        return Near((pull - unit * along) * scale, mp.sqrt(self.total(pull * pull)) * scale)

    def cosine_similarity(self, x, y):
        (length_x, unit_x), (length_y, unit_y) = self._polar(x), self._polar(y)
        return (
            self._sum_of(unit_x * unit_y),
            self._across(unit_x, unit_y * self.dout, length_x),
            self._across(unit_y, unit_x * self.dout, length_y),
        )

    def cosine_distance(self, labels, predictions):
        dot = self._sum_of(weigh(labels, predictions))
        slopes = Near(-predictions * self.dout), Near(-labels * self.dout)
        return Near(1 - dot.value, dot.size), *slopes

    def normalize(self, x):
        length, unit = self._polar(x)
        return Near(unit), self._across(unit, self.dout, length)

    def clip_by_norm(self, x, max_norm):
        length, unit = self._polar(x)
        if length <= max_norm:
            return Near(x), Near(self.dout)
        return Near(unit * max_norm), self._across(unit, self.dout * max_norm, length)

    def rms_norm(self, x, scale, epsilon):
        length, unit = self._polar(x, mp.mpf(epsilon) * self.size)
        root = mp.sqrt(self.size)
        slope = self._across(unit, self.dout * scale * root, length)
        return Near(unit * root * scale), slope, Near(unit * root * self.dout)

    # Moments

    def _centred(self, x):
        x = tame(x) - tame(x)[0]
        return x - self.total(x) / self.size

    def var(self, x, ddof=0):
        centred, freedom = self._centred(x), self.size - ddof
        gradient = centred * (2 * self.dout / freedom)
        return Near(self.total(centred**2) / freedom), Near(gradient, largest(abs(gradient)))

    def std(self, x, ddof=0):
        length, unit = self._polar(self._centred(x))
        root = mp.sqrt(self.size - ddof)
        gradient = unit * (self.dout / root)
        return Near(length / root), Near(gradient, largest(abs(gradient)))

    def mean_pairwise_squared_error(self, labels, predictions):
        error = predictions - labels
        out, slope = self.var(error, ddof=1)
        # The errors are rounded before anything else is done.
        blur = largest(abs(tame(error)))
        spread = mp.sqrt(out.value)
        sizes = spread * blur, blur * self.dout / self.size + 2 * slope.size
        return Near(2 * out.value, sizes[0]), *(Near(s * slope.value, sizes[1]) for s in (-2, 2))

    def layer_norm(self, x, scale, bias, epsilon):
        length, unit = self._polar(self._centred(x), mp.mpf(epsilon) * self.size)
        root = mp.sqrt(self.size)
        standard, pull = unit * root, self.dout * scale * root
        size = largest(abs(standard))
        if largest(abs(x)) == mp.inf:
            pull = pull * 0
        return (
            Near(standard * scale + bias, abs(scale) * size),
            Near(
                self._across(unit, self._centred(pull), length).value,
                self._across(unit, pull, length).size,
            ),
            Near(standard * self.dout, self.dout * size),
            Near(self.dout),
        )

    # The softmax family

    def _softmax(self, x):
        """Also its logarithm, logsumexp, and the exponentials' condition number."""
        top = largest(x)
        if top == -mp.inf:
            return exact(np.zeros(len(x))), x, top, ONE
        shifted = tame(x) - tame([top])[0]
        shifted[x == -mp.inf] = -mp.inf if top == top else top
        total = self.total(exp(shifted))
        log_total = roughly(mp.log)(total)
        condition = 1 + max((-v for v in shifted if v > -2000), default=0) / 8
        return exp(shifted) / total, shifted - log_total, top + log_total, condition

    def _unexplained(self, chance, y, condition):
        others = self.total(abs(y)) - abs(y)
        size = abs(y) * (1 - chance) + chance * others
        return Near(y - chance * self.total(y), size * condition)

    def softmax(self, x):
        chance, _, _, condition = self._softmax(x)
        slope = self._unexplained(chance, chance * self.dout, condition)
        return Near(chance, chance * condition), slope

    def log_softmax(self, x):
        chance, logs, _, condition = self._softmax(x)
        return Near(logs, logs * condition), self._unexplained(chance, self.dout, condition)

    old_log_softmax = log_softmax

    def logsumexp(self, x):
        chance, logs, out, condition = self._softmax(x)
        gradient = chance * self.dout
        return Near(out, largest(logs) * condition), Near(gradient, gradient * condition)

    def softmax_cross_entropy(self, labels, logits, label_smoothing=0):
        chance, logs, _, condition = self._softmax(logits)
        targets = labels * (1 - label_smoothing) + mp.mpf(label_smoothing) / self.size
        out = self._sum_of(-weigh(targets, logs)) if chance[0] == chance[0] else Near(mp.nan)
        by_labels = logs * (self.dout * (label_smoothing - 1))
        return (
            Near(out.value, out.size * condition),
            Near(by_labels, by_labels * condition),
            self._unexplained(chance, -targets * self.dout, condition),
        )

    def sparse_softmax_cross_entropy(self, logits, labels):
        out, _, gradient = self.softmax_cross_entropy(labels, logits)
        return out, gradient

    def kl_divergence(self, labels, logits):
        cross, by_labels, by_logits = self.softmax_cross_entropy(labels, logits)
        own, slope = self.entropy(labels)
        by_labels_value = by_labels.value - slope.value
        impossible = (labels == 0) & (abs(by_labels.value) > VAST / 2)
        by_labels_value[impossible] = mp.inf * self.dout
        size = abs(by_labels.size) + abs(slope.value) + abs(self.dout)
        return (
            Near(cross.value - own.value, cross.size + own.size),
            Near(by_labels_value, size),
            by_logits,
        )
