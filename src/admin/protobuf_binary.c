#include "src/admin/protobuf.h"
#include "src/base/check.h"
#include "src/base/reader.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED_64 = 1,
    WIRE_SIZED = 2,
    WIRE_FIXED_32 = 5,
};

enum {
    WIRE_TYPE_BITS = 3,
    TIME_SECONDS = 1,
    TIME_NANOSECONDS = 2,
};

static const struct field mask_message[] = {{1, "paths", FIELD_STRING, .is_repeated = true}, {0}};

static const struct field time_message[] = {
    {TIME_SECONDS, "seconds", FIELD_INT64}, {TIME_NANOSECONDS, "nanos", FIELD_INT32}, {0}};

struct wire_value {
    enum wire_type type;
    uint64_t number;
    struct slice bytes;
};

static enum wire_type wire_type_of(const struct field *field)
{
    return field->type == FIELD_BOOLEAN || field->type == FIELD_ENUM ||
                   field->type == FIELD_INT32 || field->type == FIELD_INT64
               ? WIRE_VARINT
               : WIRE_SIZED;
}

static struct wire_value read_wire_value(struct reader *reader, enum wire_type type)
{
    struct wire_value value = {type};
    if (type == WIRE_VARINT)
        value.number = read_varint(reader);
    else if (type == WIRE_SIZED)
        value.bytes = read_sized(reader);
    else if (type == WIRE_FIXED_64 || type == WIRE_FIXED_32)
        value.bytes = read_bytes(reader, type == WIRE_FIXED_64 ? 8 : 4);
    else
        reader_fail(reader);
    return value;
}

/* Takes the item, and gives it. */
static json_t *store(json_t *value, const struct field *field, json_t *item)
{
    if (!field->is_repeated) {
        json_object_set_new(value, field->name, item);
        return item;
    }
    if (json_object_get(value, field->name) == NULL)
        json_object_set_new(value, field->name, json_array());
    json_array_append_new(json_object_get(value, field->name), item);
    return item;
}

// NOLINTBEGIN(misc-no-recursion): as deep as the tables are
static enum status read_mask(const struct field *field, struct slice bytes, json_t *value,
                             struct error *error)
{
    json_t *mask = json_pack("{s[]}", "paths");
    const enum status status = protobuf_read_binary(mask_message, bytes, mask, error);
    json_object_set(value, field->name, json_object_get(mask, "paths"));
    json_decref(mask);
    return status;
}

static enum status read_time(const struct field *field, struct slice bytes, json_t *value,
                             struct error *error)
{
    json_t *parts = json_object();
    const enum status status = protobuf_read_binary(time_message, bytes, parts, error);
    const int64_t seconds = json_integer_value(json_object_get(parts, "seconds"));
    const int64_t nanoseconds = json_integer_value(json_object_get(parts, "nanos"));
    json_decref(parts);
    TRY(status);
    if (seconds < 0 || seconds > UINT32_MAX || nanoseconds < 0 || nanoseconds >= SECOND)
        return FAIL(error, STATUS_INVALID, "%s is out of range", field->name);
    store(value, field, json_integer(1000 * seconds + nanoseconds / MILLISECOND));
    return STATUS_OK;
}

static enum status read_choice(const struct field *field, uint64_t given, json_t *value,
                               struct error *error)
{
    for (uint64_t number = 0; number <= given; number++)
        if (field->names[number] == NULL)
            return FAIL(error, STATUS_INVALID, "%s has an unknown value", field->name);
    store(value, field, json_integer((json_int_t)given));
    return STATUS_OK;
}

static enum status read_field(const struct field *field, struct wire_value wire, json_t *value,
                              struct error *error)
{
    if (wire.type != wire_type_of(field))
        return FAIL(error, STATUS_INVALID, "%s has the wrong wire type", field->name);
    switch (field->type) {
    case FIELD_STRING: {
        json_t *text = json_stringn((const char *)wire.bytes.data, wire.bytes.size);
        if (text == NULL)
            return FAIL(error, STATUS_INVALID, "%s is not UTF-8", field->name);
        store(value, field, text);
        return STATUS_OK;
    }
    case FIELD_BOOLEAN:
        store(value, field, json_boolean(wire.number != 0));
        return STATUS_OK;
    case FIELD_ENUM:
        return read_choice(field, wire.number, value, error);
    case FIELD_INT32:
        store(value, field, json_integer((int32_t)wire.number));
        return STATUS_OK;
    case FIELD_INT64:
        store(value, field, json_integer((int64_t)wire.number));
        return STATUS_OK;
    case FIELD_MOMENT:
    case FIELD_DURATION:
        return read_time(field, wire.bytes, value, error);
    case FIELD_MESSAGE: {
        /* The parts of a message that comes twice are merged. */
        json_t *earlier = field->is_repeated ? NULL : json_object_get(value, field->name);
        return protobuf_read_binary(field->message, wire.bytes,
                                    earlier ?: store(value, field, json_object()), error);
    }
    case FIELD_MASK:
        return read_mask(field, wire.bytes, value, error);
    case FIELD_TIME:
        return STATUS_OK;
    }
    UNREACHABLE();
}

enum status protobuf_read_binary(const struct field *message, struct slice bytes, json_t *value,
                                 struct error *error)
{
    for (struct reader reader = reader_make(bytes); reader.left > 0;) {
        const uint64_t tag = read_varint(&reader);
        const struct wire_value wire = read_wire_value(&reader, tag % (1 << WIRE_TYPE_BITS));
        if (reader.failed || tag >> WIRE_TYPE_BITS == 0)
            return FAIL(error, STATUS_INVALID, "it is not protobuf");
        for (const struct field *field = message; field->name != NULL; field++)
            if (field->number == tag >> WIRE_TYPE_BITS)
                TRY(read_field(field, wire, value, error));
    }
    return STATUS_OK;
}

static void write_number(struct writer *bytes, uint32_t number, int64_t value)
{
    if (value == 0)
        return;
    write_varint(bytes, number << WIRE_TYPE_BITS | WIRE_VARINT);
    write_varint(bytes, (uint64_t)value);
}

static void write_field(const struct field *field, const json_t *item, struct writer *bytes)
{
    if (wire_type_of(field) == WIRE_VARINT) {
        write_number(bytes, field->number, json_is_true(item) + json_integer_value(item));
        return;
    }
    AUTO(writer_free) struct writer inner = {0};
    if (field->type == FIELD_MESSAGE) {
        protobuf_write_binary(field->message, item, &inner);
    } else if (field->type != FIELD_STRING) {
        write_number(&inner, TIME_SECONDS, json_integer_value(item) / 1000);
        write_number(&inner, TIME_NANOSECONDS, json_integer_value(item) % 1000 * MILLISECOND);
    } else {
        write_bytes(&inner, json_slice(item));
    }
    write_varint(bytes, field->number << WIRE_TYPE_BITS | WIRE_SIZED);
    write_sized(bytes, writer_slice(&inner));
}

void protobuf_write_binary(const struct field *message, const json_t *value, struct writer *bytes)
{
    for (const struct field *field = message; field->name != NULL; field++) {
        const json_t *member = json_object_get(value, field->name);
        if (member != NULL && !field->is_repeated)
            write_field(field, member, bytes);
        for (size_t number = 0; number < json_array_size(member); number++)
            write_field(field, json_array_get(member, number), bytes);
    }
}
// NOLINTEND(misc-no-recursion)
