"""The tester accepts ill-conditioned formulas, and still catches planted faults."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

import opmill
from opmill._call import Call
from opmill_codegen.checking import reference
from opmill_codegen.spec.loader import load_specs
from opmill_codegen.testing import Tester
from opmill_codegen.testing.cases import Case
from opmill_codegen.testing.rounding import Rounding

DELICATE = """\
cancelling:
  inputs: {x: {dtype: float, sample: [-0.01, 0.01]}}
  forward: (exp(x) - 1 - x) / (x * x + 1e-6)
jumping:
  inputs: {x: float}
  forward: floor(300.7 * x) + x
winding:
  inputs: {x: float}
  forward: sin(40 * x * x * x)
one_pass_variance:
  inputs: {x: {dtype: float, sample: [100, 101]}}
  axis: -1
  forward: mean(x * x) - mean(x) ** 2
underflowing:
  inputs: {x: {dtype: float, sample: [-110, -90]}}
  forward: exp(x) * 1e38
zero_on_average:
  loss: true
  inputs: {x: float}
  axis: -1
  forward: x - mean(x)
dice:
  loss: true
  inputs: {y: numeric, f: float}
  axis: -1
  forward: 1 - (2 * sum(y * f) + 1) / (sum(y) + sum(f) + 1)
angle:
  inputs: {y: float, f: float}
  axis: -1
  forward: arccos(sum(y * f) / sqrt(sum(y * y) * sum(f * f)))
distortion:
  inputs: {y: float, f: float}
  axis: -1
  forward: log(sum((f - sum(y * f) / sum(y * y) * y) ** 2))
density:
  loss: true
  inputs: {y: numeric, f: float, s: {dtype: float, check: s > 0}}
  forward: -log(exp(-(y - f) ** 2 / (2 * s ** 2)) / s)
censored:
  loss: true
  inputs: {y: numeric, f: float}
  attrs: {s: 1.0}
  forward: -log(ndtr((y + 1 - f) / s) - ndtr((y - f) / s))
narrow:
  loss: true
  inputs: {low: numeric, y: {dtype: numeric, check: y > low}, f: float}
  attrs: {s: 0.4}
  forward: -log(ndtr((y - f) / s) - ndtr((low - f) / s))
"""


@pytest.mark.parametrize("name", yaml.safe_load(DELICATE))
def test_a_correct_kernel_of_a_delicate_formula_passes(load_text, name):
    Tester(load_text(DELICATE).__name__, name).kernels()


@pytest.mark.parametrize("name", ["angle", "distortion", "censored", "narrow"])
def test_a_case_that_rounding_swamps_hides_no_wrong_gradient(load_text, monkeypatch, name):
    tester = Tester(load_text(DELICATE).__name__, name)
    tester.gradient("y")
    plant(monkeypatch, "gradient", lambda gradient: gradient * 1.001)
    with pytest.raises(AssertionError, match="the gradient of y is wrong"):
        tester.gradient("y")


def test_terms_that_nearly_cancel_may_do_so_exactly(tmp_path):
    path = tmp_path / "ops.yaml"
    path.write_text("unit: {inputs: {x: float}, axis: -1, forward: (x - mean(x)) / (x - mean(x))}")
    rounding = Rounding(load_specs([path])[0].ops[0], np.random.default_rng(0))

    def problem_with_nan(row):
        case = Case({"x": np.array(row)}, {"axis": -1})
        return rounding.problem(np.full(3, np.nan), value_of, case, np.float64)

    def value_of(op, case):
        return reference(op, case.arguments)

    assert problem_with_nan([0.1, 0.1, 0.1]) is None
    assert "is nan" in problem_with_nan([0.1, 0.1, 0.2])


def test_a_fixed_tolerance_would_have_rejected_one(load_text):
    op, x = load_text(DELICATE).cancelling, np.linspace(-0.01, 0.01, 100, dtype=np.float32)
    assert not np.allclose(op(x), op(x.astype(float)), rtol=1e-2)


def plant(monkeypatch, method, fault):
    """Spoil what one of the runtime's methods returns."""
    monkeypatch.setattr(opmill, "vjp", opmill.vjp.__wrapped__)  # a repeated call would stay in C
    sound = getattr(Call, method)
    monkeypatch.setattr(Call, method, lambda *args: fault(sound(*args)))


def in_float32(array):
    return array * np.float32(1.0001) if array.dtype == np.float32 else array


def in_float64(array):
    return array * (1 + 1e-10) if array.dtype == np.float64 else array


def at_one_length(length):
    def fault(array):
        if array.shape[-1:] == (length,):
            array[..., -1] = 0
        return array

    return fault


def one_nan_when_large(array):
    if array.size > 100_000:
        array.flat[77_777] = np.nan
    return array


@pytest.mark.parametrize("name", ["huber_loss", "log_softmax"])
@pytest.mark.parametrize(
    "fault", [in_float32, in_float64, at_one_length(17), at_one_length(4097), one_nan_when_large]
)
def test_a_fault_in_one_dtype_or_size_is_caught(monkeypatch, name, fault):
    plant(monkeypatch, "gradient", fault)
    with pytest.raises(AssertionError, match=r"the gradient of .* but NumPy gives"):
        Tester("opmill_ops", name).kernels()


def test_a_fault_in_a_delicate_formula_is_caught(load_text, monkeypatch):
    tester = Tester(load_text(DELICATE).__name__, "cancelling")
    plant(monkeypatch, "gradient", lambda gradient: gradient * 1.001)
    with pytest.raises(AssertionError, match="but NumPy gives"):
        tester.kernels()


@pytest.mark.parametrize(
    "fault", [lambda g: g * 1.001, np.abs, np.zeros_like, lambda g: g * np.nan]
)
@pytest.mark.parametrize("name", ["predictions", "weights"])
def test_differences_catch_a_wrong_gradient(monkeypatch, name, fault):
    plant(monkeypatch, "gradient", fault)
    with pytest.raises(AssertionError, match=f"the gradient of {name} is wrong"):
        Tester("opmill_ops", "huber_loss").gradient(name)


def test_differences_catch_a_wrong_gradient_where_rounding_would_flip_a_condition(monkeypatch):
    plant(monkeypatch, "gradient", np.abs)
    with pytest.raises(AssertionError, match="the gradient of x is wrong"):
        Tester("opmill_ops", "prod").gradient("x")


def test_differences_catch_a_wrong_hessian(monkeypatch):
    plant(monkeypatch, "gradient_and_hessian", lambda pair: (pair[0], pair[1] * 1.001))
    with pytest.raises(AssertionError, match="the Hessian of logits is wrong"):
        Tester("opmill_ops", "softmax_cross_entropy").hessian("logits")


@pytest.fixture
def misdescribed(tmp_path):
    """A tester of the catalogue's l2_loss, against a spec that claims something else."""

    def tester_for(x="float", forward="x * x / 2", rest=""):
        path = tmp_path / "claim.yaml"
        path.write_text(f"l2_loss: {{loss: true, inputs: {{x: {x}}}, forward: {forward}, {rest}}}")
        tester = Tester("opmill_ops", "l2_loss")
        tester.spec = replace(load_specs([path])[0].ops[0], reduction="sum")
        return tester

    return tester_for


def test_a_wrong_value_is_caught(misdescribed):
    misdescribed().kernels()
    with pytest.raises(AssertionError, match="in float32, the value is"):
        misdescribed(forward="x * x / 2.0002").kernels()


def test_a_wrong_example_is_caught(misdescribed):
    with pytest.raises(AssertionError, match="example 1 expects"):
        misdescribed(rest="examples: [{x: [2], out: 2.001}]").example(0)


def test_a_missing_refusal_is_caught(misdescribed):
    with pytest.raises(AssertionError, match="no ValueError"):
        misdescribed("{dtype: float, check: x > 0}").failed_check(0)
    with pytest.raises(AssertionError, match="no ValueError"):
        misdescribed("{dtype: float, rank: 1}").wrong_rank("x")
    with pytest.raises(AssertionError, match="no TypeError"):
        misdescribed("integer").wrong_dtypes()
    with pytest.raises(AssertionError, match="no TypeError"):
        misdescribed(rest="grad: {x: null}").no_gradient("x")
