/* Written by `python -m tools.vector_maths.derive`. Do not edit.
 *
 * An error is that of the fit with its coefficients rounded, relative to the function that it
 * serves, in units of half the machine epsilon.
 */
#ifndef OPMILL_COEFFICIENTS_H
#define OPMILL_COEFFICIENTS_H

#include "opmill_simd.h"

#define OM_LONG_PI 3.14159265358979323846264338327950288L
#define OM_DIGAMMA_ROOT_HIGH (0x1.762d86356be3fp+0)
#define OM_DIGAMMA_ROOT_LOW (0x1.b86a722197829p-54)

/* B(2 * k) / (2 * k) from k = 1, of the Bernoulli numbers B. */
#define OM_BERNOULLI_COUNT 10
#define OM_BERNOULLI_TERMS \
    1.0L / 12, \
    -1.0L / 120, \
    1.0L / 252, \
    -1.0L / 240, \
    5.0L / 660, \
    -691.0L / 32760, \
    7.0L / 84, \
    -3617.0L / 8160, \
    43867.0L / 14364, \
    -174611.0L / 6600

OM_INLINE vec om_line(vec x, real constant, real slope) {
    return om_muladd(x, om_splat(slope), om_splat(constant));
}

#if OPMILL_BITS == 32

#define OM_LN2 (0x1.62e43p-1f)
#define OM_LN2_HIGH (0x1.62e4p-1f)
#define OM_LN2_LOW (0x1.7f7d1cp-20f)
#define OM_LOG2_E (0x1.715476p+0f)
#define OM_SQRT_HALF (0x1.6a09e6p-1f)
#define OM_RSQRT_PI (0x1.20dd76p-1f)
#define OM_TWO_OVER_PI (0x1.45f306p-1f)
#define OM_HALF_PI_HIGH (0x1.921fb6p+0f)
#define OM_HALF_PI_MIDDLE (-0x1.777a5cp-25f)
#define OM_HALF_PI_LOW (-0x1.ee59dap-50f)
#define OM_ARCTAN_NEAR (0x1.4p-1f)
#define OM_TWELFTH_HIGH (0x1.555556p-4f)
#define OM_TWELFTH_LOW (-0x1.555556p-29f)
#define OM_ERFC_OF_ONE (0x1.422616p-3f)
#define OM_ERF_HIGHEST (0x1.0508e6p+2f)
#define OM_ERFC_HIGHEST (0x1.476118p+3f)
#define OM_NDTR_HIGHEST (0x1.cefbf6p+3f)
#define OM_ERFCX_LOWEST (-0x1.2d6abep+3f)
#define OM_ERFCX_FAR (0x1p+13f)
#define OM_STIRLING (0x1p+3f)
#define OM_STIRLING_CONSTANT (0x1.acfe3ap-2f)
#define OM_LGAMMA_HIGHEST (0x1.895f1ap+121f)
#define OM_PSI_ROOT_HIGH (0x1.762d86p+0f)
#define OM_PSI_ROOT_LOW (0x1.ab5f2p-27f)
#define OM_TRIGAMMA_FAR (0x1p+12f)

/* exp(x) / 2 ** 24, from -0.347 to 0.347. Error 1.6. */
OM_INLINE vec om_unlifted_exp_series(vec x) {
    vec p0 = om_line(x, 0x1.573a84p-29f, 0x1.0fa814p-31f);
    p0 = om_muladd(x, p0, om_splat(0x1.555a6cp-27f));
    p0 = om_muladd(x, p0, om_splat(0x1.fffdc4p-26f));
    p0 = om_muladd(x, p0, om_splat(0x1.fffff6p-25f));
    p0 = om_muladd(x, p0, om_splat(0x1p-24f));
    return p0;
}

/* (expm1(x) - x) / x ** 2, from -0.347 to 0.347. Error 0.29. */
OM_INLINE vec om_expm1_series(vec x) {
    vec p0 = om_line(x, 0x1.122784p-7f, 0x1.6bebfep-10f);
    p0 = om_muladd(x, p0, om_splat(0x1.555674p-5f));
    p0 = om_muladd(x, p0, om_splat(0x1.5554bp-3f));
    p0 = om_muladd(x, p0, om_splat(0x1.fffffep-2f));
    return p0;
}

/* (expm1(x) - x) / x ** 2, from -0.5 to 0.5. Error 0.25. */
OM_INLINE vec om_expm1_small_series(vec x) {
    vec p0 = om_line(x, 0x1.6ee6bep-10f, 0x1.a047dp-13f);
    p0 = om_muladd(x, p0, om_splat(0x1.11132p-7f));
    p0 = om_muladd(x, p0, om_splat(0x1.555298p-5f));
    p0 = om_muladd(x, p0, om_splat(0x1.555552p-3f));
    p0 = om_muladd(x, p0, om_splat(0x1.000002p-1f));
    return p0;
}

/* (log1p(x) - x) / x ** 2, from -0.293 to 0.414. Error 0.59. */
OM_INLINE vec om_log1p_series(vec x) {
    vec p0 = om_line(x, -0x1.fffffap-2f, 0x1.5556f4p-2f);
    vec p2 = om_line(x, -0x1.00049ap-2f, 0x1.98d2c2p-3f);
    vec p4 = om_line(x, -0x1.535d2ep-3f, 0x1.318514p-3f);
    vec p6 = om_line(x, -0x1.25049cp-3f, 0x1.65c7bep-4f);
    x *= x;
    p4 = om_muladd(x, p6, p4);
    p2 = om_muladd(x, p4, p2);
    p0 = om_muladd(x, p2, p0);
    return p0;
}

/* (log1p(x) - x) / x ** 2, from 0 to 1. Error 0.74. */
OM_INLINE vec om_log1p_unit_series(vec x) {
    vec p0 = om_line(x, -0x1.ffff14p-2f, 0x1.5535dap-2f);
    vec p2 = om_line(x, -0x1.fd1322p-3f, 0x1.884454p-3f);
    vec p4 = om_line(x, -0x1.19ad9p-3f, 0x1.446c0ap-4f);
    vec p6 = om_line(x, -0x1.ec9936p-6f, 0x1.5f96f4p-8f);
    x *= x;
    p4 = om_muladd(x, p6, p4);
    p2 = om_muladd(x, p4, p2);
    p0 = om_muladd(x, p2, p0);
    return p0;
}

/* (2 * atanh(t / 2) - t - t ** 3 / 12) / t ** 5, for x = t ** 2, from 0 to 0.118. Error 0.00017. */
OM_INLINE vec om_power_series(vec x) {
    vec p0 = om_line(x, 0x1.24529ap-9f, 0x1.df9cc2p-12f);
    p0 = om_muladd(x, p0, om_splat(0x1.999ap-7f));
    return p0;
}

/* erf(a) / a - 1, for x = a ** 2, from 0 to 1. Error 0.071. */
OM_INLINE vec om_erf_series(vec x) {
    vec p0 = om_line(x, 0x1.06eba8p-3f, -0x1.81273ep-2f);
    vec p2 = om_line(x, 0x1.ce2cf8p-4f, -0x1.b7f90cp-6f);
    vec p4 = om_line(x, 0x1.5405bp-8f, -0x1.a3f6fap-11f);
    vec p6 = om_splat(0x1.496a28p-14f);
    x *= x;
    p4 = om_muladd(x, p6, p4);
    p2 = om_muladd(x, p4, p2);
    p0 = om_muladd(x, p2, p0);
    return p0;
}

/* log(erfc(1 + x) / erfc(1)) / x, as far as erf needs it, from 0 to 3.08. Error 0.031. */
OM_INLINE vec om_log_erfc_series(vec x) {
    vec p0 = om_line(x, -0x1.e10334p-10f, 0x1.89a778p-13f);
    p0 = om_muladd(x, p0, om_splat(0x1.4487p-7f));
    p0 = om_muladd(x, p0, om_splat(-0x1.540aeap-5f));
    p0 = om_muladd(x, p0, om_splat(-0x1.aface4p-1f));
    p0 = om_muladd(x, p0, om_splat(-0x1.51c9acp+1f));
    return p0;
}

/* (1 + 2 * x - 1 / erfcx(x)) / x * 2 ** 24, from 0 to 10.2. Error 0.17. */
OM_INLINE vec om_lifted_erfc_numerator(vec x) {
    vec p0 = om_line(x, 0x1.5ad4acp+20f, 0x1.e72cc2p+16f);
    p0 = om_muladd(x, p0, om_splat(0x1.7732bcp+22f));
    p0 = om_muladd(x, p0, om_splat(0x1.9c5ffap+23f));
    p0 = om_muladd(x, p0, om_splat(0x1.be4508p+23f));
    return p0;
}
OM_INLINE vec om_lifted_erfc_denominator(vec x) {
    vec p0 = om_line(x, 0x1.d457d6p-3f, 0x1.0b996p-5f);
    p0 = om_muladd(x, p0, om_splat(0x1.760d66p-1f));
    p0 = om_muladd(x, p0, om_splat(0x1.3cce64p+0f));
    p0 = om_muladd(x, p0, om_splat(0x1p+0f));
    return p0;
}

/* (1 + 2 * x - 1 / erfcx(x)) / x * 2 ** 0, from 0 to 8.15e+03. Error 0.16. */
OM_INLINE vec om_erfcx_numerator(vec x) {
    vec p0 = om_line(x, 0x1.61e55p-5f, 0x1.bd2ff6p-9f);
    p0 = om_muladd(x, p0, om_splat(0x1.cb0604p-3f));
    p0 = om_muladd(x, p0, om_splat(0x1.4c870cp-1f));
    p0 = om_muladd(x, p0, om_splat(0x1.1417ep+0f));
    p0 = om_muladd(x, p0, om_splat(0x1.be4518p-1f));
    return p0;
}
OM_INLINE vec om_erfcx_denominator(vec x) {
    vec p0 = om_line(x, 0x1.fcf18p-4f, 0x1.e91e2p-7f);
    p0 = om_muladd(x, p0, om_splat(0x1.fd0256p-2f));
    p0 = om_muladd(x, p0, om_splat(0x1.274a2ap+0f));
    p0 = om_muladd(x, p0, om_splat(0x1.8d02dp+0f));
    p0 = om_muladd(x, p0, om_splat(0x1p+0f));
    return p0;
}

/* 2 ** (-x / (2 * LN2_HIGH)) / 2 ** 24, from -0.693 to 0.693. Error 1.7. */
OM_INLINE vec om_unlifted_bell_series(vec x) {
    vec p0 = om_line(x, 0x1.573b3ep-33f, -0x1.0fa8ccp-36f);
    p0 = om_muladd(x, p0, om_splat(-0x1.555af6p-30f));
    p0 = om_muladd(x, p0, om_splat(0x1.fffe5p-28f));
    p0 = om_muladd(x, p0, om_splat(-0x1.00001ep-25f));
    p0 = om_muladd(x, p0, om_splat(0x1p-24f));
    return p0;
}

/* ndtr(-x) * 2 ** (x ** 2 / (2 * LN2_HIGH)), from 0 to 14.5. Error 0.93. */
OM_INLINE vec om_normal_tail_numerator(vec x) {
    vec p0 = om_line(x, 0x1.5e869p+7f, 0x1.a5c1bep-2f);
    p0 = om_muladd(x, p0, om_splat(0x1.4d6b4cp+10f));
    p0 = om_muladd(x, p0, om_splat(0x1.0a5e46p+12f));
    p0 = om_muladd(x, p0, om_splat(0x1.925eecp+12f));
    return p0;
}
OM_INLINE vec om_normal_tail_denominator(vec x) {
    vec p0 = x + om_splat(0x1.b8107ep+8f);
    p0 = om_muladd(x, p0, om_splat(0x1.a09b68p+11f));
    p0 = om_muladd(x, p0, om_splat(0x1.5ee038p+13f));
    p0 = om_muladd(x, p0, om_splat(0x1.25b4acp+14f));
    p0 = om_muladd(x, p0, om_splat(0x1.925eecp+13f));
    return p0;
}

/* (sin(a) - a) / a ** 3, for x = a ** 2, from 0 to 0.619. Error 0.13. */
OM_INLINE vec om_sin_series(vec x) {
    vec p0 = om_line(x, 0x1.110726p-7f, -0x1.993ce2p-13f);
    p0 = om_muladd(x, p0, om_splat(-0x1.555544p-3f));
    return p0;
}

/* (cos(a) - 1 + a ** 2 / 2) / a ** 4, for x = a ** 2, from 0 to 0.619. Error 0.0031. */
OM_INLINE vec om_cos_series(vec x) {
    vec p0 = om_line(x, -0x1.6c0c1ep-10f, 0x1.99e538p-16f);
    p0 = om_muladd(x, p0, om_splat(0x1.55554ap-5f));
    return p0;
}

/* (arcsin(a) - a) / a ** 3, for x = a ** 2, from 0 to 0.25. Error 0.018. */
OM_INLINE vec om_arcsin_series(vec x) {
    vec p0 = om_line(x, 0x1.d92034p-7f, 0x1.33558cp-5f);
    p0 = om_muladd(x, p0, om_splat(0x1.049198p-5f));
    p0 = om_muladd(x, p0, om_splat(0x1.6caed4p-5f));
    p0 = om_muladd(x, p0, om_splat(0x1.33387cp-4f));
    p0 = om_muladd(x, p0, om_splat(0x1.55554cp-3f));
    return p0;
}

/* (arctan(a) - a) / a ** 3, for x = a ** 2, from 0 to 0.391. Error 0.078. */
OM_INLINE vec om_arctan_series(vec x) {
    vec p0 = om_line(x, -0x1.200cf4p-4f, 0x1.c343b6p-6f);
    p0 = om_muladd(x, p0, om_splat(0x1.b3b4cep-4f));
    p0 = om_muladd(x, p0, om_splat(-0x1.2362fep-3f));
    p0 = om_muladd(x, p0, om_splat(0x1.99882ap-3f));
    p0 = om_muladd(x, p0, om_splat(-0x1.55552ap-2f));
    return p0;
}

/* (x - 1) * (x - 2) / lgamma(x) - 1 - x / 2, from 0.5 to 8. Error 0.23. */
OM_INLINE vec om_lgamma_numerator(vec x) {
    vec p0 = om_line(x, -0x1.9e1496p-4f, -0x1.063862p-4f);
    p0 = om_muladd(x, p0, om_splat(0x1.d5e946p+1f));
    p0 = om_muladd(x, p0, om_splat(0x1.3fc6acp+2f));
    p0 = om_muladd(x, p0, om_splat(-0x1.261a2ap+0f));
    p0 = om_muladd(x, p0, om_splat(-0x1.12006p-1f));
    return p0;
}
OM_INLINE vec om_lgamma_denominator(vec x) {
    vec p0 = om_line(x, 0x1.0ba9ep-2f, -0x1.958a02p-11f);
    p0 = om_muladd(x, p0, om_splat(0x1.27075cp+2f));
    p0 = om_muladd(x, p0, om_splat(0x1.c5ddc2p+3f));
    p0 = om_muladd(x, p0, om_splat(0x1.28eed2p+3f));
    p0 = om_muladd(x, p0, om_splat(0x1p+0f));
    return p0;
}

/* a * (what Stirling's formula leaves out of lgamma(a)), for x = 1 / a ** 2, from 0 to 0.0156. Error 0.0016. */
OM_INLINE vec om_stirling_series(vec x) {
    vec p0 = om_line(x, 0x1.55553cp-4f, -0x1.69be4cp-9f);
    return p0;
}

/* (x - root) / digamma(x) - 1 / 2 - 3 * x / 8, from 0.5 to 8. Error 0.3. */
OM_INLINE vec om_digamma_numerator(vec x) {
    vec p0 = om_line(x, -0x1.247e0ap-6f, -0x1.eee72ap-11f);
    p0 = om_muladd(x, p0, om_splat(0x1.7b41ccp-5f));
    p0 = om_muladd(x, p0, om_splat(0x1.4891aep-2f));
    p0 = om_muladd(x, p0, om_splat(-0x1.0459e2p-2f));
    p0 = om_muladd(x, p0, om_splat(-0x1.ffef12p-2f));
    return p0;
}
OM_INLINE vec om_digamma_denominator(vec x) {
    vec p0 = om_line(x, 0x1.a4f4cap-3f, 0x1.38647ep-8f);
    p0 = om_muladd(x, p0, om_splat(0x1.80acf8p+0f));
    p0 = om_muladd(x, p0, om_splat(0x1.5718d8p+1f));
    p0 = om_muladd(x, p0, om_splat(0x1p+0f));
    return p0;
}

/* a * (a * (log(a) - digamma(a)) - 1 / 2), for x = 1 / a ** 2, from 0 to 0.0156. Error 0.004. */
OM_INLINE vec om_digamma_gap_series(vec x) {
    vec p0 = om_line(x, 0x1.5554dep-4f, -0x1.0e330ap-7f);
    return p0;
}

/* 1 / trigamma(x + 1) - x - 1 / 2, from 0 to 4.08e+03. Error 0.082. */
OM_INLINE vec om_trigamma_numerator(vec x) {
    vec p0 = om_line(x, 0x1.3e1ff6p-4f, 0x1.fe709ep-7f);
    p0 = om_muladd(x, p0, om_splat(0x1.2d0024p-3f));
    p0 = om_muladd(x, p0, om_splat(0x1.ba11c4p-4f));
    return p0;
}
OM_INLINE vec om_trigamma_denominator(vec x) {
    vec p0 = om_line(x, 0x1.067f46p+0f, 0x1.7ed646p-3f);
    p0 = om_muladd(x, p0, om_splat(0x1.23e6dp+1f));
    p0 = om_muladd(x, p0, om_splat(0x1.328b2ep+1f));
    p0 = om_muladd(x, p0, om_splat(0x1p+0f));
    return p0;
}

#elif OPMILL_BITS == 64

#define OM_LN2 (0x1.62e42fefa39efp-1)
#define OM_LN2_HIGH (0x1.62e42fefa38p-1)
#define OM_LN2_LOW (0x1.ef35793c7673p-45)
#define OM_LOG2_E (0x1.71547652b82fep+0)
#define OM_SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define OM_RSQRT_PI (0x1.20dd750429b6dp-1)
#define OM_TWO_OVER_PI (0x1.45f306dc9c883p-1)
#define OM_HALF_PI_HIGH (0x1.921fb54442d18p+0)
#define OM_HALF_PI_MIDDLE (0x1.1a62633145c07p-54)
#define OM_HALF_PI_LOW (-0x1.f1976b7ed8fbcp-110)
#define OM_ARCTAN_NEAR (0x1.4p-1)
#define OM_TWELFTH_HIGH (0x1.5555555555555p-4)
#define OM_TWELFTH_LOW (0x1.5555555555555p-58)
#define OM_ERFC_OF_ONE (0x1.4226162fbddd5p-3)
#define OM_ERF_HIGHEST (0x1.83e8e2149f688p+2)
#define OM_ERFC_HIGHEST (0x1.b4f507b1e00c5p+4)
#define OM_NDTR_HIGHEST (0x1.34f9b1622fcc8p+5)
#define OM_ERFCX_LOWEST (-0x1.aa4499161cd48p+4)
#define OM_ERFCX_FAR (0x1p+27)
#define OM_STIRLING (0x1p+3)
#define OM_STIRLING_CONSTANT (0x1.acfe390c97d69p-2)
#define OM_LGAMMA_HIGHEST (0x1.754d9278b51a7p+1014)
#define OM_PSI_ROOT_HIGH (0x1.762d86356be3fp+0)
#define OM_PSI_ROOT_LOW (0x1.b86a722197829p-54)
#define OM_TRIGAMMA_FAR (0x1p+26)

/* exp(x) / 2 ** 53, from -0.347 to 0.347. Error 0.11. */
OM_INLINE vec om_unlifted_exp_series(vec x) {
    vec p0 = om_line(x, 0x1p-53, 0x1p-53);
    vec p2 = om_line(x, 0x1.000000000000bp-54, 0x1.55555555554b3p-56);
    vec p4 = om_line(x, 0x1.555555555016ap-58, 0x1.111111112f8efp-60);
    vec p6 = om_line(x, 0x1.6c16c185642bbp-63, 0x1.a01a0111a6d7dp-66);
    vec p8 = om_line(x, 0x1.a019974209f54p-69, 0x1.71df48f11e934p-72);
    vec p10 = om_line(x, 0x1.28afaff4a934cp-75, 0x1.ad59780f8714cp-79);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (expm1(x) - x) / x ** 2, from -0.347 to 0.347. Error 0.31. */
OM_INLINE vec om_expm1_series(vec x) {
    vec p0 = om_line(x, 0x1.0000000000005p-1, 0x1.5555555555539p-3);
    vec p2 = om_line(x, 0x1.55555555522aep-5, 0x1.1111111118fafp-7);
    vec p4 = om_line(x, 0x1.6c16c17ede4fcp-10, 0x1.a01a017517396p-13);
    vec p6 = om_line(x, 0x1.a019a766a9698p-16, 0x1.71de87f80156fp-19);
    vec p8 = om_line(x, 0x1.28a1e918c0565p-22, 0x1.ae6bcf5eb23bp-26);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (expm1(x) - x) / x ** 2, from -0.5 to 0.5. Error 0.041. */
OM_INLINE vec om_expm1_small_series(vec x) {
    vec p0 = om_line(x, 0x1p-1, 0x1.5555555555556p-3);
    vec p2 = om_line(x, 0x1.55555555555dcp-5, 0x1.1111111110f3fp-7);
    vec p4 = om_line(x, 0x1.6c16c16bf43bap-10, 0x1.a01a01a0951d5p-13);
    vec p6 = om_line(x, 0x1.a01a021865a74p-16, 0x1.71de397d035cap-19);
    vec p8 = om_line(x, 0x1.27e430d34cd6fp-22, 0x1.ae65797672d49p-26);
    vec p10 = om_line(x, 0x1.203429056258cp-29, 0x1.612ae857f27ep-33);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* 2 * (atanh(s) - s) / s ** 3, for x = s ** 2, from 0 to 0.0294. Error 0.016. */
OM_INLINE vec om_atanh_series(vec x) {
    vec p0 = om_line(x, 0x1.5555555555592p-1, 0x1.999999997fdb8p-2);
    vec p2 = om_line(x, 0x1.24924941f1185p-2, 0x1.c71c52096a807p-3);
    vec p4 = om_line(x, 0x1.74663ee5496cdp-3, 0x1.39a1bb0eac9d5p-3);
    vec p6 = om_splat(0x1.2f055febd0227p-3);
    x *= x;
    p4 = om_muladd(x, p6, p4);
    p2 = om_muladd(x, p4, p2);
    p0 = om_muladd(x, p2, p0);
    return p0;
}

/* 2 * (atanh(s) - s) / s ** 3, for x = s ** 2, from 0 to 0.111. Error 0.032. */
OM_INLINE vec om_atanh_unit_series(vec x) {
    vec p0 = om_line(x, 0x1.5555555555535p-1, 0x1.99999999a083fp-2);
    vec p2 = om_line(x, 0x1.24924920857e4p-2, 0x1.c71c741f892c2p-3);
    vec p4 = om_line(x, 0x1.745cb39bd7c81p-3, 0x1.3b1de31b01983p-3);
    vec p6 = om_line(x, 0x1.1067691351911p-3, 0x1.efdd7b9862078p-4);
    vec p8 = om_line(x, 0x1.559c713350eabp-4, 0x1.5c8a38606994ep-3);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (2 * atanh(t / 2) - t - t ** 3 / 12) / t ** 5, for x = t ** 2, from 0 to 0.118. Error 0.00013. */
OM_INLINE vec om_power_series(vec x) {
    vec p0 = om_line(x, 0x1.9999999999b3p-7, 0x1.2492492457db5p-9);
    vec p2 = om_line(x, 0x1.c71c722d5df64p-12, 0x1.745ce9e668104p-14);
    vec p4 = om_line(x, 0x1.3b1eeb7884681p-16, 0x1.0f7ff75cd1bc3p-18);
    vec p6 = om_splat(0x1.0e42294c2d165p-20);
    x *= x;
    p4 = om_muladd(x, p6, p4);
    p2 = om_muladd(x, p4, p2);
    p0 = om_muladd(x, p2, p0);
    return p0;
}

/* erf(a) / a - 1, for x = a ** 2, from 0 to 1. Error 0.32. */
OM_INLINE vec om_erf_series(vec x) {
    vec p0 = om_line(x, 0x1.06eba8214db68p-3, -0x1.812746b0379bdp-2);
    vec p2 = om_line(x, 0x1.ce2f21a040d15p-4, -0x1.b82ce311fa928p-6);
    vec p4 = om_line(x, 0x1.565bccf92b0c6p-8, -0x1.c02db03dd2e37p-11);
    vec p6 = om_line(x, 0x1.f9a2baa8ae20cp-14, -0x1.f4ca4d6b652fap-17);
    vec p8 = om_line(x, 0x1.b97fd3bbbb2ecp-20, -0x1.5c072663115fap-23);
    vec p10 = om_line(x, 0x1.d71b0c3c1d9p-27, -0x1.abae42f0b2a13p-31);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* log(erfc(1 + x) / erfc(1)) / x, as far as erf needs it, from 0 to 5.06. Error 0.093. */
OM_INLINE vec om_log_erfc_series(vec x) {
    vec p0 = om_line(x, -0x1.51c9b0006c228p+1, -0x1.afabc11a2a725p-1);
    vec p2 = om_line(x, -0x1.5477f09a4ad61p-5, 0x1.48c9d395077cfp-7);
    vec p4 = om_line(x, -0x1.033f5bef7fa5p-9, 0x1.f1b0b7ddf3581p-13);
    vec p6 = om_line(x, 0x1.b9253b152fc98p-16, -0x1.c8433b416f718p-16);
    vec p8 = om_line(x, 0x1.445c5b068bd5bp-17, -0x1.1d8c370c068d9p-19);
    vec p10 = om_line(x, 0x1.b127fdd198849p-23, 0x1.fffc2bc449eebp-25);
    vec p12 = om_line(x, -0x1.23e096ea8c19cp-25, 0x1.29ed282a0a33cp-27);
    vec p14 = om_line(x, -0x1.71c240e8218c3p-30, 0x1.0c3e657409783p-33);
    vec p16 = om_splat(-0x1.5ee722427907fp-38);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    p12 = om_muladd(x, p14, p12);
    x *= x;
    p0 = om_muladd(x, p4, p0);
    p8 = om_muladd(x, p12, p8);
    x *= x;
    p8 = om_muladd(x, p16, p8);
    p0 = om_muladd(x, p8, p0);
    return p0;
}

/* (1 + 2 * x - 1 / erfcx(x)) / x * 2 ** 53, from 0 to 27.3. Error 0.49. */
OM_INLINE vec om_lifted_erfc_numerator(vec x) {
    vec p0 = om_line(x, 0x1.be4515f7ac979p+52, 0x1.a2c6f71e128ccp+53);
    vec p2 = om_line(x, 0x1.89b6e39c415fbp+53, 0x1.d998755f2f458p+52);
    vec p4 = om_line(x, 0x1.8c6e6941638fcp+51, 0x1.db6dff6394f76p+49);
    vec p6 = om_line(x, 0x1.96bf323e1d21dp+47, 0x1.dd8ec9b4ffbe6p+44);
    vec p8 = om_line(x, 0x1.5c228441f13e7p+41, 0x1.db7e191e7071ep+36);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}
OM_INLINE vec om_lifted_erfc_denominator(vec x) {
    vec p0 = om_line(x, 0x1p+0, 0x1.185ae1d2ba557p+1);
    vec p2 = om_line(x, 0x1.2fc7eaa2455f3p+1, 0x1.a23e3ed506aa9p+0);
    vec p4 = om_line(x, 0x1.8f35a432dc051p-1, 0x1.10d3fbcdb81abp-2);
    vec p6 = om_line(x, 0x1.0af93230d2ce7p-4, 0x1.69ed5576fef47p-7);
    vec p8 = om_line(x, 0x1.36be1d99e1471p-10, 0x1.0534e82c62f7cp-14);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (1 + 2 * x - 1 / erfcx(x)) / x * 2 ** 0, from 0 to 1.73e+06. Error 0.18. */
OM_INLINE vec om_erfcx_numerator(vec x) {
    vec p0 = om_line(x, 0x1.be4515f7ac915p-1, 0x1.d74a97572b9c9p+0);
    vec p2 = om_line(x, 0x1.f04b3ed210f1p+0, 0x1.50a5a698001e3p+0);
    vec p4 = om_line(x, 0x1.4278a70cf07ffp-1, 0x1.c51bcb36cd3e1p-3);
    vec p6 = om_line(x, 0x1.d765f457705fdp-5, 0x1.660f02b3f9807p-7);
    vec p8 = om_line(x, 0x1.7bf1618a1b57cp-10, 0x1.fc4ccbdc6532bp-14);
    vec p10 = om_splat(0x1.4362ce9e8bccep-18);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}
OM_INLINE vec om_erfcx_denominator(vec x) {
    vec p0 = om_line(x, 0x1p+0, 0x1.367abc8b3344ap+1);
    vec p2 = om_line(x, 0x1.74118e815ca28p+1, 0x1.1d768c2e2c31bp+1);
    vec p4 = om_line(x, 0x1.340ed4786e855p+0, 0x1.e6c7f9ff8a628p-2);
    vec p6 = om_line(x, 0x1.1cfd27f427df4p-3, 0x1.e9574e4e25fa2p-6);
    vec p8 = om_line(x, 0x1.2840f53b0f7fap-8, 0x1.ccde6b570141ap-12);
    vec p10 = om_splat(0x1.634c10052fc28p-16);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* 2 ** (-x / (2 * LN2_HIGH)) / 2 ** 53, from -0.693 to 0.693. Error 0.38. */
OM_INLINE vec om_unlifted_bell_series(vec x) {
    vec p0 = om_line(x, 0x1p-53, -0x1.0000000000165p-54);
    vec p2 = om_line(x, 0x1.00000000002d6p-56, -0x1.5555555555a48p-59);
    vec p4 = om_line(x, 0x1.55555555508dbp-62, -0x1.111111113006p-65);
    vec p6 = om_line(x, 0x1.6c16c18564ea3p-69, -0x1.a01a0111a7d5dp-73);
    vec p8 = om_line(x, 0x1.a01997420b179p-77, -0x1.71df48f11fb59p-81);
    vec p10 = om_line(x, 0x1.28afaff4aa378p-85, -0x1.ad59780f88b0ap-90);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* ndtr(-x) * 2 ** (x ** 2 / (2 * LN2_HIGH)), from 0 to 38.6. Error 1. */
OM_INLINE vec om_normal_tail_numerator(vec x) {
    vec p0 = om_line(x, 0x1p-1, 0x1.757f69e278886p-1);
    vec p2 = om_line(x, 0x1.0f07e3b4f6588p-1, 0x1.f3408cceac2efp-3);
    vec p4 = om_line(x, 0x1.3d95836536985p-4, 0x1.1f8bc26d7fc4cp-6);
    vec p6 = om_line(x, 0x1.718c451b01e3cp-9, 0x1.44ec474f06a7bp-12);
    vec p8 = om_line(x, 0x1.632bbff27f753p-16, 0x1.7041eb2b1fe0cp-21);
    vec p10 = om_splat(0x1.0ef0240009ec9p-57);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}
OM_INLINE vec om_normal_tail_denominator(vec x) {
    vec p0 = om_line(x, 0x1p+0, 0x1.20e0c9c08d1eap+1);
    vec p2 = om_line(x, 0x1.2e01bb8af098ep+1, 0x1.81f4454fa5f27p+0);
    vec p4 = om_line(x, 0x1.4e9919ed13649p-1, 0x1.9c49ed7c3e60dp-3);
    vec p6 = om_line(x, 0x1.6eb860d69f6c4p-5, 0x1.d2a325c3a3d75p-8);
    vec p8 = om_line(x, 0x1.9821ca798e76dp-11, 0x1.bd2405520b3b8p-15);
    vec p10 = om_splat(0x1.cd8ad5ca1549ep-20);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (sin(a) - a) / a ** 3, for x = a ** 2, from 0 to 0.619. Error 0.045. */
OM_INLINE vec om_sin_series(vec x) {
    vec p0 = om_line(x, -0x1.ae5e4e44aca1ep-26, 0x1.5d8c277be3adap-33);
    p0 = om_muladd(x, p0, om_splat(0x1.71de355894775p-19));
    p0 = om_muladd(x, p0, om_splat(-0x1.a01a019beced8p-13));
    p0 = om_muladd(x, p0, om_splat(0x1.111111110f74dp-7));
    p0 = om_muladd(x, p0, om_splat(-0x1.5555555555548p-3));
    return p0;
}

/* (cos(a) - 1 + a ** 2 / 2) / a ** 4, for x = a ** 2, from 0 to 0.619. Error 0.016. */
OM_INLINE vec om_cos_series(vec x) {
    vec p0 = om_line(x, 0x1.1ee9d001e5f3cp-29, -0x1.8fa087901755dp-37);
    p0 = om_muladd(x, p0, om_splat(-0x1.27e4f7dfb1e44p-22));
    p0 = om_muladd(x, p0, om_splat(0x1.a01a019c7558dp-16));
    p0 = om_muladd(x, p0, om_splat(-0x1.6c16c16c14efcp-10));
    p0 = om_muladd(x, p0, om_splat(0x1.555555555554ap-5));
    return p0;
}

/* (arcsin(a) - a) / a ** 3, for x = a ** 2, from 0 to 0.25. Error 0.014. */
OM_INLINE vec om_arcsin_series(vec x) {
    vec p0 = om_line(x, 0x1.5555555555577p-3, 0x1.333333332e103p-4);
    vec p2 = om_line(x, 0x1.6db6db721418ap-5, 0x1.f1c71a946c1aap-6);
    vec p4 = om_line(x, 0x1.6e8bdeed0c867p-6, 0x1.1c49ef916a428p-6);
    vec p6 = om_line(x, 0x1.ca1f9e9d78facp-7, 0x1.7585092ea580fp-7);
    vec p8 = om_line(x, 0x1.613f25bd2a404p-7, 0x1.e5d0f44a6029p-9);
    vec p10 = om_line(x, 0x1.63a6e09f14329p-6, -0x1.580b66a8ed455p-6);
    vec p12 = om_splat(0x1.0b4adc4d7de4ap-5);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p8 = om_muladd(x, p12, p8);
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (arctan(a) - a) / a ** 3, for x = a ** 2, from 0 to 0.391. Error 0.03. */
OM_INLINE vec om_arctan_series(vec x) {
    vec p0 = om_line(x, -0x1.5555555555551p-2, 0x1.9999999999038p-3);
    vec p2 = om_line(x, -0x1.249249245af35p-3, 0x1.c71c71b263038p-4);
    vec p4 = om_line(x, -0x1.745d14f49befdp-4, 0x1.3b1385e3cf961p-4);
    vec p6 = om_line(x, -0x1.110ee0f6245bbp-4, 0x1.e1b95fe17fd48p-5);
    vec p8 = om_line(x, -0x1.ae157d658fc16p-5, 0x1.80acdb5f9092ap-5);
    vec p10 = om_line(x, -0x1.4fb021de97209p-5, 0x1.0d931eddd1fp-5);
    vec p12 = om_line(x, -0x1.679321a6621f8p-6, 0x1.521b57f41b0c1p-7);
    vec p14 = om_splat(-0x1.42dea2f1c76b5p-9);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    p12 = om_muladd(x, p14, p12);
    x *= x;
    p8 = om_muladd(x, p12, p8);
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* (x - 1) * (x - 2) / lgamma(x) - 1 - x / 2, from 0.5 to 8. Error 0.26. */
OM_INLINE vec om_lgamma_numerator(vec x) {
    vec p0 = om_line(x, -0x1.49315757f9c5cp-1, -0x1.4a7c33c33c6aap+4);
    vec p2 = om_line(x, -0x1.c3a72af675ef7p+6, -0x1.cdb44a4b99dcfp+2);
    vec p4 = om_line(x, 0x1.50e59208c4aa5p+9, 0x1.e40092b854bbep+9);
    vec p6 = om_line(x, 0x1.b9013a1bf5453p+8, 0x1.ad541dcc2886cp+5);
    vec p8 = om_line(x, -0x1.6d8b68a20943dp+2, -0x1.3aa431a2c8e0cp+0);
    vec p10 = om_line(x, -0x1.839385f7f2cc5p-5, -0x1.6595fadd1ef3ap-12);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}
OM_INLINE vec om_lgamma_denominator(vec x) {
    vec p0 = om_line(x, 0x1p+0, 0x1.7b6d9472ec6ebp+5);
    vec p2 = om_line(x, 0x1.f4501210ef6cp+8, 0x1.d612319d3d535p+10);
    vec p4 = om_line(x, 0x1.788011c2cd6e7p+11, 0x1.14ec46490492dp+11);
    vec p6 = om_line(x, 0x1.7ef66d484b20dp+9, 0x1.e6cc6309b7ed2p+6);
    vec p8 = om_line(x, 0x1.069c84aadd39ap+3, 0x1.909fef84676dfp-3);
    vec p10 = om_splat(0x1.0cfbe1f535319p-10);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    p8 = om_muladd(x, p10, p8);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* a * (what Stirling's formula leaves out of lgamma(a)), for x = 1 / a ** 2, from 0 to 0.0156. Error 0.075. */
OM_INLINE vec om_stirling_series(vec x) {
    vec p0 = om_line(x, -0x1.37523f449af2ep-11, 0x1.8dc0112471efp-11);
    p0 = om_muladd(x, p0, om_splat(0x1.a01870bcde17bp-11));
    p0 = om_muladd(x, p0, om_splat(-0x1.6c16c10ebcb36p-9));
    p0 = om_muladd(x, p0, om_splat(0x1.5555555554697p-4));
    return p0;
}

/* (x - root) / digamma(x) - 1 / 2 - 3 * x / 8, from 0.5 to 8. Error 0.26. */
OM_INLINE vec om_digamma_numerator(vec x) {
    vec p0 = om_line(x, -0x1.ffffffff456ffp-2, -0x1.4f933d743255ep-1);
    vec p2 = om_line(x, 0x1.90c534b878799p-5, 0x1.0654580957d66p-2);
    vec p4 = om_line(x, 0x1.0cab1e05cdac1p-4, -0x1.6169e1d3c034ep-8);
    vec p6 = om_line(x, -0x1.96544388f4529p-9, -0x1.2ae16530d9f9ap-12);
    vec p8 = om_line(x, -0x1.07c2bdcf003b8p-17, -0x1.8b6ce1858f1adp-25);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}
OM_INLINE vec om_digamma_denominator(vec x) {
    vec p0 = om_line(x, 0x1p+0, 0x1.bdf724eca8fbcp+1);
    vec p2 = om_line(x, 0x1.e4b2005954062p+1, 0x1.ce9413850bf1p+0);
    vec p4 = om_line(x, 0x1.aca164bc0a2c6p-2, 0x1.8269c930ed3cp-5);
    vec p6 = om_line(x, 0x1.3a3224139d3a9p-9, 0x1.7d6c01c1d308ep-15);
    vec p8 = om_splat(0x1.a7fc685516ea7p-23);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

/* a * (a * (log(a) - digamma(a)) - 1 / 2), for x = 1 / a ** 2, from 0 to 0.0156. Error 0.48. */
OM_INLINE vec om_digamma_gap_series(vec x) {
    vec p0 = om_line(x, -0x1.1013ca1dcf974p-8, 0x1.b633c457ff7bp-8);
    p0 = om_muladd(x, p0, om_splat(0x1.040e3f33cb62fp-8));
    p0 = om_muladd(x, p0, om_splat(-0x1.111110286ccfp-7));
    p0 = om_muladd(x, p0, om_splat(0x1.555555554c818p-4));
    return p0;
}

/* 1 / trigamma(x + 1) - x - 1 / 2, from 0 to 1.15e+06. Error 0.14. */
OM_INLINE vec om_trigamma_numerator(vec x) {
    vec p0 = om_line(x, 0x1.ba11c4cd0aabep-4, 0x1.04671c79e25ddp-2);
    vec p2 = om_line(x, 0x1.1620fc4518255p-2, 0x1.593c2414a5a15p-3);
    vec p4 = om_line(x, 0x1.0bbe93428523cp-4, 0x1.036ab466ee14p-6);
    vec p6 = om_line(x, 0x1.23b32998453dfp-9, 0x1.27bca4bddef37p-13);
    x *= x;
    p4 = om_muladd(x, p6, p4);
    p2 = om_muladd(x, p4, p2);
    p0 = om_muladd(x, p2, p0);
    return p0;
}
OM_INLINE vec om_trigamma_denominator(vec x) {
    vec p0 = om_line(x, 0x1p+0, 0x1.b1d4e56dadd12p+1);
    vec p2 = om_line(x, 0x1.46b512c086fe9p+2, 0x1.1cf737f10b494p+2);
    vec p4 = om_line(x, 0x1.3b2391d6b985cp+1, 0x1.c5c9bc43d8df1p-1);
    vec p6 = om_line(x, 0x1.a165716e7d7e6p-3, 0x1.c369961cc5492p-6);
    vec p8 = om_splat(0x1.bb9af71cde5d4p-10);
    x *= x;
    p0 = om_muladd(x, p2, p0);
    p4 = om_muladd(x, p6, p4);
    x *= x;
    p4 = om_muladd(x, p8, p4);
    p0 = om_muladd(x, p4, p0);
    return p0;
}

#endif
#endif
