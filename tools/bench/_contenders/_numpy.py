"""NumPy, with gradients written by hand and temporaries reused.

Run in float64, these functions are also the reference that every contender is checked against.
A function `NAME_grad` returns the value and the gradients.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from .._cases import NORM_EPSILON, Array, Axis, Case, Data
from . import Call


def calls(case: Case, data: Data) -> list[Call]:
    function = globals()[f"{case.op}_grad" if case.grad else case.op]
    return [partial(function, *data.arrays, **case.options)]


def l2_loss(x: Array) -> Any:
    return 0.5 * x.dot(x)


def l2_loss_grad(x: Array) -> Any:
    return l2_loss(x), x.copy()


def norm2(x: Array, axis: Axis) -> Any:
    if isinstance(axis, tuple):
        every = list(range(x.ndim))
        return np.sqrt(np.einsum(x, every, x, every, [a for a in every if a not in axis]))
    rows = np.moveaxis(x, axis, -1)
    return np.sqrt(_row_dots(rows, rows))


def norm2_grad(x: Array, upstream: Array, axis: Axis) -> Any:
    norm = norm2(x, axis)
    return norm, x * np.expand_dims(upstream / norm, axis)


def norm_max(x: Array, axis: Axis) -> Any:
    return np.maximum(x.max(axis), -x.min(axis))


def norm_max_grad(x: Array, upstream: Array, axis: Axis) -> Any:
    magnitude = np.abs(x)
    norm = magnitude.max(axis)
    is_peak = magnitude == np.expand_dims(norm, axis)
    gradient = np.sign(x, out=magnitude)
    gradient *= is_peak
    gradient *= np.expand_dims(upstream / is_peak.sum(axis, dtype=x.dtype), axis)
    return norm, gradient


def log_softmax(x: Array, axis: int) -> Any:
    shifted = x - x.max(axis, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis, keepdims=True))
    return shifted


def log_softmax_grad(x: Array, upstream: Array, axis: int) -> Any:
    value = log_softmax(x, axis)
    gradient = np.exp(value)
    gradient *= -upstream.sum(axis, keepdims=True)
    gradient += upstream
    return value, gradient


def gelu(x: Array) -> Any:
    return ndtr(x) * x


def gelu_grad(x: Array, upstream: Array) -> Any:
    cdf = ndtr(x)
    return cdf * x, (np.exp(x * x * -0.5) * x / math.sqrt(2 * math.pi) + cdf) * upstream


def multiply_grad(x: Array, scale: Array, upstream: Array) -> Any:
    return x * scale, upstream * scale, np.einsum("ij,ij->j", upstream, x)


def layer_norm(x: Array, scale: Array, bias: Array) -> Any:
    value, _ = _standardized(x)
    value *= scale
    value += bias
    return value


def layer_norm_grad(x: Array, scale: Array, bias: Array, upstream: Array) -> Any:
    standard, inverse_std = _standardized(x)
    value, gradient, scale_gradient = multiply_grad(standard, scale, upstream)
    value += bias
    standard *= _row_dots(gradient, standard)[:, None] / x.shape[1]
    gradient -= gradient.mean(1, keepdims=True)
    gradient -= standard
    gradient *= inverse_std
    return value, gradient, scale_gradient, upstream.sum(0)


def mean_squared_error(labels: Array, predictions: Array, weights: Array) -> Any:
    error = predictions - labels
    return weights.dot(np.square(error, out=error)) / _nonzero_count(weights)


def mean_squared_error_grad(labels: Array, predictions: Array, weights: Array) -> Any:
    count = _nonzero_count(weights)
    error = predictions - labels
    gradient = error * weights
    value = gradient.dot(error) / count
    gradient *= 2 / count
    return value, gradient


def huber_loss(labels: Array, predictions: Array, weights: Array) -> Any:
    error = predictions - labels
    slope = error.clip(-1, 1)
    error *= slope
    slope *= slope
    return (weights.dot(error) - weights.dot(slope) / 2) / _nonzero_count(weights)


def huber_loss_grad(labels: Array, predictions: Array, weights: Array) -> Any:
    count = _nonzero_count(weights)
    error = predictions - labels
    slope = error.clip(-1, 1)
    gradient = slope * weights
    value = (gradient.dot(error) - gradient.dot(slope) / 2) / count
    gradient /= count
    return value, gradient


def pinball_loss_grad(labels: Array, predictions: Array, weights: Array) -> Any:
    error = predictions - labels
    gradient = np.sign(error) * weights / (2 * _nonzero_count(weights))
    return gradient.dot(error), gradient


def cauchy_loss_grad(labels: Array, predictions: Array, weights: Array) -> Any:
    error, shares = predictions - labels, weights / _nonzero_count(weights)
    return shares.dot(np.log1p(error * error)) / 2, shares * error / (1 + error * error)


def tweedie_loss_grad(labels: Array, predictions: Array, weights: Array) -> Any:
    """For a power of 1.5."""
    root, shares = np.exp(predictions / 2), weights / _nonzero_count(weights)
    return 2 * shares.dot(root + labels / root), shares * (root - labels / root)


def sigmoid_cross_entropy(labels: Array, logits: Array, weights: Array) -> Any:
    total = weights.dot(_softplus(logits)) - weights.dot(labels * logits)
    return total / _nonzero_count(weights)


def sigmoid_cross_entropy_grad(labels: Array, logits: Array, weights: Array) -> Any:
    count = _nonzero_count(weights)
    softplus = _softplus(logits)
    value = (weights.dot(softplus) - weights.dot(labels * logits)) / count
    gradient = np.exp(logits - softplus, out=softplus)
    gradient -= labels
    gradient *= weights
    gradient /= count
    return value, gradient


def sigmoid_focal_loss_grad(labels: Array, logits: Array, weights: Array) -> Any:
    """For labels of 0 and 1, with gamma = 2 and alpha = 0.25."""
    side = 1 - 2 * labels
    miss, cross_entropy = expit(side * logits), _softplus(side * logits)
    factor = weights * (0.75 - labels / 2) * miss**2 / _nonzero_count(weights)
    return factor.dot(cross_entropy), factor * side * (2 * (1 - miss) * cross_entropy + miss)


def softmax_cross_entropy(labels: Array, logits: Array) -> Any:
    return -_row_dots(labels, log_softmax(logits, 1)).mean()


def softmax_cross_entropy_grad(labels: Array, logits: Array) -> Any:
    shifted = logits - logits.max(1, keepdims=True)
    matched = _row_dots(labels, shifted)
    gradient = np.exp(shifted, out=shifted)
    total, mass = gradient.sum(1), labels.sum(1)
    gradient *= (mass / total)[:, None]
    gradient -= labels
    gradient /= len(logits)
    return (mass * np.log(total) - matched).mean(), gradient


def sparse_softmax_cross_entropy(logits: Array, labels: Array) -> Any:
    return -log_softmax(logits, 1)[np.arange(len(logits)), labels].mean()


def sparse_softmax_cross_entropy_grad(logits: Array, labels: Array) -> Any:
    rows = np.arange(len(logits))
    shifted = logits - logits.max(1, keepdims=True)
    matched = shifted[rows, labels]
    gradient = np.exp(shifted, out=shifted)
    total = gradient.sum(1)
    gradient /= total[:, None] * len(logits)
    gradient[rows, labels] -= 1 / len(logits)
    return (np.log(total) - matched).mean(), gradient


def mlp_grad(x: Array, labels: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Any:
    hidden = np.maximum(x @ w1 + b1, 0)
    value, d_logits = softmax_cross_entropy_grad(labels, hidden @ w2 + b2)
    d_hidden = (d_logits @ w2.T) * (hidden > 0)
    return value, x.T @ d_hidden, d_hidden.sum(0), hidden.T @ d_logits, d_logits.sum(0)


def _softplus(x: Array) -> Any:
    tail = -np.abs(x)
    np.log1p(np.exp(tail, out=tail), out=tail)
    tail += np.maximum(x, 0)
    return tail


def _row_dots(a: Array, b: Array) -> Any:
    return np.einsum("...i,...i->...", a, b)


def _nonzero_count(weights: Array) -> int:
    return int(np.count_nonzero(weights != 0))  # counting booleans is the vectorised path


def _standardized(x: Array) -> Any:
    centred = x - x.mean(1, keepdims=True)
    inverse_std = 1 / np.sqrt(_row_dots(centred, centred) / x.shape[1] + NORM_EPSILON)[:, None]
    centred *= inverse_std
    return centred, inverse_std
