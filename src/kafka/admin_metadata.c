/* Metadata and DescribeCluster. */
#include "src/cluster/internal_topics.h"
#include "src/groups/groups.h"
#include "src/kafka/admin_apis.h"
#include "src/kafka/leaders.h"
#include "src/kafka/readers.h"

enum {
    ENDPOINT_TYPE_BROKER = 1,
    ENDPOINT_TYPE_CONTROLLER = 2,
    LISTENER_ERROR_VERSION = 6,
};

static struct slice cluster_id(struct request *request)
{
    AUTO(writer_free) struct writer text = {0};
    image_format_cluster_id(request->image, &text);
    return arena_copy(&request->arena, writer_slice(&text));
}

/* Those that are up, and that clients of the request's listener can reach. */
static void list_brokers(struct request *request, struct metadata_response *response)
{
    const struct image *image = request->image;
    const size_t count = image->brokers.count + image->readers.count;
    PROTOCOL_ARRAY(&request->arena, &response->brokers, count);
    response->brokers.count = 0;
    for (size_t number = 0; number < count; number++) {
        const struct broker *broker = number < image->brokers.count
                                          ? &image->brokers.items[number]
                                          : &image->readers.items[number - image->brokers.count];
        const struct broker_address found = broker_address_find(request, broker->id);
        if (found.node >= 0 && cluster_node_takes_clients(request->services->cluster, found.node))
            response->brokers.items[response->brokers.count++] =
                (struct metadata_response_broker){found.node, found.host, found.port, found.rack};
    }
}

/* The Java client follows a referral only to a node that is listed among the replicas. */
static void add_readers(struct request *request, struct int32_array readers,
                        struct int32_array *replicas)
{
    int32_t *nodes = ARENA_ARRAY(&request->arena, int32_t, replicas->count + readers.count);
    memcpy(nodes, replicas->items, replicas->count * sizeof *nodes);
    memcpy(nodes + replicas->count, readers.items, readers.count * sizeof *nodes);
    *replicas = (struct int32_array){nodes, replicas->count + readers.count};
}

static struct metadata_response_partition
describe_partition(struct request *request, const struct topic *topic, int32_t index)
{
    const struct partition_view view = partition_view_make(request, topic->assignments[index]);
    const int32_t leader = broker_address_find(request, view.leader).node;
    enum kafka_error error = KAFKA_NONE;
    if (leader < 0)
        error = view.leader >= 0 && request->version >= LISTENER_ERROR_VERSION
                    ? KAFKA_LISTENER_NOT_FOUND
                    : KAFKA_LEADER_NOT_AVAILABLE;
    return (struct metadata_response_partition){
        .error_code = error,
        .partition_index = index,
        .leader_id = leader,
        .leader_epoch = view.epoch,
        .replica_nodes = view.replicas,
        .isr_nodes = view.in_sync,
        .offline_replicas = view.offline,
    };
}

static void describe_topic(struct request *request, const struct topic *topic,
                           struct metadata_response_topic *answer)
{
    const struct metadata_request *body = request->body;
    answer->name = topic->name;
    answer->topic_id = topic->id;
    answer->is_internal = topic_name_is_internal(topic->name);
    if (body->include_topic_authorized_operations)
        answer->topic_authorized_operations =
            request_operations(request, RESOURCE_TOPIC, topic->name);
    const size_t count = (size_t)topic->partition_count;
    const struct int32_array readers = topic_uses_readers(request->image, topic)
                                           ? readers_available(request)
                                           : (struct int32_array){0};
    size_t size = count * (sizeof *answer->partitions.items + 2 * readers.count * sizeof(int32_t));
    for (size_t index = 0; index < count; index++)
        size += partition_view_size(topic->assignments[index]);
    if (!request_may_use(request, size))
        return;
    PROTOCOL_ARRAY(&request->arena, &answer->partitions, count);
    for (int32_t index = 0; index < topic->partition_count; index++) {
        answer->partitions.items[index] = describe_partition(request, topic, index);
        if (readers.count > 0)
            add_readers(request, readers, &answer->partitions.items[index].replica_nodes);
    }
}

static bool is_by_id(const struct metadata_request_topic *asked)
{
    return !uuid_is_zero(asked->topic_id) || slice_is_null(asked->name);
}

static const struct topic *find_asked(const struct image *image,
                                      const struct metadata_request_topic *asked)
{
    return is_by_id(asked) ? image_find_topic_by_id(image, asked->topic_id)
                           : image_find_topic(image, asked->name);
}

static bool creates_topics(const struct request *request)
{
    return ((const struct metadata_request *)request->body)->allow_auto_topic_creation &&
           config_boolean(request->image->config, PROPERTY_AUTO_CREATE_TOPICS_ENABLED);
}

static enum kafka_error error_unless_found(struct request *request,
                                           const struct metadata_request_topic *asked)
{
    const struct topic *topic = find_asked(request->image, asked);
    if (topic == NULL && is_by_id(asked))
        return KAFKA_UNKNOWN_TOPIC_ID;
    const struct slice name = topic != NULL ? topic->name : asked->name;
    enum kafka_error refusal = request_authorize(request, ACL_DESCRIBE, RESOURCE_TOPIC, name);
    if (refusal == KAFKA_NONE && topic == NULL && creates_topics(request))
        refusal = request_authorize_either(request, ACL_CREATE, ACL_CREATE, RESOURCE_TOPIC, name);
    if (refusal != KAFKA_NONE)
        return refusal;
    if (is_by_id(asked))
        return KAFKA_UNKNOWN_TOPIC_ID;
    return topic_name_check(name, NULL) == STATUS_OK ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
                                                     : KAFKA_INVALID_TOPIC_EXCEPTION;
}

static bool is_refused(const struct metadata_response_topic *answer)
{
    return answer->error_code == KAFKA_TOPIC_AUTHORIZATION_FAILED ||
           answer->error_code == KAFKA_BROKER_NOT_AVAILABLE;
}

static int32_t cluster_operations(const struct request *request)
{
    const struct slice name = SLICE_LITERAL(CLUSTER_RESOURCE_NAME);
    return request_holds(request, ACL_DESCRIBE, RESOURCE_CLUSTER, name)
               ? request_operations(request, RESOURCE_CLUSTER, name)
               : 0;
}

/* Gives each topic that is asked for one entry in the response, and leaves the request's list in
 * step with it. An entry's error is the one to give if the topic turns out not to exist. */
static void list_asked(struct request *request)
{
    struct metadata_request *body = request->body;
    struct metadata_response *response = request->response;
    const enum repetition *repetitions = REPETITIONS(
        request, &body->topics, item, is_by_id(item) ? SLICE_OF(item->topic_id) : item->name);
    PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    size_t count = 0;
    for (size_t index = 0; index < body->topics.count; index++) {
        if (repetitions[index] == NAMED_BEFORE)
            continue;
        const struct metadata_request_topic asked = body->topics.items[index];
        struct metadata_response_topic *answer = &response->topics.items[count];
        answer->name = is_by_id(&asked) ? SLICE_NULL : asked.name;
        answer->topic_id = asked.topic_id;
        answer->error_code = error_unless_found(request, &asked);
        if (body->include_topic_authorized_operations && !is_by_id(&asked) && !is_refused(answer))
            answer->topic_authorized_operations =
                request_operations(request, RESOURCE_TOPIC, asked.name);
        body->topics.items[count++] = asked;
    }
    body->topics.count = response->topics.count = count;
}

static void finish_metadata(struct request *request)
{
    const struct metadata_request *body = request->body;
    struct metadata_response *response = request->response;
    for (size_t index = 0; index < body->topics.count; index++) {
        const struct topic *topic = find_asked(request->image, &body->topics.items[index]);
        /* One that is named by its id may have come to be only while another was created. */
        if (topic == NULL || is_refused(&response->topics.items[index]) ||
            !request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, topic->name))
            continue;
        response->topics.items[index].error_code = KAFKA_NONE;
        describe_topic(request, topic, &response->topics.items[index]);
    }
    list_brokers(request, response);
    response->cluster_id = cluster_id(request);
    /* Any broker passes a command on to the controller. */
    response->controller_id = request->services->cluster->node_id;
    if (body->include_cluster_authorized_operations)
        response->cluster_authorized_operations = cluster_operations(request);
    request_finish(request);
}

static bool should_create(const struct request *request,
                          const struct metadata_response_topic *answer)
{
    return answer->error_code == KAFKA_UNKNOWN_TOPIC_OR_PARTITION && creates_topics(request) &&
           image_find_topic(request->image, answer->name) == NULL;
}

static enum kafka_error create(struct fiber *fiber, struct request *request, struct slice name,
                               struct error *error)
{
    if (topic_name_is_of_cluster(name) && !request->misses_controller)
        return note_command(request,
                            internal_topic_create(fiber, request->services->cluster, name, error));
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {COMMAND_CREATE_TOPIC, .name = name, .partition_count = -1,
                              .replication_factor = -1};
    const enum kafka_error outcome = submit_command(fiber, request, &command, &arena, error);
    return outcome == KAFKA_TOPIC_ALREADY_EXISTS ? KAFKA_NONE : outcome;
}

static void create_and_finish(struct fiber *fiber, struct request *request)
{
    struct metadata_response *response = request->response;
    bool has_warned = false;
    VECTOR_FOR_EACH (answer, &response->topics) {
        if (!should_create(request, answer))
            continue;
        struct error error;
        const enum kafka_error outcome = create(fiber, request, answer->name, &error);
        /* Where another broker has just created it, this one may not have heard yet. */
        const bool will_exist = outcome == KAFKA_NONE || kafka_error_is_retriable(outcome);
        answer->error_code = will_exist ? KAFKA_LEADER_NOT_AVAILABLE : outcome;
        fiber_yield_if_due(fiber);
        if (outcome == KAFKA_NONE)
            continue;
        /* The response has no place for the reason. */
        if (!has_warned)
            shard_log(request->services->shard, LOG_WARN, "kafka",
                      "cannot create topic %.*s on first use: %s", SLICE_PRINT(answer->name),
                      error.message);
        has_warned = true;
    }
    request_refresh_image(request);
    finish_metadata(request);
}

void start_metadata(struct request *request)
{
    const struct metadata_request *body = request->body;
    struct metadata_response *response = request->response;
    const bool wants_all =
        body->topics.is_null || (request->version == 0 && body->topics.count == 0);
    const size_t count = wants_all ? request->image->topics.count : body->topics.count;
    if (!request_may_use(request, count * (sizeof *response->topics.items + REPEAT_CHECK_SIZE))) {
        request_finish(request);
        return;
    }
    if (wants_all) {
        PROTOCOL_ARRAY(&request->arena, &response->topics, count);
        response->topics.count = 0;
        VECTOR_FOR_EACH (topic, &request->image->topics)
            if (request_may_list(request, RESOURCE_TOPIC, (*topic)->name))
                describe_topic(request, *topic, &response->topics.items[response->topics.count++]);
    } else {
        list_asked(request);
    }
    VECTOR_FOR_EACH (answer, &response->topics) {
        if (should_create(request, answer)) {
            request_continue(request, create_and_finish);
            return;
        }
    }
    finish_metadata(request);
}

void start_describe_cluster(struct request *request)
{
    const struct describe_cluster_request *body = request->body;
    struct describe_cluster_response *response = request->response;
    if (body->endpoint_type != ENDPOINT_TYPE_BROKER) {
        response->error_code = body->endpoint_type == ENDPOINT_TYPE_CONTROLLER
                                   ? KAFKA_MISMATCHED_ENDPOINT_TYPE
                                   : KAFKA_UNSUPPORTED_ENDPOINT_TYPE;
        response->error_message = SLICE_LITERAL("weir has only endpoints of type BROKER.");
        request_finish(request);
        return;
    }
    PROTOCOL_ARRAY(&request->arena, &response->brokers, request->image->brokers.count);
    response->brokers.count = 0;
    VECTOR_FOR_EACH (broker, &request->image->brokers) {
        const struct broker_address found = broker_address_find(request, broker->id);
        const bool is_fenced = !cluster_node_takes_clients(request->services->cluster, broker->id);
        if (found.node >= 0 && (!is_fenced || body->include_fenced_brokers))
            response->brokers.items[response->brokers.count++] =
                (struct describe_cluster_response_broker){found.node, found.host, found.port,
                                                          found.rack, is_fenced};
    }
    response->cluster_id = cluster_id(request);
    response->controller_id = request->services->cluster->node_id;
    if (body->include_cluster_authorized_operations)
        response->cluster_authorized_operations = cluster_operations(request);
    request_finish(request);
}
