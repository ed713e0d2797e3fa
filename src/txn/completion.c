/* The markers that end a decided transaction. A call's body is the marker's own batch. */
#include "src/reactor/probe.h"
#include "src/txn/internal.h"

#define RETRY_MIN_DELAY (10 * MILLISECOND)
#define RETRY_MAX_DELAY (500 * MILLISECOND)
/* After this, waiting calls are told to try again. */
#define PARKING_LIMIT SECOND

struct delivery {
    struct leader_call call;
    struct completion *completion;
    uint64_t group;
    bool is_done;
};

/* It outlives its transaction until its last call is back. */
struct completion {
    struct transaction *transaction; /* NULL once abandoned */
    struct writer marker;
    int64_t start_time;
    int64_t delay;
    struct timer retry;
    size_t away_count;
    size_t count;
    struct delivery items[];
};

static void completion_free(struct completion *completion)
{
    writer_free(&completion->marker);
    memory_free(completion);
}

void completion_abandon(struct transaction *transaction)
{
    struct completion *completion = transaction->completion;
    if (completion == NULL)
        return;
    timer_cancel(transaction->coordinator->txn->shard, &completion->retry);
    transaction->completion = NULL;
    completion->transaction = NULL;
    if (completion->away_count == 0)
        completion_free(completion);
}

static void complete(struct transaction *transaction)
{
    struct transaction_state *state = &transaction->state;
    struct txn_coordinator *coordinator = transaction->coordinator;
    completion_abandon(transaction);
    state->status = state->status == TRANSACTION_PREPARE_COMMIT ? TRANSACTION_COMPLETE_COMMIT
                                                                : TRANSACTION_COMPLETE_ABORT;
    if (state->next_producer_id >= 0) {
        PROBE(coordinator->txn->shard, true, "producer id replaced at a transaction's end");
        state->previous_producer_id = state->producer_id;
        state->producer_id = state->next_producer_id;
        state->next_producer_id = -1;
        state->epoch = 0;
    }
    transaction_clear_members(transaction);
    transaction_changed(transaction);
    for (size_t count = transaction->parked.count; count > 0; count--)
        txn_coordinator_serve(coordinator,
                              LIST_POP(&transaction->parked, struct leader_request, link));
}

static void end_round(struct completion *completion)
{
    struct transaction *transaction = completion->transaction;
    struct shard *shard = transaction->coordinator->txn->shard;
    bool is_done = true;
    VECTOR_FOR_EACH (delivery, completion)
        is_done &= delivery->is_done;
    if (is_done) {
        complete(transaction);
        return;
    }
    PROBE(shard, true, "marker sent again");
    if (shard->now - completion->start_time >= PARKING_LIMIT)
        requests_refuse(&transaction->parked, KAFKA_CONCURRENT_TRANSACTIONS);
    timer_set(shard, &completion->retry, shard->now + completion->delay);
    completion->delay = MIN(2 * completion->delay, RETRY_MAX_DELAY);
}

static void on_delivered(struct leader_call *call)
{
    struct delivery *delivery = CONTAINER_OF(call, struct delivery, call);
    struct completion *completion = delivery->completion;
    delivery->is_done = call->answer.error == KAFKA_NONE;
    if (--completion->away_count > 0)
        return;
    if (completion->transaction != NULL)
        end_round(completion);
    else
        completion_free(completion);
}

static void start_round(struct timer *retry)
{
    struct completion *completion = CONTAINER_OF(retry, struct completion, retry);
    struct cluster *cluster = completion->transaction->coordinator->txn->cluster;
    VECTOR_FOR_EACH (delivery, completion) {
        const struct assignment *assignment =
            image_find_assignment(cluster->image, delivery->group);
        delivery->is_done |= image_has_deleted(cluster->image, delivery->group);
        if (delivery->is_done || assignment == NULL)
            continue;
        delivery->call =
            (struct leader_call){SERVICE_MARKERS, writer_slice(&completion->marker), on_delivered};
        completion->away_count++;
        cluster_call(cluster, assignment, &delivery->call);
    }
    if (completion->away_count == 0)
        end_round(completion);
}

void completion_start(struct transaction *transaction)
{
    const struct transaction_state *state = &transaction->state;
    struct shard *shard = transaction->coordinator->txn->shard;
    struct completion *completion = transaction->completion =
        memory_allocate_zeroed(sizeof *completion + state->members.count * sizeof(struct delivery));
    *completion = (struct completion){transaction, .start_time = shard->now,
                                      .delay = RETRY_MIN_DELAY, .retry.fire = start_round};
    const struct marker marker = {
        state->producer_id, state->epoch, state->status == TRANSACTION_PREPARE_COMMIT,
        partition_leader_epoch(transaction->coordinator->partition), transaction->serial};
    marker_encode(&marker, 0, &completion->marker);
    VECTOR_FOR_EACH (member, &state->members)
        completion->items[completion->count++] =
            (struct delivery){.completion = completion, .group = member->group};
    /* Not at once, since completing changes the coordinator's lists. */
    timer_set(shard, &completion->retry, shard->now);
}

void markers_serve(struct leader_service *service, struct partition *partition,
                   struct leader_request *request)
{
    (void)service;
    struct marker marker;
    uint64_t index = 0;
    request->answer.error = marker_decode(request->body, &marker)
                                ? partition_append_marker(partition, &marker, &index)
                                : KAFKA_INVALID_REQUEST;
    leader_request_answer_after(request, partition, index);
}

enum kafka_error txn_write_marker(struct fiber *fiber, struct cluster *cluster,
                                  const struct assignment *assignment, const struct marker *marker)
{
    AUTO(writer_free) struct writer batch = {0};
    marker_encode(marker, 0, &batch);
    struct leader_call call = {SERVICE_MARKERS, writer_slice(&batch)};
    cluster_call_and_wait(fiber, cluster, assignment, cluster_leader(cluster, assignment).node,
                          &call);
    return call.answer.error;
}
