# Whether a tile lost something to the range or the precision of `real`.


cdef inline bint is_tiny(real result) noexcept nogil:
    return (result < TINY / EPSILON) & (result > -TINY / EPSILON)


cdef inline void watch_fold(
    Work* work, const Stage* stage, int k, const real* results, Py_ssize_t count
) noexcept nogil:
    """Note a result that underflow may have spoilt: a sum near the least normal, or any product."""
    if not work.plan.program.slots[stage.folds[k]].fragile:
        return
    if count > LANES:  # a look at the flags is then the quicker test
        work.raised |= take_flags(work.watched)
        if not work.raised & FE_UNDERFLOW:
            return
    cdef bint tiny = stage.kinds[k] == PROD
    for index in range(count):
        tiny |= is_tiny(results[index])
    work.suspect |= tiny


cdef inline bint is_suspect_total(real total) noexcept nogil:
    """Underflow can spoil an infinite loss too: a tiny weight's share of it becomes 0 * inf."""
    return is_tiny(total) or total == INFINITY or total == -INFINITY


cdef inline void add_up_totals(
    Work* work, const Stage* stage, real* lines, Py_ssize_t count
) noexcept nogil:
    for k in range(stage.fold_count):
        work.totals[k] = add_up_line(lines + k * work.row_pitch, count)
    work.suspect |= stage.fold_count > 0 and is_suspect_total(work.totals[0])


cdef inline bint is_extreme(real result) noexcept nogil:
    """Zero is left to `watch_fold`, as it also stands for a sum that a memo had no need of."""
    cdef real size = max(result, -result)
    return ((0 < size) & (size < 1 / MODERATE)) | ((MODERATE < size) & (size < INFINITY))


cdef bint has_extreme_sum(const Work* work) noexcept nogil:
    cdef const Program* program = work.plan.program
    cdef bint found = False
    for index in range(work.reduced_stages):
        for k in range(program.stages[index].fold_count):
            slot = program.stages[index].folds[k]
            for row in range(work.reduced_rows if program.slots[slot].compounded else 0):
                found |= is_extreme(work.buffers[slot][row])
    return found


cdef bint needs_wider_type(Work* work) noexcept nogil:
    work.raised |= take_flags(work.watched)
    return PRECISION + 1 < PRECISIONS and (
        work.rounded or work.raised & FE_OVERFLOW
        or (work.raised & FE_UNDERFLOW and (work.suspect or has_extreme_sum(work)))
    )
