#include <math.h>

#include "src/base/base64.h"
#include "src/base/utf8.h"
#include "src/protobuf/json_mapping.h"
#include "src/protobuf/literal.h"
#include "src/protobuf/names.h"
#include "src/protobuf/record.h"
#include "src/protobuf/times.h"

struct decoder {
    const struct proto_schema *schema;
    struct effort *effort;
    struct writer *json;
    struct error *error;
    size_t paid_size; /* of the JSON */
    unsigned depth;
};

static void put(struct decoder *decoder, const char *text)
{
    write_bytes(decoder->json, slice_from_string(text));
}

/* Before an item of an array or an object. */
static void separate(struct decoder *decoder)
{
    const uint8_t last = decoder->json->data[decoder->json->size - 1];
    if (last != '{' && last != '[')
        put(decoder, ",");
}

/* False if bytes that are no UTF-8 had to be replaced. */
static bool write_string(struct writer *json, struct slice text)
{
    bool is_sound = true;
    write_u8(json, '"');
    for (size_t place = 0, size; place < text.size; place += MAX(size, 1)) {
        const uint8_t letter = text.data[place];
        size = letter < 0x80
                   ? 1
                   : utf8_character_size(slice_make(text.data + place, text.size - place));
        is_sound &= size > 0;
        if (size == 0)
            write_bytes(json, SLICE_LITERAL("\xef\xbf\xbd"));
        else if (letter == '"' || letter == '\\' || letter == '\n')
            write_format(json, "\\%c", letter == '\n' ? 'n' : letter);
        else if (letter < ' ')
            write_format(json, "\\u%04x", letter);
        else
            write_bytes(json, slice_make(text.data + place, size));
    }
    write_u8(json, '"');
    return is_sound;
}

static enum status decode_string(struct decoder *decoder, const struct proto_value *value)
{
    const struct proto_symbol *symbol = &value->field->symbol;
    if (write_string(decoder->json, value->bytes) || !symbol->file->is_proto3)
        return STATUS_OK;
    return FAIL(decoder->error, STATUS_INVALID, "the string '%.*s' of '%.*s' is not UTF-8",
                SLICE_PRINT(symbol->name), SLICE_PRINT(symbol->parent->full_name));
}

static void decode_scalar(struct decoder *decoder, const struct proto_value *value)
{
    const struct proto_field *field = value->field;
    const bool is_real = field->type == PROTO_FLOAT || field->type == PROTO_DOUBLE;
    const bool is_named = field->enumeration != NULL &&
                          proto_find_constant(field->enumeration, (int32_t)value->integer) != NULL;
    if (is_real && !isfinite(value->real)) {
        put(decoder, isnan(value->real) ? "\"NaN\""
                     : value->real > 0  ? "\"Infinity\""
                                        : "\"-Infinity\"");
    } else if (proto_is_null_value(field)) {
        put(decoder, "null");
    } else {
        const bool is_quoted =
            is_named || field->type == PROTO_BYTES || proto_type_width(field->type) == 64;
        put(decoder, is_quoted ? "\"" : "");
        if (field->type == PROTO_BYTES)
            base64_write(decoder->json, value->bytes);
        else
            proto_write_literal(decoder->json, value);
        put(decoder, is_quoted ? "\"" : "");
    }
}

static enum status decode_message(struct decoder *decoder, const struct proto_message *message,
                                  struct slice bytes, bool is_in_any);

static enum status decode_value(struct decoder *decoder, const struct proto_value *value)
{
    /* Two bytes can stand for a long name, so the JSON is paid for too. */
    const size_t unpaid = (decoder->json->size - decoder->paid_size) / 16;
    decoder->paid_size += 16 * unpaid;
    TRY(proto_spend(decoder->effort, unpaid, decoder->error));
    if (value->field->message != NULL)
        return decode_message(decoder, value->field->message, value->bytes, false);
    if (value->field->type == PROTO_STRING)
        return decode_string(decoder, value);
    decode_scalar(decoder, value);
    return STATUS_OK;
}

struct entry {
    struct slice key; /* as JSON */
    struct proto_value value;
};

/* Leaves the key null for an entry that Protobuf drops. */
static enum status read_entry(struct decoder *decoder, const struct proto_value *source,
                              struct arena *arena, struct entry *entry)
{
    const struct proto_message *message = source->field->message;
    AUTO(proto_record_free) struct proto_record record = {0};
    TRY(proto_record_read(&record, message, source->bytes, decoder->effort, decoder->error));
    const struct proto_field *field = message->fields.items[1];
    if (proto_entry_is_dropped(&record, field))
        return STATUS_OK;
    entry->value = *proto_record_get(&record, field);
    if (record.joined.used > 0)
        entry->value.bytes = arena_copy(arena, entry->value.bytes);
    const struct proto_value *key = proto_record_get(&record, message->fields.items[0]);
    const size_t start = decoder->json->size;
    if (key->field->type == PROTO_STRING) {
        TRY(decode_string(decoder, key));
    } else {
        put(decoder, "\"");
        proto_write_literal(decoder->json, key);
        put(decoder, "\"");
    }
    entry->key =
        arena_copy(arena, slice_make(decoder->json->data + start, decoder->json->size - start));
    decoder->json->size = start;
    return STATUS_OK;
}

static enum status decode_map(struct decoder *decoder, const struct proto_value *values,
                              size_t count)
{
    TRY(proto_spend(decoder->effort, 8 * count, decoder->error));
    AUTO(arena_free) struct arena arena = {0};
    struct entry *entries = ARENA_ARRAY(&arena, struct entry, count);
    struct proto_index keys = {0};
    for (size_t left = count; left > 0; left--) {
        struct entry *entry = &entries[left - 1];
        TRY(read_entry(decoder, &values[left - 1], &arena, entry));
        if (proto_index_add(&keys, &arena, entry->key, entry) != NULL)
            entry->key = SLICE_NULL;
    }
    put(decoder, "{");
    for (size_t place = 0; place < count; place++) {
        if (slice_is_null(entries[place].key))
            continue;
        separate(decoder);
        write_bytes(decoder->json, entries[place].key);
        put(decoder, ":");
        TRY(decode_value(decoder, &entries[place].value));
    }
    put(decoder, "}");
    return STATUS_OK;
}

static enum status decode_field(struct decoder *decoder, const struct proto_field *field,
                                const struct proto_value *values, size_t count)
{
    if (field->is_map)
        return decode_map(decoder, values, count);
    if (field->label != PROTO_REPEATED)
        return decode_value(decoder, count > 0 ? values : &field->default_value);
    put(decoder, "[");
    for (size_t place = 0; place < count; place++) {
        separate(decoder);
        TRY(decode_value(decoder, &values[place]));
    }
    put(decoder, "]");
    return STATUS_OK;
}

static enum status decode_members(struct decoder *decoder, const struct proto_message *message,
                                  const struct proto_record *record)
{
    for (size_t first = 0, count; first < record->values.count; first += count) {
        const struct proto_field *field = record->values.items[first].field;
        count = proto_record_run(record, first);
        separate(decoder);
        if (field->extendee != NULL)
            write_format(decoder->json, "\"[%.*s]\"", SLICE_PRINT(field->symbol.full_name));
        else
            write_string(decoder->json,
                         message->has_json_conflict ? field->symbol.name : field->json_name);
        put(decoder, ":");
        TRY(decode_field(decoder, field, &record->values.items[first], count));
    }
    return STATUS_OK;
}

static enum status decode_any(struct decoder *decoder, const struct proto_message *message,
                              const struct proto_record *record)
{
    if (record->values.count == 0) {
        put(decoder, "{}");
        return STATUS_OK;
    }
    const struct proto_value *url = proto_record_get(record, message->by_number.items[0]);
    const struct proto_value *value = proto_record_get(record, message->by_number.items[1]);
    const struct proto_message *type =
        proto_find_message(decoder->schema, proto_url_type(url->bytes));
    if (type == NULL)
        return FAIL(decoder->error, STATUS_INVALID,
                    "an Any holds a type that the schema does not have: '%.*s'",
                    SLICE_PRINT(url->bytes));
    put(decoder, "{\"@type\":");
    TRY(decode_string(decoder, url));
    if (type->well_known != PROTO_ORDINARY)
        put(decoder, ",\"value\":");
    TRY(decode_message(decoder, type, value->bytes, true));
    put(decoder, "}");
    return STATUS_OK;
}

static enum status decode_time(struct decoder *decoder, const struct proto_message *message,
                               const struct proto_record *record)
{
    const struct proto_time time = {proto_record_get(record, message->by_number.items[0])->integer,
                                    proto_record_get(record, message->by_number.items[1])->integer};
    put(decoder, "\"");
    if (message->well_known == PROTO_TIMESTAMP ? !proto_write_timestamp(decoder->json, time)
                                               : !proto_write_duration(decoder->json, time))
        return FAIL(decoder->error, STATUS_INVALID, "a %.*s is out of range",
                    SLICE_PRINT(message->symbol.name));
    put(decoder, "\"");
    return STATUS_OK;
}

/* False for a path that would not read back from camel case. */
static bool write_path(struct writer *text, struct slice path)
{
    for (size_t place = 0; place < path.size; place++) {
        uint8_t letter = path.data[place];
        if (proto_is_upper(letter) || letter == ',')
            return false;
        if (letter == '_') {
            place++;
            if (place == path.size || !proto_is_lower(path.data[place]))
                return false;
            letter = proto_to_upper(path.data[place]);
        }
        write_u8(text, letter);
    }
    return true;
}

static enum status decode_field_mask(struct decoder *decoder, const struct proto_record *record)
{
    AUTO(writer_free) struct writer paths = {0};
    bool is_sound = true;
    VECTOR_FOR_EACH (value, &record->values) {
        if (value != record->values.items)
            write_u8(&paths, ',');
        is_sound &= write_path(&paths, value->bytes);
    }
    if (is_sound && write_string(decoder->json, writer_slice(&paths)))
        return STATUS_OK;
    return FAIL(decoder->error, STATUS_INVALID, "a FieldMask has a path that JSON cannot hold");
}

static enum status decode_dynamic(struct decoder *decoder, const struct proto_record *record)
{
    if (record->values.count == 0) {
        put(decoder, "null");
        return STATUS_OK;
    }
    const struct proto_value *value = &VECTOR_LAST(&record->values);
    if (value->field->type == PROTO_DOUBLE && !isfinite(value->real))
        return FAIL(decoder->error, STATUS_INVALID, "a Value has a number that JSON cannot hold");
    return decode_value(decoder, value);
}

static enum status decode_record(struct decoder *decoder, const struct proto_message *message,
                                 const struct proto_record *record, bool is_in_any)
{
    switch (message->well_known) {
    case PROTO_ANY:
        return decode_any(decoder, message, record);
    case PROTO_DURATION:
    case PROTO_TIMESTAMP:
        return decode_time(decoder, message, record);
    case PROTO_FIELD_MASK:
        return decode_field_mask(decoder, record);
    case PROTO_VALUE:
        return decode_dynamic(decoder, record);
    case PROTO_LIST_VALUE:
    case PROTO_STRUCT:
    case PROTO_WRAPPER: {
        const struct proto_field *field = message->fields.items[0];
        const size_t count = proto_record_find(record, field) ? proto_record_run(record, 0) : 0;
        return decode_field(decoder, field, record->values.items, count);
    }
    case PROTO_ORDINARY:
        break;
    }
    put(decoder, is_in_any ? "" : "{");
    TRY(decode_members(decoder, message, record));
    put(decoder, is_in_any ? "" : "}");
    return STATUS_OK;
}

static enum status decode_message(struct decoder *decoder, const struct proto_message *message,
                                  struct slice bytes, bool is_in_any)
{
    if (decoder->depth == MODEL_DEPTH_MAX)
        return FAIL(decoder->error, STATUS_INVALID, "the record nests more than %d deep",
                    MODEL_DEPTH_MAX);
    AUTO(proto_record_free) struct proto_record record = {0};
    TRY(proto_record_read(&record, message, bytes, decoder->effort, decoder->error));
    decoder->depth++;
    TRY(decode_record(decoder, message, &record, is_in_any));
    decoder->depth--;
    return STATUS_OK;
}

enum status proto_message_json(const struct proto_schema *schema,
                               const struct proto_message *message, struct slice bytes,
                               struct effort *effort, struct writer *json, struct error *error)
{
    const size_t start = json->size;
    struct decoder decoder = {schema, effort, json, error, .paid_size = start};
    const enum status status = decode_message(&decoder, message, bytes, false);
    if (status != STATUS_OK)
        json->size = start;
    return status;
}

enum status proto_decode(const struct model *model, struct slice payload, struct effort *effort,
                         struct writer *json, struct error *error)
{
    const struct proto_schema *schema = proto_schema_of(model);
    const struct proto_message *message = proto_read_indexes(schema, &payload);
    if (message == NULL)
        return FAIL(error, STATUS_INVALID, "the record's indexes name no message of the schema");
    return proto_message_json(schema, message, payload, effort, json, error);
}
