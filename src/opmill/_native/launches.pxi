# Calling a stage's function on the slots' views: lines of lanes, a whole number of steps at a time.

cdef struct Move:
    Py_ssize_t lines, lanes

cdef struct Batch:
    Py_ssize_t groups, steps
    Move origin, step, group, way


cdef inline void aim(Stream* stream, const View* view, const Batch* batch) noexcept nogil:
    cdef Py_ssize_t moves = not view.repeats
    stream.at = view.at + batch.origin.lines * view.pitch + batch.origin.lanes * moves
    stream.step = batch.step.lines * view.pitch + batch.step.lanes * moves
    stream.group = batch.group.lines * view.pitch + batch.group.lanes * moves
    stream.way = batch.way.lines * view.pitch + batch.way.lanes * moves


cdef inline void run_steps(
    Work* work, const Stage* stage, const Batch* batch, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef Stream reads[MAX_SLOTS]
    cdef Stream writes[MAX_SLOTS]
    cdef Tile* tile = &work.tile
    for k in range(stage.read_count):
        aim(&reads[k], &work.views[stage.reads[k]], batch)
    for k in range(stage.write_count):
        aim(&writes[k], &work.views[stage.writes[k]], batch)
    tile.reads, tile.writes, tile.start, tile.stop = reads, writes, start, stop
    (<StageFunction>stage.run[PRECISION])(tile)


cdef void run_turns(Work* work, const Stage* stage, Batch* batch) noexcept nogil:
    """Take all the groups through a few lines at a time, so that memory is read along the lines.

    Whole lines follow each other in memory. If a turn's are far apart, each then runs on in the
    next turn. An odd distance keeps them out of each other's sets in the cache.
    """
    cdef Py_ssize_t turn = work.plan.turn, start = 0
    cdef Py_ssize_t apart = (whole_count(batch.steps, turn) - 1) | 1
    cdef bint has_whole_lines = work.plan.tile_rows >= innermost_size(&work.plan.across)
    for line in range(apart if has_whole_lines and turn < SHORT_BLOCK else 0):
        batch.origin.lines, batch.step.lines = line - start * apart, apart
        run_steps(work, stage, batch, start, start + turn)
        start += turn
    batch.origin.lines, batch.step.lines = 0, 1
    while start < batch.steps:
        run_steps(work, stage, batch, start, min(start + turn, batch.steps))
        start += turn


cdef inline void launch(
    Work* work, const Stage* stage, Batch* batch, real* partials
) noexcept nogil:
    """Leave each lane's result in `partials`."""
    cdef Py_ssize_t lanes = batch.groups * work.tile.group_pitch
    work.tile.groups, work.tile.steps, work.tile.parked = batch.groups, batch.steps, partials
    if batch.steps > SHORT_BLOCK:
        start_sums(&work.block_sums, stage, lanes)
    if batch.step.lines and batch.groups > 1:
        run_turns(work, stage, batch)
    else:
        run_steps(work, stage, batch, 0, batch.steps)
    if batch.steps > SHORT_BLOCK:
        finish_sums_with(&work.block_sums, stage, lanes, partials)


cdef bint writes_whole_cache_lines(
    const Work* work, const Stage* stage, Py_ssize_t lanes
) noexcept nogil:
    cdef const View* view
    for k in range(stage.write_count):
        view = &work.views[stage.writes[k]]
        if view.staged or stage.writes[k] >= work.plan.program.operand_count:
            return False
        if (<size_t>view.at | (view.pitch | lanes) * sizeof(real)) % CACHE_LINE:
            return False
    return True


cdef void run_across(
    Work* work, const Stage* stage, Py_ssize_t rows, Py_ssize_t length, real* results
) noexcept nogil:
    """Each lane is a row. The last group overlaps the others, or is padded."""
    cdef Py_ssize_t width = work.sweep_width
    cdef Batch batch = Batch(
        whole_count(rows, width), length, Move(0, 0), Move(1, 0), Move(0, width), Move(0, LANES)
    )
    work.tile.group_pitch = width
    work.tile.lanes_share_row = work.tile.ways_share_row = False
    work.tile.bypasses_cache = (
        work.plan.bypasses_cache and writes_whole_cache_lines(work, stage, rows)
    )
    if batch.groups:
        launch(work, stage, &batch, results)
    if rows & (width - 1):
        batch.origin.lanes, batch.groups, work.tile.bypasses_cache = max(rows - width, 0), 1, False
        launch(work, stage, &batch, results + batch.origin.lanes)


cdef void run_along(
    Work* work, const Stage* stage, Py_ssize_t lanes, const Ways* ways
) noexcept nogil:
    """Run whole steps along each line, then one that overlaps them or is padded.

    Each lane's result is left in `work.partials`.
    """
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t width = ways.count * LANES
    cdef Py_ssize_t stride = width if ways.share_line else LANES
    cdef Move to_next_way = Move(ways.apart, LANES * ways.share_line)
    cdef Batch batch = Batch(
        ways.groups, whole_count(lanes, stride),
        Move(0, 0), Move(0, stride), Move(1, 0), to_next_way,
    )
    work.tile.group_pitch = width
    work.tile.lanes_share_row, work.tile.ways_share_row = True, ways.share_line
    work.tile.bypasses_cache = plan.bypasses_cache and writes_whole_cache_lines(work, stage, lanes)
    if plan.reads_in_streams and ways.share_line and stage.spaced and not stage.write_count:
        batch.step.lanes, batch.way.lanes = LANES, batch.steps * LANES
        work.tile.ways_share_row = False
    if batch.steps:
        launch(work, stage, &batch, work.partials)
    if lanes & (stride - 1):
        batch.origin.lanes, batch.steps, batch.way = max(lanes - stride, 0), 1, to_next_way
        work.tile.bypasses_cache = False
        launch(work, stage, &batch, work.ragged_partials)
        add_ragged_end(work, stage, ways, lanes, stride)
