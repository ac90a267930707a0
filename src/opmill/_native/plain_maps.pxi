# A map of one tile for each task, whose operands are all read and written in place. It needs no
# scratch memory and no views, and setting those up would be a third of a small call's time.


cdef inline void run_plain_streams(const Stage* stage, Tile* tile, Stream* reads) noexcept nogil:
    """As `run_streams` does."""
    for k in range(stage.read_count):
        reads[k].step, reads[k].way = LANES, tile.whole_steps * LANES
    tile.stop = tile.whole_steps
    (<StageFunction>stage.run[PRECISION])(tile)
    if tile.stop == tile.steps:
        return
    for k in range(stage.read_count):
        reads[k].step, reads[k].way = ways_of(stage.ways) * LANES, LANES
        reads[k].at += tile.whole_steps * reads[k].step
    tile.start, tile.stop = tile.whole_steps, tile.steps
    (<StageFunction>stage.run[PRECISION])(tile)


cdef bint run_plain_map(
    const Plan* plan, Py_ssize_t start, Py_ssize_t stop, Outcome* outcome
) noexcept nogil:
    """False if it is less than a step, or may have outgrown `real`, and so needs more care."""
    cdef const Program* program = plan.program
    cdef const Stage* stage = program.stages
    cdef Py_ssize_t width = ways_of(stage.ways) * LANES, count = stop - start
    cdef Py_ssize_t whole = whole_count(count, width), back = -count & (width - 1)
    if not whole:
        return False
    cdef Stream streams[MAX_OPERANDS]
    cdef real constants[MAX_SLOTS]
    cdef real block_sums[2 * MAX_TOTALS * LANES]
    cdef real totals[MAX_TOTALS]
    cdef Sums sums = Sums(&block_sums[0], LANES, MAX_TOTALS * LANES)
    cdef Tile tile
    for k in range(stage.read_count + stage.write_count):
        slot = slot_of_stream(stage, k)
        streams[k] = Stream(<real*>plan.operands[slot].data + start, width, LANES, back, 0)
    for index in range(program.constant_count):
        constants[index] = plan.constants[index]
    tile.groups, tile.whole_groups, tile.start = 1, 0, 0
    tile.stop = tile.steps = whole + (back > 0)
    tile.whole_steps = whole
    tile.reads, tile.writes, tile.ahead = &streams[0], &streams[stage.read_count], NULL
    tile.constants, tile.fresh, tile.fresh_way = &constants[0], ones_after(back), LANES
    tile.results, tile.result_pitch = &totals[0], 1
    tile.sums, tile.sum_pitch, tile.carry_offset = sums.at, sums.pitch, sums.carry_offset
    tile.bypasses_cache = tile.failed = 0
    tile.reads_ahead, tile.fetches_for_stores = plan.reads_ahead, plan.fetches_for_stores
    if whole > SHORT_BLOCK:
        start_sums(&sums, stage, LANES)
    if suits_streams(plan, stage, whole):
        run_plain_streams(stage, &tile, &streams[0])
    else:
        (<StageFunction>stage.run[PRECISION])(&tile)
    # The flags were not cleared first: one left by other code merely costs the second run.
    cdef bint is_suspect = stage.fold_count > 0 and is_suspect_total(totals[0])
    if take_flags(FE_OVERFLOW | (FE_UNDERFLOW if is_suspect else 0)):
        return False
    outcome.failed = tile.failed
    for k in range(stage.fold_count):
        outcome.totals[k] = totals[k]
    return True
