/* A request's records, as one batch for each partition. A batch whose outcome is unknown is not
 * sent again, so the proxy never doubles a record by itself. */
#include "src/proxy/producing.h"

#include "src/config/text.h"
#include "src/proxy/spans.h"
#include "src/record/builder.h"
#include "src/record/partitioner.h"

enum {
    PRODUCE_VERSION = 11,
    /* The reply is far larger than an empty record. */
    RECORDS_MAX = 10000,
    /* Confluent's, for each record. */
    FAILED_FOR_GOOD = 1,
    FAILED_FOR_NOW = 2,
};

struct batch {
    int32_t partition;
    struct batch_builder builder;
    struct writer bytes;
    int32_t record_count;
    int32_t told_count;
    bool is_pending;
    struct produce_response_partition outcome;
};

struct production {
    struct exchange *exchange;
    struct slice topic;
    int32_t partition_count;
    int32_t usual_partition; /* for records with neither a key nor a partition */
    size_t batch_size_max;
    VECTOR(struct batch) batches;
    size_t *open_batches;  /* for each partition, the number of its last plus one */
    VECTOR(size_t) places; /* for each record, the number of its batch */
    int32_t throttle_ms;
};

static void production_free(struct production *production)
{
    VECTOR_FOR_EACH (batch, &production->batches) {
        batch_builder_free(&batch->builder);
        writer_free(&batch->bytes);
    }
    VECTOR_FREE(&production->batches);
    VECTOR_FREE(&production->places);
}

static void add_record(struct production *production, int32_t partition, struct slice key,
                       struct slice value)
{
    size_t *open = &production->open_batches[partition];
    /* Leaves room for the headers of the batch and the record. */
    const size_t size = key.size + value.size + 128;
    if (*open == 0 || production->batches.items[*open - 1].builder.records.size + size >
                          production->batch_size_max) {
        VECTOR_PUSH(
            &production->batches,
            (struct batch){partition, batch_builder_make(COMPRESSION_NONE), .is_pending = true});
        *open = production->batches.count;
    }
    struct batch *batch = &production->batches.items[*open - 1];
    batch_builder_add(&batch->builder, shard_wall_time_ms(fiber_shard(production->exchange->fiber)),
                      key, value);
    batch->record_count++;
    VECTOR_PUSH(&production->places, *open - 1);
}

static bool is_given(struct slice span)
{
    return !slice_is_null(span) && !slice_equal_string(span, "null");
}

struct record_spans {
    struct slice key;
    struct slice value;
    struct slice partition;
};

/* A misspelt "value" must not become a tombstone. */
static bool split_record(struct exchange *exchange, size_t number, struct slice span,
                         struct record_spans *spans)
{
    if (span.data[0] != '{')
        return exchange_refuse(exchange, 422, "Record %zu is not an object.", number);
    for (struct slice name; !slice_is_null(name = span_next(&span));) {
        struct slice *member = span_is_key(name, "key")         ? &spans->key
                               : span_is_key(name, "value")     ? &spans->value
                               : span_is_key(name, "partition") ? &spans->partition
                                                                : NULL;
        if (member == NULL || !slice_is_null(*member))
            return exchange_refuse(
                exchange, 422,
                "Record %zu cannot have this %s. It takes one key, value and partition.", number,
                text_excerpt(name).text);
        *member = span_next(&span);
    }
    return true;
}

static bool read_record(struct production *production, enum embedding embedding, struct slice span,
                        int32_t fixed_partition)
{
    struct exchange *exchange = production->exchange;
    const size_t number = production->places.count;
    struct record_spans spans = {0};
    AUTO(writer_free) struct writer key = {0};
    AUTO(writer_free) struct writer value = {0};
    if (!split_record(exchange, number, span, &spans))
        return false;
    if ((is_given(spans.key) && !embedding_read(embedding, spans.key, &key)) ||
        (is_given(spans.value) && !embedding_read(embedding, spans.value, &value)))
        return exchange_refuse(exchange, 422, "The key or the value of record %zu is not base64.",
                               number);
    int64_t partition = is_given(spans.key)
                            ? partition_of_key(writer_slice(&key), production->partition_count)
                            : production->usual_partition;
    if (fixed_partition >= 0)
        partition = fixed_partition;
    else if (is_given(spans.partition) &&
             (!text_parse_integer(spans.partition, &partition) || partition < 0 ||
              partition >= production->partition_count))
        return exchange_refuse(exchange, PROXY_NO_PARTITION,
                               "Partition %s of record %zu not found.",
                               text_excerpt(spans.partition).text, number);
    add_record(production, (int32_t)partition,
               is_given(spans.key) ? writer_slice(&key) : SLICE_NULL,
               is_given(spans.value) ? writer_slice(&value) : SLICE_NULL);
    return true;
}

bool records_find(struct exchange *exchange, struct offered_records *records)
{
    const struct slice type = exchange->request->content_type;
    struct slice body = exchange->request->body;
    struct error error;
    records->embedding =
        text_contains_any_case(type, "kafka.json.") ? EMBEDDING_JSON : EMBEDDING_BINARY;
    if (records->embedding == EMBEDDING_BINARY && !text_contains_any_case(type, "kafka.binary.") &&
        !text_contains_any_case(type, "application/vnd.kafka.v2+json"))
        return exchange_refuse(exchange, 415, "Content-Type must be %s or %s.",
                               embedding_content_type(EMBEDDING_JSON),
                               embedding_content_type(EMBEDDING_BINARY));
    if (!span_check(&body, &error))
        return exchange_refuse(exchange, 400, "The body is not JSON: %s.", error.message);
    struct slice rest = records->array =
        body.data[0] == '{' ? span_member(body, "records") : SLICE_NULL;
    size_t count = 0;
    if (rest.size > 0 && rest.data[0] == '[')
        while (count <= RECORDS_MAX && !slice_is_null(span_next(&rest)))
            count++;
    return (count > 0 && count <= RECORDS_MAX) ||
           exchange_refuse(exchange, 422, "The body needs an array \"records\" of 1 to %d.",
                           RECORDS_MAX);
}

static bool read_records(struct production *production, struct offered_records records,
                         int32_t fixed_partition)
{
    for (struct slice span; !slice_is_null(span = span_next(&records.array));
         fiber_yield_if_due(production->exchange->fiber))
        if (!read_record(production, records.embedding, span, fixed_partition))
            return false;
    VECTOR_FOR_EACH (batch, &production->batches) {
        batch_builder_finish(&batch->builder, &batch->bytes);
        batch_builder_free(&batch->builder);
    }
    return true;
}

static void send_to(struct production *production, int32_t node, struct batch **batches,
                    size_t count)
{
    const struct relay relay = relay_of(production->exchange);
    struct produce_request request = produce_request_defaults;
    request.acks = -1;
    request.timeout_ms = RELAY_WAIT_MAX_MS;
    struct produce_request_topic *topic = PROTOCOL_ARRAY(relay.arena, &request.topic_data, 1);
    topic->name = production->topic;
    PROTOCOL_ARRAY(relay.arena, &topic->partition_data, count);
    for (size_t number = 0; number < count; number++) {
        topic->partition_data.items[number].index = batches[number]->partition;
        topic->partition_data.items[number].records.bytes = writer_slice(&batches[number]->bytes);
    }
    struct produce_response response;
    enum kafka_error outcome =
        relay_ask(&relay, node, API_PRODUCE, PRODUCE_VERSION, &request, &response);
    if (outcome == KAFKA_NONE && (response.responses.count != 1 ||
                                  response.responses.items->partition_responses.count != count))
        outcome = KAFKA_UNKNOWN_SERVER_ERROR;
    production->throttle_ms = MAX(production->throttle_ms, response.throttle_time_ms);
    for (size_t number = 0; number < count; number++) {
        struct batch *batch = batches[number];
        batch->outcome = outcome == KAFKA_NONE
                             ? response.responses.items->partition_responses.items[number]
                             : (struct produce_response_partition){.error_code = outcome};
        /* The leader may not have heard of a new topic yet. */
        batch->is_pending = batch->outcome.error_code == KAFKA_NOT_LEADER_OR_FOLLOWER ||
                            batch->outcome.error_code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
}

/* Sends each partition's first pending batch. Gives how many are still pending. */
static size_t send_round(struct production *production, bool *was_refused)
{
    AUTO(arena_free) struct arena arena = {0};
    const struct cluster *cluster = production->exchange->services->cluster;
    const size_t total = production->batches.count;
    struct batch **chosen = ARENA_ARRAY(&arena, struct batch *, total);
    struct batch **sent = ARENA_ARRAY(&arena, struct batch *, total);
    int32_t *leaders = ARENA_ARRAY(&arena, int32_t, total);
    bool *is_taken = ARENA_ARRAY(&arena, bool, production->partition_count);
    size_t count = 0;
    VECTOR_FOR_EACH (batch, &production->batches) {
        if (batch->is_pending && !is_taken[batch->partition]) {
            leaders[count] = leader_of(cluster, production->topic, batch->partition);
            chosen[count++] = batch;
            is_taken[batch->partition] = true;
        }
    }
    for (size_t first = 0; first < count; first++) {
        size_t sent_count = 0;
        for (size_t number = first; number < count && (sent_count > 0 || chosen[first] != NULL);
             number++) {
            if (leaders[number] == leaders[first]) {
                sent[sent_count++] = chosen[number];
                chosen[number] = NULL;
            }
        }
        if (sent_count > 0)
            send_to(production, leaders[first], sent, sent_count);
        for (size_t number = 0; number < sent_count; number++)
            *was_refused |= sent[number]->is_pending;
    }
    size_t pending_count = 0;
    VECTOR_FOR_EACH (batch, &production->batches)
        pending_count += batch->is_pending;
    return pending_count;
}

static void send_all(struct production *production)
{
    const struct relay relay = relay_of(production->exchange);
    const int64_t deadline = relay.cluster->shard->now + RELAY_PATIENCE;
    for (bool was_refused = false; send_round(production, &was_refused) > 0; was_refused = false)
        if (was_refused && !relay_may_retry(&relay, KAFKA_NOT_LEADER_OR_FOLLOWER, deadline))
            break;
    VECTOR_FOR_EACH (batch, &production->batches)
        if (batch->is_pending)
            batch->outcome =
                (struct produce_response_partition){.error_code = KAFKA_NOT_LEADER_OR_FOLLOWER};
}

static json_t *describe_outcome(struct batch *batch)
{
    const enum kafka_error error = batch->outcome.error_code;
    const int64_t offset = batch->outcome.base_offset + batch->told_count++;
    if (error == KAFKA_NONE)
        return json_pack("{si sI sn sn}", "partition", batch->partition, "offset",
                         (json_int_t)offset, "error_code", "error");
    const struct slice message = batch->outcome.error_message;
    return json_pack(
        "{sn sn si so}", "partition", "offset", "error_code",
        kafka_error_is_retriable(error) ? FAILED_FOR_NOW : FAILED_FOR_GOOD, "error",
        json_text(message.size > 0 ? message : slice_from_string(kafka_error_name(error))));
}

static void reply(struct production *production)
{
    struct exchange *exchange = production->exchange;
    struct writer *body = &exchange->response->body;
    bool is_denied = true;
    VECTOR_FOR_EACH (batch, &production->batches)
        is_denied &= batch->outcome.error_code == KAFKA_TOPIC_AUTHORIZATION_FAILED;
    if (is_denied) {
        (void)exchange_refuse_for(exchange, KAFKA_TOPIC_AUTHORIZATION_FAILED);
        return;
    }
    write_bytes(body, SLICE_LITERAL("{\"offsets\":"));
    VECTOR_FOR_EACH (place, &production->places) {
        write_u8(body, place == production->places.items ? '[' : ',');
        json_write(body, describe_outcome(&production->batches.items[*place]), JSON_COMPACT);
        fiber_yield_if_due(exchange->fiber);
    }
    write_bytes(body, SLICE_LITERAL("],\"key_schema_id\":null,\"value_schema_id\":null}"));
    const struct relay relay = relay_of(exchange);
    relay_throttle(&relay, production->throttle_ms);
}

void records_produce(struct exchange *exchange, struct offered_records records, struct slice topic,
                     int32_t partition_count, int32_t partition)
{
    struct cluster *cluster = exchange->services->cluster;
    const struct topic *known = image_find_topic(cluster->image, topic);
    AUTO(production_free)
    struct production production = {
        exchange,
        topic,
        partition_count,
        (int32_t)random_below(&cluster->shard->random, (uint64_t)partition_count),
        (size_t)config_topic_integer(known != NULL ? known->config : NULL, cluster->image->config,
                                     TOPIC_MAX_MESSAGE_BYTES),
        .open_batches = ARENA_ARRAY(&exchange->arena, size_t, partition_count)};
    if (!read_records(&production, records, partition))
        return;
    send_all(&production);
    reply(&production);
}
