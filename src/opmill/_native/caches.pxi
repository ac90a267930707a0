# When a call prefetches, or reads in several streams.

cdef enum:
    STREAM_BYTES = 16384  # a run that is worth reading in four parts, of a page each
    MOST_STREAMS = 12  # that one sweep down columns does best with, up to Zen 3
    MOST_PARTED_INPUTS = 4  # likewise along rows, where each is a stream for every way
    ORDERED_ROW_BYTES = 3072  # beside which a row's end costs little
    QUICK_ROW_BYTES = 512  # or that of a quick fold
    QUICK_FOLD = 5  # in vector instructions, for each array that it reads
    LIGHT_MAP = 24  # in vector instructions
    TURN_LEAD = 12288  # in bytes, as are those of one line
    SHORTEST_LEAD = 512
    LONGEST_LEAD = 2048
    STACK_LEAD = 8192
    MOST_LED_LINES = 512

# A processor with a larger last-level cache than this shares it among many cores.
cdef double CACHE_BYTES = 0.9 * min(cache_bytes(3) if cache_bytes(3) > 0 else 1 << 25, 1 << 25)
cdef double CORE_CACHE_BYTES = 1 << 20
cdef bint FOLLOWS_DISTANT_LINES = not om_needs_leading
cdef bint PREFERS_ONE_STREAM = om_is_amd() and om_has_avx512()  # from Zen 4 on
cdef bint PREFERS_PLAIN_ACCESS = om_is_amd() and not om_has_avx512()  # up to Zen 3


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


cdef int count_outputs(const Plan* plan) noexcept:
    cdef Role role = role_of_whole_outputs(plan.program)
    cdef int count = 0
    for slot in range(plan.program.operand_count):
        count += plan.program.slots[slot].role == role
    return count


cdef inline bint waits_on_memory(const Plan* plan, Sizes sizes) noexcept:
    return footprint_of(plan, sizes) > CACHE_BYTES / 2


cdef inline double count_whole_arrays(const Plan* plan, Sizes sizes) noexcept:
    return footprint_of(plan, sizes) / (<double>sizes.rows * max(sizes.length, 1) * sizes.item)


cdef inline bint must_spare_streams(const Plan* plan, Sizes sizes) noexcept:
    return PREFERS_PLAIN_ACCESS and waits_on_memory(plan, sizes)


cdef int most_streams_for(const Plan* plan, Sizes sizes) noexcept:
    """Shorter turns cost a narrow strip more."""
    if not must_spare_streams(plan, sizes):
        return 0
    return MOST_STREAMS * (1 if plan.tile_rows > NARROW_STEPS * sizes.width else 2)


cdef bint would_read_too_many_streams(const Plan* plan, Sizes sizes) noexcept:
    """If its ways took distant rows, or distant parts of one."""
    return (
        must_spare_streams(plan, sizes) and sizes.direct and sizes.length >= sizes.width
        and count_whole_arrays(plan, sizes) - count_outputs(plan) >= MOST_PARTED_INPUTS + 1
    )


cdef inline bint ends_rows_quickly(const Plan* plan, Sizes sizes) noexcept:
    return plan.program.has_quick_fold and (
        plan.program.element_cost <= QUICK_FOLD * count_whole_arrays(plan, sizes)
    )


cdef bint reads_cached_rows_in_order(const Plan* plan, Sizes sizes) noexcept:
    """Zen 5 reads its last-level cache best in one stream, though not its memory."""
    cdef Py_ssize_t least = QUICK_ROW_BYTES if ends_rows_quickly(plan, sizes) else ORDERED_ROW_BYTES
    return (
        not FOLLOWS_DISTANT_LINES and only_folds(plan.program) and streams_once(plan, sizes)
        and footprint_of(plan, sizes) <= CACHE_BYTES and sizes.length * sizes.item >= least
    )


cdef bint streams_once(const Plan* plan, Sizes sizes) noexcept:
    """Whether one sweep does the work, in place, on more data than the cores' own caches hold."""
    return (
        sweeps_to_run(plan.program) == 1 and sizes.direct
        and footprint_of(plan, sizes) > 2 * CORE_CACHE_BYTES
    )


cdef bint keeps_strips_of_several_arrays(const Plan* plan, Sizes sizes) noexcept:
    """Three or more, as in a gradient. No prefetcher of the processor's follows such strips."""
    return (
        plan.lanes_across_rows and plan.program.keeps_values and sizes.direct
        and count_whole_arrays(plan, sizes) >= 3
    )


cdef bint keeps_up_with_light_rows(const Plan* plan, Sizes sizes) noexcept:
    """Zen 5 does, along one or two arrays, with no help from the later sweeps."""
    return (
        not FOLLOWS_DISTANT_LINES and plan.program.has_light_sweeps
        and not plan.lanes_across_rows and count_whole_arrays(plan, sizes) < 3
    )


cdef bint waits_on_transposes(const Plan* plan, Sizes sizes) noexcept:
    """On Zen 5, light sweeps end too soon to hide the misses of copying rows in and out."""
    return (
        not FOLLOWS_DISTANT_LINES and sizes.vector_bytes == CACHE_LINE
        and plan.program.has_light_sweeps and sizes.woven_rows == plan.along.count == 1
        and count_outputs(plan) > 0 and footprint_of(plan, sizes) > 2 * CORE_CACHE_BYTES
    )


cdef bint gains_by_prefetching(const Plan* plan, Sizes sizes) noexcept:
    """Whether later sweeps should fetch what the first will read next."""
    if PREFERS_PLAIN_ACCESS and not keeps_strips_of_several_arrays(plan, sizes):
        return not plan.program.has_light_sweeps and footprint_of(plan, sizes) > CACHE_BYTES
    return waits_on_memory(plan, sizes) and not keeps_up_with_light_rows(plan, sizes)


cdef bint leads_lone_sweep(const Plan* plan, Sizes sizes) noexcept:
    """Whether the only sweep down long columns should prefetch its own next turn.
    The processor follows lines of several pages by itself.
    """
    cdef Py_ssize_t longest = COLUMN_BYTES if waits_on_memory(plan, sizes) else PAGE_BYTES
    return (
        not FOLLOWS_DISTANT_LINES and streams_once(plan, sizes)
        and plan.lanes_across_rows and not plan.stack_rows and sizes.length > STRIDED_TURN
        and (plan.line_rows or count_columns(plan, sizes) * sizes.item <= longest)
    )


cdef inline bint prefetches_for_first_sweep(const Plan* plan, Sizes sizes) noexcept:
    return gains_by_prefetching(plan, sizes) and sweeps_to_run(plan.program) > 1


cdef bint gains_by_reading_ahead(const Plan* plan, Sizes sizes, double footprint) noexcept:
    """Zen 5's own prefetchers keep too short a lead, unless a map's stores set its pace, or it
    reads several arrays from the last-level cache.
    """
    cdef bint is_map = plan.program.sweep_count == 0
    cdef double least = 2 * CORE_CACHE_BYTES
    if is_map and count_outputs(plan):
        least = 2 * CACHE_BYTES
    elif is_map and sizes.direct and count_whole_arrays(plan, sizes) >= 2:
        least = CACHE_BYTES / 2
    return not FOLLOWS_DISTANT_LINES and (sizes.direct or is_map) and footprint > least


cdef bint gains_by_leading_lines(const Plan* plan, Sizes sizes) noexcept:
    """Zen 5 keeps too short a lead along the lines of a turn as well. What is fetched past the end
    of a narrow strip must still be in cache for the next. A chain cannot overlap its misses.
    """
    if plan.chains:
        return sizes.direct and footprint_of(plan, sizes) > 2 * CORE_CACHE_BYTES
    cdef bint is_large = (
        streams_once(plan, sizes) if only_folds(plan.program) else waits_on_memory(plan, sizes)
    )
    return (
        not FOLLOWS_DISTANT_LINES and plan.lanes_across_rows and sizes.direct and is_large
        and not (sizes.woven_rows or plan.line_rows) and not leads_lone_sweep(plan, sizes)
        and (plan.tile_rows * sizes.item >= PAGE_BYTES or sizes.length <= MOST_LED_LINES)
    )


cdef Py_ssize_t line_lead_for(const Plan* plan, Sizes sizes) noexcept:
    """The leads of a turn's lines share the nearest cache. A stack is fetched as one line."""
    if plan.stack_rows:
        return STACK_LEAD if footprint_of(plan, sizes) > 2 * CORE_CACHE_BYTES else 0
    if not gains_by_leading_lines(plan, sizes):
        return 0
    cdef Py_ssize_t share = TURN_LEAD // max(min(sizes.length, plan.turn), 1)
    return min(max(share & -CACHE_LINE, SHORTEST_LEAD), LONGEST_LEAD)


cdef bint gains_by_fetching_for_stores(const Plan* plan, Sizes sizes) noexcept:
    """Past the end of a strip of columns, it would take lines that another thread is writing.
    Zen 5 needs the help only with the bursts of interleaved rows.
    """
    cdef bint waits = waits_on_memory(plan, sizes)
    if FOLLOWS_DISTANT_LINES:
        return waits or plan.tasks == 1 or sizes.woven_rows > 0
    return waits and plan.ways_across_rows and sweeps_to_run(plan.program) > 1


cdef void choose_prefetches(Plan* plan, Sizes sizes, double footprint) noexcept:
    """A costly sweep cannot run far enough ahead to overlap its own misses, and no prefetcher
    follows it down the columns.
    """
    cdef bint is_led = leads_lone_sweep(plan, sizes)
    plan.line_lead = line_lead_for(plan, sizes)
    plan.prefetches_turns = is_led or (
        plan.lanes_across_rows and plan.piece < sizes.length and plan.program.sweep_count > 1
    )
    plan.prefetches = is_led or (
        prefetches_for_first_sweep(plan, sizes)
        and (plan.piece == sizes.length or plan.prefetches_turns)
    )
    plan.reads_ahead = gains_by_reading_ahead(plan, sizes, footprint)
    plan.fetches_for_stores = gains_by_fetching_for_stores(plan, sizes)
    plan.prefetches_slices = plan.slice_rows and footprint > 2 * CORE_CACHE_BYTES
    plan.leads_first_sweep = not FOLLOWS_DISTANT_LINES and (
        (plan.prefetches and plan.prefetches_turns and sizes.direct)
        or (plan.prefetches_slices and only_folds(plan.program) and plan.program.stages.prefetches)
    )


cdef void choose_prefetches_of_chain(Plan* plan, Sizes sizes, double footprint) noexcept:
    """It fetches the next slice or tile itself. A lone fold is too quick, and leaves that to the
    copies, but for a share beyond Zen 5's cache.
    """
    cdef bint is_large = footprint > 2 * CORE_CACHE_BYTES
    cdef bint is_lone_fold = only_folds(plan.program)
    plan.line_lead = line_lead_for(plan, sizes)
    plan.prefetches_slices = is_large and is_lone_fold and plan.slice_rows
    plan.leads_first_sweep = (
        not FOLLOWS_DISTANT_LINES and plan.prefetches_slices and footprint > CACHE_BYTES
        and plan.program.chain.prefetches
    )
    plan.prefetches = (is_large and not is_lone_fold) or plan.leads_first_sweep
    plan.reads_ahead = waits_on_memory(plan, sizes)
    plan.prefetches_turns = plan.fetches_for_stores = False


cdef void stagger_ways(Plan* plan, Sizes sizes) noexcept:
    """Put an odd number of rows between the ways. Rows of 32 or 64 numbers would otherwise give
    them all the same place in their pages.
    """
    cdef Py_ssize_t ways = sizes.width // plan.executors[plan.precision].lanes
    if (
        plan.folds_across_rows and streams_once(plan, sizes) and waits_on_memory(plan, sizes)
        and sizes.length * sizes.item < PAGE_BYTES
        and plan.tile_rows >= MANY_ROWS and plan.tile_rows % (2 * ways) == 0
    ):
        plan.tile_rows -= ways


cdef void choose_memory_habits(Plan* plan, Sizes sizes) noexcept:
    cdef double footprint = footprint_of(plan, sizes)
    cdef Py_ssize_t run = plan.piece * (1 if plan.program.sweep_count else plan.tile_rows)
    (choose_prefetches_of_chain if plan.chains else choose_prefetches)(plan, sizes, footprint)
    plan.bypasses_cache = should_bypass_cache(plan, sizes, footprint)
    plan.may_bypass_between_ends = can_bypass_between_ends(plan, sizes)
    plan_trials(&plan.trials, is_bypassing_in_doubt(plan, sizes, footprint))
    plan.reads_in_streams = (
        not PREFERS_ONE_STREAM and footprint > CORE_CACHE_BYTES / 16
        and sizes.direct and run * sizes.item >= STREAM_BYTES
        and not would_read_too_many_streams(plan, sizes)
    )
    plan.most_streams = most_streams_for(plan, sizes)
    plan.spreads_turns = (
        FOLLOWS_DISTANT_LINES and plan.turn < SHORT_BLOCK
        and (plan.line_rows or plan.tile_rows >= count_columns(plan, sizes))
    )
