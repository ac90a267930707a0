# What users call. A Python frame would cost a small call half as much again.

cdef extern from "Python.h":
    ctypedef struct CallableType "PyTypeObject":
        Py_ssize_t tp_vectorcall_offset
        unsigned long tp_flags
    const unsigned long Py_TPFLAGS_HAVE_VECTORCALL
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

    cdef learn_defaults(self, Py_ssize_t given):
        arguments = self.dispatcher.bind(*[None] * given)
        self.inputs, self.attrs, self.axis, _, self.reduction, _ = arguments
        self.fewest_given = given


cdef object enter(Function function, PyObject** args, size_t count, PyObject* keywords):
    cdef Py_ssize_t given = PyVectorcall_NARGS(count)
    if keywords == NULL and given < function.fewest_given:
        function.learn_defaults(given)
    if keywords != NULL or function.inputs is None or given > len(function.inputs):
        return PyObject_Vectorcall(function.generated, args, count, keywords)
    cdef tuple inputs = PyTuple_New(len(function.inputs))
    for place in range(len(function.inputs)):
        value = <object>args[place] if place < given else function.inputs[place]
        Py_INCREF(value)
        PyTuple_SET_ITEM(inputs, place, value)
    return function.dispatcher.compute(inputs, function.attrs, function.axis, False, function.reduction, None)


cdef void offer_vectorcall(Function sample) noexcept:
    """Cython has no syntax for this protocol, which passes arguments without packing them."""
    cdef CallableType* kind = <CallableType*><PyObject*>Function
    kind.tp_vectorcall_offset = <char*>&sample.entry - <char*><PyObject*>sample
    kind.tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL


offer_vectorcall(Function.__new__(Function))
