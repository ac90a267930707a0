"""A costly part that reads only broadcast inputs is held, and is worked out again as they move."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opmill
from opmill_codegen.lowering.layout import layouts_of
from spec_helpers import load_op, op_text

PLAIN = "{x: float, a: float, b: float}"
SHARED = "{x: float, a: {dtype: float, default: 1}, b: {dtype: float, default: 1}}"
FORMULA = "where(log(a) > 0.5, x * lgamma(a + b), exp(b) / (1 + exp(-x)) ** 2)"
ROWS = "exp(x * log(a)) / sum(exp(x * log(a))) + sum(exp(b) * a) + max(abs(log(b)))"


@pytest.fixture(scope="module")
def pack(load_text):
    return load_text(
        op_text(FORMULA, inputs=PLAIN, name="plain")
        + op_text(ROWS, "axis: -1", inputs=SHARED, name="rows")
        + op_text("sum(x * 0.99 ** row_index / log2(row_index + 2))", "axis: -1", name="discounted")
        + op_text("x / exp(a) * exp(b)", inputs=PLAIN, name="scaled")
    )


def inputs_of_parts(forward, *lines, inputs):
    layout = layouts_of(load_op(forward, *lines, inputs=inputs))[0]
    parts = itertools.chain(*layout.parts.values())
    return sorted("".join(sorted(node.name for node in part.inputs)) for part in parts)


@pytest.mark.parametrize(
    ("forward", "lines", "inputs", "expected"),
    [
        (FORMULA, [], PLAIN, ["a", "ab", "b"]),
        ("exp(x) * a / b + exp(x * a)", [], PLAIN, []),
        ("x * log(a) + log(b)", ["loss: true"], PLAIN, []),
        ("x * log(a) + log(b)", ["loss: true"], SHARED, ["a", "b"]),
        ("sum(x * exp(a)) + sum(x * exp(b * sum(x)))", ["axis: -1"], SHARED, ["a"]),
        ("sum(x * log(row_index + 2))", ["axis: -1"], PLAIN, ["row_index"]),
    ],
)
def test_each_set_of_inputs_that_may_be_broadcast_has_a_part(forward, lines, inputs, expected):
    assert inputs_of_parts(forward, *lines, inputs=inputs) == expected


def broadcast_arguments(full, dtype):
    rng = np.random.default_rng(0)
    shapes = list(itertools.product(*[(1, size) for size in full]))
    for a, b in zip(shapes * 2, [*shapes, *rng.permutation(shapes)], strict=True):
        given = [rng.uniform(1, 3, shape).astype(dtype) for shape in (full, a, b)]
        yield given, [np.broadcast_to(each, full).copy() for each in given]


def derivatives(op, arguments, **options):
    value, pullback = opmill.vjp(op, *arguments, **options)
    return value, pullback(np.tanh(arguments[0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "full", [(3,), (5003,), (7, 3), (37, 70), (3, 5, 301), (9, 4001), (2, 4099)]
)
def test_broadcasting_changes_no_bit_of_a_map(pack, full, dtype):
    for given, whole in broadcast_arguments(full, dtype):
        given[0].flat[::97] = whole[0].flat[::97] = -np.inf  # a hasty step is then taken again
        assert_array_equal(derivatives(pack.plain, given), derivatives(pack.plain, whole))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("full", [(7, 3), (37, 70), (1301, 5), (9, 41, 67), (2, 70_001)])
def test_broadcasting_changes_no_row(pack, full, dtype):
    for (given, whole), axis in itertools.product(broadcast_arguments(full, dtype), (0, 1, None)):
        for ours, expected in zip(
            *(derivatives(pack.rows, each, axis=axis) for each in (given, whole)), strict=True
        ):
            tolerance = 64 * np.finfo(dtype).eps * np.abs(expected).max()
            assert_allclose(ours, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("shape", [(1301, 5), (37, 70), (9, 41, 67), (11, 9001)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_part_of_the_position_follows_each_row(pack, shape, axis):
    x = np.random.default_rng(0).uniform(1, 2, shape)
    positions = np.indices(shape)[axis]
    discounts = 0.99**positions / np.log2(positions + 2)
    value, pullback = opmill.vjp(pack.discounted, x, axis=axis)
    assert_allclose(value, np.sum(x * discounts, axis), rtol=1e-14)
    assert_allclose(pullback(np.ones_like(value)), discounts, rtol=1e-14)


def test_an_overflow_in_a_part_widens_every_tile(pack):
    x = np.ones(600_000, np.float32)
    assert_allclose(pack.scaled(x, 100.0, 101.0), np.e, rtol=1e-6)
