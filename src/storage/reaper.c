/* Deletes the files of removed segments. A file system that discards holds every flush up for all
 * that one commit has freed, so room is given back in steps, no faster than the disk writes. */
#include "src/storage/internal.h"

#define SPREAD_MAX (10 * SECOND)

enum {
    STEPS_PER_SECOND = 128
};

/* Removals that follow one another without a wait for more. */
struct burst {
    struct store *store;
    int64_t start;
    uint64_t freed_size; /* since the last pause */
};

static uint64_t step_size(const struct store *store)
{
    return align_down(store_write_rate(store) / STEPS_PER_SECOND, IO_BLOCK_SIZE);
}

static bool is_recent(const struct burst *burst)
{
    return burst->store->shard->now - burst->start < SPREAD_MAX;
}

/* Not where the room is needed, or a queue that does not end might fall behind the writes. */
static bool has_time(const struct fiber *fiber, const struct burst *burst)
{
    return is_recent(burst) && !store_space_is_short(burst->store) && !fiber_is_cancelled(fiber);
}

static void pace(struct fiber *fiber, struct burst *burst, uint64_t freed_size)
{
    burst->freed_size += freed_size;
    if (burst->freed_size < step_size(burst->store) || !has_time(fiber, burst))
        return;
    burst->freed_size = 0;
    fiber_sleep(fiber, SECOND / STEPS_PER_SECOND);
}

/* Gives the size that is left. A failure only makes the last step larger. */
static uint64_t shrink(struct fiber *fiber, struct burst *burst, struct segment *segment)
{
    const uint64_t step = step_size(burst->store);
    uint64_t size = segment->flushed;
    struct error ignored;
    if (size <= step || !has_time(fiber, burst) ||
        segment_acquire_handle(fiber, segment, false, &ignored) != STATUS_OK)
        return size;
    while (size > step && has_time(fiber, burst) &&
           file_on_handle(fiber, IO_TRUNCATE, segment->handle, size - step) >= 0) {
        size -= step;
        pace(fiber, burst, step);
    }
    segment_release_handle(segment);
    return size;
}

/* A file that outlives this, through an error or a crash, is swept at the next start. */
static void reap(struct fiber *fiber, struct burst *burst, struct segment *segment)
{
    const uint64_t size = shrink(fiber, burst, segment);
    segment_close_handle(fiber, segment);
    file_on_path(fiber, IO_REMOVE, segment_path(segment, "index").text);
    file_on_path(fiber, IO_REMOVE, segment_path(segment, "log").text);
    segment_free(segment);
    pace(fiber, burst, size);
}

static struct segment *next_to_reap(const struct store *store)
{
    LIST_FOR_EACH (segment, &store->removed_segments, struct segment, queued) {
        if (!journal_is_durable(&store->journal, segment->closed_round))
            break;
        if (segment->pins == 0)
            return segment;
    }
    return NULL;
}

void segments_reap(struct fiber *fiber, void *argument)
{
    struct store *store = argument;
    struct burst burst = {store, store->shard->now};
    while (!store->failed) {
        struct segment *segment = next_to_reap(store);
        /* A stop catches up on what the pauses have put off, since there may be no next start. */
        if (fiber_is_cancelled(fiber) && (segment == NULL || !is_recent(&burst)))
            return;
        if (segment != NULL) {
            reap(fiber, &burst, segment);
        } else {
            condition_wait(fiber, &store->chores);
            burst = (struct burst){store, store->shard->now};
        }
    }
}
