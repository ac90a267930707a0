"""Each op without an axis as a textbook writes it, for SymPy to differentiate.

A kink has a piece of its own, whose slope is the one that opmill promises there.
"""

import sympy as sp
from sympy import Piecewise, erfc, exp, log, pi, sqrt, tanh

x, y, low, high, condition = sp.symbols("x y low high condition", real=True)
labels, targets, predictions, logits = sp.symbols("labels targets predictions logits", real=True)
pos_weight, variance = sp.symbols("pos_weight variance", real=True)
alpha, gamma, delta, epsilon, scale = sp.symbols("alpha gamma delta epsilon scale", real=True)
quantile, expectile, power = sp.symbols("quantile expectile power", real=True)
dispersion, label_smoothing = sp.symbols("dispersion label_smoothing", real=True)


def choose(test, if_true, if_false):
    return Piecewise((if_true, test), (if_false, True))


def size(value):
    return Piecewise((value, value > 0), (-value, value < 0), (0, True))


def sigmoid(value):
    return 1 / (1 + exp(-value))


def softplus(value):
    return log(1 + exp(value))


class normal_cdf(sp.Function):
    """SymPy would rewrite erfc(-x) as 2 - erfc(x), and so lose the tail."""

    def fdiff(self, argindex=1):
        return exp(-(self.args[0] ** 2) / 2) / sqrt(2 * pi)


class raised(sp.Function):
    """A power that is not left to mpmath, which would multiply a huge exponent out."""

    def fdiff(self, argindex=1):
        base, exponent = self.args
        return exponent * raised(base, exponent - 1) if argindex == 1 else self * log(base)


def cross_entropy(positive, negative):
    return positive * softplus(-logits) + negative * softplus(logits)


def negative_binomial():
    shape, mean = 1 / dispersion, exp(predictions)
    ways = sp.loggamma(labels + shape) - sp.loggamma(shape) - sp.loggamma(labels + 1)
    return shape * log(1 + mean / shape) + labels * log(1 + shape / mean) - ways


def focal():
    wrong = labels * sigmoid(-logits) + (1 - labels) * sigmoid(logits)
    balance = alpha * labels + (1 - alpha) * (1 - labels)
    return balance * wrong**gamma * cross_entropy(labels, 1 - labels)


SELU_SCALE = sp.Rational("1.0507009873554804934193349852946")
SELU_ALPHA = sp.Rational("1.6732632423543772848170429916717")
error = predictions - labels
shortfall = 1 - (2 * labels - 1) * predictions
smoothed = labels * (1 - label_smoothing) + label_smoothing / 2
poisson = exp(predictions) - labels * predictions
stirling = labels * log(labels) - labels + log(2 * pi * labels) / 2

FUNCTIONS = {
    "add": x + y,
    "subtract": x - y,
    "multiply": x * y,
    "divide": x / y,
    "power": raised(x, y),
    "maximum": Piecewise((x, x > y), (y, x < y), ((x + y) / 2, True)),
    "minimum": Piecewise((x, x < y), (y, x > y), ((x + y) / 2, True)),
    "logaddexp": log(exp(x) + exp(y)),
    "xlogy": x * log(y),
    "squared_difference": (x - y) ** 2,
    "negative": -x,
    "abs": size(x),
    "sign": Piecewise((1, x > 0), (-1, x < 0), (0, True)),
    "square": x**2,
    "sqrt": sqrt(x),
    "rsqrt": 1 / sqrt(x),
    "reciprocal": 1 / x,
    "identity": x,
    "clip": Piecewise((high, (x > high) | (low > high)), (low, x < low), (x, True)),
    "where": choose(condition > 0, x, y),
    "exp": exp(x),
    "expm1": exp(x) - 1,
    "log": log(x),
    "log1p": log(1 + x),
    "sin": sp.sin(x),
    "cos": sp.cos(x),
    "tanh": tanh(x),
    "erf": sp.erf(x),
    "erfc": erfc(x),
    "log_ndtr": log(normal_cdf(x)),
    "lgamma": sp.loggamma(x),
    "digamma": sp.polygamma(0, x),
}

ACTIVATIONS = {
    "relu": choose(x > 0, x, 0),
    "relu6": Piecewise((0, x <= 0), (6, x >= 6), (x, True)),
    "hard_tanh": Piecewise((-1, x <= -1), (1, x >= 1), (x, True)),
    "leaky_relu": choose(x > 0, x, alpha * x),
    "elu": choose(x > 0, x, alpha * (exp(x) - 1)),
    "selu": SELU_SCALE * choose(x > 0, x, SELU_ALPHA * (exp(x) - 1)),
    "gelu": x * normal_cdf(x),
    "gelu_tanh": x * sigmoid(2 * sqrt(2 / pi) * (x + sp.Rational("0.044715") * x**3)),
    "silu": x * sigmoid(x),
    "mish": x * tanh(softplus(x)),
    "softplus": softplus(x),
    "softsign": x / (1 + size(x)),
    "sigmoid": sigmoid(x),
    "log_sigmoid": log(sigmoid(x)),
}

LOSSES = {
    "l2_loss": x**2 / 2,
    "absolute_difference": size(error),
    "mean_squared_error": error**2,
    "huber_loss": choose(error**2 <= delta**2, error**2 / 2, delta * size(error) - delta**2 / 2),
    "pinball_loss": choose(error <= 0, -quantile, 1 - quantile) * error,
    "expectile_loss": choose(error <= 0, expectile, 1 - expectile) * error**2,
    "pseudo_huber_loss": delta**2 * (sqrt(1 + (error / delta) ** 2) - 1),
    "log_cosh_loss": log((exp(error) + exp(-error)) / 2),
    "cauchy_loss": scale**2 / 2 * log(1 + (error / scale) ** 2),
    "gaussian_nll": (log(variance) + error**2 / variance) / 2,
    "hinge_loss": choose(shortfall > 0, shortfall, 0),
    "squared_hinge_loss": choose(shortfall > 0, shortfall**2, 0),
    "log_loss": -labels * log(predictions + epsilon)
    - (1 - labels) * log(1 - predictions + epsilon),
    "sigmoid_cross_entropy": cross_entropy(smoothed, 1 - smoothed),
    "weighted_cross_entropy_with_logits": cross_entropy(pos_weight * targets, 1 - targets),
    "sigmoid_focal_loss": focal(),
    "log_poisson": poisson,
    "log_poisson_full": poisson + choose(labels > 1, stirling, 0),
    "gamma_loss": predictions + labels * exp(-predictions),
    "tweedie_loss": exp((2 - power) * predictions) / (2 - power)
    - labels * exp((1 - power) * predictions) / (1 - power),
    "negative_binomial_loss": negative_binomial(),
}

DEFINITIONS = {**FUNCTIONS, **ACTIVATIONS, **LOSSES}
