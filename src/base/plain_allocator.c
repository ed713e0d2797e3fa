#include "src/base/plain_allocator.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/base/check.h"

static atomic_size_t used_bytes;

static void *allocate(struct allocator *self, size_t size, size_t alignment)
{
    (void)self;
    void *block = NULL;
    CHECK(posix_memalign(&block, alignment, MAX(size, 1)) == 0);
    atomic_fetch_add_explicit(&used_bytes, malloc_usable_size(block), memory_order_relaxed);
    return block;
}

static void release(struct allocator *self, void *block)
{
    (void)self;
    atomic_fetch_sub_explicit(&used_bytes, malloc_usable_size(block), memory_order_relaxed);
    free(block);
}

static size_t used(struct allocator *self)
{
    (void)self;
    return atomic_load_explicit(&used_bytes, memory_order_relaxed);
}

struct allocator *plain_allocator(void)
{
    static struct allocator allocator = {allocate, release, used, SIZE_MAX};
    return &allocator;
}

__attribute__((constructor)) static void use_plain_allocator(void)
{
    memory_use(plain_allocator());
}
