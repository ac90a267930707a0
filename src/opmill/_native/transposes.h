/* Turning rows of an array into lanes of a tile, and back, with shuffles. */
#ifndef OPMILL_TRANSPOSES_H
#define OPMILL_TRANSPOSES_H

#include <stddef.h>

#include "maker.h"
#include "opmill_stage.h"

typedef struct {
    ptrdiff_t count;
    ptrdiff_t array; /* stride in bytes */
    ptrdiff_t tile;  /* stride in reals */
} om_span;

/* These copies zigzag through the array, which the processor's own prefetcher follows badly.
 * Most second-level caches can wait on many more lines at once than the first. */
#define OM_FETCH_DISTANCE (om_needs_leading ? 8192 : 16384)

#if OPMILL_BITS != 0

/* A strip is one or two squares, whose side is 16 bytes. */
typedef real om_side __attribute__((vector_size(16), aligned(1), may_alias));

#if OM_BYTES > 16
#include <immintrin.h>
#define OM_STRIP (2 * OM_SQUARE)
typedef real om_strip __attribute__((vector_size(32), aligned(1), may_alias));

OM_INLINE om_strip om_load_sides(const char *first, const char *second) {
    __m256 low = _mm256_castps128_ps256((__m128) * (const om_side *)first);
    return (om_strip)_mm256_insertf128_ps(low, (__m128) * (const om_side *)second, 1);
}

OM_INLINE void om_store_sides(char *first, char *second, om_strip x) {
    *(om_side *)first = (om_side)_mm256_castps256_ps128((__m256)x);
    *(om_side *)second = (om_side)_mm256_extractf128_ps((__m256)x, 1);
}
#else
#define OM_STRIP OM_SQUARE
typedef om_side om_strip;

OM_INLINE om_strip om_load_sides(const char *first, const char *second) { return *(const om_side *)first; }
OM_INLINE void om_store_sides(char *first, char *second, om_strip x) { *(om_side *)first = x; }
#endif

OM_INLINE void om_fetch_for_copy(const char *at, size_t size) {
    if (om_needs_leading) om_fetch(at, size, 1);
    else om_fetch(at, size, 0);
}

/* OM_STRIP rows of the array, and OM_SQUARE lines of the tile. */
OM_INLINE void om_transpose_strip(real *tile, ptrdiff_t pitch, char *array, ptrdiff_t stride,
                                  int outward) {
    char *const second = array + OM_SQUARE * stride;
    om_strip lines[OM_SQUARE], zipped[OM_SQUARE];
    OM_EACH(k, OM_SQUARE) {
        lines[k] = outward ? *(om_strip *)(tile + k * pitch)
                           : om_load_sides(array + k * stride, second + k * stride);
    }
    OM_EACH(round, OM_SQUARE / 2) {
        OM_EACH(k, OM_SQUARE / 2) {
            om_strip a = lines[k], b = lines[k + OM_SQUARE / 2];
            zipped[2 * k] = OM_ZIP(a, b, 0);
            zipped[2 * k + 1] = OM_ZIP(a, b, 1);
        }
        OM_EACH(k, OM_SQUARE) lines[k] = zipped[k];
    }
    OM_EACH(k, OM_SQUARE) {
        if (outward) om_store_sides(array + k * stride, second + k * stride, lines[k]);
        else *(om_strip *)(tile + k * pitch) = lines[k];
    }
}

/* The tile is contiguous along `lanes` and the array along `other`. The last strips overlap. */
OM_INLINE void om_transpose(real *tile, char *array, om_span lanes, om_span other, ptrdiff_t lead,
                            int outward) {
#define OM_STRIP_AT(i, j) {                                                                 \
    char *rows = array + (i) * lanes.array;                                                 \
    om_fetch_for_copy(rows + lead + (j) * sizeof(om_strip), OM_SQUARE * sizeof(om_strip));  \
    om_transpose_strip(tile + (i) + (j) * other.tile, other.tile, rows + (j) * sizeof(real), \
                       lanes.array, outward);                                               \
}
    const ptrdiff_t last_i = lanes.count - OM_STRIP, last_j = other.count - OM_SQUARE;
    if (other.count <= 2 * OM_SQUARE) {
        for (ptrdiff_t i = 0; i < last_i; i += OM_STRIP) {
            OM_STRIP_AT(i, 0)
            if (last_j) OM_STRIP_AT(i, last_j)
        }
    } else for (ptrdiff_t i = 0; i < last_i; i += OM_STRIP) {
        _Pragma("GCC unroll 1") for (ptrdiff_t j = 0; j < last_j; j += OM_SQUARE) OM_STRIP_AT(i, j)
        OM_STRIP_AT(i, last_j)
    }
    for (ptrdiff_t j = 0; j < last_j; j += OM_SQUARE) OM_STRIP_AT(last_i, j)
    OM_STRIP_AT(last_i, last_j)
}

#endif
#endif
