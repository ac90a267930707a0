# Whether a call can write past the cache, and whether it should start out doing so.


cdef double caches_filled_before_bypassing(const Plan* plan) noexcept:
    if only_folds(plan.program):
        return 2  # its inputs would evict its results anyway
    # A costly map's stores hide behind its arithmetic, unlike the bursts of a row op's last sweep.
    if plan.program.sweep_count == 0 and plan.program.row_cost > LIGHT_MAP:
        return 2
    if plan.program.sweep_count and plan.lanes_across_rows:
        return 0.8
    return 1.5 if PREFERS_PLAIN_ACCESS else 0.8 if FOLLOWS_DISTANT_LINES else 1.25


cdef bint writes_whole_lines_at_once(const Plan* plan, Sizes sizes) noexcept:
    if plan.stack_rows and sizes.vector_bytes == CACHE_LINE:
        return plan.stack_rows * sizes.item % CACHE_LINE == 0
    if plan.stack_rows:
        return plan.bundle_blocks == 1 and plan.stack_rows % sizes.width == 0
    cdef Py_ssize_t block = plan.operands[plan.leader].across.each[0]
    if 0 < plan.line_rows < sizes.rows and block % CACHE_LINE:
        return False
    cdef Py_ssize_t lanes = count_columns(plan, sizes) if plan.lanes_across_rows else sizes.length
    return lanes % sizes.width == 0


cdef bint can_bypass_between_ends(const Plan* plan, Sizes sizes) noexcept:
    """That of a long row, or of a map's tile. It is known to pay on Zen 5."""
    cdef bint has_long_runs = (
        not plan.lanes_across_rows and sizes.length * sizes.item >= SHORTEST_BYPASSED_RUN
        if plan.program.sweep_count else not plan.maps_by_lines
    )
    return not FOLLOWS_DISTANT_LINES and sizes.vector_bytes == CACHE_LINE and has_long_runs


cdef bint would_bypass_between_ends(const Plan* plan, Sizes sizes) noexcept:
    """If the ways kept to one row."""
    return (
        sizes.length % sizes.width and can_bypass_between_ends(plan, sizes)
        and should_bypass_cache(plan, sizes, footprint_of(plan, sizes))
    )


cdef bint could_bypass_cache(const Plan* plan, Sizes sizes) noexcept:
    cdef int sweeps = plan.program.sweep_count
    if plan.in_place or plan.keeper != NO_SLOT:
        return False
    if only_folds(plan.program):
        return True
    cdef bint can_write_whole_lines = writes_whole_lines_at_once(plan, sizes) or (
        can_bypass_between_ends(plan, sizes) and not plan.ways_across_rows
    )
    cdef bint stalls_on_interleaved_rows = om_is_intel() or (
        PREFERS_PLAIN_ACCESS and sweeps_to_run(plan.program) > 1
    )
    return (
        count_outputs(plan) and (sweeps == 0 or (sizes.direct and can_write_whole_lines))
        and not (plan.ways_across_rows and stalls_on_interleaved_rows)
    )


cdef bint should_bypass_cache(const Plan* plan, Sizes sizes, double footprint) noexcept:
    cdef bint is_large = footprint > CACHE_BYTES * caches_filled_before_bypassing(plan)
    return is_large and could_bypass_cache(plan, sizes)


cdef bint is_bypassing_in_doubt(const Plan* plan, Sizes sizes, double footprint) noexcept:
    cdef bint about_fills_cache = CACHE_BYTES * 2 / 3 < footprint <= CACHE_BYTES * 2
    return about_fills_cache and not only_folds(plan.program) and could_bypass_cache(plan, sizes)
