/* arcsin, arccos and arctan, as a multiple of pi / 2 plus a small angle in twice the precision. */
#ifndef OPMILL_ARC_H
#define OPMILL_ARC_H

#include "opmill_bits.h"
#include "opmill_coefficients.h"

/* n must be 0, or a power of two that outweighs the angle. */
OM_INLINE vec om_plus_quarter_turns(om_pair angle, vec n) {
    om_pair sum = om_exact_sum(n * om_splat(OM_HALF_PI_HIGH), angle.high);
    return sum.high + (sum.low + om_muladd(n, om_splat(OM_HALF_PI_MIDDLE), angle.low));
}

OM_INLINE vec om_arctan(vec x) {
    const vec one = om_splat(1), a = om_at_most(om_abs(x), 16 * OM_WHOLE);
    mask is_past_near = om_greater(a, om_splat(OM_ARCTAN_NEAR)), is_far = om_greater(a, om_splat(2));
    vec step = om_keep(is_past_near, one), kept = om_keep(om_logical_not(is_far), a);
    vec t = (kept - step) / om_where(is_far, a, om_muladd(step, a, one)), square = t * t;
    om_pair angle = {t, t * square * om_arctan_series(square)};
    vec turns = om_where(is_far, one, step * om_splat(0.5));
    return om_or_bits(om_plus_quarter_turns(angle, turns), om_sign_bit(x));
}

OM_INLINE mask om_is_steep(vec x) { return om_greater(om_abs(x), om_splat(0.5)); }

/* Within an eighth, and finite at 0. */
OM_INLINE vec om_rough_inverse(vec x) { return (vec)(om_bits_of(1) + om_bits_of(1) - (om_bits)x); }

/* arcsin |x|, or where that is steep, arccos |x|, which is twice the arcsine of a root. */
OM_INLINE om_pair om_gentle_arc(vec x) {
    const vec a = om_at_most(om_abs(x), 2);
    const mask is_steep = om_is_steep(x);
    vec chord_square = om_line(a, 2, -2), chord = om_sqrt(chord_square);
    om_pair back = om_exact_product(chord, chord);
    vec lost = ((chord_square - back.high) - back.low) * om_rough_inverse(chord + chord);
    vec t = om_where(is_steep, chord, a), square = om_smaller(a * a, om_line(a, 0.5, -0.5));
    return (om_pair){t, om_muladd(t * square, om_arcsin_series(square), om_keep(is_steep, lost))};
}

OM_INLINE om_pair om_flip_pair(om_pair x, vec by) {
    return (om_pair){om_flip_sign(x.high, by), om_flip_sign(x.low, by)};
}

OM_INLINE vec om_arcsin(vec x) {
    vec turns = om_keep(om_is_steep(x), om_splat(1));
    vec size = om_plus_quarter_turns(om_flip_pair(om_gentle_arc(x), om_splat(0) - turns), turns);
    return om_or_bits(size, om_sign_bit(x));
}

OM_INLINE vec om_arccos(vec x) {
    const mask is_steep = om_is_steep(x);
    vec turns = om_splat(1) - om_keep(is_steep, om_copysign(om_splat(1), x));
    return om_plus_quarter_turns(om_flip_pair(om_gentle_arc(x), om_where(is_steep, x, -x)), turns);
}

#endif
