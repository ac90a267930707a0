# What a call's value leaves for its gradients, so that they need not reduce each row again.

cdef enum:
    LEAST_ROW_PER_REDUCTION = 4  # a memo is never more than this fraction of the elements


@cython.final
cdef class Memo:
    """The value's kernel runs with it first, and fills it. A gradient's reads it, if it has the
    same precision and the same rows in the same order: wrapped lines, for one, have more rows.
    """

    cdef void* reductions
    cdef int precision
    cdef Py_ssize_t rows, run_lanes, line_rows
    cdef bint is_blank

    def __dealloc__(self):
        free(self.reductions)

    cdef int lend(self, Plan* plan) except -1:
        plan.memo = NULL
        if self.is_blank and plan.rows_in_order:
            self.precision, self.rows = plan.precision, plan.across.total
            self.run_lanes, self.line_rows = plan.run_lanes, plan.line_rows
            self.reductions = plan.memo = malloc(
                plan.program.remembered_count * self.rows * (4 << plan.precision) + 1
            )
            if self.reductions == NULL:
                raise MemoryError
        elif self.reductions != NULL and plan.rows_in_order and (
            plan.precision == self.precision and plan.across.total == self.rows
            and plan.run_lanes == self.run_lanes and plan.line_rows == self.line_rows
        ):
            plan.memo = self.reductions
        self.is_blank = False
        return 0


cdef Memo blank_memo(const Program* program, Domain domain):
    if not 0 < program.remembered_count <= domain.row_size // LEAST_ROW_PER_REDUCTION:
        return None
    cdef Memo memo = Memo.__new__(Memo)
    memo.is_blank = True
    return memo
