#include "src/base/buffer.h"

#include "src/base/memory.h"

enum {
    SHARED_PIECE_MIN_SIZE = 2048,
    COPY_BUFFER_MIN_SIZE = 192,
    COPY_BUFFER_MAX_SIZE = 60 * 1024,
};

struct buffer *buffer_create(size_t capacity)
{
    struct buffer *buffer = memory_allocate(sizeof *buffer + capacity);
    *buffer = (struct buffer){1, capacity, (uint8_t *)(buffer + 1)};
    return buffer;
}

struct buffer *buffer_create_aligned(size_t capacity, size_t alignment)
{
    struct buffer *buffer = memory_allocate(sizeof *buffer);
    *buffer = (struct buffer){1, capacity, memory_allocate_aligned(capacity, alignment)};
    return buffer;
}

void buffer_release(struct buffer *buffer)
{
    if (buffer == NULL ||
        atomic_fetch_sub_explicit(&buffer->references, 1, memory_order_acq_rel) > 1)
        return;
    if (buffer->data != (uint8_t *)(buffer + 1))
        memory_free(buffer->data);
    memory_free(buffer);
}

void chain_free(struct chain *chain)
{
    VECTOR_FOR_EACH (piece, &chain->pieces)
        buffer_release(piece->buffer);
    VECTOR_FREE(&chain->pieces);
    *chain = (struct chain){0};
}

static void fill_room(struct chain *chain, struct slice bytes)
{
    if (bytes.size == 0)
        return;
    struct slice *last = &VECTOR_LAST(&chain->pieces).bytes;
    memcpy((uint8_t *)last->data + last->size, bytes.data, bytes.size);
    last->size += bytes.size;
    chain->size += bytes.size;
    chain->room -= bytes.size;
}

void chain_append_copy(struct chain *chain, struct slice bytes)
{
    const size_t fitting = MIN(bytes.size, chain->room);
    fill_room(chain, slice_make(bytes.data, fitting));
    if (fitting == bytes.size)
        return;
    /* Room grows with the copied run alone: a header between two shared pieces stays small. */
    const struct chain_piece *last = chain->size > 0 ? &VECTOR_LAST(&chain->pieces) : NULL;
    const bool in_run = last != NULL && last->bytes.data == (uint8_t *)(last->buffer + 1);
    const size_t roomy =
        CLAMP(in_run ? 4 * last->bytes.size : 0, COPY_BUFFER_MIN_SIZE, COPY_BUFFER_MAX_SIZE);
    struct buffer *buffer = buffer_create(MAX(bytes.size - fitting, roomy));
    VECTOR_PUSH(&chain->pieces, (struct chain_piece){buffer, slice_make(buffer->data, 0)});
    chain->room = buffer->capacity;
    fill_room(chain, slice_make(bytes.data + fitting, bytes.size - fitting));
}

void chain_append_shared(struct chain *chain, struct buffer *buffer, struct slice bytes)
{
    if (bytes.size < SHARED_PIECE_MIN_SIZE) {
        chain_append_copy(chain, bytes);
        return;
    }
    VECTOR_PUSH(&chain->pieces, (struct chain_piece){buffer_retain(buffer), bytes});
    chain->size += bytes.size;
    chain->room = 0;
}

void chain_append_chain(struct chain *chain, const struct chain *tail)
{
    VECTOR_FOR_EACH (piece, &tail->pieces)
        chain_append_shared(chain, piece->buffer, piece->bytes);
}

void chain_copy_out(const struct chain *chain, uint8_t *target)
{
    VECTOR_FOR_EACH (piece, &chain->pieces) {
        memcpy(target, piece->bytes.data, piece->bytes.size);
        target += piece->bytes.size;
    }
}

struct slice chain_flatten(struct chain *chain)
{
    if (chain->pieces.count == 0)
        return SLICE_LITERAL("");
    if (chain->pieces.count > 1) {
        struct buffer *joined = buffer_create(chain->size);
        chain_copy_out(chain, joined->data);
        chain_free(chain);
        chain->size = joined->capacity;
        VECTOR_PUSH(&chain->pieces, (struct chain_piece){joined, {joined->data, chain->size}});
    }
    return chain->pieces.items[0].bytes;
}
