/* x ** y as exp(y * log(x)). exp magnifies its argument's error, so that is held in a pair. */
#ifndef OPMILL_POWER_H
#define OPMILL_POWER_H

#include "opmill_exp.h"
#include "opmill_log.h"

/* With an exponent this large, every base but 1 overflows or underflows. */
#define OM_EXPONENT_LIMIT (4096 * OM_WHOLE)

/* Its exponential rounds to 0, and so counts as an underflow. At OM_EXP_LOWEST it is exactly 0. */
#define OM_POWER_LOWEST (OM_EXP_LOWEST + 0.75 * OM_LN2)

OM_INLINE vec om_within(vec x, real low, real high) {
    return om_at_most(om_at_least(x, low), high);
}

OM_INLINE om_pair om_pair_times(om_pair a, vec b) {
    om_pair product = om_exact_product(a.high, b);
    product.low = om_muladd(a.low, b, product.low);
    return product;
}

OM_INLINE om_pair om_pair_plus(om_pair large, vec small) {
    om_pair sum = om_exact_sum(large.high, small);
    sum.low += large.low;
    return sum;
}

/* log |x| = n * log(2) + t + t ** 3 / 12 + t ** 5 * series(t ** 2), for t = f / (1 + f / 2).
 * The time is that of the longest chain of steps. So no leading part waits for a rounding error,
 * and what t itself lost is made up for at the end, by the slope. */
OM_INLINE om_pair om_log_pair(vec x) {
    const om_factors factors = om_factor(x);
    const vec f = factors.f, half = om_splat(0.5), one = om_splat(1);
    const vec t = f / om_muladd(f, half, one);
    const om_pair back = om_exact_product(t, f * half);
    const vec lost = (((f - t) - back.high) - back.low) / om_muladd(t, half, one);

    const om_pair square = om_exact_product(t, t), cube = om_pair_times(square, t);
    const om_pair cubic = om_pair_times(cube, om_splat(OM_TWELFTH_HIGH));
    const vec z = square.high, rest = om_muladd(z, om_power_series(z), om_splat(OM_TWELFTH_LOW));

    om_pair sum = om_pair_plus(om_exact_sum(factors.n * om_splat(OM_LN2_HIGH), t), cubic.high);
    sum.low += om_muladd(cube.low, rest, cubic.low + lost);
    return om_pair_plus(sum, om_muladd(cube.high, rest, factors.n * om_splat(OM_LN2_LOW)));
}

/* Nearly all of its error is the last rounding, so that exact powers such as 3 ** 2 stay exact. */
OM_INLINE vec om_exp_pair(om_pair x) {
    vec high = om_within(x.high, OM_POWER_LOWEST, OM_EXP_HIGHEST + OM_LN2 / 4);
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

/* |x| ** y, for an x that is finite and not 0, and a y within the limit. If y is 0, x may be any. */
OM_INLINE vec om_power_of_size(vec x, vec y) { return om_exp_pair(om_pair_times(om_log_pair(x), y)); }

OM_INLINE vec om_any_power(vec x, vec y) {
    mask ordinary = om_isfinite(x) & om_isfinite(y) & om_not_equal(x, om_splat(0));
    mask whole = om_is_whole(y);
    mask undefined = ordinary & om_less(x, om_splat(0)) & ~whole;
    vec exponent = om_within(om_keep(ordinary & ~undefined, y), -OM_EXPONENT_LIMIT, OM_EXPONENT_LIMIT);
    vec result = om_where(ordinary, om_power_of_size(x, exponent), om_power_limit(x, y));
    mask odd = whole & ~om_is_whole(y * om_splat(0.5));
    return om_or_nan(undefined, om_or_bits(result, om_keep(odd, om_sign_bit(x))));
}

/* For y = 1 or 2. */
OM_INLINE vec om_small_power(vec x, mask squares) { return x * om_where(squares, x, om_splat(1)); }

OM_INLINE mask om_is_root(vec x, vec y) {
    return om_equal(y, om_splat(0.5)) & om_greater_equal(x, om_splat(0));
}

/* The commonest exponents take one correctly rounded operation, whatever the other lanes hold. */
OM_OUTLINE vec om_mixed_power(vec x, vec y) {
    const mask squares = om_equal(y, om_splat(2)), is_small = squares | om_equal(y, om_splat(1));
    const mask is_root = om_is_root(x, y), inverts = om_equal(y, om_splat(-1));
    const mask is_other = ~(is_small | is_root | inverts | om_equal(y, om_splat(0)));
    vec result = om_splat(1);
    if (om_any(is_other)) result = om_any_power(x, om_keep(is_other, y));
    if (om_any(is_small)) result = om_where(is_small, om_small_power(x, squares), result);
    if (om_any(inverts)) result = om_where(inverts, om_splat(1) / om_where(inverts, x, om_splat(1)), result);
    return om_any(is_root) ? om_where(is_root, om_sqrt(om_abs(x)), result) : result;
}

/* The first test serves for 2, 1, 0.5 and 0. It also holds for inf and the other powers of two. */
OM_INLINE mask om_may_be_common(vec y) {
    return om_equal(y, (vec)((om_bits)y & om_bits_of(INFINITY))) | om_equal(y, om_splat(-1));
}

/* Most vectors hold no special case but a base of 0, and are spared sorting them out. */
OM_OUTLINE vec om_general_power(vec x, vec y) {
    if (om_any(om_may_be_common(y)))
        return om_any(~om_is_root(x, y)) ? om_mixed_power(x, y) : om_sqrt(om_abs(x));
    const vec zero = om_splat(0);
    const mask is_positive = om_greater(x, zero);
    const mask may_be_zero = om_greater(om_copysign(om_splat(1), x), zero) & om_greater(y, zero);
    const mask is_in_range =
        om_less(x, om_splat(INFINITY)) & om_less(om_abs(y), om_splat(OM_EXPONENT_LIMIT));
    if (om_any(~((is_positive | may_be_zero) & is_in_range))) return om_mixed_power(x, y);
    return om_keep(is_positive, om_power_of_size(x, om_keep(is_positive, y)));
}

/* For a base that is the same in every lane and step, whose logarithm the compiler takes once. */
OM_INLINE vec om_power_of_steady(vec x, vec y) {
    const mask serves = om_greater(x, om_splat(0)) & om_less(x, om_splat(INFINITY)) &
                        om_less(om_abs(y), om_splat(OM_EXPONENT_LIMIT));
    const vec result = om_power_of_size(x, om_keep(serves, y));
    return __builtin_expect(om_any(~serves), 0) ? om_where(serves, result, om_general_power(x, y)) : result;
}

OM_INLINE vec om_power(vec x, vec y) {
    const mask squares = om_equal(y, om_splat(2));
    return om_any(~squares & om_not_equal(y, om_splat(1))) ? om_general_power(x, y) : om_small_power(x, squares);
}

#endif
