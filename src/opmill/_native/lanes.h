/* What the executor needs from the processor beyond a kernel's own operations. */
#ifndef OPMILL_LANES_H
#define OPMILL_LANES_H

#include <fenv.h>

#include "opmill_stage.h"
#include "shuffle.h"

#define OM_PRECISION (OPMILL_BITS == 32 ? 0 : OPMILL_BITS == 64 ? 1 : 2)

/* Each of OM_LANES vectors, with its lanes combined pairwise, as one lane of the result. */
OM_INLINE vec om_combine_each(char kind, vec *vectors) {
#if OPMILL_BITS != 0
    _Pragma("GCC unroll 4") for (int half = OM_LANES / 2; half > 0; half /= 2) OM_EACH(k, half) {
        vec a = vectors[k], b = vectors[k + half];
        vec low = OM_SHUFFLE(a, b, lane + (lane & half) / half * (COUNT - half));
        vec high = OM_SHUFFLE(a, b, lane + (lane & half) / half * (COUNT - half) + half);
        vectors[k] = om_combine(kind, low, high);
    }
#endif
    return vectors[0];
}

/* The lanes of `x`, combined in the same order. */
OM_INLINE real om_combine_lanes(char kind, vec x) {
#if OPMILL_BITS == 0
    return x;
#else
    _Pragma("GCC unroll 4") for (int half = OM_LANES / 2; half > 0; half /= 2) {
        x = om_combine(kind, x, OM_SHUFFLE(x, x, lane ^ half));
    }
    return x[0];
#endif
}

OM_INLINE real om_first_lane(vec x) { return *(real *)&x; }

/* Lanes that are 1 from `count` on, or up to it, and otherwise 0. */
enum { OM_WIDEST_STEP = OM_MOST_WAYS * OM_LANES };
static const real om_plateau[3 * OM_WIDEST_STEP] = {[OM_WIDEST_STEP ... 2 * OM_WIDEST_STEP - 1] = 1};
OM_INLINE const real *om_ones_after(ptrdiff_t count) { return om_plateau + OM_WIDEST_STEP - count; }
OM_INLINE const real *om_ones_before(ptrdiff_t count) { return om_plateau + 2 * OM_WIDEST_STEP - count; }

/* Which of the `watched` exceptions were raised since the last call. Clearing is the slow part. */
OM_INLINE int om_take_flags(int watched) {
#ifdef __x86_64__
    unsigned short x87; /* what fetestexcept reads, without the call */
    unsigned sse;
    __asm__ volatile("fnstsw %0" : "=a"(x87) : : "memory");
    __asm__ volatile("stmxcsr %0" : "=m"(sse) : : "memory");
    int raised = (x87 | sse) & watched;
#else
    int raised = fetestexcept(watched);
#endif
    if (raised) feclearexcept(raised);
    return raised;
}

/* Stores that bypass the cache are not ordered with others until this. */
OM_INLINE void om_finish_stores(void) {
#ifdef __x86_64__
    __builtin_ia32_sfence();
#endif
}

#endif
