#include "fuzz/script/message.h"

#include "src/base/writer.h"

bool request_from_step(struct slice body, struct arena *arena, struct kafka_message *request)
{
    struct reader reader = reader_make(body);
    const struct protocol_api *api = protocol_api_find(read_u8(&reader));
    if (api == NULL)
        return false;
    *request = (struct kafka_message){api, read_u8(&reader), api->request,
                                      protocol_new(arena, api->request, 1)};
    const struct protocol_memory memory = {arena, arena->used + MIB};
    return protocol_decode(request->type, request->value, request->version,
                           read_bytes(&reader, reader.left), memory, NULL) == STATUS_OK;
}

struct slice request_to_step(const struct kafka_message *request, struct arena *arena)
{
    AUTO(chain_free) struct chain body = {0};
    const uint8_t front[] = {(uint8_t)request->api->key, (uint8_t)request->version};
    chain_append_copy(&body, SLICE_OF(front));
    protocol_encode(request->type, request->value, request->version, &body);
    return arena_copy(arena, chain_flatten(&body));
}

static void walk_fields(const struct protocol_type *type, uint8_t *value,
                        const struct place *parent, int version, place_visitor *visit,
                        void *context)
{
    for (const struct protocol_field *field = type->fields;
         field < type->fields + type->field_count; field++)
        if (protocol_field_exists(field, version))
            place_walk(&(struct place){field, value + field->offset, field->is_array, parent},
                       version, visit, context);
}

void place_walk(const struct place *place, int version, place_visitor *visit, void *context)
{
    const struct protocol_field *field = place->field;
    visit(context, place);
    if (place->is_array) {
        const struct protocol_array *array = place->value;
        for (size_t index = 0; index < array->count; index++)
            place_walk(&(struct place){field, array->items + index * protocol_item_size(field),
                                       false, place->parent},
                       version, visit, context);
    } else if (field->kind == PROTOCOL_STRUCTURE) {
        walk_fields(field->structure, place->value, place, version, visit, context);
    }
}

void message_walk(const struct kafka_message *message, place_visitor *visit, void *context)
{
    walk_fields(message->type, message->value, NULL, message->version, visit, context);
}

bool place_is(const struct place *place, struct slice path)
{
    for (; place != NULL; place = place->parent) {
        const struct slice name = slice_from_string(place->field->name);
        const size_t size = MIN(name.size, path.size);
        if (size == 0 ||
            memcmp(name.data + name.size - size, path.data + path.size - size, size) != 0)
            return false;
        path.size -= size;
        if (path.size == 0)
            return true;
        if (path.data[--path.size] != '.')
            return false;
    }
    return false;
}

int64_t place_integer(const struct place *place)
{
    switch (place->field->kind) {
    case PROTOCOL_INT16:
        return *(const int16_t *)place->value;
    case PROTOCOL_INT32:
        return *(const int32_t *)place->value;
    case PROTOCOL_INT64:
        return *(const int64_t *)place->value;
    default:
        return *(const int8_t *)place->value;
    }
}

void place_set_integer(const struct place *place, int64_t number)
{
    switch (place->field->kind) {
    case PROTOCOL_BOOL:
        *(bool *)place->value = number & 1;
        break;
    case PROTOCOL_INT8:
        *(int8_t *)place->value = (int8_t)number;
        break;
    case PROTOCOL_INT16:
        *(int16_t *)place->value = (int16_t)number;
        break;
    case PROTOCOL_INT32:
        *(int32_t *)place->value = (int32_t)number;
        break;
    default:
        *(int64_t *)place->value = number;
    }
}
