/* The copies that need no conversion, and that a compiler would not vectorise well by itself. */
#ifndef OPMILL_VECTOR_COPY_H
#define OPMILL_VECTOR_COPY_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "opmill_stage.h"

typedef struct {
    ptrdiff_t count;
    ptrdiff_t array; /* stride in bytes */
    ptrdiff_t tile;  /* stride in reals */
} om_span;

#if OPMILL_BITS == 0
OM_INLINE int om_copy_vectors(real *tile, char *array, om_span outer, om_span a, om_span b,
                              int outward) {
    return 0;
}
#else

/* Shuffles within 16 bytes are the cheap ones, so a strip is one or two squares of that side. */
#define OM_SQUARE (128 / OPMILL_BITS)
typedef real om_side __attribute__((vector_size(16), aligned(1), may_alias));

#ifdef __AVX2__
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

/* These copies zigzag through the array, which the processor's own prefetcher follows badly.
 * The second-level cache can wait on many more lines at once than the first. */
enum { OM_FETCH_DISTANCE = 16384 };

OM_INLINE void om_fetch_ahead(const char *at, size_t size) {
    OM_EACH(line, (size + OM_CACHE_LINE - 1) / OM_CACHE_LINE)
        __builtin_prefetch(at + OM_FETCH_DISTANCE + line * OM_CACHE_LINE, 0, 2);
}

#define OM_ZIPPED (lane / OM_SQUARE * OM_SQUARE + lane % OM_SQUARE / 2 + lane % 2 * COUNT)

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
            zipped[2 * k] = OM_SHUFFLE(a, b, OM_ZIPPED);
            zipped[2 * k + 1] = OM_SHUFFLE(a, b, OM_ZIPPED + OM_SQUARE / 2);
        }
        OM_EACH(k, OM_SQUARE) lines[k] = zipped[k];
    }
    OM_EACH(k, OM_SQUARE) {
        if (outward) om_store_sides(array + k * stride, second + k * stride, lines[k]);
        else *(om_strip *)(tile + k * pitch) = lines[k];
    }
}

/* The tile is contiguous along `lanes` and the array along `other`. The last strips overlap. */
OM_INLINE void om_transpose(real *tile, char *array, om_span lanes, om_span other, int outward) {
#define OM_STRIP_AT(i, j) {                                                                 \
    char *rows = array + (i) * lanes.array;                                                 \
    om_fetch_ahead(rows + (j) * sizeof(om_strip), OM_SQUARE * sizeof(om_strip));            \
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

typedef real om_packed __attribute__((aligned(1), may_alias));
typedef real om_packed_vec __attribute__((vector_size(OM_BYTES), aligned(1), may_alias));

/* Packed rows that are shorter than a square. With a literal `length`, this loop is vectorised. */
OM_INLINE void om_unzip(real *restrict tile, ptrdiff_t pitch, om_packed *restrict array,
                        ptrdiff_t rows, int length, int outward) {
    for (ptrdiff_t i = 0; i < rows; i++) OM_EACH(j, length) {
        if (outward) array[i * length + j] = tile[j * pitch + i];
        else tile[j * pitch + i] = array[i * length + j];
    }
}

/* Runs of `size` bytes, each as two moves of a literal `part` that may overlap. */
OM_INLINE void om_copy_runs(real *tile, char *array, om_span outer, om_span inner, size_t size,
                            size_t part, int outward) {
    for (ptrdiff_t i = 0; i < outer.count; i++) {
        char *in_tile = (char *)(tile + i * outer.tile), *in_array = array + i * outer.array;
        for (ptrdiff_t j = 0; j < inner.count; j++) {
            char *to = outward ? in_array : in_tile, *from = outward ? in_tile : in_array;
            om_fetch_ahead(in_array, 2 * part);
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
                                     ptrdiff_t count, int outward) {
    for (ptrdiff_t i = 0; i < outer.count; i++) for (ptrdiff_t j = 0; j < inner.count; j++) {
        real *const in_tile = tile + i * outer.tile + j * inner.tile;
        char *const in_array = array + i * outer.array + j * inner.array;
        char *const to = outward ? in_array : (char *)in_tile, *const from = outward ? (char *)in_tile : in_array;
        const ptrdiff_t last = count * sizeof(real) - sizeof(vec);
        for (ptrdiff_t start = 0; start < last; start += sizeof(vec)) {
            om_fetch_ahead(in_array + start, sizeof(vec));
            *(om_packed_vec *)(to + start) = *(om_packed_vec *)(from + start);
        }
        om_fetch_ahead(in_array + last, sizeof(vec));
        *(om_packed_vec *)(to + last) = *(om_packed_vec *)(from + last);
    }
}

enum { OM_LONGEST_SHORT_RUN = 1024 };

/* The array is walked in order, unless that would leave the inner loop very short. */
OM_INLINE void om_copy_short_runs(real *tile, char *array, om_span a, om_span b, size_t size,
                                  int outward) {
    om_span near = labs(a.array) < labs(b.array) ? a : b, far = labs(a.array) < labs(b.array) ? b : a;
    om_span inner = near.count < 4 ? far : near, outer = near.count < 4 ? near : far;
    if (size <= 16) om_copy_runs(tile, array, outer, inner, size, 8, outward);
    else if (size <= 32) om_copy_runs(tile, array, outer, inner, size, 16, outward);
    else if (size <= 64) om_copy_runs(tile, array, outer, inner, size, 32, outward);
    else om_copy_middling_runs(tile, array, outer, inner, size / sizeof(real), outward);
}

/* Returns whether it could. */
OM_INLINE int om_copy_vectors(real *tile, char *array, om_span outer, om_span a, om_span b,
                              int outward) {
    const om_span lanes = a.tile == 1 ? a : b, other = a.tile == 1 ? b : a;
    const size_t run = lanes.count * sizeof(real);
    if (lanes.tile != 1 || lanes.count < 2 || lanes.array == 0) return 0;
    if (lanes.array == sizeof(real)) {
        if (run > OM_LONGEST_SHORT_RUN) return 0;
        om_copy_short_runs(tile, array, outer, other, run, outward);
        return 1;
    }
    const int is_packed = lanes.array == other.count * (ptrdiff_t)sizeof(real);
    if (other.array != sizeof(real) || other.count < (is_packed ? 2 : OM_SQUARE) || lanes.count < OM_STRIP)
        return 0;
    for (ptrdiff_t i = 0; i < outer.count; i++, tile += outer.tile, array += outer.array) {
        if (other.count >= OM_SQUARE) om_transpose(tile, array, lanes, other, outward);
        else if (other.count == 2) om_unzip(tile, other.tile, (om_packed *)array, lanes.count, 2, outward);
        else om_unzip(tile, other.tile, (om_packed *)array, lanes.count, 3, outward);
    }
    return 1;
}

#endif
#endif
