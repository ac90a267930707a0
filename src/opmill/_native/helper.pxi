# One thread that stays with a tight loop of short calls, and ends when the loop does.
#
# Each OpenMP region makes system calls, which can take as long as a short call's work. Handing
# half a job to the helper takes none, and the caller waits only if the helper has begun it.
# A cache line can take a quarter of a microsecond to reach another core. So the request and the
# reply each have lines of their own, which only one side writes.

cdef enum:
    MOST_HELPED_TASKS = 2
    LINE_PAIR = 2 * CACHE_LINE  # processors fetch a line's neighbour with it

cdef double HELPER_PATIENCE = 50e-6
cdef double LONGEST_TASK_WAIT = 50e-6  # after that, the helper has probably lost its processor

cdef struct Request:
    char own_cache_lines[LINE_PAIR]
    int64_t number
    Job job
    int first_task
    uint64_t float_mode

cdef struct Claims:
    char own_cache_lines[LINE_PAIR]
    int64_t last_number

cdef struct Reply:
    char own_cache_lines[LINE_PAIR]
    int64_t number
    double seconds_per_task
    Outcome outcomes[MOST_HELPED_TASKS]

cdef struct Helper:
    Request request
    Claims claims
    Reply reply
    char own_cache_lines[LINE_PAIR]
    int64_t is_present, is_taken
    int64_t request_count  # the request's number, in a line that the helper does not poll
    int callers_processor

cdef Helper helper


cdef void forget_helper() noexcept:
    memset(&helper, 0, sizeof(helper))


cdef inline bint claim_request(int64_t number) noexcept nogil:
    """Each is claimed once, before the next is made. Even a failed try takes the cache line, so
    an idle helper has it ready, and the caller looks before it tries.
    """
    return replace(&helper.claims.last_number, number - 1, number)


cdef void help_out(void* unused) noexcept nogil:
    cdef Request* request = &helper.request
    cdef Reply* reply = &helper.reply
    leave_processor(helper.callers_processor)
    cdef double now = seconds(), deadline = now + HELPER_PATIENCE
    cdef int64_t number
    while now < deadline:
        number = peek(&request.number)
        if claim_request(number):
            swap_float_mode(request.float_mode)
            run_tasks(&request.job, request.first_task, request.job.tasks, reply.outcomes)
            reply.seconds_per_task = (seconds() - now) / (request.job.tasks - request.first_task)
            publish(&reply.number, number)
            deadline = seconds() + HELPER_PATIENCE
        relax()
        now = seconds()
    publish(&helper.is_present, False)


cdef inline bint take_helper() noexcept nogil:
    """False if another thread's call has it. Otherwise, `run_with_helper` must follow."""
    return not exchange(&helper.is_taken, True)


cdef inline int64_t send_request(const Job* job, int first_task) noexcept nogil:
    helper.request_count += 1
    helper.request.job, helper.request.first_task = job[0], first_task
    helper.request.float_mode = float_mode()
    publish(&helper.request.number, helper.request_count)
    if not peek(&helper.is_present):
        helper.is_present, helper.callers_processor = True, processor()
        if start_thread(help_out, NULL) == NO_THREAD:
            helper.is_present = False
        sched_yield()  # it may have been put on this processor
    return helper.request_count


cdef inline void prefetch_reply() noexcept nogil:
    """Its lines then arrive together, rather than each when the last has been read."""
    for line in range(divide_up(sizeof(Reply) - LINE_PAIR, CACHE_LINE)):
        prefetch(<char*>&helper.reply.number + line * CACHE_LINE)


cdef double run_with_helper(const Job* job, Outcome* outcomes) noexcept nogil:
    """Run the tasks, and return how long one thread would have taken."""
    cdef int own = divide_up(job.tasks, 2)
    cdef int64_t number = send_request(job, own)
    cdef double began = seconds()
    run_tasks(job, 0, own, outcomes)
    cdef double ended = seconds(), fastest
    prefetch_reply()
    if peek(&helper.claims.last_number) < number and claim_request(number):
        run_tasks(job, own, job.tasks, &outcomes[own])
        fastest = (seconds() - began) / job.tasks
    else:
        while peek(&helper.reply.number) < number:
            relax()
            if seconds() - ended > LONGEST_TASK_WAIT:
                sched_yield()
            prefetch_reply()
        memcpy(&outcomes[own], helper.reply.outcomes, (job.tasks - own) * sizeof(Outcome))
        fastest = min((ended - began) / own, helper.reply.seconds_per_task)
    publish(&helper.is_taken, False)
    return fastest * job.tasks
