/* weir topic, apart from producing and consuming. */
#include "src/cli/remote/kafka.h"

enum {
    SOURCE_TOPIC = 1,
    SOURCE_DEFAULT = 5,
    OPERATION_DELETE = 1,
};

static void add_outcome(json_t *rows, const struct kafka *kafka, struct slice topic, int outcome,
                        struct slice message)
{
    json_array_append_new(rows, json_pack("{so so}", "topic", json_text(topic), "status",
                                          kafka_status(kafka, outcome, message)));
}

static void create(struct invocation *invocation)
{
    const struct slices configs = flag_texts(invocation, "topic-config", 0);
    struct create_topics_request request = create_topics_request_defaults;
    PROTOCOL_ARRAY(&invocation->arena, &request.topics, invocation->operands.count);
    VECTOR_FOR_EACH (topic, &request.topics) {
        topic->name = invocation->operands.items[topic - request.topics.items];
        topic->num_partitions = (int32_t)flag_number(invocation, "partitions", -1, -1, INT32_MAX);
        topic->replication_factor = (int16_t)flag_number(invocation, "replicas", -1, -1, INT16_MAX);
        PROTOCOL_ARRAY(&invocation->arena, &topic->configs, configs.count);
        for (size_t number = 0; number < configs.count; number++) {
            const struct pair pair = parse_pair(invocation, configs.items[number], '=');
            topic->configs.items[number] =
                (struct create_topics_request_config){pair.key, pair.value};
        }
    }
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    request.timeout_ms = kafka_timeout_ms(kafka);
    request.validate_only = flag_is_given(invocation, "dry");
    struct create_topics_response response;
    kafka_call(kafka, ANY_BROKER, API_CREATE_TOPICS, &request, &response);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (topic, &response.topics) {
        const bool is_excused = topic->error_code == KAFKA_TOPIC_ALREADY_EXISTS &&
                                flag_is_given(invocation, "if-not-exists");
        add_outcome(rows, kafka, topic->name, is_excused ? KAFKA_NONE : topic->error_code,
                    topic->error_message);
    }
    output(invocation, rows);
}

static void delete(struct invocation *invocation)
{
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct delete_topics_request request = delete_topics_request_defaults;
    request.timeout_ms = kafka_timeout_ms(kafka);
    request.topic_names =
        (struct string_array){invocation->operands.items, invocation->operands.count};
    struct delete_topics_response response;
    kafka_call(kafka, ANY_BROKER, API_DELETE_TOPICS, &request, &response);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (topic, &response.responses)
        add_outcome(rows, kafka, topic->name, topic->error_code, topic->error_message);
    output(invocation, rows);
}

static json_t *summarize(const struct metadata_response_topic *topic)
{
    const size_t count = topic->partitions.count;
    return json_pack("{so si si}", "name", json_text(topic->name), "partitions", (int)count,
                     "replicas", count > 0 ? (int)topic->partitions.items->replica_nodes.count : 0);
}

static void list(struct invocation *invocation)
{
    const struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (topic, &kafka->metadata.topics)
        if (!topic->is_internal || flag_is_given(invocation, "internal"))
            json_array_append_new(rows, summarize(topic));
    output(invocation, output_sorted(rows));
}

static json_t *describe_configs(struct kafka *kafka, struct slice topic)
{
    struct describe_configs_request request = describe_configs_request_defaults;
    *PROTOCOL_ARRAY(&kafka->arena, &request.resources, 1) =
        (struct describe_configs_request_resource){TOPIC_RESOURCE, topic, {.is_null = true}};
    struct describe_configs_response response;
    kafka_call(kafka, ANY_BROKER, API_DESCRIBE_CONFIGS, &request, &response);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (resource, &response.results) {
        /* The right to read or write a topic shows only its partitions. */
        if (resource->error_code == KAFKA_TOPIC_AUTHORIZATION_FAILED &&
            !flag_is_given(kafka->invocation, "print-configs"))
            output_progress("weir: the properties are left out, since they need describe_configs");
        else
            kafka_expect(kafka, resource->error_code, resource->error_message);
        VECTOR_FOR_EACH (config, &resource->configs)
            json_array_append_new(rows,
                                  json_pack("{so so ss}", "key", json_text(config->name), "value",
                                            json_text(config->value), "source",
                                            config->config_source == SOURCE_TOPIC     ? "topic"
                                            : config->config_source == SOURCE_DEFAULT ? "default"
                                                                                      : "cluster"));
    }
    return output_sorted(rows);
}

static json_t *known(int64_t number)
{
    return number >= 0 ? json_integer(number) : json_null();
}

static json_t *describe_partitions(struct kafka *kafka, struct slice topic)
{
    const int64_t *starts = kafka_offsets(kafka, topic, EARLIEST, false);
    const int64_t *ends = kafka_offsets(kafka, topic, LATEST, false);
    const struct metadata_response_topic *found = kafka_topic(kafka, topic);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (each, &found->partitions) {
        const size_t index = (size_t)each->partition_index % found->partitions.count;
        json_array_append_new(
            rows, json_pack("{si so so so so so so}", "partition", each->partition_index, "leader",
                            known(each->leader_id), "epoch", known(each->leader_epoch), "replicas",
                            numbers_json(each->replica_nodes), "in_sync",
                            numbers_json(each->isr_nodes), "log_start_offset", known(starts[index]),
                            "high_watermark", known(ends[index])));
    }
    return output_sorted(rows);
}

static void describe(struct invocation *invocation)
{
    const struct slice topic = invocation->operands.items[0];
    struct kafka *kafka = kafka_open(invocation, topic);
    const bool only_configs = flag_is_given(invocation, "print-configs");
    const bool only_partitions = flag_is_given(invocation, "print-partitions");
    json_t *description = summarize(kafka_topic(kafka, topic));
    if (only_configs || !only_partitions)
        json_object_set_new(description, "configs", describe_configs(kafka, topic));
    if (only_partitions || !only_configs)
        json_object_set_new(description, "partition_details", describe_partitions(kafka, topic));
    output(invocation, description);
}

static void alter_config(struct invocation *invocation)
{
    const struct slices sets = flag_texts(invocation, "set", 0);
    const struct slices deletions = flag_texts(invocation, "delete", 0);
    if (sets.count + deletions.count == 0)
        refuse_usage(invocation, "this needs --set or --delete");
    struct incremental_alter_configs_request request = incremental_alter_configs_request_defaults;
    request.validate_only = flag_is_given(invocation, "dry");
    PROTOCOL_ARRAY(&invocation->arena, &request.resources, invocation->operands.count);
    VECTOR_FOR_EACH (resource, &request.resources) {
        resource->resource_type = TOPIC_RESOURCE;
        resource->resource_name = invocation->operands.items[resource - request.resources.items];
        struct incremental_alter_configs_request_config *config =
            PROTOCOL_ARRAY(&invocation->arena, &resource->configs, sets.count + deletions.count);
        VECTOR_FOR_EACH (text, &sets) {
            const struct pair pair = parse_pair(invocation, *text, '=');
            *config++ = (struct incremental_alter_configs_request_config){pair.key, 0, pair.value};
        }
        VECTOR_FOR_EACH (name, &deletions)
            *config++ = (struct incremental_alter_configs_request_config){*name, OPERATION_DELETE};
    }
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct incremental_alter_configs_response response;
    kafka_call(kafka, ANY_BROKER, API_INCREMENTAL_ALTER_CONFIGS, &request, &response);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (each, &response.responses)
        add_outcome(rows, kafka, each->resource_name, each->error_code, each->error_message);
    output(invocation, rows);
}

static void add_partitions(struct invocation *invocation)
{
    const int64_t extra = flag_number(invocation, "num", 0, 1, INT32_MAX / 2);
    if (extra == 0)
        refuse_usage(invocation, "this needs --num");
    struct kafka *kafka = kafka_open(invocation, SLICE_NULL);
    struct create_partitions_request request = create_partitions_request_defaults;
    request.timeout_ms = kafka_timeout_ms(kafka);
    PROTOCOL_ARRAY(&kafka->arena, &request.topics, invocation->operands.count);
    VECTOR_FOR_EACH (topic, &request.topics) {
        topic->name = invocation->operands.items[topic - request.topics.items];
        topic->count = (int32_t)(kafka_topic(kafka, topic->name)->partitions.count + (size_t)extra);
        topic->assignments.is_null = true;
    }
    struct create_partitions_response response;
    kafka_call(kafka, ANY_BROKER, API_CREATE_PARTITIONS, &request, &response);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (topic, &response.results)
        add_outcome(rows, kafka, topic->name, topic->error_code, topic->error_message);
    output(invocation, rows);
}

static json_t *trim_partition(struct kafka *kafka, struct delete_records_request_partition wanted)
{
    struct delete_records_request request = delete_records_request_defaults;
    request.timeout_ms = kafka_timeout_ms(kafka);
    struct delete_records_request_topic *topic = PROTOCOL_ARRAY(&kafka->arena, &request.topics, 1);
    topic->name = kafka->only_topic;
    *PROTOCOL_ARRAY(&kafka->arena, &topic->partitions, 1) = wanted;
    struct delete_records_response_partition answer;
    do {
        struct delete_records_response response;
        const int outcome =
            kafka_try(kafka, kafka_leader(kafka, topic->name, wanted.partition_index),
                      API_DELETE_RECORDS, &request, &response);
        answer = outcome == KAFKA_NONE && response.topics.count > 0 &&
                         response.topics.items->partitions.count > 0
                     ? *response.topics.items->partitions.items
                     : (struct delete_records_response_partition){0, -1, KAFKA_NETWORK_EXCEPTION};
    } while (kafka_retries(kafka, answer.error_code));
    return json_pack("{si so so}", "partition", wanted.partition_index, "log_start_offset",
                     known(answer.low_watermark), "status",
                     kafka_status(kafka, answer.error_code, SLICE_NULL));
}

static void trim_prefix(struct invocation *invocation)
{
    if (!flag_is_given(invocation, "offset"))
        refuse_usage(invocation, "this needs --offset");
    const int64_t offset = slice_equal_string(flag_text(invocation, "offset"), "end")
                               ? LATEST
                               : flag_number(invocation, "offset", 0, 0, INT64_MAX);
    struct kafka *kafka = kafka_open(invocation, invocation->operands.items[0]);
    const struct int32_array partitions = kafka_chosen_partitions(kafka, kafka->only_topic);
    json_t *rows = json_array();
    VECTOR_FOR_EACH (partition, &partitions)
        json_array_append_new(rows, trim_partition(kafka, (struct delete_records_request_partition){
                                                              *partition, offset}));
    output(invocation, rows);
}

const struct verb topic_verbs[] = {
    {"topic create", "TOPIC...", "Creates topics.", "orders -p 12 -r 3 -c retention.ms=86400000",
     create,
     FLAGS({"partitions", 'p', "NUMBER", "the cluster's default otherwise"},
           {"replicas", 'r', "NUMBER", "the cluster's default otherwise"},
           {"topic-config", 'c', "KEY=VALUE", "a property; may be repeated"},
           {"if-not-exists", 0, NULL, "accepts a topic that exists"},
           {"dry", 'd', NULL, "only checks"})},
    {"topic list", "", "Lists the topics.", "--format json", list,
     FLAGS({"internal", 'i', NULL, "the internal ones too"})},
    {"topic describe", "TOPIC", "Shows a topic's properties and partitions.", "orders -p", describe,
     FLAGS({"print-configs", 'c', NULL, "only the properties"},
           {"print-partitions", 'p', NULL, "only the partitions"})},
    {"topic alter-config", "TOPIC...", "Changes properties of topics.",
     "orders --set cleanup.policy=compact", alter_config,
     FLAGS({"set", 's', "KEY=VALUE", "may be repeated"},
           {"delete", 'd', "KEY", "back to the cluster's default; may be repeated"},
           {"dry", 0, NULL, "only checks"})},
    {"topic add-partitions", "TOPIC...", "Adds partitions to topics.", "orders -n 4",
     add_partitions, FLAGS({"num", 'n', "NUMBER", "to add to each"})},
    {"topic trim-prefix", "TOPIC", "Deletes the records before an offset, for good.",
     "orders --offset 1000 --partitions 0,1", trim_prefix,
     FLAGS({"offset", 'o', "OFFSET", "the first to keep, or end"},
           {"partitions", 'p', "N,...", "all otherwise"})},
    {"topic delete", "TOPIC...", "Deletes topics and their records, for good.", "orders", delete},
    {0},
};
