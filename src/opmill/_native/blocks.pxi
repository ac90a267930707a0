# A fold down a middle axis, when the last axis is shorter than a step. Each way takes a block
# of those two axes, in place. Spare lanes fold neighbouring elements, and are dropped.

cdef enum:
    SMALL_BLOCK_LINES = 4
    SMALL_BLOCK_BYTES = 160
    FEWEST_STRANDED_LINES = 32  # beside which joining the strands costs little


cdef inline Py_ssize_t spare_lanes(const Plan* plan) noexcept nogil:
    return max(LANES - plan.block_rows, 0)


cdef inline bint has_room_after(const Plan* plan, const Window* window) noexcept nogil:
    return (plan.across.total - window.row - window.rows) * window.length >= spare_lanes(plan)


cdef inline bint has_blocks(const Plan* plan) noexcept nogil:
    return plan.block_rows and plan.precision == PRECISION


cdef inline bint has_small_blocks(const Plan* plan) noexcept nogil:
    """So small that gathering their results would cost more than several streams gain."""
    cdef Py_ssize_t lines = plan.along.total
    return lines <= SMALL_BLOCK_LINES or lines * plan.block_rows * sizeof(real) <= SMALL_BLOCK_BYTES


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
    Work* work, const Stage* stage, Batch* batch, Py_ssize_t start, real* results
) noexcept nogil:
    """From the element at `start`, a vector of each block's lines."""
    for k in range(stage.read_count):
        view_block(work, stage.reads[k], start, work.plan.block_rows)
    ready_tile(work, stage, batch, work.sweep_width, results)
    run_steps(work, stage, batch, 0, batch.steps)
    if batch.steps > SHORT_BLOCK:
        finish_sums_with(&work.block_sums, stage, batch.groups * work.sweep_width, results)


cdef inline void close_ranks(
    const Work* work, const Stage* stage, const Ways* ways, Py_ssize_t lead, real* results
) noexcept nogil:
    """Put `piece_results` in order. Each vector overwrites the spare lanes of the one before."""
    cdef Py_ssize_t count = ways.count, apart = ways.apart, groups = ways.groups
    cdef Py_ssize_t rows = work.plan.block_rows
    for k in range(stage.fold_count):
        line, vectors = results + k * work.row_pitch, work.piece_results + k * work.row_pitch + lead
        for way in range(count):
            for group in range(groups):
                store(
                    line + (way * apart + group) * rows,
                    load(vectors + (group * count + way) * LANES),
                )


cdef void fold_small_blocks(
    Work* work, const Stage* stage, Batch* batch, Py_ssize_t start, real* results
) noexcept nogil:
    """The ways take them in order, so each result can overwrite the last one's spare lanes."""
    batch.way.lanes = work.plan.block_rows * batch.steps
    batch.group.lanes = batch.way.lanes * (work.sweep_width // LANES)
    work.tile.result_way = work.plan.block_rows
    work.tile.result_group = work.tile.result_way * (work.sweep_width // LANES)
    fold_blocks(work, stage, batch, start, results)


cdef inline void aim_at_distant_blocks(
    Batch* batch, const Ways* ways, Py_ssize_t size
) noexcept nogil:
    batch.group.lanes, batch.way.lanes = size, ways.apart * size


cdef void fold_distant_blocks(
    Work* work, const Stage* stage, Batch* batch, const Ways* ways,
    Py_ssize_t start, Py_ssize_t lead, real* results,
) noexcept nogil:
    """Each vector begins with `lead` spare lanes."""
    aim_at_distant_blocks(batch, ways, work.plan.block_rows * batch.steps)
    fold_blocks(work, stage, batch, start - lead, work.piece_results)
    close_ranks(work, stage, ways, lead, results)


cdef inline void add_strands(
    char kind, real* joined, const real* vectors, const Ways* ways,
    Py_ssize_t rows, Py_ssize_t strands, bint resumes,
) noexcept nogil:
    cdef vec total
    for vector in range(ways.groups * ways.count):
        total = load(vectors)
        for strand in range(1, strands):
            total = combine(kind, total, load(vectors + strand * rows))
        store(joined, combine(kind, load(joined), total) if resumes else total)
        joined, vectors = joined + LANES, vectors + LANES


cdef void fold_strands(
    Work* work, const Stage* stage, Batch* batch, const Ways* ways,
    const Window* window, Py_ssize_t line, Py_ssize_t strands,
) noexcept nogil:
    """From that line on, as many steps of so many lines as there are, into `piece_results`."""
    cdef Py_ssize_t rows = work.plan.block_rows
    cdef Py_ssize_t lead = 0 if has_room_after(work.plan, window) else LANES - strands * rows
    cdef real* vectors = work.piece_sums.at
    batch.step.lines = strands
    batch.steps = batch.whole_steps = (window.length - line) // strands
    fold_blocks(work, stage, batch, window.row * window.length + line * rows - lead, vectors)
    for k in range(stage.fold_count):
        kind, first = stage.kinds[k], k * work.row_pitch
        store(vectors + first + ways.groups * work.sweep_width, identity(kind))
        add_strands(
            kind, work.piece_results + first, vectors + first + lead, ways, rows, strands, line > 0
        )


cdef void fold_blocks_in_strands(
    Work* work, const Stage* stage, Batch* batch, const Ways* ways,
    const Window* window, real* results,
) noexcept nogil:
    """A vector holds several lines, as a wrapped one does. Those left over take another step."""
    cdef Py_ssize_t rows = work.plan.block_rows, strands = LANES // rows
    cdef Py_ssize_t left_over = window.length % strands
    aim_at_distant_blocks(batch, ways, rows * window.length)
    fold_strands(work, stage, batch, ways, window, 0, strands)
    if left_over:
        fold_strands(work, stage, batch, ways, window, window.length - left_over, left_over)
    close_ranks(work, stage, ways, 0, results)


cdef void sweep_blocks(
    Work* work, const Stage* stage, const Window* window, real* results
) noexcept nogil:
    """A line of several vectors takes a pass for each. The last overlaps the others."""
    cdef Py_ssize_t rows = work.plan.block_rows, column, start
    cdef Py_ssize_t lead = 0 if has_room_after(work.plan, window) else spare_lanes(work.plan)
    cdef Ways ways = ways_apart(work, window.rows // rows)
    cdef Batch batch = batch_across(work.sweep_width, ways.groups * work.sweep_width, window.length)
    ready_lanes_across(work, 0, False)
    if 2 * rows <= LANES and window.length >= FEWEST_STRANDED_LINES:
        fold_blocks_in_strands(work, stage, &batch, &ways, window, results)
        return
    for vector in range(divide_up(rows, LANES)):
        column = min(vector * LANES, max(rows - LANES, 0))
        start = window.row * window.length + column
        if has_small_blocks(work.plan) and lead == 0 and ways.groups == ways.apart:
            fold_small_blocks(work, stage, &batch, start, results + column)
        else:
            fold_distant_blocks(work, stage, &batch, &ways, start, lead, results + column)
