# Running a job's tasks on one thread, and gathering what they report.

cdef enum:
    CACHE_LINE = 64


cdef inline void run_task(const Job* job, int index, Outcome* report) noexcept nogil:
    """`report` is written only at the end, as its cache line may be another core's."""
    cdef Outcome outcome
    clear_outcome(&outcome)
    outcome.task = index
    job.task(job.context, &outcome)
    report[0] = outcome


cdef inline void run_tasks(const Job* job, int first, int stop, Outcome* reports) noexcept nogil:
    for index in range(first, stop):
        run_task(job, index, &reports[index - first])


cdef inline void add_outcome(Outcome* whole, const Outcome* part) noexcept nogil:
    whole.failed = max(whole.failed, part.failed)
    whole.raised |= part.raised
    whole.rounded |= part.rounded
    whole.out_of_memory |= part.out_of_memory
    whole.used_long_double |= part.used_long_double
    for k in range(MAX_TOTALS):
        whole.totals[k] += part.totals[k]
