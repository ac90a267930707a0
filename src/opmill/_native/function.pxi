# What users call. A Python frame would cost a small call half as much again.

cdef extern from "Python.h":
    ctypedef struct CallableType "PyTypeObject":
        Py_ssize_t tp_vectorcall_offset
        unsigned long tp_flags
    const unsigned long Py_TPFLAGS_HAVE_VECTORCALL
    PyObject** PySequence_Fast_ITEMS(object)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)


cdef class Function:
    """Stands in for a generated function, and leaves to it any call that has keywords."""

    cdef dict __dict__
    cdef object __weakref__
    cdef void* entry
    cdef Dispatcher dispatcher
    cdef object generated, axis, reduction
    cdef tuple inputs, attrs  # with the defaults in place
    cdef Py_ssize_t fewest_given

    def __cinit__(self):
        self.entry, self.fewest_given = <void*>enter, MAX_OPERANDS

    def __init__(self, Dispatcher dispatcher not None, generated):
        self.dispatcher, self.generated = dispatcher, generated
        functools.update_wrapper(self, generated)

    def __call__(self, /, *args, **kwargs):
        return self.generated(*args, **kwargs)

    def __get__(self, instance, owner):
        # With this, `inspect` and `help` take it for a routine.
        return self

    def __reduce__(self):
        return self.__name__

    def __repr__(self):
        return f"<opmill op {self.__name__}>"

    def repeat_fused(self, int index, tuple args, /):
        """As the dispatcher's, for these positional arguments."""
        cdef tuple inputs = self.all_inputs(PySequence_Fast_ITEMS(args), len(args))
        if inputs is None:
            return None
        return self.dispatcher.fuse(index, inputs, self.attrs, self.axis, False, self.reduction)

    cdef tuple all_inputs(self, PyObject** args, Py_ssize_t given):
        """With the defaults of those left out, or None if there are too many."""
        if given < self.fewest_given:
            defaults = self.dispatcher.bind(*[None] * given)
            self.inputs, self.attrs, self.axis, _, self.reduction, _ = defaults
            self.fewest_given = given
        if self.inputs is None or given > len(self.inputs):
            return None
        cdef tuple inputs = PyTuple_New(len(self.inputs))
        for place in range(len(self.inputs)):
            value = <object>args[place] if place < given else self.inputs[place]
            Py_INCREF(value)
            PyTuple_SET_ITEM(inputs, place, value)
        return inputs


cdef object enter(Function function, PyObject** args, size_t count, PyObject* keywords):
    cdef tuple inputs = (
        function.all_inputs(args, PyVectorcall_NARGS(count)) if keywords == NULL else None
    )
    if inputs is None:
        return PyObject_Vectorcall(function.generated, args, count, keywords)
    return function.dispatcher.compute(
        inputs, function.attrs, function.axis, False, function.reduction, None
    )


cdef void offer_vectorcall(Function sample) noexcept:
    """Cython has no syntax for this protocol, which passes arguments without packing them."""
    cdef CallableType* kind = <CallableType*><PyObject*>Function
    kind.tp_vectorcall_offset = <char*>&sample.entry - <char*><PyObject*>sample
    kind.tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL


offer_vectorcall(Function.__new__(Function))
