# Running tasks on OpenMP's threads.

cdef struct Share:
    char own_cache_line[CACHE_LINE]
    int64_t next, stop, has_arrived
    double seconds_per_task

cdef struct Team:
    Job job
    Outcome* outcomes
    int size, leaders_processor
    bint was_asleep
    uint64_t float_mode
    Share shares[MAX_TASKS]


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
                run_task(&team.job, index, &team.outcomes[index])
                done += 1
    team.shares[own].seconds_per_task = (seconds() - began) / done if done else INFINITY


cdef void join_team(Team* team, int own) noexcept nogil:
    """A thread is often woken on its waker's processor, where OpenMP would let each of them spin
    for milliseconds while the other waits to run. So the leader gives way, and the other moves."""
    prefetch(&team.shares[own].next)  # another core's line can take a quarter of a microsecond
    prefetch(team.job.context)
    if own:
        leave_processor(team.leaders_processor)
    claim(&team.shares[own].has_arrived)
    if not own and team.was_asleep:
        sched_yield()
    cdef uint64_t own_float_mode = swap_float_mode(team.float_mode)
    take_tasks(team, own)
    swap_float_mode(own_float_mode)
    for other in range(1, 1 if own else team_size()):
        while not peek(&team.shares[other].has_arrived):
            sched_yield()


cdef double run_team(
    const Job* job, Outcome* outcomes, int threads, bint was_asleep
) noexcept nogil:
    """Run the tasks, and return how long one thread would have taken."""
    cdef Team team
    cdef double fastest = INFINITY
    cdef int thread, tasks = job.tasks
    team.job, team.outcomes, team.size = job[0], outcomes, threads
    team.leaders_processor, team.was_asleep, team.float_mode = processor(), was_asleep, float_mode()
    for thread in range(threads):
        team.shares[thread].has_arrived = 0
        team.shares[thread].next = tasks * thread // threads
        team.shares[thread].stop = tasks * (thread + 1) // threads
    for thread in prange(threads, num_threads=threads, schedule="static", chunksize=1):
        join_team(&team, thread)
    for thread in range(threads):
        fastest = min(fastest, team.shares[thread].seconds_per_task)
    return fastest * tasks
