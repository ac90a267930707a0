"""Values and gradients at ordinary points, over shapes, axes, layouts, dtypes and weights."""

import math
import zlib

import numpy as np
import pytest
import torch
from torch.linalg import vecdot, vector_norm
from torch.nn import functional

import opmill
from catalogue.rows.listing import SPECS, VARIANTS, title
from opmill import ops

DRAWS = 24
LENGTHS = (3, 4, 7, 8, 9, 31, 33, 65, 130, 1030)
REDUCTIONS = ("none", "sum", "mean", "mean_by_weight", "mean_by_nonzero_weight_count")
LAYOUTS = (
    np.ascontiguousarray,
    np.asfortranarray,
    lambda array: np.flip(np.flip(array).copy()),
    lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
)


def smoothed_cross_entropy(labels, logits, label_smoothing=0.0):
    return functional.cross_entropy(
        logits, labels, reduction="none", label_smoothing=label_smoothing
    )


def pairwise_error(labels, predictions):
    error, size = predictions - labels, labels.shape[1]
    differences = error[:, :, None] - error[:, None, :]
    return differences.square().sum((1, 2)) / (size * (size - 1))


def norm_p(x, p):
    top = x.detach().abs().amax(1, keepdim=True)
    return top[:, 0] * vector_norm(x / top, p, 1)


# Each takes matrices, and works along axis 1.
ORACLES = {
    "sum": lambda x: x.sum(1),
    "mean": lambda x: x.mean(1),
    "prod": lambda x: x.prod(1),
    "max": lambda x: x.amax(1),
    "min": lambda x: x.amin(1),
    "var": lambda x, ddof=0: x.var(1, correction=ddof),
    "std": lambda x, ddof=0: x.std(1, correction=ddof),
    "norm1": lambda x: vector_norm(x, 1, 1),
    "norm2": lambda x: vector_norm(x, 2, 1),
    "norm_max": lambda x: vector_norm(x, math.inf, 1),
    "norm_p": norm_p,
    "squared_norm": lambda x: x.square().sum(1),
    "logsumexp": lambda x: x.logsumexp(1),
    "entropy": lambda x: torch.special.entr(x).sum(1),
    "vecdot": vecdot,
    "cosine_similarity": lambda x, y: functional.cosine_similarity(x, y, eps=0),
    "euclidean_distance": lambda x, y: functional.pairwise_distance(x, y, 2, eps=0),
    "manhattan_distance": lambda x, y: functional.pairwise_distance(x, y, 1, eps=0),
    "softmax": lambda x: x.softmax(1),
    "log_softmax": lambda x: x.log_softmax(1),
    "old_log_softmax": lambda x: x.log_softmax(1),
    "normalize": lambda x: functional.normalize(x, eps=0),
    "clip_by_norm": lambda x, max_norm: x * (max_norm / x.norm(dim=1, keepdim=True)).clamp(max=1),
    "rms_norm": lambda x, scale, epsilon: functional.rms_norm(x, x.shape[1:], eps=epsilon) * scale,
    "layer_norm": lambda x, scale, bias, epsilon: (
        functional.layer_norm(x, x.shape[1:], eps=epsilon) * scale + bias
    ),
    "softmax_cross_entropy": smoothed_cross_entropy,
    "sparse_softmax_cross_entropy": lambda logits, labels: smoothed_cross_entropy(labels, logits),
    "kl_divergence": lambda labels, logits: functional.kl_div(
        logits.log_softmax(1), labels, reduction="none"
    ).sum(1),
    "cosine_distance": lambda labels, predictions: 1 - vecdot(labels, predictions),
    "mean_pairwise_squared_error": pairwise_error,
}


class Draw:
    """One random call."""

    def __init__(self, spec, dtype, rng):
        self.spec, self.dtype, self.rng = spec, dtype, rng
        rank = spec.inputs[0].rank or rng.integers(1, 4)
        self.axes = tuple(sorted(rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist()))
        shape = rng.integers(1, 4, rank)
        shape[rng.integers(rank)] = rng.choice(LENGTHS[:-1])
        shape[self.axes[0]] = rng.choice(LENGTHS if shape.prod() < 10 else LENGTHS[:4])
        self.shape = tuple(shape.tolist())
        self.kept = tuple(size for axis, size in enumerate(self.shape) if axis not in self.axes)
        self.row_size = math.prod(self.shape) // math.prod(self.kept)
        self.arrays = {entry.name: self._input(entry) for entry in spec.inputs}
        self.options = {"axis": self.axes}
        if spec.loss:
            self.arrays["weights"] = self._weights()
            self.options["reduction"] = str(rng.choice(REDUCTIONS))

    def _input(self, entry):
        rng = self.rng
        if entry.dtype == "integer":
            return rng.integers(self.row_size, size=self.kept)
        shape = self.shape if entry.default is None else self.shape[-1:]
        values = rng.uniform(*entry.sample or (-2, 2), shape)
        if self.spec.name == "prod":
            values = np.copysign(np.exp(values / 10), rng.normal(size=shape))
        return LAYOUTS[rng.integers(len(LAYOUTS))](values.astype(self.dtype))

    def _weights(self):
        shape = [size if self.rng.random() < 0.7 else 1 for size in self.kept]
        return np.asarray(self.rng.choice([0, 0.5, 1, 3], shape), self.dtype)

    def expected(self, tensors, attrs):
        ends = tuple(range(-len(self.axes), 0))
        matrices = [
            tensors[entry.name].reshape(-1)
            if entry.per_row
            else tensors[entry.name]
            .expand(self.shape)
            .movedim(self.axes, ends)
            .reshape(-1, self.row_size)
            for entry in self.spec.inputs
        ]
        result = ORACLES[self.spec.name](*matrices, **attrs)
        if result.ndim == 2:
            reduced = tuple(self.shape[axis] for axis in self.axes)
            return result.reshape(self.kept + reduced).movedim(ends, self.axes)
        result = result.reshape(self.kept)
        if self.spec.loss:
            return weighted(result, tensors["weights"], self.options["reduction"])
        return result


def weighted(losses, weights, reduction):
    weights = weights.expand(losses.shape)
    if reduction == "none":
        return weights * losses
    divisor = {
        "sum": 1,
        "mean": losses.numel(),
        "mean_by_weight": weights.sum(),
        "mean_by_nonzero_weight_count": weights.count_nonzero(),
    }[reduction]
    total = (weights * losses).sum()
    return total / divisor if divisor else total * 0


def tensor_of(array):
    if array.dtype.kind == "i":
        return torch.tensor(array)
    return torch.tensor(np.array(array, np.float64, order="C"), requires_grad=True)


def assert_close(got, expected, dtype, ulps, terms=1):
    """Errors are measured against the largest result, or the size of `terms` that may cancel."""
    expected = expected.detach().numpy()
    assert (got.dtype, got.shape) == (dtype, expected.shape)
    tolerance = ulps * np.finfo(dtype).eps * np.abs(expected).max(initial=terms)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance)


def test_every_op_with_rows_has_an_oracle():
    assert set(ORACLES) == set(SPECS)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("name", "attrs"), VARIANTS, ids=title)
def test_value_and_gradients(name, attrs, dtype):
    rng = np.random.default_rng(zlib.crc32(f"{name} {attrs}".encode()))
    condition = 1 + attrs["p"] / 16 if math.isfinite(attrs.get("p", math.inf)) else 1
    for _ in range(DRAWS):
        draw = Draw(SPECS[name], dtype, rng)
        tensors = {key: tensor_of(array) for key, array in draw.arrays.items()}
        wrt = tuple(key for key, tensor in tensors.items() if tensor.requires_grad)
        expected = draw.expected(tensors, attrs)
        dout = rng.normal(size=expected.shape).astype(dtype)
        expected.backward(tensor_of(dout))

        got, pullback = opmill.vjp(
            getattr(ops, name), wrt=wrt, **draw.arrays, **draw.options, **attrs
        )
        ulps = 16 * math.sqrt(math.prod(draw.shape))
        assert_close(got, expected, dtype, ulps)
        for key, gradient in zip(wrt, pullback(dout), strict=True):
            terms = abs(expected).max().item() if key == "weights" else 1
            assert_close(gradient, tensors[key].grad, dtype, ulps * condition, terms)
