/* One Zstandard frame or several in a row. */
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>
#include <zstd_errors.h>

#include "src/base/check.h"
#include "src/record/codec.h"

#define HOOKS ((ZSTD_customMem){codec_allocate, codec_free, NULL})

static void zstd_compress(struct slice input, int level, struct writer *output)
{
    ZSTD_CCtx *context = ZSTD_createCCtx_advanced(HOOKS);
    const size_t room = ZSTD_compressBound(input.size);
    const size_t size = ZSTD_compressCCtx(context, writer_extend(output, room), room, input.data,
                                          input.size, level);
    CHECK(!ZSTD_isError(size));
    output->size -= room - size;
    ZSTD_freeCCtx(context);
}

static enum status zstd_open(struct decompressor *decompressor,
                             struct error *error __attribute__((unused)))
{
    const int wanted = 63 - __builtin_clzll(decompressor->zstd_window);
    const int window_log = CLAMP(wanted, ZSTD_WINDOWLOG_MIN, ZSTD_WINDOWLOG_LIMIT_DEFAULT);
    decompressor->zstd_window = (size_t)1 << window_log;
    decompressor->state = ZSTD_createDCtx_advanced(HOOKS);
    CHECK(!ZSTD_isError(
        ZSTD_DCtx_setParameter(decompressor->state, ZSTD_d_windowLogMax, window_log)));
    return STATUS_OK;
}

/* The library also reads formats from before its 1.0, which ignore the hooks and the window limit.
 */
static bool starts_with_frame(struct reader input)
{
    const uint32_t magic = read_le32(&input);
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static enum status zstd_read(struct decompressor *decompressor, uint8_t *target, size_t *size,
                             struct error *error)
{
    struct reader *input = &decompressor->input;
    if (!decompressor->in_frame && !starts_with_frame(*input))
        return FAIL(error, STATUS_CORRUPT, "zstd: not a frame");
    ZSTD_inBuffer from = {input->next, input->left, 0};
    ZSTD_outBuffer to = {target, *size, 0};
    const size_t hint = ZSTD_decompressStream(decompressor->state, &to, &from);
    if (ZSTD_getErrorCode(hint) == ZSTD_error_frameParameter_windowTooLarge)
        return FAIL(error, STATUS_TOO_LARGE,
                    "zstd: the window exceeds %zu bytes; use a lower compression level",
                    decompressor->zstd_window);
    if (ZSTD_isError(hint))
        return FAIL(error, STATUS_CORRUPT, "zstd: %s", ZSTD_getErrorName(hint));
    read_bytes(input, from.pos);
    *size = to.pos;
    decompressor->in_frame = hint != 0;
    decompressor->finished = hint == 0 && input->left == 0;
    return STATUS_OK;
}

static void zstd_close(void *state)
{
    ZSTD_freeDCtx(state);
}

const struct codec zstd_codec = {zstd_compress, zstd_open, zstd_read, zstd_close};
