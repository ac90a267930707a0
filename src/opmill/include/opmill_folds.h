/* Combining partial results: of blocks, of ways and of lanes. */
#ifndef OPMILL_FOLDS_H
#define OPMILL_FOLDS_H

#include <stddef.h>

#include "opmill_shuffle.h"
#include "opmill_simd.h"

/* Only kernels know of counts and of the largest size: to the runtime, a sum and a maximum. */
enum { OM_COUNT = '#', OM_MAX_ABS = '|', OM_SUM = '+', OM_PROD = '*', OM_MAX = '>', OM_MIN = '<' };

OM_INLINE vec om_identity(char kind) {
    const int is_max = kind == OM_MAX || kind == OM_MAX_ABS;
    return om_splat(kind == OM_PROD ? 1 : is_max ? -INFINITY : kind == OM_MIN ? INFINITY : 0);
}

OM_INLINE vec om_combine(char kind, vec so_far, vec x) {
    if (kind == OM_SUM) return so_far + x;
    if (kind == OM_MAX) return om_maximum(so_far, x);
    if (kind == OM_MAX_ABS) return om_maximum_of_sizes(so_far, x);
    return kind == OM_MIN ? om_minimum(so_far, x) : so_far * x;
}

/* A sum carries its rounding error over to the next block, so that its error stays flat. */
OM_INLINE void om_merge(real *sum, ptrdiff_t carry_offset, char kind, vec partial) {
    vec before = om_load(sum);
    if (kind == OM_SUM) partial += om_load(sum + carry_offset);
    vec after = om_combine(kind, before, partial);
    if (kind == OM_SUM)
        om_store(sum + carry_offset, om_keep(om_isfinite(after), partial - (after - before)));
    om_store(sum, after);
}

/* What the merged blocks come to with the last one. */
OM_INLINE vec om_conclude(const real *sum, ptrdiff_t carry_offset, char kind, vec partial) {
    return om_combine(kind, om_load(sum), kind == OM_SUM ? partial + om_load(sum + carry_offset) : partial);
}

#if OPMILL_BITS == 0

OM_INLINE vec om_interleave_ways(char kind, vec *partials, int ways) { return partials[0]; }
OM_INLINE vec om_combine_lanes(char kind, vec x, int nearest, int span) { return x; }
OM_INLINE real om_lane(vec x, int lane) { return x; }

#else

/* One vector, in which lane n holds a partial result of way n % ways. Needs ways <= OM_LANES. */
OM_INLINE vec om_interleave_ways(char kind, vec *partials, int ways) {
    OM_EACH(round, __builtin_ctz(ways)) OM_EACH(pair, ways >> (round + 1)) {
        const int distance = 1 << round;
        vec a = partials[2 * pair], b = partials[2 * pair + 1];
        if (distance == 1 && OPMILL_BITS == 32) { /* AVX2 has no one shuffle for the other form */
            partials[pair] = om_combine(kind, OM_ZIP(a, b, 0), OM_ZIP(a, b, 1));
            continue;
        }
#ifdef OM_MOVES_HALVES
        if (distance == OM_SQUARE) {
            partials[pair] = om_combine(kind, om_low_halves(a, b), om_high_halves(a, b));
            continue;
        }
#endif
        partials[pair] = om_combine(
            kind, OM_SHUFFLE(a, b, lane + (lane >> round & 1) * COUNT),
            OM_SHUFFLE(a, b, (lane ^ distance) + (lane >> round & 1) * COUNT));
    }
    return partials[0];
}

/* The lanes that lie `distance` further on. Only the low half is sure to get them. */
OM_INLINE vec om_partners(vec x, int distance) {
#ifdef OM_MOVES_HALVES
    if (distance == OM_SQUARE) return om_high_half(x);
#endif
    return OM_SHUFFLE(x, x, lane ^ distance);
}

/* Into the first `nearest` lanes, combine those of the first `span` that lie a multiple of that on. */
OM_INLINE vec om_combine_lanes(char kind, vec x, int nearest, int span) {
    OM_EACH(round, __builtin_ctz(span) - __builtin_ctz(nearest))
        x = om_combine(kind, x, om_partners(x, nearest << round));
    return x;
}

OM_INLINE real om_lane(vec x, int lane) { return x[lane]; }

#endif
#endif
