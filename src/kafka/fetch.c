/* Fetch: from the request or its session to the partitions, and back. */
#include "src/kafka/internal.h"
#include "src/kafka/leaders.h"
#include "src/kafka/readers.h"
#include "src/reactor/probe.h"

enum {
    STORAGE_ERROR_VERSION = 6,
    ZSTD_VERSION = 10,
    REFERRAL_VERSION = 11,
    TOPIC_ID_VERSION = 13,
    NEW_SESSION_EPOCH = 0,
    NO_SESSION_EPOCH = -1,
    READ_COMMITTED = 1,
};

/* What the reply needs to know about each of the fetch's items. */
struct origin {
    struct topic_reference topic;
    struct session_entry *entry; /* valid only while the session's use is the call's */
    int32_t last_epoch;
    enum kafka_error refusal; /* of its whole topic */
    int32_t nearby_replica;   /* for an item that is referred */
    bool has_diverged;
    struct epoch_end divergence;
};

/* Whether a client's log is a prefix of the leader's. */
struct epoch_check {
    struct partition_address address;
    struct fetch_item *item;
    struct origin *origin;
};

struct fetch_call {
    struct fetch fetch;
    struct request *request;
    struct origin *origins;
    int32_t session_id;
    uint64_t session_use;
    bool is_incremental;
    size_t check_count; /* items that come with their last epoch */
    struct redirects redirects;
    struct int32_array readers;
};

static struct fetch_sessions *sessions_of(const struct request *request)
{
    return &request->connection->server->sessions;
}

static struct topic_reference reference_to(const struct request *request, struct slice name,
                                           struct uuid id)
{
    return (struct topic_reference){request->version < TOPIC_ID_VERSION ? name : SLICE_NULL, id};
}

static struct fetch_wish wish_of(const struct request *request,
                                 const struct fetch_request_topic *topic,
                                 const struct fetch_request_partition *partition)
{
    return (struct fetch_wish){reference_to(request, topic->topic, topic->topic_id),
                               partition->partition,
                               partition->current_leader_epoch,
                               partition->fetch_offset,
                               partition->partition_max_bytes,
                               partition->last_fetched_epoch};
}

static bool update_session(const struct request *request, struct fetch_session *session)
{
    const struct fetch_request *body = request->body;
    VECTOR_FOR_EACH (topic, &body->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            if (!fetch_session_put(sessions_of(request), session,
                                   wish_of(request, topic, partition)))
                return false;
    VECTOR_FOR_EACH (topic, &body->forgotten_topics_data)
        VECTOR_FOR_EACH (index, &topic->partitions)
            fetch_session_forget(sessions_of(request), session,
                                 reference_to(request, topic->topic, topic->topic_id), *index);
    return true;
}

/* A full fetch goes on without a session when there is no room for one. */
static struct fetch_session *open_session(const struct request *request)
{
    const struct fetch_request *body = request->body;
    const size_t count = COUNT_PARTITIONS(&body->topics, partitions);
    const int64_t idle_ms =
        config_integer(request->image->config, PROPERTY_FETCH_SESSION_EVICTION_TIMEOUT_MS);
    struct fetch_session *session =
        count > 0 ? fetch_session_open(sessions_of(request), count, idle_ms * MILLISECOND) : NULL;
    if (session == NULL)
        return NULL;
    session->uses_ids = request->version >= TOPIC_ID_VERSION;
    if (update_session(request, session))
        return session;
    fetch_session_close(sessions_of(request), session);
    return NULL;
}

static enum kafka_error find_session(const struct request *request, struct fetch_session **session)
{
    const struct fetch_request *body = request->body;
    struct fetch_sessions *sessions = sessions_of(request);
    *session = fetch_sessions_find(sessions, body->session_id);
    if (body->session_epoch == NEW_SESSION_EPOCH || body->session_epoch == NO_SESSION_EPOCH) {
        fetch_session_close(sessions, *session);
        *session = body->session_epoch == NEW_SESSION_EPOCH ? open_session(request) : NULL;
        return KAFKA_NONE;
    }
    if (*session == NULL)
        return KAFKA_FETCH_SESSION_ID_NOT_FOUND;
    if ((*session)->next_epoch != body->session_epoch)
        return KAFKA_INVALID_FETCH_SESSION_EPOCH;
    if ((*session)->uses_ids != (request->version >= TOPIC_ID_VERSION))
        return KAFKA_FETCH_SESSION_TOPIC_ID_ERROR;
    fetch_session_use(sessions, *session);
    if (update_session(request, *session) && !FAULT_SITE(sessions->shard, "fetch session lost"))
        return KAFKA_NONE;
    fetch_session_close(sessions, *session);
    return KAFKA_FETCH_SESSION_ID_NOT_FOUND;
}

static bool same_topic(struct topic_reference a, struct topic_reference b)
{
    return slice_equal(a.name, b.name) && uuid_equal(a.id, b.id);
}

/* What lies below the local start is compacted without regard to aborts, and a follower that
 * catches up gets those batches before it hears of that start. */
static bool is_for_leader_alone(const struct image *image, const struct topic *topic)
{
    return topic->has_archive &&
           (topic_integer(image, topic, TOPIC_CLEANUP_POLICY) & CLEANUP_COMPACT);
}

/* Only a leader can check a client's last epoch. */
static void choose_replica(const struct request *request, struct fetch_item *item,
                           struct origin *origin)
{
    const struct cluster *cluster = request->services->cluster;
    const struct slice rack = ((const struct fetch_request *)request->body)->rack_id;
    if (rack.size == 0 || item->address.error != KAFKA_NONE || origin->last_epoch >= 0 ||
        !config_boolean(request->image->config, PROPERTY_ENABLE_RACK_AWARENESS) ||
        is_for_leader_alone(request->image, item->address.topic))
        return;
    const struct assignment *assignment = item->address.topic->assignments[item->address.index];
    origin->nearby_replica = nearby_replica(request, assignment, rack);
    item->may_use_follower = origin->nearby_replica == cluster->node_id;
    item->is_referred = origin->nearby_replica >= 0 && !item->may_use_follower;
}

static void consider_readers(const struct fetch_call *call, struct fetch_item *item,
                             const struct origin *origin)
{
    const struct request *request = call->request;
    if (item->address.error != KAFKA_NONE || origin->last_epoch >= 0 ||
        request->version < REFERRAL_VERSION || request->connection->is_of_standby ||
        !topic_uses_readers(request->image, item->address.topic))
        return;
    item->is_history = cluster_is_reader(request->services->cluster);
    item->may_use_reader = call->readers.count > 0;
}

static void add_item(struct fetch_call *call, struct fetch_wish wish, struct session_entry *entry)
{
    const size_t number = call->fetch.count++;
    const struct topic *topic = NULL;
    enum kafka_error refusal = KAFKA_NONE;
    if (number > 0 && same_topic(wish.topic, call->origins[number - 1].topic)) {
        wish.topic = call->origins[number - 1].topic;
        topic = call->fetch.items[number - 1].address.topic;
        refusal = call->origins[number - 1].refusal;
    } else {
        /* The session may close while the fetch waits. */
        wish.topic.name = arena_copy(&call->request->arena, wish.topic.name);
        topic = topic_reference_find(call->request->image, wish.topic);
        refusal = topic_reference_authorize(call->request, ACL_READ, wish.topic, topic);
    }
    call->origins[number] = (struct origin){wish.topic, entry, wish.last_epoch, refusal};
    call->check_count += wish.last_epoch >= 0;
    call->fetch.items[number] =
        fetch_item_make(partition_address_unless(refusal, topic, wish.index, wish.leader_epoch),
                        wish.offset, (size_t)MAX(wish.max_size, 0));
    consider_readers(call, &call->fetch.items[number], &call->origins[number]);
    if (!call->fetch.items[number].is_history)
        choose_replica(call->request, &call->fetch.items[number], &call->origins[number]);
}

static bool gather_items(struct fetch_call *call, const struct fetch_session *session)
{
    struct request *request = call->request;
    const struct fetch_request *body = request->body;
    const size_t count =
        session != NULL ? session->entries.count : COUNT_PARTITIONS(&body->topics, partitions);
    if (!request_may_use(request, count * (sizeof(struct fetch_item) + sizeof(struct origin) +
                                           sizeof(struct fetch_response_partition))))
        return false;
    call->fetch.items = ARENA_ARRAY(&request->arena, struct fetch_item, count);
    call->readers = readers_available(request);
    call->origins = ARENA_ARRAY(&request->arena, struct origin, count);
    if (session != NULL) {
        LIST_FOR_EACH (entry, &session->entries, struct session_entry, link)
            add_item(call, entry->wish, entry);
        return true;
    }
    VECTOR_FOR_EACH (topic, &body->topics)
        VECTOR_FOR_EACH (partition, &topic->partitions)
            add_item(call, wish_of(request, topic, partition), NULL);
    return true;
}

/* Notes what the client is about to learn, and says whether it has anything to learn. */
static bool note_in_session(struct fetch_session *session, struct session_entry *entry,
                            const struct fetch_item *item)
{
    const bool failed = item->address.error != KAFKA_NONE;
    const bool is_news = failed || item->is_referred || item->batches.size > 0 ||
                         item->high_watermark != entry->high_watermark ||
                         item->stable_offset != entry->stable_offset ||
                         item->start_offset != entry->start_offset;
    entry->high_watermark = failed ? -1 : item->high_watermark;
    entry->stable_offset = item->stable_offset;
    entry->start_offset = item->start_offset;
    /* So that a size limit starves no partition. */
    if (item->batches.size > 0)
        list_move_to_end(&session->entries, &entry->link);
    return is_news;
}

static void list_aborted(struct request *request, const struct fetch_item *item,
                         struct fetch_response_partition *partition)
{
    __typeof__(partition->aborted_transactions.items) listed =
        PROTOCOL_ARRAY(&request->arena, &partition->aborted_transactions, item->aborted.count);
    VECTOR_FOR_EACH (aborted, &item->aborted) {
        listed->producer_id = aborted->producer_id;
        listed++->first_offset = aborted->first_offset;
    }
}

static int32_t referral_of(const struct fetch_call *call, const struct fetch_item *item,
                           const struct origin *origin)
{
    const struct request *request = call->request;
    if (item->is_history)
        return cluster_leader_id(request->services->cluster,
                                 item->address.topic->assignments[item->address.index]);
    if (!item->is_for_reader)
        return origin->nearby_replica;
    return readers_choose(&request->connection->server->reader_turns, request, call->readers,
                          ((const struct fetch_request *)request->body)->rack_id);
}

static void describe_item(struct fetch_call *call, const struct fetch_item *item,
                          const struct origin *origin, struct fetch_response_partition *partition)
{
    struct request *request = call->request;
    const struct fetch_request *body = request->body;
    enum kafka_error error = item->address.error;
    if (error == KAFKA_KAFKA_STORAGE_ERROR && request->version < STORAGE_ERROR_VERSION)
        error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (origin->has_diverged) {
        error = KAFKA_NONE;
        partition->diverging_epoch = (struct fetch_response_diverging_epoch){
            origin->divergence.epoch, origin->divergence.offset};
    }
    const struct leader leader = redirect(request, &item->address, &call->redirects);
    partition->current_leader = (struct fetch_response_current_leader){leader.node, leader.epoch};
    partition->partition_index = item->address.index;
    partition->error_code = (int16_t)error;
    partition->high_watermark = item->high_watermark;
    partition->last_stable_offset = item->stable_offset;
    partition->log_start_offset = item->start_offset;
    if (item->is_referred && error == KAFKA_NONE) {
        partition->preferred_read_replica = referral_of(call, item, origin);
        if (partition->preferred_read_replica < 0)
            partition->error_code = KAFKA_NOT_LEADER_OR_FOLLOWER;
    }
    partition->aborted_transactions.is_null = body->isolation_level != READ_COMMITTED;
    if (item->aborted.count > 0)
        list_aborted(request, item, partition);
    partition->records.chain = &item->batches;
}

static void describe_items(struct fetch_call *call, struct fetch_session *session)
{
    struct request *request = call->request;
    struct fetch_response *response = request->response;
    struct fetch_response_partition *partition = protocol_new(
        &request->arena, PROTOCOL_TYPE(&fetch_response_partition_defaults), call->fetch.count);
    size_t topic_count = 0;
    for (size_t number = 0; number < call->fetch.count; number++)
        topic_count += number == 0 ||
                       !same_topic(call->origins[number].topic, call->origins[number - 1].topic);
    PROTOCOL_ARRAY(&request->arena, &response->responses, topic_count);
    response->responses.count = 0;
    const struct origin *previous = NULL;
    for (size_t number = 0; number < call->fetch.count; number++) {
        const struct fetch_item *item = &call->fetch.items[number];
        const struct origin *origin = &call->origins[number];
        if (session != NULL && !note_in_session(session, origin->entry, item) &&
            call->is_incremental)
            continue;
        if (previous == NULL || !same_topic(origin->topic, previous->topic)) {
            struct fetch_response_topic *topic =
                &response->responses.items[response->responses.count++];
            topic->topic = origin->topic.name;
            topic->topic_id = origin->topic.id;
            topic->partitions.items = partition;
        }
        previous = origin;
        VECTOR_LAST(&response->responses).partitions.count++;
        describe_item(call, item, origin, partition++);
    }
    LIST_REDIRECTS(request, &call->redirects, &response->node_endpoints);
}

/* A client chooses how long it waits, and must not get what came after its right was revoked. */
static void withhold_revoked(struct fetch_call *call)
{
    struct request *request = call->request;
    if (request->image == request->services->cluster->image)
        return;
    login_follow_image(request->connection);
    for (size_t number = 0; number < call->fetch.count && request_grants(request) != NULL;
         number++) {
        struct fetch_item *item = &call->fetch.items[number];
        if (item->address.topic == NULL ||
            request_holds(request, ACL_READ, RESOURCE_TOPIC, item->address.topic->name))
            continue;
        fetch_item_free(item);
        *item = fetch_item_make(partition_address_unless(KAFKA_TOPIC_AUTHORIZATION_FAILED, NULL,
                                                         item->address.index, -1),
                                item->offset, 0);
        call->origins[number].has_diverged = false;
    }
}

static void on_done(struct fetch *fetch)
{
    struct fetch_call *call = CONTAINER_OF(fetch, struct fetch_call, fetch);
    struct request *request = call->request;
    struct fetch_response *response = request->response;
    struct fetch_session *session = fetch_sessions_find(sessions_of(request), call->session_id);
    withhold_revoked(call);
    if (session != NULL && session->use != call->session_use)
        session = NULL;
    response->session_id = session != NULL ? session->id : 0;
    if (session == NULL && call->is_incremental)
        response->error_code = KAFKA_INVALID_FETCH_SESSION_EPOCH;
    else
        describe_items(call, session);
    if (session != NULL && list_is_empty(&session->entries)) {
        fetch_session_close(sessions_of(request), session);
        response->session_id = 0;
    }
    response->throttle_time_ms = request_throttle(request, QUOTA_FETCH, (double)fetch->size);
    request_finish(request);
    VECTOR_FOR_EACH (item, fetch)
        fetch_item_free(item);
}

static void abandon(struct request *request)
{
    struct fetch_call *call = request->state;
    fetch_hurry(&call->fetch);
}

static void start(struct request *request)
{
    struct fetch_call *call = request->state;
    request->abandon = abandon;
    request->reserved_size = &call->fetch.reserved_size;
    fetch_start(request->services->topics, &call->fetch);
}

/* An item that has diverged gets an error too, which keeps it from being read or waited for. */
static enum kafka_error check_epoch(struct fiber *fiber, struct partition *partition,
                                    void *argument)
{
    (void)fiber;
    const struct epoch_check *check = argument;
    struct fetch_item *item = check->item;
    struct origin *origin = check->origin;
    item->high_watermark = partition_high_watermark(partition);
    item->stable_offset = partition_stable_offset(partition);
    item->start_offset = partition_start_offset(partition);
    const struct epoch_end end = partition_epoch_end(partition, origin->last_epoch);
    if (end.offset < 0 || item->offset < item->start_offset)
        return KAFKA_OFFSET_OUT_OF_RANGE;
    origin->divergence = end;
    /* Epochs may be forgotten with their records, and an earlier one be remembered. */
    const bool lacks_epoch = end.epoch < origin->last_epoch && end.offset > item->start_offset;
    origin->has_diverged = lacks_epoch || end.offset < item->offset;
    return origin->has_diverged ? KAFKA_OFFSET_OUT_OF_RANGE : KAFKA_NONE;
}

/* Few clients give their last epoch, so only they pay for this extra round of the shards. */
static void check_epochs_and_start(struct fiber *fiber, struct request *request)
{
    struct fetch_call *call = request->state;
    if (!request_may_use(request, call->check_count * sizeof(struct epoch_check))) {
        request_finish(request);
        return;
    }
    struct epoch_check *checks =
        ARENA_ARRAY(&request->arena, struct epoch_check, call->check_count);
    size_t count = 0;
    for (size_t number = 0; number < call->fetch.count; number++) {
        struct fetch_item *item = &call->fetch.items[number];
        if (call->origins[number].last_epoch >= 0)
            checks[count++] = (struct epoch_check){item->address, item, &call->origins[number]};
    }
    topics_visit(fiber, request->services->topics, checks, count, sizeof *checks, check_epoch);
    for (size_t number = 0; number < count; number++)
        checks[number].item->address.error = checks[number].address.error;
    /* It could not be abandoned meanwhile. */
    const struct connection *connection = request->connection;
    if (connection->closing || connection->input_ended || connection->rejected)
        call->fetch.max_wait = 0;
    start(request);
}

void handle_fetch(struct request *request)
{
    const struct fetch_request *body = request->body;
    struct fetch_response *response = request->response;
    struct fetch_session *session = NULL;
    response->error_code = (int16_t)find_session(request, &session);
    struct fetch_call *call = request->state = ARENA_NEW(&request->arena, struct fetch_call);
    call->request = request;
    if (response->error_code != KAFKA_NONE || !gather_items(call, session)) {
        request_finish(request);
        return;
    }
    if (session != NULL) {
        call->session_id = session->id;
        call->session_use = session->use;
        call->is_incremental = body->session_epoch != NEW_SESSION_EPOCH;
    }
    const int64_t max_size = config_integer(request->image->config, PROPERTY_FETCH_MAX_BYTES);
    struct fetch *fetch = &call->fetch;
    fetch->arena = &request->arena;
    fetch->max_size = (size_t)CLAMP(body->max_bytes, 0, max_size);
    fetch->min_size = MIN((size_t)MAX(body->min_bytes, 0), MAX(fetch->max_size, 1));
    fetch->max_wait = body->max_wait_ms * MILLISECOND;
    fetch->refuse_zstd = request->version < ZSTD_VERSION;
    fetch->reads_committed = body->isolation_level == READ_COMMITTED;
    fetch->reads_flushed = request->connection->is_of_standby;
    fetch->pool = &request->connection->server->pool;
    fetch->done = on_done;
    if (call->check_count > 0)
        request_continue(request, check_epochs_and_start);
    else
        start(request);
}
