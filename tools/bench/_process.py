"""Worker processes. This module imports no numeric library, so that it can configure them."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
# These would make OpenBLAS run kernels meant for another CPU.
_CPU_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def keep_cpus(count: int) -> None:
    """Confine this process and its workers. JAX takes its thread count from nothing else."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def start(threads: int | None) -> ProcessPoolExecutor:
    """One fresh process. With `threads` None, each library picks its default."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _configure, (threads,))


def _configure(threads: int | None) -> None:
    for name in _THREAD_SETTINGS + _CPU_OVERRIDES:
        os.environ.pop(name, None)
    if threads is not None:
        os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))
