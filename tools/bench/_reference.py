"""The float64 results that every contender must match before it is timed."""

import math
from dataclasses import replace

import numpy as np

from ._cases import Array, Case, Data, draw
from ._contenders import _numpy
from ._worker import flatten

# Wide enough for the peers' plain float32 sums. It catches a wrong formula, not a lost digit.
_TOLERANCE = {"float32": 1e-3, "float64": 1e-9}
_STEP = 1e-5


class Reference:
    def __init__(self, case: Case) -> None:
        data = draw(case)
        wide = Data(_widened(data.inputs), _widened(data.upstream))
        self.dtype = case.dtype
        self.results = _gradient_and_hessian(case, wide) if case.hess else _results(case, wide)
        result_bytes = sum(each.size for each in self.results) * np.dtype(case.dtype).itemsize
        self.bytes_moved = sum(array.nbytes for array in data.arrays) + result_bytes

    def check(self, results: list[Array]) -> None:
        for position, (given, wanted) in enumerate(zip(results, self.results, strict=True)):
            if given.shape != wanted.shape or (given.ndim and given.dtype != self.dtype):
                raise ValueError(
                    f"result {position} is {given.dtype} {given.shape}, "
                    f"not {self.dtype} {wanted.shape}"
                )
            magnitude = np.abs(wanted)
            error = (np.abs(given - wanted) / (magnitude + magnitude.mean())).max()
            if not error <= _TOLERANCE[self.dtype]:
                raise ValueError(f"result {position} has a relative error of {error:.2g}")


def _results(case: Case, data: Data) -> list[Array]:
    (call,) = _numpy.calls(case, data)
    return flatten(call())


def _gradient_and_hessian(case: Case, data: Data) -> list[Array]:
    """By central differences of the mean's gradient, one class at a time."""
    (scores,) = case.wrt

    def gradient(shift: Array) -> Array:
        inputs = [array + shift if at == scores else array for at, array in enumerate(data.inputs)]
        return _results(replace(case, grad=True), Data(inputs, []))[1] * case.shape[0]

    classes = np.eye(math.prod(case.shape[1:]))
    rises = [one * (gradient(_STEP * one) - gradient(-_STEP * one)) for one in classes]
    return [gradient(np.zeros(1)), np.sum(rises, axis=0) / (2 * _STEP)]


def _widened(arrays: list[Array]) -> list[Array]:
    return [array.astype(np.float64) if array.dtype == np.float32 else array for array in arrays]
