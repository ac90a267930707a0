"""Weighted gradients and Hessians against scikit-learn's losses."""

import numpy as np
import pytest
from sklearn._loss import loss as losses

import opmill
from opmill import ops

SIZE = 300


def reals(rng):
    return rng.normal(0, 2, SIZE)


def counts(rng):
    return rng.poisson(2, SIZE).astype(float)


def amounts(rng):
    return rng.gamma(2, 1, SIZE)


def classes(rng):
    return rng.integers(0, 2, SIZE).astype(float)


# An op, its attrs, its labels, scikit-learn's loss, and the op as a multiple of that loss.
SMOOTH = [
    ("mean_squared_error", {}, reals, losses.HalfSquaredError(), 2),
    ("huber_loss", {"delta": 1.5}, reals, losses.HuberLoss(delta=1.5), 1),
    ("log_poisson", {}, counts, losses.HalfPoissonLoss(), 1),
    ("gamma_loss", {}, amounts, losses.HalfGammaLoss(), 1),
    ("tweedie_loss", {"power": 1.3}, counts, losses.HalfTweedieLoss(power=1.3), 1),
    ("sigmoid_cross_entropy", {}, classes, losses.HalfBinomialLoss(), 1),
    ("sigmoid_focal_loss", {"gamma": 0, "alpha": 0.5}, classes, losses.HalfBinomialLoss(), 0.5),
]

# scikit-learn gives these a Hessian of 1, not their true 0.
KINKED = [
    ("absolute_difference", {}, reals, losses.AbsoluteError(), 1),
    ("pinball_loss", {"quantile": 0.8}, reals, losses.PinballLoss(quantile=0.8), 1),
]


@pytest.mark.parametrize("entry", SMOOTH + KINKED, ids=lambda entry: entry[0])
def test_value_gradient_and_hessian_agree(entry):
    name, attrs, draw_labels, loss, multiple = entry
    rng = np.random.default_rng(0)
    labels, scores, weights = draw_labels(rng), reals(rng), rng.choice([0, 0.5, 3.0], SIZE)
    scores[:30] = 0
    op = getattr(ops, name)

    value = op(labels, scores, weights, reduction="none", **attrs)
    gradient, hessian = opmill.grad_and_hess(op)(labels, scores, weights, **attrs)

    wanted_gradient, wanted_hessian = loss.gradient_hessian(labels, scores, multiple * weights)
    close = {"rtol": 1e-12, "atol": 1e-14}
    np.testing.assert_allclose(value, loss.loss(labels, scores, multiple * weights), **close)
    np.testing.assert_allclose(gradient, wanted_gradient, **close)
    np.testing.assert_allclose(hessian, wanted_hessian if entry in SMOOTH else 0, **close)
