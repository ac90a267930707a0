"""What runs inside a contender's process: one loaded case at a time."""

import ctypes
import importlib
import re
import statistics
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

from ._cases import Array, Case, draw
from ._contenders import Call

_M_MMAP_THRESHOLD = -3
_CLOCK_READ_SECONDS = 1e-3  # calls run in batches this long, so that reading the clock is free
_TRIAL_SECONDS = 0.01
_TRIALS = 4
_SETTLE_STEP_SECONDS = 0.01
_SETTLE_STEPS = 50


class _Stopwatch:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.timer = timeit.Timer(call)
        self.batch = 1

    def mean(self, seconds: float) -> float:
        elapsed, count = 0.0, 0
        while not count or elapsed < seconds:
            batch_seconds = self.timer.timeit(self.batch)
            elapsed += batch_seconds
            count += self.batch
            if batch_seconds < _CLOCK_READ_SECONDS / 2:
                self.batch *= 2
        return elapsed / count


_loaded: list[_Stopwatch] = []


def load(contender: str, case: Case) -> list[list[Array]]:
    """Compile each of the contender's ways to compute the case, and return their results."""
    _loaded.clear()
    _loaded.extend(map(_Stopwatch, _calls(contender, case)))
    return [flatten(stopwatch.call()) for stopwatch in _loaded]


def keep_fastest() -> None:
    """A lone way has its trials too. Its first call ran while the other contenders compiled, and
    opmill keeps to one thread for some 40 ms of calls after finding the machine so busy.
    """
    trials = [[each.mean(_TRIAL_SECONDS) for each in _loaded] for _ in range(_TRIALS)]
    _loaded[:] = [_loaded[np.min(trials, axis=0).argmin()]]


def mean_time(seconds: float, warm_up: float) -> float:
    """Seconds per call, over calls that last about `seconds` in all."""
    (stopwatch,) = _loaded
    if warm_up:
        stopwatch.mean(warm_up)
    return stopwatch.mean(seconds)


def mean_time_between_pauses(seconds: float, pause: float) -> float:
    """Seconds per call, when the process sleeps before each. It takes about `seconds` in all."""
    (stopwatch,) = _loaded
    end = time.monotonic() + seconds
    times: list[float] = []
    while not times or time.monotonic() < end:
        time.sleep(pause)
        times.append(stopwatch.timer.timeit(1))
    return statistics.fmean(times)


def settle() -> None:
    """Wait until this process's thread pools stop spinning, as they would slow the next worker."""
    for _ in range(_SETTLE_STEPS):
        before = time.process_time()
        time.sleep(_SETTLE_STEP_SECONDS)
        if time.process_time() - before < _SETTLE_STEP_SECONDS / 10:
            return


def working_memory(contender: str, case: Case) -> int:
    """Bytes by which a first call raises the peak resident set, beyond its results."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 1 << 17)  # in the heap, a result rounds up to huge pages
    call = _calls(contender, case)[0]
    libc.malloc_trim(0)  # freed memory that is still resident would hide its reuse
    Path("/proc/self/clear_refs").write_text("5")  # restarts the record of the peak
    before = _peak_resident_bytes()
    results = flatten(call())
    return max(0, _peak_resident_bytes() - before - sum(result.nbytes for result in results))


def flatten(result: Any) -> list[Array]:
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, tuple | list):
        return [array for part in result for array in flatten(part)]
    return [np.asarray(result.detach() if hasattr(result, "detach") else result)]


def _calls(contender: str, case: Case) -> list[Call]:
    module = importlib.import_module(f"._contenders._{contender}", __package__)
    calls: list[Call] = module.calls(case, draw(case))
    return calls


def _peak_resident_bytes() -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024
