/* The hyperbolic functions from expm1, and their inverses from log1p. tanh is in opmill_exp.h. */
#ifndef OPMILL_HYPERBOLIC_H
#define OPMILL_HYPERBOLIC_H

#include "opmill_exp.h"
#include "opmill_log.h"

typedef struct {
    vec half;  /* expm1(a) / 2 */
    vec share; /* expm1(a) / exp(a) */
} om_growth;

/* Works in quarters, since 2 ** n may overflow where half of exp(a) does not. */
OM_INLINE om_growth om_growth_of_size(vec a) {
    vec grown = om_halved_expm1(a, om_at_most(a, OM_EXP_HIGHEST + OM_LN2), 2);
    return (om_growth){grown + grown, om_smaller(grown / (grown + om_splat(0.25)), om_splat(1))};
}

OM_INLINE vec om_sinh(vec x) {
    om_growth growth = om_growth_of_size(om_abs(x));
    vec size = om_muladd(growth.share, om_splat(0.5), growth.half);
    return om_where(om_less(om_abs(x), om_splat(OM_EPSILON)), x, om_or_bits(size, om_sign_bit(x)));
}

/* With 1 added last, it is never below 1, and its logarithm keeps all that rounding leaves. */
OM_INLINE vec om_cosh(vec x) {
    om_growth growth = om_growth_of_size(om_abs(x));
    return om_muladd(growth.half, growth.share, om_splat(1));
}

/* log1p(excess), or log(2 * size) where that is the same and the excess might have overflowed. */
OM_INLINE vec om_log1p_or_doubled(vec excess, vec size) {
    mask is_far = om_greater(size, om_splat(OM_WHOLE));
    return om_log1p(om_where(is_far, size, excess)) + om_keep(is_far, om_splat(OM_LN2));
}

OM_INLINE vec om_arcsinh(vec x) {
    vec a = om_at_most(om_abs(x), OM_WHOLE);
    vec excess = om_muladd(a, a / (om_splat(1) + om_sqrt(om_muladd(a, a, om_splat(1)))), a);
    return om_or_bits(om_log1p_or_doubled(excess, om_abs(x)), om_sign_bit(x));
}

OM_INLINE vec om_arccosh(vec x) {
    vec rise = om_at_least(om_at_most(x, OM_WHOLE), 0) - om_splat(1);
    return om_log1p_or_doubled(rise + om_sqrt(om_muladd(rise, rise, rise + rise)), x);
}

OM_INLINE vec om_arctanh(vec x) {
    vec a = om_at_most(om_abs(x), 2), doubled = a + a;
    vec excess = om_muladd(doubled, a / (om_splat(1) - a), doubled);
    return om_or_bits(om_log1p(excess) * om_splat(0.5), om_sign_bit(x));
}

#endif
