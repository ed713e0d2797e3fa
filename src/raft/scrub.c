/* Reads every log slowly, round and round, so that damage is found while other copies are good. */
#include "src/raft/driver.h"
#include "src/storage/log_reader.h"

#define STEP_SIZE (256 * KIB)
/* What a step costs at least, so that many empty logs are not read in a rush. */
#define STEP_MIN_COST (64 * KIB)
#define PASS_PAUSE_SIZE (64 * MIB)

struct scrub {
    struct replica *replica;
    uint64_t index; /* 0 once the log's end is reached */
    size_t size;
    bool is_done;
    struct condition done;
};

static enum status read_step(struct fiber *fiber, struct scrub *scrub, struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, scrub->replica->log, STEP_SIZE);
    reader.checks_disk = reader.salvages = true;
    enum status status = log_reader_seek_index(&reader, scrub->index, error);
    while (status == STATUS_OK) {
        AUTO(chain_free) struct chain payload = {0};
        status = log_reader_take(&reader, &payload, error);
        scrub->size += sizeof reader.entry + reader.entry.size;
        if (status != STATUS_OK || scrub->size >= STEP_SIZE)
            break;
        status = log_reader_next(&reader, error);
    }
    scrub->index = status == STATUS_OK || status == STATUS_CORRUPT ? reader.at.index : 0;
    return status;
}

/* In the replica's scope, so that the replica outlives it. */
static void run_step(struct fiber *fiber, void *argument)
{
    struct scrub *scrub = argument;
    struct error error;
    const enum status status = read_step(fiber, scrub, &error);
    if (status == STATUS_CORRUPT)
        replica_note_damage(scrub->replica, &error);
    else if (status == STATUS_IO)
        shard_log(fiber_shard(fiber), LOG_WARN, "raft", "the scrub skips a log: %s", error.message);
    scrub->is_done = true;
    condition_broadcast(&scrub->done);
}

static bool pay(struct fiber *fiber, struct raft_host *host, size_t size)
{
    const int64_t start = host->shard->now;
    while (!fiber_is_cancelled(fiber)) {
        const int64_t deadline = start + (int64_t)(size * SECOND / host->scrub_rate) + 1;
        if (host->shard->now >= deadline)
            return true;
        condition_wait_until(fiber, &host->rates_changed, deadline);
    }
    return false;
}

static void scrub_group(struct fiber *fiber, struct raft_host *host, uint64_t group)
{
    struct scrub scrub = {.index = 1};
    while (scrub.index > 0 && pay(fiber, host, MAX(scrub.size, STEP_MIN_COST))) {
        struct replica *replica = map_get(&host->replicas_by_group, SLICE_OF(group));
        if (replica == NULL)
            return;
        scrub = (struct scrub){replica, scrub.index};
        fiber_spawn(&replica->scope, run_step, &scrub);
        while (!scrub.is_done)
            condition_wait(fiber, &scrub.done);
    }
}

void scrub_keep_reading(struct fiber *fiber, void *argument)
{
    struct raft_host *host = argument;
    VECTOR(uint64_t) groups = {0};
    while (pay(fiber, host, PASS_PAUSE_SIZE)) {
        groups.count = 0;
        LIST_FOR_EACH (replica, &host->replicas, struct replica, link)
            VECTOR_PUSH(&groups, replica->group);
        /* From a random place, so that frequent restarts leave no log unread. */
        const size_t first = random_below(&host->shard->random, groups.count);
        for (size_t number = 0; number < groups.count && !fiber_is_cancelled(fiber); number++)
            scrub_group(fiber, host, groups.items[(first + number) % groups.count]);
    }
    VECTOR_FREE(&groups);
}
