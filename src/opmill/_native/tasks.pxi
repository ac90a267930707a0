# Dividing a call among threads: into tasks of whole rows, or chunks of long ones.

cdef enum:
    FEW_TILES = 32
    SHORTEST_CHUNK = 128
    NARROW_STEPS = 8
    SUMS_BYTES = 2097152  # for all the tasks that add to one output, or all the chunks of one fold


cdef Py_ssize_t task_count(double work) noexcept:
    """More for more work, so that threads stay balanced, yet ever larger ones."""
    if work < TEAM_WORK:
        return 1 if work < HELPER_WORK else 2
    return 2 * <Py_ssize_t>min(sqrt(work / TEAM_WORK), MAX_TASKS // 2)


cdef inline bint takes_turns_once(const Plan* plan, Sizes sizes) noexcept:
    return (
        FOLLOWS_DISTANT_LINES and plan.turn < SHORT_BLOCK and not plan.line_rows
        and only_folds(plan.program) and streams_once(plan, sizes)
    )


cdef inline Py_ssize_t most_chunks(const Plan* plan, Sizes sizes, double sweep_work) noexcept:
    """A tile of whole lines may have few of them, and has no columns for tasks to share."""
    cdef bint is_worth_halving = plan.line_rows and sweep_work >= 4 * HELPER_WORK
    return max(sizes.length // SHORTEST_CHUNK, 2 * is_worth_halving)


cdef inline bint has_several_matrices(const Plan* plan) noexcept:
    """Of columns, as a middle axis makes."""
    return plan.program.sweep_count and plan.lanes_across_rows and plan.cut_rows


cdef void even_out_tiles(Plan* plan, Sizes sizes) noexcept:
    """Over a task, or over one matrix, as no tile reaches into the next."""
    cdef Py_ssize_t rows = plan.task_rows, unit = plan.task_unit
    if has_several_matrices(plan):
        rows, unit = min(rows, count_columns(plan, sizes)), sizes.width
    cdef Py_ssize_t even_share = round_up(divide_up(rows, divide_up(rows, plan.tile_rows)), unit)
    if plan.lanes_across_rows and (plan.cut_rows or plan.across.count == 1):
        plan.column_step = sizes.width
    plan.tile_rows = min(plan.tile_rows, max(even_share, 2 * plan.column_step))


cdef void divide_work(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t tasks = task_count(plan.work)
    cdef Py_ssize_t tiles = divide_up(sizes.rows, plan.tile_rows)
    cdef Py_ssize_t unit = sizes.width if plan.lanes_across_rows else max(sizes.woven_rows, 1)
    cdef Py_ssize_t chunks = 1
    cdef const Executor* executor = plan.executors[plan.precision]
    plan.chunks, plan.tasks, plan.task_rows, plan.column_step = 1, 1, sizes.rows, 0
    if plan.summed:
        tasks = most_summing_tasks(plan, sizes)
    if tasks == 1:
        return
    if plan.block_rows:
        unit = rows_in_step_of_blocks(plan)
    elif plan.stack_rows or plan.run_lanes:
        unit = rows_in_step(plan, sizes.width)
    elif plan.period:
        unit = plan.period
    elif plan.folds_across_rows and unit == 1:
        unit = executor.lanes if sizes.rows >= MANY_ROWS * tasks else executor.most_ways
    cdef bint is_too_narrow_to_share = (
        sizes.rows <= (NARROW_STEPS * sizes.width if plan.lanes_across_rows else 1)
        and sizes.direct and not (plan.program.keeps_values or plan.stack_rows)
    )
    if plan.program.sweep_count and tiles < FEW_TILES and (
        plan.piece < sizes.length or is_too_narrow_to_share
    ):
        sweep_work = plan.work / tiles / plan.program.sweep_count
        chunks = min(
            task_count(sweep_work),
            most_chunks(plan, sizes, sweep_work),
            SUMS_BYTES // (plan.tile_rows * sizes.item),
            tasks if plan.summed and not plan.sums_whole_rows else MAX_TASKS,
        )
    if chunks > 1 and (tiles == 1 or chunks > tiles + 1):
        plan.chunk_unit = STRIDED_TURN if plan.lanes_across_rows else SHORTEST_CHUNK
        plan.chunks = chunks & -2
        if takes_turns_once(plan, sizes):
            plan.piece = min(2 * plan.piece, sizes.length)  # each piece restarts the streams
        return
    if plan.turn < SHORT_BLOCK and tiles > 1:  # strips stay wide
        tasks = min(tasks, round_up(tiles, 2))
    if tiles >= FEW_TILES * tasks or plan.line_rows:
        unit = plan.tile_rows
    if has_several_matrices(plan) and sizes.rows >= 2 * tasks * count_columns(plan, sizes):
        unit = count_columns(plan, sizes)
    plan.task_unit, plan.tasks = unit, min(tasks, divide_up(sizes.rows, unit))
    plan.task_rows = round_up(divide_up(sizes.rows, plan.tasks), unit)
    even_out_tiles(plan, sizes)


cdef Py_ssize_t first_row_of(const Plan* plan, int task) noexcept nogil:
    """Columns are parted where neither side gets less than a step, which it would have to copy."""
    cdef Py_ssize_t row = start_of_part(plan.across.total, plan.task_unit, plan.tasks, task)
    cdef Py_ssize_t step = plan.column_step
    if row == plan.across.total or not step:
        return row
    cdef Py_ssize_t run = innermost_size(&plan.across), column = row % run
    return row - column + max(min(column, run - step), 0) // step * step


cdef inline void run_range(
    const Plan* plan, Py_ssize_t start, Py_ssize_t stop, Outcome* outcome
) noexcept nogil:
    cdef const Executor* executor = plan.executors[plan.precision]
    if not (plan.is_plain_map and executor.run_plain_map(plan, start, stop, outcome)):
        executor.run_rows(plan, start, stop, outcome)


cdef void run_part(const void* context, Outcome* outcome) noexcept nogil:
    cdef const Plan* plan = <const Plan*>context
    run_range(plan, first_row_of(plan, outcome.task), first_row_of(plan, outcome.task + 1), outcome)


cdef void run_plan(Plan* plan, Outcome* outcome) noexcept nogil:
    cdef Job job = Job(run_part, plan, plan.tasks)
    if plan.tasks == 1:
        run_range(plan, 0, plan.across.total, outcome)
    else:
        share(&job, plan.work, outcome)
