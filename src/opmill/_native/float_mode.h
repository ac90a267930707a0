/* A thread's rounding direction, and whether it flushes subnormal numbers to zero.
 *
 * fegetenv and fesetenv would take a good part of a short call's time.
 */
#ifndef OPMILL_FLOAT_MODE_H
#define OPMILL_FLOAT_MODE_H

#include <stdint.h>

#ifdef __x86_64__

enum { OM_SSE_FLAGS = 0x3F };

static inline uint64_t om_float_mode(void) {
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (uint64_t)x87 << 32 | (__builtin_ia32_stmxcsr() & ~OM_SSE_FLAGS);
}

static inline void om_set_float_mode(uint64_t mode) {
    const uint16_t x87 = mode >> 32;
    __asm__ volatile("fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr((uint32_t)mode);
}

#elif defined(__aarch64__)

static inline uint64_t om_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void om_set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#define om_float_mode() 0
#define om_set_float_mode(mode) ((void)0)
#endif

/* Returns the mode that the thread had. */
static inline uint64_t om_swap_float_mode(uint64_t mode) {
    const uint64_t before = om_float_mode();
    if (mode != before) om_set_float_mode(mode);
    return before;
}

#endif
