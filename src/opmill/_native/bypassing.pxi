# Stores that bypass the cache, which must fill whole lines of it. stores.pxi and trials.pxi decide
# whether a call makes them.


cdef inline bint writes_in_place(const Work* work, int slot) noexcept nogil:
    return slot < work.plan.program.operand_count and not work.views[slot].staged


cdef bint writes_whole_cache_lines(
    const Work* work, const Stage* stage, Py_ssize_t lanes
) noexcept nogil:
    cdef const View* view
    cdef size_t block
    for k in range(stage.write_count):
        view = &work.views[stage.writes[k]]
        if stage == work.plan.program.chain and is_fold_slot(work.plan, stage.writes[k]):
            continue
        if not writes_in_place(work, stage.writes[k]):
            return False
        block = work.plan.operands[stage.writes[k]].across.each[0] if work.plan.stack_rows else 0
        if (<size_t>view.at | block | (view.pitch | lanes) * sizeof(real)) % CACHE_LINE:
            return False
    return True


cdef inline bint bypasses_cache(
    const Work* work, const Stage* stage, Py_ssize_t lanes
) noexcept nogil:
    return work.plan.bypasses_cache and writes_whole_cache_lines(work, stage, lanes)


cdef inline Py_ssize_t lanes_to_alignment(const real* at) noexcept nogil:
    return -<size_t>at % CACHE_LINE // sizeof(real)


cdef bint has_ends_to_write_apart(
    const Work* work, const Stage* stage, Py_ssize_t lanes, const Ways* ways
) noexcept nogil:
    """Only a stage without folds can go in parts, and all its outputs must part alike."""
    if not (work.plan.bypasses_cache and work.plan.may_bypass_between_ends):
        return False
    cdef bint is_long = ways.share_line and lanes * sizeof(real) >= SHORTEST_BYPASSED_RUN
    if stage.fold_count or not (stage.write_count and is_long):
        return False
    cdef const View* first = &work.views[stage.writes[0]]
    cdef const View* view
    for k in range(stage.write_count):
        view = &work.views[stage.writes[k]]
        if not (
            writes_in_place(work, stage.writes[k]) and view.pitch == first.pitch
            and lanes_to_alignment(view.at) == lanes_to_alignment(first.at)
        ):
            return False
    return lanes & (ways.count * LANES - 1) or not writes_whole_cache_lines(work, stage, lanes)


cdef void write_between_ends(
    Work* work, const Stage* stage, Py_ssize_t lanes, const Ways* ways
) noexcept nogil:
    """Each end is a step or more, so that it overlaps none of the lines between. A tail and the
    next head are fetched while those are written. This uses up the row values and lookouts.
    """
    cdef const View* view = &work.views[stage.writes[0]]
    cdef Py_ssize_t width = ways.count * LANES, longest_head = width + LANES - 1, head, tail
    cdef Ways one = Ways(ways.count, True, 0, 1, 0)
    for line in range(ways.groups):
        one.first_line, head = line, lanes_to_alignment(view.at + line * view.pitch)
        head += width if head else 0
        tail = (lanes - head) & (width - 1)
        tail += width if tail else 0
        for k in range(stage.write_count):
            ends = work.views[stage.writes[k]].at + line * view.pitch + lanes - tail
            for vector in range(divide_up(tail + longest_head, LANES)):
                fetch(ends + vector * LANES, 1, True)
        if head:
            run_lanes(work, stage, 0, head, &one, False, NULL)
        run_lanes(work, stage, head, lanes - head - tail, &one, True, NULL)
        if tail:
            run_lanes(work, stage, lanes - tail, tail, &one, False, NULL)
        for k in range(stage.read_count - stage.step_read_count):
            work.row_values[k] += 1
        for k in range(stage.prefetches if is_prefetching(work.plan, stage) else 0):
            work.lookouts[k].at += work.lookouts[k].group
