/* Writes the input of transforms. It keeps no account, since the checker goes by what the topic
 * holds in the end. With variant 1 it writes transactions, and aborts some. */
#include "sim/clients/transforms.h"
#include "src/record/builder.h"

#define FEEDER_ID "feeder"

struct feeder {
    struct client *client;
    struct found_topic input;
    int64_t producer_id; /* -1 outside transactions, and after any trouble */
    int16_t epoch;
    int32_t sequences[SCRIPT_PARTITIONS_MAX];
};

static bool succeeds(struct feeder *feeder, const char *what, int error)
{
    if (error != KAFKA_NONE)
        client_note_trouble(feeder->client, what, kafka_error_name(error));
    return error == KAFKA_NONE;
}

static void build_batch(struct feeder *feeder, int32_t partition, struct writer *batch)
{
    struct client *client = feeder->client;
    AUTO(batch_builder_free)
    struct batch_builder builder =
        batch_builder_make(random_one_in(&client->random, 4) ? COMPRESSION_LZ4 : COMPRESSION_NONE);
    for (int64_t count = PICK(&client->random, 1, 1, 3, 12); count > 0; count--) {
        const struct script_input input = {client->workload->next_unique++, partition,
                                           client->workload->has_deployed};
        batch_builder_add(&builder, shard_wall_time_ms(fiber_shard(client->fiber)), SLICE_NULL,
                          SLICE_OF(input));
    }
    if (feeder->producer_id >= 0) {
        builder.header.attributes |= BATCH_TRANSACTIONAL;
        builder.header.producer_id = feeder->producer_id;
        builder.header.producer_epoch = feeder->epoch;
        builder.header.base_sequence = feeder->sequences[partition];
        feeder->sequences[partition] += builder.header.record_count;
    }
    batch_builder_finish(&builder, batch);
}

static bool write_batch(struct feeder *feeder)
{
    struct client *client = feeder->client;
    const int32_t partition =
        (int32_t)random_below(&client->random, (uint64_t)feeder->input.partition_count);
    AUTO(writer_free) struct writer batch = {0};
    build_batch(feeder, partition, &batch);
    struct produce_request request = produce_request_defaults;
    request.transactional_id = feeder->producer_id >= 0 ? SLICE_LITERAL(FEEDER_ID) : SLICE_NULL;
    request.acks = -1;
    request.timeout_ms = 2000;
    struct produce_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topic_data, 1);
    topic->name = feeder->input.name;
    topic->topic_id = feeder->input.id;
    *PROTOCOL_ARRAY(&client->arena, &topic->partition_data, 1) =
        (struct produce_request_partition){partition, {writer_slice(&batch)}};
    struct produce_response response;
    if (!client_call(client, feeder->input.leaders[partition], API_PRODUCE, 12, &request,
                     &response) ||
        !succeeds(feeder, "Produce",
                  response.responses.items->partition_responses.items->error_code))
        return false;
    client_count_durable(client, OPERATION_PRODUCE);
    return true;
}

static void adopt(struct feeder *feeder, int64_t producer_id, int16_t epoch)
{
    *feeder = (struct feeder){feeder->client, feeder->input, producer_id, epoch};
}

static int32_t find_coordinator(struct feeder *feeder)
{
    return client_find_coordinator(feeder->client, COORDINATOR_OF_TRANSACTION, FEEDER_ID);
}

static bool begin_anew(struct feeder *feeder)
{
    struct init_producer_id_request request = init_producer_id_request_defaults;
    request.transactional_id = SLICE_LITERAL(FEEDER_ID);
    request.transaction_timeout_ms = 5000;
    struct init_producer_id_response response;
    if (!client_call(feeder->client, find_coordinator(feeder), API_INIT_PRODUCER_ID, 0, &request,
                     &response) ||
        !succeeds(feeder, "InitProducerId", response.error_code))
        return false;
    adopt(feeder, response.producer_id, response.producer_epoch);
    return true;
}

static bool write_transaction(struct feeder *feeder)
{
    struct client *client = feeder->client;
    if ((feeder->producer_id < 0 && !begin_anew(feeder)) || !write_batch(feeder) ||
        !write_batch(feeder))
        return false;
    client_rest(client, 100 * MILLISECOND);
    struct end_txn_request request = end_txn_request_defaults;
    request.transactional_id = SLICE_LITERAL(FEEDER_ID);
    request.producer_id = feeder->producer_id;
    request.producer_epoch = feeder->epoch;
    request.committed = !random_one_in(&client->random, 3);
    struct end_txn_response response;
    if (!client_call(client, find_coordinator(feeder), API_END_TXN, 5, &request, &response) ||
        !succeeds(feeder, "EndTxn", response.error_code))
        return false;
    adopt(feeder, response.producer_id, response.producer_epoch);
    client_count_durable(client, request.committed ? OPERATION_TRANSACTION : OPERATION_ABORT);
    return true;
}

void run_feeder(struct client *client)
{
    struct feeder feeder = {client, .producer_id = -1};
    const int64_t pace = client_pace(client, client->variant == 0 ? 200 : 40);
    bool is_well = false;
    for (bool has_recovered = false; !has_recovered; client_rest(client, pace)) {
        const bool is_last = client->workload->is_healed && client->workload->has_deployed;
        is_well =
            (is_well || client_find_topic(client, SLICE_LITERAL(SCRIPT_INPUT), &feeder.input)) &&
            (client->variant == 0 ? write_batch(&feeder) : write_transaction(&feeder));
        feeder.producer_id = is_well ? feeder.producer_id : -1;
        has_recovered = is_well && is_last;
    }
}
