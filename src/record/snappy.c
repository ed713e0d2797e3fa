/* Either one raw block, as librdkafka writes, or the framing of the xerial Java library:
 *
 *     8 bytes of magic, version (4), oldest compatible version (4), then for each block
 *     its compressed size (4) and its bytes. All numbers are big-endian.
 *
 * The library has no allocator hook. It allocates only inside a call that compresses. */
#include <snappy-c.h>

#include "src/base/check.h"
#include "src/base/memory.h"
#include "src/record/codec.h"

#define XERIAL_MAGIC SLICE_LITERAL("\x82SNAPPY\0")

enum {
    XERIAL_VERSION = 1,
    XERIAL_BLOCK_SIZE = 32 * 1024,
    /* The densest element spends 3 bytes on a copy of 64. */
    MAX_EXPANSION = 22,
};

struct snappy_state {
    bool framed;
    struct writer block; /* for a block that does not fit the caller's room */
    size_t delivered;
};

static void snappy_compress_framed(struct slice input, int level, struct writer *output)
{
    (void)level;
    write_bytes(output, XERIAL_MAGIC);
    write_be32(output, XERIAL_VERSION);
    write_be32(output, XERIAL_VERSION);
    for (struct reader reader = reader_make(input); reader.left > 0;) {
        const struct slice block = read_bytes(&reader, MIN(reader.left, XERIAL_BLOCK_SIZE));
        const size_t room = snappy_max_compressed_length(block.size);
        uint8_t *target = writer_extend(output, 4 + room);
        size_t size = room;
        CHECK(snappy_compress((const char *)block.data, block.size, (char *)target + 4, &size) ==
              SNAPPY_OK);
        store_be32(target, (uint32_t)size);
        output->size -= room - size;
    }
}

static enum status snappy_open(struct decompressor *decompressor, struct error *error)
{
    struct reader header = decompressor->input;
    const bool framed = slice_equal(read_bytes(&header, XERIAL_MAGIC.size), XERIAL_MAGIC);
    if (framed) {
        /* Some writers store the versions little-endian, and Kafka lets that pass. */
        const int32_t version = (int32_t)read_be32(&header);
        read_be32(&header);
        if (header.failed || version < XERIAL_VERSION)
            return FAIL(error, STATUS_CORRUPT, "snappy: malformed stream header");
        decompressor->input = header;
    }
    struct snappy_state *state = NEW(struct snappy_state);
    state->framed = framed;
    decompressor->state = state;
    return STATUS_OK;
}

/* Decompresses into `target` if the block fits there, and else into the state's own block. */
static enum status read_block(struct decompressor *decompressor, uint8_t *target, size_t *size,
                              struct error *error)
{
    struct snappy_state *state = decompressor->state;
    struct reader *input = &decompressor->input;
    const struct slice block = read_bytes(input, state->framed ? read_be32(input) : input->left);
    const char *bytes = (const char *)block.data;
    size_t length;
    if (input->failed || snappy_uncompressed_length(bytes, block.size, &length) != SNAPPY_OK ||
        length > block.size * MAX_EXPANSION)
        return FAIL(error, STATUS_CORRUPT, "snappy: a block has an impossible length");
    if (length > decompressor->size_limit - decompressor->size)
        return codec_fail_too_large(decompressor, error);
    if (length > decompressor->snappy_block)
        return FAIL(error, STATUS_TOO_LARGE,
                    "snappy: a block expands to more than the %zu bytes that the broker's memory "
                    "allows; send smaller batches",
                    decompressor->snappy_block);
    /* Growing it would take up to three times the block. */
    if (length > state->block.capacity)
        writer_free(&state->block);
    state->block.size = state->delivered = 0;
    if (length > *size) {
        target = writer_extend(&state->block, length);
        *size = 0;
    } else {
        *size = length;
    }
    if (snappy_uncompress(bytes, block.size, (char *)target, &length) != SNAPPY_OK)
        return FAIL(error, STATUS_CORRUPT, "snappy: malformed block");
    return STATUS_OK;
}

static enum status snappy_read(struct decompressor *decompressor, uint8_t *target, size_t *size,
                               struct error *error)
{
    struct snappy_state *state = decompressor->state;
    if (state->delivered < state->block.size) {
        *size = MIN(*size, state->block.size - state->delivered);
        memcpy(target, state->block.data + state->delivered, *size);
        state->delivered += *size;
    } else if (state->framed && decompressor->input.left == 0) {
        *size = 0;
    } else {
        TRY(read_block(decompressor, target, size, error));
    }
    decompressor->finished = decompressor->input.left == 0 && state->delivered == state->block.size;
    return STATUS_OK;
}

static void snappy_close(void *state)
{
    writer_free(&((struct snappy_state *)state)->block);
    memory_free(state);
}

const struct codec snappy_codec = {snappy_compress_framed, snappy_open, snappy_read, snappy_close};
