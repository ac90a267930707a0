/* x ** y as exp(y * log(x)). exp magnifies its argument's error, so that is held in a pair. */
#ifndef OPMILL_POWER_H
#define OPMILL_POWER_H

#include "opmill_exp.h"
#include "opmill_log.h"

/* With an exponent this large, every base but 1 overflows or underflows. */
#define OM_EXPONENT_LIMIT (4096 * OM_WHOLE)

OM_INLINE vec om_within(vec x, real low, real high) {
    return om_at_most(om_at_least(x, low), high);
}

OM_INLINE om_pair om_pair_product(om_pair a, om_pair b) {
    om_pair product = om_exact_product(a.high, b.high);
    product.low = om_muladd(a.high, b.low, om_muladd(a.low, b.high, product.low));
    return product;
}

OM_INLINE om_pair om_pair_sum(om_pair large, om_pair small) {
    om_pair sum = om_exact_sum(large.high, small.high);
    sum.low += large.low + small.low;
    return sum;
}

/* 2 * f / (2 + f) */
OM_INLINE om_pair om_atanh_argument(vec f) {
    om_pair divisor = om_exact_sum(om_splat(1), f * om_splat(0.5));
    vec inverse = om_splat(1) / divisor.high;
    vec quotient = f * inverse;
    om_pair back = om_exact_product(quotient, divisor.high);
    vec remainder = om_muladd(-quotient, divisor.low, (f - back.high) - back.low);
    return (om_pair){quotient, remainder * inverse};
}

/* log |x| = n * log(2) + t + t ** 3 * (1 / 12 + t ** 2 * series(t ** 2)),
 * for t = 2 * f / (2 + f). */
OM_INLINE om_pair om_log_pair(vec x) {
    om_factors factors = om_factor(x);
    om_pair t = om_atanh_argument(factors.f);
    om_pair square = om_pair_product(t, t);
    vec z = square.high + square.low;
    vec rest = om_muladd(z, om_power_series(z), om_splat(OM_TWELFTH_LOW));
    om_pair series = om_exact_sum(om_splat(OM_TWELFTH_HIGH), rest);
    om_pair reduced = om_pair_sum(t, om_pair_product(om_pair_product(square, t), series));
    om_pair octaves = {factors.n * om_splat(OM_LN2_HIGH), factors.n * om_splat(OM_LN2_LOW)};
    om_pair sum = om_pair_sum(octaves, reduced);
    return om_exact_sum(sum.high, sum.low);
}

/* Nearly all of its error is the last rounding, so that exact powers such as 3 ** 2 stay exact. */
OM_INLINE vec om_exp_pair(om_pair x) {
    vec high = om_within(x.high, OM_EXP_LOWEST, OM_EXP_HIGHEST + OM_LN2 / 4);
    om_octave octave = om_nearest_octave(high, OM_LIFT);
    vec low = om_keep(om_equal(high, x.high), x.low);
    om_pair r = om_exact_sum(om_muladd(octave.n, om_splat(-OM_LN2_HIGH), high),
                             om_muladd(octave.n, om_splat(-OM_LN2_LOW), low));
    om_pair linear = om_exact_sum(om_splat(1), r.high);
    vec rest = om_muladd(r.high * r.high, om_expm1_series(r.high), linear.low + r.low);
    return om_scale_by_octave((linear.high + rest) * om_splat(OM_UNLIFT), octave, high);
}

OM_INLINE mask om_is_whole(vec x) { return om_equal(om_floor(x), x); }

/* |x| ** y where x is 0, or either is inf or NaN. */
OM_INLINE vec om_power_limit(vec x, vec y) {
    vec size = om_abs(x), zero = om_splat(0), one = om_splat(1);
    mask grows = ~(om_greater(size, one) ^ om_greater(y, zero));
    vec limit = om_where(om_equal(size, one), one, om_keep(grows, om_splat(INFINITY)));
    limit = om_or_nan(om_isnan(x) | om_isnan(y), limit);
    return om_where(om_equal(x, one) | om_equal(y, zero), one, limit);
}

/* |x| ** y where `wanted`. Other lanes give 1, and cannot overflow. */
OM_INLINE vec om_power_of_size(vec x, vec y, mask wanted) {
    vec exponent = om_within(om_keep(wanted, y), -OM_EXPONENT_LIMIT, OM_EXPONENT_LIMIT);
    om_pair logarithm = om_log_pair(x);
    om_pair product = om_exact_product(exponent, logarithm.high);
    product.low = om_muladd(exponent, logarithm.low, product.low);
    return om_exp_pair(product);
}

OM_INLINE vec om_any_power(vec x, vec y) {
    mask ordinary = om_isfinite(x) & om_isfinite(y) & om_not_equal(x, om_splat(0));
    mask whole = om_is_whole(y);
    mask undefined = ordinary & om_less(x, om_splat(0)) & ~whole;
    vec result = om_power_of_size(x, y, ordinary & ~undefined);
    if (!om_any(~ordinary | om_less(x, om_splat(0)))) return result;

    result = om_where(ordinary, result, om_power_limit(x, y));
    mask odd = whole & ~om_is_whole(y * om_splat(0.5));
    return om_or_nan(undefined, om_or_bits(result, om_keep(odd, om_sign_bit(x))));
}

/* For y = 1 or 2. */
OM_INLINE vec om_small_power(vec x, mask squares) { return x * om_where(squares, x, om_splat(1)); }

/* The commonest exponents take one correctly rounded operation, whatever the other lanes hold. */
OM_OUTLINE vec om_mixed_power(vec x, vec y) {
    const mask squares = om_equal(y, om_splat(2)), is_small = squares | om_equal(y, om_splat(1));
    const mask is_root = om_equal(y, om_splat(0.5)) & om_greater_equal(x, om_splat(0));
    const mask is_other = ~(is_small | is_root);
    vec result = om_splat(0);
    if (om_any(is_other)) result = om_any_power(x, om_keep(is_other, y));
    if (om_any(is_small)) result = om_where(is_small, om_small_power(x, squares), result);
    return om_any(is_root) ? om_where(is_root, om_sqrt(om_abs(x)), result) : result;
}

OM_INLINE vec om_power(vec x, vec y) {
    const mask squares = om_equal(y, om_splat(2));
    return om_any(~squares & om_not_equal(y, om_splat(1))) ? om_mixed_power(x, y) : om_small_power(x, squares);
}

#endif
