"""opmill against its peers, case by case."""

from . import _bandwidth
from ._cases import TABLE, Case
from ._contenders import TITLES
from ._options import Options
from ._race import Result, Timing, on_all_cpus, run_all
from ._report import ABSENT, Report, figure, geometric_mean, markdown, microseconds


def table(options: Options) -> Report:
    """Time the main cases against the peers."""
    return compare(options.select(TABLE), options)


def compare(cases: list[Case], options: Options) -> Report:
    bandwidth_before = _bandwidth.measure(options.rounds)
    results = run_all(cases, on_all_cpus(options.contenders), Timing(options.rounds))
    bandwidth = max(bandwidth_before, _bandwidth.measure(options.rounds))
    return Report(render(results, options.contenders, bandwidth), results)


def render(results: list[Result], contenders: list[str], bandwidth: float) -> str:
    columns = {TITLES[name]: _times(results, name) for name in contenders}
    if "opmill" in contenders:
        columns |= _speed_ups(results, contenders)
        columns["Bandwidth"] = [_share(result, bandwidth) for result in results] + [""]
    labels = [str(result.case) for result in results] + ["Geometric mean"]
    rows = zip(labels, *columns.values(), strict=True)
    return (
        f"{markdown(['Case', *columns], rows)}\n\n"
        'Times are in µs; "+g" is value and gradient; "vs" is how many times as fast opmill is. '
        "Bandwidth is the bytes of opmill's inputs and results per second, as a share of the "
        f"{figure(bandwidth / 1e9)} GB/s at which the same threads read memory in this run."
    )


def _times(results: list[Result], name: str) -> list[str]:
    """With their geometric mean, if the contender ran every case."""
    times = [result.seconds[name] * 1e6 for result in results if name in result.seconds]
    mean = geometric_mean(times) if len(times) == len(results) else None
    return [microseconds(result, name) for result in results] + [figure(mean)]


def _speed_ups(results: list[Result], contenders: list[str]) -> dict[str, list[str]]:
    ratios = {}
    if len(contenders) > 1:
        ratios["vs fastest"] = [each.ratio(each.fastest_peer, "opmill") for each in results]
    for name in ("torch", "numpy"):
        if name in contenders:
            ratios[f"vs {TITLES[name]}"] = [each.ratio(name, "opmill") for each in results]
    return {
        title: [figure(ratio) for ratio in [*column, geometric_mean(column)]]
        for title, column in ratios.items()
    }


def _share(result: Result, bandwidth: float) -> str:
    if "opmill" not in result.seconds:
        return ABSENT
    return f"{result.bytes_moved / result.seconds['opmill'] / bandwidth:.0%}"
