# Sweeps down a middle axis, through a stack of small blocks whose lines fill a vector or more.
# They run in place, over a grid: the stack in bundles of blocks, by the line in spans of lanes.
# A step's ways lie side by side in a span, or each in one block of a bundle.
# Each bundle is a call of the stage, whose groups are the spans. If a line is a single span, one
# call takes the bundles as its groups.

cdef struct Course:
    # One side of the grid. If it is ragged, its last place starts `back` blocks or lanes early.
    Py_ssize_t size, count, back

cdef struct Grid:
    Course bundles, spans
    Py_ssize_t groups, calls

cdef struct Leap:
    Py_ssize_t stride, back

cdef struct Gait:
    Py_ssize_t way
    Leap group, call


cdef inline bint sweeps_in_stacks(const Work* work, const Window* window) noexcept nogil:
    cdef const Plan* plan = work.plan
    return (
        plan.stack_rows and plan.precision == PRECISION
        and window.rows >= rows_in_step(plan, work.sweep_width)
    )


cdef inline Course course_of(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return Course(size, whole_count(total + size - 1, size), -total & (size - 1))


cdef inline Grid grid_of(const Work* work, Py_ssize_t rows) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef Course bundles = course_of(rows // plan.stack_rows, plan.bundle_blocks)
    cdef Course spans = course_of(plan.stack_rows, whole_count(work.sweep_width, bundles.size))
    if spans.count == 1:
        return Grid(bundles, spans, bundles.count, 1)
    return Grid(bundles, spans, spans.count, bundles.count)


cdef inline Gait gait_of(const Grid* grid, Py_ssize_t block, Py_ssize_t lane) noexcept nogil:
    """Through a slot whose blocks and lanes lie so far apart."""
    cdef Leap bundle = Leap(grid.bundles.size * block, grid.bundles.back * block)
    cdef Leap span = Leap(grid.spans.size * lane, grid.spans.back * lane)
    cdef Py_ssize_t way = block if grid.bundles.size > 1 else LANES * lane
    return Gait(way, bundle, span) if grid.spans.count == 1 else Gait(way, span, bundle)


cdef inline real* first_block(const Plan* plan, int slot, Py_ssize_t row) noexcept nogil:
    cdef const Operand* operand = &plan.operands[slot]
    return <real*>(operand.data + row // plan.stack_rows * operand.across.each[0])


cdef Gait view_stack(Work* work, int slot, const Grid* grid, const Window* window) noexcept nogil:
    """Values that are kept for a later sweep lie in the order of the steps."""
    cdef const Plan* plan = work.plan
    cdef View* view = &work.views[slot]
    cdef Py_ssize_t item = sizeof(real), group = window.length * work.sweep_width
    if plan.program.slots[slot].role == ELEMENT_VALUE:
        view[0] = View(work.buffers[slot], work.sweep_width, False, False)
        return Gait(LANES, Leap(group, 0), Leap(grid.groups * group, 0))
    if is_fold_slot(plan, slot) or not is_stacked_in_place(plan, slot):
        view_across(work, slot, window)
        return gait_of(grid, 0, 0) if view.repeats else gait_of(grid, plan.stack_rows, 1)
    cdef const Operand* operand = &plan.operands[slot]
    view[0] = View(first_block(plan, slot, window.row), operand.along.flat // item, False, False)
    work.bound[slot].rows = -1
    return gait_of(grid, operand.across.each[0] // item, 1)


cdef void aim_up_the_stack(
    const Work* work, const Stage* stage, const Grid* grid, const Window* window, Stream* ahead
) noexcept nogil:
    """Prefetch in the order of the addresses: a little further on, or in the next tile."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t block = plan.stack_rows * window.length, lead = window.rows * window.length
    cdef Py_ssize_t step = divide_up(plan.stack_rows * grid.bundles.size, grid.spans.count)
    cdef int place = -fetched_before(plan, stage)
    if leads_lines(plan, stage):
        place, lead = 0, max(plan.line_lead // <Py_ssize_t>sizeof(real), grid.bundles.size * block)
    for k in range(stage.prefetches):
        ahead[k] = Stream(work.piece_results, 0, 0, 0, 0)
    for slot in range(plan.program.operand_count):
        if is_worth_fetching(plan, slot) and is_stacked_in_place(plan, slot) and (
            plan.operands[slot].across.each[0] == block * <Py_ssize_t>sizeof(real)
        ):
            if 0 <= place < stage.prefetches:
                ahead[place] = Stream(first_block(plan, slot, window.row) + lead, step, LANES, 0, 0)
            place += 1


cdef inline void pass_bundle(
    const Plan* plan, const Stage* stage, Stream* ahead, Py_ssize_t size
) noexcept nogil:
    """With AVX2 a first sweep has no prefetches of its own, so a small bundle's are made here."""
    if not ahead.step:
        return
    if IS_AVX2 and stage.is_first_sweep and size * sizeof(real) <= <size_t>plan.line_lead:
        for line in range(divide_up(size * sizeof(real), CACHE_LINE)):
            fetch(<const char*>ahead.at + line * CACHE_LINE, 1, True)
    ahead.at += size


cdef void call_with_sums(
    Work* work, const Stage* stage, const Gait* rows, real* results
) noexcept nogil:
    """Results that overlap could not be added to, so they wait in the order of the steps."""
    cdef Tile* tile = &work.tile
    cdef Py_ssize_t width = work.sweep_width
    cdef real* place
    cdef const real* waiting
    tile.results = work.piece_results
    start_sums(&work.block_sums, stage, tile.groups * width)
    (<StageFunction>stage.run[PRECISION])(tile)
    finish_sums_with(&work.block_sums, stage, tile.groups * width, tile.results)
    for k in range(stage.fold_count):
        for group in range(tile.groups):
            place = results + k * work.row_pitch + min(group * rows.group.stride, tile.rows.last)
            waiting = tile.results + k * work.row_pitch + group * width
            for way in range(width // LANES):
                store(place + way * rows.way, load(waiting + way * LANES))


cdef void ready_stack(
    Work* work, const Stage* stage, const Grid* grid, const Gait* rows, Py_ssize_t lines
) noexcept nogil:
    cdef Tile* tile = &work.tile
    cdef const Plan* plan = work.plan
    ready_lanes_across(work, 0, bypasses_cache(work, stage, plan.stack_rows))
    tile.groups, tile.whole_groups = grid.groups, grid.groups - (rows.group.back > 0)
    tile.start, tile.stop, tile.steps, tile.whole_steps = 0, lines, lines, lines
    tile.rows.group, tile.rows.way = rows.group.stride, rows.way
    tile.rows.last = (grid.groups - 1) * rows.group.stride - rows.group.back
    if lines <= SHORT_BLOCK:
        tile.result_group, tile.result_way = tile.rows.group, tile.rows.way
        tile.result_last = tile.rows.last


cdef void sweep_stack(
    Work* work, const Stage* stage, const Window* window, real* results
) noexcept nogil:
    cdef Stream streams[2 * MAX_SLOTS]
    cdef Leap leaps[2 * MAX_SLOTS]
    cdef Stream ahead[MOST_PREFETCHES]
    cdef Grid grid = grid_of(work, window.rows)
    cdef Gait rows = gait_of(&grid, work.plan.stack_rows, 1), gait
    cdef int reads = stage.step_read_count, count = reads + stage.write_count
    cdef int prefetches = stage.prefetches if is_prefetching(work.plan, stage) else 0
    cdef Py_ssize_t lines = window.length, row
    cdef Tile* tile = &work.tile
    cdef const View* view
    for k in range(count):
        slot = slot_of_stream(stage, k)
        gait, view = view_stack(work, slot, &grid, window), &work.views[slot]
        to_next = gait.group.stride - lines * view.pitch
        streams[k] = Stream(view.at, view.pitch, gait.way, gait.group.back, to_next)
        leaps[k] = gait.call
    ready_stack(work, stage, &grid, &rows, lines)
    tile.reads, tile.writes, tile.ahead = streams, streams + reads, NULL
    if prefetches:
        aim_up_the_stack(work, stage, &grid, window, ahead)
        tile.ahead = ahead
    for call in range(grid.calls):
        row = call * rows.call.stride
        if call + 1 == grid.calls:
            row -= rows.call.back
            for k in range(count):
                streams[k].at -= leaps[k].back
        for k in range(reads, stage.read_count):
            work.row_values[k - reads] = work.buffers[stage.reads[k]] + row
        if lines > SHORT_BLOCK and stage.fold_count:
            call_with_sums(work, stage, &rows, results + row)
        else:
            tile.results = results + row
            (<StageFunction>stage.run[PRECISION])(tile)
        for k in range(count):
            streams[k].at += leaps[k].stride
        for k in range(prefetches if grid.calls > 1 else 0):
            pass_bundle(work.plan, stage, &ahead[k], rows.call.stride * lines)
