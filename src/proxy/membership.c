/* A consumer's heartbeats. Each tells all that it has, so a lost answer needs no care. */
#include <stdio.h>

#include "src/proxy/consumer.h"

#define FAILURE_DELAY SECOND

enum {
    HEARTBEAT_VERSION = 1,
    EPOCH_LEAVE = -1,
    REBALANCE_TIMEOUT_MS = 60000,
    /* Partitions that another member gives up should not lie idle for a whole interval. */
    INTERVAL_MAX_MS = 1000,
};

static struct consumer_group_heartbeat_request request_of(const struct relay *relay,
                                                          const struct proxy_consumer *consumer)
{
    struct consumer_group_heartbeat_request request = consumer_group_heartbeat_request_defaults;
    request.group_id = consumer->group;
    request.member_id =
        arena_copy(relay->arena, slice_from_string(uuid_format(consumer->member_id).text));
    request.member_epoch = consumer->epoch;
    return request;
}

static void tell_all(const struct relay *relay, const struct proxy_consumer *consumer,
                     struct consumer_group_heartbeat_request *request)
{
    request->rebalance_timeout_ms = REBALANCE_TIMEOUT_MS;
    request->subscribed_topic_regex =
        slice_is_null(consumer->pattern) ? SLICE_LITERAL("") : consumer->pattern;
    PROTOCOL_ARRAY(relay->arena, &request->subscribed_topic_names,
                   json_array_size(consumer->topics));
    for (size_t number = 0; number < request->subscribed_topic_names.count; number++)
        request->subscribed_topic_names.items[number] =
            json_slice(json_array_get(consumer->topics, number));
    PROTOCOL_ARRAY(relay->arena, &request->topic_partitions, consumer->positions.count);
    request->topic_partitions.count = 0;
    VECTOR_FOR_EACH (position, &consumer->positions)
        request->topic_partitions.items[request->topic_partitions.count++] =
            (struct consumer_group_heartbeat_request_topic){position->topic_id,
                                                            {&position->partition, 1}};
}

/* False when this node has yet to hear of one of its topics. */
static bool list_assigned(const struct relay *relay, const struct proxy_consumer *consumer,
                          const struct consumer_group_heartbeat_response *response,
                          struct positions *assigned)
{
    bool is_whole = true;
    VECTOR_FOR_EACH (run, &response->assignment.topic_partitions) {
        const struct topic *topic = image_find_topic_by_id(relay->cluster->image, run->topic_id);
        is_whole &= topic != NULL;
        for (size_t number = 0; topic != NULL && number < run->partitions.count; number++) {
            const struct position *old =
                positions_find(&consumer->positions, topic->name, run->partitions.items[number]);
            struct position position = {.topic_id = topic->id,
                                        .partition = run->partitions.items[number],
                                        .offset = OFFSET_UNKNOWN};
            (void)snprintf(position.topic, sizeof position.topic, "%.*s", SLICE_PRINT(topic->name));
            VECTOR_PUSH(assigned,
                        old != NULL && uuid_equal(old->topic_id, topic->id) ? *old : position);
        }
    }
    return is_whole;
}

/* True when the coordinator should hear of the change at once. */
static bool take_assignment(const struct relay *relay, struct proxy_consumer *consumer,
                            const struct consumer_group_heartbeat_response *response)
{
    struct positions assigned = {0};
    const bool is_whole = list_assigned(relay, consumer, response, &assigned);
    bool gives_up = false;
    VECTOR_FOR_EACH (old, &consumer->positions) {
        const bool stays =
            positions_find(&assigned, slice_from_string(old->topic), old->partition) != NULL;
        old->has_moved &= !stays;
        gives_up |= !stays;
    }
    if (gives_up && consumer->commits_by_itself)
        (void)!consumer_commit(relay, consumer, &consumer->positions, NULL, relay_deadline(relay));
    const bool has_changed = gives_up || assigned.count != consumer->positions.count;
    VECTOR_FREE(&consumer->positions);
    consumer->positions = assigned;
    /* So that `latest` means the time of the assignment. A poll reports any failure. */
    (void)!consumer_settle(relay, consumer, 0);
    return has_changed || !is_whole;
}

void consumer_heartbeat(const struct relay *relay, struct proxy_consumer *consumer)
{
    struct shard *shard = relay->cluster->shard;
    if (!consumer_is_subscribed(consumer))
        return;
    if (uuid_is_zero(consumer->member_id))
        consumer->member_id = uuid_generate(&shard->random);
    const int32_t coordinator = consumer_coordinator(relay, consumer);
    struct consumer_group_heartbeat_request request = request_of(relay, consumer);
    struct consumer_group_heartbeat_response response;
    tell_all(relay, consumer, &request);
    consumer->trouble = relay_ask(relay, coordinator, API_CONSUMER_GROUP_HEARTBEAT,
                                  HEARTBEAT_VERSION, &request, &response)
                            ?: response.error_code;
    int64_t delay = kafka_error_is_retriable(consumer->trouble) ? RELAY_RETRY_DELAY : FAILURE_DELAY;
    if (consumer->trouble == KAFKA_NONE) {
        consumer->epoch = response.member_epoch;
        const bool has_news =
            response.assignment.presence >= 0 && take_assignment(relay, consumer, &response);
        delay = has_news ? RELAY_RETRY_DELAY / 5
                         : CLAMP(response.heartbeat_interval_ms, 10, INTERVAL_MAX_MS) * MILLISECOND;
    } else if (consumer->trouble == KAFKA_FENCED_MEMBER_EPOCH ||
               consumer->trouble == KAFKA_UNKNOWN_MEMBER_ID ||
               (consumer->trouble == KAFKA_GROUP_ID_NOT_FOUND && consumer->epoch > 0)) {
        consumer->trouble = KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
        consumer->epoch = 0;
        consumer->positions.count = 0;
        delay = 0;
    }
    consumer->next_heartbeat = shard->now + delay;
}

void consumer_leave(const struct relay *relay, struct proxy_consumer *consumer)
{
    if (consumer->commits_by_itself)
        (void)!consumer_commit(relay, consumer, &consumer->positions, NULL, relay_deadline(relay));
    if (!uuid_is_zero(consumer->member_id)) {
        const int32_t coordinator = consumer_coordinator(relay, consumer);
        struct consumer_group_heartbeat_request request = request_of(relay, consumer);
        request.member_epoch = EPOCH_LEAVE;
        /* If that fails, its session ends by itself. */
        (void)!relay_ask(relay, coordinator, API_CONSUMER_GROUP_HEARTBEAT, HEARTBEAT_VERSION,
                         &request, &(struct consumer_group_heartbeat_response){0});
    }
    json_decref(consumer->topics);
    consumer->topics = NULL;
    slice_free(&consumer->pattern);
    VECTOR_FREE(&consumer->positions);
    consumer->member_id = (struct uuid){0};
    consumer->epoch = 0;
    consumer->trouble = KAFKA_NONE;
    consumer->is_assigned_by_hand = false;
}
