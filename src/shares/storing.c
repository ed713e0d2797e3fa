/* A queue's questions for its group's coordinator. It has one on its way at a time, and a store
 * takes along every change that was made until it leaves. */
#include <inttypes.h>

#include "src/cluster/internal_topics.h"
#include "src/reactor/probe.h"
#include "src/shares/internal.h"

#define RETRY_DELAY (100 * MILLISECOND)
#define CHECK_INTERVAL (5 * SECOND)
#define LATE_LOAD_DELAY (2 * SECOND)

void queue_flush(struct queue *queue)
{
    task_schedule(queue->shares->shard, &queue->ask, PRIORITY_TURN_END);
}

void queue_doubt(struct queue *queue, bool is_urgent)
{
    queue->wants_check |=
        is_urgent || queue->confirmed_at + CHECK_INTERVAL <= queue->shares->shard->now;
}

static void try_later(struct queue *queue)
{
    queue->next_try = queue->shares->shard->now + RETRY_DELAY;
    queue_set_timer(queue);
}

/* False when it was dropped meanwhile, and is now freed. */
static bool end_business(struct queue *queue)
{
    queue->is_busy = false;
    if (queue->partition != NULL)
        return true;
    queue_free(queue);
    return false;
}

static void seek(struct fiber *fiber, struct queue *queue)
{
    enum status status = STATUS_NOT_LEADER;
    struct record_time found = {0};
    if (queue->partition != NULL) {
        struct partition *partition = partition_pin(queue->partition);
        found.offset = partition_settled_offset(partition);
        status = partition_find_time(fiber, partition, queue->first_time_ms, &found);
        /* Under write caching, what it found may yet be lost, and its offset used again. */
        found.offset = MIN(found.offset, partition->replica.committed.offset);
        partition_unpin(partition);
    }
    if (!end_business(queue))
        return;
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        try_later(queue);
        return;
    }
    queue->first_start = found.offset;
    queue_flush(queue);
}

static void run_seeker(struct fiber *fiber, void *argument)
{
    struct shares *shares = argument;
    for (; !list_is_empty(&shares->seeking); fiber_yield_if_due(fiber))
        seek(fiber, LIST_POP(&shares->seeking, struct queue, seeking));
    shares->has_seeker = false;
}

static void start_seeking(struct queue *queue)
{
    struct shares *shares = queue->shares;
    queue->is_busy = true;
    list_push(&shares->seeking, &queue->seeking);
    if (!shares->has_seeker)
        fiber_spawn(&shares->fibers, run_seeker, shares);
    shares->has_seeker = true;
}

/* A forced recovery may have lost the log's end, and other records then take those offsets. */
static void forget_lost_offsets(struct queue *queue, int32_t log_epoch)
{
    const struct partition *partition = queue->partition;
    const struct assignment *assignment =
        image_find_assignment(queue->shares->cluster->image, partition->group);
    if (assignment == NULL || log_epoch >= epoch_of_term(assignment->recovery.term) ||
        partition_is_read_replica(partition))
        return;
    const int64_t end = partition_epoch_end(partition, log_epoch).offset;
    if (end < 0 || !window_cut(&queue->window, end))
        return;
    shard_log(queue->shares->shard, LOG_WARN, "shares",
              "the share group %.*s goes back to offset %" PRId64
              " of %.*s/%d, since a forced recovery has lost what came after",
              SLICE_PRINT(queue->group), end, SLICE_PRINT(partition->topic), partition->index);
    queue_changed(queue);
}

static bool take_state(struct queue *queue)
{
    struct reader reader = reader_make(writer_slice(&queue->answer));
    const struct share_state state = share_state_read(&reader);
    if (reader.failed || !window_restore(&queue->window, state.start_offset, state.ranges)) {
        shard_log(queue->shares->shard, LOG_ERROR, "shares",
                  "this version cannot read the state of the share group %.*s in %.*s/%d",
                  SLICE_PRINT(queue->group), SLICE_PRINT(queue->partition->topic),
                  queue->partition->index);
        return false;
    }
    PROBE(queue->shares->shard, state.ranges.size > 0, "share state loaded with ranges");
    writer_free(&queue->answer);
    queue->is_loaded = true;
    queue->state_epoch = state.state_epoch;
    forget_lost_offsets(queue, state.log_epoch);
    queue_charge(queue);
    return true;
}

/* Java's client takes few errors of a partition for ones to retry. */
static void take_refusal(struct queue *queue, enum kafka_error refusal)
{
    PROBE(queue->shares->shard, queue->step == SHARE_CHECK, "share state found replaced");
    if (refusal == KAFKA_FENCED_LEADER_EPOCH)
        queue_drop(queue, KAFKA_NOT_LEADER_OR_FOLLOWER);
    else
        queue_drop(queue, queue->is_loaded ? KAFKA_NONE : KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
}

static void on_answer(struct leader_call *call)
{
    struct queue *queue = CONTAINER_OF(call, struct queue, call);
    const enum kafka_error error = call->answer.error;
    if (!end_business(queue))
        return;
    writer_free(&queue->question);
    if (error == KAFKA_FENCED_LEADER_EPOCH || error == KAFKA_FENCED_STATE_EPOCH ||
        error == KAFKA_GROUP_ID_NOT_FOUND) {
        take_refusal(queue, error);
    } else if (error == KAFKA_OFFSET_NOT_AVAILABLE) {
        start_seeking(queue);
    } else if (error != KAFKA_NONE) {
        PROBE(queue->shares->shard, queue->step == SHARE_STORE, "share state stored again");
        queue->wants_check |= queue->step == SHARE_CHECK;
        writer_free(&queue->answer);
        try_later(queue);
    } else if (queue->step == SHARE_LOAD && !take_state(queue)) {
        queue_drop(queue, KAFKA_KAFKA_STORAGE_ERROR);
    } else {
        queue->confirmed_at = queue->shares->shard->now;
        if (queue->step == SHARE_STORE)
            queue->durable_sequence = queue->sent_sequence;
        queue_flush(queue);
        queue_wake(queue);
    }
}

static void write_question(struct queue *queue)
{
    AUTO(writer_free) struct writer ranges = {0};
    struct share_state state = {queue->topic_group, queue->leader_epoch, queue->state_epoch,
                                .start_offset = queue->first_start,
                                .log_epoch = queue->leader_epoch};
    if (queue->step == SHARE_STORE) {
        state.sequence = ++queue->sent_sequence;
        state.start_offset = queue->window.start;
        state.finished_count = window_save(&queue->window, &ranges);
        state.ranges = writer_slice(&ranges);
    }
    write_u8(&queue->question, (uint8_t)queue->step);
    write_bytes(&queue->question, queue->key);
    share_state_write(&queue->question, &state);
}

static const struct assignment *coordinator_of(const struct queue *queue)
{
    return internal_topic_find(queue->shares->cluster->image, SLICE_LITERAL(OFFSETS_TOPIC),
                               queue->group);
}

/* As a slow network would, so that the next leader's load may overtake it. */
static void call_late(struct fiber *fiber, void *argument)
{
    struct queue *queue = argument;
    struct cluster *cluster = queue->shares->cluster;
    if (fiber_sleep(fiber, LATE_LOAD_DELAY) && !cluster->stopping &&
        coordinator_of(queue) != NULL) {
        cluster_call(cluster, coordinator_of(queue), &queue->call);
        return;
    }
    queue->call.answer.error = KAFKA_REQUEST_TIMED_OUT;
    on_answer(&queue->call);
}

void queue_ask(struct task *ask)
{
    struct queue *queue = CONTAINER_OF(ask, struct queue, ask);
    struct cluster *cluster = queue->shares->cluster;
    const bool has_changes = queue->wanted_sequence > queue->durable_sequence;
    if (queue->is_busy || queue->next_try > 0 ||
        (queue->is_loaded && !has_changes && !queue->wants_check))
        return;
    queue->step = !queue->is_loaded ? SHARE_LOAD : has_changes ? SHARE_STORE : SHARE_CHECK;
    const struct assignment *coordinator = coordinator_of(queue);
    if (coordinator == NULL) {
        take_refusal(queue, KAFKA_GROUP_ID_NOT_FOUND);
        return;
    }
    write_question(queue);
    queue->wants_check = false;
    queue->is_busy = true;
    queue->call = (struct leader_call){SERVICE_SHARE_STATE, writer_slice(&queue->question),
                                       on_answer, .detail = &queue->answer};
    if (queue->step == SHARE_LOAD && FAULT_SITE(cluster->shard, "load of share state comes late"))
        fiber_spawn(&queue->shares->fibers, call_late, queue);
    else
        cluster_call(cluster, coordinator, &queue->call);
}
