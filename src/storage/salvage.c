/* Reads round bad sectors, so that they count as damage, which a write then heals. */
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

enum {
    TRIES = 4,
    WITNESS_BLOCKS = 8,
};

/* Without this, a disk that refuses everything for a moment would pass for damaged everywhere. */
static bool reads_elsewhere(struct fiber *fiber, struct segment *segment, struct buffer *block)
{
    const uint64_t stride = MAX(segment->flushed / IO_BLOCK_SIZE / WITNESS_BLOCKS, 1);
    for (uint64_t number = 0; number < WITNESS_BLOCKS; number++)
        if (segment_read(fiber, segment, number * stride * IO_BLOCK_SIZE, block, NULL) == STATUS_OK)
            return true;
    return false;
}

static enum status salvage_block(struct fiber *fiber, struct segment *segment, uint64_t position,
                                 struct buffer *block, struct error *error)
{
    for (int try = 0; try < TRIES; try++) {
        const enum status status = segment_read(fiber, segment, position, block, error);
        if (status == STATUS_OK || !reads_elsewhere(fiber, segment, block))
            return status;
    }
    PROBE(segment->store->shard, true, "bad sector");
    memset(block->data, 0, block->capacity);
    return STATUS_OK;
}

enum status segment_salvage(struct fiber *fiber, struct segment *segment, uint64_t position,
                            struct buffer *buffer, struct error *error)
{
    struct buffer *block = buffer_create_aligned(IO_BLOCK_SIZE, IO_BLOCK_SIZE);
    enum status status = STATUS_OK;
    for (size_t done = 0; done < buffer->capacity && status == STATUS_OK; done += IO_BLOCK_SIZE) {
        status = salvage_block(fiber, segment, position + done, block, error);
        if (status == STATUS_OK)
            memcpy(buffer->data + done, block->data, IO_BLOCK_SIZE);
    }
    buffer_release(block);
    return status;
}
