"""Values and gradients against PyTorch, over shapes, broadcasts, layouts, dtypes and reductions."""

import zlib

import numpy as np
import pytest
import torch

import opmill
from catalogue.elementwise.cases import CASES
from catalogue.elementwise.counterparts import COUNTERPARTS
from catalogue.elementwise.points import BINARY_LOSSES, COUNT_LOSSES

SHAPES = [(), (1,), (7,), (67,), (5, 9), (3, 4, 17), (2, 2051)]
TOLERANCES = {"float32": 2e-5, "float64": 1e-12}
POSITIVE_OPS = ("sqrt", "rsqrt", "log", "log1p", "lgamma", "digamma")
POSITIVE_INPUTS = {("power", "x"), ("xlogy", "y")}

LAYOUTS = [
    lambda array: array,
    lambda array: array.T.copy().T,
    lambda array: np.flip(np.flip(array).copy()),
    lambda array: np.stack([array, array], axis=-1)[..., 0],
    lambda array: array.astype(array.dtype.newbyteorder()),
]

DIVISORS = {
    "sum": lambda weights: 1,
    "mean": torch.numel,
    "mean_by_weight": torch.sum,
    "mean_by_nonzero_weight_count": torch.count_nonzero,
}


def draw(rng, case, name, shape):
    is_label = name in ("labels", "targets")
    if name == "condition" or (is_label and "hinge" in case.name):
        return rng.integers(0, 2, shape)
    if (is_label and case.name in BINARY_LOSSES) or case.name == "log_loss":
        return rng.uniform(0.02, 0.98, shape)
    if is_label and case.name in COUNT_LOSSES:
        return rng.integers(0, 12, shape)
    is_positive = case.name in POSITIVE_OPS or (case.name, name) in POSITIVE_INPUTS
    if is_positive or name in ("variance", "pos_weight"):
        return rng.uniform(0.1, 4, shape)
    return rng.uniform(-7, 7, shape) if case.name == "relu6" else rng.uniform(-4, 4, shape)


def squeezed(rng, shape):
    """A shape of the same rank that broadcasts to `shape`."""
    return tuple(size if rng.random() < 0.6 else 1 for size in shape)


def laid_out(rng, values, dtype):
    return np.asarray(LAYOUTS[rng.integers(len(LAYOUTS))](np.asarray(values, dtype)))


def draw_inputs(rng, case, shape, dtype):
    inputs = {}
    for name in case.inputs:
        broadcasts = name in ("variance", "pos_weight") if case.is_loss else name != case.scores
        own_shape = squeezed(rng, shape)[rng.integers(2) :] if broadcasts else shape
        values = draw(rng, case, name, own_shape)
        inputs[name] = laid_out(rng, values, bool if name == "condition" else dtype)
    return inputs


def draw_weights(rng, shape, dtype):
    weights = np.array(rng.choice([0, 0.5, 1, 3], squeezed(rng, shape)))
    weights.flat[0] = 2
    return laid_out(rng, weights, dtype)


def as_tensor(array):
    if array.dtype == bool:
        return torch.tensor(array.copy())
    return torch.tensor(array.astype("float64", order="C"), requires_grad=True)


def by_pytorch(case, tensors, reduction):
    result = COUNTERPARTS[case.name](*(tensors[name] for name in case.inputs), **case.attrs)
    if not case.is_loss:
        return result
    weights = tensors["weights"].expand_as(result)
    if reduction == "none":
        return weights * result
    return (weights * result).sum() / DIVISORS[reduction](weights)


def assert_agrees(got, wanted, dtype, what, terms=0.1):
    """`terms` is the size of what may have cancelled in `wanted`."""
    wanted, tolerance = wanted.detach().numpy(), TOLERANCES[dtype]
    assert (got.shape, got.dtype) == (wanted.shape, dtype), what
    floor = tolerance * max(np.median(np.abs(wanted)), terms)
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=floor, err_msg=what)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("case", CASES, ids=str)
def test_value_and_gradients_agree(case, dtype):
    rng = np.random.default_rng(zlib.crc32(f"{case}{dtype}".encode()))
    reductions = ["none", *DIVISORS] if case.is_loss else [None]
    for shape, reduction in ((shape, each) for shape in SHAPES for each in reductions):
        inputs, options, wrt = draw_inputs(rng, case, shape, dtype), {}, case.differentiable
        if case.is_loss:
            inputs["weights"] = draw_weights(rng, shape, dtype)
            options, wrt = {"reduction": reduction}, (*wrt, "weights")
        tensors = {name: as_tensor(array) for name, array in inputs.items()}
        wanted = by_pytorch(case, tensors, reduction)
        value, pullback = opmill.vjp(case.op, wrt=wrt, **inputs, **case.attrs, **options)
        assert_agrees(value, wanted, dtype, f"the value for {shape}, {reduction}")

        upstream = np.asarray(rng.uniform(0.5, 2, value.shape), dtype)
        wanted.backward(as_tensor(upstream))
        for name, gradient in zip(wrt, pullback(upstream), strict=True):
            what = f"the gradient of {name} for {shape}, {reduction}"
            terms = abs(value) if (name, reduction) == ("weights", "mean_by_weight") else 0.1
            assert_agrees(gradient, tensors[name].grad, dtype, what, terms)
