#include "sim/clients/transactions.h"

static const struct {
    enum api_key key;
    int16_t version;
} first_versions_with_epochs[] = {{API_PRODUCE, 12}, {API_TXN_OFFSET_COMMIT, 5}, {API_END_TXN, 5}};

void transactor_start(struct transactor *transactor, struct client *client)
{
    *transactor = (struct transactor){{client, &client->workload->table, .producer_id = -1}};
    (void)snprintf(transactor->name, sizeof transactor->name, "%s", client->name);
    transactor->uses_epochs = random_one_in(&client->random, 2);
    transactor->timeout_ms = (int32_t)PICK(&client->random, 500, 2000, 8000);
    while (!client_refresh(client))
        client_rest(client, 0);
    for (size_t number = 0; number < ARRAY_COUNT(first_versions_with_epochs); number++) {
        const int16_t version = first_versions_with_epochs[number].version;
        __auto_type range = &client->versions[first_versions_with_epochs[number].key];
        if (transactor->uses_epochs)
            range->min = version;
        else
            range->max = (int16_t)(version - 1);
    }
    /* The later ones are for brokers. */
    client->versions[API_ADD_PARTITIONS_TO_TXN].max = 3;
}

static bool call(struct transactor *transactor, enum coordinator_kind kind, enum api_key key,
                 int minimum_version, const void *request, void *response)
{
    struct client *client = transactor->writer.client;
    return client_call(client, client_find_coordinator(client, kind, transactor->name), key,
                       minimum_version, request, response);
}

static void take_identity(struct table_writer *writer, int64_t producer_id, int16_t epoch)
{
    struct client *client = writer->client;
    if (producer_id != writer->producer_id)
        check_producer_id(client->model, producer_id);
    EXPECT(client, producer_id != writer->producer_id || epoch > writer->epoch,
           "%s was given epoch %d after %d", client->name, epoch, writer->epoch);
    writer->producer_id = producer_id;
    writer->epoch = epoch;
    memset(writer->sequences, 0, sizeof writer->sequences);
}

int transactor_initialise(struct transactor *transactor, bool keeps_identity)
{
    struct table_writer *writer = &transactor->writer;
    struct init_producer_id_request request = init_producer_id_request_defaults;
    request.transactional_id = writer->transactional_id = slice_from_string(transactor->name);
    request.transaction_timeout_ms = transactor->timeout_ms;
    if (keeps_identity && writer->producer_id >= 0) {
        request.producer_id = writer->producer_id;
        request.producer_epoch = writer->epoch;
    }
    struct init_producer_id_response response;
    if (!call(transactor, COORDINATOR_OF_TRANSACTION, API_INIT_PRODUCER_ID, keeps_identity ? 3 : 0,
              &request, &response))
        return NO_ANSWER;
    if (response.error_code == KAFKA_NONE)
        take_identity(writer, response.producer_id, response.producer_epoch);
    return response.error_code;
}

int transactor_add_partition(struct transactor *transactor, const struct model_partition *partition)
{
    const struct table_writer *writer = &transactor->writer;
    struct arena *arena = &writer->client->arena;
    struct add_partitions_to_txn_request request = add_partitions_to_txn_request_defaults;
    request.v3_and_below_transactional_id = writer->transactional_id;
    request.v3_and_below_producer_id = writer->producer_id;
    request.v3_and_below_producer_epoch = writer->epoch;
    struct add_partitions_to_txn_request_topic *topic =
        PROTOCOL_ARRAY(arena, &request.v3_and_below_topics, 1);
    topic->name = slice_from_string(partition->topic->name);
    *PROTOCOL_ARRAY(arena, &topic->partitions, 1) = partition->index;
    struct add_partitions_to_txn_response response;
    if (!call(transactor, COORDINATOR_OF_TRANSACTION, API_ADD_PARTITIONS_TO_TXN, 0, &request,
              &response))
        return NO_ANSWER;
    const __auto_type topics = &response.results_by_topic_v3_and_below;
    EXPECT(writer->client, topics->count == 1 && topics->items->results_by_partition.count == 1,
           "AddPartitionsToTxn answered another question");
    return topics->items->results_by_partition.items->partition_error_code;
}

static int add_group(struct transactor *transactor)
{
    const struct table_writer *writer = &transactor->writer;
    const struct add_offsets_to_txn_request request = {.transactional_id = writer->transactional_id,
                                                       .producer_id = writer->producer_id,
                                                       .producer_epoch = writer->epoch,
                                                       .group_id = writer->transactional_id};
    struct add_offsets_to_txn_response response;
    return call(transactor, COORDINATOR_OF_TRANSACTION, API_ADD_OFFSETS_TO_TXN, 0, &request,
                &response)
               ? response.error_code
               : NO_ANSWER;
}

int transactor_send_offset(struct transactor *transactor, int64_t offset)
{
    const struct table_writer *writer = &transactor->writer;
    const int error = transactor->uses_epochs ? KAFKA_NONE : add_group(transactor);
    if (error != KAFKA_NONE)
        return error;
    struct txn_offset_commit_request request = txn_offset_commit_request_defaults;
    request.transactional_id = request.group_id = writer->transactional_id;
    request.producer_id = writer->producer_id;
    request.producer_epoch = writer->epoch;
    struct txn_offset_commit_request_topic *topic =
        PROTOCOL_ARRAY(&writer->client->arena, &request.topics, 1);
    topic->name = slice_from_string(writer->table->topic->name);
    topic->topic_id = writer->table->topic->id;
    PROTOCOL_ARRAY(&writer->client->arena, &topic->partitions, 1)->committed_offset = offset;
    struct txn_offset_commit_response response;
    if (!call(transactor, COORDINATOR_OF_GROUP, API_TXN_OFFSET_COMMIT, 0, &request, &response))
        return NO_ANSWER;
    EXPECT(writer->client,
           response.topics.count == 1 && response.topics.items->partitions.count == 1,
           "TxnOffsetCommit answered another question");
    return response.topics.items->partitions.items->error_code;
}

int transactor_end(struct transactor *transactor, bool commits)
{
    struct table_writer *writer = &transactor->writer;
    const struct end_txn_request request = {.transactional_id = writer->transactional_id,
                                            .producer_id = writer->producer_id,
                                            .producer_epoch = writer->epoch,
                                            .committed = commits};
    struct end_txn_response response;
    if (!call(transactor, COORDINATOR_OF_TRANSACTION, API_END_TXN, 0, &request, &response))
        return NO_ANSWER;
    if (response.error_code == KAFKA_NONE && transactor->uses_epochs)
        take_identity(writer, response.producer_id, response.producer_epoch);
    return response.error_code;
}

int transactor_fetch_offset(struct transactor *transactor, int64_t *offset)
{
    struct client *client = transactor->writer.client;
    const struct model_topic *topic = transactor->writer.table->topic;
    struct int32_array indexes = {0};
    *PROTOCOL_ARRAY(&client->arena, &indexes, 1) = 0;
    struct offset_fetch_request request = offset_fetch_request_defaults;
    request.require_stable = true;
    struct offset_fetch_request_group *group = PROTOCOL_ARRAY(&client->arena, &request.groups, 1);
    group->group_id = slice_from_string(transactor->name);
    *PROTOCOL_ARRAY(&client->arena, &group->topics, 1) = (struct offset_fetch_request_group_topic){
        slice_from_string(topic->name), topic->id, indexes};
    const int32_t node = client_find_coordinator(client, COORDINATOR_OF_GROUP, transactor->name);
    const int64_t asked = client_now(client);
    struct offset_fetch_response response;
    if (!client_call(client, node, API_OFFSET_FETCH, 8, &request, &response))
        return NO_ANSWER;
    EXPECT(client, response.groups.count == 1, "OffsetFetch answered another question");
    const struct offset_fetch_response_group *answer = response.groups.items;
    if (answer->error_code != KAFKA_NONE)
        return answer->error_code;
    if (find_deposition(&client->model->coordinators, node, asked) != NULL)
        return KAFKA_NOT_COORDINATOR;
    EXPECT(client, answer->topics.count == 1 && answer->topics.items->partitions.count == 1,
           "OffsetFetch answered another question");
    *offset = answer->topics.items->partitions.items->committed_offset;
    return answer->topics.items->partitions.items->error_code;
}

int transactor_delete_offset(struct transactor *transactor)
{
    struct client *client = transactor->writer.client;
    struct offset_delete_request request = offset_delete_request_defaults;
    request.group_id = slice_from_string(transactor->name);
    struct offset_delete_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    topic->name = slice_from_string(transactor->writer.table->topic->name);
    PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1);
    struct offset_delete_response response;
    if (!call(transactor, COORDINATOR_OF_GROUP, API_OFFSET_DELETE, 0, &request, &response))
        return NO_ANSWER;
    if (response.error_code != KAFKA_NONE)
        return response.error_code;
    EXPECT(client, response.topics.count == 1 && response.topics.items->partitions.count == 1,
           "OffsetDelete answered another question");
    return response.topics.items->partitions.items->error_code;
}

bool error_ends_epoch(int error)
{
    return error == KAFKA_PRODUCER_FENCED || error == KAFKA_INVALID_PRODUCER_EPOCH ||
           error == KAFKA_INVALID_TXN_STATE || error == KAFKA_TRANSACTION_ABORTABLE ||
           error == KAFKA_INVALID_PRODUCER_ID_MAPPING;
}
