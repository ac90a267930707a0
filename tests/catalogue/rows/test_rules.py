"""Empty, short and constant rows, NaN at every position, and upstream gradients of 0."""

import math

import numpy as np
import pytest

import opmill
from catalogue.rows.listing import SPECS, required_options
from opmill import ops

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64])

INF, NAN = math.inf, math.nan
OF_AN_EMPTY_ROW = {
    "prod": 1,
    "cosine_distance": 1,
    "logsumexp": -INF,
    **dict.fromkeys(("mean", "var", "std"), NAN),
}
NEED_AN_ELEMENT = ("max", "min", "sparse_softmax_cross_entropy")


def differentiate(name, scores, axis=1):
    """The value and the pullback, with every other input at 1 and every class index at 0."""
    spec = SPECS[name]
    indices = np.zeros(scores.shape[1 - axis], int)
    arrays = {it.name: indices if it.per_row else np.ones_like(scores) for it in spec.inputs}
    arrays[spec.scores[0]] = scores
    options = required_options(name) | ({"reduction": "none"} if spec.loss else {})
    return opmill.vjp(getattr(ops, name), **arrays, axis=axis, **options)


@pytest.mark.parametrize("name", SPECS)
def test_empty_rows(name, dtype):
    empty = np.zeros((2, 0), dtype)
    if name in NEED_AN_ELEMENT:
        with pytest.raises(ValueError, match=name):
            differentiate(name, empty)
        return
    out, pullback = differentiate(name, empty)
    expected = empty if out.ndim == 2 else np.full(2, OF_AN_EMPTY_ROW.get(name, 0), dtype)
    np.testing.assert_array_equal(out, expected, strict=True)
    assert pullback(np.ones_like(out)).shape == empty.shape


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_spoils_its_own_row_from_any_position(name, axis, dtype):
    for length in (1, 2, 7, 8, 17, 33, 70, 300):
        rows = np.full((length + 1, length), 0.75, dtype)
        np.fill_diagonal(rows, NAN)
        out, _ = differentiate(name, rows if axis else rows.T.copy(), axis)
        spoilt = np.isnan(out if axis else out.T)
        assert spoilt[:-1].all()
        assert not spoilt[-1].any()


@pytest.mark.parametrize("name", SPECS)
def test_an_upstream_gradient_of_zero_contributes_zero(name, dtype):
    rows = [[1, NAN, 2], [INF, 0, 1], [-INF, -INF, -INF], [INF, -INF, 0], [0, 0, 0]]
    out, pullback = differentiate(name, np.array(rows, dtype))
    np.testing.assert_array_equal(pullback(np.zeros_like(out)), 0)


@pytest.mark.parametrize(
    ("name", "value", "slope"),
    [
        *((name, abs, np.sign) for name in ("norm1", "norm2", "norm_max", "norm_p")),
        *((name, np.positive, np.ones_like) for name in ("sum", "prod", "max", "min", "logsumexp")),
        *((name, np.zeros_like, np.zeros_like) for name in ("var", "std", "log_softmax")),
        ("mean_pairwise_squared_error", np.zeros_like, np.zeros_like),
        ("normalize", np.sign, np.zeros_like),
        ("softmax", np.ones_like, np.zeros_like),
    ],
)
def test_rows_of_one_element_are_exact(name, value, slope, dtype):
    limits = np.finfo(dtype)
    for element in np.array([49, -0.1, 0, limits.max, -limits.smallest_subnormal, INF], dtype):
        out, pullback = differentiate(name, np.full((1, 1), element))
        assert out.item() == value(element)
        assert pullback(np.ones_like(out)).item() == slope(element)


@pytest.mark.parametrize("length", [3, 10, 1031, 300_007])
@pytest.mark.parametrize("axis", [0, 1])
def test_constant_rows_have_no_spread(length, axis, dtype):
    for element in (0.1, -1e10 / 3, 1e-30):
        x = np.full((2, length) if axis else (length, 2), element, dtype)
        for name in ("var", "std", "mean_pairwise_squared_error"):
            out, pullback = differentiate(name, x, axis)
            assert not out.any()
            assert not pullback(np.ones_like(out)).any()
        assert not ops.layer_norm(x, axis=axis).any()


@pytest.mark.parametrize("name", ["var", "std"])
@pytest.mark.parametrize("ddof", [2, 2.5, 3, 4, -1])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_ddof_is_as_in_numpy(name, ddof, dtype):
    x = np.array([[1, 2, 6], [5, 5, 5]], dtype)
    expected = getattr(np, name)(x, axis=1, ddof=ddof)
    np.testing.assert_allclose(getattr(ops, name)(x, axis=1, ddof=ddof), expected, rtol=1e-6)


def test_a_masked_class_passes_no_gradient_through_softmax(dtype):
    chance, pullback = opmill.vjp(ops.softmax, np.array([1, 1, -INF], dtype))
    np.testing.assert_array_equal(pullback(opmill.grad(ops.entropy)(chance)), 0)


def test_an_infinite_row_leaves_its_neighbours_right(dtype):
    x = np.tile(np.array([3, 4], dtype), (1000, 1))
    x[500, 0] = -INF
    expected = np.tile([0.6, 0.8], (1000, 1))
    expected[500] = -1, 0
    np.testing.assert_allclose(ops.normalize(x), expected, rtol=np.finfo(dtype).eps)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(200, 3), (70, 45), (3, 1000)], ids=str)
def test_every_way_of_dividing_by_a_norm_gives_the_nearest_quotient(shape, axis, dtype):
    x = np.random.default_rng(0).integers(1, 100, shape).astype(dtype)  # its sums are exact
    x[::2, ::3] *= -1
    x[1, 1] = -0.0
    expected = x / np.sqrt(np.sum(x * x, axis, keepdims=True))
    assert ops.normalize(x, axis=axis).tobytes() == expected.tobytes()
