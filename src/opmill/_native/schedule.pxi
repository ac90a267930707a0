# Choosing the schedule and the sizes of tiles, chunks and tasks.
# Only shapes and layouts decide, never the thread count, so neither can a result's bits.

cdef enum:
    STAGING_BYTES = 32768  # one buffer of a copied tile; a row op that reads in place takes two
    STREAMING_BYTES = 1048576  # a tile that is read once and in place
    KEPT_ROW_BYTES = 524288  # the most that one buffer holds to spare a row's recomputation
    COLUMN_BYTES = 8192  # how wide a strip of columns is
    SHORT_WOVEN_ROW = 128
    FEWEST_INTERLEAVED_ROWS = 16
    LONGEST_INTERLEAVED_ROW = 12  # in steps
    STREAM_BYTES = 16384  # a run that is worth reading in four parts, of a page each
    LONGEST_LINE = 4096
    FEWEST_LINES = 8  # enough to share each cache line of a transposed operand
    LONG_RUN = 512  # a contiguous run that is worth a tile of its own
    STRIDED_TURN = 8  # as many far-apart streams as prefetchers follow well
    MOST_LINES = 128  # whose partial results stay in the nearest cache
    MOST_ROWS = 1024
    LIGHT_MAP = 24  # in vector instructions
    FEW_TILES = 32
    SHORTEST_CHUNK = 128
    TASK_WORK = 48000  # in vector instructions: a few microseconds

# A processor with a larger last-level cache than this shares it among many cores.
cdef double CACHE_BYTES = 0.9 * min(cache_bytes() if cache_bytes() > 0 else 1 << 25, 1 << 25)
cdef double CORE_CACHE_BYTES = 1 << 20

cdef struct Sizes:
    Py_ssize_t item, width, rows, length
    # How many rows lie among each other in memory: 1 if each is contiguous, and 0 for too many
    # to take at once, which are columns that lanes can run across.
    Py_ssize_t woven_rows
    bint direct


cdef inline bint joins_last_two(const Strides* strides, const Axes* axes) noexcept:
    return strides.each[axes.count - 2] == strides.each[axes.count - 1] * innermost_size(axes)


cdef bint needs_no_copies(const Plan* plan, bint along, Py_ssize_t item) noexcept:
    """Whether no operand that grows with the tile has to be copied, when lanes run this way."""
    cdef const Operand* operand
    cdef const Strides* strides
    cdef const Axes* axes = &plan.along if along else &plan.across
    cdef bint has_long_runs = innermost_size(axes) >= LONGEST_LINE
    cdef Py_ssize_t stride
    cdef Role role
    for slot in range(plan.program.operand_count):
        operand, role = &plan.operands[slot], plan.program.slots[slot].role
        if role == UNUSED or (plan.program.sweep_count and role in (ROW_INPUT, ROW_OUTPUT)):
            continue
        strides = &operand.along if along else &operand.across
        stride = strides.each[axes.count - 1] if has_long_runs else strides.flat
        if plan.strands > 1 and joins_last_two(strides, axes):
            stride = strides.each[axes.count - 1]
        repeats = stride == 0 and (role in (ELEMENT_INPUT, ROW_INPUT) or axes.total == 1)
        if not repeats and not (
            stride == item and operand.type == plan.executors[plan.precision].type
            and operand.aligned and not operand.swapped
        ):
            return False
    return not plan.in_place


cdef inline Py_ssize_t whole_steps(Py_ssize_t count, Py_ssize_t width) noexcept:
    return max(count & -width, width)


cdef void size_map(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t elements = (
        (STREAMING_BYTES if sizes.direct else STAGING_BYTES // 2) // sizes.item
    )
    plan.piece = sizes.length if plan.maps_by_lines else 1
    plan.tile_rows = max(elements // plan.piece, FEWEST_LINES)
    if plan.maps_by_lines and plan.program.total_count:
        plan.tile_rows = min(plan.tile_rows, MOST_LINES)


cdef void size_rows(Plan* plan, Sizes sizes) noexcept:
    cdef const Program* program = plan.program
    cdef Py_ssize_t elements = STAGING_BYTES // sizes.item
    cdef Py_ssize_t unit = sizes.woven_rows
    if sizes.direct:
        elements = STREAMING_BYTES // sizes.item if program.sweep_count == 1 else 2 * elements
    cdef Py_ssize_t rows = min(elements // max(sizes.length, 1), MOST_ROWS, sizes.rows)
    cdef bint is_one_piece = rows >= unit or (
        (program.keeps_values or plan.in_place or (program.sweep_count > 1 and not sizes.direct))
        and unit * sizes.length * sizes.item <= KEPT_ROW_BYTES
    )
    cdef bint are_few_and_long = sizes.rows < MOST_LINES and sizes.length * sizes.item >= STREAM_BYTES
    plan.ways_across_rows = rows >= FEWEST_INTERLEAVED_ROWS and not are_few_and_long and (
        program.sweep_count == 1 or sizes.length <= LONGEST_INTERLEAVED_ROW * sizes.width
    )
    if plan.ways_across_rows and unit == 1 and rows < sizes.rows:
        unit = sizes.width if rows >= 2 * sizes.width else 4
    plan.tile_rows = max(rows // unit, 1) * unit
    if is_one_piece:
        plan.piece = sizes.length
    elif sizes.direct and not program.keeps_values:
        plan.piece = STREAMING_BYTES // sizes.item
    else:
        plan.piece = whole_steps(elements // plan.tile_rows, sizes.width)


cdef void size_columns(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t row_bytes = max(sizes.length, 1) * sizes.item
    cdef Py_ssize_t strip = min(COLUMN_BYTES // sizes.item, sizes.rows)
    if plan.strands > 1:
        strip = plan.strands * innermost_size(&plan.across)
    elif sizes.woven_rows or sizes.length <= STRIDED_TURN:
        plan.tile_rows = whole_steps(STAGING_BYTES // row_bytes, sizes.width)
        plan.piece = sizes.length
        return
    # Wide strips read faster. Narrow ones stay in cache, which spares copying or computing again.
    cdef bint repeats_work = (
        plan.program.keeps_values or (plan.program.sweep_count > 1 and not sizes.direct)
    )
    if repeats_work and plan.strands == 1 and row_bytes * 2 * sizes.width <= KEPT_ROW_BYTES:
        plan.tile_rows = min(strip, whole_steps(KEPT_ROW_BYTES // 4 // row_bytes, 2 * sizes.width))
        plan.piece = sizes.length
    else:
        plan.tile_rows = strip
        if sizes.direct and not plan.program.keeps_values:
            plan.piece = whole_steps(STREAMING_BYTES // (strip * sizes.item), SHORT_BLOCK)
        else:
            staged = STAGING_BYTES * (4 if sizes.direct else 1)
            plan.piece = whole_steps(staged // (strip * sizes.item), STRIDED_TURN)
    # Short turns cost a narrow matrix more than they save, unless it waits on memory.
    cdef bint waits = footprint_of(plan, sizes) > CACHE_BYTES / 2
    if waits or (plan.strands == 1 and (plan.tile_rows < sizes.rows or strip > 4 * sizes.width)):
        plan.turn = STRIDED_TURN


cdef Py_ssize_t task_count(double work) noexcept:
    """More for more work, so that threads stay balanced, yet ever larger ones."""
    cdef double most = work / TASK_WORK
    if most < 2:
        return 1
    return 2 * <Py_ssize_t>min(sqrt(most / 2), MAX_TASKS // 2)


cdef void divide_work(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t tasks = task_count(plan.work)
    cdef Py_ssize_t tiles = divide_up(sizes.rows, plan.tile_rows)
    cdef Py_ssize_t unit = sizes.width if plan.lanes_across_rows else max(sizes.woven_rows, 1)
    cdef Py_ssize_t chunks = 1
    cdef const Executor* executor = plan.executors[plan.precision]
    plan.chunks, plan.tasks, plan.task_rows = 1, 1, sizes.rows
    if tasks == 1:
        return
    if plan.ways_across_rows and unit == 1:
        unit = executor.lanes if sizes.rows >= MOST_LINES * tasks else executor.most_ways
    cdef bint is_too_narrow_to_share = (
        plan.lanes_across_rows and sizes.rows <= FEWEST_LINES * sizes.width and sizes.direct
        and not plan.program.keeps_values
    )
    if plan.program.sweep_count and tiles < FEW_TILES and (
        plan.piece < sizes.length or is_too_narrow_to_share
    ):
        chunks = min(
            task_count(plan.work / tiles / plan.program.sweep_count), sizes.length // SHORTEST_CHUNK
        )
    if chunks > 1 and (tiles == 1 or chunks > tiles + 1):
        plan.chunk_length = round_up(
            divide_up(sizes.length, chunks & -2),
            STRIDED_TURN if plan.lanes_across_rows else SHORTEST_CHUNK,
        )
        plan.chunks = divide_up(sizes.length, plan.chunk_length)
        return
    if plan.turn < SHORT_BLOCK and tiles > 1:  # strips stay wide
        tasks = min(tasks, round_up(tiles, 2))
    if tiles >= FEW_TILES * tasks or plan.strands > 1:
        unit = plan.tile_rows
    plan.task_rows = round_up(divide_up(sizes.rows, tasks), unit)
    plan.tasks = divide_up(sizes.rows, plan.task_rows)
    tiles = divide_up(plan.task_rows, plan.tile_rows)
    plan.tile_rows = min(plan.tile_rows, round_up(divide_up(plan.task_rows, tiles), unit))


cdef double footprint_of(const Plan* plan, Sizes sizes) noexcept:
    """Roughly the bytes that the call reads and writes."""
    cdef double elements = 0
    cdef const Operand* operand
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        if operand.type != OM_POSITION:
            elements += (
                <double>(sizes.rows if operand.across.flat else 1)
                * (sizes.length if operand.along.flat else 1)
            )
    return elements * sizes.item


cdef void choose_memory_habits(Plan* plan, Sizes sizes) noexcept:
    cdef int sweeps = plan.program.sweep_count
    cdef double footprint = footprint_of(plan, sizes)
    cdef Py_ssize_t lanes = sizes.rows if plan.lanes_across_rows else sizes.length
    cdef bint writes = False
    for slot in range(plan.program.operand_count):
        writes |= plan.program.slots[slot].role == (ELEMENT_OUTPUT if sweeps else ROW_OUTPUT)
    # A costly sweep cannot run far enough ahead to overlap its own misses, and no prefetcher
    # follows it down the columns.
    plan.prefetches_turns = (
        plan.lanes_across_rows and plan.piece < sizes.length and plan.program.keeps_values
    )
    plan.prefetches = footprint > CACHE_BYTES / 2 and (
        plan.piece == sizes.length or plan.prefetches_turns
    )
    plan.reads_in_streams = (
        footprint > CORE_CACHE_BYTES / 16 and sizes.direct
        and (plan.piece if sweeps else plan.piece * plan.tile_rows) * sizes.item >= STREAM_BYTES
    )
    # A costly map's stores hide behind its arithmetic, unlike the bursts of a row op's last sweep.
    cdef bint hides_stores = sweeps == 0 and plan.program.row_cost > LIGHT_MAP
    plan.bypasses_cache = (
        writes and not plan.in_place and not plan.ways_across_rows and plan.keeper == NO_KEEPER
        and footprint > CACHE_BYTES * (2 if hides_stores else 0.8)
        and (sweeps == 0 or (sizes.direct and lanes % sizes.width == 0))
    )


cdef inline Py_ssize_t innermost(const Axes* axes, const Strides* strides) noexcept:
    return labs(strides.each[axes.count - 1])


cdef Py_ssize_t woven_rows(const Plan* plan, Sizes sizes, const Operand* leader) noexcept:
    if sizes.rows == 1 or (
        innermost(&plan.along, &leader.along) <= innermost(&plan.across, &leader.across)
    ):
        return 1
    return innermost_size(&plan.across) if innermost_size(&plan.across) < sizes.width else 0


cdef bint suits_lanes_across_rows(const Plan* plan, Sizes sizes) noexcept:
    """Each sweep along a row costs a little at its end, which a short row cannot make up for.

    Transposing it once is cheaper, and more so where woven rows need copying either way.
    """
    cdef Py_ssize_t sweeps = min(plan.program.sweep_count, 3)
    cdef Py_ssize_t short_row = plan.executors[plan.precision].lanes * (4 + 5 * sweeps) // 4
    if sizes.woven_rows > 1:
        short_row = SHORT_WOVEN_ROW * (1 + sweeps)
    return sizes.woven_rows == 0 or (2 * sizes.rows >= sizes.width and sizes.length < short_row)


cdef int keeper_for(const Plan* plan, Sizes sizes) noexcept:
    """An output that can hold the kernel's one element value until the last sweep fills it."""
    cdef int values = 0, keeper = NO_KEEPER
    for slot in range(plan.program.slot_count):
        values += plan.program.slots[slot].role == ELEMENT_VALUE
        if plan.program.slots[slot].role == ELEMENT_OUTPUT:
            keeper = slot
    if values != 1 or keeper == NO_KEEPER or plan.known or plan.pauses:
        return NO_KEEPER
    return keeper if plan.operands[keeper].type == plan.executors[plan.precision].type else NO_KEEPER


cdef void schedule(Plan* plan, int leader) noexcept:
    cdef const Program* program = plan.program
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef Sizes sizes
    sizes.item = 4 << plan.precision
    sizes.width = (
        executor.lanes * min(max(program.sweep_ways, program.row_ways), executor.most_ways)
    )
    plan.maps_by_lines = (
        program.sweep_count == 0 and plan.along.total == 1 and plan.across.count > 1
        and sizes.width <= innermost_size(&plan.across) <= LONGEST_LINE
    )
    if plan.maps_by_lines:
        move_innermost_axis(plan, program.operand_count)
    sizes.rows, sizes.length = plan.across.total, plan.along.total
    sizes.woven_rows = woven_rows(plan, sizes, &plan.operands[leader])
    plan.strands, plan.last_line_rows = strands_for(plan, sizes, &plan.operands[leader]), 0
    if plan.strands > 1:
        wrap_lines(plan)
        sizes.rows, sizes.length, sizes.woven_rows = plan.across.total, plan.along.total, 0
    plan.lanes_across_rows = (
        suits_lanes_across_rows(plan, sizes) if program.sweep_count else not plan.maps_by_lines
    )
    plan.turn, plan.ways_across_rows = SHORT_BLOCK, False
    sizes.direct = needs_no_copies(plan, not plan.lanes_across_rows, sizes.item)
    plan.maps_without_copies = (
        program.sweep_count == 0 and sizes.direct and plan.across.count == plan.along.total == 1
    )
    if program.sweep_count == 0:
        size_map(plan, sizes)
    elif plan.lanes_across_rows:
        size_columns(plan, sizes)
    else:
        size_rows(plan, sizes)
    plan.tile_rows = min(plan.tile_rows, sizes.rows)
    plan.piece = max(min(plan.piece, sizes.length - (plan.last_line_rows > 0)), 1)

    cdef Py_ssize_t row_run = innermost_size(&plan.across)
    cdef Py_ssize_t element_run = innermost_size(&plan.along)
    plan.cut_rows = plan.across.count > 1 and row_run * sizes.length >= LONG_RUN and (
        row_run >= sizes.width or (sizes.woven_rows == 1 and not plan.lanes_across_rows)
    )
    plan.cut_pieces = plan.last_line_rows > 0 or (
        plan.along.count > 1 and plan.piece < sizes.length and element_run >= LONG_RUN
    )
    plan.work = <double>sizes.length * program.element_cost + program.row_cost * (
        sizes.length if plan.maps_by_lines else 1
    )
    plan.work *= <double>sizes.rows / executor.lanes
    plan.keeper = keeper_for(plan, sizes) if plan.piece < sizes.length else NO_KEEPER
    divide_work(plan, sizes)
    choose_memory_habits(plan, sizes)
