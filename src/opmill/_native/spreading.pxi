# Rows that lie in many short runs, like the channels of a batch of small images, are run as
# columns: each place in a run has a lane, and a run's lanes are combined after every sweep.
# Nothing is then copied. A tile is always whole runs.

cdef enum:
    FEWEST_SPREAD_RUNS = 16  # beside which a row's own work, done in each lane, counts for little


cdef bint has_spreadable_runs(const Plan* plan, Sizes sizes) noexcept:
    """Short ones, or too few to a line for each way and thread to have rows of its own.
    A value and its gradient agree on this, whatever their ways, and so can share a memo.
    """
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef Py_ssize_t run = innermost_size(&plan.along), width = executor.lanes * executor.most_ways
    cdef bint are_few = run * sizes.rows * sizes.item <= STREAMED_COLUMN_BYTES
    return (
        plan.along.sizes[0] >= FEWEST_SPREAD_RUNS and width <= run * sizes.rows
        and (run < width or (are_few and run <= MOST_SPREAD_VECTORS * executor.lanes))
    )


cdef bint suits_spreading(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    return (
        plan.program.sweep_count and plan.across.count == 1 and plan.along.count == 2
        and leader.along.each[1] == sizes.item
        and leader.across.flat == innermost_size(&plan.along) * sizes.item
        and not (plan.program.total_count or plan.in_place or plan.known or plan.pauses)
        and has_spreadable_runs(plan, sizes)
    )


cdef void spread_runs(Plan* plan) noexcept:
    """Move the rows' innermost axis behind the kept one."""
    cdef Operand* operand
    plan.across.sizes[1], plan.across.count, plan.along.count = plan.run_lanes, 2, 1
    plan.across.total *= plan.run_lanes
    plan.along.total = plan.along.sizes[0]
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        operand.across.each[1], operand.along.flat = operand.along.each[1], operand.along.each[0]
        flatten(&operand.across, &plan.across)
