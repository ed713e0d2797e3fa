#include "src/base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/base/check.h"
#include "src/base/memory.h"

enum {
    FIRST_BLOCK_SIZE = 2000,
    LARGEST_SHARED_BLOCK_SIZE = 60 * 1024,
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    _Alignas(16) uint8_t bytes[];
};

static void add_block(struct arena *arena, size_t needed)
{
    const size_t roomy = CLAMP(arena->used, FIRST_BLOCK_SIZE, LARGEST_SHARED_BLOCK_SIZE);
    const size_t size = MAX(needed, roomy);
    struct arena_block *block = memory_allocate(sizeof *block + size);
    block->older = arena->blocks;
    block->size = size;
    arena->blocks = block;
    arena->next = block->bytes;
    arena->left = size;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    size = align_up(size, 16);
    if (arena->blocks == NULL || size > arena->left)
        add_block(arena, size);
    void *bytes = arena->next;
    arena->next += size;
    arena->left -= size;
    arena->used += size;
    return memset(bytes, 0, size);
}

struct slice arena_copy(struct arena *arena, struct slice bytes)
{
    if (slice_is_null(bytes))
        return SLICE_NULL;
    void *copy = arena_allocate(arena, bytes.size + 1);
    return slice_make(memcpy(copy, bytes.data, bytes.size), bytes.size);
}

struct slice arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    CHECK(size >= 0);
    char *text = arena_allocate(arena, (size_t)size + 1);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
    return slice_make(text, (size_t)size);
}

void arena_free(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        memory_free(block);
    }
    *arena = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    if (block != NULL && block->older == NULL && block->size == FIRST_BLOCK_SIZE)
        *arena = (struct arena){.blocks = block, .next = block->bytes, .left = block->size};
    else
        arena_free(arena);
}
