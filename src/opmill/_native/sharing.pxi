# Sharing tasks among threads, while that pays.
#
# On a busy machine, a call that waits for another thread can stall for a scheduler's time slice.
# Each size of call keeps an account of the time that threads saved or lost. In debt, it runs on
# one thread until its calls have taken several times the loss, however seldom they come. If losses
# follow each other closely, it also waits until they are a small share of the time on the clock.
# A quiet machine stalls now and then too, so one stall is excused if the last was earned back.

cdef enum:
    SIZE_CLASSES = 32
    WORK_PER_LOSS = 5
    REST_PER_LOSS = 30
    HELPER_WORK = 24000  # in vector instructions: the least that pays for handing a task over
    TEAM_WORK = 72000  # the least that pays for an OpenMP region
    SHORT_WORK = 9 * TEAM_WORK  # beyond this, a region's cost matters little
    TIGHT_LOOP = 512  # short calls, each soon after the last
    CALLS_PER_GAP = 128  # so many save what it costs to start the helper again

cdef double OVERDRAFT = 500e-6  # enough to start or wake threads
cdef double MOST_CREDIT = 4e-3
cdef double LARGEST_DEBT = 40e-3  # a stall of many time slices would have held up one thread too
cdef double LONGEST_REST = 2.0
cdef double SPIN_TIME = 500e-6  # for at least this long, OpenMP's idle threads stay awake

cdef struct Account:
    double credit, time_owed, resting_until
    double unearned  # what threads have lost, and not saved again since

cdef Account accounts[SIZE_CLASSES]
cdef double last_ended = 0, team_last_ended = 0
cdef int streak = 0


cdef void clear_accounts() noexcept:
    memset(accounts, 0, sizeof(accounts))


cdef inline bint is_in_tight_loop(bint is_short, double gap) noexcept nogil:
    """A longer call ends one, as OpenMP's threads then spin where the helper would run."""
    global streak
    streak += 1 if gap < HELPER_PATIENCE else -CALLS_PER_GAP
    streak = min(max(streak, 0), 2 * TIGHT_LOOP) if is_short else 0
    return streak >= TIGHT_LOOP


cdef void settle(Account* account, double alone, double began, double ended) noexcept nogil:
    cdef double saved = alone - (ended - began)
    cdef bint was_even = account.unearned < OVERDRAFT
    account.unearned = min(max(account.unearned - saved, 0), LARGEST_DEBT)
    account.credit = min(account.credit + saved, MOST_CREDIT + alone)
    cdef double loss = -account.credit, rest
    if loss > OVERDRAFT and was_even:
        account.credit, account.resting_until = 0, ended  # the next loss may still follow closely
    elif loss > OVERDRAFT:
        rest = account.resting_until - ended + loss * REST_PER_LOSS
        account.resting_until = ended + min(max(rest, 0), LONGEST_REST)
        account.credit, account.time_owed = 0, min(loss * WORK_PER_LOSS, LARGEST_DEBT)


cdef inline void run_job(const Job* job, double work, Outcome* outcomes) noexcept nogil:
    global last_ended, team_last_ended
    cdef int threads = min(thread_count(), job.tasks)
    if threads == 1:
        run_tasks(job, 0, job.tasks, outcomes)
        return
    cdef Account* account = &accounts[min(ilogb(work + 1) // 2, SIZE_CLASSES - 1)]
    cdef double began = seconds(), alone
    cdef bint is_short = threads == 2 and work < SHORT_WORK and job.tasks <= 2 * MOST_HELPED_TASKS
    cdef bint is_tight = is_in_tight_loop(is_short, began - last_ended)
    cdef bint is_in_debt = account.time_owed > 0 or began < account.resting_until
    if is_in_debt or not (take_helper() if is_tight else work >= TEAM_WORK):
        run_tasks(job, 0, job.tasks, outcomes)
        last_ended = seconds()
        account.time_owed -= last_ended - began
        return
    if is_tight:
        alone = run_with_helper(job, outcomes)
        last_ended = seconds()
    else:
        alone = run_team(job, outcomes, threads, began - team_last_ended > SPIN_TIME)
        last_ended = team_last_ended = seconds()
    settle(account, alone, began, last_ended)


cdef void share(const Job* job, double work, Outcome* outcome) noexcept nogil:
    """The tasks' outcomes are added in their order, whichever threads ran them."""
    cdef Outcome outcomes[MAX_TASKS]
    run_job(job, work, outcomes)
    for index in range(job.tasks):
        add_outcome(outcome, &outcomes[index])
