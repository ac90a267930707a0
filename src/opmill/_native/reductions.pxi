# Reductions that outlive a run: kept for a gradient, or exchanged for a row that spans calls.


cdef inline bint has_memo(const Plan* plan) noexcept nogil:
    return plan.memo != NULL and plan.precision == PRECISION


cdef inline real* memo_line(const Plan* plan, int place, const Window* window) noexcept nogil:
    return <real*>plan.memo + place * plan.across.total + window.row


cdef void remember(const Work* work, const Window* window, bint was_widened) noexcept nogil:
    """The results of a tile that outgrew `real` are kept as NaN, which is never recalled."""
    cdef const Program* program = work.plan.program
    cdef const Stage* stage
    for index in range(program.stage_count):
        stage = &program.stages[index]
        for k in range(stage.fold_count):
            place = program.slots[stage.folds[k]].ordinal
            if place >= program.remembered_count:
                return
            line = memo_line(work.plan, place, window)
            if not was_widened:
                memcpy(line, work.buffers[stage.folds[k]], window.rows * sizeof(real))
            for row in range(window.rows if was_widened else 0):
                line[row] = NAN


cdef inline bint copy_numbers(real* copies, const real* line, Py_ssize_t count) noexcept nogil:
    """False if any is NaN."""
    cdef mask has_nan = not_equal(splat(0), splat(0))
    cdef Py_ssize_t whole = count & -LANES, lane = 0
    cdef vec numbers
    while lane < whole:
        numbers = load(line + lane)
        store(copies + lane, numbers)
        has_nan = has_nan | not_equal(numbers, numbers)
        lane += LANES
    for lane in range(whole, count):
        copies[lane] = line[lane]
        if line[lane] != line[lane]:
            return False
    return not any_lane(has_nan)


cdef bint recall(Work* work, const Stage* stage, const Window* window) noexcept nogil:
    """Put a sweep's reductions in their slots, unless they have to be worked out."""
    cdef Py_ssize_t rows = window.rows
    cdef real* results
    for k in range(stage.fold_count):
        results = work.buffers[stage.folds[k]]
        if stage.recalls[k] == UNNEEDED:
            fill(results, rows, splat(0))
            continue
        if not copy_numbers(results, memo_line(work.plan, stage.recalls[k], window), rows):
            return False
    return True


cdef void exchange_reductions(
    Work* work, const Stage* stage, Window window, bint outward
) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef const Operand* operand = &plan.operands[plan.program.operand_count]
    window.length = 1
    for k in range(stage.fold_count):
        slot = stage.folds[k]
        transfer(
            plan, operand, operand.data + plan.program.slots[slot].ordinal * plan.reduction_stride,
            window, work.buffers[slot], work.row_pitch, True, outward,
        )
