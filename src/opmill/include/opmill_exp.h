/* exp and its kin, from exp(x) = 2 ** n * exp(r), where r = x - n * log(2) is at most 0.35. */
#ifndef OPMILL_EXP_H
#define OPMILL_EXP_H

#include "opmill_bits.h"
#include "opmill_coefficients.h"

/* 2 ** n may be subnormal, so it is built as 2 ** (n + OM_LIFT), and the other factor carries
 * OM_UNLIFT. At OM_EXP_LOWEST those bits spell 0: masked logits never touch a subnormal. */
#define OM_LIFT (OM_FRACTION_BITS + 1)
#define OM_UNLIFT (OM_EPSILON / 2)
#define OM_EXP_LOWEST (-(OM_BIAS + OM_LIFT) * OM_LN2)
#define OM_EXP_HIGHEST ((OM_BIAS + 1) * OM_LN2)

typedef struct {
    vec n;
    vec power; /* 2 ** (n + lift), where that is in range */
} om_octave;

OM_INLINE om_octave om_nearest_octave_at_rate(vec x, real octaves_per_unit, int lift) {
    vec rounder = om_splat(1.5 * OM_WHOLE + OM_BIAS + lift);
    vec rounded = om_muladd(x, om_splat(octaves_per_unit), rounder);
    return (om_octave){rounded - rounder, (vec)((om_bits)rounded << OM_FRACTION_BITS)};
}

OM_INLINE om_octave om_nearest_octave(vec x, int lift) {
    return om_nearest_octave_at_rate(x, OM_LOG2_E, lift);
}

OM_INLINE vec om_less_octaves(vec x, vec n) {
    vec exact = om_muladd(n, om_splat(-OM_LN2_HIGH), x);
    return om_muladd(n, om_splat(-OM_LN2_LOW), exact);
}

OM_INLINE vec om_expm1_reduced(vec r) { return om_muladd(r * r, om_expm1_series(r), r); }

OM_INLINE vec om_expm1_small(vec x) {
    return om_or_bits(om_muladd(x * x, om_expm1_small_series(x), x), om_sign_bit(x));
}

OM_INLINE vec om_exp_nonpositive(vec x) {
    x = om_at_least(x, OM_EXP_LOWEST);
    om_octave octave = om_nearest_octave(x, OM_LIFT);
    return om_unlifted_exp_series(om_less_octaves(x, octave.n)) * octave.power;
}

/* unlifted * 2 ** (n + OM_LIFT). Where x > 0 that power may not fit, so it takes two steps. */
OM_INLINE vec om_scale_by_octave(vec unlifted, om_octave octave, vec x) {
    om_bits excess = (om_bits)om_keep(om_greater(x, om_splat(0)),
                                      (vec)(om_bits_of(2 / OM_UNLIFT) - om_bits_of(1)));
    return unlifted * (vec)(om_bits_of(1) + excess) * (vec)((om_bits)octave.power - excess);
}

/* Only n is capped, not r: a large x overflows by itself, and inf passes with no flag. */
OM_INLINE vec om_exp(vec x) {
    x = om_at_least(x, OM_EXP_LOWEST);
    om_octave octave = om_nearest_octave(om_at_most(x, OM_EXP_HIGHEST), OM_LIFT);
    return om_scale_by_octave(om_unlifted_exp_series(om_less_octaves(x, octave.n)), octave, x);
}

/* Beyond this, exp(-x) is lost beside 1. */
#define OM_EXP_NEGLIGIBLE ((OM_FRACTION_BITS + 4) * OM_LN2)

/* expm1(x) / 2 ** halvings. `capped` is x, but no larger than 2 ** (n - halvings) can bear. */
OM_INLINE vec om_halved_expm1(vec x, vec capped, int halvings) {
    om_octave octave = om_nearest_octave(capped, -halvings);
    vec reduced = om_expm1_reduced(om_less_octaves(x, octave.n));
    return om_muladd(reduced, octave.power, octave.power - om_splat((real)1 / (1 << halvings)));
}

/* Works in halves, since 2 ** n may overflow where the result does not. */
OM_INLINE vec om_expm1(vec x) {
    vec bounded = om_at_least(x, -OM_EXP_NEGLIGIBLE);
    vec halved = om_halved_expm1(bounded, om_at_most(bounded, OM_EXP_HIGHEST), 1);
    return om_where(om_less(om_abs(x), om_splat(OM_EPSILON / 4)), x, halved + halved);
}

OM_INLINE vec om_tanh(vec x) {
    vec size = om_at_most(om_abs(x), OM_EXP_NEGLIGIBLE / 2);
    vec doubled = size + size;
    vec grown = om_halved_expm1(doubled, doubled, 0);
    return om_or_bits(grown / (grown + om_splat(2)), om_sign_bit(x));
}

#endif
