# Which operand's layout decides the order of the loops.

cdef enum:
    NO_AXIS = -1
    # Costs are in passes over an operand.
    COPYING_COST = 7
    MOST_PASSES = 32  # further ones share no cache lines


cdef int finest_axis(const Operand* operand, Domain domain) noexcept:
    """The one along which it moves least, or NO_AXIS if it is broadcast along any."""
    cdef const Py_ssize_t* strides = operand.across.each
    cdef int finest = NO_AXIS
    for axis in range(domain.rank):
        if domain.sizes[axis] > 1 and strides[axis] == 0:
            return NO_AXIS
        if domain.sizes[axis] > 1 and (
            finest == NO_AXIS or labs(strides[axis]) < labs(strides[finest])
        ):
            finest = axis
    return finest


cdef Py_ssize_t cost_of_crossing(const Plan* plan, Domain domain, int leader) noexcept:
    """What a map's operands that lie another way round would cost. If a tile holds only part of
    the leader's finest axis, they are passed over once for each step along their own.
    """
    if plan.program.sweep_count:
        return 0
    cdef int own = finest_axis(&plan.operands[leader], domain), axis
    if own == NO_AXIS:
        return 0
    cdef Py_ssize_t cost = 0, passes
    for slot in range(plan.program.operand_count):
        axis = finest_axis(&plan.operands[slot], domain)
        if axis != NO_AXIS and axis != own:
            passes = domain.sizes[axis] if domain.sizes[own] > LONGEST_LINE else 1
            cost += max(min(passes, MOST_PASSES), COPYING_COST)
    return cost


cdef int choose_leader(const Plan* plan, Domain domain) noexcept:
    """Of the operands that are broadcast least, the first that suits the others best."""
    cdef int best = 0, most = -1, moving
    cdef Py_ssize_t least_cost = 0, cost
    for slot in range(plan.program.operand_count):
        if plan.program.slots[slot].role == UNUSED or plan.operands[slot].type == OM_POSITION:
            continue
        moving = 0
        for axis in range(domain.rank):
            moving += plan.operands[slot].across.each[axis] != 0
        if moving > most or (moving == most and least_cost):
            cost = cost_of_crossing(plan, domain, slot)
            if moving > most or cost < least_cost:
                best, most, least_cost = slot, moving, cost
    return best
