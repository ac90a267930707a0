"""The search for cliffs: each op and layout over rows from 2 to 100,000 long."""

import itertools
import math
import random
from dataclasses import dataclass, replace

from . import _table
from ._cases import Case, K, M
from ._options import Options
from ._race import Result, Timing, on_all_cpus, run_all
from ._report import ABSENT, FAILED, Report, figure, markdown

LENGTHS = (2, 3, 5, 8, 13, 17, 33, 100, 257, 1024, 4099, 20_001, 100_000)
CLIFF = 1.5
_GRID_SIZE = M
_DRAWN_SIZES = (16 * K, 8 * M)
_FLAT_ROWS = 37  # odd, and enough to take a flat array past the caches
_MIDDLE_INNER = 7
_GRID_WIDTH = 100  # of an axis that is kept beside the reduced ones
_DRAWN_WIDTHS = (12, 1024)

_WEIGHTED = ("mean_squared_error", "huber_loss", "sigmoid_cross_entropy")
_NORMS = ("norm2", "norm_max")
_ANY_AXIS = (*_NORMS, "log_softmax")
_LAST_AXIS = ("layer_norm", "softmax_cross_entropy", "sparse_softmax_cross_entropy")
_LAYOUTS = {
    "flat": f"({_FLAT_ROWS}n)",
    "rows": "(m, n)",
    "columns": "(n, m)",
    "middle": f"(m, n, {_MIDDLE_INNER})",
    "channels": "(m, n, wide)",
    "batches": "(m, wide, n)",
}


@dataclass(frozen=True)
class Series:
    """One op and layout, at each row length."""

    label: str
    cases: list[Case]


def sweep(options: Options) -> Report:
    """Look for cliffs with one contender, or time a sample of the shapes against the peers."""
    series = all_series(options.seed)
    cases = options.select([case for each in series for case in each.cases])
    if len(options.contenders) > 1:
        sample = random.Random(options.seed or 0).sample(cases, min(options.count, len(cases)))
        return _table.compare(sorted(sample, key=cases.index), options)
    timing = Timing(options.rounds, seconds=0.002, warm_up=0)
    results = run_all(cases, on_all_cpus(options.contenders), timing)
    return Report(_render(series, results, options), results)


def all_series(seed: int | None) -> list[Series]:
    """A fixed grid. A seed instead draws each series' size, and lengths near the grid's."""
    rng = random.Random(seed)
    series = []
    for (template, layout), grad, dtype in itertools.product(
        _templates(), (False, True), ("float32", "float64")
    ):
        size = _GRID_SIZE if seed is None else _log_uniform(rng, *_DRAWN_SIZES)
        lengths = LENGTHS if seed is None else _drawn_lengths(rng)
        width = _GRID_WIDTH if seed is None else _log_uniform(rng, *_DRAWN_WIDTHS)
        base = replace(template, grad=grad, dtype=dtype)
        cases = [replace(base, shape=_shape(layout, length, size, width)) for length in lengths]
        series.append(Series(base.label(_LAYOUTS[layout]), cases))
    return series


def is_cliff(lengths: list[int], costs: list[float], index: int) -> bool:
    """Whether an element costs far more than in a shorter row, or a row more than a longer one.

    Short rows pay more for each element, so only these two directions are a surprise.
    """
    if index > 0 and costs[index] > CLIFF * costs[index - 1]:
        return True
    per_row = [length * cost for length, cost in zip(lengths, costs, strict=True)]
    return index + 1 < len(costs) and per_row[index] > CLIFF * per_row[index + 1]


def _templates() -> list[tuple[Case, str]]:
    axes = {"rows": 1, "columns": 0, "middle": 1, "channels": 1}
    return [
        *((Case(op, ()), "flat") for op in ("l2_loss", "gelu", *_WEIGHTED)),
        (Case("huber_loss", (), masked=True), "flat"),
        *((Case(op, (), axis), layout) for op in _ANY_AXIS for layout, axis in axes.items()),
        *((Case(op, (), (0, 2)), "batches") for op in _NORMS),
        *((Case(op, ()), "rows") for op in _LAST_AXIS),
    ]


def _shape(layout: str, length: int, size: int, width: int) -> tuple[int, ...]:
    rows = max(size // length, 1)
    width = min(width, max(rows, _DRAWN_WIDTHS[0]))
    return {
        "flat": (_FLAT_ROWS * length,),
        "rows": (rows, length),
        "columns": (length, rows),
        "middle": (max(rows // _MIDDLE_INNER, 1), length, _MIDDLE_INNER),
        "channels": (max(rows // width, 1), length, width),
        "batches": (max(rows // width, 2), width, length),
    }[layout]


def _row_length(case: Case) -> int:
    return case.shape[case.axes[-1]]


def _log_uniform(rng: random.Random, low: int, high: int) -> int:
    """From `low` up to, but not including, `high`."""
    return max(low, int(math.exp(rng.uniform(math.log(low), math.log(high)))))


def _drawn_lengths(rng: random.Random) -> tuple[int, ...]:
    return tuple(_log_uniform(rng, low, high) for low, high in itertools.pairwise(LENGTHS))


def _render(series: list[Series], results: list[Result], options: Options) -> str:
    (name,) = options.contenders
    costs = {
        result.case: cost
        for result in results
        if (cost := result.nanoseconds_per_element(name)) is not None
    }
    cells = {result.case: FAILED if result.failed else ABSENT for result in results}
    cliffs = [case for each in series for case in _cliffs(each, costs)]
    cells |= {case: figure(cost) for case, cost in costs.items()}
    cells |= {case: f"**{cells[case]}**" for case in cliffs}
    rows = [
        [each.label, *(cells.get(case, ABSENT) for case in each.cases)]
        for each in series
        if not cells.keys().isdisjoint(each.cases)
    ]
    drawn = options.seed is not None
    lengths = [f"<{n}" for n in LENGTHS[1:]] if drawn else [str(n) for n in LENGTHS]
    return (
        f"{markdown(['Case, by row length n', *lengths], rows)}\n\n"
        f"Nanoseconds per element. In bold, a cliff: an element costs over {CLIFF} times as much "
        f"as to its left, or a whole row over {CLIFF} times as much as to its right. "
        f"Cliffs: {'; '.join(map(str, cliffs)) or 'none'}."
    )


def _cliffs(series: Series, costs: dict[Case, float]) -> list[Case]:
    timed = [case for case in series.cases if case in costs]
    lengths, times = [_row_length(case) for case in timed], [costs[case] for case in timed]
    return [case for index, case in enumerate(timed) if is_cliff(lengths, times, index)]
