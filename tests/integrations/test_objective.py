import copy
import pickle

import numpy as np
import pytest
from scipy.special import logit, softmax

from integrations.samples import CATALOGUE, draw
from opmill import ops
from opmill.boosting import Objective

rng = np.random.default_rng(1)
VALUES, WEIGHTS = rng.lognormal(size=101), rng.uniform(0.1, 2, 101)
CLASSES = rng.choice(4, 101, p=[0.6, 0.25, 0.1, 0.05]).astype(np.float32)
MEAN = np.average(VALUES, weights=WEIGHTS)
SHARES = np.bincount(CLASSES.astype(int), WEIGHTS) / WEIGHTS.sum()


@pytest.mark.parametrize(
    "name", [name for name, spec in CATALOGUE.items() if spec.loss and len(spec.inputs) > 1]
)
def test_every_loss_gives_its_own_derivatives(name, op):
    spec = CATALOGUE[name]
    inputs, options = draw(name, (6,) if spec.axis is None else (6, 3))
    scores, weights = inputs.pop(spec.scores[0]), inputs.pop("weights")
    labels = inputs.pop("labels" if "labels" in inputs else "targets").astype(float)
    objective = Objective(op, hessian_policy="exact", **inputs, **options)
    gradient, hessian = objective(labels, scores, weights)
    step = np.zeros_like(scores)
    step.flat[1] = 1e-5
    above, below = (
        np.array([objective.loss(labels, at, weights), objective(labels, at, weights)[0].flat[1]])
        for at in (scores + step, scores - step)
    )
    expected = (above - below) / 2e-5 * [weights.sum(), 1]
    assert [gradient.flat[1], hessian.flat[1]] == pytest.approx(expected, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "policy", "expected"),
    [
        ("cauchy_loss", "exact", [1, 0, -0.36, 0]),
        ("cauchy_loss", "absolute", [1, 2, 0.36, 0]),
        ("cauchy_loss", "unit", [1, 2, 3, 0]),
        ("pinball_loss", "absolute", [1, 2, 3, 0]),
        ("squared_hinge_loss", "absolute", [2, 4, 6, 0]),
    ],
)
def test_hessian_policies(name, op, policy, expected):
    objective = Objective(op, hessian_policy=policy, hessian_scale=10)
    _, hessian = objective([0, 0, 0, np.nan], [0, 1, 2, 3], [1, 2, 3, 0])
    assert hessian / 10 == pytest.approx(expected)


def test_negative_hessians_are_flipped_when_none_is_zero():
    labels, scores = np.zeros(50), np.linspace(-5, 5, 50)
    _, exact = Objective(ops.cauchy_loss, hessian_policy="exact")(labels, scores)
    assert exact.min() < 0 < exact.max()
    assert np.array_equal(Objective(ops.cauchy_loss)(labels, scores)[1], np.abs(exact))


def test_an_example_beyond_the_margin_gets_a_negligible_hessian():
    _, hessian = Objective(ops.hinge_loss)([1, 1], np.float32([0, 5]))
    assert hessian[0] == 1
    assert 0 < hessian[1] < 1e-15


def test_one_weight_may_have_any_rank():
    _, hessian = Objective(ops.huber_loss)([0.0], [5.0], [[2.0]])
    assert hessian.tolist() == [2]


def test_a_small_positive_hessian_is_left_alone():
    _, hessian = Objective(ops.sigmoid_cross_entropy)([1, 1], [-60, -np.inf])
    assert hessian.tolist() == pytest.approx([np.exp(-60), 1], rel=1e-14, abs=0)


def test_an_elementwise_loss_takes_one_class_against_the_rest():
    gradient, _ = Objective(ops.sigmoid_cross_entropy)([2.0, 0.0], np.zeros((2, 3)), [2, 4])
    assert gradient.tolist() == [[1, 1, -1], [-2, 2, 2]]


def test_a_users_inputs_are_matched_up(user_ops):
    loss = user_ops.two_floats_loss
    objective = Objective(loss, wrt="odds", price=3.0)
    for each in (objective, copy.deepcopy(objective), pickle.loads(pickle.dumps(objective))):
        assert each([1.0, 0.0], [1.0, 1.0])[0].tolist() == [-4, 2]
    assert objective.init_score([1.0, 0.0, 0.0]) == pytest.approx(1)
    assert repr(objective).startswith("Objective(two_floats_loss, price=3.0, ")
    with pytest.raises(ValueError, match="price has no Hessian"):
        Objective(loss, wrt="price", odds=1.0)
    with pytest.raises(ValueError, match="say with wrt="):
        Objective(loss, price=3.0)
    with pytest.raises(TypeError, match=r"any of \['clicked', 'price'\] could take the labels"):
        Objective(loss, wrt="odds")


@pytest.mark.parametrize(
    ("loss", "options", "error", "message"),
    [
        (np.exp, {}, TypeError, "is not a loss"),
        (ops.norm2, {}, TypeError, "norm2 is not a loss"),
        (ops.l2_loss, {}, TypeError, "no input is left for the labels"),
        (ops.huber_loss, {"detla": 2}, TypeError, "detla"),
        (ops.huber_loss, {"reduction": "sum"}, TypeError, "reduction is not an option"),
        (ops.gaussian_nll, {}, TypeError, "variance"),
        (ops.huber_loss, {"hessian_policy": "floor"}, ValueError, "must be one of"),
        (ops.huber_loss, {"hessian_scale": 0}, ValueError, "must be positive"),
    ],
)
def test_bad_objectives(loss, options, error, message):
    with pytest.raises(error, match=message):
        Objective(loss, **options)


@pytest.mark.parametrize(
    ("name", "labels", "scores", "message"),
    [
        ("sparse_softmax_cross_entropy", [0, 1.5], np.zeros((2, 3)), "example 1 is 1.5"),
        ("sparse_softmax_cross_entropy", [0, 3.0], np.zeros((2, 3)), "labels is 3"),
        ("softmax_cross_entropy", [0, 3.0], np.zeros((2, 3)), "whole number from 0 to 2"),
        ("softmax_cross_entropy", [0, 1], np.zeros(2), "Is num_class set"),
        ("mean_squared_error", [0, np.nan], np.zeros(2), "example 1 has gradient nan"),
        ("log_poisson", [0, 1], np.float32([0, 100]), "example 1 has gradient inf"),
    ],
)
def test_bad_data(name, op, labels, scores, message):
    with pytest.raises(ValueError, match=message):
        Objective(op)(labels, scores)


@pytest.mark.parametrize(
    ("name", "options", "labels", "expected"),
    [
        ("mean_squared_error", {}, VALUES * 1e12, MEAN * 1e12),
        ("gaussian_nll", {"variance": 2.0}, VALUES * -1e-12, MEAN * -1e-12),
        ("log_poisson", {}, VALUES * 1e4, np.log(MEAN * 1e4)),
        ("tweedie_loss", {"power": 1.2}, VALUES, np.log(MEAN)),
        ("sigmoid_cross_entropy", {}, CLASSES == 3, logit(SHARES[3])),
        ("log_loss", {"epsilon": 0}, CLASSES == 3, SHARES[3]),
        (
            "weighted_cross_entropy_with_logits",
            {"pos_weight": np.e},
            CLASSES == 3,
            logit(SHARES[3]) + 1,
        ),
        ("hinge_loss", {}, CLASSES == 3, -1),
        (
            "pinball_loss",
            {"quantile": 0.87},
            VALUES,
            np.quantile(VALUES, 0.87, weights=WEIGHTS, method="inverted_cdf"),
        ),
    ],
)
def test_the_best_constant(name, op, options, labels, expected):
    best = Objective(op, **options).init_score(labels, WEIGHTS)
    assert type(best) is float
    assert best == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("name", ["sparse_softmax_cross_entropy", "kl_divergence"])
def test_the_best_constant_for_each_class(name, op):
    assert softmax(Objective(op).init_score(CLASSES, WEIGHTS)) == pytest.approx(SHARES, abs=1e-7)
    with_absent = Objective(op).init_score(CLASSES, WEIGHTS, num_class=5)
    assert softmax(with_absent) == pytest.approx([*SHARES, 0], abs=1e-7)


def test_the_best_constant_for_each_column():
    best = Objective(ops.sigmoid_cross_entropy).init_score(CLASSES, WEIGHTS, num_class=4)
    assert best == pytest.approx(logit(SHARES))
    targets = np.stack([VALUES, 1 - 1e3 * VALUES], axis=1)
    assert Objective(ops.absolute_difference).init_score(targets) == pytest.approx(
        np.median(targets, axis=0)
    )


def test_several_scores_for_one_real_label(user_ops):
    objective = Objective(user_ops.normal_loss)
    best = objective.init_score(VALUES, num_class=2)
    assert best == pytest.approx([VALUES.mean(), np.log(VALUES.std())])
    with pytest.raises(ValueError, match="say with num_class="):
        objective.init_score(VALUES)


@pytest.mark.parametrize("scale", [1e-9, 1e8, 1e12])
def test_scores_whose_scales_lie_far_apart(user_ops, scale):
    labels = scale * np.array([0.7, 1, 1.3])
    best = Objective(user_ops.normal_loss).init_score(labels, num_class=2)
    assert best == pytest.approx([labels.mean(), np.log(labels.std())], rel=1e-5, abs=0)


def test_a_class_without_weight_keeps_its_column_as_in_a_booster():
    best = Objective(ops.sparse_softmax_cross_entropy).init_score([0, 1, 1, 2], [1, 1, 1, 0])
    assert softmax(best) == pytest.approx([1 / 3, 2 / 3, 0], abs=1e-7)


def test_the_deepest_valley_wins_and_masked_labels_are_ignored():
    labels, weights = [0, 0, 900, 900, 900, np.nan], [1, 1, 1, 1, 1, 0]
    assert Objective(ops.cauchy_loss).init_score(labels, weights) == pytest.approx(900, abs=0.01)


@pytest.mark.parametrize(("label", "best"), [(-3, 17), (90, 100)])
def test_a_steep_loss_is_followed_to_its_foot_or_its_edge(user_ops, label, best):
    assert Objective(user_ops.steep_loss).init_score([label]) == pytest.approx(best)


@pytest.mark.parametrize("name", ["gamma_loss", "log_poisson", "tweedie_loss"])
@pytest.mark.parametrize("scale", [1e-18, 1e18])
def test_a_log_link_finds_labels_of_any_size(name, op, scale):
    assert Objective(op).init_score([scale, 3 * scale]) == pytest.approx(np.log(2 * scale))


def test_labels_of_one_class_give_a_finite_start():
    assert -40 < Objective(ops.sigmoid_cross_entropy).init_score([0, 0]) < -30


@pytest.mark.parametrize(
    ("name", "labels", "weights", "message"),
    [
        ("huber_loss", [], None, "no example has any weight"),
        ("huber_loss", [1, 2], [0, 0], "no example has any weight"),
        ("huber_loss", [1, np.nan], None, "not finite"),
        ("cosine_distance", np.eye(2), None, "falls without end"),
        ("log_poisson", [-1, -1], None, "falls without end"),
    ],
)
def test_no_best_constant(name, op, labels, weights, message):
    with pytest.raises(ValueError, match=message):
        Objective(op).init_score(labels, weights)
