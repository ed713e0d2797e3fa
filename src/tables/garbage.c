/* Deletes the manifests and the lists that no snapshot needs.
 *
 * A snapshot's manifests are those that it added, and some of its parent's. So a manifest is needed
 * only if the snapshot that added it is retained, or one whose parent is gone lists it, and there
 * are few of those lists to read. */
#include "src/base/map.h"
#include "src/reactor/probe.h"
#include "src/tables/internal.h"

#define DELETED_AT_ONCE (64 * KIB)

enum {
    SWEEP_INTERVAL = 32, /* in commits */
    MEMORY_LIMIT_FACTOR = 8,
};

struct collection {
    struct table_call *call;
    const struct table *table;
    struct arena arena;
    struct map settled; /* the keys that are needed, or already doomed */
    struct writer doomed;
};

static void collection_free(struct collection *collection)
{
    map_free(&collection->settled);
    arena_free(&collection->arena);
    writer_free(&collection->doomed);
}

/* False where it was settled before, or is not the table's to delete. */
static bool settle(struct collection *collection, struct slice key)
{
    pace(collection->call->fiber);
    if (slice_is_null(key) || map_get(&collection->settled, key) != NULL)
        return false;
    map_insert(&collection->settled, arena_copy(&collection->arena, key), collection);
    return true;
}

static struct slice key_of(const struct collection *collection, struct slice uri)
{
    return file_key(collection->call, collection->table, uri);
}

static enum status check_memory(struct collection *collection)
{
    return collection->arena.used <= MEMORY_LIMIT_FACTOR * collection->call->size_limit
               ? STATUS_OK
               : FAIL(&collection->call->error, STATUS_TOO_LARGE, "it has too many manifests");
}

/* The current one is read too, since a mistake about it would cost the most. */
static enum status find_needed(struct collection *collection)
{
    const struct table *table = collection->table;
    VECTOR_FOR_EACH (snapshot, &table->snapshots) {
        settle(collection, key_of(collection, snapshot->list_uri));
        if (table_snapshot(table, snapshot->head.parent_id) != NULL &&
            snapshot->head.id != table->snapshot_id)
            continue;
        AUTO(manifest_list_free) struct manifest_list list = {0};
        TRY(file_load_list(collection->call, snapshot, &list));
        VECTOR_FOR_EACH (manifest, &list.manifests)
            settle(collection, key_of(collection, manifest->uri));
        TRY(check_memory(collection));
    }
    return STATUS_OK;
}

static void doom(struct collection *collection, struct slice key)
{
    write_bytes(&collection->doomed, key);
    write_u8(&collection->doomed, 0);
}

static enum status delete_doomed(struct collection *collection)
{
    struct table_call *call = collection->call;
    TRY(bucket_delete(call->fiber, file_bucket(call, collection->table),
                      writer_slice(&collection->doomed), &call->error));
    collection->doomed.size = 0;
    return STATUS_OK;
}

static enum status doom_expired(struct collection *collection, const struct snapshot *snapshot)
{
    AUTO(manifest_list_free) struct manifest_list list = {0};
    const enum status status = file_load_list(collection->call, snapshot, &list);
    if (status != STATUS_OK)
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    VECTOR_FOR_EACH (manifest, &list.manifests) {
        const struct slice key = key_of(collection, manifest->uri);
        if (manifest->snapshot_id != NO_SNAPSHOT &&
            table_snapshot(collection->table, manifest->snapshot_id) == NULL &&
            settle(collection, key))
            doom(collection, key);
    }
    if (settle(collection, key_of(collection, snapshot->list_uri)))
        doom(collection, key_of(collection, snapshot->list_uri));
    return check_memory(collection);
}

/* Finds what our crashes and lost races have left, and snapshots that others have expired. A commit
 * can no longer land once its sequence number is taken. */
static enum status sweep(struct collection *collection)
{
    struct table_call *call = collection->call;
    const struct table *table = collection->table;
    AUTO(listing_free)
    struct listing listing = {file_bucket(call, table),
                              object_key_format("%smetadata/", table->place.key)};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(call->fiber, &listing, &object, &call->error)) == STATUS_OK) {
        int64_t sequence = 0;
        pace(call->fiber);
        if (!file_is_ours(table, object.key, &sequence) || sequence > table->last_sequence ||
            table_has_sequence(table, sequence) ||
            map_get(&collection->settled, object.key) != NULL)
            continue;
        PROBE(call->tables->shard, true, "table's sweep finds an orphan");
        doom(collection, object.key);
        if (collection->doomed.size >= DELETED_AT_ONCE)
            TRY(delete_doomed(collection));
    }
    return status == STATUS_NOT_FOUND ? delete_doomed(collection) : status;
}

static bool has_expired_any(const struct table *before, const struct table *after)
{
    VECTOR_FOR_EACH (snapshot, &before->snapshots)
        if (table_snapshot(after, snapshot->head.id) == NULL)
            return true;
    return false;
}

enum status collect_garbage(struct table_call *call, const struct table *before,
                            const struct table *after)
{
    struct shard *shard = call->tables->shard;
    /* By chance, since another writer may take every sequence number that a rule would pick. */
    const bool sweeps =
        random_one_in(&shard->random, SWEEP_INTERVAL) || FAULT_SITE(shard, "table is swept early");
    if (!table_owns_files(after) || !(sweeps || has_expired_any(before, after)))
        return STATUS_OK;
    AUTO(collection_free)
    struct collection collection = {call, after, .settled.seed = shard_random(shard)};
    const enum status status = find_needed(&collection);
    /* Another writer has expired more since. */
    if (status != STATUS_OK)
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    VECTOR_FOR_EACH (snapshot, &before->snapshots)
        if (table_snapshot(after, snapshot->head.id) == NULL)
            TRY(doom_expired(&collection, snapshot));
    TRY(delete_doomed(&collection));
    return sweeps ? sweep(&collection) : STATUS_OK;
}
