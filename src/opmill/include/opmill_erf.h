/* The error functions, from erfc(a) = exp(-a * a) / (1 + 2 * a - a * shortfall(a)) for a >= 0.
 *
 * The rational function `shortfall` is a small part of that divisor, which damps its errors.
 */
#ifndef OPMILL_ERF_H
#define OPMILL_ERF_H

#include "opmill_exp.h"

/* a * b + offset, for b = a or -a and an offset that nearly cancels the unrounded product. */
OM_INLINE vec om_rest_of_square(vec a, vec b, vec offset) {
#if OM_FUSED
    return om_muladd(a, b, offset);
#else
    vec a_head = om_head(a), b_head = om_head(b);
    return (a_head * b_head + offset) + (a - a_head) * (b + b_head);
#endif
}

/* exp(a * b) * 2 ** lift / divisor, for b = a or -a. Dividing first shortens the chain. */
OM_INLINE vec om_exp_of_square(vec a, vec b, int lift, vec divisor) {
    om_octave octave = om_nearest_octave(a * b, lift);
    vec rest = om_rest_of_square(a, b, octave.n * om_splat(-OM_LN2_HIGH));
    vec reduced = om_expm1_reduced(om_muladd(octave.n, om_splat(-OM_LN2_LOW), rest));
    vec scale = octave.power / divisor;
    return om_muladd(reduced, scale, scale);
}

OM_INLINE vec om_erfc(vec x) {
    const real lift = 1 / OM_UNLIFT;
    vec a = om_at_most(om_abs(x), OM_ERFC_HIGHEST);
    vec shortfall = om_lifted_erfc_numerator(a) / om_lifted_erfc_denominator(a);
    vec divisor = om_muladd(a, om_splat(2 * lift), om_muladd(-a, shortfall, om_splat(lift)));
    vec tail = om_exp_of_square(a, -a, OM_LIFT, divisor);
    return om_where(om_less(x, om_splat(0)), om_splat(2) - tail, tail);
}

OM_INLINE vec om_erf(vec x) {
    vec size = om_abs(x);
    vec small = om_at_most(size, 1);
    vec near = om_muladd(small, om_erf_series(small * small), small);
    vec beyond = om_at_most(size, OM_ERF_HIGHEST) - om_splat(1);
    vec fall = om_exp_nonpositive(beyond * om_log_erfc_series(beyond));
    vec far = om_muladd(fall, om_splat(-OM_ERFC_OF_ONE), om_splat(1));
    return om_or_bits(om_where(om_less(size, om_splat(1)), near, far), om_sign_bit(x));
}

/* The normal distribution function, with one division. Its square is exact, which that of
 * erfc(-x * sqrt(0.5)) would not be, so it is the more accurate of the two in the tail.
 * The bell is a little narrower than exp(-x * x / 2), so that it halves at exact steps. */
OM_INLINE vec om_ndtr(vec x) {
    const real step = 2 * OM_LN2_HIGH;
    vec a = om_at_most(om_abs(x), OM_NDTR_HIGHEST);
    om_octave octave = om_nearest_octave_at_rate(a * a, -1 / step, OM_LIFT);
    vec bell = om_unlifted_bell_series(om_rest_of_square(a, a, octave.n * om_splat(step)));
    vec factor = om_normal_tail_numerator(a) * om_or_bits(octave.power, om_sign_bit(x));
    vec limit = (vec)(~((om_ints)x >> (OPMILL_BITS - 1)) & (om_ints)om_splat(1)); /* 0 or 1 */
    return om_muladd(-bell, factor / om_normal_tail_denominator(a), limit);
}

/* The divisor is halved so that it cannot overflow. */
OM_INLINE vec om_erfcx_of_size(vec size) {
    vec a = om_at_most(size, OM_ERFCX_FAR);
    vec shortfall = om_erfcx_numerator(a) / om_erfcx_denominator(a);
    vec near = om_muladd(a * om_splat(-0.5), shortfall, om_splat(0.5)) + a;
    mask is_far = om_greater(size, om_splat(OM_ERFCX_FAR));
    return om_where(is_far, om_splat(OM_RSQRT_PI), om_splat(0.5)) / om_where(is_far, size, near);
}

/* erfcx(-a) = 2 * exp(a * a) - erfcx(a). */
OM_OUTLINE vec om_erfcx(vec x) {
    vec mirrored = om_erfcx_of_size(om_abs(x));
    mask negative = om_less(x, om_splat(0));
    if (!om_any(negative)) return mirrored;

    mask infinite = om_equal(x, om_splat(-INFINITY));
    vec a = om_at_least(om_keep(negative & ~infinite, x), OM_ERFCX_LOWEST);
    vec result = om_muladd(om_exp_of_square(a, a, -1, om_splat(1)), om_splat(4), -mirrored);
    return om_where(infinite, -x, om_where(negative, result, mirrored));
}

#endif
