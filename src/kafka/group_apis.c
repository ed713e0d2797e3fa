/* FindCoordinator, and the table of the consumer group and share group APIs. */
#include "src/kafka/group_apis.h"

#include "src/cluster/internal_topics.h"
#include "src/kafka/leaders.h"
#include "src/kafka/share_apis.h"

enum {
    KEY_TYPE_GROUP = 0,
    KEY_TYPE_TRANSACTION = 1,
    FIRST_BATCHED_VERSION = 4,
};

/* Null for a kind of key that nothing coordinates. */
static struct slice topic_of(const struct request *request)
{
    const struct find_coordinator_request *body = request->body;
    if (body->key_type == KEY_TYPE_GROUP)
        return SLICE_LITERAL(OFFSETS_TOPIC);
    return body->key_type == KEY_TYPE_TRANSACTION &&
                   config_boolean(request->image->config, PROPERTY_ENABLE_TRANSACTIONS)
               ? SLICE_LITERAL(TRANSACTIONS_TOPIC)
               : SLICE_NULL;
}

static struct find_coordinator_response_coordinator refusal(enum kafka_error code,
                                                            struct slice message)
{
    return (struct find_coordinator_response_coordinator){
        .node_id = -1, .port = -1, .error_code = code, .error_message = message};
}

/* librdkafka asks unbatched, and gives up only when it is not authorized. Java's client asks in
 * batches, and shows the message for any error but that one. */
static enum kafka_error no_transactions_error(const struct request *request)
{
    return request->version >= FIRST_BATCHED_VERSION ? KAFKA_UNSUPPORTED_VERSION
                                                     : KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
}

static struct find_coordinator_response_coordinator find(struct request *request, struct slice key,
                                                         struct slice why_no_topic)
{
    const struct find_coordinator_request *body = request->body;
    const struct slice topic = topic_of(request);
    if (slice_is_null(topic) && body->key_type == KEY_TYPE_TRANSACTION)
        return refusal(no_transactions_error(request),
                       SLICE_LITERAL("enable_transactions is false."));
    if (slice_is_null(topic))
        return refusal(
            KAFKA_INVALID_REQUEST,
            SLICE_LITERAL(
                "This version of weir coordinates only consumer groups and transactions."));
    const enum kafka_error denial = request_authorize(
        request, ACL_DESCRIBE,
        body->key_type == KEY_TYPE_GROUP ? RESOURCE_GROUP : RESOURCE_TRANSACTIONAL_ID, key);
    if (denial != KAFKA_NONE)
        return refusal(denial, authorization_message(denial));
    const struct assignment *assignment = internal_topic_find(request->image, topic, key);
    if (assignment == NULL)
        return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE, why_no_topic);
    const struct leader leader = cluster_leader(request->services->cluster, assignment);
    const struct broker_address broker = broker_address_find(request, leader.node);
    if (broker.node < 0)
        return refusal(
            KAFKA_COORDINATOR_NOT_AVAILABLE,
            SLICE_LITERAL("The coordinator's partition has no leader on this listener."));
    return (struct find_coordinator_response_coordinator){
        .node_id = broker.node, .host = broker.host, .port = broker.port};
}

static void answer(struct request *request, struct slice why_no_topic)
{
    const struct find_coordinator_request *body = request->body;
    struct find_coordinator_response *response = request->response;
    const size_t count = body->coordinator_keys.count;
    struct find_coordinator_response_coordinator found;
    if (request->version < FIRST_BATCHED_VERSION) {
        found = find(request, body->key, why_no_topic);
        response->error_code = found.error_code;
        response->error_message = found.error_message;
        response->node_id = found.node_id;
        response->host = found.host;
        response->port = found.port;
    } else if (request_may_use(request, count * (sizeof found + sizeof(struct error)))) {
        PROTOCOL_ARRAY(&request->arena, &response->coordinators, count);
        for (size_t index = 0; index < count; index++) {
            found = find(request, body->coordinator_keys.items[index], why_no_topic);
            found.key = body->coordinator_keys.items[index];
            response->coordinators.items[index] = found;
        }
    }
    request_finish(request);
}

static void create_topic_and_answer(struct fiber *fiber, struct request *request)
{
    struct error error;
    const struct slice topic = topic_of(request);
    const enum kafka_error outcome =
        internal_topic_create(fiber, request->services->cluster, topic, &error);
    if (outcome != KAFKA_NONE) {
        error_prefix(&error, "Cannot create %.*s", SLICE_PRINT(topic));
        shard_log(request->services->shard, LOG_WARN, "kafka", "%s", error.message);
    }
    request_refresh_image(request);
    answer(request, request_message(request, outcome, &error));
}

static void start_find_coordinator(struct request *request)
{
    const struct slice topic = topic_of(request);
    if (!slice_is_null(topic) && image_find_topic(request->image, topic) == NULL)
        request_continue(request, create_topic_and_answer);
    else
        answer(request, SLICE_NULL);
}

static const struct handler handlers[] = {
    {API_FIND_COORDINATOR, 0, 5, .start = start_find_coordinator},
    {API_JOIN_GROUP, 0, 9, .start = start_join_group},
    {API_SYNC_GROUP, 0, 5, .start = start_sync_group},
    {API_HEARTBEAT, 0, 4, .start = start_heartbeat},
    {API_LEAVE_GROUP, 0, 5, .start = start_leave_group},
    {API_OFFSET_COMMIT, 0, 10, .start = start_offset_commit},
    {API_TXN_OFFSET_COMMIT, 0, 5, .start = start_txn_offset_commit},
    {API_OFFSET_DELETE, 0, 0, .start = start_offset_delete},
    {API_OFFSET_FETCH, 0, 10, .work = serve_offset_fetch},
    {API_DESCRIBE_GROUPS, 0, 6, .work = serve_describe_groups},
    {API_CONSUMER_GROUP_HEARTBEAT, 0, 1, .start = start_consumer_group_heartbeat},
    {API_CONSUMER_GROUP_DESCRIBE, 0, 1, .work = serve_consumer_group_describe},
    {API_LIST_GROUPS, 0, 5, .work = serve_list_groups},
    {API_DELETE_GROUPS, 0, 2, .work = serve_delete_groups},
    {API_SHARE_GROUP_HEARTBEAT, 1, 1, .start = start_share_group_heartbeat},
    {API_SHARE_GROUP_DESCRIBE, 1, 1, .work = serve_share_group_describe},
    {API_SHARE_FETCH, 1, 2, .start = start_share_fetch},
    {API_SHARE_ACKNOWLEDGE, 1, 2, .start = start_share_acknowledge},
    {API_DESCRIBE_SHARE_GROUP_OFFSETS, 0, 1, .work = serve_describe_share_group_offsets},
    {API_ALTER_SHARE_GROUP_OFFSETS, 0, 0, .work = serve_alter_share_group_offsets},
    {API_DELETE_SHARE_GROUP_OFFSETS, 0, 0, .work = serve_delete_share_group_offsets},
};

const struct handlers group_handlers = {handlers, ARRAY_COUNT(handlers)};
