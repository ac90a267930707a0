# One thread's scratch memory, and the stage loop that runs on it.

cdef struct Window:
    Py_ssize_t row, rows, start, length

cdef struct View:
    real* at
    Py_ssize_t pitch  # from one line of lanes to the next
    bint repeats  # one step's worth of lanes stands for the whole line
    bint staged

cdef struct Work:
    Tile tile  # first, so that a flush finds its way back here
    const Plan* plan
    const Stage* stage
    void* memory
    real constants[MAX_SLOTS]
    real* buffers[MAX_SLOTS]
    real* spreads[MAX_SLOTS]  # a row value, repeated to fill a step
    View views[MAX_SLOTS]
    Window bound[MAX_OPERANDS]
    real* sums
    real* carries
    Py_ssize_t fold_pitch, row_pitch, sweep_width, row_width
    Py_ssize_t lane_offset
    int ways, first_lane, last_lane
    int watched, raised
    bint tiny, rounded


cdef inline int ways_of(int wanted) noexcept nogil:
    return min(wanted, MOST_WAYS)


cdef inline Py_ssize_t pitch_for(Py_ssize_t lanes, Py_ssize_t width) noexcept nogil:
    return max(round_up(lanes, LANES), width)


cdef inline real* carve(real** cursor, Py_ssize_t count) noexcept nogil:
    cursor[0] += count
    return cursor[0] - count


cdef real* lay_out(Work* work, real* cursor) noexcept nogil:
    """Point the buffers into the memory at `cursor`, and return where they end."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t elements = plan.tile_rows * pitch_for(plan.piece, work.sweep_width)
    cdef Py_ssize_t spread = plan.tile_rows * work.sweep_width
    cdef Role role
    if plan.lanes_across_rows:
        elements, spread = plan.piece * work.row_pitch, 0
    for slot in range(plan.program.slot_count):
        role = plan.program.slots[slot].role
        if role in (ELEMENT_INPUT, ELEMENT_OUTPUT, ELEMENT_VALUE):
            work.buffers[slot] = carve(&cursor, elements)
        elif role in (ROW_INPUT, ROW_OUTPUT, ROW_VALUE):
            work.buffers[slot] = carve(&cursor, work.row_pitch)
        if role == ROW_VALUE:
            work.spreads[slot] = carve(&cursor, spread)
    work.sums = carve(&cursor, plan.program.most_folds * work.fold_pitch)
    work.carries = carve(&cursor, plan.program.most_folds * work.fold_pitch)
    return cursor


cdef bint open_work(Work* work, const Plan* plan) noexcept nogil:
    cdef const Program* program = plan.program
    work.plan = plan
    work.sweep_width = ways_of(program.sweep_ways) * LANES
    work.row_width = ways_of(program.row_ways) * LANES
    work.row_pitch = pitch_for(plan.tile_rows, max(work.sweep_width, work.row_width))
    if program.sweep_count == 0:
        work.fold_pitch = LANES
    else:
        work.fold_pitch = work.row_pitch * (1 if plan.lanes_across_rows else LANES)
    work.memory = malloc(<size_t>lay_out(work, NULL) + CACHE_LINE)
    if work.memory == NULL:
        return False
    lay_out(work, <real*>round_up(<Py_ssize_t>work.memory, CACHE_LINE))
    for index in range(program.constant_count):
        work.constants[index] = plan.constants[index]
    work.tile.constants = work.constants
    work.watched = FE_OVERFLOW | (FE_UNDERFLOW if program.has_fragile_fold else 0)
    take_flags(work.watched)
    forget_tile(work)
    return True


cdef void forget_tile(Work* work) noexcept nogil:
    work.tile.failed = work.raised = 0
    work.tiny = work.rounded = False
    for slot in range(work.plan.program.operand_count):
        work.bound[slot].rows = -1


cdef bint needs_wider_type(Work* work) noexcept nogil:
    """Whether this tile lost something to the range or the precision of `real`."""
    work.raised |= take_flags(work.watched)
    return PRECISION + 1 < PRECISIONS and (
        work.rounded or work.raised & FE_OVERFLOW or (work.tiny and work.raised & FE_UNDERFLOW)
    )


cdef inline void aim(
    Stream* stream, const View* view, Py_ssize_t offset, Py_ssize_t width, bint lanes_are_groups
) noexcept nogil:
    cdef Py_ssize_t advance = 0 if view.repeats else width
    stream.at = view.at if view.repeats else view.at + offset
    stream.step = view.pitch if lanes_are_groups else advance
    stream.group = advance if lanes_are_groups else view.pitch


cdef void launch(
    Work* work, Py_ssize_t offset, Py_ssize_t vectors, Py_ssize_t lines, bint lanes_are_groups
) noexcept nogil:
    cdef Stream reads[MAX_SLOTS]
    cdef Stream writes[MAX_SLOTS]
    cdef const Stage* stage = work.stage
    cdef Py_ssize_t width = work.ways * LANES
    for k in range(stage.read_count):
        aim(&reads[k], &work.views[stage.reads[k]], offset, width, lanes_are_groups)
    for k in range(stage.write_count):
        aim(&writes[k], &work.views[stage.writes[k]], offset, width, lanes_are_groups)
    work.lane_offset = offset
    work.tile.reads, work.tile.writes = reads, writes
    work.tile.groups = vectors if lanes_are_groups else lines
    work.tile.steps = lines if lanes_are_groups else vectors
    work.tile.block = work.plan.block if lanes_are_groups else SHORT_BLOCK
    (<StageFunction>stage.run[PRECISION])(&work.tile)


cdef void run_stage(
    Work* work, const Stage* stage, Py_ssize_t lanes, Py_ssize_t lines, bint lanes_are_groups
) noexcept nogil:
    """Run whole steps, then one that overlaps them or is padded; its folds skip those lanes."""
    cdef int width = ways_of(stage.ways) * LANES
    cdef int left_over = lanes & (width - 1)
    work.stage, work.ways = stage, ways_of(stage.ways)
    if lanes < width:
        work.first_lane, work.last_lane = 0, lanes - 1
        launch(work, 0, 1, lines, lanes_are_groups)
        return
    work.first_lane, work.last_lane = 0, width - 1
    launch(work, 0, lanes // width, lines, lanes_are_groups)
    if left_over:
        work.first_lane = width - left_over
        launch(work, lanes - width, 1, lines, lanes_are_groups)


cdef inline void pad(real* line, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    """Spare lanes repeat the last real one, so they raise no flag and fail no check of their own."""
    cdef real last = line[count - 1]
    for lane in range(count, width):
        line[lane] = last
