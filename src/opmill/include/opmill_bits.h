/* Building blocks of the vectorised functions: fields of a float, rounding, and exact arithmetic.
 *
 * Integers are only added, masked and shifted logically: SSE2 can do no more with 64-bit lanes.
 */
#ifndef OPMILL_BITS_H
#define OPMILL_BITS_H

#include "opmill_simd.h"

typedef OM_BY_PRECISION(uint32_t, uint64_t) om_bits __attribute__((vector_size(OM_BYTES)));

#define OM_FRACTION_BITS (OM_BY_PRECISION(FLT_MANT_DIG, DBL_MANT_DIG) - 1)
#define OM_BIAS (OM_BY_PRECISION(FLT_MAX_EXP, DBL_MAX_EXP) - 1)

/* Floats from here on are whole; up to twice as far, their low bits count in ones. */
#define OM_WHOLE (1 / OM_EPSILON)

OM_INLINE om_bits om_bits_of(real x) { return (om_bits)om_splat(x); }
OM_INLINE vec om_sign_bit(vec x) { return (vec)((om_bits)x & om_bits_of(-0.0)); }
OM_INLINE vec om_or_bits(vec a, vec b) { return (vec)((om_bits)a | (om_bits)b); }
OM_INLINE vec om_flip_sign(vec x, vec by) { return (vec)((om_bits)x ^ (om_bits)om_sign_bit(by)); }

/* These keep a NaN. */
#ifdef OM_NEON
OM_INLINE vec om_at_least(vec x, real low) { return OM_NEON(vmaxq, x, om_splat(low)); }
OM_INLINE vec om_at_most(vec x, real high) { return OM_NEON(vminq, x, om_splat(high)); }
#else
OM_INLINE vec om_at_least(vec x, real low) { return om_larger(om_splat(low), x); }
OM_INLINE vec om_at_most(vec x, real high) { return om_smaller(om_splat(high), x); }
#endif

OM_INLINE vec om_floor(vec x) {
    vec size = om_abs(x);
    vec shift = om_keep(om_less(size, om_splat(OM_WHOLE)), om_splat(OM_WHOLE));
    vec nearest = om_or_bits((size + shift) - shift, om_sign_bit(x));
    return nearest - om_keep(om_greater(nearest, x), om_splat(1));
}

OM_INLINE vec om_ceil(vec x) { return -om_floor(-x); }

/* A number held as an unevaluated sum, for twice the precision. */
typedef struct {
    vec high, low;
} om_pair;

/* The leading half of x's digits: the product of two such halves is exact. */
OM_INLINE vec om_head(vec x) {
    const int dropped = OM_FRACTION_BITS / 2 + 1;
    return (vec)((om_bits)x >> dropped << dropped);
}

/* Needs |large| >= |small|, or large = 0. */
OM_INLINE om_pair om_exact_sum(vec large, vec small) {
    vec sum = large + small;
    return (om_pair){sum, (large - sum) + small};
}

OM_INLINE om_pair om_exact_product(vec a, vec b) {
    vec product = a * b;
#if OM_FUSED
    return (om_pair){product, om_muladd(a, b, -product)};
#else
    vec a_head = om_head(a), a_tail = a - a_head;
    vec b_head = om_head(b), b_tail = b - b_head;
    vec error = (a_head * b_head - product) + a_head * b_tail + a_tail * b_head;
    return (om_pair){product, error + a_tail * b_tail};
#endif
}

#endif
