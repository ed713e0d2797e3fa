#include "tests/codec/random_message.h"

struct filler {
    struct arena *arena;
    struct random *random;
    int version;
};

static void fill_structure(const struct filler *filler, const struct protocol_type *type,
                           uint8_t *value);

static bool picks_null(const struct filler *filler, const struct protocol_field *field)
{
    return filler->version >= field->nullable_version && random_one_in(filler->random, 4);
}

static struct slice random_slice(const struct filler *filler, const struct protocol_field *field)
{
    if (!field->is_array && picks_null(filler, field))
        return SLICE_NULL;
    struct random *random = filler->random;
    const size_t size = random_below(random, random_one_in(random, 100) ? 3000 : 8);
    const bool is_text = field->kind == PROTOCOL_STRING;
    uint8_t *bytes = arena_allocate(filler->arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(is_text ? random_between(random, 'a', 'z') : (int)random_next(random));
    return slice_make(bytes, size);
}

static void fill_item(const struct filler *filler, const struct protocol_field *field, void *value)
{
    switch (field->kind) {
    case PROTOCOL_BOOL:
        *(bool *)value = random_one_in(filler->random, 2);
        break;
    case PROTOCOL_STRING:
    case PROTOCOL_BYTES:
        *(struct slice *)value = random_slice(filler, field);
        break;
    case PROTOCOL_RECORDS:
        *(struct protocol_records *)value = (struct protocol_records){random_slice(filler, field)};
        break;
    case PROTOCOL_STRUCTURE:
        fill_structure(filler, field->structure, value);
        if (protocol_field_has_presence(field))
            *(int8_t *)value = picks_null(filler, field) ? PROTOCOL_ABSENT : PROTOCOL_PRESENT;
        break;
    case PROTOCOL_FLOAT64:
        *(double *)value = (int32_t)random_next(filler->random) / 4.0;
        break;
    default:
        for (size_t i = 0; i < protocol_item_size(field); i++)
            ((uint8_t *)value)[i] = (uint8_t)random_next(filler->random);
    }
}

static void fill_array(const struct filler *filler, const struct protocol_field *field,
                       struct protocol_array *array)
{
    const size_t item_size = protocol_item_size(field);
    array->is_null = picks_null(filler, field);
    array->count = array->is_null ? 0 : random_below(filler->random, 4);
    array->items = arena_allocate(filler->arena, array->count * item_size);
    for (size_t i = 0; i < array->count; i++)
        fill_item(filler, field, array->items + i * item_size);
}

static void fill_structure(const struct filler *filler, const struct protocol_type *type,
                           uint8_t *value)
{
    protocol_init(type, value);
    for (size_t i = 0; i < type->field_count; i++) {
        const struct protocol_field *field = &type->fields[i];
        if (random_one_in(filler->random, field->tag >= 0 ? 3 : 10))
            continue;
        if (field->is_array)
            fill_array(filler, field, (struct protocol_array *)(value + field->offset));
        else
            fill_item(filler, field, value + field->offset);
    }
}

void *random_message(struct arena *arena, struct random *random, const struct protocol_type *type,
                     int version)
{
    void *value = arena_allocate(arena, type->size);
    fill_structure(&(struct filler){arena, random, version}, type, value);
    return value;
}
