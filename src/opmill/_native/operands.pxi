# Showing a stage a window of an operand: in place where it can be, else through a small copy.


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


cdef inline bint may_underflow(const Operand* operand) noexcept nogil:
    """As it is converted."""
    return REAL_TYPE < operand.type <= OM_LONG_DOUBLE


cdef inline bint take_underflow(Work* work, const Operand* operand) noexcept nogil:
    """Whether there was one since the last look, if this operand can cause any."""
    if not may_underflow(operand):
        return False
    cdef int raised = take_flags(FE_UNDERFLOW)
    work.raised |= raised & work.watched
    return raised != 0


cdef inline bint spread_number(
    const Operand* operand, real* step, Py_ssize_t width, int* raised
) noexcept nogil:
    """False if it is too small to be held exactly. Flags that it clears are added to `raised`."""
    cdef real number = convert(operand.data, operand.type, operand.swapped)
    fill(step, width, splat(number))
    if not (-TINY < number < TINY and may_underflow(operand)):  # spares most a look at the flags
        return True
    raised[0] |= take_flags(FE_UNDERFLOW)
    step[0] = convert(operand.data, operand.type, operand.swapped)
    cdef int underflow = take_flags(FE_UNDERFLOW)
    raised[0] |= underflow
    return not underflow


cdef inline void bind_number(Work* work, int slot, Py_ssize_t width) noexcept nogil:
    cdef real* buffer = work.buffers[slot]
    cdef int raised = 0
    work.rounded |= not spread_number(&work.plan.operands[slot], buffer, width, &raised)
    work.raised |= raised & work.watched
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
