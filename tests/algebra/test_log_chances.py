"""Sums of a weighted log-softmax, which are taken in two parts."""

import numpy as np
import pytest

from opmill_codegen.algebra.graph import Level
from opmill_codegen.checking.frame import frame_of
from spec_helpers import count, kernel_of, load_op, sweeps_of

PARTED = [
    "-sum(w * log_softmax(x))",
    "sum(-log_softmax(x / 3) * abs(w))",
    "sum(-(w * log_softmax(x)))",
    "sum(weigh(w, log_softmax(x)))",
    "sum((w > 0) * log_softmax(x))",
    "mean(log_softmax(x)) + sum(w)",
    "sum(w * (x - max(x) - log(sum(exp(x - max(x))))))",
    "sum(w * log(exp(x) / sum(exp(x))))",
]


def load(forward, *lines):
    return load_op(forward, "axis: -1", *lines, inputs="{x: float, w: numeric}", catalogue=True)


def parted_and_whole(forward, x, w):
    op = load(forward)
    frame = frame_of(op, {"x": x, "w": w}, "default")
    nodes = (kernel_of(op, "value").outputs[0].node, op.forward)
    return [frame.evaluate(node, Level.ROW) for node in nodes]


@pytest.mark.parametrize("forward", PARTED)
def test_the_parts_spare_a_sweep_and_keep_every_edge(forward):
    assert sweeps_of(load(forward)) == 2
    rng = np.random.default_rng(0)
    x = rng.choice([-np.inf, -800, -40, -1, 0, 0, 1, 2, 1e9, np.inf, np.nan], (3000, 3))
    w = rng.choice([0, 0, 1e-9, 0.5, 1, 3, np.nan], x.shape)
    np.testing.assert_allclose(*parted_and_whole(forward, x, w), rtol=1e-14)


@pytest.mark.parametrize("weight", [np.inf, -np.inf])
def test_an_infinite_weight_on_the_top_element_gives_an_infinity(weight):
    x, w = np.array([[2.0, 1.0]]), np.array([[weight, 1.0]])
    parted, whole = parted_and_whole(PARTED[0], x, w)
    assert parted == whole == weight


@pytest.mark.parametrize(
    ("forward", "sweeps"),
    [
        ("sum(w * (x - mean(x)))", 2),
        ("sum(w * (x - log(sum(exp(x)))))", 2),
        ("sum(w * (x - max(x) - log(mean(exp(x - max(x))))))", 3),
        ("sum(softmax(w) * log_softmax(x))", 3),
    ],
)
def test_other_differences_stay_whole(forward, sweeps):
    op = load(forward)
    assert kernel_of(op, "value").outputs[0].node is op.forward
    assert sweeps_of(op) == sweeps


def test_the_loss_adds_only_one_sum_to_its_gradient():
    op = load(PARTED[0], "loss: true")
    fused = kernel_of(op, "grad:x")
    assert count("sum", *fused.roots()) == count("sum", fused.outputs[0].node) + 1
