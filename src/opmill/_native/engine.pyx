# cython: binding=False
"""Plans a kernel's loops over NumPy arrays, and runs them on threads."""

cimport cython
cimport numpy as cnp
from cpython.contextvars cimport PyContext_Copy, PyContext_Enter, PyContext_Exit
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.ref cimport Py_INCREF, PyObject
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from cython.parallel cimport prange
from libc.float cimport DBL_MAX, DBL_MIN, FLT_MAX, FLT_MIN
from libc.math cimport INFINITY, fabs, fabsl, ilogb, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free, labs, malloc
from libc.string cimport memcpy, memmove, memset

from plan cimport *

import contextvars
import functools
import inspect
import math
import sys

import numpy as np

cdef extern from "<stdlib.h>":
    void* aligned_alloc(size_t alignment, size_t size)

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_KEEPORDER
    object PyArray_Scalar(void*, cnp.dtype, void*)
    void PyArray_ScalarAsCtype(object, void*)
    object PyArray_Empty(int, cnp.npy_intp*, cnp.dtype, int)
    object PyArray_NewLikeArray(cnp.ndarray, int, cnp.dtype, int)

cdef extern from "pythread.h" nogil:
    const unsigned long NO_THREAD "PYTHREAD_INVALID_THREAD_ID"
    unsigned long start_thread "PyThread_start_new_thread"(void (*)(void*) noexcept nogil, void*)

cdef extern from "float_mode.h" nogil:
    uint64_t float_mode "om_float_mode"()
    uint64_t swap_float_mode "om_swap_float_mode"(uint64_t)

cdef extern from "result_memory.h":
    object result_memory_handler "om_result_memory_handler"()
    size_t leading_input "om_leading_input"
    object PyDataMem_SetHandler(object)

cdef extern from "system.h" nogil:
    enum:
        OM_OPENMP
    bint works_alone "om_works_alone"
    int thread_limit "om_thread_limit"()
    void om_stop_threads()
    int64_t claim "om_claim"(int64_t*)
    bint replace "om_replace"(int64_t*, int64_t, int64_t)
    int64_t exchange "om_exchange"(int64_t*, int64_t)
    int64_t peek "om_peek"(int64_t*)
    void publish "om_publish"(int64_t*, int64_t)
    int team_size "om_team_size"()
    int processor "om_processor"()
    void leave_processor "om_leave_processor"(int)
    void prefetch "__builtin_prefetch"(const void*)
    int sched_yield()
    void relax "om_relax"()
    double seconds "om_seconds"()
    long cache_bytes "om_cache_bytes"(int level)
    bint om_restarts_after_fork()
    bint om_is_amd()
    bint om_is_intel()
    const bint om_needs_leading
    bint om_has_avx2()
    bint om_has_avx512()

cnp.import_array()

cdef cnp.dtype LONG_DOUBLE = np.dtype(np.longdouble)
cdef object LONG_DOUBLE_SCALAR = np.longdouble
cdef str NON_BATCH = sys.intern("non_batch")

include "jobs.pxi"
include "team.pxi"
include "helper.pxi"
include "sharing.pxi"
include "threads.pxi"
include "axes.pxi"
include "leader.pxi"
include "schedule.pxi"
include "periods.pxi"
include "wrapping.pxi"
include "spreading.pxi"
include "tiles.pxi"
include "blocking.pxi"
include "stacking.pxi"
include "chaining.pxi"
include "tasks.pxi"
include "summed.pxi"
include "caches.pxi"
include "stores.pxi"
include "trials.pxi"
include "program.pxi"
include "recall.pxi"
include "memo.pxi"
include "kernel.pxi"
include "results.pxi"
include "calls.pxi"
include "writing.pxi"
include "dispatch.pxi"
include "binding.pxi"
include "function.pxi"
include "gradients.pxi"
include "joints.pxi"
include "pullbacks.pxi"
include "shortcuts.pxi"


def processor_instruction_sets():
    """Those that this processor runs, the best last."""
    return ["baseline"] + ["avx2"] * om_has_avx2() + ["avx512"] * om_has_avx512()
