/* NumPy's allocator for large results: aligned, and reusing the last few that were freed.
 *
 * Fresh memory costs a page fault and a clearing for each page, which takes longer than most
 * kernels do. NumPy calls these with the GIL held.
 */
#ifndef OPMILL_RESULT_MEMORY_H
#define OPMILL_RESULT_MEMORY_H

#include <numpy/arrayobject.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { OM_LINE = 64, OM_PAGE = 4096, OM_HUGE_PAGE_BYTES = 4 << 20 };
enum { OM_SPARES = 4, OM_LEAST_SPARE_BYTES = 64 << 10, OM_MOST_SPARE_BYTES = 256 << 20 };

/* A load waits for any pending store to the same place in another page. So within its page, the
 * next result starts a little before this input, where the loads have already been. */
static uintptr_t om_leading_input;
enum { OM_LAG = 512 };

/* Each result is preceded by one of these. */
typedef struct {
    char *start;
    size_t size;
} om_block;

static om_block om_spares[OM_SPARES]; /* the oldest first */
static int om_spare_count;
static size_t om_spare_bytes;

static om_block om_take_spare(int index) {
    om_block spare = om_spares[index];
    om_spare_bytes -= spare.size;
    memmove(om_spares + index, om_spares + index + 1, (--om_spare_count - index) * sizeof spare);
    return spare;
}

static char *om_find_block(size_t size) {
    for (int index = om_spare_count - 1; index >= 0; index--)
        if (om_spares[index].size == size) return om_take_spare(index).start;
    char *start = malloc(size + OM_PAGE + sizeof(om_block));
#ifdef MADV_HUGEPAGE
    if (start != NULL && size >= OM_HUGE_PAGE_BYTES)
        madvise((char *)((uintptr_t)start & -OM_PAGE), size + OM_PAGE, MADV_HUGEPAGE);
#endif
    return start;
}

static void *om_allocate(void *context, size_t size) {
    char *start = om_find_block(size);
    if (start == NULL) return NULL;
    char *at = start + sizeof(om_block);
    at += (((om_leading_input - OM_LAG) & -OM_LINE) - (uintptr_t)at) % OM_PAGE;
    ((om_block *)at)[-1] = (om_block){start, size};
    return at;
}

static void om_release(void *context, void *at, size_t size) {
    if (at == NULL) return;
    om_block block = ((om_block *)at)[-1];
    if (block.size < OM_LEAST_SPARE_BYTES || block.size > OM_MOST_SPARE_BYTES) {
        free(block.start);
        return;
    }
    while (om_spare_count == OM_SPARES || om_spare_bytes + block.size > OM_MOST_SPARE_BYTES)
        free(om_take_spare(0).start);
    om_spares[om_spare_count++] = block;
    om_spare_bytes += block.size;
}

static void *om_allocate_zeros(void *context, size_t count, size_t size) {
    void *at = om_allocate(context, count * size);
    return at == NULL ? NULL : memset(at, 0, count * size);
}

static void *om_resize(void *context, void *at, size_t size) {
    void *moved = om_allocate(context, size);
    if (moved == NULL || at == NULL) return moved;
    const size_t old_size = ((om_block *)at)[-1].size;
    memcpy(moved, at, old_size < size ? old_size : size);
    om_release(context, at, old_size);
    return moved;
}

static PyObject *om_result_memory_handler(void) {
    static PyDataMem_Handler handler = {
        "opmill", 1, {NULL, om_allocate, om_allocate_zeros, om_resize, om_release}};
    return PyCapsule_New(&handler, "mem_handler", NULL);
}

#endif
