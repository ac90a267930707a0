/* Copies between an array of any type and layout and a tile of reals. */
#ifndef OPMILL_COPY_H
#define OPMILL_COPY_H

#include <stddef.h>

#include "conversions.h"
#include "vector_copy.h"

/* Callers pass literals, so each use becomes a plain loop that the compiler can vectorise. */
OM_INLINE void om_copy_as(real *restrict tile, char *restrict array, om_span outer, om_span inner,
                          int type, int swapped, int outward) {
    const int size = om_type_sizes[type];
    for (ptrdiff_t i = 0; i < outer.count; i++, tile += outer.tile, array += outer.array) {
        const int is_run = !swapped && inner.tile == 1 && inner.array == size;
        if (is_run && type == OM_HALF && om_convert_halves(tile, array, inner.count, outward)) continue;
#define OM_LINE(array_stride, tile_stride)                                                    \
    for (ptrdiff_t j = 0; j < inner.count; j++) {                                             \
        if (outward) om_put(array + j * (array_stride), tile[j * (tile_stride)], type, swapped); \
        else tile[j * (tile_stride)] = om_get(array + j * (array_stride), type, swapped);     \
    }
        const int fills_run = !swapped && !outward && inner.tile == 1;
        if (is_run) OM_LINE(size, 1)
        else if (fills_run && inner.array == 0) OM_LINE(0, 1)
        else if (fills_run && type == OM_REAL_TYPE && inner.array == 2 * size) OM_LINE(2 * size, 1)
        else if (fills_run && type == OM_REAL_TYPE && inner.array == 3 * size) OM_LINE(3 * size, 1)
        else if (fills_run && type == OM_REAL_TYPE && inner.array == 4 * size) OM_LINE(4 * size, 1)
        else if (!swapped && inner.tile == 1 && type == OM_REAL_TYPE && inner.array == -size) OM_LINE(-size, 1)
        else _Pragma("GCC unroll 4") OM_LINE(inner.array, inner.tile)
    }
}

/* Positions, by way of 32-bit integers, which convert in vectors. A run is never longer than that.
 * Any that this rounds are too large to be held exactly, which the caller looks for. */
OM_INLINE void om_count_up(real *tile, intptr_t first, om_span outer, om_span inner) {
    for (ptrdiff_t i = 0; i < outer.count; i++, tile += outer.tile, first += outer.array)
        for (int j = 0; j < (int)inner.count; j++) tile[j] = (real)first + (real)j * (real)inner.array;
}

OM_INLINE int om_is_run(om_span span, int type) {
    return span.tile == 1 && span.count >= 8 && (labs(span.array) == om_type_sizes[type] || !span.array);
}

OM_INLINE void om_copy_plane(real *tile, char *array, om_span a, om_span b, int type, int swapped,
                             int outward) {
    int a_is_inner = om_is_run(a, type) || (!om_is_run(b, type) && a.count > b.count);
    om_span inner = a_is_inner ? a : b, outer = a_is_inner ? b : a;
    if (type == OM_POSITION && inner.tile == 1) {
        om_count_up(tile, (intptr_t)array, outer, inner);
        return;
    }
    if (swapped) {
        om_copy_as(tile, array, outer, inner, type, 1, outward);
        return;
    }
#define OM_CASE(type_) case type_: om_copy_as(tile, array, outer, inner, type_, 0, outward); return;
    switch (type) { OM_CASE(OM_HALF) OM_CASE(OM_FLOAT) OM_CASE(OM_DOUBLE) OM_CASE(OM_LONG_DOUBLE) }
    if (outward) return;
    switch (type) {
        OM_CASE(OM_BOOL) OM_CASE(OM_POSITION)
        OM_CASE(OM_INT8) OM_CASE(OM_INT16) OM_CASE(OM_INT32) OM_CASE(OM_INT64)
        OM_CASE(OM_UINT8) OM_CASE(OM_UINT16) OM_CASE(OM_UINT32) OM_CASE(OM_UINT64)
    }
}

/* Of the three spans, the last two suit an inner loop best.
 * Some loops prefetch what lies `lead` bytes further on in the array. */
OM_INLINE void om_copy(real *tile, char *array, const om_span **spans, int type, int swapped,
                       ptrdiff_t lead, int outward) {
    const om_span outer = *spans[0], a = *spans[1], b = *spans[2];
    const int converts = type != OM_REAL_TYPE || swapped;
    if (!converts && om_copy_vectors(tile, array, outer, a, b, lead, outward)) return;
    for (ptrdiff_t i = 0; i < outer.count; i++)
        om_copy_plane(tile + i * outer.tile, array + i * outer.array, a, b, type, swapped, outward);
}

OM_OUTLINE void om_gather(real *tile, char *array, const om_span **spans, int type, int swapped,
                          ptrdiff_t lead) {
    om_copy(tile, array, spans, type, swapped, lead, 0);
}

OM_OUTLINE void om_scatter(real *tile, char *array, const om_span **spans, int type, int swapped,
                           ptrdiff_t lead) {
    om_copy(tile, array, spans, type, swapped, lead, 1);
}

#endif
