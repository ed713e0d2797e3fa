#include "src/storage/test_rig.h"

#include <stdlib.h>

#include "src/base/plain_allocator.h"

static void note_failure(void *context, struct shard *shard, enum status status, const char *cause)
{
    (void)shard;
    (void)status;
    struct rig *rig = context;
    rig->failures++;
    error_set(&rig->error, "%s", cause);
}

static bool ends_with(const char *text, const char *suffix)
{
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

/* A write that goes on from inside a block is the rest of a short one. */
static void watch_write(void *watcher, const char *path, uint64_t position, size_t size)
{
    struct rig *rig = watcher;
    if (!ends_with(path, ".log"))
        return;
    const uint64_t id = strtoull(strrchr(path, '-') + 1, NULL, 16);
    for (uint64_t block = align_up(position, IO_BLOCK_SIZE); block < position + size;
         block += IO_BLOCK_SIZE) {
        const uint64_t key[] = {id, block};
        if (map_get(&rig->written_blocks, SLICE_OF(key)) == NULL) {
            map_insert(&rig->written_blocks, arena_copy(&rig->arena, SLICE_OF(key)), rig);
            continue;
        }
        (void)snprintf(rig->rewritten.path, sizeof rig->rewritten.path, "%s", path);
        rig->rewritten.position = block;
        rig->rewritten.count++;
    }
}

struct rig *rig_create(uint64_t seed, bool fault_sites)
{
    struct rig *rig = NEW(struct rig);
    FILE *trace = getenv("WEIR_TRACE") != NULL ? stderr : NULL;
    rig->world = sim_world_create((struct sim_options){seed, trace, fault_sites});
    rig->machine = sim_machine_create(rig->world, "node");
    rig->random.state = random_next(sim_random(rig->world));
    rig->settings = (struct store_settings){.directory = "/var/data",
                                            .journal_size = 4 * MIB,
                                            .direct_write_min_size = 32 * KIB,
                                            .checkpoint_interval = 3600 * SECOND,
                                            .failed = note_failure,
                                            .context = rig};
    rig->segment_size = 16 * MIB;
    rig->node_id = -1;
    sim_disk_settings(rig->machine)->watch_write = watch_write;
    sim_disk_settings(rig->machine)->watcher = rig;
    return rig;
}

void rig_destroy(struct rig *rig)
{
    sim_world_destroy(rig->world);
    for (size_t number = 0; number < rig->log_count; number++) {
        VECTOR_FREE(&rig->logs[number].entries);
        VECTOR_FREE(&rig->logs[number].past.entries);
    }
    map_free(&rig->written_blocks);
    arena_free(&rig->arena);
    memory_free(rig);
}

static bool is_home(struct fiber *fiber, const struct model_log *model)
{
    return model->shard == fiber_shard(fiber)->index;
}

/* Requires that no log is in two stores. */
static void locate_logs(struct rig *rig, uint32_t shard_count)
{
    bool is_found[RIG_LOGS_MAX] = {0};
    for (size_t group = 0; group < rig->log_count; group++)
        rig->logs[group].shard %= shard_count;
    for (uint32_t shard = 0; shard < shard_count; shard++) {
        const struct store *store = rig->stores[shard];
        for (const struct log *log = NULL; (log = store_next_log(store, log)) != NULL;) {
            REQUIRE(rig, log_group(log) < rig->log_count && !is_found[log_group(log)]);
            is_found[log_group(log)] = true;
            rig->logs[log_group(log)].shard = shard;
        }
    }
}

static void recover_shard(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    for (size_t group = 0; group < rig->log_count; group++)
        if (is_home(fiber, &rig->logs[group]))
            model_recover(fiber, &rig->logs[group]);
}

static void close_shard(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    struct store *store = rig->stores[fiber_shard(fiber)->index];
    for (size_t group = 0; group < rig->log_count; group++)
        if (is_home(fiber, &rig->logs[group]) && rig->logs[group].log != NULL)
            log_detach(rig->logs[group].log);
    if (store != NULL)
        store_close(fiber, store);
}

static void forget_process(struct rig *rig)
{
    for (size_t group = 0; group < rig->log_count; group++)
        rig->logs[group].log = NULL;
    memset((void *)rig->stores, 0, sizeof rig->stores);
}

void rig_open(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    rig->failures = 0;
    rig->damaged_count = 0;
    rig->status = data_directory_open(fiber, &rig->directory, rig->settings.directory, rig->node_id,
                                      &rig->error);
    if (rig->status != STATUS_OK)
        return;
    rig->settings.direct_io = rig->directory.direct_io;
    rig->status = data_directory_open_stores(fiber, &rig->directory, &rig->settings, rig->stores,
                                             &rig->error);
    if (rig->status != STATUS_OK) {
        rig_close(fiber, rig);
        return;
    }
    locate_logs(rig, fiber_shard(fiber)->count);
    fiber_call_all(fiber, recover_shard, rig);
}

void rig_close(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    fiber_call_all(fiber, close_shard, rig);
    data_directory_close(fiber, &rig->directory);
    if (rig->status == STATUS_OK && rig->failures == 0)
        for (struct model_log *model = rig->logs; model < rig->logs + rig->log_count; model++) {
            model_settle(model);
            model->existence = model->log != NULL ? PRESENT : ABSENT;
        }
    forget_process(rig);
}

enum status rig_start(struct rig *rig)
{
    sim_call(rig->machine, rig_open, rig);
    if (rig->status != STATUS_OK)
        REQUIRE(rig, sim_process_exit(rig->machine, NULL) == STATUS_OK);
    return rig->status;
}

void rig_stop(struct rig *rig)
{
    REQUIRE(rig, sim_call_bounded(rig->machine, rig_close, rig, 60 * SECOND, UINT64_MAX));
    REQUIRE(rig, sim_process_exit(rig->machine, NULL) == STATUS_OK);
}

void rig_crash(struct rig *rig, bool power_loss)
{
    if (power_loss)
        sim_power_loss(rig->machine);
    else
        sim_process_kill(rig->machine);
    forget_process(rig);
}

struct filling {
    struct rig *rig;
    size_t log_count;
    size_t count;
    size_t size;
    bool complete;
};

static void fill(struct fiber *fiber, void *argument)
{
    struct filling *filling = argument;
    struct rig *rig = filling->rig;
    while (rig->log_count < filling->log_count)
        model_create(model_add(rig));
    for (size_t number = 0; number < filling->count * filling->log_count; number++) {
        struct model_log *model = &rig->logs[number % filling->log_count];
        if (!model_wait_for_room(fiber, model))
            return;
        model_append(model, filling->size);
    }
    for (const struct model_log *model = rig->logs; model < rig->logs + filling->log_count; model++)
        while (model->durable_index < model->entries.count && rig->failures == 0)
            fiber_sleep(fiber, 100 * MICROSECOND);
    filling->complete = rig->failures == 0;
}

bool rig_fill(struct rig *rig, size_t log_count, size_t count, size_t size)
{
    struct filling filling = {rig, log_count, count, size};
    REQUIRE(rig, sim_call_bounded(rig->machine, fill, &filling, 120 * SECOND, UINT64_MAX));
    return filling.complete;
}

static void checkpoint(struct fiber *fiber, void *argument)
{
    struct rig *rig = argument;
    REQUIRE(rig, store_checkpoint(fiber, rig->stores[0], &rig->error) == STATUS_OK);
}

void rig_checkpoint(struct rig *rig)
{
    sim_call(rig->machine, checkpoint, rig);
}

const char *rig_file(struct rig *rig, const char *directory, const char *suffix, size_t number)
{
    AUTO(writer_free) struct writer paths = {0};
    REQUIRE(rig, sim_disk_list_files(rig->machine, directory, &paths));
    for (size_t position = 0; position < paths.size;) {
        const char *path = (const char *)paths.data + position;
        if (ends_with(path, suffix) && number-- == 0)
            return (const char *)arena_copy(&rig->arena, slice_from_string(path)).data;
        position += strlen(path) + 1;
    }
    return NULL;
}

uint64_t rig_directory_size(struct rig *rig, const char *directory)
{
    uint64_t size = 0;
    const char *path = NULL;
    for (size_t number = 0; (path = rig_file(rig, directory, "", number)) != NULL; number++)
        size += (uint64_t)sim_disk_size(rig->machine, path);
    return size;
}
