# The usual gradient of an op that is no loss. It is planned once, and then run from C.

cdef enum:
    FEWEST_FUSED_TERMS = 8192  # below this, planning afresh costs more than fusing the sum saves


@cython.final
cdef class Backward:
    """Computes an input's gradient: its `terms`, and their `total` if the input was broadcast.

    Without `terms`, they are the upstream gradient itself.
    """

    cdef Forward terms, total
    cdef bint may_fuse

    def __init__(self, Forward terms, Forward total):
        self.terms, self.total = terms, total
        self.may_fuse = (
            terms is not None and total is not None
            and math.prod(terms.shape) >= FEWEST_FUSED_TERMS
        )

    cpdef object run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        if self.may_fuse:
            sums = empty_result(self.total.shape, self.total.domain.dtype, ())
            operands = inputs + (upstream,)
            if self.terms.kernel.sum_over_rows(self.terms.domain, operands, attrs, sums, memo):
                return sums
        terms = upstream
        if self.terms is not None:
            terms = self.terms.run(inputs + (upstream,), attrs, memo)
        return terms if self.total is None else self.total.run((terms,), ())


@cython.final
cdef class Recorded:
    """A call, and the way from the gradient of its result to that of one input."""

    cdef Dispatcher dispatcher
    cdef Forward forward
    cdef Backward backward
    cdef object plan
    cdef tuple inputs, attrs
    cdef Memo memo

    def pullback(self, upstream):
        """pullback($self, upstream)\n--\n\n"""
        if not self.forward.could_return(upstream):
            upstream = self.dispatcher.checked_upstream(self.plan, upstream)
        return self.backward.run(self.inputs, self.attrs, upstream, self.memo)


def quick_vjp(Dispatcher dispatcher not None, index, arguments, /):
    """The value and the pullback, if a call just like this one has been differentiated before."""
    inputs, attrs, axis, keepdims, reduction, out = (<tuple>arguments)[:]
    plan = dispatcher.cached_plan(inputs, attrs, axis, keepdims, reduction) if out is None else None
    if plan is None:
        return None
    cdef Recorded call = Recorded.__new__(Recorded)
    call.forward = dispatcher.last_forward
    call.backward = (<dict>plan.backwards).get(index)
    if call.backward is None:
        return None
    call.dispatcher, call.plan = dispatcher, plan
    call.inputs, call.attrs, call.memo = inputs, attrs, call.forward.new_memo()
    try:
        return call.forward.run(inputs, attrs, call.memo), call.pullback
    except CheckFailed as failure:
        raise dispatcher.refusal(plan, inputs, attrs, failure.args[0]) from None
