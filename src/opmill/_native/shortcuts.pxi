# What `value_and_grad` and `grad_and_hess` make of an op. A call that has been planned stays in C.


cdef class Shortcut:
    """Derivatives with respect to one input. It leaves any other call to `general`."""

    cdef dict __dict__
    cdef object __weakref__
    cdef void* entry
    cdef Function function
    cdef int index
    cdef object general

    def __cinit__(self, Function function not None, int index, general):
        self.entry = <void*>enter_shortcut
        self.function, self.index, self.general = function, index, general
        self.__wrapped__ = general  # where `inspect` finds a signature

    def __call__(self, /, *args, **kwargs):
        return self.general(*args, **kwargs)

    def __reduce__(self):
        return type(self), (self.function, self.index, self.general), vars(self)

    cdef bint accepts(self, tuple keywords) except -1:
        return True

    cdef tuple take(self, plan, tuple inputs, tuple attrs):
        """The results of the plan that was just found, or None."""
        return None


@cython.final
cdef class ValueAndGradient(Shortcut):
    cdef tuple take(self, plan, tuple inputs, tuple attrs):
        cdef Forward forward = self.function.dispatcher.last_forward
        cdef Fused fused = self.function.dispatcher.fused_of(plan, self.index)
        if fused is not None:
            return fused.run(inputs, attrs, 1.0) if fused.shape else None
        cdef Backward backward = (<dict>plan.backwards).get(self.index)
        if backward is None or forward.shape:
            return None
        cdef Memo memo = forward.new_memo()
        return forward.run(inputs, attrs, memo), backward.run(inputs, attrs, 1.0, memo)


@cython.final
cdef class GradientAndHessian(Shortcut):
    cdef bint accepts(self, tuple keywords) except -1:
        """Naming the default reduction is an error, though it would find the same plan."""
        return "reduction" not in keywords

    cdef tuple take(self, plan, tuple inputs, tuple attrs):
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


cdef void offer_vectorcall_to(object kind):
    cdef Shortcut sample = kind(blank_function, 0, None)
    offer_vectorcall(sample, &sample.entry)


offer_vectorcall_to(ValueAndGradient)
offer_vectorcall_to(GradientAndHessian)
