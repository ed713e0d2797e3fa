#include "src/tables/container.h"

#define ZLIB_CONST
#include <zlib.h>

#include "src/base/check.h"
#include "src/base/crc32c.h"
#include "src/config/text.h"
#include "src/record/compression.h"
#include "src/tables/documents.h"

#define MAGIC SLICE_LITERAL("Obj\x01")
/* Deflating or inflating this much takes about half a millisecond. */
#define BLOCK_SIZE (24 * KIB)
#define INFLATED_AT_ONCE (64 * KIB)

enum {
    DEFLATE_LEVEL = 4,
    DEFLATE_MEMORY_LEVEL = 6,
    SNAPPY_CHECKSUM_SIZE = 4,
};

static void *allocate_items(void *unused __attribute__((unused)), unsigned count, unsigned size)
{
    return memory_allocate((size_t)count * size);
}

static void free_items(void *unused __attribute__((unused)), void *items)
{
    memory_free(items);
}

void container_free(struct container *container)
{
    arena_free(&container->arena);
    writer_free(&container->block);
}

static struct slice read_avro_bytes(struct reader *reader)
{
    return read_bytes(reader, (uint64_t)read_zigzag(reader));
}

enum status container_open(struct container *container, struct slice file, struct error *error)
{
    struct reader *input = &container->input;
    struct slice schema = SLICE_NULL;
    *input = reader_make(file);
    container->codec = SLICE_LITERAL("null");
    if (!slice_equal(read_bytes(input, MAGIC.size), MAGIC))
        reader_fail(input);
    for (int64_t count; (count = read_zigzag(input)) != 0;) {
        if (count < 0)
            (void)read_zigzag(input);
        for (; count != 0 && !input->failed; count += count < 0 ? 1 : -1) {
            const struct slice name = read_avro_bytes(input);
            const struct slice value = read_avro_bytes(input);
            if (slice_equal_string(name, "avro.schema"))
                schema = value;
            else if (slice_equal_string(name, "avro.codec"))
                container->codec = value;
        }
    }
    container->marker = read_uuid(input);
    if (input->failed)
        return FAIL(error, STATUS_CORRUPT, "it is no Avro file");
    return shape_parse(container->fiber, schema, &container->arena, &container->shape, error);
}

static enum status refuse_block(const struct container *container, struct error *error)
{
    return FAIL(error, STATUS_TOO_LARGE, "it has a block of more than %zu bytes",
                container->block_size_max);
}

static enum status inflate_block(struct container *container, struct slice packed,
                                 struct error *error)
{
    struct writer *block = &container->block;
    z_stream stream = {.next_in = packed.data,
                       .avail_in = (unsigned)packed.size,
                       .zalloc = allocate_items,
                       .zfree = free_items};
    CHECK(inflateInit2(&stream, -MAX_WBITS) == Z_OK);
    int code = Z_OK;
    while (code == Z_OK && block->size <= container->block_size_max) {
        stream.next_out = writer_extend(block, INFLATED_AT_ONCE);
        stream.avail_out = INFLATED_AT_ONCE;
        code = inflate(&stream, Z_NO_FLUSH);
        block->size -= stream.avail_out;
        pace(container->fiber);
    }
    inflateEnd(&stream);
    if (code == Z_OK)
        return refuse_block(container, error);
    return code == Z_STREAM_END ? STATUS_OK
                                : FAIL(error, STATUS_CORRUPT, "a block does not inflate");
}

static enum status decompress_block(struct container *container, enum compression compression,
                                    struct slice packed, struct error *error)
{
    const struct read_limits limits = {container->block_size_max,
                                       .snappy_block = container->block_size_max};
    struct decompressor *decompressor = decompressor_create(compression, packed, &limits);
    enum status status = STATUS_OK;
    for (struct decompressed step = {0}; status == STATUS_OK && !step.finished;) {
        writer_reserve(&container->block, INFLATED_AT_ONCE);
        status = decompressor_read(decompressor, container->block.data + container->block.size,
                                   INFLATED_AT_ONCE, &step, error);
        container->block.size += status == STATUS_OK ? step.size : 0;
        pace(container->fiber);
    }
    decompressor_destroy(decompressor);
    return status == STATUS_TOO_LARGE ? refuse_block(container, error) : status;
}

static enum status unpack(struct container *container, struct slice *bytes, struct error *error)
{
    const struct slice codec = container->codec;
    container->block.size = 0;
    if (slice_equal_string(codec, "null"))
        return STATUS_OK;
    if (slice_equal_string(codec, "deflate")) {
        TRY(inflate_block(container, *bytes, error));
    } else if (slice_equal_string(codec, "zstandard")) {
        TRY(decompress_block(container, COMPRESSION_ZSTD, *bytes, error));
    } else if (slice_equal_string(codec, "snappy")) {
        bytes->size -= MIN(bytes->size, (size_t)SNAPPY_CHECKSUM_SIZE);
        TRY(decompress_block(container, COMPRESSION_SNAPPY, *bytes, error));
    } else {
        return FAIL(error, STATUS_UNSUPPORTED, "its Avro codec is '%s'", text_excerpt(codec).text);
    }
    *bytes = writer_slice(&container->block);
    return STATUS_OK;
}

static enum status read_block(struct container *container, struct error *error)
{
    struct reader *input = &container->input;
    container->record_count = (uint64_t)read_zigzag(input);
    struct slice bytes = read_avro_bytes(input);
    if (!uuid_equal(read_uuid(input), container->marker) || input->failed)
        return FAIL(error, STATUS_CORRUPT, "a block is cut short");
    TRY(unpack(container, &bytes, error));
    container->records = reader_make(bytes);
    return container->record_count <= bytes.size
               ? STATUS_OK
               : FAIL(error, STATUS_CORRUPT, "a block has more records than bytes");
}

enum status container_next(struct container *container, struct encoded *record, struct error *error)
{
    *record = (struct encoded){0};
    pace(container->fiber);
    while (container->record_count == 0) {
        if (container->records.left > 0)
            return FAIL(error, STATUS_CORRUPT, "a block has bytes after its records");
        if (container->input.left == 0)
            return STATUS_OK;
        TRY(read_block(container, error));
    }
    container->record_count--;
    *record = encoded_read(&container->records, &container->shape);
    return record->shape != NULL ? STATUS_OK
                                 : FAIL(error, STATUS_CORRUPT, "a record does not fit its schema");
}

void container_writer_free(struct container_writer *writer)
{
    chain_free(&writer->file);
    writer_free(&writer->records);
}

static void end_section(struct container_writer *writer, struct writer *section)
{
    write_bytes(section, SLICE_OF(writer->marker));
    chain_append_copy(&writer->file, writer_slice(section));
    writer->checksum = crc32c_extend(writer->checksum, writer_slice(section));
    pace(writer->fiber);
}

static void write_label(struct writer *header, struct container_label label)
{
    write_zigzag_sized(header, slice_from_string(label.name));
    write_zigzag_sized(header, label.value);
}

void container_begin(struct container_writer *writer, struct slice schema,
                     const struct container_label *labels, size_t label_count)
{
    AUTO(writer_free) struct writer header = {0};
    write_bytes(&header, MAGIC);
    write_zigzag(&header, (int64_t)label_count + 2);
    write_label(&header, (struct container_label){"avro.schema", schema});
    write_label(&header, (struct container_label){"avro.codec", SLICE_LITERAL("deflate")});
    for (size_t number = 0; number < label_count; number++)
        write_label(&header, labels[number]);
    write_zigzag(&header, 0);
    end_section(writer, &header);
}

static void deflate_block(struct slice records, struct writer *packed)
{
    z_stream stream = {.next_in = records.data,
                       .avail_in = (unsigned)records.size,
                       .zalloc = allocate_items,
                       .zfree = free_items};
    CHECK(deflateInit2(&stream, DEFLATE_LEVEL, Z_DEFLATED, -MAX_WBITS, DEFLATE_MEMORY_LEVEL,
                       Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (unsigned)deflateBound(&stream, records.size);
    stream.next_out = writer_extend(packed, stream.avail_out);
    CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    packed->size -= stream.avail_out;
    deflateEnd(&stream);
}

void container_flush(struct container_writer *writer)
{
    if (writer->record_count == 0)
        return;
    AUTO(writer_free) struct writer packed = {0};
    AUTO(writer_free) struct writer block = {0};
    deflate_block(writer_slice(&writer->records), &packed);
    write_zigzag(&block, (int64_t)writer->record_count);
    write_zigzag_sized(&block, writer_slice(&packed));
    writer->records.size = writer->record_count = 0;
    end_section(writer, &block);
}

void container_end_record(struct container_writer *writer)
{
    writer->record_count++;
    if (writer->records.size >= BLOCK_SIZE)
        container_flush(writer);
}
