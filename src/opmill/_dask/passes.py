"""The graph of one kernel: a single pass if chunks hold whole rows, else one for each sweep."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

from opmill._dask import tasks
from opmill._dask.grid import Blocks, Grid
from opmill._dask.reread import after
from opmill._dask.tasks import Job


class Results(NamedTuple):
    outputs: list[Blocks]
    totals: Blocks


def run_kernel(grid: Grid, job: Job, operands: list[Any], gates: list[Blocks]) -> Results:
    """No chunk is computed before its block of each gate."""
    if grid.splits_rows:
        outputs, totals = _sweep_by_sweep(grid, job, operands, gates)
    else:
        outputs = totals = grid.map(
            "chunk", grid.axes, tasks.whole_rows, job, grid, operands, gates
        )
    return Results(
        [_summed(grid, outputs, place, job.outputs.summed) for place in range(job.outputs.number)],
        _summed(grid, totals, -1, grid.axes),
    )


def _summed(grid: Grid, results: Blocks, place: int, axes: tuple[int, ...]) -> Blocks:
    picked = grid.map("pick", results.axes, operator.getitem, results, place)
    return grid.fold(picked, axes, tasks.add)


def _sweep_by_sweep(
    grid: Grid, job: Job, operands: list[Any], gates: list[Blocks]
) -> tuple[Blocks, Blocks]:
    """The layer that has the outputs, and the one that has the totals."""
    row_axes, sweeps = grid.extent.axes, job.kernel.sweeps
    writes_elements = job.outputs.number > 0 and not job.outputs.per_row
    # A last sweep that only writes has nothing to merge.
    merging = sweeps[:-1] if writes_elements and not sweeps[-1] else sweeps
    known: list[Blocks] = []

    def read() -> list[Any]:
        return after(grid, known[-1], operands, row_axes) if known else operands

    for kinds in merging:
        partials = grid.map("sweep", grid.axes, tasks.sweep, job, grid, read(), known, gates)
        known.append(grid.fold(partials, row_axes, tasks.merge, kinds))
    of_rows = [0.0 if _runs_along(each, row_axes) else each for each in operands]
    rows = grid.map("rows", grid.kept_axes, tasks.finish_rows, job, grid, of_rows, known, gates)
    if not writes_elements:
        return rows, rows
    if job.kernel.checks_values:
        gates = [*gates, rows]
    finish = tasks.finish_elements
    return grid.map("elements", grid.axes, finish, job, grid, read(), known, gates), rows


def _runs_along(operand: object, axes: tuple[int, ...]) -> bool:
    return isinstance(operand, Blocks) and any(axis in operand.axes for axis in axes)
