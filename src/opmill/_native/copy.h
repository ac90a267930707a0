/* Two-dimensional copies between an array of any type and layout and a tile of reals. */
#ifndef OPMILL_COPY_H
#define OPMILL_COPY_H

#include <stddef.h>
#include <string.h>

#include "opmill_simd.h"
#include "shuffle.h"
#include "types.h"

#define OM_REAL_TYPE (OPMILL_BITS == 32 ? OM_FLOAT : OPMILL_BITS == 64 ? OM_DOUBLE : OM_LONG_DOUBLE)

typedef struct {
    ptrdiff_t count;
    ptrdiff_t array; /* stride in bytes */
    ptrdiff_t tile;  /* stride in reals */
} om_span;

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

#if OPMILL_BITS != 0
#define OM_SQUARE (128 / OPMILL_BITS)
typedef real om_quad __attribute__((vector_size(16), aligned(1), may_alias));

OM_INLINE void om_transpose_square(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t stride) {
#define OM_FROM(line) (*(const om_quad *)(from + (line) * stride))
#define OM_TO(line) (*(om_quad *)(to + (line) * to_stride))
#define OM_LOWS(a, b) OM_SHUFFLE(a, b, lane / 2 + lane % 2 * COUNT)
#define OM_HIGHS(a, b) OM_SHUFFLE(a, b, lane / 2 + lane % 2 * COUNT + COUNT / 2)
    om_quad a = OM_FROM(0), b = OM_FROM(1);
#if OPMILL_BITS == 32
    om_quad c = OM_FROM(2), d = OM_FROM(3);
    om_quad ac_low = OM_LOWS(a, c), bd_low = OM_LOWS(b, d);
    om_quad ac_high = OM_HIGHS(a, c), bd_high = OM_HIGHS(b, d);
    OM_TO(0) = OM_LOWS(ac_low, bd_low);
    OM_TO(1) = OM_HIGHS(ac_low, bd_low);
    OM_TO(2) = OM_LOWS(ac_high, bd_high);
    OM_TO(3) = OM_HIGHS(ac_high, bd_high);
#else
    OM_TO(0) = OM_LOWS(a, b);
    OM_TO(1) = OM_HIGHS(a, b);
#endif
}

/* The tile is contiguous along `lanes` and the array along `other`. The last squares overlap. */
OM_INLINE void om_transpose(real *tile, char *array, om_span lanes, om_span other, int outward) {
    const ptrdiff_t pitch = other.tile * sizeof(real);
#define OM_SQUARE_AT(i, j) {                                                     \
        char *in_array = array + (i) * lanes.array + (j) * sizeof(real);         \
        char *in_tile = (char *)(tile + (i)) + (j) * pitch;                      \
        if (outward) om_transpose_square(in_array, lanes.array, in_tile, pitch); \
        else om_transpose_square(in_tile, pitch, in_array, lanes.array);         \
    }
    const ptrdiff_t last_i = lanes.count - OM_SQUARE, last_j = other.count - OM_SQUARE;
    if (other.count <= 2 * OM_SQUARE) {
        for (ptrdiff_t i = 0; i < last_i; i += OM_SQUARE) {
            OM_SQUARE_AT(i, 0)
            if (last_j) OM_SQUARE_AT(i, last_j)
        }
    } else for (ptrdiff_t i = 0; i < last_i; i += OM_SQUARE) {
        _Pragma("GCC unroll 1") for (ptrdiff_t j = 0; j < last_j; j += OM_SQUARE) OM_SQUARE_AT(i, j)
        OM_SQUARE_AT(i, last_j)
    }
    for (ptrdiff_t j = 0; j < last_j; j += OM_SQUARE) OM_SQUARE_AT(last_i, j)
    OM_SQUARE_AT(last_i, last_j)
}

/* Both are contiguous along `lanes`, which is too short for a loop of its own to pay. */
OM_INLINE void om_copy_short_runs(real *tile, char *array, om_span lanes, om_span other, int outward) {
    for (ptrdiff_t i = 0; i < lanes.count; i += OM_SQUARE) {
        if (i > lanes.count - OM_SQUARE) i = lanes.count - OM_SQUARE;
        _Pragma("GCC unroll 4") for (ptrdiff_t j = 0; j < other.count; j++) {
            om_quad *in_array = (om_quad *)(array + i * sizeof(real) + j * other.array);
            om_quad *in_tile = (om_quad *)(tile + i + j * other.tile);
            if (outward) *in_array = *in_tile;
            else *in_tile = *in_array;
        }
    }
}
#endif

OM_INLINE int om_is_run(om_span span, int type) {
    return span.tile == 1 && span.count >= 8 && (span.array == om_type_sizes[type] || !span.array);
}

OM_INLINE void om_copy(real *tile, char *array, om_span a, om_span b, int type, int swapped,
                       int outward) {
#if OPMILL_BITS != 0
    om_span lanes = a.tile == 1 ? a : b, other = a.tile == 1 ? b : a;
    if (type == OM_REAL_TYPE && !swapped && lanes.tile == 1 && lanes.count >= OM_SQUARE) {
        if (lanes.array == sizeof(real) && lanes.count < 8 * OM_SQUARE)
            return om_copy_short_runs(tile, array, lanes, other, outward);
        if (other.array == sizeof(real) && lanes.array != 0 && other.count >= OM_SQUARE)
            return om_transpose(tile, array, lanes, other, outward);
    }
#endif
    int a_is_inner = om_is_run(a, type) || (!om_is_run(b, type) && a.count > b.count);
    om_span inner = a_is_inner ? a : b, outer = a_is_inner ? b : a;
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

static __attribute__((noinline)) void om_gather(real *tile, char *array, om_span a, om_span b,
                                                int type, int swapped) {
    om_copy(tile, array, a, b, type, swapped, 0);
}

static __attribute__((noinline)) void om_scatter(real *tile, char *array, om_span a, om_span b,
                                                 int type, int swapped) {
    om_copy(tile, array, a, b, type, swapped, 1);
}

#endif
