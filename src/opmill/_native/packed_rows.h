/* Transposing short rows that follow each other without gaps, in whole vectors. */
#ifndef OPMILL_PACKED_ROWS_H
#define OPMILL_PACKED_ROWS_H

#include "transposes.h"

#if OPMILL_BITS != 0

typedef real om_packed_vec __attribute__((vector_size(OM_BYTES), aligned(1), may_alias));

/* Each length has a loop of its own, which the fallback build is spared. */
enum { OM_LONGEST_PACKED_ROW = OM_MOST_WAYS > 1 ? 16 : 3 };

/* Lanes move only within a span: all of an AVX-512 vector, and otherwise 16 bytes. */
#if OM_BYTES == 64
enum { OM_SPAN = OM_LANES };
#define OM_LOAD_SPANS(first, second) (*(const om_packed_vec *)(first))
#define OM_STORE_SPANS(first, second, x) (*(om_packed_vec *)(first) = (x))
#else
enum { OM_SPAN = OM_SQUARE };
#define OM_LOAD_SPANS om_load_sides
#define OM_STORE_SPANS om_store_sides
#endif

#define OM_SPAN_START (lane / OM_SPAN * OM_SPAN)

/* Read the vectors as one sequence, cut it in two, and interleave the halves. */
OM_INLINE void om_zip(vec *to, const vec *from, int count) {
    OM_EACH(k, count) {
        const int other = k + count, early = k % 2 * OM_SPAN / 2, late = other % 2 * OM_SPAN / 2;
        vec a = from[k / 2], b = from[other / 2];
        to[k] = OM_SHUFFLE(
            a, b, OM_SPAN_START + lane % OM_SPAN / 2 + early + lane % 2 * (COUNT + late - early));
    }
}

OM_INLINE void om_unzip(vec *to, const vec *from, int count) {
    OM_EACH(k, count) {
        const int early = 2 * k / count, late = (2 * k + 1) / count;
        vec a = from[2 * k % count], b = from[(2 * k + 1) % count];
        to[k] = OM_SHUFFLE(
            a, b, OM_SPAN_START + 2 * lane % OM_SPAN + early
                      + 2 * lane / OM_SPAN % 2 * (COUNT + late - early));
    }
}

/* Which of three vectors' lanes, counted on through them, goes to this lane of vector k. */
#define OM_THIRD(k) (outward ? ((k) * COUNT + lane) % 3 * COUNT + ((k) * COUNT + lane) / 3 : 3 * lane + (k))

/* Two shuffles for each vector are fewer than a wide one's zips. */
OM_INLINE void om_turn_three(vec *to, const vec *from, int outward) {
    vec a = from[0], b = from[1], c = from[2];
    OM_EACH(k, 3) {
        vec most = OM_SHUFFLE(a, b, OM_THIRD(k) % (2 * COUNT));
        to[k] = OM_SHUFFLE(most, c, lane + OM_THIRD(k) / (2 * COUNT) * (OM_THIRD(k) - COUNT - lane));
    }
}

/* n zips transpose 2^n packed rows of any length, and n unzips any number of rows of 2^n.
 * The last rows overlap the others. Of as many bytes further on, it prefetches the first `quarters`. */
OM_INLINE void om_turn_rows_of(real *tile, ptrdiff_t pitch, char *array, ptrdiff_t rows, int length,
                               int quarters, int outward) {
    enum { SPAN_BYTES = OM_SPAN * sizeof(real) };
    const int is_quicker_in_reverse = OM_SPAN % length == 0, is_three = length == 3 && OM_SPAN > 4;
    const int rounds = is_three ? 1 : __builtin_ctz(is_quicker_in_reverse ? length : OM_SPAN);
    for (ptrdiff_t next = 0; next < rows; next += OM_LANES) {
        const ptrdiff_t row = om_least(next, rows - OM_LANES);
        char *const first = array + row * length * sizeof(real);
        char *const second = first + length * SPAN_BYTES;
        vec lines[OM_LONGEST_PACKED_ROW], mixed[OM_LONGEST_PACKED_ROW];
        const ptrdiff_t ahead = OM_FETCH_DISTANCE + row * length * sizeof(real) / 4 * quarters;
        if (quarters) om_fetch_for_copy(array + ahead, length * sizeof(vec));
        OM_EACH(k, length) {
            if (outward) lines[k] = om_load(tile + row + k * pitch);
            else lines[k] = OM_LOAD_SPANS(first + k * SPAN_BYTES, second + k * SPAN_BYTES);
        }
        OM_EACH(round, rounds) {
            if (is_three) om_turn_three(mixed, lines, outward);
            else if (outward != is_quicker_in_reverse) om_unzip(mixed, lines, length);
            else om_zip(mixed, lines, length);
            OM_EACH(k, length) lines[k] = mixed[k];
        }
        OM_EACH(k, length) {
            if (outward) OM_STORE_SPANS(first + k * SPAN_BYTES, second + k * SPAN_BYTES, lines[k]);
            else om_store(tile + row + k * pitch, lines[k]);
        }
    }
}

/* Needs at least OM_LANES rows, of 2 to OM_LONGEST_PACKED_ROW elements. */
OM_INLINE void om_turn_rows(real *tile, ptrdiff_t pitch, char *array, ptrdiff_t rows, int length,
                            int quarters, int outward) {
#define OM_LENGTH(n) \
    if (n <= OM_LONGEST_PACKED_ROW && length == n) \
        om_turn_rows_of(tile, pitch, array, rows, n, quarters, outward);
    OM_LENGTH(2) OM_LENGTH(3) OM_LENGTH(4) OM_LENGTH(5) OM_LENGTH(6)
    OM_LENGTH(7) OM_LENGTH(8) OM_LENGTH(9) OM_LENGTH(10) OM_LENGTH(11)
    OM_LENGTH(12) OM_LENGTH(13) OM_LENGTH(14) OM_LENGTH(15) OM_LENGTH(16)
}

#else
enum { OM_LONGEST_PACKED_ROW = 0 };
OM_INLINE void om_turn_rows(real *tile, ptrdiff_t pitch, char *array, ptrdiff_t rows, int length,
                            int quarters, int outward) {}
#endif

OM_OUTLINE void om_gather_packed(real *tile, ptrdiff_t pitch, char *array, ptrdiff_t rows, int length,
                                 int quarters) {
    om_turn_rows(tile, pitch, array, rows, length, quarters, 0);
}

OM_OUTLINE void om_scatter_packed(real *tile, ptrdiff_t pitch, char *array, ptrdiff_t rows, int length,
                                  int quarters) {
    om_turn_rows(tile, pitch, array, rows, length, quarters, 1);
}

#endif
