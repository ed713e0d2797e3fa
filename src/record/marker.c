#include "src/record/marker.h"

#include "src/record/builder.h"

#define SERIAL_HEADER SLICE_LITERAL("serial")

enum {
    CONTROL_ABORT = 0,
    CONTROL_COMMIT = 1,
};

void marker_encode(const struct marker *marker, int64_t timestamp, struct writer *batch)
{
    /* Key and value each begin with a version of 0, in two bytes. */
    const uint8_t key[4] = {[3] = marker->commits ? CONTROL_COMMIT : CONTROL_ABORT};
    uint8_t value[6] = {0};
    uint8_t serial[8];
    store_be32(value + 2, (uint32_t)marker->coordinator_epoch);
    store_be64(serial, (uint64_t)marker->serial);
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    builder.header.attributes = BATCH_TRANSACTIONAL | BATCH_CONTROL;
    builder.header.producer_id = marker->producer_id;
    builder.header.producer_epoch = marker->producer_epoch;
    batch_builder_add_with_headers(&builder, timestamp, SLICE_OF(key), SLICE_OF(value),
                                   &(struct record_header){SERIAL_HEADER, SLICE_OF(serial)},
                                   marker->serial != NO_SERIAL);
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
    *marker = (struct marker){header.producer_id, header.producer_epoch, type == CONTROL_COMMIT,
                              (int32_t)load_be32(record.value.data + 2), NO_SERIAL};
    for (struct record_header extra; record_headers_next(&record.headers, &extra);)
        if (slice_equal(extra.key, SERIAL_HEADER) && extra.value.size == sizeof marker->serial)
            marker->serial = (int64_t)load_be64(extra.value.data);
    return type == CONTROL_ABORT || type == CONTROL_COMMIT;
}
