# What the engine hands to an executor: a kernel's stages, its operands, and how to cut the work.

from libc.stdint cimport uint64_t
from libc.string cimport memset

cdef enum:
    MAX_AXES = 64
    MAX_OPERANDS = 64
    MOST_PLAIN_OPERANDS = 12  # each has room for a step on the stack
    MAX_SLOTS = 384
    MAX_TOTALS = 3
    MAX_TASKS = 256
    SHORT_BLOCK = 32  # steps that are added plainly: OM_SHORT_BLOCK
    FEWEST_RUNNING_STEPS = 4  # in a row whose sums run on
    MOST_SPREAD_VECTORS = SHORT_BLOCK  # that one row is spread over, as they are added plainly
    SHORTEST_BYPASSED_RUN = 6144  # in bytes, beside which writing its ends apart costs little
    UNNEEDED = -1
    NO_SLOT = -1
    PRECISIONS = 3  # float, double, long double
    NOT_FLAT = -0x7FFFFFFF  # an operand with this very stride is merely copied the slow way

cdef enum Role:
    UNUSED
    ELEMENT_INPUT
    ELEMENT_OUTPUT
    ROW_INPUT
    ROW_OUTPUT
    ELEMENT_VALUE
    ROW_VALUE
    TOTAL

cdef struct Slot:
    Role role
    bint exact  # holds integers that must not be rounded
    bint fragile  # a fold whose underflow would show in the result
    bint compounded  # a fragile one that is multiplied or divided by itself or by others
    int ordinal  # among the reductions
    int so_far  # the input that an output adds to, or NO_SLOT

cdef struct Stage:
    void* run[PRECISIONS]
    bint is_sweep, is_first_sweep, spaced
    int ways, prefetches
    int read_count, write_count, fold_count
    int step_read_count  # the other reads, which come last, are of row values
    short reads[MAX_SLOTS]
    short writes[MAX_SLOTS]
    short folds[MAX_SLOTS]
    char kinds[MAX_SLOTS]
    bint is_recallable, is_rare
    short recalls[MAX_SLOTS]  # each fold's place in a memo, or UNNEEDED
    uint64_t replays  # the earlier stages whose element values this one reads

cdef struct Program:
    Stage* stages
    Stage* chain  # NULL, or all the stages as one, for short rows that have a lane each
    int stage_count, sweep_count, slot_count, operand_count, constant_count, total_count
    int reduction_count, remembered_count, spared_count
    int most_folds, sweep_ways, row_ways
    int element_cost, row_cost
    bint keeps_values, has_light_sweeps, has_quick_fold, has_fragile_fold, can_stack
    int running_sum_count
    Slot slots[MAX_SLOTS]

cdef struct Axes:
    int count
    Py_ssize_t total
    Py_ssize_t sizes[MAX_AXES]

cdef struct Strides:
    Py_ssize_t flat  # the one stride that walks all these axes, or NOT_FLAT
    Py_ssize_t each[MAX_AXES]

cdef struct Places:
    # Where among the summed lanes they start, and how many there are in all and in each line.
    Py_ssize_t first, count, pitch

cdef struct Operand:
    char* data
    int type
    bint swapped, aligned
    Strides across  # from row to row
    Strides along  # within a row
    Places places  # of a summed output

cdef struct Outcome:
    long double totals[MAX_TOTALS]
    int task, failed
    # A chunk leaves `raised` and `rounded` to its tile. A summing task that gives up is `rounded`.
    int raised
    char rounded, out_of_memory, used_long_double  # as `bint`s they would outgrow a cache line

ctypedef void (*Task)(const void* context, Outcome* outcome) noexcept nogil

cdef struct Job:
    Task task
    const void* context
    int tasks

cdef struct Executor:
    int lanes, most_ways, longest_packed_row, type
    void (*run_rows)(const Plan*, Py_ssize_t start, Py_ssize_t stop, Outcome*) noexcept nogil
    bint (*run_plain_map)(const Plan*, Py_ssize_t start, Py_ssize_t stop, Outcome*) noexcept nogil
    bint (*finish_outputs)(const Plan*) noexcept nogil
    int (*prepare)(const Stage*, double* constants) noexcept nogil

cdef enum SumLines:
    # What a task keeps for the outputs that are summed, and in how many lines.
    NO_SUMS = 0  # one tile has all the rows
    PLAIN_SUMS = 1
    SUMS_AND_ERRORS = 2

cdef struct Trials:
    # Of the other kind of store, with pauses between them.
    int laps_left  # of this trial or pause, or 0 if there are none
    int pause, wins
    double lap_began, last_lap
    double lap_to_beat  # 0 in a pause

cdef struct Plan:
    const Program* program
    const Executor* executors[PRECISIONS]
    void (*share)(const Job*, double work, Outcome*) noexcept nogil
    int precision
    double constants[MAX_SLOTS]
    Axes across, along
    int leader  # the operand whose layout decides the order of the loops
    bint rows_in_order  # that of the domain's axes
    void* memo  # a line of all the rows for each reduction, or NULL
    Operand operands[MAX_OPERANDS + 1]  # the last in use holds `reductions`

    bint lanes_across_rows, ways_across_rows, in_place, cut_rows, cut_pieces
    bint folds_across_rows  # at least the sweeps that write nothing have their ways across rows
    bint maps_by_lines  # an op without rows takes its innermost axis as `along`
    bint maps_without_copies, is_plain_map
    bint chains  # the program's chain runs in place of its stages, unless a tile is widened
    bint prefetches, prefetches_turns, prefetches_slices, fetches_for_stores, bypasses_cache
    bint may_bypass_between_ends  # of a long run that starts or ends within a cache line
    Trials trials
    bint leads_first_sweep, reads_ahead, reads_in_streams, spreads_turns
    Py_ssize_t line_lead  # 0, or how many bytes ahead a sweep down columns prefetches in each line
    int most_streams  # 0, or how many lines a turn may take of all its operands together
    Py_ssize_t tile_rows, piece, turn, column_step
    Py_ssize_t task_rows  # at most
    Py_ssize_t task_unit, chunk_unit  # where tasks and chunks may start
    Py_ssize_t period  # 0, unless a map's tiles start where a repeating input does
    Py_ssize_t slice_rows  # 0, unless short rows are copied a part of a tile at a time
    Py_ssize_t block_rows  # 0, unless blocks of so many woven rows are swept in place
    Py_ssize_t stack_rows  # likewise, for blocks whose lines fill a vector
    Py_ssize_t bundle_blocks  # how many of those a step takes
    # Wrapped lines hold each column in several strands. The last line may have fewer rows.
    Py_ssize_t strands, last_line_rows
    Py_ssize_t run_lanes  # 0, unless each row is spread over so many lanes
    Py_ssize_t line_rows  # 0, unless a tile must be just the last few axes, which have so many
    int keeper  # the output in which an element value waits, for rows of several pieces
    int tasks, chunks
    double work

    uint64_t summed  # a bit for the slot of each output that is broadcast, and so added to
    bint sums_whole_rows  # each of them is one row that all share, and lanes run along it
    bint runs_sums  # each row adds to the sums of the one before it in the tile
    Py_ssize_t summed_lanes  # of them all
    SumLines sum_lines
    void* output_sums  # so many lines of those lanes for each task or chunk

    # For a row that spans several calls: the first `known` sweeps' results are read from
    # `reductions`, and if `pauses`, the next sweep's are written there and the run ends.
    int known
    bint pauses
    Py_ssize_t reduction_stride


cdef extern from "types.h":
    enum:
        OM_BOOL, OM_INT8, OM_INT16, OM_INT32, OM_INT64, OM_UINT8, OM_UINT16, OM_UINT32, OM_UINT64
        OM_HALF, OM_FLOAT, OM_DOUBLE, OM_LONG_DOUBLE, OM_POSITION


cdef inline bint is_summed(const Plan* plan, int operand) noexcept nogil:
    return plan.summed >> operand & 1


cdef inline bint is_one_number(const Operand* operand) noexcept nogil:
    return operand.across.flat == operand.along.flat == 0


cdef inline bint can_fold_blocks(const Stage* stage) noexcept nogil:
    return (
        not stage.write_count and stage.read_count == stage.step_read_count
        and (stage.spaced or stage.ways == 1)
    )


cdef inline bint needs_no_conversion(const Operand* operand, int wanted) noexcept nogil:
    return operand.type == wanted and operand.aligned and not operand.swapped


cdef inline bint is_sliced(const Plan* plan, int slot) noexcept nogil:
    """Of a call that goes in slices. An input that is broadcast need not."""
    cdef const Operand* operand = &plan.operands[slot]
    cdef Role role = plan.program.slots[slot].role
    return role == ELEMENT_OUTPUT or (
        role == ELEMENT_INPUT and operand.across.flat != 0 and operand.along.flat != 0
    )


cdef inline bint lies_in_stack(const Plan* plan, const Operand* operand) noexcept nogil:
    """Whether it has blocks of contiguous lines, in the call's own type."""
    return (
        needs_no_conversion(operand, plan.executors[plan.precision].type)
        and operand.across.each[1] == 4 << plan.precision
        and operand.along.flat != NOT_FLAT
    )


cdef inline bint is_stacked_in_place(const Plan* plan, int slot) noexcept nogil:
    return lies_in_stack(plan, &plan.operands[slot]) and (
        plan.program.slots[slot].role == ELEMENT_INPUT
        or not (plan.in_place or is_summed(plan, slot))
    )


cdef inline Py_ssize_t pattern_size(Py_ssize_t period, Py_ssize_t width) noexcept nogil:
    """Of a block's row values, repeated so that a step can start at any of them."""
    return period + width


cdef inline Py_ssize_t innermost_size(const Axes* axes) noexcept nogil:
    return axes.sizes[axes.count - 1]


cdef inline bint is_periodic(const Operand* operand) noexcept nogil:
    """Whether it moves from row to row, but starts anew with each step of the outermost axis."""
    return operand.across.flat == NOT_FLAT and operand.across.each[0] == 0


cdef inline Py_ssize_t divide_up(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return (count + unit - 1) // unit


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return divide_up(count, unit) * unit


cdef inline void clear_outcome(Outcome* outcome) noexcept nogil:
    memset(outcome, 0, sizeof(Outcome))


cdef inline Py_ssize_t start_of_part(
    Py_ssize_t total, Py_ssize_t unit, int parts, int part
) noexcept nogil:
    """The longer parts are spread among the others, so that threads get equal runs of them."""
    return min(divide_up(total, unit) * part // parts * unit, total)


cdef inline int sweeps_to_run(const Program* program) noexcept nogil:
    """Without those that a memo usually spares, and those for rare rows."""
    return program.sweep_count - program.spared_count


cdef inline Py_ssize_t rows_in_step(const Plan* plan, Py_ssize_t width) noexcept nogil:
    """Across rows, the fewest that fill a step and part no block of a stack, nor a spread row."""
    if plan.stack_rows:
        return plan.stack_rows * plan.bundle_blocks
    return round_up(width, plan.run_lanes) if plan.run_lanes else width
