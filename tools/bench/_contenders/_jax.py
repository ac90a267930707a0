"""jax.jit, with value and gradient in one computation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from .._cases import NORM_EPSILON, Case, Data
from . import Call

# Each call is awaited at once, so handing it to another thread would only add latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def calls(case: Case, data: Data) -> list[Call]:
    jax.config.update("jax_enable_x64", case.dtype == "float64")
    function = partial(_FORMS[case.op], **case.options)
    arrays = [jnp.array(array) for array in data.arrays]
    if not case.grad:
        forward = jax.jit(function)
        return [lambda: forward(*arrays).block_until_ready()]
    both = jax.jit(_with_gradients(function, case))

    def forward_and_backward() -> object:
        value, gradients = both(*arrays)
        return value.block_until_ready(), [each.block_until_ready() for each in gradients]

    return [forward_and_backward]


def _with_gradients(function: Callable[..., Any], case: Case) -> Any:
    if case.is_loss:
        return jax.value_and_grad(function, case.wrt)

    def pulled_back(*arrays: Any) -> Any:
        *inputs, upstream = arrays
        value, pullback = jax.vjp(function, *inputs)
        return value, pullback(upstream)

    return pulled_back


def _weighted_mean(losses: Any, weights: Any) -> Any:
    return (losses * weights).sum() / jnp.count_nonzero(weights)


def _huber_loss(labels: Any, predictions: Any, weights: Any) -> Any:
    error = predictions - labels
    distance = jnp.abs(error)
    return _weighted_mean(jnp.where(distance <= 1, error * error / 2, distance - 0.5), weights)


def _sigmoid_cross_entropy(labels: Any, logits: Any, weights: Any) -> Any:
    return _weighted_mean(jax.nn.softplus(logits) - logits * labels, weights)


def _sparse_softmax_cross_entropy(logits: Any, labels: Any) -> Any:
    matched = jnp.take_along_axis(logits, labels[:, None], 1)[:, 0]
    return (jax.nn.logsumexp(logits, 1) - matched).mean()


def _layer_norm(x: Any, scale: Any, bias: Any) -> Any:
    centred = x - x.mean(1, keepdims=True)
    variance = (centred * centred).mean(1, keepdims=True)
    return centred * jax.lax.rsqrt(variance + NORM_EPSILON) * scale + bias


_FORMS: dict[str, Callable[..., Any]] = {
    "l2_loss": lambda x: 0.5 * (x * x).sum(),
    "norm2": lambda x, axis: jnp.sqrt((x * x).sum(axis)),
    "norm_max": lambda x, axis: jnp.abs(x).max(axis),
    "log_softmax": jax.nn.log_softmax,
    "gelu": lambda x: x * (1 + jax.lax.erf(x * 0.5**0.5)) / 2,
    "layer_norm": _layer_norm,
    "mean_squared_error": lambda y, p, weights: _weighted_mean((p - y) ** 2, weights),
    "huber_loss": _huber_loss,
    "sigmoid_cross_entropy": _sigmoid_cross_entropy,
    "softmax_cross_entropy": lambda y, logits: -(y * jax.nn.log_softmax(logits)).sum(1).mean(),
    "sparse_softmax_cross_entropy": _sparse_softmax_cross_entropy,
}
