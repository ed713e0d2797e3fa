/* Moves replicas between nodes and shards, cancels moves, asks for elections, and turns write
 * caching on and off. */
#include "sim/clients/client.h"

enum {
    TIMEOUT_MS = 2000,
    FACTOR_MAX = 5,
};

/* `benign` is a refusal that the state of the cluster may explain. */
static bool accepts(struct client *client, const struct model_partition *partition,
                    const char *what, int error, int benign)
{
    if (error != KAFKA_NONE && (error == benign || !partition_is_usable(partition))) {
        sim_trace(client->model->world, "%s: %s: %s", client->name, what, kafka_error_name(error));
        return false;
    }
    return client_accepts(client, what, error);
}

static size_t draw_factor(struct client *client, const struct model_partition *partition)
{
    const size_t most = MIN(client->model->joined_count, FACTOR_MAX);
    if (client->workload->keeps_replication_factors || random_one_in(&client->random, 2))
        return (size_t)partition->topic->replication_factor;
    return 1 + random_below(&client->random, most);
}

/* Mostly near the present replicas, as an operator's moves are. */
static uint32_t draw_target(struct client *client, const struct model_partition *partition,
                            struct int32_array *target)
{
    const struct model *model = client->model;
    const size_t count = draw_factor(client, partition);
    const uint64_t stranger_odds = PICK(&client->random, 1, 3, 10);
    PROTOCOL_ARRAY(&client->arena, target, count);
    uint32_t taken = 0;
    for (size_t place = 0; place < count;) {
        const size_t node = random_below(&client->random, model->node_count);
        if (has_node(taken, node) || !has_node(model->joined_nodes, node) ||
            !(has_node(partition->replicas, node) || random_one_in(&client->random, stranger_odds)))
            continue;
        taken |= 1U << node;
        target->items[place++] = model->node_ids[node];
    }
    return taken;
}

static bool reassign(struct client *client, struct model_partition *partition, bool cancels)
{
    struct alter_partition_reassignments_request request =
        alter_partition_reassignments_request_defaults;
    request.timeout_ms = TIMEOUT_MS;
    struct alter_partition_reassignments_request_topic *topic =
        PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    topic->name = slice_from_string(partition->topic->name);
    struct alter_partition_reassignments_request_partition *wanted =
        PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1);
    wanted->partition_index = partition->index;
    wanted->replicas.is_null = cancels;
    const uint32_t target =
        cancels ? ANY_TARGET : draw_target(client, partition, &wanted->replicas);
    const size_t write = history_begin(&partition->targets, target, client_now(client));
    struct alter_partition_reassignments_response response;
    if (!client_call(client, client_controller(client), API_ALTER_PARTITION_REASSIGNMENTS, 0,
                     &request, &response) ||
        !client_accepts(client, "AlterPartitionReassignments", response.error_code))
        return false;
    EXPECT(client, response.responses.count == 1 && response.responses.items->partitions.count == 1,
           "AlterPartitionReassignments answered another question");
    const int error = response.responses.items->partitions.items->error_code;
    client_conclude(client, &partition->targets, write, error);
    if (!accepts(client, partition, "AlterPartitionReassignments", error,
                 cancels ? KAFKA_NO_REASSIGNMENT_IN_PROGRESS : KAFKA_NONE))
        return false;
    client_count_durable(client, cancels ? OPERATION_CANCELLED_MOVE : OPERATION_MOVE);
    return true;
}

static bool move(struct client *client, struct model_partition *partition)
{
    if (!reassign(client, partition, false))
        return false;
    if (random_one_in(&client->random, 2)) {
        client_rest(client, PICK(&client->random, 0, 30, 300) * MILLISECOND);
        reassign(client, partition, !random_one_in(&client->random, 3));
    }
    return true;
}

static bool move_to_shard(struct client *client, const struct model_partition *partition)
{
    int32_t node = client_any_node(client);
    while (!has_node(partition->replicas, node))
        node = client_any_node(client);
    struct alter_replica_log_dirs_request request = alter_replica_log_dirs_request_defaults;
    struct alter_replica_log_dirs_request_directory *directory =
        PROTOCOL_ARRAY(&client->arena, &request.dirs, 1);
    directory->path =
        arena_format(&client->arena, DATA_DIRECTORY "/journals/%d",
                     (int)random_below(&client->random, PICK(&client->random, 2, SHARDS_MAX)));
    struct alter_replica_log_dirs_request_topic *topic =
        PROTOCOL_ARRAY(&client->arena, &directory->topics, 1);
    topic->name = slice_from_string(partition->topic->name);
    *PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1) = partition->index;
    struct alter_replica_log_dirs_response response;
    if (!client_call(client, node, API_ALTER_REPLICA_LOG_DIRS, 0, &request, &response))
        return false;
    EXPECT(client, response.results.count == 1 && response.results.items->partitions.count == 1,
           "AlterReplicaLogDirs answered another question");
    if (!accepts(client, partition, "AlterReplicaLogDirs",
                 response.results.items->partitions.items->error_code, KAFKA_LOG_DIR_NOT_FOUND))
        return false;
    client_count_durable(client, OPERATION_SHARD_MOVE);
    return true;
}

static bool elect(struct client *client, const struct model_partition *partition)
{
    struct elect_leaders_request request = elect_leaders_request_defaults;
    request.timeout_ms = TIMEOUT_MS;
    request.topic_partitions.is_null = random_one_in(&client->random, 4);
    if (!request.topic_partitions.is_null) {
        struct elect_leaders_request_topic *topic =
            PROTOCOL_ARRAY(&client->arena, &request.topic_partitions, 1);
        topic->topic = slice_from_string(partition->topic->name);
        *PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1) = partition->index;
    }
    struct elect_leaders_response response;
    if (!client_call(client, client_controller(client), API_ELECT_LEADERS, 0, &request,
                     &response) ||
        !client_accepts(client, "ElectLeaders", response.error_code))
        return false;
    VECTOR_FOR_EACH (topic, &response.replica_election_results)
        VECTOR_FOR_EACH (answer, &topic->partition_result)
            if (accepts(client, partition, "ElectLeaders", answer->error_code,
                        KAFKA_ELECTION_NOT_NEEDED))
                client_count(client, OPERATION_ELECTION);
    return true;
}

static bool switch_caching(struct client *client, const struct model_partition *partition)
{
    const char *value = random_one_in(&client->random, 3) ? "false" : "true";
    return accepts(client, partition, "AlterConfigs",
                   client_configure(client, client_controller(client), partition->topic,
                                    "write.caching", slice_from_string(value)),
                   KAFKA_NONE);
}

static bool act(struct client *client)
{
    if (client_controller(client) == NO_NODE)
        return false;
    struct model_partition *partition = client_pick_any_partition(client);
    const uint64_t action = random_below(&client->random, 10);
    if (action == 0 && partition->topic->may_cache_writes)
        return switch_caching(client, partition);
    /* A partition that was just added may be in no image yet. */
    if (action < 3 && partition->replicas != 0)
        return move_to_shard(client, partition);
    return action < 6 ? elect(client, partition) : move(client, partition);
}

void run_mover(struct client *client)
{
    const int64_t pace = client_pace(client, PICK(&client->random, 20, 50, 100));
    for (bool has_recovered = false; !has_recovered;) {
        client_rest(client, client->workload->is_healed ? 0 : pace);
        const bool was_healed = client->workload->is_healed;
        has_recovered = act(client) && was_healed;
    }
}
