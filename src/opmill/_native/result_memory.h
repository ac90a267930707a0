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
enum { OM_SPARES = 32, OM_LEAST_SPARE_BYTES = 64 << 10, OM_MOST_SPARE_BYTES = 256 << 20 };

/* A load waits for any pending store to the same place in another page. So within its page, the
 * next result starts a little before this input, where the loads have already been. */
static uintptr_t om_leading_input;
enum { OM_LAG = 512 };

/* Each result is preceded by one of these. */
typedef struct {
    char *start;
    size_t room;
} om_block;

static om_block om_spares[OM_SPARES]; /* the oldest first */
static int om_spare_count;
static size_t om_spare_bytes;

static om_block om_take_spare(int index) {
    om_block spare = om_spares[index];
    om_spare_bytes -= spare.room;
    memmove(om_spares + index, om_spares + index + 1, (--om_spare_count - index) * sizeof spare);
    return spare;
}

/* Batches often differ in size. So a block has up to an eighth to spare, and may be twice too large. */
static size_t om_room_for(size_t size) {
    const size_t unit = (size_t)1 << (63 - __builtin_clzll(size | OM_PAGE) - 3);
    return (size + unit - 1) & -unit;
}

/* The smallest that suits, and of those the last to be freed. -1 if there is none. */
static int om_best_spare(size_t room) {
    int best = -1;
    for (int index = 0; index < om_spare_count; index++) {
        const size_t offered = om_spares[index].room;
        if (room <= offered && offered / 2 <= room && (best < 0 || offered <= om_spares[best].room)) best = index;
    }
    return best;
}

static om_block om_find_block(size_t room) {
    const int spare = om_best_spare(room);
    if (spare >= 0) return om_take_spare(spare);
    char *start = malloc(room + OM_PAGE + sizeof(om_block));
#ifdef MADV_HUGEPAGE
    if (start != NULL && room >= OM_HUGE_PAGE_BYTES)
        madvise((char *)((uintptr_t)start & -OM_PAGE), room + OM_PAGE, MADV_HUGEPAGE);
#endif
    return (om_block){start, room};
}

static void *om_allocate(void *context, size_t size) {
    const om_block block = om_find_block(size > OM_MOST_SPARE_BYTES ? size : om_room_for(size));
    if (block.start == NULL) return NULL;
    char *at = block.start + sizeof(om_block);
    at += (((om_leading_input - OM_LAG) & -OM_LINE) - (uintptr_t)at) % OM_PAGE;
    ((om_block *)at)[-1] = block;
    return at;
}

static void om_release(void *context, void *at, size_t size) {
    if (at == NULL) return;
    om_block block = ((om_block *)at)[-1];
    if (block.room < OM_LEAST_SPARE_BYTES || block.room > OM_MOST_SPARE_BYTES) {
        free(block.start);
        return;
    }
    while (om_spare_count == OM_SPARES || om_spare_bytes + block.room > OM_MOST_SPARE_BYTES)
        free(om_take_spare(0).start);
    om_spares[om_spare_count++] = block;
    om_spare_bytes += block.room;
}

static void *om_allocate_zeros(void *context, size_t count, size_t size) {
    void *at = om_allocate(context, count * size);
    return at == NULL ? NULL : memset(at, 0, count * size);
}

static void *om_resize(void *context, void *at, size_t size) {
    void *moved = om_allocate(context, size);
    if (moved == NULL || at == NULL) return moved;
    const size_t old_room = ((om_block *)at)[-1].room;
    memcpy(moved, at, old_room < size ? old_room : size);
    om_release(context, at, old_room);
    return moved;
}

static PyObject *om_result_memory_handler(void) {
    static PyDataMem_Handler handler = {
        "opmill", 1, {NULL, om_allocate, om_allocate_zeros, om_resize, om_release}};
    return PyCapsule_New(&handler, "mem_handler", NULL);
}

#endif
