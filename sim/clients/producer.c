/* Producers. Each step sends up to five requests to a node before it reads their answers. Only an
 * idempotent producer sends a batch again. */
#include <inttypes.h>

#include "sim/clients/client.h"
#include "src/base/crc32c.h"
#include "src/record/builder.h"

enum {
    WINDOW = 5,
    /* Keeps a request under Kafka's default max.request.size. */
    REQUEST_RECORDS_MAX_SIZE = 950000,
    LANES = TOPICS_MAX * PARTITIONS_MAX,
};

struct pending_batch {
    struct model_batch *batch;
    struct writer bytes;
    bool is_spoiled;
    bool is_finished;
};

/* What a producer has for one partition. */
struct lane {
    struct model_partition *partition;
    struct pending_batch pending[WINDOW]; /* oldest first */
    size_t count;
    int32_t next_sequence;
    /* A broker takes any sequence from a producer that it does not know. */
    bool is_known;
    int64_t acknowledged_from; /* the least offset that this producer id was given */
    int32_t node;
};

struct producer {
    struct client *client;
    int16_t acks;
    bool is_idempotent;
    int64_t id; /* -1 for none */
    size_t stream;
    uint64_t large_odds;
    bool succeeded;
    bool has_lost_sequence; /* a crash took batches that were acknowledged from a cache */
    struct lane lanes[LANES];
};

static void add_record(struct producer *producer, const struct model_topic *topic,
                       struct batch_builder *builder, int64_t timestamp, size_t size)
{
    struct client *client = producer->client;
    const int64_t key = client->workload->next_unique++;
    uint64_t *value = arena_allocate(&client->arena, size + sizeof *value);
    const size_t stride = PICK(&client->random, 1, 1, 16);
    for (size_t word = 0; word * sizeof *value < size; word += stride)
        value[word] = random_next(&client->random);
    const struct record_header header = {SLICE_LITERAL("from"), slice_from_string(client->name)};
    batch_builder_add_with_headers(
        builder, timestamp, SLICE_OF(key),
        client_frame_value(client, topic, size > 0 ? slice_make(value, size) : SLICE_NULL), &header,
        random_below(&client->random, 2));
}

/* The most that one request could hold of the batches that are pending. */
static size_t largest_request(const struct producer *producer, const struct lane *left_out)
{
    size_t total = 0;
    for (const struct lane *lane = producer->lanes; lane < producer->lanes + LANES; lane++) {
        size_t largest = 0;
        for (size_t depth = 0; lane != left_out && depth < lane->count; depth++)
            largest = MAX(largest, lane->pending[depth].bytes.size);
        total += largest;
    }
    return total;
}

static size_t draw_size(struct producer *producer)
{
    struct client *client = producer->client;
    struct random *random = &client->random;
    if (client->workload->large_bytes_left <= 0 || !random_one_in(random, producer->large_odds))
        return random_below(random, PICK(random, 10, 100, 300, 300, 3000));
    const int64_t size = random_between(random, 4000, PICK(random, 20000, 150000, 900000));
    client->workload->large_bytes_left -= size;
    return (size_t)size;
}

enum compression client_draw_compression(struct client *client, size_t size)
{
    const enum compression compression = random_below(&client->random, COMPRESSION_COUNT);
    /* Compressing would otherwise take most of a run's time. */
    if (!random_one_in(&client->random, size > 20000 ? 8 : 16) ||
        (compression == COMPRESSION_ZSTD && !client->workload->uses_zstd))
        return COMPRESSION_NONE;
    return compression;
}

/* A batch that is spoiled on its way leaves a gap before those that follow it. */
static void toggle_spoiling(struct pending_batch *pending)
{
    pending->is_spoiled = !pending->is_spoiled;
    pending->bytes.data[pending->bytes.size - 1] ^= 1;
}

static void add_batch(struct producer *producer, struct lane *lane)
{
    struct client *client = producer->client;
    const size_t size = draw_size(producer);
    if (size + largest_request(producer, lane) > REQUEST_RECORDS_MAX_SIZE)
        return;
    const int32_t count = (int32_t)PICK(&client->random, 1, 1, 1, 1, 2, 2, 5, BATCH_RECORDS_MAX);
    struct batch_builder builder = batch_builder_make(client_draw_compression(client, size));
    if (producer->is_idempotent) {
        builder.header.producer_id = producer->id;
        builder.header.producer_epoch = 0;
        builder.header.base_sequence = lane->next_sequence;
    }
    int64_t timestamps[BATCH_RECORDS_MAX];
    for (int32_t record = 0; record < count; record++) {
        timestamps[record] = shard_wall_time_ms(fiber_shard(client->fiber)) +
                             random_between(&client->random, -200, 50);
        add_record(producer, lane->partition->topic, &builder, timestamps[record],
                   size / (size_t)count);
    }
    struct pending_batch pending = {0};
    batch_builder_finish(&builder, &pending.bytes);
    batch_builder_free(&builder);
    const struct slice body = batch_body(writer_slice(&pending.bytes));
    const struct fingerprint fingerprint = {crc32c(body), (uint32_t)body.size};
    pending.batch = model_add_batch(client->model, lane->partition, fingerprint, timestamps, count);
    if (pending.batch == NULL) {
        writer_free(&pending.bytes);
        return;
    }
    if (random_one_in(&client->random, 200))
        toggle_spoiling(&pending);
    lane->next_sequence = (int32_t)(((int64_t)lane->next_sequence + count) & INT32_MAX);
    lane->pending[lane->count++] = pending;
}

static struct lane *lane_of(struct producer *producer, struct model_partition *partition)
{
    struct lane *lane =
        &producer->lanes[partition->topic->number * PARTITIONS_MAX + partition->index];
    lane->partition = partition;
    return lane;
}

static void add_batches(struct producer *producer)
{
    struct client *client = producer->client;
    for (int64_t lanes = PICK(&client->random, 1, 1, 2, 4); lanes > 0; lanes--) {
        struct lane *lane = lane_of(producer, client_pick_writable_partition(client));
        const size_t limit = producer->is_idempotent && !lane->is_known ? 1 : WINDOW;
        for (int64_t count = PICK(&client->random, 1, 1, 2, 5); count > 0 && lane->count < limit;
             count--)
            add_batch(producer, lane);
    }
}

/* The request that holds the batch at `depth` of each lane that `node` leads. */
static bool send_layer(struct producer *producer, int32_t node, int version, size_t depth)
{
    struct client *client = producer->client;
    struct produce_request request = produce_request_defaults;
    request.acks = producer->acks;
    request.timeout_ms = (int32_t)PICK(&client->random, 1000, 30000);
    PROTOCOL_ARRAY(&client->arena, &request.topic_data, TOPICS_MAX);
    request.topic_data.count = 0;
    const struct model_topic *previous = NULL;
    for (struct lane *lane = producer->lanes; lane < producer->lanes + LANES; lane++) {
        if (lane->count <= depth || lane->node != node)
            continue;
        const bool is_new = lane->partition->topic != previous;
        previous = lane->partition->topic;
        request.topic_data.count += is_new;
        struct produce_request_topic *topic = &VECTOR_LAST(&request.topic_data);
        if (is_new) {
            topic->name = slice_from_string(previous->name);
            topic->topic_id = previous->id;
            PROTOCOL_ARRAY(&client->arena, &topic->partition_data, PARTITIONS_MAX);
            topic->partition_data.count = 0;
        }
        struct pending_batch *pending = &lane->pending[depth];
        topic->partition_data.items[topic->partition_data.count++] =
            (struct produce_request_partition){lane->partition->index,
                                               {writer_slice(&pending->bytes)}};
        pending->batch->open_attempts += !pending->is_spoiled;
        pending->batch->stream =
            producer->is_idempotent ? producer->stream : client->connections[node].stream;
        pending->is_finished = !producer->is_idempotent;
    }
    return client_send(client, node, API_PRODUCE, version, &request);
}

static void take_error(struct producer *producer, const struct lane *lane, size_t depth, int error)
{
    struct client *client = producer->client;
    const struct pending_batch *pending = &lane->pending[depth];
    sim_trace(client->model->world, "%s has sequence %d of %s refused", client->name,
              batch_header_load(pending->bytes.data).base_sequence, lane->partition->name);
    if (error_is_refusal(error) && !pending->is_spoiled)
        check_refusal(client->model, pending->batch);
    const bool follows_failure = depth > 0 && !lane->pending[depth - 1].is_finished;
    const bool is_out_of_order = error == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER;
    producer->has_lost_sequence |= is_out_of_order && !follows_failure &&
                                   is_at_risk(lane->partition, lane->acknowledged_from, INT64_MAX);
    if ((is_out_of_order && (follows_failure || producer->has_lost_sequence)) ||
        (error == KAFKA_CORRUPT_MESSAGE && pending->is_spoiled))
        client_note_trouble(client, "Produce", kafka_error_name(error));
    else
        client_accepts_write(client, "Produce", error);
}

static void take_answer(struct producer *producer, struct lane *lane, size_t depth,
                        const struct produce_response_partition *answer)
{
    struct client *client = producer->client;
    EXPECT(client, depth < lane->count, "%s got an answer for a batch that it did not send",
           client->name);
    struct pending_batch *pending = &lane->pending[depth];
    if (answer->error_code != KAFKA_NONE) {
        take_error(producer, lane, depth, answer->error_code);
        if (pending->is_spoiled)
            toggle_spoiling(pending);
        return;
    }
    EXPECT(client, !pending->is_spoiled, "a batch with a bad checksum was accepted");
    sim_trace(client->model->world, "%s has offset %" PRId64 " of %s acknowledged", client->name,
              answer->base_offset, lane->partition->name);
    check_acknowledgement(client->model, pending->batch, answer->base_offset,
                          answer->log_append_time_ms, producer->acks == -1);
    if (!lane->is_known || answer->base_offset < lane->acknowledged_from)
        lane->acknowledged_from = answer->base_offset;
    pending->is_finished = lane->is_known = producer->succeeded = true;
    if (producer->acks == -1)
        client_count_durable(client, OPERATION_PRODUCE);
    else
        client_count(client, OPERATION_PRODUCE);
}

static bool receive_layer(struct producer *producer, int32_t node, int version, size_t depth)
{
    struct client *client = producer->client;
    struct produce_response response;
    if (!client_receive(client, node, API_PRODUCE, version, &response))
        return false;
    VECTOR_FOR_EACH (answers, &response.responses) {
        struct model_topic *topic =
            model_find_topic(client->model, answers->name, answers->topic_id);
        VECTOR_FOR_EACH (answer, &answers->partition_responses) {
            EXPECT(client, topic != NULL && (size_t)answer->index < PARTITIONS_MAX,
                   "%s got an answer for an unknown partition", client->name);
            take_answer(producer, lane_of(producer, &topic->partitions[answer->index]), depth,
                        answer);
        }
    }
    return true;
}

static void exchange(struct producer *producer, int32_t node)
{
    struct client *client = producer->client;
    size_t layers = 0;
    for (const struct lane *lane = producer->lanes; lane < producer->lanes + LANES; lane++)
        layers = MAX(layers, lane->node == node ? lane->count : 0);
    if (layers == 0 || !client_connect(client, node))
        return;
    const int version = client_version(client, API_PRODUCE, client->workload->uses_zstd ? 7 : 3);
    for (size_t depth = 0; depth < layers; depth++)
        if (!send_layer(producer, node, version, depth))
            return;
    if (producer->acks == 0) {
        client->connections[node].received_count += (int32_t)layers;
        producer->succeeded = true;
        return;
    }
    for (size_t depth = 0; depth < layers; depth++)
        if (!receive_layer(producer, node, version, depth))
            return;
}

/* Returns how many batches are left. */
static size_t drop_finished(struct producer *producer)
{
    size_t left = 0;
    for (struct lane *lane = producer->lanes; lane < producer->lanes + LANES; lane++) {
        size_t count = 0;
        for (; count < lane->count &&
               (lane->pending[count].is_finished || !partition_is_usable(lane->partition) ||
                producer->has_lost_sequence || producer->client->is_dismissed);
             count++)
            writer_free(&lane->pending[count].bytes);
        lane->count -= count;
        memmove(lane->pending, lane->pending + count, lane->count * sizeof *lane->pending);
        left += lane->count;
    }
    if (producer->has_lost_sequence)
        producer->id = -1;
    producer->has_lost_sequence = false;
    return left;
}

static void send_pending(struct producer *producer)
{
    struct client *client = producer->client;
    if (!client->has_metadata && !client_refresh(client))
        return;
    for (struct lane *lane = producer->lanes; lane < producer->lanes + LANES; lane++)
        lane->node = lane->count > 0 ? client_leader(client, lane->partition) : NO_NODE;
    for (int32_t node = 0; node < NODES_MAX; node++)
        exchange(producer, node);
}

int64_t client_new_producer_id(struct client *client)
{
    struct init_producer_id_request request = init_producer_id_request_defaults;
    request.transactional_id = SLICE_NULL;
    struct init_producer_id_response response;
    if (!client_call(client, client_controller(client), API_INIT_PRODUCER_ID, 0, &request,
                     &response) ||
        !client_accepts(client, "InitProducerId", response.error_code))
        return -1;
    check_producer_id(client->model, response.producer_id);
    client_count_durable(client, OPERATION_PRODUCER_ID);
    return response.producer_id;
}

static void take_new_id(struct producer *producer)
{
    struct client *client = producer->client;
    const int64_t id = client_new_producer_id(client);
    if (id < 0)
        return;
    producer->id = id;
    producer->stream = ++client->model->stream_count;
    const int32_t sequence = random_one_in(&client->random, 3)
                                 ? INT32_MAX - (int32_t)random_below(&client->random, 300)
                                 : 0;
    for (struct lane *lane = producer->lanes; lane < producer->lanes + LANES; lane++)
        *lane = (struct lane){.next_sequence = sequence};
}

void run_producer(struct client *client)
{
    static const int16_t acks[] = {[PRODUCER_IDEMPOTENT] = -1,
                                   [PRODUCER_ACKS_ALL] = -1,
                                   [PRODUCER_ACKS_ONE] = 1,
                                   [PRODUCER_ACKS_NONE] = 0};
    struct producer *producer = NEW(struct producer);
    producer->client = client;
    producer->acks = acks[client->variant];
    producer->is_idempotent = client->variant == PRODUCER_IDEMPOTENT;
    producer->id = -1;
    producer->large_odds = PICK(&client->random, 5, 50, 200);
    const int64_t pace = client_pace(client, client->workload->steps_per_producer / 3);
    bool has_recovered = false;
    for (size_t left = 0; left > 0 || !has_recovered; left = drop_finished(producer)) {
        /* Steps come in bursts. */
        client_rest(client, random_one_in(&client->random, 3) ? pace : 0);
        if (producer->is_idempotent && left == 0 &&
            (producer->id < 0 || random_one_in(&client->random, 100)))
            take_new_id(producer);
        if (producer->is_idempotent && producer->id < 0)
            continue;
        const bool was_healed = client->workload->is_healed;
        producer->succeeded = false;
        if (!has_recovered && left < 2 * (size_t)WINDOW)
            add_batches(producer);
        send_pending(producer);
        has_recovered |= (was_healed && producer->succeeded) || client->is_dismissed;
    }
    memory_free(producer);
}
