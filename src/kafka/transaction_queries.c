/* What an operator asks about transactions, and the abort of one. */
#include "src/cluster/internal_topics.h"
#include "src/kafka/data.h"
#include "src/kafka/transaction_apis.h"
#include "src/regex/regex.h"

static enum kafka_error write_marker(struct fiber *fiber, const struct request *request,
                                     const struct write_txn_markers_request_marker *asked,
                                     const struct topic *topic, int32_t index)
{
    if (!topic_has_partition(topic, index))
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if (slice_equal(topic->name, SLICE_LITERAL(AUDIT_TOPIC)))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    /* Only a coordinator knows that every partition will commit. */
    if (asked->transaction_result || asked->producer_id < 0 || asked->producer_epoch < 0)
        return KAFKA_INVALID_REQUEST;
    const struct marker marker = {asked->producer_id, asked->producer_epoch, false,
                                  asked->coordinator_epoch, NO_SERIAL};
    return txn_write_marker(fiber, request->services->cluster, topic->assignments[index], &marker);
}

void serve_write_txn_markers(struct fiber *fiber, struct request *request)
{
    const struct write_txn_markers_request *body = request->body;
    struct write_txn_markers_response *response = request->response;
    const enum kafka_error denial =
        request_authorize_either(request, ACL_ALTER, ACL_CLUSTER_ACTION, RESOURCE_CLUSTER,
                                 SLICE_LITERAL(CLUSTER_RESOURCE_NAME));
    struct write_txn_markers_response_marker *marker =
        PROTOCOL_ARRAY(&request->arena, &response->markers, body->markers.count);
    VECTOR_FOR_EACH (asked, &body->markers) {
        marker->producer_id = asked->producer_id;
        struct write_txn_markers_response_topic *answer =
            PROTOCOL_ARRAY(&request->arena, &marker++->topics, asked->topics.count);
        VECTOR_FOR_EACH (named, &asked->topics) {
            const struct topic *topic = image_find_topic(request->image, named->name);
            answer->name = named->name;
            struct write_txn_markers_response_partition *verdict = PROTOCOL_ARRAY(
                &request->arena, &answer++->partitions, named->partition_indexes.count);
            VECTOR_FOR_EACH (index, &named->partition_indexes)
                *verdict++ = (struct write_txn_markers_response_partition){
                    *index,
                    (int16_t)(denial ?: write_marker(fiber, request, asked, topic, *index))};
        }
    }
}

/* What another shard may add to a request's arena while the request waits for it. */
struct allowance {
    struct arena *arena;
    size_t left;
    bool is_exceeded;
};

static struct allowance allowance_of(struct request *request)
{
    return (struct allowance){&request->arena, shard_memory_budget(request->services->shard) / 16};
}

static bool take(struct allowance *allowance, size_t size)
{
    allowance->is_exceeded |= size > allowance->left;
    allowance->left -= MIN(size, allowance->left);
    return !allowance->is_exceeded;
}

static void reject_if_exceeded(struct request *request, const struct allowance *allowance)
{
    if (allowance->is_exceeded)
        request_reject_connection(
            request, "the response would take too much memory; ask for less at a time");
}

struct producers_question {
    struct partition_address address;
    struct allowance *allowance;
    struct describe_producers_response_partition *answer;
};

static enum kafka_error list_producers(struct fiber *fiber, struct partition *partition, void *item)
{
    (void)fiber;
    const struct producers_question *question = item;
    const struct list *producers = &partition->producers.by_last_use;
    if (!take(question->allowance,
              producers->count * sizeof(struct describe_producers_response_producer)))
        return KAFKA_NONE;
    __typeof__(question->answer->active_producers) *listed = &question->answer->active_producers;
    PROTOCOL_ARRAY(question->allowance->arena, listed, producers->count);
    listed->count = 0;
    LIST_FOR_EACH (producer, producers, const struct producer, link) {
        const struct unstable_transaction *open =
            transactions_find_open(&partition->transactions, producer->id);
        if (!producer->is_tentative || producer->coordinator_epoch >= 0)
            listed->items[listed->count++] = (struct describe_producers_response_producer){
                producer->id,
                producer->epoch,
                producer->count > 0 ? producer->batches[producer->count - 1].last_sequence : -1,
                producer->last_timestamp,
                producer->coordinator_epoch,
                open != NULL ? open->first_offset : -1};
    }
    return KAFKA_NONE;
}

void serve_describe_producers(struct fiber *fiber, struct request *request)
{
    const struct describe_producers_request *body = request->body;
    struct describe_producers_response *response = request->response;
    if (!request_may_use(request, COUNT_PARTITIONS(&body->topics, partition_indexes) *
                                      sizeof(struct describe_producers_response_partition)))
        return;
    struct allowance allowance = allowance_of(request);
    struct describe_producers_response_topic *answer =
        PROTOCOL_ARRAY(&request->arena, &response->topics, body->topics.count);
    VECTOR_FOR_EACH (asked, &body->topics) {
        const struct topic *topic = image_find_topic(request->image, asked->name);
        const enum kafka_error denial =
            request_authorize(request, ACL_READ, RESOURCE_TOPIC, asked->name);
        answer->name = asked->name;
        struct describe_producers_response_partition *partition =
            PROTOCOL_ARRAY(&request->arena, &answer++->partitions, asked->partition_indexes.count);
        VECTOR_FOR_EACH (index, &asked->partition_indexes) {
            struct producers_question question = {
                partition_address_unless(denial, topic, *index, -1), &allowance, partition};
            if (topic == NULL && topic_name_check(asked->name, NULL) != STATUS_OK)
                question.address.error = KAFKA_INVALID_TOPIC_EXCEPTION;
            if (question.address.error == KAFKA_NONE)
                topics_visit(fiber, request->services->topics, &question, 1, sizeof question,
                             list_producers);
            partition->partition_index = *index;
            partition++->error_code = (int16_t)question.address.error;
        }
    }
    reject_if_exceeded(request, &allowance);
}

struct visit {
    struct request *request;
    struct allowance allowance;
    struct slice id;
    void (*visitor)(void *visit, const struct transaction_state *state);
    enum kafka_error error;
    struct describe_transactions_response_transaction *description;
    VECTOR(struct list_transactions_response_transaction) listed;
    int64_t now_ms;
};

static void visit_shard(struct fiber *fiber, void *argument)
{
    struct visit *visit = argument;
    visit->error = txn_visit(visit->request->services->txns[fiber_shard(fiber)->index], visit->id,
                             visit->visitor, visit);
}

static void describe_members(struct arena *arena, const struct transaction_state *state,
                             struct describe_transactions_response_transaction *description)
{
    int32_t *indexes = ARENA_ARRAY(arena, int32_t, state->members.count);
    struct describe_transactions_response_topic *topics =
        PROTOCOL_ARRAY(arena, &description->topics, state->members.count);
    description->topics.count = 0;
    VECTOR_FOR_EACH (member, &state->members) {
        if (description->topics.count == 0 ||
            !slice_equal(VECTOR_LAST(&description->topics).topic, member->topic))
            topics[description->topics.count++] = (struct describe_transactions_response_topic){
                arena_copy(arena, member->topic), {indexes}};
        *indexes++ = member->index;
        VECTOR_LAST(&description->topics).partitions.count++;
    }
}

static void describe(void *argument, const struct transaction_state *state)
{
    struct visit *visit = argument;
    struct describe_transactions_response_transaction *description = visit->description;
    description->transaction_state = slice_from_string(transaction_status_name(state->status));
    description->transaction_timeout_ms = state->timeout_ms;
    description->transaction_start_time_ms = state->start_ms;
    description->producer_id = state->producer_id;
    description->producer_epoch = state->epoch;
    if (take(&visit->allowance,
             state->members.count *
                 (sizeof(struct describe_transactions_response_topic) + TOPIC_NAME_MAX)))
        describe_members(visit->allowance.arena, state, description);
}

static void withhold_topics(const struct request *request,
                            struct describe_transactions_response_transaction *description)
{
    size_t count = 0;
    VECTOR_FOR_EACH (topic, &description->topics)
        if (request_holds(request, ACL_DESCRIBE, RESOURCE_TOPIC, topic->topic))
            description->topics.items[count++] = *topic;
    description->topics.count = count;
}

void serve_describe_transactions(struct fiber *fiber, struct request *request)
{
    const struct describe_transactions_request *body = request->body;
    struct describe_transactions_response *response = request->response;
    if (!request_may_use(request, body->transactional_ids.count *
                                      sizeof *response->transaction_states.items))
        return;
    struct visit visit = {request, allowance_of(request), .visitor = describe};
    visit.description = PROTOCOL_ARRAY(&request->arena, &response->transaction_states,
                                       body->transactional_ids.count);
    VECTOR_FOR_EACH (id, &body->transactional_ids) {
        const struct assignment *assignment =
            internal_topic_find(request->image, SLICE_LITERAL(TRANSACTIONS_TOPIC), *id);
        visit.id = visit.description->transactional_id = *id;
        visit.error = request_authorize(request, ACL_DESCRIBE, RESOURCE_TRANSACTIONAL_ID, *id);
        if (visit.error == KAFKA_NONE && (assignment == NULL || id->size == 0))
            visit.error = id->size == 0 ? KAFKA_INVALID_REQUEST : KAFKA_NOT_COORDINATOR;
        if (visit.error == KAFKA_NONE)
            fiber_call(fiber, cluster_shard_of(request->services->cluster, assignment), visit_shard,
                       &visit);
        withhold_topics(request, visit.description);
        visit.description++->error_code = (int16_t)visit.error;
    }
    reject_if_exceeded(request, &visit.allowance);
}

static bool is_wanted(const struct visit *visit, const struct transaction_state *state)
{
    const struct list_transactions_request *body = visit->request->body;
    bool has_state = body->state_filters.count == 0;
    bool has_producer = body->producer_id_filters.count == 0;
    VECTOR_FOR_EACH (name, &body->state_filters)
        has_state |= slice_equal_string(*name, transaction_status_name(state->status));
    VECTOR_FOR_EACH (id, &body->producer_id_filters)
        has_producer |= *id == state->producer_id;
    return has_state && has_producer &&
           (body->duration_filter < 0 || visit->now_ms - state->start_ms > body->duration_filter);
}

static void list(void *argument, const struct transaction_state *state)
{
    struct visit *visit = argument;
    if (is_wanted(visit, state) &&
        take(&visit->allowance, 3 * sizeof *visit->listed.items + state->id.size))
        VECTOR_PUSH(&visit->listed,
                    (struct list_transactions_response_transaction){
                        arena_copy(visit->allowance.arena, state->id), state->producer_id,
                        slice_from_string(transaction_status_name(state->status))});
}

/* Kafka has two more states than ever show here. */
static bool is_known_state(struct slice name)
{
    for (enum transaction_status status = TRANSACTION_EMPTY; status <= TRANSACTION_COMPLETE_ABORT;
         status++)
        if (slice_equal_string(name, transaction_status_name(status)))
            return true;
    return slice_equal_string(name, "Dead") || slice_equal_string(name, "PrepareEpochFence");
}

static void answer_with_matches(struct fiber *fiber, const struct visit *visit,
                                struct regex *pattern)
{
    struct list_transactions_response *response = visit->request->response;
    struct list_transactions_response_transaction *matches =
        PROTOCOL_ARRAY(&visit->request->arena, &response->transaction_states, visit->listed.count);
    response->transaction_states.count = 0;
    VECTOR_FOR_EACH (listed, &visit->listed) {
        if ((pattern == NULL || regex_matches(pattern, listed->transactional_id)) &&
            request_may_list(visit->request, RESOURCE_TRANSACTIONAL_ID, listed->transactional_id))
            matches[response->transaction_states.count++] = *listed;
        if (pattern != NULL)
            fiber_yield_if_due(fiber);
    }
}

static void answer_with_unknown_states(struct request *request)
{
    const struct list_transactions_request *body = request->body;
    struct list_transactions_response *response = request->response;
    PROTOCOL_ARRAY(&request->arena, &response->unknown_state_filters, body->state_filters.count);
    response->unknown_state_filters.count = 0;
    VECTOR_FOR_EACH (name, &body->state_filters)
        if (!is_known_state(*name))
            response->unknown_state_filters.items[response->unknown_state_filters.count++] = *name;
}

void serve_list_transactions(struct fiber *fiber, struct request *request)
{
    const struct list_transactions_request *body = request->body;
    struct list_transactions_response *response = request->response;
    struct shard *shard = request->services->shard;
    struct visit visit = {request, allowance_of(request), .visitor = list,
                          .now_ms = shard_wall_time_ms(shard)};
    AUTO(regex_free) struct regex *pattern = NULL;
    if (body->transactional_id_pattern.size > 0 &&
        regex_compile(body->transactional_id_pattern, &pattern, NULL) != STATUS_OK)
        visit.error = KAFKA_INVALID_REGULAR_EXPRESSION;
    for (uint32_t index = 0; index < shard->count && visit.error == KAFKA_NONE; index++)
        fiber_call(fiber, index, visit_shard, &visit);
    response->error_code = (int16_t)visit.error;
    if (visit.error == KAFKA_NONE) {
        answer_with_matches(fiber, &visit, pattern);
        answer_with_unknown_states(request);
    }
    VECTOR_FREE(&visit.listed);
    reject_if_exceeded(request, &visit.allowance);
}
