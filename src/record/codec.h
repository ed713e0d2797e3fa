/* What compression.c needs from each codec. */
#pragma once

#include "src/base/reader.h"
#include "src/record/compression.h"

struct decompressor {
    const struct codec *codec;
    void *state; /* the codec's; NULL until `open` succeeds */
    struct reader input;
    size_t size_limit;
    size_t zstd_window;
    size_t snappy_block;
    size_t size; /* so far */
    bool in_frame;
    bool finished;
};

struct codec {
    void (*compress)(struct slice input, int level, struct writer *output);
    enum status (*open)(struct decompressor *decompressor, struct error *error);
    /* `size` brings the room at `target` and takes back what was written. A call that neither
     * reads, writes nor sets `finished` means that the input is cut short. */
    enum status (*read)(struct decompressor *decompressor, uint8_t *target, size_t *size,
                        struct error *error);
    void (*close)(void *state);
};

extern const struct codec gzip_codec;
extern const struct codec snappy_codec;
extern const struct codec lz4_codec;
extern const struct codec zstd_codec;

/* The allocator hooks, in the shape that the libraries share. */
void *codec_allocate(void *unused, size_t size);
void codec_free(void *unused, void *block);

enum status codec_fail_too_large(const struct decompressor *decompressor, struct error *error);
