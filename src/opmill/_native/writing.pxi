# Writing a result into the caller's `out`, as if the inputs had been copied first.

cdef enum Overlap:
    APART
    SAME_VIEW
    TANGLED

cdef struct Bounds:
    Py_ssize_t start, stop


cdef Bounds bounds_of(cnp.ndarray array) noexcept:
    cdef Py_ssize_t first = <Py_ssize_t>array.data, reach
    cdef Bounds bounds = Bounds(first, first + cnp.PyArray_ITEMSIZE(array))
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        bounds.start += min(reach, 0)
        bounds.stop += max(reach, 0)
    return bounds


cdef bint keeps_elements_apart(cnp.ndarray array) noexcept:
    """Whether each axis steps over all that the finer ones cover."""
    cdef Py_ssize_t covered
    for axis in range(array.ndim):
        covered = cnp.PyArray_ITEMSIZE(array)
        for finer in range(array.ndim):
            if finer != axis and labs(array.strides[finer]) <= labs(array.strides[axis]):
                covered += (array.shape[finer] - 1) * labs(array.strides[finer])
        if array.shape[axis] > 1 and labs(array.strides[axis]) < covered:
            return False
    return True


cdef bint is_same_view(cnp.ndarray a, cnp.ndarray b) noexcept:
    return (
        a.data == b.data and cnp.PyArray_ITEMSIZE(a) == cnp.PyArray_ITEMSIZE(b)
        and cnp.PyArray_SAMESHAPE(a, b) and cnp.PyArray_CompareLists(a.strides, b.strides, a.ndim)
    )


cdef Overlap overlap_of(cnp.ndarray out, tuple inputs) noexcept:
    cdef Bounds written = bounds_of(out), read
    cdef Overlap overlap = APART
    for value in inputs:
        if cnp.PyArray_Check(value):
            read = bounds_of(<cnp.ndarray>value)
            if read.start < written.stop and written.start < read.stop:
                if not (is_same_view(<cnp.ndarray>value, out) and keeps_elements_apart(out)):
                    return TANGLED
                overlap = SAME_VIEW
    return overlap


cpdef int write_result(Forward forward, tuple inputs, tuple attrs, cnp.ndarray out) except -1:
    cdef Outcome outcome
    cdef Overlap overlap = overlap_of(out, inputs)
    # A check that fails half way must not leave an input half overwritten.
    cdef bint is_direct = forward.divisor == BY_NOTHING and (overlap == APART or (
        overlap == SAME_VIEW and not forward.kernel.checks_values
        and forward.shape == forward.domain.shape
    ))
    if not (is_direct and forward.kernel.execute(
        forward.domain, inputs, out, attrs, None, &outcome, overlap == SAME_VIEW
    )):
        out[...] = forward.run(inputs, attrs)
    return 0
