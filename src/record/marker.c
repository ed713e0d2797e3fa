#include "src/record/marker.h"

#include "src/record/builder.h"

#define EXTRA_HEADER SLICE_LITERAL("txn")

enum {
    CONTROL_ABORT = 0,
    CONTROL_COMMIT = 1,
    EXTRA_SIZE = 16,
};

void marker_encode(const struct marker *marker, int64_t timestamp, struct writer *batch)
{
    /* Key and value each begin with a version of 0, in two bytes. */
    const uint8_t key[4] = {[3] = marker->commits ? CONTROL_COMMIT : CONTROL_ABORT};
    uint8_t value[6] = {0};
    uint8_t extra[EXTRA_SIZE];
    store_be32(value + 2, (uint32_t)marker->coordinator_epoch);
    store_be64(extra, (uint64_t)marker->serial);
    store_be64(extra + 8, (uint64_t)marker->first_offset);
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    builder.header.attributes = BATCH_TRANSACTIONAL | BATCH_CONTROL;
    builder.header.producer_id = marker->producer_id;
    builder.header.producer_epoch = marker->producer_epoch;
    batch_builder_add_with_headers(&builder, timestamp, SLICE_OF(key), SLICE_OF(value),
                                   &(struct record_header){EXTRA_HEADER, SLICE_OF(extra)}, 1);
    batch_builder_finish(&builder, batch);
}

bool marker_decode(struct slice batch, struct marker *marker)
{
    if (batch.size < BATCH_HEADER_SIZE)
        return false;
    const struct batch_header header = batch_header_load(batch.data);
    if (!(header.attributes & BATCH_CONTROL) || batch_size(&header) != batch.size)
        return false;
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, NULL, NULL);
    struct record record;
    if (!record_iterator_next(&iterator, &record) || record.key.size < 4 || record.value.size < 6)
        return false;
    const uint16_t type = load_be16(record.key.data + 2);
    *marker = (struct marker){header.producer_id,
                              header.producer_epoch,
                              type == CONTROL_COMMIT,
                              (int32_t)load_be32(record.value.data + 2),
                              NO_SERIAL,
                              -1};
    for (struct record_header extra; record_headers_next(&record.headers, &extra);) {
        if (slice_equal(extra.key, EXTRA_HEADER) && extra.value.size >= EXTRA_SIZE) {
            marker->serial = (int64_t)load_be64(extra.value.data);
            marker->first_offset = (int64_t)load_be64(extra.value.data + 8);
        }
    }
    return type == CONTROL_ABORT || type == CONTROL_COMMIT;
}
