"""The main table as a chart: one bar per case, against that case's fastest peer."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ._contenders import TITLES
from ._race import Result
from ._report import figure, geometric_mean

_FASTER, _SLOWER = "#2a6fb0", "#d1602a"
_TICKS = (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 16, 32)
# Fixed ids and no date, so that the file changes only with the figures.
_STYLE: dict[Any, Any] = {"svg.hashsalt": "opmill", "svg.fonttype": "none", "font.size": 9}


def save(results: list[Result], path: Path) -> None:
    with matplotlib.rc_context(_STYLE):
        _draw(results).savefig(path, metadata={"Date": None})


def _draw(results: list[Result]) -> Figure:
    bars = {
        str(result.case): (ratio, TITLES[peer])
        for result in results
        if (peer := result.fastest_peer) and (ratio := result.ratio(peer, "opmill"))
    }
    ratios = [ratio for ratio, _ in bars.values()]
    chart = Figure(figsize=(9, 1.2 + 0.27 * len(bars)), layout="constrained")
    axes = chart.subplots()
    colours = [_FASTER if ratio >= 1 else _SLOWER for ratio in ratios]
    axes.barh(list(bars), [ratio - 1 for ratio in ratios], 0.7, left=1, color=colours)
    for row, (ratio, peer) in enumerate(bars.values()):
        label = f"{ratio:.2f} vs {peer}"
        axes.annotate(label, (max(ratio, 1), row), (4, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="black", linewidth=0.8)

    low, high = min(1, *ratios), max(1, *ratios)
    room = max(high / low, 2) ** 0.45  # for the bars' labels
    axes.set_xscale("log", base=2)
    axes.set_xlim(low * 0.95, high * room)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xticks([tick for tick in _TICKS if low * 0.95 <= tick <= high * room])
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_xlabel("Times as fast as the fastest peer (log scale; below 1, opmill is slower)")
    mean = figure(geometric_mean(ratios))
    chart.suptitle(f"opmill against the fastest peer of each case: geometric mean {mean}")
    return chart
