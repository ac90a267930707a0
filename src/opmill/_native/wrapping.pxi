# A few long columns, packed line after line, are run as many short ones: several lines are taken
# as one, and each column's strands are combined after every sweep. Nothing is then transposed.
# A tile is always all the strands of one set of columns.

cdef enum:
    WRAPPED_STEPS = 8  # how wide the longer lines are
    FEWEST_WRAPPED_ELEMENTS = 8192


cdef Py_ssize_t strands_for(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    """How many lines to take as one. Those left over must be none, or fill a step."""
    cdef Py_ssize_t columns = sizes.woven_rows, elements = columns * sizes.length, left_over
    cdef bint keeps_costly_values = plan.program.keeps_values and not plan.program.has_light_sweeps
    if (
        columns < 2 or elements < FEWEST_WRAPPED_ELEMENTS
        or plan.along.count > 1 or leader.along.flat != columns * sizes.item
        or plan.program.total_count or plan.in_place or plan.known or plan.pauses or plan.summed
        or (keeps_costly_values and elements * sizes.item <= KEPT_ROW_BYTES)
    ):
        return 1
    for strands in range(WRAPPED_STEPS * sizes.width // columns, sizes.width // columns, -1):
        left_over = sizes.length % strands
        if left_over == 0 or left_over * columns >= sizes.width:
            return strands
    return 1


cdef void wrap_lines(Plan* plan) noexcept:
    """Split an axis of strands off the rows' length, and put it before the columns' own."""
    cdef int last = plan.across.count - 1
    cdef Py_ssize_t columns = plan.across.sizes[last], length = plan.along.total
    cdef Operand* operand
    plan.across.sizes[last], plan.across.sizes[last + 1] = plan.strands, columns
    plan.across.count += 1
    plan.across.total *= plan.strands
    # The line that is left over lies beyond the axis's size, which cuts the pieces before it.
    plan.along.sizes[0], plan.along.total = length // plan.strands, divide_up(length, plan.strands)
    plan.last_line_rows = length % plan.strands * columns
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        operand.across.each[last + 1] = operand.across.each[last]
        operand.across.each[last] = operand.along.flat
        operand.along.flat = operand.along.each[0] = operand.along.flat * plan.strands
        flatten(&operand.across, &plan.across)
