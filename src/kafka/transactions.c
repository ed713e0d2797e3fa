/* What a producer asks of its transaction's coordinator. */
#include "src/cluster/internal_topics.h"
#include "src/kafka/transaction_apis.h"

enum {
    FIRST_FENCED_INIT_VERSION = 4,
    FIRST_FENCED_VERSION = 2,
    FIRST_EPOCH_RAISING_END_VERSION = 5,
};

/* A call would find the coordinator from anywhere, but the client should learn where it is. */
static enum kafka_error check_coordinator(const struct request *request, struct slice id)
{
    const struct cluster *cluster = request->services->cluster;
    if (!config_boolean(request->image->config, PROPERTY_ENABLE_TRANSACTIONS))
        return KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    if (id.size == 0)
        return KAFKA_INVALID_REQUEST;
    const struct assignment *assignment =
        internal_topic_find(request->image, SLICE_LITERAL(TRANSACTIONS_TOPIC), id);
    return assignment != NULL && cluster_leader(cluster, assignment).node == cluster->node_id
               ? KAFKA_NONE
               : KAFKA_NOT_COORDINATOR;
}

static int16_t error_for(enum kafka_error error, bool knows_fenced)
{
    return (int16_t)(error == KAFKA_PRODUCER_FENCED && !knows_fenced ? KAFKA_INVALID_PRODUCER_EPOCH
                                                                     : error);
}

static enum kafka_error init_idempotent(struct fiber *fiber, struct request *request)
{
    struct init_producer_id_response *response = request->response;
    if (cluster_new_producer_id(fiber, request->services->cluster, &response->producer_id) !=
        KAFKA_NONE)
        return KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    response->producer_epoch = 0;
    return KAFKA_NONE;
}

static enum kafka_error authorize_id(struct request *request, struct slice id)
{
    return request_authorize(request, ACL_WRITE, RESOURCE_TRANSACTIONAL_ID, id);
}

/* Whoever may write to some topic may do so idempotently. */
static enum kafka_error authorize_idempotence(struct request *request)
{
    const struct grants *grants = request_grants(request);
    if (grants != NULL && grants_allow_some(grants, ACL_WRITE, RESOURCE_TOPIC))
        return KAFKA_NONE;
    return request_authorize_cluster(request, ACL_IDEMPOTENT_WRITE);
}

static enum kafka_error init_producer(struct fiber *fiber, struct request *request)
{
    const struct init_producer_id_request *body = request->body;
    struct init_producer_id_response *response = request->response;
    const enum kafka_error denial = slice_is_null(body->transactional_id)
                                        ? authorize_idempotence(request)
                                        : authorize_id(request, body->transactional_id);
    if (denial != KAFKA_NONE)
        return denial;
    if ((body->producer_id == -1) != (body->producer_epoch == -1))
        return KAFKA_INVALID_REQUEST;
    if (!config_boolean(request->image->config, PROPERTY_ENABLE_IDEMPOTENCE))
        return KAFKA_CLUSTER_AUTHORIZATION_FAILED;
    if (slice_is_null(body->transactional_id))
        return init_idempotent(fiber, request);
    const enum kafka_error refusal = check_coordinator(request, body->transactional_id);
    if (refusal != KAFKA_NONE)
        return refusal;
    struct txn_call call = {TXN_INIT, body->transactional_id, body->producer_id,
                            body->producer_epoch, body->transaction_timeout_ms};
    txn_call_and_wait(fiber, request->services->cluster, &call);
    response->producer_id = call.producer_id;
    response->producer_epoch = call.epoch;
    return call.error;
}

static void handle_init_producer_id(struct fiber *fiber, struct request *request)
{
    struct init_producer_id_response *response = request->response;
    response->producer_epoch = -1;
    response->error_code =
        error_for(init_producer(fiber, request), request->version >= FIRST_FENCED_INIT_VERSION);
}

/* `done` gets the call, with its error, whether it is made or refused. */
static void start_call(struct request *request, struct txn_call wanted, enum kafka_error refusal)
{
    struct txn_call *call = ARENA_NEW(&request->arena, struct txn_call);
    *call = wanted;
    call->context = request;
    call->error =
        refusal != KAFKA_NONE ? refusal : check_coordinator(request, call->transactional_id);
    if (call->error == KAFKA_NONE)
        txn_call(request->services->cluster, call);
    else
        call->done(call);
}

static void on_partitions_added(struct txn_call *call)
{
    struct request *request = call->context;
    struct add_partitions_to_txn_response *response = request->response;
    VECTOR_FOR_EACH (topic, &response->results_by_topic_v3_and_below)
        VECTOR_FOR_EACH (partition, &topic->results_by_partition)
            if (partition->partition_error_code == KAFKA_NONE)
                partition->partition_error_code =
                    error_for(call->error, request->version >= FIRST_FENCED_VERSION);
    request_finish(request);
}

static enum kafka_error check_member(const struct topic *topic, int32_t index)
{
    if (!topic_has_partition(topic, index))
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    return topic_name_is_internal(topic->name) ? KAFKA_TOPIC_AUTHORIZATION_FAILED : KAFKA_NONE;
}

static void start_add_partitions_to_txn(struct request *request)
{
    const struct add_partitions_to_txn_request *body = request->body;
    struct add_partitions_to_txn_response *response = request->response;
    size_t count = 0;
    VECTOR_FOR_EACH (asked, &body->v3_and_below_topics)
        count += asked->partitions.count * (sizeof(struct transaction_member) + asked->name.size);
    if (!request_may_use(request, 2 * count)) {
        request_finish(request);
        return;
    }
    struct transaction_member *members = arena_allocate(&request->arena, count);
    struct txn_call call = {TXN_ADD,
                            body->v3_and_below_transactional_id,
                            body->v3_and_below_producer_id,
                            body->v3_and_below_producer_epoch,
                            .members = {members},
                            .done = on_partitions_added};
    const enum kafka_error denial_of_all = authorize_id(request, call.transactional_id);
    enum kafka_error refusal = denial_of_all;
    struct add_partitions_to_txn_response_topic *answer = PROTOCOL_ARRAY(
        &request->arena, &response->results_by_topic_v3_and_below, body->v3_and_below_topics.count);
    VECTOR_FOR_EACH (asked, &body->v3_and_below_topics) {
        const struct topic *topic = image_find_topic(request->image, asked->name);
        const enum kafka_error denial =
            denial_of_all ?: request_authorize(request, ACL_WRITE, RESOURCE_TOPIC, asked->name);
        answer->name = asked->name;
        struct add_partitions_to_txn_response_partition *verdict = PROTOCOL_ARRAY(
            &request->arena, &answer++->results_by_partition, asked->partitions.count);
        VECTOR_FOR_EACH (index, &asked->partitions) {
            *verdict = (struct add_partitions_to_txn_response_partition){
                *index, (int16_t)(denial ?: check_member(topic, *index))};
            if (verdict++->partition_error_code == KAFKA_NONE)
                members[call.members.count++] = (struct transaction_member){
                    topic->name, *index, topic->assignments[*index]->group};
            else
                refusal = KAFKA_OPERATION_NOT_ATTEMPTED;
        }
    }
    start_call(request, call, refusal);
}

static void on_offsets_added(struct txn_call *call)
{
    struct request *request = call->context;
    struct add_offsets_to_txn_response *response = request->response;
    response->error_code = error_for(call->error, request->version >= FIRST_FENCED_VERSION);
    request_finish(request);
}

static void add_offsets(struct request *request)
{
    const struct add_offsets_to_txn_request *body = request->body;
    const struct topic *topic = image_find_topic(request->image, SLICE_LITERAL(OFFSETS_TOPIC));
    struct transaction_member member = {SLICE_LITERAL(OFFSETS_TOPIC)};
    if (topic != NULL) {
        member.index = internal_topic_partition_of(body->group_id, topic->partition_count);
        member.group = topic->assignments[member.index]->group;
    }
    start_call(request,
               (struct txn_call){TXN_ADD, body->transactional_id, body->producer_id,
                                 body->producer_epoch, .members = {&member, 1},
                                 .done = on_offsets_added},
               topic != NULL ? KAFKA_NONE : KAFKA_COORDINATOR_NOT_AVAILABLE);
}

/* A producer may name a group before any consumer has looked for a coordinator. */
static void create_topic_and_add_offsets(struct fiber *fiber, struct request *request)
{
    (void)internal_topic_create(fiber, request->services->cluster, SLICE_LITERAL(OFFSETS_TOPIC),
                                NULL);
    request_refresh_image(request);
    add_offsets(request);
}

static void start_add_offsets_to_txn(struct request *request)
{
    const struct add_offsets_to_txn_request *body = request->body;
    const enum kafka_error denial =
        authorize_id(request, body->transactional_id)
            ?: request_authorize(request, ACL_READ, RESOURCE_GROUP, body->group_id);
    if (denial != KAFKA_NONE)
        start_call(request, (struct txn_call){.done = on_offsets_added}, denial);
    else if (image_find_topic(request->image, SLICE_LITERAL(OFFSETS_TOPIC)) == NULL)
        request_continue(request, create_topic_and_add_offsets);
    else
        add_offsets(request);
}

static void on_ended(struct txn_call *call)
{
    struct request *request = call->context;
    struct end_txn_response *response = request->response;
    response->error_code = error_for(call->error, request->version >= FIRST_FENCED_VERSION);
    if (call->error == KAFKA_NONE) {
        response->producer_id = call->producer_id;
        response->producer_epoch = call->epoch;
    }
    request_finish(request);
}

static void start_end_txn(struct request *request)
{
    const struct end_txn_request *body = request->body;
    start_call(
        request,
        (struct txn_call){TXN_END, body->transactional_id, body->producer_id, body->producer_epoch,
                          .commits = body->committed,
                          .raises_epoch = request->version >= FIRST_EPOCH_RAISING_END_VERSION,
                          .done = on_ended},
        authorize_id(request, body->transactional_id));
}

/* AddPartitionsToTxn from version 4 on is for Kafka's brokers among themselves. */
static const struct handler handlers[] = {
    {API_INIT_PRODUCER_ID, 0, 5, .work = handle_init_producer_id},
    {API_ADD_PARTITIONS_TO_TXN, 0, 3, .start = start_add_partitions_to_txn},
    {API_ADD_OFFSETS_TO_TXN, 0, 4, .start = start_add_offsets_to_txn},
    {API_END_TXN, 0, 5, .start = start_end_txn},
    {API_WRITE_TXN_MARKERS, 0, 2, .work = serve_write_txn_markers},
    {API_DESCRIBE_PRODUCERS, 0, 0, .work = serve_describe_producers},
    {API_DESCRIBE_TRANSACTIONS, 0, 0, .work = serve_describe_transactions},
    {API_LIST_TRANSACTIONS, 0, 2, .work = serve_list_transactions},
};

const struct handlers transaction_handlers = {handlers, ARRAY_COUNT(handlers)};
