"""opmill, through its public API alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

import opmill
from opmill import ops

from .._cases import Array, Case, Data
from . import Call


def calls(case: Case, data: Data) -> list[Call]:
    if case.op == "mlp":
        return [_mlp_step(*data.inputs)]
    return [bind(getattr(ops, case.op), case, data)]


def bind(op: Callable[..., Any], case: Case, data: Data) -> Call:
    options: dict[str, Any] = case.options
    if case.hess:
        return partial(opmill.grad_and_hess(op), *data.inputs, **options)
    if case.op == "sparse_softmax_cross_entropy":
        options["reduction"] = "mean"
    if not case.grad:
        return partial(op, *data.inputs, **options)
    if case.is_loss:
        return partial(opmill.value_and_grad(op), *data.inputs, **options)
    if len(case.wrt) > 1:
        options["wrt"] = case.wrt

    def forward_and_backward() -> object:
        value, pullback = opmill.vjp(op, *data.inputs, **options)
        return value, pullback(*data.upstream)

    return forward_and_backward


def _mlp_step(x: Array, labels: Array, *parameters: Array) -> Call:
    def loss(layers: dict[str, Any]) -> Any:
        hidden = ops.relu(x @ layers["w1"] + layers["b1"])
        return ops.softmax_cross_entropy(labels, hidden @ layers["w2"] + layers["b2"])

    layers = dict(zip(("w1", "b1", "w2", "b2"), parameters, strict=True))
    return partial(opmill.value_and_grad(loss), layers)
