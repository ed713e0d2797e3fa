#include "src/protocol/types.h"

size_t protocol_item_size(const struct protocol_field *field)
{
    static const uint8_t sizes[] = {
        [PROTOCOL_BOOL] = sizeof(bool),
        [PROTOCOL_INT8] = sizeof(int8_t),
        [PROTOCOL_INT16] = sizeof(int16_t),
        [PROTOCOL_INT32] = sizeof(int32_t),
        [PROTOCOL_INT64] = sizeof(int64_t),
        [PROTOCOL_FLOAT64] = sizeof(double),
        [PROTOCOL_UUID] = sizeof(struct uuid),
        [PROTOCOL_STRING] = sizeof(struct slice),
        [PROTOCOL_BYTES] = sizeof(struct slice),
        [PROTOCOL_RECORDS] = sizeof(struct protocol_records),
    };
    return field->kind == PROTOCOL_STRUCTURE ? field->structure->size : sizes[field->kind];
}

void protocol_init(const struct protocol_type *type, void *value)
{
    memcpy(value, type->defaults, type->size);
}

void *protocol_new(struct arena *arena, const struct protocol_type *type, size_t count)
{
    uint8_t *items = arena_allocate(arena, type->size * count);
    for (size_t i = 0; i < count; i++)
        protocol_init(type, items + i * type->size);
    return items;
}
