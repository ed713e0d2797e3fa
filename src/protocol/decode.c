#include "src/base/reader.h"
#include "src/protocol/protocol.h"

enum {
    NULL_LENGTH = -1
};

struct decoder {
    struct reader reader;
    int version;
    bool flexible;
    struct protocol_memory memory;
    struct error *error;
};

static enum status decode_structure(struct decoder *decoder, const struct protocol_type *type,
                                    uint8_t *value);

static uint32_t read_varint32(struct reader *reader)
{
    const size_t before = reader->left;
    const uint64_t value = read_varint(reader);
    if (value <= UINT32_MAX && before - reader->left <= 5)
        return (uint32_t)value;
    reader_fail(reader);
    return 0;
}

static enum status check_not_cut(const struct decoder *decoder)
{
    if (decoder->reader.failed)
        return FAIL(decoder->error, STATUS_INVALID, "cut short, or a malformed length");
    return STATUS_OK;
}

/* The items of an array take a byte or more each, so its count has the same bound as a length. */
static enum status check_length(const struct decoder *decoder, int64_t length, bool nullable)
{
    TRY(check_not_cut(decoder));
    if (length < 0 && !nullable)
        return FAIL(decoder->error, STATUS_INVALID, "must not be null");
    if (length > (int64_t)decoder->reader.left)
        return FAIL(decoder->error, STATUS_INVALID, "length %lld exceeds the %zu bytes that remain",
                    (long long)length, decoder->reader.left);
    return STATUS_OK;
}

/* Kafka takes any negative length for null. */
static int64_t read_length(struct decoder *decoder, const struct protocol_field *field, bool narrow)
{
    struct reader *reader = &decoder->reader;
    if (decoder->flexible && !field->never_compact)
        return (int64_t)read_varint32(reader) + NULL_LENGTH;
    return narrow ? (int16_t)read_be16(reader) : (int32_t)read_be32(reader);
}

static enum status decode_slice(struct decoder *decoder, const struct protocol_field *field,
                                struct slice *value)
{
    const bool is_string = field->kind == PROTOCOL_STRING;
    const int64_t length = read_length(decoder, field, is_string);
    TRY(check_length(decoder, length,
                     !field->is_array && decoder->version >= field->nullable_version));
    if (is_string && length > INT16_MAX)
        return FAIL(decoder->error, STATUS_INVALID, "a string of %lld bytes is too long",
                    (long long)length);
    *value = length < 0 ? SLICE_NULL : read_bytes(&decoder->reader, (uint64_t)length);
    return STATUS_OK;
}

/* Inlined so that a number costs no call. */
__attribute__((always_inline)) static inline enum status
decode_item(struct decoder *decoder, const struct protocol_field *field, void *value)
{
    struct reader *reader = &decoder->reader;
    switch ((enum protocol_kind)field->kind) {
    case PROTOCOL_BOOL:
        *(bool *)value = read_u8(reader) != 0;
        break;
    case PROTOCOL_INT8:
        *(uint8_t *)value = read_u8(reader);
        break;
    case PROTOCOL_INT16:
        *(uint16_t *)value = read_be16(reader);
        break;
    case PROTOCOL_INT32:
        *(uint32_t *)value = read_be32(reader);
        break;
    case PROTOCOL_INT64:
    case PROTOCOL_FLOAT64:
        memcpy(value, &(uint64_t){read_be64(reader)}, sizeof(uint64_t));
        break;
    case PROTOCOL_UUID:
        memcpy(value, read_fixed(reader, sizeof(struct uuid)), sizeof(struct uuid));
        break;
    case PROTOCOL_STRING:
    case PROTOCOL_BYTES:
        return decode_slice(decoder, field, value);
    case PROTOCOL_RECORDS:
        return decode_slice(decoder, field, &((struct protocol_records *)value)->bytes);
    case PROTOCOL_STRUCTURE:
        if (!protocol_field_has_presence(field) || reader->left == 0 ||
            (int8_t)*reader->next >= (field->tag >= 0 ? PROTOCOL_PRESENT : 0))
            return decode_structure(decoder, field->structure, value);
        (void)read_u8(reader);
        *(int8_t *)value = PROTOCOL_ABSENT;
        break;
    }
    return check_not_cut(decoder);
}

static enum status decode_array(struct decoder *decoder, const struct protocol_field *field,
                                struct protocol_array *array)
{
    const int64_t count = read_length(decoder, field, false);
    TRY(check_length(decoder, count, decoder->version >= field->nullable_version));
    *array = (struct protocol_array){.is_null = count < 0};
    if (count <= 0)
        return STATUS_OK;
    const struct protocol_memory memory = decoder->memory;
    const size_t item_size = protocol_item_size(field);
    const size_t size = align_up((size_t)count * item_size, 16);
    if (size > memory.limit || memory.arena->used > memory.limit - size)
        return FAIL(decoder->error, STATUS_TOO_LARGE,
                    "%lld items would exceed the memory limit of %zu bytes", (long long)count,
                    memory.limit);
    array->items = arena_allocate(memory.arena, size);
    for (; array->count < (size_t)count; array->count++)
        TRY(decode_item(decoder, field, array->items + array->count * item_size));
    return STATUS_OK;
}

__attribute__((always_inline)) static inline enum status
decode_field(struct decoder *decoder, const struct protocol_field *field, uint8_t *parent)
{
    void *value = parent + field->offset;
    const enum status status =
        field->is_array ? decode_array(decoder, field, value) : decode_item(decoder, field, value);
    if (status != STATUS_OK)
        error_prefix(decoder->error, "%s", field->name);
    return status;
}

static const struct protocol_field *find_tag(const struct protocol_type *type, uint32_t tag,
                                             int version)
{
    for (size_t i = type->untagged_count; i < type->field_count; i++) {
        const struct protocol_field *field = &type->fields[i];
        if ((uint32_t)field->tag == tag && protocol_field_exists(field, version))
            return field;
    }
    return NULL;
}

static enum status decode_tagged_fields(struct decoder *decoder, const struct protocol_type *type,
                                        uint8_t *value)
{
    struct reader *reader = &decoder->reader;
    for (uint32_t left = read_varint32(reader); left > 0; left--) {
        const uint32_t tag = read_varint32(reader);
        const struct slice bytes = read_bytes(reader, read_varint32(reader));
        if (reader->failed)
            break;
        const struct protocol_field *field = find_tag(type, tag, decoder->version);
        if (field == NULL)
            continue;
        struct decoder inner = *decoder;
        inner.reader = reader_make(bytes);
        TRY(decode_field(&inner, field, value));
    }
    if (reader->failed)
        return FAIL(decoder->error, STATUS_INVALID, "tagged fields: cut short or malformed");
    return STATUS_OK;
}

/* The depth of the recursion is that of the schema, whatever the input. */
static enum status decode_structure(struct decoder *decoder, const struct protocol_type *type,
                                    uint8_t *value)
{
    protocol_init(type, value);
    for (size_t i = 0; i < type->untagged_count; i++) {
        if (protocol_field_exists(&type->fields[i], decoder->version))
            TRY(decode_field(decoder, &type->fields[i], value));
    }
    return decoder->flexible ? decode_tagged_fields(decoder, type, value) : STATUS_OK;
}

enum status protocol_decode_next(const struct protocol_type *type, void *value, int version,
                                 struct slice *input, struct protocol_memory memory,
                                 struct error *error)
{
    if (version < type->min_version || version > type->max_version)
        return FAIL(error, STATUS_UNSUPPORTED, "%s has no version %d", type->name, version);
    struct decoder decoder = {reader_make(*input), version, version >= type->flexible_version,
                              memory, error};
    const enum status status = decode_structure(&decoder, type, value);
    if (status == STATUS_OK)
        *input = slice_make(decoder.reader.next, decoder.reader.left);
    else
        error_prefix(error, "%s v%d", type->name, version);
    return status;
}

enum status protocol_decode(const struct protocol_type *type, void *value, int version,
                            struct slice input, struct protocol_memory memory, struct error *error)
{
    return protocol_decode_next(type, value, version, &input, memory, error);
}

enum status protocol_decode_versioned(const struct protocol_type *type, void *value,
                                      int16_t *version, struct slice input,
                                      struct protocol_memory memory, struct error *error)
{
    struct reader reader = reader_make(input);
    const int16_t stated = (int16_t)read_be16(&reader);
    if (reader.failed)
        return FAIL(error, STATUS_INVALID, "%s: the version is cut short", type->name);
    if (version != NULL)
        *version = stated;
    return protocol_decode(type, value, type->extensible ? MIN(stated, type->max_version) : stated,
                           slice_make(reader.next, reader.left), memory, error);
}
