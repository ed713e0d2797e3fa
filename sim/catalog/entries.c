/* Where each table's metadata lies, in either kind of catalog. */
#include <inttypes.h>
#include <stdlib.h>

#include "sim/catalog/internal.h"
#include "src/base/arena.h"

enum {
    VERSIONS_LOGGED = 3
};

static void replace(struct catalog_entry *entry, json_t *metadata, struct slice uri)
{
    json_decref(entry->metadata);
    slice_free(&entry->metadata_uri);
    entry->metadata = metadata;
    entry->metadata_uri = slice_clone(uri);
}

static void read_from_bucket(struct sim_catalog *catalog, struct catalog_entry *entry)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct objects *objects = &catalog->s3->objects;
    const struct slice start =
        arena_format(&arena, TABLES_PREFIX "redpanda/%s/metadata/v", entry->name.data);
    const struct stored_object *latest = NULL;
    int64_t version = -1;
    for (size_t place = objects_seek(objects, start);
         place < objects->present.count &&
         slice_has_prefix(objects->present.items[place]->key, start);
         place++) {
        const char *digits = (const char *)objects->present.items[place]->key.data + start.size;
        char *end = NULL;
        const int64_t number = strtoll(digits, &end, 10);
        if (end > digits && number >= version) {
            version = number;
            latest = strcmp(end, ".metadata.json") == 0 ? objects->present.items[place] : NULL;
        }
    }
    if (version < entry->version)
        sim_fail(catalog->world, "table %s goes back from version %" PRId64 " to %" PRId64,
                 entry->name.data, entry->version, version);
    if (version == entry->version)
        return;
    entry->version = version;
    if (latest == NULL) {
        replace(entry, NULL, SLICE_NULL);
        return;
    }
    replace(entry, json_parse(latest->bytes, JSON_REJECT_DUPLICATES, NULL),
            arena_format(&arena, BUCKET_URI "%s", latest->key.data));
    if (entry->metadata == NULL)
        sim_fail(catalog->world, "%s is no JSON", latest->key.data);
    /* An engine writes only the members that it knows. */
    json_object_del(entry->metadata, "weir-checksum");
}

struct catalog_entry *catalog_entry_of(struct sim_catalog *catalog, struct slice name)
{
    struct catalog_entry *entry = NULL;
    VECTOR_FOR_EACH (known, &catalog->entries)
        if (slice_equal((*known)->name, name))
            entry = *known;
    if (entry == NULL) {
        entry = NEW(struct catalog_entry);
        *entry = (struct catalog_entry){slice_clone(name), .version = -1, .dropped_at = -1};
        VECTOR_PUSH(&catalog->entries, entry);
    }
    if (!catalog->is_rest)
        read_from_bucket(catalog, entry);
    return entry;
}

json_t *sim_catalog_metadata(struct sim_catalog *catalog, const char *name)
{
    USE_HOST_MEMORY();
    return catalog_entry_of(catalog, slice_from_string(name))->metadata;
}

static void log_version(struct sim_catalog *catalog, const struct catalog_entry *entry,
                        json_t *metadata)
{
    json_t *log = json_object_get(metadata, "metadata-log");
    json_array_append_new(log, json_pack("{sI ss}", "timestamp-ms",
                                         (json_int_t)number_in(entry->metadata, "last-updated-ms"),
                                         "metadata-file", entry->metadata_uri.data));
    while (json_array_size(log) > VERSIONS_LOGGED) {
        if (catalog->is_rest && catalog->deletes_versions)
            objects_remove(&catalog->s3->objects,
                           key_in_uri(string_in(json_array_get(log, 0), "metadata-file")));
        json_array_remove(log, 0);
    }
}

void catalog_publish(struct sim_catalog *catalog, struct catalog_entry *entry, json_t *metadata)
{
    AUTO(arena_free) struct arena arena = {0};
    AUTO(writer_free) struct writer text = {0};
    struct objects *objects = &catalog->s3->objects;
    const struct slice folder =
        arena_format(&arena, "%s/metadata/", key_in_uri(string_in(metadata, "location")).data);
    const int64_t version = ++entry->version;
    const struct slice key = arena_format(&arena, "%s%s%" PRId64 ".metadata.json", folder.data,
                                          catalog->is_rest ? "0" : "v", version);
    if (entry->metadata != NULL)
        log_version(catalog, entry, metadata);
    replace(entry, metadata, arena_format(&arena, BUCKET_URI "%s", key.data));
    json_write(&text, json_incref(metadata), JSON_COMPACT);
    sim_trace(catalog->world, "catalog: %s is written", key.data);
    objects_put(objects, key, writer_slice(&text));
    if (!catalog->is_rest)
        objects_put(objects, arena_format(&arena, "%sversion-hint.text", folder.data),
                    arena_format(&arena, "%" PRId64, version));
}
