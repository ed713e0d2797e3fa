/* Takes a shard's events to the leader of one of the topic's partitions, a batch at a time. A batch
 * is sent until it is committed, so after a lost answer its events are there twice.
 *
 * The body of a SERVICE_AUDIT call is the batch. */
#include "src/audit/internal.h"
#include "src/cluster/internal_topics.h"
#include "src/cluster/own_batch.h"
#include "src/reactor/probe.h"
#include "src/record/builder.h"

#define FIRST_RETRY_DELAY (20 * MILLISECOND)
#define LAST_RETRY_DELAY (500 * MILLISECOND)
/* An election takes less, and is not worth a warning. */
#define QUIET_TIME (3 * SECOND)

enum {
    /* A batch ends with the event that takes it past this. */
    BATCH_TARGET_SIZE = 64 << 10,
};

void delivery_serve(struct leader_service *service, struct partition *partition,
                    struct leader_request *request)
{
    (void)service;
    if (slice_equal(partition->topic, SLICE_LITERAL(AUDIT_TOPIC))) {
        leader_request_append(request, partition, false);
        return;
    }
    request->answer.error = KAFKA_INVALID_REQUEST;
    leader_request_answer(request);
}

/* A shard keeps to one partition for as long as that works, so its events stay in order. */
static const struct assignment *choose_partition(const struct audit *audit)
{
    const struct cluster *cluster = audit->cluster;
    const struct topic *topic = image_find_topic(cluster->image, SLICE_LITERAL(AUDIT_TOPIC));
    const uint32_t count = topic != NULL ? (uint32_t)topic->partition_count : 0;
    const uint32_t first = (uint32_t)cluster->node_id * cluster->shard->count +
                           cluster->shard->index + audit->failed_writes;
    for (uint32_t step = 0; step < count; step++) {
        const struct assignment *assignment = topic->assignments[(first + step) % count];
        if (cluster_leader(cluster, assignment).node >= 0)
            return assignment;
    }
    return NULL;
}

static void build_batch(struct fiber *fiber, struct audit *audit, struct writer *batch)
{
    AUTO(batch_builder_free) struct batch_builder builder = batch_builder_make(COMPRESSION_NONE);
    AUTO(writer_free) struct writer text = {0};
    for (const struct queued_event *queued = NULL;
         builder.records.size < BATCH_TARGET_SIZE && (queued = queue_take(audit)) != NULL;) {
        const struct event event = event_unpack(slice_make(queued->packed, queued->size));
        text.size = 0;
        event_write_json(&event, &queued->occurrences, &text);
        batch_builder_add(&builder, queued->occurrences.last_ms, SLICE_NULL, writer_slice(&text));
        fiber_yield_if_due(fiber);
    }
    batch_builder_finish(&builder, batch);
}

static bool has_ended(const struct audit *audit)
{
    return audit->cluster->stopping;
}

/* The batch is built as late as can be, since events merge only until then. */
static bool try_to_write(struct fiber *fiber, struct audit *audit, struct writer *batch,
                         struct error *error)
{
    struct cluster *cluster = audit->cluster;
    if (image_find_topic(cluster->image, SLICE_LITERAL(AUDIT_TOPIC)) == NULL &&
        internal_topic_create(fiber, cluster, SLICE_LITERAL(AUDIT_TOPIC), error) != KAFKA_NONE)
        return false;
    if (batch->size == 0 && choose_partition(audit) != NULL)
        build_batch(fiber, audit, batch);
    const struct assignment *assignment = choose_partition(audit);
    if (assignment == NULL || has_ended(audit))
        return FAIL(error, false, "none of its partitions has a leader");
    struct leader_call call = {SERVICE_AUDIT, writer_slice(batch)};
    cluster_call_and_wait(fiber, cluster, assignment, cluster_leader_id(cluster, assignment),
                          &call);
    if (call.answer.error == KAFKA_NONE)
        return true;
    PROBE(cluster->shard, true, "audit batch sent again");
    audit->failed_writes++;
    return FAIL(error, false, "%s", kafka_error_name(call.answer.error));
}

static void report_trouble(struct audit *audit, const struct error *error)
{
    const struct shard *shard = audit->cluster->shard;
    if (shard->now < audit->next_trouble_report)
        return;
    audit->next_trouble_report = shard->now + REPORT_INTERVAL;
    shard_log(shard, LOG_WARN, "audit", "cannot write to " AUDIT_TOPIC ": %s", error->message);
}

static void write_batch(struct fiber *fiber, struct audit *audit)
{
    const struct shard *shard = audit->cluster->shard;
    const int64_t began = shard->now;
    AUTO(writer_free) struct writer batch = {0};
    struct error error;
    for (int64_t delay = FIRST_RETRY_DELAY; !has_ended(audit);
         delay = MIN(2 * delay, LAST_RETRY_DELAY)) {
        if (try_to_write(fiber, audit, &batch, &error)) {
            queue_forget_taken(audit);
            return;
        }
        if (shard->now - began >= QUIET_TIME && !has_ended(audit))
            report_trouble(audit, &error);
        fiber_sleep(fiber, delay);
    }
}

static bool is_urgent(const struct audit *audit)
{
    return audit->is_flushing || audit->size + audit->overflow_size >= queue_limit(audit) / 2;
}

static int64_t due_time(const struct audit *audit)
{
    const int64_t interval_ms =
        config_integer(audit->cluster->image->config, PROPERTY_AUDIT_QUEUE_DRAIN_INTERVAL_MS);
    return LIST_FIRST(&audit->queue, struct queued_event, link)->queued + interval_ms * MILLISECOND;
}

static void write_all(struct fiber *fiber, void *argument)
{
    struct audit *audit = argument;
    while (!list_is_empty(&audit->queue) && !has_ended(audit)) {
        if (is_urgent(audit) || fiber_shard(fiber)->now >= due_time(audit))
            write_batch(fiber, audit);
        else
            condition_wait_until(fiber, &audit->changed, due_time(audit));
    }
    audit->is_writing = false;
    condition_broadcast(&audit->changed);
}

void delivery_start(struct audit *audit)
{
    if (audit->is_writing && is_urgent(audit))
        condition_broadcast(&audit->changed);
    if (audit->is_writing || has_ended(audit))
        return;
    audit->is_writing = true;
    fiber_spawn(&audit->scope, write_all, audit);
}
