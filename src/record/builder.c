#include "src/record/builder.h"

#include "src/base/check.h"

static void forget_records(struct batch_builder *builder)
{
    builder->records.size = 0;
    builder->header.record_count = 0;
    builder->header.last_offset_delta = -1;
    builder->header.base_timestamp = BATCH_NO_TIMESTAMP;
    builder->header.max_timestamp = BATCH_NO_TIMESTAMP;
}

struct batch_builder batch_builder_make(enum compression compression)
{
    struct batch_builder builder = {0};
    builder.header = (struct batch_header){
        .leader_epoch = -1,
        .magic = BATCH_MAGIC,
        .attributes = (uint16_t)compression,
        .producer_id = BATCH_NO_PRODUCER,
        .producer_epoch = -1,
        .base_sequence = -1,
    };
    forget_records(&builder);
    return builder;
}

void batch_builder_free(struct batch_builder *builder)
{
    writer_free(&builder->records);
}

static size_t number_size(int64_t value)
{
    const uint64_t zigzag = ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
    return (size_t)(70 - __builtin_clzll(zigzag | 1)) / 7;
}

/* Null and empty take the same single byte. */
static size_t field_size(struct slice bytes)
{
    return number_size((int64_t)bytes.size) + bytes.size;
}

static void write_field(struct writer *writer, struct slice bytes)
{
    write_zigzag(writer, slice_is_null(bytes) ? -1 : (int64_t)bytes.size);
    write_bytes(writer, bytes);
}

void batch_builder_add(struct batch_builder *builder, int64_t timestamp, struct slice key,
                       struct slice value)
{
    batch_builder_add_with_headers(builder, timestamp, key, value, NULL, 0);
}

void batch_builder_add_with_headers(struct batch_builder *builder, int64_t timestamp,
                                    struct slice key, struct slice value,
                                    const struct record_header *headers, size_t header_count)
{
    struct batch_header *header = &builder->header;
    if (header->record_count == 0)
        header->base_timestamp = timestamp;
    header->max_timestamp = MAX(header->max_timestamp, timestamp);
    header->last_offset_delta = header->record_count++;
    const int64_t timestamp_delta =
        (int64_t)((uint64_t)timestamp - (uint64_t)header->base_timestamp);

    size_t size = 1 + number_size(timestamp_delta) + number_size(header->last_offset_delta) +
                  field_size(key) + field_size(value) + number_size((int64_t)header_count);
    for (size_t i = 0; i < header_count; i++)
        size += field_size(headers[i].key) + field_size(headers[i].value);
    CHECK(size <= INT32_MAX);

    struct writer *writer = &builder->records;
    write_zigzag(writer, (int64_t)size);
    write_u8(writer, 0);
    write_zigzag(writer, timestamp_delta);
    write_zigzag(writer, header->last_offset_delta);
    write_field(writer, key);
    write_field(writer, value);
    write_zigzag(writer, (int64_t)header_count);
    for (size_t i = 0; i < header_count; i++) {
        write_field(writer, headers[i].key);
        write_field(writer, headers[i].value);
    }
}

struct batch_builder batch_builder_make_from(const struct batch_header *header)
{
    struct batch_builder builder = {*header};
    builder.header.record_count = 0;
    return builder;
}

void batch_builder_keep(struct batch_builder *builder, const struct record *record)
{
    struct batch_header *header = &builder->header;
    header->max_timestamp = header->record_count++ == 0
                                ? record->timestamp
                                : MAX(header->max_timestamp, record->timestamp);
    const int64_t timestamp_delta =
        (int64_t)((uint64_t)record->timestamp - (uint64_t)header->base_timestamp);
    const int64_t offset_delta = record->offset - header->base_offset;
    struct writer *writer = &builder->records;
    write_zigzag(writer,
                 (int64_t)(1 + number_size(timestamp_delta) + number_size(offset_delta) +
                           field_size(record->key) + field_size(record->value) +
                           number_size(record->headers.count) + record->headers.bytes.size));
    write_u8(writer, 0);
    write_zigzag(writer, timestamp_delta);
    write_zigzag(writer, offset_delta);
    write_field(writer, record->key);
    write_field(writer, record->value);
    write_zigzag(writer, record->headers.count);
    write_bytes(writer, record->headers.bytes);
}

void batch_builder_finish(struct batch_builder *builder, struct writer *output)
{
    const size_t start = output->size;
    batch_header_store(writer_extend(output, BATCH_HEADER_SIZE), &builder->header);
    compression_apply_level(batch_compression(&builder->header), builder->level,
                            writer_slice(&builder->records), output);
    uint8_t *batch = output->data + start;
    batch_stamp_checksum(batch, batch_body(slice_make(batch, output->size - start)));
    forget_records(builder);
}
