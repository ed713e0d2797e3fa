/* Makes a table, or evolves its schema and its partition spec. */
#include "src/config/text.h"
#include "src/reactor/probe.h"
#include "src/tables/internal.h"

/* What the table should become. */
struct plan {
    struct arena arena;
    struct layout layout;
    int32_t last_column_id;
    bool has_new_schema;
    bool has_new_spec;
};

static void plan_free(struct plan *plan)
{
    arena_free(&plan->arena);
}

/* Fields as the metadata has them. */
static bool is_same_field(const json_t *a, const json_t *b)
{
    return integer_at(a, "source-id", -1) == integer_at(b, "source-id", -2) &&
           slice_equal(json_slice_at(a, "transform"), json_slice_at(b, "transform"));
}

/* The same values keep their id and their name through all of a table's specs, and no others get
 * either. `specs` is NULL for a new table. */
static void name_field(struct plan *plan, json_t *specs, const json_t *wanted,
                       struct partition_field *field, int32_t *last_id)
{
    bool is_name_taken = false;
    JSON_FOR_EACH (spec, specs) {
        JSON_FOR_EACH (known, json_object_get(spec, "fields")) {
            is_name_taken |= slice_equal(json_slice_at(known, "name"), field->name);
            if (is_same_field(known, wanted)) {
                field->id = (int32_t)integer_at(known, "field-id", 0);
                field->name = arena_copy(&plan->arena, json_slice_at(known, "name"));
            }
        }
    }
    if (field->id != 0)
        return;
    field->id = ++*last_id;
    if (is_name_taken)
        field->name = arena_format(&plan->arena, "%.*s_%d", SLICE_PRINT(field->name), field->id);
}

static bool has_fields(const json_t *spec, const json_t *wanted)
{
    const json_t *fields = json_object_get(spec, "fields");
    bool is_same = json_array_size(fields) == json_array_size(wanted);
    for (size_t number = 0; is_same && number < json_array_size(wanted); number++)
        is_same = is_same_field(json_array_get(fields, number), json_array_get(wanted, number));
    return is_same;
}

static void number_spec(struct plan *plan, const struct table *table)
{
    struct partition_spec *spec = &plan->layout.spec;
    AUTO(json_drop) json_t *json = layout_spec_json(&plan->layout);
    const json_t *wanted = json_object_get(json, "fields");
    json_t *specs = table != NULL ? table_part(table, "partition-specs") : NULL;
    spec->id = -1;
    JSON_FOR_EACH (known, specs)
        if (has_fields(known, wanted) && spec->id != table->layout.spec.id)
            spec->id = (int32_t)integer_at(known, "spec-id", -1);
    plan->has_new_spec = spec->id < 0;
    if (!plan->has_new_spec)
        return;
    spec->id = (int32_t)greatest_of(specs, "spec-id") + 1;
    const int64_t given = table != NULL ? integer_at(table->metadata, "last-partition-id", 0) : 0;
    int32_t last_id = (int32_t)MAX(given, FIRST_PARTITION_ID - 1);
    for (size_t number = 0; number < spec->fields.count; number++)
        name_field(plan, specs, json_array_get(wanted, number), &spec->fields.items[number],
                   &last_id);
}

/* Java cannot load a table in which a column has the name of a partition field of any spec, unless
 * that is the column's own. */
static enum status check_new_columns(struct table_call *call, const struct table *table,
                                     const struct column *root)
{
    for (size_t place = table->layout.root.children.count; place < root->children.count; place++) {
        const struct slice name = root->children.items[place].name;
        JSON_FOR_EACH (spec, table_part(table, "partition-specs"))
            JSON_FOR_EACH (field, json_object_get(spec, "fields"))
                if (slice_equal(json_slice_at(field, "name"), name))
                    return FAIL(&call->error, STATUS_EXISTS,
                                "the new column %s has the name of a partition field",
                                text_excerpt(name).text);
        pace(call->fiber);
    }
    return STATUS_OK;
}

/* `table` is NULL where there is none yet. */
static enum status make_plan(struct table_call *call, const struct table *table,
                             const struct table_wish *wish, struct plan *plan)
{
    struct layout *layout = &plan->layout;
    if (table != NULL)
        plan->last_column_id = (int32_t)integer_at(table->metadata, "last-column-id", 0);
    const enum status status = columns_evolve(table != NULL ? &table->layout.root : NULL,
                                              wish->columns, &plan->last_column_id, &plan->arena,
                                              &layout->root, &plan->has_new_schema, &call->error);
    if (status != STATUS_OK)
        return status == STATUS_UNSUPPORTED ? STATUS_EXISTS : status;
    if (table != NULL) {
        TRY(check_new_columns(call, table, &layout->root));
        layout->schema_id = (int32_t)greatest_of(table_part(table, "schemas"), "schema-id") + 1;
    }
    bool is_partial = false;
    TRY(spec_bind(wish->spec, &layout->root, &plan->arena, &layout->spec, &is_partial,
                  &call->error));
    if (is_partial && !wish->may_lack_spec_columns)
        return STATUS_UNSUPPORTED;
    number_spec(plan, table);
    return STATUS_OK;
}

static void require_same(struct table_change *change, const char *type, const char *name,
                         json_t *value)
{
    REQUIRE(change, type, "sO", name, value);
}

static void change_schema(const struct table *table, const struct plan *plan,
                          struct table_change *change)
{
    json_t *schema = layout_schema_json(&plan->layout);
    /* What other writers have noted on it. */
    json_object_update_missing(
        schema, find_member(table_part(table, "schemas"), "schema-id", table->layout.schema_id));
    require_same(change, "assert-last-assigned-field-id", "last-assigned-field-id",
                 table_part(table, "last-column-id"));
    UPDATE(change, "add-schema", "sosi", "schema", schema, "last-column-id", plan->last_column_id);
    UPDATE(change, "set-current-schema", "si", "schema-id", LAST_ADDED);
}

static void change_spec(const struct table *table, const struct plan *plan,
                        struct table_change *change)
{
    require_same(change, "assert-default-spec-id", "default-spec-id",
                 table_part(table, "default-spec-id"));
    if (plan->has_new_spec) {
        require_same(change, "assert-last-assigned-partition-id", "last-assigned-partition-id",
                     table_part(table, "last-partition-id"));
        UPDATE(change, "add-spec", "so", "spec", layout_spec_json(&plan->layout));
    }
    UPDATE(change, "set-default-spec", "si", "spec-id",
           plan->has_new_spec ? LAST_ADDED : plan->layout.spec.id);
}

static bool is_met(const struct table *table, const struct plan *plan)
{
    return table != NULL && !plan->has_new_schema && plan->layout.spec.id == table->layout.spec.id;
}

static enum status carry_out(struct table_call *call, const struct table *table,
                             const struct plan *plan, struct table **result)
{
    if (table == NULL)
        return call->methods->create(call, &plan->layout, plan->last_column_id, result);
    AUTO(table_change_free) struct table_change change = table_change_make(table);
    require_same(&change, "assert-current-schema-id", "current-schema-id",
                 table_part(table, "current-schema-id"));
    if (plan->has_new_schema)
        change_schema(table, plan, &change);
    if (plan->layout.spec.id != table->layout.spec.id)
        change_spec(table, plan, &change);
    return call->methods->commit(call, table, &change, result);
}

/* Leaves NULL where there is none. */
static enum status load_open_table(struct table_call *call, struct table **table)
{
    for (size_t attempt = 0;; attempt++) {
        TRY(table_call_attempt(call, attempt));
        const enum status status = call->methods->load(call, table);
        if (status != STATUS_OK || !table_is_closed(*table))
            return status == STATUS_NOT_FOUND ? STATUS_OK : status;
        const struct uuid id = (*table)->id;
        table_drop_reference(table);
        TRY(remove_table(call, id, NULL));
    }
}

/* What a catalog makes of a change is judged like any other table. */
static enum status prepare(struct table_call *call, const struct table_wish *wish,
                           struct table **table)
{
    TRY(load_open_table(call, table));
    for (size_t attempt = 0;; attempt++) {
        AUTO(plan_free) struct plan plan = {0};
        TRY(make_plan(call, *table, wish, &plan));
        if (is_met(*table, &plan))
            return STATUS_OK;
        TRY(table_call_attempt(call, attempt));
        struct table *result = NULL;
        const enum status status = carry_out(call, *table, &plan, &result);
        table_free(*table);
        *table = result;
        PROBE(call->tables->shard, status == STATUS_EXISTS, "table's evolution meets a conflict");
        TRY(status == STATUS_EXISTS ? load_open_table(call, table) : status);
    }
}

enum status table_prepare(struct fiber *fiber, struct tables *tables, const char *name,
                          const struct table_wish *wish, struct table **table, struct error *error)
{
    struct table_call call;
    *table = NULL;
    enum status status = table_call_open(&call, fiber, tables, name);
    if (status == STATUS_OK)
        status = prepare(&call, wish, table);
    if (status != STATUS_OK)
        table_drop_reference(table);
    return table_call_close(&call, status, error);
}
