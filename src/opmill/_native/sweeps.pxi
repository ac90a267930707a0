# One sweep over a tile's rows: piece by piece, and for long rows in chunks that threads share.

cdef struct Split:
    const Plan* plan  # the owner's, but reading that would take a line from the owner's core
    const Work* owner
    const Stage* stage
    Window window
    real* partials


cdef inline Py_ssize_t next_count(
    const Axes* axes, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t most, bint cut
) noexcept nogil:
    cdef Py_ssize_t run = innermost_size(axes)
    return min(stop - start, most, run - start % run if cut else most)


cdef void sweep_piece(
    Work* work, const Work* owner, const Stage* stage, const Window* window, real* results
) noexcept nogil:
    """`results` gets a line of rows for each fold."""
    cdef const Slot* slots = &work.plan.program.slots[0]
    cdef bint across = work.plan.lanes_across_rows
    cdef Py_ssize_t lanes = window.rows if across else window.length
    cdef Py_ssize_t stride = widest_step(work)
    for k in range(stage.step_read_count):
        if slots[stage.reads[k]].role == ELEMENT_INPUT:
            bind(work, stage.reads[k], window, across, stride)
        elif has_keeper(work.plan):
            fetch_kept(work, stage.reads[k], window, across, stride)
    for k in range(stage.step_read_count, stage.read_count):
        work.row_values[k - stage.step_read_count] = owner.buffers[stage.reads[k]]
    for k in range(stage.write_count):
        slot = stage.writes[k]
        if slots[slot].role == ELEMENT_OUTPUT:
            bind(work, slot, window, across, stride)
        elif has_keeper(work.plan):
            bind(work, work.plan.keeper, window, across, stride)
            work.views[slot] = work.views[work.plan.keeper]
        else:
            work.views[slot] = View(work.buffers[slot], pitch_for(lanes, stride), False, False)
    for k in range(stage.write_count if work.plan.runs_sums else 0):
        if is_running_sum(work, stage.writes[k], window):
            start_running_sum(work, stage.writes[k], window)
    aim_prefetches(work, stage, window)
    if across:
        run_across(work, stage, window.rows, window.length, results)
    else:
        sweep_along(work, stage, window.rows, window.length, results)
    write_back(work, stage, window, across)


cdef void sweep_range(
    Work* work, const Work* owner, const Stage* stage, const Window* whole, real* results
) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef Window window = copy_of(whole)
    cdef Py_ssize_t stop = window.start + window.length
    cdef bint loses_values = plan.known or (plan.piece < plan.along.total and not has_keeper(plan))
    cdef uint64_t replays = stage.replays if loses_values else 0
    if not replays and 0 < window.length <= plan.piece and not plan.cut_pieces:
        sweep_piece(work, owner, stage, whole, results)
        return
    start_sums(&work.piece_sums, stage, window.rows)
    fill_identities(stage, results, work.row_pitch, window.rows)
    while window.start < stop:
        window.length = next_count(&plan.along, window.start, stop, plan.piece, plan.cut_pieces)
        if plan.last_line_rows and window.start == plan.along.total - 1:
            window.rows = plan.last_line_rows
        for index in range(stage - plan.program.stages if replays else 0):
            if replays >> index & 1:
                sweep_piece(work, owner, &plan.program.stages[index], &window, work.piece_results)
        sweep_piece(work, owner, stage, &window, results)
        clear_rows(stage, results, work.row_pitch, window.rows, whole.rows)
        window.start += window.length
        if window.start < stop:
            add_to_sums(&work.piece_sums, stage, window.rows, results)
    finish_sums_with(&work.piece_sums, stage, whole.rows, results)


cdef void sweep_chunk(const void* context, Outcome* outcome) noexcept nogil:
    cdef const Split* split = <const Split*>context
    cdef const Plan* plan = split.plan
    cdef int chunk = outcome.task
    cdef Window window = split.window
    cdef Work work
    if not open_work(&work, plan):
        outcome.out_of_memory = True
        return
    if plan.summed:
        work.output_sums = sums_of_part(plan, chunk)
    window.start = start_of_part(plan.along.total, plan.chunk_unit, plan.chunks, chunk)
    window.length = (
        start_of_part(plan.along.total, plan.chunk_unit, plan.chunks, chunk + 1) - window.start
    )
    sweep_range(
        &work, split.owner, split.stage, &window,
        split.partials + chunk * split.stage.fold_count * work.row_pitch,
    )
    outcome.raised = work.raised | take_flags(work.watched)
    outcome.failed, outcome.rounded = work.tile.failed, work.rounded
    close_work(&work)


cdef bint sweep_chunks(
    Work* work, const Stage* stage, Window window, real* results
) noexcept nogil:
    """The chunks are fixed by the shape and merged in order, whatever the thread count."""
    cdef const Plan* plan = work.plan
    cdef Py_ssize_t chunk_pitch = stage.fold_count * work.row_pitch
    cdef Split split
    cdef Job job = Job(sweep_chunk, &split, plan.chunks)
    cdef Outcome outcome
    clear_outcome(&outcome)
    split.plan, split.owner, split.stage, split.window = plan, work, stage, window
    split.partials = <real*>calloc(plan.chunks * chunk_pitch + 1, sizeof(real))
    if split.partials == NULL:
        return False
    work.raised |= take_flags(work.watched)
    plan.share(&job, plan.work * window.rows / plan.across.total, &outcome)
    work.raised |= outcome.raised
    work.rounded |= outcome.rounded
    work.tile.failed = max(work.tile.failed, outcome.failed)
    start_sums(&work.piece_sums, stage, window.rows)
    for chunk in range(0 if outcome.out_of_memory else plan.chunks):
        add_to_sums(&work.piece_sums, stage, window.rows, split.partials + chunk * chunk_pitch)
    fill_identities(stage, results, work.row_pitch, window.rows)
    finish_sums_with(&work.piece_sums, stage, window.rows, results)
    free(split.partials)
    return not outcome.out_of_memory


cdef bint sweep(Work* work, const Stage* stage, const Window* window) noexcept nogil:
    """Leave the sweep's reductions in their slots, which are adjacent. False: out of memory."""
    cdef real* results = work.buffers[stage.folds[0]] if stage.fold_count else work.piece_results
    cdef const Plan* plan = work.plan
    if sweeps_in_slices(work, window):
        sweep_slices(work, stage, window, results)
    elif sweeps_in_stacks(work, window):
        sweep_stack(work, stage, window, results)
        write_back(work, stage, window, True)
    elif sweeps_in_blocks(work, stage, window):
        sweep_blocks(work, stage, window, results)
    elif has_blocks(plan) and stage.write_count:
        write_blocks(work, stage, window)
    elif plan.chunks == 1:
        sweep_range(work, work, stage, window, results)
    elif not sweep_chunks(work, stage, window[0], results):
        return False
    for k in range(stage.fold_count if plan.strands > 1 or plan.run_lanes else 0):
        line = results + k * work.row_pitch
        join_lanes_of_rows(plan, stage.kinds[k], line, window.rows, work.piece_results)
    return True
