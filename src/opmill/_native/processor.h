/* Which processor a thread is on, where the system says. */
#ifndef OPMILL_PROCESSOR_H
#define OPMILL_PROCESSOR_H

#include <sched.h>

#ifdef __linux__
#define om_processor() sched_getcpu()

/* If this thread is on that processor, make the kernel move it, and leave its affinity as it was. */
static inline void om_leave_processor(int processor) {
    cpu_set_t allowed, others;
    if (processor < 0 || processor != om_processor()) return;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    others = allowed;
    CPU_CLR(processor, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
#define om_processor() (-1)
#define om_leave_processor(processor) ((void)0)
#endif

#endif
