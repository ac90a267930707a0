/* Processors differ in how they want memory read and written. */
#ifndef OPMILL_MAKER_H
#define OPMILL_MAKER_H

#ifdef __x86_64__
#include <cpuid.h>

#define om_is_amd() __builtin_cpu_is("amd")
#define om_is_intel() __builtin_cpu_is("intel")

/* Zen 5 reads distant runs of lines at half speed, and does best when led through one. */
static int om_needs_leading;

__attribute__((constructor)) static void om_identify_processor(void) {
    enum { ZEN_5 = 26 };
    unsigned version, unused;
    __builtin_cpu_init();
    __cpuid(1, version, unused, unused, unused);
    const int family = (version >> 8 & 0xF) + (version >> 20 & 0xFF);
    om_needs_leading = om_is_amd() && family >= ZEN_5;
}
#else
#define om_is_amd() 0
#define om_is_intel() 0
#define om_needs_leading 0
#endif

#endif
