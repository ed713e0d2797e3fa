/* Drops a table in three steps, each of which may be repeated: a commit closes it to writers and
 * readers, its files are deleted, and the catalog forgets it. */
#include "src/config/text.h"
#include "src/tables/internal.h"

#define DELETED_AT_ONCE (64 * KIB)

/* STATUS_NOT_FOUND also where the name has gone to another table. */
static enum status load_same(struct table_call *call, struct uuid id, struct table **table)
{
    TRY(call->methods->load(call, table));
    return uuid_equal((*table)->id, id) ? STATUS_OK : STATUS_NOT_FOUND;
}

static enum status send_closure(struct table_call *call, const struct table *table, bool empties)
{
    AUTO(table_change_free) struct table_change change = table_change_make(table);
    AUTO(table_drop_reference) struct table *result = NULL;
    UPDATE(&change, "set-properties", "s{ss}", "updates", CLOSED_PROPERTY, "true");
    if (empties && table->snapshot_id != NO_SNAPSHOT)
        table_change_remove_ref(&change, MAIN_BRANCH, table->snapshot_id);
    else
        table_change_require_ref(&change, MAIN_BRANCH, table->snapshot_id);
    const char *name = NULL;
    json_t *ref = NULL;
    json_object_foreach (empties ? table_part(table, "refs") : NULL, name, ref)
        if (strcmp(name, MAIN_BRANCH) != 0)
            table_change_remove_ref(&change, name, integer_at(ref, "snapshot-id", NO_SNAPSHOT));
    for (size_t number = 0; empties && number < table->snapshots.count; number++) {
        table_change_remove_snapshot(&change, table->snapshots.items[number].head.id);
        pace(call->fiber);
    }
    return call->methods->commit(call, table, &change, &result);
}

/* Some catalogs do not let the main branch go. */
static enum status close_table(struct table_call *call, const struct table *table)
{
    const enum status status = send_closure(call, table, true);
    return status == STATUS_INVALID ? send_closure(call, table, false) : status;
}

/* The keys were listed while the table was still there, so none is of a successor in its folder. */
static enum status delete_listed(struct table_call *call, struct uuid id, struct writer *listed)
{
    AUTO(table_drop_reference) struct table *table = NULL;
    AUTO(writer_free) struct writer doomed = {0};
    if (listed->size == 0)
        return STATUS_OK;
    TRY(load_same(call, id, &table));
    for (struct slice rest = writer_slice(listed); rest.size > 0;) {
        const struct slice key = text_split(&rest, '\0');
        if (!call->methods->needs_file(call, table, key))
            write_bytes(&doomed, slice_make(key.data, key.size + 1));
        pace(call->fiber);
    }
    listed->size = 0;
    return bucket_delete(call->fiber, file_bucket(call, table), writer_slice(&doomed),
                         &call->error);
}

static bool is_metadata(struct slice key)
{
    static const char ending[] = ".metadata.json";
    return memmem(key.data, key.size, ending, strlen(ending)) != NULL;
}

static bool is_listed_version(const struct table_call *call, const struct table *table,
                              struct slice key)
{
    JSON_FOR_EACH (entry, table_part(table, "metadata-log"))
        if (slice_equal(key, file_key(call, table, json_slice_at(entry, "metadata-file"))))
            return true;
    return slice_equal(key, file_key(call, table, table->metadata_uri));
}

/* What cannot be told counts as another's. */
static enum status check_version(struct table_call *call, const struct table *table,
                                 struct slice key, bool *is_foreign)
{
    AUTO(writer_free) struct writer text = {0};
    const struct uuid_text id = uuid_format(table->id);
    const enum status status =
        bucket_load(call->fiber, file_bucket(call, table), (const char *)key.data, call->size_limit,
                    &text, &call->error);
    if (status == STATUS_NOT_FOUND)
        return STATUS_OK;
    *is_foreign = status != STATUS_OK || text.size == 0 ||
                  memmem(text.data, text.size, id.text, strlen(id.text)) == NULL;
    return status == STATUS_TOO_LARGE ? STATUS_OK : status;
}

/* A table that is renamed keeps its folder, which a catalog then gives to the next of the old name.
 */
static enum status find_neighbour(struct table_call *call, const struct table *table, bool *has_one)
{
    AUTO(listing_free)
    struct listing listing = {file_bucket(call, table),
                              object_key_format("%smetadata/", table->place.key)};
    struct listed_object object;
    enum status status = STATUS_OK;
    while (!*has_one &&
           (status = listing_next(call->fiber, &listing, &object, &call->error)) == STATUS_OK)
        if (is_metadata(object.key) && !is_listed_version(call, table, object.key))
            TRY(check_version(call, table, object.key, has_one));
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static enum status empty_folder(struct table_call *call, const struct table *table,
                                const char *folder, bool takes_only_own)
{
    AUTO(listing_free)
    struct listing listing = {file_bucket(call, table),
                              object_key_format("%s%s/", table->place.key, folder)};
    AUTO(writer_free) struct writer listed = {0};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(call->fiber, &listing, &object, &call->error)) == STATUS_OK) {
        if (takes_only_own && !file_is_ours(table, object.key, &(int64_t){0}) &&
            !is_listed_version(call, table, object.key))
            continue;
        write_bytes(&listed, slice_make(object.key.data, object.key.size + 1));
        if (listed.size >= DELETED_AT_ONCE)
            TRY(delete_listed(call, table->id, &listed));
    }
    return status == STATUS_NOT_FOUND ? delete_listed(call, table->id, &listed) : status;
}

/* Only from two folders, since a catalog may have put other tables below this one. */
static enum status delete_files(struct table_call *call, const struct table *table)
{
    bool has_neighbour = false;
    if (call->methods == &rest_catalog_methods)
        TRY(find_neighbour(call, table, &has_neighbour));
    const struct object_key own_data = object_key_format("data/%s", uuid_format(table->id).text);
    TRY(empty_folder(call, table, has_neighbour ? own_data.text : "data", false));
    return empty_folder(call, table, "metadata", has_neighbour);
}

/* STATUS_NOT_FOUND once it is gone. `judged` may be NULL. */
static enum status take_step(struct table_call *call, struct uuid id, const struct table *judged)
{
    AUTO(table_drop_reference) struct table *table = NULL;
    TRY(load_same(call, id, &table));
    if (!table_is_closed(table) && judged != NULL &&
        !slice_equal(table_property(table, SOURCE_PROPERTY),
                     table_property(judged, SOURCE_PROPERTY)))
        return FAIL(&call->error, STATUS_IO, "another has just written to it");
    if (!table_is_closed(table))
        return close_table(call, table);
    if (table_owns_files(table))
        TRY(delete_files(call, table));
    table_drop_reference(&table);
    TRY(load_same(call, id, &table));
    return call->methods->drop(call, table);
}

enum status remove_table(struct table_call *call, struct uuid id, const struct table *judged)
{
    for (size_t attempt = 0;; attempt++) {
        TRY(table_call_attempt(call, attempt));
        const enum status status = take_step(call, id, judged);
        if (status != STATUS_OK && status != STATUS_EXISTS)
            return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
}

enum status table_remove(struct fiber *fiber, struct tables *tables, const struct table *table,
                         struct error *error)
{
    struct table_call call;
    enum status status = table_call_open(&call, fiber, tables, table->name);
    if (status == STATUS_OK)
        status = remove_table(&call, table->id, table);
    return table_call_close(&call, status, error);
}
