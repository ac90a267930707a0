# Copying a window of an operand into a tile, or back.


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
    if count > COPIED_SPANS:
        for index in range(spans[0].count):
            copy_spans(
                operand, tile + index * spans[0].tile, array + index * spans[0].array,
                spans + 1, count - 1, lead, outward,
            )
    elif not (is_convertible_in_vectors(operand) and relay(operand, tile, array, spans, outward)):
        (scatter if outward else gather)(tile, array, spans, operand.type, operand.swapped, lead)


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
            count = nest_spans(spans, &rows, &elements, TYPE_SIZES[operand.type])
            copy_spans(
                operand, tile + row * row_pitch + element * element_pitch,
                data + rows.offset + elements.offset, spans, count, lead, outward,
            )
            element += elements.size
        row += rows.size
