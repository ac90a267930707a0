/* The loop around a generated formula, and all that a kernel and the runtime share.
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

enum { OM_CACHE_LINE = 64, OM_MOST_PREFETCHES = 3, OM_SHORT_BLOCK = 32, OM_STORE_LEAD = 1024 };

/* A call runs each group from step `start` to `stop`, of `steps` in all. After the whole steps, or
 * the whole groups, one may be ragged. Of a ragged step's lanes, only the `fresh` ones are folded.
 *
 * A fold is merged into `sums` after every OM_SHORT_BLOCK steps but the last. Where the lanes share
 * a row, they are combined in the end, and `results` gets a number for each row. Otherwise each
 * lane's last block is left there, for a later call to take up or the runtime to conclude. */
typedef struct {
    ptrdiff_t groups, whole_groups, start, stop, steps, whole_steps;
    const real *constants;
    const om_stream *reads, *writes, *ahead;
    om_rows rows;
    const real *fresh;
    real *sums, *results;
    ptrdiff_t fresh_way, sum_pitch, result_pitch, carry_offset;
    int lanes_share_row, ways_share_row, ways_fold_together, bypasses_cache, failed;
} om_tile;

typedef struct {
    const real *constants;
    const om_stream *reads;
    const vec *row_values;
    int way, spaced;
    vec *results, *folds, *failed;
} om_step;

/* A store that neither reads nor keeps its cache line. The address must be aligned. */
OM_INLINE void om_store_past_cache(real *at, vec x) {
#ifdef OM_X86_STREAM
    OM_X86_STREAM(at, x);
#else
    om_store(at, x);
#endif
}

/* Stores finish in order, so each one that missed the cache would hold up those after it.
 * Maps do without: it gains a cheap one little, and slows a costly one. */
OM_INLINE void om_store_and_fetch(real *at, vec x) {
    __builtin_prefetch((const char *)at + OM_STORE_LEAD, 0, 3);
    om_store(at, x);
}

OM_INLINE real *om_address(const om_stream *stream, int way, int spaced) {
    return stream->at + way * (spaced ? stream->way : OM_LANES);
}

OM_INLINE vec om_constant(const om_step *s, int index) { return om_splat(s->constants[index]); }

OM_INLINE vec om_read(const om_step *s, int index) {
    return om_load(om_address(&s->reads[index], s->way, s->spaced));
}

/* GCC would otherwise load it again for each use, and each load may straddle two cache lines. */
OM_INLINE vec om_read_once(const om_step *s, int index) {
    vec x = om_read(s, index);
#if defined(OM_X86) && OM_BYTES == 64
    __asm__("" : "+v"(x));
#endif
    return x;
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

/* Into the nearest cache, or the one after it. */
OM_INLINE void om_fetch(const void *at, size_t size, int is_near) {
    OM_EACH(line, (size + OM_CACHE_LINE - 1) / OM_CACHE_LINE) {
        if (is_near) __builtin_prefetch((const char *)at + line * OM_CACHE_LINE, 0, 3);
        else __builtin_prefetch((const char *)at + line * OM_CACHE_LINE, 0, 2);
    }
}

OM_INLINE void om_prefetch(om_stream *ahead, int ways, int is_near) {
    om_fetch(ahead->at, ways * sizeof(vec), is_near);
    ahead->at += ahead->step;
}

OM_INLINE int om_within_block(size_t step) { return step % OM_SHORT_BLOCK != 0; }

OM_INLINE ptrdiff_t om_least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

/* The strides of the innermost loop, where no store can alias them. The others take no register. */
OM_INLINE om_stream om_local(const om_stream *stream) {
    return (om_stream){stream->at, stream->step, stream->way};
}

#define OM_MOVE_STREAMS(sign, from_reads, from_writes, stride) \
    OM_EACH(k, READS) reads[k].at sign from_reads[k].stride;   \
    OM_EACH(k, WRITES) writes[k].at sign from_writes[k].stride;

#define OM_STORE_RESULTS(store, spaced) \
    OM_EACH(k, WRITES) OM_EACH(way, WAYS) store(om_address(&writes[k], way, spaced), results[way][k])

#define OM_LOAD_ROW_VALUES(ways, load)                                                         \
    OM_EACH(k, ROW_READS) {                                                                    \
        const real *const row = t->rows.buffers[k] + om_least(group * t->rows.group, t->rows.last); \
        OM_EACH(way, ways) row_values[way][k] = load;                                          \
    }

/* A step's stores come after all its loads, or the compiler could not interleave the ways.
 * A first sweep, which reads no row's value, prefetches what it will itself need shortly.
 * The empty asm keeps GCC from moving the prefetches up to where bypassing stores would run them. */
#define OM_STEP(formula, spaced, shared_row)                                                     \
    if (PREFETCHES && prefetching)                                                               \
        OM_EACH(k, PREFETCHES) om_prefetch(&ahead[k], WAYS, FOLDS && !ROW_READS);                \
    OM_EACH(way, WAYS) {                                                                         \
        om_step s = {constants, reads, row_values[shared_row ? 0 : way], way, spaced,            \
                     results[way], folds[way], &failed};                                         \
        formula(&s);                                                                             \
    }                                                                                            \
    if (WRITES && (WAYS > 1 || PREFETCHES) && __builtin_expect(bypasses_cache, 0)) {             \
        OM_STORE_RESULTS(om_store_past_cache, spaced);                                           \
    } else if (WRITES && FETCHES_STORES) {                                                       \
        __asm__ volatile("");                                                                    \
        OM_STORE_RESULTS(om_store_and_fetch, spaced);                                            \
    } else {                                                                                     \
        OM_STORE_RESULTS(om_store, spaced);                                                      \
    }                                                                                            \
    OM_MOVE_STREAMS(+=, reads, writes, step)

#define OM_EACH_FOLD OM_EACH(k, FOLDS) OM_EACH(way, WAYS)

/* The steps from `first` to `end`. A ragged one is a second trip through the same loop. */
#define OM_BLOCK(formula, spaced, shared_row) {                                                  \
    if (shared_row) OM_LOAD_ROW_VALUES(1, om_splat(*row))                                        \
    else if (t->lanes_share_row) OM_LOAD_ROW_VALUES(WAYS, om_splat(row[way * t->rows.way]))      \
    else OM_LOAD_ROW_VALUES(WAYS, om_load(row + way * OM_LANES))                                 \
    for (ptrdiff_t whole = om_least(end, whole_steps) - first;; whole = 0) {                     \
        const int is_ragged = OM_LANES > 1 && whole == 0;                                        \
        ptrdiff_t steps_left = whole;                                                            \
        if (is_ragged) { steps_left = 1; OM_MOVE_STREAMS(-=, t->reads, t->writes, back) }        \
        OM_EACH_FOLD before[way][k] = folds[way][k];                                             \
        do { OM_STEP(formula, spaced, shared_row) } while (--steps_left);                        \
        if (is_ragged) OM_EACH_FOLD folds[way][k] = om_where(fresh[way], folds[way][k], before[way][k]); \
        if (OM_LANES == 1 || is_ragged || end <= whole_steps) break;                             \
    }                                                                                            \
}

#define OM_OWN_LANES(area, pitch) (t->area + (group * WAYS + way) * OM_LANES + k * t->pitch)

#define OM_START_FOLDS(kinds, totals)                                                            \
    if (!totals && om_within_block(first) && !t->lanes_share_row) {                              \
        OM_EACH_FOLD folds[way][k] = om_load(OM_OWN_LANES(results, result_pitch));               \
    } else {                                                                                     \
        OM_EACH_FOLD folds[way][k] = om_identity(kinds[k]);                                      \
    }                                                                                            \
    OM_EACH_FOLD folds[way][k] = om_rebase(kinds[k], folds[way][k], OM_COUNT_BASE);

#define OM_RUNTIME_KIND(kinds) (kinds[k] == OM_COUNT ? OM_SUM : kinds[k])

#define OM_END_FOLDS_ACROSS(kinds)                                                               \
    OM_EACH_FOLD om_store(OM_OWN_LANES(results, result_pitch), folds[way][k]);                   \
    if (end < t->steps && !om_within_block(end)) OM_EACH(k, FOLDS) {                             \
        _Pragma("GCC unroll 1") for (int way = 0; way < WAYS; way++)                             \
            om_merge(OM_OWN_LANES(sums, sum_pitch), t->carry_offset, OM_RUNTIME_KIND(kinds),     \
                     om_load(OM_OWN_LANES(results, result_pitch)));                              \
    }

/* Done here, this overlaps the next row's loads. With more ways than lanes, they fold together. */
#define OM_END_FOLDS_ALONG(kinds, totals) {                                                      \
    enum { APART = totals || WAYS > OM_LANES ? 1 : WAYS };                                       \
    real *const sum = t->sums + group * OM_LANES, *const result = t->results + group;            \
    vec joined[FOLDS + 1];                                                                       \
    OM_EACH(k, FOLDS) {                                                                          \
        vec partials[WAYS];                                                                      \
        OM_EACH(way, WAYS) partials[way] = folds[way][k];                                        \
        OM_EACH(way, WAYS - APART) partials[0] = om_combine(OM_RUNTIME_KIND(kinds), partials[0], partials[way + 1]); \
        joined[k] = om_interleave_ways(OM_RUNTIME_KIND(kinds), partials, APART);                 \
    }                                                                                            \
    if (end < t->steps) {                                                                        \
        OM_EACH(k, FOLDS) om_merge(sum + k * t->sum_pitch, t->carry_offset, OM_RUNTIME_KIND(kinds), joined[k]); \
    } else OM_EACH(k, FOLDS) {                                                                   \
        const char kind = OM_RUNTIME_KIND(kinds);                                                \
        real *const row = result + k * t->result_pitch;                                          \
        if (whole_steps > OM_SHORT_BLOCK)                                                        \
            joined[k] = om_conclude(sum + k * t->sum_pitch, t->carry_offset, kind, joined[k]);   \
        joined[k] = om_combine_lanes(kind, joined[k], APART, OM_LANES);                          \
        if (APART == 1 || t->ways_fold_together) *row = om_lane(om_combine_lanes(kind, joined[k], 1, APART), 0); \
        else OM_EACH(way, APART) row[way * t->rows.way] = om_lane(joined[k], way);               \
    }                                                                                            \
}

#define OM_END_FOLDS(kinds, totals)                                                              \
    OM_EACH_FOLD folds[way][k] = om_rebase(kinds[k], folds[way][k], -OM_COUNT_BASE);             \
    if (totals || t->lanes_share_row) OM_END_FOLDS_ALONG(kinds, totals)                          \
    else { OM_END_FOLDS_ACROSS(kinds) }

#define OM_NEXT_GROUP                                 \
    OM_MOVE_STREAMS(+=, t->reads, t->writes, next)    \
    if (prefetching) OM_EACH(k, PREFETCHES) ahead[k].at += t->ahead[k].next;

/* Each way has a row of its own, of a single block. The general loop would spend most of so short
 * a row on its own branches. The last step is taken as ragged, even if it goes back by nothing.
 * As a `for`, the loop over steps would take on an inner loop's pragma, and GCC would unroll it. */
#define OM_SHORT_ROWS(formula, kinds)                                                            \
    for (ptrdiff_t group = 0; group < t->groups; group++) {                                      \
        OM_LOAD_ROW_VALUES(WAYS, om_splat(row[way * t->rows.way]))                               \
        OM_EACH_FOLD folds[way][k] = om_rebase(kinds[k], om_identity(kinds[k]), OM_COUNT_BASE);  \
        ptrdiff_t steps_left = t->steps - 1;                                                     \
        if (steps_left) do { OM_STEP(formula, 1, 0) } while (--steps_left);                      \
        OM_MOVE_STREAMS(-=, t->reads, t->writes, back)                                           \
        OM_EACH_FOLD before[way][k] = folds[way][k];                                             \
        OM_STEP(formula, 1, 0)                                                                   \
        OM_EACH(k, FOLDS) {                                                                      \
            vec partials[WAYS];                                                                  \
            OM_EACH(way, WAYS) partials[way] = om_rebase(                                        \
                kinds[k], om_where(fresh[0], folds[way][k], before[way][k]), -OM_COUNT_BASE);    \
            vec joined = om_interleave_ways(OM_RUNTIME_KIND(kinds), partials, WAYS);             \
            joined = om_combine_lanes(OM_RUNTIME_KIND(kinds), joined, WAYS, OM_LANES);           \
            real *const row = t->results + group + k * t->result_pitch;                          \
            OM_EACH(way, WAYS) row[way * t->rows.way] = om_lane(joined, way);                    \
        }                                                                                        \
        OM_NEXT_GROUP                                                                            \
    }

OM_INLINE int om_has_short_rows(const om_tile *t) {
    return t->lanes_share_row && !t->ways_fold_together && t->whole_steps <= OM_SHORT_BLOCK;
}

/* Each lane has a row of its own, and takes a few steps of it. With a copy of the tile, which no
 * store can alias, the compiler works out once all that is the same for every group. */
#define OM_SHORT_TURN(formula, kinds) {                                                          \
    const om_tile copy = *t, *const t = &copy;                                                   \
    const ptrdiff_t first = t->start, end = t->stop;                                             \
    for (ptrdiff_t group = 0; group < t->groups;) {                                              \
        OM_LOAD_ROW_VALUES(WAYS, om_load(row + way * OM_LANES))                                  \
        OM_START_FOLDS(kinds, 0)                                                                 \
        ptrdiff_t steps_left = end - first;                                                      \
        do { OM_STEP(formula, 1, 0) } while (--steps_left);                                      \
        OM_EACH_FOLD folds[way][k] = om_rebase(kinds[k], folds[way][k], -OM_COUNT_BASE);         \
        OM_END_FOLDS_ACROSS(kinds)                                                               \
        OM_NEXT_GROUP                                                                            \
        if (++group == t->whole_groups) { OM_MOVE_STREAMS(-=, t->reads, t->writes, back) }       \
    }                                                                                            \
}

OM_INLINE int om_is_short_turn(const om_tile *t) {
    return !t->lanes_share_row && t->stop - t->start <= OM_SHORT_BLOCK;
}

/* A macro, so that every count is a literal and the small arrays become registers.
 * `hoists` adds a second loop, for tiles in which one load of a row's value serves every way. */
#define om_run(tile_, formula, ways_, constant_count, read_count, row_read_count,              \
               write_count, kinds, totals, prefetches, spaced, hoists)                         \
    do {                                                                                       \
        enum { WAYS = (ways_) < OM_MOST_WAYS ? (ways_) : OM_MOST_WAYS };                       \
        enum { READS = (read_count), WRITES = (write_count), FOLDS = sizeof(kinds) - 1 };      \
        enum { ROW_READS = (row_read_count), PREFETCHES = OM_MOST_WAYS > 1 ? (prefetches) : 0 };\
        enum { FETCHES_STORES = OM_MOST_WAYS > 1 && ((spaced) || PREFETCHES) };                \
        om_tile *const t = (tile_);                                                            \
        const int bypasses_cache = t->bypasses_cache, prefetching = t->ahead != NULL;          \
        const ptrdiff_t whole_steps = t->whole_steps;                                          \
        real constants[(constant_count) + 1];                                                  \
        om_stream reads[READS + 1], writes[WRITES + 1], ahead[PREFETCHES + 1] = {0};           \
        vec folds[WAYS][FOLDS + 1], results[WAYS][WRITES + 1], row_values[WAYS][ROW_READS + 1]; \
        vec before[WAYS][FOLDS + 1], failed = om_splat(0);                                     \
        mask fresh[WAYS];                                                                      \
        if (FOLDS) OM_EACH(way, WAYS)                                                          \
            fresh[way] = om_less(om_splat(0), om_load(t->fresh + way * t->fresh_way));         \
        OM_EACH(k, constant_count) constants[k] = t->constants[k];                             \
        OM_EACH(k, READS) reads[k] = om_local(&t->reads[k]);                                   \
        OM_EACH(k, WRITES) writes[k] = om_local(&t->writes[k]);                                \
        if (prefetching) OM_EACH(k, PREFETCHES) ahead[k] = om_local(&t->ahead[k]);             \
        enum { ONLY_FOLDS_ROWS = (spaced) && !WRITES && !(totals) };                           \
        if (ONLY_FOLDS_ROWS && 1 < WAYS && WAYS <= OM_LANES && om_has_short_rows(t))           \
            OM_SHORT_ROWS(formula, kinds)                                                      \
        else if (ONLY_FOLDS_ROWS && 1 < WAYS && om_is_short_turn(t))                           \
            OM_SHORT_TURN(formula, kinds)                                                      \
        else for (ptrdiff_t group = 0, first = t->start, end; group < t->groups; first = end) {\
            const int takes_rest = !FOLDS || first + OM_SHORT_BLOCK >= whole_steps;            \
            end = takes_rest ? t->stop : om_least(t->stop, first + OM_SHORT_BLOCK);            \
            OM_START_FOLDS(kinds, totals)                                                      \
            if (WAYS > 1 && (hoists) && t->ways_share_row) OM_BLOCK(formula, 0, 1)             \
            else OM_BLOCK(formula, spaced, 0)                                                  \
            OM_END_FOLDS(kinds, totals)                                                        \
            if (end < t->stop) continue;                                                       \
            end = t->start;                                                                    \
            OM_NEXT_GROUP                                                                      \
            if (++group == t->whole_groups) { OM_MOVE_STREAMS(-=, t->reads, t->writes, back) } \
        }                                                                                      \
        if (om_any(om_greater(failed, om_splat(0)))) om_report(t, failed);                     \
    } while (0)

/* Cython's `inline` is only a hint, and a formula must be inlined once for each way. */
#ifdef CYTHON_INLINE
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#endif

#endif
