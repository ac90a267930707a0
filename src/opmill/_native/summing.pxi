# Outputs that are broadcast, such as the gradient of a scale. Each task or chunk adds up its own
# tiles while they are in cache, in the lines that summed.pxi allows it.


cdef inline real* sums_of_part(const Plan* plan, int part) noexcept nogil:
    return <real*>plan.output_sums + plan.sum_lines * part * plan.summed_lanes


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


cdef void start_task_sums(Work* work, int task, Py_ssize_t first_row) noexcept nogil:
    cdef const Plan* plan = work.plan
    work.output_sums = sums_of_part(plan, task)
    work.first_row = first_row
    if plan.sum_lines == SUMS_AND_ERRORS:
        fill(work.output_sums, 2 * plan.chunks * plan.summed_lanes, splat(0))


cdef bint write_sums(
    real* output, const real* terms, Py_ssize_t pitch, Py_ssize_t lines, Py_ssize_t length
) noexcept nogil:
    """Add up lines of whole vectors, but write only `length` sums. False if one is not finite."""
    cdef Py_ssize_t whole = length & -LANES
    cdef vec sums, faults = splat(0)
    for vector in range(whole_count(length, LANES)):
        sums = sum_of_lines(terms + vector * LANES, pitch, lines)
        store(output + vector * LANES, sums)
        faults = faults + (sums - sums)
    if whole < length:
        sums = sum_of_lines(terms + whole, pitch, lines)
    for lane in range(whole, length):
        output[lane] = lane_of(sums, lane - whole)
        faults = faults + splat(output[lane] - output[lane])
    return not any_lane(not_equal(faults, splat(0)))


cdef void add_to_output(Work* work, int slot, const Window* window) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t pitch = work.views[slot].pitch, start = window.start, length = window.length
    cdef Py_ssize_t lines = 1 if is_running_sum(work, slot, window) else window.rows
    cdef real* terms = work.views[slot].at + (window.rows - lines) * pitch
    if plan.sum_lines == NO_SUMS:
        if not write_sums(<real*>plan.operands[slot].data + start, terms, pitch, lines, length):
            work.raised |= FE_OVERFLOW  # only a wider type can tell that from an infinite term
        return
    cdef real* sums = work.output_sums + plan.operands[slot].places.first
    if not plan.sums_whole_rows:
        add_to_places(work, slot, window, sums)
    elif plan.sum_lines == PLAIN_SUMS:
        add_few_lines(sums + start, window.row > work.first_row, terms, pitch, lines, length)
    else:
        add_to_run_of_places(sums + start, plan.summed_lanes, terms, pitch, lines, length)


cdef bint finish_output(const Plan* plan, int slot) noexcept nogil:
    cdef real* sums = sums_of_part(plan, 0) + plan.operands[slot].places.first
    cdef real* totals = <real*>plan.operands[slot].data if plan.sums_whole_rows else sums
    cdef Py_ssize_t lines = plan.tasks * plan.chunks * plan.sum_lines
    if not write_sums(totals, sums, plan.summed_lanes, lines, plan.operands[slot].places.count):
        return False
    if not plan.sums_whole_rows:
        write_places(plan, slot, totals)
    return True


cdef bint finish_outputs(const Plan* plan) noexcept nogil:
    """Add up the tasks' sums. False if any is not finite."""
    for slot in range(plan.program.operand_count if plan.sum_lines != NO_SUMS else 0):
        if is_summed(plan, slot) and not finish_output(plan, slot):
            return False
    return True
