"""A derived sum multiplies by a common factor once."""

import itertools

import numpy as np
import pytest

from opmill_codegen.algebra.graph import Level, symbol
from opmill_codegen.algebra.like_terms import images_with_gathered_terms
from opmill_codegen.algebra.parsing import formula
from opmill_codegen.algebra.simplify import ZERO
from spec_helpers import count, kernel_of, load_op, value_at

NAMES = {name: symbol(name, Level.ELEMENT) for name in "abc"}
PRODUCTS = ["a * {}", "{} * a", "weigh(a, {})", "weigh({}, a)", "-(a * {})"]


def gathered(text, value=ZERO):
    root = formula(text, **NAMES)
    return images_with_gathered_terms([root], value)[root]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * b + c * a", "a * (b + c)"),
        ("-(a * b) - a * c", "a * (-b - c)"),
        ("weigh(a, b) - weigh(a, c)", "weigh(a, b - c)"),
        ("weigh(b, a) - a * c", "a * (b - c)"),
        ("weigh(a, b * c) + weigh(a, b * b)", "weigh(a, b * (c + b))"),
    ],
)
def test_a_common_factor_comes_out(text, expected):
    assert gathered(text) is formula(expected, **NAMES)


@pytest.mark.parametrize(
    "text",
    ["a * b - c + a * c", "2 * b + 2 * c", "(a * b + a * c) / (a * b)"],
    ids=["not neighbours", "a constant", "needed anyway"],
)
def test_other_sums_stay(text):
    assert gathered(text) is formula(text, **NAMES)


def test_the_value_stays_as_it_is_written():
    value = formula("a * b + a * c", **NAMES)
    assert gathered("a * b + a * c", value) is value


@pytest.mark.parametrize(("left", "right"), list(itertools.product(PRODUCTS, repeat=2)))
def test_no_guard_is_lost_and_no_nan_hidden(left, right):
    text = f"{left.format('b')} - {right.format('c')}"
    op = load_op(text, inputs="{a: float, b: float, c: float}")
    points = np.array(list(itertools.product([0, 2, -2, np.inf, np.nan], repeat=3))).T
    arguments = dict(zip("abc", points, strict=True))
    before, after = (value_at(op, node, **arguments) for node in (op.forward, gathered(text)))
    may_mend = np.isnan(before) & ~np.isnan(points).any(axis=0)
    np.testing.assert_array_equal(after[~may_mend], before[~may_mend])


@pytest.mark.parametrize(
    ("lines", "products"), [([], 1), (["grad: {x: 'dout * (y * cos(x) - y * sin(x))'}"], 2)]
)
def test_only_a_derived_gradient_is_gathered(lines, products):
    op = load_op("y * (sin(x) + 1) + y * (cos(x) + 1)", *lines, inputs="{x: float, y: float}")
    (_, slope) = kernel_of(op, "grad:x").outputs[0].node.args
    assert count("multiply", slope) + count("weigh", slope) == products
