# Sorting a call's arguments into inputs, attrs and options, without a Python frame. Whatever is
# amiss is left to the generated function, and so gets Python's own error.

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)
    PyObject** PySequence_Fast_ITEMS(object)

cdef enum:
    MOST_ARGUMENTS = MAX_OPERANDS + MAX_SLOTS + 4

cdef struct Given:
    # The inputs, the attrs and the options in turn, as borrowed references.
    PyObject* values[MOST_ARGUMENTS]
    Py_ssize_t positional
    bint names_attr

cdef object REQUIRED = object()
cdef str WRT = sys.intern("wrt")


cdef inline tuple tuple_of(PyObject** values, Py_ssize_t count):
    cdef tuple items = PyTuple_New(count)
    for place in range(count):
        Py_INCREF(<object>values[place])
        PyTuple_SET_ITEM(items, place, <object>values[place])
    return items


cdef inline bint is_numpy_scalar(object value) noexcept:
    """The usual inputs are ruled out first, as a subclass test walks their bases."""
    return not (cnp.PyArray_CheckExact(value) or value is None) and isinstance(value, cnp.generic)


cdef tuple with_scalars_as_arrays(tuple values):
    return tuple([cnp.PyArray_FROM_O(v) if is_numpy_scalar(v) else v for v in values])


@cython.final
cdef class Binder:
    cdef tuple names, defaults, default_attrs
    cdef Py_ssize_t input_count, attr_count

    def __init__(self, Dispatcher dispatcher not None):
        parameters = inspect.signature(dispatcher.generated).parameters
        inputs, attrs, *options = dispatcher.bind(**parameters)
        names, defaults = [], []
        for value in [*inputs, *attrs, *options]:
            is_parameter = isinstance(value, inspect.Parameter)
            default = value.default if is_parameter else value
            names.append(value.name if is_parameter else None)
            defaults.append(REQUIRED if default is inspect.Parameter.empty else default)
        self.names, self.defaults = tuple(names), tuple(defaults)
        self.input_count, self.attr_count = len(inputs), len(attrs)
        self.default_attrs = tuple_of(
            PySequence_Fast_ITEMS(self.defaults) + self.input_count, self.attr_count
        )

    cdef inline bint take_positional(
        self, Given* given, PyObject** args, Py_ssize_t count
    ) noexcept:
        cdef PyObject** defaults = PySequence_Fast_ITEMS(self.defaults)
        for place in range(len(self.defaults)):
            given.values[place] = args[place] if place < count else defaults[place]
        given.positional, given.names_attr = count, False
        return count <= self.input_count

    cdef inline bint take_keyword(self, Given* given, PyObject* name, PyObject* value) noexcept:
        """Names are compared by identity, as those written in a program are interned."""
        cdef PyObject** names = PySequence_Fast_ITEMS(self.names)
        for place in range(given.positional, len(self.names)):
            if names[place] == name:
                given.values[place] = value
                given.names_attr |= 0 <= place - self.input_count < self.attr_count
                return True
        return False

    cdef inline bint is_complete(self, const Given* given) noexcept:
        for place in range(given.positional, self.input_count + self.attr_count):
            if given.values[place] == <PyObject*>REQUIRED:
                return False
        return True

    cdef inline bint take(
        self, Given* given, PyObject** args, Py_ssize_t count, PyObject* keywords,
        PyObject** wrt=NULL,
    ) noexcept:
        """The values of the `keywords` follow `count` positional ones. If there is a place for
        `wrt`, it may be among them.
        """
        cdef PyObject* name
        if not self.take_positional(given, args, count):
            return False
        for k in range(0 if keywords == NULL else len(<tuple>keywords)):
            name = <PyObject*>(<tuple>keywords)[k]
            if wrt != NULL and name == <PyObject*>WRT:
                wrt[0] = args[count + k]
            elif not self.take_keyword(given, name, args[count + k]):
                return False
        return self.is_complete(given)

    cdef inline tuple inputs(self, Given* given):
        for place in range(self.input_count):
            if is_numpy_scalar(<object>given.values[place]):
                return with_scalars_as_arrays(tuple_of(given.values, self.input_count))
        return tuple_of(given.values, self.input_count)

    cdef inline tuple attrs(self, Given* given):
        if not given.names_attr:
            return self.default_attrs
        return tuple_of(given.values + self.input_count, self.attr_count)

    cdef inline Options options(self, Given* given) noexcept:
        cdef PyObject** rest = given.values + self.input_count + self.attr_count
        return Options(rest[0], rest[1], rest[2], rest[3])

    cdef inline bint has_out(self, Given* given) noexcept:
        return <object>self.options(given).out is not None
