/* x ** y for a y that all lanes share. If it is a small multiple of 1/2, a few products, a root and
 * a quotient, all in twice the precision, take the place of the logarithm and the exponential. */
#ifndef OPMILL_SHORT_POWER_H
#define OPMILL_SHORT_POWER_H

#include "opmill_power.h"

#define OM_LARGEST_SHORT 8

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

/* size ** (halves / 2), for halves > 0. */
OM_INLINE om_pair om_multiplied_power(vec size, int halves) {
    om_pair power = halves % 2 ? om_root_pair(size) : (om_pair){size, om_splat(0)};
    for (int left = (halves - 1) / 2; left > 0; left--) power = om_pair_times(power, size);
    return power;
}

/* x * 2 ** n, for a whole n and an x near 1. Two factors reach overflow and underflow alike. */
OM_INLINE vec om_shifted_by_octaves(vec x, vec n) {
    const vec rounder = om_splat(1.5 * OM_WHOLE + OM_BIAS);
    n = om_within(n, -1.5 * (OM_BIAS + 1), 1.5 * (OM_BIAS + 1));
    const vec first = om_muladd(n, om_splat(0.5), rounder), second = (n - (first - rounder)) + rounder;
    return x * (vec)((om_bits)first << OM_FRACTION_BITS) * (vec)((om_bits)second << OM_FRACTION_BITS);
}

OM_OUTLINE vec om_short_power(vec x, vec y, int halves) {
    const int inverts = y[0] < 0;
    const vec size = om_abs(x), zero = om_splat(0);
    const mask is_normal = om_greater_equal(halves % 2 ? x : size, om_splat(OM_TINY)) & om_isfinite(x);

    /* size = m * 2 ** n, where n is even and m is from 1/2 to 2. */
    const om_bits even = (om_bits)size >> (OM_FRACTION_BITS + 1) << 1;
    const vec n = (vec)(even | om_bits_of(OM_WHOLE)) - om_splat(OM_WHOLE + OM_BIAS - 1);
    const vec m = (vec)((om_bits)size - (even << OM_FRACTION_BITS) + om_bits_of(0.5));
    const om_pair power = om_multiplied_power(m, halves);
    const vec of_m = inverts ? om_reciprocal_of_pair(power) : power.high + power.low;
    vec result = om_shifted_by_octaves(of_m, om_keep(is_normal, n * y));

    mask serves = is_normal | om_isnan(x);
    if (!inverts) serves |= om_equal(x, zero);
    result = om_where(is_normal, result, size);
    if (halves % 4 == 2) result = om_or_bits(result, om_sign_bit(x));
    return om_any(~serves) ? om_where(serves, result, om_general_power(x, y)) : result;
}

/* A root is correctly rounded as it is. */
OM_INLINE vec om_shared_power(vec x, vec y) {
    const real halves = 2 * om_at_most(om_abs(y), OM_LARGEST_SHORT + 0.25)[0];
    const int is_short = halves >= 1 && halves == (int)halves && y[0] != (real)0.5;
    return is_short ? om_short_power(x, y, (int)halves) : om_general_power(x, y);
}

#endif
