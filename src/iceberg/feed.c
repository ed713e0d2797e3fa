/* A feed's life: when it translates, and what it makes of its keeper's receipts. */
#include "src/iceberg/internal.h"
#include "src/reactor/probe.h"

#define REPORT_MIN_INTERVAL (10 * MILLISECOND)
#define REPORT_MAX_INTERVAL SECOND

enum {
    PENDING_MAX = 16,
    /* The stamps of a partition's deliveries only have to differ. */
    STAMP_BITS = 48,
};

struct feed *feed_create(struct iceberg *iceberg, struct partition *partition, struct uuid topic)
{
    struct feed *feed = NEW(struct feed);
    *feed = (struct feed){
        .iceberg = iceberg,
        .partition = partition,
        .group = partition->group,
        .epoch = partition_leader_epoch(partition),
        .outlet = outlet_join(iceberg, topic),
        .steps = fiber_scope_make(iceberg->shard, PRIORITY_BACKGROUND),
        .waiting_since = TIME_NEVER,
        .unanswered_since = TIME_NEVER,
        /* What an earlier leader left has waited for an unknown time. */
        .is_behind = partition->table.offset >= 0 &&
                     partition_settled_offset(partition) > partition->table.offset,
        .produced_bytes = partition->counts.produced_bytes,
    };
    return feed;
}

uint64_t feed_new_stamp(const struct feed *feed)
{
    return 1 + (shard_random(feed->iceberg->shard) >> (64 - STAMP_BITS));
}

static void remove_pending(struct feed *feed, size_t count)
{
    size_t size = 0;
    for (size_t number = 0; number < count; number++)
        size += feed->pending.items[number].size;
    if (size == 0)
        return;
    VECTOR_REMOVE(&feed->pending, 0, count);
    feed->iceberg->pending_size -= size;
    feed->deliveries.size -= size;
    memmove(feed->deliveries.data, feed->deliveries.data + size, feed->deliveries.size);
    if (feed->deliveries.size == 0)
        writer_free(&feed->deliveries);
}

void feed_destroy(struct feed *feed)
{
    link_remove(&feed->link);
    remove_pending(feed, feed->pending.count);
    VECTOR_FREE(&feed->pending);
    outlet_leave(feed->iceberg, feed->outlet);
    slice_free(&feed->own_trouble);
    slice_free(&feed->keeper_trouble);
    memory_free(feed);
}

void feed_add_delivery(struct feed *feed, const struct delivery *delivery, int64_t waiting_since)
{
    const size_t size_before = feed->deliveries.size;
    delivery_write(&feed->deliveries, delivery);
    const size_t size = feed->deliveries.size - size_before;
    VECTOR_PUSH(&feed->pending, (struct pending_delivery){delivery->mark, size, waiting_since});
    feed->iceberg->pending_size += size;
    feed->tip = delivery->mark;
    feed->is_held = false;
}

static bool is_awaited(const struct feed *feed, int64_t offset)
{
    return feed->partition->table.wanted_offset > offset;
}

static bool has_room(const struct feed *feed)
{
    const struct iceberg *iceberg = feed->iceberg;
    return feed->pending.count == 0 ||
           (feed->pending.count < PENDING_MAX &&
            iceberg->pending_size < shard_memory_budget(iceberg->shard) / 128);
}

/* A third of the target is left for the upload and the commit. */
static bool burst_is_due(const struct feed *feed, int64_t target_lag)
{
    const struct shard *shard = feed->iceberg->shard;
    const uint64_t size = feed->partition->counts.produced_bytes - feed->produced_bytes;
    return feed->waiting_since != TIME_NEVER && shard->now >= feed->next_burst && has_room(feed) &&
           (feed->is_behind || is_awaited(feed, feed->tip.offset) ||
            size >= 2 * burst_memory_limit(shard) ||
            shard->now - feed->waiting_since >= target_lag / 3 * 2);
}

struct list *feed_review(struct feed *feed, const struct topic *topic)
{
    struct iceberg *iceberg = feed->iceberg;
    struct partition *partition = feed->partition;
    const struct image *image = iceberg->cluster->image;
    if (!partition_serves(partition))
        return &iceberg->resting;
    partition_begin_table(partition);
    if (partition->table.offset < 0)
        return &iceberg->resting;
    if (feed->chain != 0)
        partition_advance_table(partition, feed->landed.offset);
    const int64_t next_offset = feed->chain != 0 ? feed->tip.offset : partition->table.offset;
    if (partition_settled_offset(partition) <= next_offset)
        feed->waiting_since = TIME_NEVER;
    else
        feed->waiting_since = MIN(feed->waiting_since, iceberg->shard->now);
    if (!tables_are_enabled(image) || table_awaits_drop(image, topic->name))
        return &iceberg->resting;
    if (feed->owes_report)
        return &iceberg->due_to_report;
    if (feed->chain != 0 && burst_is_due(feed, target_lag_of(image, topic)))
        return &iceberg->due_to_translate;
    const bool has_question =
        feed->chain != 0 ? feed->pending.count > 0 : feed->waiting_since != TIME_NEVER;
    return has_question && iceberg->shard->now >= feed->next_report ? &iceberg->due_to_report
                                                                    : &iceberg->resting;
}

/* Where the records begin that a table with this mark lacks. */
static int64_t offset_after(const struct partition *partition, struct mark mark)
{
    if (mark.stamp == 0)
        return partition->settings.backfills ? partition_start_offset(partition)
                                             : partition->table.offset;
    if (mark.epoch == EPOCH_INHERITED)
        return MAX(partition->table.offset, MIN(mark.offset, partition_restored_end(partition)));
    /* A forced recovery may have lost records, whose offsets others have then taken. */
    const int64_t epoch_end =
        partition->copy.phase == 0 ? partition_epoch_end(partition, mark.epoch).offset : -1;
    return epoch_end >= partition->table.offset ? MIN(mark.offset, epoch_end) : mark.offset;
}

static void begin_chain(struct feed *feed, struct mark mark)
{
    /* This leader has been deposed, and has yet to hear of it. */
    if (mark.stamp != 0 && mark.epoch > feed->epoch)
        return;
    feed->chain = feed_new_stamp(feed);
    feed->chain_config_index = feed->iceberg->cluster->image->config_index;
    feed->root = mark;
    mark.offset = offset_after(feed->partition, mark);
    feed->landed = feed->tip = mark;
    feed->has_swept = mark.stamp == 0 || mark.epoch == EPOCH_INHERITED || mark.epoch == feed->epoch;
}

static void abandon_chain(struct feed *feed)
{
    PROBE(feed->iceberg->shard, true, "deliveries refused by a table");
    feed->waiting_since = feed->pending.items[0].waiting_since;
    feed->is_behind = true;
    feed->chain = 0;
    remove_pending(feed, feed->pending.count);
    outlet_forget_targets(feed->outlet);
}

/* One more than its place, or 0. */
static size_t count_up_to(const struct feed *feed, uint64_t stamp)
{
    VECTOR_FOR_EACH (delivery, &feed->pending)
        if (delivery->mark.stamp == stamp)
            return (size_t)(delivery - feed->pending.items) + 1;
    return 0;
}

static void take_receipt(struct feed *feed, const struct receipt *receipt)
{
    trouble_set(&feed->keeper_trouble, receipt->trouble.message);
    feed->is_held = feed->pending.count > 0 && receipt->held_stamp == feed->tip.stamp;
    if (!receipt->knows_table)
        return;
    const size_t landed_count = count_up_to(feed, receipt->mark.stamp);
    if (landed_count > 0)
        feed->landed = receipt->mark;
    remove_pending(feed, landed_count);
    if (count_up_to(feed, receipt->refused_stamp) > 0)
        abandon_chain(feed);
    if (feed->chain == 0)
        begin_chain(feed, receipt->mark);
    if (feed->pending.count == 0)
        slice_free(&feed->keeper_trouble);
}

static void report(struct chore *chore, struct feed *feed)
{
    struct cluster *cluster = chore->iceberg->cluster;
    const bool is_urgent = is_awaited(feed, feed->landed.offset) ||
                           feed->pending.count >= PENDING_MAX / 2 || !has_room(feed);
    AUTO(writer_free) struct writer body = {0};
    AUTO(writer_free) struct writer detail = {0};
    report_write(&body,
                 &(struct report){feed->partition->index, feed->epoch, is_urgent,
                                  feed->is_held ? SLICE_NULL : writer_slice(&feed->deliveries)});
    const struct assignment *first = chore->topic->assignments[0];
    struct leader_call call = {SERVICE_TABLE_DELIVERY, writer_slice(&body), .detail = &detail};
    cluster_call_and_wait(chore->fiber, cluster, first, cluster_leader(cluster, first).node, &call);
    const int64_t interval = is_urgent ? 0 : target_lag_of(chore->image, chore->topic) / 16;
    feed->next_report =
        cluster->shard->now + CLAMP(interval, REPORT_MIN_INTERVAL, REPORT_MAX_INTERVAL);
    struct receipt receipt;
    if (feed->is_dismissed)
        return;
    if (call.answer.error == KAFKA_NONE && receipt_read(writer_slice(&detail), &receipt)) {
        feed->unanswered_since = TIME_NEVER;
        take_receipt(feed, &receipt);
    } else {
        feed->unanswered_since = MIN(feed->unanswered_since, cluster->shard->now);
    }
}

static void translate(struct chore *chore, struct feed *feed)
{
    const struct partition *partition = feed->partition;
    struct shard *shard = chore->iceberg->shard;
    const enum status status = burst_run(chore, feed);
    if (status == STATUS_OK || feed->is_dismissed) {
        feed->retry_delay = 0;
        slice_free(&feed->own_trouble);
        return;
    }
    feed->retry_delay = CLAMP(2 * feed->retry_delay, RETRY_MIN_DELAY, RETRY_MAX_DELAY);
    feed->next_burst = shard->now + feed->retry_delay;
    chore->iceberg->counts.failures++;
    const bool was_troubled = !slice_is_null(feed->own_trouble);
    trouble_set(&feed->own_trouble, chore->error.message);
    if (!was_troubled && shard->now >= feed->outlet->next_warning) {
        feed->outlet->next_warning = shard->now + 2 * RETRY_MAX_DELAY;
        shard_log(shard, LOG_WARN, "iceberg", "%.*s/%d has paused: %s",
                  SLICE_PRINT(partition->topic), partition->index, chore->error.message);
    }
}

void feed_work(struct fiber *fiber, void *argument)
{
    struct feed *feed = argument;
    AUTO(chore_end) struct chore chore = chore_begin(fiber, feed->iceberg, feed->outlet->topic);
    if (chore.topic == NULL || feed->is_dismissed)
        return;
    if (feed->link.list == &feed->iceberg->translating) {
        translate(&chore, feed);
        /* A keeper that is slow to answer must not keep other feeds from translating. */
        feed->owes_report = feed->pending.count > 0;
        return;
    }
    feed->owes_report = false;
    report(&chore, feed);
    if (!feed->has_swept && feed->chain != 0 && feed->landed.stamp != feed->root.stamp &&
        !feed->is_dismissed) {
        feed->has_swept = true;
        orphans_delete(&chore, feed);
    }
}
