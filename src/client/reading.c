#include "src/client/reading.h"

#include "src/client/aborted.h"

/* Between fetches a consumer sends its heartbeats, and a poll notices a stop. */
#define FETCH_WAIT_MAX (250 * MILLISECOND)

enum {
    METADATA_VERSION = 12,
    LIST_OFFSETS_VERSION = 7,
    /* The last in which a leader serves all itself, and refers to no reader. */
    FETCH_VERSION = 10,
};

bool relay_may_retry(const struct relay *relay, enum kafka_error error, int64_t deadline)
{
    return error != KAFKA_NONE && error != KAFKA_UNKNOWN_TOPIC_OR_PARTITION &&
           kafka_error_is_retriable(error) && relay->cluster->shard->now < deadline &&
           !relay->cluster->stopping && fiber_sleep(relay->fiber, RELAY_RETRY_DELAY);
}

void relay_throttle(const struct relay *relay, int32_t throttle_ms)
{
    const struct cluster *cluster = relay->cluster;
    const int64_t end = cluster->shard->now + throttle_ms * MILLISECOND;
    while (cluster->shard->now < end && !cluster->stopping &&
           fiber_sleep(relay->fiber, MIN(end - cluster->shard->now, RELAY_RETRY_DELAY)))
        continue;
}

int32_t leader_of(const struct cluster *cluster, struct slice name, int32_t partition)
{
    const struct topic *topic = image_find_topic(cluster->image, name);
    /* This node's own server then says what the caller may know. */
    return topic_has_partition(topic, partition)
               ? cluster_leader_id(cluster, topic->assignments[partition])
               : cluster->node_id;
}

enum kafka_error ask_metadata(const struct relay *relay, struct slice topic, bool may_create,
                              struct metadata_response *response)
{
    const int64_t deadline = relay_deadline(relay);
    struct metadata_request request = metadata_request_defaults;
    request.allow_auto_topic_creation = may_create;
    request.topics.is_null = true;
    if (!slice_is_null(topic))
        PROTOCOL_ARRAY(relay->arena, &request.topics, 1)->name = topic;
    enum kafka_error outcome;
    do {
        outcome = relay_ask(relay, relay->cluster->node_id, API_METADATA, METADATA_VERSION,
                            &request, response);
        if (outcome == KAFKA_NONE && !slice_is_null(topic))
            outcome = response->topics.count == 1 ? response->topics.items->error_code
                                                  : KAFKA_UNKNOWN_SERVER_ERROR;
    } while (relay_may_retry(relay, outcome, deadline));
    return outcome;
}

enum kafka_error position_resolve(const struct relay *relay, struct position *position,
                                  bool reads_committed, int64_t deadline)
{
    struct list_offsets_request request = list_offsets_request_defaults;
    struct list_offsets_request_topic *topic = PROTOCOL_ARRAY(relay->arena, &request.topics, 1);
    request.replica_id = -1;
    request.isolation_level = reads_committed;
    topic->name = slice_from_string(position->topic);
    *PROTOCOL_ARRAY(relay->arena, &topic->partitions, 1) =
        (struct list_offsets_request_partition){position->partition, -1, position->offset};
    struct list_offsets_response response;
    enum kafka_error outcome;
    do {
        outcome = relay_ask(relay, leader_of(relay->cluster, topic->name, position->partition),
                            API_LIST_OFFSETS, LIST_OFFSETS_VERSION, &request, &response);
        if (outcome == KAFKA_NONE)
            outcome = response.topics.count == 1 && response.topics.items->partitions.count == 1
                          ? response.topics.items->partitions.items->error_code
                          : KAFKA_UNKNOWN_SERVER_ERROR;
    } while (relay_may_retry(relay, outcome, deadline));
    if (outcome == KAFKA_NONE)
        position->offset = response.topics.items->partitions.items->offset;
    return outcome;
}

bool harvest_is_over(const struct harvest *harvest)
{
    return harvest->is_full || harvest->fault.message[0] != '\0' ||
           harvest->text->size >= harvest->text_size_max;
}

static void take_batch(struct fiber *fiber, struct harvest *harvest, struct position *position,
                       struct slice batch)
{
    const size_t most = shard_memory_budget(fiber_shard(fiber)) / 16;
    const struct read_limits limits = {.decompressed_size = most, .snappy_block = most};
    AUTO(record_iterator_close) struct record_iterator records;
    record_iterator_open(&records, batch, &limits, &harvest->fault);
    for (struct record record; record_iterator_next(&records, &record);) {
        if (record.offset >= position->offset &&
            (harvest_is_over(harvest) || !harvest->take(harvest, position, &record)))
            return;
        position->offset = MAX(position->offset, record.offset + 1);
        fiber_yield_if_due(fiber);
    }
    if (records.status == STATUS_OK)
        position->offset = MAX(position->offset, batch_last_offset(&records.header) + 1);
}

static void take_answer(struct fiber *fiber, struct harvest *harvest, struct position *position,
                        const struct fetch_response_partition *answer)
{
    const int64_t before = position->offset;
    struct slice batches = answer->records.bytes;
    position->error = answer->error_code;
    for (struct slice batch;
         !harvest_is_over(harvest) && batch_next(&batches, &batch, NULL) == STATUS_OK;) {
        const struct batch_header header = batch_header_load(batch.data);
        if (fetched_batch_is_aborted(answer, &header) || (header.attributes & BATCH_CONTROL))
            position->offset = MAX(position->offset, batch_last_offset(&header) + 1);
        else
            take_batch(fiber, harvest, position, batch);
    }
    position->has_moved |= position->offset != before;
    harvest->has_advanced |= position->offset != before;
}

/* Without a session, the reply has the partitions in the order of the request. */
static void take_response(struct fiber *fiber, const struct fetch_response *response,
                          struct position **asked, size_t count, struct harvest *harvest)
{
    harvest->throttle_ms = MAX(harvest->throttle_ms, response->throttle_time_ms);
    VECTOR_FOR_EACH (topic, &response->responses) {
        VECTOR_FOR_EACH (answer, &topic->partitions) {
            if (count == 0 || answer->partition_index != (*asked)->partition ||
                !slice_equal_string(topic->topic, (*asked)->topic))
                return;
            take_answer(fiber, harvest, *asked++, answer);
            count--;
        }
    }
}

static void fetch_from(const struct relay *relay, int32_t node, struct position **asked,
                       size_t count, int64_t wait, struct harvest *harvest)
{
    AUTO(arena_free) struct arena arena = {0};
    struct fetch_request request = fetch_request_defaults;
    request.max_wait_ms = (int32_t)(wait / MILLISECOND);
    request.isolation_level = harvest->reads_committed;
    request.min_bytes = 1;
    request.max_bytes = (int32_t)MAX(harvest->room, 1);
    PROTOCOL_ARRAY(&arena, &request.topics, count);
    for (size_t number = 0; number < count; number++) {
        request.topics.items[number].topic = slice_from_string(asked[number]->topic);
        struct fetch_request_partition *partition =
            PROTOCOL_ARRAY(&arena, &request.topics.items[number].partitions, 1);
        partition->partition = asked[number]->partition;
        partition->fetch_offset = asked[number]->offset;
        partition->partition_max_bytes = request.max_bytes;
    }
    struct fetch_response response;
    const enum kafka_error outcome =
        relay_ask(&(struct relay){relay->fiber, relay->cluster, relay->caller, &arena}, node,
                  API_FETCH, FETCH_VERSION, &request, &response);
    for (size_t number = 0; number < count; number++)
        asked[number]->error = outcome;
    take_response(relay->fiber, &response, asked, count, harvest);
}

void positions_fetch(const struct relay *relay, struct positions *positions,
                     struct harvest *harvest)
{
    AUTO(arena_free) struct arena arena = {0};
    struct shard *shard = relay->cluster->shard;
    const size_t count = positions->count;
    const int64_t began = shard->now;
    const int64_t wait = CLAMP(harvest->deadline - began, 0, FETCH_WAIT_MAX);
    int32_t *leaders = ARENA_ARRAY(&arena, int32_t, count);
    struct position **asked = ARENA_ARRAY(&arena, struct position *, count);
    /* A wait on one leader would hold back what another has. */
    bool has_one_leader = true;
    harvest->has_advanced = false;
    for (size_t number = 0; number < count; number++) {
        const struct position *position = &positions->items[number];
        leaders[number] =
            position->offset >= 0
                ? leader_of(relay->cluster, slice_from_string(position->topic), position->partition)
                : -1;
        has_one_leader &= leaders[number] == leaders[0];
    }
    /* From a random place on, so that a size limit starves no partition. */
    const size_t first = count > 0 ? random_below(&shard->random, count) : 0;
    for (size_t step = 0; step < count && !harvest_is_over(harvest); step++) {
        const int32_t node = leaders[(first + step) % count];
        size_t asked_count = 0;
        for (size_t later = step; node >= 0 && later < count; later++) {
            if (leaders[(first + later) % count] == node) {
                asked[asked_count++] = &positions->items[(first + later) % count];
                leaders[(first + later) % count] = -1;
            }
        }
        if (asked_count > 0)
            fetch_from(relay, node, asked, asked_count, has_one_leader ? wait : 0, harvest);
    }
    if (!harvest->has_advanced && !harvest_is_over(harvest))
        fiber_sleep(relay->fiber, MAX(began + MIN(wait, RELAY_RETRY_DELAY / 2) - shard->now, 0));
}
