# A planned call's value and gradient, with a loss's divisor applied.

cdef enum Divisor:
    BY_NOTHING  # the result is an array
    BY_CONSTANT
    BY_NONZERO_COUNT
    BY_WEIGHT


cdef Divisor divisor_kind(object divisor):
    if isinstance(divisor, int):
        return BY_CONSTANT
    return {None: BY_NOTHING, "count": BY_NONZERO_COUNT, "weight": BY_WEIGHT}[divisor]


cdef long double long_double_of(object number) except? -1:
    cdef long double value
    if type(number) is not LONG_DOUBLE_SCALAR:
        return <double>number
    PyArray_ScalarAsCtype(number, &value)
    return value


cdef object quotient(double upstream, long double divisor):
    scale = python_number(upstream / divisor if divisor != 0 else 0)
    return scale if type(scale) is float else np.array(scale)


def scale_of(double upstream, object divisor):
    """upstream / divisor, as a long double array if a float cannot hold it, and 0 for a divisor
    of 0.
    """
    return quotient(upstream, long_double_of(divisor))


cdef inline object loss_of(Outcome* outcome, long double divisor, Domain domain):
    if divisor != 1:
        outcome.totals[0] = outcome.totals[0] / divisor if divisor != 0 else 0
    return scalar_of(&outcome.totals[0], domain.dtype)


@cython.final
cdef class Forward:
    """Computes a planned call's value: an array of `shape`, or a loss's total over its divisor."""

    cdef Kernel kernel
    cdef Domain domain
    cdef tuple shape
    cdef Divisor divisor
    cdef double constant

    def __init__(self, Kernel kernel not None, Domain domain not None, tuple shape, object divisor):
        self.kernel, self.domain, self.shape = kernel, domain, shape
        self.divisor = divisor_kind(divisor)
        self.constant = divisor if self.divisor == BY_CONSTANT else 0

    cpdef Memo new_memo(self):
        """None if no gradient would gain from one."""
        return blank_memo(&self.kernel.program, self.domain)

    cdef bint could_return(self, object value) except -1:
        """Whether this is an array of the result's shape and dtype."""
        cdef cnp.ndarray array = <cnp.ndarray>value
        if not cnp.PyArray_CheckExact(value) or array.ndim != len(self.shape):
            return False
        for axis in range(len(self.shape)):
            if array.shape[axis] != <Py_ssize_t>self.shape[axis]:
                return False
        return cnp.PyArray_TYPE(array) == self.domain.dtype.type_num

    cpdef object run(self, tuple inputs, tuple attrs, Memo memo=None):
        cdef Outcome outcome
        cdef long double divisor = self.constant
        if self.divisor == BY_NOTHING:
            result = empty_result(self.shape, self.domain.dtype, inputs)
            self.kernel.execute(self.domain, inputs, result, attrs, memo, &outcome)
            return result if self.shape else cnp.PyArray_ToScalar(cnp.PyArray_DATA(result), result)
        self.kernel.execute(self.domain, inputs, None, attrs, None, &outcome)
        if self.divisor != BY_CONSTANT:
            divisor = outcome.totals[1 if self.divisor == BY_NONZERO_COUNT else 2]
        return loss_of(&outcome, divisor, self.domain)


@cython.final
cdef class WeightTotal:
    """Measures a divisor that depends on the weights, each of which stands for `repeats`."""

    cdef Kernel kernel
    cdef Domain domain
    cdef Divisor divisor
    cdef double repeats

    def __init__(self, Kernel kernel not None, Domain domain not None, str divisor, double repeats):
        self.kernel, self.domain = kernel, domain
        self.divisor, self.repeats = divisor_kind(divisor), repeats

    def __call__(self, weights):
        return python_number(self.measure(weights))

    cdef long double measure(self, weights) except? -1:
        cdef Outcome outcome
        self.kernel.execute(self.domain, (), weights, (), None, &outcome)
        return outcome.totals[self.divisor == BY_WEIGHT] * self.repeats


@cython.final
cdef class Fused:
    """Computes a reduced loss and the gradient of its scores, which are not broadcast, in one
    pass. Its divisor is what `weights` measures, or else `examples`. A `scaled` kernel is quicker,
    but takes only an upstream gradient that is a float other than 0. The `lone` one may leave
    out the loss. With weights, each kernel's last total counts those that are not 0.
    """

    cdef Kernel kernel, scaled, lone
    cdef Domain domain
    cdef int index
    cdef tuple shape
    cdef cnp.dtype dtype
    cdef WeightTotal weights
    cdef double last_divisor
    cdef bint is_steady

    def __init__(
        self, Kernel kernel not None, Kernel scaled, Kernel lone not None, Domain domain not None,
        int index, tuple shape, cnp.dtype dtype, double examples, WeightTotal weights,
    ):
        self.kernel, self.scaled, self.lone = kernel, scaled, lone
        self.domain, self.index = domain, index
        self.shape, self.dtype, self.weights = shape, dtype, weights
        self.last_divisor, self.is_steady = examples, True

    cpdef tuple run(self, tuple inputs, tuple attrs, double upstream, bint wants_loss=True):
        """Measuring the divisor costs a pass over the weights.

        To spare that, guess that a count which did not change last time has not changed now.
        The kernel counts as it goes, and after a wrong guess it runs again.
        """
        cdef Outcome outcome
        cdef Kernel kernel, general = self.kernel if wants_loss else self.lone
        cdef bint may_scale = self.scaled is not None and general is self.kernel
        cdef long double count, divisor = self.last_divisor
        cdef bint counts = self.weights is not None and self.weights.divisor == BY_NONZERO_COUNT
        if self.weights is not None and not (counts and self.is_steady):
            divisor = self.weights.measure(inputs[len(inputs) - 1])
        gradient = empty_result(self.shape, self.dtype, (inputs[self.index],))
        for _ in range(2):
            scale = quotient(upstream, divisor)
            if may_scale and type(scale) is float and <double>scale != 0:
                kernel, operands, options = self.scaled, inputs, attrs + (scale,)
            else:
                kernel, operands, options = general, inputs + (scale,), attrs
            kernel.execute(self.domain, operands, gradient, options, None, &outcome)
            count = outcome.totals[kernel.program.total_count - 1]
            if not counts or divisor == count:
                break
            divisor = count
        if counts:
            self.is_steady, self.last_divisor = divisor == self.last_divisor, divisor
        if not wants_loss:
            return None, gradient
        return loss_of(&outcome, divisor, self.domain), gradient
