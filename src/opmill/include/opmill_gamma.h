/* lgamma and its first two derivatives. Each has a divisor that is a line plus a small rational
 * term, whose errors therefore count for little. The roots are factored out, so that nothing
 * cancels beside them.
 *
 * Only opmill_math.h includes this, after it has defined the three for negative arguments.
 */
#ifndef OPMILL_GAMMA_H
#define OPMILL_GAMMA_H

#include "opmill_log.h"

/* Below a half, lgamma(x) = lgamma(x + 1) - log(x). */
OM_INLINE vec om_lgamma_unless_negative(vec x) {
    const vec one = om_splat(1), half = om_splat(0.5), size = om_at_least(x, 0);
    const mask is_low = om_less(size, half), is_far = om_greater(size, om_splat(OM_STIRLING));
    const vec near = om_at_most(size, OM_STIRLING), lift = om_keep(is_low, one), z = near + lift;
    const vec roots = (near + (lift - one)) * (near + (lift - om_splat(2)));
    const vec divisor = om_muladd(z, half, om_lgamma_numerator(z) / om_lgamma_denominator(z)) + one;
    const vec quotient = om_where(is_far, one, roots) / om_where(is_far, size, divisor);
    const vec far_terms = om_muladd(
        quotient, om_stirling_series(quotient * quotient), om_splat(OM_STIRLING_CONSTANT));

    const om_factors factors = om_factor(size);
    const vec octaves = om_muladd(factors.n, om_splat(OM_LN2_HIGH), om_keep(is_far, -one));
    const vec logarithm = octaves + om_muladd(factors.n, om_splat(OM_LN2_LOW), om_log1p_reduced(factors.f));
    /* Rounding could otherwise hide an overflow, just past the last argument that has none. */
    const vec surplus = om_keep(om_greater(size, om_splat(OM_LGAMMA_HIGHEST)), size);
    return om_muladd(om_where(is_far, size - half + surplus, om_splat(0) - lift),
                     om_with_log_limits(logarithm, size), om_where(is_far, far_terms, quotient));
}

/* Below a half, digamma(x) = digamma(x + 1) - 1 / x. */
OM_INLINE vec om_digamma_unless_negative(vec x) {
    const vec one = om_splat(1), size = om_where(om_less(x, om_splat(0)), one, x), inverse = one / size;
    const mask is_low = om_less(size, om_splat(0.5)), is_far = om_greater(size, om_splat(OM_STIRLING));
    const vec near = om_at_most(size, OM_STIRLING), lift = om_keep(is_low, one), z = near + lift;
    const vec distance = (near + (lift - om_splat(OM_PSI_ROOT_HIGH))) - om_splat(OM_PSI_ROOT_LOW);
    const vec offset = om_splat(0.5) + om_digamma_numerator(z) / om_digamma_denominator(z);
    const vec quotient = distance / om_muladd(z, om_splat(0.375), offset);

    const vec u = om_keep(is_far, inverse);
    const vec gap = om_muladd(u, om_digamma_gap_series(u * u), om_splat(0.5));
    return om_where(is_far, om_muladd(-u, gap, om_log(size)), quotient - om_keep(is_low, inverse));
}

/* 1 / x ** 2 + trigamma(x + 1) */
OM_INLINE vec om_trigamma_unless_negative(vec x) {
    const vec one = om_splat(1), size = om_where(om_less(x, om_splat(0)), one, x);
    const vec near = om_at_most(size, OM_TRIGAMMA_FAR), inverse = one / size;
    const vec offset = om_splat(0.5) + om_trigamma_numerator(near) / om_trigamma_denominator(near);
    return om_muladd(inverse, inverse, one / (size + offset));
}

#define OM_WITH_REFLECTION(name)                                                                  \
    OM_OUTLINE vec om_##name(vec x) {                                                             \
        const mask is_negative = om_less(x, om_splat(0));                                         \
        const vec result = om_##name##_unless_negative(x);                                        \
        if (__builtin_expect(!om_any(is_negative), 1)) return result;                             \
        return om_where(is_negative, om_reflected_##name(x), result);                             \
    }

OM_WITH_REFLECTION(lgamma)
OM_WITH_REFLECTION(digamma)
OM_WITH_REFLECTION(trigamma)

#endif
