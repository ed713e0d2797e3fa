/* A call goes round in three steps. The survey goes to all its shards at once, applies the
 * acknowledgements, and stays until a partition has records or it is recalled. Acquiring hops from
 * shard to shard with one claim. Settling waits on all of them for the coordinator. */
#include "src/reactor/probe.h"
#include "src/shares/internal.h"

/* Covers a first batch that exceeds the limit, at the usual max.message.bytes. */
#define RESERVATION_MIN_SIZE MIB
#define MEMORY_RETRY_DELAY (10 * MILLISECOND)

static void decide(struct share_call *call);

void share_item_free(struct share_item *item)
{
    chain_free(&item->batches);
    VECTOR_FREE(&item->deliveries);
}

static void send_back(struct share_part *part, struct message *message,
                      void (*receive)(struct shard *, struct message *))
{
    message->receive = receive;
    shard_send(part->shares->shard, part->call->shares->shard->index, message);
}

static void send_out(struct share_part *part, struct message *message,
                     void (*receive)(struct shard *, struct message *))
{
    message->receive = receive;
    part->call->messages_away++;
    shard_send(part->call->shares->shard, part->shares->shard->index, message);
}

static void receive_recall(struct shard *shard, struct message *message);

static void recall_parts(struct share_call *call)
{
    for (uint32_t index = 0; call->is_surveying && index < call->shares->shard->count; index++) {
        struct share_part *part = &call->parts[index];
        if (part->is_away && part->may_park)
            send_out(part, &part->recall, receive_recall);
    }
    call->is_surveying = false;
}

static void receive_recall_back(struct shard *shard, struct message *message)
{
    (void)shard;
    struct share_call *call = CONTAINER_OF(message, struct share_part, recall)->call;
    if (--call->messages_away == 0)
        decide(call);
}

static void receive_survey_back(struct shard *shard, struct message *message)
{
    (void)shard;
    struct share_part *part = CONTAINER_OF(message, struct share_part, message);
    part->is_away = false;
    recall_parts(part->call);
    if (--part->call->messages_away == 0)
        decide(part->call);
}

static void return_survey(struct share_part *part)
{
    for (struct share_item *item = part->first; item != NULL; item = item->next)
        link_remove(&item->waiting);
    part->is_parked = false;
    send_back(part, &part->message, receive_survey_back);
}

static void receive_recall(struct shard *shard, struct message *message)
{
    (void)shard;
    struct share_part *part = CONTAINER_OF(message, struct share_part, recall);
    if (part->is_parked)
        return_survey(part);
    send_back(part, message, receive_recall_back);
}

static bool has_records(struct share_item *item, struct queue *queue)
{
    item->is_ready =
        queue->is_loaded && queue_next(queue, &item->part->call->terms, 0) != INT64_MAX;
    return item->is_ready;
}

void item_wake(struct share_item *item, struct queue *queue, enum kafka_error error)
{
    if (!item->part->is_parked) {
        settling_review(item);
    } else if (queue != NULL && !has_records(item, queue)) {
        queue_wait(queue, item);
    } else {
        item->address.error = error;
        return_survey(item->part);
    }
}

static enum kafka_error acknowledge(struct share_item *item)
{
    const struct share_call *call = item->part->call;
    struct queue *queue = queue_find(item);
    if (queue == NULL || !queue->is_loaded)
        return KAFKA_INVALID_RECORD_STATE;
    const struct window_rules rules = queue_rules(queue, &call->terms);
    const int64_t lock_end = queue->shares->shard->now + call->terms.lock_duration_ms * MILLISECOND;
    if (!window_acknowledge(&queue->window, &rules, call->claim.holder, item->acknowledgements,
                            lock_end))
        return KAFKA_INVALID_RECORD_STATE;
    item->acknowledged = queue_changed(queue);
    queue_expire_by(queue, lock_end);
    queue_wake(queue);
    return KAFKA_NONE;
}

static void survey_item(struct share_item *item)
{
    struct share_part *part = item->part;
    struct partition *partition = cluster_partition(
        part->shares->cluster, item->address.topic->assignments[item->address.index]->group);
    const enum kafka_error error = item->address.error ?: partition_check_leader(partition, -1);
    if (!item->has_acknowledged && item->acknowledgements.count > 0)
        item->acknowledgement_error = error ?: acknowledge(item);
    item->has_acknowledged = true;
    item->is_ready = false;
    item->address.error = error;
    part->has_news |= error != KAFKA_NONE && item->fetches;
    if (error != KAFKA_NONE)
        return;
    struct queue *queue = item->fetches ? queue_open(item, partition) : queue_find(item);
    if (queue == NULL)
        return;
    /* Where records follow, one store serves them and the acknowledgements. */
    if (item->fetches && has_records(item, queue)) {
        part->has_news = true;
        return;
    }
    if (item->fetches && queue->is_loaded)
        queue_doubt(queue, item->is_new);
    item->is_new = false;
    queue_flush(queue);
    if (item->fetches)
        queue_wait(queue, item);
}

static void receive_survey(struct shard *shard, struct message *message)
{
    (void)shard;
    struct share_part *part = CONTAINER_OF(message, struct share_part, message);
    part->has_news = false;
    for (struct share_item *item = part->first; item != NULL; item = item->next)
        survey_item(item);
    part->is_parked = part->may_park && !part->has_news;
    if (!part->is_parked)
        return_survey(part);
}

static void survey(struct share_call *call)
{
    call->is_surveying = true;
    for (uint32_t index = 0; index < call->shares->shard->count; index++) {
        struct share_part *part = &call->parts[index];
        if (part->shares == NULL)
            continue;
        part->is_away = true;
        part->may_park = !call->is_due;
        send_out(part, &part->message, receive_survey);
    }
}

static void reserve(struct share_call *call, size_t size)
{
    call->pool->used = call->pool->used - call->reserved_size + size;
    call->reserved_size = size;
}

static bool should_end(const struct share_call *call)
{
    VECTOR_FOR_EACH (item, call)
        if (item->deliveries.count > 0 || (item->fetches && item->address.error != KAFKA_NONE))
            return true;
    return call->is_due;
}

static void conclude(struct share_call *call)
{
    struct shard *shard = call->shares->shard;
    reserve(call, 0);
    call->size = 0;
    call->claim.taken_count = 0;
    call->claim.is_closed = false;
    if (!should_end(call)) {
        PROBE(shard, true, "share fetch went on after its records were withdrawn");
        survey(call);
        return;
    }
    timer_cancel(shard, &call->deadline);
    /* What was acquired is good. The next fetch meets the error again. */
    VECTOR_FOR_EACH (item, call)
        if (item->deliveries.count > 0)
            item->address.error = KAFKA_NONE;
    call->done(call);
}

static void receive_settled(struct shard *shard, struct message *message)
{
    (void)shard;
    struct share_call *call = CONTAINER_OF(message, struct share_part, message)->call;
    if (--call->messages_away == 0)
        conclude(call);
}

void part_return_settled(struct share_part *part)
{
    send_back(part, &part->message, receive_settled);
}

static void settle(struct share_call *call)
{
    for (uint32_t index = 0; index < call->shares->shard->count; index++) {
        struct share_part *part = &call->parts[index];
        bool has_promises = false;
        for (const struct share_item *item = part->first; item != NULL; item = item->next)
            has_promises |= item->acknowledged.sequence > 0 || item->acquired.sequence > 0;
        if (has_promises)
            send_out(part, &part->message, settling_receive);
    }
    if (call->messages_away == 0)
        conclude(call);
}

static void go_on(struct share_call *call)
{
    if (should_end(call))
        settle(call);
    else
        survey(call);
}

static void receive_acquired(struct shard *shard, struct message *message)
{
    (void)shard;
    struct share_call *call = CONTAINER_OF(message, struct share_part, message)->call;
    call->messages_away--;
    reserve(call, call->size);
    go_on(call);
}

void part_return_acquired(struct share_part *part)
{
    send_back(part, &part->message, receive_acquired);
}

/* NULL when no item has records. */
static struct share_part *mark_ready_parts(struct share_call *call)
{
    struct share_part *first = NULL;
    for (size_t number = 0; number < call->count; number++) {
        struct share_item *item = &call->items[(call->first + number) % call->count];
        item->is_ready &= item->address.error == KAFKA_NONE && !call->is_abandoned;
        item->cursor = 0;
        if (!item->is_ready)
            continue;
        item->part->is_ready = true;
        first = first ?: item->part;
    }
    return first;
}

/* As a plain fetch, it takes a quarter of what is free at most. */
static void decide(struct share_call *call)
{
    struct shard *shard = call->shares->shard;
    const struct memory_pool *pool = call->pool;
    const size_t free_size = pool->limit - MIN(pool->used, pool->limit);
    call->is_surveying = false;
    call->review(call);
    struct share_part *first = mark_ready_parts(call);
    if (first != NULL && free_size >= RESERVATION_MIN_SIZE + pool->limit / 8) {
        call->allowance = MIN(call->max_size, MAX(free_size / 4, RESERVATION_MIN_SIZE));
        reserve(call, MAX(call->allowance, RESERVATION_MIN_SIZE));
        send_out(first, &first->message, acquiring_receive);
    } else if (first != NULL && !should_end(call)) {
        timer_set(shard, &call->retry, shard->now + MEMORY_RETRY_DELAY);
    } else {
        go_on(call);
    }
}

static void on_retry(struct timer *timer)
{
    decide(CONTAINER_OF(timer, struct share_call, retry));
}

static void hurry(struct share_call *call)
{
    call->is_due = true;
    recall_parts(call);
}

void share_call_abandon(struct share_call *call)
{
    call->is_abandoned = true;
    hurry(call);
}

static void on_deadline(struct timer *timer)
{
    hurry(CONTAINER_OF(timer, struct share_call, deadline));
}

static void add_to_part(struct share_call *call, struct share_item *item)
{
    const uint32_t home = cluster_shard_of(call->shares->cluster,
                                           item->address.topic->assignments[item->address.index]);
    struct share_part *part = item->part = &call->parts[home];
    part->call = call;
    part->shares = call->shares->shards[home];
    *(part->last != NULL ? &part->last->next : &part->first) = item;
    part->last = item;
}

void shares_call(struct shares *shares, struct share_call *call)
{
    struct shard *shard = shares->shard;
    call->shares = shares;
    call->parts = ARENA_ARRAY(call->arena, struct share_part, shard->count);
    call->deadline.fire = on_deadline;
    call->retry.fire = on_retry;
    bool fetches = false;
    for (size_t number = 0; number < call->count; number++) {
        struct share_item *item = &call->items[(call->first + number) % call->count];
        fetches |= item->fetches;
        if (item->address.error == KAFKA_NONE)
            add_to_part(call, item);
        else if (item->acknowledgements.count > 0)
            item->acknowledgement_error = item->address.error;
    }
    call->is_due = !fetches || call->max_wait <= 0 || should_end(call);
    if (!call->is_due)
        timer_set(shard, &call->deadline, shard->now + call->max_wait);
    survey(call);
    if (call->messages_away == 0)
        timer_set(shard, &call->retry, 0);
}
