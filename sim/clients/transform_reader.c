/* Reads what transforms have read and written, until the one has led to all of the other. */
#include "sim/clients/transforms.h"
#include "src/record/records.h"

enum {
    INPUT = -1
};

struct read_topic {
    char name[16];
    int guarantee; /* or INPUT */
    size_t output;
    int64_t offsets[SCRIPT_PARTITIONS_MAX];
};

struct reading {
    struct client *client;
    struct transformed transformed;
    struct found_topic found;
};

/* A producer's marker ends the aborted transaction that it had begun, which is struck off. */
static bool is_hidden(const struct fetch_response_partition *answer,
                      const struct batch_header *header)
{
    VECTOR_FOR_EACH (aborted, &answer->aborted_transactions) {
        if (aborted->producer_id != header->producer_id ||
            aborted->first_offset > header->base_offset)
            continue;
        if (header->attributes & BATCH_CONTROL)
            aborted->first_offset = INT64_MAX;
        return true;
    }
    return header->attributes & BATCH_CONTROL;
}

static void note_records(struct reading *reading, const struct read_topic *topic, int32_t index,
                         struct slice batch)
{
    AUTO(record_iterator_close) struct record_iterator records;
    record_iterator_open(&records, batch, NULL, NULL);
    for (struct record record; record_iterator_next(&records, &record);) {
        union {
            struct script_input input;
            struct script_output output;
        } value;
        EXPECT(reading->client, record.value.size >= sizeof value, "%s has a stray record",
               topic->name);
        memcpy(&value, record.value.data, sizeof value);
        if (topic->guarantee == INPUT)
            transformed_note_input(&reading->transformed, record.offset, value.input);
        else
            transformed_note_output(&reading->transformed, (enum guarantee)topic->guarantee,
                                    topic->output, index, reading->found.partition_count,
                                    value.output);
    }
    EXPECT(reading->client, records.status == STATUS_OK, "%s has a bad batch", topic->name);
}

/* Gives the high watermark, or -1. */
static int64_t fetch(struct reading *reading, struct read_topic *topic, int32_t index)
{
    struct client *client = reading->client;
    struct fetch_request request = fetch_request_defaults;
    request.isolation_level = 1;
    struct fetch_request_topic *wanted = PROTOCOL_ARRAY(&client->arena, &request.topics, 1);
    wanted->topic = reading->found.name;
    wanted->topic_id = reading->found.id;
    struct fetch_request_partition *asked = PROTOCOL_ARRAY(&client->arena, &wanted->partitions, 1);
    asked->partition = index;
    asked->fetch_offset = topic->offsets[index];
    asked->partition_max_bytes = 256 * KIB;
    struct fetch_response response;
    if (!client_call(client, reading->found.leaders[index], API_FETCH, 4, &request, &response))
        return -1;
    const struct fetch_response_partition *answer = response.responses.items->partitions.items;
    if (answer->error_code != KAFKA_NONE) {
        client_note_trouble(client, topic->name, kafka_error_name(answer->error_code));
        return -1;
    }
    struct slice batches = answer->records.bytes;
    for (struct slice batch; batch_next(&batches, &batch, NULL) == STATUS_OK;) {
        const struct batch_header header = batch_header_load(batch.data);
        if (!is_hidden(answer, &header))
            note_records(reading, topic, index, batch);
        topic->offsets[index] = batch_last_offset(&header) + 1;
        client_count(client, OPERATION_FETCH);
    }
    return answer->high_watermark;
}

/* False unless it has reached each partition's high watermark. */
static bool read_on(struct reading *reading, struct read_topic *topic)
{
    if (!client_find_topic(reading->client, slice_from_string(topic->name), &reading->found))
        return false;
    bool is_whole = true;
    for (int32_t index = 0; index < reading->found.partition_count; index++) {
        int64_t before = -1;
        int64_t end = INT64_MAX;
        while (before < topic->offsets[index] && topic->offsets[index] < end) {
            before = topic->offsets[index];
            end = fetch(reading, topic, index);
        }
        is_whole &= end >= 0 && topic->offsets[index] >= end;
    }
    return is_whole;
}

void run_transform_reader(struct client *client)
{
    struct reading reading = {client, {client->model}};
    struct read_topic input = {SCRIPT_INPUT, INPUT};
    struct read_topic outputs[GUARANTEE_COUNT * SCRIPT_OUTPUT_COUNT];
    for (size_t number = 0; number < ARRAY_COUNT(outputs); number++) {
        struct read_topic *topic = &outputs[number];
        *topic = (struct read_topic){.guarantee = (int)number / SCRIPT_OUTPUT_COUNT,
                                     .output = number % SCRIPT_OUTPUT_COUNT};
        (void)snprintf(topic->name, sizeof topic->name, "%s%zu", transform_names[topic->guarantee],
                       topic->output);
    }
    for (;; client_rest(client, 500 * MILLISECOND)) {
        bool is_whole = client_resume_transforms(client);
        for (size_t number = 0; number < ARRAY_COUNT(outputs); number++)
            is_whole &= read_on(&reading, &outputs[number]);
        if (!read_on(&reading, &input))
            continue;
        if (check_transformed(&reading.transformed) && is_whole)
            break;
        client_note_trouble(client, "the outputs", "they lack records, or have open transactions");
    }
    transformed_free(&reading.transformed);
}
