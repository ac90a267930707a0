"""How many threads kernels may use."""

from __future__ import annotations

import operator
import os

from opmill import _engine
from opmill._quota import cpu_quota

_MOST_THREADS = 256


def get_num_threads() -> int:
    """The most threads that an op called from this thread will use."""
    return _engine.thread_count()


def set_num_threads(count: int) -> None:
    """Let ops use up to `count` threads, in the whole process. Results do not depend on it."""
    if operator.index(count) < 1:
        raise ValueError(f"set_num_threads: count is {count}; it must be at least 1")
    _engine.choose_thread_count(min(count, _MOST_THREADS))


# OpenMP's own default already follows OMP_NUM_THREADS and the processor affinity.
if "OMP_NUM_THREADS" not in os.environ and (_quota := cpu_quota()):
    set_num_threads(min(_quota, get_num_threads()))
os.register_at_fork(before=_engine.stop_threads, after_in_child=_engine.notice_fork)
