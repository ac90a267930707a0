"""Each op as PyTorch has it, or as the nearest thing that it has."""

import math

import torch
from torch import distributions
from torch.nn import functional

_SAME_NAME = {
    torch: "add subtract multiply divide maximum minimum logaddexp xlogy negative abs sign square "
    "sqrt rsqrt reciprocal clip where exp expm1 log log1p sin cos tanh erf erfc lgamma sigmoid",
    torch.special: "log_ndtr",
    functional: "relu relu6 selu elu gelu silu mish softplus softsign",
}


def _cross_entropy(labels, logits, **options):
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none", **options)


def _weighted_cross_entropy(targets, logits, pos_weight):
    positive, negative = functional.logsigmoid(logits), functional.logsigmoid(-logits)
    return -pos_weight * targets * positive - (1 - targets) * negative


def _focal(labels, logits, gamma, alpha):
    right = torch.lerp(torch.sigmoid(-logits), torch.sigmoid(logits), labels)
    balance = 1 - alpha + (2 * alpha - 1) * labels
    return balance * (1 - right) ** gamma * _cross_entropy(labels, logits)


def _hinge(labels, predictions):
    return functional.relu(1 - (2 * labels - 1) * predictions)


def _digamma(x):
    # PyTorch's gradient has only 9 digits for small x.
    if (x <= 0).any():
        return torch.digamma(x)
    steps = torch.arange(40)
    return torch.digamma(x + len(steps)) - (1 / (x[..., None] + steps)).sum(-1)


def _poisson(labels, predictions, full=False):
    return functional.poisson_nll_loss(predictions, labels, full=full, reduction="none")


def _poisson_full(labels, predictions):
    # PyTorch's gradient is NaN at a label of 0.
    full = _poisson(labels.clamp(min=1), predictions, full=True)
    return torch.where(labels > 1, full, _poisson(labels, predictions))


def _negative_binomial(labels, predictions, dispersion):
    shape = torch.tensor(1 / dispersion, dtype=torch.float64)
    logits = predictions + math.log(dispersion)
    counts = distributions.NegativeBinomial(shape, logits=logits, validate_args=False)
    return -counts.log_prob(labels)


def _cauchy(labels, predictions, scale):
    surprise = -distributions.Cauchy(predictions, scale).log_prob(labels)
    return scale**2 / 2 * (surprise - math.log(math.pi * scale))


def _tweedie(labels, predictions, power):
    mean = predictions.exp()
    return mean ** (2 - power) / (2 - power) - labels * mean ** (1 - power) / (1 - power)


COUNTERPARTS = {
    **{name: getattr(home, name) for home, names in _SAME_NAME.items() for name in names.split()},
    "power": torch.pow,
    "digamma": _digamma,
    "identity": torch.clone,
    "squared_difference": lambda x, y: (x - y).square(),
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "log_sigmoid": functional.logsigmoid,
    "hard_tanh": functional.hardtanh,
    "leaky_relu": lambda x, alpha: functional.leaky_relu(x, alpha),
    "l2_loss": lambda x: x.square() / 2,
    "absolute_difference": lambda y, p: functional.l1_loss(p, y, reduction="none"),
    "mean_squared_error": lambda y, p: functional.mse_loss(p, y, reduction="none"),
    "huber_loss": lambda y, p, delta: functional.huber_loss(p, y, "none", float(delta)),
    "pinball_loss": lambda y, p, quantile: quantile * (y - p) + functional.relu(p - y),
    "expectile_loss": lambda y, p, expectile: (expectile - (y < p).double()).abs() * (y - p) ** 2,
    "pseudo_huber_loss": lambda y, p, delta: delta * ((delta**2 + (y - p) ** 2).sqrt() - delta),
    "log_cosh_loss": lambda y, p: (y - p).cosh().log(),
    "cauchy_loss": _cauchy,
    "gaussian_nll": lambda y, p, v: functional.gaussian_nll_loss(
        p, y, v.expand_as(p), reduction="none"
    ),
    "hinge_loss": _hinge,
    "squared_hinge_loss": lambda y, p: _hinge(y, p).square(),
    "log_loss": lambda y, p, epsilon: (
        -torch.xlogy(y, p + epsilon) - torch.xlogy(1 - y, 1 - p + epsilon)
    ),
    "sigmoid_cross_entropy": lambda y, x, label_smoothing: _cross_entropy(
        y + label_smoothing * (0.5 - y), x
    ),
    "weighted_cross_entropy_with_logits": _weighted_cross_entropy,
    "sigmoid_focal_loss": _focal,
    "log_poisson": _poisson,
    "log_poisson_full": _poisson_full,
    "gamma_loss": lambda y, p: -distributions.Exponential((-p).exp()).log_prob(y),
    "tweedie_loss": _tweedie,
    "negative_binomial_loss": _negative_binomial,
}
