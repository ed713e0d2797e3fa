#include "src/io/heap.h"

#include <malloc.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <string.h>

#define TICK_INTERVAL (100 * MILLISECOND)

enum {
    SMALL_BYTES_MAX = 16 << 10,
    WARM_TICKS = 100,
    /* Kept even over the budget and when idle, so that a steady load makes no system calls. */
    WARM_BYTES_MIN = 8 << 20,
};

struct free_block {
    struct free_block *next;
};

/* Lies at the end of its slab, so that blocks keep the alignment of their size. */
struct slab {
    struct link link;
    struct free_block *free;
    uint32_t block_size;
    uint32_t size_class;
    uint32_t capacity;
    uint32_t carved;
    uint32_t used;
};

static struct heap *heap_of(struct allocator *allocator)
{
    return CONTAINER_OF(allocator, struct heap, allocator);
}

static void charge(struct heap *heap, size_t difference)
{
    const size_t charged = atomic_load_explicit(&heap->charged, memory_order_relaxed);
    atomic_store_explicit(&heap->charged, charged + difference, memory_order_relaxed);
}

static void credit(struct heap *owner, const struct heap *caller, size_t size)
{
    if (owner == caller)
        charge(owner, -size);
    else
        atomic_fetch_add_explicit(&owner->credited, size, memory_order_release);
}

static size_t used(struct allocator *self)
{
    /* In this order, every credit that is seen has its charge seen too. */
    const size_t credited = atomic_load_explicit(&heap_of(self)->credited, memory_order_acquire);
    return atomic_load_explicit(&heap_of(self)->charged, memory_order_relaxed) - credited;
}

/* Steps of 16 bytes up to 128, then four classes to each doubling. A size that is a multiple of a
 * power of two stays one. */
static uint32_t classify(size_t *size)
{
    if (*size <= 128)
        return (uint32_t)(*size / 16 - 1);
    const int shift = 61 - __builtin_clzll(*size - 1);
    const size_t steps = ((*size - 1) >> shift) + 1;
    *size = steps << shift;
    return (uint32_t)(8 + 4 * (shift - 5) + (steps - 5));
}

static char *slab_start(const void *inside)
{
    return (char *)align_down((uintptr_t)inside, SLAB_BYTES);
}

static struct slab *slab_of(const void *block)
{
    return (struct slab *)(slab_start(block) + SLAB_BYTES) - 1;
}

static size_t size_of(const void *block)
{
    const struct span *span = span_of(block);
    return span->holds_slabs ? slab_of(block)->block_size : span->block_size;
}

/* Free memory stays resident only as far as the budget has room for it. A slab counts whole here,
 * since one block in use keeps all of it resident. */
static void bound_warm_pages(struct heap *heap)
{
    if (heap->pages.warm_bytes <= WARM_BYTES_MIN)
        return;
    const size_t budget = heap->allocator.budget;
    const size_t in_use = heap->pages.taken_bytes;
    const size_t room = MIN(in_use < budget ? budget - in_use : 0, budget / 2);
    pages_shrink(&heap->pages, MAX(room, WARM_BYTES_MIN));
}

static void take_back(struct heap *heap, struct free_block *block)
{
    void *pages = block;
    if (span_of(block)->holds_slabs) {
        struct slab *slab = slab_of(block);
        block->next = slab->free;
        slab->free = block;
        if (!link_is_linked(&slab->link))
            list_push(&heap->slabs_with_room[slab->size_class], &slab->link);
        if (--slab->used > 0)
            return;
        link_remove(&slab->link);
        pages = slab_start(block);
    }
    pages_release(&heap->pages, pages);
    bound_warm_pages(heap);
}

static void collect_returned(struct heap *heap)
{
    if (atomic_load_explicit(&heap->returned, memory_order_relaxed) == NULL)
        return;
    struct free_block *block =
        atomic_exchange_explicit(&heap->returned, NULL, memory_order_acquire);
    while (block != NULL) {
        struct free_block *next = block->next;
        take_back(heap, block);
        block = next;
    }
}

static struct slab *slab_create(struct heap *heap, uint32_t size_class, size_t block_size)
{
    struct slab *slab = slab_of(pages_allocate_slab(&heap->pages));
    *slab = (struct slab){
        .block_size = (uint32_t)block_size,
        .size_class = size_class,
        .capacity = (uint32_t)((SLAB_BYTES - sizeof *slab) / block_size),
    };
    list_push(&heap->slabs_with_room[size_class], &slab->link);
    bound_warm_pages(heap);
    return slab;
}

static void *allocate_small(struct heap *heap, uint32_t size_class, size_t block_size)
{
    struct slab *slab = LIST_FIRST(&heap->slabs_with_room[size_class], struct slab, link);
    if (slab == NULL)
        slab = slab_create(heap, size_class, block_size);
    void *block = slab->free;
    if (block != NULL)
        slab->free = slab->free->next;
    else
        block = slab_start(slab) + slab->carved++ * block_size;
    if (++slab->used == slab->capacity)
        link_remove(&slab->link);
    charge(heap, block_size);
    return block;
}

static void *allocate_pooled(struct allocator *self, size_t size, size_t alignment)
{
    struct heap *heap = heap_of(self);
    if (size <= SMALL_BYTES_MAX) {
        size = align_up(MAX(size, 1), alignment);
        size_t block_size = size;
        const uint32_t size_class = classify(&block_size);
        if (block_size % PAGE_BYTES != 0)
            return allocate_small(heap, size_class, block_size);
    }
    collect_returned(heap);
    void *block = pages_allocate(&heap->pages, size);
    charge(heap, span_of(block)->block_size);
    bound_warm_pages(heap);
    return block;
}

static void release_pooled(struct allocator *self, void *pointer)
{
    struct free_block *block = pointer;
    struct heap *owner = CONTAINER_OF(span_of(block)->pool, struct heap, pages);
    credit(owner, heap_of(self), size_of(block));
    if (owner == heap_of(self)) {
        take_back(owner, block);
        return;
    }
    block->next = atomic_load_explicit(&owner->returned, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&owner->returned, &block->next, block,
                                                  memory_order_release, memory_order_relaxed))
        continue;
}

/* The owner's address follows the block, poisoned so that an overrun is still caught. */
static void *allocate_passed(struct allocator *self, size_t size, size_t alignment)
{
    struct heap *heap = heap_of(self);
    void *block = NULL;
    CHECK(posix_memalign(&block, alignment, size + sizeof(void *)) == 0);
    const size_t usable = malloc_usable_size(block) - sizeof(void *);
    memcpy((char *)block + usable, (const void *)&heap, sizeof(void *));
    ASAN_POISON_MEMORY_REGION((char *)block + size, usable + sizeof(void *) - size);
    charge(heap, usable);
    return block;
}

static void release_passed(struct allocator *self, void *block)
{
    const size_t usable = malloc_usable_size(block) - sizeof(void *);
    struct heap *owner = NULL;
    ASAN_UNPOISON_MEMORY_REGION(block, usable + sizeof(void *));
    memcpy((void *)&owner, (char *)block + usable, sizeof(void *));
    credit(owner, heap_of(self), usable);
    free(block);
}

void heap_init(struct heap *heap, enum heap_mode mode, size_t budget)
{
    const struct allocator pooled = {allocate_pooled, release_pooled, used, budget};
    const struct allocator passed = {allocate_passed, release_passed, used, budget};
    *heap = (struct heap){.allocator = mode == HEAP_POOLED ? pooled : passed};
}

void heap_destroy(struct heap *heap)
{
    collect_returned(heap);
    pages_shrink(&heap->pages, 0);
}

int64_t heap_maintain(struct heap *heap, int64_t now)
{
    collect_returned(heap);
    if (heap->pages.warm_bytes <= WARM_BYTES_MIN)
        return TIME_NEVER;
    if (now >= heap->next_tick) {
        heap->next_tick = now + TICK_INTERVAL;
        pages_tick(&heap->pages, WARM_TICKS);
    }
    return heap->next_tick;
}
