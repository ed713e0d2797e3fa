#include "src/layout/transform.h"

#include "src/base/check.h"
#include "src/base/dates.h"

const char *transform_name(enum partition_transform transform)
{
    static const char *const names[] = {"identity", "year",   "month",    "day",
                                        "hour",     "bucket", "truncate", "void"};
    return names[transform];
}

bool transform_result(enum partition_transform transform, struct column_type source,
                      struct column_type *result)
{
    const enum column_kind kind = source.kind;
    const bool is_primitive = kind <= COLUMN_BINARY;
    const bool is_timestamp = kind == COLUMN_TIMESTAMP || kind == COLUMN_TIMESTAMPTZ;
    *result = (struct column_type){transform == TRANSFORM_DAY ? COLUMN_DATE : COLUMN_INT};
    switch (transform) {
    case TRANSFORM_IDENTITY:
        *result = source;
        return is_primitive;
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY:
        return is_timestamp || kind == COLUMN_DATE;
    case TRANSFORM_HOUR:
        return is_timestamp;
    case TRANSFORM_BUCKET:
        return is_primitive && kind != COLUMN_BOOLEAN && kind != COLUMN_FLOAT &&
               kind != COLUMN_DOUBLE;
    case TRANSFORM_TRUNCATE:
        *result = source;
        return kind == COLUMN_INT || kind == COLUMN_LONG || kind == COLUMN_DECIMAL ||
               kind == COLUMN_STRING || kind == COLUMN_BINARY;
    case TRANSFORM_VOID:
        *result = is_primitive ? source : *result;
        return true;
    }
    UNREACHABLE();
}

static uint32_t scramble(uint32_t word)
{
    return __builtin_rotateleft32(word * 0xcc9e2d51, 15) * 0x1b873593;
}

static uint32_t murmur3(struct slice bytes)
{
    uint32_t hash = 0;
    size_t place = 0;
    for (; place + 4 <= bytes.size; place += 4) {
        hash ^= scramble(load_le32(bytes.data + place));
        hash = 5 * __builtin_rotateleft32(hash, 13) + 0xe6546b64;
    }
    uint32_t tail = 0;
    for (size_t end = bytes.size; end > place; end--)
        tail = tail << 8 | bytes.data[end - 1];
    hash ^= scramble(tail) ^ (uint32_t)bytes.size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

int32_t transform_hash(struct column_type type, struct slice value)
{
    if (type.kind != COLUMN_INT && type.kind != COLUMN_DATE)
        return (int32_t)murmur3(value);
    const int64_t wide = single_integer(value);
    return (int32_t)murmur3(SLICE_OF(wide));
}

/* The first `count` characters of UTF-8. */
static struct slice truncate_text(struct slice text, size_t count)
{
    for (size_t place = 0; place < text.size; place++)
        if ((text.data[place] & 0xC0) != 0x80 && count-- == 0)
            return slice_make(text.data, place);
    return text;
}

static bool store_integer(__int128 value, size_t size, struct value_room *room,
                          struct slice *result)
{
    store_le64(room->bytes, (uint64_t)value);
    *result = slice_make(room->bytes, size);
    return single_integer(*result) == value;
}

static __int128 round_down(__int128 value, int32_t width)
{
    return value - (value % width + width) % width;
}

static bool truncate_value(struct column_type type, int32_t width, struct slice value,
                           struct value_room *room, struct slice *result)
{
    if (type.kind == COLUMN_INT || type.kind == COLUMN_LONG)
        return store_integer(round_down(single_integer(value), width), value.size, room, result);
    if (type.kind == COLUMN_DECIMAL) {
        const __int128 rounded = round_down(decimal_load(value), width);
        *result = decimal_trim(decimal_store(room->bytes, sizeof room->bytes, rounded));
        return rounded > -decimal_limit(type.size);
    }
    *result = type.kind == COLUMN_STRING ? truncate_text(value, (size_t)width)
                                         : slice_make(value.data, MIN(value.size, (size_t)width));
    return true;
}

static int64_t period_of(enum partition_transform transform, struct column_type type, int64_t time)
{
    if (transform == TRANSFORM_HOUR)
        return floor_divide(time, HOUR_MICROSECONDS);
    const int64_t day = type.kind == COLUMN_DATE ? time : floor_divide(time, DAY_MICROSECONDS);
    if (transform == TRANSFORM_DAY)
        return day;
    return floor_divide(month_of_day(day), transform == TRANSFORM_YEAR ? 12 : 1);
}

bool transform_apply(const struct partition_field *field, struct column_type source,
                     struct slice value, struct value_room *room, struct slice *result)
{
    *result = field->transform == TRANSFORM_VOID ? SLICE_NULL : value;
    if (slice_is_null(*result) || field->transform == TRANSFORM_IDENTITY)
        return true;
    if (field->transform == TRANSFORM_TRUNCATE)
        return truncate_value(source, field->width, value, room, result);
    return store_integer(field->transform == TRANSFORM_BUCKET
                             ? (transform_hash(source, value) & INT32_MAX) % field->width
                             : period_of(field->transform, source, single_integer(value)),
                         4, room, result);
}
