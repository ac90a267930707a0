# Turning arrays of any rank into operands over two merged groups of axes: across rows and along.

cdef union Number:
    double real
    int64_t integer


@cython.final
cdef class Domain:
    """The shape that a call's inputs broadcast to, the axes that form a row, and the result's
    dtype.
    """

    cdef readonly tuple shape, axes
    cdef readonly cnp.dtype dtype
    cdef int rank, precision
    cdef Py_ssize_t row_size
    cdef cnp.npy_intp sizes[MAX_AXES]
    cdef bint reduced[MAX_AXES]

    def __init__(self, tuple shape, tuple axes, cnp.dtype dtype):
        if len(shape) > MAX_AXES:
            raise ValueError(f"at most {MAX_AXES} axes are supported")
        self.shape, self.axes, self.dtype = shape, axes, dtype
        self.rank, self.row_size = len(shape), 1
        self.precision = dtype.itemsize > 4
        for axis in range(self.rank):
            self.sizes[axis], self.reduced[axis] = shape[axis], axis in axes
            if self.reduced[axis]:
                self.row_size *= self.sizes[axis]


cdef int type_of(cnp.ndarray array) except -1:
    cdef int number = cnp.PyArray_TYPE(array)
    if number == cnp.NPY_FLOAT:
        return OM_FLOAT
    if number == cnp.NPY_DOUBLE:
        return OM_DOUBLE
    if number == cnp.NPY_BOOL:
        return OM_BOOL
    if cnp.PyTypeNum_ISINTEGER(number):
        narrowest = OM_INT8 if cnp.PyTypeNum_ISSIGNED(number) else OM_UINT8
        return narrowest + ilogb(cnp.PyArray_ITEMSIZE(array))
    if cnp.PyTypeNum_ISFLOAT(number):
        return OM_LONG_DOUBLE if number == cnp.NPY_LONGDOUBLE else OM_HALF
    raise TypeError(f"no kernel reads {array.dtype}")


cdef int describe(
    Operand* operand, object value, Number* number, Domain domain, bint per_row
) except -1:
    """Fill in the operand. Its stride on each of the domain's axes goes in `across.each` for
    now.
    """
    cdef Py_ssize_t* strides = operand.across.each
    strides[0] = 0
    if domain.rank > 1:
        memset(strides, 0, domain.rank * sizeof(Py_ssize_t))
    operand.swapped, operand.aligned, operand.data = False, True, <char*>number
    if type(value) is int:
        operand.type, number.integer = OM_INT64, value
        return 0
    if not cnp.PyArray_Check(value):
        operand.type, number.real = OM_DOUBLE, 1.0 if value is None else value  # absent weights
        return 0
    cdef cnp.ndarray array = <cnp.ndarray>value
    cdef int own = cnp.PyArray_NDIM(array) - 1
    cdef bint skips_row_axes = per_row and own + 1 != domain.rank
    cdef Py_ssize_t size
    operand.type, operand.data = type_of(array), cnp.PyArray_BYTES(array)
    operand.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    operand.aligned = cnp.PyArray_ISALIGNED(array)
    for axis in range(domain.rank - 1, -1, -1):
        if own < 0 or (skips_row_axes and domain.reduced[axis]):
            continue
        size = cnp.PyArray_DIM(array, own)
        if size != 1:
            if size != domain.sizes[axis] or (per_row and domain.reduced[axis]):
                break
            strides[axis] = cnp.PyArray_STRIDE(array, own)
        own -= 1
    for axis in range(own + 1):
        if cnp.PyArray_DIM(array, axis) != 1:
            raise ValueError(
                f"an array of shape {value.shape} no longer fits the call's {domain.shape}"
            )
    return 0


cdef int describe_positions(
    Operand* operand, Domain domain, tuple whole_shape, tuple corner
) except -1:
    """`row_index`, for a domain that is the part of `whole_shape` from `corner` on."""
    cdef Py_ssize_t stride = 1, first = 0
    for axis in range(domain.rank - 1, -1, -1):
        operand.across.each[axis] = stride if domain.reduced[axis] else 0
        if domain.reduced[axis]:
            first += 0 if corner is None else stride * <Py_ssize_t>corner[axis]
            stride *= domain.sizes[axis] if whole_shape is None else <Py_ssize_t>whole_shape[axis]
    operand.type, operand.data = OM_POSITION, <char*>first
    operand.swapped, operand.aligned = False, True
    return 0


cdef inline Strides* strides_in(Plan* plan, int slot, bint along) noexcept:
    return &plan.operands[slot].along if along else &plan.operands[slot].across


cdef void merge_axes(Plan* plan, int operands, Domain domain, int leader, bint along) noexcept:
    """Order one group's axes as the leader's memory runs, and join those that all can walk as
    one. Rows keep the order of their results along an axis that the leader lacks.
    """
    cdef Axes* axes = &plan.along if along else &plan.across
    cdef const Py_ssize_t* leading = plan.operands[leader].across.each
    cdef int order[MAX_AXES]
    cdef int last_of[MAX_AXES]
    cdef Py_ssize_t merged[MAX_AXES]
    cdef int count = 0, place
    cdef Py_ssize_t least = 1 if plan.program.sweep_count and not along else 0
    cdef Strides* strides
    axes.total, axes.count = 1, 0
    for axis in range(domain.rank):
        if domain.reduced[axis] == along and domain.sizes[axis] != 1:
            place = count
            while place > 0 and least <= labs(leading[order[place - 1]]) < labs(leading[axis]):
                order[place] = order[place - 1]
                place -= 1
            order[place] = axis
            count += 1
            axes.total *= domain.sizes[axis]
    for place in range(0 if along else count - 1):
        plan.rows_in_order &= order[place] < order[place + 1]
    for place in range(count if axes.total else 0):
        if place == 0 or not joins(plan, operands, order[place - 1], order[place], domain):
            axes.sizes[axes.count] = 1
            axes.count += 1
        axes.sizes[axes.count - 1] *= domain.sizes[order[place]]
        last_of[axes.count - 1] = order[place]
    if axes.count == 0:
        axes.count, axes.sizes[0] = 1, 1
        for slot in range(operands):
            strides = strides_in(plan, slot, along)
            strides.flat = strides.each[0] = 0
        return
    for slot in range(operands):
        strides = strides_in(plan, slot, along)
        for place in range(axes.count):
            merged[place] = plan.operands[slot].across.each[last_of[place]]
        for place in range(axes.count):
            strides.each[place] = merged[place]
        flatten(strides, axes)


cdef void move_innermost_axis(Plan* plan, int operands) noexcept:
    """Make the last of the `across` axes the only `along` one."""
    cdef int last = plan.across.count - 1
    cdef Operand* operand
    plan.along.total = plan.along.sizes[0] = plan.across.sizes[last]
    plan.across.total //= plan.along.total
    plan.across.count = last
    for slot in range(operands):
        operand = &plan.operands[slot]
        operand.along.flat = operand.along.each[0] = operand.across.each[last]
        flatten(&operand.across, &plan.across)


cdef inline void insert_before(Py_ssize_t* numbers, int count, Py_ssize_t number) noexcept:
    memmove(numbers + 1, numbers, count * sizeof(Py_ssize_t))
    numbers[0] = number


cdef void move_run_across(Plan* plan, Py_ssize_t run, int inner_axes) noexcept:
    """Make the inner of two `along` axes an `across` one, just outside so many of those.
    The caller sets the rows' new length.
    """
    cdef int place = plan.across.count - inner_axes
    cdef Operand* operand
    insert_before(&plan.across.sizes[place], inner_axes, run)
    plan.across.count, plan.across.total = plan.across.count + 1, plan.across.total * run
    for slot in range(plan.program.operand_count):
        operand = &plan.operands[slot]
        insert_before(&operand.across.each[place], inner_axes, operand.along.each[1])
        operand.along.flat = operand.along.each[0]
        flatten(&operand.across, &plan.across)


cdef void flatten(Strides* strides, const Axes* axes) noexcept:
    strides.flat = strides.each[axes.count - 1]
    for place in range(1, axes.count):
        if strides.each[place - 1] != strides.each[place] * axes.sizes[place]:
            strides.flat = NOT_FLAT


cdef bint joins(const Plan* plan, int operands, int outer, int inner, Domain domain) noexcept:
    cdef const Py_ssize_t* strides
    for slot in range(operands):
        strides = plan.operands[slot].across.each
        if strides[outer] != strides[inner] * domain.sizes[inner]:
            return False
    return True
