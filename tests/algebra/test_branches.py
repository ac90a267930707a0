"""The two branches of a `where` share a costly function, and no result changes."""

import random

import numpy as np
import pytest

from opmill_codegen.algebra.graph import walk
from opmill_codegen.lowering.branches import images_with_shared_branches
from spec_helpers import kernel_of, load_op, value_at

X, Y = (grid.ravel() for grid in np.meshgrid([-3, 0, 0.3, 2, np.inf, np.nan], [-1, 0, 0.6, 1]))


def op_of(forward, *lines):
    return load_op(forward, "attrs: {k: 1.7}", *lines, inputs="{x: float, y: numeric}")


def assert_same_results(op):
    roots = [op.forward, op.gradients["x"].formula, op.hessians["x"].formula]
    images = images_with_shared_branches(roots)
    for root in roots:
        np.testing.assert_array_equal(*(value_at(op, it, x=X, y=Y) for it in (root, images[root])))


@pytest.mark.parametrize(
    ("forward", "kind", "count"),
    [
        ("where(y == 1, log(x), log(1 - x))", "log", 1),
        ("where(y == 1, 1 / x, 1 / (1 - x))", "divide", 1),
        ("where(y == 1, (1 - x) ** k * log(x), x ** k * log(1 - x))", "power", 1),
        ("where(y > 0, exp(x), where(y < 0, exp(-x), exp(2 * x)))", "exp", 1),
        ("where(y > 0, log(exp(x) + 2), exp(log(x) * 2))", "exp", 1),
        ("where(y > 0, log(x), log(1 - x)) + log(x) ** 2", "log", 2),
        ("where(log(x) > y, log(x), log(1 - x))", "log", 2),
        ("where(y > 0, log(x), 0) + where(y < 1, 0, log(1 - x))", "log", 2),
        ("where(y > 0, x ** k, x ** (k + 1))", "power", 2),
        ("where(y > 0, exp(-abs(x)), exp(x))", "exp", 2),
    ],
)
def test_only_what_one_branch_alone_needs_is_shared(forward, kind, count):
    op = op_of(forward, "loss: true")
    fused = kernel_of(op, "grad:x")
    assert sum(node.kind == kind for node in walk(fused.totals)) == count
    assert_same_results(op)


def test_a_reduction_needs_all_its_elements():
    op = op_of("sum(where(y > 0, sum(log(x)), log(1 - x)))", "loss: true", "axis: -1")
    assert images_with_shared_branches([op.forward])[op.forward] is op.forward


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(["x", "(1 - x)", "(x + y)", "k * x"])
    choices = ["where(y > 0, {}, {})", "where(y > 0, {}, {})", "where({} > y, {}, {})"]
    form = rng.choice([*choices, "log({})", "exp({})", "({} + {})", "({} / {})", "({}) ** k"])
    return form.format(*(random_formula(rng, depth - 1) for _ in range(3)))


@pytest.mark.parametrize("seed", range(20))
def test_random_formulas_keep_their_results(seed):
    assert_same_results(op_of(random_formula(random.Random(seed), 3)))
