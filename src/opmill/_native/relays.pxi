# Only long runs convert in vectors, and only reals are rearranged in them. So a copy that has to do
# both goes by way of a buffer, which holds reals in the array's order.
# A nest is the copy's spans in that order, the innermost first.

cdef enum:
    RELAY_LENGTH = 2048
    LONGEST_RELAYED_RUN = 128  # the buffer then has room for a vector of them
    CONVERTED_RUN_BYTES = 32  # one that needs no relay, if it runs on in the tile
    FEWEST_RELAYED = 128


cdef inline bint is_convertible_in_vectors(const Operand* operand) noexcept nogil:
    cdef bint is_other_number = operand.type != REAL_TYPE and operand.type < OM_LONG_DOUBLE
    return LANES > 1 and is_other_number and not operand.swapped


cdef inline size_t reach(const Span* span) noexcept nogil:
    """One that runs backwards, or is none at all, counts as the farthest."""
    return span.array if span.count > 1 else -1


cdef inline Py_ssize_t distinct(const Span* span) noexcept nogil:
    return span.count if span.array else 1


cdef inline bint gains_by_relay(const Span* nest, Py_ssize_t size) noexcept nogil:
    """If short runs follow each other, or single numbers that are each spread over one."""
    cdef Py_ssize_t run = distinct(&nest[0])
    return (
        (nest[0].array == size or run == 1) and nest[1].array == run * size
        and nest[0].count <= LONGEST_RELAYED_RUN
        and nest[0].count * nest[1].count * nest[2].count >= FEWEST_RELAYED
        and not (nest[0].tile == 1 and run * size >= CONVERTED_RUN_BYTES)
    )


cdef void relay_part(
    const Operand* operand, real* tile, char* array, const Span* nest, bint outward
) noexcept nogil:
    cdef real room[RELAY_LENGTH + LANES]
    cdef real* buffer = <real*>round_up(<Py_ssize_t>&room[0], sizeof(vec))
    cdef Box given
    cdef Span placed[COPIED_SPANS]
    cdef const Span* to_convert[COPIED_SPANS]
    cdef const Span* to_arrange[COPIED_SPANS]
    given.depth, given.size, given.spans[0] = 1, 1, Span(1, TYPE_SIZES[operand.type], 1)
    for k in range(COPIED_SPANS):
        placed[k] = nest[k]
        if nest[k].array:
            placed[k].array = given.size * sizeof(real)
            repeat_box(&given, nest[k].count, nest[k].array)
    for k in range(COPIED_SPANS):
        to_convert[COPIED_SPANS - 1 - k] = &given.spans[k] if k < given.depth else &single
        to_arrange[COPIED_SPANS - 1 - k] = &placed[k]
    order_by_appeal(to_arrange, COPIED_SPANS, sizeof(real))
    if outward:
        scatter(tile, <char*>buffer, to_arrange, REAL_TYPE, False, 0)
        scatter(buffer, array, to_convert, operand.type, False, 0)
    else:
        gather(buffer, array, to_convert, operand.type, False, 0)
        gather(tile, <char*>buffer, to_arrange, REAL_TYPE, False, 0)


cdef void relay_in_parts(
    const Operand* operand, real* tile, char* array, Span* nest, bint outward
) noexcept nogil:
    """Cut one span, so that each part fits the buffer or can be cut along another."""
    cdef Py_ssize_t run = distinct(&nest[0]), plane = run * nest[1].count
    if plane * nest[2].count <= RELAY_LENGTH:
        relay_part(operand, tile, array, nest, outward)
        return
    cdef Span* cut = &nest[2]
    cdef Py_ssize_t most = max(RELAY_LENGTH // plane, 1), start = 0
    if nest[2].count == 1:
        cut, most = &nest[1], (RELAY_LENGTH // run) & -LANES
    cdef Py_ssize_t count = cut.count
    while start < count:
        cut.count = min(most, count - start)
        relay_in_parts(operand, tile + start * cut.tile, array + start * cut.array, nest, outward)
        start += most
    cut.count = count


cdef bint relay(
    const Operand* operand, real* tile, char* array, const Span** spans, bint outward
) noexcept nogil:
    """False, with nothing done, if it would gain nothing."""
    cdef Span nest[COPIED_SPANS]
    for k in range(COPIED_SPANS):
        nest[k] = spans[k][0]
    for i in range(COPIED_SPANS - 1):
        for j in range(i + 1, COPIED_SPANS):
            if reach(&nest[j]) < reach(&nest[i]):
                nest[i], nest[j] = nest[j], nest[i]
    if not gains_by_relay(nest, TYPE_SIZES[operand.type]):
        return False
    relay_in_parts(operand, tile, array, nest, outward)
    return True
