/* Bytes shared by reference. Any shard may hold and drop a reference. Bytes that another holder
 * can see never change, though the creator may go on filling the space after them. */
#pragma once

#include <stdatomic.h>

#include "src/base/slice.h"
#include "src/base/vector.h"

struct buffer {
    atomic_uint references;
    size_t capacity;
    uint8_t *data;
};

/* Each returns unset bytes, with one reference. */
struct buffer *buffer_create(size_t capacity);
struct buffer *buffer_create_aligned(size_t capacity, size_t alignment);

static inline struct buffer *buffer_retain(struct buffer *buffer)
{
    atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

/* Accepts NULL. */
void buffer_release(struct buffer *buffer);

static inline bool buffer_is_shared(struct buffer *buffer)
{
    return atomic_load_explicit(&buffer->references, memory_order_acquire) > 1;
}

struct chain_piece {
    struct buffer *buffer;
    struct slice bytes;
};

/* A byte string in pieces, each holding a reference to its buffer. Zeroed memory is empty. */
struct chain {
    VECTOR(struct chain_piece) pieces;
    size_t size;
    size_t room; /* unused bytes after the last piece, when this chain made its buffer */
};

void chain_free(struct chain *chain);
void chain_append_copy(struct chain *chain, struct slice bytes);
/* `bytes` lie in `buffer`. A short piece is copied, since that costs less than sending it apart. */
void chain_append_shared(struct chain *chain, struct buffer *buffer, struct slice bytes);
void chain_append_chain(struct chain *chain, const struct chain *tail);
/* `target` has room for chain->size bytes. */
void chain_copy_out(const struct chain *chain, uint8_t *target);
/* Joins the pieces into one. The result lasts until the chain changes. */
struct slice chain_flatten(struct chain *chain);
