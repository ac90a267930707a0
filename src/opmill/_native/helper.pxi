# One thread that stays with a tight loop of short calls, and ends when the loop does.
#
# Each OpenMP region makes system calls, which can take as long as a short call's work. Handing
# tasks to the helper takes none, and the caller waits only for a task that the helper has begun.

cdef double HELPER_PATIENCE = 50e-6
cdef double LONGEST_TASK_WAIT = 50e-6  # after that, the helper has probably lost its processor

cdef struct Mailbox:
    Task task
    void* context
    int tasks, unclaimed, helped, callers_processor
    double seconds_per_task

cdef struct Helper:
    char own_cache_line[CACHE_LINE]
    Mailbox mailbox
    char other_cache_line[CACHE_LINE]
    int is_present, is_taken

cdef Helper helper


cdef void forget_helper() noexcept:
    memset(&helper, 0, sizeof(helper))


cdef inline bint claim_task(Mailbox* mailbox) noexcept nogil:
    return peek(&mailbox.unclaimed) > 0 and count_down(&mailbox.unclaimed) > 0


cdef void help_out(void* unused) noexcept nogil:
    """The caller takes tasks from the front, and the helper from the back."""
    cdef Mailbox* mailbox = &helper.mailbox
    leave_processor(mailbox.callers_processor)
    cdef double last_helped = seconds(), now
    while True:
        now = seconds()
        if claim_task(mailbox):
            mailbox.task(mailbox.context, mailbox.tasks - 1 - mailbox.helped)
            last_helped = seconds()
            mailbox.seconds_per_task = last_helped - now
            publish(&mailbox.helped, mailbox.helped + 1)
        elif now - last_helped > HELPER_PATIENCE:
            break
        else:
            relax()
    publish(&helper.is_present, False)


cdef inline bint take_helper() noexcept nogil:
    """False if another thread's call has it. Otherwise, `run_with_helper` must follow."""
    return not exchange(&helper.is_taken, True)


cdef double run_with_helper(Task task, void* context, int tasks) noexcept nogil:
    """Run the tasks, and return how long one thread would have taken."""
    cdef Mailbox* mailbox = &helper.mailbox
    cdef int done = 0
    mailbox.task, mailbox.context, mailbox.tasks, mailbox.helped = task, context, tasks, 0
    mailbox.seconds_per_task = INFINITY
    publish(&mailbox.unclaimed, tasks - 1)
    if not peek(&helper.is_present):
        helper.is_present, mailbox.callers_processor = True, processor()
        if start_thread(help_out, NULL) == NO_THREAD:
            helper.is_present = False
        sched_yield()  # it may have been put on this processor
    cdef double began = seconds()
    while done == 0 or claim_task(mailbox):
        task(context, done)
        done += 1
    cdef double ended = seconds()
    while done + peek(&mailbox.helped) < tasks:
        relax()
        if seconds() - ended > LONGEST_TASK_WAIT:
            sched_yield()
    cdef double fastest = min((ended - began) / done, mailbox.seconds_per_task)
    publish(&helper.is_taken, False)
    return fastest * tasks
