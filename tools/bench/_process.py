"""Worker processes. This module imports no numeric library, so that it can configure them."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
# These would make OpenBLAS run kernels meant for another CPU.
_CPU_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_BUSY_COLUMNS = (0, 1, 2, 7)  # user, nice, system and steal, in /proc/stat


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def keep_cpus(count: int) -> None:
    """Confine this process and its workers. JAX takes its thread count from nothing else."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def foreign_cpu_seconds() -> float:
    """A clock of the time that our CPUs give to anything but this process and its ended workers."""
    lines = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    ticks = {name: counts for name, *counts in lines}
    busy = sum(int(ticks[f"cpu{cpu}"][i]) for cpu in os.sched_getaffinity(0) for i in _BUSY_COLUMNS)
    return busy / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def start(threads: int | None) -> ProcessPoolExecutor:
    """One fresh process. With `threads` None, each library picks its default."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _configure, (threads,))


def _configure(threads: int | None) -> None:
    for name in _THREAD_SETTINGS + _CPU_OVERRIDES:
        os.environ.pop(name, None)
    if threads is not None:
        os.environ.update(dict.fromkeys(_THREAD_SETTINGS, str(threads)))
