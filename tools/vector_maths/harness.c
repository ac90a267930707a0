/* Applies the headers' functions to arrays, as a program or as a shared library.
 *
 * `harness NAME COUNT` reads three arrays of COUNT reals: the arguments x, y and z. It writes COUNT
 * results, then COUNT bytes with the flags that each element raises alone: 1 overflow, 2 underflow.
 */
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opmill_math.h"

#define ONE om_splat(1)
#define UNARY(DO, name) DO(name, om_##name(x))
#define BINARY(DO, name) DO(name, om_##name(x, y))
#define TEST(DO, name, ...) DO(name, om_keep(om_##name(__VA_ARGS__), ONE))

#define FUNCTIONS(DO)                                                                       \
    UNARY(DO, exp) UNARY(DO, exp_nonpositive) UNARY(DO, expm1) UNARY(DO, tanh)              \
    UNARY(DO, log) UNARY(DO, log1p) UNARY(DO, log1p_unit) BINARY(DO, power)                 \
    UNARY(DO, erf) UNARY(DO, erfc) UNARY(DO, erfcx) UNARY(DO, floor) UNARY(DO, ceil)        \
    UNARY(DO, ndtr) UNARY(DO, expm1_small) UNARY(DO, log_of_normal)                         \
    UNARY(DO, sin) UNARY(DO, cos) UNARY(DO, tan) UNARY(DO, sinh) UNARY(DO, cosh)            \
    UNARY(DO, arcsin) UNARY(DO, arccos) UNARY(DO, arctan)                                   \
    UNARY(DO, arcsinh) UNARY(DO, arccosh) UNARY(DO, arctanh) UNARY(DO, lgamma)              \
    UNARY(DO, digamma) UNARY(DO, trigamma) UNARY(DO, tetragamma) UNARY(DO, pentagamma)      \
    UNARY(DO, abs) UNARY(DO, sqrt) UNARY(DO, sign) BINARY(DO, copysign) BINARY(DO, weigh)   \
    BINARY(DO, larger) BINARY(DO, smaller) BINARY(DO, maximum) BINARY(DO, minimum)          \
    BINARY(DO, heaviside) DO(clip, om_clip(x, y, z)) DO(muladd, om_muladd(x, y, z))         \
    BINARY(DO, divide_by_steady) BINARY(DO, divide_by_reciprocal)                           \
    BINARY(DO, power_by_steady) DO(power_below, om_power_below(x, y, z))                    \
    BINARY(DO, power_of_steady)                                                             \
    TEST(DO, less, x, y) TEST(DO, less_equal, x, y) TEST(DO, equal, x, y)                   \
    TEST(DO, greater, x, y) TEST(DO, greater_equal, x, y) TEST(DO, not_equal, x, y)         \
    TEST(DO, isnan, x) TEST(DO, isinf, x) TEST(DO, isfinite, x)                             \
    TEST(DO, logical_and, om_less(x, y), om_less(y, z))                                     \
    TEST(DO, logical_or, om_less(x, y), om_less(y, z))                                      \
    TEST(DO, logical_not, om_less(x, y))                                                    \
    DO(where, om_where(om_less(x, y), y, z)) DO(or_nan, om_or_nan(om_less(x, y), z))        \
    DO(any, om_splat(om_any(om_less(x, y)))) DO(lanes, om_splat(OM_LANES))

typedef void applier(const real *xs, const real *ys, const real *zs, real *out, long count);

#define DEFINE(name, expression)                                                               \
    void apply_##name(const real *xs, const real *ys, const real *zs, real *out, long count) { \
        for (long at = 0; at < count; at += OM_LANES) {                                        \
            __attribute__((unused)) vec x = om_load(xs + at), y = om_load(ys + at),            \
                                        z = om_load(zs + at);                                  \
            om_store(out + at, expression);                                                    \
        }                                                                                      \
    }
FUNCTIONS(DEFINE)

static applier *find(const char *wanted) {
#define MATCH(name, expression) if (!strcmp(wanted, #name)) return apply_##name;
    FUNCTIONS(MATCH)
    return NULL;
}

static int flags_raised(applier *volatile apply, real x, real y, real z) {
    real xs[OM_LANES], ys[OM_LANES], zs[OM_LANES], out[OM_LANES];
    om_store(xs, om_splat(x));
    om_store(ys, om_splat(y));
    om_store(zs, om_splat(z));
    feclearexcept(FE_OVERFLOW | FE_UNDERFLOW);
    apply(xs, ys, zs, out, OM_LANES);
    return (fetestexcept(FE_OVERFLOW) ? 1 : 0) | (fetestexcept(FE_UNDERFLOW) ? 2 : 0);
}

int main(int argc, char **argv) {
    applier *apply = argc == 3 ? find(argv[1]) : NULL;
    if (!apply) return fputs("usage: harness NAME COUNT\n", stderr), EXIT_FAILURE;

    size_t count = strtoul(argv[2], NULL, 10);
    real *xs = calloc(4 * count + OM_LANES, sizeof(real));
    if (!xs || fread(xs, sizeof(real), 3 * count, stdin) != 3 * count) return EXIT_FAILURE;
    real *ys = xs + count, *zs = ys + count, *out = zs + count;

    apply(xs, ys, zs, out, count);
    fwrite(out, sizeof(real), count, stdout);
    for (size_t at = 0; at < count; at++) putchar(flags_raised(apply, xs[at], ys[at], zs[at]));
    free(xs);
    return EXIT_SUCCESS;
}
