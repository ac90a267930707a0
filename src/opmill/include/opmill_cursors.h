/* How a loop moves through its streams, and what it loads, stores and prefetches besides.
 * Only opmill_loop.h includes this.
 */
#ifndef OPMILL_CURSORS_H
#define OPMILL_CURSORS_H

#include <limits.h>

/* Into the nearest cache, or the one after it. */
OM_INLINE void om_fetch(const void *at, size_t size, int is_near) {
    OM_EACH(line, (size + OM_CACHE_LINE - 1) / OM_CACHE_LINE) {
        if (is_near) __builtin_prefetch((const char *)at + line * OM_CACHE_LINE, 0, 3);
        else __builtin_prefetch((const char *)at + line * OM_CACHE_LINE, 0, 2);
    }
}

OM_INLINE void om_prefetch(om_cursor *ahead, int count, int ways, int is_near) {
    OM_EACH(k, count) {
        om_fetch(ahead[k].at, ways * sizeof(vec), is_near);
        ahead[k].at += ahead[k].step;
    }
}

/* For ways that lie side by side. */
OM_INLINE void om_read_ahead(const om_cursor *reads, int count, int ways) {
    OM_EACH(k, count) om_fetch(reads[k].at + OM_READ_LEAD, ways * sizeof(vec), 1);
}

/* The strides of the innermost loop, where no store can alias them. The others take no register. */
OM_INLINE void om_copy_streams(om_cursor *cursors, const om_stream *from, int count) {
    OM_EACH(k, count) cursors[k] = (om_cursor){
        (char *)from[k].at, NULL, from[k].step * sizeof(real), from[k].way * sizeof(real)};
}

/* Left to itself, GCC keeps an offset for each way of each stream, and x86 has too few registers.
 * So the third way is found anew in each step, by an instruction that it cannot see into. */
#ifdef __x86_64__
enum { OM_MOST_SPACED_STREAMS = 1 };
OM_INLINE void om_find_far_ways(om_cursor *cursors, int count) {
    OM_EACH(k, count)
        __asm__("lea (%1,%2,2), %0" : "=r"(cursors[k].far), "+r"(cursors[k].at) : "r"(cursors[k].way));
}
#else
enum { OM_MOST_SPACED_STREAMS = INT_MAX };
OM_INLINE void om_find_far_ways(om_cursor *cursors, int count) {}
#endif

OM_INLINE void om_go_on(om_cursor *cursors, const om_stream *from, int count) {
    OM_EACH(k, count) cursors[k].at += cursors[k].step;
}

OM_INLINE void om_go_back(om_cursor *cursors, const om_stream *from, int count) {
    OM_EACH(k, count) cursors[k].at -= from[k].back * (ptrdiff_t)sizeof(real);
}

OM_INLINE void om_go_to_next(om_cursor *cursors, const om_stream *from, int count) {
    OM_EACH(k, count) cursors[k].at += from[k].next * (ptrdiff_t)sizeof(real);
}

/* Stores finish in order, so each one that missed the cache would hold up those after it.
 * Maps do without: it gains a cheap one little, and slows a costly one. So do spaced ways with
 * AVX2, which would prefetch each line twice. */
OM_INLINE void om_fetch_for_stores(const om_cursor *writes, int count, int ways, int spacing) {
    OM_EACH(k, count) OM_EACH(way, ways) {
        if (spacing || way * sizeof(vec) % OM_CACHE_LINE == 0)
            om_fetch((const char *)om_address(&writes[k], way, spacing) + OM_STORE_LEAD, 1, 1);
    }
}

OM_INLINE void om_store_results(const om_cursor *writes, const vec *results, int count, int ways,
                                int spacing, int bypasses_cache) {
    OM_EACH(k, count) OM_EACH(way, ways) {
        real *const at = om_address(&writes[k], way, spacing);
        if (bypasses_cache) om_store_past_cache(at, results[way * count + k]);
        else om_store(at, results[way * count + k]);
    }
}

OM_INLINE void om_load_row_values(const om_tile *t, ptrdiff_t group, vec *values, int count,
                                  int ways, int lanes_share_row) {
    OM_EACH(k, count) {
        const real *const row = t->rows.buffers[k] + om_least(group * t->rows.group, t->rows.last);
        OM_EACH(way, ways) values[way * count + k] =
            lanes_share_row ? om_splat(row[way * t->rows.way]) : om_load(row + way * t->rows.way);
    }
}

#endif
