# Rows that lie in many short runs, like the channels of a batch of small images, are run as
# columns: each place in a run has a lane, and a run's lanes are combined after every sweep.
# Nothing is then copied. A tile is always whole runs.
# A run that lies among other rows' instead becomes their strands, as in wrapping.pxi.
# Lines that are then too narrow are wrapped as well.

cdef enum:
    FEWEST_SPREAD_RUNS = 16  # beside which a row's own work, done in each lane, counts for little
    FEWEST_SHORT_RUNS = 8  # of less than a vector each, which would otherwise be copied


cdef inline bint has_adjacent_runs(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    return leader.along.each[1] == sizes.item and (
        leader.across.each[plan.across.count - 1] == innermost_size(&plan.along) * sizes.item
    )


cdef inline bint has_woven_runs(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    return leader.across.each[plan.across.count - 1] == sizes.item and (
        leader.along.each[1] == innermost_size(&plan.across) * sizes.item
    )


cdef Py_ssize_t strands_after_spreading(
    const Plan* plan, Sizes sizes, const Operand* leader
) noexcept:
    """For packed lines that fill less than a step."""
    cdef Py_ssize_t line = innermost_size(&plan.along) * innermost_size(&plan.across)
    if line >= sizes.width or plan.summed or leader.along.each[0] != line * sizes.item:
        return 1
    sizes.length, sizes.woven_rows = plan.along.sizes[0], line
    return strands_for(line, sizes)


cdef bint suits_spreading(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    """If runs are short, or too few to a line for each way and thread to have rows of its own.
    Unless lines must be wrapped too, a value and its gradient agree on this whatever their ways,
    and so can share a memo.
    """
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef Py_ssize_t run = innermost_size(&plan.along), width = executor.lanes * executor.most_ways
    cdef Py_ssize_t line = run * innermost_size(&plan.across)
    cdef Py_ssize_t fewest_runs = FEWEST_SHORT_RUNS if run < executor.lanes else FEWEST_SPREAD_RUNS
    cdef bint is_narrow = line * sizes.item <= STREAMED_COLUMN_BYTES
    if (
        not plan.program.sweep_count or plan.along.count != 2
        or plan.along.sizes[0] < fewest_runs or not can_repeat_rows(plan)
        or (line < width and strands_after_spreading(plan, sizes, leader) == 1)
    ):
        return False
    if has_adjacent_runs(plan, sizes, leader):
        return run <= MOST_SPREAD_VECTORS * executor.lanes and (
            is_narrow or (run < width and plan.across.count == 1)
        )
    return is_narrow and has_woven_runs(plan, sizes, leader) and not plan.summed


cdef void spread_runs(Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    """Make the rows' innermost axis one of the two that the lanes run along."""
    cdef Py_ssize_t run = innermost_size(&plan.along), line = run * innermost_size(&plan.across)
    cdef bint are_adjacent = has_adjacent_runs(plan, sizes, leader)
    cdef Py_ssize_t strands = strands_after_spreading(plan, sizes, leader)
    if are_adjacent:
        plan.run_lanes, plan.line_rows = run, line if plan.across.count > 1 else 0
    else:
        plan.strands, plan.line_rows = run, line
    move_run_across(plan, run, 0 if are_adjacent else 1)
    plan.along.count, plan.along.total = 1, plan.along.sizes[0]
    if strands > 1:
        wrap_lines(plan, strands, line, 2)
