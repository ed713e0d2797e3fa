#include "src/parquet/bounds.h"

#include <math.h>

enum {
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
    LAST_CODE_POINT = 0x10FFFF,
};

static bool is_real(enum column_kind kind)
{
    return kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE;
}

static struct slice bytes_of(const struct extreme *extreme)
{
    return slice_make(extreme->bytes, extreme->size);
}

static void keep_bytes(struct extreme *extreme, struct slice value)
{
    memcpy(extreme->bytes, value.data, value.size);
    extreme->size = (uint8_t)value.size;
}

static void add_bytes(struct bounds *bounds, struct slice value)
{
    value.size = MIN(value.size, sizeof bounds->lower.bytes);
    if (!bounds->is_set || slice_compare(value, bytes_of(&bounds->lower)) < 0)
        keep_bytes(&bounds->lower, value);
    if (!bounds->is_set || slice_compare(value, bytes_of(&bounds->upper)) > 0)
        keep_bytes(&bounds->upper, value);
    bounds->is_set = true;
}

static void add_integer(struct bounds *bounds, __int128 value)
{
    if (!bounds->is_set || value < bounds->lower.integer)
        bounds->lower.integer = value;
    if (!bounds->is_set || value > bounds->upper.integer)
        bounds->upper.integer = value;
    bounds->is_set = true;
}

static void add_real(struct bounds *bounds, double value)
{
    if (isnan(value)) {
        bounds->nan_count++;
        return;
    }
    if (!bounds->is_set || value < bounds->lower.real)
        bounds->lower.real = value;
    if (!bounds->is_set || value > bounds->upper.real)
        bounds->upper.real = value;
    bounds->is_set = true;
}

void bounds_add(struct bounds *bounds, enum column_kind kind, const struct datum *value)
{
    if (kind >= COLUMN_STRING)
        add_bytes(bounds, datum_slice(value));
    else if (is_real(kind))
        add_real(bounds, value->real);
    else
        add_integer(bounds,
                    kind == COLUMN_DECIMAL ? decimal_load(datum_slice(value)) : value->integer);
}

static void add_extreme(struct bounds *bounds, enum column_kind kind, const struct extreme *extreme)
{
    if (kind >= COLUMN_STRING)
        add_bytes(bounds, bytes_of(extreme));
    else if (is_real(kind))
        add_real(bounds, extreme->real);
    else
        add_integer(bounds, extreme->integer);
}

void bounds_merge(struct bounds *bounds, enum column_kind kind, const struct bounds *other)
{
    bounds->nan_count += other->nan_count;
    if (!other->is_set)
        return;
    add_extreme(bounds, kind, &other->lower);
    add_extreme(bounds, kind, &other->upper);
}

static size_t character_start(const uint8_t *text, size_t place)
{
    while (place > 0 && (text[place] & 0xC0) == 0x80)
        place--;
    return place;
}

/* Replaces a character with the next one, and gives its size, or 0 for the last of all. */
static size_t raise_character(uint8_t *character, size_t size)
{
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    uint32_t code = character[0] & ~leads[size - 1];
    for (size_t place = 1; place < size; place++)
        code = code << 6 | (character[place] & 0x3F);
    if (code == LAST_CODE_POINT)
        return 0;
    code = code + 1 == FIRST_SURROGATE ? LAST_SURROGATE + 1 : code + 1;
    const size_t extra = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t place = extra; place > 0; place--, code >>= 6)
        character[place] = 0x80 | (code & 0x3F);
    character[0] = (uint8_t)(leads[extra] | code);
    return extra + 1;
}

/* Makes a prefix greater than all that begin with it. Null where nothing is. */
static struct slice raise_prefix(uint8_t *prefix, size_t size, bool is_text)
{
    while (size > 0) {
        const size_t last = is_text ? character_start(prefix, size - 1) : size - 1;
        const size_t raised =
            is_text ? raise_character(prefix + last, size - last) : ++prefix[last] != 0;
        if (raised > 0)
            return slice_make(prefix, last + raised);
        size = last;
    }
    return SLICE_NULL;
}

static struct slice cut(const struct extreme *extreme, enum column_kind kind, bool is_upper,
                        size_t size_max, struct bound_room *room)
{
    memcpy(room->bytes, extreme->bytes, extreme->size);
    if (extreme->size <= size_max)
        return slice_make(room->bytes, extreme->size);
    if (kind == COLUMN_FIXED)
        return SLICE_NULL;
    const bool is_text = kind == COLUMN_STRING;
    const size_t size = is_text ? character_start(room->bytes, size_max) : size_max;
    return is_upper ? raise_prefix(room->bytes, size, is_text) : slice_make(room->bytes, size);
}

struct datum bounds_get(const struct bounds *bounds, enum column_kind kind, bool is_upper,
                        size_t size_max, struct bound_room *room)
{
    const struct extreme *extreme = is_upper ? &bounds->upper : &bounds->lower;
    if (!bounds->is_set)
        return (struct datum){0};
    if (kind >= COLUMN_STRING)
        return datum_bytes(cut(extreme, kind, is_upper, size_max, room));
    if (is_real(kind))
        return datum_real(extreme->real != 0 ? extreme->real : is_upper ? 0.0 : -0.0);
    if (kind != COLUMN_DECIMAL)
        return datum_integer((int64_t)extreme->integer);
    return datum_bytes(
        decimal_trim(decimal_store(room->bytes, DECIMAL_SIZE_MAX, extreme->integer)));
}
