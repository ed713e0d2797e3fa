/* A shard's coordinators, and the producer ids that they give out. */
#include "src/cluster/internal_topics.h"
#include "src/txn/internal.h"

static struct txn_coordinator *find_coordinator(const struct txn *txn, uint64_t group)
{
    return map_get(&txn->coordinators_by_group, SLICE_OF(group));
}

static void resign(struct txn *txn, struct txn_coordinator *coordinator)
{
    map_remove(&txn->coordinators_by_group, SLICE_OF(coordinator->partition->group));
    link_remove(&coordinator->link);
    txn_coordinator_resign(coordinator);
}

static void on_leadership_changed(struct cluster_observer *observer, struct partition *partition)
{
    struct txn *txn = CONTAINER_OF(observer, struct txn, observer);
    if (!slice_equal(partition->topic, SLICE_LITERAL(TRANSACTIONS_TOPIC)))
        return;
    struct txn_coordinator *coordinator = find_coordinator(txn, partition->group);
    if (coordinator != NULL)
        resign(txn, coordinator);
    if (!partition_is_leader(partition) || txn->stopping)
        return;
    coordinator = txn_coordinator_start(txn, partition);
    map_insert(&txn->coordinators_by_group, SLICE_OF(partition->group), coordinator);
    list_push(&txn->coordinators, &coordinator->link);
}

static enum kafka_error check_coordinator(const struct txn_coordinator *coordinator)
{
    if (coordinator == NULL)
        return KAFKA_NOT_COORDINATOR;
    if (coordinator->stage == TXN_LOADING)
        return KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    return coordinator->stage == TXN_READY ? KAFKA_NONE : KAFKA_COORDINATOR_NOT_AVAILABLE;
}

static void txn_serve_again(struct txn *txn, struct leader_request *request)
{
    struct txn_coordinator *coordinator = find_coordinator(txn, request->group);
    const enum kafka_error error = check_coordinator(coordinator);
    if (error == KAFKA_NONE)
        txn_coordinator_serve(coordinator, request);
    else
        request_refuse(request, error);
}

static void serve(struct leader_service *service, struct partition *partition,
                  struct leader_request *request)
{
    (void)partition;
    txn_serve_again(CONTAINER_OF(service, struct txn, transactions), request);
}

static void reserve_ids(struct fiber *fiber, void *argument)
{
    struct txn *txn = argument;
    while (!list_is_empty(&txn->awaiting_id)) {
        if (txn->spare_producer_id < 0 &&
            cluster_new_producer_id(fiber, txn->cluster, &txn->spare_producer_id) != KAFKA_NONE)
            requests_refuse(&txn->awaiting_id, KAFKA_COORDINATOR_LOAD_IN_PROGRESS);
        else
            txn_serve_again(txn, LIST_POP(&txn->awaiting_id, struct leader_request, link));
        fiber_yield_if_due(fiber);
    }
    txn->is_reserving = false;
}

void txn_await_producer_id(struct txn *txn, struct leader_request *request)
{
    list_push(&txn->awaiting_id, &request->link);
    if (!txn->is_reserving)
        fiber_spawn(&txn->scope, reserve_ids, txn);
    txn->is_reserving = true;
}

struct txn *txn_create(struct cluster *cluster)
{
    struct txn *txn = NEW(struct txn);
    txn->cluster = cluster;
    txn->shard = cluster->shard;
    txn->observer.leadership_changed = on_leadership_changed;
    txn->transactions.serve = serve;
    txn->markers.serve = markers_serve;
    txn->spare_producer_id = -1;
    txn->scope = fiber_scope_make(cluster->shard, PRIORITY_FOREGROUND);
    cluster_observe(cluster, &txn->observer);
    cluster_offer(cluster, SERVICE_TRANSACTIONS, &txn->transactions);
    cluster_offer(cluster, SERVICE_MARKERS, &txn->markers);
    return txn;
}

void txn_stop(struct fiber *fiber, struct txn *txn)
{
    txn->stopping = true;
    LIST_FOR_EACH (coordinator, &txn->coordinators, struct txn_coordinator, link)
        resign(txn, coordinator);
    fiber_scope_close(fiber, &txn->scope);
}

void txn_destroy(struct txn *txn)
{
    CHECK(txn->held_size == 0);
    link_remove(&txn->observer.link);
    map_free(&txn->coordinators_by_group);
    memory_free(txn);
}

enum kafka_error txn_visit(const struct txn *txn, struct slice transactional_id,
                           void (*visit)(void *context, const struct transaction_state *state),
                           void *context)
{
    if (slice_is_null(transactional_id)) {
        LIST_FOR_EACH (coordinator, &txn->coordinators, struct txn_coordinator, link) {
            if (check_coordinator(coordinator) != KAFKA_NONE)
                return check_coordinator(coordinator);
            LIST_FOR_EACH (transaction, &coordinator->transactions, struct transaction, link)
                visit(context, &transaction->state);
        }
        return KAFKA_NONE;
    }
    const struct assignment *assignment = internal_topic_find(
        txn->cluster->image, SLICE_LITERAL(TRANSACTIONS_TOPIC), transactional_id);
    const struct txn_coordinator *coordinator =
        assignment != NULL ? find_coordinator(txn, assignment->group) : NULL;
    if (coordinator == NULL || check_coordinator(coordinator) != KAFKA_NONE)
        return check_coordinator(coordinator);
    const struct transaction *transaction =
        map_get(&coordinator->transactions_by_id, transactional_id);
    if (transaction == NULL)
        return KAFKA_TRANSACTIONAL_ID_NOT_FOUND;
    visit(context, &transaction->state);
    return KAFKA_NONE;
}

const char *transaction_status_name(enum transaction_status status)
{
    static const char names[][16] = {"Empty",        "Ongoing",        "PrepareCommit",
                                     "PrepareAbort", "CompleteCommit", "CompleteAbort"};
    return names[status];
}
