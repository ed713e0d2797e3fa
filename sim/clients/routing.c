/* Finds leaders and coordinators, and decides which errors are worth another try. */
#include "sim/clients/client.h"

#define REST_STEP (5 * SECOND)

void client_note_trouble(struct client *client, const char *what, const char *cause)
{
    (void)snprintf(client->last_trouble, sizeof client->last_trouble, "%s: %s: %s", client->name,
                   what, cause);
    sim_trace(client->model->world, "%s", client->last_trouble);
    client->has_metadata = false;
    client_forget_coordinators(client);
}

/* A long rest ends with the faults, or it would use up the time that the cluster has to recover. */
void client_rest(struct client *client, int64_t longest)
{
    arena_reset(&client->arena);
    const int64_t back_off = client->has_metadata ? 0 : 100 * MILLISECOND;
    const bool was_healed = client->workload->is_healed;
    for (int64_t left = random_between(&client->random, 1, MAX(longest, back_off) + 1);
         left > 0 && client->workload->is_healed == was_healed; left -= REST_STEP)
        fiber_sleep(client->fiber, MIN(left, REST_STEP));
}

bool client_accepts(struct client *client, const char *what, int error)
{
    if (error == KAFKA_NONE)
        return true;
    const bool is_fenced = error == KAFKA_POLICY_VIOLATION && client->model->may_be_fenced;
    client->is_dismissed |= is_fenced && client->workload->is_healed;
    /* Only the caller knows whether a fault excuses these two. */
    const bool is_damage = error == KAFKA_CORRUPT_MESSAGE || error == KAFKA_KAFKA_STORAGE_ERROR;
    EXPECT(client, (kafka_error_is_retriable(error) && !is_damage) || is_fenced,
           "%s: %s failed with %s", client->name, what, kafka_error_name(error));
    client_note_trouble(client, what, kafka_error_name(error));
    return false;
}

bool client_accepts_read(struct client *client, const struct model_partition *partition,
                         const char *what, int error)
{
    const struct workload *workload = client->workload;
    /* A read replica's origin may delete objects before the replica hears of it. */
    const bool may_lack_object =
        workload_bucket_has_failed(workload) || partition->topic->is_read_replica;
    const bool is_excused =
        (error == KAFKA_CORRUPT_MESSAGE && workload->disk_was_unreadable) ||
        (error == KAFKA_KAFKA_STORAGE_ERROR && (workload->disk_was_unreadable || may_lack_object));
    if (!is_excused)
        return client_accepts(client, what, error);
    client_note_trouble(client, what, kafka_error_name(error));
    return false;
}

/* Even without a fault, a fence may overtake a bundle under so short a grace, and two large batches
 * may be more than a small shard gathers. */
static bool may_lack_bundle(const struct workload *workload)
{
    const struct sim_world *world = workload->model->world;
    return (workload->kind->modes >> MODE_CLOUD & 1) &&
           (workload_bucket_has_failed(workload) ||
            sim_mark_count(world, SIM_PROBE, "late placeholder refused") > 0 ||
            sim_mark_count(world, SIM_PROBE, "batch refused for a slow bucket") > 0);
}

bool client_accepts_write(struct client *client, const char *what, int error)
{
    const struct workload *workload = client->workload;
    if (error != KAFKA_KAFKA_STORAGE_ERROR ||
        !(workload->disk_was_short || may_lack_bundle(workload)))
        return client_accepts(client, what, error);
    client_note_trouble(client, what, kafka_error_name(error));
    return false;
}

bool error_is_refusal(int error)
{
    return error > KAFKA_NONE && error != KAFKA_REQUEST_TIMED_OUT &&
           error != KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND;
}

void client_conclude(struct client *client, struct history *history, size_t write, int error)
{
    if (error == KAFKA_NONE)
        history_settle(history, write, client_now(client));
    else if (error_is_refusal(error))
        history_refuse(history, write);
}

static int32_t learn_node(struct client *client, int32_t id, struct slice host, int32_t port)
{
    EXPECT(client, port == KAFKA_PORT, "broker %d is said to listen on port %d", id, port);
    return check_node(client->model, host, id);
}

enum {
    DRAWS_MAX = 4
};

static int32_t draw_node(struct client *client)
{
    const size_t count = client->model->node_count;
    const size_t node = random_below(&client->random, count);
    /* Mostly a second draw, so that a node that is down does not use up the client's time. */
    return (int32_t)(has_node(client->live_nodes, node) ? node
                                                        : random_below(&client->random, count));
}

/* A client that speaks only HTTP has no metadata to tell it which nodes stay away. */
int32_t client_any_node(struct client *client)
{
    int32_t node = draw_node(client);
    for (int draws = 1; draws < DRAWS_MAX && has_node(client->silent_nodes, (size_t)node); draws++)
        node = draw_node(client);
    return node;
}

static struct client_route route_of(struct client *client, const struct model_topic *topic,
                                    const struct metadata_response_partition *listed)
{
    const int32_t node = model_find_node(client->model, listed->leader_id);
    if (listed->leader_id >= 0)
        check_leader(client->model, &topic->partitions[listed->partition_index], node,
                     listed->leader_epoch);
    return (struct client_route){node, listed->leader_epoch};
}

static void learn_topic(struct client *client, struct model_topic *topic,
                        const struct metadata_response *response, int64_t asked)
{
    const struct metadata_response_topic *listed = NULL;
    VECTOR_FOR_EACH (candidate, &response->topics)
        if (slice_equal_string(candidate->name, topic->name))
            listed = candidate;
    for (size_t index = 0; index < PARTITIONS_MAX; index++)
        client->routes[topic->number][index] = (struct client_route){NO_NODE, -1};
    if (listed == NULL) {
        check_topic(client->model, topic, 0, (struct uuid){0}, asked);
        return;
    }
    if (!client_accepts(client, "Metadata", listed->error_code))
        return;
    check_topic(client->model, topic, (int64_t)listed->partitions.count, listed->topic_id, asked);
    VECTOR_FOR_EACH (partition, &listed->partitions) {
        EXPECT(client, (size_t)partition->partition_index < listed->partitions.count,
               "%s lists partition %d", topic->name, partition->partition_index);
        client->routes[topic->number][partition->partition_index] =
            route_of(client, topic, partition);
    }
}

bool client_refresh(struct client *client)
{
    struct metadata_request request = metadata_request_defaults;
    request.topics.is_null = true;
    struct metadata_response response;
    const int64_t asked = client_now(client);
    if (!client_call(client, client_any_node(client), API_METADATA, 1, &request, &response))
        return false;
    client->has_metadata = true;
    client->live_nodes = 0;
    VECTOR_FOR_EACH (broker, &response.brokers)
        client->live_nodes |= 1U << learn_node(client, broker->node_id, broker->host, broker->port);
    client->controller = model_find_node(client->model, response.controller_id);
    for (size_t number = 0; number < client->model->topic_count && !client->model->has_only_ledgers;
         number++)
        learn_topic(client, &client->model->topics[number], &response, asked);
    return client->has_metadata;
}

static int32_t known_node(struct client *client, int32_t node, const char *what)
{
    if (node != NO_NODE && has_node(client->live_nodes, node))
        return node;
    client_note_trouble(client, what, "the metadata names none");
    return NO_NODE;
}

int32_t client_leader(struct client *client, const struct model_partition *partition)
{
    if (!client->has_metadata && !client_refresh(client))
        return NO_NODE;
    return known_node(client, client->routes[partition->topic->number][partition->index].leader,
                      "leader");
}

int32_t client_controller(struct client *client)
{
    if (!client->has_metadata && !client_refresh(client))
        return NO_NODE;
    return known_node(client,
                      client->version_seed % 2 == 0 ? client->controller : client_any_node(client),
                      "controller");
}

int32_t client_epoch(const struct client *client, const struct model_partition *partition)
{
    return client->version_seed % 3 == 0
               ? -1
               : client->routes[partition->topic->number][partition->index].epoch;
}

void client_forget_coordinators(struct client *client)
{
    for (size_t kind = 0; kind < COORDINATOR_KIND_COUNT; kind++)
        client->coordinators[kind] = NO_NODE;
}

int32_t client_coordinator(struct client *client, const struct model_group *group)
{
    return client_find_coordinator(client, COORDINATOR_OF_GROUP, group->name);
}

int32_t client_find_coordinator(struct client *client, enum coordinator_kind kind, const char *key)
{
    if (client->coordinators[kind] != NO_NODE || (!client->has_metadata && !client_refresh(client)))
        return client->coordinators[kind];
    struct find_coordinator_request request = find_coordinator_request_defaults;
    request.key = slice_from_string(key);
    request.key_type = (int8_t)kind;
    *PROTOCOL_ARRAY(&client->arena, &request.coordinator_keys, 1) = request.key;
    struct find_coordinator_response response;
    if (!client_call(client, client_any_node(client), API_FIND_COORDINATOR,
                     kind != COORDINATOR_OF_GROUP, &request, &response))
        return NO_NODE;
    struct find_coordinator_response_coordinator found = {.node_id = response.node_id,
                                                          .host = response.host,
                                                          .port = response.port,
                                                          .error_code = response.error_code};
    if (response.coordinators.count > 0)
        found = response.coordinators.items[0];
    if (client_accepts(client, "FindCoordinator", found.error_code))
        client->coordinators[kind] = learn_node(client, found.node_id, found.host, found.port);
    return client->coordinators[kind];
}
