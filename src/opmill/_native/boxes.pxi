# Describing part of an operand as nested runs, for a copy to loop over.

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


cdef inline Py_ssize_t appeal(const Span* span, Py_ssize_t item) noexcept nogil:
    """Its length, and much more if it can be copied in vectors, or transposed with another."""
    if labs(span.array) == item and span.count > 1:
        return span.count << (24 if span.tile == 1 else 12)
    return span.count << 12 if span.tile == 1 and span.count >= LANES else span.count


cdef inline void order_by_appeal(const Span** spans, int count, Py_ssize_t item) noexcept nogil:
    """So that the two most appealing come last."""
    for i in range(count - 2):
        for j in range(i + 1, count):
            if appeal(spans[i], item) > appeal(spans[j], item):
                spans[i], spans[j] = spans[j], spans[i]


cdef inline int nest_spans(
    const Span** spans, const Box* a, const Box* b, Py_ssize_t item
) noexcept nogil:
    """List those of both by their appeal, and return how many there are."""
    cdef int count = max(a.depth + b.depth, COPIED_SPANS)
    spans[0] = &single
    for k in range(a.depth):
        spans[count - 1 - b.depth - k] = &a.spans[k]
    for k in range(b.depth):
        spans[count - 1 - k] = &b.spans[k]
    order_by_appeal(spans, count, item)
    return count
