# Combining the partial results of short blocks.


cdef inline void fill(real* at, Py_ssize_t count, vec value) noexcept nogil:
    cdef Py_ssize_t lane = 0
    while lane < count:
        store(at + lane, value)
        lane += LANES


cdef inline vec counted(const Work* work, char kind, int way, vec partial) noexcept nogil:
    """The partial result, less the lanes that are padding or were counted already."""
    cdef vec lanes = count_from(way * LANES)
    partial = where(less(lanes, splat(work.first_lane)), identity(kind), partial)
    return where(less(splat(work.last_lane), lanes), identity(kind), partial)


cdef void flush_along(Tile* tile, Py_ssize_t line, const vec* partials) noexcept nogil:
    """All lanes belong to one result."""
    cdef Work* work = <Work*>tile
    cdef char kind
    cdef vec partial
    for k in range(work.stage.fold_count):
        kind = work.stage.kinds[k]
        partial = counted(work, kind, 0, partials[k * work.ways])
        for way in range(1, work.ways):
            partial = combine(
                kind, partial, counted(work, kind, way, partials[k * work.ways + way])
            )
        merge(tile, tile.sums + k * tile.fold_pitch + line * tile.group_pitch, kind, partial)


cdef void flush_across(Tile* tile, Py_ssize_t group, const vec* partials) noexcept nogil:
    """Each lane is a row of its own."""
    cdef Work* work = <Work*>tile
    cdef bint all_count = work.last_lane - work.first_lane == work.ways * LANES - 1
    cdef vec partial
    cdef Py_ssize_t first = work.lane_offset + group * work.ways * LANES
    cdef char kind
    for k in range(work.stage.fold_count):
        kind = work.stage.kinds[k]
        for way in range(work.ways):
            partial = partials[k * work.ways + way]
            merge(
                tile, work.sums + k * tile.fold_pitch + first + way * LANES, kind,
                partial if all_count else counted(work, kind, way, partial),
            )


cdef void flush_whole_rows(Tile* tile, Py_ssize_t group, const vec* partials) noexcept nogil:
    """Each lane is a row of one block, so its partial result is final."""
    cdef Work* work = <Work*>tile
    cdef Py_ssize_t first = work.lane_offset + group * work.ways * LANES
    cdef real* results
    for k in range(work.stage.fold_count):
        results = work.buffers[work.stage.folds[k]] + first
        for way in range(work.ways):
            store(results + way * LANES, partials[k * work.ways + way])


cdef void flush_nothing(Tile* tile, Py_ssize_t group, const vec* partials) noexcept nogil:
    pass


cdef void start_folds(Work* work, const Stage* stage, Py_ssize_t count) noexcept nogil:
    for k in range(stage.fold_count):
        fill(work.sums + k * work.tile.fold_pitch, count, identity(stage.kinds[k]))
        fill(work.sums + work.tile.carry_offset + k * work.tile.fold_pitch, count, splat(0))


cdef inline vec settled(const Work* work, int k, Py_ssize_t index) noexcept nogil:
    index += k * work.tile.fold_pitch
    return load(work.sums + index) + load(work.sums + work.tile.carry_offset + index)


cdef inline void finish_rows(
    const Work* work, char kind, int k, Py_ssize_t rows, real* results
) noexcept nogil:
    cdef vec vectors[LANES]
    cdef Py_ssize_t first = 0
    while first + LANES <= rows:
        for row in range(LANES):
            vectors[row] = settled(work, k, (first + row) * LANES)
        store(results + first, combine_each(kind, vectors))
        first += LANES
    for row in range(first, rows):
        results[row] = combine_lanes(kind, settled(work, k, row * LANES))


cdef void finish_fold(
    const Work* work, const Stage* stage, int k, Py_ssize_t rows, bint across, real* results
) noexcept nogil:
    if across:
        for vector in range(round_up(rows, LANES) // LANES):
            store(results + vector * LANES, settled(work, k, vector * LANES))
    elif stage.kinds[k] == SUM:  # the common kinds get a loop each
        finish_rows(work, SUM, k, rows, results)
    elif stage.kinds[k] == MAX:
        finish_rows(work, MAX, k, rows, results)
    else:
        finish_rows(work, stage.kinds[k], k, rows, results)


cdef void watch_fold(
    Work* work, const Stage* stage, int k, const real* results, Py_ssize_t count
) noexcept nogil:
    """Note a result that underflow may have spoilt: a sum near the least normal, or any product."""
    if not work.plan.program.slots[stage.folds[k]].fragile:
        return
    cdef bint tiny = stage.kinds[k] == PROD
    for index in range(count):
        tiny |= (results[index] < TINY / EPSILON) & (results[index] > -TINY / EPSILON)
    work.tiny |= tiny
