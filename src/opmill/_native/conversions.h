/* Converts between reals and the numbers of any dtype. */
#ifndef OPMILL_CONVERSIONS_H
#define OPMILL_CONVERSIONS_H

#include <stddef.h>
#include <string.h>

#include "opmill_simd.h"
#include "types.h"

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

/* Converts a run of halves in vectors, the last of which overlaps the others, and returns whether it
 * could. All that have AVX2 have F16C. */
OM_INLINE int om_convert_halves(real *reals, char *halves, ptrdiff_t count, int outward) {
#if OPMILL_BITS == 32 && defined(__AVX2__) && defined(OM_X86)
    typedef struct { char bytes[sizeof(vec) / 2]; } half_vec;
#define OM_HALVES_AT(start) {                                                     \
    half_vec *const narrow = (half_vec *)(halves + 2 * (start));                  \
    om_unaligned *const wide = (om_unaligned *)(reals + (start));                 \
    if (outward) __asm__("vcvtps2ph $0, %1, %0" : "=m"(*narrow) : "v"(*wide));    \
    else __asm__("vcvtph2ps %1, %0" : "=v"(*wide) : "m"(*narrow));                \
}
    const ptrdiff_t last = count - OM_LANES;
    if (last >= 0) {
        _Pragma("GCC unroll 2") for (ptrdiff_t start = 0; start < last; start += OM_LANES) OM_HALVES_AT(start)
        OM_HALVES_AT(last)
        return 1;
    }
#endif
    return 0;
}

/* AVX2 cannot convert these in vectors, but can write their two parts into the bits of doubles. */
OM_INLINE real om_from_int64(int64_t x) {
#if OPMILL_BITS != 0 && defined(__AVX2__) && !defined(__AVX512DQ__)
    union { uint64_t bits; double value; } high = {(uint64_t)x >> 32 ^ 0x4530000080000000},
                                           low = {(x & 0xFFFFFFFF) | 0x4330000000000000};
    return (high.value - (0x1p84 + 0x1p63 + 0x1p52)) + low.value;
#else
    return x;
#endif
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
    case OM_INT64: OM_GET(int64_t, om_from_int64(x))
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

#endif
