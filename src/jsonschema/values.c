/* JSON values as JSON Schema sees them. */
#include <stdio.h>
#include <stdlib.h>

#include "src/jsonschema/internal.h"

enum {
    /* A longer number is cut here, exponent and all, since it would cost unbounded time. */
    NUMBER_SIZE_MAX = 512
};

long double number_of(const struct json_node *number)
{
    char digits[NUMBER_SIZE_MAX + 1] = "";
    memcpy(digits, number->text.data, MIN(number->text.size, NUMBER_SIZE_MAX));
    return strtold(digits, NULL);
}

static long double magnitude(long double number)
{
    return number < 0 ? -number : number;
}

static bool is_whole(long double number, long double tolerance)
{
    const long double size = magnitude(number);
    return !(size < 0x1p63L) ||
           magnitude(size - (long double)(uint64_t)(size + 0.5L)) <= size * tolerance;
}

enum json_type type_of(const struct json_node *value)
{
    static const enum json_type types[] = {
        [NODE_NULL] = TYPE_OF_NULL,     [NODE_FALSE] = TYPE_OF_BOOLEAN,
        [NODE_TRUE] = TYPE_OF_BOOLEAN,  [NODE_NUMBER] = TYPE_OF_FRACTION,
        [NODE_STRING] = TYPE_OF_STRING, [NODE_ARRAY] = TYPE_OF_ARRAY,
        [NODE_OBJECT] = TYPE_OF_OBJECT,
    };
    return value->kind == NODE_NUMBER && is_whole(number_of(value), 0) ? TYPE_OF_INTEGER
                                                                       : types[value->kind];
}

struct types_text types_format(unsigned types)
{
    static const char *const names[] = {"null",     "a boolean", "an integer", "a fraction",
                                        "a string", "an array",  "an object"};
    struct types_text result = {"nothing"};
    size_t size = 0;
    for (size_t bit = 0; bit < ARRAY_COUNT(names); bit++)
        if (types >> bit & 1)
            size += (size_t)snprintf(result.text + size, sizeof result.text - size, "%s%s",
                                     size > 0 ? " or " : "", names[bit]);
    return result;
}

/* Decimal fractions are not exact in binary, and integers are. */
bool is_multiple(long double number, long double divisor)
{
    if (is_whole(number, 0) && is_whole(divisor, 0) && magnitude(number) < 0x1p63L &&
        divisor < 0x1p63L)
        return (int64_t)number % (int64_t)divisor == 0;
    return is_whole(number / divisor, 0x1p-60L);
}

bool values_equal(struct inquiry *inquiry, const struct json_node *a, const struct json_node *b)
{
    if (!inquiry_spend(inquiry, 1 + MIN(a->text.size, b->text.size) / 16) || a->kind != b->kind ||
        a->count != b->count)
        return false;
    if (a->kind == NODE_NUMBER)
        return number_of(a) == number_of(b);
    for (size_t index = 0; index < a->count; index++) {
        const bool is_object = a->kind == NODE_OBJECT;
        const struct json_node *first = is_object ? a->sorted[index] : &a->items[index];
        const struct json_node *second = is_object ? b->sorted[index] : &b->items[index];
        if ((is_object && !slice_equal(first->key, second->key)) ||
            !values_equal(inquiry, first, second))
            return false;
    }
    return a->kind != NODE_STRING || slice_equal(a->text, b->text);
}

void pointer_append(struct writer *pointer, struct slice step)
{
    write_u8(pointer, '/');
    for (size_t place = 0; place < step.size; place++) {
        if (step.data[place] == '~' || step.data[place] == '/')
            write_bytes(pointer,
                        step.data[place] == '~' ? SLICE_LITERAL("~0") : SLICE_LITERAL("~1"));
        else
            write_u8(pointer, step.data[place]);
    }
}

const struct named_shape *named_shapes_find(const struct named_shapes *shapes, struct slice name)
{
    const size_t index = VECTOR_COUNT_WHILE(shapes, item, slice_compare(item->name, name) < 0);
    return index < shapes->count && slice_equal(shapes->items[index].name, name)
               ? &shapes->items[index]
               : NULL;
}

const struct shape any_shape = {
    .types = TYPES_OF_ALL,
    .length = {0, UINT32_MAX},
    .item_count = {0, UINT32_MAX},
    .contained_count = {1, UINT32_MAX},
    .property_count = {0, UINT32_MAX},
};
