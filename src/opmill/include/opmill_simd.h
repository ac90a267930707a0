/* Vectors of reals and their basic operations, on GCC and Clang vector types.
 *
 * OPMILL_BITS picks the precision: 32, 64, or 0 for long double, which has one lane.
 * Compile with -ffp-contract=off: a formula must round alike in every sweep that repeats it.
 */
#ifndef OPMILL_SIMD_H
#define OPMILL_SIMD_H

#include <float.h>
#include <math.h>
#include <stdint.h>

#define OM_INLINE static inline __attribute__((always_inline, unused))
#define OM_OUTLINE static __attribute__((noinline, unused))

#if OPMILL_BITS == 0

typedef long double real;
typedef long double vec;
typedef int mask;
#define OM_LANES 1
#define OM_TINY LDBL_MIN
#define OM_EPSILON LDBL_EPSILON

OM_INLINE vec om_splat(real x) { return x; }
OM_INLINE vec om_load(const real *at) { return *at; }
OM_INLINE void om_store(real *at, vec x) { *at = x; }
OM_INLINE vec om_where(mask condition, vec a, vec b) { return condition ? a : b; }
OM_INLINE vec om_keep(mask condition, vec x) { return condition ? x : 0; }
OM_INLINE mask om_logical_not(mask a) { return !a; }
OM_INLINE int om_any(mask a) { return a; }
OM_INLINE vec om_abs(vec x) { return fabsl(x); }
OM_INLINE vec om_copysign(vec x, vec sign) { return copysignl(x, sign); }
OM_INLINE vec om_sqrt(vec x) { return sqrtl(x); }
OM_INLINE vec om_muladd(vec a, vec b, vec c) { return a * b + c; }
OM_INLINE vec om_or_nan(mask condition, vec x) { return condition ? NAN : x; }

#else

#ifndef OM_BYTES
#if defined(__AVX512F__)
#define OM_BYTES 64
#elif defined(__AVX2__)
#define OM_BYTES 32
#else
#define OM_BYTES 16
#endif
#endif

#if OPMILL_BITS == 32
typedef float real;
typedef int32_t om_int;
#define OM_TINY FLT_MIN
#define OM_EPSILON FLT_EPSILON
#define OM_BY_PRECISION(single, double_) single
#else
typedef double real;
typedef int64_t om_int;
#define OM_TINY DBL_MIN
#define OM_EPSILON DBL_EPSILON
#define OM_BY_PRECISION(single, double_) double_
#endif

#define OM_LANES (OM_BYTES * 8 / OPMILL_BITS)
typedef real vec __attribute__((vector_size(OM_BYTES)));
typedef real om_unaligned __attribute__((vector_size(OM_BYTES), aligned(sizeof(real))));
typedef om_int om_ints __attribute__((vector_size(OM_BYTES)));

#include "opmill_isa.h"

#if (defined(OM_X86) && defined(__FMA__)) || defined(OM_NEON)
#define OM_FUSED 1
#else
#define OM_FUSED 0
#endif

OM_INLINE vec om_splat(real x) { return x - (vec){0}; }
OM_INLINE vec om_load(const real *at) { return *(const om_unaligned *)at; }
OM_INLINE void om_store(real *at, vec x) { *(om_unaligned *)at = x; }
OM_INLINE vec om_abs(vec x) { return (vec)((om_ints)x & ~(om_ints)om_splat(-0.0)); }

OM_INLINE vec om_copysign(vec x, vec sign) {
    return (vec)((om_ints)om_abs(x) | ((om_ints)sign & (om_ints)om_splat(-0.0)));
}

#ifdef OM_MASK_REGISTERS

typedef OM_BY_PRECISION(uint16_t, uint8_t) mask;

OM_INLINE vec om_where(mask condition, vec a, vec b) { return OM_X86_SELECT(a, b, condition); }
OM_INLINE vec om_keep(mask condition, vec x) { return om_where(condition, x, om_splat(0)); }
OM_INLINE vec om_or_nan(mask condition, vec x) { return om_where(condition, om_splat(NAN), x); }
OM_INLINE int om_any(mask a) { return a != 0; }

#else

typedef om_ints mask;

OM_INLINE vec om_where(mask condition, vec a, vec b) {
#if defined(OM_X86) && OM_BYTES == 32
    return OM_X86(blendv, b, a, (vec)condition);
#else
    return (vec)((condition & (mask)a) | (~condition & (mask)b));
#endif
}

OM_INLINE vec om_keep(mask condition, vec x) { return (vec)(condition & (mask)x); }

/* GCC would turn the integers' `|` into a blend, which takes another register. */
OM_INLINE vec om_or_nan(mask condition, vec x) {
#if defined(OM_X86) && OM_BYTES == 32
    return OM_X86(or, (vec)condition, x);
#else
    return (vec)(condition | (mask)x);
#endif
}

OM_INLINE int om_any(mask a) {
#if defined(OM_X86) && OM_BYTES < 64
    return OM_X86_SIGNS((vec)a) != 0;
#elif defined(OM_NEON)
    return vmaxvq_u32((uint32x4_t)a) != 0;
#else
    om_int found = 0;
    for (int lane = 0; lane < OM_LANES; lane++) found |= a[lane];
    return found != 0;
#endif
}

#endif

OM_INLINE mask om_logical_not(mask a) { return ~a; }

OM_INLINE vec om_sqrt(vec x) {
#if defined(OM_X86)
    return OM_X86(sqrt, x);
#elif defined(OM_NEON)
    return OM_NEON(vsqrtq, x);
#else
    for (int lane = 0; lane < OM_LANES; lane++) x[lane] = OM_BY_PRECISION(sqrtf, sqrt)(x[lane]);
    return x;
#endif
}

/* a * b + c, rounded once where OM_FUSED. */
OM_INLINE vec om_muladd(vec a, vec b, vec c) {
#if OM_FUSED && defined(OM_X86)
    return OM_X86_FMADD(a, b, c);
#elif OM_FUSED
    return OM_NEON(vfmaq, c, a, b);
#else
    return a * b + c;
#endif
}

#endif

/* On SSE2, GCC takes float64 masks apart lane by lane if it can see the comparison behind them. */
#if defined(OM_X86) && OM_BYTES == 16
#define OM_COMPARE(a, operator, b, instruction) ((mask)OM_X86(instruction, a, b))
#elif defined(OM_MASK_REGISTERS)
#define OM_COMPARE(a, operator, b, instruction) OM_X86_COMPARE(a, b, instruction)
#else
#define OM_COMPARE(a, operator, b, instruction) ((mask)(a operator b))
#endif

OM_INLINE mask om_less(vec a, vec b) { return OM_COMPARE(a, <, b, cmplt); }
OM_INLINE mask om_less_equal(vec a, vec b) { return OM_COMPARE(a, <=, b, cmple); }
OM_INLINE mask om_equal(vec a, vec b) { return OM_COMPARE(a, ==, b, cmpeq); }
OM_INLINE mask om_not_equal(vec a, vec b) { return OM_COMPARE(a, !=, b, cmpneq); }
OM_INLINE mask om_greater(vec a, vec b) { return om_less(b, a); }
OM_INLINE mask om_greater_equal(vec a, vec b) { return om_less_equal(b, a); }
OM_INLINE mask om_logical_and(mask a, mask b) { return a & b; }
OM_INLINE mask om_logical_or(mask a, mask b) { return a | b; }
OM_INLINE mask om_isnan(vec x) { return om_not_equal(x, x); }
OM_INLINE mask om_isinf(vec x) { return om_equal(om_abs(x), om_splat(INFINITY)); }
OM_INLINE mask om_isfinite(vec x) { return om_less(om_abs(x), om_splat(INFINITY)); }

/* These two give b if either is NaN, as x86 does in one instruction. */
#ifdef OM_X86
OM_INLINE vec om_larger(vec a, vec b) { return OM_X86(max, a, b); }
OM_INLINE vec om_smaller(vec a, vec b) { return OM_X86(min, a, b); }
#else
OM_INLINE vec om_larger(vec a, vec b) { return om_where(om_greater(a, b), a, b); }
OM_INLINE vec om_smaller(vec a, vec b) { return om_where(om_less(a, b), a, b); }
#endif

/* These pass on a NaN in x, and take the other arguments to hold none. */
OM_INLINE vec om_maximum_by_number(vec x, vec low) { return om_larger(low, x); }
OM_INLINE vec om_minimum_by_number(vec x, vec high) { return om_smaller(high, x); }
OM_INLINE vec om_clip_by_number(vec x, vec low, vec high) { return om_smaller(high, om_larger(low, x)); }

OM_INLINE vec om_maximum(vec a, vec b) { return om_or_nan(om_isnan(b), om_maximum_by_number(a, b)); }
OM_INLINE vec om_minimum(vec a, vec b) { return om_or_nan(om_isnan(b), om_minimum_by_number(a, b)); }

OM_INLINE vec om_clip(vec x, vec low, vec high) {
    return om_or_nan(om_isnan(low) | om_isnan(high), om_clip_by_number(x, low, high));
}

/* The maximum, for a b whose sign is clear. Such floats, and NaN above them, order as their bits.
 * If GCC saw the integers, it would carry a loop's maximum in two registers, one for each type. */
OM_INLINE vec om_maximum_of_sizes(vec a, vec b) {
#ifdef OM_X86_INTEGER_MAX
    __asm__(OM_X86_INTEGER_MAX " %1, %0, %0" : "+v"(a) : "v"(b));
    return a;
#else
    return om_maximum(a, b);
#endif
}

/* x / divisor, for a loop in which the divisor does not change. The compiler then takes its
 * reciprocal only once, and the remainder corrects the product to the nearest quotient.
 * Both numbers are first scaled by a power of two, to keep the reciprocal and the remainder from
 * underflow. An overflow has the tile widened. */
OM_INLINE vec om_divide_by_reciprocal(vec x, vec divisor) {
#if defined(OM_X86_DIFFERS) && OM_FUSED
    const vec headroom = om_splat(8 / OM_EPSILON), one = om_splat(1);
    const mask needs_scale = om_greater(om_abs(divisor), om_splat(0)); /* not 0, nor NaN */
    const vec size = om_where(needs_scale, om_larger(om_abs(divisor), headroom * OM_TINY), headroom);
    const om_ints exponent = (om_ints)size & (om_ints)om_splat(INFINITY);
    const vec scale = (vec)((om_ints)one - exponent + (om_ints)headroom);
    x *= scale, divisor *= scale;
    const vec inverse = one / divisor, rough = x * inverse;
    const vec excess = om_muladd(rough, divisor, -x);
    return om_where(OM_X86_DIFFERS(excess, om_splat(0)), om_muladd(-excess, inverse, rough), rough);
#else
    return x / divisor;
#endif
}

/* Only the widest vectors divide so slowly that the reciprocal always pays, and not Zen 5's floats. */
#ifdef OPMILL_QUICK_DIVIDER
enum { OM_DIVIDES_SLOWLY = sizeof(vec) == 64 && OPMILL_BITS == 64 };
#else
enum { OM_DIVIDES_SLOWLY = sizeof(vec) == 64 };
#endif

OM_INLINE vec om_divide_by_steady(vec x, vec divisor) {
    return OM_DIVIDES_SLOWLY ? om_divide_by_reciprocal(x, divisor) : x / divisor;
}

/* weight * x, and 0 wherever the weight is 0. */
OM_INLINE vec om_weigh(vec weight, vec x) {
    return om_keep(om_not_equal(weight, om_splat(0)), weight * x);
}

OM_INLINE vec om_weigh_both(vec a, vec b) {
    return om_keep(om_not_equal(b, om_splat(0)), om_weigh(a, b));
}

OM_INLINE vec om_sign(vec x) {
#ifdef OM_BY_CLASS
    return OM_BY_CLASS(x, x, X, MINUS_ONE, ZERO, ONE, ONE);
#else
    vec size = om_abs(x);
    return om_where(om_less(om_splat(0), size), om_copysign(om_splat(1), x), size);
#endif
}

OM_INLINE vec om_heaviside(vec x, vec at_zero) {
    vec step = om_or_nan(om_isnan(x), om_keep(om_greater(x, om_splat(0)), om_splat(1)));
    return om_where(om_equal(x, om_splat(0)), at_zero, step);
}

#endif
