/* The loop around a kernel's chain: all its stages in turn, on a few vectors of short rows.
 * Only opmill_loop.h includes this.
 *
 * Each lane has a row of its own. A link names what it reads and writes by one character each:
 * a capital for a stream, a small letter for a row's value, and a digit for an element's.
 */
#ifndef OPMILL_CHAIN_H
#define OPMILL_CHAIN_H

/* More would gain nothing, as the processor overlaps one pair of ways with the next. */
enum { OM_CHAINED_WAYS = 2 };

/* The values have a vector for each way, and an element's have them for each line. */
typedef struct {
    const real *constants;
    const om_cursor *streams, *ahead;
    vec *row_values, *element_values, *failed;
    ptrdiff_t lines;
    int prefetching, reads_ahead, bypasses_cache;
} om_chain;

#define OM_EACH_CHAINED(count) OM_EACH(k, count) OM_EACH(way, OM_CHAINED_WAYS)

OM_INLINE int om_names_stream(char name) { return 'A' <= name && name <= 'Z'; }

OM_INLINE vec *om_values_named(const om_chain *c, char name) {
    if (name >= 'a') return c->row_values + (name - 'a') * OM_CHAINED_WAYS;
    return c->element_values + (name - '0') * OM_SHORT_BLOCK * OM_CHAINED_WAYS;
}

OM_INLINE void om_find_cursors(const om_chain *c, om_cursor *cursors, const char *names, int count) {
    OM_EACH(k, count) cursors[k] = om_names_stream(names[k])
        ? c->streams[names[k] - 'A']
        : (om_cursor){(char *)om_values_named(c, names[k]), NULL, OM_CHAINED_WAYS * sizeof(vec), sizeof(vec)};
}

OM_INLINE void om_fetch_named(const om_chain *c, const char *names, int count) {
    OM_EACH_CHAINED(count) if (om_names_stream(names[k]))
        om_fetch((const char *)om_address(&c->streams[names[k] - 'A'], way, OM_SPACED) + OM_READ_LEAD, 1, 1);
}

OM_INLINE void om_store_named(const om_cursor *writes, const vec *results, const char *names, int count,
                              int bypasses_cache) {
    OM_EACH_CHAINED(count) {
        real *const at = om_address(&writes[k], way, OM_SPACED);
        if (bypasses_cache && om_names_stream(names[k])) om_store_past_cache(at, results[way * count + k]);
        else om_store(at, results[way * count + k]);
    }
}

#define OM_LINK(c, formula, lines, read_names, write_names, fold_names, kinds, row_names, prefetches)  \
    do {                                                                                               \
        enum { WAYS = OM_CHAINED_WAYS, READS = sizeof(read_names) - 1, FOLDS = sizeof(kinds) - 1 };    \
        enum { ROW_READS = sizeof(row_names) - 1, WRITES = sizeof(write_names) - 1 };                  \
        om_cursor reads[READS + 1], writes[WRITES + 1], ahead[(prefetches) + 1];                       \
        vec row_values[WAYS * ROW_READS + 1], results[WAYS * WRITES + 1], folds[WAYS * FOLDS + 1];     \
        ptrdiff_t lines_left = (lines);                                                                \
        om_find_cursors(c, reads, read_names, READS), om_find_cursors(c, writes, write_names, WRITES); \
        OM_EACH(k, prefetches) ahead[k] = c->ahead[k];                                                 \
        OM_EACH_CHAINED(ROW_READS)                                                                     \
            row_values[way * ROW_READS + k] = om_values_named(c, row_names[k])[way];                   \
        om_start_folds(NULL, 0, folds, kinds, FOLDS, WAYS, 0);                                         \
        do {                                                                                           \
            if ((prefetches) && c->prefetching) om_prefetch(ahead, prefetches, WAYS, 1);               \
            OM_EACH(way, WAYS) {                                                                       \
                om_step s = {c->constants, reads, row_values + way * ROW_READS, way, OM_SPACED,        \
                             results + way * WRITES, folds + way * FOLDS, c->failed};                  \
                formula(&s);                                                                           \
            }                                                                                          \
            if (__builtin_expect(c->bypasses_cache, 0))                                                \
                om_store_named(writes, results, write_names, WRITES, 1);                               \
            else om_store_named(writes, results, write_names, WRITES, 0);                              \
            om_go_on(reads, NULL, READS), om_go_on(writes, NULL, WRITES);                              \
        } while (--lines_left);                                                                        \
        om_settle_counts(folds, kinds, FOLDS, WAYS);                                                   \
        OM_EACH_CHAINED(FOLDS) om_values_named(c, fold_names[k])[way] = folds[way * FOLDS + k];        \
    } while (0)

/* A row stage's totals become values of each row, which the runtime adds up. */
#define om_link_rows(chain, formula, reads, writes, ...)                                   \
    do {                                                                                   \
        if (__builtin_expect(chain->reads_ahead, 0)) {                                     \
            om_fetch_named(chain, reads, sizeof(reads) - 1);                               \
            if (!chain->bypasses_cache) om_fetch_named(chain, writes, sizeof(writes) - 1); \
        }                                                                                  \
        OM_LINK(chain, formula, 1, reads, writes, __VA_ARGS__, "", 0);                     \
    } while (0)
#define om_link_sweep(chain, formula, ...) OM_LINK(chain, formula, chain->lines, __VA_ARGS__)

/* Here `next` leads from the start of a group, once its ways are done, to the start of another. */
OM_INLINE void om_take_streams(om_stream *streams, const om_stream *from, int count, ptrdiff_t lines, int ways) {
    OM_EACH(k, count) {
        streams[k] = from[k];
        streams[k].next += lines * from[k].step - ways * from[k].way;
    }
}

OM_INLINE void om_go_to_next_ways(om_cursor *cursors, int count) {
    OM_EACH(k, count) cursors[k].at += OM_CHAINED_WAYS * cursors[k].way;
}

/* The tile's steps are its lines, and at most a short block. The `saved` values go to the last of
 * the streams that it writes. Those that it prefetches come after them. */
#define OM_RUN_CHAIN(tile, links, ways, constant_count, read_count, write_count, row_value_count,      \
                     element_value_count, saved, prefetches)                                           \
    do {                                                                                               \
        enum { SAVED = sizeof(saved) - 1, FIRST_SAVED = (read_count) + (write_count) };                \
        enum { FIRST_AHEAD = FIRST_SAVED + SAVED, STREAMS = FIRST_AHEAD + (prefetches) };              \
        const om_tile copy = *(tile), *const t = &copy;                                                \
        real constants[(constant_count) + 1];                                                          \
        om_stream streams[STREAMS] = {0};                                                              \
        om_cursor cursors[STREAMS];                                                                    \
        vec row_values[OM_CHAINED_WAYS * (row_value_count) + 1], failed = om_splat(0);                 \
        vec element_values[OM_CHAINED_WAYS * OM_SHORT_BLOCK * (element_value_count) + 1];              \
        om_chain chain = {constants, cursors, cursors + FIRST_AHEAD, row_values, element_values,       \
                          &failed, t->steps, t->ahead != NULL, t->reads_ahead, t->bypasses_cache};     \
        OM_EACH(k, constant_count) constants[k] = t->constants[k];                                     \
        om_take_streams(streams, t->reads, read_count, t->steps, ways);                                \
        om_take_streams(streams + (read_count), t->writes, (write_count) + SAVED, t->steps, ways);     \
        if (t->ahead) om_take_streams(streams + FIRST_AHEAD, t->ahead, prefetches, t->steps, ways);    \
        om_copy_streams(cursors, streams, STREAMS);                                                    \
        for (ptrdiff_t group = 0; group < t->groups;) {                                                \
            _Pragma("GCC unroll 1") for (int done = 0; done < (ways); done += OM_CHAINED_WAYS) {       \
                links(&chain);                                                                         \
                OM_EACH_CHAINED(SAVED) om_store(om_address(&cursors[FIRST_SAVED + k], way, OM_SPACED), \
                                                om_values_named(&chain, saved[k])[way]);               \
                om_go_to_next_ways(cursors, STREAMS);                                                  \
            }                                                                                          \
            om_go_to_next(cursors, streams, STREAMS);                                                  \
            if (++group == t->whole_groups) om_go_back(cursors, streams, FIRST_AHEAD);                 \
        }                                                                                              \
        if (om_any(om_greater(failed, om_splat(0)))) om_report(tile, failed);                          \
    } while (0)

#endif
