# When short rows go through a kernel's chain (chains.pxi), in place of its stages.

cdef enum:
    CHAINED_LINES_OF_LONE_SWEEP = 10  # with more, its own loop is as quick


cdef Py_ssize_t most_chained_lines(const Plan* plan, Sizes sizes) noexcept:
    """A chain's sums are plain, so a short block is the most. Narrower vectors gain on fewer."""
    cdef const Program* program = plan.program
    if program.chain == NULL or plan.executors[plan.precision].most_ways == 1:
        return 0
    if sweeps_to_run(program) == 1:
        return CHAINED_LINES_OF_LONE_SWEEP
    return SHORT_BLOCK if sizes.vector_bytes == CACHE_LINE else SHORT_BLOCK // 2


cdef inline bint could_chain(const Plan* plan, Sizes sizes) noexcept:
    return 0 < sizes.length <= most_chained_lines(plan, sizes) and not (plan.known or plan.pauses)


cdef bint suits_chain(const Plan* plan, Sizes sizes) noexcept:
    return (
        plan.lanes_across_rows and could_chain(plan, sizes)
        and not (plan.block_rows or plan.line_rows or plan.run_lanes)
    )
