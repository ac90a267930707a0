"""Whatever would give a wrong or missing gradient raises, and says what to do."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opmill
from opmill import grad, ops

X = np.array([1.0, 2.0, 3.0])


def assign_item(x):
    x[0] = 0


def add_into_array(x):
    total = np.zeros(3)
    total += x


def fill_array(x):
    np.zeros(3)[:] = x


def fill_element(x):
    np.zeros(3)[0] = x[0]


def change_a_view(x):
    first = x[:1]
    first *= 2
    return x.sum()


def change_under_a_view(x):
    first = x[:1]
    x *= 2
    return opmill.stop_gradient(first)


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (np.asarray, "stop_gradient"),
        (lambda x: np.array([x[0], x[1]]), "np.stack"),
        (lambda x: ops.sum([x[0], x[1]]), "np.stack"),
        (lambda x: x * [x[0], 1, 1], "np.stack"),
        (lambda x: X.dot(x), "stop_gradient"),
        (lambda x: X[None].view(np.matrix) * x[:, None], "write @"),
        (lambda x: x[:, None] * X[None].view(np.matrix), "write @"),
        (fill_array, "stop_gradient"),
        (fill_element, "stop_gradient"),
        (lambda x: x.cumsum(), "cumsum has no gradient rule"),
        (lambda x: float(x[0]), "stop_gradient"),
        (lambda x: math.exp(x[0]), "stop_gradient"),
        (lambda x: x[0].item(), "stop_gradient"),
        (lambda x: x.tolist(), "stop_gradient"),
        (lambda x: x.astype(int), "stop_gradient"),
        (pickle.dumps, "stop_gradient"),
        (np.fft.fft, "fft has no gradient rule"),
        (np.arctan, "arctan has no gradient rule"),
        (np.add.accumulate, "add.accumulate has no gradient rule"),
        (lambda x: np.exp(x, where=X > 1), "where"),
        (lambda x: np.sum(x, where=X > 1), "where"),
        (lambda x: x.reshape(3, 1, order="F"), "order"),
        (lambda x: np.pad(x, 1, constant_values=x[0]), "beyond its first argument"),
        (lambda x: np.pad(x, 1, constant_values=(x[0], 1)), "stop_gradient"),
        (lambda x: np.pad(x, 1, "reflect", reflect_type="odd"), "reflect_type"),
        (lambda x: np.linalg.norm(x[None], 2), "ord=2"),
        (lambda x: np.full_like(x, x[0]), "no gradient rule"),
        (lambda x: ops.exp(x, out=np.empty(3)), "out="),
        (lambda x: ops.exp(x, out=x), "out="),
        (lambda x: ops.exp(X, out=x), "out is"),
        (lambda x: np.exp(X, out=x), "out="),
        (lambda x: np.sum(x, out=np.empty(())), "out="),
        (add_into_array, r"a = a \+ x"),
        (assign_item, "np.where"),
        (change_a_view, "changed in place"),
        (change_under_a_view, "changed in place"),
        (lambda x: ops.elu(x, alpha=x[0]), "alpha"),
        (lambda x: x @ X.astype(complex), "complex"),
        (lambda x: x @ np.ma.array(X), "masked"),
        (lambda x: x + opmill.Graph().constant(X), "node"),
        (lambda x: grad(np.sum)(x), "nested"),
        (lambda x: grad(lambda y: y * x[0])(1.0), "nested"),
        (lambda x: grad(ops.l2_loss)(x), "nested"),
        (lambda x: opmill.vjp(ops.exp, x), "nested"),
        (lambda x: None, "None"),
        (lambda x: "loss", "real numbers"),
    ],
)
def test_type_errors(function, advice):
    with pytest.raises(TypeError, match=advice):
        grad(function)(X)
    assert grad(np.sum)(X).tolist() == [1, 1, 1]


@pytest.mark.parametrize("leaf", [1, True, np.arange(3), X.astype(complex), "text"])
def test_an_argument_that_is_not_a_float_is_named(leaf):
    with pytest.raises(TypeError, match=r"params\['a'\]\[1\] .*float"):
        grad(lambda params: 0.0)({"a": [X, leaf]})


@pytest.mark.parametrize("function", [ops.exp, np.exp, lambda x: x[:1], lambda x: (x[0], x[1])])
def test_a_result_that_is_not_a_scalar(function):
    with pytest.raises(ValueError, match=r"needs a scalar.*vjp"):
        grad(function)(X)


def test_a_value_that_outlives_its_gradient():
    leaked = []
    grad(lambda x: leaked.append(2 * x) or x.sum())(X)
    [old] = leaked
    for use in (lambda x: old + 1, lambda x: x @ old, lambda x: old):
        with pytest.raises(TypeError, match="outlived"):
            opmill.vjp(use, X)
    with pytest.raises(TypeError, match="outlived"):
        grad(np.sum)(old)
    assert opmill.stop_gradient(old).tolist() == [2, 4, 6]


@pytest.mark.parametrize("inner", [lambda x, y: x * y, lambda x, y: y * x, lambda x, y: x])
def test_a_value_in_another_threads_gradient(inner):
    with ThreadPoolExecutor(1) as pool, pytest.raises(TypeError, match="two have met"):
        grad(lambda x: pool.submit(grad(inner, wrt=1), x, 1.0).result())(2.0)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.__setitem__((77, 7), 0),
        lambda data: np.negative(data, out=data),
        np.random.default_rng(0).shuffle,
    ],
)
def test_a_large_constant_that_changes(change):
    data = np.random.default_rng(0).normal(size=(1000, 200))

    def function(w):
        total = (data @ w).sum()
        change(data)
        return total

    with pytest.raises(ValueError, match=r"\(1000, 200\) was changed.*copy"):
        grad(function)(np.ones(200))
