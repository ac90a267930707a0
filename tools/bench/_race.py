"""Times contenders against each other, each in a long-lived process of its own."""

import statistics
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Self, TypeVar

from tqdm import tqdm

from . import _process, _worker
from ._cases import Case
from ._reference import Reference

T = TypeVar("T")


@dataclass(frozen=True)
class Timing:
    rounds: int
    seconds: float = 0.02
    warm_up: float = 0.005
    summary: Callable[[list[float]], float] = statistics.median
    pause: float = 0
    """Before each call. There is then no warm-up."""


@dataclass(frozen=True)
class Entrant:
    contender: str
    threads: int | None
    is_checked: bool = True


@dataclass
class Result:
    case: Case
    bytes_moved: int
    seconds: dict[str, float] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)

    @property
    def fastest_peer(self) -> str | None:
        peers = [name for name in self.seconds if name != "opmill"]
        return min(peers, key=self.seconds.__getitem__, default=None)

    def ratio(self, numerator: str | None, denominator: str) -> float | None:
        """One entrant's time over another's, if both ran."""
        if numerator in self.seconds and denominator in self.seconds:
            return self.seconds[numerator] / self.seconds[denominator]
        return None

    def nanoseconds_per_element(self, name: str) -> float | None:
        return self.seconds[name] * 1e9 / self.case.size if name in self.seconds else None


def on_all_cpus(contenders: Iterable[str]) -> dict[str, Entrant]:
    return {name: Entrant(name, _process.cpu_count()) for name in contenders}


class Race:
    def __init__(self, entrants: dict[str, Entrant], timing: Timing) -> None:
        self.entrants = entrants
        self.timing = timing
        self.workers = {name: _process.start(each.threads) for name, each in entrants.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers.values():
            worker.shutdown(cancel_futures=True)

    def run(self, case: Case) -> Result:
        loading = {
            name: worker.submit(_worker.load, self.entrants[name].contender, case)
            for name, worker in self.workers.items()
        }
        reference = Reference(case)
        result, ready = Result(case, reference.bytes_moved), []
        for name, future in loading.items():
            try:
                ways = future.result()
                for results in ways if self.entrants[name].is_checked else ():
                    reference.check(results)
            except Exception as error:
                self._fail(name, result, error)
                continue
            if ways:
                ready.append(name)
        result.seconds = self._time(deque(ready))
        return result

    def _time(self, order: deque[str]) -> dict[str, float]:
        timing = self.timing
        samples: dict[str, list[float]] = {name: [] for name in order}
        _worker.settle()  # the reference may have left NumPy's threads spinning in this process
        for name in order:
            self._call(name, _worker.keep_fastest)
        for _ in range(timing.rounds):
            for name in order:
                samples[name].append(self._sample(name))
            order.rotate()
        return {name: timing.summary(times) for name, times in samples.items()}

    def _sample(self, name: str) -> float:
        timing = self.timing
        if timing.pause:
            return self._call(name, _worker.mean_time_between_pauses, timing.seconds, timing.pause)
        return self._call(name, _worker.mean_time, timing.seconds, timing.warm_up)

    def _call(self, name: str, function: Callable[..., T], *args: float) -> T:
        answer = self.workers[name].submit(function, *args).result()
        if len(self.workers) > 1:
            self.workers[name].submit(_worker.settle).result()
        return answer

    def _fail(self, name: str, result: Result, error: Exception) -> None:
        print(f"{name} failed on {result.case}: {error!r}", file=sys.stderr)
        result.failed.append(name)
        if isinstance(error, BrokenExecutor):
            self.workers[name] = _process.start(self.entrants[name].threads)


def run_all(cases: list[Case], entrants: dict[str, Entrant], timing: Timing) -> list[Result]:
    with Race(entrants, timing) as race:
        return [race.run(case) for case in tqdm(cases, disable=None, leave=False)]
