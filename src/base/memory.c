#include "src/base/memory.h"

#include <string.h>

enum {
    DEFAULT_ALIGNMENT = 16
};

static _Thread_local struct allocator *current_allocator;

struct allocator *memory_use(struct allocator *allocator)
{
    struct allocator *before = current_allocator;
    current_allocator = allocator;
    return before;
}

struct allocator *memory_current(void)
{
    return current_allocator;
}

void *memory_allocate(size_t size)
{
    return current_allocator->allocate(current_allocator, size, DEFAULT_ALIGNMENT);
}

void *memory_allocate_zeroed(size_t size)
{
    return memset(memory_allocate(size), 0, size);
}

void *memory_allocate_aligned(size_t size, size_t alignment)
{
    return current_allocator->allocate(current_allocator, size, MAX(alignment, DEFAULT_ALIGNMENT));
}

void *memory_resize(void *block, size_t kept_size, size_t size)
{
    void *resized = memory_allocate(size);
    if (block != NULL)
        memcpy(resized, block, MIN(kept_size, size));
    memory_free(block);
    return resized;
}

void memory_free(void *block)
{
    if (block != NULL)
        current_allocator->release(current_allocator, block);
}
