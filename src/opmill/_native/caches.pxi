# When a call prefetches, reads in several streams, or writes past the cache.

cdef enum:
    STREAM_BYTES = 16384  # a run that is worth reading in four parts, of a page each
    LIGHT_MAP = 24  # in vector instructions

# A processor with a larger last-level cache than this shares it among many cores.
cdef double CACHE_BYTES = 0.9 * min(cache_bytes(3) if cache_bytes(3) > 0 else 1 << 25, 1 << 25)
cdef double CORE_CACHE_BYTES = 1 << 20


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
    plan.prefetches_turns = plan.lanes_across_rows and plan.piece < sizes.length and sweeps > 1
    plan.prefetches = footprint > CACHE_BYTES / 2 and sweeps_to_run(plan.program) > 1 and (
        plan.piece == sizes.length or plan.prefetches_turns
    )
    plan.prefetches_slices = plan.slice_rows and footprint > 2 * CORE_CACHE_BYTES
    plan.reads_in_streams = (
        footprint > CORE_CACHE_BYTES / 16 and sizes.direct
        and (plan.piece if sweeps else plan.piece * plan.tile_rows) * sizes.item >= STREAM_BYTES
    )
    # A costly map's stores hide behind its arithmetic, unlike the bursts of a row op's last sweep.
    cdef bint hides_stores = sweeps == 0 and plan.program.row_cost > LIGHT_MAP
    plan.bypasses_cache = (
        writes and not plan.in_place and not plan.ways_across_rows and plan.keeper == NO_SLOT
        and footprint > CACHE_BYTES * (2 if hides_stores else 0.8)
        and (sweeps == 0 or (sizes.direct and lanes % sizes.width == 0))
    )
