/* All heap memory comes from the allocator of the shard that is running.
 *
 * Allocation does not fail. A budget is kept by refusing work before it starts, so check every
 * size that comes from outside before allocating it. Any shard of a node may free a block; it is
 * credited to the shard that allocated it. */
#pragma once

#include "src/base/macros.h"

struct allocator {
    /* `alignment` is a power of two from 16 to 4096. Never returns NULL. */
    void *(*allocate)(struct allocator *self, size_t size, size_t alignment);
    /* `self` is the caller's allocator, which need not be the block's. */
    void (*release)(struct allocator *self, void *block);
    /* Bytes that this allocator handed out and that are not yet released. */
    size_t (*used)(struct allocator *self);
    size_t budget;
};

/* Makes `allocator` this thread's current one, and returns the one before. */
struct allocator *memory_use(struct allocator *allocator);
struct allocator *memory_current(void);

void *memory_allocate(size_t size) __attribute__((returns_nonnull, malloc));
void *memory_allocate_zeroed(size_t size) __attribute__((returns_nonnull, malloc));
void *memory_allocate_aligned(size_t size, size_t alignment) __attribute__((returns_nonnull));
/* Moves the first `kept_size` bytes into a new block, and frees the old one. */
void *memory_resize(void *block, size_t kept_size, size_t size) __attribute__((returns_nonnull));
/* Accepts NULL. */
void memory_free(void *block);

#define NEW(type) ((type *)memory_allocate_zeroed(sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_allocate_zeroed(sizeof(type) * (size_t)(count)))
