# Showing a stage a window of an operand: in place where it can be, else through a small copy.

cdef enum:
    COPIED_SPANS = 3  # what one call of a copy loops over

cdef struct Box:
    # The leading `size` of a range of positions, as nested runs. The innermost comes first.
    Py_ssize_t offset, size
    int depth
    Span spans[MAX_AXES]

cdef Span single = Span(1, 0, 0)


cdef inline void repeat_box(Box* box, Py_ssize_t times, Py_ssize_t stride) noexcept nogil:
    """An axis that another operand keeps apart may yet run on in this one."""
    cdef Span* outermost = &box.spans[box.depth - 1]
    if stride == outermost.count * outermost.array:
        outermost.count *= times
    elif times > 1:
        box.spans[box.depth] = Span(times, stride, outermost.count * outermost.tile)
        box.depth += 1
    box.size *= times


cdef inline void find_box(
    Box* box, const Axes* axes, const Strides* strides,
    Py_ssize_t start, Py_ssize_t count, Py_ssize_t pitch,
) noexcept nogil:
    box.depth = 1
    if strides.flat != NOT_FLAT:
        box.offset, box.size = start * strides.flat, count
        box.spans[0] = Span(count, strides.flat, pitch)
        return
    cdef int last = axes.count - 1
    cdef Py_ssize_t position = start // axes.sizes[last], index = start % axes.sizes[last]
    cdef Py_ssize_t taken = min(count, axes.sizes[last] - index)
    box.offset, box.size = index * strides.each[last], taken
    box.spans[0] = Span(taken, strides.each[last], pitch)
    for axis in range(last - 1, -1, -1):
        index = position
        if axis > 0:  # divisions are much of a small tile's time
            position, index = position // axes.sizes[axis], position % axes.sizes[axis]
        box.offset += index * strides.each[axis]
        if taken == axes.sizes[axis + 1] and count >= 2 * box.size:
            taken = min(count // box.size, axes.sizes[axis] - index)
            repeat_box(box, taken, strides.each[axis])
        else:
            taken = 0


cdef inline Py_ssize_t appeal(const Span* span) noexcept nogil:
    """Its length, and much more if it can be copied in vectors."""
    cdef bint contiguous = span.tile == 1 and span.array == sizeof(real) and span.count > 1
    return span.count << 16 if contiguous else span.count


cdef inline Py_ssize_t lead_for(const Plan* plan, const Operand* operand) noexcept nogil:
    """A small operand is likely in cache. Past its end, a prefetch may walk the page tables."""
    cdef Py_ssize_t extent = max(
        labs(operand.across.each[0]) * plan.across.sizes[0],
        labs(operand.along.each[0]) * plan.along.sizes[0],
    )
    return FETCH_DISTANCE if extent > SMALL_OPERAND else 0


cdef void copy_spans(
    const Operand* operand, real* tile, char* array, const Span** spans, int count,
    Py_ssize_t lead, bint outward,
) noexcept nogil:
    if count == COPIED_SPANS:
        (scatter if outward else gather)(tile, array, spans, operand.type, operand.swapped, lead)
        return
    for index in range(spans[0].count):
        copy_spans(
            operand, tile + index * spans[0].tile, array + index * spans[0].array,
            spans + 1, count - 1, lead, outward,
        )


cdef inline int nest_spans(const Span** spans, const Box* a, const Box* b) noexcept nogil:
    """List them with the two most appealing last, and return how many there are."""
    cdef int count = max(a.depth + b.depth, COPIED_SPANS)
    spans[0] = &single
    for k in range(a.depth):
        spans[count - 1 - b.depth - k] = &a.spans[k]
    for k in range(b.depth):
        spans[count - 1 - k] = &b.spans[k]
    for i in range(count - 2):
        for j in range(i + 1, count):
            if appeal(spans[i]) > appeal(spans[j]):
                spans[i], spans[j] = spans[j], spans[i]
    return count


cdef void transfer(
    const Plan* plan, const Operand* operand, char* data, Window window,
    real* tile, Py_ssize_t pitch, bint lanes_are_rows, bint outward,
) noexcept nogil:
    cdef Py_ssize_t row_pitch = 1 if lanes_are_rows else pitch
    cdef Py_ssize_t element_pitch = pitch if lanes_are_rows else 1
    cdef Py_ssize_t lead = lead_for(plan, operand)
    cdef Py_ssize_t row = 0, element
    cdef Box rows, elements
    cdef const Span* spans[2 * MAX_AXES]
    while row < window.rows:
        find_box(
            &rows, &plan.across, &operand.across, window.row + row, window.rows - row, row_pitch
        )
        element = 0
        while element < window.length:
            find_box(
                &elements, &plan.along, &operand.along,
                window.start + element, window.length - element, element_pitch,
            )
            if outward and rows.spans[0].array == 0:
                rows.spans[0].count = 1  # the lanes of a spread row all hold the same
            count = nest_spans(spans, &rows, &elements)
            copy_spans(
                operand, tile + row * row_pitch + element * element_pitch,
                data + rows.offset + elements.offset, spans, count, lead, outward,
            )
            element += elements.size
        row += rows.size


cdef inline Py_ssize_t locate(
    const Axes* axes, const Strides* strides, Py_ssize_t start, Py_ssize_t count, Py_ssize_t* offset
) noexcept nogil:
    """Add where the range starts to `offset`, and return its one stride, or NOT_FLAT."""
    if strides.flat != NOT_FLAT:
        offset[0] += start * strides.flat
        return strides.flat
    cdef Box box
    find_box(&box, axes, strides, start, count, 0)
    offset[0] += box.offset
    return box.spans[0].array if box.spans[0].count == count else NOT_FLAT


cdef inline bint is_worth_aligning(const Plan* plan, const Operand* operand) noexcept nogil:
    """One copy of a row that all rows share spares them every load that straddles cache lines."""
    return (
        operand.across.flat == 0 and <size_t>operand.data % sizeof(vec) != 0
        and plan.task_rows >= 16 and plan.piece == plan.along.total
    )


cdef inline bint take_underflow(Work* work, const Operand* operand) noexcept nogil:
    """Whether there was one since the last look, if converting this operand can cause any."""
    if not REAL_TYPE < operand.type <= OM_LONG_DOUBLE:
        return False
    cdef int raised = take_flags(FE_UNDERFLOW)
    work.raised |= raised & work.watched
    return raised != 0


cdef inline void bind_number(Work* work, int slot, Py_ssize_t width) noexcept nogil:
    cdef const Operand* operand = &work.plan.operands[slot]
    cdef real* buffer = work.buffers[slot]
    cdef real number = convert(operand.data, operand.type, operand.swapped)
    fill(buffer, width, splat(number))
    if -TINY < number < TINY:  # spares most numbers a look at the flags
        take_underflow(work, operand)
        buffer[0] = convert(operand.data, operand.type, operand.swapped)
        work.rounded |= take_underflow(work, operand)
    work.views[slot] = View(buffer, 0, True, True)
    if work.plan.program.slots[slot].exact:
        work.rounded |= may_be_rounded(buffer, LANES)


cdef void bind(
    Work* work, int slot, const Window* wanted, bint lanes_are_rows, Py_ssize_t width
) noexcept nogil:
    """Set the slot's view to the window. An input that cannot be read in place is copied in."""
    cdef const Plan* plan = work.plan
    cdef const Operand* operand = &plan.operands[slot]
    cdef View* view = &work.views[slot]
    cdef bint is_input = plan.program.slots[slot].role in (ELEMENT_INPUT, ROW_INPUT)
    cdef Window window = copy_of(wanted)
    cdef Window* bound = &work.bound[slot]
    if operand.across.flat == 0:
        window.row, window.rows = 0, 1 if is_input else window.rows
    elif is_input and is_periodic(operand):
        window.row %= plan.across.total // plan.across.sizes[0]
    if is_input and lanes_are_rows and operand.along.flat == 0:
        window.start, window.length = 0, 1
    if (bound.rows == window.rows and bound.row == window.row
            and bound.length == window.length and bound.start == window.start):
        return
    bound.row, bound.rows = window.row, window.rows
    bound.start, bound.length = window.start, window.length

    if is_input and is_one_number(operand):
        bind_number(work, slot, width)
        return
    cdef Py_ssize_t offset = 0
    cdef Py_ssize_t across = locate(&plan.across, &operand.across, window.row, window.rows, &offset)
    cdef Py_ssize_t along = locate(
        &plan.along, &operand.along, window.start, window.length, &offset
    )
    cdef Py_ssize_t* lanes = &window.rows if lanes_are_rows else &window.length
    cdef Py_ssize_t* lines = &window.length if lanes_are_rows else &window.rows
    cdef Py_ssize_t lane_stride = across if lanes_are_rows else along
    cdef Py_ssize_t line_stride = along if lanes_are_rows else across
    if (
        needs_no_conversion(operand, REAL_TYPE)
        and lane_stride == sizeof(real) and line_stride != NOT_FLAT and lanes[0] >= width
        and (is_input or not plan.in_place) and not is_summed(plan, slot)
        and not is_worth_aligning(plan, operand)
    ):
        view.at = <real*>(operand.data + offset)
        view.pitch = line_stride // <Py_ssize_t>sizeof(real)
        view.repeats = view.staged = False
        return

    view.at, view.staged = work.buffers[slot], True
    view.repeats = is_input and lane_stride == 0
    if view.repeats:
        lanes[0] = 1
    view.pitch = pitch_for(lanes[0], width)
    if not is_input:
        return
    if line_stride == 0:
        lines[0] = 1
    take_underflow(work, operand)
    transfer(plan, operand, operand.data, window, view.at, view.pitch, lanes_are_rows, False)
    work.rounded |= take_underflow(work, operand)  # a weight that became 0 would not count
    if view.repeats:
        for line in range(lines[0]):
            fill(view.at + line * view.pitch, width, splat(view.at[line * view.pitch]))
    elif lanes[0] < width:
        for line in range(lines[0]):
            pad(view.at + line * view.pitch, lanes[0], width)
    for line in range(lines[0] if plan.program.slots[slot].exact else 0):
        work.rounded |= may_be_rounded(view.at + line * view.pitch, max(lanes[0], LANES))
    if line_stride == 0:
        view.pitch = 0


cdef inline Window window_for(const Work* work, int slot, const Window* window) noexcept nogil:
    """Within a chain's window, what has one number for each row has just one line."""
    cdef Window part = copy_of(window)
    if work.plan.chains and work.plan.program.slots[slot].role in (ROW_INPUT, ROW_OUTPUT):
        part.length = 1
    return part


cdef inline void view_across(Work* work, int slot, const Window* window) noexcept nogil:
    cdef Window part = window_for(work, slot, window)
    if is_fold_slot(work.plan, slot):
        work.views[slot] = View(work.buffers[slot], 0, False, False)
    else:
        bind(work, slot, &part, True, work.sweep_width)


cdef inline bint has_keeper(const Plan* plan) noexcept nogil:
    return plan.keeper != NO_SLOT and plan.precision == PRECISION


cdef void fetch_kept(
    Work* work, int slot, const Window* window, bint lanes_are_rows, Py_ssize_t width
) noexcept nogil:
    """Copy it out of its keeper: in place, a ragged step would read what has been overwritten."""
    cdef const Operand* keeper = &work.plan.operands[work.plan.keeper]
    cdef Py_ssize_t lanes = window.rows if lanes_are_rows else window.length
    cdef Py_ssize_t lines = window.length if lanes_are_rows else window.rows
    cdef View* view = &work.views[slot]
    view[0] = View(work.buffers[slot], pitch_for(lanes, width), False, False)
    transfer(work.plan, keeper, keeper.data, window[0], view.at, view.pitch, lanes_are_rows, False)
    for line in range(lines if lanes < width else 0):
        pad(view.at + line * view.pitch, lanes, width)


cdef bint may_be_rounded(const real* integers, Py_ssize_t count) noexcept nogil:
    cdef vec largest = absolute(load(integers + count - LANES))
    for vector in range(count // LANES):
        largest = larger(absolute(load(integers + vector * LANES)), largest)
    return any_lane(less(splat(1 / EPSILON), largest))


cdef void write_back(
    Work* work, const Stage* stage, const Window* window, bint lanes_are_rows
) noexcept nogil:
    cdef const Operand* operand
    cdef const View* view
    for k in range(stage.write_count):
        slot = stage.writes[k]
        if work.plan.program.slots[slot].role == ELEMENT_VALUE and has_keeper(work.plan):
            slot = work.plan.keeper
        view = &work.views[slot]
        # The tile's next try still needs the input, which an output may share memory with.
        if slot < work.plan.program.operand_count and view.staged and not needs_wider_type(work):
            operand = &work.plan.operands[slot]
            if is_summed(work.plan, slot):
                add_to_output(work, slot, window)
            else:
                transfer(
                    work.plan, operand, operand.data, window_for(work, slot, window),
                    view.at, view.pitch, lanes_are_rows, True,
                )
            take_flags(work.watched)
