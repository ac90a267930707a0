# Outputs that all rows share, such as the gradient of a scale. Each task adds up its own tiles
# while they are in cache, in a line of sums and a line of their rounding errors.


cdef inline Py_ssize_t place_in_sums(const Plan* plan, int slot) noexcept nogil:
    return count_bits(plan.summed >> slot >> 1) * plan.lanes_per_sum


cdef void add_to_output(Work* work, int slot, const Window* window) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef const View* terms = &work.views[slot]
    cdef real* sums = work.output_sums + place_in_sums(plan, slot)
    if not plan.lanes_across_rows:
        add_lines(
            sums + window.start, plan.summed_lanes,
            terms.at, terms.pitch, window.rows, window.length,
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
