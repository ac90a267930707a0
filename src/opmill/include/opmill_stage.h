/* The loop around a generated formula, and all that a kernel and the runtime share.
 * A change here that old binaries would not survive needs a new ABI number in opmill._abi.
 */
#ifndef OPMILL_STAGE_H
#define OPMILL_STAGE_H

#include <fenv.h>
#include <stddef.h>

#include "opmill_math.h"

/* A step runs the formula on several vectors, its "ways", so that their latencies overlap.
 * The fallback builds take one, which makes them much quicker to compile. */
#if OPMILL_BITS == 0 || (defined(__x86_64__) && !defined(__AVX2__))
#define OM_MOST_WAYS 1
#else
#define OM_MOST_WAYS 4
#endif

/* Strides in reals. A stage that is not `spaced` takes its ways to be adjacent vectors. */
typedef struct {
    real *at;
    ptrdiff_t step, group, way;
} om_stream;

enum { OM_CACHE_LINE = 64, OM_MOST_PREFETCHES = 3, OM_SHORT_BLOCK = 32 };

/* Each group runs from `start` to `stop`, of `steps` in all. Each lane of each way folds on its
 * own. Every OM_SHORT_BLOCK steps before the last, its partial result is merged into `sums`.
 * Otherwise it is left in `parked`, from where a later call may take it up. */
typedef struct {
    ptrdiff_t groups, start, stop, steps;
    const real *constants;
    const om_stream *reads, *writes; /* the reads of row values come last */
    om_stream ahead[OM_MOST_PREFETCHES];
    real *sums, *parked;
    ptrdiff_t fold_pitch, group_pitch, carry_offset;
    int lanes_share_row, ways_share_row, bypasses_cache, failed;
} om_tile;

typedef struct {
    const real *constants;
    const om_stream *reads;
    const vec *row_values;
    ptrdiff_t step;
    int way, spaced;
    vec *results, *folds, *failed;
} om_step;

/* Only kernels know of counts: to the runtime, they are sums. */
enum { OM_COUNT = '#', OM_SUM = '+', OM_PROD = '*', OM_MAX = '>', OM_MIN = '<' };

OM_INLINE vec om_identity(char kind) {
    return om_splat(kind == OM_PROD ? 1 : kind == OM_MAX ? -INFINITY : kind == OM_MIN ? INFINITY : 0);
}

OM_INLINE vec om_combine(char kind, vec so_far, vec x) {
    if (kind == OM_SUM) return so_far + x;
    if (kind == OM_MAX) return om_maximum(so_far, x);
    return kind == OM_MIN ? om_minimum(so_far, x) : so_far * x;
}

/* A sum carries its rounding error over to the next block, so that its error stays flat. */
OM_INLINE void om_merge(real *sum, ptrdiff_t carry_offset, char kind, vec partial) {
    vec before = om_load(sum);
    if (kind == OM_SUM) partial += om_load(sum + carry_offset);
    vec after = om_combine(kind, before, partial);
    if (kind == OM_SUM)
        om_store(sum + carry_offset, om_keep(om_isfinite(after), partial - (after - before)));
    om_store(sum, after);
}

/* A store that neither reads nor keeps its cache line. The address must be aligned. */
OM_INLINE void om_store_past_cache(real *at, vec x) {
#ifdef OM_X86_STREAM
    OM_X86_STREAM(at, x);
#else
    om_store(at, x);
#endif
}

/* A local copy, which no store can alias, so that a loop can keep it in registers. */
OM_INLINE om_stream om_in_group(const om_stream *stream, ptrdiff_t group) {
    return (om_stream){stream->at + group * stream->group, stream->step, 0, stream->way};
}

OM_INLINE real *om_address(const om_stream *stream, ptrdiff_t step, int way, int spaced) {
    return stream->at + step * stream->step + way * (spaced ? stream->way : OM_LANES);
}

OM_INLINE vec om_constant(const om_step *s, int index) { return om_splat(s->constants[index]); }

OM_INLINE vec om_read(const om_step *s, int index) {
    return om_load(om_address(&s->reads[index], s->step, s->way, s->spaced));
}

OM_INLINE vec om_read_row(const om_step *s, int index) { return s->row_values[index]; }

OM_INLINE void om_write(om_step *s, int index, vec x) { s->results[index] = x; }

OM_INLINE void om_fold(om_step *s, int index, char kind, vec x) {
    s->folds[index] = om_combine(kind, s->folds[index], x);
}

OM_INLINE void om_fold_product(om_step *s, int index, vec a, vec b) {
    s->folds[index] = om_muladd(a, b, s->folds[index]);
}

/* A count runs from OM_COUNT_BASE, where a float's bits go up in ones, and a mask's bits are -1. */
#if OPMILL_BITS == 0
#define OM_COUNT_BASE 0
OM_INLINE void om_fold_count(om_step *s, int index, mask holds) { s->folds[index] += holds; }
#else
#define OM_COUNT_BASE OM_WHOLE
OM_INLINE void om_fold_count(om_step *s, int index, mask holds) {
    s->folds[index] = (vec)((mask)s->folds[index] - holds);
}
#endif

OM_INLINE vec om_rebase(char kind, vec x, real offset) {
    return kind == OM_COUNT ? x + om_splat(offset) : x;
}

OM_INLINE void om_fold_max_abs(om_step *s, int index, vec x) {
    s->folds[index] = om_maximum_of_sizes(s->folds[index], om_abs(x));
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
#if OPMILL_BITS == 0
OM_INLINE mask om_rare(mask condition) { return condition; }
OM_INLINE void om_widen_if(mask condition) {}
#else
OM_INLINE mask om_rare(mask condition) { return (mask){0}; }
OM_INLINE void om_widen_if(mask condition) {
    if (__builtin_expect(om_any(condition), 0)) feraiseexcept(FE_OVERFLOW);
}
#endif

#define OM_EACH(index, count) _Pragma("GCC unroll 128") for (int index = 0; index < (count); index++)

OM_INLINE void om_prefetch(const om_stream *ahead, ptrdiff_t step, int ways) {
    OM_EACH(way, ways) {
        if (way % (OM_CACHE_LINE / sizeof(vec)) == 0)
            __builtin_prefetch(om_address(ahead, step, way, 0), 0, 2);
    }
}

#define OM_STORE_RESULTS(store, spaced) \
    OM_EACH(k, WRITES) OM_EACH(way, WAYS) store(om_address(&writes[k], step, way, spaced), results[way][k])

/* A step's stores come after all its loads, or the compiler could not interleave the ways. */
#define OM_STEPS(formula, spaced, shared_row)                                                    \
    for (ptrdiff_t step = first; step < end; step++) {                                           \
        OM_EACH(k, PREFETCHES) om_prefetch(&ahead[k], step, WAYS);                               \
        OM_EACH(way, WAYS) {                                                                     \
            om_step s = {constants, reads, row_values[shared_row ? 0 : way], step, way, spaced,  \
                         results[way], folds[way], &failed};                                     \
            formula(&s);                                                                         \
        }                                                                                        \
        if (WRITES && WAYS > 1 && bypasses_cache) { OM_STORE_RESULTS(om_store_past_cache, spaced); } \
        else { OM_STORE_RESULTS(om_store, spaced); }                                             \
    }

#define OM_LOAD_ROW_VALUES(load)                                                           \
    OM_EACH(k, ROW_READS) {                                                                \
        const om_stream row = om_in_group(&t->reads[READS + k], group);                    \
        OM_EACH(way, WAYS) row_values[way][k] = load;                                      \
    }

#define OM_EACH_FOLD OM_EACH(k, FOLDS) OM_EACH(way, WAYS)
#define OM_PARTIAL(area) (area + group * t->group_pitch + k * t->fold_pitch + way * OM_LANES)

#define OM_START_FOLDS(kinds)                                                             \
    if (first % OM_SHORT_BLOCK) {                                                         \
        OM_EACH_FOLD folds[way][k] = om_load(OM_PARTIAL(t->parked));                      \
    } else {                                                                              \
        OM_EACH_FOLD folds[way][k] = om_identity(kinds[k]);                               \
    }                                                                                     \
    OM_EACH_FOLD folds[way][k] = om_rebase(kinds[k], folds[way][k], OM_COUNT_BASE);

/* All the ways of a total belong together, so one merge does for them. */
#define OM_END_FOLDS(kinds, totals)                                                       \
    OM_EACH_FOLD folds[way][k] = om_rebase(kinds[k], folds[way][k], -OM_COUNT_BASE);      \
    if (end % OM_SHORT_BLOCK || end == steps) {                                           \
        OM_EACH_FOLD om_store(OM_PARTIAL(t->parked), folds[way][k]);                      \
    } else OM_EACH(k, FOLDS) {                                                            \
        const char kind = kinds[k] == OM_COUNT ? OM_SUM : kinds[k];                       \
        OM_EACH(way, totals ? WAYS - 1 : 0) folds[0][k] += folds[way + 1][k];             \
        OM_EACH(way, totals ? 1 : WAYS)                                                   \
            om_merge(OM_PARTIAL(t->sums), t->carry_offset, kind, folds[way][k]);          \
    }

OM_INLINE ptrdiff_t om_least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

/* A macro, so that every count is a literal and the small arrays become registers.
 * `hoists` adds a second loop, for tiles in which one load of a row's value serves every way. */
#define om_run(tile_, formula, ways_, constant_count, read_count, row_read_count,              \
               write_count, kinds, totals, prefetches, spaced, hoists)                         \
    do {                                                                                       \
        enum { WAYS = (ways_) < OM_MOST_WAYS ? (ways_) : OM_MOST_WAYS };                       \
        enum { READS = (read_count), WRITES = (write_count), FOLDS = sizeof(kinds) - 1 };      \
        enum { ROW_READS = (row_read_count), PREFETCHES = WAYS > 1 ? (prefetches) : 0 };       \
        om_tile *const t = (tile_);                                                            \
        const ptrdiff_t start = t->start, stop = t->stop, steps = t->steps;                    \
        const int bypasses_cache = t->bypasses_cache;                                          \
        real constants[(constant_count) + 1];                                                  \
        OM_EACH(k, constant_count) constants[k] = t->constants[k];                             \
        vec failed = om_splat(0);                                                              \
        for (ptrdiff_t group = 0; group < t->groups; group++) {                                \
            om_stream reads[READS + 1], writes[WRITES + 1], ahead[PREFETCHES + 1];             \
            vec folds[WAYS][FOLDS + 1], results[WAYS][WRITES + 1];                             \
            vec row_values[WAYS][ROW_READS + 1];                                               \
            OM_EACH(k, READS) reads[k] = om_in_group(&t->reads[k], group);                     \
            OM_EACH(k, WRITES) writes[k] = om_in_group(&t->writes[k], group);                  \
            OM_EACH(k, PREFETCHES) ahead[k] = om_in_group(&t->ahead[k], group);                \
            if (t->lanes_share_row) OM_LOAD_ROW_VALUES(om_splat(row.at[way * row.way]))        \
            else OM_LOAD_ROW_VALUES(om_load(row.at + way * OM_LANES))                          \
            ptrdiff_t first = start, end;                                                      \
            do {                                                                               \
                end = FOLDS ? om_least(first + OM_SHORT_BLOCK, stop) : stop;                   \
                OM_START_FOLDS(kinds)                                                          \
                if (WAYS > 1 && (hoists) && t->ways_share_row) OM_STEPS(formula, 0, 1)         \
                else OM_STEPS(formula, spaced, 0)                                              \
                OM_END_FOLDS(kinds, totals)                                                    \
            } while ((first = end) < stop);                                                    \
        }                                                                                      \
        if (om_any(om_greater(failed, om_splat(0)))) om_report(t, failed);                     \
    } while (0)

/* Cython's `inline` is only a hint, and a formula must be inlined once for each way. */
#ifdef CYTHON_INLINE
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#endif

#endif
