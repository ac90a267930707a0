"""Training with the real libraries."""

import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.base import clone
from sklearn.metrics import average_precision_score, log_loss

from opmill import ops
from opmill.boosting import Objective

ROUNDS, CLASSES, STEP = 8, 3, 0.7
LIGHTGBM = {"verbose": -1, "n_jobs": 1, "num_leaves": 7, "boost_from_average": False}
XGBOOST = {"n_jobs": 1, "max_depth": 3}

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4))
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2] / 2
NOISY = SIGNAL + rng.normal(size=len(X)) / 2
WEIGHTS = rng.uniform(0.2, 3, len(X))
LABELS = {
    "sigmoid_cross_entropy": (NOISY > 0).astype(int),
    "log_poisson": rng.poisson(np.exp(SIGNAL / 2)),
    "sparse_softmax_cross_entropy": np.digitize(NOISY, [-0.5, 0.7]),
}
LIGHTGBM_BUILT_INS = {
    "sigmoid_cross_entropy": ("binary", 1),
    "log_poisson": ("poisson", np.exp(STEP)),
    "sparse_softmax_cross_entropy": ("multiclass", CLASSES / (CLASSES - 1)),
}
XGBOOST_BUILT_INS = {
    "sigmoid_cross_entropy": ("binary:logistic", 1),
    "log_poisson": ("count:poisson", np.exp(STEP)),
    "sparse_softmax_cross_entropy": ("multi:softprob", 2),
}


def class_count(start):
    return {"num_class": start.shape[1]} if start.ndim == 2 else {}


def lightgbm_native(objective, labels, weights, start):
    params = {"objective": getattr(objective, "lightgbm", objective), **class_count(start)}
    data = lightgbm.Dataset(X, labels, weight=weights, init_score=start)
    return lightgbm.train(LIGHTGBM | params, data, ROUNDS).predict(X, raw_score=True) + start


def lightgbm_sklearn(objective, labels, weights, start):
    kind = lightgbm.LGBMClassifier if start.ndim == 2 else lightgbm.LGBMRegressor
    model = clone(kind(objective=objective, n_estimators=ROUNDS, **LIGHTGBM))
    model.fit(X, labels, sample_weight=weights, init_score=start)
    return pickle.loads(pickle.dumps(model)).predict(X, raw_score=True) + start


def xgboost_native(objective, labels, weights, start):
    data = xgboost.DMatrix(X, labels, weight=weights, base_margin=start)
    params = XGBOOST | {"max_delta_step": STEP, **class_count(start)}
    if isinstance(objective, str):
        model = xgboost.train(params | {"objective": objective}, data, ROUNDS)
    else:
        model = xgboost.train(params, data, ROUNDS, obj=objective.xgboost)
    return model.predict(data, output_margin=True)


def xgboost_sklearn(objective, labels, weights, start):
    kind = xgboost.XGBClassifier if start.ndim == 2 else xgboost.XGBRegressor
    model = clone(kind(objective=objective, n_estimators=ROUNDS, max_delta_step=STEP, **XGBOOST))
    model.fit(X, labels, sample_weight=weights, base_margin=start)
    return pickle.loads(pickle.dumps(model)).predict(X, output_margin=True, base_margin=start)


def start_for(objective, labels, weights=None):
    constant = objective.init_score(labels, weights)
    return np.full((len(labels), *np.shape(constant)), constant)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("name", LABELS)
@pytest.mark.parametrize(
    ("train", "built_ins"),
    [
        (lightgbm_native, LIGHTGBM_BUILT_INS),
        (lightgbm_sklearn, LIGHTGBM_BUILT_INS),
        (xgboost_native, XGBOOST_BUILT_INS),
        (xgboost_sklearn, XGBOOST_BUILT_INS),
    ],
)
def test_it_matches_the_built_in_objective(train, built_ins, name, op, weights):
    built_in, scale = built_ins[name]
    objective, labels = Objective(op, hessian_scale=scale), LABELS[name]
    start = start_for(objective, labels, weights)
    ours, theirs = (train(each, labels, weights, start) for each in (objective, built_in))
    assert np.abs(theirs - start).max() > 0.3
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("train", [lightgbm_native, xgboost_native])
@pytest.mark.parametrize(
    "name", ["pinball_loss", "huber_loss", "cauchy_loss", "hinge_loss", "squared_hinge_loss"]
)
def test_losses_with_zero_or_negative_hessians_train(train, name, op):
    objective, labels = Objective(op), NOISY > 0 if "hinge" in name else NOISY
    start = start_for(objective, labels)
    scores = train(objective, labels, None, start)
    assert objective.loss(labels, scores) < 0.85 * objective.loss(labels, start)


def test_focal_loss_recovers_from_a_poor_start():
    labels, objective = NOISY > 1.5, Objective(ops.sigmoid_focal_loss)
    start = np.full(len(X), -4.0)
    assert Objective(ops.sigmoid_focal_loss, hessian_policy="exact")(labels, start)[1].min() < 0
    scores = lightgbm_native(objective, labels, None, start)
    assert average_precision_score(labels, scores) > 0.7


def test_xgboost_with_several_targets():
    targets, objective = np.stack([NOISY, X[:, 3]], axis=1), Objective(ops.pseudo_huber_loss)
    ours, theirs = (
        xgboost.XGBRegressor(objective=each, n_estimators=ROUNDS, base_score=0, **XGBOOST)
        .fit(X, targets, sample_weight=WEIGHTS)
        .predict(X)
        for each in (objective, "reg:pseudohubererror")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def lightgbm_native_history(objective, labels, weights):
    data, history = lightgbm.Dataset(X, labels, weight=weights), {}
    params = LIGHTGBM | {"objective": objective.lightgbm, "num_class": CLASSES}
    record = [lightgbm.record_evaluation(history), lightgbm.early_stopping(2, verbose=False)]
    watched = [lightgbm.Dataset(X, labels, weight=weights, reference=data)]
    feval = objective.lightgbm_metric
    model = lightgbm.train(params, data, ROUNDS, watched, feval=feval, callbacks=record)
    return history["valid_0"], model.predict(X)


def lightgbm_sklearn_history(objective, labels, weights):
    model = lightgbm.LGBMClassifier(objective=objective, n_estimators=ROUNDS, **LIGHTGBM)
    watched = {"eval_X": X.copy(), "eval_y": labels, "eval_sample_weight": [weights]}
    model.fit(X, labels, weights, eval_metric=objective.lightgbm_sklearn_metric, **watched)
    return model.evals_result_["valid_0"], model.predict(X, raw_score=True)


def xgboost_native_history(objective, labels, weights):
    data, history = xgboost.DMatrix(X, labels, weight=weights), {}
    params = XGBOOST | {"num_class": CLASSES, "disable_default_eval_metric": True}
    watched = {"evals": [(data, "train")], "evals_result": history, "early_stopping_rounds": 2}
    custom = {"obj": objective.xgboost, "custom_metric": objective.xgboost_metric}
    model = xgboost.train(params, data, ROUNDS, **watched, **custom)
    return history["train"], model.predict(data, output_margin=True)


def xgboost_sklearn_history(objective, labels, weights):
    custom = {"objective": objective, "eval_metric": objective.loss, "early_stopping_rounds": 2}
    model = clone(xgboost.XGBClassifier(n_estimators=ROUNDS, **custom, **XGBOOST))
    watched = {"eval_set": [(X, labels)], "sample_weight_eval_set": [weights]}
    model.fit(X, labels, sample_weight=weights, **watched)
    return model.evals_result_["validation_0"], model.predict(X, output_margin=True)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    "train",
    [
        lightgbm_native_history,
        lightgbm_sklearn_history,
        xgboost_native_history,
        xgboost_sklearn_history,
    ],
)
def test_the_loss_is_a_metric_to_minimise(train, weights):
    labels = LABELS["sparse_softmax_cross_entropy"]
    history, scores = train(Objective(ops.softmax_cross_entropy), labels, weights)
    odds = np.exp(scores.astype(float))
    expected = log_loss(labels, odds / odds.sum(axis=1, keepdims=True), sample_weight=weights)
    assert len(history["loss"]) == ROUNDS
    assert history["loss"][-1] == pytest.approx(expected, abs=2e-6)
