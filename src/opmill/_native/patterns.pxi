# A sweep that only writes, down a middle axis with a short last one. It runs along each block as
# that lies in memory, where the rows' values repeat in a pattern. Steps that start at the same
# place in the pattern are taken together.


cdef void repeat_values(
    real* patterns, const real* values, Py_ssize_t period, Py_ssize_t size, Py_ssize_t blocks
) noexcept nogil:
    """What a vector spills is overwritten by those that follow."""
    cdef Py_ssize_t lane, place
    for block in range(blocks):
        lane = place = 0
        while lane < size:
            store(patterns + lane, load(values + place))
            if place + LANES < period:
                lane, place = lane + LANES, place + LANES
            else:
                lane, place = lane + period - place, 0
        patterns, values = patterns + size, values + period


cdef inline void write_steps(
    Work* work, const Stage* stage, Batch* batch, const real* patterns,
    Py_ssize_t start, Py_ssize_t steps,
) noexcept nogil:
    """So many in each block, from the element at `start`."""
    for k in range(stage.read_count - stage.step_read_count):
        work.row_values[k] = (
            patterns + k * batch.groups * work.tile.rows.group + start % work.plan.block_rows
        )
    batch.origin.lanes, batch.steps, batch.whole_steps = start, steps, steps
    ready_tile(work, stage, batch, 0, work.piece_results)
    run_steps(work, stage, batch, 0, steps)


cdef void write_blocks(Work* work, const Stage* stage, const Window* window) noexcept nogil:
    """Each block's last step overlaps the others."""
    cdef Py_ssize_t period = work.plan.block_rows, width = work.sweep_width
    cdef Py_ssize_t blocks = window.rows // period, size = pattern_size(period, width)
    cdef Py_ssize_t elements = period * window.length, steps = whole_count(elements, width)
    cdef Py_ssize_t phases = period >> trailing_zeros(period | width)
    cdef real* patterns = work.buffers[stage.writes[0]]
    cdef Batch batch = batch_across(width, blocks * width, steps)
    batch.step, batch.group.lanes = Move(0, phases * width), elements
    for k in range(stage.read_count - stage.step_read_count):
        values = work.buffers[stage.reads[stage.step_read_count + k]]
        repeat_values(patterns + k * blocks * size, values, period, size, blocks)
    for k in range(stage.step_read_count):
        view_block(work, stage.reads[k], window.row * window.length, 0)
    for k in range(stage.write_count):
        view_block(work, stage.writes[k], window.row * window.length, 0)
    ready_lanes_across(work, 0, False)
    work.tile.rows.group, work.tile.rows.last = size, blocks * size
    for phase in range(min(phases, steps)):
        write_steps(work, stage, &batch, patterns, phase * width, divide_up(steps - phase, phases))
    if elements > steps * width:
        write_steps(work, stage, &batch, patterns, elements - width, 1)
