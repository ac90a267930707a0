# Choosing which way the lanes run, and then all else about a call's loops.
# The thread count decides nothing here, so it cannot change a result's bits.

cdef enum:
    SHORT_FLOAT_ROW = 12  # for each sweep
    SHORT_DOUBLE_ROW = 8
    LIGHT_FOLD = 18  # in vector instructions
    SHORT_WOVEN_ROW = 128
    SHORT_PACKED_ROW = 16  # of floats, for each row that it is woven with
    LONGEST_LINE = 4096
    QUICKEST_VECTOR_BYTES = 32  # a wider one takes about as long as its halves would
    LONG_RUN = 512  # a contiguous run that is worth a tile of its own

cdef struct Sizes:
    Py_ssize_t item, vector_bytes, width, rows, length
    # How many rows lie among each other in memory: 1 if each is contiguous, and 0 for too many
    # to take at once, which are columns that lanes can run across.
    Py_ssize_t woven_rows
    bint direct  # nothing that grows with the tile is copied


cdef bint has_one_stride(const Strides* strides, const Axes* axes, Py_ssize_t count) noexcept:
    """Over the innermost axes that have so many positions."""
    cdef int axis = axes.count - 1
    while count > axes.sizes[axis]:
        if strides.each[axis - 1] != strides.each[axis] * axes.sizes[axis]:
            return False
        count //= axes.sizes[axis]
        axis -= 1
    return True


cdef inline Role role_of_whole_outputs(const Program* program) noexcept:
    """Those that have a number for each element. To a map, every element is a row."""
    return ELEMENT_OUTPUT if program.sweep_count else ROW_OUTPUT


cdef bint only_folds(const Program* program) noexcept:
    """Whether it has one sweep, which writes nothing and reads no value of a whole row."""
    cdef const Stage* stage = program.stages
    return (
        program.sweep_count == 1 and stage.is_sweep
        and not stage.write_count and stage.read_count == stage.step_read_count
    )


cdef inline bint is_copied_once(const Plan* plan, const Operand* row, Py_ssize_t item) noexcept:
    """For all the rows that share it. Positions are so cheap that a long row's count as well."""
    return row.type == OM_POSITION or (
        row.across.flat == 0 and plan.across.total > 1 and plan.along.total * item <= KEPT_ROW_BYTES
    )


cdef bint needs_no_copies(const Plan* plan, bint along, Py_ssize_t item, bint by_runs) noexcept:
    """Whether no operand that grows with the tile has to be copied, when lanes run this way."""
    cdef const Operand* operand
    cdef const Strides* strides
    cdef const Axes* axes = &plan.along if along else &plan.across
    cdef bint keeps_to_one_run = (
        by_runs or innermost_size(axes) >= LONGEST_LINE or (plan.cut_rows and not along)
    )
    cdef Py_ssize_t stride
    cdef Role role
    for slot in range(plan.program.operand_count):
        operand, role = &plan.operands[slot], plan.program.slots[slot].role
        if role == UNUSED or (plan.program.sweep_count and role in (ROW_INPUT, ROW_OUTPUT)):
            continue
        if plan.stack_rows and is_stacked_in_place(plan, slot):
            continue
        if plan.run_lanes and role == ELEMENT_INPUT and operand.along.flat == 0:  # just one line
            continue
        if along and not by_runs and role == ELEMENT_INPUT and is_copied_once(plan, operand, item):
            continue
        if by_runs and is_summed(plan, slot):  # a tile of runs is small enough to hold its terms
            continue
        strides = &operand.along if along else &operand.across
        stride = strides.each[axes.count - 1] if keeps_to_one_run else strides.flat
        if plan.line_rows and has_one_stride(strides, axes, plan.line_rows):
            stride = strides.each[axes.count - 1]
        repeats = stride == 0 and (role in (ELEMENT_INPUT, ROW_INPUT) or axes.total == 1)
        if not repeats and not (
            stride == item and needs_no_conversion(operand, plan.executors[plan.precision].type)
        ):
            return False
    return not plan.in_place and (by_runs or not plan.summed)


cdef inline Py_ssize_t innermost(const Axes* axes, const Strides* strides) noexcept:
    return labs(strides.each[axes.count - 1])


cdef inline bint moves_both_ways(const Plan* plan, const Operand* operand) noexcept:
    return innermost(&plan.along, &operand.along) and innermost(&plan.across, &operand.across)


cdef const Operand* model_of_rows(const Plan* plan, const Operand* leader) noexcept:
    """Where all the inputs are broadcast, as for all pairs of rows, the leader may stand still."""
    for slot in range(0 if moves_both_ways(plan, leader) else plan.program.operand_count):
        operand = &plan.operands[slot]
        if plan.program.slots[slot].role == ELEMENT_INPUT and moves_both_ways(plan, operand):
            return operand
    return leader


cdef bint has_evenly_spaced_rows(const Plan* plan) noexcept:
    """What has only a number for each row may lie in another order, as it is cheap to copy."""
    for slot in range(plan.program.operand_count):
        if plan.program.slots[slot].role in (ELEMENT_INPUT, ELEMENT_OUTPUT) and (
            plan.operands[slot].across.flat == NOT_FLAT
        ):
            return False
    return plan.program.sweep_count or plan.across.count == 1


cdef Py_ssize_t woven_rows(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    cdef const Operand* model = model_of_rows(plan, leader)
    if sizes.rows == 1 or (
        innermost(&plan.along, &model.along) <= innermost(&plan.across, &model.across)
    ):
        return 1
    cdef Py_ssize_t run = innermost_size(&plan.across)
    if has_evenly_spaced_rows(plan) and sizes.rows >= sizes.width:
        return 0
    return run if run < sizes.width else 0


cdef bint is_lighter_than_copying(const Plan* plan, Sizes sizes) noexcept:
    """Whether a lone sweep does best in place, even if much of a row's last vector is wasted."""
    cdef const Program* program = plan.program
    if only_folds(program):
        return program.most_folds == 1 and program.element_cost <= LIGHT_FOLD
    return (
        sweeps_to_run(program) == 1 and program.element_cost <= 2 * LIGHT_FOLD
        and waits_on_memory(plan, sizes)
    )


cdef bint fills_enough_to_stay_in_place(const Plan* plan, Sizes sizes) noexcept:
    """Whether a short row is one whole vector, or most of two, and transposing it would be slow.
    A chain makes up for that in the shorter of them.
    """
    cdef Py_ssize_t lanes = plan.executors[plan.precision].lanes
    cdef bint is_borderline = sizes.length == lanes or 2 * sizes.length == 3 * lanes
    return waits_on_transposes(plan, sizes) and (
        not could_chain(plan, sizes) if is_borderline else 2 * sizes.length > 3 * lanes
    )


cdef inline bint has_packed_lines(const Plan* plan, Sizes sizes) noexcept:
    """Of woven rows, which can then be transposed far quicker than short runs are moved."""
    return (
        plan.operands[plan.leader].along.flat == sizes.woven_rows * sizes.item
        and sizes.woven_rows <= plan.executors[plan.precision].longest_packed_row
    )


cdef bint suits_lanes_across_rows(const Plan* plan, Sizes sizes) noexcept:
    """Each sweep along a row costs a little at its end, which a short row cannot make up for.

    Transposing it once is cheaper, and more so where woven rows need copying either way.
    """
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef Py_ssize_t sweeps = min(sweeps_to_run(plan.program), 3)
    cdef Py_ssize_t short_row = min(sweeps, 3 if plan.program.keeps_values else 2) * (
        SHORT_DOUBLE_ROW if plan.precision else SHORT_FLOAT_ROW
    )
    if sizes.vector_bytes == QUICKEST_VECTOR_BYTES and plan.program.has_light_sweeps:
        short_row -= short_row // 4
    # A row of less than a vector is copied either way, and storing a row's ragged end is slow.
    cdef Py_ssize_t awkward = executor.lanes * (1 if only_folds(plan.program) else 2)
    short_row = max(short_row, min(awkward, executor.longest_packed_row + 1))
    if sizes.woven_rows > 1:
        short_row = SHORT_WOVEN_ROW * (1 + sweeps)
        if has_packed_lines(plan, sizes):
            short_row = min(short_row, sizes.woven_rows * (SHORT_PACKED_ROW << plan.precision))
    elif sizes.vector_bytes == QUICKEST_VECTOR_BYTES and is_lighter_than_copying(plan, sizes):
        short_row = executor.lanes
    elif fills_enough_to_stay_in_place(plan, sizes):
        short_row = 0
    return sizes.woven_rows == 0 or (2 * sizes.rows >= sizes.width and sizes.length < short_row)


cdef bint is_flat_but_for_broadcasts(const Plan* plan) noexcept:
    cdef const Operand* operand
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        if operand.across.flat == NOT_FLAT and not (
            is_periodic(operand) or innermost(&plan.across, &operand.across) == 0
        ):
            return False
    return True


cdef bint suits_lines(const Plan* plan, Sizes sizes) noexcept:
    """A short line costs more to end, above all with totals, than a broadcast does to spread.
    Only lines can be added to an output that they share.
    """
    if plan.program.sweep_count or plan.along.total != 1 or plan.across.count == 1:
        return False
    cdef Py_ssize_t fewest_steps = 1
    if is_flat_but_for_broadcasts(plan) and not plan.summed:
        fewest_steps = 4 if plan.program.total_count else 2
    return fewest_steps * sizes.width <= innermost_size(&plan.across) <= LONGEST_LINE


cdef bint is_plain_operand(const Plan* plan, int slot) noexcept:
    """Of a map without copies, in which a single number may still need converting."""
    cdef const Operand* operand = &plan.operands[slot]
    if plan.program.slots[slot].role == ROW_OUTPUT:
        return needs_no_conversion(operand, plan.executors[plan.precision].type)
    # Spaced ways would be aimed past a single number.
    return not (
        plan.program.slots[slot].exact or (operand.across.flat == 0 and plan.program.stages.spaced)
    )


cdef bint is_plain_map(const Plan* plan) noexcept:
    cdef const Program* program = plan.program
    for slot in range(program.operand_count):
        if program.slots[slot].role != UNUSED and not is_plain_operand(plan, slot):
            return False
    return (
        plan.maps_without_copies and program.stage_count == 1 and plan.task_rows <= plan.tile_rows
        and program.operand_count <= MOST_PLAIN_OPERANDS
        and not (plan.bypasses_cache or plan.trials.laps_left)
    )


cdef Sizes arrange_rows(Plan* plan, Sizes sizes) noexcept:
    """Choose how they lie in the lanes, which may change what counts as a row."""
    cdef const Operand* leader = &plan.operands[plan.leader]
    sizes.woven_rows = woven_rows(plan, sizes, leader)
    plan.stack_rows = innermost_size(&plan.across) if suits_stacks(plan, sizes) else 0
    plan.block_rows = sizes.woven_rows if not plan.stack_rows and suits_blocks(plan, sizes) else 0
    cdef Py_ssize_t columns = innermost_size(&plan.across)
    strands = strands_for(columns, sizes) if suits_wrapping(plan, sizes, leader) else 1
    plan.last_line_rows = plan.line_rows = plan.run_lanes = 0
    plan.strands = 1
    if strands > 1:
        wrap_lines(plan, strands, columns, 1)
    elif not (plan.stack_rows or plan.block_rows) and suits_spreading(plan, sizes, leader):
        spread_runs(plan, sizes, leader)
    if plan.line_rows or plan.run_lanes:
        sizes.rows, sizes.length, sizes.woven_rows = plan.across.total, plan.along.total, 0
    plan.lanes_across_rows = plan.block_rows > 0 or plan.stack_rows > 0 or (
        suits_lanes_across_rows(plan, sizes) if plan.program.sweep_count
        else not plan.maps_by_lines
    )
    cdef Py_ssize_t row_run = innermost_size(&plan.across)
    plan.cut_rows = (
        not (plan.stack_rows or plan.run_lanes or plan.line_rows or has_evenly_spaced_rows(plan))
        and row_run * sizes.length >= LONG_RUN
        and (row_run >= sizes.width or (sizes.woven_rows == 1 and not plan.lanes_across_rows))
    )
    return sizes


cdef void schedule(Plan* plan) noexcept:
    if plan.across.total == 0:
        return
    cdef const Program* program = plan.program
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef Sizes sizes
    sizes.item = 4 << plan.precision
    sizes.vector_bytes = executor.lanes * sizes.item
    sizes.width = (
        executor.lanes * min(max(program.sweep_ways, program.row_ways), executor.most_ways)
    )
    plan.maps_by_lines = suits_lines(plan, sizes)
    if plan.maps_by_lines:
        move_innermost_axis(plan, program.operand_count)
    sizes.rows, sizes.length = plan.across.total, plan.along.total
    plan.period = period_of(plan, sizes)
    sizes = arrange_rows(plan, sizes)
    plan.turn, plan.slice_rows, plan.keeper = SHORT_BLOCK, 0, NO_SLOT
    plan.ways_across_rows = plan.folds_across_rows = plan.runs_sums = False
    plan.sums_whole_rows = False
    if plan.summed:
        measure_sums(plan, sizes)
    cdef bint by_runs = (
        not (plan.lanes_across_rows or plan.sums_whole_rows) and suits_runs(plan, sizes)
    )
    sizes.direct = by_runs or needs_no_copies(plan, not plan.lanes_across_rows, sizes.item, False)
    plan.maps_without_copies = (
        program.sweep_count == 0 and sizes.direct and plan.across.count == plan.along.total == 1
    )
    plan.chains = suits_chain(plan, sizes)
    if program.sweep_count == 0:
        size_map(plan, sizes)
    elif plan.stack_rows:
        size_stacks(plan, sizes)
    elif plan.block_rows:
        size_blocks(plan, sizes)
    elif plan.lanes_across_rows:
        size_columns(plan, sizes)
    elif by_runs:
        size_runs(plan, sizes)
    elif suits_one_summing_tile(plan, sizes):
        size_summing_tile(plan, sizes)
    else:
        size_rows(plan, sizes)
    if plan.run_lanes:
        plan.tile_rows = round_up(plan.tile_rows, plan.run_lanes)
    plan.tile_rows = min(plan.tile_rows, sizes.rows)
    plan.piece = max(min(plan.piece, sizes.length - (plan.last_line_rows > 0)), 1)

    cdef Py_ssize_t element_run = innermost_size(&plan.along)
    plan.cut_pieces = plan.last_line_rows > 0 or (
        plan.along.count > 1 and plan.piece < sizes.length
        and (element_run >= LONG_RUN or element_run == plan.piece)
    )
    plan.work = <double>sizes.length * program.element_cost + program.row_cost * (
        sizes.length if plan.maps_by_lines else 1
    )
    plan.work *= <double>sizes.rows / min(executor.lanes, QUICKEST_VECTOR_BYTES // sizes.item)
    plan.keeper = keeper_for(plan, sizes) if plan.piece < sizes.length else NO_SLOT
    divide_work(plan, sizes)
    stagger_ways(plan, sizes)
    choose_memory_habits(plan, sizes)
    plan.is_plain_map = is_plain_map(plan)
