#include "src/cli/remote/kafka.h"

#include "src/cli/remote/stream.h"

static bool open_link(struct kafka *kafka, int32_t id, struct slice host, int port)
{
    struct broker_link link = {id, kafka->invocation, &kafka->login};
    if (broker_link_open(&link, host, port, &kafka->trouble) != STATUS_OK)
        return false;
    VECTOR_PUSH(&kafka->links, link);
    return true;
}

static bool open_any_link(struct kafka *kafka)
{
    struct endpoint_vector seeds = find_brokers(kafka->invocation);
    bool is_open = false;
    VECTOR_FOR_EACH (seed, &seeds)
        is_open =
            is_open || open_link(kafka, ANY_BROKER, slice_from_string(seed->host), seed->port);
    VECTOR_FREE(&seeds);
    VECTOR_FOR_EACH (broker, &kafka->metadata.brokers)
        is_open = is_open || open_link(kafka, ANY_BROKER, broker->host, broker->port);
    return is_open;
}

static struct broker_link *link_to(struct kafka *kafka, int32_t id)
{
    VECTOR_FOR_EACH (link, &kafka->links)
        if (link->id == id)
            return link;
    (void)FAIL(&kafka->trouble, STATUS_IO, "%s",
               id < 0 ? "the partition has no leader" : "the broker is down");
    bool is_open = id == ANY_BROKER && open_any_link(kafka);
    VECTOR_FOR_EACH (broker, &kafka->metadata.brokers)
        is_open =
            is_open || (broker->node_id == id && open_link(kafka, id, broker->host, broker->port));
    return is_open ? &VECTOR_LAST(&kafka->links) : NULL;
}

static int try_into(struct kafka *kafka, int32_t broker, int key, const void *request,
                    void *response, struct arena *arena)
{
    struct broker_link *link = link_to(kafka, broker);
    if (link == NULL)
        return KAFKA_NETWORK_EXCEPTION;
    if (broker_link_call(link, key, request, response, arena, &kafka->trouble) == STATUS_OK)
        return KAFKA_NONE;
    error_prefix(&kafka->trouble, "a broker failed in %s", protocol_api_find(key)->name);
    VECTOR_REMOVE(&kafka->links, (size_t)(link - kafka->links.items), 1);
    return KAFKA_NETWORK_EXCEPTION;
}

int kafka_try(struct kafka *kafka, int32_t broker, int key, const void *request, void *response)
{
    return try_into(kafka, broker, key, request, response, &kafka->arena);
}

void kafka_call(struct kafka *kafka, int32_t broker, int key, const void *request, void *response)
{
    kafka_expect(kafka, kafka_try(kafka, broker, key, request, response), SLICE_NULL);
}

static bool may_list_readers(const struct metadata_response *metadata)
{
    VECTOR_FOR_EACH (topic, &metadata->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (partition->replica_nodes.count >
                partition->isr_nodes.count + partition->offline_replicas.count)
                return true;
    return false;
}

static bool is_reader(const struct metadata_response *metadata,
                      const struct describe_cluster_response *cluster, int32_t node)
{
    bool is_listed = false;
    VECTOR_FOR_EACH (broker, &metadata->brokers)
        is_listed |= broker->node_id == node;
    VECTOR_FOR_EACH (broker, &cluster->brokers)
        is_listed &= broker->broker_id != node;
    return is_listed;
}

/* Metadata ends a partition's replicas with the readers, which DescribeCluster leaves out. */
static void drop_readers(struct kafka *kafka, const struct metadata_response *metadata)
{
    struct describe_cluster_response cluster;
    if (!may_list_readers(metadata) ||
        try_into(kafka, ANY_BROKER, API_DESCRIBE_CLUSTER, &describe_cluster_request_defaults,
                 &cluster, &kafka->arena) != KAFKA_NONE)
        return;
    VECTOR_FOR_EACH (topic, &metadata->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            while (partition->replica_nodes.count > 1 &&
                   is_reader(metadata, &cluster, VECTOR_LAST(&partition->replica_nodes)))
                partition->replica_nodes.count--;
}

static bool refresh(struct kafka *kafka)
{
    struct metadata_request request = metadata_request_defaults;
    request.allow_auto_topic_creation = false;
    request.topics.is_null = true;
    if (!slice_is_null(kafka->only_topic))
        PROTOCOL_ARRAY(&kafka->arena, &request.topics, 1)->name = kafka->only_topic;
    struct arena arena = {0};
    struct metadata_response response;
    if (try_into(kafka, ANY_BROKER, API_METADATA, &request, &response, &arena) != KAFKA_NONE) {
        arena_free(&arena);
        return false;
    }
    drop_readers(kafka, &response);
    arena_free(&kafka->metadata_arena);
    kafka->metadata_arena = arena;
    kafka->metadata = response;
    return true;
}

struct kafka *kafka_open(struct invocation *invocation, struct slice only_topic)
{
    struct kafka *kafka = ARENA_NEW(&invocation->arena, struct kafka);
    *kafka = (struct kafka){invocation, .only_topic = only_topic, .login = find_login(invocation)};
    if (!refresh(kafka))
        give_up("%s; -X brokers=HOST:PORT says where the brokers are", kafka->trouble.message);
    if (!slice_is_null(only_topic))
        (void)kafka_topic(kafka, only_topic);
    return kafka;
}

bool kafka_retries(struct kafka *kafka, int outcome)
{
    const int64_t now = monotonic_now();
    if (kafka->retry_deadline == 0)
        kafka->retry_deadline = now + kafka->invocation->timeout;
    if (!kafka_error_is_retriable(outcome) || now >= kafka->retry_deadline) {
        kafka->retry_deadline = 0;
        return false;
    }
    stream_pause();
    (void)refresh(kafka);
    return true;
}

static bool is_denial(int outcome)
{
    return outcome == KAFKA_TOPIC_AUTHORIZATION_FAILED ||
           outcome == KAFKA_GROUP_AUTHORIZATION_FAILED ||
           outcome == KAFKA_CLUSTER_AUTHORIZATION_FAILED ||
           outcome == KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
}

static struct slice cause_of(const struct kafka *kafka, int outcome, struct slice message)
{
    if (outcome == KAFKA_NETWORK_EXCEPTION)
        return slice_from_string(kafka->trouble.message);
    if (is_denial(outcome) && message.size == 0)
        message = arena_format(&kafka->invocation->arena, "no ACL lets %s do this",
                               login_describe(kafka->invocation, &kafka->login));
    return arena_format(&kafka->invocation->arena, "%s%s%.*s", kafka_error_name(outcome),
                        message.size > 0 ? ": " : "", SLICE_PRINT(message));
}

void kafka_expect(const struct kafka *kafka, int outcome, struct slice message)
{
    if (outcome != KAFKA_NONE)
        give_up("%s", cause_of(kafka, outcome, message).data);
}

json_t *kafka_status(const struct kafka *kafka, int outcome, struct slice message)
{
    kafka->invocation->has_failed |= outcome != KAFKA_NONE;
    return outcome == KAFKA_NONE ? json_string("OK") : json_text(cause_of(kafka, outcome, message));
}

int32_t kafka_timeout_ms(const struct kafka *kafka)
{
    return (int32_t)(kafka->invocation->timeout / MILLISECOND);
}

const struct metadata_response_topic *kafka_find_topic(const struct kafka *kafka, struct slice name)
{
    VECTOR_FOR_EACH (topic, &kafka->metadata.topics)
        if (slice_equal(topic->name, name) && topic->partitions.count > 0)
            return topic;
    return NULL;
}

/* The list of all topics leaves out those that the user may not describe. */
static void check_right_to_describe(struct kafka *kafka, struct slice name)
{
    const bool is_known = slice_equal(kafka->only_topic, name);
    kafka->only_topic = name;
    if (!is_known && !refresh(kafka))
        return;
    VECTOR_FOR_EACH (topic, &kafka->metadata.topics)
        if (is_denial(topic->error_code))
            give_up("%s: no ACL lets %s describe the topic '%s'",
                    kafka_error_name(topic->error_code),
                    login_describe(kafka->invocation, &kafka->login), text_excerpt(name).text);
}

const struct metadata_response_topic *kafka_topic(struct kafka *kafka, struct slice name)
{
    const struct metadata_response_topic *found = kafka_find_topic(kafka, name);
    if (found != NULL)
        return found;
    struct suggestion suggestion = {arena_copy(&kafka->arena, name)};
    check_right_to_describe(kafka, suggestion.typed);
    kafka->only_topic = SLICE_NULL;
    (void)refresh(kafka);
    VECTOR_FOR_EACH (topic, &kafka->metadata.topics)
        suggestion_consider(&suggestion, (const char *)arena_copy(&kafka->arena, topic->name).data);
    give_up("there is no topic '%s'%s", text_excerpt(suggestion.typed).text,
            advice(kafka->invocation, suggestion));
}

int32_t kafka_leader(struct kafka *kafka, struct slice topic, int32_t partition)
{
    const struct metadata_response_topic *found = kafka_topic(kafka, topic);
    VECTOR_FOR_EACH (each, &found->partitions)
        if (each->partition_index == partition)
            return each->leader_id;
    give_up("%.*s has the partitions 0 to %zu, and no %d", SLICE_PRINT(topic),
            found->partitions.count - 1, partition);
}

struct int32_array kafka_chosen_partitions(struct kafka *kafka, struct slice topic)
{
    struct invocation *invocation = kafka->invocation;
    const struct slices texts = flag_texts(invocation, "partitions", ',');
    const size_t count = kafka_topic(kafka, topic)->partitions.count;
    bool *is_named = ARENA_ARRAY(&invocation->arena, bool, count);
    VECTOR_FOR_EACH (text, &texts)
        is_named[parse_number(invocation, *text, "a partition", 0, (int64_t)count - 1)] = true;
    struct int32_array chosen = {ARENA_ARRAY(&invocation->arena, int32_t, count)};
    for (size_t partition = 0; partition < count; partition++)
        if (texts.count == 0 || is_named[partition])
            chosen.items[chosen.count++] = (int32_t)partition;
    return chosen;
}

static int ask_for_offsets(struct kafka *kafka, int32_t broker, struct slice topic, int64_t time_ms,
                           int64_t *offsets, size_t count)
{
    const struct int32_array chosen = kafka_chosen_partitions(kafka, topic);
    struct list_offsets_request request = list_offsets_request_defaults;
    request.replica_id = -1;
    request.isolation_level = (int8_t)flag_is_given(kafka->invocation, "read-committed");
    struct list_offsets_request_topic *asked = PROTOCOL_ARRAY(&kafka->arena, &request.topics, 1);
    asked->name = topic;
    PROTOCOL_ARRAY(&kafka->arena, &asked->partitions, count);
    asked->partitions.count = 0;
    VECTOR_FOR_EACH (partition, &kafka_topic(kafka, topic)->partitions) {
        const size_t place =
            VECTOR_COUNT_WHILE(&chosen, index, *index < partition->partition_index);
        if (partition->leader_id != broker || asked->partitions.count == count ||
            place == chosen.count || chosen.items[place] != partition->partition_index)
            continue;
        asked->partitions.items[asked->partitions.count].timestamp = time_ms;
        asked->partitions.items[asked->partitions.count++].partition_index =
            partition->partition_index;
    }
    if (asked->partitions.count == 0)
        return KAFKA_NONE;
    struct list_offsets_response response;
    int outcome = kafka_try(kafka, broker, API_LIST_OFFSETS, &request, &response);
    if (outcome != KAFKA_NONE)
        return outcome;
    VECTOR_FOR_EACH (answered, &response.topics) {
        VECTOR_FOR_EACH (partition, &answered->partitions) {
            outcome = outcome != KAFKA_NONE ? outcome : partition->error_code;
            if (partition->error_code == KAFKA_NONE && (size_t)partition->partition_index < count)
                offsets[partition->partition_index] = partition->offset;
        }
    }
    return outcome;
}

int64_t *kafka_offsets(struct kafka *kafka, struct slice topic, int64_t time_ms, bool waits)
{
    const size_t count = kafka_topic(kafka, topic)->partitions.count;
    int64_t *offsets = ARENA_ARRAY(&kafka->arena, int64_t, count);
    memset(offsets, -1, count * sizeof *offsets);
    int outcome = KAFKA_NONE;
    do {
        outcome = ask_for_offsets(kafka, -1, topic, time_ms, offsets, count);
        VECTOR_FOR_EACH (broker, &kafka->metadata.brokers) {
            const int own = ask_for_offsets(kafka, broker->node_id, topic, time_ms, offsets, count);
            outcome = outcome != KAFKA_NONE ? outcome : own;
        }
    } while (waits && kafka_retries(kafka, outcome));
    kafka_expect(kafka, waits ? outcome : KAFKA_NONE, SLICE_NULL);
    return offsets;
}

json_t *numbers_json(struct int32_array numbers)
{
    json_t *array = json_array();
    VECTOR_FOR_EACH (number, &numbers)
        json_array_append_new(array, json_integer(*number));
    return array;
}
