#include "sim/checkers/table_files.h"

#include <stdlib.h>

#include "sim/catalog/avro_file.h"

#define EXPECT(files, condition, ...)                                                              \
    ((condition) ? (void)0 : sim_fail((files)->world, __VA_ARGS__))

enum {
    STATUS_ADDED = 1,
    STATUS_DELETED = 2,
};

void table_files_free(struct table_files *files)
{
    USE_HOST_MEMORY();
    VECTOR_FREE(&files->data_files);
    map_free(&files->needed);
    json_decref(files->decoded);
    files->decoded = NULL;
}

bool table_files_need(const struct table_files *files, struct slice key)
{
    return map_get(&files->needed, key) != NULL;
}

/* `size` is -1 where none is stated. */
static struct stored_object *need(struct table_files *files, const char *uri, int64_t size)
{
    struct stored_object *object = objects_find(files->objects, key_in_uri(uri));
    EXPECT(files, object != NULL && object->exists, "a snapshot needs %s, which is missing", uri);
    EXPECT(files, size < 0 || (size_t)size == object->bytes.size, "%s has not its stated size",
           uri);
    if (!table_files_need(files, object->key))
        map_insert(&files->needed, object->key, object);
    return object;
}

static const json_t *contents_of(struct table_files *files, const char *uri, int64_t size)
{
    const struct stored_object *object = need(files, uri, size);
    if (json_object_get(files->decoded, uri) == NULL)
        json_object_set_new(files->decoded, uri, avro_file_decode(object->bytes));
    EXPECT(files, json_object_get(files->decoded, uri) != NULL, "%s is no Avro file", uri);
    return json_object_get(files->decoded, uri);
}

static int64_t sequence_of(const struct table_files *files, const json_t *manifest,
                           const json_t *entry)
{
    const json_t *stated = json_object_get(entry, "sequence_number");
    const char *uri = string_in(manifest, "manifest_path");
    EXPECT(files, json_is_integer(stated) || number_in(entry, "status") == STATUS_ADDED,
           "%s has an existing file without a sequence number", uri);
    const int64_t sequence =
        number_in(json_is_integer(stated) ? entry : manifest, "sequence_number");
    EXPECT(files,
           sequence >= number_in(manifest, "min_sequence_number") &&
               sequence <= number_in(manifest, "sequence_number"),
           "%s has a sequence number outside its range", uri);
    return sequence;
}

static void read_manifest(struct table_files *files, const json_t *manifest, bool is_current)
{
    static const char *const names[][2] = {{"existing_files_count", "existing_rows_count"},
                                           {"added_files_count", "added_rows_count"},
                                           {"deleted_files_count", "deleted_rows_count"}};
    const char *uri = string_in(manifest, "manifest_path");
    const json_t *contents = contents_of(files, uri, number_in(manifest, "manifest_length"));
    int64_t counts[ARRAY_COUNT(names)][2] = {0};
    ELEMENTS_FOR_EACH (entry, contents, "records") {
        const json_t *file = json_object_get(entry, "data_file");
        const char *path = string_in(file, "file_path");
        const uint64_t status = (uint64_t)number_in(entry, "status");
        EXPECT(files, status < STATUS_DELETED, "%s has an entry that no writer here makes", uri);
        EXPECT(files, !is_current || !table_files_need(files, key_in_uri(path)),
               "the current snapshot has %s twice", path);
        counts[status][0]++;
        counts[status][1] += number_in(file, "record_count");
        const struct table_data_file found = {
            need(files, path, number_in(file, "file_size_in_bytes")),
            number_in(file, "record_count"), sequence_of(files, manifest, entry),
            strstr(path, "/" STRANGER_NAME) != NULL};
        if (is_current)
            VECTOR_PUSH(&files->data_files, found);
    }
    for (size_t status = 0; status < ARRAY_COUNT(names); status++)
        for (size_t kind = 0; kind < 2; kind++)
            EXPECT(files, counts[status][kind] == number_in(manifest, names[status][kind]),
                   "%s has not its stated %s", uri, names[status][kind]);
}

static void read_snapshot(struct table_files *files, const json_t *snapshot, bool is_current)
{
    const char *uri = string_in(snapshot, "manifest-list");
    const json_t *list = contents_of(files, uri, -1);
    int64_t row_count = 0;
    ELEMENTS_FOR_EACH (manifest, list, "records") {
        row_count +=
            number_in(manifest, "added_rows_count") + number_in(manifest, "existing_rows_count");
        files->manifest_count += is_current;
        if (is_current ||
            !table_files_need(files, key_in_uri(string_in(manifest, "manifest_path"))))
            read_manifest(files, manifest, is_current);
    }
    const char *total = string_in(json_object_get(snapshot, "summary"), "total-records");
    EXPECT(files, total[0] == 0 || strtoll(total, NULL, 10) == row_count,
           "%s has not the %s records of its snapshot's summary", uri, total);
}

static int compare_files(const void *first, const void *second)
{
    const struct table_data_file *a = first;
    const struct table_data_file *b = second;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return slice_compare(a->object->key, b->object->key);
}

static void check_refs(const struct table_files *files, const json_t *metadata)
{
    const json_t *snapshots = json_object_get(metadata, "snapshots");
    const char *name = NULL;
    json_t *ref = NULL;
    json_object_foreach (json_object_get(metadata, "refs"), name, ref)
        EXPECT(files, element_with(snapshots, "snapshot-id", number_in(ref, "snapshot-id")) != NULL,
               "the snapshot of the ref %s is gone", name);
    ELEMENTS_FOR_EACH (entry, metadata, "snapshot-log")
        EXPECT(files,
               element_with(snapshots, "snapshot-id", number_in(entry, "snapshot-id")) != NULL,
               "a snapshot in the log is gone");
}

void table_files_read(struct table_files *files, const json_t *metadata)
{
    USE_HOST_MEMORY();
    map_free(&files->needed);
    files->needed = (struct map){0};
    files->data_files.count = files->manifest_count = 0;
    files->decoded = files->decoded ?: json_object();
    if (string_is(json_object_get(metadata, "properties"), "weir.dropped", "true"))
        return;
    check_refs(files, metadata);
    const json_t *current = element_with(json_object_get(metadata, "snapshots"), "snapshot-id",
                                         number_in(metadata, "current-snapshot-id"));
    if (current != NULL)
        read_snapshot(files, current, true);
    ELEMENTS_FOR_EACH (snapshot, metadata, "snapshots")
        if (snapshot != current)
            read_snapshot(files, snapshot, false);
    VECTOR_SORT(&files->data_files, compare_files);
}
