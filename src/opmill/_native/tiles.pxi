# How many rows a tile has, and how long a piece of them is taken at once.

cdef enum:
    STAGING_BYTES = 32768  # one buffer of a copied tile
    STREAMING_BYTES = 1048576  # a tile that is read once and in place
    FOLDED_BYTES = 2097152  # or rows that are only folded: each new tile restarts their streams
    RUNS_BYTES = 131072  # one run of each row of a tile
    KEPT_ROW_BYTES = 524288  # the most that one buffer holds to spare a row's recomputation
    COLUMN_BYTES = 8192  # how wide a strip of columns is
    STREAMED_COLUMN_BYTES = 32768  # or one that is read once, from beyond the core's caches
    CACHED_COLUMN_BYTES = 1024  # or at least, if it is narrowed to stay in the last-level cache
    TURN_BYTES = 16384  # the lines of columns that are taken at once
    STREAMED_TURN_BYTES = 10240  # or folded straight from memory, which likes a shorter lead
    SLICE_BYTES = 6144  # each operand's part of the nearest cache
    ROW_VALUE_BYTES = 16384  # one value for each row of a tile that goes in slices
    FEWEST_INTERLEAVED_ROWS = 16
    FEWEST_LINES = 8  # enough to share each cache line of a transposed operand
    MOST_LINES = 128  # whose partial results stay in the nearest cache
    MANY_ROWS = 128  # so many that a few more in one task, or run twice, cost little
    MOST_ROWS = 4096
    MOST_FOLDED_ROWS = 16384  # for a lone fold, which needs little scratch memory for each
    PAGE_BYTES = 4096
    STRIDED_TURN = 8  # as many far-apart streams as prefetchers follow well
    WIDE_STEP_BYTES = 256  # a lone sweep of whole lines, in such steps, does best with half as many

# A tile that is swept several times in place stays in the second-level cache, beside the next one.
cdef Py_ssize_t SWEPT_BYTES = 131072 if cache_bytes(2) >= 1 << 20 else 65536
# If the next is not prefetched, this one takes its room.
cdef Py_ssize_t SWEPT_ALONE_BYTES = 262144 if cache_bytes(2) >= 1 << 19 else 131072
# A tile of short rows has many stages to set up, and often a copy beside it.
cdef Py_ssize_t SHORT_ROWS_BYTES = SWEPT_BYTES // 2


cdef inline Py_ssize_t whole_steps(Py_ssize_t count, Py_ssize_t width) noexcept:
    return max(count & -width, width)


cdef void size_map(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t elements = (
        (STREAMING_BYTES if sizes.direct else STAGING_BYTES // 2) // sizes.item
    )
    plan.piece = sizes.length if plan.maps_by_lines else 1
    plan.tile_rows = max(elements // plan.piece, FEWEST_LINES)
    if plan.period:
        plan.tile_rows -= plan.tile_rows % plan.period
    if plan.maps_by_lines and plan.program.total_count:
        plan.tile_rows = min(plan.tile_rows, MOST_LINES)


cdef inline bint affords_interleaving(const Plan* plan, Sizes sizes) noexcept:
    """For each way to sweep a long row of its own takes registers, which come with the widest
    vectors. Beyond the cache it spoils the prefetching of the next tile.
    """
    return sizes.vector_bytes == CACHE_LINE and footprint_of(plan, sizes) <= CACHE_BYTES


cdef bint gains_by_folding_light_rows(const Plan* plan, Sizes sizes, Py_ssize_t tile_rows) noexcept:
    """Ending a row is much of the work of several light folds. The sweep that writes has none."""
    cdef const Program* program = plan.program
    return (
        program.has_light_sweeps and program.most_folds > 1 and sweeps_to_run(program) > 1
        and sizes.direct and affords_interleaving(plan, sizes) and sizes.length > 8 * sizes.width
        and sizes.rows >= FEWEST_INTERLEAVED_ROWS and tile_rows >= FEWEST_INTERLEAVED_ROWS // 2
    )


cdef bint gains_by_folding_distant_rows(
    const Plan* plan, Sizes sizes, Py_ssize_t tile_rows
) noexcept:
    """Where nothing prefetches for the first of several sweeps, it wants several streams."""
    return (
        PREFERS_PLAIN_ACCESS and sizes.direct and sizes.length >= sizes.width
        and footprint_of(plan, sizes) > CORE_CACHE_BYTES
        and tile_rows >= (4 if waits_on_memory(plan, sizes) else FEWEST_INTERLEAVED_ROWS)
    )


cdef bint gains_by_reading_shared_rows_together(
    const Plan* plan, Sizes sizes, Py_ssize_t tile_rows
) noexcept:
    """A scale or bias may leave the nearest cache between one row and the next. Ways with rows of
    their own fetch it once for them all, but part each output into several streams.
    """
    cdef int shared = 0
    cdef const Operand* operand
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        if plan.program.slots[slot].role == ELEMENT_INPUT and operand.along.flat:
            shared += operand.across.flat == 0
    return (
        PREFERS_PLAIN_ACCESS and sizes.direct and shared > count_outputs(plan)
        and tile_rows >= 4 and sizes.rows >= MANY_ROWS // 2
        and not should_bypass_cache(plan, sizes, footprint_of(plan, sizes))
    )


cdef bint would_write_too_many_streams(const Plan* plan, Sizes sizes) noexcept:
    """Memory takes one output's interleaved rows well, but not two."""
    return (
        count_outputs(plan) > 1 and sizes.direct and sizes.length >= sizes.width
        and footprint_of(plan, sizes) > CACHE_BYTES
    )


cdef Py_ssize_t swept_bytes(const Plan* plan, Sizes sizes) noexcept:
    return SWEPT_BYTES if gains_by_prefetching(plan, sizes) else SWEPT_ALONE_BYTES


cdef bint suits_runs(const Plan* plan, Sizes sizes) noexcept:
    """Whether rows lie in runs, like the channels of a batch of images, that need no copying."""
    cdef Py_ssize_t run = innermost_size(&plan.along), sweeps = sweeps_to_run(plan.program)
    cdef Py_ssize_t shortest = sizes.width
    if sizes.rows >= FEWEST_INTERLEAVED_ROWS and sweeps == 1:  # each way then has a row of its own
        shortest = plan.executors[plan.precision].lanes
    return (
        plan.along.count > 1 and sizes.woven_rows == 1 and shortest <= run
        and run * sizes.item <= STREAMING_BYTES
        and sizes.rows * run >= LONG_RUN * sweeps * sweeps
        and not plan.program.keeps_values and needs_no_copies(plan, True, sizes.item, True)
    )


cdef void size_runs(Plan* plan, Sizes sizes) noexcept:
    """A piece is one run, of so many rows that setting it up costs little."""
    plan.piece = innermost_size(&plan.along)
    plan.tile_rows = max(RUNS_BYTES // (plan.piece * sizes.item), 1)
    plan.ways_across_rows = plan.folds_across_rows = (
        min(plan.tile_rows, sizes.rows) >= FEWEST_INTERLEAVED_ROWS
    )


cdef void size_rows(Plan* plan, Sizes sizes) noexcept:
    cdef const Program* program = plan.program
    cdef Py_ssize_t elements = STAGING_BYTES // sizes.item
    cdef Py_ssize_t unit = sizes.woven_rows, most_rows = MOST_ROWS
    cdef bint is_read_once = sweeps_to_run(program) <= 1
    if sizes.direct and only_folds(program):
        elements = FOLDED_BYTES // sizes.item
        most_rows = MOST_FOLDED_ROWS if program.most_folds == 1 else MOST_ROWS
    elif sizes.direct:
        elements = (STREAMING_BYTES if is_read_once else swept_bytes(plan, sizes)) // sizes.item
    elif not is_read_once:
        elements = SWEPT_BYTES // sizes.item
    plan.runs_sums = (
        plan.sums_whole_rows and program.running_sum_count > 0
        and sizes.length >= FEWEST_RUNNING_STEPS * sizes.width
    )
    if plan.runs_sums:  # a tile's rows are added plainly
        elements = min(SWEPT_ALONE_BYTES // 2 // sizes.item, SHORT_BLOCK * sizes.length)
    cdef Py_ssize_t rows = min(elements // max(sizes.length, 1), most_rows, sizes.rows)
    cdef bint is_one_piece = rows >= unit or (
        (program.keeps_values or plan.in_place or (program.sweep_count > 1 and not sizes.direct))
        and unit * sizes.length * sizes.item <= KEPT_ROW_BYTES
    )
    cdef bint are_few_and_long = (
        sizes.rows < MANY_ROWS and sizes.length * sizes.item >= STREAM_BYTES
    )
    cdef bint only_folds_gain = gains_by_folding_light_rows(plan, sizes, rows)
    cdef int interleaved_steps = 32 if affords_interleaving(plan, sizes) else 12
    cdef bint suits_interleaving = (
        rows >= FEWEST_INTERLEAVED_ROWS and not (are_few_and_long or only_folds_gain)
        and (is_read_once or sizes.length <= interleaved_steps * sizes.width)
    )
    cdef bint keeps_to_one_row = (
        plan.runs_sums or would_write_too_many_streams(plan, sizes)
        or (count_outputs(plan) and would_bypass_between_ends(plan, sizes))
    )
    plan.ways_across_rows = (
        suits_interleaving or gains_by_reading_shared_rows_together(plan, sizes, rows)
    ) and not keeps_to_one_row
    plan.folds_across_rows = plan.ways_across_rows or (
        not are_few_and_long
        and (only_folds_gain or gains_by_folding_distant_rows(plan, sizes, rows))
    )
    if would_read_too_many_streams(plan, sizes) or reads_cached_rows_in_order(plan, sizes):
        plan.ways_across_rows = plan.folds_across_rows = False
    if plan.folds_across_rows and unit == 1 and rows < sizes.rows:
        unit = sizes.width if rows >= 2 * sizes.width else 4
    plan.tile_rows = max(rows // unit, 1) * unit
    if is_one_piece:
        plan.piece = sizes.length
    elif sizes.direct and not program.keeps_values:
        plan.piece = STREAMING_BYTES // sizes.item
    else:
        plan.piece = whole_steps(elements // plan.tile_rows, sizes.width)


cdef bint suits_slices(const Plan* plan, Sizes sizes) noexcept:
    """Whether one sweep or a chain does the work, on packed rows of reals."""
    cdef const Program* program = plan.program
    cdef const Executor* executor = plan.executors[plan.precision]
    cdef const Operand* operand
    for slot in range(program.operand_count):
        operand = &plan.operands[slot]
        if is_sliced(plan, slot) and not (
            operand.type == executor.type and not operand.swapped
            and operand.along.flat == sizes.item
            and operand.across.flat == sizes.length * sizes.item
        ):
            return False
    return (
        (plan.chains or (sweeps_to_run(program) <= 1 and not program.keeps_values))
        and is_sliced(plan, plan.leader) and 1 < sizes.length <= executor.longest_packed_row
        and not plan.in_place and not plan.summed
    )


cdef Py_ssize_t narrowest_kept_strip(Sizes sizes, Py_ssize_t row_bytes) noexcept:
    """Two steps read quicker than one. On Zen 5 they do not once they crowd the core's cache, if
    there are enough strips to share.
    """
    cdef bint is_crowded = 2 * sizes.width * row_bytes > KEPT_ROW_BYTES
    if not FOLLOWS_DISTANT_LINES and is_crowded and sizes.rows > NARROW_STEPS * sizes.width:
        return sizes.width
    return 2 * sizes.width


cdef Py_ssize_t kept_strip(const Plan* plan, Sizes sizes, Py_ssize_t row_bytes) noexcept:
    """Up to Zen 3, three operands' strips and their next ones would overfill the core's cache."""
    cdef Py_ssize_t strip = whole_steps(
        KEPT_ROW_BYTES // 4 // row_bytes, narrowest_kept_strip(sizes, row_bytes)
    )
    cdef Py_ssize_t narrow = whole_steps(SHORT_ROWS_BYTES // row_bytes, 2 * sizes.width)
    if (
        PREFERS_PLAIN_ACCESS and keeps_strips_of_several_arrays(plan, sizes)
        and gains_by_prefetching(plan, sizes)
    ):
        return min(strip, max(narrow, NARROW_STEPS * sizes.width))
    return strip


cdef Py_ssize_t largest_kept_strip(const Plan* plan, Sizes sizes) noexcept:
    """Up to Zen 3, an output keeps a value better than a strip that outgrows the core's cache.
    On Zen 5 the strip still does better, if there are enough of them to share.
    """
    if not sizes.direct or keeper_for(plan, sizes) == NO_SLOT:
        return KEPT_ROW_BYTES
    if not FOLLOWS_DISTANT_LINES and sizes.rows > 4 * NARROW_STEPS * sizes.width:
        return KEPT_ROW_BYTES * 2
    return KEPT_ROW_BYTES // 4 if PREFERS_PLAIN_ACCESS else KEPT_ROW_BYTES


cdef bint gains_by_cached_strips(const Plan* plan, Sizes sizes) noexcept:
    """Whether later sweeps can find a narrow strip in the last-level cache. Zen 5's first sweep is
    led through it.
    """
    cdef double column_bytes = footprint_of(plan, sizes) / sizes.rows
    return (
        not FOLLOWS_DISTANT_LINES and waits_on_memory(plan, sizes)
        and column_bytes * (CACHED_COLUMN_BYTES // sizes.item) <= CACHE_BYTES / 3
    )


cdef Py_ssize_t cached_strip(const Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t fitting = <Py_ssize_t>(sizes.rows * CACHE_BYTES / 8 / footprint_of(plan, sizes))
    return whole_steps(max(fitting, CACHED_COLUMN_BYTES // sizes.item), sizes.width)


cdef inline Py_ssize_t count_columns(const Plan* plan, Sizes sizes) noexcept:
    return innermost_size(&plan.across) if plan.cut_rows else sizes.rows


cdef void size_short_columns(Plan* plan, Sizes sizes, Py_ssize_t row_bytes) noexcept:
    cdef Py_ssize_t rows = SHORT_ROWS_BYTES // row_bytes
    if suits_slices(plan, sizes):
        plan.slice_rows = whole_steps(SLICE_BYTES // row_bytes, sizes.width)
        if sweeps_to_run(plan.program) <= 1:
            rows = ROW_VALUE_BYTES // sizes.item
    plan.tile_rows, plan.piece = whole_steps(rows, sizes.width), sizes.length


cdef void size_columns(Plan* plan, Sizes sizes) noexcept:
    cdef Py_ssize_t row_bytes = max(sizes.length, 1) * sizes.item
    cdef Py_ssize_t columns = count_columns(plan, sizes)
    cdef Py_ssize_t strip = min(COLUMN_BYTES // sizes.item, columns)
    if streams_once(plan, sizes):
        strip = min(STREAMED_COLUMN_BYTES // sizes.item, columns)
    elif gains_by_cached_strips(plan, sizes):
        strip = min(strip, cached_strip(plan, sizes))
    if plan.line_rows:
        strip = plan.line_rows
    elif plan.chains or sizes.woven_rows or sizes.length <= STRIDED_TURN:
        size_short_columns(plan, sizes, row_bytes)
        return
    # Wide strips read faster. Narrow ones stay in cache, which spares copying or computing again.
    cdef bint repeats_work = (
        plan.program.keeps_values or (plan.program.sweep_count > 1 and not sizes.direct)
    )
    if repeats_work and not plan.line_rows and (
        row_bytes * narrowest_kept_strip(sizes, row_bytes) <= largest_kept_strip(plan, sizes)
    ):
        plan.tile_rows = min(strip, kept_strip(plan, sizes, row_bytes))
        plan.piece = sizes.length
    else:
        plan.tile_rows = strip
        if sizes.direct and not plan.program.keeps_values:
            plan.piece = whole_steps(STREAMING_BYTES // (strip * sizes.item), SHORT_BLOCK)
        else:
            staged = STAGING_BYTES * (4 if sizes.direct else 1)
            plan.piece = whole_steps(staged // (strip * sizes.item), STRIDED_TURN)
    if FOLLOWS_DISTANT_LINES:
        plan.turn = distant_turn(plan, sizes, strip, columns)
    elif leads_lone_sweep(plan, sizes) or prefetches_for_first_sweep(plan, sizes):
        plan.turn = led_turn(plan, sizes, strip, columns)
    else:
        plan.turn = unled_turn(plan, sizes)


cdef bint crowds_nearest_cache(const Plan* plan, Sizes sizes, Py_ssize_t strip) noexcept:
    """Lines of whole pages share a set, where a full turn leaves the folds no place.
    The folds of long lines do not stay in that cache anyway.
    """
    cdef Py_ssize_t line = plan.operands[plan.leader].along.flat
    return (
        PREFERS_PLAIN_ACCESS and only_folds(plan.program) and streams_once(plan, sizes)
        and line % PAGE_BYTES == 0 and line == strip * sizes.item <= COLUMN_BYTES
    )


cdef Py_ssize_t distant_turn(
    const Plan* plan, Sizes sizes, Py_ssize_t strip, Py_ssize_t columns
) noexcept:
    """Short turns cost a narrow matrix more than they save, unless it waits on memory.
    Up to Zen 3, they also slow the narrow strips that keep costly values.
    """
    cdef bint waits = waits_on_memory(plan, sizes)
    cdef bint keeps_strips = plan.program.keeps_values and plan.piece == sizes.length
    if PREFERS_PLAIN_ACCESS and keeps_strips and not waits:
        return SHORT_BLOCK
    if crowds_nearest_cache(plan, sizes, strip) or (
        waits and sweeps_to_run(plan.program) == 1 and sizes.width * sizes.item >= WIDE_STEP_BYTES
        and 4 * sizes.width < columns <= min(plan.tile_rows, COLUMN_BYTES // sizes.item)
    ):
        return STRIDED_TURN // 2
    if waits or streams_once(plan, sizes) or (
        not plan.line_rows and (plan.tile_rows < columns or strip > 4 * sizes.width)
    ):
        return STRIDED_TURN
    return SHORT_BLOCK


cdef Py_ssize_t unled_turn(const Plan* plan, Sizes sizes) noexcept:
    """Lines of whole half pages share two sets of the nearest cache."""
    if plan.operands[plan.leader].along.flat % (PAGE_BYTES // 2) == 0:
        return STRIDED_TURN
    return SHORT_BLOCK // 2 if waits_on_memory(plan, sizes) else SHORT_BLOCK


cdef Py_ssize_t led_turn(
    const Plan* plan, Sizes sizes, Py_ssize_t strip, Py_ssize_t columns
) noexcept:
    """A turn of whole lines should fit in the nearest cache, beside the one being prefetched.
    But later sweeps have more folds and row values to load at the start of each.
    """
    cdef bint is_lone = leads_lone_sweep(plan, sizes)
    if plan.tile_rows < columns:
        return STRIDED_TURN if is_lone else 2 * STRIDED_TURN
    cdef Py_ssize_t turn = SHORT_BLOCK, fewest = STRIDED_TURN // 2 if is_lone else 2 * STRIDED_TURN
    cdef Py_ssize_t most_bytes = TURN_BYTES
    if only_folds(plan.program) and footprint_of(plan, sizes) > 2 * CACHE_BYTES:
        fewest, most_bytes = 2, STREAMED_TURN_BYTES
    while turn > fewest and turn * strip * sizes.item > most_bytes:
        turn //= 2
    return turn


cdef int keeper_for(const Plan* plan, Sizes sizes) noexcept:
    """An output that can hold the kernel's one element value until the last sweep fills it."""
    cdef int values = 0, keeper = NO_SLOT
    for slot in range(plan.program.slot_count):
        values += plan.program.slots[slot].role == ELEMENT_VALUE
        if plan.program.slots[slot].role == ELEMENT_OUTPUT and not is_summed(plan, slot):
            keeper = slot
    if values != 1 or keeper == NO_SLOT or plan.known or plan.pauses:
        return NO_SLOT
    cdef bint is_real = plan.operands[keeper].type == plan.executors[plan.precision].type
    return keeper if is_real else NO_SLOT
