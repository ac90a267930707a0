# How many threads a call may use.

cdef int limit_at_import = thread_limit()
cdef int limit_when_chosen = limit_at_import
cdef int chosen_threads = limit_at_import
cdef bint has_chosen = False, has_lost_threads = False

HAS_OPENMP = bool(OM_OPENMP)


cpdef int thread_count() noexcept nogil:
    """The chosen count, unless something such as threadpoolctl has changed OpenMP's since.

    That cannot raise a count that was set, or a quota: PyTorch changes OpenMP's unasked.
    """
    if works_alone or has_lost_threads:
        return 1
    cdef int limit = thread_limit()
    if limit == limit_at_import or limit == limit_when_chosen:
        return chosen_threads
    return min(limit, chosen_threads) if has_chosen else limit


def choose_thread_count(int count):
    global chosen_threads, has_chosen, limit_when_chosen
    chosen_threads = count if OM_OPENMP else 1
    has_chosen, limit_when_chosen = True, thread_limit()
    clear_accounts()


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
    forget_helper()
