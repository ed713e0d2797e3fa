/* Blocks of whole pages, taken from the system as needed and given back when they go unused.
 *
 * Blocks lie in spans: mappings that start at a multiple of SPAN_ALIGNMENT and hold one size each.
 * A block therefore finds its size and its owner from its address, and needs no header. A free
 * block is warm (still resident, and reused first) or cold (given back to the system).
 *
 * A pool is for one thread at a time. span_of and a span's first three fields are for any. */
#pragma once

#include "src/base/list.h"

enum {
    PAGE_BYTES = 4096,
    SPAN_ALIGNMENT = 16 << 20,
    PAGE_CLASS_COUNT = 256,
};

struct page_pool {
    struct list warm[PAGE_CLASS_COUNT];
    struct list spans_with_room[PAGE_CLASS_COUNT];
    struct list warm_by_age;
    size_t warm_bytes;
    size_t taken_bytes; /* in blocks that are handed out */
    uint64_t tick;
};

struct span {
    struct page_pool *pool;
    size_t block_size;
    bool holds_slabs;

    struct link link;
    size_t size_class;
    size_t mapped_size;
    uint16_t capacity;
    uint16_t carved; /* blocks that were ever handed out */
    uint16_t cold_count;
    uint16_t cold[];
};

static inline struct span *span_of(const void *block)
{
    return (struct span *)align_down((uintptr_t)block, SPAN_ALIGNMENT);
}

/* Page-aligned, and of exactly that many pages up to 128 KiB. */
void *pages_allocate(struct page_pool *pool, size_t size);
/* SLAB_BYTES at a multiple of SLAB_BYTES, in a span that says it holds slabs. */
enum {
    SLAB_BYTES = 64 << 10
};
void *pages_allocate_slab(struct page_pool *pool);
void pages_release(struct page_pool *pool, void *block);

/* Gives back the oldest warm blocks until at most `kept_bytes` remain. */
void pages_shrink(struct page_pool *pool, size_t kept_bytes);
/* Advances the pool's clock, and gives back a few blocks that were warm for `age` ticks. */
void pages_tick(struct page_pool *pool, uint64_t age);

/* Private zeroed memory. Ends the process with a message when the system refuses. */
void *map_memory(size_t size, int extra_flags);
