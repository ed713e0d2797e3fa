/* Applies the updates that this package makes. */
#include "src/base/check.h"
#include "src/tables/metadata.h"

static int64_t last_partition_id(const json_t *spec, int64_t before)
{
    const int64_t greatest = greatest_of(json_object_get(spec, "fields"), "field-id");
    return MAX(greatest, before);
}

json_t *metadata_create(const struct layout *layout, int32_t last_column_id, struct uuid id,
                        struct slice location, int64_t now_ms)
{
    json_t *spec = layout_spec_json(layout);
    const json_int_t last_id = last_partition_id(spec, FIRST_PARTITION_ID - 1);
    // clang-format off
    return json_pack("{si ss so si sI si s[o] si s[o] si sI s[{si s[]}] si s{} si s{} s[] s[] s[]}",
        "format-version", 2,
        "table-uuid", uuid_format(id).text,
        "location", json_text(location),
        "last-sequence-number", 0,
        "last-updated-ms", (json_int_t)now_ms,
        "last-column-id", last_column_id,
        "schemas", layout_schema_json(layout),
        "current-schema-id", layout->schema_id,
        "partition-specs", spec,
        "default-spec-id", layout->spec.id,
        "last-partition-id", last_id,
        "sort-orders", "order-id", 0, "fields",
        "default-sort-order-id", 0,
        "properties",
        "current-snapshot-id", NO_SNAPSHOT,
        "refs", "snapshots", "snapshot-log", "metadata-log");
    // clang-format on
}

struct draft {
    struct fiber *fiber;
    const struct table *table;
    json_t *metadata;
    bool *is_removed; /* for each of the table's snapshots */
    int64_t time_ms;
};

/* The draft's own copy of a part, which it may change. */
static json_t *own_part(struct draft *draft, const char *name, json_type type)
{
    json_t *part = json_object_get(draft->metadata, name);
    if (part != NULL && part != table_part(draft->table, name))
        return part;
    if (part != NULL && json_typeof(part) == type)
        part = json_copy(part);
    else
        part = type == JSON_ARRAY ? json_array() : json_object();
    json_object_set_new(draft->metadata, name, part);
    return part;
}

static void set_number(struct draft *draft, const char *name, int64_t number)
{
    json_object_set_new(draft->metadata, name, json_integer(number));
}

static void add_schema(struct draft *draft, json_t *update)
{
    json_array_append(own_part(draft, "schemas", JSON_ARRAY), json_object_get(update, "schema"));
    set_number(draft, "last-column-id", integer_at(update, "last-column-id", 0));
}

static int64_t chosen_id(const struct draft *draft, const json_t *update, const char *part,
                         const char *name)
{
    const int64_t id = integer_at(update, name, LAST_ADDED);
    return id != LAST_ADDED ? id : greatest_of(json_object_get(draft->metadata, part), name);
}

static void set_schema(struct draft *draft, json_t *update)
{
    set_number(draft, "current-schema-id", chosen_id(draft, update, "schemas", "schema-id"));
}

static void add_spec(struct draft *draft, json_t *update)
{
    json_t *spec = json_object_get(update, "spec");
    json_array_append(own_part(draft, "partition-specs", JSON_ARRAY), spec);
    set_number(draft, "last-partition-id",
               last_partition_id(spec, integer_at(draft->metadata, "last-partition-id", 0)));
}

static void set_spec(struct draft *draft, json_t *update)
{
    set_number(draft, "default-spec-id", chosen_id(draft, update, "partition-specs", "spec-id"));
}

static void add_snapshot(struct draft *draft, json_t *update)
{
    json_t *snapshot = json_object_get(update, "snapshot");
    json_array_append(own_part(draft, "snapshots", JSON_ARRAY), snapshot);
    set_number(draft, "last-sequence-number", integer_at(snapshot, "sequence-number", 0));
    draft->time_ms = integer_at(snapshot, "timestamp-ms", 0);
}

/* Always of the main branch. */
static void set_ref(struct draft *draft, json_t *update)
{
    const json_int_t id = integer_at(update, "snapshot-id", NO_SNAPSHOT);
    json_t *ref = json_copy(update);
    json_object_del(ref, "action");
    json_object_del(ref, "ref-name");
    json_object_set_new(own_part(draft, "refs", JSON_OBJECT), MAIN_BRANCH, ref);
    set_number(draft, "current-snapshot-id", id);
    json_array_append_new(
        own_part(draft, "snapshot-log", JSON_ARRAY),
        json_pack("{sI sI}", "timestamp-ms", (json_int_t)draft->time_ms, "snapshot-id", id));
}

static void remove_ref(struct draft *draft, json_t *update)
{
    const struct slice name = json_slice_at(update, "ref-name");
    json_object_del(own_part(draft, "refs", JSON_OBJECT), (const char *)name.data);
    if (slice_equal_string(name, MAIN_BRANCH))
        set_number(draft, "current-snapshot-id", NO_SNAPSHOT);
}

static void mark_snapshots(struct draft *draft, json_t *update)
{
    JSON_FOR_EACH (id, json_object_get(update, "snapshot-ids")) {
        const struct snapshot *snapshot = table_snapshot(draft->table, json_integer_value(id));
        draft->is_removed[snapshot - draft->table->snapshots.items] = true;
    }
}

static void set_properties(struct draft *draft, json_t *update)
{
    json_object_update(own_part(draft, "properties", JSON_OBJECT),
                       json_object_get(update, "updates"));
}

static void apply(struct draft *draft, json_t *update)
{
    static const struct {
        const char *name;
        void (*apply)(struct draft *draft, json_t *update);
    } actions[] = {
        {"add-schema", add_schema},
        {"set-current-schema", set_schema},
        {"add-spec", add_spec},
        {"set-default-spec", set_spec},
        {"add-snapshot", add_snapshot},
        {"set-snapshot-ref", set_ref},
        {"remove-snapshot-ref", remove_ref},
        {"remove-snapshots", mark_snapshots},
        {"set-properties", set_properties},
    };
    size_t number = 0;
    for (; !slice_equal_string(json_slice_at(update, "action"), actions[number].name); number++)
        CHECK(number + 1 < ARRAY_COUNT(actions));
    actions[number].apply(draft, update);
}

/* In a log, what precedes a removed entry goes too, lest a look-up by time find the wrong one. */
static void drop_removed(struct draft *draft, const char *name, bool is_log)
{
    if (!json_is_array(json_object_get(draft->metadata, name)))
        return;
    json_t *kept = json_array();
    JSON_FOR_EACH (entry, json_object_get(draft->metadata, name)) {
        const struct snapshot *snapshot =
            table_snapshot(draft->table, integer_at(entry, "snapshot-id", NO_SNAPSHOT));
        if (snapshot == NULL || !draft->is_removed[snapshot - draft->table->snapshots.items])
            json_array_append(kept, entry);
        else if (is_log)
            json_array_clear(kept);
        pace(draft->fiber);
    }
    json_object_set_new(draft->metadata, name, kept);
}

static void log_version(struct draft *draft, size_t logged_count)
{
    json_t *log = own_part(draft, "metadata-log", JSON_ARRAY);
    json_array_append_new(log, json_pack("{sO so}", "timestamp-ms",
                                         table_part(draft->table, "last-updated-ms"),
                                         "metadata-file", json_text(draft->table->metadata_uri)));
    while (json_array_size(log) > logged_count)
        json_array_remove(log, 0);
}

json_t *metadata_update(struct fiber *fiber, const struct table *table, json_t *updates,
                        size_t logged_count, int64_t now_ms)
{
    /* Readers refuse a table whose times go back. */
    const int64_t last_ms = integer_at(table->metadata, "last-updated-ms", 0);
    struct draft draft = {fiber, table, json_copy(table->metadata),
                          NEW_ARRAY(bool, table->snapshots.count + 1), MAX(now_ms, last_ms)};
    JSON_FOR_EACH (update, updates) {
        apply(&draft, update);
        pace(fiber);
    }
    drop_removed(&draft, "snapshots", false);
    drop_removed(&draft, "snapshot-log", true);
    drop_removed(&draft, "statistics", false);
    drop_removed(&draft, "partition-statistics", false);
    log_version(&draft, logged_count);
    set_number(&draft, "last-updated-ms", draft.time_ms);
    memory_free(draft.is_removed);
    return draft.metadata;
}
