"""How fast the benchmark's threads can read memory."""

import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from . import _process
from ._cases import Array, M

_BYTES = 512 * M
_ROW_LENGTH = 4096
_PASSES = 5

# They read one, two and several streams at a time. Which is fastest depends on the prefetcher.
_READERS: list[Callable[[Array], object]] = [
    np.max,
    lambda rows: np.vdot(*np.split(rows.ravel(), 2)),
    lambda rows: np.dot(rows, rows[0]),
]


def measure() -> float:
    """Bytes per second: the best pass of any reader over an array far beyond the cache."""
    with _process.start(threads=1) as worker:  # the readers bring their own threads
        return worker.submit(_best_pass, _process.cpu_count()).result()


def _best_pass(threads: int) -> float:
    shape = (_BYTES // 4 // threads // _ROW_LENGTH, _ROW_LENGTH)
    with ThreadPoolExecutor(threads) as pool:
        parts = list(pool.map(lambda _: np.ones(shape, np.float32), range(threads)))

        def seconds(reader: Callable[[Array], object]) -> float:
            return timeit.timeit(lambda: list(pool.map(reader, parts)), number=1)

        best = min(map(seconds, _READERS * _PASSES))
    return sum(part.nbytes for part in parts) / best
