# Calling a stage's function on the slots' views: lines of lanes, a whole number of steps at a time.

cdef enum:
    STREAMS = 4  # far-apart runs of memory, read in turn, keep more of it in flight than one
    STREAM_BYTES = 1024

cdef struct Batch:
    # `count` runs of `vectors` steps. Each starts `line_step` lines and `lane_step` lanes on.
    Py_ssize_t line, lane, vectors, count, line_step, lane_step, block
    bint lanes_are_groups


cdef inline void aim(
    Stream* stream, const View* view, const Batch* batch, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t moves = not view.repeats
    cdef Py_ssize_t to_next_run = batch.line_step * view.pitch + batch.lane_step * moves
    stream.at = view.at + batch.line * view.pitch + batch.lane * moves
    stream.step = to_next_run if batch.lanes_are_groups else width * moves
    stream.group = width * moves if batch.lanes_are_groups else to_next_run


cdef void launch(Work* work, const Batch* batch) noexcept nogil:
    cdef Stream reads[MAX_SLOTS]
    cdef Stream writes[MAX_SLOTS]
    cdef const Stage* stage = work.stage
    cdef Tile* tile = &work.tile
    cdef Py_ssize_t width = work.ways * LANES
    cdef Py_ssize_t per_line = LANES if stage.is_sweep else 0  # all lines add to the same totals
    for k in range(stage.read_count):
        aim(&reads[k], &work.views[stage.reads[k]], batch, width)
    for k in range(stage.write_count):
        aim(&writes[k], &work.views[stage.writes[k]], batch, width)
    work.lane_offset, tile.lanes_share_row = batch.lane, not batch.lanes_are_groups
    tile.reads, tile.writes, tile.block = reads, writes, batch.block
    tile.sums, tile.group_pitch = work.sums + batch.line * per_line, batch.line_step * per_line
    tile.parked = (
        <vec*>work.parked if batch.lanes_are_groups and batch.block < SHORT_BLOCK else NULL
    )
    tile.groups = batch.vectors if batch.lanes_are_groups else batch.count
    tile.steps = batch.count if batch.lanes_are_groups else batch.vectors
    (<StageFunction>stage.run[PRECISION])(tile)


cdef void launch_in_streams(Work* work, Batch whole) noexcept nogil:
    """Cover the batch with launches that each read from STREAMS distant places."""
    cdef Py_ssize_t width = work.ways * LANES
    cdef Batch part = whole
    part.count = STREAMS
    part.block = min(max(STREAM_BYTES // (width * sizeof(real)), 1), SHORT_BLOCK)
    part.line_step = whole.count // STREAMS
    for line in range(part.line_step):
        part.line = line
        launch(work, &part)
    whole.line, whole.count = STREAMS * part.line_step, whole.count % STREAMS
    part.vectors, part.line_step = whole.vectors // STREAMS, 0
    part.lane_step = part.vectors * width
    for line in range(whole.line, whole.line + whole.count):
        part.line = line
        launch(work, &part)
    whole.lane, whole.vectors = STREAMS * part.lane_step, whole.vectors % STREAMS
    launch(work, &whole)


cdef bint writes_whole_cache_lines(const Work* work, Py_ssize_t lanes) noexcept nogil:
    cdef const View* view
    for k in range(work.stage.write_count):
        view = &work.views[work.stage.writes[k]]
        if view.staged or work.stage.writes[k] >= work.plan.program.operand_count:
            return False
        if (<size_t>view.at | (view.pitch | lanes) * sizeof(real)) % CACHE_LINE:
            return False
    return True


cdef void run_stage(
    Work* work, const Stage* stage, Py_ssize_t lanes, Py_ssize_t lines, bint lanes_are_groups
) noexcept nogil:
    """Run whole steps, then one that overlaps them or is padded; its folds skip those lanes."""
    cdef const Plan* plan = work.plan
    cdef int width = ways_of(stage.ways) * LANES
    cdef int left_over = lanes & (width - 1)
    cdef Batch batch = Batch(
        0, 0, <unsigned long>lanes // width, lines, 1, 0, SHORT_BLOCK, lanes_are_groups
    )
    work.stage, work.ways = stage, ways_of(stage.ways)
    if lanes_are_groups:
        batch.block = plan.block
    if batch.vectors:
        work.first_lane, work.last_lane = 0, width - 1
        work.tile.flush = NULL if work.flush == flush_along else work.flush
        work.tile.bypasses_cache = plan.bypasses_cache and writes_whole_cache_lines(work, lanes)
        if plan.reads_in_streams and stage.fold_count and not lanes_are_groups:
            launch_in_streams(work, batch)
        else:
            launch(work, &batch)
    if left_over:
        work.first_lane = width - left_over if batch.vectors else 0
        work.last_lane = work.first_lane + left_over - 1
        work.tile.flush, work.tile.bypasses_cache = work.flush, False
        batch.lane, batch.vectors = max(lanes - width, 0), 1
        launch(work, &batch)
