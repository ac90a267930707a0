# A map of one tile for each task, whose operands are single numbers or lie packed. It needs no
# scratch memory and no views, and setting those up would be up to half of a small call's time.


cdef inline bint aim_plainly(
    Stream* stream, const Operand* operand, Py_ssize_t start, Py_ssize_t count, Py_ssize_t width,
    real* step, bint is_input,
) noexcept nogil:
    """`step` stands in for an operand that is shorter than one."""
    cdef real* at = <real*>operand.data + start
    cdef int unwatched = 0
    if is_input and operand.across.flat == 0:
        stream[0] = Stream(step, 0, 0, 0, 0)
        return spread_number(operand, step, WIDEST_STEP, &unwatched)
    if count >= width:
        stream[0] = Stream(at, width, LANES, -count & (width - 1), 0)
        return True
    stream[0] = Stream(step, width, LANES, 0, 0)
    if is_input:
        fill(step, WIDEST_STEP, splat(at[count - 1]))
        memcpy(step, at, count * sizeof(real))
    return True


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
    """False if it may have outgrown `real`, and so needs more care."""
    cdef const Program* program = plan.program
    cdef const Stage* stage = program.stages
    cdef Py_ssize_t width = ways_of(stage.ways) * LANES, count = stop - start
    cdef Py_ssize_t whole = whole_count(count, width), back = -count & (width - 1)
    cdef Stream streams[MOST_PLAIN_OPERANDS]
    cdef vec steps[MOST_PLAIN_OPERANDS][MOST_WAYS]
    cdef real constants[MAX_SLOTS]
    cdef real block_sums[2 * MAX_TOTALS * LANES]
    cdef real totals[MAX_TOTALS]
    cdef Sums sums = Sums(&block_sums[0], LANES, MAX_TOTALS * LANES)
    cdef Tile tile
    for k in range(stage.read_count + stage.write_count):
        if not aim_plainly(
            &streams[k], &plan.operands[slot_of_stream(stage, k)], start, count, width,
            <real*>&steps[k][0], k < stage.read_count,
        ):
            return False
    for index in range(program.constant_count):
        constants[index] = plan.constants[index]
    tile.groups, tile.whole_groups, tile.start = 1, 0, 0
    tile.stop = tile.steps = whole + (back > 0)
    tile.whole_steps = whole
    tile.reads, tile.writes, tile.ahead = &streams[0], &streams[stage.read_count], NULL
    tile.constants, tile.fresh_way = &constants[0], LANES
    tile.fresh = ones_after(back) if whole else ones_before(count)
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
    for k in range(0 if whole else stage.write_count):
        at = <real*>plan.operands[stage.writes[k]].data + start
        memcpy(at, tile.writes[k].at, count * sizeof(real))
    outcome.failed = tile.failed
    for k in range(stage.fold_count):
        outcome.totals[k] = totals[k]
    return True
