/* Opens the stores of all shards, and moves logs between them.
 *
 * A move drains the log and checkpoints its store, checkpoints it in the new store with a higher
 * incarnation, and then checkpoints the old store without it. A crash in between leaves two equal
 * copies, and the next start merges them by the same steps. */
#include "src/base/arena.h"
#include "src/reactor/probe.h"
#include "src/storage/data_directory.h"
#include "src/storage/internal.h"

struct holder {
    uint64_t group;
    uint32_t shard; /* of the first copy found */
};

/* What each shard is given in a step that runs on all of them. */
struct opening {
    const struct store_settings *settings;
    struct map holders; /* by group */
    struct arena arena; /* holds them */
    uint32_t shard_count;
    uint32_t existing_count;
    struct store **stores;
    struct outcome {
        enum status status;
        struct error error;
    } *outcomes;
    struct store *source;
    struct writer *parcels; /* the source's departing logs, by their home */
    struct writer segment_names;
};

typedef enum status step_function(struct fiber *fiber, struct opening *opening,
                                  struct error *error);

struct step {
    struct opening *opening;
    step_function *function;
};

static void run_step(struct fiber *fiber, void *argument)
{
    const struct step *step = argument;
    struct outcome *outcome = &step->opening->outcomes[fiber_shard(fiber)->index];
    outcome->status = step->function(fiber, step->opening, &outcome->error);
}

static enum status first_failure(struct fiber *fiber, const struct opening *opening,
                                 struct error *error)
{
    for (uint32_t index = 0; index < fiber_shard(fiber)->count; index++)
        if (opening->outcomes[index].status != STATUS_OK)
            return FAIL(error, opening->outcomes[index].status, "%s",
                        opening->outcomes[index].error.message);
    return STATUS_OK;
}

static enum status on_all(struct fiber *fiber, struct opening *opening, step_function *function,
                          struct error *error)
{
    fiber_call_all(fiber, run_step, &(struct step){opening, function});
    return first_failure(fiber, opening, error);
}

static enum status on_source(struct fiber *fiber, struct opening *opening, step_function *function,
                             struct error *error)
{
    fiber_call(fiber, opening->source->shard->index, run_step, &(struct step){opening, function});
    return first_failure(fiber, opening, error);
}

static enum status open_own_store(struct fiber *fiber, struct opening *opening, struct error *error)
{
    const uint32_t index = fiber_shard(fiber)->index;
    return store_open(fiber, opening->settings, index, index >= opening->existing_count,
                      &opening->stores[index], error);
}

static bool is_departing(const struct opening *opening, const struct log *log)
{
    return log->store != opening->stores[log->destination];
}

/* Other logs keep changing meanwhile, but nothing deletes one. */
static enum status pack_departing(struct fiber *fiber, struct opening *opening, struct error *error)
{
    struct store *store = opening->source;
    size_t count = 0;
    LIST_FOR_EACH (log, &store->logs, struct log, link) {
        if (is_departing(opening, log)) {
            log_roll(log);
            count++;
        }
    }
    if (count == 0)
        return STATUS_OK;
    PROBE(store->shard, true, "logs moved between shards");
    LIST_FOR_EACH (log, &store->logs, struct log, link)
        if (is_departing(opening, log))
            TRY(log_settle_files(fiber, log, error));
    TRY(store_checkpoint(fiber, store, error));
    LIST_FOR_EACH (log, &store->logs, struct log, link)
        if (is_departing(opening, log))
            log_encode(&opening->parcels[log->destination], log);
    return STATUS_OK;
}

static enum status unpack_arriving(struct fiber *fiber, struct opening *opening,
                                   struct error *error)
{
    const uint32_t index = fiber_shard(fiber)->index;
    struct store *store = opening->stores[index];
    struct reader parcel = reader_make(writer_slice(&opening->parcels[index]));
    if (parcel.left == 0)
        return STATUS_OK;
    while (parcel.left > 0) {
        struct reader ahead = parcel;
        struct log *twin = store_find_log(store, read_varint(&ahead));
        uint64_t incarnation = read_varint(&ahead);
        PROBE(store->shard, twin != NULL, "interrupted move merged");
        AUTO(writer_free) struct writer own = {0};
        if (twin != NULL) {
            TRY(log_settle_files(fiber, twin, error));
            /* The copy that was made last is the one that may have been written to. */
            if (twin->incarnation > incarnation)
                log_encode(&own, twin);
            incarnation = MAX(incarnation, twin->incarnation);
            log_unload(fiber, twin);
        }
        struct log *log = log_decode(&parcel, store);
        CHECK(log != NULL);
        if (own.size > 0) {
            log_unload(fiber, log);
            log = log_decode(&(struct reader){own.data, own.size}, store);
        }
        log->incarnation = incarnation + 1;
    }
    return store_checkpoint(fiber, store, error);
}

static enum status forget_departed(struct fiber *fiber, struct opening *opening,
                                   struct error *error)
{
    struct store *store = opening->source;
    const size_t count_before = store->logs.count;
    LIST_FOR_EACH (log, &store->logs, struct log, link)
        if (is_departing(opening, log))
            log_unload(fiber, log);
    return store->logs.count < count_before ? store_checkpoint(fiber, store, error) : STATUS_OK;
}

static enum status move_logs_home(struct fiber *fiber, struct opening *opening,
                                  struct store *source, struct error *error)
{
    opening->source = source;
    for (uint32_t index = 0; index < fiber_shard(fiber)->count; index++)
        writer_free(&opening->parcels[index]);
    TRY(on_source(fiber, opening, pack_departing, error));
    TRY(on_all(fiber, opening, unpack_arriving, error));
    return on_source(fiber, opening, forget_departed, error);
}

static enum status claim_logs(struct fiber *fiber, struct opening *opening, struct error *error)
{
    (void)error;
    const struct shard *shard = fiber_shard(fiber);
    const bool is_surplus = opening->source != opening->stores[shard->index];
    LIST_FOR_EACH (log, &opening->source->logs, struct log, link) {
        struct holder *holder = map_get(&opening->holders, SLICE_OF(log->group));
        if (holder == NULL) {
            holder = ARENA_NEW(&opening->arena, struct holder);
            *holder = (struct holder){log->group, is_surplus ? (uint32_t)(log->group % shard->count)
                                                             : shard->index};
            map_insert(&opening->holders, SLICE_OF(holder->group), holder);
        }
        log->destination = holder->shard;
    }
    return STATUS_OK;
}

/* Sends away the logs that an earlier store has too, and all those of a store with no shard. */
static enum status gather_logs(struct fiber *fiber, struct opening *opening, struct store *source,
                               struct error *error)
{
    opening->source = source;
    TRY(on_source(fiber, opening, claim_logs, error));
    return move_logs_home(fiber, opening, source, error);
}

static enum status empty_surplus_store(struct fiber *fiber, struct opening *opening,
                                       uint32_t number, struct error *error)
{
    struct store *store = NULL;
    TRY(store_open(fiber, opening->settings, number, false, &store, error));
    const enum status status = gather_logs(fiber, opening, store, error);
    store_close(fiber, store);
    return status;
}

static enum status sweep_orphans(struct fiber *fiber, struct opening *opening, struct error *error)
{
    (void)error;
    const struct shard *shard = fiber_shard(fiber);
    const struct store *store = opening->stores[shard->index];
    for (const char *name = NULL; (name = directory_next_name(&opening->segment_names, name));) {
        uint64_t group = 0;
        uint64_t id = 0;
        if (!segment_parse_name(name, &group, &id))
            continue;
        const struct holder *holder = map_get(&opening->holders, SLICE_OF(group));
        if ((holder != NULL ? holder->shard : 0) != shard->index)
            continue;
        const struct log *log = store_find_log(store, group);
        if (log != NULL && log_find_segment(log, id) < log->segments.count)
            continue;
        PROBE(shard, true, "orphan file swept");
        file_on_path(fiber, IO_REMOVE,
                     path_format("%s/segments/%.80s", store->settings.directory, name).text);
    }
    return STATUS_OK;
}

static enum status set_store_count(struct fiber *fiber, struct data_directory *directory,
                                   uint32_t count, struct error *error)
{
    if (directory->identity.store_count == count)
        return STATUS_OK;
    directory->identity.store_count = count;
    return data_directory_save(fiber, directory, error);
}

static enum status open_all(struct fiber *fiber, struct opening *opening,
                            struct data_directory *directory, struct error *error)
{
    const uint32_t count = fiber_shard(fiber)->count;
    TRY(directory_list(fiber, path_format("%s/segments", directory->path).text,
                       &opening->segment_names, error));
    TRY(on_all(fiber, opening, open_own_store, error));
    /* The identity names a store from before a log moves in until after the last has left. */
    TRY(set_store_count(fiber, directory, MAX(count, opening->existing_count), error));
    for (uint32_t number = 0; number < MIN(count, opening->existing_count); number++)
        TRY(gather_logs(fiber, opening, opening->stores[number], error));
    for (uint32_t number = count; number < opening->existing_count; number++)
        TRY(empty_surplus_store(fiber, opening, number, error));
    TRY(set_store_count(fiber, directory, count, error));
    for (uint32_t number = count; number < opening->existing_count; number++)
        TRY(store_erase(fiber, store_path(directory->path, number).text, error));
    return on_all(fiber, opening, sweep_orphans, error);
}

static struct opening opening_make(const struct fiber *fiber, struct store *const *stores)
{
    const uint32_t count = fiber_shard(fiber)->count;
    return (struct opening){.shard_count = count,
                            .stores = (struct store **)stores,
                            .outcomes = NEW_ARRAY(struct outcome, count),
                            .parcels = NEW_ARRAY(struct writer, count)};
}

static void opening_free(struct opening *opening)
{
    for (uint32_t index = 0; index < opening->shard_count; index++)
        writer_free(&opening->parcels[index]);
    writer_free(&opening->segment_names);
    map_free(&opening->holders);
    arena_free(&opening->arena);
    memory_free(opening->parcels);
    memory_free(opening->outcomes);
}

enum status data_directory_open_stores(struct fiber *fiber, struct data_directory *directory,
                                       const struct store_settings *settings, struct store **stores,
                                       struct error *error)
{
    AUTO(opening_free) struct opening opening = opening_make(fiber, stores);
    opening.settings = settings;
    opening.existing_count = directory->identity.store_count;
    return open_all(fiber, &opening, directory, error);
}

enum status stores_move_logs(struct fiber *fiber, struct store *const *stores, struct error *error)
{
    AUTO(opening_free) struct opening opening = opening_make(fiber, stores);
    for (uint32_t index = 0; index < opening.shard_count; index++)
        TRY(move_logs_home(fiber, &opening, stores[index], error));
    return STATUS_OK;
}
