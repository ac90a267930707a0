"""The float64 results that every contender must match before it is timed."""

import numpy as np

from ._cases import Array, Case, Data, draw
from ._contenders import _numpy
from ._worker import flatten

# Wide enough for the peers' plain float32 sums. It catches a wrong formula, not a lost digit.
_TOLERANCE = {"float32": 1e-3, "float64": 1e-9}


class Reference:
    def __init__(self, case: Case) -> None:
        data = draw(case)
        (call,) = _numpy.calls(case, Data(_widened(data.inputs), _widened(data.upstream)))
        self.dtype = case.dtype
        self.results = flatten(call())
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


def _widened(arrays: list[Array]) -> list[Array]:
    return [array.astype(np.float64) if array.dtype == np.float32 else array for array in arrays]
