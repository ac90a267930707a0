# A few long columns, packed line after line, are run as many short ones: several lines are taken
# as one, and each column's strands are combined after every sweep. Nothing is then transposed.
# A tile is always all the strands of one set of columns.

cdef enum:
    FEWEST_WRAPPED_STEPS = 2  # how wide the longer lines are
    MOST_WRAPPED_STEPS = 8  # or twice as many, for huge columns
    FEWEST_WRAPPED_LINES = 32
    AMPLE_WRAPPED_LINES = 128  # beside which each strand's own work counts for little
    FEWEST_WRAPPED_ELEMENTS = 3072
    FEWEST_WRAPPED_KEPT_ELEMENTS = 8192
    LARGE_WRAPPED_BYTES = 4194304  # of one array, so that a value and its gradient agree
    HUGE_WRAPPED_BYTES = 16777216


cdef inline Py_ssize_t wasted_lanes(Py_ssize_t columns, Sizes sizes) noexcept:
    return -columns & (sizes.width - 1)


cdef bint are_all_packed(const Plan* plan, Py_ssize_t line) noexcept:
    cdef const Operand* operand
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        if plan.program.slots[slot].role in (ELEMENT_INPUT, ELEMENT_OUTPUT) and not (
            operand.along.flat == line or is_one_number(operand)
        ):
            return False
    return True


cdef bint has_awkward_columns(const Plan* plan, Sizes sizes) noexcept:
    """Whether they fill less than a step, or leave much of their last one idle."""
    cdef Py_ssize_t columns = innermost_size(&plan.across)
    cdef bint is_large = sizes.rows * sizes.length * sizes.item > LARGE_WRAPPED_BYTES
    if sizes.woven_rows:
        return sizes.woven_rows > 1
    return (
        wasted_lanes(columns, sizes) * (4 if is_large else 2) >= columns
        and sizes.length >= 2 * AMPLE_WRAPPED_LINES
        and are_all_packed(plan, columns * sizes.item)  # or wrapping would add a copy
    )


cdef inline bint can_repeat_rows(const Plan* plan) noexcept:
    """Whether several lanes may stand for one row."""
    return not (plan.program.total_count or plan.in_place or plan.known or plan.pauses)


cdef bint suits_wrapping(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    cdef const Program* program = plan.program
    cdef Py_ssize_t columns = innermost_size(&plan.across), elements = columns * sizes.length
    cdef bint keeps_costly_values = program.keeps_values and not program.has_light_sweeps
    return has_awkward_columns(plan, sizes) and not (
        plan.block_rows or plan.stack_rows or elements < FEWEST_WRAPPED_ELEMENTS
        or plan.along.count > 1 or leader.along.flat != columns * sizes.item
        or plan.summed or not can_repeat_rows(plan)
        or (keeps_costly_values and elements < FEWEST_WRAPPED_KEPT_ELEMENTS)
    )


cdef inline bint leaves_no_sliver(Py_ssize_t strands, Py_ssize_t columns, Sizes sizes) noexcept:
    """The lines that are left over must be none, or fill a step."""
    return not 0 < sizes.length % strands * columns < sizes.width


cdef Py_ssize_t strands_of_whole_steps(Py_ssize_t columns, Sizes sizes) noexcept:
    """0 if there are none. Such lines can bypass the cache, which is worth wider ones."""
    cdef Py_ssize_t usual = MOST_WRAPPED_STEPS * sizes.width // columns
    cdef bint is_huge = columns * sizes.length * sizes.item > HUGE_WRAPPED_BYTES
    cdef Py_ssize_t most = min(2 * usual if is_huge else usual, sizes.length // AMPLE_WRAPPED_LINES)
    cdef Py_ssize_t unit = sizes.width // min(columns & -columns, sizes.width)
    cdef Py_ssize_t strands = round_up(max(usual // 2, 2), unit)
    while strands <= most and not leaves_no_sliver(strands, columns, sizes):
        strands += unit
    return strands if strands <= most else 0


cdef Py_ssize_t cheapest_strands(Py_ssize_t columns, Sizes sizes) noexcept:
    """Lines left over are a piece of their own, which costs about as much as two more steps in a
    line. Wide lines are only taken in so few that the idle lanes matter too.
    """
    cdef Py_ssize_t best = 1, least_cost = PY_SSIZE_T_MAX
    cdef Py_ssize_t wanted = max(
        sizes.length // AMPLE_WRAPPED_LINES, FEWEST_WRAPPED_STEPS * sizes.width // columns
    )
    cdef Py_ssize_t most = min(
        MOST_WRAPPED_STEPS * sizes.width // columns, sizes.length // FEWEST_WRAPPED_LINES
    )
    for strands in range(most, sizes.width // columns, -1):
        cost = labs(strands - wanted) * columns + (2 * sizes.width if sizes.length % strands else 0)
        cost += 0 if sizes.woven_rows else 4 * wasted_lanes(strands * columns, sizes)
        if leaves_no_sliver(strands, columns, sizes) and cost < least_cost:
            best, least_cost = strands, cost
    return best


cdef inline Py_ssize_t strands_for(Py_ssize_t columns, Sizes sizes) noexcept:
    """How many lines to take as one."""
    return strands_of_whole_steps(columns, sizes) or cheapest_strands(columns, sizes)


cdef void wrap_lines(Plan* plan, Py_ssize_t strands, Py_ssize_t columns, int axes) noexcept:
    """Split an axis of strands off the rows' length, and put it before the columns' own `axes`."""
    cdef Py_ssize_t length = plan.along.total
    cdef Strides* along
    for slot in range(plan.program.operand_count):
        along = &plan.operands[slot].along
        along.each[0], along.each[1] = along.flat * strands, along.flat
    move_run_across(plan, strands, axes)
    plan.strands, plan.line_rows = plan.strands * strands, strands * columns
    # The line that is left over lies beyond the axis's size, which cuts the pieces before it.
    plan.along.sizes[0], plan.along.total = length // strands, divide_up(length, strands)
    plan.last_line_rows = length % strands * columns
