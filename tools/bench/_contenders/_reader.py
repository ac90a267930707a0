"""No contender, but a yardstick: the quickest ways merely to read a case's inputs."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from .._cases import Array, Case, Data
from . import Call

_ROW_LENGTH = 4096

# They read one, two and several streams at a time. Which is fastest depends on the prefetcher.
_READERS: list[Callable[[Array], object]] = [
    np.max,
    lambda rows: np.vdot(*np.split(rows.ravel(), 2)),
    lambda rows: np.dot(rows, rows[0]),
]


def calls(case: Case, data: Data) -> list[Call]:
    """Each thread reads its own part. The worker must keep BLAS to one thread."""
    threads = len(os.sched_getaffinity(0))
    pool = ThreadPoolExecutor(threads)
    parts = [part for array in data.inputs for part in np.array_split(_rows(array), threads)]
    return [partial(_read, pool, reader, parts) for reader in _READERS]


def _rows(array: Array) -> Array:
    return array.ravel()[: array.size - array.size % _ROW_LENGTH].reshape(-1, _ROW_LENGTH)


def _read(
    pool: ThreadPoolExecutor, reader: Callable[[Array], object], parts: list[Array]
) -> object:
    return list(pool.map(reader, parts))
