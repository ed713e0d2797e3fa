/* Another engine that writes to the tables. */
#include <inttypes.h>

#include "sim/catalog/internal.h"
#include "src/base/arena.h"

#define TAG "kept"

struct visit {
    struct sim_catalog *catalog;
    json_t *metadata;
    json_t *current; /* snapshot */
    json_t *updates;
    struct arena arena;
    VECTOR(struct slice) unneeded; /* keys, once the updates have landed */
};

static json_t *field_of(const char *name, int64_t id, json_t *type)
{
    return json_pack("{ss sI so}", "name", name, "field-id", (json_int_t)id, "type", type);
}

static json_t *record_of(const char *name, json_t *fields)
{
    return json_pack("{ss ss so}", "type", "record", "name", name, "fields", fields);
}

/* With only what is required, and a null for each partition field. */
static json_t *manifest_schema(const json_t *spec)
{
    json_t *partition = json_array();
    ELEMENTS_FOR_EACH (field, spec, "fields")
        json_array_append_new(partition,
                              field_of(string_in(field, "name"), number_in(field, "field-id"),
                                       json_pack("[ss]", "null", "int")));
    json_t *file = json_pack("[oooooo]", field_of("content", 134, json_string("int")),
                             field_of("file_path", 100, json_string("string")),
                             field_of("file_format", 101, json_string("string")),
                             field_of("partition", 102, record_of("r102", partition)),
                             field_of("record_count", 103, json_string("long")),
                             field_of("file_size_in_bytes", 104, json_string("long")));
    return record_of("manifest_entry", json_pack("[oo]", field_of("status", 0, json_string("int")),
                                                 field_of("data_file", 2, record_of("r2", file))));
}

static const char *store(struct visit *visit, const char *folder, const char *kind,
                         struct slice bytes)
{
    const struct slice uri = arena_format(&visit->arena, "%s/%s/" STRANGER_NAME "%" PRIu64 ".%s",
                                          string_in(visit->metadata, "location"), folder,
                                          visit->catalog->stranger_count, kind);
    objects_put(&visit->catalog->s3->objects, key_in_uri((const char *)uri.data), bytes);
    return (const char *)uri.data;
}

/* Gives its entry in a list. */
static json_t *write_manifest(struct visit *visit, json_int_t id, json_int_t sequence)
{
    const json_int_t spec_id = number_in(visit->metadata, "default-spec-id");
    const json_t *spec =
        element_with(json_object_get(visit->metadata, "partition-specs"), "spec-id", spec_id);
    AUTO(writer_free) struct writer file = {0};
    AUTO(json_drop)
    json_t *contents = json_pack("{so s[{si s{ss ss si si}}]}", "schema", manifest_schema(spec),
                                 "records", "status", 1, "data_file", "file_path",
                                 store(visit, "data", "orc", SLICE_LITERAL("ORC")), "file_format",
                                 "ORC", "record_count", 1, "file_size_in_bytes", 3);
    avro_file_encode(contents, &file);
    return json_pack("{ss sI sI sI sI sI si si}", "manifest_path",
                     store(visit, "metadata", "m0.avro", writer_slice(&file)), "manifest_length",
                     (json_int_t)file.size, "partition_spec_id", spec_id, "sequence_number",
                     sequence, "min_sequence_number", sequence, "added_snapshot_id", id,
                     "added_files_count", 1, "added_rows_count", 1);
}

static json_t *read_list(const struct visit *visit, const json_t *snapshot)
{
    const char *uri = string_in(snapshot, "manifest-list");
    const struct stored_object *object =
        objects_find(&visit->catalog->s3->objects, key_in_uri(uri));
    json_t *list = object != NULL && object->exists ? avro_file_decode(object->bytes) : NULL;
    if (list == NULL)
        sim_fail(visit->catalog->world, "another writer cannot read %s", uri);
    return list;
}

static void set_ref(struct visit *visit, const char *name, const char *type, json_int_t id)
{
    json_array_append_new(visit->updates,
                          json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name", name,
                                    "type", type, "snapshot-id", id));
}

static void append(struct visit *visit)
{
    const json_int_t id = catalog_roll(visit->catalog, 1, INT64_MAX);
    const json_int_t sequence = number_in(visit->metadata, "last-sequence-number") + 1;
    AUTO(json_drop) json_t *list = read_list(visit, visit->current);
    AUTO(writer_free) struct writer file = {0};
    json_array_append_new(json_object_get(list, "records"), write_manifest(visit, id, sequence));
    avro_file_encode(list, &file);
    json_array_append_new(visit->updates,
                          json_pack("{ss s{sI sI sI sI s{ss} ss}}", "action", "add-snapshot",
                                    "snapshot", "snapshot-id", id, "parent-snapshot-id",
                                    (json_int_t)number_in(visit->current, "snapshot-id"),
                                    "sequence-number", sequence, "timestamp-ms",
                                    (json_int_t)catalog_time_ms(visit->catalog), "summary",
                                    "operation", "append", "manifest-list",
                                    store(visit, "metadata", "list.avro", writer_slice(&file))));
    set_ref(visit, "main", "branch", id);
}

static const json_t *tag_of(const struct visit *visit)
{
    return json_object_get(json_object_get(visit->metadata, "refs"), TAG);
}

/* It leaves the manifests, as some engines do. */
static void expire(struct visit *visit)
{
    const int64_t count = catalog_roll(visit->catalog, 1, 8);
    ELEMENTS_FOR_EACH (snapshot, visit->metadata, "snapshots") {
        const json_int_t id = number_in(snapshot, "snapshot-id");
        if ((int64_t)snapshot_place >= count || snapshot == visit->current ||
            id == number_in(tag_of(visit), "snapshot-id"))
            continue;
        json_array_append_new(visit->updates, json_pack("{ss s[I]}", "action", "remove-snapshots",
                                                        "snapshot-ids", id));
        VECTOR_PUSH(&visit->unneeded,
                    arena_copy(&visit->arena, key_in_uri(string_in(snapshot, "manifest-list"))));
    }
}

static void tag(struct visit *visit)
{
    if (tag_of(visit) == NULL)
        set_ref(visit, TAG, "tag", number_in(visit->current, "snapshot-id"));
    else
        json_array_append_new(
            visit->updates, json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name", TAG));
}

static void set_property(struct visit *visit)
{
    json_array_append_new(visit->updates,
                          json_pack("{ss s{so}}", "action", "set-properties", "updates", "comment",
                                    json_sprintf("%" PRIu64, visit->catalog->stranger_count)));
}

void sim_catalog_meddle(struct sim_catalog *catalog, const char *name, enum stranger_deed deed)
{
    static void (*const deeds[STRANGER_DEED_COUNT])(struct visit *) = {append, expire, tag,
                                                                       set_property};
    USE_HOST_MEMORY();
    struct catalog_entry *entry = catalog_entry_of(catalog, slice_from_string(name));
    json_t *current = element_with(json_object_get(entry->metadata, "snapshots"), "snapshot-id",
                                   number_in(entry->metadata, "current-snapshot-id"));
    if (current == NULL ||
        string_is(json_object_get(entry->metadata, "properties"), "weir.dropped", "true"))
        return;
    struct visit visit = {catalog, entry->metadata, current, json_array()};
    catalog->stranger_count++;
    deeds[deed](&visit);
    catalog_publish(catalog, entry, catalog_next_metadata(catalog, visit.metadata, visit.updates));
    VECTOR_FOR_EACH (key, &visit.unneeded)
        objects_remove(&catalog->s3->objects, *key);
    VECTOR_FREE(&visit.unneeded);
    json_decref(visit.updates);
    arena_free(&visit.arena);
}
