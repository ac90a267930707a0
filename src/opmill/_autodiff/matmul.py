"""The matrix product, of vectors and batches too."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from opmill._autodiff.primitive import Form, Primitive, Pullback
from opmill._autodiff.sizes import agree, broadcast
from opmill._signature import Array
from opmill._support import sum_to


class MatMul(Primitive):
    name = "matmul"
    reads_inputs = True

    def compute(self, *arrays: Array) -> Any:
        try:
            return np.matmul(*arrays)
        except ValueError:
            self.infer(*arrays)
            raise

    def infer(self, *inputs: Any) -> Form:
        left, right = (each.shape for each in inputs)
        if not (left and right and agree([left[-1], right[-2:][0]])):
            raise ValueError(
                f"matmul: the shapes are {left} and {right}; the last axis of the first must "
                "match the last but one of the second, or its only one"
            )
        batch = broadcast(f"matmul of {left} and {right}", [left[:-2], right[:-2]])
        columns = right[-1:] if len(right) > 1 else ()
        return Form(batch + left[-2:-1] + columns, np.result_type(*(x.dtype for x in inputs)))

    def pullback(self, *arrays: Array) -> Pullback:
        return partial(_careful_gradient, arrays[0], arrays[1])


def _careful_gradient(left: Array, right: Array, index: int, upstream: Array) -> Array:
    result = _gradient(index, upstream, left, right)
    # The sum of squares is the quickest way to look for NaN.
    flat = result.ravel("K")
    if math.isnan(flat.dot(flat)):
        result = _gradient_without_zero_terms(index, upstream, left, right)
    dtype = (right if index else left).dtype
    return result if result.dtype is dtype else result.astype(dtype)


def _gradient(index: int, upstream: Array, left: Array, right: Array) -> Array:
    if left.ndim == right.ndim == 2:
        plain: Array = left.T @ upstream if index else upstream @ right.T
        return plain
    shape = (right if index else left).shape
    if right.ndim == 1:
        right, upstream = right[:, None], upstream[..., None]
    if left.ndim == 1:
        left, upstream = left[None, :], upstream[..., None, :]
    if index:
        return _summed_product(left.mT, upstream, right.shape).reshape(shape)
    return _summed_product(upstream, right.mT, left.shape).reshape(shape)


def _summed_product(a: Array, b: Array, shape: tuple[int, ...]) -> Array:
    """`a @ b`, summed over the batch axes along which `shape` was broadcast."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if math.prod(shape[:-2]) == 1 and math.prod(batch) > 1:
        # One matrix served the whole batch: sum within the product, and make no matrix per item.
        a, b = (np.broadcast_to(each, batch + each.shape[-2:]) for each in (a, b))
        axes = list(range(len(batch)))
        return np.tensordot(a, b, ([*axes, -1], [*axes, -2]))
    product: Array = a @ b
    return product if product.size == math.prod(shape) else sum_to(product, shape, product.dtype)


def _gradient_without_zero_terms(index: int, upstream: Array, left: Array, right: Array) -> Array:
    """An upstream gradient of 0 contributes 0, even against NaN or inf in the other factor."""
    other = left if index else right

    def against(gradient: Array, factor: Array) -> Array:
        return _gradient(index, gradient, *((factor, right) if index else (left, factor)))

    result = against(upstream, np.where(np.isfinite(other), other, 0))
    specials = {np.nan: np.isnan(other), np.inf: other == np.inf, -np.inf: other == -np.inf}
    for special, places in specials.items():
        for sign in (1, -1) if places.any() else ():
            terms = against((sign * upstream > 0).astype(np.float32), places.astype(np.float32))
            result[terms > 0] += sign * special
    return result


matmul = MatMul()
