/* Reads the keyed topic with read_committed, over and over from its start. It ends once the writers
 * have, and no transaction is open. */
#include <inttypes.h>

#include "sim/clients/client.h"
#include "src/record/records.h"

struct pass {
    struct client *client;
    struct model_partition *partition;
    struct table_view view;
    int64_t position;
    int64_t stable_end; /* the greatest that an answer gave */
    int64_t high_watermark;
    int32_t follower; /* that it was sent to, or NO_NODE */
    int64_t begun;
    bool is_undisturbed; /* since the faults ended, and on one leader */
    VECTOR(int64_t) aborting_producers;
};

static void restart(struct pass *pass)
{
    pass->view = (struct table_view){0};
    pass->position = pass->stable_end = 0;
    pass->begun = client_now(pass->client);
    pass->is_undisturbed = pass->client->workload->is_healed;
}

static size_t find_aborting(const struct pass *pass, int64_t producer_id)
{
    size_t place = 0;
    while (place < pass->aborting_producers.count &&
           pass->aborting_producers.items[place] != producer_id)
        place++;
    return place;
}

void client_check_keyed_batch(struct client *client, const struct model_partition *partition,
                              struct slice batch, struct table_view *view, int64_t position)
{
    AUTO(record_iterator_close) struct record_iterator iterator;
    record_iterator_open(&iterator, batch, NULL, NULL);
    for (struct record record; record_iterator_next(&iterator, &record);) {
        struct table_record read = {.offset = record.offset,
                                    .is_tombstone = slice_is_null(record.value)};
        struct record_header header = {0};
        EXPECT(client,
               record.key.size == sizeof read.key &&
                   record_headers_next(&record.headers, &header) &&
                   header.value.size == sizeof read.change,
               "%s has changed the record at offset %" PRId64, partition->name, record.offset);
        memcpy(&read.key, record.key.data, sizeof read.key);
        memcpy(&read.change, header.value.data, sizeof read.change);
        if (record.offset >= position)
            check_table_record(&client->workload->table, view, partition, read);
    }
    EXPECT(client, iterator.status == STATUS_OK, "%s serves a batch that cannot be read",
           partition->name);
}

/* As Kafka's consumers do it: a listed producer's batches are skipped until its next marker. */
static void take_batch(struct pass *pass, struct fetch_response_partition *answer,
                       struct slice batch)
{
    const struct batch_header header = batch_header_load(batch.data);
    EXPECT(pass->client,
           batch_checksum_matches(batch) && batch_last_offset(&header) >= pass->position &&
               batch_last_offset(&header) < answer->last_stable_offset,
           "%s serves a bad, old or unstable batch at offset %" PRId64, pass->partition->name,
           header.base_offset);
    VECTOR_FOR_EACH (aborted, &answer->aborted_transactions) {
        if (aborted->first_offset > batch_last_offset(&header))
            continue;
        if (find_aborting(pass, aborted->producer_id) == pass->aborting_producers.count)
            VECTOR_PUSH(&pass->aborting_producers, aborted->producer_id);
        aborted->first_offset = INT64_MAX;
    }
    const size_t place = find_aborting(pass, header.producer_id);
    const bool is_aborting = place < pass->aborting_producers.count;
    if ((header.attributes & BATCH_CONTROL) && is_aborting)
        VECTOR_REMOVE(&pass->aborting_producers, place, 1);
    if (!(header.attributes & BATCH_CONTROL) &&
        !(is_aborting && (header.attributes & BATCH_TRANSACTIONAL)))
        client_check_keyed_batch(pass->client, pass->partition, batch, &pass->view, pass->position);
    pass->position = batch_last_offset(&header) + 1;
    client_count(pass->client, OPERATION_FETCH);
}

static bool fetch(struct pass *pass)
{
    struct client *client = pass->client;
    struct fetch_request request = fetch_request_defaults;
    request.isolation_level = 1;
    request.max_wait_ms = (int32_t)PICK(&client->random, 0, 0, 50);
    request.min_bytes = 1;
    request.rack_id = client->version_seed % 2 ? SLICE_LITERAL("rack0") : SLICE_LITERAL("");
    struct fetch_request_topic *topic = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    topic->topic = slice_from_string(pass->partition->topic->name);
    topic->topic_id = pass->partition->topic->id;
    struct fetch_request_partition *wanted = PROTOCOL_ARRAY(&client->arena, &topic->partitions, 1);
    wanted->partition = pass->partition->index;
    wanted->fetch_offset = pass->position;
    wanted->partition_max_bytes = (int32_t)PICK(&client->random, 1, 5000, 100000, 100000);
    struct fetch_response response;
    const int32_t node =
        pass->follower != NO_NODE ? pass->follower : client_leader(client, pass->partition);
    if (!client_call(client, node, API_FETCH, 10, &request, &response) ||
        !client_accepts(client, "Fetch", response.error_code))
        return false;
    EXPECT(client, response.responses.count == 1 && response.responses.items->partitions.count == 1,
           "Fetch answered another question");
    struct fetch_response_partition *answer = response.responses.items->partitions.items;
    /* Only a deposed leader ends before the position. The pass could not end if all did. */
    const int error = answer->error_code == KAFKA_OFFSET_OUT_OF_RANGE ? KAFKA_NOT_LEADER_OR_FOLLOWER
                                                                      : answer->error_code;
    if (!client_accepts_read(client, pass->partition, "Fetch", error))
        return false;
    check_visible(client->model, pass->partition, answer->last_stable_offset);
    pass->stable_end = MAX(pass->stable_end, answer->last_stable_offset);
    pass->high_watermark = answer->high_watermark;
    if (answer->preferred_read_replica >= 0) {
        EXPECT(client, answer->records.bytes.size == 0, "Fetch both serves and refers");
        pass->follower = model_find_node(client->model, answer->preferred_read_replica);
        pass->is_undisturbed &= pass->position == 0;
    }
    pass->aborting_producers.count = 0;
    struct slice batches = answer->records.bytes;
    for (struct slice batch; batch_next(&batches, &batch, NULL) == STATUS_OK;)
        take_batch(pass, answer, batch);
    return true;
}

/* True once it has read all that will ever be written. */
static bool read_to_end(struct pass *pass)
{
    struct client *client = pass->client;
    const struct table *table = &client->workload->table;
    const bool writers_ended = client->workload->writer_count == 0;
    (void)snprintf(client->last_trouble, sizeof client->last_trouble, "%s: %s is not stable",
                   client->name, pass->partition->name);
    do {
        arena_reset(&client->arena);
        if (!fetch(pass)) {
            pass->is_undisturbed = false;
            pass->follower = NO_NODE;
            return false;
        }
    } while (pass->position < pass->stable_end);
    const bool is_prompt =
        pass->is_undisturbed && client_now(client) - pass->begun < table->tombstone_retention / 2;
    check_table_view(table, &pass->view, pass->partition, pass->position, is_prompt);
    return writers_ended &&
           pass->position >= MAX(pass->high_watermark, pass->partition->bounds.end);
}

void run_table_reader(struct client *client)
{
    struct model_topic *topic = client->workload->table.topic;
    struct pass *passes = NEW_ARRAY(struct pass, topic->usable_count);
    for (int32_t index = 0; index < topic->usable_count; index++) {
        passes[index] = (struct pass){client, &topic->partitions[index], .follower = NO_NODE};
        restart(&passes[index]);
    }
    const int64_t pace = client_pace(client, PICK(&client->random, 20, 100));
    for (bool has_ended = false; !has_ended;) {
        has_ended = true;
        for (struct pass *pass = passes; pass < passes + topic->usable_count; pass++) {
            if (pass->position == 0 ||
                (!client->workload->is_healed && random_one_in(&client->random, 8)))
                restart(pass);
            has_ended &= read_to_end(pass);
        }
        client_rest(client, client->workload->is_healed ? 100 * MILLISECOND : pace);
    }
    for (int32_t index = 0; index < topic->usable_count; index++)
        VECTOR_FREE(&passes[index].aborting_producers);
    memory_free(passes);
}
