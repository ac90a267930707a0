# Where broadcast outputs (summing.pxi) keep their sums, and in what tiles.

cdef enum:
    SUMMED_PIECE_BYTES = 8192
    SUMMED_TILE_BYTES = 262144  # one output's terms for a piece of all the rows
    TERMS_PER_PLACE = 14  # in each task, beside which its own sums cost little
    SHORTEST_RUN = 16
    SHORTEST_RUN_OF_LINES = 4  # where several are added at once, and each lane has its own place


cdef inline bint is_one_shared_row(const Plan* plan, const Operand* output) noexcept:
    return output.across.flat == 0 and output.along.flat == 4 << plan.precision and (
        plan.along.total > 1
    )


cdef Py_ssize_t count_places(const Axes* axes, const Strides* strides) noexcept:
    cdef Py_ssize_t places = 1
    for axis in range(axes.count):
        places *= axes.sizes[axis] if strides.each[axis] else 1
    return places


cdef Places places_of(const Plan* plan, const Operand* output, Py_ssize_t first) noexcept:
    """Lines that shared a vector would each wait for the one before to store it."""
    cdef Py_ssize_t rows = count_places(&plan.across, &output.across)
    cdef Py_ssize_t length = count_places(&plan.along, &output.along)
    lines, pitch = (length, rows) if plan.lanes_across_rows else (rows, length)
    if lines > 1 and pitch > 1:
        pitch = round_up(pitch, plan.executors[plan.precision].lanes)
    return Places(first, lines * pitch, pitch)


cdef void measure_sums(Plan* plan, Sizes sizes) noexcept:
    cdef Operand* output
    cdef Py_ssize_t line = CACHE_LINE // sizes.item
    plan.sums_whole_rows, plan.summed_lanes = not plan.lanes_across_rows, 0
    for slot in range(plan.program.operand_count):
        if is_summed(plan, slot):
            output = &plan.operands[slot]
            output.places = places_of(plan, output, plan.summed_lanes)
            plan.summed_lanes += round_up(output.places.count, line)
            plan.sums_whole_rows &= is_one_shared_row(plan, output)
    plan.summed_lanes += line  # a vector may start at the last place


cdef inline bint has_few_rows_to_sum(const Plan* plan) noexcept:
    """So few that each of two tasks would add no more than one block."""
    return plan.across.total <= 2 * SHORT_BLOCK and plan.sums_whole_rows


cdef Py_ssize_t tasks_with_room_for_sums(const Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t lines = PLAIN_SUMS if has_few_rows_to_sum(plan) else SUMS_AND_ERRORS
    return SUMS_BYTES // (lines * plan.summed_lanes * sizes.item) & -2


cdef bint suits_one_summing_tile(const Plan* plan, Sizes sizes) noexcept:
    """Where the tasks' sums would not fit, or would take as long as the few rows that add to them.
    But such a tile goes in short pieces, which keep no values for a later sweep.
    """
    if not plan.sums_whole_rows or sizes.woven_rows != 1 or plan.cut_rows or sizes.rows > MANY_ROWS:
        return False
    cdef Py_ssize_t short_row = KEPT_ROW_BYTES if plan.program.keeps_values else (
        SUMMED_PIECE_BYTES * max(sizes.rows // 8, 2)
    )
    return not tasks_with_room_for_sums(plan, sizes) or (
        sizes.rows <= SHORT_BLOCK and sizes.length * sizes.item > short_row
    )


cdef void size_summing_tile(Plan* plan, Sizes sizes) noexcept:
    """Threads then share each sweep, and a piece of the last one completes its columns' sums."""
    cdef Py_ssize_t piece_bytes = min(SUMMED_PIECE_BYTES, SUMMED_TILE_BYTES // sizes.rows)
    plan.tile_rows, plan.piece = sizes.rows, whole_steps(piece_bytes // sizes.item, sizes.width)
    plan.runs_sums = plan.program.running_sum_count > 0 and sizes.rows <= SHORT_BLOCK


cdef inline Py_ssize_t tasks_worth_their_sums(const Plan* plan) noexcept:
    return plan.across.total * plan.along.total // (TERMS_PER_PLACE * plan.summed_lanes)


cdef Py_ssize_t most_summing_tasks(const Plan* plan, Sizes sizes) noexcept:
    """Each has to pay for having its sums gathered, too."""
    cdef Py_ssize_t most = tasks_with_room_for_sums(plan, sizes)
    if not plan.sums_whole_rows:
        most = min(most, tasks_worth_their_sums(plan) & -2)
    return min(task_count(plan.work / 2), max(most, 2))


cdef SumLines sum_lines_for(const Plan* plan) noexcept:
    if not plan.sums_whole_rows:
        return SUMS_AND_ERRORS
    if plan.tasks == 1 and plan.tile_rows == plan.across.total and not plan.cut_rows:
        return NO_SUMS
    if has_few_rows_to_sum(plan) and plan.task_rows <= SHORT_BLOCK and (
        plan.chunks == 1 and not plan.cut_pieces
    ):
        return PLAIN_SUMS
    return SUMS_AND_ERRORS


cdef inline Py_ssize_t bytes_of_sums(const Plan* plan) noexcept:
    return plan.tasks * plan.chunks * plan.sum_lines * plan.summed_lanes * (4 << plan.precision)


cdef bint is_worth_summing_by_places(const Plan* plan, const Operand* output) noexcept:
    """Short runs, and few terms for each place, do better in slabs."""
    cdef const Axes* lanes = &plan.across if plan.lanes_across_rows else &plan.along
    cdef const Strides* strides = &output.across if plan.lanes_across_rows else &output.along
    cdef Py_ssize_t run = innermost_size(lanes) if strides.flat == NOT_FLAT else lanes.total
    cdef bint adds_lines = (innermost(lanes, strides) or plan.run_lanes) and plan.program.sweep_count
    cdef Py_ssize_t shortest = SHORTEST_RUN_OF_LINES if adds_lines else SHORTEST_RUN
    return run >= shortest and tasks_worth_their_sums(plan) > 0


cdef bint can_sum_outputs(const Plan* plan, bint any_shape) noexcept:
    cdef const Operand* output
    for slot in range(plan.program.operand_count):
        output = &plan.operands[slot]
        if is_summed(plan, slot) and not (
            plan.program.slots[slot].role == role_of_whole_outputs(plan.program)
            and output.type == plan.executors[plan.precision].type
            and (
                is_one_shared_row(plan, output)
                or (any_shape and is_worth_summing_by_places(plan, output))
            )
        ):
            return False
    return bytes_of_sums(plan) <= SUMS_BYTES
