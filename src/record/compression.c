#include "src/record/compression.h"

#include "src/base/check.h"
#include "src/base/memory.h"
#include "src/record/codec.h"

static const struct codec *codec_of(enum compression compression)
{
    switch (compression) {
    case COMPRESSION_GZIP:
        return &gzip_codec;
    case COMPRESSION_SNAPPY:
        return &snappy_codec;
    case COMPRESSION_LZ4:
        return &lz4_codec;
    case COMPRESSION_ZSTD:
        return &zstd_codec;
    default:
        UNREACHABLE();
    }
}

const char *compression_name(enum compression compression)
{
    static const char names[COMPRESSION_COUNT][7] = {"none", "gzip", "snappy", "lz4", "zstd"};
    return compression < COMPRESSION_COUNT ? names[compression] : "unknown";
}

void compression_apply(enum compression compression, struct slice input, struct writer *output)
{
    compression_apply_level(compression, 0, input, output);
}

void compression_apply_level(enum compression compression, int level, struct slice input,
                             struct writer *output)
{
    if (compression == COMPRESSION_NONE)
        write_bytes(output, input);
    else
        codec_of(compression)->compress(input, level, output);
}

void *codec_allocate(void *unused __attribute__((unused)), size_t size)
{
    return memory_allocate(size);
}

void codec_free(void *unused __attribute__((unused)), void *block)
{
    memory_free(block);
}

enum status codec_fail_too_large(const struct decompressor *decompressor, struct error *error)
{
    return FAIL(error, STATUS_TOO_LARGE, "the records decompress to more than %zu bytes",
                decompressor->size_limit);
}

struct decompressor *decompressor_create(enum compression compression, struct slice input,
                                         const struct read_limits *limits)
{
    struct decompressor *decompressor = NEW(struct decompressor);
    decompressor->codec = codec_of(compression);
    decompressor->input = reader_make(input);
    decompressor->size_limit = limits->decompressed_size ?: SIZE_MAX;
    decompressor->zstd_window = limits->zstd_window ?: ZSTD_DEFAULT_WINDOW;
    decompressor->snappy_block = limits->snappy_block ?: SIZE_MAX;
    return decompressor;
}

void decompressor_destroy(struct decompressor *decompressor)
{
    if (decompressor != NULL && decompressor->state != NULL)
        decompressor->codec->close(decompressor->state);
    memory_free(decompressor);
}

enum status decompressor_read(struct decompressor *decompressor, uint8_t *target, size_t capacity,
                              struct decompressed *result, struct error *error)
{
    CHECK(capacity > 0 && !decompressor->finished);
    const size_t input_left = decompressor->input.left;
    if (decompressor->state == NULL)
        TRY(decompressor->codec->open(decompressor, error));
    size_t size = MIN(capacity, GIB);
    TRY(decompressor->codec->read(decompressor, target, &size, error));
    *result =
        (struct decompressed){size, input_left - decompressor->input.left, decompressor->finished};
    if (size == 0 && result->input_size == 0 && !result->finished)
        return FAIL(error, STATUS_CORRUPT, "the compressed records are cut short");
    decompressor->size += size;
    if (decompressor->size > decompressor->size_limit)
        return codec_fail_too_large(decompressor, error);
    return STATUS_OK;
}
