# Cython sees a vector as a C number, and so passes `a * b + c` through to the C compiler.

cdef extern from "opmill_stage.h" nogil:
    ctypedef double real
    ctypedef double vec
    ctypedef int mask

    ctypedef struct Stream "om_stream":
        real* at
        Py_ssize_t step, way, back, next

    ctypedef struct Rows "om_rows":
        const real** buffers
        Py_ssize_t group, way, last

    ctypedef struct Tile "om_tile":
        Py_ssize_t groups, whole_groups, start, stop, steps, whole_steps
        const real* constants
        const Stream* reads
        const Stream* writes
        const Stream* ahead
        Rows rows
        const real* fresh
        real* sums
        real* results
        Py_ssize_t fresh_way, sum_pitch, result_pitch, result_way, carry_offset
        int lanes_share_row, ways_share_row, ways_fold_together, bypasses_cache, reads_ahead, failed
        int fetches_for_stores
        Py_ssize_t result_group, result_last

    ctypedef struct Step "om_step":
        pass

    ctypedef struct Chain "om_chain":
        pass

    enum:
        SUM "OM_SUM"
        PROD "OM_PROD"
        MAX "OM_MAX"
        MIN "OM_MIN"
        HANDLES_RARE "OM_HANDLES_RARE"

    const double INFINITY
    const double NAN

    vec number "om_splat"(double)
    vec muladd "om_muladd"(vec, vec, vec)
    vec divide_by_turns "om_divide_by_turns"(Step*, vec, vec)
    vec guarded "om_guarded"(Step*, vec, vec)
    vec doubly_guarded "om_doubly_guarded"(Step*, vec, vec)
    vec constant "om_constant"(Step*, int)
    vec read "om_read"(Step*, int)
    vec held "om_held"(Step*, int)
    void hold "om_hold"(Step*, int, vec)
    vec carried "om_carried"(Step*, int)
    void carry "om_carry"(Step*, int, vec)
    void call_once "om_call_once"(Step*, int, void (*batch)(vec*, int) noexcept nogil)
    vec read_row "om_read_row"(Step*, int)
    void write "om_write"(Step*, int, vec)
    void fold "om_fold"(Step*, int, int, vec)
    void fold_product "om_fold_product"(Step*, int, vec, vec)
    void fold_count "om_fold_count"(Step*, int, mask)
    void fold_max_abs "om_fold_max_abs"(Step*, int, vec)
    void end_way "om_end_way"()
    void require "om_require"(Step*, int, mask)
    void run "om_run"(
        Tile*, void (*formula)(Step*) noexcept nogil,
        int ways, int constants, int reads, int row_reads, int writes, const char* folds,
        bint totals, int prefetches, bint spaced, bint hoists,
    )
    void run_hastily "om_run_hastily"(
        Tile*, void (*formula)(Step*) noexcept nogil,
        int ways, int constants, int reads, int row_reads, int writes, const char* folds,
        bint totals, int prefetches, bint spaced, bint hoists,
    )
    void run_in_phases "om_run_in_phases"(
        Tile*, void (*formula)(Step*) noexcept nogil, void (*part)(Step*, int) noexcept nogil,
        const char* parts, const char* holds, bint hasty, int phases, int carries,
        int ways, int constants, int reads, int row_reads, int writes, const char* folds,
        bint totals, int prefetches, bint spaced, bint hoists,
    )
    void run_in_parts "om_run_in_parts"(
        Tile*, void (*formula)(Step*) noexcept nogil, void (*part)(Step*, int) noexcept nogil,
        const char* parts, const char* holds, bint hasty,
        int ways, int constants, int reads, int row_reads, int writes, const char* folds,
        bint totals, int prefetches, bint spaced, bint hoists,
    )
    void link_rows "om_link_rows"(
        Chain*, void (*formula)(Step*) noexcept nogil,
        const char* reads, const char* writes, const char* results, const char* folds,
    )
    void link_sweep "om_link_sweep"(
        Chain*, void (*formula)(Step*) noexcept nogil,
        const char* reads, const char* writes, const char* results, const char* folds,
        const char* row_reads, int prefetches,
    )
    void run_chain "om_run_chain"(
        Tile*, void (*links)(Chain*) noexcept nogil,
        int ways, int constants, int reads, int writes, int row_values, int element_values,
        const char* saves, int prefetches,
    )
