/* The copies that need no conversion, and that a compiler would not vectorise well by itself. */
#ifndef OPMILL_VECTOR_COPY_H
#define OPMILL_VECTOR_COPY_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "conversions.h"
#include "packed_rows.h"
#include "transposes.h"

#if OPMILL_BITS == 0
OM_INLINE int om_copy_vectors(real *tile, char *array, om_span outer, om_span a, om_span b,
                              ptrdiff_t lead, int outward) {
    return 0;
}
#else

/* Runs of `size` bytes, each as two moves of a literal `part` that may overlap. */
OM_INLINE void om_copy_runs(real *tile, char *array, om_span outer, om_span inner, size_t size,
                            size_t part, ptrdiff_t lead, int outward) {
    for (ptrdiff_t i = 0; i < outer.count; i++) {
        char *in_tile = (char *)(tile + i * outer.tile), *in_array = array + i * outer.array;
        for (ptrdiff_t j = 0; j < inner.count; j++) {
            char *to = outward ? in_array : in_tile, *from = outward ? in_tile : in_array;
            om_fetch_for_copy(in_array + lead, 2 * part);
            OM_EACH(end, 2) {
                const size_t start = end * (size - part);
                if (part < sizeof(om_strip)) memcpy(to + start, from + start, part);
                else OM_EACH(k, part / sizeof(om_strip))
                    ((om_strip *)(to + start))[k] = ((om_strip *)(from + start))[k];
            }
            in_tile += inner.tile * sizeof(real), in_array += inner.array;
        }
    }
}

/* Runs of several vectors. The last vector overlaps the others. */
OM_INLINE void om_copy_middling_runs(real *tile, char *array, om_span outer, om_span inner,
                                     ptrdiff_t count, ptrdiff_t lead, int outward) {
    for (ptrdiff_t i = 0; i < outer.count; i++) for (ptrdiff_t j = 0; j < inner.count; j++) {
        real *const in_tile = tile + i * outer.tile + j * inner.tile;
        char *const in_array = array + i * outer.array + j * inner.array;
        char *const to = outward ? in_array : (char *)in_tile, *const from = outward ? (char *)in_tile : in_array;
        const ptrdiff_t last = count * sizeof(real) - sizeof(vec);
        for (ptrdiff_t start = 0; start < last; start += sizeof(vec)) {
            om_fetch_for_copy(in_array + lead + start, sizeof(vec));
            *(om_packed_vec *)(to + start) = *(om_packed_vec *)(from + start);
        }
        om_fetch_for_copy(in_array + lead + last, sizeof(vec));
        *(om_packed_vec *)(to + last) = *(om_packed_vec *)(from + last);
    }
}

enum { OM_LONGEST_SHORT_RUN = 1024 };

/* A store that straddles cache lines costs more than such a load, so all but the ends are aligned. */
OM_INLINE void om_copy_long_run(char *to, const char *from, ptrdiff_t size) {
    const ptrdiff_t last = size - sizeof(vec);
    *(om_packed_vec *)to = *(const om_packed_vec *)from;
    _Pragma("GCC unroll 4") for (ptrdiff_t at = -(uintptr_t)to % sizeof(vec); at < last; at += sizeof(vec))
        *(om_packed_vec *)(to + at) = *(const om_packed_vec *)(from + at);
    *(om_packed_vec *)(to + last) = *(const om_packed_vec *)(from + last);
}

/* The array is walked in order, unless that would leave the inner loop very short, or a few
 * streams of loads can fill the tile in order. */
OM_INLINE void om_copy_short_runs(real *tile, char *array, om_span a, om_span b, size_t size,
                                  ptrdiff_t lead, int outward) {
    om_span near = labs(a.array) < labs(b.array) ? a : b, far = labs(a.array) < labs(b.array) ? b : a;
    const int fills_tile_in_order = !outward && 3 <= far.count && far.count <= 16;
    const int turns = near.count < 4 || fills_tile_in_order;
    om_span inner = turns ? far : near, outer = turns ? near : far;
    if (size <= 16) om_copy_runs(tile, array, outer, inner, size, 8, lead, outward);
    else if (size <= 32) om_copy_runs(tile, array, outer, inner, size, 16, lead, outward);
    else if (size <= 64) om_copy_runs(tile, array, outer, inner, size, 32, lead, outward);
    else om_copy_middling_runs(tile, array, outer, inner, size / sizeof(real), lead, outward);
}

/* Each number fills a run, and the runs follow each other. So a run's last store may spill into
 * the next ones, which are written later. Only those at the very end have to stop short. */
OM_INLINE void om_spread(real *tile, const char *array, om_span runs, ptrdiff_t length) {
    const real *const end = tile + runs.count * length;
#define OM_ONE_STORE_EACH(type, lanes)                                                       \
    _Pragma("GCC unroll 4") for (; tile + lanes <= end; tile += length, array += runs.array) \
        *(type *)tile = om_get(array, OM_REAL_TYPE, 0) - (type){0};
    if (length <= OM_SQUARE) OM_ONE_STORE_EACH(om_side, OM_SQUARE)
    else if (length <= OM_STRIP) OM_ONE_STORE_EACH(om_strip, OM_STRIP)
    else for (; tile + length + OM_STRIP <= end; tile += length, array += runs.array) {
        const om_strip repeated = om_get(array, OM_REAL_TYPE, 0) - (om_strip){0};
        for (ptrdiff_t lane = 0; lane < length; lane += OM_STRIP) *(om_strip *)(tile + lane) = repeated;
    }
    for (; tile < end; tile += length, array += runs.array)
        for (ptrdiff_t lane = 0; lane < length; lane++) tile[lane] = om_get(array, OM_REAL_TYPE, 0);
}

enum { OM_SEED_RUNS = 16 };

/* One run fills many that follow each other. Each copy doubles those that are done. */
OM_INLINE void om_repeat_run(real *tile, char *array, ptrdiff_t length, ptrdiff_t times) {
    const om_span seeds = {OM_SEED_RUNS, 0, length}, once = {1, 0, 0};
    om_copy_short_runs(tile, array, once, seeds, length * sizeof(real), 0, 0);
    for (ptrdiff_t done = OM_SEED_RUNS; done < times; done *= 2)
        memcpy(tile + done * length, tile, om_least(done, times - done) * length * sizeof(real));
}

/* Returns whether it could. */
OM_INLINE int om_copy_vectors(real *tile, char *array, om_span outer, om_span a, om_span b,
                              ptrdiff_t lead, int outward) {
    om_span lanes = a.tile == 1 ? a : b, other = a.tile == 1 ? b : a;
    const size_t run = lanes.count * sizeof(real);
    if (lanes.tile != 1 || lanes.count < 2) return 0;
    if (lanes.array == 0) {
        if (outward || other.tile != lanes.count) return 0;
        for (ptrdiff_t i = 0; i < outer.count; i++)
            om_spread(tile + i * outer.tile, array + i * outer.array, other, lanes.count);
        return 1;
    }
    if (lanes.array == sizeof(real)) {
        const int repeats = !outward && other.array == 0 && other.tile == lanes.count;
        if (repeats && run < sizeof(vec) && other.count >= 2 * OM_SEED_RUNS)
            for (ptrdiff_t i = 0; i < outer.count; i++)
                om_repeat_run(tile + i * outer.tile, array + i * outer.array, lanes.count, other.count);
        else if (run <= OM_LONGEST_SHORT_RUN) om_copy_short_runs(tile, array, outer, other, run, lead, outward);
        else for (ptrdiff_t i = 0; i < outer.count; i++) for (ptrdiff_t j = 0; j < other.count; j++) {
            char *const in_tile = (char *)(tile + i * outer.tile + j * other.tile);
            char *const in_array = array + i * outer.array + j * other.array;
            om_copy_long_run(outward ? in_array : in_tile, outward ? in_tile : in_array, run);
        }
        return 1;
    }
    if (other.array < 0) { /* the tile's lines can be taken backwards instead */
        array += (other.count - 1) * other.array, tile += (other.count - 1) * other.tile;
        other = (om_span){other.count, -other.array, -other.tile};
    }
    if (other.array != sizeof(real)) return 0;
    const int is_packed = lanes.array == other.count * (ptrdiff_t)sizeof(real)
        && lanes.count >= OM_LANES && 2 <= other.count && other.count <= OM_LONGEST_PACKED_ROW;
    if (!is_packed && (other.count < OM_SQUARE || lanes.count < OM_STRIP)) return 0;
    const int quarters = lead ? 4 : 0;
    for (ptrdiff_t i = 0; i < outer.count; i++, tile += outer.tile, array += outer.array) {
        if (!is_packed) om_transpose(tile, array, lanes, other, lead, outward);
        else if (outward) om_scatter_packed(tile, other.tile, array, lanes.count, other.count, quarters);
        else om_gather_packed(tile, other.tile, array, lanes.count, other.count, quarters);
    }
    return 1;
}

#endif
#endif
