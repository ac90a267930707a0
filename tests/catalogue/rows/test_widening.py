"""Which formulas send a tile to a wider type."""

import pytest

from opmill_codegen.algebra.graph import Level
from opmill_codegen.lowering.kernels import kernels_of
from opmill_codegen.lowering.ranges import narrow_variants
from opmill_codegen.lowering.stages import stages_of
from opmill_codegen.lowering.underflows import compounded_sums, fragile_reductions
from spec_helpers import load_op


@pytest.mark.parametrize(
    ("condition", "levels"),
    [("max(x) == inf", [Level.ROW]), ("x == inf", [Level.ELEMENT]), ("row_size == 1", [])],
)
def test_a_rare_condition_is_tested_as_seldom_as_it_changes(condition, levels):
    op = load_op(f"sum(where(rare({condition}), 0, x))", "axis: -1")
    stages = stages_of(kernels_of(op)[0], has_rows=True)
    assert [stage.level for stage in stages if stage.alarms] == levels


@pytest.mark.parametrize(
    ("forward", "is_watched"),
    [("sum(x * x)", True), ("1 / sum(x)", True), ("sum(x)", False), ("1 / sum(x > 0)", False)],
)
def test_sums_are_watched_only_where_underflow_hurts(forward, is_watched):
    assert bool(fragile_reductions([load_op(forward, "axis: -1").forward])) == is_watched


@pytest.mark.parametrize(
    ("forward", "count"),
    [
        ("log(sum(x) / sum(x * x))", 2),
        ("sum(x * x) ** -2.5", 1),
        ("sqrt(sum(x * x))", 0),
        ("sum(x) * sum(x * x)", 0),
    ],
)
def test_moderate_sums_are_watched_only_where_they_compound(forward, count):
    assert len(compounded_sums([load_op(forward, "axis: -1").forward])) == count


@pytest.mark.parametrize(
    ("shift", "is_cheap"),
    [("where(max(x) == -inf, 0, max(x))", True), ("where(max(x) == inf, 0, max(x))", False)],
)
def test_the_cheap_exponential_needs_a_shift_that_bounds_the_row(shift, is_cheap):
    assert bool(narrow_variants([load_op(f"exp(x - {shift})", "axis: -1").forward])) == is_cheap
