# Outputs that all rows share, such as the gradient of a scale. Each task adds up its own tiles
# while they are in cache, in a line of sums and a line of their rounding errors.


cdef inline Py_ssize_t place_in_sums(const Plan* plan, int slot) noexcept nogil:
    return count_bits(plan.summed & ((1ULL << slot) - 1)) * plan.lanes_per_sum


cdef inline bint is_running_sum(const Work* work, int slot, const Window* window) noexcept nogil:
    """A smaller window's buffer might have no room for the line to move in."""
    cdef const Plan* plan = work.plan
    return (
        plan.runs_sums and plan.program.slots[slot].so_far != NO_SLOT and is_summed(plan, slot)
        and window.rows > 1 and window.length >= FEWEST_RUNNING_STEPS * work.sweep_width
    )


cdef void start_running_sum(Work* work, int slot, const Window* window) noexcept nogil:
    """Have each row add to the line that the one before wrote, which stays in the nearest cache.

    The rows must run in order, with all the ways in one.
    Each writes a step further down than it reads, or a ragged step would add some terms twice.
    """
    cdef int so_far = work.plan.program.slots[slot].so_far
    cdef Py_ssize_t step = work.sweep_width
    cdef real* line = work.buffers[slot] + window.rows * step
    fill(line, window.length, splat(0))
    work.views[so_far] = View(line, -step, False, True)
    work.views[slot] = View(line - step, -step, False, True)
    work.bound[so_far].rows = work.bound[slot].rows = -1


cdef void add_to_output(Work* work, int slot, const Window* window) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef const View* terms = &work.views[slot]
    cdef real* sums = work.output_sums + place_in_sums(plan, slot)
    cdef Py_ssize_t lines = 1 if is_running_sum(work, slot, window) else window.rows
    if not plan.lanes_across_rows:
        add_lines(
            sums + window.start, plan.summed_lanes,
            terms.at + (window.rows - lines) * terms.pitch, terms.pitch, lines, window.length,
        )
        return
    for element in range(window.length):
        add_vectors(
            sums + (window.start + element) * LANES, plan.summed_lanes,
            terms.at + element * terms.pitch, window.rows,
        )


cdef bint finish_output(const Plan* plan, real* output, const real* sums) noexcept nogil:
    cdef Py_ssize_t lanes = plan.summed_lanes, length = plan.along.total
    cdef int is_finite = True
    if plan.lanes_across_rows:
        for element in range(length):
            output[element] = total_of(sums + element * LANES, lanes)
    else:
        for element in range(length):
            output[element] = sums[element] + sums[lanes + element]
    for element in range(length):
        is_finite &= output[element] - output[element] == 0
    return is_finite


cdef bint finish_outputs(const Plan* plan) noexcept nogil:
    """Add up the tasks' sums, in the two lines after them. False if any is not finite."""
    cdef Py_ssize_t lanes = plan.summed_lanes
    cdef real* sums = <real*>plan.output_sums + 2 * plan.tasks * lanes
    fill(sums, 2 * lanes, splat(0))
    add_lines(sums, lanes, <real*>plan.output_sums, lanes, 2 * plan.tasks, lanes)
    for slot in range(plan.program.operand_count):
        if is_summed(plan, slot) and not finish_output(
            plan, <real*>plan.operands[slot].data, sums + place_in_sums(plan, slot)
        ):
            return False
    return True
