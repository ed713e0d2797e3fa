#include "src/record/batch.h"

#include "src/base/check.h"
#include "src/base/crc32c.h"
#include "src/base/endian.h"

enum {
    AT_BASE_OFFSET = 0,
    AT_LENGTH = 8,
    AT_LEADER_EPOCH = 12,
    AT_CHECKSUM = 17,
    AT_ATTRIBUTES = 21,
    AT_LAST_OFFSET_DELTA = 23,
    AT_BASE_TIMESTAMP = 27,
    AT_MAX_TIMESTAMP = 35,
    AT_PRODUCER_ID = 43,
    AT_PRODUCER_EPOCH = 51,
    AT_BASE_SEQUENCE = 53,
    AT_RECORD_COUNT = 57,
};

struct batch_header batch_header_load(const uint8_t *bytes)
{
    return (struct batch_header){
        .base_offset = (int64_t)load_be64(bytes + AT_BASE_OFFSET),
        .length = (int32_t)load_be32(bytes + AT_LENGTH),
        .leader_epoch = (int32_t)load_be32(bytes + AT_LEADER_EPOCH),
        .magic = (int8_t)bytes[BATCH_MAGIC_POSITION],
        .checksum = load_be32(bytes + AT_CHECKSUM),
        .attributes = load_be16(bytes + AT_ATTRIBUTES),
        .last_offset_delta = (int32_t)load_be32(bytes + AT_LAST_OFFSET_DELTA),
        .base_timestamp = (int64_t)load_be64(bytes + AT_BASE_TIMESTAMP),
        .max_timestamp = (int64_t)load_be64(bytes + AT_MAX_TIMESTAMP),
        .producer_id = (int64_t)load_be64(bytes + AT_PRODUCER_ID),
        .producer_epoch = (int16_t)load_be16(bytes + AT_PRODUCER_EPOCH),
        .base_sequence = (int32_t)load_be32(bytes + AT_BASE_SEQUENCE),
        .record_count = (int32_t)load_be32(bytes + AT_RECORD_COUNT),
    };
}

void batch_header_store(uint8_t *bytes, const struct batch_header *header)
{
    batch_stamp_position(bytes, header->base_offset, header->leader_epoch);
    store_be32(bytes + AT_LENGTH, (uint32_t)header->length);
    bytes[BATCH_MAGIC_POSITION] = (uint8_t)header->magic;
    store_be32(bytes + AT_CHECKSUM, header->checksum);
    store_be16(bytes + AT_ATTRIBUTES, header->attributes);
    store_be32(bytes + AT_LAST_OFFSET_DELTA, (uint32_t)header->last_offset_delta);
    store_be64(bytes + AT_BASE_TIMESTAMP, (uint64_t)header->base_timestamp);
    store_be64(bytes + AT_MAX_TIMESTAMP, (uint64_t)header->max_timestamp);
    store_be64(bytes + AT_PRODUCER_ID, (uint64_t)header->producer_id);
    store_be16(bytes + AT_PRODUCER_EPOCH, (uint16_t)header->producer_epoch);
    store_be32(bytes + AT_BASE_SEQUENCE, (uint32_t)header->base_sequence);
    store_be32(bytes + AT_RECORD_COUNT, (uint32_t)header->record_count);
}

bool batch_checksum_matches(struct slice batch)
{
    const struct slice checked =
        slice_make(batch.data + BATCH_CHECKED_POSITION, batch.size - BATCH_CHECKED_POSITION);
    return crc32c(checked) == load_be32(batch.data + AT_CHECKSUM);
}

void batch_stamp_position(uint8_t *header, int64_t base_offset, int32_t leader_epoch)
{
    store_be64(header + AT_BASE_OFFSET, (uint64_t)base_offset);
    store_be32(header + AT_LEADER_EPOCH, (uint32_t)leader_epoch);
}

void batch_stamp_time(uint8_t *header, struct slice body, bool log_append_time,
                      int64_t max_timestamp)
{
    const uint16_t others = load_be16(header + AT_ATTRIBUTES) & ~BATCH_LOG_APPEND_TIME;
    store_be16(header + AT_ATTRIBUTES, others | (log_append_time ? BATCH_LOG_APPEND_TIME : 0));
    store_be64(header + AT_MAX_TIMESTAMP, (uint64_t)max_timestamp);
    batch_stamp_checksum(header, body);
}

void batch_stamp_checksum(uint8_t *header, struct slice body)
{
    CHECK(body.size <= INT32_MAX - BATCH_HEADER_SIZE);
    const struct slice checked =
        slice_make(header + BATCH_CHECKED_POSITION, BATCH_HEADER_SIZE - BATCH_CHECKED_POSITION);
    store_be32(header + AT_LENGTH, (uint32_t)(BATCH_HEADER_SIZE - BATCH_PREFIX_SIZE + body.size));
    store_be32(header + AT_CHECKSUM, crc32c_extend(crc32c(checked), body));
}

enum status batch_next(struct slice *batches, struct slice *batch, struct error *error)
{
    if (batches->size <= BATCH_MAGIC_POSITION)
        return FAIL(error, STATUS_NOT_FOUND, "no whole batch");
    const int8_t magic = (int8_t)batches->data[BATCH_MAGIC_POSITION];
    if (magic != BATCH_MAGIC)
        return FAIL(error, STATUS_CORRUPT, "the batch has magic %d; only 2 is supported", magic);
    const int32_t length = (int32_t)load_be32(batches->data + AT_LENGTH);
    if (length < BATCH_HEADER_SIZE - BATCH_PREFIX_SIZE)
        return FAIL(error, STATUS_CORRUPT, "the batch has the impossible length %d", length);
    const size_t size = BATCH_PREFIX_SIZE + (size_t)length;
    if (size > batches->size)
        return FAIL(error, STATUS_NOT_FOUND, "no whole batch");
    *batch = slice_make(batches->data, size);
    *batches = slice_make(batches->data + size, batches->size - size);
    return STATUS_OK;
}
