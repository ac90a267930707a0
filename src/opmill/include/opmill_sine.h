/* sin, cos and tan, from x = n * pi / 2 + r, with r held in twice the precision. Needs OM_FUSED.
 *
 * Only opmill_math.h includes this, after it has defined libm's three for far arguments.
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

typedef struct {
    om_pair sine, cosine; /* of r. A low part is small, but may exceed a last place. */
    om_bits quadrant;     /* n, in its low bits */
} om_reduced_angle;

OM_INLINE om_reduced_angle om_reduce_angle(vec x) {
    const vec one = om_splat(1), rounder = om_splat(1.5 * OM_WHOLE);
    vec size = om_at_most(om_abs(x), OM_SINE_FAR);
    vec rounded = om_muladd(size, om_splat(OM_TWO_OVER_PI), rounder);
    om_pair r = om_less_quarter_turns(size, rounded - rounder);

    vec square = r.high * r.high, minus_half = r.high * om_splat(-0.5);
    vec parabola = om_muladd(minus_half, r.high, one);
    vec lost = om_muladd(-r.high, r.low, om_muladd(minus_half, r.high, one - parabola));
    om_pair cosine = {parabola, om_muladd(square * square, om_cos_series(square), lost)};
    om_pair sine = {r.high, om_muladd(r.high * square, om_sin_series(square), r.low * parabola)};
    return (om_reduced_angle){sine, cosine, (om_bits)rounded};
}

OM_INLINE vec om_sign_from_bit(om_bits n, int bit) { return (vec)(n << (OPMILL_BITS - 1 - bit)); }

OM_INLINE mask om_is_odd(om_bits n) {
    return om_less(om_or_bits(om_splat(1), om_sign_from_bit(n, 0)), om_splat(0));
}

/* sin(|x| + quarter_turns * pi / 2) */
OM_INLINE vec om_turned_sine(vec x, int quarter_turns) {
    om_reduced_angle r = om_reduce_angle(x);
    om_bits quadrant = r.quadrant + quarter_turns;
    vec cosine = r.cosine.high + r.cosine.low, sine = r.sine.high + r.sine.low;
    return om_flip_sign(om_where(om_is_odd(quadrant), cosine, sine), om_sign_from_bit(quadrant, 1));
}

OM_INLINE om_pair om_pair_where(mask condition, om_pair a, om_pair b) {
    return om_exact_sum(om_where(condition, a.high, b.high), om_where(condition, a.low, b.low));
}

OM_INLINE vec om_tan_of_size(vec x) {
    om_reduced_angle r = om_reduce_angle(x);
    om_pair above = om_pair_where(om_is_odd(r.quadrant), r.cosine, r.sine);
    om_pair below = om_pair_where(om_is_odd(r.quadrant), r.sine, r.cosine);
    vec inverse = om_splat(1) / below.high, rough = above.high * inverse;
    vec rest = om_muladd(-rough, below.high, above.high) + om_muladd(-rough, below.low, above.low);
    return om_flip_sign(om_muladd(rest, inverse, rough), om_sign_from_bit(r.quadrant, 0));
}

OM_INLINE vec om_unless_far(vec near, vec (*far)(vec), vec x) {
    mask is_far = om_greater(om_abs(x), om_splat(OM_SINE_FAR));
    return __builtin_expect(om_any(is_far), 0) ? om_where(is_far, far(x), near) : near;
}

OM_INLINE vec om_sin(vec x) { return om_unless_far(om_flip_sign(om_turned_sine(x, 0), x), om_far_sin, x); }
OM_INLINE vec om_cos(vec x) { return om_unless_far(om_turned_sine(x, 1), om_far_cos, x); }
OM_INLINE vec om_tan(vec x) { return om_unless_far(om_flip_sign(om_tan_of_size(x), x), om_far_tan, x); }

#endif
