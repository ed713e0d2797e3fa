/* The proxy's routes about brokers, topics and partitions. */
#include <stdio.h>

#include "src/config/text.h"
#include "src/proxy/producing.h"

enum {
    USUAL_TIMEOUT_MS = 1000,
    DESCRIBE_CONFIGS_VERSION = 4,
    TOPIC_RESOURCE = 2,
};

/* NULL once it has refused. */
static const struct metadata_response_topic *find_topic(struct exchange *exchange, bool may_create)
{
    const struct relay relay = relay_of(exchange);
    const struct slice name = exchange_parameter(exchange, 0);
    struct metadata_response response;
    enum kafka_error outcome = name.size > TOPIC_NAME_MAX
                                   ? KAFKA_INVALID_TOPIC_EXCEPTION
                                   : ask_metadata(&relay, name, may_create, &response);
    if (outcome == KAFKA_NONE && response.topics.items->partitions.count == 0)
        outcome = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if (outcome == KAFKA_NONE)
        return response.topics.items;
    (void)exchange_refuse_for(exchange, outcome);
    return NULL;
}

static const struct metadata_response_partition *
find_partition(struct exchange *exchange, const struct metadata_response_topic *topic,
               struct position *position)
{
    int64_t index = -1;
    if (topic == NULL)
        return NULL;
    if (!text_parse_integer(exchange->parameters[1], &index) || index < 0 ||
        (size_t)index >= topic->partitions.count) {
        (void)exchange_refuse(exchange, PROXY_NO_PARTITION, "Partition not found.");
        return NULL;
    }
    *position = (struct position){.partition = (int32_t)index};
    (void)snprintf(position->topic, sizeof position->topic, "%.*s", SLICE_PRINT(topic->name));
    return &topic->partitions.items[index];
}

static void get_brokers(struct exchange *exchange)
{
    const struct cluster *cluster = exchange->services->cluster;
    json_t *ids = json_array();
    VECTOR_FOR_EACH (broker, &cluster->image->brokers)
        if (cluster_node_takes_clients(cluster, broker->id))
            json_array_append_new(ids, json_integer(broker->id));
    exchange_reply(exchange, json_pack("{so}", "brokers", ids));
}

static void get_topics(struct exchange *exchange)
{
    const struct relay relay = relay_of(exchange);
    struct metadata_response response;
    const enum kafka_error outcome = ask_metadata(&relay, SLICE_NULL, false, &response);
    if (outcome != KAFKA_NONE) {
        (void)exchange_refuse_for(exchange, outcome);
        return;
    }
    json_t *names = json_array();
    VECTOR_FOR_EACH (topic, &response.topics)
        if (!topic->is_internal)
            json_array_append_new(names, json_text(topic->name));
    exchange_reply(exchange, names);
}

static json_t *describe_partition(const struct metadata_response_partition *partition)
{
    json_t *replicas = json_array();
    VECTOR_FOR_EACH (node, &partition->replica_nodes) {
        bool is_in_sync = false;
        VECTOR_FOR_EACH (other, &partition->isr_nodes)
            is_in_sync |= *other == *node;
        json_array_append_new(replicas,
                              json_pack("{si sb sb}", "broker", *node, "leader",
                                        *node == partition->leader_id, "in_sync", is_in_sync));
    }
    return json_pack("{si si so}", "partition", partition->partition_index, "leader",
                     partition->leader_id, "replicas", replicas);
}

static json_t *describe_partitions(const struct metadata_response_topic *topic)
{
    json_t *partitions = json_array();
    VECTOR_FOR_EACH (partition, &topic->partitions)
        json_array_append_new(partitions, describe_partition(partition));
    return partitions;
}

/* Empty for a caller who may not see them. */
static json_t *describe_configs(struct exchange *exchange, struct slice topic)
{
    const struct relay relay = relay_of(exchange);
    struct describe_configs_request request = describe_configs_request_defaults;
    struct describe_configs_request_resource *resource =
        PROTOCOL_ARRAY(relay.arena, &request.resources, 1);
    resource->resource_type = TOPIC_RESOURCE;
    resource->resource_name = topic;
    struct describe_configs_response response;
    json_t *configs = json_object();
    if (relay_ask(&relay, relay.cluster->node_id, API_DESCRIBE_CONFIGS, DESCRIBE_CONFIGS_VERSION,
                  &request, &response) == KAFKA_NONE &&
        response.results.count == 1)
        VECTOR_FOR_EACH (config, &response.results.items->configs)
            json_object_set_new(configs, (const char *)arena_copy(relay.arena, config->name).data,
                                json_text(config->value));
    return configs;
}

static void get_topic(struct exchange *exchange)
{
    const struct metadata_response_topic *topic = find_topic(exchange, false);
    json_t *configs = topic != NULL ? describe_configs(exchange, topic->name) : NULL;
    if (topic != NULL)
        exchange_reply(exchange, json_pack("{so so so}", "name", json_text(topic->name), "configs",
                                           configs, "partitions", describe_partitions(topic)));
}

static void get_partitions(struct exchange *exchange)
{
    const struct metadata_response_topic *topic = find_topic(exchange, false);
    if (topic != NULL)
        exchange_reply(exchange, describe_partitions(topic));
}

static void get_partition(struct exchange *exchange)
{
    const struct metadata_response_partition *partition =
        find_partition(exchange, find_topic(exchange, false), &(struct position){0});
    if (partition != NULL)
        exchange_reply(exchange, describe_partition(partition));
}

static void get_offsets(struct exchange *exchange)
{
    const struct relay relay = relay_of(exchange);
    struct position start;
    if (find_partition(exchange, find_topic(exchange, false), &start) == NULL)
        return;
    struct position end = start;
    start.offset = OFFSET_EARLIEST;
    end.offset = OFFSET_LATEST;
    const int64_t deadline = relay_deadline(&relay);
    const enum kafka_error outcome = position_resolve(&relay, &start, false, deadline)
                                         ?: position_resolve(&relay, &end, false, deadline);
    if (outcome == KAFKA_NONE || exchange_refuse_for(exchange, outcome))
        exchange_reply(exchange, json_pack("{sI sI}", "beginning_offset", (json_int_t)start.offset,
                                           "end_offset", (json_int_t)end.offset));
}

static bool read_start(struct exchange *exchange, struct position *position, bool *reads_committed)
{
    const struct slice isolation = exchange_query(exchange, "isolation.level");
    position->offset = -1;
    if (!slice_is_null(isolation) && !isolation_parse(isolation, reads_committed))
        return exchange_refuse(exchange, PROXY_BAD_REQUEST,
                               "isolation.level is read_uncommitted or read_committed.");
    return exchange_number(exchange, "offset", &position->offset) &&
           (position->offset >= 0 ||
            exchange_refuse(exchange, PROXY_BAD_REQUEST, "The query needs an offset from 0 on."));
}

static void get_records(struct exchange *exchange)
{
    const struct relay relay = relay_of(exchange);
    struct position position;
    struct harvest harvest = {
        .format = exchange_accepts(exchange, EMBEDDING_BINARY) ? EMBEDDING_BINARY : EMBEDDING_JSON};
    if (find_partition(exchange, find_topic(exchange, false), &position) == NULL ||
        !read_start(exchange, &position, &harvest.reads_committed) ||
        !harvest_begin(exchange, USUAL_TIMEOUT_MS, &harvest))
        return;
    do {
        position.error = KAFKA_LEADER_NOT_AVAILABLE;
        positions_fetch(&relay, &(struct positions){&position, 1}, &harvest);
    } while ((position.error == KAFKA_NONE || kafka_error_is_retriable(position.error)) &&
             harvest_goes_on(exchange, &harvest));
    harvest_end(exchange, &harvest, position.error);
}

static void post_records(struct exchange *exchange)
{
    struct offered_records records;
    /* First, so that a request that is no use creates no topic. */
    if (!records_find(exchange, &records))
        return;
    const struct metadata_response_topic *topic = find_topic(exchange, true);
    struct position position = {.partition = -1};
    if (topic != NULL && (slice_is_null(exchange->parameters[1]) ||
                          find_partition(exchange, topic, &position) != NULL))
        records_produce(exchange, records, topic->name, (int32_t)topic->partitions.count,
                        position.partition);
}

static void get_readiness(struct exchange *exchange)
{
    exchange_reply(exchange, json_object());
}

#define PARTITION "/topics/{topic}/partitions/{partition}"

static const struct gateway_route routes[] = {
    {"POST", "/topics/{topic}", post_records, GUARD_RELAYED},
    {"POST", PARTITION, post_records, GUARD_RELAYED},
    {"GET", PARTITION "/records", get_records, GUARD_RELAYED},
    {"GET", PARTITION "/offsets", get_offsets, GUARD_RELAYED},
    {"GET", PARTITION, get_partition, GUARD_RELAYED},
    {"GET", "/topics/{topic}/partitions", get_partitions, GUARD_RELAYED},
    {"GET", "/topics/{topic}", get_topic, GUARD_RELAYED},
    {"GET", "/topics", get_topics, GUARD_RELAYED},
    {"GET", "/brokers", get_brokers, GUARD_LOGIN},
    {"GET", "/status/ready", get_readiness, GUARD_PUBLIC},
};

const struct gateway_routes topic_routes = {routes, ARRAY_COUNT(routes)};
