/* What the executor needs from the processor beyond a kernel's own operations. */
#ifndef OPMILL_LANES_H
#define OPMILL_LANES_H

#include <fenv.h>

#include "opmill_stage.h"

#define OM_PRECISION (OPMILL_BITS == 32 ? 0 : OPMILL_BITS == 64 ? 1 : 2)

/* The product of four numbers within this factor of 1 is a normal number. */
#define OM_MODERATE (OPMILL_BITS == 32 ? 0x1p31 : 0x1p255)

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
