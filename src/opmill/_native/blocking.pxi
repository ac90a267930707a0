# When a lone fold down a middle axis reads its blocks in place (blocks.pxi), and in what tiles.

cdef enum:
    FEWEST_BLOCKS = 8  # a step of them for each end of the array
    MOST_BLOCKS = 1024
    SHORTEST_WIDE_BLOCK = 5  # fewer lines cost less to copy than wide results do to gather
    FEWEST_BLOCKED_ELEMENTS = 2048


cdef bint reads_packed_blocks(const Plan* plan, Sizes sizes) noexcept:
    """Spare lanes would otherwise read what is no part of the input."""
    cdef const Stage* stage = plan.program.stages
    cdef const Operand* operand
    cdef Py_ssize_t line = sizes.woven_rows * sizes.item
    for k in range(stage.read_count):
        operand = &plan.operands[stage.reads[k]]
        if not (
            operand.type == plan.executors[plan.precision].type
            and operand.aligned and not operand.swapped and operand.along.flat == line
            and operand.across.each[0] == line * sizes.length
            and operand.across.each[1] == sizes.item
        ):
            return False
    return True


cdef bint suits_blocks(const Plan* plan, Sizes sizes) noexcept:
    """Beyond the cache, a pass that skips cache lines is slower than a copy."""
    cdef const Stage* stage = plan.program.stages
    cdef Py_ssize_t line = sizes.woven_rows * sizes.item
    cdef bint is_wide = sizes.vector_bytes > QUICKEST_VECTOR_BYTES
    return (
        sizes.woven_rows > 1 and plan.across.count == 2 and plan.across.sizes[0] >= FEWEST_BLOCKS
        and only_folds(plan.program) and (stage.spaced or stage.ways == 1)
        and sizes.length >= (SHORTEST_WIDE_BLOCK if is_wide else 2)
        and line * sizes.length <= STAGING_BYTES
        and sizes.rows * sizes.length >= FEWEST_BLOCKED_ELEMENTS
        and (line <= CACHE_LINE or not waits_on_memory(plan, sizes))
        and reads_packed_blocks(plan, sizes)
    )


cdef inline Py_ssize_t rows_in_step_of_blocks(const Plan* plan) noexcept:
    return plan.block_rows * plan.executors[plan.precision].most_ways


cdef void size_blocks(Plan* plan, Sizes sizes) noexcept:
    """There are two tiles at least: one of the whole array would have no room for spare lanes."""
    cdef Py_ssize_t rows = min(
        STREAMING_BYTES // (sizes.length * sizes.item),
        MOST_BLOCKS * min(plan.block_rows, plan.executors[plan.precision].lanes),
        divide_up(sizes.rows, 2),
    )
    plan.tile_rows, plan.piece = round_up(rows, rows_in_step_of_blocks(plan)), sizes.length
