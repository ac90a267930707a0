# What users call. A Python frame would cost a small call half as much again.

cdef extern from "Python.h":
    ctypedef struct CallableType "PyTypeObject":
        Py_ssize_t tp_vectorcall_offset
        unsigned long tp_flags
    const unsigned long Py_TPFLAGS_HAVE_VECTORCALL
    CallableType* type_of_object "Py_TYPE"(object)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)


@cython.auto_pickle(False)
cdef class StandIn:
    """Stands in for a Python function, and leaves to it any call that its `entry` cannot take."""

    cdef dict __dict__
    cdef object __weakref__
    cdef void* entry
    cdef object general

    def __call__(self, /, *args, **kwargs):
        return self.general(*args, **kwargs)


cdef class Routine(StandIn):
    """One that has the function's name, and pickles by that."""

    def __init__(self, general):
        self.general = general
        functools.update_wrapper(self, general)

    def __get__(self, instance, owner):
        # With this, `inspect` and `help` take it for a routine.
        return self

    def __reduce__(self):
        return self.__name__


cdef class Function(Routine):
    """An op's generated function."""

    cdef Dispatcher dispatcher
    cdef Binder known_binder

    def __cinit__(self):
        self.entry = <void*>enter

    def __init__(self, Dispatcher dispatcher not None, generated):
        super().__init__(generated)
        self.dispatcher = dispatcher
        offer_vectorcall(self)  # before Python 3.12, a subclass does not inherit it

    def __repr__(self):
        return f"<opmill op {self.__name__}>"

    cdef inline Binder binder(self):
        if self.known_binder is None:
            self.known_binder = Binder(self.dispatcher)
        return self.known_binder


cdef object enter(Function function, PyObject** args, size_t count, PyObject* keywords):
    cdef Binder binder = function.binder()
    cdef Given given
    if not binder.take(&given, args, PyVectorcall_NARGS(count), keywords):
        return PyObject_Vectorcall(function.general, args, count, keywords)
    return function.dispatcher.compute(
        binder.inputs(&given), binder.attrs(&given), binder.options(&given)
    )


cdef void offer_vectorcall(StandIn sample) noexcept:
    """Cython has no syntax for this protocol, which passes arguments without packing them."""
    cdef CallableType* kind = type_of_object(sample)
    kind.tp_vectorcall_offset = <char*>&sample.entry - <char*><PyObject*>sample
    kind.tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL


cdef Function blank_function = Function.__new__(Function)
