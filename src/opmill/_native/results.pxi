# Making the arrays and scalars that calls return.

cdef enum:
    LARGE_RESULT_BYTES = 32768

cdef object RESULT_MEMORY = result_memory_handler()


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


cdef object use_result_memory(tuple inputs):
    """Make NumPy allocate to suit the largest input, and return its former allocator."""
    global leading_input
    cdef Py_ssize_t largest = 0
    for value in inputs:
        if cnp.PyArray_Check(value) and cnp.PyArray_SIZE(value) > largest:
            largest, leading_input = cnp.PyArray_SIZE(value), <size_t>cnp.PyArray_DATA(value)
    return PyDataMem_SetHandler(RESULT_MEMORY)


cpdef cnp.ndarray empty_result(tuple shape, cnp.dtype dtype, tuple inputs):
    """A new array, laid out like the first input of its shape."""
    cdef cnp.npy_intp sizes[MAX_AXES]
    cdef int rank = len(shape)
    cdef double size = dtype.itemsize
    for axis in range(rank):
        sizes[axis] = shape[axis]
        size *= sizes[axis]
    cdef cnp.ndarray model = layout_model(inputs, sizes, rank) if rank > 1 else None
    usual_memory = use_result_memory(inputs) if size >= LARGE_RESULT_BYTES else None
    try:
        Py_INCREF(dtype)  # both constructors steal a reference
        if model is None:
            return PyArray_Empty(rank, sizes, dtype, False)
        return PyArray_NewLikeArray(model, NPY_KEEPORDER, dtype, False)
    finally:
        if usual_memory is not None:
            PyDataMem_SetHandler(usual_memory)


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
