"""The smaller benchmarks, each of which answers one question."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from . import _process, _worker
from ._cases import Case, K, M
from ._contenders import TITLES
from ._options import Options
from ._race import Entrant, Result, Timing, on_all_cpus, run_all
from ._report import FAILED, Report, figure, markdown, time_ratios

MODEL = [Case("mlp", (64, 64), grad=True)]
BUSY = [
    *(Case("l2_loss", (size,)) for size in (16 * K, 64 * K, 256 * K, M, 4 * M, 32 * M)),
    *(Case("sigmoid_cross_entropy", (size,), grad=True) for size in (4 * K, 16 * K, 64 * K, M)),
    Case("log_softmax", (64, 1000), axis=1),
]
HESSIANS = [
    *(
        Case(op, (64 * K,), hess=True)
        for op in (
            *("mean_squared_error", "cauchy_loss", "tweedie_loss"),
            *("sigmoid_cross_entropy", "sigmoid_focal_loss"),
        )
    ),
    *(
        Case(op, (16 * K, 10), hess=True)
        for op in ("softmax_cross_entropy", "sparse_softmax_cross_entropy")
    ),
]
DERIVED = [
    *(
        Case(op, (size,), grad=True)
        for op in (
            *("mean_squared_error", "huber_loss", "pinball_loss", "cauchy_loss", "tweedie_loss"),
            *("sigmoid_cross_entropy", "sigmoid_focal_loss", "gelu"),
        )
        for size in (16 * K, 4 * M)
    ),
    *(
        Case(op, (rows, 1000), grad=True)
        for op in ("softmax_cross_entropy", "sparse_softmax_cross_entropy", "layer_norm")
        for rows in (32, 4096)
    ),
    *HESSIANS,
]
SCALING = [
    Case("l2_loss", (8 * M,)),
    Case("norm2", (4096, 1024), axis=0),
    Case("log_softmax", (4096, 1000), axis=1),
    Case("huber_loss", (2 * M,), grad=True),
    Case("multiply", (2048, 1024), grad=True),
    Case("layer_norm", (2048, 768), grad=True),
]

# The busy process ends when its input closes, so it cannot outlive a benchmark that is killed.
_SPIN = """
import os, signal, sys, threading
signal.alarm(int(sys.argv[1]))
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0))).start()
while True: pass
"""
_BUSY_SET_UP_SECONDS = 60


def model(options: Options) -> Report:
    """Time the value and gradient of a 64-64-10 MLP on a batch of 64."""
    titles = {name: TITLES[name] for name in ("opmill", "torch", "numpy")}
    results = run_all(options.select(MODEL), on_all_cpus(titles), Timing(options.rounds, 0.1))
    return Report(time_ratios(results, titles, "opmill"), results)


def derived(options: Options) -> Report:
    """Time specs whose gradients are derived against the same ops in the catalogue."""
    titles = {"derived": "Derived", "opmill": "Catalogue"}
    results = run_all(options.select(DERIVED), on_all_cpus(titles), Timing(options.rounds))
    return Report(time_ratios(results, titles, "derived"), results)


def busy(options: Options) -> Report:
    """Time the default threads against one thread, beside a busy process."""
    cases = options.select(BUSY)
    entrants = {"default": Entrant("opmill", None), "one": Entrant("opmill", 1)}
    # A stall is rare and long, so a median or a warm-up would hide it.
    tight = Timing(options.rounds, seconds=0.15, warm_up=0, summary=statistics.fmean)
    paused = replace(tight, seconds=0.6, pause=0.005)
    timings = {
        "one straight after another": tight,
        f"with {paused.pause * 1e3:g} ms of sleep before each": paused,
    }
    titles = {"default": "Default threads", "one": "One thread"}
    sections, all_results = [], []
    for manner, timing in timings.items():
        with busy_process(_BUSY_SET_UP_SECONDS + len(cases) * options.rounds * len(entrants)):
            results = run_all(cases, entrants, timing)
        table = time_ratios(results, titles, "default")
        sections.append(f"Mean times of calls beside one busy process, {manner}:\n\n{table}")
        all_results += results
    return Report("\n\n".join(sections), all_results)


@contextmanager
def busy_process(limit_seconds: int) -> Iterator[None]:
    command = [sys.executable, "-c", _SPIN, str(limit_seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        yield
        if process.poll() is not None:
            raise TimeoutError(f"the run outlasted its busy process's {limit_seconds} s")


def scaling(options: Options) -> Report:
    """Measure time per element and working memory at one and ten times the size."""
    cases = [
        replace(case, shape=(factor * case.shape[0], *case.shape[1:]))
        for case in options.select(SCALING)
        for factor in (1, 10)
    ]
    results = run_all(cases, on_all_cpus(["opmill"]), Timing(options.rounds))
    header = ["Case", "Inputs and results, MiB", "ns per element", "Working memory, MiB"]
    note = (
        "Working memory is the rise of the peak resident set beyond the results, during the first "
        "call in a fresh process. It includes loading the op's code and starting the threads."
    )
    return Report(f"{markdown(header, map(_scaling_row, results))}\n\n{note}", results)


def _scaling_row(result: Result) -> list[str]:
    known = [str(result.case), figure(result.bytes_moved / M)]
    if result.failed:
        return [*known, FAILED, FAILED]
    with _process.start(_process.cpu_count()) as worker:
        memory = worker.submit(_worker.working_memory, "opmill", result.case).result()
    return [*known, figure(result.nanoseconds_per_element("opmill")), f"{memory / M:.1f}"]
