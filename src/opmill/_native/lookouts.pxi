# Aiming a sweep's prefetches. caches.pxi decides whether it has any.


cdef inline bint is_worth_fetching(const Plan* plan, int slot) noexcept nogil:
    cdef Role role = plan.program.slots[slot].role
    return role == ELEMENT_INPUT or (role == ELEMENT_OUTPUT and not plan.bypasses_cache)


cdef inline bint is_narrower(const Operand* operand) noexcept nogil:
    """Than `real`. A step's prefetches would cover only part of a wider type, and then do harm."""
    return operand.type != OM_POSITION and TYPE_SIZES[operand.type] < <int>sizeof(real)


cdef inline int fetched_before(const Plan* plan, const Stage* stage) noexcept nogil:
    """How many of the next tile's operands the earlier sweeps see to."""
    cdef int count = 0
    for index in range(0 if plan.chains else stage - plan.program.stages):
        if not plan.program.stages[index].is_first_sweep:
            count += plan.program.stages[index].prefetches
    return count


cdef void aim_at_next_tile(Work* work, const Stage* stage, const Window* window) noexcept nogil:
    """While the costliest sweep computes, memory can be fetching the next tile or turn."""
    cdef const Plan* plan = work.plan
    cdef const Operand* operand
    cdef Lookout* ahead = work.lookouts
    cdef Py_ssize_t width = work.sweep_width, item = sizeof(real), across, along, offset, size
    cdef Py_ssize_t rows_per_group = (
        width if plan.lanes_across_rows
        else width // LANES if has_ways_across_rows(work, stage) else 1
    )
    cdef Py_ssize_t row = window.row + (0 if plan.prefetches_turns else window.rows)
    cdef Py_ssize_t start = window.start + (plan.turn if plan.prefetches_turns else 0)
    cdef int fetched = fetched_before(plan, stage)
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        if not is_worth_fetching(plan, slot):
            continue
        offset, along = 0, operand.along.flat
        across = locate(&plan.across, &operand.across, row, window.rows, &offset)
        if not (operand.type == REAL_TYPE or is_narrower(operand)) or across <= 0 or along <= 0:
            continue
        if fetched:
            fetched -= 1
            continue
        ahead.at = <real*>(operand.data + offset + start * along)
        size = TYPE_SIZES[operand.type]
        if along == size:
            ahead.step = ahead.line = width * size // item
            ahead.group = across * rows_per_group // item
        else:
            ahead.step = ahead.line = along // item
            ahead.group = width * size // item
        if plan.leads_first_sweep and along == window.rows * item:
            ahead.step = divide_up(window.rows, divide_up(window.rows, width))
            ahead.group = ahead.step * plan.turn
        ahead += 1
        if ahead == work.lookouts + stage.prefetches:
            return
    while ahead < work.lookouts + stage.prefetches:
        ahead[0] = Lookout(work.piece_results, 0, 0, 0)
        ahead += 1


cdef void aim_along_lines(Work* work, const Stage* stage) noexcept nogil:
    cdef const View* view
    cdef Py_ssize_t lead = work.plan.line_lead // sizeof(real)
    cdef bint leads_outputs = work.plan.chains and not work.plan.bypasses_cache
    cdef int count = 0, slot, k
    for k in range(stage.step_read_count + (stage.write_count if leads_outputs else 0)):
        slot = slot_of_stream(stage, k)
        view = &work.views[slot]
        if count < stage.prefetches and is_stream(work, slot) and not view.repeats:
            work.lookouts[count] = Lookout(view.at + lead, view.pitch, work.sweep_width, view.pitch)
            count += 1
    for k in range(count, stage.prefetches):
        work.lookouts[k] = Lookout(work.piece_results, 0, 0, 0)


cdef void aim_prefetches(Work* work, const Stage* stage, const Window* window) noexcept nogil:
    if stage.prefetches and is_prefetching(work.plan, stage):
        if leads_lines(work.plan, stage):
            aim_along_lines(work, stage)
        else:
            aim_at_next_tile(work, stage, window)


cdef inline void fetch_next_copies(const Plan* plan, const Window* tile) noexcept nogil:
    """A map reads ahead in what it is shown, which for an input of another type is a copy."""
    cdef const Operand* operand
    cdef const char* following
    cdef Py_ssize_t row_bytes
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        role, row_bytes = plan.program.slots[slot].role, tile.length * TYPE_SIZES[operand.type]
        if role == ROW_INPUT and is_narrower(operand) and operand.across.flat == row_bytes:
            following = operand.data + (tile.row + tile.rows) * row_bytes
            for line in range(tile.rows * row_bytes // CACHE_LINE):
                fetch(following + line * CACHE_LINE, 1, True)
