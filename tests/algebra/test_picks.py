"""What a formula wants at only one position of a row."""

import numpy as np
import pytest

from opmill_codegen.algebra.graph import Level, walk
from opmill_codegen.checking.frame import frame_of
from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.lowering.picks import images_with_picks
from spec_helpers import load_op, sweeps_of

INPUTS = "{x: float, y: float, at: {dtype: float, per: row}}"
LOG_CHANCE = "x - max(x) - log(sum(exp(x - max(x))))"


def load(forward):
    return load_op(forward, "axis: -1", f"let: {{log_chance: {LOG_CHANCE}}}", inputs=INPUTS)


@pytest.mark.parametrize(
    ("forward", "sweeps"),
    [
        ("sum(where(row_index == at, log_chance, 0))", 2),
        ("sum(where(at == row_index, y * expm1(log_chance) ** 2 * log_chance, 0))", 2),
        ("sum(weigh(row_index == at + 1, log_chance + row_index))", 2),
        ("sum(where(y > 0, where(row_index == at, log_chance, 0), 0))", 2),
        ("sum(where(row_index == 1, log_chance, 0)) * sum(where(row_index == at, y, 0))", 2),
        ("sum(where(row_index == sum(x > 0), tanh(x), 0))", 2),
        ("sum(where(row_index == at, max(x), 0))", 1),
        ("sqrt(sum(where(row_index == at, exp(log_chance), 0)))", 3),  # watched for underflow
        ("sum(where(row_index == at, tanh(log_chance), y))", 3),
        ("sum(exp(where(row_index == at, x - 1, x)))", 1),
        ("sum(exp(where(row_index == at, cos(arctan(x) + y), x)))", 2),
        ("sum(exp(where(row_index != at, x, cos(x))))", 2),
        ("sum(exp(where(row_index == at, cos(x) - 1, cos(x))))", 1),
        ("sum((row_index == at) * (log_chance - 1))", 3),  # 0 * inf is not 0
        ("sum((row_index == at) * log_chance)", 2),  # not picked, but summed in parts
        ("sum(where(row_index == y, log_chance, 0))", 3),
        ("sum(where(row_index <= at, log_chance, 0))", 3),
    ],
)
def test_picks_spare_sweeps_and_change_no_value(forward, sweeps):
    op = load(forward)
    assert sweeps_of(op) == sweeps
    rng = np.random.default_rng(0)
    x, y = rng.choice([-np.inf, -2, -1, -0.5, 0, 0, 1, 1, 2, 3, np.inf, np.nan], (2, 600, 3))
    at = rng.choice([-1, 0, 0.5, 1, 2, 3, np.inf, np.nan], 600)
    frame = frame_of(op, {"x": x, "y": y, "at": at}, "default").having({"dout": np.ones((600, 1))})
    roots = [op.forward, op.gradients["x"].formula, op.gradients["y"].formula]
    images = images_with_picks(roots)
    for root in roots:
        results = (frame.evaluate(node, Level.ELEMENT) for node in (images.get(root, root), root))
        np.testing.assert_array_equal(*results)


def test_many_picks_leave_a_kernel_its_room_for_stored_values():
    inputs = "{" + ", ".join(f"{name}: float" for name in "abcdefgh") + "}"
    value = f"tanh({' * '.join('abcdefgh')} - max(a))"
    forward = " + ".join(f"sum(where(row_index == {at}, {value}, 0))" for at in range(16))
    assert len(layouts_of(load_op(forward, "axis: -1", inputs=inputs))[0].roles) < 32


@pytest.mark.parametrize(
    "forward",
    [
        "sum(where(row_index == at, (-expm1(log_chance)) ** 2.3 * log_chance, 0))",
        "log(sum(exp(where(row_index == at, x ** 2.3, x))))",
    ],
)
def test_a_costly_value_at_one_position_is_worked_out_once_for_the_row(forward):
    for layout in layouts_of(load(forward))[:2]:
        nodes = walk([output.node for output in layout.kernel.outputs])
        assert {node.level for node in nodes if node.kind == "power"} == {Level.ROW}
