#include <math.h>

#include "src/base/base64.h"
#include "src/model/json_tree.h"
#include "src/protobuf/json_mapping.h"
#include "src/protobuf/literal.h"
#include "src/protobuf/names.h"
#include "src/protobuf/record.h"
#include "src/protobuf/times.h"
#include "src/protobuf/wire.h"

/* Below it, a double holds every integer. */
#define EXACT_LIMIT 9007199254740992.0

struct encoder {
    const struct proto_schema *schema;
    struct effort *effort;
    struct writer *bytes;
    struct error *error;
    struct writer scratch; /* the bytes of the value at hand */
    unsigned depth;
};

static enum status refuse(struct encoder *encoder, const struct proto_field *field,
                          const char *wanted)
{
    return FAIL(encoder->error, STATUS_INVALID, "the field '%.*s' of '%.*s' needs %s",
                SLICE_PRINT(field->symbol.name), SLICE_PRINT(field->symbol.parent->full_name),
                wanted);
}

static enum status refuse_message(struct encoder *encoder, const struct proto_message *message,
                                  const char *wanted)
{
    return FAIL(encoder->error, STATUS_INVALID, "a '%.*s' needs %s",
                SLICE_PRINT(message->symbol.full_name), wanted);
}

static bool set_integer(struct proto_value *value, bool is_negative, uint64_t magnitude)
{
    value->natural = is_negative ? 0 - magnitude : magnitude;
    return proto_type_holds(value->field->type, is_negative, magnitude);
}

static bool set_whole(struct proto_value *value, double real)
{
    const double size = real < 0 ? -real : real;
    return size < EXACT_LIMIT && (double)(uint64_t)size == size &&
           set_integer(value, real < 0, (uint64_t)size);
}

static bool read_integer(struct slice text, struct proto_value *value)
{
    const bool is_negative = slice_has_prefix(text, SLICE_LITERAL("-"));
    bool is_plain = text.size > is_negative;
    uint64_t magnitude = 0;
    for (size_t place = is_negative; is_plain && place < text.size; place++)
        is_plain = proto_is_digit(text.data[place]) &&
                   !__builtin_mul_overflow(magnitude, 10, &magnitude) &&
                   !__builtin_add_overflow(magnitude, text.data[place] - '0', &magnitude);
    if (is_plain)
        return set_integer(value, is_negative, magnitude);
    double real;
    return proto_read_real(text, &real) && set_whole(value, real);
}

static bool read_real(const struct json_node *json, struct proto_value *value)
{
    const struct slice text = json->text;
    if (slice_equal_string(text, "NaN")) {
        value->real = NAN;
        return true;
    }
    if (slice_equal_string(text, "Infinity") || slice_equal_string(text, "-Infinity")) {
        value->real = text.data[0] == '-' ? -INFINITY : INFINITY;
        return true;
    }
    if (!proto_read_real(text, &value->real))
        return false;
    if (value->field->type == PROTO_FLOAT)
        value->real = (float)value->real;
    return isfinite(value->real);
}

static bool read_constant(const struct json_node *json, struct proto_value *value)
{
    const struct proto_enum *enumeration = value->field->enumeration;
    const struct proto_constant *constant =
        proto_constant_named(enumeration, json_tree_string(json));
    if (constant != NULL) {
        value->integer = constant->number;
        return true;
    }
    if (json->kind == NODE_NULL)
        return proto_is_null_value(value->field);
    return read_integer(json->text, value) &&
           (!enumeration->is_closed || proto_find_constant(enumeration, (int32_t)value->integer));
}

/* In either alphabet, with or without padding. */
static bool read_base64(struct slice text, struct writer *bytes)
{
    AUTO(writer_free) struct writer plain = {0};
    for (int padding = 0; padding < 2 && text.size > 0 && text.data[text.size - 1] == '=';
         padding++)
        text.size--;
    for (size_t place = 0; place < text.size; place++) {
        const uint8_t letter = text.data[place];
        write_u8(&plain, letter == '+' ? '-' : letter == '/' ? '_' : letter);
    }
    bytes->size = 0;
    return base64url_read(writer_slice(&plain), bytes);
}

static enum status read_scalar(struct encoder *encoder, const struct json_node *json,
                               struct proto_value *value)
{
    const struct proto_field *field = value->field;
    TRY(proto_spend(encoder->effort, 1 + json_tree_string(json).size / 64, encoder->error));
    switch (field->type) {
    case PROTO_STRING:
        value->bytes = json_tree_string(json);
        return json->kind == NODE_STRING ? STATUS_OK : refuse(encoder, field, "a string");
    case PROTO_BYTES:
        if (json->kind != NODE_STRING || !read_base64(json_tree_string(json), &encoder->scratch))
            return refuse(encoder, field, "a string in base64");
        value->bytes = writer_slice(&encoder->scratch);
        return STATUS_OK;
    case PROTO_BOOL:
        value->natural = json->kind == NODE_TRUE;
        return value->natural || json->kind == NODE_FALSE ? STATUS_OK
                                                          : refuse(encoder, field, "true or false");
    case PROTO_FLOAT:
    case PROTO_DOUBLE:
        return read_real(json, value) ? STATUS_OK : refuse(encoder, field, "a number in its range");
    case PROTO_ENUM:
        return read_constant(json, value) ? STATUS_OK
                                          : refuse(encoder, field, "a constant of its enum");
    default:
        return read_integer(json->text, value) ? STATUS_OK
                                               : refuse(encoder, field, "an integer in its range");
    }
}

static void write_unless_implied(struct encoder *encoder, const struct proto_value *value)
{
    const struct proto_field *field = value->field;
    const bool is_in_entry = field->symbol.kind == KIND_FIELD &&
                             ((const struct proto_message *)field->symbol.parent)->is_map_entry;
    if (field->has_presence || field->label == PROTO_REPEATED || is_in_entry ||
        value->natural != 0 || value->bytes.size > 0)
        proto_wire_write(encoder->bytes, value);
}

static enum status encode_message(struct encoder *encoder, const struct proto_message *message,
                                  const struct json_node *json, bool is_in_any);

static enum status encode_value(struct encoder *encoder, const struct proto_field *field,
                                const struct json_node *json)
{
    if (field->message == NULL) {
        struct proto_value value = {.field = field};
        TRY(read_scalar(encoder, json, &value));
        write_unless_implied(encoder, &value);
        return STATUS_OK;
    }
    if (field->message->well_known == PROTO_ORDINARY && json->kind != NODE_OBJECT)
        return refuse(encoder, field, "an object");
    const size_t start = proto_wire_open_field(encoder->bytes, field);
    TRY(encode_message(encoder, field->message, json, false));
    proto_wire_close_field(encoder->bytes, field, start);
    return STATUS_OK;
}

static bool read_key(struct slice text, struct proto_value *key)
{
    if (key->field->type == PROTO_STRING) {
        key->bytes = text;
        return true;
    }
    if (key->field->type != PROTO_BOOL)
        return read_integer(text, key);
    key->natural = slice_equal_string(text, "true");
    return key->natural || slice_equal_string(text, "false");
}

static enum status encode_map(struct encoder *encoder, const struct proto_field *field,
                              const struct json_node *json)
{
    if (json->kind != NODE_OBJECT)
        return refuse(encoder, field, "an object");
    VECTOR_FOR_EACH (item, json) {
        struct proto_value key = {.field = field->message->fields.items[0]};
        if (!read_key(item->key, &key))
            return refuse(encoder, field, "keys of its key type");
        const size_t start = proto_wire_open(encoder->bytes, field->number);
        proto_wire_write(encoder->bytes, &key);
        TRY(encode_value(encoder, field->message->fields.items[1], item));
        proto_wire_close(encoder->bytes, start);
    }
    return STATUS_OK;
}

static enum status encode_packed(struct encoder *encoder, const struct proto_field *field,
                                 const struct json_node *json)
{
    const size_t start = proto_wire_open(encoder->bytes, field->number);
    VECTOR_FOR_EACH (item, json) {
        struct proto_value value = {.field = field};
        TRY(read_scalar(encoder, item, &value));
        proto_wire_write_bare(encoder->bytes, &value);
    }
    proto_wire_close(encoder->bytes, start);
    return STATUS_OK;
}

static enum status encode_field(struct encoder *encoder, const struct proto_field *field,
                                const struct json_node *json)
{
    if (field->is_map)
        return encode_map(encoder, field, json);
    if (field->label != PROTO_REPEATED)
        return encode_value(encoder, field, json);
    if (json->kind != NODE_ARRAY)
        return refuse(encoder, field, "an array");
    if (field->is_packed && json->count > 0)
        return encode_packed(encoder, field, json);
    VECTOR_FOR_EACH (item, json)
        TRY(encode_value(encoder, field, item));
    return STATUS_OK;
}

static const struct proto_field *find_member(const struct encoder *encoder,
                                             const struct proto_message *message, struct slice name)
{
    if (name.size > 2 && name.data[0] == '[' && name.data[name.size - 1] == ']') {
        const struct proto_symbol *found =
            proto_descend(&encoder->schema->root, slice_make(name.data + 1, name.size - 2));
        const struct proto_field *field = (const struct proto_field *)found;
        return found && found->kind == KIND_EXTENSION && field->extendee == message ? field : NULL;
    }
    const struct proto_field *by_json_name = proto_index_get(&message->json_names, name);
    if (by_json_name != NULL && !message->has_json_conflict)
        return by_json_name;
    const struct proto_symbol *found = proto_index_get(&message->symbol.members, name);
    return found && found->kind == KIND_FIELD ? (const struct proto_field *)found : by_json_name;
}

/* Null leaves a field out, unless it is a value of the field's type. */
static bool is_left_out(const struct proto_field *field, const struct json_node *json)
{
    const bool holds_null = proto_is_null_value(field) ||
                            (field->message != NULL && field->message->well_known == PROTO_VALUE);
    return json->kind == NODE_NULL && (field->label == PROTO_REPEATED || !holds_null);
}

struct member {
    const struct proto_field *field;
    const struct json_node *json;
};

static int compare_members(const void *first, const void *second)
{
    return (*(const struct member *const *)first)->field->number -
           (*(const struct member *const *)second)->field->number;
}

static enum status check_required(struct encoder *encoder, const struct proto_message *message,
                                  const struct proto_index *taken)
{
    if (message->required_count == 0)
        return STATUS_OK;
    TRY(proto_spend(encoder->effort, message->fields.count / 8, encoder->error));
    PROTO_FOR_EACH (field, &message->fields) {
        if (field->label == PROTO_REQUIRED && !proto_index_get(taken, SLICE_OF(field->number)))
            return refuse(encoder, field, "a value, since it is required");
    }
    return STATUS_OK;
}

/* By number, so that equal records, as keys, are equal bytes. */
static enum status encode_members(struct encoder *encoder, const struct proto_message *message,
                                  const struct json_node *json, bool is_in_any)
{
    if (json->kind != NODE_OBJECT)
        return refuse_message(encoder, message, "an object");
    AUTO(arena_free) struct arena arena = {0};
    PROTO_LIST(struct member) members = {0};
    struct proto_index taken = {0};
    VECTOR_FOR_EACH (item, json) {
        TRY(proto_spend(encoder->effort, 1, encoder->error));
        if (is_in_any && slice_equal_string(item->key, "@type"))
            continue;
        const struct proto_field *field = find_member(encoder, message, item->key);
        if (field == NULL)
            return FAIL(encoder->error, STATUS_INVALID, "'%.*s' has no field '%.*s'",
                        SLICE_PRINT(message->symbol.full_name), SLICE_PRINT(item->key));
        if (is_left_out(field, item))
            continue;
        struct member *member = ARENA_NEW(&arena, struct member);
        *member = (struct member){field, item};
        const int32_t *key = field->oneof != NULL ? &field->oneof->lowest_number : &field->number;
        if (proto_index_add(&taken, &arena, SLICE_OF(*key), member) != NULL)
            return refuse(encoder, field, "to be set only once, and alone in its oneof");
        PROTO_PUSH(&arena, &members, member);
    }
    TRY(check_required(encoder, message, &taken));
    PROTO_SORT(&members, compare_members);
    PROTO_FOR_EACH (member, &members)
        TRY(encode_field(encoder, member->field, member->json));
    return STATUS_OK;
}

static enum status encode_any(struct encoder *encoder, const struct proto_message *message,
                              const struct json_node *json)
{
    if (json->kind == NODE_OBJECT && json->count == 0)
        return STATUS_OK;
    const struct json_node *url = json_tree_get(json, "@type");
    const struct proto_message *type =
        proto_find_message(encoder->schema, proto_url_type(json_tree_string(url)));
    if (type == NULL)
        return refuse_message(encoder, message, "an \"@type\" whose URL ends in a known message");
    const bool has_own_form = type->well_known != PROTO_ORDINARY;
    const struct json_node *content = has_own_form ? json_tree_get(json, "value") : json;
    if (has_own_form && (content == NULL || json->count != 2))
        return refuse_message(encoder, message, "just \"@type\" and \"value\" for this type");
    TRY(encode_value(encoder, message->by_number.items[0], url));
    const size_t before = encoder->bytes->size;
    const size_t start = proto_wire_open(encoder->bytes, 2);
    TRY(encode_message(encoder, type, content, true));
    if (encoder->bytes->size == start)
        encoder->bytes->size = before;
    else
        proto_wire_close(encoder->bytes, start);
    return STATUS_OK;
}

static enum status encode_time(struct encoder *encoder, const struct proto_message *message,
                               const struct json_node *json)
{
    struct proto_time time;
    if (message->well_known == PROTO_TIMESTAMP) {
        if (!proto_read_timestamp(json_tree_string(json), &time))
            return refuse_message(encoder, message, "a time such as \"2001-02-03T04:05:06Z\"");
    } else if (!proto_read_duration(json_tree_string(json), &time)) {
        return refuse_message(encoder, message, "seconds such as \"1.5s\"");
    }
    write_unless_implied(encoder, &(struct proto_value){.field = message->by_number.items[0],
                                                        .integer = time.seconds});
    write_unless_implied(encoder, &(struct proto_value){.field = message->by_number.items[1],
                                                        .integer = time.nanoseconds});
    return STATUS_OK;
}

static enum status encode_field_mask(struct encoder *encoder, const struct proto_message *message,
                                     const struct json_node *json)
{
    struct slice rest = json_tree_string(json);
    if (slice_is_null(rest) || memchr(rest.data, '_', rest.size) != NULL)
        return refuse_message(encoder, message, "a string of paths in camel case");
    for (rest = rest.size > 0 ? rest : SLICE_NULL; !slice_is_null(rest);) {
        const struct slice path = proto_split(&rest, ',');
        TRY(proto_spend(encoder->effort, 1 + path.size / 64, encoder->error));
        const size_t start = proto_wire_open(encoder->bytes, 1);
        for (size_t place = 0; place < path.size; place++) {
            if (proto_is_upper(path.data[place]))
                write_u8(encoder->bytes, '_');
            write_u8(encoder->bytes, proto_to_lower(path.data[place]));
        }
        proto_wire_close(encoder->bytes, start);
    }
    return STATUS_OK;
}

static enum status encode_record(struct encoder *encoder, const struct proto_message *message,
                                 const struct json_node *json, bool is_in_any)
{
    static const int32_t value_numbers[] = {
        [NODE_NULL] = 1,  [NODE_NUMBER] = 2, [NODE_STRING] = 3, [NODE_TRUE] = 4,
        [NODE_FALSE] = 4, [NODE_OBJECT] = 5, [NODE_ARRAY] = 6,
    };
    switch (message->well_known) {
    case PROTO_ANY:
        return encode_any(encoder, message, json);
    case PROTO_DURATION:
    case PROTO_TIMESTAMP:
        return encode_time(encoder, message, json);
    case PROTO_FIELD_MASK:
        return encode_field_mask(encoder, message, json);
    case PROTO_VALUE:
        return encode_value(encoder, proto_find_field(message, value_numbers[json->kind]), json);
    case PROTO_LIST_VALUE:
    case PROTO_STRUCT:
    case PROTO_WRAPPER:
        return encode_field(encoder, message->fields.items[0], json);
    case PROTO_ORDINARY:
        break;
    }
    return encode_members(encoder, message, json, is_in_any);
}

static enum status encode_message(struct encoder *encoder, const struct proto_message *message,
                                  const struct json_node *json, bool is_in_any)
{
    if (encoder->depth == MODEL_DEPTH_MAX)
        return FAIL(encoder->error, STATUS_INVALID, "the record nests more than %d deep",
                    MODEL_DEPTH_MAX);
    TRY(proto_spend(encoder->effort, 1, encoder->error));
    encoder->depth++;
    TRY(encode_record(encoder, message, json, is_in_any));
    encoder->depth--;
    return STATUS_OK;
}

static enum status encode_text(struct encoder *encoder, const struct proto_message *message,
                               struct slice text)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct json_node *json;
    /* Each message is an object, and may be within an array or a map. */
    TRY(json_tree_parse(text, 2 * MODEL_DEPTH_MAX + 1, &arena, encoder->effort, &json,
                        encoder->error));
    return encode_message(encoder, message, json, false);
}

enum status proto_encode(const struct model *model, struct slice message_name, struct slice json,
                         struct effort *effort, struct writer *payload, struct error *error)
{
    struct encoder encoder = {proto_schema_of(model), effort, payload, error};
    const struct proto_message *message = slice_is_null(message_name)
                                              ? proto_first_message(encoder.schema)
                                              : proto_find_message(encoder.schema, message_name);
    const size_t start = payload->size;
    if (message == NULL && slice_is_null(message_name))
        return FAIL(error, STATUS_INVALID, "the schema declares no message");
    if (message == NULL || message->is_map_entry ||
        !proto_write_indexes(encoder.schema, message, payload))
        return FAIL(error, STATUS_INVALID, "the schema itself declares no message '%.*s'",
                    SLICE_PRINT(message_name));
    const enum status status = encode_text(&encoder, message, json);
    writer_free(&encoder.scratch);
    if (status != STATUS_OK)
        payload->size = start;
    return status;
}
