/* A segment's bytes in memory, and the cache that the clean ones form. */
#include "src/base/crc32c.h"
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

#define DIRTY_CHUNK_MAX_SIZE (256 * KIB)
#define READ_MIN_SIZE (128 * KIB)
#define READ_MAX_SIZE MIB

enum {
    READ_AHEADS_MAX = 4,
    GENTLE_QUEUE_MAX = 8,
};

struct gap {
    uint64_t position;
    uint64_t size;
    uint64_t claim;
};

static uint64_t chunk_end(const struct chunk *chunk)
{
    return chunk->position + chunk->size;
}

static size_t count_ending_by(const struct segment *segment, uint64_t position)
{
    const size_t count = segment->chunks.count;
    /* Appends and tail reads want the last chunk. */
    if (count > 0 && VECTOR_LAST(&segment->chunks)->position <= position)
        return chunk_end(VECTOR_LAST(&segment->chunks)) <= position ? count : count - 1;
    return VECTOR_COUNT_WHILE(&segment->chunks, chunk, chunk_end(*chunk) <= position);
}

struct chunk *chunks_find(const struct segment *segment, uint64_t position)
{
    const size_t number = count_ending_by(segment, position);
    if (number == segment->chunks.count || segment->chunks.items[number]->position > position)
        return NULL;
    return segment->chunks.items[number];
}

static struct chunk *insert(struct segment *segment, uint64_t position, uint64_t size)
{
    struct chunk *chunk = NEW(struct chunk);
    *chunk = (struct chunk){.segment = segment, .position = position, .size = size};
    VECTOR_INSERT(&segment->chunks, count_ending_by(segment, position), chunk);
    return chunk;
}

static void release(struct chunk *chunk)
{
    struct cache *cache = &chunk->segment->store->cache;
    const size_t size = chunk->buffer != NULL ? chunk->buffer->capacity : 0;
    *(link_is_linked(&chunk->clean) ? &cache->clean_size : &cache->dirty_size) -= size;
    if (chunk->clean.list == &cache->passed_chunks)
        cache->passed_size -= size;
    link_remove(&chunk->clean);
    buffer_release(chunk->buffer);
    memory_free(chunk);
}

static void evict(struct chunk *chunk)
{
    struct segment *segment = chunk->segment;
    VECTOR_REMOVE(&segment->chunks, count_ending_by(segment, chunk->position), 1);
    release(chunk);
    if (segment->chunks.count == 0)
        VECTOR_FREE(&segment->chunks);
}

void chunks_invalidate(struct fiber *fiber, struct segment *segment, uint64_t position,
                       uint64_t end)
{
    for (;;) {
        const size_t number = count_ending_by(segment, position);
        if (number == segment->chunks.count || segment->chunks.items[number]->position >= end)
            return;
        if (segment->chunks.items[number]->buffer == NULL)
            condition_wait(fiber, &segment->store->progress);
        else
            evict(segment->chunks.items[number]);
    }
}

void chunks_free(struct segment *segment)
{
    VECTOR_FOR_EACH (chunk, &segment->chunks)
        release(*chunk);
    VECTOR_FREE(&segment->chunks);
}

void cache_shrink(struct store *store)
{
    struct cache *cache = &store->cache;
    const size_t budget = shard_memory_budget(store->shard);
    /* Replay leaves holes in chunks that it has flushed, so it keeps none of them. */
    const size_t limit = store->running ? budget / 4 : 0;
    while (cache->clean_size > limit || cache->passed_size > budget / 128 ||
           (cache->clean_size > 0 && shard_memory_used(store->shard) > budget - budget / 4))
        evict(LIST_FIRST(cache->passed_size > 0 ? &cache->passed_chunks : &cache->clean_chunks,
                         struct chunk, clean));
}

void chunk_touch(struct chunk *chunk)
{
    if (link_is_linked(&chunk->clean))
        list_move_to_end(chunk->clean.list, &chunk->clean);
}

/* So a backlog goes through the same few buffers, and leaves the tails in the cache. */
void chunks_pass(struct segment *segment, uint64_t position)
{
    struct cache *cache = &segment->store->cache;
    struct chunk *chunk = position > 0 ? chunks_find(segment, position - 1) : NULL;
    if (chunk == NULL || chunk->trusted || chunk_end(chunk) != position ||
        chunk->clean.list != &cache->clean_chunks)
        return;
    list_move_to_end(&cache->passed_chunks, &chunk->clean);
    cache->passed_size += chunk->buffer->capacity;
}

static void add_to_cache(struct chunk *chunk)
{
    struct cache *cache = &chunk->segment->store->cache;
    cache->clean_size += chunk->buffer->capacity;
    list_push(&cache->clean_chunks, &chunk->clean);
}

/* Sizes are powers of two, which the allocator reuses well, and grow with the backlog. */
static struct chunk *add_dirty(struct segment *segment, uint64_t position, uint64_t needed,
                               bool trusted)
{
    const uint64_t start = align_down(position, IO_BLOCK_SIZE);
    const uint64_t backlog = start - MIN(segment->flushed, start);
    const uint64_t wanted = MAX(needed + position - start, trusted ? backlog / 4 : 0);
    uint64_t size = IO_BLOCK_SIZE;
    while (size < wanted && size < DIRTY_CHUNK_MAX_SIZE)
        size *= 2;
    struct chunk *chunk = insert(segment, start, size);
    chunk->buffer = buffer_create_aligned(size, IO_BLOCK_SIZE);
    chunk->trusted = trusted;
    segment->store->cache.dirty_size += size;
    cache_shrink(segment->store);
    return chunk;
}

void chunks_expect(struct segment *segment, size_t size)
{
    const uint64_t end = segment->end.position + size;
    uint64_t covered = segment->end.position;
    if (segment->chunks.count > 0)
        covered = MAX(covered, chunk_end(VECTOR_LAST(&segment->chunks)));
    while (covered < end)
        covered = chunk_end(add_dirty(segment, covered, end - covered, true));
}

void chunks_write(struct segment *segment, uint64_t position, struct slice bytes, bool trusted)
{
    while (bytes.size > 0) {
        struct chunk *chunk = chunks_find(segment, position);
        if (chunk == NULL)
            chunk = add_dirty(segment, position, bytes.size, trusted);
        const size_t step = MIN(bytes.size, chunk_end(chunk) - position);
        memcpy(chunk->buffer->data + (position - chunk->position), bytes.data, step);
        position += step;
        bytes = slice_make(bytes.data + step, bytes.size - step);
    }
}

struct slice chunks_dirty_bytes(const struct segment *segment, uint64_t position, uint64_t end,
                                struct buffer **buffer)
{
    const struct chunk *chunk = chunks_find(segment, position);
    CHECK(chunk != NULL && chunk->buffer != NULL);
    if (buffer != NULL)
        *buffer = buffer_retain(chunk->buffer);
    return slice_make(chunk->buffer->data + (position - chunk->position),
                      MIN(end, chunk_end(chunk)) - position);
}

void chunks_copy_out(const struct segment *segment, uint64_t position, size_t size, uint8_t *target)
{
    for (size_t done = 0; done < size;) {
        const struct slice bytes =
            chunks_dirty_bytes(segment, position + done, position + size, NULL);
        memcpy(target + done, bytes.data, bytes.size);
        done += bytes.size;
    }
}

uint32_t chunks_checksum(const struct segment *segment, uint64_t position, uint64_t end)
{
    uint32_t checksum = 0;
    while (position < end) {
        const struct slice bytes = chunks_dirty_bytes(segment, position, end, NULL);
        checksum = crc32c_extend(checksum, bytes);
        position += bytes.size;
    }
    return checksum;
}

void chunks_cut(struct segment *segment, uint64_t end)
{
    while (segment->chunks.count > 0 && VECTOR_LAST(&segment->chunks)->position >= end)
        release(segment->chunks.items[--segment->chunks.count]);
    if (segment->chunks.count > 0) {
        struct chunk *last = VECTOR_LAST(&segment->chunks);
        last->size = MIN(last->size, end - last->position);
    }
}

/* Moves a tail under one block out of a larger chunk, which it would otherwise keep dirty. */
static void isolate_tail(struct segment *segment)
{
    const uint64_t flushed = segment->flushed;
    struct chunk *chunk = chunks_find(segment, flushed);
    if (chunk == NULL || chunk->size == IO_BLOCK_SIZE || segment->closed ||
        segment_writable_end(segment) != flushed)
        return;
    struct buffer *buffer = NULL;
    const bool trusted = chunk->trusted;
    const struct slice tail = chunks_dirty_bytes(segment, flushed, segment->end.position, &buffer);
    chunks_cut(segment, flushed);
    chunks_write(segment, flushed, tail, trusted);
    buffer_release(buffer);
}

void chunks_clean(struct segment *segment, uint64_t flushed_before)
{
    isolate_tail(segment);
    const size_t end = count_ending_by(segment, segment->flushed);
    for (size_t number = count_ending_by(segment, flushed_before); number < end; number++) {
        struct chunk *chunk = segment->chunks.items[number];
        if (chunk->buffer != NULL && !link_is_linked(&chunk->clean)) {
            segment->store->cache.dirty_size -= chunk->buffer->capacity;
            add_to_cache(chunk);
        }
    }
    cache_shrink(segment->store);
}

/* Claims the gap at `position` with a chunk that has no buffer, so that others wait for it. */
static struct gap claim_gap(struct segment *segment, uint64_t position, size_t size)
{
    const uint64_t start = align_down(position, IO_BLOCK_SIZE);
    const uint64_t largest = MIN(store_is_gentle(segment->store) ? READ_MIN_SIZE : READ_MAX_SIZE,
                                 shard_memory_budget(segment->store->shard) / 128);
    uint64_t wanted = align_up(MIN(MAX(size, READ_MIN_SIZE), largest), IO_BLOCK_SIZE);
    if (FAULT_SITE(segment->store->shard, "disk read of one block"))
        wanted = IO_BLOCK_SIZE;
    uint64_t end = MIN(start + wanted, MIN(segment->flushed, segment_writable_end(segment)));
    const size_t next = count_ending_by(segment, start);
    if (next < segment->chunks.count)
        end = MIN(end, segment->chunks.items[next]->position);
    CHECK(end > start);
    insert(segment, start, end - start)->claim = ++segment->claim_count;
    return (struct gap){start, end - start, segment->claim_count};
}

static enum status fill_gap(struct fiber *fiber, struct segment *segment, struct gap gap,
                            struct buffer **loaded, struct error *error)
{
    struct store *store = segment->store;
    /* Many readers would otherwise fall behind for the producers' sake. */
    const bool is_gentle = store_is_gentle(store) &&
                           store->cache.gentle_reads.released.waiters.count < GENTLE_QUEUE_MAX;
    struct semaphore *turns = is_gentle ? &store->cache.gentle_reads : &store->cache.reads;
    semaphore_acquire(fiber, turns);
    struct buffer *buffer = buffer_create_aligned(gap.size, IO_BLOCK_SIZE);
    const enum status status = segment_read(fiber, segment, gap.position, buffer, error);
    semaphore_release(turns);

    /* A truncation or a removal may have taken the claim away, and another chunk its place. */
    struct chunk *chunk = chunks_find(segment, gap.position);
    const bool is_claimed = chunk != NULL && chunk->claim == gap.claim;
    if (is_claimed && status == STATUS_OK) {
        chunk->buffer = buffer_retain(buffer);
        add_to_cache(chunk);
        cache_shrink(store);
    } else if (is_claimed) {
        evict(chunk);
    }
    condition_broadcast(&store->progress);
    if (status == STATUS_OK && loaded != NULL)
        *loaded = buffer;
    else
        buffer_release(buffer);
    return status;
}

enum status chunks_load(struct fiber *fiber, struct segment *segment, uint64_t position,
                        size_t size, struct buffer **loaded, struct error *error)
{
    return fill_gap(fiber, segment, claim_gap(segment, position, size), loaded, error);
}

struct read_ahead {
    struct segment *segment;
    struct gap gap;
};

static void run_read_ahead(struct fiber *fiber, void *argument)
{
    struct read_ahead *ahead = argument;
    /* The reader that needs these bytes meets the same error, and reports it. */
    (void)fill_gap(fiber, ahead->segment, ahead->gap, NULL, NULL);
    ahead->segment->store->cache.read_aheads--;
    segment_unpin(ahead->segment);
    memory_free(ahead);
}

void chunks_read_ahead(struct segment *segment, uint64_t position, size_t size)
{
    struct store *store = segment->store;
    const uint64_t end = MIN(position + size, MIN(segment->flushed, segment->end.position));
    for (const struct chunk *chunk; position < end && (chunk = chunks_find(segment, position));)
        position = chunk_end(chunk);
    if (position >= end || store->cache.read_aheads == READ_AHEADS_MAX)
        return;
    PROBE(store->shard, true, "read ahead");
    struct read_ahead *ahead = NEW(struct read_ahead);
    *ahead = (struct read_ahead){segment, claim_gap(segment, position, size)};
    segment->pins++;
    store->cache.read_aheads++;
    fiber_spawn(&store->workers, run_read_ahead, ahead);
}
