#include "src/rows/plan.h"

#include "src/config/text.h"
#include "src/protobuf/record.h"

/* The years 1 to 9999, which all engines can show and all transforms take. */
#define EARLIEST_MS (-62135596800000)
#define LATEST_MS 253402300799999

enum system_field {
    SYSTEM_PARTITION,
    SYSTEM_OFFSET,
    SYSTEM_TIMESTAMP,
    SYSTEM_HEADERS,
    SYSTEM_KEY,
    SYSTEM_TIMESTAMP_TYPE,
    SYSTEM_DATA, /* a value's own field named redpanda */
    SYSTEM_FIELD_COUNT,
};

struct row_plan {
    struct row_source source;
    const struct layout *layout;
    /* Its children are the system struct, and then the value or, if that is flat, its fields. */
    struct mold root;
    /* For a flat value: its struct, which is filled as if it were the root. */
    struct mold flat;
    bool is_flat;
};

static const struct row_format *format_of(const struct field_schema *schema)
{
    static const struct row_format *const formats[] = {
        [SCHEMA_AVRO] = &avro_rows, [SCHEMA_PROTOBUF] = &protobuf_rows, [SCHEMA_JSON] = &json_rows};
    return formats[schema->model->format->type];
}

enum status field_schema_of_payload(const struct model *model, struct slice *payload,
                                    struct field_schema *schema, struct error *error)
{
    *schema = (struct field_schema){model};
    if (model->format->type != SCHEMA_PROTOBUF)
        return STATUS_OK;
    schema->message = proto_read_indexes(proto_schema_of(model), payload);
    if (schema->message == NULL)
        return FAIL(error, STATUS_INVALID, "the record's indexes name no message of the schema");
    return STATUS_OK;
}

enum status field_schema_of_name(const struct model *model, struct slice name,
                                 struct field_schema *schema, struct error *error)
{
    *schema = (struct field_schema){model};
    if (model->format->type != SCHEMA_PROTOBUF)
        return slice_is_null(name) ? STATUS_OK
                                   : FAIL(error, STATUS_INVALID,
                                          "protobuf_name is set, but the schema is not Protobuf");
    const struct proto_schema *file = proto_schema_of(model);
    schema->message =
        slice_is_null(name) ? proto_first_message(file) : proto_find_message(file, name);
    if (schema->message == NULL)
        return FAIL(error, STATUS_INVALID, "the schema has no message%s%s",
                    name.size > 0 ? " " : "", text_excerpt(name).text);
    return STATUS_OK;
}

static struct mold plain_mold(const char *name, bool is_text)
{
    return (struct mold){slice_from_string(name),
                         slice_from_string(is_text ? MODE_DOC "as text" : MODE_DOC "as produced"),
                         {is_text ? COLUMN_STRING : COLUMN_BINARY}};
}

static enum status mold_field(struct molding *molding, const char *name, enum field_coding coding,
                              const struct field_schema *schema, struct mold *mold)
{
    *mold = plain_mold(name, coding == CODING_STRING);
    if (coding <= CODING_STRING)
        return STATUS_OK;
    mold->doc = SLICE_NULL;
    mold->is_omitted = schema->model == NULL;
    return mold->is_omitted ? STATUS_OK : format_of(schema)->mold(molding, schema, mold);
}

static enum status mold_headers(struct molding *molding, bool are_text, struct mold *headers)
{
    headers->name = SLICE_LITERAL("headers");
    TRY(mold_enter(molding, headers, COLUMN_LIST, 1));
    struct mold *header = &headers->children.items[0];
    header->is_required = true;
    TRY(mold_enter(molding, header, COLUMN_STRUCT, 2));
    header->children.items[0] = (struct mold){SLICE_LITERAL("key"), .type = {COLUMN_STRING}};
    header->children.items[1] = plain_mold("value", are_text);
    mold_leave(molding, header);
    mold_leave(molding, headers);
    return STATUS_OK;
}

static enum status mold_system(struct molding *molding, const struct row_source *source,
                               struct mold *system)
{
    *system = (struct mold){SLICE_LITERAL("redpanda"), SLICE_LITERAL(MODE_DOC "all but the value"),
                            .is_required = true};
    TRY(mold_enter(molding, system, COLUMN_STRUCT, SYSTEM_FIELD_COUNT));
    struct mold *fields = system->children.items;
    fields[SYSTEM_PARTITION] =
        (struct mold){SLICE_LITERAL("partition"), .type = {COLUMN_INT}, true};
    fields[SYSTEM_OFFSET] = (struct mold){SLICE_LITERAL("offset"), .type = {COLUMN_LONG}, true};
    fields[SYSTEM_TIMESTAMP] =
        (struct mold){SLICE_LITERAL("timestamp"), .type = {COLUMN_TIMESTAMPTZ}, true};
    fields[SYSTEM_TIMESTAMP_TYPE] =
        (struct mold){SLICE_LITERAL("timestamp_type"), .type = {COLUMN_INT}};
    fields[SYSTEM_DATA].is_omitted = true;
    TRY(mold_headers(molding, source->mode.has_text_headers, &fields[SYSTEM_HEADERS]));
    TRY(mold_field(molding, "key", source->mode.key.coding, &source->key, &fields[SYSTEM_KEY]));
    mold_leave(molding, system);
    return STATUS_OK;
}

/* Moves the value's fields to the top, beside the system struct. */
static void flatten(struct row_plan *plan, struct mold *system)
{
    struct mold *flat = &plan->flat;
    flat->children.count -= flat->is_marker;
    flat->is_marker = false;
    VECTOR_FOR_EACH (field, &flat->children) {
        struct mold *copy = &plan->root.children.items[plan->root.children.count++];
        *copy = *field;
        if (!slice_equal(field->name, system->name))
            continue;
        system->children.items[SYSTEM_DATA] = *field;
        system->children.items[SYSTEM_DATA].name = SLICE_LITERAL("data");
        copy->is_omitted = true;
    }
}

static enum status mold_row(struct molding *molding, const struct row_source *source,
                            struct row_plan *plan)
{
    struct mold system;
    struct mold value;
    effort_renew(molding->effort);
    TRY(mold_system(molding, source, &system));
    TRY(mold_field(molding, "value", source->mode.value.coding, &source->value, &value));
    if (source->mode.is_nested && source->mode.value.coding > CODING_STRING)
        value.doc = SLICE_LITERAL(MODE_DOC "nested");
    plan->source = *source;
    plan->is_flat = value.type.kind == COLUMN_STRUCT && !source->mode.is_nested;
    struct mold *children = ARENA_ARRAY(molding->arena, struct mold, 2 + value.children.count);
    children[0] = system;
    children[1] = value;
    plan->root = (struct mold){.type = {COLUMN_STRUCT}, .children = {children, 2 - plan->is_flat}};
    plan->flat = value;
    if (plan->is_flat)
        flatten(plan, &children[0]);
    return mold_check_texts(molding, &plan->root, 0);
}

static void own_names(struct column *column, struct arena *arena)
{
    column->name = arena_copy(arena, column->name);
    column->doc = arena_copy(arena, column->doc);
    VECTOR_FOR_EACH (child, &column->children)
        own_names(child, arena);
}

enum status row_columns(const struct row_source *source, struct effort *effort, struct arena *arena,
                        struct column *wanted, struct error *error)
{
    AUTO(arena_free) struct arena scratch = {0};
    struct row_plan plan;
    TRY(mold_row(&(struct molding){&scratch, effort, error}, source, &plan));
    *wanted = mold_column(&plan.root, arena);
    own_names(wanted, arena);
    return STATUS_OK;
}

static enum status check_fit(const struct row_plan *plan, struct error *error)
{
    AUTO(arena_free) struct arena scratch = {0};
    const struct column wanted = mold_column(&plan->root, &scratch);
    struct column evolved;
    bool has_changed = false;
    TRY(columns_evolve(&plan->layout->root, &wanted, &(int32_t){0}, &scratch, &evolved,
                       &has_changed, error));
    return has_changed
               ? FAIL(error, STATUS_UNSUPPORTED, "the table's columns do not fit the record")
               : STATUS_OK;
}

/* The field named redpanda is filled in one more place after the row's own, and moves from there.
 */
static void bind_flat(struct row_plan *plan)
{
    const struct mold *bound = plan->root.children.items;
    const struct mold *data = &bound[0].children.items[SYSTEM_DATA];
    plan->flat.width = plan->root.width + 1;
    for (size_t index = 0; index < plan->flat.children.count; index++) {
        struct mold *field = &plan->flat.children.items[index];
        const bool is_data = !field->is_omitted && bound[1 + index].is_omitted;
        const struct mold *twin = is_data ? data : &bound[1 + index];
        field->place = is_data ? plan->root.width : twin->place;
        field->width = twin->width;
        field->weight = twin->weight;
    }
}

enum status row_plan_make(const struct row_source *source, const struct layout *layout,
                          struct effort *effort, struct arena *arena, const struct row_plan **plan,
                          struct error *error)
{
    struct row_plan *made = ARENA_NEW(arena, struct row_plan);
    made->layout = layout;
    TRY(mold_row(&(struct molding){arena, effort, error}, source, made));
    TRY(check_fit(made, error));
    mold_bind(&made->root, &layout->root);
    if (made->is_flat)
        bind_flat(made);
    *plan = made;
    return STATUS_OK;
}

enum status row_plan_make_alone(const struct row_source *source, struct effort *effort,
                                struct arena *arena, const struct row_plan **plan,
                                struct error *error)
{
    struct layout *layout = ARENA_NEW(arena, struct layout);
    AUTO(arena_free) struct arena scratch = {0};
    struct column wanted;
    TRY(row_columns(source, effort, &scratch, &wanted, error));
    TRY(columns_evolve(NULL, &wanted, &(int32_t){0}, arena, &layout->root, &(bool){0}, error));
    return row_plan_make(source, layout, effort, arena, plan, error);
}

static enum status fill_field(struct filling *filling, enum field_coding coding,
                              const struct field_schema *schema, const struct mold *mold,
                              struct slice payload, struct datum *target)
{
    if (slice_is_null(payload))
        return STATUS_OK;
    if (coding <= CODING_STRING) {
        *target = coding == CODING_STRING ? mended_text(filling, payload) : datum_bytes(payload);
        return STATUS_OK;
    }
    if (schema->model == NULL)
        return FAIL(filling->error, STATUS_INVALID, "it has no schema");
    return format_of(schema)->fill(filling, schema, mold, payload, target);
}

static enum status fill_headers(struct filling *filling, const struct mold *mold,
                                struct record_headers headers, struct datum *target)
{
    const struct mold *item = &mold->children.items[0];
    const struct mold *key = &item->children.items[0];
    const struct mold *value = &item->children.items[1];
    for (struct record_header header; record_headers_next(&headers, &header);) {
        struct datum *entry = NULL;
        target->is_set = true;
        TRY(fill_entry(filling, mold, target, &entry));
        struct datum *fields = fill_struct(filling, item, entry);
        fields[key->place] = mended_text(filling, header.key);
        fields[value->place] = value->type.kind == COLUMN_STRING
                                   ? mended_text(filling, header.value)
                                   : datum_bytes(header.value);
    }
    return STATUS_OK;
}

static enum status fill_value(const struct row_plan *plan, struct slice payload,
                              struct filling *filling, struct datum *row)
{
    const struct row_source *source = &plan->source;
    const struct mold *mold = plan->is_flat ? &plan->flat : &plan->root.children.items[1];
    struct datum value = {0};
    TRY(fill_field(filling, source->mode.value.coding, &source->value, mold, payload, &value));
    if (plan->is_flat && value.is_set)
        *row = value;
    else
        fill_struct(filling, plan->is_flat ? mold : &plan->root, row);
    if (!plan->is_flat && value.is_set)
        row->items[mold->place] = value;
    return STATUS_OK;
}

static enum status within(const char *part, enum status status, struct error *error)
{
    if (status != STATUS_OK)
        error_prefix(error, "%s", part);
    return status;
}

enum status row_fill(const struct row_plan *plan, const struct record *record, int32_t partition,
                     bool has_append_time, struct filling *filling, struct datum *row)
{
    const struct mold *system = &plan->root.children.items[0];
    const struct mold *molds = system->children.items;
    struct datum system_value;
    struct datum *fields = fill_struct(filling, system, &system_value);
    fields[molds[SYSTEM_PARTITION].place] = datum_integer(partition);
    fields[molds[SYSTEM_OFFSET].place] = datum_integer(record->offset);
    fields[molds[SYSTEM_TIMESTAMP].place] =
        datum_integer(1000 * CLAMP(record->timestamp, EARLIEST_MS, LATEST_MS));
    fields[molds[SYSTEM_TIMESTAMP_TYPE].place] = datum_integer(has_append_time);
    TRY(fill_headers(filling, &molds[SYSTEM_HEADERS], record->headers,
                     &fields[molds[SYSTEM_HEADERS].place]));
    TRY(within("the key",
               fill_field(filling, plan->source.mode.key.coding, &plan->source.key,
                          &molds[SYSTEM_KEY], record->key, &fields[molds[SYSTEM_KEY].place]),
               filling->error));
    TRY(within("the value", fill_value(plan, record->value, filling, row), filling->error));
    if (!molds[SYSTEM_DATA].is_omitted)
        fields[molds[SYSTEM_DATA].place] = row->items[plan->root.width];
    row->items[system->place] = system_value;
    return STATUS_OK;
}
