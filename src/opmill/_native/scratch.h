/* Scratch memory, of which each processor keeps one block between calls.
 *
 * Handed back to malloc, it could go back to the system, and cost the next call its page faults.
 */
#ifndef OPMILL_SCRATCH_H
#define OPMILL_SCRATCH_H

#include <stdlib.h>

#include "opmill_stage.h"
#include "processor.h"

enum { OM_SHELVES = 64, OM_MOST_KEPT_SCRATCH = 4 << 20 };

typedef struct {
    size_t size;
    char bytes[];
} om_scratch;

static struct {
    _Alignas(OM_CACHE_LINE) om_scratch *block;
} om_shelves[OM_SHELVES];

static om_scratch *om_swap_scratch(om_scratch *block) {
    const unsigned shelf = (unsigned)om_processor() % OM_SHELVES;
    return __atomic_exchange_n(&om_shelves[shelf].block, block, __ATOMIC_ACQ_REL);
}

static om_scratch *om_borrow_scratch(size_t size) {
    om_scratch *block = om_swap_scratch(NULL);
    if (block != NULL && block->size >= size) return block;
    free(block);
    block = malloc(sizeof(om_scratch) + size);
    if (block != NULL) block->size = size;
    return block;
}

static void om_return_scratch(om_scratch *block) {
    free(block->size <= OM_MOST_KEPT_SCRATCH ? om_swap_scratch(block) : block);
}

#endif
