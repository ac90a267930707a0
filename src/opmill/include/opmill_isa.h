/* The few instructions that vector types cannot spell, for each instruction set that has them.
 *
 * Only opmill_simd.h includes this, once it has chosen the width and the precision.
 * GCC takes half a second to parse <immintrin.h>, so it calls the builtins behind it. Clang's
 * builtins change between releases, so it takes the header.
 */
#ifndef OPMILL_ISA_H
#define OPMILL_ISA_H

#if defined(__SSE2__) && OM_BYTES == 16
#define OM_X86_BYTES 16
#elif defined(__AVX2__) && OM_BYTES == 32
#define OM_X86_BYTES 32
#elif defined(__AVX512F__) && OM_BYTES == 64
#define OM_X86_BYTES 64
#else
#define OM_X86_BYTES 0
#endif

#if OM_X86_BYTES && defined(__clang__)

#if OM_X86_BYTES == 16 && !defined(__FMA__)
#include <emmintrin.h>
#else
#include <immintrin.h>
#endif

#if OM_X86_BYTES == 16
#define OM_X86(name, ...) OM_BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)(__VA_ARGS__)
#elif OM_X86_BYTES == 32
#define OM_X86(name, ...) OM_BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)(__VA_ARGS__)
#else
#define OM_X86(name, ...) OM_BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)(__VA_ARGS__)
#endif
#define OM_X86_FMADD(a, b, c) OM_X86(fmadd, a, b, c)
#define OM_X86_SIGNS(a) OM_X86(movemask, a)
#define OM_X86_STREAM(at, x) OM_X86(stream, at, x)
#if OM_X86_BYTES == 64
#define OM_X86_FIX_UP(ordinary, x, table) OM_X86(fixupimm, ordinary, x, (__m512i)(table), 0)
#endif
#if OM_X86_BYTES > 16
#define OM_X86_DIFFERS(a, b) ((om_ints)((a) < (b)) | (om_ints)((a) > (b)))
#endif

#elif OM_X86_BYTES

enum { om_x86_cmpeq = 0, om_x86_cmplt = 1, om_x86_cmple = 2, om_x86_cmpneq = 4, om_x86_ordered_neq = 12 };
#define OM_BUILTIN(name, width) \
    OM_BY_PRECISION(__builtin_ia32_##name##ps##width, __builtin_ia32_##name##pd##width)
#if OM_X86_BYTES == 16
#define OM_X86(name, ...) OM_BUILTIN(name, )(__VA_ARGS__)
#define OM_X86_FMADD(a, b, c) OM_X86(vfmadd, a, b, c)
#define OM_X86_STREAM(at, x) OM_X86(movnt, at, x)
#elif OM_X86_BYTES == 32
#define OM_X86(name, ...) OM_BUILTIN(name, 256)(__VA_ARGS__)
#define OM_X86_FMADD(a, b, c) OM_X86(vfmadd, a, b, c)
#define OM_X86_STREAM(at, x) OM_X86(movnt, at, x)
#define OM_X86_DIFFERS(a, b) ((om_ints)OM_X86(cmp, a, b, om_x86_ordered_neq))
#else
#define OM_ALL_LANES -1
#define OM_CURRENT_ROUNDING 4
#define OM_X86(name, ...) \
    OM_BUILTIN(name, 512_mask)(__VA_ARGS__, (vec){0}, OM_ALL_LANES, OM_CURRENT_ROUNDING)
#define OM_X86_FMADD(a, b, c) \
    OM_BUILTIN(vfmadd, 512_mask)(a, b, c, OM_ALL_LANES, OM_CURRENT_ROUNDING)
#define OM_X86_STREAM(at, x) OM_BUILTIN(movnt, 512)(at, x)
/* Clang keeps a vector of truths in a mask register by itself. GCC has to be told. */
#define OM_MASK_REGISTERS
#define OM_X86_COMPARE(a, b, name) \
    OM_BUILTIN(cmp, 512_mask)(a, b, om_x86_##name, OM_ALL_LANES, OM_CURRENT_ROUNDING)
#define OM_X86_DIFFERS(a, b) OM_X86_COMPARE(a, b, ordered_neq)
#define OM_X86_SELECT(a, b, condition) OM_BUILTIN(mova, 512_mask)(a, b, condition)
typedef OM_BY_PRECISION(int, long long) om_x86_ints __attribute__((vector_size(64)));
#define OM_X86_FIX_UP(ordinary, x, table) \
    OM_BUILTIN(fixupimm, 512_mask)(ordinary, x, (om_x86_ints)(table), 0, OM_ALL_LANES, OM_CURRENT_ROUNDING)
#endif
#define OM_X86_SIGNS(a) OM_X86(movmsk, a)

#elif defined(__aarch64__) && OM_BYTES == 16

#include <arm_neon.h>
#define OM_NEON(name, ...) OM_BY_PRECISION(name##_f32, name##_f64)(__VA_ARGS__)

#endif

#if OM_X86_BYTES == 64 || (OM_X86_BYTES == 32 && OPMILL_BITS == 32)
#define OM_X86_INTEGER_MAX OM_BY_PRECISION("vpmaxsd", "vpmaxsq")
#endif

/* A result that depends on the class of x, in one instruction. `negative` takes in -inf. */
#ifdef OM_X86_FIX_UP
enum {
    OM_GIVE_ORDINARY = 0, OM_GIVE_X = 1, OM_GIVE_NAN = 3, OM_GIVE_MINUS_INFINITY = 4,
    OM_GIVE_ZERO = 8, OM_GIVE_MINUS_ONE = 9, OM_GIVE_ONE = 10,
};
#define OM_BY_CLASS(ordinary, x, nan, negative, zero, positive, infinite)                       \
    OM_X86_FIX_UP(ordinary, x, (om_ints){0} + (om_int)(                                         \
        OM_GIVE_##nan * 0x11u + OM_GIVE_##zero * 0x100u + OM_GIVE_##negative * 0x1010000u +     \
        OM_GIVE_##positive * 0x10001000u + OM_GIVE_##infinite * 0x100000u))
#endif

#endif
