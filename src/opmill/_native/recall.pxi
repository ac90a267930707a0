# Each kernel keeps the plan of its last call. Planning is much of a small call's time, and other
# threads still have in their caches a plan that nobody has written to.

cdef enum:
    MOST_RECALLED_AXES = 4
    UNUSUAL = -1
    NUMBER = -2

cdef struct Form:
    # All that a plan depends on in an operand.
    int type, rank
    cnp.npy_intp sizes[MOST_RECALLED_AXES]

cdef struct Recall:
    bint in_use  # by a call that may have released the GIL
    Form forms[MAX_OPERANDS]
    Number numbers[MAX_OPERANDS]
    Plan plan


cdef inline int form_type(object value) noexcept:
    if not cnp.PyArray_CheckExact(value):
        return NUMBER if value is None or type(value) is float else UNUSUAL
    cdef cnp.ndarray array = <cnp.ndarray>value
    if array.ndim > MOST_RECALLED_AXES or not cnp.PyArray_ISCARRAY_RO(array):
        return UNUSUAL
    return cnp.PyArray_TYPE(array)


cdef void note_form(Form* form, object value) noexcept:
    form.type = form_type(value)
    if form.type >= 0:
        form.rank = cnp.PyArray_NDIM(value)
        for axis in range(form.rank):
            form.sizes[axis] = cnp.PyArray_DIM(value, axis)


cdef inline bint same_bits(double first, double second) noexcept:
    cdef Number a, b
    a.real, b.real = first, second
    return a.integer == b.integer


cdef inline bint aim_again(Recall* recall, int slot, object value) noexcept:
    """Point the kept plan at a new operand, if that has the old one's form."""
    cdef const Form* form = &recall.forms[slot]
    cdef Operand* operand = &recall.plan.operands[slot]
    cdef double number
    if form.type == UNUSUAL or form.type != form_type(value):
        return False
    if form.type == NUMBER:
        number = 1.0 if value is None else PyFloat_AS_DOUBLE(value)
        if not same_bits(number, recall.numbers[slot].real):
            recall.numbers[slot].real = number
        return not beyond_float(number)
    cdef cnp.ndarray array = <cnp.ndarray>value
    if form.rank != array.ndim:
        return False
    for axis in range(form.rank):
        if form.sizes[axis] != array.shape[axis]:
            return False
    if operand.data != array.data:
        operand.data = array.data
    return True
