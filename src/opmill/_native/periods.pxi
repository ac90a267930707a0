# A map's input that repeats after a short period, such as a bias. If every tile starts where the
# period does, a task copies it only once.

cdef enum:
    FEWEST_PERIODS = 4


cdef Py_ssize_t period_of(const Plan* plan, Sizes sizes) noexcept:
    """So many repeats that they fill whole cache lines. 0 if there are none, or too few."""
    cdef bint repeats = False
    if plan.program.sweep_count or plan.along.total > 1:
        return 0
    for slot in range(plan.program.operand_count):
        repeats |= plan.program.slots[slot].role == ROW_INPUT and is_periodic(&plan.operands[slot])
    if not repeats:
        return 0
    cdef Py_ssize_t period = plan.across.total // plan.across.sizes[0]
    while period * sizes.item % CACHE_LINE:
        period *= 2
    cdef bint fits = period * sizes.item <= STAGING_BYTES // 2
    return period if fits and FEWEST_PERIODS * period <= plan.across.total else 0
