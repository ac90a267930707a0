# One thread's scratch memory, and its watch on the range of `real`.

ctypedef volatile Py_ssize_t volatile_size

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
    Flush flush
    real constants[MAX_SLOTS]
    real* buffers[MAX_SLOTS]
    real* spreads[MAX_SLOTS]  # a row value, repeated to fill a step
    View views[MAX_SLOTS]
    Window bound[MAX_OPERANDS]
    real* sums
    real* parked
    real totals[MAX_TOTALS]
    Py_ssize_t row_pitch, sweep_width, row_width
    Py_ssize_t lane_offset
    int ways, first_lane, last_lane
    int watched, raised
    bint tiny, rounded
    char small_memory[SMALL_MEMORY]


cdef inline Window copy_of(const Window* window) noexcept nogil:
    """Field by field: one wide load of fields that were just stored would stall the processor."""
    cdef const volatile_size* fields = <const volatile_size*>window
    return Window(fields[0], fields[1], fields[2], fields[3])


cdef inline int ways_of(int wanted) noexcept nogil:
    return min(wanted, MOST_WAYS)


cdef inline Py_ssize_t pitch_for(Py_ssize_t lanes, Py_ssize_t width) noexcept nogil:
    """Lines that were a large power of two apart would compete for a few sets of the cache."""
    cdef Py_ssize_t pitch = max(round_up(lanes, LANES), width)
    return pitch + CACHE_LINE // sizeof(real) if pitch * sizeof(real) >= LONG_LINE else pitch


cdef inline real* carve(real** cursor, Py_ssize_t count) noexcept nogil:
    cursor[0] += count
    return cursor[0] - count


cdef real* lay_out(Work* work, real* cursor) noexcept nogil:
    """Point the buffers into the memory at `cursor`, and return where they end."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t elements = (
        plan.tile_rows * pitch_for(plan.piece, max(work.sweep_width, work.row_width))
    )
    cdef Py_ssize_t spread = plan.tile_rows * work.sweep_width
    cdef Role role
    if plan.lanes_across_rows:
        elements, spread = plan.piece * work.row_pitch, 0
    for slot in range(plan.program.slot_count):
        role = plan.program.slots[slot].role
        if role in (ELEMENT_INPUT, ELEMENT_OUTPUT, ELEMENT_VALUE) or plan.maps_by_lines:
            work.buffers[slot] = carve(&cursor, elements)
        elif role in (ROW_INPUT, ROW_OUTPUT, ROW_VALUE):
            work.buffers[slot] = carve(&cursor, work.row_pitch)
        if role == ROW_VALUE:
            work.spreads[slot] = carve(&cursor, spread)
    work.tile.carry_offset = plan.program.most_folds * work.tile.fold_pitch
    work.sums = carve(&cursor, 2 * work.tile.carry_offset)
    work.parked = carve(&cursor, work.tile.carry_offset if plan.block < SHORT_BLOCK else 0)
    return cursor


cdef bint open_work(Work* work, const Plan* plan) noexcept nogil:
    cdef const Program* program = plan.program
    work.plan = plan
    work.sweep_width = ways_of(program.sweep_ways) * LANES
    work.row_width = ways_of(program.row_ways) * LANES
    work.row_pitch = pitch_for(plan.tile_rows, max(work.sweep_width, work.row_width))
    if program.sweep_count == 0:
        work.tile.fold_pitch = LANES
    else:
        work.tile.fold_pitch = work.row_pitch * (1 if plan.lanes_across_rows else LANES)
    cdef real* start = <real*>round_up(<Py_ssize_t>&work.small_memory[0], CACHE_LINE)
    cdef size_t size = (lay_out(work, start) - start) * sizeof(real) + CACHE_LINE
    work.memory = NULL
    if size > SMALL_MEMORY:
        work.memory = malloc(size)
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


cdef void close_work(Work* work) noexcept nogil:
    if work.plan.bypasses_cache:
        finish_stores()
    if work.memory != NULL:
        free(work.memory)


cdef void forget_tile(Work* work) noexcept nogil:
    work.tile.failed = work.raised = 0
    work.tiny = work.rounded = False
    for slot in range(work.plan.program.operand_count):
        work.bound[slot].rows = -1
    for k in range(MOST_PREFETCHES):
        work.tile.ahead[k] = Stream(work.sums, 0, 0)


cdef bint needs_wider_type(Work* work) noexcept nogil:
    """Whether this tile lost something to the range or the precision of `real`."""
    work.raised |= take_flags(work.watched)
    return PRECISION + 1 < PRECISIONS and (
        work.rounded or work.raised & FE_OVERFLOW or (work.tiny and work.raised & FE_UNDERFLOW)
    )


cdef inline void pad(real* line, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    """Spare lanes repeat the last real one, so they raise no new flag and fail no new check."""
    cdef real last = line[count - 1]
    for lane in range(count, width):
        line[lane] = last
