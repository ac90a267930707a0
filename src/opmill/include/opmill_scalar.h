/* The special functions that libm lacks, one number at a time. */
#ifndef OPMILL_SCALAR_H
#define OPMILL_SCALAR_H

#include "opmill_coefficients.h"
#include "opmill_simd.h"

#if OPMILL_BITS == 0
typedef long double om_wide;
#define OM_WIDE(name) name##l
#define OM_LGAMMA_R lgammal_r
#else
typedef double om_wide;
#define OM_WIDE(name) name
#define OM_LGAMMA_R lgamma_r
#endif

#define OM_WIDE_PI ((om_wide)OM_LONG_PI)
static const om_wide OM_DIGAMMA_SERIES[] = {OM_BERNOULLI_TERMS};

/* From here on, the asymptotic series are accurate to about 60 bits. */
#define OM_ASYMPTOTIC 12

/* Strict ISO modes hide this declaration. */
om_wide OM_LGAMMA_R(om_wide x, int *sign);

/* SciPy gives -inf at -inf. */
OM_OUTLINE om_wide om_scalar_lgamma(om_wide x) {
    int sign;
    return isinf(x) ? x : OM_LGAMMA_R(x, &sign);
}

/* pi * cot(pi * x), reduced exactly so that its poles and zeros stay sharp. */
OM_OUTLINE om_wide om_scalar_cotangent(om_wide x) {
    om_wide rest = x - OM_WIDE(round)(x);
    if (OM_WIDE(fabs)(rest) < 0.25) return OM_WIDE_PI / OM_WIDE(tan)(OM_WIDE_PI * rest);
    om_wide to_zero = OM_WIDE(copysign)(0.5, rest) - rest;
    return OM_WIDE_PI * OM_WIDE(tan)(OM_WIDE_PI * to_zero);
}

OM_INLINE om_wide om_digamma_large(om_wide x) {
    om_wide u = 1 / x, series = 0;
    for (int k = OM_BERNOULLI_COUNT; k > 0; k--)
        series = (series + OM_DIGAMMA_SERIES[k - 1]) * (u * u);
    return OM_WIDE(log)(x) - (u / 2 + series);
}

/* digamma(x) - digamma(root), with x - root factored out of every term, so that none cancels. */
OM_INLINE om_wide om_digamma_small(om_wide x) {
    const om_wide root = (om_wide)OM_DIGAMMA_ROOT_HIGH + OM_DIGAMMA_ROOT_LOW;
    om_wide distance = (x - OM_DIGAMMA_ROOT_HIGH) - OM_DIGAMMA_ROOT_LOW;
    om_wide u = 1 / (x + OM_ASYMPTOTIC), v = 1 / (root + OM_ASYMPTOTIC);

    om_wide series = 0, divided_difference = 0;
    for (int k = OM_BERNOULLI_COUNT; k > 0; k--) {
        series += OM_DIGAMMA_SERIES[k - 1];
        divided_difference = divided_difference * (u * u) + series;
        series *= v * v;
    }
    om_wide slope = u * v * (0.5 + (u + v) * divided_difference);
    for (int k = OM_ASYMPTOTIC - 1; k > 0; k--) slope += 1 / ((x + k) * (root + k));
    return (distance * slope + OM_WIDE(log1p)(distance * v)) + distance / root / x;
}

OM_OUTLINE om_wide om_scalar_digamma(om_wide x) {
    if (x == 0) return -1 / x;
    if (x > 0) return x < OM_ASYMPTOTIC ? om_digamma_small(x) : om_digamma_large(x);
    if (isnan(x) || x == OM_WIDE(floor)(x)) return NAN;
    return om_scalar_digamma(1 - x) - om_scalar_cotangent(x);
}

OM_INLINE om_wide om_whole_power(om_wide x, int exponent) {
    om_wide product = x;
    while (--exponent) product *= x;
    return product;
}

/* The sum of (x + k) ** -s over k = 0, 1, 2..., for x > 0 and s > 1. */
OM_OUTLINE om_wide om_hurwitz_zeta(int s, om_wide x) {
    int steps = x < OM_ASYMPTOTIC ? OM_ASYMPTOTIC - (int)x : 0;
    om_wide u = 1 / (x + steps), series = 0;
    for (int k = OM_BERNOULLI_COUNT; k > 0; k--) {
        om_wide binomial = 1;
        for (int i = 0; i < s - 1; i++) binomial = binomial * (2 * k + i) / (i + 1);
        series = (series + binomial * OM_DIGAMMA_SERIES[k - 1]) * (u * u);
    }
    om_wide sum = om_whole_power(u, s - 1) * ((om_wide)1 / (s - 1) + (u / 2 + series));
    while (steps--) sum += om_whole_power(1 / (x + steps), s);
    return sum;
}

/* Orders 1 to 3. The poles take the limit from the right, as in SciPy. */
OM_OUTLINE om_wide om_scalar_polygamma(int order, om_wide x) {
    om_wide factor = order == 1 ? 1 : order == 2 ? -2 : 6;
    if (isnan(x)) return x;
    if (x > 0) return factor * om_hurwitz_zeta(order + 1, x);
    if (x == OM_WIDE(floor)(x)) return factor * INFINITY;

    om_wide mirrored = factor * om_hurwitz_zeta(order + 1, 1 - x);
    om_wide cotangent = om_scalar_cotangent(x);
    om_wide cosecant_squared = cotangent * cotangent + OM_WIDE_PI * OM_WIDE_PI;
    if (order == 1) return cosecant_squared - mirrored;
    if (order == 2) return mirrored - 2 * cotangent * cosecant_squared;
    return 2 * cosecant_squared * (2 * cotangent * cotangent + cosecant_squared) - mirrored;
}

OM_INLINE om_wide om_scalar_trigamma(om_wide x) { return om_scalar_polygamma(1, x); }
OM_INLINE om_wide om_scalar_tetragamma(om_wide x) { return om_scalar_polygamma(2, x); }
OM_INLINE om_wide om_scalar_pentagamma(om_wide x) { return om_scalar_polygamma(3, x); }

OM_OUTLINE long double om_scalar_erfcx(long double x) {
    if (x < -128) return expl(x * x);
    if (x < OM_ASYMPTOTIC) {
        long double head = (float)x; /* its square is exact */
        return expl(head * head) * (expl((x - head) * (x + head)) * erfcl(x));
    }
    long double fraction = x;
    for (int k = 16; k > 0; k--) fraction = x + 0.5L * k / fraction;
    return 1 / sqrtl(OM_WIDE_PI) / fraction;
}

#endif
