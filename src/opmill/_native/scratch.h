/* Scratch memory, of which each processor keeps two blocks between calls: a tile's, and its chunks'.
 *
 * Handed back to malloc, it could go back to the system, and cost the next call its page faults.
 */
#ifndef OPMILL_SCRATCH_H
#define OPMILL_SCRATCH_H

#include <stdlib.h>

#include "opmill_stage.h"
#include "processor.h"

enum { OM_SHELVES = 64 };

typedef struct {
    size_t size;
    char bytes[];
} om_scratch;

static struct {
    _Alignas(OM_CACHE_LINE) om_scratch *blocks[2];
} om_shelves[OM_SHELVES];

static om_scratch *om_swap_scratch(om_scratch *block, int place) {
    const unsigned shelf = (unsigned)om_processor() % OM_SHELVES;
    return __atomic_exchange_n(&om_shelves[shelf].blocks[place], block, __ATOMIC_ACQ_REL);
}

static om_scratch *om_borrow_scratch(size_t size) {
    om_scratch *block = om_swap_scratch(NULL, 0);
    if (block == NULL) block = om_swap_scratch(NULL, 1);
    if (block != NULL && block->size >= size) return block;
    free(block);
    block = malloc(sizeof(om_scratch) + size);
    if (block != NULL) block->size = size;
    return block;
}

static void om_return_scratch(om_scratch *block, size_t most_kept) {
    for (int place = 0; place < 2 && block != NULL && block->size <= most_kept; place++)
        block = om_swap_scratch(block, place);
    free(block);
}

#endif
