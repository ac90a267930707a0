# When short rows go through a kernel's chain (chains.pxi), in place of its stages.

cdef enum:
    CHAINED_LINES_OF_LONE_SWEEP = 10  # with more, its own loop is as quick
    MOST_LINES_IN_ONE_SET = 10


cdef Py_ssize_t most_chained_lines(const Plan* plan, Sizes sizes) noexcept:
    """A chain's sums are plain, so a short block is the most. Narrower vectors gain on fewer."""
    cdef const Program* program = plan.program
    if program.chain == NULL or plan.executors[plan.precision].most_ways == 1:
        return 0
    if sweeps_to_run(program) == 1:
        return CHAINED_LINES_OF_LONE_SWEEP
    return SHORT_BLOCK if sizes.vector_bytes == CACHE_LINE else SHORT_BLOCK // 2


cdef bint crowds_a_set(const Plan* plan, Sizes sizes) noexcept:
    """Lines about whole pages apart evict each other before a chain's next sweep. So do twice as
    many at half pages.
    """
    cdef Py_ssize_t line = labs(plan.operands[plan.leader].along.flat)
    cdef Py_ssize_t period = PAGE_BYTES // (2 if sizes.length > 2 * MOST_LINES_IN_ONE_SET else 1)
    return (
        sizes.length > MOST_LINES_IN_ONE_SET and line > period // 2
        and (line + sizes.item) % period <= 2 * sizes.item
    )


cdef bint could_chain(const Plan* plan, Sizes sizes) noexcept:
    return 0 < sizes.length <= most_chained_lines(plan, sizes) and not (
        plan.known or plan.pauses or crowds_a_set(plan, sizes)
    )


cdef bint suits_chain(const Plan* plan, Sizes sizes) noexcept:
    return (
        plan.lanes_across_rows and could_chain(plan, sizes)
        and not (plan.block_rows or plan.line_rows or plan.run_lanes)
    )
