# The two stages that belong to no op. opmill._support describes them.


cdef inline void add_up_formula(Step* step) noexcept nogil:
    fold(step, 0, SUM, read(step, 0))


cdef api void add_up(Tile* tile) noexcept nogil:
    run(tile, add_up_formula, 4, 1, 0, "+", 0, True, False)


cdef inline void pass_on_formula(Step* step) noexcept nogil:
    write(step, 0, read(step, 0))


cdef api void pass_on(Tile* tile) noexcept nogil:
    run(tile, pass_on_formula, 1, 1, 1, "", 0, False, False)


cdef inline void weight_totals_formula(Step* step) noexcept nogil:
    cdef vec weights = read(step, 0)
    fold(step, 0, SUM, keep(not_equal(weights, splat(0)), splat(1)))
    fold(step, 1, SUM, weights)


cdef api void weight_totals(Tile* tile) noexcept nogil:
    run(tile, weight_totals_formula, 4, 1, 0, "++", 0, True, False)
