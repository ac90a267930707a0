/* Compares float32 functions with float64 ones, mostly libm's, over a stretch of bit patterns. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "opmill_scalar.h"

#define BLOCK 1024

typedef void applier(const float *xs, const float *ys, const float *zs, float *out, long count);
typedef double reference(double);

typedef struct {
    applier *apply;
    double worst_error;
    float worst_argument;
    long wrong_flags; /* blocks whose overflow flag was wrong */
} candidate;

/* The square of a float32 is exact in float64. */
double erfcx(double x) {
    if (x < 25) return exp(x * x) * erfc(x);
    double u = 0.5 / (x * x);
    return (1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u)))) / (sqrt(M_PI) * x);
}

double ndtr(double x) { return erfc(-x * sqrt(0.5)) / 2; }

double digamma(double x) { return om_scalar_digamma(x); }
double trigamma(double x) { return om_scalar_trigamma(x); }

static double units_per_one(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 2047) - 1023;
    if (exponent < FLT_MIN_EXP - 1) exponent = FLT_MIN_EXP - 1;
    bits = (uint64_t)(1023 + FLT_MANT_DIG - 1 - exponent) << 52;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A wrong NaN, infinity or sign counts as an infinite error. */
static double error_in_ulp(float found, double exact) {
    if (isnan(exact)) return isnan(found) ? 0 : INFINITY;
    if (isnan(found) || !signbit(found) != !signbit(exact)) return INFINITY;
    if (isinf((float)exact)) return isinf(found) ? 0 : INFINITY;
    return fabs(found - exact) * units_per_one(exact);
}

static void check_block(candidate *it, const float *xs, const double *exact, int should_overflow) {
    float found[BLOCK];
    feclearexcept(FE_OVERFLOW);
    it->apply(xs, xs, xs, found, BLOCK);
    it->wrong_flags += (fetestexcept(FE_OVERFLOW) != 0) != should_overflow;
    for (int at = 0; at < BLOCK; at++) {
        double error = error_in_ulp(found[at], exact[at]);
        if (error <= it->worst_error) continue;
        it->worst_error = error;
        it->worst_argument = xs[at];
    }
}

/* Visits the bit patterns first, first + step... up to last. */
void sweep(reference *function, candidate *candidates, int count, int64_t first, int64_t last,
           int64_t step) {
    float xs[BLOCK];
    double exact[BLOCK];
    for (int64_t start = first; start <= last; start += BLOCK * step) {
        int should_overflow = 0;
        for (int at = 0; at < BLOCK; at++) {
            uint32_t bits = start + at * step < last ? start + at * step : last;
            memcpy(xs + at, &bits, sizeof bits);
            exact[at] = function(xs[at]);
            const int is_pole = fabsf(xs[at]) <= 1 && isinf(exact[at]); /* no double overflows there */
            should_overflow |= isfinite(xs[at]) && isinf((float)exact[at]) && !is_pole;
        }
        for (int index = 0; index < count; index++)
            check_block(candidates + index, xs, exact, should_overflow);
    }
}
