/* One gzip member or several in a row. */
#define ZLIB_CONST
#include <zlib.h>

#include "src/base/check.h"
#include "src/base/memory.h"
#include "src/record/codec.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* 16 selects the gzip wrapper */
    MEMORY_LEVEL = 8,
};

static void *allocate_items(void *unused, unsigned count, unsigned size)
{
    return codec_allocate(unused, (size_t)count * size);
}

static void gzip_compress(struct slice input, int level, struct writer *output)
{
    z_stream stream = {.zalloc = allocate_items, .zfree = codec_free};
    CHECK(input.size <= INT32_MAX);
    CHECK(deflateInit2(&stream, level ?: Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                       MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.next_in = input.data;
    stream.avail_in = (unsigned)input.size;
    stream.avail_out = (unsigned)deflateBound(&stream, input.size);
    stream.next_out = writer_extend(output, stream.avail_out);
    CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    output->size -= stream.avail_out;
    deflateEnd(&stream);
}

static enum status gzip_open(struct decompressor *decompressor,
                             struct error *error __attribute__((unused)))
{
    z_stream *stream = NEW(z_stream);
    stream->zalloc = allocate_items;
    stream->zfree = codec_free;
    CHECK(inflateInit2(stream, GZIP_WINDOW_BITS) == Z_OK);
    decompressor->state = stream;
    return STATUS_OK;
}

static enum status gzip_read(struct decompressor *decompressor, uint8_t *target, size_t *size,
                             struct error *error)
{
    z_stream *stream = decompressor->state;
    struct reader *input = &decompressor->input;
    /* Empty blocks give no output, so the input must bound the work of a call as well. */
    const size_t offered = MIN(input->left, 64 * KIB);
    stream->next_in = input->next;
    stream->avail_in = (unsigned)offered;
    stream->next_out = target;
    stream->avail_out = (unsigned)*size;
    const int code = inflate(stream, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
        return FAIL(error, STATUS_CORRUPT, "gzip: %s", stream->msg ?: "malformed stream");
    read_bytes(input, offered - stream->avail_in);
    *size -= stream->avail_out;
    if (code == Z_STREAM_END) {
        decompressor->finished = input->left == 0;
        CHECK(inflateReset(stream) == Z_OK);
    }
    return STATUS_OK;
}

static void gzip_close(void *state)
{
    inflateEnd(state);
    memory_free(state);
}

const struct codec gzip_codec = {gzip_compress, gzip_open, gzip_read, gzip_close};
