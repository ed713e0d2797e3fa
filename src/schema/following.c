/* Brings a node's shelf up to the end of SCHEMAS_TOPIC. */
#include <inttypes.h>

#include "src/reactor/probe.h"
#include "src/schema/internal.h"

#define COMPLAINT_INTERVAL (10 * SECOND)

enum {
    FETCH_VERSION = 13,
    FETCH_SIZE = 1 << 20,
};

static const struct topic *find_topic(const struct registry *registry)
{
    return image_find_topic(registry->cluster->image, SLICE_LITERAL(SCHEMAS_TOPIC));
}

/* NULL once that topic is gone. */
static const struct assignment *find_partition(const struct registry *registry)
{
    const struct topic *topic = image_find_topic_by_id(registry->cluster->image, registry->topic);
    return topic != NULL ? topic->assignments[0] : NULL;
}

struct leader_answer registry_ask_leader(struct fiber *fiber, struct registry *registry,
                                         struct slice body)
{
    const struct assignment *assignment = find_partition(registry);
    const int32_t leader =
        assignment != NULL ? cluster_leader_id(registry->cluster, assignment) : -1;
    struct leader_call call = {SERVICE_SCHEMAS, body, .answer = {KAFKA_NOT_LEADER_OR_FOLLOWER}};
    if (leader >= 0)
        cluster_call_and_wait(fiber, registry->cluster, assignment, leader, &call);
    return call.answer;
}

static void start_over(struct fiber *fiber, struct registry *registry)
{
    semaphore_acquire(fiber, &registry->keeper);
    registry->good_since = 0;
    while (shelf_clear_some(&registry->shelf))
        fiber_yield_if_due(fiber);
    registry->offset = 0;
    semaphore_release(&registry->keeper);
}

static void complain(struct registry *registry, int64_t offset, const struct error *error)
{
    const struct shard *shard = registry->cluster->shard;
    if (shard->now < registry->next_complaint)
        return;
    registry->next_complaint = shard->now + COMPLAINT_INTERVAL;
    shard_log(shard, LOG_WARN, "registry",
              "passing over offset %" PRId64 " of " SCHEMAS_TOPIC ": %s", offset, error->message);
}

static void apply_batch(struct fiber *fiber, struct registry *registry, struct slice batch)
{
    const struct read_limits limits = {
        .decompressed_size = shard_memory_budget(fiber_shard(fiber)) / 16,
        .snappy_block = shard_memory_budget(fiber_shard(fiber)) / 16};
    struct error error;
    struct record_iterator records;
    record_iterator_open(&records, batch, &limits, &error);
    for (struct record record;
         !(records.header.attributes & BATCH_CONTROL) && record_iterator_next(&records, &record);) {
        struct error cause;
        if (record.offset >= registry->offset &&
            record_apply(&registry->shelf, record.key, record.value, &cause) != STATUS_OK)
            complain(registry, record.offset, &cause);
        fiber_yield_if_due(fiber);
    }
    if (records.status != STATUS_OK)
        complain(registry, records.header.base_offset, &error);
    registry->offset = MAX(registry->offset, batch_last_offset(&records.header) + 1);
    record_iterator_close(&records);
}

static enum kafka_error take(struct fiber *fiber, struct registry *registry,
                             const struct fetch_response_partition *answer)
{
    if (answer->error_code == KAFKA_OFFSET_OUT_OF_RANGE &&
        answer->log_start_offset > registry->offset) {
        registry->offset = answer->log_start_offset;
        return KAFKA_NONE;
    }
    if (answer->error_code != KAFKA_NONE)
        return answer->error_code;
    const int64_t before = registry->offset;
    struct slice batches = answer->records.bytes;
    semaphore_acquire(fiber, &registry->keeper);
    for (struct slice batch; batch_next(&batches, &batch, NULL) == STATUS_OK;)
        apply_batch(fiber, registry, batch);
    semaphore_release(&registry->keeper);
    /* A broker that is short of memory, or of its bucket, may send nothing. */
    return registry->offset > before ? KAFKA_NONE : KAFKA_OFFSET_NOT_AVAILABLE;
}

/* A version that names topics by id, and from no rack, so that the leader itself answers. */
static enum kafka_error fetch_more(struct fiber *fiber, struct registry *registry)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct relay_caller caller = {RELAY_OF_BROKER,
                                        .client_id = SLICE_LITERAL("weir-registry")};
    const struct assignment *assignment = find_partition(registry);
    if (assignment == NULL)
        return KAFKA_UNKNOWN_TOPIC_ID;
    struct fetch_request request = fetch_request_defaults;
    struct fetch_request_topic *topic = PROTOCOL_ARRAY(&arena, &request.topics, 1);
    struct fetch_request_partition *partition = PROTOCOL_ARRAY(&arena, &topic->partitions, 1);
    request.max_wait_ms = 500;
    request.min_bytes = 1;
    topic->topic_id = registry->topic;
    partition->fetch_offset = registry->offset;
    partition->partition_max_bytes = FETCH_SIZE;
    struct fetch_response response;
    const enum kafka_error outcome =
        relay_ask(&(struct relay){fiber, registry->cluster, &caller, &arena},
                  cluster_leader_id(registry->cluster, assignment), API_FETCH, FETCH_VERSION,
                  &request, &response);
    if (outcome != KAFKA_NONE || response.responses.count != 1 ||
        response.responses.items->partitions.count != 1)
        return outcome ?: KAFKA_UNKNOWN_SERVER_ERROR;
    return take(fiber, registry, response.responses.items->partitions.items);
}

/* Another node may have created it, and this one not heard yet. */
static bool settle_topic(struct fiber *fiber, struct registry *registry)
{
    struct cluster *cluster = registry->cluster;
    AUTO(arena_free) struct arena arena = {0};
    struct command barrier = {COMMAND_BARRIER};
    if (find_topic(registry) == NULL &&
        cluster_submit(fiber, cluster, &barrier, &arena, &registry->trouble) != KAFKA_NONE)
        return false;
    const struct topic *topic = find_topic(registry);
    const struct uuid id = topic != NULL ? topic->id : (struct uuid){0};
    if (!uuid_equal(id, registry->topic))
        start_over(fiber, registry);
    registry->topic = id;
    return true;
}

/* Compaction may since have removed a tombstone, and with it the news that a schema is gone. */
static bool may_have_missed_tombstones(const struct registry *registry, int64_t read_at)
{
    const struct topic *topic = find_topic(registry);
    const int64_t kept_ms =
        topic != NULL ? topic_integer(registry->cluster->image, topic, TOPIC_DELETE_RETENTION_MS)
                      : -1;
    return kept_ms >= 0 && registry->offset > 0 &&
           (registry->cluster->shard->now - read_at) / MILLISECOND > kept_ms / 2;
}

static bool run_round(struct fiber *fiber, struct registry *registry)
{
    const int64_t began = registry->cluster->shard->now;
    if (!settle_topic(fiber, registry))
        return false;
    if (uuid_is_zero(registry->topic))
        return true;
    const struct leader_answer end = registry_ask_leader(fiber, registry, SLICE_LITERAL("\1"));
    enum kafka_error outcome = end.error;
    if (outcome == KAFKA_NONE && registry->offset != end.values[0] &&
        (registry->offset > end.values[0] ||
         may_have_missed_tombstones(registry, registry->read_at))) {
        PROBE(registry->cluster->shard, true, "registry read anew");
        start_over(fiber, registry);
    }
    if (registry->offset == 0)
        registry->read_at = began;
    while (outcome == KAFKA_NONE && registry->offset < end.values[0])
        outcome = fetch_more(fiber, registry);
    if (outcome != KAFKA_NONE)
        return FAIL(&registry->trouble, false,
                    "the leader of " SCHEMAS_TOPIC " is not available (%s)",
                    kafka_error_name(outcome));
    registry->read_at = began;
    return true;
}

static void lead_round(struct fiber *fiber, void *argument)
{
    struct registry *registry = argument;
    const int64_t began = registry->cluster->shard->now;
    const uint64_t round = ++registry->rounds_begun;
    if (run_round(fiber, registry)) {
        registry->last_good_round = round;
        registry->good_since = MAX(began, 1);
    } else {
        fiber_sleep(fiber, REGISTRY_RETRY_DELAY);
    }
    registry->is_catching_up = false;
    condition_broadcast(&registry->round_ended);
}

bool registry_catch_up(struct fiber *fiber, struct registry *registry, int64_t patience)
{
    const struct cluster *cluster = registry->cluster;
    const uint64_t wanted = registry->rounds_begun + 1;
    int64_t deadline = cluster->shard->now + patience;
    for (int64_t offset = registry->offset; registry->last_good_round < wanted;
         offset = registry->offset) {
        if (cluster->stopping)
            return FAIL(&registry->trouble, false, "this node is stopping");
        if (cluster->shard->now >= deadline || fiber_is_cancelled(fiber))
            return false;
        if (!registry->is_catching_up)
            fiber_spawn(&registry->scope, lead_round, registry);
        registry->is_catching_up = true;
        condition_wait_until(fiber, &registry->round_ended, deadline);
        /* A long topic takes its time. */
        if (registry->offset > offset)
            deadline = MAX(deadline, cluster->shard->now + patience);
    }
    return true;
}
