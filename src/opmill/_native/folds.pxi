# Combining the partial results of short blocks.


cdef inline void fill(real* at, Py_ssize_t count, vec value) noexcept nogil:
    cdef Py_ssize_t lane = 0
    while lane < count:
        store(at + lane, value)
        lane += LANES


cdef inline void fill_identities(
    const Stage* stage, real* at, Py_ssize_t pitch, Py_ssize_t count
) noexcept nogil:
    for k in range(stage.fold_count):
        fill(at + k * pitch, count, identity(stage.kinds[k]))


cdef void start_sums(const Sums* sums, const Stage* stage, Py_ssize_t count) noexcept nogil:
    fill_identities(stage, sums.at, sums.pitch, count)
    for k in range(stage.fold_count):
        fill(sums.at + k * sums.pitch + sums.carry_offset, count, splat(0))


cdef void add_to_sums(
    const Sums* sums, const Stage* stage, Py_ssize_t count, const real* partials
) noexcept nogil:
    cdef real* at = sums.at
    cdef Py_ssize_t carry_offset = sums.carry_offset, lane
    for k in range(stage.fold_count):
        kind = stage.kinds[k]
        for vector in range(divide_up(count, LANES)):
            lane = k * sums.pitch + vector * LANES
            merge(at + lane, carry_offset, kind, load(partials + lane))


cdef void finish_sums_with(
    const Sums* sums, const Stage* stage, Py_ssize_t count, real* partials, Py_ssize_t spacing
) noexcept nogil:
    """Combine the sums with the last partial results, which the outcome replaces."""
    cdef Py_ssize_t carry_offset = sums.carry_offset, pitch = sums.pitch
    for k in range(stage.fold_count):
        kind, at, last = stage.kinds[k], sums.at + k * pitch, partials + k * pitch
        for _ in range(divide_up(count, LANES)):
            store(last, combine(kind, load(at), load(last) + load(at + carry_offset)))
            at, last = at + LANES, last + spacing


cdef inline void copy_down(real* at, Py_ssize_t distance, Py_ssize_t count) noexcept nogil:
    for vector in range(whole_count(count, LANES)):
        store(at + vector * LANES - distance, load(at + vector * LANES))


cdef inline void clear_rows(
    const Stage* stage, real* results, Py_ssize_t pitch, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    for k in range(stage.fold_count if start < stop else 0):
        for row in range(start, stop):
            results[k * pitch + row] = first_lane(identity(stage.kinds[k]))


cdef void join_strands(
    char kind, real* results, Py_ssize_t strands, Py_ssize_t columns
) noexcept nogil:
    """Combine each column's strands pairwise, and give them all the outcome."""
    cdef Py_ssize_t left = strands, pairs
    cdef const real* others
    while left > 1:
        pairs = left // 2
        left -= pairs
        others = results + left * columns
        for row in range(pairs * columns):
            results[row] = first_lane(combine(kind, splat(results[row]), splat(others[row])))
    for row in range(columns, strands * columns):
        results[row] = results[row - columns]


cdef inline vec combine_ways(char kind, const real* partials, int ways) noexcept nogil:
    cdef vec result = load(partials)
    for way in range(1, ways):
        result = combine(kind, result, load(partials + way * LANES))
    return result


cdef inline void finish_lines(
    char kind, const real* partials, int vectors, Py_ssize_t pitch, Py_ssize_t lines, real* results
) noexcept nogil:
    """Combine the lanes of each line's vectors. The last lines overlap those before them."""
    cdef vec combined[LANES]
    cdef Py_ssize_t first
    for batch in range(divide_up(lines, LANES) if lines >= LANES else 0):
        first = min(batch * LANES, lines - LANES)
        for line in range(LANES):
            combined[line] = combine_ways(kind, partials + (first + line) * pitch, vectors)
        store(results + first, combine_each(kind, combined))
    for line in range(lines if lines < LANES else 0):
        results[line] = combine_lanes(kind, combine_ways(kind, partials + line * pitch, vectors))


cdef inline void finish_fold(
    char kind, const real* partials, const Ways* ways, real* results
) noexcept nogil:
    cdef Py_ssize_t width = ways.count * LANES
    if not ways.share_line:
        for way in range(ways.count):
            finish_lines(
                kind, partials + way * LANES, 1, width, ways.groups, results + way * ways.apart
            )
    elif ways.count == MOST_WAYS:  # as a literal, it unrolls
        finish_lines(kind, partials, MOST_WAYS, width, ways.groups, results)
    else:
        finish_lines(kind, partials, ways.count, width, ways.groups, results)


cdef void finish_rows(
    Work* work, const Stage* stage, const Ways* ways, real* results
) noexcept nogil:
    for k in range(stage.fold_count):
        partials = work.partials + k * work.tile.fold_pitch
        if stage.kinds[k] == SUM:  # the common kinds get a loop each
            finish_fold(SUM, partials, ways, results + k * work.row_pitch)
        elif stage.kinds[k] == MAX:
            finish_fold(MAX, partials, ways, results + k * work.row_pitch)
        else:
            finish_fold(stage.kinds[k], partials, ways, results + k * work.row_pitch)


cdef inline real finish_total(const Work* work, int k, const Ways* ways) noexcept nogil:
    cdef const real* partials = work.partials + k * work.tile.fold_pitch
    cdef real sums[2 * LANES]
    store(sums, combine_ways(SUM, partials, ways.count))
    store(sums + LANES, splat(0))
    for line in range(1, ways.groups):
        partials += ways.count * LANES
        merge(sums, LANES, SUM, combine_ways(SUM, partials, ways.count))
    return combine_lanes(SUM, load(sums) + load(sums + LANES))


cdef inline bint is_tiny(real result) noexcept nogil:
    return (result < TINY / EPSILON) & (result > -TINY / EPSILON)


cdef inline void watch_fold(
    Work* work, const Stage* stage, int k, const real* results, Py_ssize_t count
) noexcept nogil:
    """Note a result that underflow may have spoilt: a sum near the least normal, or any product."""
    if not work.plan.program.slots[stage.folds[k]].fragile:
        return
    if count > LANES:  # a look at the flags is then the quicker test
        work.raised |= take_flags(work.watched)
        if not work.raised & FE_UNDERFLOW:
            return
    cdef bint tiny = stage.kinds[k] == PROD
    for index in range(count):
        tiny |= is_tiny(results[index])
    work.suspect |= tiny


cdef inline bint is_suspect_total(real total) noexcept nogil:
    """Underflow can spoil an infinite loss too: a tiny weight's share of it becomes 0 * inf."""
    return is_tiny(total) or total == INFINITY or total == -INFINITY
