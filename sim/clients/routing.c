/* Finds leaders and coordinators, and decides which errors are worth another try. */
#include "sim/clients/client.h"

enum {
    BOOTSTRAP = NODES_MAX
};

void client_note_trouble(struct client *client, const char *what, const char *cause)
{
    (void)snprintf(client->last_trouble, sizeof client->last_trouble, "%s: %s: %s", client->name,
                   what, cause);
    sim_trace(client->model->world, "%s", client->last_trouble);
    client->has_metadata = false;
    client->coordinator = NO_NODE;
}

void client_rest(struct client *client, int64_t longest)
{
    arena_reset(&client->arena);
    const int64_t back_off = client->has_metadata ? 0 : 100 * MILLISECOND;
    fiber_sleep(client->fiber, random_between(&client->random, 0, MAX(longest, back_off)));
}

bool client_accepts(struct client *client, const char *what, int error)
{
    if (error == KAFKA_NONE)
        return true;
    /* No fault that is injected excuses these two. */
    const bool is_damage = error == KAFKA_CORRUPT_MESSAGE || error == KAFKA_KAFKA_STORAGE_ERROR;
    EXPECT(client, kafka_error_is_retriable(error) && !is_damage, "%s: %s failed with %s",
           client->name, what, kafka_error_name(error));
    client_note_trouble(client, what, kafka_error_name(error));
    return false;
}

bool error_is_refusal(int error)
{
    return error > KAFKA_NONE && error != KAFKA_REQUEST_TIMED_OUT &&
           error != KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND;
}

static void learn_address(struct client *client, int32_t slot, struct slice host, int32_t port)
{
    struct io_address *address = &client->connections[slot].address;
    const struct io_operation resolve = {
        .kind = IO_RESOLVE,
        .path = (const char *)arena_copy(&client->arena, host).data,
        .address = address,
    };
    EXPECT(client, fiber_io(client->fiber, resolve) >= 0, "there is no host \"%s\"", resolve.path);
    address->port = (uint16_t)port;
}

static void learn_node(struct client *client, int32_t node, struct slice host, int32_t port)
{
    EXPECT(client, node >= 0 && (size_t)node < client->workload->node_count, "there is no node %d",
           node);
    if (client->connections[node].address.port == 0)
        learn_address(client, node, host, port);
}

static int32_t any_node(struct client *client)
{
    const struct workload *workload = client->workload;
    const int32_t node = (int32_t)random_below(&client->random, workload->node_count);
    if (client->connections[node].address.port != 0)
        return node;
    learn_address(client, BOOTSTRAP, slice_from_string(workload->bootstrap_hosts[node]),
                  KAFKA_PORT);
    return BOOTSTRAP;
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
            (struct client_route){partition->leader_id, partition->leader_epoch};
    }
}

bool client_refresh(struct client *client)
{
    struct metadata_request request = metadata_request_defaults;
    request.topics.is_null = true;
    struct metadata_response response;
    const int64_t asked = client_now(client);
    const bool answered =
        client_call(client, any_node(client), API_METADATA, 1, &request, &response);
    client_disconnect(client, BOOTSTRAP);
    if (!answered)
        return false;
    client->has_metadata = true;
    client->controller = response.controller_id;
    for (size_t number = 0; number < client->model->topic_count; number++)
        learn_topic(client, &client->model->topics[number], &response, asked);
    VECTOR_FOR_EACH (broker, &response.brokers)
        learn_node(client, broker->node_id, broker->host, broker->port);
    return client->has_metadata;
}

static int32_t known_node(struct client *client, int32_t node, const char *what)
{
    if (node >= 0 && node < NODES_MAX && client->connections[node].address.port != 0)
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
    return known_node(client, client->controller, "controller");
}

int32_t client_epoch(const struct client *client, const struct model_partition *partition)
{
    return client->version_seed % 3 == 0
               ? -1
               : client->routes[partition->topic->number][partition->index].epoch;
}

int32_t client_coordinator(struct client *client, const struct model_group *group)
{
    if (client->coordinator != NO_NODE || (!client->has_metadata && !client_refresh(client)))
        return client->coordinator;
    struct find_coordinator_request request = find_coordinator_request_defaults;
    request.key = slice_from_string(group->name);
    *PROTOCOL_ARRAY(&client->arena, &request.coordinator_keys, 1) = request.key;
    struct find_coordinator_response response;
    if (!client_call(client, any_node(client), API_FIND_COORDINATOR, 0, &request, &response))
        return NO_NODE;
    struct find_coordinator_response_coordinator found = {.node_id = response.node_id,
                                                          .host = response.host,
                                                          .port = response.port,
                                                          .error_code = response.error_code};
    if (response.coordinators.count > 0)
        found = response.coordinators.items[0];
    if (client_accepts(client, "FindCoordinator", found.error_code)) {
        learn_node(client, found.node_id, found.host, found.port);
        client->coordinator = found.node_id;
    }
    return client->coordinator;
}
