# Planning is much of a small call's time, so each kernel keeps the plan of its last one.
# A small call holds the GIL throughout, which is all the locking that this needs.

cdef struct Recall:
    Plan plan
    Number numbers[MAX_OPERANDS]
    uint64_t forms[MAX_OPERANDS]


cdef uint64_t form_of(object value) noexcept:
    """All that a plan depends on in an operand, as one number, or 0 for an unusual operand."""
    if not cnp.PyArray_CheckExact(value):
        return 1 if value is None or type(value) is float else 0
    cdef cnp.ndarray array = <cnp.ndarray>value
    cdef int rank = cnp.PyArray_NDIM(array)
    if rank > 4 or not cnp.PyArray_ISCARRAY_RO(array):
        return 0
    cdef uint64_t form = 0
    for axis in range(rank):
        if cnp.PyArray_DIM(array, axis) > SMALL_CALL:
            return 0
        form = form << 13 | cnp.PyArray_DIM(array, axis)
    return (form << 3 | rank) << 8 | (cnp.PyArray_TYPE(array) & 63) << 2 | 2


cdef bint aim_again(Recall* recall, int slot, object value) noexcept:
    """Point the kept plan at a new operand, if that has the old one's form."""
    cdef uint64_t form = form_of(value)
    if form == 0 or form != recall.forms[slot]:
        return False
    if form > 1:
        recall.plan.operands[slot].data = cnp.PyArray_BYTES(<cnp.ndarray>value)
        return True
    recall.numbers[slot].real = 1.0 if value is None else PyFloat_AS_DOUBLE(value)
    return not beyond_float(recall.numbers[slot].real)
