# The usual gradient of an op that is no loss. It is planned once, and then run from C.


@cython.final
cdef class Backward:
    """Computes an input's gradient: its `terms`, and their `total` if the input was broadcast.

    Without `terms`, they are the upstream gradient itself.
    """

    cdef Forward terms, total

    def __init__(self, Forward terms, Forward total):
        self.terms, self.total = terms, total

    cpdef object run(self, tuple inputs, tuple attrs, upstream, Memo memo):
        terms = upstream
        if self.terms is not None:
            terms = self.terms.run(inputs + (upstream,), attrs, memo)
        return terms if self.total is None else self.total.run((terms,), ())


@cython.final
cdef class Pullback:
    """From the gradient of an op's result to that of one input."""

    cdef object __weakref__
    cdef Dispatcher dispatcher
    cdef Forward forward
    cdef Backward backward
    cdef object plan
    cdef tuple inputs, attrs
    cdef Memo memo

    def __call__(self, upstream):
        if not self.forward.could_return(upstream):
            upstream = self.dispatcher.checked_upstream(self.plan, upstream)
        return self.backward.run(self.inputs, self.attrs, upstream, self.memo)


def quick_vjp(Dispatcher dispatcher not None, index, arguments, /):
    """The value and the pullback, if a call just like this one has been differentiated before."""
    inputs, attrs, axis, keepdims, reduction, out = (<tuple>arguments)[:]
    plan = dispatcher.cached_plan(inputs, attrs, axis, keepdims, reduction) if out is None else None
    if plan is None:
        return None
    cdef Pullback pullback = Pullback.__new__(Pullback)
    pullback.forward = dispatcher.last_forward
    pullback.backward = (<dict>plan.backwards).get(index)
    if pullback.backward is None:
        return None
    pullback.dispatcher, pullback.plan = dispatcher, plan
    pullback.inputs, pullback.attrs, pullback.memo = inputs, attrs, pullback.forward.new_memo()
    try:
        return pullback.forward.run(inputs, attrs, pullback.memo), pullback
    except CheckFailed as failure:
        raise dispatcher.refusal(plan, inputs, attrs, failure.args[0]) from None
