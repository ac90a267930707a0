# Finding out by the clock whether a repeated call should write past the cache.
#
# Where its data about fill the last-level cache, that depends on how much of it other programs
# leave, and the wrong choice can take nearly twice as long. So now and then a few calls try the
# other way. Only the kind of store differs, so no result can.
# A lap runs from one call to the next, and so includes what it costs the caller to read a result.

cdef enum:
    TRIAL_LAPS = 5  # the first three refill the cache
    SHORTEST_PAUSE = 8  # in laps
    LONGEST_PAUSE = 512
    WINS_TO_BYPASS = 2  # in a row, as a noisy machine often grants one

# Of a lap before the trial. The cache gets the benefit of the doubt, as it may still be filling.
cdef double SHARE_TO_BYPASS = 0.88
cdef double SHARE_TO_RETURN = 1.05


cdef inline void plan_trials(Trials* trials, bint is_in_doubt) noexcept:
    trials[0] = Trials(SHORTEST_PAUSE if is_in_doubt else 0, SHORTEST_PAUSE, 0, 0, 0, 0)


cdef bint has_prevailed(Trials* trials, double lap, int wins_needed) noexcept nogil:
    """End a trial, and start the pause after it."""
    cdef int wins = trials.wins + 1 if lap < trials.lap_to_beat else 0
    trials.wins = wins % wins_needed
    trials.pause = SHORTEST_PAUSE if wins == wins_needed else min(4 * trials.pause, LONGEST_PAUSE)
    trials.lap_to_beat, trials.laps_left = 0, SHORTEST_PAUSE if wins else trials.pause
    return wins == wins_needed


cdef bint should_change_stores(Trials* trials, bint bypasses) noexcept nogil:
    """Each way is judged by the quicker of its last two laps, as one may have stalled."""
    cdef double now = seconds(), lap = now - trials.lap_began, quickest = min(lap, trials.last_lap)
    trials.lap_began, trials.last_lap = now, lap
    trials.laps_left -= 1
    if trials.laps_left:
        return False
    if not trials.lap_to_beat:
        trials.lap_to_beat = quickest * (SHARE_TO_RETURN if bypasses else SHARE_TO_BYPASS)
        trials.laps_left = TRIAL_LAPS
        return True
    return not has_prevailed(trials, quickest, WINS_TO_BYPASS if bypasses else 1)


cdef inline void begin_lap(Plan* plan) noexcept nogil:
    if plan.trials.laps_left and should_change_stores(&plan.trials, plan.bypasses_cache):
        plan.bypasses_cache = not plan.bypasses_cache
