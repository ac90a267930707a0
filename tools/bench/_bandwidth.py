"""How fast the benchmark's threads can read memory, and how near opmill's reductions come."""

from ._cases import Case, M
from ._options import Options
from ._race import Entrant, Result, Timing, on_all_cpus, run_all
from ._report import ABSENT, Report, figure, markdown

_SIZE = 64 * M
_FLAT = Case("l2_loss", (_SIZE,))
REDUCTIONS = [
    _FLAT,
    Case("mean_squared_error", (_SIZE // 4,)),
    Case("norm_max", (_SIZE // 1024, 1024), axis=1),
    *(
        Case("norm2", (_SIZE // length, length), axis=axis)
        for length in (1024, 100, 10)
        for axis in (1, 0)
    ),
    Case("norm2", (1024, _SIZE // 1024), axis=0),
]
_READER = {"reader": Entrant("reader", threads=1, is_checked=False)}


def measure(rounds: int) -> float:
    """Bytes per second, for the best reader of an array far beyond the cache."""
    (result,) = run_all([_FLAT], _READER, Timing(rounds))
    return result.bytes_moved / result.seconds["reader"]


def bandwidth(options: Options) -> Report:
    """Time reductions over arrays beyond the cache against merely reading those arrays."""
    entrants = on_all_cpus(["opmill"]) | _READER
    results = run_all(options.select(REDUCTIONS), entrants, Timing(options.rounds, seconds=0.05))
    header = ["Case", "opmill, ms", "Reading, ms", "Share of the read bandwidth"]
    return Report(markdown(header, map(_row, results)), results)


def _row(result: Result) -> list[str]:
    share = result.ratio("reader", "opmill")
    if share is None:
        return [str(result.case), ABSENT, ABSENT, ABSENT]
    times = [figure(result.seconds[name] * 1e3) for name in ("opmill", "reader")]
    return [str(result.case), *times, f"{share:.0%}"]
