# Short rows, each in a lane of its own, that go through all of a kernel's stages in one call.


cdef inline bint runs_chain(const Plan* plan) noexcept nogil:
    return plan.chains and plan.precision == PRECISION


cdef void chain_columns(Work* work, const Stage* chain, const Window* window) noexcept nogil:
    cdef Batch batch = batch_across(work.sweep_width, window.rows, window.length)
    for k in range(chain.read_count + chain.write_count):
        view_across(work, slot_of_stream(chain, k), window)
    aim_prefetches(work, chain, window)
    ready_lanes_across(work, window.rows, bypasses_cache(work, chain, window.rows))
    ready_tile(work, chain, &batch, work.sweep_width, NULL)
    run_steps(work, chain, &batch, 0, window.length)


cdef inline void review_saved_folds(Work* work, const Stage* stage, Py_ssize_t rows) noexcept nogil:
    if stage.is_rare:
        fill_identities(stage, work.buffers[stage.folds[0]], work.row_pitch, rows)
    elif stage.is_sweep:
        for k in range(stage.fold_count):
            watch_fold(work, stage, k, work.buffers[stage.folds[k]], rows)
    elif stage.fold_count:
        add_up_totals(work, stage, work.buffers[stage.folds[0]], rows)


cdef void chain_tile(Work* work, const Window* window) noexcept nogil:
    cdef const Program* program = work.plan.program
    if sweeps_in_slices(work, window):
        sweep_slices(work, program.chain, window, work.piece_results)
    elif sweeps_in_stacks(work, window):
        sweep_stack(work, program.chain, window, work.piece_results)
    else:
        chain_columns(work, program.chain, window)
    for index in range(program.stage_count):
        review_saved_folds(work, &program.stages[index], window.rows)
    work.reduced_stages, work.reduced_rows = program.stage_count, window.rows
    write_back(work, program.chain, window, True)
