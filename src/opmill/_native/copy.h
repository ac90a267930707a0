/* Copies between an array of any type and layout and a tile of reals. */
#ifndef OPMILL_COPY_H
#define OPMILL_COPY_H

#include <stddef.h>
#include <string.h>

#include "opmill_simd.h"
#include "types.h"
#include "vector_copy.h"

#define OM_REAL_TYPE (OPMILL_BITS == 32 ? OM_FLOAT : OPMILL_BITS == 64 ? OM_DOUBLE : OM_LONG_DOUBLE)

static const int om_type_sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, sizeof(long double), 1};

typedef union { uint32_t bits; float value; } om_float_bits;

OM_INLINE float om_from_half(uint16_t half) {
    uint32_t magnitude = half & 0x7FFFu;
    om_float_bits normal = {(magnitude << 13) + (magnitude >= 0x7C00 ? 224u << 23 : 112u << 23)};
    om_float_bits subnormal = {.value = (float)(int32_t)magnitude * 0x1p-24f};
    om_float_bits result = {magnitude < 0x400 ? subnormal.bits : normal.bits};
    result.bits |= (uint32_t)(half & 0x8000u) << 16;
    return result.value;
}

OM_INLINE uint16_t om_to_half(float x) {
    om_float_bits given = {.value = x}, magnitude = {given.bits & 0x7FFFFFFFu};
    /* Next to 0.5, a float's last place is that of a subnormal half, so the sum rounds to one. */
    om_float_bits shifted = {.value = magnitude.value + 0.5f};
    uint32_t to_even = 0xFFF + ((magnitude.bits >> 13) & 1);
    uint32_t half = (magnitude.bits - (112u << 23) + to_even) >> 13;
    if (magnitude.bits < 113u << 23) half = shifted.bits - (126u << 23);
    if (magnitude.bits >= 143u << 23) half = magnitude.bits > 255u << 23 ? 0x7E00 : 0x7C00;
    return (uint16_t)(half | ((given.bits >> 16) & 0x8000u));
}

OM_INLINE void om_move(void *to, const void *from, int size, int swapped) {
    if (!swapped) memcpy(to, from, size);
    else for (int i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[size - 1 - i];
}

OM_INLINE real om_get(const char *at, int type, int swapped) {
#define OM_GET(type_, converted) { type_ x; om_move(&x, at, sizeof x, swapped); return converted; }
    switch (type) {
    case OM_BOOL: OM_GET(uint8_t, x != 0)
    case OM_INT8: OM_GET(int8_t, x)
    case OM_INT16: OM_GET(int16_t, x)
    case OM_INT32: OM_GET(int32_t, x)
    case OM_INT64: OM_GET(int64_t, x)
    case OM_UINT8: OM_GET(uint8_t, x)
    case OM_UINT16: OM_GET(uint16_t, x)
    case OM_UINT32: OM_GET(uint32_t, x)
    case OM_UINT64: OM_GET(uint64_t, x)
    case OM_HALF: OM_GET(uint16_t, om_from_half(x))
    case OM_FLOAT: OM_GET(float, x)
    case OM_DOUBLE: OM_GET(double, x)
    case OM_LONG_DOUBLE: OM_GET(long double, x)
    default: return (intptr_t)at;
    }
}

OM_INLINE void om_put(char *at, real value, int type, int swapped) {
#define OM_PUT(type_, converted) { type_ x = converted; om_move(at, &x, sizeof x, swapped); return; }
    switch (type) {
    case OM_HALF: OM_PUT(uint16_t, om_to_half(value))
    case OM_FLOAT: OM_PUT(float, value)
    case OM_DOUBLE: OM_PUT(double, value)
    default: OM_PUT(long double, value)
    }
}

/* Callers pass literals, so each use becomes a plain loop that the compiler can vectorise. */
OM_INLINE void om_copy_as(real *restrict tile, char *restrict array, om_span outer, om_span inner,
                          int type, int swapped, int outward) {
    const int size = om_type_sizes[type];
    for (ptrdiff_t i = 0; i < outer.count; i++, tile += outer.tile, array += outer.array) {
#define OM_LINE(array_stride, tile_stride)                                                    \
    for (ptrdiff_t j = 0; j < inner.count; j++) {                                             \
        if (outward) om_put(array + j * (array_stride), tile[j * (tile_stride)], type, swapped); \
        else tile[j * (tile_stride)] = om_get(array + j * (array_stride), type, swapped);     \
    }
        if (!swapped && inner.tile == 1 && inner.array == size) OM_LINE(size, 1)
        else if (!swapped && !outward && inner.tile == 1 && inner.array == 0) OM_LINE(0, 1)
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
    return span.tile == 1 && span.count >= 8 && (span.array == om_type_sizes[type] || !span.array);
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

/* Of the three spans, the last two suit an inner loop best. */
OM_INLINE void om_copy(real *tile, char *array, const om_span **spans, int type, int swapped,
                       int outward) {
    const om_span outer = *spans[0], a = *spans[1], b = *spans[2];
    if (type == OM_REAL_TYPE && !swapped && om_copy_vectors(tile, array, outer, a, b, outward)) return;
    for (ptrdiff_t i = 0; i < outer.count; i++)
        om_copy_plane(tile + i * outer.tile, array + i * outer.array, a, b, type, swapped, outward);
}

OM_OUTLINE void om_gather(real *tile, char *array, const om_span **spans, int type, int swapped) {
    om_copy(tile, array, spans, type, swapped, 0);
}

OM_OUTLINE void om_scatter(real *tile, char *array, const om_span **spans, int type, int swapped) {
    om_copy(tile, array, spans, type, swapped, 1);
}

#endif
