# What `grad`, `value_and_grad` and `grad_and_hess` make of an op. A planned call stays in C.


cdef class Shortcut(StandIn):
    """Derivatives with respect to one input."""

    cdef Function function
    cdef int index

    def __cinit__(self, Function function not None, int index, general):
        self.entry = <void*>enter_shortcut
        self.function, self.index, self.general = function, index, general
        self.__wrapped__ = general  # where `inspect` finds a signature

    def __reduce__(self):
        return type(self), (self.function, self.index, self.general), vars(self)

    def __repr__(self):
        return f"<opmill {type(self).__name__} of {self.general.args[0]!r}>"

    cdef bint accepts(self, tuple keywords) except -1:
        return True

    cdef object take(self, plan, tuple inputs, tuple attrs):
        """The results of the plan that was just found, or None."""
        return None


cdef inline tuple value_and_gradient(
    Shortcut shortcut, plan, tuple inputs, tuple attrs, bint wants_value
):
    cdef Forward forward = shortcut.function.dispatcher.last_forward
    cdef Fused fused = shortcut.function.dispatcher.fused_of(plan, shortcut.index)
    if fused is not None:
        return fused.run(inputs, attrs, 1.0, wants_value) if fused.shape else None
    cdef Backward backward = (<dict>plan.backwards).get(shortcut.index)
    if backward is None or forward.shape:
        return None
    cdef Memo memo = forward.new_memo()
    return forward.run(inputs, attrs, memo), backward.run(inputs, attrs, 1.0, memo)


@cython.final
cdef class ValueAndGradient(Shortcut):
    cdef object take(self, plan, tuple inputs, tuple attrs):
        return value_and_gradient(self, plan, inputs, attrs, True)


@cython.final
cdef class Gradient(Shortcut):
    cdef object take(self, plan, tuple inputs, tuple attrs):
        both = value_and_gradient(self, plan, inputs, attrs, False)
        return None if both is None else both[1]


@cython.final
cdef class GradientAndHessian(Shortcut):
    cdef bint accepts(self, tuple keywords) except -1:
        """Naming the default reduction is an error, though it would find the same plan."""
        return "reduction" not in keywords

    cdef object take(self, plan, tuple inputs, tuple attrs):
        cdef Curvature curvature = (<dict>plan.curvatures).get(self.index)
        return None if curvature is None else curvature.run(inputs, attrs)


cdef object enter_shortcut(Shortcut shortcut, PyObject** args, size_t count, PyObject* keywords):
    cdef Dispatcher dispatcher = shortcut.function.dispatcher
    cdef Binder binder = shortcut.function.binder()
    cdef Given given
    if (
        (keywords == NULL or shortcut.accepts(<tuple>keywords))
        and binder.take(&given, args, PyVectorcall_NARGS(count), keywords)
        and not binder.has_out(&given)
    ):
        inputs, attrs = binder.inputs(&given), binder.attrs(&given)
        plan = dispatcher.plain_plan(inputs, attrs, binder.options(&given))
        try:
            results = None if plan is None else shortcut.take(plan, inputs, attrs)
        except CheckFailed as failure:
            raise dispatcher.refusal(plan, inputs, attrs, failure.args[0]) from None
        if results is not None:
            return results
    return PyObject_Vectorcall(shortcut.general, args, count, keywords)


offer_vectorcall(ValueAndGradient(blank_function, 0, None))
offer_vectorcall(Gradient(blank_function, 0, None))
offer_vectorcall(GradientAndHessian(blank_function, 0, None))
