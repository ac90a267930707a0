# When sweeps down a middle axis go through a stack of its blocks (stacks.pxi), and in what tiles.

cdef enum:
    STACKED_BLOCK_BYTES = 65536
    MOST_STACKED_LINES = 128
    FLAT_BLOCK = 4  # in lines
    MOST_BUNDLED_STEPS = 8  # in a line
    FEWEST_BUNDLED_BLOCKS = 64  # beside which the last bundle's overlap costs little
    FOLDED_BLOCK_BYTES = 4096
    # Beyond the cache, prefetching in the order of the addresses pays for larger blocks.
    STREAMED_BLOCK_BYTES = 524288
    MOST_STREAMED_LINES = 256


cdef bint fills_its_vectors(const Plan* plan, Sizes sizes) noexcept:
    """A copy would leave no lane idle, but that is worth less to a lone sweep."""
    cdef Py_ssize_t line = innermost_size(&plan.across)
    cdef Py_ssize_t lanes = plan.executors[plan.precision].lanes
    cdef Py_ssize_t spare = line // 3 if sizes.length > 2 or could_chain(plan, sizes) else 0
    return line >= lanes and (
        round_up(line, lanes) <= line + spare or line >= sizes.width
        or only_folds(plan.program) or (sweeps_to_run(plan.program) == 1 and sizes.length > 3)
    )


cdef bint is_led_better_in_turns(const Plan* plan, Sizes sizes) noexcept:
    """On Zen 5, a lone fold is, once a block and the next outgrow the nearest cache."""
    cdef Py_ssize_t columns = innermost_size(&plan.across)
    return (
        not FOLLOWS_DISTANT_LINES and only_folds(plan.program) and columns >= sizes.width
        and sizes.length > SHORT_BLOCK and columns * sizes.length * sizes.item > STAGING_BYTES
    )


cdef bint has_stackable_blocks(const Plan* plan, Sizes sizes) noexcept:
    """A step goes down a whole block, where a large one would do better in turns."""
    cdef Py_ssize_t columns = innermost_size(&plan.across), line = columns * sizes.item
    if is_led_better_in_turns(plan, sizes):
        return False
    if waits_on_memory(plan, sizes) and columns >= 2 * sizes.width:
        return (
            line * sizes.length <= STREAMED_BLOCK_BYTES and line <= STREAMED_COLUMN_BYTES
            and sizes.length <= MOST_STREAMED_LINES
        )
    return line * sizes.length <= STACKED_BLOCK_BYTES and sizes.length <= MOST_STACKED_LINES


cdef bint does_better_in_blocks(const Plan* plan, Sizes sizes) noexcept:
    """That schedule writes quicker, and folds two lines quicker, or many of a single vector."""
    cdef bint is_tall = sizes.length > SHORT_BLOCK and (
        sizes.woven_rows * sizes.item == sizes.vector_bytes
    )
    return (count_outputs(plan) or sizes.length == 2 or is_tall) and suits_blocks(plan, sizes)


cdef bint suits_stacks(const Plan* plan, Sizes sizes) noexcept:
    cdef const Operand* leader = &plan.operands[plan.leader]
    return (
        plan.program.can_stack and not (plan.known or plan.pauses) and sizes.length >= 2
        and sizes.woven_rows != 1 and plan.across.count == 2
        and plan.across.sizes[0] >= FEWEST_BLOCKS
        and leader.across.flat == NOT_FLAT and lies_in_stack(plan, leader)
        and fills_its_vectors(plan, sizes) and has_stackable_blocks(plan, sizes)
        and (could_chain(plan, sizes) or not does_better_in_blocks(plan, sizes))
    )


cdef bint chains_better_in_bundles(const Plan* plan, Sizes sizes, Py_ssize_t width) noexcept:
    """With vectors narrower than AVX-512's. A lone fold needs the next bundle to be near, and
    only lines of whole steps, side by side, can be written past the cache.
    """
    cdef Py_ssize_t line = plan.stack_rows
    if not plan.chains or sizes.vector_bytes == CACHE_LINE or line > MOST_BUNDLED_STEPS * width:
        return False
    if plan.across.sizes[0] < FEWEST_BUNDLED_BLOCKS:
        return False
    if only_folds(plan.program):
        return (
            line * sizes.length * sizes.item <= FOLDED_BLOCK_BYTES
            and footprint_of(plan, sizes) <= CACHE_BYTES
        )
    return line % width != 0


cdef bint suits_bundles(const Plan* plan, Sizes sizes, Py_ssize_t width) noexcept:
    """Whether each way should have a block of its own. Side by side they may leave many lanes
    idle, and a chain's call would cost much of a flat block's work.
    """
    cdef Py_ssize_t line = plan.stack_rows
    cdef bint is_flat = plan.chains and sizes.length <= FLAT_BLOCK and not (
        only_folds(plan.program) and waits_on_memory(plan, sizes)
    )
    return line != width and (
        (line < 4 * width if is_flat else 2 * line <= 3 * width)
        or chains_better_in_bundles(plan, sizes, width)
    )


cdef void size_stacks(Plan* plan, Sizes sizes) noexcept:
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef int ways = min(plan.program.sweep_ways, executor.most_ways)
    cdef Py_ssize_t width = ways * executor.lanes
    plan.bundle_blocks = ways if suits_bundles(plan, sizes, width) else 1
    cdef Py_ssize_t unit = rows_in_step(plan, width)
    cdef Py_ssize_t rows = min(SHORT_ROWS_BYTES // sizes.length, ROW_VALUE_BYTES) // sizes.item
    plan.tile_rows, plan.piece = max(rows // unit, 1) * unit, sizes.length
