/* The loop around a generated formula. Only opmill_stage.h includes this.
 *
 * Every stage expands all of `OM_RUN`, so the macros hold only what calls the formula. The rest is
 * in functions, whose calls the compiler drops unread where a literal count rules them out.
 * The arrays of folds, results and row values hold `count` vectors for each way in turn.
 */
#ifndef OPMILL_LOOP_H
#define OPMILL_LOOP_H

#include "opmill_blocks.h"
#include "opmill_cursors.h"
#include "opmill_parts.h"
#include "opmill_chain.h"

/* With AVX2, jumping over a prefetch costs a light step more than jumping out to it does. */
#define OM_ASIDE(condition) (OM_IS_AVX2 ? __builtin_expect(condition, 0) : (condition))

#define OM_MOVE_STREAMS(go) {                  \
    if (READS) go(reads, t->reads, READS);     \
    if (WRITES) go(writes, t->writes, WRITES); \
}

#define OM_NEXT_GROUP                                 \
    OM_MOVE_STREAMS(om_go_to_next)                    \
    if (PARTS) om_parts_to_next_group(&parts, PARTS); \
    if (PREFETCHES && prefetching) om_go_to_next(ahead, t->ahead, PREFETCHES);

/* Infinities of both signs are a false alarm, and a sum may overflow. Both cost only time. */
OM_INLINE int om_holds_nan(const vec *values, int count) {
    vec total = values[0];
    OM_EACH(k, count - 1) total += values[k + 1];
    return om_any(om_isnan(total));
}

/* A hasty step of a map again, with its guards. Only its NaNs are replaced, so that no lane depends
 * on another. The empty asm keeps the compiler from saving the first try's terms for this one. */
#define OM_GUARDED_STEP(formula, spacing) {                                                        \
    vec guarded[WAYS * WRITES + 1], unused_folds[FOLDS + 1] = {0};                                 \
    __asm__ volatile("" ::: "memory");                                                             \
    _Pragma("GCC unroll 1") for (int way = 0; way < WAYS; way++) {                                 \
        om_step s = {constants, reads, NULL, way, spacing, guarded + way * WRITES,                 \
                     unused_folds, &failed, 0, held + way * HELD, carried, WAYS};                  \
        OM_REST_OF formula(&s);                                                                    \
    }                                                                                              \
    OM_EACH(k, WAYS * WRITES) results[k] = om_where(om_isnan(results[k]), guarded[k], results[k]); \
}

/* A step's stores come after all its loads, or the compiler could not interleave the ways.
 * A first sweep, which reads no row's value, prefetches what it will itself need shortly. Only
 * Zen 5 wants that, and it has AVX-512, so with AVX2 the sweep is spared the test. The same goes
 * for reading ahead along the lanes, which a map may do too.
 * The empty asm keeps GCC from moving the prefetches up to where bypassing stores would run them. */
#define OM_STEP(formula, spacing, shared_row)                                                         \
    if (PREFETCHES && OM_ASIDE(prefetching)) om_prefetch(ahead, PREFETCHES, WAYS, IS_FIRST);          \
    if (MAY_READ_AHEAD && __builtin_expect(reads_ahead, 0)) om_read_ahead(reads, READS, WAYS);        \
    if ((int)spacing == OM_CROWDED) om_find_far_ways(reads, READS), om_find_far_ways(writes, WRITES); \
    if (PARTS) OM_DUE_PARTS(formula, spacing)                                                         \
    OM_EACH(phase, PHASES + 1) OM_EACH(way, WAYS) {                                                   \
        om_step s = {constants, reads, row_values + (shared_row ? 0 : way * ROW_READS), way,          \
                     spacing, results + way * WRITES, folds + way * FOLDS, &failed, IS_HASTY,         \
                     held + way * HELD, carried, WAYS};                                               \
        if (PHASES && phase < PHASES) OM_PARTS_OF formula(&s, PARTS + phase);                         \
        else OM_REST_OF formula(&s);                                                                  \
    }                                                                                                 \
    if (IS_HASTY && __builtin_expect(om_holds_nan(results, WAYS * WRITES), 0))                        \
        OM_GUARDED_STEP(formula, spacing)                                                             \
    if (WRITES && (WAYS > 1 || PREFETCHES) && __builtin_expect(bypasses_cache, 0)) {                  \
        om_store_results(writes, results, WRITES, WAYS, spacing, 1);                                  \
    } else if (WRITES) {                                                                              \
        if (MAY_FETCH_FOR_STORES) __asm__ volatile("");                                               \
        if (MAY_FETCH_FOR_STORES && !(OM_IS_AVX2 && (int)spacing) && fetches_for_stores)              \
            om_fetch_for_stores(writes, WRITES, WAYS, spacing);                                       \
        om_store_results(writes, results, WRITES, WAYS, spacing, 0);                                  \
    }                                                                                                 \
    OM_MOVE_STREAMS(om_go_on)

/* The steps from `first` to `end`. A ragged one is a second trip through the same loop. */
#define OM_BLOCK(formula, kinds, spacing, shared_row) {                                                  \
    if (!ROW_READS) {}                                                                                   \
    else if (shared_row) om_load_row_values(t, group, row_values, ROW_READS, 1, 1);                      \
    else if (t->lanes_share_row) om_load_row_values(t, group, row_values, ROW_READS, WAYS, 1);           \
    else om_load_row_values(t, group, row_values, ROW_READS, WAYS, 0);                                   \
    for (ptrdiff_t whole = om_least(end, whole_steps) - first;; whole = 0) {                             \
        const int is_ragged = OM_LANES > 1 && whole == 0;                                                \
        ptrdiff_t steps_left = whole;                                                                    \
        if (OM_LANES > 1 && is_ragged) {                                                                 \
            steps_left = 1;                                                                              \
            OM_MOVE_STREAMS(om_go_back)                                                                  \
        }                                                                                                \
        if (OM_LANES > 1 && FOLDS) om_set_folds_aside(before, folds, kinds, FOLDS, WAYS, is_ragged);     \
        do { OM_STEP(formula, spacing, shared_row) } while (--steps_left);                               \
        if (OM_LANES > 1 && FOLDS && is_ragged) om_keep_fresh(folds, before, fresh, kinds, FOLDS, WAYS); \
        if (OM_LANES == 1 || is_ragged || end <= whole_steps) break;                                     \
    }                                                                                                    \
}

/* As a `for`, this would take on an inner loop's pragma, and GCC would unroll it. The empty asm
 * keeps it from spending registers on the streams' starts, to work out their ends from the count. */
#define OM_FOLD_STEPS(formula, kinds, count) {              \
    ptrdiff_t steps_left = (count);                         \
    om_start_folds(t, group, folds, kinds, FOLDS, WAYS, 0); \
    if (__builtin_expect(steps_left != 0, 1)) do {          \
        OM_STEP(formula, SPACING, 0)                        \
        __asm__("" : "+r"(steps_left));                     \
    } while (--steps_left);                                 \
}

/* Whole rows, along which the lanes run. The general loop would spend most of a short row on its
 * own branches. The last step is taken as ragged, even if it goes back by nothing.
 * Whole blocks and the rest share one loop: on Zen 5, taking turns with two can halve the rate at
 * which rows are fetched. A first sweep's `ahead` serves only down columns. */
#define OM_WHOLE_ROWS(formula, kinds) {                                              \
    enum { PREFETCHES = ROW_READS ? PREFETCHES : 0 };                                \
    const om_tile copy = *t, *const t = &copy;                                       \
    const ptrdiff_t blocks = (whole_steps - 1) / OM_SHORT_BLOCK;                     \
    const ptrdiff_t rest = t->steps - 1 - blocks * OM_SHORT_BLOCK;                   \
    for (ptrdiff_t group = 0; group < t->groups; group++) {                          \
        vec memory[2 * FOLDS + 1], before[WAYS * FOLDS + 1];                         \
        const om_sums sums = om_start_sums(memory, kinds, FOLDS);                    \
        if (ROW_READS) om_load_row_values(t, group, row_values, ROW_READS, WAYS, 1); \
        for (ptrdiff_t block = blocks;; block--) {                                   \
            OM_FOLD_STEPS(formula, kinds, block ? OM_SHORT_BLOCK : rest)             \
            if (!block) break;                                                       \
            om_settle_counts(folds, kinds, FOLDS, WAYS);                             \
            om_join_ways(folds, kinds, FOLDS, WAYS, APART);                          \
            om_merge_joined(sums, folds, kinds, FOLDS);                              \
        }                                                                            \
        om_go_back(reads, t->reads, READS);                                          \
        om_copy_folds(before, folds, FOLDS, WAYS);                                   \
        OM_STEP(formula, SPACING, 0)                                                 \
        om_keep_fresh(folds, before, fresh, kinds, FOLDS, WAYS);                     \
        om_settle_counts(folds, kinds, FOLDS, WAYS);                                 \
        om_join_ways(folds, kinds, FOLDS, WAYS, APART);                              \
        om_end_rows(t, group, sums, folds, kinds, FOLDS, APART);                     \
        OM_NEXT_GROUP                                                                \
    }                                                                                \
}

OM_INLINE int om_takes_whole_rows(const om_tile *t, int totals) {
    return (totals || t->lanes_share_row) && t->start == 0 && t->stop == t->steps;
}

/* Each lane has a row of its own, and takes a few steps of it. With a copy of the tile, which no
 * store can alias, the compiler works out once all that is the same for every group. */
#define OM_SHORT_TURN(formula, kinds) {                                                 \
    const om_tile copy = *t, *const t = &copy;                                          \
    for (ptrdiff_t group = 0; group < t->groups;) {                                     \
        if (ROW_READS) om_load_row_values(t, group, row_values, ROW_READS, WAYS, 0);    \
        om_start_folds(t, group, folds, kinds, FOLDS, WAYS, om_within_block(t->start)); \
        ptrdiff_t steps_left = t->stop - t->start;                                      \
        do { OM_STEP(formula, SPACING, 0) } while (--steps_left);                       \
        om_settle_counts(folds, kinds, FOLDS, WAYS);                                    \
        om_end_turn(t, group, folds, kinds, FOLDS, WAYS);                               \
        OM_NEXT_GROUP                                                                   \
        if (++group == t->whole_groups) om_go_back(reads, t->reads, READS);             \
    }                                                                                   \
}

OM_INLINE int om_is_short_turn(const om_tile *t) {
    return !t->lanes_share_row && t->stop - t->start <= OM_SHORT_BLOCK;
}

/* A loop that only several ways can use is not even parsed, unless its option is a literal 1. */
#define OM_OPTIONAL_0(loop, ...) {}
#if OM_MOST_WAYS > 1
#define OM_OPTIONAL_1(loop, ...) loop(__VA_ARGS__)
#else
#define OM_OPTIONAL_1(loop, ...) {}
#endif

#define OM_ANY_TILE(formula, kinds, totals, hoists)                                            \
    for (ptrdiff_t group = 0, first = t->start, end; group < t->groups; first = end) {         \
        const int takes_rest = !FOLDS || first + OM_SHORT_BLOCK >= whole_steps;                \
        end = takes_rest ? t->stop : om_least(t->stop, first + OM_SHORT_BLOCK);                \
        if (FOLDS) om_start_folds(t, group, folds, kinds, FOLDS, WAYS,                         \
                                  !(totals) && om_within_block(first) && !t->lanes_share_row); \
        if (WAYS > 1 && (hoists) && t->ways_share_row)                                         \
            OM_OPTIONAL_##hoists(OM_BLOCK, formula, kinds, OM_ADJACENT, 1)                     \
        else OM_BLOCK(formula, kinds, SPACING, 0)                                              \
        if (FOLDS) {                                                                           \
            om_settle_counts(folds, kinds, FOLDS, WAYS);                                       \
            if (!(totals) && !t->lanes_share_row)                                              \
                om_end_folds_across(t, group, end, folds, kinds, FOLDS, WAYS);                 \
            else om_end_folds_along(t, group, end, folds, kinds, FOLDS, WAYS, APART);          \
        }                                                                                      \
        if (end < t->stop) continue;                                                           \
        end = t->start;                                                                        \
        OM_NEXT_GROUP                                                                          \
        if (++group == t->whole_groups) OM_MOVE_STREAMS(om_go_back)                            \
    }

/* A macro, so that every count is a literal and the small arrays become registers.
 * `hoists` adds a second loop, for tiles in which one load of a row's value serves every way.
 * The fallback builds are never hasty, and so compile the formula only once. */
#define OM_RUN(tile_, formula, part_reads, owners, hasty, phases, carries, ways_, constant_count,  \
               read_count, row_read_count, write_count, kinds, totals, prefetches, spaced, hoists) \
    do {                                                                                           \
        enum { WAYS = (ways_) < OM_MOST_WAYS ? (ways_) : OM_MOST_WAYS };                           \
        enum { READS = (read_count), WRITES = (write_count), FOLDS = sizeof(kinds) - 1 };          \
        enum { ROW_READS = (row_read_count), IS_FIRST = FOLDS && !ROW_READS };                     \
        enum { HELD = sizeof(owners) - 1, PARTS = HELD ? sizeof(part_reads) / (READS + 1) : 0 };   \
        enum { LISTED = OM_LISTED_BYTES / sizeof(vec) / WAYS / (HELD ? HELD : 1) };                \
        enum { IS_HASTY = (hasty) && OM_MOST_WAYS > 1, PHASES = (phases) };                        \
        enum { MAY_PREFETCH = OM_MOST_WAYS > 1 && !(OM_IS_AVX2 && IS_FIRST && (spaced)) };         \
        enum { PREFETCHES = MAY_PREFETCH ? (prefetches) : 0 };                                     \
        enum { MAY_READ_AHEAD = sizeof(vec) == OM_CACHE_LINE && WAYS > 1 && !ROW_READS };          \
        enum { MAY_FETCH_FOR_STORES = OM_MOST_WAYS > 1 && ((spaced) || PREFETCHES) };              \
        enum { ONLY_FOLDS = WAYS > 1 && (spaced) && !WRITES };                                     \
        enum { APART = (totals) || WAYS > OM_LANES ? 1 : WAYS };                                   \
        enum { IS_CROWDED = READS + WRITES > OM_MOST_SPACED_STREAMS };                             \
        enum { SPACING = !(spaced) ? OM_ADJACENT : IS_CROWDED ? OM_CROWDED : OM_SPACED };          \
        om_tile *const t = (tile_);                                                                \
        const int bypasses_cache = t->bypasses_cache, prefetching = t->ahead != NULL;              \
        const int reads_ahead = t->reads_ahead, fetches_for_stores = t->fetches_for_stores;        \
        const ptrdiff_t whole_steps = t->whole_steps;                                              \
        real constants[(constant_count) + 1];                                                      \
        om_cursor reads[READS + 1], writes[WRITES + 1], ahead[PREFETCHES + 1] = {0};               \
        vec folds[WAYS * FOLDS + 1], before[WAYS * FOLDS + 1], results[WAYS * WRITES + 1];         \
        vec row_values[WAYS * ROW_READS + 1], failed = om_splat(0);                                \
        vec held[WAYS * HELD + 1] = {0}, list[LISTED * WAYS * HELD + 1];                           \
        vec carried[WAYS * (carries) + 1];                                                         \
        mask fresh[WAYS];                                                                          \
        om_parts parts;                                                                            \
        const char *const owner_of = (owners);                                                     \
        if (PARTS) om_start_parts(&parts, PARTS, t, part_reads, READS, LISTED);                    \
        if (OM_LANES > 1 && FOLDS) OM_EACH(way, WAYS)                                              \
            fresh[way] = om_less(om_splat(0), om_load(t->fresh + way * t->fresh_way));             \
        OM_EACH(k, constant_count) constants[k] = t->constants[k];                                 \
        OM_MOVE_STREAMS(om_copy_streams)                                                           \
        if (PREFETCHES && prefetching) om_copy_streams(ahead, t->ahead, PREFETCHES);               \
        if (ONLY_FOLDS && om_takes_whole_rows(t, totals) && !((hoists) && t->ways_share_row))      \
            OM_OPTIONAL_##spaced(OM_WHOLE_ROWS, formula, kinds)                                    \
        else if (ONLY_FOLDS && !(totals) && om_is_short_turn(t))                                   \
            OM_OPTIONAL_##spaced(OM_SHORT_TURN, formula, kinds)                                    \
        else OM_ANY_TILE(formula, kinds, totals, hoists)                                           \
        if (om_any(om_greater(failed, om_splat(0)))) om_report(t, failed);                         \
    } while (0)

#define om_run(tile, rest, ...) OM_RUN(tile, (om_no_parts, rest), "", "", 0, 0, 0, __VA_ARGS__)
#define om_run_hastily(tile, rest, ...) OM_RUN(tile, (om_no_parts, rest), "", "", 1, 0, 0, __VA_ARGS__)
#define om_run_in_phases(tile, rest, parts, ...) OM_RUN(tile, (parts, rest), __VA_ARGS__)
#define om_run_in_parts(tile, rest, parts, reads, owners, hasty, ...) \
    om_run_in_phases(tile, rest, parts, reads, owners, hasty, 0, 0, __VA_ARGS__)
#define om_run_chain(...) OM_OPTIONAL_1(OM_RUN_CHAIN, __VA_ARGS__)

#endif
