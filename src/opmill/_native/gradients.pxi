# The usual derivatives of an op. They are planned once, and then run from C.

FEWEST_FUSED_TERMS = 8192  # below this, planning afresh costs more than fusing the sum saves


cdef class Backward:
    """Computes an input's gradient from the upstream one."""

    cpdef object run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        raise NotImplementedError


@cython.final
cdef class TermwiseBackward(Backward):
    """Computes the gradient's `terms`, and their `total` if the input was broadcast.

    Without `terms`, they are the upstream gradient itself.
    """

    cdef Forward terms
    cdef SummedBackward total
    cdef bint may_fuse

    def __init__(self, Forward terms, SummedBackward total):
        self.terms, self.total = terms, total
        self.may_fuse = (
            terms is not None and total is not None
            and math.prod(terms.shape) >= FEWEST_FUSED_TERMS
        )

    cpdef object run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        if self.may_fuse:
            sums = empty_result(self.total.shape, self.total.domain.dtype, ())
            given = inputs + (upstream,)
            if self.terms.kernel.run_summing(
                self.terms.domain, given + (sums,), attrs, 1ULL << len(given), False, memo
            ):
                return sums
        terms = upstream
        if self.terms is not None:
            terms = self.terms.run(inputs + (upstream,), attrs, memo)
        return terms if self.total is None else self.total.run((), (), terms, None)


@cython.final
cdef class SummedBackward(Backward):
    """Computes a broadcast input's gradient in one kernel, which needs it `padded` in rank."""

    cdef Kernel kernel
    cdef Domain domain
    cdef tuple padded, shape

    def __init__(self, Kernel kernel not None, Domain domain not None, tuple padded, tuple shape):
        self.kernel, self.domain, self.padded, self.shape = kernel, domain, padded, shape

    cpdef object run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        cdef Outcome outcome
        gradient = empty_result(self.shape, self.domain.dtype, inputs)
        rows = cnp.PyArray_Reshape(gradient, self.padded)
        self.kernel.execute(self.domain, inputs + (upstream,), rows, attrs, None, &outcome)
        return gradient


@cython.final
cdef class FusedBackward(Backward):
    """Computes the gradient of a reduced loss's scores."""

    cdef Fused fused

    def __init__(self, Fused fused not None):
        self.fused = fused

    cpdef object run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        return self.fused.run(inputs, attrs, upstream, False)[1]


@cython.final
cdef class Curvature:
    """Computes the gradient and the Hessian of an input that is not broadcast."""

    cdef Kernel kernel
    cdef Domain domain
    cdef int index
    cdef tuple shape
    cdef cnp.dtype dtype

    def __init__(
        self, Kernel kernel not None, Domain domain not None, int index,
        tuple shape, cnp.dtype dtype,
    ):
        self.kernel, self.domain, self.index = kernel, domain, index
        self.shape, self.dtype = shape, dtype

    cpdef tuple run(self, tuple inputs, tuple attrs):
        cdef Outcome outcome
        gradient, hessian = empty_results(2, self.shape, self.dtype, (inputs[self.index],))
        self.kernel.execute(self.domain, inputs + (gradient,), hessian, attrs, None, &outcome)
        return gradient, hessian
