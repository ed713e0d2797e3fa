/* Decides whether the store can take more records: by its memory, its journal and the disk. */
#include "src/reactor/probe.h"
#include "src/storage/internal.h"

#define SPACE_INTERVAL SECOND

enum {
    QUEUED_ROUNDS_MAX = 3,
    /* Segment bytes, in journal sizes, that a restart may have to read to rebuild owners' state. */
    REPLAYED_JOURNAL_SIZES = 4,
};

size_t store_dirty_limit(const struct store *store)
{
    return shard_memory_budget(store->shard) / 4;
}

static uint64_t journal_length(const struct store *store)
{
    return store->journal.written_size - store->checkpointer.freed_at_size;
}

bool store_is_falling_behind(const struct store *store)
{
    return store->cache.dirty_size > store_dirty_limit(store) / 8 * 7 ||
           journal_length(store) > store->journal.size / 8 * 7;
}

/* What it takes to finish the work in hand: write-behind, journal files and a checkpoint. Every
 * shard counts as much for each of the others. */
static uint64_t reserve_size(const struct store *store)
{
    const uint64_t own =
        store->cache.dirty_size + 3 * store->journal.file_size + 3 * store->checkpointer.file_size;
    return store->space.min_free_size + own * store->shard->count;
}

static uint64_t headroom(const struct store *store)
{
    return store->space.free_size - MIN(reserve_size(store), store->space.free_size);
}

/* Appends of all shards, journalled and preallocated for, may have used the headroom up. */
static uint64_t space_at_risk(const struct store *store)
{
    return 5 * store->space.appended_size * store->shard->count;
}

bool store_space_is_short(const struct store *store)
{
    return headroom(store) < GIB;
}

bool store_is_exhausted(const struct store *store)
{
    return store->space.full &&
           store->space.free_size < reserve_size(store) - store->space.min_free_size / 2;
}

int64_t store_stall_time(const struct store *store)
{
    int64_t since = store->shard->now;
    if (store->journal.in_flight != NULL)
        since = store->journal.in_flight_since;
    if (store->writer.active > 0)
        since = MIN(since, store->writer.last_progress);
    return store->failed ? TIME_NEVER : store->shard->now - since;
}

static bool is_congested(const struct store *store)
{
    return store->cache.dirty_size > store_dirty_limit(store) ||
           journal_length(store) > store->journal.size ||
           store->journal.rounds.count > QUEUED_ROUNDS_MAX ||
           space_at_risk(store) > headroom(store);
}

enum store_admission store_admission(const struct store *store)
{
    if (store->space.full)
        return STORE_FULL;
    return is_congested(store) ? STORE_CONGESTED : STORE_OPEN;
}

static void ask_for_relief(struct store *store)
{
    const struct checkpointer *checkpointer = &store->checkpointer;
    const bool idle = checkpointer->number == checkpointer->durable_number;
    if (store->journal.written_size - checkpointer->begun_at_size > store->journal.size / 2 ||
        checkpointer->appended_size > REPLAYED_JOURNAL_SIZES * store->journal.size ||
        (idle && journal_length(store) > store->journal.size))
        checkpoint_within(store, 0);
    if (space_at_risk(store) > headroom(store) / 2)
        condition_broadcast(&store->space.stale);
}

void store_wait_for_room(struct store *store, struct task *task)
{
    PROBE(store->shard, true, "store congested");
    list_move_to_end(&store->room_waiters, &task->link);
    writer_poke(store);
    store_note_progress(store);
}

void store_note_append(struct store *store, size_t size)
{
    store->space.appended_size += size;
    store->checkpointer.appended_size += size;
}

void store_note_progress(struct store *store)
{
    condition_broadcast(&store->progress);
    /* A checkpoint's own rounds must not bring on the next. */
    if (store->checkpointer.deadline != TIME_NEVER || !list_is_empty(&store->room_waiters))
        ask_for_relief(store);
    if (list_is_empty(&store->room_waiters))
        return;
    if (store_admission(store) != STORE_CONGESTED) {
        while (!list_is_empty(&store->room_waiters))
            task_schedule(store->shard, LIST_POP(&store->room_waiters, struct task, link),
                          PRIORITY_FOREGROUND);
    } else if (store->cache.dirty_size > store_dirty_limit(store) && store->writer.active == 0) {
        /* Only tails under a block may be left, and only a checkpoint writes those. */
        checkpoint_within(store, 10 * MILLISECOND);
    }
}

void store_set_min_free_space(struct store *store, uint64_t size)
{
    if (size != store->space.min_free_size)
        condition_broadcast(&store->space.stale);
    store->space.min_free_size = size;
}

size_t store_cache_size(const struct store *store)
{
    return store->cache.clean_size;
}

struct io_space store_space(const struct store *store)
{
    return (struct io_space){store->space.free_size, store->space.total_size};
}

void store_note_space_taken(struct store *store, size_t size)
{
    store->space.free_size -= MIN(store->space.free_size, size);
    condition_broadcast(&store->space.stale);
}

void space_measure(struct fiber *fiber, struct store *store)
{
    const char *directory = store->settings.directory;
    const uint64_t counted = store->space.appended_size;
    struct io_space space = {0};
    const struct io_operation measure = {.kind = IO_SPACE, .path = directory, .space = &space};
    if (fiber_io(fiber, measure) < 0)
        return;
    store->space.appended_size -= counted;
    store->space.free_size = space.free_bytes;
    store->space.total_size = space.total_bytes;
    const bool full = headroom(store) == 0;
    PROBE(store->shard, full, "disk full");
    if (full && !store->space.full)
        shard_log(store->shard, LOG_WARN, "storage",
                  "%s has %llu MiB free and %llu MiB must stay free: new records are refused "
                  "until space is freed",
                  directory, (unsigned long long)(space.free_bytes / MIB),
                  (unsigned long long)(reserve_size(store) / MIB));
    if (!full && store->space.full)
        shard_log(store->shard, LOG_INFO, "storage", "%s has room again", directory);
    store->space.full = full;
}

void space_watch(struct fiber *fiber, void *argument)
{
    struct store *store = argument;
    while (!fiber_is_cancelled(fiber)) {
        condition_wait_until(fiber, &store->space.stale, store->shard->now + SPACE_INTERVAL);
        space_measure(fiber, store);
        store_note_progress(store);
        cache_shrink(store);
        if (space_at_risk(store) > headroom(store) && !store->space.full)
            fiber_sleep(fiber, MILLISECOND);
    }
}
