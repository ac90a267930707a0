"""Short rows go through all of a kernel's stages at once, for the same results as one by one."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opmill
from exact_data import fenced, integers
from opmill_codegen.lowering.chains import chain_of
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.rendering import kernels
from spec_helpers import load_op, op_text

ROWS = "axis: -1"
PAIR = "{x: float, chain: float}"
SPECS = [
    op_text("exp(x - max(x)) / sum(exp(x - max(x))) + min(x) * sum(x > 0)", ROWS, name="keeping"),
    op_text("sqrt(sum(x * x))", ROWS, name="lone"),
    op_text("x * chain / sqrt(sum(x * x) + 1)", ROWS, inputs=PAIR, name="scaled"),
    op_text("max(x) - min(x)", ROWS, "loss: true", "check: max(x) < 100", name="spread"),
]
DTYPES = [np.float32, np.float64]


def has_chain(pack):
    return "chain" in pack.keeping._op.kernels._library.layouts["keeping"]["value"]


@pytest.fixture(scope="module")
def chained(load_text):
    pack = load_text("".join(SPECS), "chained.yaml")
    assert has_chain(pack)
    return pack


@pytest.fixture(scope="module")
def staged(load_text):
    """As a release without chains built it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "chain_of", lambda layout: None)
        pack = load_text("".join(SPECS), "staged.yaml")
    assert not has_chain(pack)
    return pack


def value_and_slope(op, *inputs, axis):
    value, pullback = opmill.vjp(op, *inputs, axis=axis)
    return value, pullback(integers(value.shape, value.dtype))


def shapes(length):
    """Columns, packed rows and stacks, with and without a ragged end, and the axis of each."""
    for count in (33, 64, 100, 5003):
        yield (length, count), 0
        yield (count, length), 1
    yield from (((count, length, width), 1) for count in (9, 70) for width in (16, 29, 64, 100))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [2, 3, 4, 7, 10, 11, 16, 17, 32, 33])
def test_a_chain_gives_the_bits_of_its_stages(chained, staged, dtype, length):
    for (shape, axis), name in itertools.product(shapes(length), ("keeping", "lone")):
        x = integers(shape, dtype)
        got, expected = (value_and_slope(getattr(p, name), x, axis=axis) for p in (chained, staged))
        assert all(map(np.array_equal, got, expected)), (name, shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [2, 5, 16])
def test_a_loss_counts_each_row_once(chained, dtype, length):
    for shape, axis in shapes(length):
        x = integers(shape, dtype)
        spreads = np.ptp(x, axis)
        weights = np.abs(integers(spreads.shape, dtype))
        total = chained.spread(x, axis=axis, weights=weights, reduction="sum")
        assert total == (weights * spreads).sum(), shape
        mean = chained.spread(x, axis=axis, weights=weights)
        assert_allclose(mean, float(total) / np.count_nonzero(weights), np.finfo(dtype).eps)
        x.flat[-1] = 100
        with pytest.raises(ValueError, match=r"max\(x\) < 100"):
            chained.spread(x, axis=axis)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("sign", [-1, 1])
def test_a_row_whose_squares_leave_the_range_is_widened(chained, dtype, sign):
    scale = 2.0 ** (sign * (np.finfo(dtype).maxexp - 20))
    for shape, axis in shapes(5):
        x = np.abs(integers(shape, dtype)) + dtype(0.1)
        expected = value_and_slope(chained.lone, x, axis=axis)
        np.moveaxis(x, axis, -1)[(-1,) * (x.ndim - 1)] *= scale
        expected[0].flat[-1] *= scale
        for got, wanted in zip(value_and_slope(chained.lone, x, axis=axis), expected, strict=True):
            assert_allclose(got, wanted, rtol=4 * np.finfo(dtype).eps, err_msg=str(shape))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("length", [2, 3, 7])
def test_packed_rows_beside_operands_of_every_kind(chained, dtype, length):
    x = fenced(integers((3072, length), dtype))
    roots = np.sqrt((x * x).sum(1, keepdims=True) + 1)
    for other in (x[:1], x[:, :1], x[:1, :1], x[::-1], x.astype(np.float16), np.asfortranarray(x)):
        assert_array_equal(chained.scaled(x, other), x * other / roots)
    expected, copy = x * x / roots, x.copy()
    assert_array_equal(chained.scaled(copy, copy, out=copy), expected)


@pytest.mark.parametrize(
    ("forward", "lines", "expected"),
    [
        ("x / sum(x)", [ROWS], True),
        ("x * x", [], False),
        ("sum(lgamma(x))", [ROWS], False),
        ("x" + "".join(f" - max(x * sum(x > {k}))" for k in range(14)), [ROWS], False),
        (" + ".join(f"exp(sum(x) / {k})" for k in range(2, 40)), [ROWS], False),
    ],
)
def test_which_kernels_have_a_chain(forward, lines, expected):
    assert (chain_of(layouts_of(load_op(forward, *lines))[0]) is not None) == expected
