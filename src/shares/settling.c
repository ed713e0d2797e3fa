/* Holds a call's answers back until the coordinator has committed what they rest on. Locks run from
 * then on, and records that are withdrawn count as never delivered. */
#include "src/reactor/probe.h"
#include "src/shares/internal.h"

#define PATIENCE (5 * SECOND)

/* Gives the queue that it must wait for, or NULL. */
static struct queue *settle_acknowledgements(struct share_item *item, bool may_wait)
{
    if (item->acknowledged.sequence == 0)
        return NULL;
    struct queue *queue = queue_find_promised(item, item->acknowledged);
    const bool is_pending = queue != NULL && queue->durable_sequence < item->acknowledged.sequence;
    if (is_pending && may_wait)
        return queue;
    PROBE(item->part->shares->shard, queue == NULL, "acknowledgement outlived its window");
    if (queue == NULL || is_pending)
        item->acknowledgement_error =
            is_pending ? KAFKA_REQUEST_TIMED_OUT : KAFKA_NOT_LEADER_OR_FOLLOWER;
    item->acknowledged.sequence = 0;
    return NULL;
}

static struct queue *settle_deliveries(struct share_item *item, bool may_wait)
{
    const struct share_call *call = item->part->call;
    if (item->acquired.sequence == 0)
        return NULL;
    struct queue *queue = queue_find_promised(item, item->acquired);
    const bool is_pending = queue != NULL && queue->durable_sequence < item->acquired.sequence;
    if (is_pending && may_wait)
        return queue;
    item->acquired.sequence = 0;
    PROBE(item->part->shares->shard, is_pending, "acquired records taken back");
    if (queue == NULL) {
        share_item_free(item);
    } else if (is_pending) {
        window_take_back(&queue->window, call->claim.holder, &item->deliveries);
        share_item_free(item);
        queue_wake(queue);
    } else {
        const struct window_rules rules = queue_rules(queue, &call->terms);
        const int64_t end = queue->shares->shard->now + call->terms.lock_duration_ms * MILLISECOND;
        window_deliver(&queue->window, &rules, call->claim.holder, &item->deliveries, end);
        queue_expire_by(queue, end);
    }
    return NULL;
}

static void count_settled(struct share_part *part)
{
    if (--part->unsettled_count > 0)
        return;
    timer_cancel(part->shares->shard, &part->patience);
    part_return_settled(part);
}

static void settle(struct share_item *item, bool may_wait)
{
    struct queue *awaited =
        settle_acknowledgements(item, may_wait) ?: settle_deliveries(item, may_wait);
    if (awaited == NULL) {
        count_settled(item->part);
        return;
    }
    queue_flush(awaited);
    queue_wait(awaited, item);
}

void settling_review(struct share_item *item)
{
    settle(item, true);
}

static void on_impatience(struct timer *timer)
{
    struct share_part *part = CONTAINER_OF(timer, struct share_part, patience);
    part->unsettled_count++;
    for (struct share_item *item = part->first; item != NULL; item = item->next) {
        if (!link_is_linked(&item->waiting))
            continue;
        link_remove(&item->waiting);
        settle(item, false);
    }
    count_settled(part);
}

void settling_receive(struct shard *shard, struct message *message)
{
    struct share_part *part = CONTAINER_OF(message, struct share_part, message);
    part->patience.fire = on_impatience;
    timer_set(shard, &part->patience, shard->now + PATIENCE);
    part->unsettled_count = 1;
    for (struct share_item *item = part->first; item != NULL; item = item->next) {
        part->unsettled_count++;
        settle(item, true);
    }
    count_settled(part);
}
