/* A shard's allocator. Small blocks share slabs, and the rest are whole pages.
 *
 * One thread at a time allocates from a heap. A block that is released through another heap is
 * credited to its own at once, and queued there without a lock until it is collected. */
#pragma once

#include <stdatomic.h>

#include "src/base/memory.h"
#include "src/io/pages.h"

enum heap_mode {
    HEAP_POOLED,
    /* Every block comes from malloc, so that a sanitizer sees it. */
    HEAP_PASS_THROUGH,
};

enum {
    SMALL_CLASS_COUNT = 36,
    CACHE_LINE_BYTES = 64,
};

struct heap {
    struct allocator allocator;
    /* Allocated, less what the owner released. Only the owner writes it. */
    atomic_size_t charged;
    struct list slabs_with_room[SMALL_CLASS_COUNT];
    struct page_pool pages;
    int64_t next_tick;

    /* What other threads write has a cache line to itself. */
    _Alignas(CACHE_LINE_BYTES) _Atomic(struct free_block *) returned;
    atomic_size_t credited;
};

/* The heap must not move afterwards. */
void heap_init(struct heap *heap, enum heap_mode mode, size_t budget);
/* Gives back all free memory. Blocks still in use stay mapped. */
void heap_destroy(struct heap *heap);
/* For the owner, between turns: collects what others released, and gives back memory that has
 * gone unused for some seconds. Returns the monotonic time of the next need, or TIME_NEVER. */
int64_t heap_maintain(struct heap *heap, int64_t now);
