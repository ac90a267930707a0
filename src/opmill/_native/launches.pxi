# Calling a stage's function on the slots' views: lines of lanes, a whole number of steps at a time.

cdef enum:
    FEWEST_VECTORS_TO_SPARE = 16

cdef struct Move:
    Py_ssize_t lines, lanes

cdef struct Batch:
    # A ragged step, or a ragged group, comes after the whole ones and starts `back` lanes early.
    Py_ssize_t groups, whole_groups, steps, whole_steps, back
    Move origin, step, group, way


cdef inline void aim(
    Stream* stream, const View* view, const Batch* batch, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Py_ssize_t pitch = view.pitch, lanes = view.repeats - 1  # all ones, or 0
    cdef Py_ssize_t step = batch.step.lines * pitch + (batch.step.lanes & lanes)
    cdef Py_ssize_t back = batch.back & lanes
    stream.at = view.at + batch.origin.lines * pitch + (batch.origin.lanes & lanes) + start * step
    stream.step, stream.back = step, back
    stream.way = batch.way.lines * pitch + (batch.way.lanes & lanes)
    stream.next = (
        batch.group.lines * pitch + (batch.group.lanes & lanes) - (stop - start) * step
        + (back if stop > batch.whole_steps else 0)
    )


cdef inline bint leads_lines(const Plan* plan, const Stage* stage) noexcept nogil:
    """Only the sweep that meets the data first does."""
    return plan.line_lead and stage.is_sweep and (
        stage.is_first_sweep or plan.chains or sweeps_to_run(plan.program) == 1
    )


cdef inline bint is_prefetching(const Plan* plan, const Stage* stage) noexcept nogil:
    if leads_lines(plan, stage):
        return True
    if stage.is_first_sweep:
        return plan.leads_first_sweep
    return plan.prefetches if stage.is_sweep else plan.prefetches_slices


cdef inline void run_steps(
    Work* work, const Stage* stage, const Batch* batch, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Stream reads[MAX_SLOTS]
    cdef Stream writes[MAX_SLOTS]
    cdef Stream ahead[MOST_PREFETCHES]
    cdef Tile* tile = &work.tile
    cdef const Lookout* lookout
    for k in range(stage.step_read_count):
        aim(&reads[k], &work.views[stage.reads[k]], batch, start, stop)
    for k in range(stage.write_count):
        aim(&writes[k], &work.views[stage.writes[k]], batch, start, stop)
    tile.reads, tile.writes, tile.ahead, tile.start, tile.stop = reads, writes, NULL, start, stop
    for k in range(stage.prefetches if is_prefetching(work.plan, stage) else 0):
        lookout, tile.ahead = &work.lookouts[k], ahead
        ahead[k].at, ahead[k].step = lookout.at + start * lookout.line, lookout.step
        ahead[k].way, ahead[k].next = LANES, lookout.group - (stop - start) * lookout.step
    (<StageFunction>stage.run[PRECISION])(tile)


cdef inline int slot_of_stream(const Stage* stage, int k) noexcept nogil:
    """Counting those that a step reads, and then those that it writes."""
    return stage.reads[k] if k < stage.step_read_count else stage.writes[k - stage.step_read_count]


cdef inline bint is_stream(const Work* work, int slot) noexcept nogil:
    cdef const View* view = &work.views[slot]
    return view.at != work.buffers[slot] and view.pitch != 0


cdef int count_streams(const Work* work, const Stage* stage) noexcept nogil:
    """The operands that it reads or writes in place, and that move from line to line."""
    cdef int count = 0
    for k in range(stage.step_read_count + stage.write_count):
        count += is_stream(work, slot_of_stream(stage, k))
    return count


cdef Py_ssize_t longest_turn(const Work* work, const Stage* stage, Py_ssize_t lines) noexcept nogil:
    cdef Py_ssize_t turn = SHORT_BLOCK, streams = count_streams(work, stage)
    while turn > 2 and min(turn, lines) * streams > work.plan.most_streams:
        turn //= 2
    return turn


cdef void run_turns(Work* work, const Stage* stage, Batch* batch) noexcept nogil:
    """Take all the groups through a few lines at a time, so that memory is read along the lines.

    Whole lines follow each other in memory. If a turn's are far apart, each then runs on in the
    next turn. An odd distance keeps them out of each other's sets in the cache.
    """
    cdef Py_ssize_t turn = work.plan.turn, start = 0
    cdef bint prefetches = (
        stage.prefetches and is_prefetching(work.plan, stage) and work.plan.prefetches_turns
    )
    if work.plan.most_streams and not prefetches:
        turn = min(turn, longest_turn(work, stage, batch.steps))
    cdef Py_ssize_t apart = (whole_count(batch.steps, turn) - 1) | 1
    for line in range(apart if work.plan.spreads_turns and not prefetches else 0):
        batch.origin.lines, batch.step.lines = line - start * apart, apart
        run_steps(work, stage, batch, start, start + turn)
        start += turn
    batch.origin.lines, batch.step.lines = 0, 1
    while start < batch.steps:
        run_steps(work, stage, batch, start, min(start + turn, batch.steps))
        start += turn


cdef void run_streams(Work* work, const Stage* stage, Batch* batch) noexcept nogil:
    """Give each way a distant part of the line. In the ragged step they are side by side again."""
    cdef Move step = batch.step, way = batch.way
    batch.step.lanes, batch.way.lanes = LANES, batch.whole_steps * LANES
    work.tile.ways_share_row = False
    run_steps(work, stage, batch, 0, batch.whole_steps)
    batch.step, batch.way = step, way
    if batch.steps > batch.whole_steps:
        run_steps(work, stage, batch, batch.whole_steps, batch.steps)


cdef inline void ready_tile(
    Work* work, const Stage* stage, const Batch* batch, Py_ssize_t lanes, real* results
) noexcept nogil:
    """Each group has this many `lanes` of block sums."""
    cdef Tile* tile = &work.tile
    tile.groups, tile.whole_groups = batch.groups, batch.whole_groups
    tile.steps, tile.whole_steps, tile.results = batch.steps, batch.whole_steps, results
    if batch.whole_steps > SHORT_BLOCK:
        start_sums(&work.block_sums, stage, batch.groups * lanes)


cdef inline bint suits_streams(
    const Plan* plan, const Stage* stage, Py_ssize_t whole_steps
) noexcept nogil:
    return (
        plan.reads_in_streams and stage.spaced and not stage.write_count
        and whole_steps > SHORT_BLOCK
    )


cdef inline Batch batch_across(Py_ssize_t width, Py_ssize_t rows, Py_ssize_t length) noexcept nogil:
    """Each lane is a row. The last group overlaps the others, or is padded."""
    cdef Py_ssize_t whole = whole_count(rows, width)
    cdef Py_ssize_t back = -rows & (width - 1) if whole else 0
    return Batch(
        whole_count(rows + width - 1, width), whole, length, length, back,
        Move(0, 0), Move(1, 0), Move(0, width), Move(0, LANES),
    )


cdef inline void ready_lanes_across(Work* work, Py_ssize_t rows, bint bypasses) noexcept nogil:
    cdef Tile* tile = &work.tile
    tile.rows.group, tile.rows.last = work.sweep_width, max(rows - work.sweep_width, 0)
    tile.rows.way = tile.result_way = LANES
    tile.result_group, tile.result_last = work.sweep_width, work.row_pitch
    tile.lanes_share_row = tile.ways_share_row = tile.ways_fold_together = False
    tile.fresh, tile.fresh_way, tile.bypasses_cache = ones_after(0), 0, bypasses
    tile.reads_ahead = work.plan.reads_ahead and work.plan.chains


cdef void run_across(
    Work* work, const Stage* stage, Py_ssize_t rows, Py_ssize_t length, real* results
) noexcept nogil:
    cdef Py_ssize_t width = work.sweep_width
    cdef Batch batch = batch_across(width, rows, length)
    ready_lanes_across(work, rows, bypasses_cache(work, stage, rows))
    ready_tile(work, stage, &batch, width, results)
    if batch.groups > 1:
        run_turns(work, stage, &batch)
    else:
        run_steps(work, stage, &batch, 0, length)
    if length > SHORT_BLOCK:
        finish_sums_with(&work.block_sums, stage, batch.groups * width, results)
    for k in range(stage.fold_count if batch.back else 0):
        copy_down(results + k * work.row_pitch + batch.whole_groups * width, batch.back, width)


cdef inline void run_lanes(
    Work* work, const Stage* stage, Py_ssize_t first, Py_ssize_t lanes, const Ways* ways,
    bint bypasses, real* results,
) noexcept nogil:
    """Run whole steps along each line, then one that overlaps them or is padded."""
    cdef Py_ssize_t width = ways.count * LANES
    cdef Py_ssize_t stride = width if ways.share_line else LANES
    cdef Py_ssize_t whole = whole_count(lanes, stride), back = -lanes & (stride - 1) if whole else 0
    cdef Batch batch = Batch(
        ways.groups, 0, whole_count(lanes + stride - 1, stride), whole, back,
        Move(ways.first_line, first), Move(0, stride), Move(1, 0),
        Move(ways.apart, LANES * ways.share_line),
    )
    cdef Tile* tile = &work.tile
    tile.rows.group, tile.rows.way, tile.rows.last = 1, ways.apart, ways.groups
    tile.fresh = ones_after(back) if whole else ones_before(lanes)
    tile.fresh_way = LANES * ways.share_line
    tile.lanes_share_row = True
    tile.ways_share_row = tile.ways_fold_together = ways.share_line
    tile.bypasses_cache = bypasses
    tile.reads_ahead = work.plan.reads_ahead and ways.share_line
    ready_tile(work, stage, &batch, LANES, results)
    if ways.share_line and suits_streams(work.plan, stage, whole):
        run_streams(work, stage, &batch)
    else:
        run_steps(work, stage, &batch, 0, batch.steps)


cdef void run_along(
    Work* work, const Stage* stage, Py_ssize_t lanes, const Ways* ways, real* results
) noexcept nogil:
    if has_ends_to_write_apart(work, stage, lanes, ways):
        write_between_ends(work, stage, lanes, ways)
    else:
        run_lanes(work, stage, 0, lanes, ways, bypasses_cache(work, stage, lanes), results)


cdef void sweep_along(
    Work* work, const Stage* stage, Py_ssize_t rows, Py_ssize_t length, real* results
) noexcept nogil:
    """If ways have rows of their own, each row left over costs a whole group. For long rows it is
    quicker to end with one more group, of the last rows.
    """
    cdef int count = work.sweep_width // LANES
    cdef Py_ssize_t rest = rows & (count - 1), last = rows - count
    cdef Ways ways = Ways(count, True, 0, rows, 0)
    cdef bint ends_apart = False
    if has_ways_across_rows(work, stage):
        ends_apart = rest > 1 and last > 0 and length >= FEWEST_VECTORS_TO_SPARE * LANES
        ways = ways_apart(work, rows - rest if ends_apart else rows)
    run_along(work, stage, length, &ways, results)
    if ends_apart:
        for k in range(stage.read_count - stage.step_read_count):
            work.row_values[k] += last
        ways = Ways(count, False, 1, 1, last)
        run_along(work, stage, length, &ways, results + last)
