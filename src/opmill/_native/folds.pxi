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
    const Sums* sums, const Stage* stage, Py_ssize_t count, real* partials
) noexcept nogil:
    """Combine the sums with the last partial results, which the outcome replaces."""
    cdef const real* at = sums.at
    cdef Py_ssize_t carry_offset = sums.carry_offset, lane
    for k in range(stage.fold_count):
        kind = stage.kinds[k]
        for vector in range(divide_up(count, LANES)):
            lane = k * sums.pitch + vector * LANES
            store(partials + lane, conclude(at + lane, carry_offset, kind, load(partials + lane)))


cdef inline void copy_down(real* at, Py_ssize_t distance, Py_ssize_t count) noexcept nogil:
    for vector in range(whole_count(count, LANES)):
        store(at + vector * LANES - distance, load(at + vector * LANES))


cdef inline void clear_rows(
    const Stage* stage, real* results, Py_ssize_t pitch, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    for k in range(stage.fold_count if start < stop else 0):
        for row in range(start, stop):
            results[k * pitch + row] = lane_of(identity(stage.kinds[k]), 0)


cdef inline mask first_lanes(Py_ssize_t count) noexcept nogil:
    return not_equal(load(ones_before(count)), splat(0))


cdef inline void combine_runs(
    char kind, real* results, const real* others, Py_ssize_t count
) noexcept nogil:
    cdef const real* end = results + (count & -LANES)
    cdef mask rest = first_lanes(count & (LANES - 1))
    while results < end:
        store(results, combine(kind, load(results), load(others)))
        results, others = results + LANES, others + LANES
    if count & (LANES - 1):
        combined = combine(kind, load(results), keep(rest, load(others)))
        store(results, where(rest, combined, load(results)))


cdef void join_runs(
    char kind, real* results, Py_ssize_t lanes, Py_ssize_t run, real* outcomes
) noexcept nogil:
    """Combine each run's lanes, and give them all the outcome. Each store overwrites what the last
    one spilt, so they wait until all is read.
    """
    cdef Py_ssize_t whole = (run - 1) & -LANES, count = lanes // run
    cdef mask rest = first_lanes(run - whole)
    cdef vec partials
    for row in range(count):
        partials = where(rest, load(results + row * run + whole), identity(kind))
        for vector in range(whole_count(whole, LANES)):
            partials = combine(kind, partials, load(results + row * run + vector * LANES))
        outcomes[row] = lane_of(combine_lanes(kind, partials, 1, LANES), 0)
    for row in range(count):
        fill(results + row * run, run, splat(outcomes[row]))


cdef void join_lanes_of_rows(
    const Plan* plan, char kind, real* results, Py_ssize_t lanes, real* scratch
) noexcept nogil:
    """Combine the strands pairwise and then the runs, and give all a row's lanes the outcome."""
    cdef Py_ssize_t strands = plan.strands, columns = lanes // strands, left = strands, pairs
    while left > 1:
        pairs = left // 2
        left -= pairs
        combine_runs(kind, results, results + left * columns, pairs * columns)
    if plan.run_lanes:
        join_runs(kind, results, columns, plan.run_lanes, scratch)
    while left < strands:
        memcpy(results + left * columns, results, min(left, strands - left) * columns * sizeof(real))
        left *= 2


cdef inline vec sum_of_block(const real* terms, Py_ssize_t pitch, Py_ssize_t lines) noexcept nogil:
    cdef vec block = load(terms)
    for line in range(1, lines):
        block = block + load(terms + line * pitch)
    return block


cdef inline vec sum_of_lines(const real* terms, Py_ssize_t pitch, Py_ssize_t lines) noexcept nogil:
    """Of the first vector of each, with compensation from one block of lines to the next."""
    cdef real sums[2 * LANES]
    if lines <= SHORT_BLOCK:
        return sum_of_block(terms, pitch, lines)
    fill(sums, 2 * LANES, splat(0))
    add_lines(sums, LANES, terms, pitch, lines, LANES)
    return load(sums) + load(sums + LANES)


cdef void add_few_lines(
    real* sums, bint resumes,
    const real* terms, Py_ssize_t pitch, Py_ssize_t lines, Py_ssize_t length,
) noexcept nogil:
    """Add each line's whole vectors plainly, to the sums if it `resumes` them."""
    cdef vec block
    for vector in range(divide_up(length, LANES)):
        lane = vector * LANES
        block = sum_of_block(terms + lane, pitch, lines)
        store(sums + lane, load(sums + lane) + block if resumes else block)


cdef void add_lines(
    real* sums, Py_ssize_t carry_offset,
    const real* terms, Py_ssize_t pitch, Py_ssize_t lines, Py_ssize_t length,
) noexcept nogil:
    """Add each line's whole vectors to those of the sums."""
    cdef vec block
    cdef Py_ssize_t first = 0
    while first < lines:
        for vector in range(divide_up(length, LANES)):
            block = sum_of_block(
                terms + first * pitch + vector * LANES, pitch, min(lines - first, SHORT_BLOCK)
            )
            merge(sums + vector * LANES, carry_offset, SUM, block)
        first += SHORT_BLOCK


cdef inline void add_vectors(
    real* sums, Py_ssize_t carry_offset, real* terms, Py_ssize_t count
) noexcept nogil:
    """Add a line of terms to one vector of sums. Its last vector is first filled up with zeros."""
    for lane in range(count, round_up(count, LANES)):
        terms[lane] = 0
    add_lines(sums, carry_offset, terms, LANES, divide_up(count, LANES), LANES)


cdef inline real total_of(vec lanes) noexcept nogil:
    return lane_of(combine_lanes(SUM, lanes, 1, LANES), 0)


cdef inline real add_up_line(real* terms, Py_ssize_t count) noexcept nogil:
    if count == 1:
        return terms[0]
    cdef real sums[2 * LANES]
    fill(sums, 2 * LANES, splat(0))
    add_vectors(sums, LANES, terms, count)
    return total_of(load(sums) + load(sums + LANES))
