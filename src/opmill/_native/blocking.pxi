# When sweeps down a middle axis take their blocks in place (blocks.pxi, patterns.pxi), and in what
# tiles.

cdef enum:
    FEWEST_BLOCKS = 8  # a step of them for each end of the array
    MOST_BLOCKS = 1024
    FEWEST_BLOCKED_ELEMENTS = 2048
    ELEMENTS_PER_PATTERN = 3  # for each number in a block's patterns, or a copy costs less
    WRITTEN_BLOCKS_BYTES = 131072


cdef bint has_packed_blocks(const Plan* plan, Sizes sizes) noexcept:
    """Spare lanes would otherwise read what is no part of the input."""
    cdef const Operand* operand
    cdef Py_ssize_t line = sizes.woven_rows * sizes.item
    for slot in range(plan.program.operand_count):
        operand, role = &plan.operands[slot], plan.program.slots[slot].role
        if role == ELEMENT_INPUT and is_one_number(operand):
            continue
        if role in (ELEMENT_INPUT, ELEMENT_OUTPUT) and not (
            needs_no_conversion(operand, plan.executors[plan.precision].type)
            and operand.along.flat == line
            and operand.across.each[0] == line * sizes.length
            and operand.across.each[1] == sizes.item
        ):
            return False
    return True


cdef bint gains_by_patterns(const Plan* plan, const Stage* stage, Sizes sizes) noexcept:
    """They must fit in an output's scratch memory. Their passes skip cache lines."""
    cdef Py_ssize_t values = max(stage.read_count - stage.step_read_count, 1)
    cdef Py_ssize_t patterns = values * pattern_size(sizes.woven_rows, sizes.width)
    return (
        not (stage.fold_count or plan.in_place or plan.summed or plan.program.keeps_values)
        and sizes.woven_rows * sizes.length >= ELEMENTS_PER_PATTERN * patterns
        and not waits_on_memory(plan, sizes)
    )


cdef bint spares_every_copy(const Plan* plan, Sizes sizes) noexcept:
    """A memo may spare some, but the value leaves none that fits if its lines are wrapped."""
    cdef bint may_recall = sizes.woven_rows * sizes.length < FEWEST_WRAPPED_ELEMENTS
    cdef const Stage* stage
    for index in range(plan.program.stage_count):
        stage = &plan.program.stages[index]
        if stage.is_sweep and not (
            gains_by_patterns(plan, stage, sizes) if stage.write_count
            else can_fold_blocks(stage) or stage.is_rare or (stage.is_recallable and may_recall)
        ):
            return False
    return only_folds(plan.program) or count_outputs(plan) > 0


cdef bint suits_blocks(const Plan* plan, Sizes sizes) noexcept:
    """Beyond the cache, a pass that skips cache lines is slower than a copy."""
    cdef Py_ssize_t line = sizes.woven_rows * sizes.item
    return (
        sizes.woven_rows > 1 and plan.across.count == 2 and plan.across.sizes[0] >= FEWEST_BLOCKS
        and plan.program.sweep_count and spares_every_copy(plan, sizes)
        and sizes.length >= 2 and line * sizes.length <= STAGING_BYTES
        and sizes.rows * sizes.length >= FEWEST_BLOCKED_ELEMENTS
        and (line <= CACHE_LINE or not waits_on_memory(plan, sizes))
        and has_packed_blocks(plan, sizes)
    )


cdef inline Py_ssize_t rows_in_step_of_blocks(const Plan* plan) noexcept:
    return plan.block_rows * plan.executors[plan.precision].most_ways


cdef void size_blocks(Plan* plan, Sizes sizes) noexcept:
    """There are two tiles at least: one of the whole array would have no room for spare lanes."""
    cdef Py_ssize_t tile = STREAMING_BYTES if only_folds(plan.program) else WRITTEN_BLOCKS_BYTES
    cdef Py_ssize_t rows = min(
        tile // (sizes.length * sizes.item),
        MOST_BLOCKS * min(plan.block_rows, plan.executors[plan.precision].lanes),
        divide_up(sizes.rows, 2),
    )
    plan.tile_rows, plan.piece = round_up(rows, rows_in_step_of_blocks(plan)), sizes.length
