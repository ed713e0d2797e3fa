/* Writes a round's output as an idempotent producer does, with one batch in flight for each topic.
 * So a retry neither doubles a batch nor overtakes one. */
#include "src/transform/internal.h"

#define DELIVERY_PATIENCE (20 * SECOND)

enum {
    /* It names topics by id, and adds a partition to the transaction by itself. */
    PRODUCE_VERSION = 13,
    /* Of max.message.bytes, for a record that compression may shrink. */
    RECORD_SIZE_FACTOR = 4,
    /* Of a codec's batch limit, for a single record that is still compressed. */
    COMPRESSIBLE_FACTOR = 32,
};

struct shipment {
    struct round *round;
    size_t number; /* of the output */
    struct uuid topic;
    int32_t index;
    size_t batch_limit;
    size_t size; /* of its payloads */
    enum kafka_error outcome;
    struct error error;
};

/* Compressing one must not hold the shard for long. */
static const size_t batch_limits[COMPRESSION_COUNT] = {
    [COMPRESSION_NONE] = MIB,      [COMPRESSION_GZIP] = 32 * KIB,  [COMPRESSION_SNAPPY] = 256 * KIB,
    [COMPRESSION_LZ4] = 256 * KIB, [COMPRESSION_ZSTD] = 128 * KIB,
};

size_t delivery_record_max_size(const struct round *round)
{
    const struct image *image = round->cluster->image;
    int64_t largest = 0;
    for (size_t number = 0; number < round->transform->output_count; number++) {
        const struct topic *topic = image_find_topic(image, round->transform->outputs[number]);
        /* Delivery will say that it is missing. */
        largest = MAX(largest, topic != NULL ? topic_integer(image, topic, TOPIC_MAX_MESSAGE_BYTES)
                                             : INT32_MAX);
    }
    /* Any broker must be able to copy a record of the usual limit. */
    const size_t affordable = MAX(runner_share(round->processor->runner), MIB);
    return MIN(RECORD_SIZE_FACTOR * (size_t)largest, MIN(affordable, GUEST_STEP_OUTPUT_MAX));
}

static enum kafka_error produce(struct fiber *fiber, struct shipment *shipment, struct slice batch)
{
    const struct round *round = shipment->round;
    const struct topic *topic = image_find_topic_by_id(round->cluster->image, shipment->topic);
    if (!topic_has_partition(topic, shipment->index))
        return KAFKA_UNKNOWN_TOPIC_ID;
    AUTO(arena_free) struct arena arena = {0};
    struct produce_request request = produce_request_defaults;
    request.transactional_id = transactional_id_of(round, &arena);
    request.acks = -1;
    request.timeout_ms = RELAY_WAIT_MAX_MS;
    PROTOCOL_ARRAY(&arena, &request.topic_data, 1)->topic_id = topic->id;
    *PROTOCOL_ARRAY(&arena, &request.topic_data.items->partition_data, 1) =
        (struct produce_request_partition){shipment->index, {batch}};
    struct produce_response response;
    const enum kafka_error outcome =
        relay_ask(&(struct relay){fiber, round->cluster, TRANSFORM_CALLER, &arena},
                  cluster_leader_id(round->cluster, topic->assignments[shipment->index]),
                  API_PRODUCE, PRODUCE_VERSION, &request, &response);
    if (outcome != KAFKA_NONE || response.responses.count != 1 ||
        response.responses.items->partition_responses.count != 1)
        return outcome ?: KAFKA_UNKNOWN_SERVER_ERROR;
    const struct produce_response_partition *answer =
        response.responses.items->partition_responses.items;
    error_set(&shipment->error, "%.*s", SLICE_PRINT(answer->error_message));
    return answer->error_code;
}

/* Takes at least one payload off the reader. */
static void fill(struct batch_builder *builder, struct reader *payloads, size_t limit,
                 int64_t now_ms)
{
    builder->header.base_timestamp = now_ms;
    for (struct reader ahead = *payloads; ahead.left > 0; *payloads = ahead) {
        const struct slice payload = read_sized(&ahead);
        struct record record = {builder->header.record_count, now_ms};
        if (record.offset > 0 && builder->records.size + RECORD_OVERHEAD + payload.size > limit)
            break;
        CHECK(payload_parse(payload, &record));
        batch_builder_keep(builder, &record);
    }
    builder->header.last_offset_delta = builder->header.record_count - 1;
}

static struct batch_builder make_builder(const struct round *round)
{
    const struct transform_producer *producer = &round->processor->producer;
    struct batch_builder builder = batch_builder_make(round->transform->compression);
    if (producer->id >= 0) {
        builder.header.producer_id = producer->id;
        builder.header.producer_epoch = producer->epoch;
    }
    if (round->transform->is_exactly_once)
        builder.header.attributes |= BATCH_TRANSACTIONAL;
    return builder;
}

/* A codec cannot be interrupted, so a record that would take it too long goes as it is. */
static void finish(struct batch_builder *builder, enum compression compression,
                   struct writer *batch)
{
    builder->header.attributes &= (uint16_t)~BATCH_COMPRESSION_MASK;
    if (builder->records.size <= COMPRESSIBLE_FACTOR * batch_limits[compression])
        builder->header.attributes |= compression;
    batch->size = 0;
    batch_builder_finish(builder, batch);
}

static void ship(struct fiber *fiber, void *argument)
{
    struct shipment *shipment = argument;
    struct round *round = shipment->round;
    const struct shard *shard = fiber_shard(fiber);
    struct lane *lane = &round->processor->producer.lanes[shipment->number];
    struct writer *output = &round->output.payloads[shipment->number];
    struct reader payloads = reader_make(writer_slice(output));
    shipment->size = output->size;
    AUTO(batch_builder_free) struct batch_builder builder = make_builder(round);
    AUTO(writer_free) struct writer batch = {0};
    while (payloads.left > 0 && shipment->outcome == KAFKA_NONE) {
        fiber_yield_if_due(fiber);
        fill(&builder, &payloads, shipment->batch_limit, shard_wall_time_ms(shard));
        if (builder.header.producer_id >= 0)
            builder.header.base_sequence = lane->sequence;
        lane->sequence =
            (int32_t)(((uint32_t)lane->sequence + (uint32_t)builder.header.record_count) &
                      INT32_MAX);
        finish(&builder, round->transform->compression, &batch);
        /* The last batch may be one large record, which should not wait in three copies. */
        if (payloads.left == 0) {
            writer_free(output);
            batch_builder_free(&builder);
        }
        struct retry retry = retry_make(shard, DELIVERY_PATIENCE);
        do
            shipment->outcome = produce(fiber, shipment, writer_slice(&batch));
        while (round_retries(round, fiber, &retry, shipment->outcome));
        round->unsaved_size += shipment->outcome == KAFKA_NONE ? batch.size : 0;
    }
}

static struct shipment address(struct round *round, size_t number)
{
    const struct image *image = round->cluster->image;
    const struct topic *topic = image_find_topic(image, round->transform->outputs[number]);
    if (topic == NULL)
        return (struct shipment){round, number, .outcome = KAFKA_UNKNOWN_TOPIC_OR_PARTITION};
    struct lane *lane = &round->processor->producer.lanes[number];
    if (!lane->is_chosen)
        *lane = (struct lane){true, round->processor->index % topic->partition_count};
    /* A codec may add a little. */
    const size_t allowed = (size_t)topic_integer(image, topic, TOPIC_MAX_MESSAGE_BYTES) / 8 * 7;
    const size_t limit = MIN(MIN(allowed - MIN(allowed, BATCH_HEADER_SIZE),
                                 shard_memory_budget(round->cluster->shard) / 32),
                             batch_limits[round->transform->compression]);
    return (struct shipment){round, number, topic->id, lane->index, limit};
}

/* Then a new producer is needed: a sequence that began again would be taken for a retry. */
static bool has_stale_lanes(const struct round *round)
{
    const struct processor *processor = round->processor;
    for (size_t number = 0; number < round->transform->output_count; number++) {
        const struct lane *lane = &processor->producer.lanes[number];
        const struct topic *topic =
            image_find_topic(round->cluster->image, round->transform->outputs[number]);
        if (lane->is_chosen && topic != NULL &&
            lane->index != processor->index % topic->partition_count)
            return true;
    }
    return processor->producer.revision != round->transform->revision;
}

static enum status get_producer_id(struct round *round)
{
    struct transform_producer *producer = &round->processor->producer;
    /* Each transaction has an epoch, and so lanes, of its own. */
    if (!round->transform->is_exactly_once && has_stale_lanes(round))
        *producer = (struct transform_producer){-1, .revision = round->transform->revision};
    if (producer->id >= 0 ||
        !config_boolean(round->cluster->image->config, PROPERTY_ENABLE_IDEMPOTENCE))
        return STATUS_OK;
    struct retry retry = retry_make(round->cluster->shard, DELIVERY_PATIENCE);
    int64_t id = -1;
    while (cluster_new_producer_id(round->fiber, round->cluster, &id) != KAFKA_NONE)
        if (!round_retries(round, round->fiber, &retry, KAFKA_NOT_CONTROLLER))
            return FAIL(&round->error, STATUS_IO, "the controller gives out no producer id");
    *producer = (struct transform_producer){id, .revision = round->transform->revision};
    return STATUS_OK;
}

static enum status explain(struct round *round, const struct shipment *shipment)
{
    round->is_refused =
        shipment->outcome == KAFKA_MESSAGE_TOO_LARGE || shipment->outcome == KAFKA_INVALID_RECORD;
    return FAIL(&round->error, STATUS_IO, "cannot write to %.*s/%d: %s%s%s",
                SLICE_PRINT(round->transform->outputs[shipment->number]), shipment->index,
                kafka_error_name(shipment->outcome), shipment->error.message[0] ? ": " : "",
                shipment->error.message);
}

enum status delivery_flush(struct round *round)
{
    struct shipment shipments[TRANSFORM_OUTPUTS_MAX];
    size_t count = 0;
    for (size_t number = 0; number < round->transform->output_count; number++) {
        if (round->output.payloads[number].size == 0)
            continue;
        if (count == 0)
            TRY(get_producer_id(round));
        shipments[count++] = address(round, number);
        round->processor->producer.has_transaction = round->transform->is_exactly_once;
    }
    struct fiber_scope others = fiber_scope_make(round->cluster->shard, PRIORITY_BACKGROUND);
    for (size_t number = 1; number < count; number++)
        fiber_spawn(&others, ship, &shipments[number]);
    if (count > 0)
        ship(round->fiber, shipments);
    fiber_scope_join(round->fiber, &others);
    for (const struct shipment *shipment = shipments; shipment < shipments + count; shipment++) {
        if (shipment->outcome != KAFKA_NONE)
            return explain(round, shipment);
        round->processor->runner->readings.written_bytes += shipment->size;
    }
    round->output.size = 0;
    return STATUS_OK;
}
