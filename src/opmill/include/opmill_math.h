/* The maths functions of kernels: vec om_<name>(vec), under NumPy's and SciPy's names.
 *
 * Each raises the overflow flag if and only if a finite argument's result overflows: the runtime
 * relies on it. om_exp_nonpositive needs x <= 0, om_expm1_small |x| <= 1/2, om_log1p_unit
 * 0 <= x <= 1, om_log_of_normal x >= OM_TINY and om_erfcx_of_size x >= 0; all pass on a NaN.
 */
#ifndef OPMILL_MATH_H
#define OPMILL_MATH_H

#include "opmill_scalar.h"
#include "opmill_simd.h"

#if OPMILL_BITS == 0
#define OM_LANE_BY_LANE(name, function) \
    OM_INLINE vec om_##name(vec x) { return function(x); }
#else
#define OM_LANE_BY_LANE(name, function)             \
    OM_OUTLINE vec om_##name(vec x) {               \
        real lanes[OM_LANES];                       \
        om_store(lanes, x);                         \
        for (int lane = 0; lane < OM_LANES; lane++) \
            lanes[lane] = function(lanes[lane]);    \
        return om_load(lanes);                      \
    }
#endif

/* tan serves float32 too, as glibc's tanf can be off by more than a last place. */
#if OPMILL_BITS == 0
OM_LANE_BY_LANE(sin, sinl)
OM_LANE_BY_LANE(cos, cosl)
OM_LANE_BY_LANE(tan, tanl)
#elif OM_FUSED
OM_LANE_BY_LANE(far_sin, OM_BY_PRECISION(sinf, sin))
OM_LANE_BY_LANE(far_cos, OM_BY_PRECISION(cosf, cos))
OM_LANE_BY_LANE(far_tan, tan)
#include "opmill_sine.h"
#else
OM_LANE_BY_LANE(sin, OM_BY_PRECISION(sinf, sin))
OM_LANE_BY_LANE(cos, OM_BY_PRECISION(cosf, cos))
OM_LANE_BY_LANE(tan, tan)
#endif

OM_LANE_BY_LANE(tetragamma, om_scalar_tetragamma)
OM_LANE_BY_LANE(pentagamma, om_scalar_pentagamma)

#if OPMILL_BITS == 0
OM_LANE_BY_LANE(floor, floorl)
OM_LANE_BY_LANE(ceil, ceill)
OM_LANE_BY_LANE(exp, expl)
OM_LANE_BY_LANE(exp_nonpositive, expl)
OM_LANE_BY_LANE(expm1, expm1l)
OM_LANE_BY_LANE(expm1_small, expm1l)
OM_LANE_BY_LANE(arcsin, asinl)
OM_LANE_BY_LANE(arccos, acosl)
OM_LANE_BY_LANE(arctan, atanl)
OM_LANE_BY_LANE(sinh, sinhl)
OM_LANE_BY_LANE(cosh, coshl)
OM_LANE_BY_LANE(tanh, tanhl)
OM_LANE_BY_LANE(arcsinh, asinhl)
OM_LANE_BY_LANE(arccosh, acoshl)
OM_LANE_BY_LANE(arctanh, atanhl)
OM_LANE_BY_LANE(log, logl)
OM_LANE_BY_LANE(log_of_normal, logl)
OM_LANE_BY_LANE(log1p, log1pl)
OM_LANE_BY_LANE(log1p_unit, log1pl)
OM_LANE_BY_LANE(erf, erfl)
OM_LANE_BY_LANE(erfc, erfcl)
OM_LANE_BY_LANE(erfcx, om_scalar_erfcx)
OM_LANE_BY_LANE(erfcx_of_size, om_scalar_erfcx)
OM_LANE_BY_LANE(lgamma, om_scalar_lgamma)
OM_LANE_BY_LANE(digamma, om_scalar_digamma)
OM_LANE_BY_LANE(trigamma, om_scalar_trigamma)
OM_INLINE vec om_ndtr(vec x) { return erfcl(-x * sqrtl(0.5L)) / 2; }
OM_INLINE vec om_power(vec x, vec y) { return powl(x, y); }
OM_INLINE vec om_power_of_steady(vec x, vec y) { return powl(x, y); }
OM_INLINE vec om_shared_power(vec x, vec y) { return powl(x, y); }
#else
OM_LANE_BY_LANE(reflected_lgamma, om_scalar_lgamma)
OM_LANE_BY_LANE(reflected_digamma, om_scalar_digamma)
OM_LANE_BY_LANE(reflected_trigamma, om_scalar_trigamma)
#include "opmill_arc.h"
#include "opmill_erf.h"
#include "opmill_exp.h"
#include "opmill_gamma.h"
#include "opmill_hyperbolic.h"
#include "opmill_log.h"
#include "opmill_powers.h"
#endif

/* x ** y follows from x ** (y + 1), unless that is out of range or a root is more exact. */
OM_INLINE mask om_quotient_serves(vec y, vec above) {
    const mask is_normal = om_logical_and(om_greater_equal(om_abs(above), om_splat(OM_TINY)), om_isfinite(above));
    return om_logical_and(is_normal, om_not_equal(y, om_splat(0.5)));
}

OM_INLINE vec om_power_as_quotient(vec x, vec y, vec above) {
    const mask serves = om_quotient_serves(y, above);
    const vec quotient = above / x;
    return om_any(om_logical_not(serves)) ? om_where(serves, quotient, om_shared_power(x, y)) : quotient;
}

/* For an exponent that is the same in every lane and step. Such an option is most often 1 or 2, and
 * each derivative lowers it by 1. Every shortcut is correctly rounded.
 * The compiler may work one out before its test, so they are masked, lest they overflow. */
OM_INLINE vec om_steady_power(vec x, vec y, const vec *above) {
    const mask squares = om_equal(y, om_splat(2)), inverts = om_equal(y, om_splat(-1));
    if (om_any(squares)) return x * om_keep(squares, x);
    if (om_any(om_equal(y, om_splat(1)))) return x;
    if (om_any(om_equal(y, om_splat(0)))) return om_splat(1);
    if (om_any(inverts)) return om_splat(1) / om_where(inverts, x, om_splat(1));
    return above ? om_power_as_quotient(x, y, *above) : om_shared_power(x, y);
}

OM_INLINE vec om_power_by_steady(vec x, vec y) { return om_steady_power(x, y, 0); }
OM_INLINE vec om_power_below(vec x, vec y, vec above) { return om_steady_power(x, y, &above); }

#endif
