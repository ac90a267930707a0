"""What a spec file's Cython module holds."""

import re

import pytest

from opmill_codegen.lowering.layout import layouts_of
from opmill_codegen.rendering.kernels import KernelModule
from spec_helpers import load_file, load_op, op_text


def test_stages_that_read_alike_share_one_function():
    bodies = {"first": "sum(x * x)", "same": "sum(x * x)", "other": "max(x * x)"}
    text = "\n".join(op_text(body, "axis: all", name=name) for name, body in bodies.items())
    code, _, layouts = KernelModule(load_file(text)).text.partition("LAYOUTS = ")
    defined = set(re.findall(r"cdef api void (\w+)", code))
    assert defined == set(re.findall(r'"function": "(\w+)"', layouts))
    assert {name.partition("_")[0] for name in defined} == {"first", "other"}


@pytest.mark.parametrize(
    ("formula", "divisions"),
    [
        ("x / sum(x)", ["turns"]),
        ("x / 3 - sum(x)", ["turns"]),
        ("tanh(x / sum(x))", ["steady"]),
        ("max(abs(x / 3))", ["steady"]),
        ("sum(x) / x", []),
        ("1 / sum(x)", []),
    ],
)
def test_a_divisor_that_a_row_shares_is_inverted_once(formula, divisions):
    code = KernelModule(load_file(op_text(formula, "axis: all", "grad: {x: null}"))).text
    assert re.findall(r"divide_by_(\w+)\(", code) == divisions


@pytest.mark.parametrize(
    ("formula", "divisions"),
    [("x / 3", ["turns"]), ("exp(x / 3) / 7", ["steady", "steady"]), ("tanh(x / 3)", [])],
)
def test_a_costly_map_leaves_its_divisions_to_the_divider(formula, divisions):
    code = KernelModule(load_file(op_text(formula, "grad: {x: null}"))).text
    assert re.findall(r"divide_by_(\w+)\(", code) == divisions


def test_a_long_list_of_folds_stays_on_one_line():
    forward = " + ".join(f"sum(x - {k})" for k in range(70))
    code = KernelModule(load_file(op_text(forward, "axis: -1", "grad: {x: null}"))).text
    assert f'folds="{"+" * 70}"' in code


def kernel_names(forward, *lines):
    op = load_op(forward, "axis: -1", *lines, inputs="{x: float, y: float}")
    return [layout.kernel.name for layout in layouts_of(op)]


def test_gradients_get_a_kernel_together_only_if_they_share_an_array():
    assert "joint_grad" in kernel_names("sum((x - y) ** 2)")
    assert "joint_grad" not in kernel_names("sum(x * y)")


@pytest.mark.parametrize(("forward", "is_joint"), [("exp(x * y)", True), ("x * y", False)])
def test_without_rows_they_must_share_costly_work(forward, is_joint):
    layouts = layouts_of(load_op(forward, inputs="{x: float, y: float}"))
    assert ("joint_grad" in [layout.kernel.name for layout in layouts]) == is_joint


@pytest.mark.parametrize(
    ("forward", "forms"),
    [
        ("x * x", ["scaled_grad:x", "scaled_unweighted_grad:x"]),
        ("log(2 + exp(x))", ["scaled_unweighted_grad:x"]),
        ("lgamma(x)", []),
    ],
)
def test_a_cheaper_loss_gets_more_kernels_for_one_upstream_number(forward, forms):
    names = [layout.kernel.name for layout in layouts_of(load_op(forward, "loss: true"))]
    assert [name for name in names if name.startswith("scaled_")] == forms


@pytest.mark.parametrize(
    ("forward", "is_parted"),
    [("sum(log(1 + x * x))", True), ("sum(x * x)", False), ("sum(exp(x))", False)],
)
def test_a_gradient_gets_a_kernel_without_its_loss_only_if_that_is_dear(forward, is_parted):
    op = load_op(forward, "axis: -1", "loss: true")
    assert ("lone_grad:x" in [layout.kernel.name for layout in layouts_of(op)]) == is_parted


def test_a_spec_is_not_refused_for_what_only_its_gradients_together_would_need():
    pairs = [f"max(x * y + {k}) * min(x * y + {k})" for k in range(1, 181)]
    x, y = " + ".join(pairs[:90]), " + ".join(pairs[90:])
    names = kernel_names("sum(x * y)", "grad:", f"  x: dout * y * ({x})", f"  y: dout * x * ({y})")
    assert names == ["value", "grad:x", "grad:y"]
