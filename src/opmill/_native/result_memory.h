/* NumPy's allocator for large results: aligned, and reusing the last few that were freed.
 *
 * Fresh memory costs a page fault and a clearing for each page, which takes longer than most
 * kernels do. NumPy calls these with the GIL held.
 */
#ifndef OPMILL_RESULT_MEMORY_H
#define OPMILL_RESULT_MEMORY_H

#include <numpy/arrayobject.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { OM_LINE = 64, OM_PAGE = 4096, OM_HUGE_PAGE_BYTES = 4 << 20 };
enum { OM_SPARES = 4, OM_LEAST_SPARE_BYTES = 256 << 10, OM_MOST_SPARE_BYTES = 256 << 20 };

typedef struct {
    void *at;
    size_t size;
} om_spare;

static om_spare om_spares[OM_SPARES]; /* the oldest first */
static int om_spare_count;
static size_t om_spare_bytes;

static void *om_take_spare(int index) {
    om_spare spare = om_spares[index];
    om_spare_bytes -= spare.size;
    memmove(om_spares + index, om_spares + index + 1, (--om_spare_count - index) * sizeof spare);
    return spare.at;
}

static void *om_allocate(void *context, size_t size) {
    for (int index = om_spare_count - 1; index >= 0; index--)
        if (om_spares[index].size == size) return om_take_spare(index);
    void *at;
    if (posix_memalign(&at, size < OM_LEAST_SPARE_BYTES ? OM_LINE : OM_PAGE, size) != 0) return NULL;
#ifdef MADV_HUGEPAGE
    if (size >= OM_HUGE_PAGE_BYTES) madvise(at, size, MADV_HUGEPAGE);
#endif
    return at;
}

static void om_release(void *context, void *at, size_t size) {
    if (at == NULL || size < OM_LEAST_SPARE_BYTES || size > OM_MOST_SPARE_BYTES) {
        free(at);
        return;
    }
    while (om_spare_count == OM_SPARES || om_spare_bytes + size > OM_MOST_SPARE_BYTES)
        free(om_take_spare(0));
    om_spares[om_spare_count++] = (om_spare){at, size};
    om_spare_bytes += size;
}

static void *om_allocate_zeros(void *context, size_t count, size_t size) { return calloc(count, size); }
static void *om_resize(void *context, void *at, size_t size) { return realloc(at, size); }

static PyObject *om_result_memory_handler(void) {
    static PyDataMem_Handler handler = {
        "opmill", 1, {NULL, om_allocate, om_allocate_zeros, om_resize, om_release}};
    return PyCapsule_New(&handler, "mem_handler", NULL);
}

#endif
