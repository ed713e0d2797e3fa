/* A shard's queues: their memory, their locks' timers, and their end. */
#include "src/config/offset_reset.h"
#include "src/reactor/probe.h"
#include "src/shares/internal.h"

#define IDLE_TIME (30 * SECOND)
#define WARNING_INTERVAL (10 * SECOND)

enum {
    HELD_SHARE = 16, /* one part in so many of the shard's memory */
    /* A queue is charged for so many from the start, so that each can always go on. */
    ASSURED_SLOTS = 64,
    /* A vector may be half empty, and a question holds up to two bytes for each. */
    SLOT_SIZE = 2 * sizeof(struct window_slot) + 4,
    QUEUE_OVERHEAD = sizeof(struct queue) + 256 + (size_t)ASSURED_SLOTS * SLOT_SIZE,
    GROUP_POSITION = 4, /* in a key */
};

static size_t room_of(const struct shares *shares)
{
    const size_t limit = shard_memory_budget(shares->shard) / HELD_SHARE;
    return limit - MIN(limit, shares->held_size);
}

static void charge(struct queue *queue, size_t size)
{
    queue->shares->held_size = queue->shares->held_size - queue->charged_size + size;
    queue->charged_size = size;
}

static size_t size_of(size_t key_size, size_t slot_capacity)
{
    return QUEUE_OVERHEAD + 2 * key_size + slot_capacity * (sizeof(struct window_slot) + 2);
}

struct window_rules queue_rules(const struct queue *queue, const struct share_terms *terms)
{
    const size_t affordable = queue->window.slots.count + room_of(queue->shares) / 2 / SLOT_SIZE;
    const size_t span_limit = CLAMP(affordable, (size_t)ASSURED_SLOTS, (size_t)WINDOW_SPAN_MAX);
    return (struct window_rules){terms->delivery_limit, MIN((size_t)terms->lock_limit, span_limit),
                                 span_limit, &queue->shares->counts};
}

static struct window_rules present_rules(const struct queue *queue)
{
    const struct share_terms terms = share_terms_of(queue->shares->cluster->image, queue->group);
    return queue_rules(queue, &terms);
}

int64_t queue_end(const struct queue *queue, const struct share_terms *terms)
{
    const struct partition *partition = queue->partition;
    return terms->reads_committed
               ? partition_settled_offset(partition)
               : MIN(partition->replica.committed.offset, partition_high_watermark(partition));
}

void queue_charge(struct queue *queue)
{
    charge(queue, size_of(queue->key.size, queue->window.slots.capacity));
}

struct promise queue_changed(struct queue *queue)
{
    queue_charge(queue);
    queue->wanted_sequence = queue->sent_sequence + 1;
    return (struct promise){queue->state_epoch, queue->wanted_sequence};
}

int64_t queue_next(struct queue *queue, const struct share_terms *terms, int64_t from)
{
    if (queue->window.start < partition_start_offset(queue->partition)) {
        PROBE(queue->shares->shard, window_has_locks(&queue->window), "locked records deleted");
        window_trim(&queue->window, partition_start_offset(queue->partition));
        queue_changed(queue);
        queue_flush(queue);
    }
    const struct window_rules rules = queue_rules(queue, terms);
    const int64_t next = window_next(&queue->window, &rules, from);
    PROBE(queue->shares->shard, next == INT64_MAX && from == 0, "share window is full");
    return next < queue_end(queue, terms) ? next : INT64_MAX;
}

void queue_wake(struct queue *queue)
{
    struct list told = {0};
    while (!list_is_empty(&queue->waiting))
        list_push(&told, list_pop(&queue->waiting));
    while (!list_is_empty(&told))
        item_wake(LIST_POP(&told, struct share_item, waiting), queue, KAFKA_NONE);
}

static void on_partition_changed(struct partition_watcher *watcher)
{
    struct queue *queue = CONTAINER_OF(watcher, struct queue, watcher);
    if (partition_check_leader(queue->partition, queue->leader_epoch) != KAFKA_NONE) {
        PROBE(queue->shares->shard, window_has_locks(&queue->window), "leader resigned with locks");
        queue_drop(queue, KAFKA_NOT_LEADER_OR_FOLLOWER);
        return;
    }
    partition_watch(queue->partition, watcher);
    /* One look serves them all, however many wait behind a full window. */
    const struct share_item *first = LIST_FIRST(&queue->waiting, struct share_item, waiting);
    if (first != NULL && queue->is_loaded &&
        queue_next(queue, &first->part->call->terms, 0) != INT64_MAX)
        queue_wake(queue);
}

void queue_free(struct queue *queue)
{
    charge(queue, 0);
    writer_free(&queue->question);
    writer_free(&queue->answer);
    slice_free(&queue->key);
    memory_free(queue);
}

void queue_drop(struct queue *queue, enum kafka_error error)
{
    map_remove(&queue->shares->queues_by_key, queue->key);
    link_remove(&queue->link);
    link_remove(&queue->watcher.link);
    task_cancel(&queue->ask);
    timer_cancel(queue->shares->shard, &queue->timer);
    window_free(&queue->window);
    queue->partition = NULL;
    while (!list_is_empty(&queue->waiting))
        item_wake(LIST_POP(&queue->waiting, struct share_item, waiting), NULL, error);
    if (!queue->is_busy)
        queue_free(queue);
}

static bool is_at_rest(const struct queue *queue)
{
    return list_is_empty(&queue->waiting) && queue->wanted_sequence <= queue->durable_sequence &&
           !window_has_locks(&queue->window);
}

void queue_set_timer(struct queue *queue)
{
    struct shard *shard = queue->shares->shard;
    const int64_t deadline = MIN(queue->next_expiry, queue->used_at + IDLE_TIME);
    timer_set(shard, &queue->timer,
              queue->next_try > 0 ? MIN(deadline, queue->next_try) : deadline);
}

void queue_expire_by(struct queue *queue, int64_t time)
{
    if (time >= queue->next_expiry)
        return;
    queue->next_expiry = time;
    queue_set_timer(queue);
}

static void note_released(struct queue *queue, size_t count)
{
    if (count == 0)
        return;
    queue_changed(queue);
    queue_flush(queue);
    queue_wake(queue);
}

void queue_release(struct queue *queue, uint32_t holder)
{
    const struct window_rules rules = present_rules(queue);
    const size_t count = window_release(&queue->window, &rules, holder);
    PROBE(queue->shares->shard, count > 0, "share session ended with locks");
    note_released(queue, count);
}

static void on_timer(struct timer *timer)
{
    struct queue *queue = CONTAINER_OF(timer, struct queue, timer);
    const struct shard *shard = queue->shares->shard;
    const struct window_rules rules = present_rules(queue);
    const size_t expired_count = window_expire(&queue->window, &rules, shard->now);
    PROBE(shard, expired_count > 0, "acquisition lock expired");
    note_released(queue, expired_count);
    queue->next_expiry = window_first_lock_end(&queue->window);
    if (queue->used_at + IDLE_TIME <= shard->now) {
        if (is_at_rest(queue)) {
            queue_drop(queue, KAFKA_NONE);
            return;
        }
        queue->used_at = shard->now;
    }
    if (queue->next_try <= shard->now) {
        queue->next_try = 0;
        queue_flush(queue);
    }
    queue_set_timer(queue);
}

static void write_key(struct writer *key, const struct share_item *item)
{
    share_key_write(key, (struct share_key){item->part->call->group, item->address.topic->id,
                                            item->address.index});
}

struct queue *queue_find(const struct share_item *item)
{
    AUTO(writer_free) struct writer key = {0};
    write_key(&key, item);
    return map_get(&item->part->shares->queues_by_key, writer_slice(&key));
}

struct queue *queue_find_promised(const struct share_item *item, struct promise promise)
{
    struct queue *queue = queue_find(item);
    return queue != NULL && queue->is_loaded && queue->state_epoch == promise.state_epoch ? queue
                                                                                          : NULL;
}

static bool make_room(struct shares *shares, size_t size)
{
    LIST_FOR_EACH (oldest, &shares->queues, struct queue, link) {
        if (room_of(shares) >= size || oldest->used_at > shares->shard->now - SECOND)
            break;
        if (is_at_rest(oldest))
            queue_drop(oldest, KAFKA_NONE);
    }
    if (room_of(shares) < size && shares->shard->now >= shares->next_warning) {
        shares->next_warning = shares->shard->now + WARNING_INTERVAL;
        shard_log(shares->shard, LOG_WARN, "shares",
                  "some partitions deliver nothing to share groups, which have used their share of "
                  "this shard's memory; raise --memory");
    }
    return room_of(shares) >= size;
}

static void choose_first_start(struct queue *queue, const struct share_terms *terms)
{
    const struct shares *shares = queue->shares;
    const struct config *own = image_find_group_config(shares->cluster->image, queue->group);
    struct offset_reset reset;
    CHECK(offset_reset_parse(slice_from_string(config_string(own, GROUP_SHARE_AUTO_OFFSET_RESET)),
                             &reset));
    queue->first_time_ms = MAX(shard_wall_time_ms(shares->shard) - reset.duration_ms, 0);
    queue->first_start = reset.kind == RESET_TO_LATEST ? queue_end(queue, terms)
                         : reset.kind == RESET_TO_EARLIEST
                             ? partition_start_offset(queue->partition)
                             : NO_START_OFFSET;
}

static struct queue *queue_create(const struct share_item *item, struct partition *partition)
{
    struct shares *shares = item->part->shares;
    AUTO(writer_free) struct writer key = {0};
    write_key(&key, item);
    if (!make_room(shares, size_of(key.size, 0)))
        return NULL;
    struct queue *queue = NEW(struct queue);
    *queue = (struct queue){shares,
                            partition,
                            slice_clone(writer_slice(&key)),
                            .topic_group = item->address.topic->assignments[0]->group,
                            .leader_epoch = partition_leader_epoch(partition),
                            .ask.run = queue_ask,
                            .used_at = shares->shard->now,
                            .next_expiry = TIME_NEVER,
                            .timer.fire = on_timer,
                            .watcher.changed = on_partition_changed};
    queue->group = slice_make(queue->key.data + GROUP_POSITION, item->part->call->group.size);
    choose_first_start(queue, &item->part->call->terms);
    charge(queue, size_of(key.size, 0));
    map_insert(&shares->queues_by_key, queue->key, queue);
    partition_watch(partition, &queue->watcher);
    queue_set_timer(queue);
    queue_flush(queue);
    return queue;
}

struct queue *queue_open(const struct share_item *item, struct partition *partition)
{
    struct queue *queue = queue_find(item) ?: queue_create(item, partition);
    if (queue == NULL)
        return NULL;
    queue->used_at = queue->shares->shard->now;
    list_move_to_end(&queue->shares->queues, &queue->link);
    return queue;
}
