# The two stages that belong to no op. opmill._support describes them.


cdef inline void add_up_formula(Step* step) noexcept nogil:
    fold(step, 0, SUM, read(step, 0))


cdef api void add_up(Tile* tile) noexcept nogil:
    run(tile, add_up_formula, ways=4, constants=0, reads=1, row_reads=0, writes=0,
        folds="+", totals=False, prefetches=0, spaced=True, hoists=False)


cdef inline void pass_on_formula(Step* step) noexcept nogil:
    write(step, 0, read(step, 0))


cdef api void pass_on(Tile* tile) noexcept nogil:
    run(tile, pass_on_formula, ways=1, constants=0, reads=1, row_reads=0, writes=1,
        folds="", totals=False, prefetches=0, spaced=False, hoists=False)


cdef inline void weight_totals_formula(Step* step) noexcept nogil:
    cdef vec weights = read(step, 0)
    fold_count(step, 0, not_equal(weights, splat(0)))
    fold(step, 1, SUM, weights)


cdef api void weight_totals(Tile* tile) noexcept nogil:
    run(tile, weight_totals_formula, ways=4, constants=0, reads=1, row_reads=0, writes=0,
        folds="#+", totals=True, prefetches=0, spaced=True, hoists=False)
