/* Kafka's compression codecs, on the current allocator. A decompressor stays on one shard. */
#pragma once

#include "src/base/error.h"
#include "src/base/writer.h"

/* The values are those of a batch's attributes. */
enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_SNAPPY,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD,
    COMPRESSION_COUNT,
};

/* As clients spell it, such as "lz4". */
const char *compression_name(enum compression compression);

/* Appends to `output`, in a form that every client reads. */
void compression_apply(enum compression compression, struct slice input, struct writer *output);
/* The same at one of the codec's own levels, where 0 is its usual one. */
void compression_apply_level(enum compression compression, int level, struct slice input,
                             struct writer *output);

/* What reading one batch may cost. Zeros give no limit on size, the default window and no pause.
 *
 * Memory in use is about 100 KiB for gzip, two blocks of at most 4 MiB for lz4, the window for
 * zstd, and one block for snappy, which is at most 22 times its compressed size. */
struct read_limits {
    size_t decompressed_size;
    size_t zstd_window;  /* rounded down to a power of two; the default serves levels up to 19 */
    size_t snappy_block; /* the most that one block may expand to */
    /* Called after about 256 KiB of work, and may wait. Returning false cancels the reading. */
    bool (*pause)(void *context);
    void *context;
};

#define ZSTD_DEFAULT_WINDOW (8 * MIB)

struct decompressor;

/* Borrows `input` until it is destroyed. Not for COMPRESSION_NONE. Never pauses. */
struct decompressor *decompressor_create(enum compression compression, struct slice input,
                                         const struct read_limits *limits);
/* Accepts NULL. */
void decompressor_destroy(struct decompressor *decompressor);

struct decompressed {
    size_t size;       /* may be zero before the end */
    size_t input_size; /* compressed bytes that were used */
    bool finished;
};

/* Writes up to `capacity` bytes, which is not zero. Call until it finishes, or fails with
 * STATUS_CORRUPT or STATUS_TOO_LARGE. */
MUST_USE enum status decompressor_read(struct decompressor *decompressor, uint8_t *target,
                                       size_t capacity, struct decompressed *result,
                                       struct error *error);
