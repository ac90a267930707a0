"""Each NumPy spelling gives NumPy's value and the true gradient, traced and in a graph."""

import copy

import numpy as np
import pytest
import scipy.special

import opmill

random = np.random.default_rng(0)
X = random.uniform(0.5, 2, (2, 3, 4))
M, V, B = random.normal(size=(4, 5)), random.normal(size=4), random.normal(size=(5, 2, 4, 3))
MASK = random.random((2, 3)) > 0.5
ORDER = random.integers(4, size=(2, 3, 6))

SPELLINGS = """
    -x + (+x) * abs(x - 1) / (3 - x) + 2 / x; x**2 + x**3 + 2**x + x**x + (-x)**2.0 + (-x)**3
    V + x; V - x; V * x; V / x; abs(V)**x; np.float64(2) * x; [1, 2, 3, 4] * x; x * True
    x**0.5; x**-1; x**-1.0; x**-0.5; x.flatten("C")
    x @ M; x @ V; M.T @ x.mT; V @ x.mT; x @ B; B @ x; x @ x.mT; x[0] @ x[1].T; x[0, 0] @ x[1, 1]
    x[0, 0] @ M; x[0] @ B; x[:1] @ B; x[0, 0] @ B; x[:, None] @ x.mT; np.matmul(x, M)
    np.dot(x, M); np.dot(x, V); np.dot(x, B); np.dot(V, x.mT); np.dot(2.0, x); x.dot(x.mT)
    np.outer(x[0], x[1, 0]); np.vecdot(x, V); np.vecdot(x, x, axis=1)
    np.vecdot(x, V[:2], axis=0); np.vecdot(M.T[:2, :2], x[:, :2, :2], axis=1, keepdims=True)
    np.exp(x); np.expm1(x); np.log(x); np.log1p(x); np.sqrt(x); np.square(x); np.reciprocal(x)
    np.sin(x) * np.cos(x); np.tanh(x); np.sign(x - 1) * x; np.maximum(x, 1); np.minimum(V, x)
    np.logaddexp(x, V); special.expit(x); special.erf(x); special.gammaln(x); special.digamma(x)
    np.sum(x); x.sum(1); np.sum(x, axis=(0, 2), keepdims=True); x.mean(-1); np.mean(x, dtype=float)
    x.max(); np.max(x, 1, keepdims=True); np.amin(x, axis=0); x.prod(2); np.var(x, 1); x.std(ddof=1)
    np.clip(x, 1, 1.5); x.clip(max=1); np.clip(x, 1, None); np.clip(V, -x, x)
    np.linalg.norm(x); np.linalg.norm(x, axis=1); np.linalg.norm(x, 1, 2); np.linalg.norm(x, 3, 0)
    np.linalg.norm(x, np.inf, -1, True); np.linalg.norm(x, "fro", (1, 2))
    np.where(x > 1, x, 0); np.where((x > 1) & ~(x >= 1.5), V, x); np.where(ORDER[..., :4], x, 1)
    x.reshape(-1, 4); x.reshape((4, -1)); np.reshape(x.T, -1); x.ravel(); x.flatten(); x.copy()
    x.T; x.transpose(1, 2, 0); x.transpose((-1, 0, 1)); np.transpose(x); np.swapaxes(x, 0, -1)
    np.moveaxis(x, 0, -1); np.expand_dims(x, (0, -1)); np.squeeze(x[:1], 0); x[:, None].squeeze(1)
    np.broadcast_to(x[:, :1], (5, 2, 3, 4)); x.astype(np.float64); np.astype(x, float)
    x[1]; x[-1, 2, 3]; x[..., ::-2]; x[:, None, 1:]; x[[0, 0, 1]]; x[:, [2, 2], [1, 1]]; x[()]
    x[MASK]; x[x > 1]; x[[]]; x[0, :, [1, 1]]; x[True]; x[np.array(1)]; x[ORDER % 2, ..., ORDER]
    np.take(x, [5, 5, 0]); x.take([[1, 1]], axis=1); np.take_along_axis(x, ORDER, 2)
    np.take_along_axis(x, np.argsort(x, axis=1), 1); x[x[:, 0, 0].argmax()]
    np.concatenate([x, X, 2 * x], axis=-1); np.concatenate((x, V), axis=None); np.stack([x, X], 1)
    np.stack([x.sum(), 1.0]); np.vstack([x[0], V]); np.hstack([x, x]); np.hstack([x[0, 0], 1.0])
    np.split(x, 2, axis=2)[1]; np.split(x, [1, 2], axis=1)[2]; np.tile(x, (2, 1)); x.repeat(2, 0)
    np.roll(x, 1, 2); np.flip(x); np.diag(x[0]); np.diag(x[0, 0]); x.diagonal(); np.triu(x)
    np.pad(x, 1); np.pad(x, 2, mode="wrap"); x + np.ones_like(x); x * np.isfinite(x).all()
    np.roll(x, 5); np.roll(x, np.uint8([1, 2]), axis=(0, -1)); np.flip(x, (0, 2)); np.tril(x, -1)
    np.triu(x[0, 0], k=1); np.diag(x[0, 0], -2); np.diag(x[0], k=1); np.pad(x, (1, 2))
    np.pad(x, ((0, 1), (2, 0), (1, 3))); np.pad(x, [[1], [0], [2]]); np.pad(x[0], ((1, 2),))
    np.pad(x, 1, constant_values=0); np.pad(x, (1, 2), constant_values=(3, -2.5))
    np.exp(np.pad(x, 1, constant_values=-np.inf)); np.pad(x[0, 0, :0], 2, constant_values=-7)
    np.tile(x, (2, 1, 3, 2)); np.tile(x.sum(), 3); np.tile(x, 1); np.repeat(x, 3); x.repeat([2], -2)
    x.repeat([1, 0, 2, 1], 2); np.repeat(x.sum(), 2); np.flip(x.sum()); np.roll(x[0, 0], 0)
    np.roll(x, np.uint8(1)); np.roll(x, [np.uint64(1), np.uint64(2)], (1, 2))
    np.atleast_2d(x[0, 0]); np.column_stack([x[0, 0], x[1].T]); x * np.isclose(x, 1, atol=0.3)
"""
CASES = [each.strip() for line in SPELLINGS.strip().splitlines() for each in line.split(";")]


def function_of(code):
    return lambda x: eval(code, globals() | {"x": x, "special": scipy.special})


@pytest.mark.parametrize("code", CASES)
def test_traced(code):
    function = function_of(code)
    value, _ = opmill.vjp(function, X)
    np.testing.assert_allclose(value, function(X), rtol=1e-12, strict=True)
    opmill.check_grad(function, X)


@pytest.mark.parametrize("code", CASES)
def test_float32_keeps_its_dtype(code):
    function, x = function_of(code), X.astype(np.float32)
    value, pullback = opmill.vjp(function, x)
    assert value.dtype == function(x).dtype
    assert pullback(1.0).dtype == np.float32


@pytest.mark.parametrize("shape", [X.shape, (None, 3, 4), (None, None, 4)])
@pytest.mark.parametrize("code", CASES)
def test_in_a_graph(code, shape):
    graph, expected = opmill.Graph(), function_of(code)(X)
    node = function_of(code)(graph.placeholder("x", shape, "float64"))
    assert node.dtype == expected.dtype
    assert all(own in (None, n) for own, n in zip(node.shape, expected.shape, strict=True))
    if None not in shape and code != "x[x > 1]":
        assert node.shape == expected.shape or 0 in expected.shape
    np.testing.assert_allclose(graph.run({"x": X}, node), expected, rtol=1e-12, strict=True)


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_infers_any_index_as_numpy_does(seed):
    random = np.random.default_rng(seed)
    items = [0, -1, 5, None, ..., slice(1, None), slice(None, None, -2), [0, 1], [[1], [0]], True]
    items += [np.array([True, False, True]), np.ones((3, 3), bool)]
    x = np.zeros((3, 3, 2, 3))
    node = opmill.Graph().constant(x)
    for _ in range(300):
        key = tuple(items[at] for at in random.integers(len(items), size=random.integers(5)))
        try:
            expected = x[key].shape
        except IndexError:
            with pytest.raises((IndexError, ValueError)):
                node[key]
        else:
            assert node[key].shape == expected, key


@pytest.mark.parametrize("other", [np.ones((2, 3, 1)), np.ones(3), 2.0])
def test_vecdot_does_not_broadcast_along_its_axis(other):
    with pytest.raises(ValueError, match="vecdot"):
        opmill.vjp(lambda x: np.vecdot(x, other), X)


@pytest.mark.parametrize("code", ["np.tile(x, 0)", "x.repeat(0, 1)", "np.tile(x[:0], 2)"])
def test_an_empty_rearrangement_has_a_gradient_of_zeros(code):
    gradient = opmill.grad(lambda x: function_of(code)(x).sum())(X)
    np.testing.assert_array_equal(gradient, np.zeros_like(X), strict=True)


def test_a_traced_value_describes_itself_as_an_array_does():
    def function(x):
        assert (x.shape, x.ndim, x.size, x.dtype, len(x)) == (X.shape, 3, 24, X.dtype, 2)
        assert (np.shape(x), np.ndim(x), np.size(x, 1)) == (X.shape, 3, 3)
        assert f"{x.sum():.2f}" == f"{X.sum():.2f}"
        assert (x > 1).tolist() == (X > 1).tolist()
        first, second = copy.deepcopy(x)
        return (first * second).sum()

    np.testing.assert_array_equal(opmill.grad(function)(X), X[::-1])


def test_a_comparison_with_a_python_number_is_made_in_the_arrays_dtype():
    gradient = opmill.grad(lambda x: x[x == 0.1].sum())(np.float32([0.1, 0.2]))
    assert gradient.tolist() == [1, 0]
