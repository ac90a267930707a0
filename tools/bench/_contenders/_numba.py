"""Numba: loops written by hand, with fastmath, each compiled both serial and parallel.

`real` is the arrays' own scalar type: a bare literal would turn float32 arithmetic into float64.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba import njit, prange

from .._cases import NORM_EPSILON, Array, Case, Data
from . import Call

_SUM_BLOCK = 8192  # a longer float32 sum would lose too many digits
_COLUMN_BLOCK = 512


def calls(case: Case, data: Data) -> list[Call]:
    name = f"{case.op}_columns" if case.axis == 0 else case.op
    loops = globals().get(f"{name}_grad" if case.grad else name)
    if loops is None or len(case.shape) > 2:
        return []
    arrays = data.arrays
    if loops is norm_max:
        arrays.append(arrays[0].view(f"i{arrays[0].itemsize}"))
    return [partial(_compiled(loops, parallel), *arrays) for parallel in (False, True)]


@cache
def _compiled(loops: Callable[..., Any], parallel: bool) -> Any:
    return njit(loops, parallel=parallel, fastmath=True, error_model="numpy")


def _helper(loops: Callable[..., Any]) -> Any:
    return njit(loops, fastmath=True, error_model="numpy", forceinline=True)


@_helper
def _sum_of_squares(row: Array) -> Any:
    total = row.dtype.type(0)
    for j in range(len(row)):
        total += row[j] * row[j]
    return total


@_helper
def _peak(row: Array) -> Any:
    peak = row[0]
    for j in range(len(row)):
        peak = max(peak, row[j])
    return peak


@_helper
def _shifted_exp(row: Array, out: Array) -> Any:
    """Fill `out` with exp(row - peak). Return its sum, and the row's logsumexp."""
    peak = _peak(row)
    total = row.dtype.type(0)
    for j in range(len(row)):
        out[j] = math.exp(row[j] - peak)
        total += out[j]
    return total, peak + math.log(total)


def l2_loss(x: Array) -> Any:
    total = 0.0
    for block in prange((len(x) + _SUM_BLOCK - 1) // _SUM_BLOCK):
        total += _sum_of_squares(x[block * _SUM_BLOCK : (block + 1) * _SUM_BLOCK])
    return total / 2


def l2_loss_grad(x: Array) -> Any:
    gradient = np.empty_like(x)
    total = x.dtype.type(0)
    for i in prange(len(x)):
        total += x[i] * x[i]
        gradient[i] = x[i]
    return total / 2, gradient


def norm2(x: Array) -> Any:
    norms = np.empty(len(x), x.dtype)
    for i in prange(len(x)):
        norms[i] = math.sqrt(_sum_of_squares(x[i]))
    return norms


def norm2_columns(x: Array) -> Any:
    rows, columns = x.shape
    bands = min(rows, 8)
    sums = np.empty((bands, columns), x.dtype)
    for band in prange(bands):
        totals = np.zeros(columns, x.dtype)
        for i in range(band * rows // bands, (band + 1) * rows // bands):
            for j in range(columns):
                totals[j] += x[i, j] * x[i, j]
        sums[band] = totals
    return np.sqrt(sums.sum(axis=0))


def norm2_grad(x: Array, upstream: Array) -> Any:
    norms, gradient = np.empty(len(x), x.dtype), np.empty_like(x)
    for i in prange(len(x)):
        norms[i] = math.sqrt(_sum_of_squares(x[i]))
        factor = upstream[i] / norms[i]
        for j in range(x.shape[1]):
            gradient[i, j] = x[i, j] * factor
    return norms, gradient


@_helper
def _largest_magnitude(bits: Array) -> Any:
    """Magnitudes order as their bits do, and Numba vectorises only an integer maximum."""
    integer = bits.dtype.type
    peak = integer(0)
    for j in range(len(bits)):
        peak = max(peak, integer(bits[j] & np.iinfo(bits.dtype).max))
    return peak


def norm_max(x: Array, bits: Array) -> Any:
    peaks = np.empty(len(bits), bits.dtype)
    for i in prange(len(bits)):
        peaks[i] = _largest_magnitude(bits[i])
    return peaks.view(x.dtype)


def log_softmax(x: Array) -> Any:
    out = np.empty_like(x)
    for i in prange(len(x)):
        _, logsumexp = _shifted_exp(x[i], out[i])
        for j in range(x.shape[1]):
            out[i, j] = x[i, j] - logsumexp
    return out


@_helper
def _log_softmax_of_columns(x: Array, out: Array, start: int, stop: int) -> None:
    shifts = x[0, start:stop].copy()
    totals = np.zeros_like(shifts)
    for i in range(len(x)):
        for j, value in enumerate(x[i, start:stop]):
            shifts[j] = max(shifts[j], value)
    for i in range(len(x)):
        for j, value in enumerate(x[i, start:stop]):
            totals[j] += math.exp(value - shifts[j])
    shifts += np.log(totals)
    for i in range(len(x)):
        np.subtract(x[i, start:stop], shifts, out[i, start:stop])


def log_softmax_columns(x: Array) -> Any:
    out = np.empty_like(x)
    for block in prange((x.shape[1] + _COLUMN_BLOCK - 1) // _COLUMN_BLOCK):
        _log_softmax_of_columns(x, out, block * _COLUMN_BLOCK, (block + 1) * _COLUMN_BLOCK)
    return out


def gelu(x: Array) -> Any:
    real = x.dtype.type
    out = np.empty_like(x)
    for i in prange(len(x)):
        out[i] = real(0.5) * x[i] * (real(1) + math.erf(x[i] * real(0.5**0.5)))
    return out


def layer_norm(x: Array, scale: Array, bias: Array) -> Any:
    real = x.dtype.type
    rows, length = x.shape
    out = np.empty_like(x)
    for i in prange(rows):
        total, squares = real(0), real(0)
        for j in range(length):
            total += x[i, j]
        mean = total / real(length)
        for j in range(length):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        inverse_std = real(1 / math.sqrt(squares / length + NORM_EPSILON))
        for j in range(length):
            out[i, j] = (x[i, j] - mean) * inverse_std * scale[j] + bias[j]
    return out


def _weighted_mean(loss_and_slope: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def value(labels: Array, predictions: Array, weights: Array) -> Any:
        total, count = weights.dtype.type(0), 0
        for i in prange(len(weights)):
            total += weights[i] * loss_and_slope(labels[i], predictions[i], weights.dtype.type)[0]
            count += weights[i] != 0
        return total / count

    def value_and_gradient(labels: Array, predictions: Array, weights: Array) -> Any:
        count = 0
        for i in prange(len(weights)):
            count += weights[i] != 0
        share = weights.dtype.type(1 / count)
        gradient = np.empty_like(predictions)
        total = weights.dtype.type(0)
        for i in prange(len(weights)):
            loss, slope = loss_and_slope(labels[i], predictions[i], weights.dtype.type)
            total += weights[i] * loss
            gradient[i] = weights[i] * share * slope
        return total * share, gradient

    return value, value_and_gradient


@_helper
def _squared_error(label: float, prediction: float, real: Any) -> Any:
    error = prediction - label
    return error * error, real(2) * error


@_helper
def _huber(label: float, prediction: float, real: Any) -> Any:
    error = prediction - label
    slope = min(max(error, real(-1)), real(1))
    return slope * (error - real(0.5) * slope), slope


@_helper
def _logistic(label: float, logit: float, real: Any) -> Any:
    tail = math.exp(-abs(logit))
    sigmoid = (real(1) if logit > 0 else tail) / (real(1) + tail)
    return max(logit, real(0)) + math.log(real(1) + tail) - logit * label, sigmoid - label


mean_squared_error, mean_squared_error_grad = _weighted_mean(_squared_error)
huber_loss, huber_loss_grad = _weighted_mean(_huber)
sigmoid_cross_entropy, sigmoid_cross_entropy_grad = _weighted_mean(_logistic)


def softmax_cross_entropy_grad(labels: Array, logits: Array) -> Any:
    real = logits.dtype.type
    share = real(1 / len(logits))
    gradient = np.empty_like(logits)
    loss = 0.0
    for i in prange(len(logits)):
        total, logsumexp = _shifted_exp(logits[i], gradient[i])
        mass, matched = real(0), real(0)
        for j in range(logits.shape[1]):
            mass += labels[i, j]
            matched += labels[i, j] * logits[i, j]
        for j in range(logits.shape[1]):
            gradient[i, j] = (gradient[i, j] * (mass / total) - labels[i, j]) * share
        loss += mass * logsumexp - matched
    return loss * share, gradient


def sparse_softmax_cross_entropy_grad(logits: Array, labels: Array) -> Any:
    share = logits.dtype.type(1 / len(logits))
    gradient = np.empty_like(logits)
    loss = 0.0
    for i in prange(len(logits)):
        total, logsumexp = _shifted_exp(logits[i], gradient[i])
        for j in range(logits.shape[1]):
            gradient[i, j] *= share / total
        gradient[i, labels[i]] -= share
        loss += logsumexp - logits[i, labels[i]]
    return loss * share, gradient
