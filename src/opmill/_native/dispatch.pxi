# The path of an ordinary call. Python plans each new combination of dtypes, shapes and options
# once; after that a call finds its plan here and never leaves C.

cdef enum:
    KEY_WORDS = 96
    MOST_PLANS = 512

cdef struct Options:
    # Borrowed references.
    PyObject* axis
    PyObject* keepdims
    PyObject* reduction
    PyObject* out


cdef inline bint is_int64(object value) noexcept:
    cdef int overflow = 1
    if type(value) is int:
        PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow


cdef int write_key(
    Py_ssize_t* key, tuple inputs, tuple attrs, object axis, object keepdims
) except -2:
    """Return the key's length, or -1 if an argument is not yet in its plainest form."""
    cdef int length = 0, rank
    for value in attrs:
        if not (
            type(value) is float or is_int64(value)
            or isinstance(value, (cnp.floating, cnp.integer))
        ):
            return -1
    for value in inputs:
        rank = cnp.PyArray_NDIM(<cnp.ndarray>value) if cnp.PyArray_CheckExact(value) else 0
        if length + rank + 4 > KEY_WORDS:
            return -1
        if cnp.PyArray_CheckExact(value):
            key[length] = cnp.PyArray_TYPE(<cnp.ndarray>value) * 128 + rank
            for place in range(rank):
                key[length + 1 + place] = cnp.PyArray_DIM(<cnp.ndarray>value, place)
        elif value is None or type(value) is float:
            key[length] = -1 if value is None else -2
        elif is_int64(value):
            key[length] = -3
        else:
            return -1
        length += rank + 1
    if keepdims is not True and keepdims is not False:
        return -1
    key[length] = (keepdims is True) + 2 * (axis is None) + 4 * (axis is NON_BATCH)
    length += 1
    if axis is None or axis is NON_BATCH:
        return length
    for value in <tuple>axis if type(axis) is tuple else (axis,):
        if not is_int64(value) or length == KEY_WORDS:
            return -1
        key[length] = value
        length += 1
    return length


cdef class Dispatcher:
    """A subclass supplies `generated`, `bind`, `plan`, `call_generally`, `input_index`, `refusal`,
    `checked_out` and `checked_upstream`.
    """

    cdef dict plans, input_indices
    cdef Py_ssize_t last_key[KEY_WORDS]
    cdef int last_length
    cdef object last_reduction, last_plan
    cdef Forward last_forward
    cdef Fused last_fused

    def __cinit__(self):
        self.plans, self.input_indices, self.last_length = {}, {}, -1

    def find_plan(self, tuple inputs, tuple attrs, axis, keepdims, reduction, /):
        """The plan of this call, or None if its arguments need converting first."""
        return self.cached_plan(inputs, attrs, axis, keepdims, reduction)

    cdef object cached_plan(self, tuple inputs, tuple attrs, axis, keepdims, reduction):
        cdef Py_ssize_t key[KEY_WORDS]
        cdef int length = write_key(key, inputs, attrs, axis, keepdims)
        cdef size_t size = length * sizeof(Py_ssize_t)
        if length < 0 or not (reduction is None or type(reduction) is str):
            return None
        if length == self.last_length and reduction is self.last_reduction:
            for place in range(length):  # memcmp's wide loads would stall on the fresh stores
                if key[place] != self.last_key[place]:
                    break
            else:
                return self.last_plan
        name = ((<char*>key)[:size], reduction)
        plan = self.plans.get(name)
        if plan is None:
            plan = self.plan(inputs, axis, keepdims, reduction)
            if len(self.plans) >= MOST_PLANS:
                self.plans.clear()
            self.plans[name] = plan
        forward = plan.forward
        memcpy(self.last_key, key, size)
        self.last_length, self.last_reduction = length, reduction
        self.last_plan, self.last_forward, self.last_fused = plan, forward, None
        return plan

    cdef inline object plain_plan(self, tuple inputs, tuple attrs, Options options):
        return self.cached_plan(
            inputs, attrs, <object>options.axis, <object>options.keepdims, <object>options.reduction
        )

    def call(self, tuple inputs, tuple attrs, axis, keepdims, reduction, out, /):
        return self.compute(inputs, attrs, Options(
            <PyObject*>axis, <PyObject*>keepdims, <PyObject*>reduction, <PyObject*>out
        ))

    cdef object compute(self, tuple inputs, tuple attrs, Options options):
        plan = self.plain_plan(inputs, attrs, options)
        if plan is None:
            return self.call_generally(
                inputs, attrs, <object>options.axis, <object>options.keepdims,
                <object>options.reduction, <object>options.out,
            )
        cdef Forward forward = self.last_forward
        out = <object>options.out
        try:
            if out is None:
                return forward.run(inputs, attrs)
            fits = forward.could_return(out) and cnp.PyArray_ISWRITEABLE(out)
            write_result(forward, inputs, attrs, out if fits else self.checked_out(plan, out))
            return out
        except CheckFailed as failure:
            raise self.refusal(plan, inputs, attrs, failure.args[0]) from None

    cdef inline Fused fused_of(self, plan, int index):
        """For the plan that was just found. None unless it has been fused before."""
        if self.last_fused is None or self.last_fused.index != index:
            self.last_fused = (<dict>plan.fused).get(index)
        return self.last_fused

    cdef object plain_index(self, wrt):
        """None unless `wrt` is in its plainest form."""
        if wrt is None or type(wrt) is str:
            if wrt not in self.input_indices:
                self.input_indices[wrt] = self.input_index(wrt)
            wrt = self.input_indices[wrt]
        return wrt if type(wrt) is int else None
