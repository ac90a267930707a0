"""The ops under test, each with the attrs worth trying."""

import inspect
from typing import NamedTuple

from catalogue.elementwise.definitions import DEFINITIONS, LOSSES
from opmill import ops

USUAL_ATTRS = {
    "leaky_relu": [{"alpha": 0.01}, {"alpha": 0}],
    "elu": [{"alpha": 1.5}],
    "huber_loss": [{"delta": 1.5}],
    "pinball_loss": [{"quantile": 0.9}],
    "expectile_loss": [{"expectile": 0.2}],
    "pseudo_huber_loss": [{"delta": 1.5}],
    "cauchy_loss": [{"scale": 1.5}],
    "log_loss": [{"epsilon": 1e-7}, {"epsilon": 0}],
    "sigmoid_cross_entropy": [{"label_smoothing": 0}, {"label_smoothing": 0.1}],
    "sigmoid_focal_loss": [
        {"gamma": 2, "alpha": 0.25},
        {"gamma": 0.5, "alpha": 0.75},
        {"gamma": 0, "alpha": 0.5},
    ],
    "tweedie_loss": [{"power": 1.25}],
    "negative_binomial_loss": [{"dispersion": 0.25}],
}

EXTREME_ATTRS = {
    "pinball_loss": [{"quantile": 1}],
    "pseudo_huber_loss": [{"delta": 1e12}, {"delta": 1e-12}],
    "cauchy_loss": [{"scale": 1e12}, {"scale": 1e-12}],
    "tweedie_loss": [{"power": 1.999}],
    "negative_binomial_loss": [{"dispersion": 1e-12}, {"dispersion": 1000}],
}


class Case(NamedTuple):
    name: str
    attrs: dict

    def __str__(self):
        return "-".join([self.name, *(f"{key}={value}" for key, value in self.attrs.items())])

    @property
    def op(self):
        return getattr(ops, self.name)

    @property
    def is_loss(self):
        return self.name in LOSSES

    @property
    def inputs(self):
        parameters = inspect.signature(self.op).parameters.values()
        positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
        return [name for name in positional if name != "weights"]

    @property
    def differentiable(self):
        return tuple(name for name in self.inputs if name != "condition")

    @property
    def scores(self):
        """The input that derivatives are taken by, unless told otherwise."""
        return next(name for name in ("predictions", "logits", "x") if name in self.inputs)


CASES = [Case(name, attrs) for name in DEFINITIONS for attrs in USUAL_ATTRS.get(name, [{}])]
EXTREME_CASES = [Case(name, attrs) for name, each in EXTREME_ATTRS.items() for attrs in each]
