"""PyTorch eager: its built-in ops, and autograd."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._cases import NORM_EPSILON, Case, Data
from . import Call


def calls(case: Case, data: Data) -> list[Call]:
    return [bind(form, case, data) for form in forms(case)]


def forms(case: Case) -> list[Callable[..., Tensor]]:
    return [partial(form, **case.options) for form in _FORMS[case.op]]


def bind(function: Callable[..., Tensor], case: Case, data: Data) -> Call:
    inputs = [torch.tensor(array) for array in data.inputs]
    if not case.grad:
        return partial(function, *inputs)
    upstream = [torch.tensor(array) for array in data.upstream] or None
    leaves = [inputs[position].requires_grad_() for position in case.wrt]

    def forward_and_backward() -> object:
        value = function(*inputs)
        return value, torch.autograd.grad(value, leaves, upstream)

    return forward_and_backward


def _weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / torch.count_nonzero(weights)


def _mean_squared_error(labels: Tensor, predictions: Tensor, weights: Tensor) -> Tensor:
    return _weighted_mean(functional.mse_loss(predictions, labels, reduction="none"), weights)


def _huber_loss(labels: Tensor, predictions: Tensor, weights: Tensor) -> Tensor:
    return _weighted_mean(functional.huber_loss(predictions, labels, reduction="none"), weights)


def _sigmoid_cross_entropy(labels: Tensor, logits: Tensor, weights: Tensor) -> Tensor:
    total = functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
    return total / torch.count_nonzero(weights)


def _layer_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, scale.shape, scale, bias, NORM_EPSILON)


def _mlp(x: Tensor, labels: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    hidden = torch.addmm(b1, x, w1).relu()
    return functional.cross_entropy(torch.addmm(b2, hidden, w2), labels)


# Where no one form is the fastest on every shape, all are tried. The first is the one to compile.
_FORMS: dict[str, list[Callable[..., Any]]] = {
    "l2_loss": [lambda x: 0.5 * x.square().sum(), lambda x: 0.5 * x.dot(x)],
    "norm2": [
        lambda x, axis: torch.linalg.vector_norm(x, dim=axis),
        lambda x, axis: x.square().sum(axis).sqrt(),
    ],
    "norm_max": [
        lambda x, axis: x.abs().amax(axis),
        lambda x, axis: torch.maximum(x.amax(axis), -x.amin(axis)),
    ],
    "log_softmax": [lambda x, axis: x.log_softmax(axis)],
    "gelu": [functional.gelu],
    "layer_norm": [_layer_norm],
    "mean_squared_error": [_mean_squared_error],
    "huber_loss": [_huber_loss],
    "sigmoid_cross_entropy": [_sigmoid_cross_entropy],
    "softmax_cross_entropy": [lambda labels, logits: functional.cross_entropy(logits, labels)],
    "sparse_softmax_cross_entropy": [functional.cross_entropy],
    "mlp": [_mlp],
}
