#include "src/tables/metadata.h"

#include <stdlib.h>

#include "src/config/text.h"

/* Far beyond any real one, and with room to add to it. */
#define NUMBER_MAX (INT64_MAX / 4)
#define ID_MAX (INT32_MAX / 2)

void table_free(struct table *table)
{
    if (table == NULL)
        return;
    json_decref(table->metadata);
    arena_free(&table->arena);
    memory_free(table);
}

void table_drop_reference(struct table **table)
{
    table_free(*table);
    *table = NULL;
}

struct uuid table_id(const struct table *table)
{
    return table->id;
}

const struct layout *table_layout(const struct table *table)
{
    return &table->layout;
}

struct slice table_property(const struct table *table, const char *name)
{
    return json_slice_at(table_part(table, "properties"), name);
}

struct table_place table_place(const struct table *table)
{
    return table->place;
}

int64_t table_number(const struct table *table, const char *name, int64_t absent)
{
    int64_t number = 0;
    return text_parse_integer(table_property(table, name), &number) && number >= 0 ? number
                                                                                   : absent;
}

bool table_flag(const struct table *table, const char *name, bool absent)
{
    return text_equal_any_case(table_property(table, name), absent ? "false" : "true") != absent;
}

bool table_is_closed(const struct table *table)
{
    return table_flag(table, CLOSED_PROPERTY, false);
}

bool table_owns_files(const struct table *table)
{
    return table_flag(table, "gc.enabled", true);
}

const struct snapshot *table_snapshot(const struct table *table, int64_t id)
{
    const size_t place = VECTOR_COUNT_WHILE(&table->snapshots, each, each->head.id < id);
    const struct snapshot *found = &table->snapshots.items[place];
    return place < table->snapshots.count && found->head.id == id ? found : NULL;
}

bool table_has_sequence(const struct table *table, int64_t sequence)
{
    VECTOR_FOR_EACH (snapshot, &table->snapshots)
        if (snapshot->head.sequence == sequence)
            return true;
    return false;
}

static const json_t *current_schema(const struct table *table)
{
    return find_member(table_part(table, "schemas"), "schema-id",
                       integer_at(table->metadata, "current-schema-id", -1));
}

enum status table_layout_of_spec(const struct table *table, int64_t spec_id, struct arena *arena,
                                 struct layout *layout, struct error *error)
{
    const json_t *spec = find_member(table_part(table, "partition-specs"), "spec-id", spec_id);
    if (spec == NULL)
        return FAIL(error, STATUS_INVALID, "it has no partition spec %lld", (long long)spec_id);
    const json_t *schemas = table_part(table, "schemas");
    enum status status = layout_parse(current_schema(table), spec, arena, layout, error);
    /* Another writer may have dropped a column that the spec uses. */
    for (size_t left = json_array_size(schemas); status != STATUS_OK && left > 0; left--) {
        AUTO(arena_free) struct arena trial = {0};
        const json_t *schema = json_array_get(schemas, left - 1);
        if (layout_parse(schema, spec, &trial, layout, NULL) == STATUS_OK)
            status = layout_parse(schema, spec, arena, layout, error);
    }
    return status;
}

static bool has_number(const json_t *object, const char *name, int64_t greatest)
{
    return (uint64_t)integer_at(object, name, -1) <= (uint64_t)greatest;
}

static bool is_absent_or(const json_t *value, json_type type)
{
    return value == NULL || json_is_null(value) || json_typeof(value) == type;
}

/* The name of a part that is missing or malformed, or NULL. */
static const char *find_flaw(const struct table *table)
{
    static const struct {
        const char *name;
        int64_t greatest;
    } numbers[] = {
        {"last-sequence-number", NUMBER_MAX}, {"last-updated-ms", NUMBER_MAX},
        {"last-column-id", ID_MAX},           {"last-partition-id", ID_MAX},
        {"current-schema-id", ID_MAX},        {"default-spec-id", ID_MAX},
    };
    static const char *const arrays[] = {"snapshots", "snapshot-log", "metadata-log"};
    for (size_t number = 0; number < ARRAY_COUNT(numbers); number++)
        if (!has_number(table->metadata, numbers[number].name, numbers[number].greatest))
            return numbers[number].name;
    for (size_t number = 0; number < ARRAY_COUNT(arrays); number++)
        if (!is_absent_or(table_part(table, arrays[number]), JSON_ARRAY))
            return arrays[number];
    if (!is_absent_or(table_part(table, "properties"), JSON_OBJECT))
        return "properties";
    if (!is_absent_or(table_part(table, "refs"), JSON_OBJECT))
        return "refs";
    if (current_schema(table) == NULL ||
        greatest_of(table_part(table, "schemas"), "schema-id") > ID_MAX)
        return "schemas";
    if (greatest_of(table_part(table, "partition-specs"), "spec-id") > ID_MAX)
        return "partition-specs";
    return json_slice_at(table->metadata, "location").size == 0 ? "location" : NULL;
}

static int compare_ids(const void *a, const void *b)
{
    const int64_t first = ((const struct snapshot *)a)->head.id;
    const int64_t second = ((const struct snapshot *)b)->head.id;
    return (first > second) - (first < second);
}

static bool read_snapshots(struct fiber *fiber, struct table *table)
{
    json_t *snapshots = table_part(table, "snapshots");
    table->snapshots.items =
        ARENA_ARRAY(&table->arena, struct snapshot, json_array_size(snapshots));
    JSON_FOR_EACH (json, snapshots) {
        const struct snapshot snapshot = {
            {integer_at(json, "snapshot-id", NO_SNAPSHOT),
             integer_at(json, "parent-snapshot-id", NO_SNAPSHOT),
             integer_at(json, "sequence-number", 0)},
            integer_at(json, "timestamp-ms", -1),
            json_slice_at(json, "manifest-list"),
            json_object_get(json, "summary"),
        };
        if (snapshot.head.id == NO_SNAPSHOT || (uint64_t)snapshot.time_ms > NUMBER_MAX ||
            snapshot.head.sequence > table->last_sequence)
            return false;
        table->snapshots.items[table->snapshots.count++] = snapshot;
        pace(fiber);
    }
    VECTOR_SORT(&table->snapshots, compare_ids);
    for (size_t place = 1; place < table->snapshots.count; place++)
        if (compare_ids(&table->snapshots.items[place - 1], &table->snapshots.items[place]) == 0)
            return false;
    return table->snapshot_id == NO_SNAPSHOT || table_snapshot(table, table->snapshot_id) != NULL;
}

static enum status read_table(struct fiber *fiber, struct table *table, struct error *error)
{
    const json_t *metadata = table->metadata;
    const int64_t format = integer_at(metadata, "format-version", -1);
    if (format > 0 && format != 2)
        return FAIL(error, STATUS_UNSUPPORTED, "it is of format %lld, and weir writes format 2",
                    (long long)format);
    const char *flaw = format != 2 ? "format-version" : find_flaw(table);
    if (flaw == NULL && !uuid_parse(json_slice_at(metadata, "table-uuid"), &table->id))
        flaw = "table-uuid";
    table->last_sequence = integer_at(metadata, "last-sequence-number", 0);
    table->snapshot_id =
        integer_at(json_object_get(table_part(table, "refs"), MAIN_BRANCH), "snapshot-id",
                   integer_at(metadata, "current-snapshot-id", NO_SNAPSHOT));
    if (flaw == NULL && !read_snapshots(fiber, table))
        flaw = "snapshots";
    if (flaw != NULL)
        return FAIL(error, STATUS_CORRUPT, "its metadata has no valid %s", flaw);
    const json_t *spec = find_member(table_part(table, "partition-specs"), "spec-id",
                                     integer_at(metadata, "default-spec-id", -1));
    if (spec == NULL)
        return FAIL(error, STATUS_CORRUPT, "its metadata lacks its default partition spec");
    return layout_parse(current_schema(table), spec, &table->arena, &table->layout, error);
}

enum status table_from_metadata(struct fiber *fiber, json_t *metadata, struct table **table,
                                struct error *error)
{
    *table = NEW(struct table);
    (*table)->metadata = json_incref(metadata);
    const enum status status = read_table(fiber, *table, error);
    if (status != STATUS_OK)
        table_drop_reference(table);
    return status;
}

struct table_change table_change_make(const struct table *table)
{
    const struct table_change change = {json_array(), json_array()};
    REQUIRE(&change, "assert-table-uuid", "sO", "uuid", table_part(table, "table-uuid"));
    return change;
}

void table_change_free(struct table_change *change)
{
    json_decref(change->requirements);
    json_decref(change->updates);
}

void table_change_require_ref(struct table_change *change, const char *ref, int64_t snapshot_id)
{
    REQUIRE(change, "assert-ref-snapshot-id", "ssso", "ref", ref, "snapshot-id",
            snapshot_id == NO_SNAPSHOT ? json_null() : json_integer(snapshot_id));
}

void table_change_remove_ref(struct table_change *change, const char *ref, int64_t snapshot_id)
{
    table_change_require_ref(change, ref, snapshot_id);
    UPDATE(change, "remove-snapshot-ref", "ss", "ref-name", ref);
}

/* One in each update, since catalogs built on older Java libraries take no more. */
void table_change_remove_snapshot(struct table_change *change, int64_t snapshot_id)
{
    UPDATE(change, "remove-snapshots", "s[I]", "snapshot-ids", (json_int_t)snapshot_id);
}

bool table_has_snapshot(const struct table *table)
{
    return table->snapshots.count > 0;
}
