/* sin and cos, from x = n * pi / 2 + r, with r held in twice the precision. Needs OM_FUSED.
 *
 * Only opmill_math.h includes this, after it has defined libm's two for far arguments.
 */
#ifndef OPMILL_SINE_H
#define OPMILL_SINE_H

#include "opmill_bits.h"
#include "opmill_coefficients.h"

/* Up to here, three parts of pi / 2 keep r accurate even beside a root. */
#define OM_SINE_FAR OM_BY_PRECISION(0x1p15f, 0x1p32)

OM_INLINE om_pair om_less_quarter_turns(vec x, vec n) {
    vec exact = om_muladd(n, om_splat(-OM_HALF_PI_HIGH), x);
    om_pair middle = om_exact_product(n, om_splat(-OM_HALF_PI_MIDDLE));
    om_pair rest = om_exact_sum(exact, middle.high); /* the first ends in coarser digits */
    return (om_pair){rest.high, rest.low + om_muladd(n, om_splat(-OM_HALF_PI_LOW), middle.low)};
}

/* sin(size + quarter_turns * pi / 2), for a size up to OM_SINE_FAR. */
OM_INLINE vec om_turned_sine(vec size, int quarter_turns) {
    const vec one = om_splat(1), rounder = om_splat(1.5 * OM_WHOLE);
    vec rounded = om_muladd(size, om_splat(OM_TWO_OVER_PI), rounder);
    om_pair r = om_less_quarter_turns(size, rounded - rounder);

    vec square = r.high * r.high, minus_half = r.high * om_splat(-0.5);
    vec parabola = om_muladd(minus_half, r.high, one);
    vec lost = om_muladd(-r.high, r.low, om_muladd(minus_half, r.high, one - parabola));
    vec cosine = parabola + om_muladd(square * square, om_cos_series(square), lost);
    vec sine = r.high + om_muladd(r.high * square, om_sin_series(square), r.low * parabola);

    om_bits quadrant = (om_bits)rounded + quarter_turns;
    mask is_odd = om_less(om_or_bits(one, (vec)(quadrant << (OPMILL_BITS - 1))), om_splat(0));
    return om_flip_sign(om_where(is_odd, cosine, sine), (vec)(quadrant << (OPMILL_BITS - 2)));
}

OM_INLINE mask om_is_far_angle(vec x) { return om_greater(om_abs(x), om_splat(OM_SINE_FAR)); }

OM_INLINE vec om_sin(vec x) {
    vec near = om_flip_sign(om_turned_sine(om_at_most(om_abs(x), OM_SINE_FAR), 0), x);
    mask is_far = om_is_far_angle(x);
    return __builtin_expect(om_any(is_far), 0) ? om_where(is_far, om_far_sin(x), near) : near;
}

OM_INLINE vec om_cos(vec x) {
    vec near = om_turned_sine(om_at_most(om_abs(x), OM_SINE_FAR), 1);
    mask is_far = om_is_far_angle(x);
    return __builtin_expect(om_any(is_far), 0) ? om_where(is_far, om_far_cos(x), near) : near;
}

#endif
