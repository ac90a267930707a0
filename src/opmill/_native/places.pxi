# The sums of an output that is broadcast in any way. They have a place for each of its elements,
# in the order of a tile's lines and then of their lanes.

cdef Py_ssize_t SHORT_RUN = 2 * SHORT_BLOCK * LANES

cdef struct Side:
    # An output's lines or its lanes, and the range of them that is still to add.
    const Axes* axes
    const Strides* strides
    Py_ssize_t start, stop


cdef inline Side side_of(
    const Plan* plan, int slot, const Window* window, bint across
) noexcept nogil:
    cdef const Operand* output = &plan.operands[slot]
    if across:
        return Side(&plan.across, &output.across, window.row, window.row + window.rows)
    return Side(&plan.along, &output.along, window.start, window.start + window.length)


cdef inline bint moves(const Side* side) noexcept nogil:
    """Whether each step of a run has a place of its own. If not, they all share one."""
    return side.strides.each[side.axes.count - 1] != 0


cdef inline Py_ssize_t next_run(const Side* side, Py_ssize_t* place) noexcept nogil:
    """Its length. `place` is set to that of its start."""
    if side.strides.flat != NOT_FLAT:
        place[0] = side.start if moves(side) else 0
        return side.stop - side.start
    cdef Py_ssize_t position = side.start, places = 1, size
    place[0] = 0
    for axis in range(side.axes.count - 1, -1, -1):
        size = side.axes.sizes[axis]
        if side.strides.each[axis]:
            place[0] += position % size * places
            places *= size
        position //= size
    return next_count(side.axes, side.start, side.stop, side.stop, True)


cdef inline void add_to_run_of_places(
    real* sums, Py_ssize_t carry_offset,
    const real* terms, Py_ssize_t pitch, Py_ssize_t lines, Py_ssize_t length,
) noexcept nogil:
    cdef Py_ssize_t whole = length & -LANES
    add_lines(sums, carry_offset, terms, pitch, lines, whole)
    if whole < length:
        rest = keep(first_lanes(length - whole), sum_of_lines(terms + whole, pitch, lines))
        merge(sums + whole, carry_offset, SUM, rest)


cdef inline vec sum_of_short_run(const real* terms, Py_ssize_t length) noexcept nogil:
    cdef const real* end = terms + (length & -LANES)
    cdef Py_ssize_t rest = length & (LANES - 1)
    cdef vec a = keep(first_lanes(rest), load(end)) if rest else splat(0)
    cdef vec b = splat(0), c = splat(0), d = splat(0)
    while terms + 4 * LANES <= end:
        a, b = a + load(terms), b + load(terms + LANES)
        c, d = c + load(terms + 2 * LANES), d + load(terms + 3 * LANES)
        terms += 4 * LANES
    while terms < end:
        b = b + load(terms)
        terms += LANES
    return (a + b) + (c + d)


cdef inline void add_to_one_place(
    real* sum, Py_ssize_t carry_offset, const real* terms, Py_ssize_t length
) noexcept nogil:
    cdef real total, before
    while length > 0:
        lanes = sum_of_short_run(terms, min(length, SHORT_RUN))
        total, before = total_of(lanes) + sum[carry_offset], sum[0]
        sum[0] = before + total
        sum[carry_offset] = total - (sum[0] - before)
        terms, length = terms + SHORT_RUN, length - SHORT_RUN


cdef inline void add_runs_to_one_place(
    real* sum, Py_ssize_t carry_offset,
    const real* terms, Py_ssize_t pitch, Py_ssize_t lines, Py_ssize_t length,
) noexcept nogil:
    """The lines are added first."""
    cdef real columns[MOST_SPREAD_VECTORS * LANES]
    for vector in range(divide_up(length, LANES)):
        store(columns + vector * LANES, sum_of_lines(terms + vector * LANES, pitch, lines))
    add_to_one_place(sum, carry_offset, columns, length)


cdef void add_to_places(Work* work, int slot, const Window* window, real* places) noexcept nogil:
    cdef const Plan* plan = work.plan
    cdef Side lines = side_of(plan, slot, window, not plan.lanes_across_rows)
    cdef Side lanes = side_of(plan, slot, window, plan.lanes_across_rows)
    cdef Py_ssize_t pitch = work.views[slot].pitch, first_lane = lanes.start
    cdef Py_ssize_t line_places = plan.operands[slot].places.pitch
    cdef Py_ssize_t step = line_places if moves(&lines) else 0
    cdef Py_ssize_t count, length, line_place, lane_place
    cdef const real* first_line = work.views[slot].at
    cdef const real* terms
    cdef real* sums
    while lines.start < lines.stop:
        count, lanes.start = next_run(&lines, &line_place), first_lane
        while lanes.start < lanes.stop:
            length = next_run(&lanes, &lane_place)
            terms = first_line + lanes.start - first_lane
            sums = places + line_place * line_places + lane_place
            if length == plan.run_lanes and not (moves(&lanes) or step):
                add_runs_to_one_place(sums, plan.summed_lanes, terms, pitch, count, length)
            elif not moves(&lanes):
                for line in range(count):
                    add_to_one_place(
                        sums + line * step, plan.summed_lanes, terms + line * pitch, length
                    )
            elif step:
                for line in range(count):
                    add_to_run_of_places(
                        sums + line * step, plan.summed_lanes, terms + line * pitch, 0, 1, length
                    )
            else:
                add_to_run_of_places(sums, plan.summed_lanes, terms, pitch, count, length)
            lanes.start += length
        lines.start += count
        first_line += count * pitch


cdef void write_places(const Plan* plan, int slot, real* sums) noexcept nogil:
    cdef const Operand* output = &plan.operands[slot]
    cdef Window whole = Window(0, plan.across.total, 0, plan.along.total)
    cdef Side side
    cdef Box boxes[2]
    cdef Box* box
    cdef const Span* spans[2 * MAX_AXES]
    for k in range(2):
        box, side = &boxes[k], side_of(plan, slot, &whole, plan.lanes_across_rows != k)
        box.depth, pitch = 0, output.places.pitch if k else 1
        for axis in range(side.axes.count - 1, -1, -1):
            if side.strides.each[axis]:
                box.spans[box.depth] = Span(side.axes.sizes[axis], side.strides.each[axis], pitch)
                box.depth += 1
                pitch *= side.axes.sizes[axis]
    spans[1] = spans[2] = &single
    count = nest_spans(spans, &boxes[1], &boxes[0], sizeof(real))
    copy_spans(output, sums, output.data, spans, count, 0, True)
