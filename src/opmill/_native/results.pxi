# Making the arrays and scalars that calls return.

cdef enum:
    LARGE_RESULT_BYTES = 32768

# NumPy keeps its allocator in a context variable. Setting and resetting that for each result would
# take several times as long as entering a context in which it is set already.
cdef object RESULT_CONTEXT = contextvars.Context()
PyContext_Enter(RESULT_CONTEXT)
PyDataMem_SetHandler(result_memory_handler())
PyContext_Exit(RESULT_CONTEXT)


cdef cnp.ndarray layout_model(tuple inputs, cnp.npy_intp* sizes, int rank):
    """The first input of this shape that is not broadcast, unless that is in C order."""
    cdef cnp.ndarray array
    for value in inputs:
        if not cnp.PyArray_Check(value):
            continue
        array = <cnp.ndarray>value
        if array.ndim == rank and cnp.PyArray_CompareLists(array.shape, sizes, rank):
            if cnp.PyArray_IS_C_CONTIGUOUS(array):
                return None
            if 0 not in value.strides:
                return array
    return None


cdef object enter_result_context(tuple inputs):
    """In it, NumPy allocates to suit the largest input. A copy cannot be in use already."""
    global leading_input
    context = PyContext_Copy(RESULT_CONTEXT)
    cdef Py_ssize_t largest = 0
    for value in inputs:
        if cnp.PyArray_Check(value) and cnp.PyArray_SIZE(value) > largest:
            largest, leading_input = cnp.PyArray_SIZE(value), <size_t>cnp.PyArray_DATA(value)
    PyContext_Enter(context)
    return context


cpdef cnp.ndarray empty_result(tuple shape, cnp.dtype dtype, tuple inputs):
    """A new array, laid out like the first input of its shape."""
    cdef cnp.npy_intp sizes[MAX_AXES]
    cdef int rank = len(shape)
    cdef double size = dtype.itemsize
    for axis in range(rank):
        sizes[axis] = shape[axis]
        size *= sizes[axis]
    cdef cnp.ndarray model = layout_model(inputs, sizes, rank) if rank > 1 else None
    context = enter_result_context(inputs) if size >= LARGE_RESULT_BYTES else None
    try:
        Py_INCREF(dtype)  # both constructors steal a reference
        if model is None:
            return PyArray_Empty(rank, sizes, dtype, False)
        return PyArray_NewLikeArray(model, NPY_KEEPORDER, dtype, False)
    finally:
        if context is not None:
            PyContext_Exit(context)


cpdef list empty_results(int count, tuple shape, cnp.dtype dtype, tuple inputs):
    """Each is placed by the one before: at the same place in their pages, stores would collide."""
    results = []
    for _ in range(count):
        inputs = (empty_result(shape, dtype, inputs),)
        results += inputs
    return results


cdef inline object scalar_of(const long double* value, cnp.dtype dtype):
    cdef float single
    cdef double double_
    if dtype.type_num == cnp.NPY_FLOAT:
        single = value[0]
        return PyArray_Scalar(&single, dtype, NULL)
    double_ = value[0]
    if dtype.type_num == cnp.NPY_DOUBLE:
        return PyArray_Scalar(&double_, dtype, NULL)
    with np.errstate(over="ignore"):
        return (<object>dtype).type(double_)
