# A lone sweep, or a chain, over short packed rows. Its copies go a slice at a time, and so stay in
# the nearest cache, without the cost of setting up so small a tile.


cdef inline bint sweeps_in_slices(const Work* work, const Window* window) noexcept nogil:
    cdef const Plan* plan = work.plan
    return plan.slice_rows and plan.precision == PRECISION and window.rows >= work.sweep_width


cdef inline void copy_slice(
    Work* work, const short* slots, int count, const Window* part, bint outward
) noexcept nogil:
    cdef char* rows
    cdef int quarters = 3 if work.plan.leads_first_sweep else 4 * work.plan.prefetches_slices
    for k in range(count):
        slot = slots[k]
        if is_sliced(work.plan, slot):
            rows = work.plan.operands[slot].data + part.row * part.length * sizeof(real)
            (scatter_packed if outward else gather_packed)(
                work.buffers[slot], work.views[slot].pitch, rows, part.rows, part.length, quarters
            )


cdef inline void aim_at_last_quarter(
    Work* work, const Stage* stage, const Window* part
) noexcept nogil:
    """The sweep takes a share of the copies' prefetching, so that memory is never idle."""
    cdef Py_ssize_t step = work.sweep_width // 4
    cdef Py_ssize_t start = (4 * part.row + 3 * part.rows) * part.length // 4
    cdef char* front
    for k in range(stage.prefetches):
        front = work.plan.operands[stage.reads[k]].data + FETCH_DISTANCE
        work.lookouts[k] = Lookout(<real*>front + start, step, step * part.length, step)


cdef void sweep_slices(
    Work* work, const Stage* stage, const Window* window, real* results
) noexcept nogil:
    """The last slice overlaps the others, to make whole steps."""
    cdef Py_ssize_t width = work.sweep_width, first = 0
    cdef Py_ssize_t most = min(work.plan.slice_rows, window.rows & -width)
    cdef Py_ssize_t pitch = pitch_for(most, width)
    cdef Window part = copy_of(window)
    cdef Batch batch
    cdef int inputs = stage.step_read_count
    for k in range(inputs + stage.write_count):
        slot = slot_of_stream(stage, k)
        if is_sliced(work.plan, slot):
            work.views[slot] = View(work.buffers[slot], pitch, False, False)
            work.bound[slot].rows = -1
        else:
            view_across(work, slot, window)
    ready_lanes_across(work, most, bypasses_cache(work, stage, window.rows))
    while first < window.rows:
        first = min(first, window.rows - width)
        part.row, part.rows = window.row + first, min(most, (window.rows - first) & -width)
        batch = batch_across(width, part.rows, part.length)
        batch.origin.lanes = first
        for k in range(inputs + stage.write_count):
            slot = slot_of_stream(stage, k)
            if is_sliced(work.plan, slot):
                work.views[slot].at = work.buffers[slot] - first
        for k in range(inputs, stage.read_count):
            work.row_values[k - inputs] = work.buffers[stage.reads[k]] + first
        copy_slice(work, stage.reads, inputs, &part, False)
        ready_tile(work, stage, &batch, width, results + first)
        if work.plan.leads_first_sweep:
            aim_at_last_quarter(work, stage, &part)
        else:
            aim_prefetches(work, stage, &part)
        run_steps(work, stage, &batch, 0, part.length)
        copy_slice(work, stage.writes, stage.write_count, &part, True)
        first += part.rows


cdef inline void aim_past_slices(Work* work, const Stage* stage, Py_ssize_t row) noexcept nogil:
    """Have a row stage prefetch on from where the copies of the rows before this one left off."""
    cdef const Operand* leader = &work.plan.operands[work.plan.leader]
    cdef char* front = leader.data + row * leader.across.flat + FETCH_DISTANCE
    cdef Py_ssize_t step = stage.prefetches * CACHE_LINE // sizeof(real)
    for k in range(stage.prefetches):
        work.lookouts[k] = Lookout(<real*>(front + k * CACHE_LINE), step, 0, step)
