/* Intel's processors and AMD's want memory read in different ways. Others are treated as AMD's. */
#ifndef OPMILL_MAKER_H
#define OPMILL_MAKER_H

#ifdef __x86_64__
#define om_is_intel() __builtin_cpu_is("intel")
#else
#define om_is_intel() 0
#endif

#endif
