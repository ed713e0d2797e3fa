/* weir topic produce: each line of the input is a record. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "src/cli/dial.h"
#include "src/cli/remote/encoding.h"
#include "src/cli/remote/kafka.h"
#include "src/record/builder.h"
#include "src/record/partitioner.h"

enum {
    BATCH_TARGET_SIZE = 256 * KIB,
    CAUTIOUS_BATCH_SIZE = 16 * KIB, /* as Kafka's own producer's */
    READ_SIZE = 64 * KIB,
};

struct producer {
    struct kafka *kafka;
    struct batch_builder builder;
    size_t batch_size;
    struct slice key;
    struct record_encoder *encoder; /* of the values; NULL if they go as they are */
    size_t line_number;
    struct record_header *headers;
    size_t header_count;
    bool makes_tombstones;
    int32_t partition_count;
    int32_t partition;
    bool keeps_partition;
    int32_t *sequences; /* the next of each partition */
    int32_t record_count;
};

/* With an id, a batch can be sent again without being doubled. A cluster may refuse to give one. */
static void get_producer_id(struct producer *producer)
{
    struct init_producer_id_request request = init_producer_id_request_defaults;
    request.transactional_id = SLICE_NULL;
    struct init_producer_id_response response;
    do
        kafka_call(producer->kafka, ANY_BROKER, API_INIT_PRODUCER_ID, &request, &response);
    while (kafka_retries(producer->kafka, response.error_code));
    if (response.error_code == KAFKA_NONE) {
        producer->builder.header.producer_id = response.producer_id;
        producer->builder.header.producer_epoch = response.producer_epoch;
    }
}

/* A third of the topic's limit leaves room for one more record's key and headers. */
static size_t choose_batch_size(struct kafka *kafka)
{
    struct describe_configs_request request = describe_configs_request_defaults;
    *PROTOCOL_ARRAY(&kafka->arena, &request.resources, 1) =
        (struct describe_configs_request_resource){
            TOPIC_RESOURCE, kafka->only_topic, {.is_null = true}};
    struct describe_configs_response response;
    kafka_call(kafka, ANY_BROKER, API_DESCRIBE_CONFIGS, &request, &response);
    int64_t limit = 0;
    VECTOR_FOR_EACH (resource, &response.results)
        VECTOR_FOR_EACH (config, &resource->configs)
            if (slice_equal_string(config->name, "max.message.bytes") &&
                text_parse_integer(config->value, &limit))
                return (size_t)CLAMP(limit / 3, 0, BATCH_TARGET_SIZE);
    return CAUTIOUS_BATCH_SIZE;
}

static struct produce_response_partition send_batch(struct producer *producer, struct slice batch)
{
    struct kafka *kafka = producer->kafka;
    struct produce_request request = produce_request_defaults;
    request.acks = -1;
    request.timeout_ms = kafka_timeout_ms(kafka);
    struct produce_request_topic *topic = PROTOCOL_ARRAY(&kafka->arena, &request.topic_data, 1);
    topic->name = kafka->only_topic;
    struct produce_request_partition *data =
        PROTOCOL_ARRAY(&kafka->arena, &topic->partition_data, 1);
    data->index = producer->partition;
    data->records.bytes = batch;
    struct produce_response response;
    const int outcome = kafka_try(kafka, kafka_leader(kafka, topic->name, data->index), API_PRODUCE,
                                  &request, &response);
    if (outcome != KAFKA_NONE || response.responses.count == 0 ||
        response.responses.items->partition_responses.count == 0)
        return (struct produce_response_partition){.error_code = KAFKA_NETWORK_EXCEPTION};
    return *response.responses.items->partition_responses.items;
}

static void report(const struct producer *producer, int64_t base_offset)
{
    for (int64_t offset = base_offset; offset < base_offset + producer->record_count; offset++)
        printf(producer->kafka->invocation->wants_json
                   ? "{\"partition\":%d,\"offset\":%lld}\n"
                   : "Produced to partition %d at offset %lld.\n",
               producer->partition, (long long)offset);
    (void)fflush(stdout);
}

static void flush(struct producer *producer)
{
    if (producer->record_count == 0)
        return;
    const bool is_idempotent = producer->builder.header.producer_id >= 0;
    int32_t *sequence = &producer->sequences[producer->partition];
    producer->builder.header.base_sequence = is_idempotent ? *sequence : -1;
    *sequence = (int32_t)(((uint32_t)*sequence + (uint32_t)producer->record_count) & INT32_MAX);
    AUTO(writer_free) struct writer batch = {0};
    batch_builder_finish(&producer->builder, &batch);
    struct produce_response_partition answer;
    do
        answer = send_batch(producer, writer_slice(&batch));
    while (kafka_retries(producer->kafka, is_idempotent ? answer.error_code : KAFKA_NONE));
    kafka_expect(producer->kafka, answer.error_code, answer.error_message);
    report(producer, answer.base_offset);
    arena_reset(&producer->kafka->arena);
    producer->record_count = 0;
    if (!producer->keeps_partition)
        producer->partition = (producer->partition + 1) % producer->partition_count;
}

static void add(struct producer *producer, struct slice value)
{
    if (producer->builder.records.size + value.size > producer->batch_size)
        flush(producer);
    batch_builder_add_with_headers(&producer->builder, wall_now_ms(), producer->key, value,
                                   producer->headers, producer->header_count);
    producer->record_count++;
}

static void add_encoded(struct producer *producer, struct slice json)
{
    AUTO(writer_free) struct writer value = {0};
    struct error error;
    if (record_encode(producer->encoder, json, &value, &error) == STATUS_OK) {
        add(producer, writer_slice(&value));
        return;
    }
    flush(producer);
    /* The encoder saw only this line, and calls it the first. */
    struct slice cause = slice_from_string(error.message);
    const char *separator = text_remove_prefix(&cause, "line 1, ") ? "," : ":";
    give_up("line %zu%s %.*s (only the lines before it were produced)", producer->line_number,
            separator, SLICE_PRINT(cause));
}

static void add_line(struct producer *producer, struct slice line)
{
    producer->line_number++;
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    if (line.size == 0 && producer->makes_tombstones)
        add(producer, SLICE_NULL);
    else if (producer->encoder == NULL)
        add(producer, line);
    else if (text_trim(line).size > 0)
        add_encoded(producer, line);
}

/* Sends what it has whenever the input pauses, so that typed lines go at once. */
static void add_lines(struct producer *producer)
{
    AUTO(writer_free) struct writer line = {0};
    AUTO(writer_free) struct writer input = {0};
    writer_reserve(&input, READ_SIZE);
    for (bool is_start = true;; is_start = false) {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) == 0)
            flush(producer);
        const ssize_t size = read(STDIN_FILENO, input.data, READ_SIZE);
        if (size < 0)
            give_up("cannot read the input: %s", errno_text(errno));
        if (size == 0)
            break;
        struct slice rest = slice_make(input.data, (size_t)size);
        if (is_start)
            (void)text_remove_prefix(&rest, "\xef\xbb\xbf");
        for (write_bytes(&line, text_split(&rest, '\n')); !slice_is_null(rest);
             write_bytes(&line, text_split(&rest, '\n'))) {
            add_line(producer, line.size > 0 ? writer_slice(&line) : SLICE_LITERAL(""));
            line.size = 0;
        }
    }
    if (line.size > 0)
        add_line(producer, writer_slice(&line));
    flush(producer);
}

static enum compression chosen_compression(const struct invocation *invocation)
{
    const struct slice name = flag_text(invocation, "compression");
    for (enum compression codec = COMPRESSION_NONE; codec < COMPRESSION_COUNT; codec++)
        if (slice_is_null(name) || text_equal_any_case(name, compression_name(codec)))
            return codec;
    refuse_usage(invocation, "--compression is none, gzip, snappy, lz4 or zstd");
}

static struct slice chosen_key(struct invocation *invocation)
{
    const struct slice text = flag_text(invocation, "key");
    if (slice_is_null(text) && flag_is_given(invocation, "schema-key-id"))
        refuse_usage(invocation, "--schema-key-id needs --key");
    const struct record_encoder *encoder = record_encoder_open(invocation, true);
    if (encoder == NULL)
        return text;
    AUTO(writer_free) struct writer key = {0};
    struct error error;
    if (record_encode(encoder, text, &key, &error) != STATUS_OK)
        give_up("--key does not fit its schema: %s", error.message);
    return arena_copy(&invocation->arena, writer_slice(&key));
}

static void produce(struct invocation *invocation)
{
    const struct slices headers = flag_texts(invocation, "header", 0);
    struct producer producer = {
        .builder = batch_builder_make(chosen_compression(invocation)),
        .key = chosen_key(invocation),
        .encoder = record_encoder_open(invocation, false),
        .headers = ARENA_ARRAY(&invocation->arena, struct record_header, headers.count),
        .makes_tombstones = flag_is_given(invocation, "tombstone"),
    };
    VECTOR_FOR_EACH (text, &headers) {
        const struct pair pair = parse_pair(invocation, *text, ':');
        producer.headers[producer.header_count++] = (struct record_header){pair.key, pair.value};
    }
    producer.kafka = kafka_open(invocation, invocation->operands.items[0]);
    const uint32_t count =
        kafka_topic(producer.kafka, producer.kafka->only_topic)->partitions.count;
    const bool has_key = !slice_is_null(producer.key);
    const uint32_t spread =
        has_key ? (uint32_t)partition_of_key(producer.key, (int32_t)count) : (uint32_t)getpid();
    producer.partition_count = (int32_t)count;
    producer.partition =
        (int32_t)flag_number(invocation, "partition", spread % count, 0, count - 1);
    producer.keeps_partition = has_key || flag_is_given(invocation, "partition");
    producer.sequences = ARENA_ARRAY(&invocation->arena, int32_t, count);
    producer.batch_size = choose_batch_size(producer.kafka);
    get_producer_id(&producer);
    add_lines(&producer);
    batch_builder_free(&producer.builder);
}

const struct verb produce_verbs[] = {
    {"topic produce", "TOPIC", "Writes each line of the input as a record.",
     "orders -k customer-7 < orders.txt", produce,
     FLAGS({"key", 'k', "KEY", "of every record, which then also picks the partition"},
           {"partition", 'p', "NUMBER", "otherwise batches take them in turn"},
           {"header", 'H', "KEY:VALUE", "may be repeated"},
           {"compression", 'z', "CODEC", "none, gzip, snappy, lz4 or zstd"},
           {"tombstone", 'Z', NULL, "makes an empty line a null value"},
           {"schema-id", 0, "ID", "encodes lines of JSON; `topic` is the latest of TOPIC-value"},
           {"schema-key-id", 0, "ID", "encodes the key; `topic` is the latest of TOPIC-key"},
           {"schema-type", 0, "MESSAGE", "the full name of a Protobuf message; else the first"},
           {"schema-key-type", 0, "MESSAGE", "likewise for the key"},
           {"schema-context", 0, "NAME", "the registry's context that has the schemas"})},
    {0},
};
