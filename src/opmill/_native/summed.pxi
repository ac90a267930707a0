# Where the outputs that all rows add to (summing.pxi) keep their sums, and in what tiles.

cdef enum:
    SUMMED_PIECE_BYTES = 8192
    SUMMED_TILE_BYTES = 262144  # one output's terms for a piece of all the rows


cdef void measure_sums(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t lanes = plan.executors[plan.precision].lanes if plan.lanes_across_rows else 1
    plan.lanes_per_sum = round_up(max(sizes.length, 1) * lanes, CACHE_LINE // sizes.item)
    plan.summed_lanes = plan.lanes_per_sum * count_bits(plan.summed)


cdef inline bint has_few_rows_to_sum(const Plan* plan) noexcept:
    """So few that each of two tasks would add no more than one block."""
    return plan.across.total <= 2 * SHORT_BLOCK and not plan.lanes_across_rows


cdef Py_ssize_t tasks_with_room_for_sums(const Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t lines = PLAIN_SUMS if has_few_rows_to_sum(plan) else SUMS_AND_ERRORS
    return SUMS_BYTES // (lines * plan.summed_lanes * sizes.item) & -2


cdef bint suits_one_summing_tile(const Plan* plan, Sizes sizes) noexcept:
    """Where the tasks' sums would not fit, or would take as long as the few rows that add to them.
    But such a tile goes in short pieces, which keep no values for a later sweep.
    """
    if not plan.summed or sizes.woven_rows != 1 or plan.cut_rows or sizes.rows > MANY_ROWS:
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


cdef Py_ssize_t most_summing_tasks(const Plan* plan, Sizes sizes) noexcept:
    """Each has to pay for having its sums gathered, too."""
    return min(task_count(plan.work / 2), max(tasks_with_room_for_sums(plan, sizes), 2))


cdef SumLines sum_lines_for(const Plan* plan) noexcept:
    if plan.lanes_across_rows:
        return SUMS_AND_ERRORS
    if plan.tasks == 1 and plan.tile_rows == plan.across.total and not plan.cut_rows:
        return NO_SUMS
    if has_few_rows_to_sum(plan) and plan.task_rows <= SHORT_BLOCK:
        return PLAIN_SUMS
    return SUMS_AND_ERRORS


cdef inline Py_ssize_t bytes_of_sums(const Plan* plan) noexcept:
    return plan.tasks * plan.sum_lines * plan.summed_lanes * (4 << plan.precision)


cdef bint can_sum_outputs(const Plan* plan) noexcept:
    """Whether each is one whole row, and there is room for what sums the tasks keep."""
    cdef const Operand* output
    cdef Py_ssize_t item = 4 << plan.precision
    for slot in range(plan.program.operand_count):
        output = &plan.operands[slot]
        if is_summed(plan, slot) and not (
            plan.program.slots[slot].role == role_of_whole_outputs(plan.program)
            and output.type == plan.executors[plan.precision].type
            and output.across.flat == 0 and output.along.flat == item
        ):
            return False
    return plan.along.total > 1 and (plan.sum_lines == NO_SUMS or (
        plan.chunks == 1 and not plan.cut_pieces and bytes_of_sums(plan) <= SUMS_BYTES
    ))
