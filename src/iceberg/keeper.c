/* Takes the feeds' reports, and decides when to commit. */
#include "src/iceberg/keeper.h"

#define COMMIT_MIN_INTERVAL (500 * MILLISECOND)
/* A write that lands late can set the version hint back, which a load mends. */
#define LAST_LOOK_DELAY (120 * SECOND)
#define IDLE_LOOK_INTERVAL SECOND

void keeper_release(struct keeper *keeper, int32_t partition, uint64_t stamp)
{
    struct berth *berth = &keeper->berths.items[partition];
    if (berth->held_stamp != stamp || stamp == 0)
        return;
    keeper->iceberg->held_size -= berth->deliveries.size;
    keeper->held_count--;
    slice_free(&berth->deliveries);
    berth->held_stamp = 0;
}

static void hold(struct keeper *keeper, const struct report *report, uint64_t stamp)
{
    struct iceberg *iceberg = keeper->iceberg;
    struct berth *berth = &keeper->berths.items[report->partition];
    /* Every table can commit something, however much the others hold. */
    const bool is_crowded =
        keeper->held_count > (berth->held_stamp != 0) &&
        iceberg->held_size + report->deliveries.size > shard_memory_budget(iceberg->shard) / 256;
    if (stamp == 0 || stamp == berth->held_stamp || report->epoch < berth->epoch)
        return;
    keeper->is_urgent |= is_crowded;
    if (is_crowded)
        return;
    if (keeper->held_count == 0)
        keeper->held_since = iceberg->shard->now;
    keeper_release(keeper, report->partition, berth->held_stamp);
    *berth =
        (struct berth){report->epoch, slice_clone(report->deliveries), stamp, berth->refused_stamp};
    iceberg->held_size += report->deliveries.size;
    keeper->held_count++;
}

/* Partitions that deliver at about the same time share a snapshot. */
static int64_t next_commit(const struct keeper *keeper, const struct chore *chore, int64_t last)
{
    if (!keeper->knows_table)
        return 0;
    if (keeper->held_count == 0)
        return keeper->last_look;
    const int64_t interval =
        config_integer(chore->image->config, PROPERTY_ICEBERG_CATALOG_COMMIT_INTERVAL_MS);
    const int64_t patience =
        MIN(target_lag_of(chore->image, chore->topic) / 6, interval * MILLISECOND);
    const bool has_all = keeper->held_count >= (size_t)chore->topic->partition_count;
    if (keeper->is_urgent)
        return 0;
    return has_all ? last + MIN(patience, COMMIT_MIN_INTERVAL) : keeper->held_since + patience;
}

static enum status commit(struct chore *chore, struct keeper *keeper)
{
    struct iceberg *iceberg = keeper->iceberg;
    semaphore_acquire(chore->fiber, &iceberg->committing);
    keeper->is_urgent = false;
    const bool has_work = keeper->held_count > 0 || !keeper->knows_table;
    const enum status status = committing_run(chore, keeper);
    semaphore_release(&iceberg->committing);
    if (status == STATUS_OK)
        keeper->last_look = has_work ? iceberg->shard->now + LAST_LOOK_DELAY : TIME_NEVER;
    /* Another writer came first, which is no fault. */
    if (status == STATUS_OK || status == STATUS_EXISTS || fiber_is_cancelled(chore->fiber)) {
        slice_free(&keeper->trouble);
        return status;
    }
    iceberg->counts.failures++;
    const bool was_troubled = !slice_is_null(keeper->trouble);
    trouble_set(&keeper->trouble, chore->error.message);
    if (!was_troubled)
        shard_log(iceberg->shard, LOG_WARN, "iceberg", "cannot commit to the table of %.*s: %s",
                  SLICE_PRINT(chore->topic->name), chore->error.message);
    return status;
}

static void keep(struct fiber *fiber, void *argument)
{
    struct keeper *keeper = argument;
    struct shard *shard = keeper->iceberg->shard;
    for (int64_t last = 0, delay = 0; !fiber_is_cancelled(fiber);) {
        struct chore chore = chore_begin(fiber, keeper->iceberg, keeper->topic);
        const int64_t due = chore.topic != NULL ? next_commit(keeper, &chore, last)
                                                : shard->now + IDLE_LOOK_INTERVAL;
        if (due > shard->now) {
            chore_end(&chore);
            condition_wait_until(fiber, &keeper->changed, due);
            continue;
        }
        last = shard->now;
        const enum status status = commit(&chore, keeper);
        chore_end(&chore);
        delay = status == STATUS_OK ? 0 : CLAMP(2 * delay, RETRY_MIN_DELAY, RETRY_MAX_DELAY);
        if (delay > 0)
            fiber_sleep(fiber,
                        delay / 2 + (int64_t)random_below(&shard->random, (uint64_t)delay / 2));
    }
}

/* It outlives the keeper's own scope, and so may free the keeper. */
static void supervise(struct fiber *fiber, void *argument)
{
    struct keeper *keeper = argument;
    fiber_spawn(&keeper->scope, keep, keeper);
    fiber_scope_join(fiber, &keeper->scope);
    VECTOR_FOR_EACH (berth, &keeper->berths)
        keeper_release(keeper, (int32_t)(berth - keeper->berths.items), berth->held_stamp);
    VECTOR_FREE(&keeper->berths);
    marks_free(&keeper->marks);
    slice_free(&keeper->paid_debt);
    slice_free(&keeper->trouble);
    memory_free(keeper);
}

struct keeper *keepers_appoint(const struct feed *feed)
{
    struct iceberg *iceberg = feed->iceberg;
    struct keeper *keeper = map_get(&iceberg->keepers_by_group, SLICE_OF(feed->group));
    if (keeper != NULL)
        return keeper;
    keeper = NEW(struct keeper);
    *keeper = (struct keeper){iceberg, feed->group, feed->outlet->topic,
                              fiber_scope_make(iceberg->shard, PRIORITY_BACKGROUND),
                              .last_look = TIME_NEVER};
    map_insert(&iceberg->keepers_by_group, SLICE_OF(keeper->group), keeper);
    fiber_spawn(&iceberg->scope, supervise, keeper);
    return keeper;
}

void keepers_dismiss(struct iceberg *iceberg, uint64_t group)
{
    struct keeper *keeper = map_remove(&iceberg->keepers_by_group, SLICE_OF(group));
    if (keeper != NULL)
        fiber_scope_cancel(&keeper->scope);
}

static struct receipt take_report(struct keeper *keeper, const struct report *report,
                                  uint64_t last_stamp)
{
    while (keeper->berths.count <= (size_t)report->partition)
        VECTOR_PUSH(&keeper->berths, (struct berth){0});
    const struct mark mark = marks_get(&keeper->marks, report->partition);
    if (last_stamp != mark.stamp)
        hold(keeper, report, last_stamp);
    const struct berth *berth = &keeper->berths.items[report->partition];
    keeper->is_urgent |= report->is_urgent && berth->held_stamp != 0;
    condition_signal(&keeper->changed);
    struct receipt receipt = {keeper->knows_table, mark, berth->held_stamp, berth->refused_stamp};
    error_set(&receipt.trouble, "%.*s", SLICE_PRINT(keeper->trouble));
    return receipt;
}

void keepers_serve(struct leader_service *service, struct partition *partition,
                   struct leader_request *request)
{
    struct iceberg *iceberg = CONTAINER_OF(service, struct iceberg, delivery_service);
    struct feed *feed = map_get(&iceberg->feeds_by_group, SLICE_OF(partition->group));
    const struct topic *topic = feed != NULL ? fed_topic(iceberg, feed->outlet->topic) : NULL;
    struct report report;
    uint64_t last_stamp = 0;
    AUTO(writer_free) struct writer detail = {0};
    if (partition->index == 0 && report_read(request->body, &report, &last_stamp) &&
        topic_has_partition(topic, report.partition)) {
        const struct receipt receipt = take_report(keepers_appoint(feed), &report, last_stamp);
        receipt_write(&detail, &receipt);
    } else {
        request->answer.error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    }
    leader_request_answer_with(request, writer_slice(&detail));
}
