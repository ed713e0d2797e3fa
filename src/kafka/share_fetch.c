/* ShareFetch and ShareAcknowledge: from the request and its session to the partitions, and back. */
#include "src/kafka/data.h"
#include "src/kafka/internal.h"
#include "src/kafka/leaders.h"
#include "src/kafka/share_apis.h"
#include "src/shares/shares.h"

enum {
    OPENING_EPOCH = 0,
    CLOSING_EPOCH = -1,
    MEMBER_ID_MAX = 36,
    ACQUIRE_WITHIN_LIMIT = 1,
};

/* What the reply needs to know about each of the call's items. */
struct origin {
    struct topic_partition id;
    bool is_acknowledged;
    const char *fault; /* of its acknowledgements */
};

struct exchange {
    struct share_call call;
    struct request *request;
    const struct share_fetch_request *asked; /* a ShareAcknowledge is one that wants no records */
    struct origin *origins;
    bool acknowledges;
    bool wants_records;
    struct slice error_message;
    struct redirects redirects;
};

static enum kafka_error refuse(struct exchange *exchange, enum kafka_error error, const char *why)
{
    exchange->error_message = slice_from_string(why);
    return error;
}

static bool has_acknowledgements(const struct share_fetch_request *asked)
{
    VECTOR_FOR_EACH (topic, &asked->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (partition->acknowledgement_batches.count > 0)
                return true;
    return false;
}

static const char *find_fault(const struct share_fetch_request *asked)
{
    if (asked->member_id.size == 0 || asked->member_id.size > MEMBER_ID_MAX)
        return "MemberId must have 1 to 36 bytes.";
    if (asked->share_acquire_mode < 0 || asked->share_acquire_mode > ACQUIRE_WITHIN_LIMIT)
        return "ShareAcquireMode is unknown.";
    if (asked->is_renew_ack && (asked->max_bytes != 0 || asked->min_bytes != 0 ||
                                asked->max_records != 0 || asked->max_wait_ms != 0))
        return "With IsRenewAck, MaxBytes, MinBytes, MaxRecords and MaxWaitMs must be 0.";
    if (asked->share_session_epoch == OPENING_EPOCH && has_acknowledgements(asked))
        return "The request that opens a share session acknowledges nothing.";
    return NULL;
}

static bool is_fetch(const struct request *request)
{
    return request->handler->key == API_SHARE_FETCH;
}

static enum kafka_error find_session(struct exchange *exchange, struct share_session **found)
{
    struct request *request = exchange->request;
    const struct share_fetch_request *asked = exchange->asked;
    const int32_t epoch = asked->share_session_epoch;
    if (asked->group_id.size == 0)
        return refuse(exchange, KAFKA_INVALID_REQUEST, "GroupId can't be empty.");
    const enum kafka_error denial =
        request_authorize(request, ACL_READ, RESOURCE_GROUP, asked->group_id);
    if (denial != KAFKA_NONE)
        return denial;
    if (epoch == OPENING_EPOCH && !is_fetch(request))
        return refuse(exchange, KAFKA_INVALID_SHARE_SESSION_EPOCH, "Only a fetch opens a session.");
    if (find_fault(asked) != NULL)
        return refuse(exchange, KAFKA_INVALID_REQUEST, find_fault(asked));
    struct share_session *session = *found =
        (epoch == OPENING_EPOCH ? share_session_open : share_session_find)(request, asked->group_id,
                                                                           asked->member_id);
    if (session == NULL)
        return epoch == OPENING_EPOCH ? KAFKA_SHARE_SESSION_LIMIT_REACHED
                                      : KAFKA_SHARE_SESSION_NOT_FOUND;
    if (epoch != CLOSING_EPOCH && epoch != session->next_epoch)
        return KAFKA_INVALID_SHARE_SESSION_EPOCH;
    session->next_epoch = session->next_epoch < INT32_MAX ? session->next_epoch + 1 : 1;
    return KAFKA_NONE;
}

static struct partition_set named_partitions(const struct share_fetch_request *asked)
{
    struct partition_set named = {0};
    VECTOR_FOR_EACH (topic, &asked->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            VECTOR_PUSH(&named,
                        (struct topic_partition){topic->topic_id, partition->partition_index});
    partition_set_sort(&named);
    return named;
}

static bool update_session(const struct exchange *exchange, struct share_session *session,
                           const struct partition_set *named)
{
    AUTO(partition_set_free) struct partition_set forgotten = {0};
    VECTOR_FOR_EACH (topic, &exchange->asked->forgotten_topics_data)
        partition_set_append(&forgotten, topic->topic_id, &topic->partitions, NULL);
    partition_set_sort(&forgotten);
    return (named->count == 0 && forgotten.count == 0) ||
           share_session_update(exchange->request, session, named, &forgotten);
}

static void make_items(struct exchange *exchange, const struct partition_set *all,
                       const struct partition_set *fetched, const struct partition_set *added)
{
    struct request *request = exchange->request;
    struct share_call *call = &exchange->call;
    call->items = ARENA_ARRAY(&request->arena, struct share_item, all->count);
    exchange->origins = ARENA_ARRAY(&request->arena, struct origin, all->count);
    const struct topic *topic = NULL;
    enum kafka_error refusal = KAFKA_NONE;
    VECTOR_FOR_EACH (id, all) {
        if (id == all->items || !uuid_equal(id->topic, id[-1].topic)) {
            const struct topic_reference reference = {.id = id->topic};
            topic = topic_reference_find(request->image, reference);
            refusal = topic_reference_authorize(request, ACL_READ, reference, topic);
        }
        exchange->origins[call->count].id = *id;
        call->items[call->count++] = (struct share_item){
            partition_address_unless(refusal, topic, id->index, -1),
            partition_set_find(fetched, *id) != NULL, partition_set_find(added, *id) != NULL};
    }
}

static bool renews(struct acknowledgements acknowledgements)
{
    VECTOR_FOR_EACH (each, &acknowledgements)
        if (memchr(each->types.data, ACKNOWLEDGE_RENEW, each->types.size) != NULL)
            return true;
    return false;
}

static void add_acknowledgements(struct exchange *exchange, size_t number,
                                 const struct share_fetch_request_partition *partition)
{
    struct share_item *item = &exchange->call.items[number];
    struct origin *origin = &exchange->origins[number];
    struct acknowledgements given = {ARENA_ARRAY(&exchange->request->arena, struct acknowledgement,
                                                 partition->acknowledgement_batches.count)};
    VECTOR_FOR_EACH (batch, &partition->acknowledgement_batches)
        given.items[given.count++] = (struct acknowledgement){
            batch->first_offset, batch->last_offset,
            slice_make(batch->acknowledge_types.items, batch->acknowledge_types.count)};
    origin->fault = origin->is_acknowledged
                        ? "The request acknowledges the partition twice."
                        : acknowledgements_fault(given, exchange->asked->is_renew_ack);
    origin->is_acknowledged = exchange->acknowledges = true;
    item->acknowledgement_error = origin->fault != NULL ? KAFKA_INVALID_REQUEST : KAFKA_NONE;
    if (origin->fault == NULL && !exchange->call.terms.may_renew && renews(given)) {
        origin->fault = "The group's share.renew.acknowledge.enable is false.";
        item->acknowledgement_error = KAFKA_INVALID_RECORD_STATE;
    }
    item->acknowledgements = origin->fault == NULL ? given : (struct acknowledgements){0};
}

/* A member must be heard again before its locks end. */
static int64_t longest_throttle(const struct exchange *exchange)
{
    return exchange->call.terms.lock_duration_ms * MILLISECOND / 2;
}

/* One that owes a longer wait than it was given gets no more until it has waited. */
static bool wants_records(const struct exchange *exchange)
{
    const struct share_fetch_request *asked = exchange->asked;
    return asked->max_records > 0 && asked->max_bytes > 0 &&
           asked->share_session_epoch != CLOSING_EPOCH &&
           request_charge(exchange->request, QUOTA_FETCH, 0) <= longest_throttle(exchange);
}

/* Gives no error, and no items, when the connection is rejected. */
static enum kafka_error gather_items(struct exchange *exchange, struct share_session *session)
{
    const struct share_fetch_request *asked = exchange->asked;
    const struct partition_set none = {0};
    AUTO(partition_set_free) struct partition_set named = named_partitions(asked);
    AUTO(partition_set_free)
    struct partition_set added = partition_set_without(&named, &session->partitions);
    if (is_fetch(exchange->request) && asked->share_session_epoch != CLOSING_EPOCH &&
        !update_session(exchange, session, &named))
        return KAFKA_SHARE_SESSION_LIMIT_REACHED;
    const struct partition_set *fetched = exchange->wants_records ? &session->partitions : &none;
    AUTO(partition_set_free) struct partition_set all = partition_set_sum(fetched, &named);
    partition_set_drop_repeats(&all);
    if (!request_may_use(exchange->request,
                         all.count * (sizeof(struct share_item) + sizeof(struct origin) +
                                      sizeof(struct share_fetch_response_partition) +
                                      sizeof(struct share_acknowledge_response_partition))))
        return KAFKA_NONE;
    make_items(exchange, &all, fetched, &added);
    VECTOR_FOR_EACH (topic, &asked->topics) {
        VECTOR_FOR_EACH (partition, &topic->partitions) {
            const struct topic_partition id = {topic->topic_id, partition->partition_index};
            if (partition->acknowledgement_batches.count > 0)
                add_acknowledgements(exchange, (size_t)(partition_set_find(&all, id) - all.items),
                                     partition);
        }
    }
    return KAFKA_NONE;
}

static void describe_item(struct exchange *exchange, const struct share_item *item,
                          const struct origin *origin, struct share_fetch_response_partition *told)
{
    struct request *request = exchange->request;
    struct partition_address address = item->address;
    told->partition_index = origin->id.index;
    told->error_code = (int16_t)(item->fetches || !is_fetch(request) ? address.error : KAFKA_NONE);
    told->acknowledge_error_code = (int16_t)item->acknowledgement_error;
    told->acknowledge_error_message = slice_from_string(origin->fault);
    if (item->acknowledgement_error == KAFKA_NOT_LEADER_OR_FOLLOWER)
        address.error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (address.error == KAFKA_NOT_LEADER_OR_FOLLOWER) {
        const struct leader leader = redirect(request, &address, &exchange->redirects);
        told->current_leader =
            (struct share_fetch_response_current_leader){leader.node, leader.epoch};
    }
    told->records.chain = &item->batches;
    struct share_fetch_response_acquired *acquired =
        PROTOCOL_ARRAY(&request->arena, &told->acquired_records, item->deliveries.count);
    VECTOR_FOR_EACH (delivery, &item->deliveries)
        *acquired++ = (struct share_fetch_response_acquired){
            delivery->first_offset, delivery->last_offset, delivery->count};
}

static bool is_news(const struct exchange *exchange, size_t number)
{
    const struct share_item *item = &exchange->call.items[number];
    if (!is_fetch(exchange->request))
        return exchange->acknowledges || item->address.error != KAFKA_NONE;
    return exchange->origins[number].is_acknowledged || item->deliveries.count > 0 ||
           (item->fetches && item->address.error != KAFKA_NONE);
}

static void describe_items(struct exchange *exchange, struct share_fetch_response *response)
{
    struct arena *arena = &exchange->request->arena;
    const size_t count = exchange->call.count;
    struct share_fetch_response_partition *told =
        protocol_new(arena, PROTOCOL_TYPE(&share_fetch_response_partition_defaults), count);
    PROTOCOL_ARRAY(arena, &response->responses, count);
    response->responses.count = 0;
    for (size_t number = 0; number < count; number++) {
        const struct origin *origin = &exchange->origins[number];
        if (!is_news(exchange, number))
            continue;
        if (response->responses.count == 0 ||
            !uuid_equal(VECTOR_LAST(&response->responses).topic_id, origin->id.topic))
            response->responses.items[response->responses.count++] =
                (struct share_fetch_response_topic){origin->id.topic, {told}};
        VECTOR_LAST(&response->responses).partitions.count++;
        describe_item(exchange, &exchange->call.items[number], origin, told++);
    }
}

static void answer_acknowledge(struct exchange *exchange, const struct share_fetch_response *full)
{
    struct request *request = exchange->request;
    struct share_acknowledge_response *response = request->response;
    response->error_code = full->error_code;
    response->error_message = full->error_message;
    response->acquisition_lock_timeout_ms = full->acquisition_lock_timeout_ms;
    struct share_acknowledge_response_topic *copy =
        PROTOCOL_ARRAY(&request->arena, &response->responses, full->responses.count);
    VECTOR_FOR_EACH (topic, &full->responses) {
        copy->topic_id = topic->topic_id;
        struct share_acknowledge_response_partition *told =
            PROTOCOL_ARRAY(&request->arena, &copy++->partitions, topic->partitions.count);
        VECTOR_FOR_EACH (each, &topic->partitions)
            *told++ = (struct share_acknowledge_response_partition){
                each->partition_index,
                each->acknowledge_error_code ?: each->error_code,
                each->acknowledge_error_message,
                {each->current_leader.leader_id, each->current_leader.leader_epoch}};
    }
    LIST_REDIRECTS(request, &exchange->redirects, &response->node_endpoints);
}

static void answer(struct exchange *exchange, enum kafka_error error)
{
    struct request *request = exchange->request;
    struct share_fetch_response response = share_fetch_response_defaults;
    response.error_code = (int16_t)error;
    response.error_message = exchange->error_message;
    if (error == KAFKA_NONE) {
        response.acquisition_lock_timeout_ms = exchange->call.terms.lock_duration_ms;
        describe_items(exchange, &response);
    }
    size_t size = 0;
    VECTOR_FOR_EACH (item, &exchange->call)
        size += item->batches.size;
    if (is_fetch(request)) {
        LIST_REDIRECTS(request, &exchange->redirects, &response.node_endpoints);
        const int64_t delay = request_charge(request, QUOTA_FETCH, (double)size);
        response.throttle_time_ms =
            request_delay(request, QUOTA_FETCH, MIN(delay, longest_throttle(exchange)));
        *(struct share_fetch_response *)request->response = response;
    } else {
        answer_acknowledge(exchange, &response);
    }
    request_finish(request);
    VECTOR_FOR_EACH (item, &exchange->call)
        share_item_free(item);
}

/* A client chooses how long it waits, and must not get what came after its right was revoked. */
static void review(struct share_call *call)
{
    struct request *request = CONTAINER_OF(call, struct exchange, call)->request;
    if (request->image == request->services->cluster->image)
        return;
    login_follow_image(request->connection);
    const bool has_group = request_holds(request, ACL_READ, RESOURCE_GROUP, call->group);
    VECTOR_FOR_EACH (item, call)
        if (item->address.error == KAFKA_NONE &&
            !(has_group &&
              request_holds(request, ACL_READ, RESOURCE_TOPIC, item->address.topic->name)))
            item->address.error = KAFKA_TOPIC_AUTHORIZATION_FAILED;
}

static void on_done(struct share_call *call)
{
    struct exchange *exchange = CONTAINER_OF(call, struct exchange, call);
    if (exchange->asked->share_session_epoch == CLOSING_EPOCH)
        shares_release(exchange->request->services->shares, call->group, call->claim.holder);
    answer(exchange, KAFKA_NONE);
}

static void abandon(struct request *request)
{
    share_call_abandon(request->state);
}

static struct share_call call_of(struct request *request, const struct share_fetch_request *asked)
{
    const int64_t max_size = config_integer(request->image->config, PROPERTY_FETCH_MAX_BYTES);
    return (struct share_call){
        .arena = &request->arena,
        .group = asked->group_id,
        .terms = share_terms_of(request->image, asked->group_id),
        .claim = {.wanted_count = asked->max_records,
                  .is_strict = asked->share_acquire_mode == ACQUIRE_WITHIN_LIMIT,
                  .range_size = asked->batch_size},
        .max_size = (size_t)CLAMP(asked->max_bytes, 0, max_size),
        .max_wait = asked->max_wait_ms * MILLISECOND,
        .pool = &request->connection->server->pool,
        .review = review,
        .done = on_done,
    };
}

static void start(struct request *request, const struct share_fetch_request *asked)
{
    struct exchange *exchange = ARENA_NEW(&request->arena, struct exchange);
    *exchange = (struct exchange){call_of(request, asked), request, asked};
    struct share_session *session = NULL;
    const enum kafka_error refusal = find_session(exchange, &session);
    if (refusal != KAFKA_NONE) {
        answer(exchange, refusal);
        return;
    }
    exchange->call.claim.holder = session->holder;
    exchange->wants_records = wants_records(exchange);
    exchange->call.first = session->turn;
    session->turn += exchange->wants_records;
    const enum kafka_error error = gather_items(exchange, session);
    if (error != KAFKA_NONE || asked->share_session_epoch == CLOSING_EPOCH)
        share_session_free(request, session);
    if (error != KAFKA_NONE) {
        shares_release(request->services->shares, asked->group_id, exchange->call.claim.holder);
        answer(exchange, error);
        return;
    }
    request->state = &exchange->call;
    request->abandon = abandon;
    request->reserved_size = &exchange->call.reserved_size;
    shares_call(request->services->shares, &exchange->call);
}

void start_share_fetch(struct request *request)
{
    start(request, request->body);
}

static void copy_partition(struct arena *arena,
                           const struct share_acknowledge_request_partition *from,
                           struct share_fetch_request_partition *to)
{
    to->partition_index = from->partition_index;
    struct share_fetch_request_batch *copy =
        PROTOCOL_ARRAY(arena, &to->acknowledgement_batches, from->acknowledgement_batches.count);
    VECTOR_FOR_EACH (batch, &from->acknowledgement_batches)
        *copy++ = (struct share_fetch_request_batch){batch->first_offset, batch->last_offset,
                                                     batch->acknowledge_types};
}

void start_share_acknowledge(struct request *request)
{
    const struct share_acknowledge_request *body = request->body;
    if (!request_may_use(request, 2 * request->arena.used)) {
        request_finish(request);
        return;
    }
    struct share_fetch_request *asked = ARENA_NEW(&request->arena, struct share_fetch_request);
    *asked =
        (struct share_fetch_request){body->group_id, body->member_id, body->share_session_epoch,
                                     .is_renew_ack = body->is_renew_ack};
    struct share_fetch_request_topic *copy =
        PROTOCOL_ARRAY(&request->arena, &asked->topics, body->topics.count);
    VECTOR_FOR_EACH (topic, &body->topics) {
        copy->topic_id = topic->topic_id;
        struct share_fetch_request_partition *to =
            PROTOCOL_ARRAY(&request->arena, &copy++->partitions, topic->partitions.count);
        VECTOR_FOR_EACH (from, &topic->partitions)
            copy_partition(&request->arena, from, to++);
    }
    start(request, asked);
}
