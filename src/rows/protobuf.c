/* Protobuf messages as columns. A mold's origin is the field whose values it takes. */
#include <inttypes.h>

#include "src/base/dates.h"
#include "src/protobuf/record.h"
#include "src/rows/mold.h"

/* The range of a Timestamp: the years 1 to 9999. */
#define EARLIEST_SECOND (-62135596800)
#define LATEST_SECOND 253402300799

enum {
    COPIED_BYTES_PER_STEP = 16,
    STEPS_PER_NUMERAL = 4,
};

struct reading {
    struct filling *filling;
    const struct proto_schema *schema;
};

static enum column_kind scalar_kind(enum proto_type type)
{
    switch (type) {
    case PROTO_DOUBLE:
        return COLUMN_DOUBLE;
    case PROTO_FLOAT:
        return COLUMN_FLOAT;
    case PROTO_BOOL:
        return COLUMN_BOOLEAN;
    case PROTO_BYTES:
        return COLUMN_BINARY;
    case PROTO_INT32:
    case PROTO_SINT32:
    case PROTO_SFIXED32:
        return COLUMN_INT;
    case PROTO_INT64:
    case PROTO_SINT64:
    case PROTO_SFIXED64:
    case PROTO_UINT32:
    case PROTO_FIXED32:
        return COLUMN_LONG;
    default:
        return COLUMN_STRING;
    }
}

static enum status mold_field(struct molding *molding, const struct proto_field *field,
                              struct mold *mold);

static enum status mold_message(struct molding *molding, const struct proto_message *message,
                                struct mold *mold)
{
    const enum proto_well_known known = message->well_known;
    mold->is_json_text = known == PROTO_STRUCT || known == PROTO_VALUE || known == PROTO_LIST_VALUE;
    if (mold->is_json_text || known == PROTO_TIMESTAMP || known == PROTO_WRAPPER) {
        mold->type.kind = mold->is_json_text         ? COLUMN_STRING
                          : known == PROTO_TIMESTAMP ? COLUMN_TIMESTAMP
                                                     : scalar_kind(message->fields.items[0]->type);
        return STATUS_OK;
    }
    TRY(mold_enter(molding, mold, COLUMN_STRUCT, message->fields.count));
    struct mold *child = mold->children.items;
    PROTO_FOR_EACH (field, &message->fields) {
        child->name = field->symbol.name;
        TRY(mold_field(molding, field, child++));
    }
    mold_leave(molding, mold);
    return STATUS_OK;
}

static enum status mold_value(struct molding *molding, const struct proto_field *field,
                              struct mold *mold)
{
    mold->origin = field;
    if (field->message != NULL)
        return mold_message(molding, field->message, mold);
    mold->type.kind = scalar_kind(field->type);
    return STATUS_OK;
}

static enum status mold_field(struct molding *molding, const struct proto_field *field,
                              struct mold *mold)
{
    if (field->label != PROTO_REPEATED)
        return mold_value(molding, field, mold);
    mold->origin = field;
    TRY(mold_enter(molding, mold, field->is_map ? COLUMN_MAP : COLUMN_LIST, 0));
    for (size_t index = 0; index < mold->children.count; index++)
        TRY(mold_value(molding, field->is_map ? field->message->by_number.items[index] : field,
                       &mold->children.items[index]));
    mold_leave(molding, mold);
    return STATUS_OK;
}

static enum status mold_root(struct molding *molding, const struct field_schema *schema,
                             struct mold *mold)
{
    return mold_message(molding, schema->message, mold);
}

/* What the record had to join is copied, since the row outlasts it. */
static enum status read_record(struct filling *filling, const struct proto_message *message,
                               struct slice bytes, struct proto_record *record)
{
    TRY(proto_record_read(record, message, bytes, filling->effort, filling->error));
    if (record->joined.used == 0)
        return STATUS_OK;
    TRY(filling_spend(filling, bytes.size / COPIED_BYTES_PER_STEP));
    VECTOR_FOR_EACH (value, &record->values)
        if (value->field->message != NULL)
            value->bytes = arena_copy(filling->arena, value->bytes);
    return STATUS_OK;
}

static enum status fill_text(struct filling *filling, const struct mold *mold,
                             const struct proto_value *value, struct datum *target)
{
    const struct proto_field *field = value->field;
    if (field->type == PROTO_STRING) {
        const struct slice text = value->bytes.size > 0 ? value->bytes : SLICE_LITERAL("");
        /* In proto2, a string may hold any bytes. */
        const bool is_strict = field->symbol.file->is_proto3;
        if (is_strict && !text_is_utf8(filling, text))
            return filling_refuse(filling, mold, "is not UTF-8");
        *target = is_strict ? datum_bytes(text) : mended_text(filling, text);
        return STATUS_OK;
    }
    if (field->enumeration == NULL) {
        *target = datum_bytes(arena_format(filling->arena, "%" PRIu64, value->natural));
        return filling_spend(filling, STEPS_PER_NUMERAL);
    }
    const struct proto_constant *constant =
        proto_find_constant(field->enumeration, (int32_t)value->integer);
    *target =
        datum_bytes(constant != NULL ? constant->symbol.name
                                     : arena_format(filling->arena, "%" PRId64, value->integer));
    return STATUS_OK;
}

static enum status fill_message(const struct reading *reading, const struct mold *mold,
                                const struct proto_message *message, struct slice bytes,
                                struct datum *target);

static enum status fill_value(const struct reading *reading, const struct mold *mold,
                              const struct proto_value *value, struct datum *target)
{
    const enum column_kind kind = mold->type.kind;
    if (value->field->message != NULL)
        return fill_message(reading, mold, value->field->message, value->bytes, target);
    if (kind == COLUMN_STRING)
        TRY(fill_text(reading->filling, mold, value, target));
    else if (kind == COLUMN_BINARY)
        *target = datum_bytes(value->bytes.size > 0 ? value->bytes : SLICE_LITERAL(""));
    else if (kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE)
        *target = datum_real(kind == COLUMN_FLOAT ? (float)value->real : value->real);
    else
        *target = datum_integer(value->integer);
    /* One byte can stand for a long name. */
    return filling_spend(reading->filling, target->count / 128);
}

static enum status fill_map_entry(const struct reading *reading, const struct mold *mold,
                                  const struct proto_value *source, struct datum *map)
{
    const struct mold *key = &mold->children.items[0];
    const struct mold *value = &mold->children.items[1];
    const struct proto_field *field = value->origin;
    AUTO(proto_record_free) struct proto_record record = {0};
    TRY(read_record(reading->filling, source->field->message, source->bytes, &record));
    if (proto_entry_is_dropped(&record, field))
        return STATUS_OK;
    struct datum *entry = NULL;
    TRY(fill_entry(reading->filling, mold, map, &entry));
    TRY(fill_value(reading, key, proto_record_get(&record, key->origin), &entry[0]));
    return fill_value(reading, value, proto_record_get(&record, field), &entry[1]);
}

static enum status fill_field(const struct reading *reading, const struct mold *mold,
                              const struct proto_record *record, struct datum *target)
{
    const struct proto_field *field = mold->origin;
    const struct proto_value *value = proto_record_find(record, field);
    if (field->label != PROTO_REPEATED)
        return value == NULL && field->has_presence
                   ? STATUS_OK
                   : fill_value(reading, mold, value != NULL ? value : &field->default_value,
                                target);
    target->is_set = true;
    size_t count =
        value != NULL ? proto_record_run(record, (size_t)(value - record->values.items)) : 0;
    for (; count > 0; count--, value++) {
        struct datum *item = NULL;
        if (field->is_map) {
            TRY(fill_map_entry(reading, mold, value, target));
            continue;
        }
        TRY(fill_entry(reading->filling, mold, target, &item));
        TRY(fill_value(reading, &mold->children.items[0], value, item));
    }
    return field->is_map ? drop_repeated_keys(reading->filling, mold, target) : STATUS_OK;
}

static enum status fill_json_text(const struct reading *reading,
                                  const struct proto_message *message, struct slice bytes,
                                  struct datum *target)
{
    struct filling *filling = reading->filling;
    AUTO(writer_free) struct writer json = {0};
    TRY(proto_message_json(reading->schema, message, bytes, filling->effort, &json,
                           filling->error));
    *target = datum_bytes(arena_copy(filling->arena, writer_slice(&json)));
    return STATUS_OK;
}

static enum status fill_timestamp(struct filling *filling, const struct mold *mold,
                                  const struct proto_message *message,
                                  const struct proto_record *record, struct datum *target)
{
    const int64_t seconds = proto_record_get(record, message->by_number.items[0])->integer;
    const int64_t nanoseconds = proto_record_get(record, message->by_number.items[1])->integer;
    if (seconds < EARLIEST_SECOND || seconds > LATEST_SECOND || nanoseconds < 0 ||
        nanoseconds >= SECOND)
        return filling_refuse(filling, mold, "has a time that is out of range");
    *target = datum_integer(seconds * SECOND_MICROSECONDS + nanoseconds / MICROSECOND);
    return STATUS_OK;
}

static enum status fill_message(const struct reading *reading, const struct mold *mold,
                                const struct proto_message *message, struct slice bytes,
                                struct datum *target)
{
    if (mold->is_json_text)
        return fill_json_text(reading, message, bytes, target);
    AUTO(proto_record_free) struct proto_record record = {0};
    TRY(read_record(reading->filling, message, bytes, &record));
    if (message->well_known == PROTO_TIMESTAMP)
        return fill_timestamp(reading->filling, mold, message, &record, target);
    if (message->well_known == PROTO_WRAPPER)
        return fill_value(reading, mold, proto_record_get(&record, message->fields.items[0]),
                          target);
    struct datum *fields = fill_struct(reading->filling, mold, target);
    for (size_t index = 0; index < message->fields.count; index++) {
        const struct mold *field = &mold->children.items[index];
        TRY(fill_field(reading, field, &record, &fields[field->place]));
    }
    return STATUS_OK;
}

static enum status fill_root(struct filling *filling, const struct field_schema *schema,
                             const struct mold *mold, struct slice payload, struct datum *target)
{
    const struct reading reading = {filling, proto_schema_of(schema->model)};
    return fill_message(&reading, mold, schema->message, payload, target);
}

const struct row_format protobuf_rows = {mold_root, fill_root};
