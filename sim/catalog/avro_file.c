#include "sim/catalog/avro_file.h"

#define ZLIB_CONST
#include <zlib.h>

#include "src/base/reader.h"

#define MAGIC SLICE_LITERAL("Obj\1")
#define MARKER SLICE_LITERAL("0123456789abcdef")

json_t *element_with(const json_t *array, const char *name, int64_t number)
{
    for (size_t place = 0; place < json_array_size(array); place++)
        if (number_in(json_array_get(array, place), name) == number)
            return json_array_get(array, place);
    return NULL;
}

struct slice key_in_uri(const char *uri)
{
    return slice_has_prefix(slice_from_string(uri), SLICE_LITERAL(BUCKET_URI))
               ? slice_from_string(uri + strlen(BUCKET_URI))
               : SLICE_NULL;
}

static bool is_type(const json_t *schema, const char *name)
{
    return strcmp(json_string_value(schema) ?: string_in(schema, "type"), name) == 0;
}

static json_t *string_of(struct slice bytes)
{
    return json_stringn_nocheck(bytes.size > 0 ? (const char *)bytes.data : "", bytes.size);
}

static struct slice read_counted(struct reader *input)
{
    return read_bytes(input, (uint64_t)read_zigzag(input));
}

// NOLINTBEGIN(misc-no-recursion): as deep as the schema
static json_t *decode(struct reader *input, const json_t *schema);

static json_t *decode_array(struct reader *input, const json_t *schema)
{
    json_t *array = json_array();
    for (int64_t count; (count = read_zigzag(input)) != 0;) {
        if (count < 0)
            reader_fail(input);
        for (; count > 0 && !input->failed; count--)
            json_array_append_new(array, decode(input, json_object_get(schema, "items")));
    }
    return array;
}

static json_t *decode(struct reader *input, const json_t *schema)
{
    if (json_is_array(schema))
        return decode(input, json_array_get(schema, (size_t)read_zigzag(input)));
    if (is_type(schema, "int") || is_type(schema, "long"))
        return json_integer(read_zigzag(input));
    if (is_type(schema, "string") || is_type(schema, "bytes"))
        return string_of(read_counted(input));
    if (is_type(schema, "boolean"))
        return json_boolean(read_u8(input));
    if (is_type(schema, "float") || is_type(schema, "double"))
        return string_of(read_bytes(input, is_type(schema, "float") ? 4 : 8));
    if (is_type(schema, "fixed"))
        return string_of(read_bytes(input, (uint64_t)number_in(schema, "size")));
    if (is_type(schema, "array"))
        return decode_array(input, schema);
    if (!is_type(schema, "record")) {
        if (!is_type(schema, "null"))
            reader_fail(input);
        return json_null();
    }
    json_t *record = json_object();
    ELEMENTS_FOR_EACH (field, schema, "fields")
        json_object_set_new(record, string_in(field, "name"),
                            decode(input, json_object_get(field, "type")));
    return record;
}

static void write_counted(struct writer *output, struct slice bytes)
{
    write_zigzag(output, (int64_t)bytes.size);
    write_bytes(output, bytes);
}

static void encode(struct writer *output, const json_t *schema, const json_t *value)
{
    if (json_is_array(schema)) {
        const bool is_null = value == NULL || json_is_null(value);
        write_zigzag(output, !is_null);
        if (!is_null)
            encode(output, json_array_get(schema, 1), value);
    } else if (is_type(schema, "record")) {
        ELEMENTS_FOR_EACH (field, schema, "fields")
            encode(output, json_object_get(field, "type"),
                   json_object_get(value, string_in(field, "name")));
    } else if (is_type(schema, "array")) {
        if (json_array_size(value) > 0)
            write_zigzag(output, (int64_t)json_array_size(value));
        for (size_t place = 0; place < json_array_size(value); place++)
            encode(output, json_object_get(schema, "items"), json_array_get(value, place));
        write_zigzag(output, 0);
    } else if (is_type(schema, "boolean")) {
        write_u8(output, json_is_true(value));
    } else if (json_is_string(value)) {
        write_counted(output, json_slice(value));
    } else {
        write_zigzag(output, json_integer_value(value));
    }
}
// NOLINTEND(misc-no-recursion)

static bool inflate_whole(struct slice packed, struct writer *bytes)
{
    z_stream stream = {.next_in = packed.data, .avail_in = (unsigned)packed.size};
    int code = inflateInit2(&stream, -MAX_WBITS);
    while (code == Z_OK) {
        stream.avail_out = 16 * KIB;
        stream.next_out = writer_extend(bytes, stream.avail_out);
        code = inflate(&stream, Z_NO_FLUSH);
        bytes->size -= stream.avail_out;
    }
    inflateEnd(&stream);
    return code == Z_STREAM_END && stream.avail_in == 0;
}

static bool decode_block(struct reader *input, bool is_deflated, json_t *contents)
{
    AUTO(writer_free) struct writer inflated = {0};
    const int64_t count = read_zigzag(input);
    const struct slice bytes = read_counted(input);
    if (is_deflated && !inflate_whole(bytes, &inflated))
        return false;
    struct reader block = reader_make(is_deflated ? writer_slice(&inflated) : bytes);
    for (int64_t number = 0; number < count && !block.failed; number++)
        json_array_append_new(json_object_get(contents, "records"),
                              decode(&block, json_object_get(contents, "schema")));
    return reader_is_done(&block);
}

json_t *avro_file_decode(struct slice file)
{
    struct reader input = reader_make(file);
    json_t *contents = json_pack("{s[]}", "records");
    bool is_good = slice_equal(read_bytes(&input, MAGIC.size), MAGIC);
    bool is_deflated = false;
    for (int64_t count = read_zigzag(&input); count > 0 && !input.failed; count--) {
        const struct slice name = read_counted(&input);
        const struct slice value = read_counted(&input);
        if (slice_equal_string(name, "avro.schema"))
            json_object_set_new(contents, "schema", json_parse(value, 0, NULL));
        is_deflated |=
            slice_equal_string(name, "avro.codec") && slice_equal_string(value, "deflate");
    }
    is_good &= read_zigzag(&input) == 0;
    const struct slice marker = read_bytes(&input, MARKER.size);
    while (is_good && input.left > 0)
        is_good = decode_block(&input, is_deflated, contents) &&
                  slice_equal(read_bytes(&input, MARKER.size), marker);
    if (is_good && !input.failed)
        return contents;
    json_decref(contents);
    return NULL;
}

void avro_file_encode(const json_t *contents, struct writer *file)
{
    AUTO(writer_free) struct writer part = {0};
    json_t *schema = json_object_get(contents, "schema");
    json_write(&part, json_incref(schema), 0);
    write_bytes(file, MAGIC);
    write_zigzag(file, 1);
    write_counted(file, SLICE_LITERAL("avro.schema"));
    write_counted(file, writer_slice(&part));
    write_zigzag(file, 0);
    write_bytes(file, MARKER);
    ELEMENTS_FOR_EACH (record, contents, "records") {
        part.size = 0;
        encode(&part, schema, record);
        write_zigzag(file, 1);
        write_counted(file, writer_slice(&part));
        write_bytes(file, MARKER);
    }
}
