# Sharing tasks among threads, while that pays.
#
# OpenMP waits for every thread, so on a busy machine one call can stall for a scheduler's time
# slice. Each size of call keeps an account of the time that threads saved or lost. In debt, it
# runs on one thread for many times the loss.

cdef enum:
    SIZE_CLASSES = 32
    REST_PER_LOSS = 30

cdef double OVERDRAFT = 200e-6  # enough to wake sleeping threads
cdef double MOST_CREDIT = 4e-3
cdef double LONGEST_REST = 2.0

cdef struct Account:
    double credit, resting_until

cdef struct Share:
    int next, stop
    double seconds_per_task
    char own_cache_line[48]

cdef Account accounts[SIZE_CLASSES]
cdef int limit_at_import = thread_limit()
cdef int limit_when_chosen = limit_at_import
cdef int chosen_threads = limit_at_import

HAS_OPENMP = bool(OM_OPENMP)


cpdef int thread_count() noexcept nogil:
    """The chosen count, unless something such as threadpoolctl has changed OpenMP's since."""
    if works_alone:
        return 1
    cdef int limit = thread_limit()
    return chosen_threads if limit == limit_at_import or limit == limit_when_chosen else limit


def choose_thread_count(int count):
    global chosen_threads, limit_when_chosen
    chosen_threads = count if OM_OPENMP else 1
    limit_when_chosen = thread_limit()
    memset(accounts, 0, sizeof(accounts))


def work_alone(bint alone):
    """Keep the calling thread's kernels to itself, or stop doing so. Returns the earlier setting."""
    global works_alone
    cdef bint before = works_alone
    works_alone = alone
    return before


def stop_threads():
    """A forked child would wait for ever on the threads that it did not inherit."""
    om_stop_threads()


cdef void take_tasks(Task task, void* context, Share* shares, int own, int threads) noexcept nogil:
    """Work through this thread's share, then through what is left of the others'."""
    cdef double began = seconds()
    cdef int done = 0, index
    cdef Share* share
    for turn in range(threads):
        share = &shares[(own + turn) % threads]
        index = claim(&share.next)
        while index < share.stop:
            task(context, index)
            done += 1
            index = claim(&share.next)
    shares[own].seconds_per_task = (seconds() - began) / done if done else INFINITY


cdef double run_threads(Task task, void* context, int tasks, int threads) noexcept nogil:
    """Run the tasks, and return how long one thread would have taken."""
    cdef Share shares[MAX_TASKS]
    cdef double fastest = INFINITY
    cdef int thread
    for thread in range(threads):
        shares[thread].next = tasks * thread // threads
        shares[thread].stop = tasks * (thread + 1) // threads
    for thread in prange(threads, num_threads=threads, schedule="static", chunksize=1):
        take_tasks(task, context, shares, thread, threads)
    for thread in range(threads):
        fastest = min(fastest, shares[thread].seconds_per_task)
    return fastest * tasks


cdef void share(Task task, void* context, int tasks, double work) noexcept nogil:
    cdef int threads = min(thread_count(), tasks)
    cdef Account* account = &accounts[min(ilogb(work + 1) // 2, SIZE_CLASSES - 1)]
    cdef double began = seconds() if threads > 1 else 0
    if threads == 1 or began < account.resting_until:
        for index in range(tasks):
            task(context, index)
        return
    cdef double alone = run_threads(task, context, tasks, threads)
    cdef double ended = seconds()
    account.credit = min(account.credit + alone - (ended - began), MOST_CREDIT + alone)
    if account.credit < -OVERDRAFT:
        account.resting_until = ended + min(-account.credit * REST_PER_LOSS, LONGEST_REST)
        account.credit = 0
