#include "bench/payload.h"

#include "src/base/crc32c.h"
#include "src/base/random.h"
#include "src/base/reader.h"
#include "src/record/batch.h"
#include "src/record/builder.h"

enum {
    POOL_BYTES = 8 * MIB,
    SERIAL_SIZE = sizeof(uint64_t),
    HEAD_SIZE_MAX = BATCH_HEADER_SIZE + 32,
    RECORD_OVERHEAD_MIN = 7,
};

struct shape {
    size_t record_count;
    size_t value_size;
    size_t last_value_size;
};

static void build(struct shape shape, struct random *random, struct writer *output)
{
    AUTO(writer_free) struct writer value = {0};
    struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    for (size_t index = 0; index < shape.record_count; index++) {
        const size_t size =
            index + 1 < shape.record_count ? shape.value_size : shape.last_value_size;
        for (value.size = 0; value.size < size;)
            write_le64(&value, random_next(random));
        batch_builder_add(&builder, 0, SLICE_NULL, slice_make(value.data, size));
    }
    batch_builder_finish(&builder, output);
    batch_builder_free(&builder);
}

static size_t size_of(struct shape shape)
{
    AUTO(writer_free) struct writer batch = {0};
    build(shape, &(struct random){0}, &batch);
    return batch.size;
}

static bool find_shape(size_t batch_size, size_t record_count, struct shape *shape)
{
    if (batch_size < BATCH_HEADER_SIZE + record_count * (RECORD_OVERHEAD_MIN + SERIAL_SIZE))
        return false;
    size_t size = (batch_size - BATCH_HEADER_SIZE) / record_count - RECORD_OVERHEAD_MIN;
    while (size >= SERIAL_SIZE && size_of((struct shape){record_count, size, size}) > batch_size)
        size--;
    if (size < SERIAL_SIZE)
        return false;
    *shape = (struct shape){record_count, size, size};
    shape->last_value_size += batch_size - size_of(*shape);
    while (size_of(*shape) > batch_size)
        shape->last_value_size--;
    return true;
}

static size_t first_value_position(struct slice batch)
{
    struct reader reader = reader_make(batch_body(batch));
    /* The record's length, attributes, time, offset, null key and value length. */
    for (int field = 0; field < 6; field++)
        (void)read_varint(&reader);
    return batch.size - reader.left;
}

static struct slice tail_of(const struct payload *payload, uint64_t serial)
{
    const uint8_t *batch = payload->pool->data + serial % payload->pool_count * payload->batch_size;
    return slice_make(batch + payload->head_size, payload->batch_size - payload->head_size);
}

enum status payload_init(struct payload *payload, size_t batch_size, size_t record_count,
                         uint64_t seed, struct error *error)
{
    struct shape shape;
    if (!find_shape(batch_size, record_count, &shape))
        return FAIL(error, STATUS_INVALID, "%zu records do not fit into a batch of %zu bytes",
                    record_count, batch_size);
    *payload = (struct payload){.batch_size = size_of(shape)};
    payload->pool_count = MAX(POOL_BYTES / batch_size, 2);
    payload->pool = buffer_create(payload->pool_count * payload->batch_size);
    payload->tail_checksums = NEW_ARRAY(uint32_t, payload->pool_count);
    struct random random = {seed};
    for (size_t index = 0; index < payload->pool_count; index++) {
        AUTO(writer_free) struct writer batch = {0};
        build(shape, &random, &batch);
        memcpy(payload->pool->data + index * batch.size, batch.data, batch.size);
        payload->head_size = first_value_position(writer_slice(&batch)) + SERIAL_SIZE;
        payload->tail_checksums[index] = crc32c(tail_of(payload, index));
    }
    /* A CRC is linear, so what a starting value adds depends on the length that follows alone. */
    for (int bit = 0; bit < 32; bit++)
        payload->bit_effects[bit] =
            crc32c_extend(1U << bit, tail_of(payload, 0)) ^ payload->tail_checksums[0];
    return STATUS_OK;
}

void payload_free(struct payload *payload)
{
    buffer_release(payload->pool);
    memory_free(payload->tail_checksums);
}

static uint32_t checksum_of(const struct payload *payload, const uint8_t *head, uint64_t serial)
{
    uint32_t checksum = payload->tail_checksums[serial % payload->pool_count];
    uint32_t bits = crc32c(
        slice_make(head + BATCH_CHECKED_POSITION, payload->head_size - BATCH_CHECKED_POSITION));
    for (; bits != 0; bits &= bits - 1)
        checksum ^= payload->bit_effects[__builtin_ctz(bits)];
    return checksum;
}

uint32_t payload_append(const struct payload *payload, const struct stamp *stamp,
                        struct chain *output)
{
    uint8_t head[HEAD_SIZE_MAX];
    memcpy(head, payload->pool->data, payload->head_size);
    store_le64(head + payload->head_size - SERIAL_SIZE, stamp->serial);
    struct batch_header header = batch_header_load(head);
    header.attributes = stamp->attributes;
    header.base_timestamp = stamp->timestamp_ms;
    header.max_timestamp = stamp->timestamp_ms;
    header.producer_id = stamp->producer_id;
    header.producer_epoch = stamp->producer_epoch;
    header.base_sequence = stamp->base_sequence;
    batch_header_store(head, &header);
    header.checksum = checksum_of(payload, head, stamp->serial);
    batch_header_store(head, &header);
    chain_append_copy(output, slice_make(head, payload->head_size));
    chain_append_shared(output, payload->pool, tail_of(payload, stamp->serial));
    return header.checksum;
}

bool payload_recognize(const struct payload *payload, struct slice batch, uint64_t *serial)
{
    if (batch.size != payload->batch_size)
        return false;
    *serial = load_le64(batch.data + payload->head_size - SERIAL_SIZE);
    const struct slice tail = tail_of(payload, *serial);
    return slice_equal(tail, slice_make(batch.data + payload->head_size, tail.size)) &&
           batch_header_load(batch.data).checksum == checksum_of(payload, batch.data, *serial);
}
