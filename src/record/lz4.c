/* One LZ4 frame of independent blocks, which is all that Kafka's Java client can read. */
#define LZ4F_STATIC_LINKING_ONLY
#include <lz4frame.h>

#include "src/base/check.h"
#include "src/record/codec.h"

enum {
    FRAME_MAGIC = 0x184d2204,
    FLAG_DICTIONARY = 0x01,
    FLAG_INDEPENDENT_BLOCKS = 0x20,
};

#define HOOKS ((LZ4F_CustomMem){.customAlloc = codec_allocate, .customFree = codec_free})

static size_t checked(size_t result)
{
    CHECK(!LZ4F_isError(result));
    return result;
}

static void lz4_compress(struct slice input, int level, struct writer *output)
{
    const LZ4F_preferences_t preferences = {
        .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent},
        .compressionLevel = level,
        .autoFlush = 1,
    };
    LZ4F_cctx *context = LZ4F_createCompressionContext_advanced(HOOKS, LZ4F_VERSION);
    const size_t room = LZ4F_compressFrameBound(input.size, &preferences);
    uint8_t *target = writer_extend(output, room);
    size_t size = checked(LZ4F_compressBegin(context, target, room, &preferences));
    if (input.size > 0)
        size += checked(
            LZ4F_compressUpdate(context, target + size, room - size, input.data, input.size, NULL));
    size += checked(LZ4F_compressEnd(context, target + size, room - size, NULL));
    output->size -= room - size;
    LZ4F_freeCompressionContext(context);
}

static enum status lz4_open(struct decompressor *decompressor, struct error *error)
{
    struct reader header = decompressor->input;
    if (read_le32(&header) != FRAME_MAGIC)
        return FAIL(error, STATUS_CORRUPT, "lz4: not a frame");
    if ((read_u8(&header) & (FLAG_INDEPENDENT_BLOCKS | FLAG_DICTIONARY)) != FLAG_INDEPENDENT_BLOCKS)
        return FAIL(error, STATUS_CORRUPT, "lz4: blocks must be independent, with no dictionary");
    decompressor->state = LZ4F_createDecompressionContext_advanced(HOOKS, LZ4F_VERSION);
    return STATUS_OK;
}

static enum status lz4_read(struct decompressor *decompressor, uint8_t *target, size_t *size,
                            struct error *error)
{
    struct reader *input = &decompressor->input;
    size_t used = input->left;
    const size_t hint =
        LZ4F_decompress(decompressor->state, target, size, input->next, &used, NULL);
    if (LZ4F_isError(hint))
        return FAIL(error, STATUS_CORRUPT, "lz4: %s", LZ4F_getErrorName(hint));
    read_bytes(input, used);
    decompressor->finished = hint == 0;
    if (decompressor->finished && input->left > 0)
        return FAIL(error, STATUS_CORRUPT, "lz4: %zu bytes follow the frame", input->left);
    return STATUS_OK;
}

static void lz4_close(void *state)
{
    LZ4F_freeDecompressionContext(state);
}

const struct codec lz4_codec = {lz4_compress, lz4_open, lz4_read, lz4_close};
