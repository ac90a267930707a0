"""The chain rule's guards against 0 * inf: their lean forms, and which are first left out."""

import itertools

import numpy as np
import pytest

from opmill_codegen.algebra.graph import apply, constant, walk
from opmill_codegen.lowering.guards import images_with_lean_guards
from opmill_codegen.lowering.layout import layouts_of
from random_specs import HELPERS, random_op
from spec_helpers import load_op, load_text, value_at

FOCAL = "(y * (1 - sigmoid(x)) + (1 - y) * sigmoid(x)) ** 1.3 * (softplus(x) - x * y)"
EDGES = [0.0, -0.0, 1.0, -0.7, 800.0, -800.0, np.inf, -np.inf, np.nan]
X, Y = np.array(list(itertools.product(EDGES, EDGES))).T


def load_loss(forward, *lines):
    return load_op(forward, "loss: true", *lines, inputs="{y: numeric, x: float}", catalogue=True)


def last_stage(op, kernel):
    (layout,) = [layout for layout in layouts_of(op) if layout.kernel.name == kernel]
    return layout.stages[-1], layout.hasty_products(layout.stages[-1])


def without_guards(root, products):
    images = {}
    for node in walk([root]):
        if args := [images[arg] for arg in node.args]:
            images[node] = apply("multiply" if node in products else node.kind, *args)
        else:
            images[node] = constant(1) if node.name == "weights" else node
    return images[root]


def test_lean_guards_change_no_value():
    op = load_loss(FOCAL)
    hessian = op.hessians["x"].formula
    lean = images_with_lean_guards([hessian], op.forward)[hessian]
    kinds = {node.kind for node in walk([lean])}
    assert "weigh_both" in kinds
    assert "isfinite" not in kinds
    np.testing.assert_array_equal(value_at(op, lean, x=X, y=Y), value_at(op, hessian, x=X, y=Y))


def test_a_logistic_function_and_its_complement_share_their_curvature():
    stage, _ = last_stage(load_loss(FOCAL), "hess:x")
    assert [node.kind for node in stage.computes].count("tanh") == 1


def test_a_bare_result_is_the_guarded_one_or_nan():
    ops = load_text(HELPERS + "".join(map(random_op, range(0, 60, 3)))).values()
    mended = 0
    for op in [load_loss(FOCAL), *(op for op in ops if op.loss)]:
        stage, products = last_stage(op, "hess:x")
        for output in stage.outputs.values():
            guarded, hasty = (
                value_at(op, without_guards(output, spared), x=X, y=Y) for spared in ((), products)
            )
            np.testing.assert_array_equal(np.where(np.isnan(hasty), guarded, hasty), guarded)
            mended += np.sum(np.isnan(hasty) & ~np.isnan(guarded))
    assert mended > 0


@pytest.mark.parametrize(
    "slope", ["{} > 0", "1 / {}", "maximum({}, 0)", "where({} < 1, x, y)", "copysign(x, {})"]
)
def test_a_guard_stays_where_its_nan_or_its_sign_could_be_lost(slope):
    guards = "weigh(x, weigh(y, weigh(x + 1, weigh(y + 1, x))))"
    lost, passed_on = (
        load_loss("x * y", f"grad: {{x: 'dout * ({form.format(guards)})'}}")
        for form in (slope, "{} / x")
    )
    assert not last_stage(lost, "grad:x")[1]
    assert len(last_stage(passed_on, "grad:x")[1]) == 4


def test_the_mask_and_the_guards_of_the_value_stay():
    op = load_loss(f"weigh(y, x) * {FOCAL}")
    stage, products = last_stage(op, "hess:x")
    assert products
    assert products.isdisjoint([*stage.outputs.values(), *walk([op.forward])])


@pytest.mark.parametrize(
    ("base", "is_hasty"),
    [("maximum(x, 0)", False), ("abs(y * x)", False), ("softplus(x)", True), ("y + x * x", True)],
)
def test_guards_stay_where_ordinary_data_would_need_them(base, is_hasty):
    _, products = last_stage(load_loss(f"(({base}) ** 1.5 - y) ** 2"), "hess:x")
    assert bool(products) == is_hasty


def test_a_lone_guard_is_not_worth_a_second_try():
    assert not last_stage(load_loss("y * log(x)"), "grad:x")[1]
