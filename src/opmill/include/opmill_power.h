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

OM_OUTLINE vec om_any_power(vec x, vec y) {
    mask ordinary = om_isfinite(x) & om_isfinite(y) & om_not_equal(x, om_splat(0));
    mask whole = om_is_whole(y);
    mask undefined = ordinary & om_less(x, om_splat(0)) & ~whole;
    vec exponent = om_within(om_keep(ordinary & ~undefined, y), -OM_EXPONENT_LIMIT, OM_EXPONENT_LIMIT);
    vec result = om_where(ordinary, om_power_of_size(x, exponent), om_power_limit(x, y));
    mask odd = whole & ~om_is_whole(y * om_splat(0.5));
    return om_or_nan(undefined, om_or_bits(result, om_keep(odd, om_sign_bit(x))));
}

#endif
