"""Runs a kernel's stages over tiles of rows. Compiled once per instruction set and precision."""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free, labs
from libc.string cimport memcpy

from opmill_stage cimport *
from plan cimport *

cdef extern from "lanes.h" nogil:
    enum:
        LANES "OM_LANES"
        MOST_WAYS "OM_MOST_WAYS"
        WIDEST_STEP "OM_WIDEST_STEP"
        PRECISION "OM_PRECISION"
        CACHE_LINE "OM_CACHE_LINE"
        MOST_PREFETCHES "OM_MOST_PREFETCHES"
        IS_AVX2 "OM_IS_AVX2"
        FE_OVERFLOW
        FE_UNDERFLOW
    const real TINY "OM_TINY"
    const real EPSILON "OM_EPSILON"
    const real MODERATE "OM_MODERATE"
    vec splat "om_splat"(real)
    vec load "om_load"(const real*)
    void store "om_store"(real*, vec)
    vec absolute "om_abs"(vec)
    vec keep "om_keep"(mask, vec)
    vec where "om_where"(mask, vec, vec)
    vec larger "om_larger"(vec, vec)
    mask less "om_less"(vec, vec)
    mask not_equal "om_not_equal"(vec, vec)
    bint any_lane "om_any"(mask)
    vec identity "om_identity"(char)
    vec combine "om_combine"(char, vec, vec)
    vec conclude "om_conclude"(const real*, Py_ssize_t, char, vec)
    vec combine_lanes "om_combine_lanes"(char, vec, int, int)
    real lane_of "om_lane"(vec, int)
    const real* ones_after "om_ones_after"(Py_ssize_t)
    const real* ones_before "om_ones_before"(Py_ssize_t)
    void merge "om_merge"(real*, Py_ssize_t, char, vec)
    void finish_stores "om_finish_stores"()
    void fetch "om_fetch"(const void*, size_t, bint is_near)
    int trailing_zeros "__builtin_ctzl"(unsigned long)
    int take_flags "om_take_flags"(int)

cdef extern from "copy.h" nogil:
    enum:
        REAL_TYPE "OM_REAL_TYPE"
        LONGEST_PACKED_ROW "OM_LONGEST_PACKED_ROW"
    const int FETCH_DISTANCE "OM_FETCH_DISTANCE"
    const int* TYPE_SIZES "om_type_sizes"
    ctypedef struct Span "om_span":
        Py_ssize_t count, array, tile
    void gather "om_gather"(real*, char*, const Span**, int, int, Py_ssize_t) noexcept
    void gather_packed "om_gather_packed"(real*, Py_ssize_t, char*, Py_ssize_t, int, int) noexcept
    void scatter_packed "om_scatter_packed"(real*, Py_ssize_t, char*, Py_ssize_t, int, int) noexcept
    real convert "om_get"(const char*, int, int)
    void scatter "om_scatter"(real*, char*, const Span**, int, int, Py_ssize_t) noexcept

cdef extern from "scratch.h" nogil:
    ctypedef struct Scratch "om_scratch":
        char* bytes
    Scratch* borrow_scratch "om_borrow_scratch"(size_t)
    void return_scratch "om_return_scratch"(Scratch*, size_t most_kept)

ctypedef void (*StageFunction)(Tile*) noexcept nogil

cdef enum:
    SMALL_MEMORY = 16384
    MOST_KEPT_SCRATCH = 16777216  # mostly untouched: room for operands that are read in place
    MOST_KEPT_WIDE_SCRATCH = 4194304  # a widened tile copies them all
    SLACK = 2 * CACHE_LINE  # to align the buffers, and for a vector that starts at their very end
    LONG_LINE = 512
    SMALL_OPERAND = 262144  # in bytes

include "work.pxi"
include "folds.pxi"
include "widening.pxi"
include "bypassing.pxi"
include "launches.pxi"
include "summing.pxi"
include "boxes.pxi"
include "relays.pxi"
include "transfers.pxi"
include "operands.pxi"
include "places.pxi"
include "lookouts.pxi"
include "slices.pxi"
include "blocks.pxi"
include "patterns.pxi"
include "stacks.pxi"
include "sweeps.pxi"
include "reductions.pxi"
include "chains.pxi"
include "plain_maps.pxi"
include "support.pxi"


cdef void run_row_stage(Work* work, const Stage* stage, const Window* rows) noexcept nogil:
    cdef const Slot* slots = &work.plan.program.slots[0]
    cdef int slot
    cdef Window window = copy_of(rows)
    cdef bint by_lines = work.plan.maps_by_lines
    cdef Ways ways = Ways(ways_of(stage.ways), True, 0, window.rows if by_lines else 1, 0)
    if not by_lines:
        window.length = 1
    for k in range(stage.read_count + stage.write_count):
        slot = slot_of_stream(stage, k)
        if slots[slot].role == ROW_VALUE:
            work.views[slot] = View(work.buffers[slot], 0, False, False)
        else:
            bind(work, slot, &window, not by_lines, work.row_width)
    if is_prefetching(work.plan, stage):
        aim_past_slices(work, stage, window.row + window.rows)
    if work.plan.reads_ahead and not work.plan.program.sweep_count:
        fetch_next_copies(work.plan, &window)
    run_along(work, stage, window.length if by_lines else window.rows, &ways, work.piece_results)
    add_up_totals(work, stage, work.piece_results, ways.groups)
    for k in range(stage.write_count):
        slot = stage.writes[k]
        if slots[slot].role == ROW_VALUE and work.plan.lanes_across_rows:
            pad(work.buffers[slot], window.rows, work.sweep_width)
    write_back(work, stage, &window, not by_lines)


cdef void run_tile(Work* work, const Window* window, Outcome* outcome) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t width = work.sweep_width if plan.lanes_across_rows else work.row_width
    cdef const Stage* stage
    cdef int sweeps = 0
    cdef bint recalling = has_memo(plan), is_idle
    for index in range(plan.program.stage_count):
        stage = &plan.program.stages[index]
        if not stage.is_sweep:
            run_row_stage(work, stage, window)
            continue
        sweeps += 1
        is_idle = stage.is_rare and PRECISION + 1 < PRECISIONS
        recalling = recalling and stage.is_recallable and recall(work, stage, window)
        if sweeps <= plan.known:
            exchange_reductions(work, stage, window[0], False)
        elif is_idle:
            fill_identities(stage, work.buffers[stage.folds[0]], work.row_pitch, window.rows)
        elif not recalling and not sweep(work, stage, window):
            outcome.out_of_memory = True
            return
        for k in range(stage.fold_count):
            if not (recalling or is_idle):
                watch_fold(work, stage, k, work.buffers[stage.folds[k]], window.rows)
            pad(work.buffers[stage.folds[k]], window.rows, width)
        work.reduced_stages, work.reduced_rows = index + 1, window.rows
        if plan.pauses and sweeps > plan.known:
            exchange_reductions(work, stage, window[0], True)
            return


cdef inline Py_ssize_t rows_of_tile(
    const Work* work, Py_ssize_t row, Py_ssize_t stop
) noexcept nogil:
    """Fewer columns than a step would have to be copied, so the tile before spares them one."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t left = next_count(&plan.across, row, stop, stop, plan.cut_rows)
    cdef Py_ssize_t rows = min(left, plan.tile_rows), width = rows_in_step(plan, work.sweep_width)
    if plan.lanes_across_rows and not plan.block_rows and 0 < left - rows < width <= rows - width:
        return rows - width
    return rows


cdef void run_rows(
    const Plan* plan, Py_ssize_t start, Py_ssize_t stop, Outcome* outcome
) noexcept nogil:
    """Add these rows' totals to `outcome`. A tile that outgrows `real` is redone in a wider
    type.
    """
    cdef Window window = Window(start, 0, 0, plan.along.total)
    cdef Work work
    if not open_work(&work, plan):
        outcome.out_of_memory = True
        return
    if PRECISION + 1 == PRECISIONS:
        outcome.used_long_double = True
    if plan.summed:
        start_task_sums(&work, outcome.task, start)
    while window.row < stop and not outcome.out_of_memory:
        window.rows = rows_of_tile(&work, window.row, stop)
        if runs_chain(plan):
            chain_tile(&work, &window)
        else:
            run_tile(&work, &window, outcome)
        widens = needs_wider_type(&work)
        if has_memo(plan) and plan.program.remembered_count:
            remember(&work, &window, widens)
        if widens and plan.summed:
            outcome.rounded = True  # a wider type could not add to these sums
            break
        if widens:
            plan.executors[PRECISION + 1].run_rows(
                plan, window.row, window.row + window.rows, outcome
            )
            take_flags(work.watched)
            forget_tile(&work)
        else:
            outcome.failed = max(outcome.failed, work.tile.failed)
            for k in range(0 if plan.pauses else plan.program.total_count):
                outcome.totals[k] += work.totals[k]
            work.raised, work.suspect, work.reduced_stages = 0, False, 0
        window.row += window.rows
    close_work(&work)


cdef int prepare(const Stage* stage, double* constants) noexcept nogil:
    """Work out the values that hold for a whole call, and return the code of a failed check."""
    cdef Stream writes[MAX_SLOTS]
    cdef vec results[MAX_SLOTS]
    cdef Tile tile
    tile.groups = tile.stop = tile.steps = tile.whole_steps = 1
    tile.whole_groups = tile.start = tile.failed = tile.bypasses_cache = tile.reads_ahead = 0
    tile.fetches_for_stores = False
    tile.constants, tile.writes, tile.ahead = <const real*>constants, writes, NULL
    for k in range(stage.write_count):
        writes[k] = Stream(<real*>&results[k], 0, 0, 0, 0)
    (<StageFunction>stage.run[PRECISION])(&tile)
    for k in range(stage.write_count):
        constants[stage.writes[k]] = writes[k].at[0]
    return tile.failed


cdef Executor executor = Executor(
    LANES, MOST_WAYS, LONGEST_PACKED_ROW, REAL_TYPE,
    run_rows, run_plain_map, finish_outputs, prepare,
)
EXECUTOR = PyCapsule_New(&executor, NULL, NULL)
