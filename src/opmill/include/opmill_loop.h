/* The loop around a generated formula. Only opmill_stage.h includes this.
 *
 * Every stage expands all of `om_run`, so the macros hold only what calls the formula. The rest is
 * in functions, whose calls the compiler drops unread where a literal count rules them out.
 * The arrays of folds, results and row values hold `count` vectors for each way in turn.
 */
#ifndef OPMILL_LOOP_H
#define OPMILL_LOOP_H

/* Into the nearest cache, or the one after it. */
OM_INLINE void om_fetch(const void *at, size_t size, int is_near) {
    OM_EACH(line, (size + OM_CACHE_LINE - 1) / OM_CACHE_LINE) {
        if (is_near) __builtin_prefetch((const char *)at + line * OM_CACHE_LINE, 0, 3);
        else __builtin_prefetch((const char *)at + line * OM_CACHE_LINE, 0, 2);
    }
}

OM_INLINE void om_prefetch(om_stream *ahead, int count, int ways, int is_near) {
    OM_EACH(k, count) {
        om_fetch(ahead[k].at, ways * sizeof(vec), is_near);
        ahead[k].at += ahead[k].step;
    }
}

OM_INLINE int om_within_block(size_t step) { return step % OM_SHORT_BLOCK != 0; }

OM_INLINE ptrdiff_t om_least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

/* The strides of the innermost loop, where no store can alias them. The others take no register. */
OM_INLINE void om_copy_streams(om_stream *local, const om_stream *from, int count) {
    OM_EACH(k, count) local[k] = (om_stream){from[k].at, from[k].step, from[k].way};
}

OM_INLINE void om_go_on(om_stream *local, const om_stream *from, int count) {
    OM_EACH(k, count) local[k].at += from[k].step;
}

OM_INLINE void om_go_back(om_stream *local, const om_stream *from, int count) {
    OM_EACH(k, count) local[k].at -= from[k].back;
}

OM_INLINE void om_go_to_next(om_stream *local, const om_stream *from, int count) {
    OM_EACH(k, count) local[k].at += from[k].next;
}

enum { OM_PLAINLY, OM_FETCHING, OM_PAST_CACHE };

OM_INLINE void om_store_results(const om_stream *writes, const vec *results, int count, int ways,
                                int spaced, int manner) {
    OM_EACH(k, count) OM_EACH(way, ways) {
        real *const at = om_address(&writes[k], way, spaced);
        if (manner == OM_PAST_CACHE) om_store_past_cache(at, results[way * count + k]);
        else if (manner == OM_FETCHING) om_store_and_fetch(at, results[way * count + k]);
        else om_store(at, results[way * count + k]);
    }
}

OM_INLINE void om_load_row_values(const om_tile *t, ptrdiff_t group, vec *values, int count,
                                  int ways, int lanes_share_row) {
    OM_EACH(k, count) {
        const real *const row = t->rows.buffers[k] + om_least(group * t->rows.group, t->rows.last);
        OM_EACH(way, ways) values[way * count + k] =
            lanes_share_row ? om_splat(row[way * t->rows.way]) : om_load(row + way * OM_LANES);
    }
}

OM_INLINE char om_runtime_kind(char kind) { return kind == OM_COUNT ? OM_SUM : kind; }

#define OM_EACH_FOLD OM_EACH(k, count) OM_EACH(way, ways)
#define OM_FOLD folds[way * count + k]
#define OM_OWN_LANES(area, pitch) (t->area + (group * ways + way) * OM_LANES + k * t->pitch)

OM_INLINE void om_start_folds(const om_tile *t, ptrdiff_t group, vec *folds, const char *kinds,
                              int count, int ways, int resumes) {
    if (resumes) {
        OM_EACH_FOLD OM_FOLD = om_load(OM_OWN_LANES(results, result_pitch));
    } else {
        OM_EACH_FOLD OM_FOLD = om_identity(kinds[k]);
    }
    OM_EACH_FOLD OM_FOLD = om_rebase(kinds[k], OM_FOLD, OM_COUNT_BASE);
}

OM_INLINE void om_copy_folds(vec *copies, const vec *folds, int count, int ways) {
    OM_EACH(index, count * ways) copies[index] = folds[index];
}

OM_INLINE void om_keep_fresh(vec *folds, const vec *before, const mask *fresh, int fresh_way,
                             int count, int ways) {
    OM_EACH_FOLD OM_FOLD = om_where(fresh[way * fresh_way], OM_FOLD, before[way * count + k]);
}

OM_INLINE void om_settle_counts(vec *folds, const char *kinds, int count, int ways) {
    OM_EACH_FOLD OM_FOLD = om_rebase(kinds[k], OM_FOLD, -OM_COUNT_BASE);
}

OM_INLINE void om_end_folds_across(const om_tile *t, ptrdiff_t group, ptrdiff_t end,
                                   const vec *folds, const char *kinds, int count, int ways) {
    OM_EACH_FOLD om_store(OM_OWN_LANES(results, result_pitch), OM_FOLD);
    if (end < t->steps && !om_within_block(end)) OM_EACH(k, count) {
        _Pragma("GCC unroll 1") for (int way = 0; way < ways; way++)
            om_merge(OM_OWN_LANES(sums, sum_pitch), t->carry_offset, om_runtime_kind(kinds[k]),
                     om_load(OM_OWN_LANES(results, result_pitch)));
    }
}

/* Done here, this overlaps the next row's loads. The ways past the first `apart` fold together. */
OM_INLINE void om_end_folds_along(const om_tile *t, ptrdiff_t group, ptrdiff_t end, int has_merged,
                                  vec *folds, const char *kinds, int count, int ways, int apart) {
    real *const sum = t->sums + group * OM_LANES, *const result = t->results + group;
    vec *const joined = folds;
    OM_EACH(k, count) {
        const char kind = om_runtime_kind(kinds[k]);
        vec partials[OM_MOST_WAYS];
        OM_EACH(way, ways) partials[way] = OM_FOLD;
        OM_EACH(way, ways - apart) partials[0] = om_combine(kind, partials[0], partials[way + 1]);
        joined[k] = om_interleave_ways(kind, partials, apart);
    }
    if (end < t->steps) {
        OM_EACH(k, count) om_merge(sum + k * t->sum_pitch, t->carry_offset, om_runtime_kind(kinds[k]), joined[k]);
    } else OM_EACH(k, count) {
        const char kind = om_runtime_kind(kinds[k]);
        real *const row = result + k * t->result_pitch;
        if (has_merged) joined[k] = om_conclude(sum + k * t->sum_pitch, t->carry_offset, kind, joined[k]);
        joined[k] = om_combine_lanes(kind, joined[k], apart, OM_LANES);
        if (apart == 1 || t->ways_fold_together) *row = om_lane(om_combine_lanes(kind, joined[k], 1, apart), 0);
        else OM_EACH(way, apart) row[way * t->rows.way] = om_lane(joined[k], way);
    }
}

OM_INLINE void om_end_short_rows(const om_tile *t, ptrdiff_t group, const vec *folds,
                                 const char *kinds, int count, int ways) {
    OM_EACH(k, count) {
        const char kind = om_runtime_kind(kinds[k]);
        vec partials[OM_MOST_WAYS];
        OM_EACH(way, ways) partials[way] = OM_FOLD;
        vec joined = om_combine_lanes(kind, om_interleave_ways(kind, partials, ways), ways, OM_LANES);
        real *const row = t->results + group + k * t->result_pitch;
        OM_EACH(way, ways) row[way * t->rows.way] = om_lane(joined, way);
    }
}

#define OM_MOVE_STREAMS(go, from_reads, from_writes) { \
    if (READS) go(reads, from_reads, READS);           \
    if (WRITES) go(writes, from_writes, WRITES);       \
}

#define OM_NEXT_GROUP                                   \
    OM_MOVE_STREAMS(om_go_to_next, t->reads, t->writes) \
    if (PREFETCHES && prefetching) om_go_to_next(ahead, t->ahead, PREFETCHES);

/* A step's stores come after all its loads, or the compiler could not interleave the ways.
 * A first sweep, which reads no row's value, prefetches what it will itself need shortly.
 * The empty asm keeps GCC from moving the prefetches up to where bypassing stores would run them. */
#define OM_STEP(formula, spaced, shared_row)                                                  \
    if (PREFETCHES && prefetching) om_prefetch(ahead, PREFETCHES, WAYS, FOLDS && !ROW_READS); \
    OM_EACH(way, WAYS) {                                                                      \
        om_step s = {constants, reads, row_values + (shared_row ? 0 : way * ROW_READS), way,  \
                     spaced, results + way * WRITES, folds + way * FOLDS, &failed};           \
        formula(&s);                                                                          \
    }                                                                                         \
    if (WRITES && (WAYS > 1 || PREFETCHES) && __builtin_expect(bypasses_cache, 0)) {          \
        om_store_results(writes, results, WRITES, WAYS, spaced, OM_PAST_CACHE);               \
    } else if (WRITES) {                                                                      \
        if (STORES == OM_FETCHING) __asm__ volatile("");                                      \
        om_store_results(writes, results, WRITES, WAYS, spaced, STORES);                      \
    }                                                                                         \
    OM_MOVE_STREAMS(om_go_on, reads, writes)

/* The steps from `first` to `end`. A ragged one is a second trip through the same loop. */
#define OM_BLOCK(formula, spaced, shared_row) {                                                      \
    if (!ROW_READS) {}                                                                               \
    else if (shared_row) om_load_row_values(t, group, row_values, ROW_READS, 1, 1);                  \
    else if (t->lanes_share_row) om_load_row_values(t, group, row_values, ROW_READS, WAYS, 1);       \
    else om_load_row_values(t, group, row_values, ROW_READS, WAYS, 0);                               \
    for (ptrdiff_t whole = om_least(end, whole_steps) - first;; whole = 0) {                         \
        const int is_ragged = OM_LANES > 1 && whole == 0;                                            \
        ptrdiff_t steps_left = whole;                                                                \
        if (OM_LANES > 1 && is_ragged) {                                                             \
            steps_left = 1;                                                                          \
            OM_MOVE_STREAMS(om_go_back, t->reads, t->writes)                                         \
        }                                                                                            \
        if (OM_LANES > 1 && FOLDS) om_copy_folds(before, folds, FOLDS, WAYS);                        \
        do { OM_STEP(formula, spaced, shared_row) } while (--steps_left);                            \
        if (OM_LANES > 1 && FOLDS && is_ragged) om_keep_fresh(folds, before, fresh, 1, FOLDS, WAYS); \
        if (OM_LANES == 1 || is_ragged || end <= whole_steps) break;                                 \
    }                                                                                                \
}

/* Each way has a row of its own, of a single block. The general loop would spend most of so short
 * a row on its own branches. The last step is taken as ragged, even if it goes back by nothing.
 * As a `for`, the loop over steps would take on an inner loop's pragma, and GCC would unroll it. */
#define OM_SHORT_ROWS(formula, kinds)                                                \
    for (ptrdiff_t group = 0; group < t->groups; group++) {                          \
        if (ROW_READS) om_load_row_values(t, group, row_values, ROW_READS, WAYS, 1); \
        om_start_folds(t, group, folds, kinds, FOLDS, WAYS, 0);                      \
        ptrdiff_t steps_left = t->steps - 1;                                         \
        if (steps_left) do { OM_STEP(formula, 1, 0) } while (--steps_left);          \
        om_go_back(reads, t->reads, READS);                                          \
        om_copy_folds(before, folds, FOLDS, WAYS);                                   \
        OM_STEP(formula, 1, 0)                                                       \
        om_keep_fresh(folds, before, fresh, 0, FOLDS, WAYS);                         \
        om_settle_counts(folds, kinds, FOLDS, WAYS);                                 \
        om_end_short_rows(t, group, folds, kinds, FOLDS, WAYS);                      \
        OM_NEXT_GROUP                                                                \
    }

OM_INLINE int om_has_short_rows(const om_tile *t) {
    return t->lanes_share_row && !t->ways_fold_together && t->whole_steps <= OM_SHORT_BLOCK;
}

/* Each lane has a row of its own, and takes a few steps of it. With a copy of the tile, which no
 * store can alias, the compiler works out once all that is the same for every group. */
#define OM_SHORT_TURN(formula, kinds) {                                                 \
    const om_tile copy = *t, *const t = &copy;                                          \
    for (ptrdiff_t group = 0; group < t->groups;) {                                     \
        if (ROW_READS) om_load_row_values(t, group, row_values, ROW_READS, WAYS, 0);    \
        om_start_folds(t, group, folds, kinds, FOLDS, WAYS, om_within_block(t->start)); \
        ptrdiff_t steps_left = t->stop - t->start;                                      \
        do { OM_STEP(formula, 1, 0) } while (--steps_left);                             \
        om_settle_counts(folds, kinds, FOLDS, WAYS);                                    \
        om_end_folds_across(t, group, t->stop, folds, kinds, FOLDS, WAYS);              \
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

#define OM_ANY_TILE(formula, kinds, totals, spaced, hoists)                                          \
    for (ptrdiff_t group = 0, first = t->start, end; group < t->groups; first = end) {               \
        enum { APART = (totals) || WAYS > OM_LANES ? 1 : WAYS };                                     \
        const int takes_rest = !FOLDS || first + OM_SHORT_BLOCK >= whole_steps;                      \
        end = takes_rest ? t->stop : om_least(t->stop, first + OM_SHORT_BLOCK);                      \
        if (FOLDS) om_start_folds(t, group, folds, kinds, FOLDS, WAYS,                               \
                                  !(totals) && om_within_block(first) && !t->lanes_share_row);       \
        if (WAYS > 1 && (hoists) && t->ways_share_row) OM_OPTIONAL_##hoists(OM_BLOCK, formula, 0, 1) \
        else OM_BLOCK(formula, spaced, 0)                                                            \
        if (FOLDS) {                                                                                 \
            om_settle_counts(folds, kinds, FOLDS, WAYS);                                             \
            if (!(totals) && !t->lanes_share_row)                                                    \
                om_end_folds_across(t, group, end, folds, kinds, FOLDS, WAYS);                       \
            else om_end_folds_along(t, group, end, whole_steps > OM_SHORT_BLOCK, folds, kinds,       \
                                    FOLDS, WAYS, APART);                                             \
        }                                                                                            \
        if (end < t->stop) continue;                                                                 \
        end = t->start;                                                                              \
        OM_NEXT_GROUP                                                                                \
        if (++group == t->whole_groups) OM_MOVE_STREAMS(om_go_back, t->reads, t->writes)             \
    }

/* A macro, so that every count is a literal and the small arrays become registers.
 * `hoists` adds a second loop, for tiles in which one load of a row's value serves every way. */
#define om_run(tile_, formula, ways_, constant_count, read_count, row_read_count,                  \
               write_count, kinds, totals, prefetches, spaced, hoists)                             \
    do {                                                                                           \
        enum { WAYS = (ways_) < OM_MOST_WAYS ? (ways_) : OM_MOST_WAYS };                           \
        enum { READS = (read_count), WRITES = (write_count), FOLDS = sizeof(kinds) - 1 };          \
        enum { ROW_READS = (row_read_count), PREFETCHES = OM_MOST_WAYS > 1 ? (prefetches) : 0 };   \
        enum { STORES = OM_MOST_WAYS > 1 && ((spaced) || PREFETCHES) ? OM_FETCHING : OM_PLAINLY }; \
        enum { ONLY_FOLDS_ROWS = WAYS > 1 && (spaced) && !WRITES && !(totals) };                   \
        om_tile *const t = (tile_);                                                                \
        const int bypasses_cache = t->bypasses_cache, prefetching = t->ahead != NULL;              \
        const ptrdiff_t whole_steps = t->whole_steps;                                              \
        real constants[(constant_count) + 1];                                                      \
        om_stream reads[READS + 1], writes[WRITES + 1], ahead[PREFETCHES + 1] = {0};               \
        vec folds[WAYS * FOLDS + 1], before[WAYS * FOLDS + 1], results[WAYS * WRITES + 1];         \
        vec row_values[WAYS * ROW_READS + 1], failed = om_splat(0);                                \
        mask fresh[WAYS];                                                                          \
        if (OM_LANES > 1 && FOLDS) OM_EACH(way, WAYS)                                              \
            fresh[way] = om_less(om_splat(0), om_load(t->fresh + way * t->fresh_way));             \
        OM_EACH(k, constant_count) constants[k] = t->constants[k];                                 \
        OM_MOVE_STREAMS(om_copy_streams, t->reads, t->writes)                                      \
        if (PREFETCHES && prefetching) om_copy_streams(ahead, t->ahead, PREFETCHES);               \
        if (ONLY_FOLDS_ROWS && WAYS <= OM_LANES && om_has_short_rows(t))                           \
            OM_OPTIONAL_##spaced(OM_SHORT_ROWS, formula, kinds)                                    \
        else if (ONLY_FOLDS_ROWS && om_is_short_turn(t))                                           \
            OM_OPTIONAL_##spaced(OM_SHORT_TURN, formula, kinds)                                    \
        else OM_ANY_TILE(formula, kinds, totals, spaced, hoists)                                   \
        if (om_any(om_greater(failed, om_splat(0)))) om_report(t, failed);                         \
    } while (0)

#endif
