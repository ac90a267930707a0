/* Which way x ** y is worked out. Each lane gets the same result, whatever the others hold. */
#ifndef OPMILL_POWERS_H
#define OPMILL_POWERS_H

#include "opmill_short_power.h"

OM_INLINE mask om_is_small(vec y) { return om_equal(y, om_splat(2)) | om_equal(y, om_splat(1)); }

OM_INLINE vec om_small_power(vec x, vec y) { return x * om_where(om_equal(y, om_splat(2)), x, om_splat(1)); }

OM_INLINE vec om_reciprocal_where(mask inverts, vec x) { return om_splat(1) / om_where(inverts, x, om_splat(1)); }

/* The commonest exponents take one correctly rounded operation. */
OM_OUTLINE vec om_mixed_power(vec x, vec y) {
    const vec one = om_splat(1);
    const mask is_small = om_is_small(y), is_root = om_equal(y, om_splat(0.5)), inverts = om_equal(y, -one);
    const mask is_other = ~(is_small | is_root | inverts | om_equal(y, om_splat(0)));
    vec result = one;
    if (om_any(is_other)) {
        const mask is_extreme = om_is_extreme(om_where(om_is_whole(y), om_abs(x), x), 2 * OM_LARGEST_MIXED);
        const mask is_short = is_other & om_is_short(y, OM_LARGEST_MIXED) & ~is_extreme;
        if (om_any(is_other & ~is_short)) result = om_any_power(x, om_keep(is_other & ~is_short, y));
        if (om_any(is_short))
            result = om_where(is_short, om_mixed_short_power(om_where(is_short, x, one), om_keep(is_short, y)), result);
    }
    if (om_any(is_small)) result = om_where(is_small, om_small_power(x, y), result);
    if (om_any(inverts)) result = om_where(inverts, om_reciprocal_where(inverts, x), result);
    return om_any(is_root) ? om_where(is_root, om_root(x), result) : result;
}

/* Where some lane's exponent is short, all most often have the same. */
OM_INLINE vec om_power_with_short(vec x, vec y) {
    if (om_any(om_not_equal(y, om_splat(y[0])))) return om_mixed_power(x, y);
    const int halves = 2 * y[0];
    if (halves == -2) return om_reciprocal_where(om_less(y, om_splat(0)), x);
    return halves == 0 || halves == 2 || halves == 4 ? om_mixed_power(x, y) : om_short_power(x, y, om_mixed_power);
}

/* Most vectors hold no special case but a base of 0, and are spared sorting them out. */
OM_INLINE mask om_is_special_power(vec x, vec y) {
    const vec zero = om_splat(0);
    const mask may_be_zero = om_greater(om_copysign(om_splat(1), x), zero) & om_greater(y, zero);
    const mask is_in_range =
        om_less(x, om_splat(INFINITY)) & om_less(om_abs(y), om_splat(OM_EXPONENT_LIMIT));
    return ~((om_greater(x, zero) | may_be_zero) & is_in_range);
}

OM_INLINE vec om_ordinary_power(vec x, vec y) {
    const mask is_positive = om_greater(x, om_splat(0));
    return om_keep(is_positive, om_power_of_size(x, om_keep(is_positive, y)));
}

OM_OUTLINE vec om_general_power(vec x, vec y) {
    if (om_any(om_is_short(y, OM_LARGEST_MIXED))) return om_power_with_short(x, y);
    return om_any(om_is_special_power(x, y)) ? om_any_power(x, y) : om_ordinary_power(x, y);
}

/* For a y that all lanes share, other than 2, 1, 0 and -1. */
OM_INLINE vec om_shared_power(vec x, vec y) {
    return om_any(om_is_short(y, OM_LARGEST_SHARED)) ? om_short_power(x, y, om_scaled_power) : om_general_power(x, y);
}

/* For a base that is the same in every lane and step, whose logarithm the compiler takes once. */
OM_INLINE vec om_power_of_steady(vec x, vec y) {
    const mask serves = om_greater(x, om_splat(0)) & om_less(x, om_splat(INFINITY)) &
                        om_less(om_abs(y), om_splat(OM_EXPONENT_LIMIT));
    const vec result = om_power_of_size(x, om_keep(serves, y));
    return __builtin_expect(om_any(~serves), 0) ? om_where(serves, result, om_general_power(x, y)) : result;
}

OM_INLINE vec om_power(vec x, vec y) {
    return om_any(~om_is_small(y)) ? om_general_power(x, y) : om_small_power(x, y);
}

#endif
