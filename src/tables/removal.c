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

static enum status empty_folder(struct table_call *call, const struct table *table,
                                const char *folder)
{
    AUTO(listing_free)
    struct listing listing = {file_bucket(call, table),
                              object_key_format("%s%s/", table->place.key, folder)};
    AUTO(writer_free) struct writer listed = {0};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(call->fiber, &listing, &object, &call->error)) == STATUS_OK) {
        write_bytes(&listed, slice_make(object.key.data, object.key.size + 1));
        if (listed.size >= DELETED_AT_ONCE)
            TRY(delete_listed(call, table->id, &listed));
    }
    return status == STATUS_NOT_FOUND ? delete_listed(call, table->id, &listed) : status;
}

/* STATUS_NOT_FOUND once it is gone. */
static enum status take_step(struct table_call *call, struct uuid id)
{
    AUTO(table_drop_reference) struct table *table = NULL;
    TRY(load_same(call, id, &table));
    if (!table_is_closed(table))
        return close_table(call, table);
    /* Only these two, since a catalog may have put other tables below this one. */
    if (table_owns_files(table)) {
        TRY(empty_folder(call, table, "data"));
        TRY(empty_folder(call, table, "metadata"));
    }
    table_drop_reference(&table);
    TRY(load_same(call, id, &table));
    return call->methods->drop(call, table);
}

enum status remove_table(struct table_call *call, struct uuid id)
{
    for (size_t attempt = 0;; attempt++) {
        TRY(table_call_attempt(call, attempt));
        const enum status status = take_step(call, id);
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
        status = remove_table(&call, table->id);
    return table_call_close(&call, status, error);
}
