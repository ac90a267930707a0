"""Every op without an axis, at 0, tiny, huge, infinite and NaN arguments and in its tails."""

import inspect
import math
from functools import cache
from typing import NamedTuple

import mpmath as mp
import numpy as np
import pytest
import torch

import opmill
from catalogue.elementwise.cases import CASES, EXTREME_CASES
from catalogue.elementwise.counterparts import COUNTERPARTS
from catalogue.elementwise.definitions import DEFINITIONS, FUNCTIONS
from catalogue.elementwise.exact import exact
from catalogue.elementwise.points import points
from catalogue.elementwise.special_cases import RULES, SHORTFALLS
from opmill import ops

ULPS = 8
ALL_CASES = CASES + EXTREME_CASES
DTYPES = [np.dtype("float32"), np.dtype("float64")]


class Fault(NamedTuple):
    quantity: str
    """`value`, `hessian`, or an input's name for its gradient."""
    point: dict
    got: float
    wanted: float

    def __str__(self):
        point = ", ".join(f"{name}={value:.4g}" for name, value in self.point.items())
        return f"{self.quantity}({point}) is {self.got:.9g}, not {self.wanted:.9g}"


def computed(case, point, dtype):
    """One point a call: an overflow beside it would lend it the digits of a wider type."""
    arrays = [np.array([point[n]], bool if n == "condition" else dtype) for n in case.inputs]
    options = {**case.attrs, **({"reduction": "none"} if case.is_loss else {})}
    value, pullback = opmill.vjp(case.op, *arrays, wrt=case.differentiable, **options)
    gradients = dict(zip(case.differentiable, pullback(np.ones(1, dtype)), strict=True))
    _, hessian = opmill.grad_and_hess(case.op)(*arrays, **options)
    results = {"value": value, **gradients, "hessian": hessian}
    return {quantity: result.item() for quantity, result in results.items()}


def formula_of(case, quantity):
    formula = exact(case.name)
    if quantity == "hessian":
        return formula.by(case.scores).by(case.scores)
    return formula if quantity == "value" else formula.by(quantity)


def by_pytorch(case, point, quantity):
    tensors = {
        name: torch.tensor([value], dtype=torch.float64, requires_grad=name == quantity)
        for name, value in point.items()
    }
    arguments = [each.bool() if name == "condition" else each for name, each in tensors.items()]
    result = COUNTERPARTS[case.name](*arguments, **case.attrs)
    if quantity != "value":
        (result,) = torch.autograd.grad(result, tensors[quantity])
    return result.item()


def wanted_at(case, point, quantity):
    """The true value or limit; at a pole or outside the domain, PyTorch's. None: no promise."""
    for rule in RULES:
        if rule.covers(case.name, quantity, point | case.attrs):
            return rule.verdict
    is_finite = all(map(math.isfinite, point.values()))
    if case.name in FUNCTIONS and quantity == "value" and not is_finite:
        return by_pytorch(case, point, quantity)
    formula = formula_of(case, quantity)
    if nans := {name for name, value in point.items() if math.isnan(value)}:
        return math.nan if quantity != "hessian" and nans & set(formula.names) else None
    wanted = formula.at(point | case.attrs)
    if wanted is None and is_finite and quantity != "hessian":
        return by_pytorch(case, point, quantity)
    return wanted


def is_close(got, wanted, formula, point, dtype):
    """Within a few ULP, times the condition number."""
    with np.errstate(over="ignore"):
        rounded = float(dtype.type(float(wanted)))
    if got == rounded or (math.isnan(got) and math.isnan(rounded)):
        return True
    if math.isnan(got) or not mp.isfinite(wanted):
        return False
    info = np.finfo(dtype)
    eps, largest = float(info.eps), float(info.max)
    miss = abs(min(max(got, -largest), largest) - wanted) / ULPS
    slack = max(eps * abs(wanted), float(info.smallest_subnormal))
    return miss <= slack or miss <= slack + eps * formula.sensitivity(point)


def faults_at(case, point, dtype):
    results = computed(case, point, dtype)
    has_derivatives = math.isnan(results["value"]) == any(map(math.isnan, point.values()))
    for quantity in results if has_derivatives else ["value"]:
        got, wanted = results[quantity], wanted_at(case, point, quantity)
        formula = formula_of(case, quantity)
        if wanted is not None and not is_close(got, wanted, formula, point | case.attrs, dtype):
            yield Fault(quantity, point, got, float(wanted))


@cache
def faults(index, dtype):
    case = ALL_CASES[index]
    return [fault for point in points(case, dtype) for fault in faults_at(case, point, dtype)]


def is_known(case, fault):
    return any(known.covers(case.name, fault.quantity, fault.point) for known in SHORTFALLS)


def test_every_op_without_an_axis_is_swept():
    parameters = {name: inspect.signature(getattr(ops, name)).parameters for name in ops.__all__}
    without_axis = {name for name in parameters if "axis" not in parameters[name]}
    assert without_axis == set(DEFINITIONS) == set(COUNTERPARTS)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("case", ALL_CASES, ids=str)
def test_value_gradients_and_hessian_are_right_at_the_edges(case, dtype):
    found = faults(ALL_CASES.index(case), dtype)
    assert [str(fault) for fault in found if not is_known(case, fault)] == []


@pytest.mark.parametrize(
    "known",
    [
        pytest.param(each, id=each.name, marks=pytest.mark.xfail(reason=each.verdict, strict=True))
        for each in SHORTFALLS
    ],
)
def test_known_shortfall(known):
    indices = [index for index, case in enumerate(ALL_CASES) if case.name == known.name]
    found = [fault for index in indices for fault in faults(index, DTYPES[0])]
    assert not any(known.covers(known.name, fault.quantity, fault.point) for fault in found)
