/* Picking lanes out of two vectors. Lane numbers past the first vector's go on into the second. */
#ifndef OPMILL_SHUFFLE_H
#define OPMILL_SHUFFLE_H

#include "opmill_simd.h"

#define OM_EACH(index, count) _Pragma("GCC unroll 128") for (int index = 0; index < (count); index++)

/* `source` is arithmetic on `lane`, which GCC takes as a constant vector of lane numbers.
 * Clang has no such builtin, but finds the shuffle in a loop by itself. */
#ifdef __clang__
#define OM_SHUFFLE(a, b, source) ({                                                     \
    enum { COUNT = sizeof(a) / sizeof(real) };                                          \
    __typeof__(a) picked = a;                                                           \
    OM_EACH(lane, COUNT) picked[lane] = (source) < COUNT ? a[(source) % COUNT] : b[(source) % COUNT]; \
    picked; })
#else
#define OM_SHUFFLE(a, b, source) ({                                                     \
    enum { COUNT = sizeof(a) / sizeof(real) };                                          \
    typedef om_int numbers __attribute__((vector_size(sizeof(a))));                     \
    const union { om_int each[16]; numbers all; } counting = {                          \
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}};                        \
    const numbers lane = counting.all;                                                  \
    __builtin_shuffle(a, b, source); })
#endif

/* Shuffles within 16 bytes, or so many lanes, are the cheap ones. */
#define OM_SQUARE (128 / OPMILL_BITS)

/* Lanes of a and b in turn, from the first or the second `half` of each 16 bytes. */
#define OM_ZIP(a, b, half) OM_SHUFFLE(a, b, \
    lane / OM_SQUARE * OM_SQUARE + (half) * OM_SQUARE / 2 + lane % OM_SQUARE / 2 + lane % 2 * COUNT)

/* To move the halves of AVX2's vectors, GCC would choose an instruction that takes Zen 1 three
 * cycles. These are as quick on other processors. */
#if OM_X86_BYTES == 32
#define OM_MOVES_HALVES

/* Moved down, with zeros in its place. */
OM_INLINE vec om_high_half(vec x) {
    vec half;
    __asm__("vextractf128 $1, %1, %x0" : "=x"(half) : "x"(x));
    return half;
}

OM_INLINE vec om_low_halves(vec a, vec b) {
    vec both;
    __asm__("vinsertf128 $1, %x2, %1, %0" : "=x"(both) : "x"(a), "x"(b));
    return both;
}

OM_INLINE vec om_high_halves(vec a, vec b) {
    vec both;
    __asm__("vblendps $0xf0, %2, %1, %0" : "=x"(both) : "x"(om_high_half(a)), "x"(b));
    return both;
}
#endif

#endif
