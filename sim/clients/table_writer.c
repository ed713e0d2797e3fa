/* Batches for the keyed topic, and the idempotent producer that writes them one at a time. */
#include "sim/clients/table_writer.h"

#include "src/record/builder.h"

static uint32_t draw_key(struct client *client)
{
    /* Some keys are hot, and others are written so seldom that only compaction touches them. */
    const uint64_t spread = (uint64_t)PICK(&client->random, 6, KEYS_PER_WRITER);
    return (uint32_t)(client->variant * KEYS_PER_WRITER + random_below(&client->random, spread));
}

static void add_record(struct client *client, struct batch_builder *builder, uint32_t key,
                       int64_t change, bool is_tombstone)
{
    const size_t size = random_below(&client->random, PICK(&client->random, 10, 300, 2000));
    const struct slice value = {arena_allocate(&client->arena, size + 1), size};
    const struct record_header header = {SLICE_LITERAL("change"), SLICE_OF(change)};
    batch_builder_add_with_headers(builder, shard_wall_time_ms(fiber_shard(client->fiber)),
                                   SLICE_OF(key),
                                   client_frame_value(client, client->workload->table.topic,
                                                      is_tombstone ? SLICE_NULL : value),
                                   &header, 1);
}

struct keyed_batch writer_make_batch(struct table_writer *writer, struct table_change *change)
{
    struct client *client = writer->client;
    struct keyed_batch batch = {table_partition(writer->table, draw_key(client))};
    AUTO(batch_builder_free)
    struct batch_builder builder = batch_builder_make(client_draw_compression(client, 0));
    for (int64_t tries = PICK(&client->random, 2, 4, KEYS_PER_BATCH); tries > 0; tries--) {
        const uint32_t key = draw_key(client);
        const bool is_tombstone = random_one_in(&client->random, 4);
        if (table_partition(writer->table, key) != batch.partition ||
            !table_add_write(writer->table, change, key, is_tombstone))
            continue;
        add_record(client, &builder, key, change->number, is_tombstone);
        batch.keys[batch.key_count++] = key;
    }
    if (batch.key_count == 0)
        return batch;
    builder.header.producer_id = writer->producer_id;
    builder.header.producer_epoch = writer->epoch;
    builder.header.base_sequence = writer->sequences[batch.partition->index];
    builder.header.attributes |= slice_is_null(writer->transactional_id) ? 0 : BATCH_TRANSACTIONAL;
    AUTO(writer_free) struct writer bytes = {0};
    batch_builder_finish(&builder, &bytes);
    batch.bytes = arena_copy(&client->arena, writer_slice(&bytes));
    return batch;
}

int writer_send(struct table_writer *writer, const struct keyed_batch *batch)
{
    struct client *client = writer->client;
    struct produce_request request = produce_request_defaults;
    request.transactional_id = writer->transactional_id;
    request.acks = -1;
    request.timeout_ms = 2000;
    struct produce_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topic_data, 1);
    topic->name = slice_from_string(writer->table->topic->name);
    topic->topic_id = writer->table->topic->id;
    *PROTOCOL_ARRAY(&client->arena, &topic->partition_data, 1) =
        (struct produce_request_partition){batch->partition->index, {batch->bytes}};
    struct produce_response response;
    if (!client_call(client, client_leader(client, batch->partition), API_PRODUCE, 7, &request,
                     &response))
        return NO_ANSWER;
    EXPECT(client,
           response.responses.count == 1 &&
               response.responses.items->partition_responses.count == 1,
           "Produce answered another question");
    const struct produce_response_partition *answer =
        response.responses.items->partition_responses.items;
    if (answer->error_code != KAFKA_NONE)
        return answer->error_code;
    for (size_t number = 0; number < batch->key_count; number++)
        check_write_offset(writer->table, batch->keys[number],
                           answer->base_offset + (int64_t)number);
    check_visible(client->model, batch->partition, answer->base_offset + (int64_t)batch->key_count);
    writer->sequences[batch->partition->index] += (int32_t)batch->key_count;
    client_count_durable(client, OPERATION_PRODUCE);
    return KAFKA_NONE;
}

bool writer_accepts(struct table_writer *writer, const char *what, int error)
{
    return error != NO_ANSWER && client_accepts_write(writer->client, what, error);
}

void writer_back_off(const struct table_writer *writer)
{
    fiber_sleep(writer->client->fiber,
                random_between(&writer->client->random, MILLISECOND, 100 * MILLISECOND));
}

void run_table_writer(struct client *client)
{
    struct table_writer writer = {client, &client->workload->table, SLICE_NULL};
    while ((writer.producer_id = client_new_producer_id(client)) < 0)
        client_rest(client, 0);
    const int64_t pace = client_pace(client, PICK(&client->random, 100, 600));
    for (bool has_recovered = false; !has_recovered; client_rest(client, pace)) {
        struct table_change *change = table_begin_change(writer.table);
        const struct keyed_batch batch = writer_make_batch(&writer, change);
        if (batch.key_count == 0)
            continue;
        has_recovered = client->workload->is_healed;
        change->state = CHANGE_IN_DOUBT;
        while (!writer_accepts(&writer, "Produce", writer_send(&writer, &batch))) {
            if (client->is_dismissed)
                return;
            writer_back_off(&writer);
        }
        check_outcome(writer.table, change, true, "Produce");
    }
}
