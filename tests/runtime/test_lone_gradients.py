"""A loss that is dear to work out is left out of a call that wants only its gradient."""

import numpy as np
import pytest

import opmill
from opmill import ops

RNG = np.random.default_rng(0)
LABELS, SCORES, WEIGHTS = RNG.uniform(0.1, 0.9, (3, 70, 300))
REDUCTIONS = ["sum", "mean", "mean_by_weight", "mean_by_nonzero_weight_count"]
DEAR = [ops.log_loss, ops.kl_divergence, ops.sigmoid_cross_entropy]


def weights_for(loss, masked):
    weights = WEIGHTS.copy()
    weights[:masked] = 0
    return weights[:, 0] if loss is ops.kl_divergence else weights


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("loss", DEAR, ids=lambda loss: loss.__name__)
def test_the_gradient_follows_a_divisor_that_changes(loss, reduction):
    alone, both = opmill.grad(loss), opmill.value_and_grad(loss)
    # The two kernels of a row loss add up its rows in different orders.
    slack = 8 * np.finfo(float).eps if loss is ops.kl_divergence else 0
    for masked in (0, 0, 0, 9, 9, 9, 70, 3):
        arguments = LABELS, SCORES, weights_for(loss, masked)
        found = alone(*arguments, reduction=reduction)
        halved = opmill.vjp(loss, *arguments, reduction=reduction)[1](0.5)
        value, expected = both(*arguments, reduction=reduction)
        assert value == pytest.approx(loss(*arguments, reduction=reduction), rel=1e-14)
        np.testing.assert_allclose(found, expected, rtol=0, atol=slack * np.abs(expected).max())
        np.testing.assert_array_equal(2 * halved, found)


@pytest.mark.parametrize("loss", [ops.sigmoid_cross_entropy, ops.cauchy_loss, ops.gamma_loss])
def test_a_call_without_weights_has_one_gradient_however_it_is_asked_for(loss):
    scores, both = SCORES.copy(), opmill.value_and_grad(loss)
    scores[0, :4] = np.nan, np.inf, -np.inf, -800
    # An overflow widens its whole tile, and the weighted kernel's tiles may end elsewhere.
    for given in ((LABELS, SCORES), (LABELS[0], scores[0])):
        np.testing.assert_array_equal(both(*given)[1], both(*given, 1.0)[1])
    for given in ((LABELS, SCORES), (LABELS[0], scores[0]), (LABELS, scores)):
        value, found = both(*given)
        assert np.isnan(value) == (given[1] is not SCORES)
        np.testing.assert_array_equal(found, opmill.grad(loss)(*given))
        assert not opmill.vjp(loss, *given)[1](0.0).any()


@pytest.mark.parametrize("shape", [(), (300,), (70, 300)])
def test_a_gradient_alone_still_checks_the_inputs(shape):
    variance = np.full(shape, 2.0)
    derivative = opmill.grad(ops.gaussian_nll)
    for _ in range(2):
        found = derivative(LABELS, SCORES, variance, reduction="sum")
        np.testing.assert_array_equal(found, (SCORES - LABELS) / 2)
        with pytest.raises(ValueError, match="variance > 0"):
            derivative(LABELS, SCORES, -variance, reduction="sum")
