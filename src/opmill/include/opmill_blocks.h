/* How a loop starts and ends the folds of a block of steps. Only opmill_loop.h includes this. */
#ifndef OPMILL_BLOCKS_H
#define OPMILL_BLOCKS_H

typedef struct {
    real *at;
    ptrdiff_t pitch, carry_offset;
} om_sums;

OM_INLINE int om_within_block(size_t step) { return step % OM_SHORT_BLOCK != 0; }

OM_INLINE char om_runtime_kind(char kind) { return kind == OM_COUNT ? OM_SUM : kind; }

/* A ragged step's other lanes repeat elements of the same row, which cannot change an extreme. */
OM_INLINE int om_minds_repeats(char kind) { return kind == OM_SUM || kind == OM_COUNT || kind == OM_PROD; }

#define OM_EACH_FOLD OM_EACH(k, count) OM_EACH(way, ways)
#define OM_FOLD folds[way * count + k]
#define OM_OWN_RESULTS \
    (t->results + om_least(group * t->result_group, t->result_last) + way * t->result_way + k * t->result_pitch)
#define OM_OWN_SUMS (t->sums + (group * ways + way) * OM_LANES + k * t->sum_pitch)

OM_INLINE void om_start_folds(const om_tile *t, ptrdiff_t group, vec *folds, const char *kinds,
                              int count, int ways, int resumes) {
    if (resumes) {
        OM_EACH_FOLD OM_FOLD = om_load(OM_OWN_RESULTS);
    } else {
        OM_EACH_FOLD OM_FOLD = om_identity(kinds[k]);
    }
    OM_EACH_FOLD OM_FOLD = om_rebase(kinds[k], OM_FOLD, OM_COUNT_BASE);
}

OM_INLINE void om_copy_folds(vec *copies, const vec *folds, int count, int ways) {
    OM_EACH(index, count * ways) copies[index] = folds[index];
}

/* For a ragged step. Copies that stayed in registers would crowd the folds out of the loop. */
OM_INLINE void om_set_folds_aside(vec *copies, const vec *folds, const char *kinds, int count,
                                  int ways, int is_ragged) {
    if (OM_IS_AVX2 && !is_ragged) return;
    om_copy_folds(copies, folds, count, ways);
    OM_EACH_FOLD if (OM_IS_AVX2 && om_minds_repeats(kinds[k])) __asm__("" : "+m"(copies[way * count + k]));
}

OM_INLINE void om_keep_fresh(vec *folds, const vec *before, const mask *fresh, const char *kinds,
                             int count, int ways) {
    OM_EACH_FOLD if (om_minds_repeats(kinds[k])) OM_FOLD = om_where(fresh[way], OM_FOLD, before[way * count + k]);
}

OM_INLINE void om_settle_counts(vec *folds, const char *kinds, int count, int ways) {
    OM_EACH_FOLD OM_FOLD = om_rebase(kinds[k], OM_FOLD, -OM_COUNT_BASE);
}

OM_INLINE int om_merges_at(const om_tile *t, ptrdiff_t end) { return end < t->steps && !om_within_block(end); }

OM_INLINE void om_end_folds_across(const om_tile *t, ptrdiff_t group, ptrdiff_t end,
                                   const vec *folds, const char *kinds, int count, int ways) {
    OM_EACH_FOLD om_store(OM_OWN_RESULTS, OM_FOLD);
    if (om_merges_at(t, end)) OM_EACH(k, count) {
        _Pragma("GCC unroll 1") for (int way = 0; way < ways; way++)
            om_merge(OM_OWN_SUMS, t->carry_offset, om_runtime_kind(kinds[k]), om_load(OM_OWN_RESULTS));
    }
}

/* A lone fold is so light that it pays to merge it from its registers, though in more code. */
OM_INLINE void om_end_turn(const om_tile *t, ptrdiff_t group, const vec *folds, const char *kinds,
                           int count, int ways) {
    if (count == 1 && om_merges_at(t, t->stop)) {
        OM_EACH_FOLD om_merge(OM_OWN_SUMS, t->carry_offset, om_runtime_kind(kinds[k]), OM_FOLD);
    } else {
        om_end_folds_across(t, group, t->stop, folds, kinds, count, ways);
    }
}

/* Leaves a vector for each fold at the front. The ways past the first `apart` fold together. */
OM_INLINE void om_join_ways(vec *folds, const char *kinds, int count, int ways, int apart) {
    OM_EACH(k, count) {
        const char kind = om_runtime_kind(kinds[k]);
        vec partials[OM_MOST_WAYS];
        OM_EACH(way, ways) partials[way] = OM_FOLD;
        OM_EACH(way, ways - apart) partials[0] = om_combine(kind, partials[0], partials[way + 1]);
        folds[k] = om_interleave_ways(kind, partials, apart);
    }
}

OM_INLINE void om_merge_joined(om_sums sums, const vec *joined, const char *kinds, int count) {
    OM_EACH(k, count) om_merge(sums.at + k * sums.pitch, sums.carry_offset, om_runtime_kind(kinds[k]), joined[k]);
}

/* Done here, this overlaps the next row's loads. */
OM_INLINE void om_end_rows(const om_tile *t, ptrdiff_t group, om_sums sums, const vec *joined,
                           const char *kinds, int count, int apart) {
    const int has_merged = t->whole_steps > OM_SHORT_BLOCK, folds_together = apart == 1 || t->ways_fold_together;
    OM_EACH(k, count) {
        const char kind = om_runtime_kind(kinds[k]);
        real *const row = t->results + group + k * t->result_pitch;
        vec x = joined[k];
        if (__builtin_expect(has_merged, 0)) x = om_conclude(sums.at + k * sums.pitch, sums.carry_offset, kind, x);
        x = om_combine_lanes(kind, x, apart, OM_LANES);
        if (__builtin_expect(folds_together, 0)) *row = om_lane(om_combine_lanes(kind, x, 1, apart), 0);
        else OM_EACH(way, apart) row[way * t->rows.way] = om_lane(x, way);
    }
}

OM_INLINE void om_end_folds_along(const om_tile *t, ptrdiff_t group, ptrdiff_t end, vec *folds,
                                  const char *kinds, int count, int ways, int apart) {
    const om_sums sums = {t->sums + group * OM_LANES, t->sum_pitch, t->carry_offset};
    om_join_ways(folds, kinds, count, ways, apart);
    if (end < t->steps) om_merge_joined(sums, folds, kinds, count);
    else om_end_rows(t, group, sums, folds, kinds, count, apart);
}

OM_INLINE om_sums om_start_sums(vec *memory, const char *kinds, int count) {
    OM_EACH(k, count) memory[k] = om_identity(kinds[k]), memory[count + k] = om_splat(0);
    return (om_sums){(real *)memory, OM_LANES, count * OM_LANES};
}

#endif
