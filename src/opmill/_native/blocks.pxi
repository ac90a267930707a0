# A fold down a middle axis, when the last axis is shorter than a step. Each way takes a block
# of those two axes, in place. Spare lanes fold neighbouring elements, and are dropped.


cdef inline Py_ssize_t spare_lanes(const Plan* plan) noexcept nogil:
    return max(LANES - plan.block_rows, 0)


cdef inline bint has_room_after(const Plan* plan, const Window* window) noexcept nogil:
    return (plan.across.total - window.row - window.rows) * window.length >= spare_lanes(plan)


cdef inline bint has_blocks(const Plan* plan) noexcept nogil:
    return plan.block_rows and plan.precision == PRECISION


cdef void view_block(Work* work, int slot, Py_ssize_t start, Py_ssize_t pitch) noexcept nogil:
    cdef const Operand* operand = &work.plan.operands[slot]
    work.bound[slot].rows = -1
    if is_one_number(operand):
        bind_number(work, slot, work.sweep_width)
    else:
        work.views[slot] = View(<real*>operand.data + start, pitch, False, False)


cdef inline bint sweeps_in_blocks(
    const Work* work, const Stage* stage, const Window* window
) noexcept nogil:
    """The spare lanes must stay within the array, on one side of the tile or the other."""
    cdef const Plan* plan = work.plan
    return (
        has_blocks(plan) and can_fold_blocks(stage)
        and window.rows * LANES >= plan.block_rows * work.sweep_width
        and (has_room_after(plan, window) or window.row * window.length >= spare_lanes(plan))
    )


cdef inline void fold_blocks(
    Work* work, const Stage* stage, const Ways* ways, Py_ssize_t start, Py_ssize_t length
) noexcept nogil:
    """From the element at `start`, a vector of each block's lines, into `piece_results`."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t lanes = ways.groups * work.sweep_width
    cdef Batch batch = batch_across(work.sweep_width, lanes, length)
    batch.group.lanes = plan.block_rows * length
    batch.way.lanes = ways.apart * batch.group.lanes
    for k in range(stage.read_count):
        view_block(work, stage.reads[k], start, plan.block_rows)
    ready_tile(work, stage, &batch, work.sweep_width, work.piece_results)
    run_steps(work, stage, &batch, 0, length)
    if length > SHORT_BLOCK:
        finish_sums_with(&work.block_sums, stage, lanes, work.piece_results)


cdef inline void close_ranks(
    real* results, const real* vectors, const Ways* ways, Py_ssize_t rows
) noexcept nogil:
    """Put the results in order. Each vector overwrites the spare lanes of the one before."""
    cdef Py_ssize_t count = ways.count, apart = ways.apart, groups = ways.groups
    for way in range(count):
        for group in range(groups):
            store(
                results + (way * apart + group) * rows,
                load(vectors + (group * count + way) * LANES),
            )


cdef void sweep_blocks(
    Work* work, const Stage* stage, const Window* window, real* results
) noexcept nogil:
    """A line of several vectors takes a pass for each. The last overlaps the others."""
    cdef Py_ssize_t rows = work.plan.block_rows, column
    cdef Py_ssize_t lead = 0 if has_room_after(work.plan, window) else spare_lanes(work.plan)
    cdef Ways ways = ways_apart(work, window.rows // rows)
    ready_lanes_across(work, 0, False)
    for vector in range(divide_up(rows, LANES)):
        column = min(vector * LANES, max(rows - LANES, 0))
        fold_blocks(work, stage, &ways, window.row * window.length + column - lead, window.length)
        for k in range(stage.fold_count):
            line = k * work.row_pitch
            close_ranks(results + line + column, work.piece_results + line + lead, &ways, rows)
