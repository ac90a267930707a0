"""A traced loss guesses its upstream gradient, and no guess shows in a result."""

import numpy as np
import pytest

import opmill
from opmill import ops
from opmill._call import Call

RANDOM = np.random.default_rng(0)
LABELS, SCORES, WEIGHTS = RANDOM.uniform(0, 1, (3, 50, 41)).astype(np.float32)
LOSSES = {
    "plain": lambda scores: ops.huber_loss(LABELS, scores),
    "weighted": lambda scores: ops.sigmoid_cross_entropy(LABELS, scores, WEIGHTS),
    "rows": lambda scores: ops.softmax_cross_entropy(LABELS, scores),
    "twice": lambda scores: ops.l2_loss(scores) + 3 * ops.l2_loss(scores),
    "as labels too": lambda scores: ops.mean_squared_error(scores * scores, scores),
}


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_results_do_not_depend_on_earlier_upstream_gradients(loss):
    def results(upstream):
        value, pullback = opmill.vjp(loss, SCORES)
        return value, pullback(upstream)

    upstreams = [1.0, 0.25, 0.0, 1e35, 1e-35, np.nan, np.inf, -3.0]
    expected = [results(upstream) for upstream in upstreams]
    for place in RANDOM.integers(len(upstreams), size=100):
        np.testing.assert_equal(results(upstreams[place]), expected[place])
    opmill.check_grad(loss, SCORES)


def test_a_steady_factor_needs_no_second_pass(monkeypatch):
    slope = opmill.grad(lambda scores: ops.l2_loss(scores) / 4)
    slope(SCORES)
    passes, gradient = [], Call.gradient

    def counted(call, index, upstream):
        passes.append(call.plan.signature.name)
        return gradient(call, index, upstream)

    monkeypatch.setattr(Call, "gradient", counted)
    np.testing.assert_array_equal(slope(SCORES), SCORES / 4)
    assert passes == ["divide"]


def test_a_pullback_gives_a_fresh_gradient_each_time():
    for _ in range(2):
        _, pullback = opmill.vjp(lambda scores: ops.l2_loss(scores), SCORES)
        pullback(1.0).fill(0)
        np.testing.assert_array_equal(pullback(1.0), SCORES)
