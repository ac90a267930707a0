/* x ** y for a y that is a small multiple of 1/2. A few products, a root and a quotient, all in
 * twice the precision, take the place of the logarithm and the exponential. */
#ifndef OPMILL_SHORT_POWER_H
#define OPMILL_SHORT_POWER_H

#include "opmill_power.h"

/* Where the lanes' exponents differ, every lane waits for the largest. */
enum { OM_LARGEST_SHARED = 8, OM_LARGEST_MIXED = 4 };

OM_INLINE mask om_is_short(vec y, int largest) {
    const vec size = om_abs(y), rounder = om_splat(OM_WHOLE / 2);
    return om_equal((om_at_most(size, largest) + rounder) - rounder, size);
}

/* Whether a part of its power could be out of range. */
OM_INLINE mask om_is_extreme(vec base, int halves) {
    const real root = OM_BY_PRECISION(0x1p9, 0x1p112), limit = halves > 8 ? root : root * root;
    return om_less(base, om_splat(1 / limit)) | om_greater(base, om_splat(limit));
}

OM_INLINE vec om_root(vec x) { return om_where(om_isinf(x), om_splat(INFINITY), om_abs(om_sqrt(x))); }

OM_INLINE om_pair om_root_pair(vec x) {
    const vec root = om_sqrt(x);
    const om_pair back = om_exact_product(root, root);
    return (om_pair){root, ((x - back.high) - back.low) / (root + root)};
}

OM_INLINE vec om_reciprocal_of_pair(om_pair x) {
    const vec rough = om_splat(1) / x.high;
    const om_pair back = om_pair_times(x, rough);
    return om_muladd(rough, (om_splat(1) - back.high) - back.low, rough);
}

/* size ** (halves / 2), or its reciprocal, for halves > 0. */
OM_INLINE vec om_multiplied_power(vec size, int halves, int inverts) {
    om_pair power = halves % 2 ? om_root_pair(size) : (om_pair){size, om_splat(0)};
    for (int left = (halves - 1) / 2; left > 0; left--) power = om_pair_times(power, size);
    return inverts ? om_reciprocal_of_pair(power) : power.high + power.low;
}

/* x * 2 ** n, for a whole n and an x near 1. Two factors reach overflow and underflow alike. */
OM_INLINE vec om_shifted_by_octaves(vec x, vec n) {
    const vec rounder = om_splat(1.5 * OM_WHOLE + OM_BIAS);
    n = om_within(n, -1.5 * (OM_BIAS + 1), 1.5 * (OM_BIAS + 1));
    const vec first = om_muladd(n, om_splat(0.5), rounder), second = (n - (first - rounder)) + rounder;
    return x * (vec)((om_bits)first << OM_FRACTION_BITS) * (vec)((om_bits)second << OM_FRACTION_BITS);
}

OM_INLINE vec om_signed_as_power(vec result, vec x, int halves) {
    return halves % 4 == 2 ? om_or_bits(result, om_sign_bit(x)) : result;
}

OM_OUTLINE vec om_scaled_power(vec x, vec y) {
    const int inverts = y[0] < 0, halves = 2 * om_abs(y)[0];
    const vec size = om_abs(x), zero = om_splat(0);
    const mask is_normal = om_greater_equal(halves % 2 ? x : size, om_splat(OM_TINY)) & om_isfinite(x);

    /* size = m * 2 ** n, where n is even and m is from 1/2 to 2. */
    const om_bits even = (om_bits)size >> (OM_FRACTION_BITS + 1) << 1;
    const vec n = (vec)(even | om_bits_of(OM_WHOLE)) - om_splat(OM_WHOLE + OM_BIAS - 1);
    const vec m = (vec)((om_bits)size - (even << OM_FRACTION_BITS) + om_bits_of(0.5));
    vec result = om_shifted_by_octaves(om_multiplied_power(m, halves, inverts), om_keep(is_normal, n * y));

    mask serves = is_normal | om_isnan(x);
    if (!inverts) serves |= om_equal(x, zero);
    result = om_signed_as_power(om_where(is_normal, result, size), x, halves);
    return om_any(~serves) ? om_where(serves, result, om_any_power(x, y)) : result;
}

OM_INLINE mask om_needs_scaling(vec x, int halves, int inverts) {
    const vec base = halves % 2 ? x : om_abs(x);
    const mask is_extreme = om_is_extreme(base, halves);
    return halves % 2 || inverts ? is_extreme : is_extreme & om_not_equal(base, om_splat(0));
}

OM_INLINE vec om_unscaled_power(vec x, int halves, int inverts) {
    return om_signed_as_power(om_multiplied_power(halves % 2 ? x : om_abs(x), halves, inverts), x, halves);
}

/* function(..., |halves|, halves < 0). The likeliest get code without loops and branches. */
#define OM_BY_HALVES(halves, function, ...)         \
    (halves == 6    ? function(__VA_ARGS__, 6, 0)   \
     : halves == 8  ? function(__VA_ARGS__, 8, 0)   \
     : halves == -4 ? function(__VA_ARGS__, 4, 1)   \
                    : function(__VA_ARGS__, __builtin_abs(halves), halves < 0))

typedef vec om_power_function(vec x, vec y);

OM_INLINE vec om_power_by_halves(vec x, vec y, om_power_function *of_extremes, int halves, int inverts) {
    return om_any(om_needs_scaling(x, halves, inverts)) ? of_extremes(x, y) : om_unscaled_power(x, halves, inverts);
}

/* For a y that all lanes share, other than 0. */
OM_OUTLINE vec om_short_power(vec x, vec y, om_power_function *of_extremes) {
    const int halves = 2 * y[0];
    return halves == 1 ? om_root(x) : OM_BY_HALVES(halves, om_power_by_halves, x, y, of_extremes);
}

/* The same bits, for each lane's own y and a base that is not extreme. */
OM_INLINE vec om_mixed_short_power(vec x, vec y) {
    const vec base = om_abs(x), one = om_splat(1);
    const mask is_half = ~om_is_whole(y), inverts = om_less(y, om_splat(0));
    om_pair power = {base, om_splat(0)};
    if (om_any(is_half)) {
        const om_pair root = om_root_pair(base);
        power = (om_pair){om_where(is_half, root.high, base), om_keep(is_half, root.low)};
    }
    for (int factors = 1; factors < OM_LARGEST_MIXED; factors++)
        power = om_pair_times(power, om_where(om_greater(om_abs(y), om_splat(factors)), base, one));
    vec result = power.high + power.low;
    if (om_any(inverts)) result = om_where(inverts, om_reciprocal_of_pair(power), result);
    return om_or_bits(result, om_keep(~om_is_whole(y * om_splat(0.5)), om_sign_bit(x)));
}

#endif
