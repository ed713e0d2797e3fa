/* Writes one record. One whose outcome is unknown is not sent again. */
#include "src/config/text.h"
#include "src/console/internal.h"
#include "src/record/builder.h"
#include "src/record/partitioner.h"

enum {
    PRODUCE_VERSION = 11
};

static int read_hexadecimal(struct slice text, struct writer *bytes, struct error *error)
{
    int high = -1;
    for (size_t place = 0; place < text.size; place++) {
        const int digit = text_hex_value(text.data[place]);
        if (digit < 0 && text_trim(slice_make(text.data + place, 1)).size > 0)
            return FAIL(error, 400, "character %zu is no hexadecimal digit", place + 1);
        if (digit >= 0 && high >= 0)
            write_u8(bytes, (uint8_t)(high << 4 | digit));
        if (digit >= 0)
            high = high < 0 ? digit : -1;
    }
    return high < 0 ? 200 : FAIL(error, 400, "it has an odd number of hexadecimal digits");
}

static int encode(struct console_call *call, struct slice topic, const json_t *part,
                  struct writer *bytes)
{
    int32_t id = 0;
    const struct model *model = NULL;
    int status = console_find_latest(call, topic, json_slice_at(part, "subject"), &id);
    if (status == 200)
        status = console_find_schema(call, topic, id, &model, &call->error);
    if (status != 200)
        return status;
    struct effort effort = console_effort(call);
    write_u8(bytes, 0);
    store_be32(writer_extend(bytes, 4), (uint32_t)id);
    return model->format->encode(model, json_slice_at(part, "message"), json_slice_at(part, "text"),
                                 &effort, bytes, &call->error) == STATUS_OK
               ? 200
               : 400;
}

/* The bytes lie in the call's arena. */
static int read_part(struct console_call *call, struct slice topic, const json_t *record,
                     const char *name, struct slice *result)
{
    const json_t *part = json_object_get(record, name);
    const struct slice format = json_slice_at(part, "format");
    const struct slice text = json_slice_at(part, "text");
    *result = text;
    if (part == NULL || json_is_null(part) ||
        (!slice_is_null(text) && slice_equal_string(format, "text")))
        return 200;
    AUTO(writer_free) struct writer bytes = {0};
    int status = 400;
    if (!slice_is_null(text) && slice_equal_string(format, "hex"))
        status = read_hexadecimal(text, &bytes, &call->error);
    else if (!slice_is_null(text) && slice_equal_string(format, "schema"))
        status = encode(call, topic, part, &bytes);
    else
        error_set(&call->error, "it needs a \"text\", and a \"format\" of text, hex or schema");
    if (status != 200)
        error_prefix(&call->error, "The %s cannot be written", name);
    *result = bytes.size > 0 ? arena_copy(call->arena, writer_slice(&bytes)) : SLICE_LITERAL("");
    return status;
}

static int build_batch(struct console_call *call, struct slice topic, const json_t *record,
                       struct slice *key, struct writer *batch)
{
    const json_t *given = json_object_get(record, "headers");
    const size_t count = json_array_size(given);
    struct record_header *headers = ARENA_ARRAY(call->arena, struct record_header, count);
    if (given != NULL && !json_is_array(given))
        return FAIL(&call->error, 400, "\"headers\" must be an array.");
    for (size_t number = 0; number < count; number++) {
        const json_t *header = json_array_get(given, number);
        headers[number] =
            (struct record_header){json_slice_at(header, "key"), json_slice_at(header, "value")};
        if (slice_is_null(headers[number].key))
            return FAIL(&call->error, 400, "Header %zu has no key.", number + 1);
        const json_t *text = json_object_get(header, "value");
        if (text != NULL && !json_is_null(text) && !json_is_string(text))
            return FAIL(&call->error, 400, "The value of header %zu is no string.", number + 1);
    }
    struct slice value = SLICE_NULL;
    int status = read_part(call, topic, record, "key", key);
    if (status == 200)
        status = read_part(call, topic, record, "value", &value);
    if (status != 200)
        return status;
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    batch_builder_add_with_headers(&builder, shard_wall_time_ms(call->cluster->shard), *key, value,
                                   headers, count);
    batch_builder_finish(&builder, batch);
    return 200;
}

static struct produce_response_partition send_once(const struct relay *relay, struct slice topic,
                                                   int32_t partition, struct slice batch)
{
    struct produce_request request = produce_request_defaults;
    request.acks = -1;
    request.timeout_ms = RELAY_WAIT_MAX_MS;
    PROTOCOL_ARRAY(relay->arena, &request.topic_data, 1)->name = topic;
    struct produce_request_partition *data =
        PROTOCOL_ARRAY(relay->arena, &request.topic_data.items->partition_data, 1);
    data->index = partition;
    data->records.bytes = batch;
    struct produce_response response;
    const enum kafka_error outcome = relay_ask(relay, leader_of(relay->cluster, topic, partition),
                                               API_PRODUCE, PRODUCE_VERSION, &request, &response);
    if (outcome != KAFKA_NONE || response.responses.count != 1 ||
        response.responses.items->partition_responses.count != 1)
        return (struct produce_response_partition){.error_code =
                                                       outcome ?: KAFKA_REQUEST_TIMED_OUT};
    relay_throttle(relay, response.throttle_time_ms);
    return *response.responses.items->partition_responses.items;
}

static int send_batch(struct console_call *call, const struct relay *relay, struct slice topic,
                      int32_t partition, struct slice batch)
{
    const int64_t deadline = relay_deadline(relay);
    struct produce_response_partition answer;
    do
        answer = send_once(relay, topic, partition, batch);
    while (answer.error_code == KAFKA_NOT_LEADER_OR_FOLLOWER &&
           relay_may_retry(relay, answer.error_code, deadline));
    if (answer.error_code == KAFKA_REQUEST_TIMED_OUT)
        return FAIL(&call->error, 504, "No answer came, so the record may or may not be written.");
    if (answer.error_code != KAFKA_NONE)
        return console_refuse_for(call, answer.error_code, answer.error_message);
    json_write(
        call->reply,
        json_pack("{si sI}", "partition", partition, "offset", (json_int_t)answer.base_offset),
        JSON_COMPACT);
    return 200;
}

int console_produce(struct console_call *call, struct slice topic, const json_t *record)
{
    const struct relay_caller caller = console_caller(call);
    const struct relay relay = {call->fiber, call->cluster, &caller, call->arena};
    struct metadata_response metadata;
    const enum kafka_error outcome = ask_metadata(&relay, topic, false, &metadata);
    if (outcome != KAFKA_NONE || metadata.topics.items->partitions.count == 0)
        return console_refuse_for(call, outcome ?: KAFKA_UNKNOWN_TOPIC_OR_PARTITION, SLICE_NULL);
    const int32_t count = (int32_t)metadata.topics.items->partitions.count;
    const json_t *chosen = json_object_get(record, "partition");
    json_int_t partition = json_is_integer(chosen) ? json_integer_value(chosen) : -1;
    if (chosen != NULL && (partition < 0 || partition >= count))
        return FAIL(&call->error, 400, "The partition must be from 0 to %d.", count - 1);
    AUTO(writer_free) struct writer batch = {0};
    struct slice key = SLICE_NULL;
    const int status = build_batch(call, topic, record, &key, &batch);
    if (status != 200)
        return status;
    if (chosen == NULL)
        partition = slice_is_null(key)
                        ? (json_int_t)random_below(&call->cluster->shard->random, count)
                        : partition_of_key(key, count);
    return send_batch(call, &relay, topic, (int32_t)partition, writer_slice(&batch));
}
