/* What the engine asks of the processor, the clock and OpenMP, which may be absent. */
#ifndef OPMILL_SYSTEM_H
#define OPMILL_SYSTEM_H

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "maker.h"
#include "processor.h"

#ifdef _OPENMP
#include <omp.h>
#define OM_OPENMP 1
/* Cython declares prange's index firstprivate and lastprivate. For that pair GCC makes all threads
 * meet before any starts, so the caller would idle while the others wake. No thread reads its
 * first value, so the clause can go. */
#define firstprivate(index)
#define om_thread_limit() omp_get_max_threads()
#define om_team_size() omp_get_num_threads()
/* A pause would hang the child of LLVM's runtime. That sees to a fork itself, unless this variable
 * tells it not to, as it does once scikit-learn has been imported. */
#ifdef KMP_VERSION_MAJOR
#define om_stop_threads() ((void)0)
#define om_restarts_after_fork() (getenv("KMP_INIT_AT_FORK") == NULL)
#else
#define om_stop_threads() ((void)omp_pause_resource_all(omp_pause_soft))
#define om_restarts_after_fork() 1
#endif
#else
#define OM_OPENMP 0
#define om_thread_limit() 1
#define om_team_size() 1
#define om_stop_threads() ((void)0)
#define om_restarts_after_fork() 1
#endif

#ifdef __x86_64__
#define om_relax() __builtin_ia32_pause()
#define om_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define om_has_avx512()                                                          \
    (om_has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") \
     && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
#else
#define om_relax() ((void)0)
#define om_has_avx2() 0
#define om_has_avx512() 0
#endif

#ifdef _SC_LEVEL3_CACHE_SIZE
#define om_cache_bytes(level) sysconf((level) == 2 ? _SC_LEVEL2_CACHE_SIZE : _SC_LEVEL3_CACHE_SIZE)
#else
#define om_cache_bytes(level) 0
#endif

static _Thread_local int om_works_alone;

#define om_claim(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
#define om_replace(counter, expected, value) __sync_bool_compare_and_swap(counter, expected, value)
#define om_exchange(flag, value) __atomic_exchange_n(flag, value, __ATOMIC_ACQUIRE)
#define om_peek(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
#define om_publish(counter, value) __atomic_store_n(counter, value, __ATOMIC_RELEASE)

static inline double om_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

#endif
