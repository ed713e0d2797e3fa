/* Avro records as columns. */
#include "src/avro/cursor.h"
#include "src/base/dates.h"
#include "src/base/uuid.h"
#include "src/rows/mold.h"

/* The type that a union stands for, if it has no more than one branch beside null. */
static const struct avro_type *plain_type(const struct avro_type *type)
{
    if (type->kind != AVRO_UNION || type->members.count == 0 || type->members.count > 2)
        return type;
    const struct avro_type *first = type->branches[0];
    const struct avro_type *last = type->branches[type->members.count - 1];
    if (first->kind == AVRO_NULL || first == last)
        return last;
    return last->kind == AVRO_NULL ? first : type;
}

static struct column_type primitive_type(const struct avro_type *type)
{
    static const enum column_kind kinds[] = {
        [AVRO_NULL] = COLUMN_STRING,  [AVRO_BOOLEAN] = COLUMN_BOOLEAN,
        [AVRO_INT] = COLUMN_INT,      [AVRO_LONG] = COLUMN_LONG,
        [AVRO_FLOAT] = COLUMN_FLOAT,  [AVRO_DOUBLE] = COLUMN_DOUBLE,
        [AVRO_BYTES] = COLUMN_BINARY, [AVRO_STRING] = COLUMN_STRING,
        [AVRO_ENUM] = COLUMN_STRING,  [AVRO_FIXED] = COLUMN_BINARY,
    };
    const enum avro_logical logical = type->logical;
    if (logical == LOGICAL_DECIMAL && type->precision <= DECIMAL_PRECISION_MAX)
        return (struct column_type){COLUMN_DECIMAL, type->precision, type->scale};
    if (logical == LOGICAL_UUID || logical == LOGICAL_DATE)
        return (struct column_type){logical == LOGICAL_UUID ? COLUMN_UUID : COLUMN_DATE};
    if (logical == LOGICAL_TIME_MILLIS || logical == LOGICAL_TIME_MICROS)
        return (struct column_type){COLUMN_TIME};
    if (logical >= LOGICAL_TIMESTAMP_MILLIS && logical <= LOGICAL_TIMESTAMP_NANOS)
        return (struct column_type){COLUMN_TIMESTAMPTZ};
    if (logical >= LOGICAL_LOCAL_TIMESTAMP_MILLIS && logical <= LOGICAL_LOCAL_TIMESTAMP_NANOS)
        return (struct column_type){COLUMN_TIMESTAMP};
    if (type->kind == AVRO_FIXED && type->size > 0 && type->size <= INT32_MAX)
        return (struct column_type){COLUMN_FIXED, (int32_t)type->size};
    return (struct column_type){kinds[type->kind]};
}

static struct slice branch_name(const struct avro_type *choice, const struct avro_type *branch)
{
    const struct slice name = avro_short_name(branch->name);
    for (size_t index = 0; index < choice->members.count; index++)
        if (choice->branches[index] != branch &&
            slice_equal(avro_short_name(choice->branches[index]->name), name))
            return branch->name;
    return name;
}

static enum status mold_type(struct molding *molding, const struct avro_type *type,
                             struct mold *mold);

/* A record's fields, or a union's branches. */
static enum status mold_members(struct molding *molding, const struct avro_type *type,
                                struct mold *mold)
{
    const bool is_union = type->kind == AVRO_UNION;
    for (size_t index = 0; index < type->members.count; index++) {
        struct mold *child = &mold->children.items[index];
        const struct avro_type *member =
            is_union ? type->branches[index] : type->fields[index].type;
        TRY(molding_spend(molding, is_union ? type->members.count : 1));
        child->name = is_union ? branch_name(type, member) : type->fields[index].name;
        child->doc = is_union ? SLICE_NULL : type->fields[index].doc;
        /* A later schema may give it a type. */
        child->is_omitted = plain_type(member)->kind == AVRO_NULL;
        TRY(mold_type(molding, member, child));
    }
    return STATUS_OK;
}

static enum status mold_type(struct molding *molding, const struct avro_type *type,
                             struct mold *mold)
{
    type = plain_type(type);
    mold->origin = type;
    if (type->kind == AVRO_RECORD || type->kind == AVRO_UNION) {
        TRY(mold_enter(molding, mold, COLUMN_STRUCT, type->members.count));
        TRY(mold_members(molding, type, mold));
    } else if (type->kind == AVRO_ARRAY || type->kind == AVRO_MAP) {
        TRY(mold_enter(molding, mold, type->kind == AVRO_MAP ? COLUMN_MAP : COLUMN_LIST, 0));
        TRY(mold_type(molding, type->items, &VECTOR_LAST(&mold->children)));
    } else {
        mold->type = primitive_type(type);
        return STATUS_OK;
    }
    mold_leave(molding, mold);
    return STATUS_OK;
}

static enum status mold_root(struct molding *molding, const struct field_schema *schema,
                             struct mold *mold)
{
    return mold_type(molding, avro_schema_of(schema->model)->root, mold);
}

static enum status fill_time(struct filling *filling, const struct mold *mold,
                             const struct avro_piece *piece, struct datum *target)
{
    const enum avro_logical logical = piece->type->logical;
    int64_t time = piece->integer;
    bool overflows = false;
    if (logical == LOGICAL_TIMESTAMP_NANOS || logical == LOGICAL_LOCAL_TIMESTAMP_NANOS)
        time = floor_divide(time, 1000);
    if (logical == LOGICAL_TIME_MILLIS || logical == LOGICAL_TIMESTAMP_MILLIS ||
        logical == LOGICAL_LOCAL_TIMESTAMP_MILLIS)
        overflows = __builtin_mul_overflow(time, 1000, &time);
    if (overflows || (mold->type.kind == COLUMN_TIME && (time < 0 || time >= DAY_MICROSECONDS)))
        return filling_refuse(filling, mold, "has a time that is out of range");
    *target = datum_integer(time);
    return STATUS_OK;
}

static enum status fill_decimal(struct filling *filling, const struct mold *mold,
                                struct slice bytes, struct datum *target)
{
    bytes = decimal_trim(bytes);
    const __int128 limit = decimal_limit(mold->type.size);
    const __int128 value =
        bytes.size > 0 && bytes.size <= DECIMAL_SIZE_MAX ? decimal_load(bytes) : limit;
    if (value >= limit || value <= -limit)
        return filling_refuse(filling, mold, "is no decimal of up to %d digits", mold->type.size);
    *target = datum_bytes(bytes);
    return STATUS_OK;
}

static enum status fill_uuid(struct filling *filling, const struct mold *mold, struct slice text,
                             struct datum *target)
{
    struct uuid *uuid = ARENA_NEW(filling->arena, struct uuid);
    uint8_t lower[sizeof(struct uuid_text)];
    text.size = MIN(text.size, sizeof lower);
    for (size_t place = 0; place < text.size; place++)
        lower[place] = text.data[place] | (text.data[place] >= 'A' ? 0x20 : 0);
    if (!uuid_parse(slice_make(lower, text.size), uuid))
        return filling_refuse(filling, mold, "is no UUID");
    *target = datum_bytes(SLICE_OF(uuid->bytes));
    return STATUS_OK;
}

static enum status fill_primitive(struct filling *filling, const struct mold *mold,
                                  const struct avro_piece *piece, struct datum *target)
{
    const enum column_kind kind = mold->type.kind;
    if (kind >= COLUMN_TIME && kind <= COLUMN_TIMESTAMPTZ)
        return fill_time(filling, mold, piece, target);
    if (kind == COLUMN_DECIMAL)
        return fill_decimal(filling, mold, piece->bytes, target);
    if (kind == COLUMN_UUID && piece->type->kind == AVRO_STRING)
        return fill_uuid(filling, mold, piece->bytes, target);
    if (kind >= COLUMN_STRING)
        *target = datum_bytes(piece->bytes);
    else if (kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE)
        *target = datum_real(piece->real);
    else
        *target = datum_integer(piece->integer);
    /* Two bytes can stand for a long symbol. */
    return filling_spend(filling, piece->bytes.size / 128);
}

static enum status fill_piece(struct filling *filling, struct avro_cursor *cursor,
                              const struct mold *mold, const struct avro_piece *piece,
                              struct datum *target);

static enum status fill_record(struct filling *filling, struct avro_cursor *cursor,
                               const struct mold *mold, struct datum *target)
{
    struct datum *fields = fill_struct(filling, mold, target);
    for (const struct mold *field = mold->children.items;; field++) {
        struct avro_piece piece;
        TRY(avro_cursor_next(cursor, &piece, filling->error));
        if (piece.is_end)
            return STATUS_OK;
        TRY(fill_piece(filling, cursor, field, &piece, &fields[field->place]));
    }
}

static enum status fill_entries(struct filling *filling, struct avro_cursor *cursor,
                                const struct mold *mold, struct datum *target)
{
    const bool is_map = mold->type.kind == COLUMN_MAP;
    target->is_set = true;
    for (;;) {
        struct avro_piece piece;
        struct datum *entry = NULL;
        TRY(avro_cursor_next(cursor, &piece, filling->error));
        if (piece.is_end)
            return is_map ? drop_repeated_keys(filling, mold, target) : STATUS_OK;
        TRY(fill_entry(filling, mold, target, &entry));
        if (is_map)
            *entry++ = datum_bytes(piece.key);
        TRY(fill_piece(filling, cursor, &VECTOR_LAST(&mold->children), &piece, entry));
    }
}

static enum status fill_piece(struct filling *filling, struct avro_cursor *cursor,
                              const struct mold *mold, const struct avro_piece *piece,
                              struct datum *target)
{
    if (piece->type->kind == AVRO_NULL)
        return STATUS_OK;
    if (mold->origin != piece->type) {
        struct datum *branches = fill_struct(filling, mold, target);
        for (mold = mold->children.items; mold->origin != piece->type;)
            mold++;
        target = &branches[mold->place];
    }
    if (piece->type->kind == AVRO_RECORD)
        return fill_record(filling, cursor, mold, target);
    if (piece->type->kind == AVRO_ARRAY || piece->type->kind == AVRO_MAP)
        return fill_entries(filling, cursor, mold, target);
    return fill_primitive(filling, mold, piece, target);
}

static enum status fill_root(struct filling *filling, const struct field_schema *schema,
                             const struct mold *mold, struct slice payload, struct datum *target)
{
    const struct avro_type *root = avro_schema_of(schema->model)->root;
    struct avro_piece piece = {root, .bytes = payload};
    /* Confluent's serializers give the value of a schema that is only "bytes" no length. */
    if (root->kind == AVRO_BYTES)
        return fill_primitive(filling, mold, &piece, target);
    struct avro_cursor cursor;
    avro_cursor_open(&cursor, root, payload, filling->effort);
    TRY(avro_cursor_next(&cursor, &piece, filling->error));
    return fill_piece(filling, &cursor, mold, &piece, target);
}

const struct row_format avro_rows = {mold_root, fill_root};
