"""Derived gradients, and the Hessians of the losses and of users' losses that call row ops."""

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn._loss.loss import HalfMultinomialLoss

import opmill
from catalogue.rows.listing import SPECS, VARIANTS, title
from opmill import ops
from opmill_codegen.algebra.graph import walk
from opmill_codegen.algebra.simplify import is_indicator
from opmill_codegen.checking.frame import frame_of
from opmill_codegen.checking.sampling import sample_arguments
from opmill_codegen.model import derived_gradient
from spec_helpers import load_op, value_at

LABELS = np.array([0.5, 0.125, 0, 0.25])
LOGITS = {
    "distinct": [0.3, -1.2, 2.0, 0.7],
    "all tied": [0.0, 0.0, 0.0, 0.0],
    "two tied": [1.5, -0.5, 1.5, 0.0],
    "confident": [6.0, 0.0, 0.0, -1.0],
}
CLASS_LOSSES = ("sparse_softmax_cross_entropy", "softmax_cross_entropy", "kl_divergence")


def cross_entropy(y, x):
    return -(y * x.log_softmax(0)).sum()


USERS_LOSSES = {
    "sum((softmax(logits) - labels) ** 2)": lambda y, x: (x.softmax(0) - y).square().sum(),
    "-sum(labels * log_softmax(logits))": cross_entropy,
    "-sum(labels * (1 - softmax(logits)) ** 2 * log_softmax(logits))": lambda y, x: cross_entropy(
        y * (1 - x.softmax(0)) ** 2, x
    ),
    "logsumexp(logits) ** 2 - sum(labels * logits)": lambda y, x: x.logsumexp(0) ** 2 - y @ x,
    "softmax_cross_entropy(labels, logits) ** 2": lambda y, x: cross_entropy(y, x) ** 2,
    "softmax_cross_entropy(labels, 2 * logits, label_smoothing=0.5)": lambda y, x: cross_entropy(
        y / 2 + 0.125, 2 * x
    ),
    "sparse_softmax_cross_entropy(logits, 0) ** 2": lambda y, x: x.log_softmax(0)[0] ** 2,
    "sparse_softmax_cross_entropy(logits, 1)": lambda y, x: -x.log_softmax(0)[1],
    "kl_divergence(labels, logits) ** 2": lambda y, x: (
        (cross_entropy(y, x) + y.xlogy(y).sum()) ** 2
    ),
    "entropy(softmax(logits))": lambda y, x: cross_entropy(x.softmax(0), x),
    "var(logits)": lambda y, x: x.var(correction=0),
    "std(logits - labels)": lambda y, x: (x - y).std(correction=0),
    "euclidean_distance(logits, labels)": lambda y, x: (x - y).square().sum().sqrt(),
    "cosine_similarity(logits + 3, labels)": lambda y, x: torch.cosine_similarity(x + 3, y, 0),
    "sum(labels * layer_norm(logits, epsilon=1))": lambda y, x: (
        y @ ((x - x.mean()) / (x.var(correction=0) + 1).sqrt())
    ),
}


def derivatives_by_torch(loss, logits):
    def of_logits(x):
        return loss(torch.tensor(LABELS), x)

    point = torch.tensor(logits, dtype=torch.float64)
    gradient = torch.autograd.functional.jacobian(of_logits, point)
    return gradient, torch.autograd.functional.hessian(of_logits, point).diagonal()


def load_loss(forward):
    inputs = "{labels: numeric, logits: float}"
    return load_op(forward, "loss: true", "axis: -1", inputs=inputs, catalogue=True)


@pytest.mark.parametrize("forward", USERS_LOSSES)
def test_a_users_loss_has_the_true_hessian(forward):
    spec = load_loss(forward)
    for kind, logits in LOGITS.items():
        frame = frame_of(spec, {"labels": LABELS, "logits": logits}, -1).having({"dout": 1.0})
        expected = derivatives_by_torch(USERS_LOSSES[forward], logits)
        for derivatives, wanted in zip((spec.gradients, spec.hessians), expected, strict=True):
            got = frame.evaluate(derivatives["logits"].formula, spec.inputs[1].node.level)
            np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-13, err_msg=kind)


@pytest.mark.parametrize(
    "forward", ["-sum(labels * log_softmax(logits))", "-log(sum(labels * softmax(logits)))"]
)
def test_a_derived_hessian_keeps_its_digits_at_a_confident_mistake(forward):
    spec, row = load_loss(forward), {"labels": [0, 1, 0], "logits": [40.0, 0, 1]}
    hessian = value_at(spec, spec.hessians["logits"].formula, **row)
    assert hessian[0] == pytest.approx(np.exp(-40) + np.exp(-39), rel=1e-14, abs=0)


def test_the_derived_hessian_of_a_cross_entropy_counts_no_ties():
    hessian = load_loss("-sum(labels * log_softmax(logits))").hessians["logits"].formula
    assert not any(node.kind == "sum" and is_indicator(node.args[0]) for node in walk([hessian]))


def class_derivatives(name, classes, logits, weights=None):
    is_sparse = name == "sparse_softmax_cross_entropy"
    labels = classes if is_sparse else np.eye(logits.shape[1])[classes]
    return opmill.grad_and_hess(getattr(ops, name))(labels=labels, logits=logits, weights=weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CLASS_LOSSES)
def test_the_multinomial_hessian_is_scikit_learns(name, dtype):
    rng = np.random.default_rng(0)
    logits = np.round(rng.normal(size=(300, 5))).astype(dtype)
    logits[:10] = 0
    classes, weights = rng.integers(5, size=300), rng.choice([0, 0.5, 2], 300)
    expected = HalfMultinomialLoss(n_classes=5).gradient_hessian(
        classes.astype(float), logits.astype(float), weights
    )
    got = class_derivatives(name, classes, logits, weights)
    np.testing.assert_allclose(got, expected, rtol=64 * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", CLASS_LOSSES)
def test_a_confident_row_keeps_its_curvature(name):
    logits = np.array([[30, 0, -np.inf], [-np.inf] * 3, [np.inf, 0, 1]], np.float32)
    _, hessian = class_derivatives(name, np.array([0, 1, 2]), logits)
    curvature = expit(30) * expit(-30)
    np.testing.assert_allclose(hessian, [[curvature, curvature, 0], [0] * 3, [0] * 3], rtol=1e-6)


def test_the_hessians_of_the_quadratic_and_linear_losses():
    labels, predictions = np.random.default_rng(0).normal(size=(2, 3, 5))
    _, hessian = opmill.grad_and_hess(ops.mean_pairwise_squared_error)(labels, predictions)
    np.testing.assert_allclose(hessian, 4 / 5)
    _, hessian = opmill.grad_and_hess(ops.cosine_distance)(labels, predictions)
    np.testing.assert_array_equal(hessian, 0)


@pytest.mark.parametrize(("name", "attrs"), VARIANTS, ids=title)
def test_written_gradients_are_those_of_the_forward_formula(name, attrs):
    spec, rng = SPECS[name], np.random.default_rng(0)
    attrs = {attr.name: attr.default for attr in spec.attrs} | attrs
    frame = frame_of(spec, sample_arguments(spec, (20, 3), (1,), rng, attrs), 1)
    frame = frame.having({"dout": rng.normal(size=frame.shape_at(spec.result_level))})
    for entry in spec.inputs:
        if entry.name in spec.gradients:
            written = spec.gradients[entry.name]
            assert written.written
            formulas = written.formula, derived_gradient(spec, entry.name)
            values = [frame.evaluate(formula, entry.node.level) for formula in formulas]
            np.testing.assert_allclose(*values, rtol=1e-10, atol=1e-12)
