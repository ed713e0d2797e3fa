/* Seeds of Kafka requests and batches. */
#include "fuzz/batch_input.h"
#include "fuzz/seeds/seeds.h"
#include "src/protocol/protocol.h"
#include "src/record/builder.h"
#include "src/record/marker.h"
#include "tests/codec/random_message.h"

static void save_message(const char *directory, const struct protocol_api *api, int version,
                         const struct protocol_type *type, struct random *random)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(chain_free) struct chain output = {0};
    const struct request_header header = {api->key, (int16_t)version, 1, SLICE_LITERAL("fuzz")};
    PROTOCOL_ENCODE(&header, protocol_request_header_version(api, version), &output);
    protocol_encode(type, random_message(&arena, random, type, version), version, &output);
    save(directory, chain_flatten(&output));
}

void write_request_seeds(const char *directory)
{
    struct random random = {1};
    for (int key = 0; key < API_KEY_LIMIT; key++) {
        const struct protocol_api *api = protocol_api_find(key);
        if (api == NULL)
            continue;
        for (int version = api->min_version; version <= api->max_version; version++) {
            for (int i = 0; i < 3; i++)
                save_message(directory, api, version, api->request, &random);
            save_message(directory, api, version, api->response, &random);
        }
    }
}

static void save_batch(const char *directory, uint8_t flags, enum compression compression,
                       int count, size_t value_size)
{
    static const uint8_t zeros[70000];
    const struct record_header headers[] = {{SLICE_LITERAL("a"), SLICE_LITERAL("b")},
                                            {SLICE_LITERAL(""), SLICE_NULL}};
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(compression);
    for (int i = 0; i < count; i++)
        batch_builder_add_with_headers(&builder, 1000 + i * 37 % 200,
                                       i == 2 ? SLICE_NULL : SLICE_LITERAL("key"),
                                       slice_make(zeros, value_size), headers, (size_t)i % 3);
    AUTO(writer_free) struct writer output = {0};
    write_u8(&output, flags);
    batch_builder_finish(&builder, &output);
    save(directory, writer_slice(&output));

    /* One framed block is a raw block behind 20 bytes of framing. */
    if (compression == COMPRESSION_SNAPPY && count * value_size < 10000) {
        uint8_t *body = output.data + 1 + BATCH_HEADER_SIZE;
        output.size -= 20;
        memmove(body, body + 20, output.size - 1 - BATCH_HEADER_SIZE);
        save(directory, writer_slice(&output));
    }
}

void write_batch_seeds(const char *directory)
{
    AUTO(writer_free) struct writer marker = {0};
    write_u8(&marker, 0);
    marker_encode(&(struct marker){7, 1, true, 2, 3, 4}, 1000, &marker);
    save(directory, writer_slice(&marker));
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++) {
        save_batch(directory, codec, COMPRESSION_NONE, 4, 10);
        save_batch(directory, INPUT_KEEP_CHECKSUM, codec, 1, 0);
        save_batch(directory, INPUT_LOG_APPEND_TIME, codec, 2, 200);
        save_batch(directory, INPUT_NARROW_TIME_WINDOW, codec, 20, 3);
        if (codec != COMPRESSION_NONE) {
            /* Records that straddle and outgrow the window of decompressed bytes. */
            save_batch(directory, 0, codec, 30, 2000);
            save_batch(directory, INPUT_KEY_REQUIRED, codec, 1, 70000);
            save_batch(directory, INPUT_CANCEL, codec, 5, 60000);
        }
    }
}
