# A compiled kernel, and running it on arrays.

cdef enum:
    WORK_WITHOUT_GIL = TEAM_WORK


class CheckFailed(Exception):
    """Its argument is the index of the op's check that does not hold."""


@cython.final
cdef class Part:
    """Where a call's domain lies in rows that span several calls, and what is known of them.

    `reductions` has one array of the rows' shape for each of the kernel's reductions.
    Those of the first `known` sweeps are read. If `pauses`, the next sweep's are written, for this
    part alone, and the run ends there.
    """

    cdef tuple whole_shape, corner
    cdef cnp.ndarray reductions
    cdef int known
    cdef bint pauses
    cdef readonly bint used_long_double

    def __init__(
        self, tuple whole_shape, tuple corner, cnp.ndarray reductions not None,
        int known, bint pauses,
    ):
        self.whole_shape, self.corner = whole_shape, corner
        self.reductions, self.known, self.pauses = reductions, known, pauses


cdef inline bint beyond_float(double value) noexcept:
    return 0 < fabs(value) < FLT_MIN or FLT_MAX < fabs(value) < INFINITY


cdef object python_number(long double value):
    """A float, or a NumPy long double for a value beyond a float's range."""
    if 0 < fabsl(value) < DBL_MIN or DBL_MAX < fabsl(value) < INFINITY:
        return PyArray_Scalar(&value, LONG_DOUBLE, NULL)
    return <double>value


@cython.final
cdef class Kernel:
    """Its operands are the call's inputs, then its outputs. `row_index` comes from the engine."""

    cdef Program program
    cdef Stage preparation
    cdef const Executor* executors[PRECISIONS]
    cdef Recall* recall
    cdef Domain recalled_domain
    cdef bint prepares
    cdef double total_factor
    cdef int check_count, position_slot, given_count
    cdef readonly tuple sweeps
    cdef readonly bint checks_values, copies_upstream

    def __init__(self, dict layout, tuple modules, tuple executors):
        for precision, executor in enumerate(executors):
            self.executors[precision] = <Executor*>PyCapsule_GetPointer(executor.EXECUTOR, NULL)
        self.given_count = layout["operands"]
        self.position_slot = layout.get("row_index", -1)
        self.check_count = layout.get("checks", 0)
        self.checks_values = layout.get("checks_values", False)
        self.copies_upstream = layout.get("copies_upstream", False)
        self.total_factor = layout.get("total_factor", 1)
        self.prepares = "preparation" in layout
        if self.prepares:
            read_stage(&self.preparation, layout["preparation"], modules)
        read_program(&self.program, layout, modules)
        self.recall = <Recall*>calloc(1, sizeof(Recall))
        if self.recall == NULL:
            raise MemoryError
        sweeps = [stage for stage in layout["stages"] if stage["over"] == "elements"]
        self.sweeps = tuple([sweep.get("kinds", "") for sweep in sweeps])

    def __dealloc__(self):
        free(self.program.stages)
        free(self.recall)

    def run(self, Domain domain not None, tuple operands, tuple attrs, Part part=None):
        """Fill the outputs, and return the kernel's totals."""
        cdef Outcome outcome
        if part is None:
            self.execute(domain, operands, None, attrs, None, &outcome)
        else:
            self.execute_afresh(domain, operands, None, attrs, False, part, None, &outcome)
            part.used_long_double = outcome.used_long_double
        return tuple([python_number(outcome.totals[k]) for k in range(self.program.total_count)])

    cpdef bint run_summing(
        self, Domain domain, tuple operands, tuple attrs, uint64_t summed, bint any_shape, Memo memo
    ) except -1:
        cdef Outcome outcome
        return self.execute_summing(domain, operands, attrs, summed, any_shape, memo, &outcome)

    cdef bint execute_summing(
        self, Domain domain, tuple operands, tuple attrs, uint64_t summed, bint any_shape,
        Memo memo, Outcome* outcome,
    ) except -1:
        """Run with outputs that are broadcast, and so summed. `summed` has a bit for each, by its
        place among the operands. Without `any_shape`, each must be one row that all share.
        False if their layout does not suit, or if the sums need a wider type.
        """
        cdef Plan plan
        cdef Number numbers[MAX_OPERANDS]
        self.check_operand_count(operands, None)
        self.describe_call(&plan, numbers, domain, operands, None, attrs, None)
        plan.summed = summed
        if plan.across.total == 0:
            return False
        schedule(&plan)
        plan.sum_lines = sum_lines_for(&plan)
        if not can_sum_outputs(&plan, any_shape):
            return False
        plan.output_sums = aligned_alloc(CACHE_LINE, max(bytes_of_sums(&plan), CACHE_LINE))
        if plan.output_sums == NULL:
            raise MemoryError
        try:
            self.follow(&plan, memo, outcome)
            return not outcome.rounded and self.executors[plan.precision].finish_outputs(&plan)
        finally:
            free(plan.output_sums)

    cdef int set_constants(self, Plan* plan, tuple attrs, Py_ssize_t row_size) except -1:
        cdef int failed = 0
        for index in range(len(attrs)):
            plan.constants[index] = attrs[index]
        plan.constants[len(attrs)] = row_size
        if self.prepares:
            failed = self.executors[1].prepare(&self.preparation, plan.constants)
        if failed:
            raise CheckFailed(self.check_count - failed)
        for index in range(self.program.constant_count):
            plan.precision |= beyond_float(plan.constants[index])
        return 0

    cdef inline object operand(self, int slot, tuple operands, object output):
        if self.program.slots[slot].role == UNUSED:
            return None
        return operands[slot] if slot < len(operands) else output

    cdef int set_operands(
        self, Plan* plan, Domain domain, tuple operands, object output, Number* numbers
    ) except -1:
        cdef Operand* operand
        cdef bint per_row
        for slot in range(self.given_count):
            operand = &plan.operands[slot]
            per_row = self.program.slots[slot].role in (ROW_INPUT, ROW_OUTPUT)
            describe(operand, self.operand(slot, operands, output), &numbers[slot], domain, per_row)
            if operand.data == <char*>&numbers[slot] and operand.type == OM_DOUBLE:
                plan.precision |= beyond_float(numbers[slot].real)
        return 0

    cdef int set_part(self, Plan* plan, Domain domain, Part part) except -1:
        if len(part.reductions) != self.program.reduction_count:
            raise ValueError(f"the kernel has {self.program.reduction_count} reductions")
        plan.known, plan.pauses = part.known, part.pauses
        plan.reduction_stride = cnp.PyArray_STRIDE(part.reductions, 0)
        first = part.reductions[0, ...] if self.program.reduction_count else 0.0
        return describe(&plan.operands[self.program.operand_count], first, &no_number, domain, True)

    cdef int describe_call(
        self, Plan* plan, Number* numbers, Domain domain, tuple operands, object output,
        tuple attrs, Part part,
    ) except -1:
        """Fill in all of the plan but its schedule."""
        cdef Py_ssize_t row_size = domain.row_size
        cdef int count = self.program.operand_count
        plan.program, plan.executors, plan.share = &self.program, self.executors, share
        plan.precision, plan.in_place, plan.summed = domain.precision, False, 0
        plan.known, plan.pauses, plan.rows_in_order, plan.memo = 0, False, True, NULL
        self.set_operands(plan, domain, operands, output, numbers)
        if part is not None:
            row_size = math.prod([part.whole_shape[axis] for axis in domain.axes])
            self.set_part(plan, domain, part)
            count += 1
        if self.position_slot >= 0:
            describe_positions(
                &plan.operands[self.position_slot], domain,
                None if part is None else part.whole_shape, None if part is None else part.corner,
            )
        self.set_constants(plan, attrs, row_size)
        plan.leader = choose_leader(plan, domain)
        merge_axes(plan, count, domain, plan.leader, True)
        merge_axes(plan, count, domain, plan.leader, False)
        return 0

    cdef int recall_plan(
        self, Domain domain, tuple operands, object output, tuple attrs, bint in_place
    ) except -1:
        cdef Recall* recall = self.recall
        cdef bint fits = (
            domain is self.recalled_domain and recall.plan.precision == domain.precision
            and recall.plan.in_place == in_place
        )
        for slot in range(self.given_count):
            fits = fits and aim_again(recall, slot, self.operand(slot, operands, output))
        for index in range(len(attrs)):
            fits = fits and same_bits(attrs[index], recall.plan.constants[index])
        if fits:
            return 0
        self.recalled_domain = None
        self.describe_call(&recall.plan, recall.numbers, domain, operands, output, attrs, None)
        recall.plan.in_place = in_place
        schedule(&recall.plan)
        for slot in range(self.given_count):
            note_form(&recall.forms[slot], self.operand(slot, operands, output))
        self.recalled_domain = domain
        return 0

    cdef int check_operand_count(self, tuple operands, object output) except -1:
        if len(operands) + (output is not None) != self.given_count:
            raise TypeError(f"the kernel takes {self.given_count} operands")
        return 0

    cdef bint execute(
        self, Domain domain, tuple operands, object output, tuple attrs,
        Memo memo, Outcome* outcome, bint in_place=False,
    ) except -1:
        """False, with nothing done, if the output is also an input and a row is too long for it."""
        if self.recall.in_use:
            return self.execute_afresh(
                domain, operands, output, attrs, in_place, None, memo, outcome
            )
        self.check_operand_count(operands, output)
        self.recall.in_use = True
        try:
            self.recall_plan(domain, operands, output, attrs, in_place)
            return self.follow(&self.recall.plan, memo, outcome)
        finally:
            self.recall.in_use = False

    cdef bint execute_afresh(
        self, Domain domain, tuple operands, object output, tuple attrs,
        bint in_place, Part part, Memo memo, Outcome* outcome,
    ) except -1:
        cdef Plan plan
        cdef Number numbers[MAX_OPERANDS]
        self.check_operand_count(operands, output)
        self.describe_call(&plan, numbers, domain, operands, output, attrs, part)
        plan.in_place = in_place
        schedule(&plan)
        return self.follow(&plan, memo, outcome)

    cdef inline bint follow(self, Plan* plan, Memo memo, Outcome* outcome) except -1:
        if memo is not None:
            memo.lend(plan)
        elif plan.memo != NULL:
            plan.memo = NULL
        clear_outcome(outcome)
        if plan.across.total == 0:
            return True
        if plan.in_place and plan.piece < plan.along.total:
            return False
        if plan.work < WORK_WITHOUT_GIL:
            run_plan(plan, outcome)
        else:
            begin_lap(plan)
            with nogil:
                run_plan(plan, outcome)
        if outcome.out_of_memory:
            raise MemoryError
        if outcome.failed:
            raise CheckFailed(self.check_count - outcome.failed)
        if self.total_factor != 1:
            outcome.totals[0] *= self.total_factor
        return True


cdef Number no_number
