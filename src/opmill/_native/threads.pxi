# Sharing tasks among threads, while that pays.
#
# OpenMP waits for every thread, so on a busy machine one call can stall for a scheduler's time
# slice. Each size of call keeps an account of the time that threads saved or lost. In debt, it
# runs on one thread for many times the loss.

cdef enum:
    SIZE_CLASSES = 32
    REST_PER_LOSS = 30
    CACHE_LINE = 64

cdef double OVERDRAFT = 200e-6  # enough to wake sleeping threads
cdef double MOST_CREDIT = 4e-3
cdef double LONGEST_REST = 2.0
cdef double SPIN_TIME = 500e-6  # for at least this long, idle threads stay awake

cdef struct Account:
    double credit, resting_until

cdef struct Share:
    char own_cache_line[CACHE_LINE]
    int next, stop, has_arrived
    double seconds_per_task

cdef struct Team:
    Task task
    void* context
    int size, leaders_processor
    bint was_asleep
    Share shares[MAX_TASKS]

cdef double last_ended = 0
cdef Account accounts[SIZE_CLASSES]
cdef int limit_at_import = thread_limit()
cdef int limit_when_chosen = limit_at_import
cdef int chosen_threads = limit_at_import
cdef bint has_lost_threads = False

HAS_OPENMP = bool(OM_OPENMP)


cpdef int thread_count() noexcept nogil:
    """The chosen count, unless something such as threadpoolctl has changed OpenMP's since."""
    if works_alone or has_lost_threads:
        return 1
    cdef int limit = thread_limit()
    return chosen_threads if limit == limit_at_import or limit == limit_when_chosen else limit


def choose_thread_count(int count):
    global chosen_threads, limit_when_chosen
    chosen_threads = count if OM_OPENMP else 1
    limit_when_chosen = thread_limit()
    memset(accounts, 0, sizeof(accounts))


def work_alone(bint alone):
    """Keep the calling thread's kernels to itself, or stop doing so. Returns the earlier
    setting.
    """
    global works_alone
    cdef bint before = works_alone
    works_alone = alone
    return before


def stop_threads():
    """A forked child would wait for ever on the threads that it did not inherit."""
    om_stop_threads()


def notice_fork():
    """A child that cannot start threads anew does without."""
    global has_lost_threads
    has_lost_threads |= not om_restarts_after_fork()


cdef void take_tasks(Team* team, int own) noexcept nogil:
    """Work through this thread's share, then through what is left of the others'."""
    cdef double began = seconds()
    cdef int done = 0, index
    cdef Share* share
    for turn in range(team.size):
        share = &team.shares[(own + turn) % team.size]
        while peek(&share.next) < share.stop:
            index = claim(&share.next)
            if index < share.stop:
                team.task(team.context, index)
                done += 1
    team.shares[own].seconds_per_task = (seconds() - began) / done if done else INFINITY


cdef void join_team(Team* team, int own) noexcept nogil:
    """A thread is often woken on its waker's processor, where OpenMP would let each of them spin
    for milliseconds while the other waits to run. So the leader gives way, and the other moves."""
    prefetch(&team.shares[own].next)  # another core's line can take a quarter of a microsecond
    prefetch(team.context)
    if own and team.leaders_processor >= 0 and processor() == team.leaders_processor:
        leave_processor(team.leaders_processor)
    claim(&team.shares[own].has_arrived)
    if not own and team.was_asleep:
        sched_yield()
    take_tasks(team, own)
    for other in range(1, 1 if own else team_size()):
        while not peek(&team.shares[other].has_arrived):
            sched_yield()


cdef double run_threads(
    Task task, void* context, int tasks, int threads, bint was_asleep
) noexcept nogil:
    """Run the tasks, and return how long one thread would have taken."""
    cdef Team team
    cdef double fastest = INFINITY
    cdef int thread
    team.task, team.context, team.size = task, context, threads
    team.leaders_processor, team.was_asleep = processor(), was_asleep
    for thread in range(threads):
        team.shares[thread].has_arrived = 0
        team.shares[thread].next = tasks * thread // threads
        team.shares[thread].stop = tasks * (thread + 1) // threads
    for thread in prange(threads, num_threads=threads, schedule="static", chunksize=1):
        join_team(&team, thread)
    for thread in range(threads):
        fastest = min(fastest, team.shares[thread].seconds_per_task)
    return fastest * tasks


cdef void share(Task task, void* context, int tasks, double work) noexcept nogil:
    global last_ended
    cdef int threads = min(thread_count(), tasks)
    cdef Account* account = &accounts[min(ilogb(work + 1) // 2, SIZE_CLASSES - 1)]
    cdef double began = seconds() if threads > 1 else 0
    if threads == 1 or began < account.resting_until:
        for index in range(tasks):
            task(context, index)
        return
    cdef double alone = run_threads(task, context, tasks, threads, began - last_ended > SPIN_TIME)
    cdef double ended = seconds()
    last_ended = ended
    account.credit = min(account.credit + alone - (ended - began), MOST_CREDIT + alone)
    if account.credit < -OVERDRAFT:
        account.resting_until = ended + min(-account.credit * REST_PER_LOSS, LONGEST_REST)
        account.credit = 0
