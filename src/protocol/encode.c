#include "src/base/check.h"
#include "src/base/endian.h"
#include "src/protocol/protocol.h"

enum {
    STAGE_SIZE = 2048,
    VARINT32_MAX_SIZE = 5,
    NULL_LENGTH = -1,
};

/* Small fields gather in `stage`, and reach the chain many at a time. */
struct encoder {
    struct chain *output; /* NULL while measuring */
    size_t passed_on;     /* bytes that left the stage or went around it */
    size_t staged;
    int version;
    bool flexible;
    uint8_t stage[STAGE_SIZE];
};

static void encode_structure(struct encoder *encoder, const struct protocol_type *type,
                             const uint8_t *value);

static void pass_on(struct encoder *encoder, struct slice bytes)
{
    if (encoder->output != NULL)
        chain_append_copy(encoder->output, bytes);
    encoder->passed_on += bytes.size;
}

static void flush(struct encoder *encoder)
{
    pass_on(encoder, slice_make(encoder->stage, encoder->staged));
    encoder->staged = 0;
}

static inline uint8_t *extend(struct encoder *encoder, size_t size)
{
    if (size > STAGE_SIZE - encoder->staged)
        flush(encoder);
    encoder->staged += size;
    return encoder->stage + encoder->staged - size;
}

static void put_varint(struct encoder *encoder, uint32_t value)
{
    uint8_t *next = extend(encoder, VARINT32_MAX_SIZE);
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    encoder->staged = (size_t)(next - encoder->stage);
}

static void put_length(struct encoder *encoder, const struct protocol_field *field, int64_t length,
                       bool narrow)
{
    CHECK(length < INT32_MAX);
    if (encoder->flexible && !field->never_compact)
        put_varint(encoder, (uint32_t)(length - NULL_LENGTH));
    else if (narrow)
        store_be16(extend(encoder, 2), (uint16_t)length);
    else
        store_be32(extend(encoder, 4), (uint32_t)length);
}

static void encode_slice(struct encoder *encoder, const struct protocol_field *field,
                         struct slice value)
{
    const bool is_string = field->kind == PROTOCOL_STRING;
    if (slice_is_null(value)) {
        const bool nullable = !field->is_array && encoder->version >= field->nullable_version;
        put_length(encoder, field, nullable ? NULL_LENGTH : 0, is_string);
        return;
    }
    if (is_string)
        value.size = MIN(value.size, INT16_MAX);
    put_length(encoder, field, (int64_t)value.size, is_string);
    if (value.size <= STAGE_SIZE) {
        memcpy(extend(encoder, value.size), value.data, value.size);
    } else {
        flush(encoder);
        pass_on(encoder, value);
    }
}

static void encode_records(struct encoder *encoder, const struct protocol_field *field,
                           const struct protocol_records *records)
{
    if (records->chain == NULL) {
        encode_slice(encoder, field, records->bytes);
        return;
    }
    put_length(encoder, field, (int64_t)records->chain->size, false);
    if (records->chain->size == 0)
        return;
    flush(encoder);
    if (encoder->output != NULL)
        chain_append_chain(encoder->output, records->chain);
    encoder->passed_on += records->chain->size;
}

/* Inlined so that a number costs no call. */
__attribute__((always_inline)) static inline void
encode_item(struct encoder *encoder, const struct protocol_field *field, const void *value)
{
    switch ((enum protocol_kind)field->kind) {
    case PROTOCOL_BOOL:
    case PROTOCOL_INT8:
        *extend(encoder, 1) = *(const uint8_t *)value;
        break;
    case PROTOCOL_INT16:
        store_be16(extend(encoder, 2), *(const uint16_t *)value);
        break;
    case PROTOCOL_INT32:
        store_be32(extend(encoder, 4), *(const uint32_t *)value);
        break;
    case PROTOCOL_INT64:
    case PROTOCOL_FLOAT64:
        store_be64(extend(encoder, 8),
                   *(const uint64_t *)memcpy(&(uint64_t){0}, value, sizeof(uint64_t)));
        break;
    case PROTOCOL_UUID:
        memcpy(extend(encoder, sizeof(struct uuid)), value, sizeof(struct uuid));
        break;
    case PROTOCOL_STRING:
    case PROTOCOL_BYTES:
        encode_slice(encoder, field, *(const struct slice *)value);
        break;
    case PROTOCOL_RECORDS:
        encode_records(encoder, field, value);
        break;
    case PROTOCOL_STRUCTURE:
        if (protocol_field_has_presence(field) && *(const int8_t *)value < 0)
            *extend(encoder, 1) = field->tag >= 0 ? 0 : (uint8_t)PROTOCOL_ABSENT;
        else
            encode_structure(encoder, field->structure, value);
        break;
    }
}

static void encode_array(struct encoder *encoder, const struct protocol_field *field,
                         const struct protocol_array *array)
{
    if (array->is_null) {
        put_length(encoder, field, encoder->version >= field->nullable_version ? NULL_LENGTH : 0,
                   false);
        return;
    }
    put_length(encoder, field, (int64_t)array->count, false);
    const size_t item_size = protocol_item_size(field);
    for (size_t i = 0; i < array->count; i++)
        encode_item(encoder, field, array->items + i * item_size);
}

__attribute__((always_inline)) static inline void
encode_field(struct encoder *encoder, const struct protocol_field *field, const uint8_t *parent)
{
    const void *value = parent + field->offset;
    if (field->is_array)
        encode_array(encoder, field, value);
    else
        encode_item(encoder, field, value);
}

/* Whether `field` of `parent`, a structure of `type`, has something to say in `version`. */
static bool differs_from_default(const struct protocol_type *type,
                                 const struct protocol_field *field, const uint8_t *parent,
                                 int version)
{
    if (!protocol_field_exists(field, version))
        return false;
    const void *value = parent + field->offset;
    const void *initial = (const uint8_t *)type->defaults + field->offset;
    const bool nullable = version >= field->nullable_version;
    if (field->is_array) {
        const struct protocol_array *array = value;
        const struct protocol_array *initial_array = initial;
        return array->count > 0 || (nullable && array->is_null != initial_array->is_null);
    }
    if (field->kind == PROTOCOL_STRUCTURE) {
        const struct protocol_type *inner = field->structure;
        for (size_t i = 0; i < inner->field_count; i++) {
            if (differs_from_default(inner, &inner->fields[i], value, version))
                return true;
        }
        return false;
    }
    if (field->kind == PROTOCOL_STRING || field->kind == PROTOCOL_BYTES) {
        const struct slice *slice = value;
        const struct slice *initial_slice = initial;
        return slice->size > 0 ||
               (nullable && slice_is_null(*slice) != slice_is_null(*initial_slice));
    }
    return memcmp(value, initial, protocol_item_size(field)) != 0;
}

static size_t measure_field(struct encoder *encoder, const struct protocol_field *field,
                            const uint8_t *parent)
{
    flush(encoder);
    struct chain *output = encoder->output;
    const size_t start = encoder->passed_on;
    encoder->output = NULL;
    encode_field(encoder, field, parent);
    flush(encoder);
    const size_t size = encoder->passed_on - start;
    encoder->output = output;
    encoder->passed_on = start;
    return size;
}

static void encode_tagged_fields(struct encoder *encoder, const struct protocol_type *type,
                                 const uint8_t *value)
{
    uint32_t count = 0;
    for (size_t i = type->untagged_count; i < type->field_count; i++)
        count += differs_from_default(type, &type->fields[i], value, encoder->version);
    put_varint(encoder, count);
    for (size_t i = type->untagged_count; count > 0 && i < type->field_count; i++) {
        const struct protocol_field *field = &type->fields[i];
        if (!differs_from_default(type, field, value, encoder->version))
            continue;
        put_varint(encoder, (uint32_t)field->tag);
        put_varint(encoder, (uint32_t)measure_field(encoder, field, value));
        encode_field(encoder, field, value);
    }
}

static void encode_structure(struct encoder *encoder, const struct protocol_type *type,
                             const uint8_t *value)
{
    for (size_t i = 0; i < type->untagged_count; i++) {
        if (protocol_field_exists(&type->fields[i], encoder->version))
            encode_field(encoder, &type->fields[i], value);
    }
    if (encoder->flexible)
        encode_tagged_fields(encoder, type, value);
}

void protocol_encode(const struct protocol_type *type, const void *value, int version,
                     struct chain *output)
{
    CHECK(version >= type->min_version && version <= type->max_version);
    struct encoder encoder; /* An initializer would clear the stage as well. */
    encoder.output = output;
    encoder.passed_on = 0;
    encoder.staged = 0;
    encoder.version = version;
    encoder.flexible = version >= type->flexible_version;
    encode_structure(&encoder, type, value);
    flush(&encoder);
}

void protocol_encode_versioned(const struct protocol_type *type, const void *value, int version,
                               struct chain *output)
{
    uint8_t prefix[2];
    store_be16(prefix, (uint16_t)version);
    chain_append_copy(output, SLICE_OF(prefix));
    protocol_encode(type, value, version, output);
}
