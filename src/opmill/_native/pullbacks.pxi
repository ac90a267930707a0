# `vjp` of an op. A call that has been differentiated before stays in C.


cdef inline object unwrapped(gradient):
    return gradient if cnp.PyArray_NDIM(gradient) else gradient[()]


@cython.final
cdef class Recorded:
    """A call, and the way from the gradient of its result to those of its inputs."""

    cdef Dispatcher dispatcher
    cdef Forward forward
    cdef object backward  # or a list of them, for a tuple of gradients
    cdef JointBackward joint
    cdef object plan
    cdef tuple inputs, attrs
    cdef Memo memo

    def pullback(self, upstream):
        """pullback($self, upstream)\n--\n\n"""
        if type(upstream) is not float and not self.forward.could_return(upstream):
            upstream = self.dispatcher.checked_upstream(self.plan, upstream)
        try:
            if type(self.backward) is not list:
                return self.gradient(self.backward, upstream)
            if self.joint is not None:
                gradients = self.joint.run(self.inputs, self.attrs, upstream, self.memo)
                if gradients is not None:
                    return tuple([unwrapped(each) for each in gradients])
            return tuple([self.gradient(each, upstream) for each in <list>self.backward])
        except CheckFailed as failure:
            raise self.refusal(failure) from None

    cdef inline object gradient(self, Backward backward, upstream):
        return unwrapped(backward.run(self.inputs, self.attrs, upstream, self.memo))

    cdef bint find_backward(self, wrt) except -1:
        """False unless these gradients have been planned, and `wrt` is in its plainest form."""
        cdef dict backwards = self.plan.backwards, joints
        if type(wrt) is not tuple:
            self.backward = backwards.get(self.dispatcher.plain_index(wrt))
            return self.backward is not None
        indices = tuple([self.dispatcher.plain_index(each) for each in <tuple>wrt])
        joints = self.plan.joints
        self.backward, self.joint = [backwards.get(each) for each in indices], joints.get(indices)
        return indices in joints and None not in self.backward  # a joint of None is planned too

    cdef object refusal(self, failure):
        return self.dispatcher.refusal(self.plan, self.inputs, self.attrs, failure.args[0])


cdef tuple record(PyObject** args, Py_ssize_t count, PyObject* keywords):
    """The value and the pullback, or None. The op comes first among the arguments."""
    if count == 0 or not isinstance(<object>args[0], Function):
        return None
    cdef Binder binder = (<Function>args[0]).binder()
    cdef Dispatcher dispatcher = (<Function>args[0]).dispatcher
    cdef PyObject* wrt = <PyObject*>None
    cdef Given given
    if not binder.take(&given, args + 1, count - 1, keywords, &wrt) or binder.has_out(&given):
        return None
    cdef Recorded call = Recorded.__new__(Recorded)
    call.dispatcher = dispatcher
    call.inputs, call.attrs = binder.inputs(&given), binder.attrs(&given)
    call.plan = dispatcher.plain_plan(call.inputs, call.attrs, binder.options(&given))
    if call.plan is None:
        return None
    call.forward = dispatcher.last_forward
    if not call.find_backward(<object>wrt):
        return None
    call.memo = call.forward.new_memo()
    try:
        return call.forward.run(call.inputs, call.attrs, call.memo), call.pullback
    except CheckFailed as failure:
        raise call.refusal(failure) from None


@cython.final
cdef class Vjp(Routine):
    def __cinit__(self):
        self.entry = <void*>enter_vjp

    def __repr__(self):
        return repr(self.general)


cdef object enter_vjp(Vjp vjp, PyObject** args, size_t count, PyObject* keywords):
    recorded = record(args, PyVectorcall_NARGS(count), keywords)
    return PyObject_Vectorcall(vjp.general, args, count, keywords) if recorded is None else recorded


def with_quick_pullbacks(general):
    cdef Vjp vjp = Vjp(general)
    offer_vectorcall(vjp)
    return vjp
