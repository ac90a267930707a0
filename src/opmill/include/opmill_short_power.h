/* x ** y for a y that all lanes share. If it is a small multiple of 1/2, a few products, a root and
 * a quotient, all in twice the precision, take the place of the logarithm and the exponential. */
#ifndef OPMILL_SHORT_POWER_H
#define OPMILL_SHORT_POWER_H

#include "opmill_power.h"

#define OM_LARGEST_SHORT 8

/* Up to this many octaves from 1, a pair's rounding errors are normal numbers. */
#define OM_PAIR_OCTAVES (OM_BIAS - 2 * OM_FRACTION_BITS - 8)

OM_INLINE om_pair om_pair_product(om_pair a, om_pair b) {
    om_pair product = om_pair_times(a, b.high);
    product.low = om_muladd(a.high, b.low, product.low);
    return product;
}

OM_INLINE om_pair om_root_pair(vec x) {
    const vec root = om_sqrt(x);
    const om_pair back = om_exact_product(root, root);
    return (om_pair){root, ((x - back.high) - back.low) / om_at_least(root + root, OM_TINY)};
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

OM_OUTLINE vec om_short_power(vec x, vec y, int halves) {
    const int inverts = y[0] < 0;
    /* A negative base has no root, and its sign bit puts it out of reach. */
    const vec octaves = om_abs(om_factor_normal(halves % 2 ? x : om_abs(x)).n) + om_splat(1);
    mask serves = om_less(octaves * om_splat(halves + 1), om_splat(2 * OM_PAIR_OCTAVES));
    if (!inverts) serves |= om_equal(x, om_splat(0));

    const om_pair power = om_multiplied_power(om_where(serves, om_abs(x), om_splat(1)), halves);
    vec result = inverts ? om_reciprocal_of_pair(power) : power.high + power.low;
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
