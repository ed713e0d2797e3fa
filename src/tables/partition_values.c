#include "src/tables/partition_values.h"

#include "src/config/text.h"
#include "src/layout/datum.h"

/* In Iceberg's binary form; 0 where it varies. */
static size_t size_of(struct column_type type)
{
    static const uint8_t sizes[COLUMN_FOREIGN + 1] = {
        [COLUMN_BOOLEAN] = 1,   [COLUMN_INT] = 4,         [COLUMN_LONG] = 8, [COLUMN_FLOAT] = 4,
        [COLUMN_DOUBLE] = 8,    [COLUMN_DATE] = 4,        [COLUMN_TIME] = 8, [COLUMN_UUID] = 16,
        [COLUMN_TIMESTAMP] = 8, [COLUMN_TIMESTAMPTZ] = 8,
    };
    return type.kind == COLUMN_FIXED ? (size_t)type.size : sizes[type.kind];
}

static bool is_integer(enum column_kind kind)
{
    return kind == COLUMN_INT || kind == COLUMN_LONG || kind == COLUMN_DATE ||
           kind == COLUMN_TIME || kind == COLUMN_TIMESTAMP || kind == COLUMN_TIMESTAMPTZ;
}

static bool is_real(enum column_kind kind)
{
    return kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE;
}

static void write_type(struct writer *schema, const struct partition_field *field)
{
#define TIMESTAMP "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\",\"adjust-to-utc\":"
    static const char *const types[COLUMN_FOREIGN + 1] = {
        [COLUMN_BOOLEAN] = "\"boolean\"",
        [COLUMN_INT] = "\"int\"",
        [COLUMN_LONG] = "\"long\"",
        [COLUMN_FLOAT] = "\"float\"",
        [COLUMN_DOUBLE] = "\"double\"",
        [COLUMN_DATE] = "{\"type\":\"int\",\"logicalType\":\"date\"}",
        [COLUMN_TIME] = "{\"type\":\"long\",\"logicalType\":\"time-micros\"}",
        [COLUMN_TIMESTAMP] = (TIMESTAMP "false}"),
        [COLUMN_TIMESTAMPTZ] = (TIMESTAMP "true}"),
        [COLUMN_STRING] = "\"string\"",
        [COLUMN_BINARY] = "\"bytes\"",
    };
    const struct column_type type = field->result;
    if (types[type.kind] != NULL) {
        write_format(schema, "%s", types[type.kind]);
        return;
    }
    write_format(schema, "{\"type\":\"fixed\",\"name\":\"fixed_%u\",\"size\":%zu",
                 (unsigned)field->id,
                 type.kind == COLUMN_DECIMAL ? decimal_size(type.size) : size_of(type));
    if (type.kind == COLUMN_DECIMAL)
        write_format(schema, ",\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d",
                     type.size, type.scale);
    write_format(schema, "%s}", type.kind == COLUMN_UUID ? ",\"logicalType\":\"uuid\"" : "");
}

void partition_write_field(struct writer *schema, const struct partition_field *field)
{
    write_format(schema, "{\"name\":\"");
    /* As Iceberg's library makes a name fit for Avro. */
    for (size_t at = 0; at < field->name.size; at++) {
        const uint8_t letter = field->name.data[at];
        if (letter == '.' || letter == '-' || !text_is_plain_name(slice_make(&letter, 1)))
            write_format(schema, "_x%X", letter);
        else
            write_format(schema, "%s%c", at == 0 && letter <= '9' ? "_" : "", letter);
    }
    write_format(schema, "\",\"type\":[\"null\",");
    write_type(schema, field);
    write_format(schema, "],\"default\":null,\"field-id\":%d}", field->id);
}

static double real_in(struct slice value)
{
    union {
        float narrow;
        double wide;
    } real = {.wide = 0};
    memcpy(&real, value.data, value.size);
    return value.size == 4 ? real.narrow : real.wide;
}

static struct slice put(struct value_room *room, struct slice bytes)
{
    return slice_make(memcpy(room->bytes, bytes.data, bytes.size), bytes.size);
}

bool partition_read_value(struct column_type type, struct encoded encoded, struct value_room *room,
                          struct slice *value)
{
    *value = SLICE_NULL;
    if (encoded.shape == NULL)
        return true;
    if (!is_integer(type.kind)) {
        *value = encoded_bytes(encoded);
        return !slice_is_null(*value);
    }
    const int64_t number = encoded_number(encoded, 0);
    *value = put(room, slice_make(&number, size_of(type)));
    return encoded.shape->kind == SHAPE_NUMBER && single_integer(*value) == number;
}

/* Gives it the one form that it has in the type. */
static bool normalize(struct column_type type, struct value_room *room, struct slice *value)
{
    if (type.kind == COLUMN_LONG && value->size == 4) {
        const int64_t wide = single_integer(*value);
        *value = put(room, SLICE_OF(wide));
    } else if (type.kind == COLUMN_DOUBLE && value->size == 4) {
        const double wide = real_in(*value);
        *value = put(room, SLICE_OF(wide));
    } else if (type.kind == COLUMN_DECIMAL) {
        *value = decimal_trim(*value);
        return value->size > 0 && value->size <= decimal_size(type.size);
    }
    return type.kind == COLUMN_STRING || type.kind == COLUMN_BINARY || value->size == size_of(type);
}

/* Rises with the number, and puts -0 before 0. */
static int64_t rank_of_real(struct slice value)
{
    const double real = real_in(value);
    const int64_t bits = (int64_t)load_le64(&real);
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static bool precedes(enum column_kind kind, struct slice a, struct slice b)
{
    if (is_integer(kind))
        return single_integer(a) < single_integer(b);
    if (is_real(kind))
        return rank_of_real(a) < rank_of_real(b);
    return kind == COLUMN_DECIMAL ? decimal_load(a) < decimal_load(b) : slice_compare(a, b) < 0;
}

static void replace(struct slice *bound, struct slice value)
{
    slice_free(bound);
    *bound = slice_clone(value);
}

static void extend(struct value_range *range, enum column_kind kind, struct slice value)
{
    if (is_real(kind) && __builtin_isnan(real_in(value))) {
        range->has_nan = true;
        return;
    }
    if (slice_is_null(range->lower) || precedes(kind, value, range->lower))
        replace(&range->lower, value);
    if (slice_is_null(range->upper) || precedes(kind, range->upper, value))
        replace(&range->upper, value);
}

void value_range_free(struct value_range *range)
{
    slice_free(&range->lower);
    slice_free(&range->upper);
}

bool partition_write_value(struct writer *record, struct column_type type, struct slice value,
                           struct value_range *range)
{
    struct value_room room;
    if (!write_presence(record, !slice_is_null(value))) {
        range->has_null = true;
        return true;
    }
    if (!normalize(type, &room, &value))
        return false;
    extend(range, type.kind, value);
    if (type.kind == COLUMN_DECIMAL)
        value = decimal_store(room.bytes, decimal_size(type.size), decimal_load(value));
    if (is_integer(type.kind))
        write_zigzag(record, single_integer(value));
    else if (type.kind == COLUMN_STRING || type.kind == COLUMN_BINARY)
        write_zigzag_sized(record, value);
    else
        write_bytes(record, value);
    return true;
}
