/* Asks each node of a cluster at rest who leads and where the replicas are, until it tells the
 * truth. Where replicas have moved, it first has the preferred leaders elected. */
#include "sim/clients/client.h"

static bool doubt(struct client *client, const char *what, const char *subject, int32_t node)
{
    client_note_trouble(
        client, what,
        (const char *)arena_format(&client->arena, "node%d is wrong about %s", node, subject).data);
    return false;
}

static bool names_nodes(const struct model *model, const struct int32_array *ids, uint32_t nodes)
{
    VECTOR_FOR_EACH (id, ids) {
        const int32_t node = model_find_node(model, *id);
        if (node == NO_NODE || !has_node(nodes, node))
            return false;
        nodes &= ~(1U << node);
    }
    return nodes == 0;
}

struct claim {
    int32_t index;
    int32_t leader_id;
    int32_t epoch;
    const struct int32_array *replicas;
    const struct int32_array *in_sync;
    uint32_t readers; /* that are listed among the replicas */
};

static bool is_true(const struct client *client, const struct model_topic *topic,
                    struct claim claim)
{
    const struct model *model = client->model;
    const bool must_be_preferred = client->workload->kind->has_moves;
    const struct model_partition *partition = &topic->partitions[claim.index];
    if (partition->leadership.leaders.count == 0)
        return false;
    /* Readers serve only topics that have an archive. */
    const bool may_be_local = client->workload->kind->modes & 1U << MODE_LOCAL;
    const struct epoch_leader leader = VECTOR_LAST(&partition->leadership.leaders);
    return claim.replicas->count > 0 &&
           (!must_be_preferred || claim.leader_id == claim.replicas->items[0]) &&
           claim.leader_id == model->node_ids[leader.node] && claim.epoch == leader.epoch &&
           (names_nodes(model, claim.replicas, partition->replicas | claim.readers) ||
            (may_be_local && names_nodes(model, claim.replicas, partition->replicas))) &&
           names_nodes(model, claim.in_sync, partition->replicas);
}

static bool ask_for_metadata(struct client *client, int32_t node)
{
    struct metadata_request request = metadata_request_defaults;
    request.topics.is_null = true;
    struct metadata_response response;
    if (!client_call(client, node, API_METADATA, 7, &request, &response))
        return false;
    const struct model *model = client->model;
    const uint32_t readers = ((1U << model->reader_count) - 1) << model->node_count;
    if (response.brokers.count != model->node_count + model->reader_count)
        return doubt(client, "Metadata", "the brokers", node);
    size_t missing_count = 0;
    for (size_t number = 0; number < model->topic_count; number++)
        missing_count += model->topics[number].usable_count > 0;
    VECTOR_FOR_EACH (listed, &response.topics) {
        const struct model_topic *topic =
            model_find_topic(client->model, listed->name, listed->topic_id);
        missing_count -= topic != NULL && topic->usable_count > 0 &&
                         listed->partitions.count >= (size_t)topic->usable_count;
        VECTOR_FOR_EACH (answer, &listed->partitions) {
            const struct claim claim = {answer->partition_index, answer->leader_id,
                                        answer->leader_epoch,    &answer->replica_nodes,
                                        &answer->isr_nodes,      readers};
            if (topic != NULL && !is_true(client, topic, claim))
                return doubt(client, "Metadata", topic->partitions[claim.index].name, node);
        }
    }
    return missing_count == 0 || doubt(client, "Metadata", "the topics", node);
}

static bool ask_for_partitions(struct client *client, int32_t node)
{
    const struct model_topic *topic = client_pick_partition(client)->topic;
    struct describe_topic_partitions_request request = describe_topic_partitions_request_defaults;
    PROTOCOL_ARRAY(&client->arena, &request.topics, 1)->name = slice_from_string(topic->name);
    struct describe_topic_partitions_response response;
    if (!client_call(client, node, API_DESCRIBE_TOPIC_PARTITIONS, 0, &request, &response))
        return false;
    EXPECT(client,
           response.topics.count == 1 &&
               response.topics.items->partitions.count >= (size_t)topic->usable_count,
           "DescribeTopicPartitions answered another question");
    VECTOR_FOR_EACH (answer, &response.topics.items->partitions) {
        const struct claim claim = {answer->partition_index, answer->leader_id,
                                    answer->leader_epoch, &answer->replica_nodes,
                                    &answer->isr_nodes};
        if (!is_true(client, topic, claim))
            return doubt(client, "DescribeTopicPartitions", topic->name, node);
    }
    return true;
}

static bool ask_for_moves(struct client *client, int32_t node)
{
    const struct list_partition_reassignments_request request =
        list_partition_reassignments_request_defaults;
    struct list_partition_reassignments_response response;
    return client_call(client, node, API_LIST_PARTITION_REASSIGNMENTS, 0, &request, &response) &&
           client_accepts(client, "ListPartitionReassignments", response.error_code) &&
           (response.topics.count == 0 ||
            doubt(client, "ListPartitionReassignments", "the moves", node));
}

static bool ask_for_directories(struct client *client, int32_t node)
{
    struct describe_log_dirs_request request = describe_log_dirs_request_defaults;
    request.topics.is_null = true;
    struct describe_log_dirs_response response;
    if (!client_call(client, node, API_DESCRIBE_LOG_DIRS, 0, &request, &response))
        return false;
    unsigned copies[TOPICS_MAX][PARTITIONS_MAX] = {0};
    VECTOR_FOR_EACH (directory, &response.results) {
        VECTOR_FOR_EACH (listed, &directory->topics) {
            const struct model_topic *topic =
                model_find_topic(client->model, listed->name, (struct uuid){0});
            VECTOR_FOR_EACH (answer, &listed->partitions)
                if (topic != NULL && (size_t)answer->partition_index < PARTITIONS_MAX)
                    copies[topic->number][answer->partition_index]++;
        }
    }
    for (size_t number = 0; number < client->model->topic_count; number++) {
        const struct model_topic *topic = &client->model->topics[number];
        for (int32_t index = 0; index < topic->usable_count; index++)
            if (copies[number][index] != has_node(topic->partitions[index].replicas, node))
                return doubt(client, "DescribeLogDirs", topic->partitions[index].name, node);
    }
    return true;
}

static bool elect_preferred_leaders(struct client *client)
{
    struct elect_leaders_request request = elect_leaders_request_defaults;
    request.topic_partitions.is_null = true;
    struct elect_leaders_response response;
    if (!client_call(client, client_controller(client), API_ELECT_LEADERS, 0, &request, &response))
        return false;
    bool has_elected = client_accepts(client, "ElectLeaders", response.error_code);
    VECTOR_FOR_EACH (topic, &response.replica_election_results)
        VECTOR_FOR_EACH (answer, &topic->partition_result)
            has_elected &= answer->error_code == KAFKA_ELECTION_NOT_NEEDED ||
                           client_accepts(client, "ElectLeaders", answer->error_code);
    return has_elected;
}

/* Each try elects anew: a slow write may cost a node its leaderships even without a fault. */
static bool survey(struct client *client, int32_t node)
{
    return (!client->workload->kind->has_moves || elect_preferred_leaders(client)) &&
           ask_for_metadata(client, node) && ask_for_partitions(client, node) &&
           ask_for_moves(client, node) && ask_for_directories(client, node);
}

void run_surveyor(struct client *client)
{
    for (int32_t node = 0; (size_t)node < client->model->node_count; node++)
        while (!survey(client, node))
            client_rest(client, 0);
}
