/* All that a kernel and the runtime share.
 * A change here that old binaries would not survive needs a new ABI number in opmill._abi.
 */
#ifndef OPMILL_STAGE_H
#define OPMILL_STAGE_H

#include <fenv.h>
#include <stddef.h>

#include "opmill_folds.h"
#include "opmill_math.h"

/* A step runs the formula on several vectors, its "ways", so that their latencies overlap.
 * The fallback builds take one, which makes them much quicker to compile. */
#if OPMILL_BITS == 0 || (defined(__x86_64__) && !defined(__AVX2__))
#define OM_MOST_WAYS 1
#else
#define OM_MOST_WAYS 4
#endif

/* Several ways have to share only 16 registers there. */
#if defined(OM_X86) && OM_BYTES == 32
#define OM_IS_AVX2 1
#else
#define OM_IS_AVX2 0
#endif

/* Strides in reals. A stage that is not `spaced` takes its ways to be adjacent vectors.
 * `next` leads from the end of one group to the start of another. A ragged step, or a ragged
 * group, first goes `back`, so that it ends where the data do. */
typedef struct {
    real *at;
    ptrdiff_t step, way, back, next;
} om_stream;

/* Where the values that are read once per row lie, in all their buffers alike. */
typedef struct {
    const real *const *buffers;
    ptrdiff_t group, way, last;
} om_rows;

enum { OM_CACHE_LINE = 64, OM_MOST_PREFETCHES = 3, OM_SHORT_BLOCK = 32 };
enum { OM_READ_LEAD = 4096, OM_STORE_LEAD = 1024 }; /* in bytes */

/* A call runs each group from step `start` to `stop`, of `steps` in all. After the whole steps, or
 * the whole groups, one may be ragged. Of a ragged step's lanes, only the `fresh` ones are folded.
 *
 * A fold is merged into `sums` after every OM_SHORT_BLOCK steps but the last. Where the lanes share
 * a row, they are combined in the end, and `results` gets a number for each row. Otherwise each
 * lane's last block is left there, for a later call to take up or the runtime to conclude.
 * Those vectors are stored in order, and so may overwrite each other's ends. Their ways lie
 * `result_way` apart, and their groups `result_group`, though none starts beyond `result_last`. */
typedef struct {
    ptrdiff_t groups, whole_groups, start, stop, steps, whole_steps;
    const real *constants;
    const om_stream *reads, *writes, *ahead;
    om_rows rows;
    const real *fresh;
    real *sums, *results;
    ptrdiff_t fresh_way, sum_pitch, result_pitch, result_way, carry_offset;
    int lanes_share_row, ways_share_row, ways_fold_together, bypasses_cache, reads_ahead, failed;
    int fetches_for_stores;
    ptrdiff_t result_group, result_last;
} om_tile;

/* A stream in the innermost loop, with its strides in bytes. Only crowded ways use `far`. */
typedef struct {
    char *at, *far;
    ptrdiff_t step, way;
} om_cursor;

/* How the ways of a stream lie. Crowded ones are spaced, in a loop that is short of registers. */
enum { OM_ADJACENT, OM_SPACED, OM_CROWDED };

typedef struct {
    const real *constants;
    const om_cursor *reads;
    const vec *row_values;
    int way, spacing;
    vec *results, *folds, *failed;
    int is_hasty;
    vec *held, *carried;
    int ways;
} om_step;

/* A store that neither reads nor keeps its cache line. The address must be aligned. */
OM_INLINE void om_store_past_cache(real *at, vec x) {
#ifdef OM_X86_STREAM
    OM_X86_STREAM(at, x);
#else
    om_store(at, x);
#endif
}

OM_INLINE ptrdiff_t om_least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

OM_INLINE real *om_address(const om_cursor *cursor, int way, int spacing) {
    if (spacing == OM_CROWDED && way >= 2) return (real *)(cursor->far + (way - 2) * cursor->way);
    return (real *)(cursor->at + way * (spacing ? cursor->way : (ptrdiff_t)sizeof(vec)));
}

OM_INLINE vec om_constant(const om_step *s, int index) { return om_splat(s->constants[index]); }

/* With AVX-512, the load is kept apart from its uses. Each might straddle two cache lines, and
 * within a masked instruction it would go unseen by Zen 5's prefetchers. */
OM_INLINE vec om_read(const om_step *s, int index) {
    vec x = om_load(om_address(&s->reads[index], s->way, s->spacing));
#if defined(OM_X86) && OM_BYTES == 64
    __asm__("" : "+v"(x));
#endif
    return x;
}

OM_INLINE vec om_read_row(const om_step *s, int index) { return s->row_values[index]; }

OM_INLINE void om_hold(om_step *s, int index, vec x) { s->held[index] = x; }

OM_INLINE vec om_held(const om_step *s, int index) { return s->held[index]; }

/* What a phase leaves for those after it. A place has a vector for each way. */
OM_INLINE vec *om_place(const om_step *s, int index) { return s->carried + index * s->ways; }

OM_INLINE void om_carry(om_step *s, int index, vec x) { om_place(s, index)[s->way] = x; }

OM_INLINE vec om_carried(const om_step *s, int index) { return om_place(s, index)[s->way]; }

/* The last way calls for them all, on the arguments that they have carried from this place on. */
#define om_call_once(s, index, batch) if ((s)->way + 1 == (s)->ways) batch(om_place(s, index), (s)->ways)

OM_INLINE void om_write(om_step *s, int index, vec x) { s->results[index] = x; }

OM_INLINE void om_fold(om_step *s, int index, char kind, vec x) {
    s->folds[index] = om_combine(kind, s->folds[index], x);
}

OM_INLINE void om_fold_product(om_step *s, int index, vec a, vec b) {
    s->folds[index] = om_muladd(a, b, s->folds[index]);
}

/* A count runs from OM_COUNT_BASE, where a float's bits go up in ones, and a mask's bits are -1. */
#if OPMILL_BITS == 0 || defined(OM_MASK_REGISTERS)
#define OM_COUNT_BASE 0
OM_INLINE void om_fold_count(om_step *s, int index, mask holds) {
    s->folds[index] = om_where(holds, s->folds[index] + om_splat(1), s->folds[index]);
}
#else
#define OM_COUNT_BASE OM_WHOLE
OM_INLINE void om_fold_count(om_step *s, int index, mask holds) {
    s->folds[index] = (vec)((mask)s->folds[index] - holds);
}
#endif

OM_INLINE vec om_rebase(char kind, vec x, real offset) {
    return kind == OM_COUNT && offset ? x + om_splat(offset) : x;
}

OM_INLINE void om_fold_max_abs(om_step *s, int index, vec x) { om_fold(s, index, OM_MAX_ABS, om_abs(x)); }

/* A steady division in a formula that would wait on the divider. With AVX2, the multipliers are
 * about as quick at it, so the ways take the two by turns and keep both busy. */
OM_INLINE vec om_divide_by_turns(const om_step *s, vec x, vec divisor) {
    if (OM_IS_AVX2 && s->way % 2) return om_divide_by_reciprocal(x, divisor);
    return om_divide_by_steady(x, divisor);
}

/* A hasty step goes without these guards. If it then gives a NaN, it is taken again with them. */
OM_INLINE vec om_guarded(const om_step *s, vec weight, vec x) {
    return s->is_hasty ? weight * x : om_weigh(weight, x);
}

OM_INLINE vec om_doubly_guarded(const om_step *s, vec a, vec b) {
    return s->is_hasty ? a * b : om_weigh_both(a, b);
}

/* GCC moves no instruction across this. */
OM_INLINE void om_end_way(void) {
    if (OM_IS_AVX2) __asm__ volatile("");
}

/* Of the checks that fail, the one with the highest code is reported. */
OM_INLINE void om_require(om_step *s, int code, mask holds) {
    *s->failed = om_larger(om_keep(om_logical_not(holds), om_splat(code)), *s->failed);
}

static __attribute__((noinline, unused)) void om_report(om_tile *tile, vec failed) {
    real codes[OM_LANES];
    om_store(codes, failed);
    for (int lane = 0; lane < OM_LANES; lane++)
        if (codes[lane] > tile->failed) tile->failed = (int)codes[lane];
}

/* The fast types take a rare condition to be false, so the compiler drops what it guards.
 * Where it does hold, they report an overflow, and the runtime redoes the tile in a wider type. */
enum { OM_HANDLES_RARE = OPMILL_BITS == 0 };
#if OPMILL_BITS == 0
OM_INLINE mask om_rare(mask condition) { return condition; }
OM_INLINE void om_widen_if(mask condition) {}
#else
OM_INLINE mask om_rare(mask condition) { return (mask){0}; }
OM_INLINE void om_widen_if(mask condition) {
    if (__builtin_expect(om_any(condition), 0)) feraiseexcept(FE_OVERFLOW);
}
#endif

#include "opmill_batches.h"
#include "opmill_loop.h"

/* Cython's `inline` is only a hint, and a formula must be inlined once for each way. */
#ifdef CYTHON_INLINE
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#endif

#endif
