/* Kafka's requests and responses as JSON, by the codec's tables. */
#include <inttypes.h>

#include "src/base/base64.h"
#include "src/config/text.h"
#include "src/console/internal.h"

/* None of them waits for long or carries records, and their requests have only the kinds of field
 * that read_item knows. */
static const struct {
    enum api_key key;
    int16_t version;
} offered[] = {
    {API_METADATA, 12},
    {API_LIST_OFFSETS, 7},
    {API_DESCRIBE_LOG_DIRS, 4},
    {API_CREATE_TOPICS, 7},
    {API_DELETE_TOPICS, 5},
    {API_DESCRIBE_CONFIGS, 4},
    {API_INCREMENTAL_ALTER_CONFIGS, 1},
    {API_LIST_GROUPS, 5},
    {API_DESCRIBE_GROUPS, 5},
    {API_CONSUMER_GROUP_DESCRIBE, 0},
    {API_SHARE_GROUP_DESCRIBE, 1},
    {API_OFFSET_FETCH, 8},
    {API_DESCRIBE_SHARE_GROUP_OFFSETS, 1},
    {API_DESCRIBE_ACLS, 3},
    {API_CREATE_ACLS, 3},
    {API_DELETE_ACLS, 3},
};

struct translation {
    struct console_call *call;
    int16_t version;
};

static bool read_structure(const struct translation *translation, const struct protocol_type *type,
                           json_t *object, uint8_t *value);

static bool read_integer(const json_t *given, size_t size, uint8_t *item)
{
    const int64_t number = json_integer_value(given);
    const int64_t most = INT64_MAX >> (64 - 8 * size);
    /* The machine is little-endian. */
    memcpy(item, &number, size);
    return json_is_integer(given) && number <= most && number >= -most - 1;
}

static bool read_item(const struct translation *translation, const struct protocol_field *field,
                      json_t *given, uint8_t *item)
{
    if (field->kind == PROTOCOL_BOOL) {
        *item = json_is_true(given);
        return json_is_boolean(given);
    }
    if (field->kind == PROTOCOL_STRING) {
        const struct slice text = json_slice(given);
        memcpy(item, &text, sizeof text);
        return json_is_string(given) ? text.size <= INT16_MAX : json_is_null(given);
    }
    if (field->kind == PROTOCOL_STRUCTURE)
        return read_structure(translation, field->structure, given, item);
    return field->kind <= PROTOCOL_INT64 && read_integer(given, protocol_item_size(field), item);
}

static bool read_array(const struct translation *translation, const struct protocol_field *field,
                       json_t *given, struct protocol_array *array)
{
    struct arena *arena = translation->call->arena;
    const size_t size = protocol_item_size(field);
    array->is_null = json_is_null(given);
    array->count = json_array_size(given);
    array->items = field->structure != NULL ? protocol_new(arena, field->structure, array->count)
                                            : arena_allocate(arena, size * array->count);
    for (size_t number = 0; number < array->count; number++)
        if (!read_item(translation, field, json_array_get(given, number),
                       array->items + number * size))
            return false;
    return array->is_null || json_is_array(given);
}

static bool read_structure(const struct translation *translation, const struct protocol_type *type,
                           json_t *object, uint8_t *value)
{
    struct error *error = &translation->call->error;
    size_t known_count = 0;
    for (const struct protocol_field *field = type->fields;
         field < type->fields + type->field_count; field++) {
        json_t *given = json_object_get(object, field->name);
        if (given == NULL || !protocol_field_exists(field, translation->version))
            continue;
        known_count++;
        uint8_t *member = value + field->offset;
        if (field->is_array ? read_array(translation, field, given, (struct protocol_array *)member)
                            : read_item(translation, field, given, member))
            continue;
        if (error->message[0] == '\0')
            error_set(error, "\"%s\" has the wrong type or size.", field->name);
        return false;
    }
    return json_is_object(object) && (known_count == json_object_size(object) ||
                                      FAIL(error, false, "A member of %s is unknown.", type->name));
}

static void write_structure(const struct translation *translation, const struct protocol_type *type,
                            const uint8_t *value);

static int64_t load_integer(const uint8_t *item, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, item, size);
    return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

static void write_item(const struct translation *translation, const struct protocol_field *field,
                       const uint8_t *item)
{
    struct writer *reply = translation->call->reply;
    if (field->kind == PROTOCOL_BOOL) {
        write_format(reply, "%s", *item ? "true" : "false");
    } else if (field->kind <= PROTOCOL_INT64) {
        write_format(reply, "%" PRId64, load_integer(item, protocol_item_size(field)));
    } else if (field->kind == PROTOCOL_UUID) {
        write_format(reply, "\"%s\"", uuid_format(*(const struct uuid *)item).text);
    } else if (field->kind == PROTOCOL_STRING) {
        json_write(reply, json_text(*(const struct slice *)item), 0);
    } else if (field->kind == PROTOCOL_BYTES) {
        write_u8(reply, '"');
        base64_write(reply, *(const struct slice *)item);
        write_u8(reply, '"');
    } else {
        CHECK(field->kind == PROTOCOL_STRUCTURE);
        write_structure(translation, field->structure, item);
    }
}

static void write_array(const struct translation *translation, const struct protocol_field *field,
                        const struct protocol_array *array)
{
    struct writer *reply = translation->call->reply;
    write_u8(reply, '[');
    for (size_t number = 0; number < array->count; number++) {
        if (number > 0)
            write_u8(reply, ',');
        write_item(translation, field, array->items + number * protocol_item_size(field));
    }
    write_u8(reply, ']');
}

static void write_error(struct writer *reply, int code)
{
    write_format(reply, ",\"error\":\"%s\",\"is_retriable\":%s", kafka_error_name(code),
                 kafka_error_is_retriable(code) ? "true" : "false");
}

/* An error_code that is not 0 also gets "error", its name, and "is_retriable". */
static void write_structure(const struct translation *translation, const struct protocol_type *type,
                            const uint8_t *value)
{
    struct writer *reply = translation->call->reply;
    const char *comma = "";
    write_u8(reply, '{');
    for (const struct protocol_field *field = type->fields;
         field < type->fields + type->field_count; field++) {
        const uint8_t *member = value + field->offset;
        if (!protocol_field_exists(field, translation->version))
            continue;
        write_format(reply, "%s\"%s\":", comma, field->name);
        comma = ",";
        if (field->is_array)
            write_array(translation, field, (const struct protocol_array *)member);
        else
            write_item(translation, field, member);
        if (strcmp(field->name, "error_code") == 0 && load_integer(member, 2) != KAFKA_NONE)
            write_error(reply, (int)load_integer(member, 2));
    }
    write_u8(reply, '}');
    fiber_yield_if_due(translation->call->fiber);
}

static int ask(const struct translation *translation, const struct protocol_api *api, int32_t node,
               json_t *given)
{
    struct console_call *call = translation->call;
    uint8_t *request = protocol_new(call->arena, api->request, 1);
    uint8_t *response = protocol_new(call->arena, api->response, 1);
    if (!read_structure(translation, api->request, given, request))
        return 400;
    const struct relay_caller caller = console_caller(call);
    if (relay_ask(&(struct relay){call->fiber, call->cluster, &caller, call->arena}, node, api->key,
                  translation->version, request, response) != KAFKA_NONE)
        return FAIL(&call->error, 503, "Node %d has not answered.", node);
    write_structure(translation, api->response, response);
    return 200;
}

int console_ask_kafka(struct console_call *call, struct slice name, int32_t node, json_t *request)
{
    for (size_t number = 0; number < ARRAY_COUNT(offered); number++) {
        const struct protocol_api *api = protocol_api_find(offered[number].key);
        if (slice_equal_string(name, api->name))
            return ask(&(struct translation){call, offered[number].version}, api, node, request);
    }
    return FAIL(&call->error, 404, "The console offers no API '%s'.", text_excerpt(name).text);
}
