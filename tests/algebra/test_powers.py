"""A derivative's power comes from the one above it, if its kernel has that anyway."""

import pytest

from opmill_codegen.algebra.graph import walk
from spec_helpers import kernel_of, load_op, load_text, op_text


def powers_in(kernel_name, forward, *lines):
    """How many are worked out in full, and how many as quotients."""
    op = load_op(forward, "attrs: {k: 2.3}", *lines)
    kinds = [node.kind for node in walk(kernel_of(op, kernel_name).roots())]
    return kinds.count("power"), kinds.count("power_below")


@pytest.mark.parametrize(
    ("kernel", "forward", "counts"),
    [
        ("grad:x", "abs(x) ** k", (1, 1)),
        ("grad:x", "x ** 2.3", (1, 1)),
        ("grad:x", "(1 + x ** k) ** (1 / k)", (2, 2)),
        ("hess:x", "x ** k", (1, 1)),
        ("hess:x", "x ** k * log(x)", (1, 2)),
        ("grad:x", "2 ** x + x ** x", (3, 0)),
        ("grad:x", "x ** 1e30", (1, 0)),
        ("value", "x ** k + x ** (k - 1)", (2, 0)),
        ("grad:x", "x ** k + x ** (k - 1)", (2, 1)),
    ],
)
def test_the_powers_of_a_loss(kernel, forward, counts):
    assert powers_in(kernel, forward, "loss: true") == counts


def test_a_power_that_a_memo_spares_is_not_worked_out_again():
    assert powers_in("grad:x", "log(sum(x ** k))", "axis: -1") == (2, 0)


def test_an_op_may_have_the_name_of_the_quotient():
    text = op_text("x + 1", name="power_below") + op_text("power_below(x)")
    assert load_text(text)["f"].forward.kind == "add"
