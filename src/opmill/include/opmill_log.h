/* log and its kin, from log(x) = n * log(2) + log1p(f), where x = 2 ** n * (1 + f). */
#ifndef OPMILL_LOG_H
#define OPMILL_LOG_H

#include "opmill_bits.h"
#include "opmill_coefficients.h"

/* float32 takes one polynomial in f. In float64 that would be too long, so it takes one in
 * s = f / (2 + f), by log1p(f) = 2 * atanh(s) = f - s * f + s ** 3 * series(s ** 2). */
#if OPMILL_BITS == 32
OM_INLINE vec om_log1p_reduced(vec f) { return om_muladd(f * f, om_log1p_series(f), f); }
OM_INLINE vec om_log1p_unit(vec x) { return om_muladd(x * x, om_log1p_unit_series(x), x); }
#else
OM_INLINE vec om_log1p_reduced(vec f) {
    vec s = f / (f + om_splat(2)), z = s * s;
    return om_muladd(-s, om_muladd(-z, om_atanh_series(z), f), f);
}

OM_INLINE vec om_log1p_unit(vec x) {
    vec s = x / (x + om_splat(2)), z = s * s;
    return om_muladd(-s, om_muladd(-z, om_atanh_unit_series(z), x), x);
}
#endif

typedef struct {
    vec n;
    vec f;            /* from sqrt(1/2) - 1 to sqrt(2) - 1 */
    om_bits exponent; /* n, placed in the exponent's field */
} om_factors;

/* For a positive normal x. */
OM_INLINE om_factors om_factor_normal(vec x) {
    om_bits biased = ((om_bits)x + (om_bits_of(1) - om_bits_of(OM_SQRT_HALF))) >> OM_FRACTION_BITS;
    om_bits exponent = (biased << OM_FRACTION_BITS) - om_bits_of(1);
    vec n = (vec)(biased | om_bits_of(OM_WHOLE)) - om_splat(OM_WHOLE + OM_BIAS);
    return (om_factors){n, (vec)((om_bits)x - exponent) - om_splat(1), exponent};
}

/* n and f of |x|, which may be subnormal. Both are finite whatever x is. */
OM_INLINE om_factors om_factor(vec x) {
    vec size = om_abs(x);
    mask subnormal = om_less(size, om_splat(OM_TINY));
    vec scale = om_where(subnormal, om_splat(OM_WHOLE), om_splat(1));
    om_factors factors = om_factor_normal(size * scale);
    factors.n -= om_keep(subnormal, om_splat(OM_FRACTION_BITS));
    return factors;
}

/* log(x), given its value where x is positive and finite. */
OM_INLINE vec om_with_log_limits(vec ordinary, vec x) {
#ifdef OM_BY_CLASS
    return OM_BY_CLASS(ordinary, x, X, NAN, MINUS_INFINITY, ORDINARY, X);
#else
    vec result = om_where(om_less(x, om_splat(INFINITY)), ordinary, x);
    result = om_where(om_equal(x, om_splat(0)), om_splat(-INFINITY), result);
    return om_or_nan(om_less(x, om_splat(0)), result);
#endif
}

OM_INLINE vec om_log_of_factors(vec n, vec f) {
    vec small = om_muladd(n, om_splat(OM_LN2_LOW), om_log1p_reduced(f));
    return om_muladd(n, om_splat(OM_LN2_HIGH), small);
}

OM_INLINE vec om_log(vec x) {
    om_factors factors = om_factor(x);
    return om_with_log_limits(om_log_of_factors(factors.n, factors.f), x);
}

OM_INLINE vec om_log_of_normal(vec x) {
    om_factors factors = om_factor_normal(x);
    return om_where(om_less(x, om_splat(INFINITY)), om_log_of_factors(factors.n, factors.f), x);
}

OM_INLINE vec om_log1p(vec x) {
    vec sum = x + om_splat(1);
    om_factors factors = om_factor_normal(om_abs(sum));
    vec lost = x - (sum - om_splat(1));
    /* 2 ** -n. In the top octave its bits spell -inf, and what was lost no longer counts. */
    vec inverse = om_at_least((vec)(om_bits_of(1) - factors.exponent), 0);
    vec ordinary = om_log_of_factors(factors.n, om_muladd(lost, inverse, factors.f));
    return om_or_bits(om_with_log_limits(ordinary, sum), om_sign_bit(x));
}

#endif
