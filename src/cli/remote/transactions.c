/* weir txn. */
#include "src/cli/remote/kafka.h"

static void list(struct invocation *invocation)
{
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (broker, &kafka->metadata.brokers) {
        struct list_transactions_response response;
        kafka_call(kafka, broker->node_id, API_LIST_TRANSACTIONS,
                   &list_transactions_request_defaults, &response);
        kafka_expect(kafka, response.error_code, SLICE_NULL);
        VECTOR_FOR_EACH (each, &response.transaction_states)
            json_array_append_new(rows, json_pack("{so sI so si}", "transactional_id",
                                                  json_text(each->transactional_id), "producer_id",
                                                  (json_int_t)each->producer_id, "state",
                                                  json_text(each->transaction_state), "coordinator",
                                                  broker->node_id));
    }
    output(invocation, output_sorted(rows));
}

static struct describe_producers_response_partition producers_of(struct kafka *kafka,
                                                                 int32_t partition)
{
    struct describe_producers_request_topic topic = {kafka->only_topic, {&partition, 1}};
    const struct describe_producers_request request = {{&topic, 1}};
    struct describe_producers_response_partition answer;
    do {
        struct describe_producers_response response;
        const int outcome = kafka_try(kafka, kafka_leader(kafka, topic.name, partition),
                                      API_DESCRIBE_PRODUCERS, &request, &response);
        answer = outcome == KAFKA_NONE && response.topics.count > 0 &&
                         response.topics.items->partitions.count > 0
                     ? *response.topics.items->partitions.items
                     : (struct describe_producers_response_partition){0, KAFKA_NETWORK_EXCEPTION};
    } while (kafka_retries(kafka, answer.error_code));
    kafka_expect(kafka, answer.error_code, answer.error_message);
    return answer;
}

static void describe_producers(struct invocation *invocation)
{
    struct kafka *kafka = kafka_open(invocation, invocation->operands.items[0]);
    const struct int32_array partitions = kafka_chosen_partitions(kafka, kafka->only_topic);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (partition, &partitions) {
        const struct describe_producers_response_partition answer = producers_of(kafka, *partition);
        VECTOR_FOR_EACH (each, &answer.active_producers) {
            const int64_t start = each->current_txn_start_offset;
            json_array_append_new(
                rows, json_pack("{si sI si si sI so?}", "partition", *partition, "producer_id",
                                (json_int_t)each->producer_id, "epoch", each->producer_epoch,
                                "last_sequence", each->last_sequence, "last_timestamp",
                                (json_int_t)each->last_timestamp, "open_since_offset",
                                start >= 0 ? json_integer(start) : NULL));
        }
    }
    output(invocation, rows);
}

static void write_abort(struct kafka *kafka, int32_t partition,
                        const struct describe_producers_response_producer *producer)
{
    struct write_txn_markers_request request = write_txn_markers_request_defaults;
    struct write_txn_markers_request_marker *marker =
        PROTOCOL_ARRAY(&kafka->arena, &request.markers, 1);
    marker->producer_id = producer->producer_id;
    marker->producer_epoch = (int16_t)producer->producer_epoch;
    marker->coordinator_epoch = MAX(producer->coordinator_epoch, 0);
    *PROTOCOL_ARRAY(&kafka->arena, &marker->topics, 1) =
        (struct write_txn_markers_request_topic){kafka->only_topic, {&partition, 1}};
    struct write_txn_markers_response response;
    kafka_call(kafka, kafka_leader(kafka, kafka->only_topic, partition), API_WRITE_TXN_MARKERS,
               &request, &response);
    VECTOR_FOR_EACH (answered, &response.markers)
        VECTOR_FOR_EACH (topic, &answered->topics)
            VECTOR_FOR_EACH (answer, &topic->partitions)
                kafka_expect(kafka, answer->error_code, SLICE_NULL);
}

static void abort_transaction(struct invocation *invocation)
{
    const struct slice *operands = invocation->operands.items;
    const int32_t partition =
        (int32_t)parse_number(invocation, operands[1], "PARTITION", 0, INT32_MAX);
    const int64_t offset = parse_number(invocation, operands[2], "OFFSET", 0, INT64_MAX);
    struct kafka *kafka = kafka_open(invocation, operands[0]);
    const struct describe_producers_response_partition answer = producers_of(kafka, partition);
    VECTOR_FOR_EACH (producer, &answer.active_producers) {
        if (producer->current_txn_start_offset == offset) {
            write_abort(kafka, partition, producer);
            output(invocation, json_pack("{sI ss}", "producer_id",
                                         (json_int_t)producer->producer_id, "status", "aborted"));
            return;
        }
    }
    give_up("no open transaction begins at that offset; see weir txn describe-producers");
}

const struct verb transaction_verbs[] = {
    {"txn list", "", "Lists the transactional ids and their states.", "", list},
    {"txn describe-producers", "TOPIC", "Shows producers, and where their open transactions begin.",
     "orders -p 0", describe_producers, FLAGS({"partitions", 'p', "N,...", "all otherwise"})},
    {"txn abort", "TOPIC PARTITION OFFSET",
     "Aborts, in that partition alone, the open transaction that begins there.", "orders 0 4711",
     abort_transaction},
    {0},
};
