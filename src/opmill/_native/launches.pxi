# Calling a stage's function on the slots' views: lines of lanes, a whole number of steps at a time.

cdef struct Move:
    Py_ssize_t lines, lanes

cdef struct Batch:
    Py_ssize_t lane, steps, groups
    Move step, group, way


cdef inline void aim(Stream* stream, const View* view, const Batch* batch) noexcept nogil:
    cdef Py_ssize_t moves = not view.repeats
    stream.at = view.at + batch.lane * moves
    stream.step = batch.step.lines * view.pitch + batch.step.lanes * moves
    stream.group = batch.group.lines * view.pitch + batch.group.lanes * moves
    stream.way = batch.way.lines * view.pitch + batch.way.lanes * moves


cdef inline void launch(
    Work* work, const Stage* stage, const Batch* batch, real* partials
) noexcept nogil:
    """Leave each lane's result in `partials`."""
    cdef Stream reads[MAX_SLOTS]
    cdef Stream writes[MAX_SLOTS]
    cdef Tile* tile = &work.tile
    cdef Py_ssize_t lanes = batch.groups * tile.group_pitch
    for k in range(stage.read_count):
        aim(&reads[k], &work.views[stage.reads[k]], batch)
    for k in range(stage.write_count):
        aim(&writes[k], &work.views[stage.writes[k]], batch)
    tile.reads, tile.writes, tile.groups, tile.steps = reads, writes, batch.groups, batch.steps
    tile.parked = partials
    if batch.steps > SHORT_BLOCK:
        start_sums(&work.block_sums, stage, lanes)
    (<StageFunction>stage.run[PRECISION])(tile)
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
        0, length, whole_count(rows, width), Move(1, 0), Move(0, width), Move(0, LANES)
    )
    work.tile.turn, work.tile.group_pitch = work.plan.turn, width
    work.tile.lanes_share_row = work.tile.ways_share_row = False
    work.tile.bypasses_cache = (
        work.plan.bypasses_cache and writes_whole_cache_lines(work, stage, rows)
    )
    if batch.groups:
        launch(work, stage, &batch, results)
    if rows & (width - 1):
        batch.lane, batch.groups, work.tile.bypasses_cache = max(rows - width, 0), 1, False
        launch(work, stage, &batch, results + batch.lane)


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
        0, whole_count(lanes, stride), ways.groups, Move(0, stride), Move(1, 0), to_next_way
    )
    work.tile.turn, work.tile.group_pitch = max(batch.steps, 1), width
    work.tile.lanes_share_row, work.tile.ways_share_row = True, ways.share_line
    work.tile.bypasses_cache = plan.bypasses_cache and writes_whole_cache_lines(work, stage, lanes)
    if plan.reads_in_streams and ways.share_line and stage.spaced and not stage.write_count:
        batch.step.lanes, batch.way.lanes = LANES, batch.steps * LANES
        work.tile.ways_share_row = False
    if batch.steps:
        launch(work, stage, &batch, work.partials)
    if lanes & (stride - 1):
        batch.lane, batch.steps, batch.way = max(lanes - stride, 0), 1, to_next_way
        work.tile.bypasses_cache = False
        launch(work, stage, &batch, work.ragged_partials)
        add_ragged_end(work, stage, ways, lanes, stride)
