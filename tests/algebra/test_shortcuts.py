"""The work that a kernel may leave out, and where it may not."""

import numpy as np
import pytest

from opmill_codegen.algebra.graph import Level, walk
from opmill_codegen.lowering.clamps import with_clamps
from opmill_codegen.lowering.gates import without_idle_gates
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.lowering.memos import UNNEEDED
from opmill_codegen.lowering.orders import with_order_tables
from opmill_codegen.lowering.ranges import narrow_variants
from opmill_codegen.rendering.formulas import Formula
from spec_helpers import load_op, value_at


@pytest.mark.parametrize(
    ("check", "is_cheap"),
    [("k > 0", True), ("0 <= k <= 1", True), ("k != 0", False), ("not k < 0", False)],
)
def test_a_bound_is_trusted_only_if_a_nan_would_fail_its_check(check, is_cheap):
    op = load_op("clip(x, -k, k)", f"attrs: {{k: {{default: 1, check: {check}}}}}")
    checks = [each.condition for each in op.checks]
    assert bool(narrow_variants([op.forward], checks)) == is_cheap


@pytest.mark.parametrize(
    ("forward", "gradient", "skipped"),
    [
        ("sqrt(sum(x * x))", "dout * x / out", [[0]]),
        ("max(x)", "dout * (x == out) / sum(x == out)", [[0]]),
        ("sum(x * x)", "2 * dout * x * mean(x) / mean(x)", []),
        ("sum(abs(x))", "dout * sign(x) * out / out", []),  # the value does not watch for underflow
        ("log(sum(exp(x)))", "dout * exp(x) / exp(out)", []),  # the sweep also keeps exp(x)
        ("max(x)", "dout * where(rare(out == inf), sum(x), x == out)", [[0, UNNEEDED]]),
        # The value's fast types never find the second sum.
        (
            "where(rare(max(x) == inf), sum(x - max(x)), max(x))",
            "dout * sum(x - max(x))",
            [[0]],
        ),
    ],
)
def test_which_sweeps_a_gradient_skips(forward, gradient, skipped):
    _, backward = layouts_of(load_op(forward, "axis: -1", f"grad: {{x: {gradient!r}}}"))[:2]
    assert list(backward.recalls.values()) == skipped


@pytest.mark.parametrize(
    ("gradient", "folds"),
    [
        ("sum(dout) * sum(dout * (x - max(x)))", [">", "++", ""]),
        ("sum(dout) * sum(x - max(x))", ["+>", "+", ""]),  # the second sweep has no `dout`
        ("sum(x) * sum(dout * (x - max(x)))", ["+>", "+", ""]),  # the first has `x` anyway
        ("sum((dout - sum(dout)) * (x - max(x)))", ["+>", "+", ""]),  # the second waits for it
    ],
)
def test_a_reduction_waits_for_a_later_sweep_if_that_spares_reading_an_input(gradient, folds):
    op = load_op("x - max(x)", "axis: -1", f"grad: {{x: 'x * {gradient}'}}")
    backward = layouts_of(op)[1]
    sweeps = [stage for stage in backward.stages if stage.level is Level.ELEMENT]
    assert ["".join(sorted(backward.fold_codes(sweep))) for sweep in sweeps] == folds


@pytest.mark.parametrize(
    ("condition", "is_spared"),
    [("rare(top == inf)", True), ("rare(top == inf) or top == 0", False), ("top == inf", False)],
)
def test_only_the_widest_type_works_out_what_a_rare_condition_guards(condition, is_spared):
    op = load_op(f"where({condition}, sqrt(top), x - top)", "axis: -1", "let: {top: max(x)}")
    value = layouts_of(op)[0]
    lines = [line for stage in value.stages for line in Formula(value, stage).lines]
    (root,) = [line for line in lines if "sqrt" in line]
    assert ("HANDLES_RARE" in root) == is_spared


@pytest.mark.parametrize(
    ("forward", "rare"),
    [
        ("where(rare(top == inf), spread, top)", [False, True]),
        ("where(rare(top == inf), max(x / spread), top)", [False, True, True]),
        ("where(rare(top == inf), spread, top + spread)", [False, False]),
        ("where(top == inf, spread, top)", [False, False]),
        ("where(rare(top == inf), sum(x), top)", [False]),
        # The alarm comes too late for a row that spans calls.
        ("where(rare(min(x - top) < -9), max(x / spread) + spread, top)", [False, False, True]),
        ("where(rare(max(x / spread) > 9), spread, top)", [False, False, False]),
        ("where(rare(top == inf), max(x / spread), x)", [False, True, True, False]),
    ],
)
def test_which_sweeps_only_the_widest_type_runs(forward, rare):
    op = load_op(forward, "axis: -1", "let: {top: max(x), spread: sum(top - x)}")
    stages = layouts_of(op)[0].stages
    assert [stage.is_rare for stage in stages if stage.level is Level.ELEMENT] == rare


@pytest.mark.parametrize(
    ("argument", "is_cheap"),
    [("clip(x, -0.5, 0.25)", True), ("clip(x, -1, 0.5)", False), ("clip(x, 0, -2)", False)],
)
def test_the_short_expm1_needs_a_small_argument(argument, is_cheap):
    forward = load_op(f"expm1({argument})").forward
    assert (forward in narrow_variants([forward])) == is_cheap


@pytest.mark.parametrize(
    ("argument", "is_cheap"),
    [
        ("1 + (x / 3) ** 2", True),
        ("abs(x) / (1 + abs(x)) + 1e-8", True),
        ("clip(x, 1e-7, 1 - 1e-7)", True),
        ("1 - clip(x, 1e-9, 1 - 1e-9)", False),
        ("x * x + 1e-40", False),
        ("x + 1", False),
        ("1 + 1 / sqrt(x)", False),  # the root of -0 is -0
    ],
)
def test_the_short_logarithm_needs_a_normal_argument(argument, is_cheap):
    forward = load_op(f"log({argument})").forward
    assert (forward in narrow_variants([forward])) == is_cheap


@pytest.mark.parametrize(
    ("forward", "check", "is_clip"),
    [
        ("where(abs(x) <= k, x * x / 2, k * (abs(x) - k / 2))", "k >= 0", True),
        ("where(k > abs(x), abs(x) * abs(x) / 2, k * (abs(x) - k / 2))", "0 < k", True),
        ("where(abs(x) > k, abs(x) * k, abs(x) ** 2 / 2)", "1 <= k <= inf", True),
        ("where(abs(x) < 1, x * x / 2, abs(x) - 0.5)", "k != 7", True),
        ("where(abs(x) <= k, x * x / 2, k * abs(x))", "k > -2", False),
        ("where(abs(x) <= k, x * x / 2, k * abs(x))", "k > 0 or k < 0", False),
        ("where(abs(x) <= -1, x * x / 2, -abs(x))", "k > 0", False),
        ("where(abs(x) >= k, x * x / 2, k * abs(x))", "k > 0", False),
        ("where(abs(x) <= k, x * x / 2, 2 * k * abs(x))", "k > 0", False),
        ("where(abs(x) <= k, x * x, k * abs(x))", "k > 0", False),
    ],
)
def test_a_piecewise_slope_becomes_a_clip_only_where_that_is_the_same(forward, check, is_clip):
    op = load_op(forward, f"attrs: {{k: {{default: 1, check: {check}}}}}")
    derived = op.gradients["x"].formula
    clamped = with_clamps(derived, op)
    assert any(node.kind == "clip" for node in walk([clamped])) == is_clip
    x = np.array([-np.inf, -3, -1.5, -1, -0.5, 0, 1e-300, 1, 1.5, 2, np.inf, np.nan])
    for k in (0, 1, 1.5, np.inf):
        np.testing.assert_array_equal(*(value_at(op, g, x=x, k=k) for g in (clamped, derived)))


@pytest.mark.parametrize(
    "forward",
    [
        "maximum(x, k * x)",
        "minimum(k * x, x)",
        "maximum(-k * x, (1 - k) * x)",
        "maximum(x * x, k * x)",
        "minimum(k, x * x) ** 2",
        "minimum(maximum(x, k * x), x * x)",
        "maximum(x, k * x) * minimum(k * x, x)",
        "maximum(x, k * x) / k",
        "where(k > 0, maximum(x, k * x), x)",
        "sum(maximum(x, k * x)) ** 2",
        "sum(x) * sum(minimum(x, max(x) * k))",
        " + ".join(f"maximum(x, (k + {step}) * x)" for step in range(9)),
    ],
)
def test_the_slope_of_an_extreme_is_looked_up_by_order(forward):
    axis = ["axis: -1"] if "sum" in forward else []
    op = load_op(forward, "attrs: {k: 1.0}", *axis)
    derived = op.gradients["x"].formula
    tabled = with_order_tables(derived, op)
    assert "isinf" in {node.kind for node in walk([derived])} - {n.kind for n in walk([tabled])}
    values = [-np.inf, -3, -1, -0.5, 0, 1e-300, 0.25, 1, 1.5, 2, np.inf, np.nan]
    x = np.stack(np.meshgrid(values, values), axis=-1).reshape(-1, 2)
    for k in (-1, 0, 0.25, 1, 1.5, np.inf, np.nan):
        np.testing.assert_array_equal(*(value_at(op, g, x=x, k=k) for g in (tabled, derived)))


@pytest.mark.parametrize(
    ("forward", "keeps_gate"),
    [
        ("maximum(1 - x, 0) ** 2", False),
        ("k * minimum(0, x) ** 2", False),
        ("sin(x) * (maximum(x, k) - k) ** 2", False),
        ("clip(x, -k, k) * (x - clip(x, -k, k) / 2)", False),
        ("(x - clip(x, -1, k)) ** 2", False),
        ("minimum(abs(x), k) ** 2 / 2 + k * (abs(x) - minimum(abs(x), k))", False),
        ("maximum(x, k) ** 2", True),
        ("maximum(x, 0) * x", True),
        ("clip(x, -k, k) * (x - clip(x, -k, k))", True),
        ("clip(x, -k, k) * (x + 1 - clip(x, -k, k) / 2)", True),
    ],
)
def test_a_gate_is_dropped_only_where_it_decides_nothing(forward, keeps_gate):
    op = load_op(forward, "attrs: {k: {default: 1, check: k > 0}}")
    derived = op.gradients["x"].formula
    simpler = with_clamps(without_idle_gates(derived, op), op)
    assert any(node.kind in ("heaviside", "isnan") for node in walk([simpler])) == keeps_gate
    x = np.array([-3, -1.5, -1, -0.5, 0, 0.25, 1, 1.5, 2, np.nan])
    for k in (0.25, 1, 1.5):
        np.testing.assert_array_equal(*(value_at(op, g, x=x, k=k) for g in (simpler, derived)))


def test_many_extremes_leave_a_kernel_its_room_for_options():
    terms = [f"maximum(x, (k + {step}) * x)" for step in range(1, 101)]
    forward = " + ".join(f"({' + '.join(terms[start::10])})" for start in range(10))
    assert len(layouts_of(load_op(forward, "attrs: {k: 1.0}"))[1].constants) < 2 * len(terms)


@pytest.mark.parametrize(
    ("forward", "variants"),
    [
        ("x ** k", ["power_by_steady"]),
        ("sum(x) ** (1 / k)", ["power_by_steady"]),
        ("k ** x", ["power_of_steady"]),
        ("exp2(x) * k ** k", ["power_of_steady"]),
        ("x ** sum(x) + sum(x) ** x", []),
    ],
)
def test_only_an_exponent_or_a_base_of_the_whole_call_has_shortcuts(forward, variants):
    op = load_op(forward, "attrs: {k: 2.0}", *(["axis: -1"] if "sum" in forward else []))
    assert list(narrow_variants([op.forward]).values()) == variants


@pytest.mark.parametrize(
    ("other", "kept"), [("exp(x) * x", 1), ("log(1 + exp(x))", 2), ("exp(-x)", 2)]
)
def test_what_follows_cheaply_from_a_kept_value_is_not_kept_too(other, kept):
    op = load_op(f"exp(x) / sum(exp(x)) + {other} / sum({other})", "axis: -1")
    assert layouts_of(op)[0].roles.count("element value") == kept


@pytest.mark.parametrize(
    ("forward", "orders"),
    [
        ("k * maximum(1 - x, 0) + (1 - k) * maximum(x - 1, 0)", 1),
        ("k * maximum(x, 0) - 3 * minimum(0, -x)", 1),
        ("k * maximum(x, 1) + 3 * maximum(-x, 1)", 2),
    ],
)
def test_mirrored_ramps_share_their_comparisons(forward, orders):
    op = load_op(forward, "attrs: {k: 0.3}")
    derived = op.gradients["x"].formula
    tabled = with_order_tables(derived, op)
    assert sum(node.kind == "greater" for node in walk([tabled])) == orders
    x = np.array([-np.inf, -3, -1, 0, 0.25, 1, 2, np.inf, np.nan])
    np.testing.assert_array_equal(*(value_at(op, g, x=x) for g in (tabled, derived)))
