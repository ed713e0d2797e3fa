/* Many small allocations that end together. Zeroed memory is an empty arena.
 * One shard at a time may use an arena; it may pass between shards with a message. */
#pragma once

#include "src/base/slice.h"

struct arena {
    struct arena_block *blocks;
    uint8_t *next;
    size_t left;
    size_t used; /* bytes handed out */
};

/* Zeroed, aligned for any type, and never NULL. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Followed by a zero byte. Null stays null. */
struct slice arena_copy(struct arena *arena, struct slice bytes);
PRINTF_LIKE(2) struct slice arena_format(struct arena *arena, const char *format, ...);
void arena_free(struct arena *arena);
/* Like arena_free, but keeps one small block for the next use. */
void arena_reset(struct arena *arena);

#define ARENA_NEW(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count)                                                            \
    ((type *)arena_allocate(arena, sizeof(type) * (size_t)(count)))
