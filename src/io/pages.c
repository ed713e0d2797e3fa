#include "src/io/pages.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/error.h"

enum {
    /* Room for the span and its list of cold blocks; only the part in use is ever touched. */
    SPAN_HEADER_BYTES = SLAB_BYTES,
    SLAB_CLASS = 0,
    EXACT_PAGES_MAX = 32,
    /* These keep one tick well under a millisecond. */
    TICK_BLOCKS_MAX = 64,
    TICK_BYTES_MAX = 4 << 20,
};

/* Lies in the free block itself. */
struct warm_block {
    struct link in_class;
    struct link by_age;
    uint64_t tick;
};

void *map_memory(size_t size, int extra_flags)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | extra_flags, -1, 0);
    if (memory == MAP_FAILED) {
        (void)fprintf(stderr,
                      "weir: the system refused %zu bytes of memory (%s); lower --memory, or "
                      "raise ulimit -v and vm.max_map_count\n",
                      size, errno_text(errno));
        abort();
    }
    return memory;
}

/* Above the exact sizes there are eight classes to each doubling. */
static size_t classify(size_t *pages)
{
    if (*pages <= EXACT_PAGES_MAX)
        return *pages;
    const int shift = 60 - __builtin_clzll(*pages - 1);
    const size_t steps = ((*pages - 1) >> shift) + 1;
    *pages = steps << shift;
    return EXACT_PAGES_MAX + 8 * (size_t)(shift - 2) + (steps - 8);
}

static struct span *span_create(struct page_pool *pool, size_t size_class, size_t block_size)
{
    const size_t capacity = MAX((SPAN_ALIGNMENT - SPAN_HEADER_BYTES) / block_size, 1);
    const size_t size = align_up(SPAN_HEADER_BYTES + capacity * block_size, SLAB_BYTES);
    char *mapping = map_memory(size + SPAN_ALIGNMENT, 0);
    char *start = (char *)align_up((uintptr_t)mapping, SPAN_ALIGNMENT);
    if (start > mapping)
        munmap(mapping, (size_t)(start - mapping));
    munmap(start + size, (size_t)(mapping + SPAN_ALIGNMENT - start));
    /* A huge page for every size in use would be memory that no budget counts. */
    madvise(start, size, MADV_NOHUGEPAGE);
    struct span *span = (struct span *)start;
    *span = (struct span){
        .pool = pool,
        .block_size = block_size,
        .holds_slabs = size_class == SLAB_CLASS,
        .size_class = size_class,
        .mapped_size = size,
        .capacity = (uint16_t)capacity,
    };
    list_push(&pool->spans_with_room[size_class], &span->link);
    return span;
}

static char *span_blocks(struct span *span)
{
    return (char *)span + SPAN_HEADER_BYTES;
}

static void unlink_warm(struct page_pool *pool, struct warm_block *block)
{
    link_remove(&block->in_class);
    link_remove(&block->by_age);
    pool->warm_bytes -= span_of(block)->block_size;
}

static void *allocate(struct page_pool *pool, size_t size_class, size_t block_size)
{
    CHECK(size_class < PAGE_CLASS_COUNT);
    pool->taken_bytes += block_size;
    struct warm_block *warm = LIST_LAST(&pool->warm[size_class], struct warm_block, in_class);
    if (warm != NULL) {
        unlink_warm(pool, warm);
        return warm;
    }
    struct span *span = LIST_FIRST(&pool->spans_with_room[size_class], struct span, link);
    if (span == NULL)
        span = span_create(pool, size_class, block_size);
    const size_t index = span->cold_count > 0 ? span->cold[--span->cold_count] : span->carved++;
    if (span->cold_count == 0 && span->carved == span->capacity)
        link_remove(&span->link);
    return span_blocks(span) + index * block_size;
}

void *pages_allocate(struct page_pool *pool, size_t size)
{
    size_t pages = size / PAGE_BYTES + (size % PAGE_BYTES != 0);
    CHECK(pages > 0);
    const size_t size_class = classify(&pages);
    return allocate(pool, size_class, pages * PAGE_BYTES);
}

void *pages_allocate_slab(struct page_pool *pool)
{
    return allocate(pool, SLAB_CLASS, SLAB_BYTES);
}

void pages_release(struct page_pool *pool, void *block)
{
    const struct span *span = span_of(block);
    struct warm_block *warm = block;
    *warm = (struct warm_block){.tick = pool->tick};
    list_push(&pool->warm[span->size_class], &warm->in_class);
    list_push(&pool->warm_by_age, &warm->by_age);
    pool->warm_bytes += span->block_size;
    pool->taken_bytes -= span->block_size;
}

static void give_back(struct page_pool *pool, struct warm_block *block)
{
    unlink_warm(pool, block);
    struct span *span = span_of(block);
    const size_t index = (size_t)((char *)block - span_blocks(span)) / span->block_size;
    span->cold[span->cold_count++] = (uint16_t)index;
    if (span->cold_count == span->carved) {
        link_remove(&span->link);
        munmap(span, span->mapped_size);
        return;
    }
    if (!link_is_linked(&span->link))
        list_push(&pool->spans_with_room[span->size_class], &span->link);
    /* Where the system's pages are larger than ours, those shared with a neighbour must stay. */
    const size_t system_page = (size_t)getpagesize();
    const uintptr_t start = align_up((uintptr_t)block, system_page);
    const uintptr_t end = align_down((uintptr_t)block + span->block_size, system_page);
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}

void pages_shrink(struct page_pool *pool, size_t kept_bytes)
{
    while (pool->warm_bytes > kept_bytes)
        give_back(pool, LIST_FIRST(&pool->warm_by_age, struct warm_block, by_age));
}

void pages_tick(struct page_pool *pool, uint64_t age)
{
    pool->tick++;
    const size_t before = pool->warm_bytes;
    for (int count = 0; count < TICK_BLOCKS_MAX && before - pool->warm_bytes < TICK_BYTES_MAX;
         count++) {
        struct warm_block *oldest = LIST_FIRST(&pool->warm_by_age, struct warm_block, by_age);
        if (oldest == NULL || pool->tick - oldest->tick < age)
            return;
        give_back(pool, oldest);
    }
}
