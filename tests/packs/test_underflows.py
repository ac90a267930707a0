"""Textbook formulas whose steps underflow, though their results fit."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

import opmill
from opmill import ops

SPEC = """
chance_loss:
  loss: true
  inputs: {logits: float, labels: {dtype: integer, per: row, check: 0 <= labels < row_size}}
  axis: -1
  forward: -log(sum((row_index == labels) * exp(logits)) / sum(exp(logits)))
cosine:
  inputs: {x: float, y: float}
  axis: -1
  forward: x * sum(x * y) / sqrt(sum(x ** 2) * sum(y ** 2)) / max(x)
p_norm:
  inputs: {x: float}
  attrs: {p: 3}
  axis: -1
  forward: sum(abs(x) ** p) ** (1 / p)
sixths:
  inputs: {x: float}
  axis: -1
  forward: max(x / 6) + sum(exp(x / 6 - max(x / 6)))
"""


@pytest.fixture(scope="module")
def pack(load_text):
    return load_text(SPEC)


@pytest.mark.parametrize(("dtype", "largest"), [(np.float32, 80), (np.float64, 700)])
def test_the_logarithm_of_a_plain_softmax_keeps_every_class(pack, dtype, largest):
    for gap in np.linspace(0, largest, 41):
        for logits in (np.array([0, gap, gap - 1], dtype), np.array([-gap, gap, gap - 1], dtype)):
            ours, exact = (
                [op(logits, 0), opmill.grad(op)(logits, 0), *opmill.grad_and_hess(op)(logits, 0)]
                for op in (pack.chance_loss, ops.sparse_softmax_cross_entropy)
            )
            assert_allclose(np.hstack(ours), np.hstack(exact), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_of_small_sums_is_right_at_every_scale(pack, dtype):
    x, y = np.array([[1, 2, 4], [1, 3, 2]], dtype)
    value, pullback = opmill.vjp(pack.cosine, x, y)
    for scale in dtype(2) ** -np.linspace(0, np.finfo(dtype).maxexp * 0.9, 97, dtype=dtype).round():
        small, small_pullback = opmill.vjp(pack.cosine, x * scale, y * scale)
        assert_allclose(small, value, rtol=1e-5)
        assert_allclose(small_pullback(y) * scale, pullback(y), rtol=1e-4)


def test_it_is_right_in_place_and_across_chunks(pack):
    x, y = np.float32([[1, 2, 4], [1, 3, 2]])
    expected, x, y = pack.cosine(x, y), x * np.float32(3e-12), y * np.float32(3e-12)
    assert_allclose(pack.cosine(da.from_array(x, 2), y).compute(), expected, rtol=1e-5)
    assert_allclose(pack.cosine(x, y, out=x), expected, rtol=1e-5)


@pytest.mark.parametrize("p", [10, 30.5, 200])
def test_a_sum_of_high_powers_survives(pack, p):
    x = np.float32([0.01, 0.02])
    assert_allclose(pack.p_norm(x, p=p), ops.norm_p(x, p=p), rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_subnormal_quotient_is_found_again_as_the_maximum(pack, dtype):
    x = (np.random.default_rng(0).normal(size=(5000, 5)) * np.finfo(dtype).tiny).astype(dtype)
    gradient = opmill.vjp(pack.sixths, x)[1](6.0)
    assert_allclose(gradient.sum(1), 1, rtol=16 * np.finfo(dtype).eps)
