# One thread's scratch memory, and its watch on the range of `real`.

ctypedef volatile Py_ssize_t volatile_size

cdef struct Window:
    Py_ssize_t row, rows, start, length

cdef struct View:
    real* at
    Py_ssize_t pitch  # from one line of lanes to the next
    bint repeats  # the start of a line stands for all of it
    bint staged

cdef struct Lookout:
    # What a sweep prefetches. A turn starts one `line` further on for each step before it.
    real* at
    Py_ssize_t step, group, line

cdef struct Ways:
    # How the vectors of a step lie: side by side in one line, or in lines that are `apart`.
    int count
    bint share_line
    Py_ssize_t apart, groups, first_line

cdef struct Sums:
    # Running results, `pitch` apart for each fold, and their rounding errors.
    real* at
    Py_ssize_t pitch, carry_offset

cdef struct Work:
    Tile tile
    const Plan* plan
    Scratch* memory
    real constants[MAX_SLOTS]
    real* buffers[MAX_SLOTS]
    View views[MAX_SLOTS]
    Window bound[MAX_OPERANDS]
    const real* row_values[MAX_SLOTS]
    Lookout lookouts[MOST_PREFETCHES]
    real* piece_results
    real* output_sums
    Py_ssize_t first_row  # the task's: its tile overwrites plain sums, and later ones add to them
    Sums block_sums, piece_sums
    real totals[MAX_TOTALS]
    Py_ssize_t row_pitch, sweep_width, row_width
    Py_ssize_t reduced_stages, reduced_rows  # of the tile, whose reductions are in their slots
    int watched, raised
    bint suspect  # of a result that underflow may have spoilt, if there was any
    bint rounded
    char small_memory[SMALL_MEMORY]


cdef inline Window copy_of(const Window* window) noexcept nogil:
    """Field by field: one wide load of fields that were just stored would stall the processor."""
    cdef const volatile_size* fields = <const volatile_size*>window
    return Window(fields[0], fields[1], fields[2], fields[3])


cdef inline int ways_of(int wanted) noexcept nogil:
    return min(wanted, MOST_WAYS)


cdef inline Py_ssize_t whole_count(Py_ssize_t count, Py_ssize_t power_of_two) noexcept nogil:
    return count >> trailing_zeros(power_of_two)


cdef inline bint is_fold_slot(const Plan* plan, int slot) noexcept nogil:
    """Among those that a chain writes."""
    return plan.program.slots[slot].role in (ROW_VALUE, TOTAL)


cdef inline bint can_part_ways(const Work* work) noexcept nogil:
    """Only if a vector has a lane for each way's result, which a widened tile's may not."""
    return work.sweep_width <= LANES * LANES


cdef inline bint has_ways_across_rows(const Work* work, const Stage* stage) noexcept nogil:
    return can_part_ways(work) and (
        work.plan.ways_across_rows if stage.write_count else work.plan.folds_across_rows
    )


cdef inline Py_ssize_t widest_step(const Work* work) noexcept nogil:
    """The lanes that any sweep takes from one line at once. Sweeps share their views."""
    return LANES if work.plan.ways_across_rows and can_part_ways(work) else work.sweep_width


cdef inline Ways ways_apart(const Work* work, Py_ssize_t rows) noexcept nogil:
    """Each of a sweep's ways has rows of its own. Up to three rows are run by two of them."""
    cdef int count = work.sweep_width // LANES
    cdef Py_ssize_t apart = whole_count(rows, count)
    return Ways(count, False, apart, rows - (count - 1) * apart, 0)


cdef inline Py_ssize_t pitch_for(Py_ssize_t lanes, Py_ssize_t width) noexcept nogil:
    """Lines that were a large power of two apart would compete for a few sets of the cache."""
    cdef Py_ssize_t pitch = max(round_up(lanes, LANES), width)
    return pitch + CACHE_LINE // sizeof(real) if pitch * sizeof(real) >= LONG_LINE else pitch


cdef inline real* carve(real** cursor, Py_ssize_t count) noexcept nogil:
    cursor[0] += count
    return cursor[0] - count


cdef inline Sums carve_sums(real** cursor, int folds, Py_ssize_t pitch) noexcept nogil:
    return Sums(carve(cursor, 2 * folds * pitch), pitch, folds * pitch)


cdef real* lay_out(Work* work, real* cursor) noexcept nogil:
    """Point the buffers into the memory at `cursor`, and return where they end."""
    cdef const Plan* plan = work.plan
    cdef const Program* program = plan.program
    cdef Py_ssize_t width = max(work.sweep_width, work.row_width)
    cdef Py_ssize_t elements = (
        plan.piece * pitch_for(plan.tile_rows, width) if plan.block_rows
        else plan.piece * work.row_pitch if plan.lanes_across_rows
        else plan.tile_rows * pitch_for(plan.piece, width)
    )
    cdef Role role
    for slot in range(program.slot_count):
        role = program.slots[slot].role
        if role in (ELEMENT_INPUT, ELEMENT_OUTPUT, ELEMENT_VALUE) or plan.maps_by_lines:
            work.buffers[slot] = carve(&cursor, elements)
        elif role in (ROW_INPUT, ROW_OUTPUT, ROW_VALUE) or (role == TOTAL and plan.chains):
            work.buffers[slot] = carve(&cursor, work.row_pitch)
    work.block_sums = carve_sums(&cursor, program.most_folds, work.tile.sum_pitch)
    work.piece_results = carve(&cursor, program.most_folds * work.row_pitch)
    work.piece_sums = carve_sums(&cursor, program.most_folds, work.row_pitch)
    return cursor


cdef bint open_work(Work* work, const Plan* plan) noexcept nogil:
    cdef const Program* program = plan.program
    work.plan = plan
    work.sweep_width = ways_of(program.sweep_ways) * LANES
    work.row_width = ways_of(program.row_ways) * LANES
    # A map that copies nothing buffers only numbers, and a ragged tile of less than a step.
    cdef bint buffers_rows = not plan.maps_without_copies or plan.precision != PRECISION
    cdef Py_ssize_t width = max(work.sweep_width, work.row_width)
    cdef Py_ssize_t rows = plan.tile_rows
    if plan.block_rows:  # a vector for each block, even one that two ways run, and one to spare
        rows = max(rows, rows // plan.block_rows * LANES) + MOST_WAYS * width
    elif plan.stack_rows and plan.precision == PRECISION:  # whole bundles, of whole spans
        rows = round_up(rows // plan.stack_rows, plan.bundle_blocks)
        rows *= round_up(plan.stack_rows, work.sweep_width // plan.bundle_blocks)
    elif plan.run_lanes:  # a vector may start at the last run
        rows += LANES
    work.row_pitch = pitch_for((rows + width - 1) & -width if buffers_rows else 0, width)
    work.tile.result_pitch = work.row_pitch
    work.tile.sum_pitch = work.row_pitch if plan.lanes_across_rows else plan.tile_rows * LANES
    cdef real* start = <real*>round_up(<Py_ssize_t>&work.small_memory[0], CACHE_LINE)
    cdef size_t size = (lay_out(work, start) - start) * sizeof(real) + SLACK
    work.memory = NULL
    if size > SMALL_MEMORY:
        work.memory = borrow_scratch(size)
        if work.memory == NULL:
            return False
        lay_out(work, <real*>round_up(<Py_ssize_t>work.memory.bytes, CACHE_LINE))
    for index in range(program.constant_count):
        work.constants[index] = plan.constants[index]
    work.tile.constants, work.tile.rows.buffers = work.constants, work.row_values
    work.tile.fetches_for_stores = plan.fetches_for_stores
    work.tile.sums, work.tile.carry_offset = work.block_sums.at, work.block_sums.carry_offset
    work.watched = FE_OVERFLOW | (FE_UNDERFLOW if program.has_fragile_fold else 0)
    take_flags(work.watched)
    forget_tile(work)
    return True


cdef void close_work(Work* work) noexcept nogil:
    if work.plan.bypasses_cache:
        finish_stores()
    cdef bint is_widened = work.plan.precision != PRECISION
    if work.memory != NULL:
        return_scratch(work.memory, MOST_KEPT_WIDE_SCRATCH if is_widened else MOST_KEPT_SCRATCH)


cdef void forget_tile(Work* work) noexcept nogil:
    work.tile.failed = work.raised = work.reduced_stages = 0
    work.suspect = work.rounded = False
    for slot in range(work.plan.program.operand_count):
        work.bound[slot].rows = -1


cdef inline void pad(real* line, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    """Spare lanes repeat the last real one, so they raise no new flag and fail no new check."""
    cdef real last = line[count - 1]
    for lane in range(count, width):
        line[lane] = last
