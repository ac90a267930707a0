"""How many threads kernels may use."""

from __future__ import annotations

import math
import operator
import os

from opmill import _engine

_MOST_THREADS = 256
_QUOTA_FILES = (
    ("/sys/fs/cgroup/cpu.max",),
    ("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"),
)


def get_num_threads() -> int:
    """The most threads that an op called from this thread will use."""
    return _engine.thread_count()


def set_num_threads(count: int) -> None:
    """Let ops use up to `count` threads, in the whole process. Results do not depend on it."""
    if operator.index(count) < 1:
        raise ValueError(f"set_num_threads: count is {count}; it must be at least 1")
    _engine.choose_thread_count(min(count, _MOST_THREADS))


def container_quota(sources: tuple[tuple[str, ...], ...] = _QUOTA_FILES) -> int | None:
    """How many processors' time the container may use, rounded up."""
    for paths in sources:
        if all(os.access(path, os.R_OK) for path in paths):
            quota, period = (word for path in paths for word in _words(path))
            return None if quota in ("max", "-1") else math.ceil(int(quota) / int(period))
    return None


def _words(path: str) -> list[str]:
    with open(path) as file:
        return file.read().split()


# OpenMP's own default already follows OMP_NUM_THREADS and the processor affinity.
if "OMP_NUM_THREADS" not in os.environ and (_quota := container_quota()):
    set_num_threads(min(_quota, get_num_threads()))
os.register_at_fork(before=_engine.stop_threads, after_in_child=_engine.notice_fork)
