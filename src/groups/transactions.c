/* Offsets inside transactions: the way in, and the markers that end them. */
#include "src/groups/coordinator.h"
#include "src/reactor/probe.h"
#include "src/txn/txn.h"

enum {
    TRANSACTION_OVERHEAD = 192 /* for each of its groups */
};

/* A group may be deleted before the marker comes, so it is known by its id. */
struct offset_transaction {
    int64_t producer_id;
    VECTOR(struct slice) group_ids; /* in order */
    struct link link;
};

struct awaited_marker {
    struct coordinator *coordinator;
    struct marker marker;
    struct commit_waiter waiter;
    struct link link;
};

struct enlistment {
    struct groups *groups;
    struct txn_call call;
};

struct batch_header transactional_header(const struct commit_transaction *transaction)
{
    struct batch_header header = batch_builder_make(COMPRESSION_NONE).header;
    header.attributes |= BATCH_TRANSACTIONAL;
    header.producer_id = transaction->producer_id;
    header.producer_epoch = transaction->epoch;
    return header;
}

static enum kafka_error commit_error_of(enum kafka_error error)
{
    switch (error) {
    case KAFKA_PRODUCER_FENCED:
        return KAFKA_INVALID_PRODUCER_EPOCH;
    /* Every producer tries again after this one, without a new search for the coordinator. */
    case KAFKA_CONCURRENT_TRANSACTIONS:
    case KAFKA_COORDINATOR_NOT_AVAILABLE:
    case KAFKA_NOT_COORDINATOR:
        return KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
    default:
        return error;
    }
}

static void on_enlisted(struct txn_call *answered)
{
    struct groups *groups = CONTAINER_OF(answered, struct enlistment, call)->groups;
    struct group_call *call = answered->context;
    call->transaction->is_enlisted = true;
    call->transaction->serial = answered->serial;
    call->error = commit_error_of(answered->error);
    if (call->error == KAFKA_NONE)
        serve_call(groups, call);
    else
        call_return(groups->shard, call);
}

bool enlist_commit(struct coordinator *coordinator, struct group_call *call)
{
    struct commit_transaction *transaction = call->transaction;
    struct partition *partition = coordinator->partition;
    if (transaction == NULL)
        return false;
    const uint64_t marker_memory = partition_marker_memory(partition, transaction->producer_id);
    if (transaction->is_enlisted && transaction->marker_memory == marker_memory)
        return false;
    transaction->marker_memory = marker_memory;
    const struct batch_header header = transactional_header(transaction);
    transaction->serial = NO_SERIAL;
    if (!partition_needs_enlistment(partition, &header))
        return false;
    const struct transaction_member member = {partition->topic, partition->index, partition->group};
    struct enlistment *enlistment = ARENA_NEW(call->arena, struct enlistment);
    enlistment->groups = coordinator->groups;
    enlistment->call = (struct txn_call){
        .kind = transaction->adds_partition ? TXN_ADD : TXN_VERIFY,
        .transactional_id = transaction->id,
        .producer_id = transaction->producer_id,
        .epoch = transaction->epoch,
        .raises_epoch = transaction->adds_partition,
        .members = {&member, 1},
        .done = on_enlisted,
        .context = call,
    };
    txn_call(coordinator->groups->cluster, &enlistment->call);
    return true;
}

void transactions_note_pending(struct hosted_group *hosted, int64_t producer_id)
{
    struct coordinator *coordinator = hosted->coordinator;
    struct offset_transaction *transaction =
        map_get(&coordinator->transactions_by_producer, SLICE_OF(producer_id));
    if (transaction == NULL) {
        transaction = NEW(struct offset_transaction);
        transaction->producer_id = producer_id;
        map_insert(&coordinator->transactions_by_producer, SLICE_OF(transaction->producer_id),
                   transaction);
        list_push(&coordinator->transactions, &transaction->link);
    }
    const size_t place =
        VECTOR_COUNT_WHILE(&transaction->group_ids, id, slice_compare(*id, hosted->id) < 0);
    if (place < transaction->group_ids.count &&
        slice_equal(transaction->group_ids.items[place], hosted->id))
        return;
    VECTOR_INSERT(&transaction->group_ids, place, slice_clone(hosted->id));
    coordinator->groups->held_size += TRANSACTION_OVERHEAD + hosted->id.size;
}

static void forget(struct coordinator *coordinator, struct offset_transaction *transaction)
{
    VECTOR_FOR_EACH (id, &transaction->group_ids) {
        coordinator->groups->held_size -= TRANSACTION_OVERHEAD + id->size;
        slice_free(id);
    }
    VECTOR_FREE(&transaction->group_ids);
    map_remove(&coordinator->transactions_by_producer, SLICE_OF(transaction->producer_id));
    link_remove(&transaction->link);
    memory_free(transaction);
}

void transactions_apply_marker(struct coordinator *coordinator, const struct marker *marker)
{
    struct shard *shard = coordinator->groups->shard;
    struct offset_transaction *transaction =
        map_get(&coordinator->transactions_by_producer, SLICE_OF(marker->producer_id));
    if (transaction == NULL)
        return;
    PROBE(shard, !marker->commits, "transaction's offsets aborted");
    VECTOR_FOR_EACH (id, &transaction->group_ids) {
        struct hosted_group *hosted = map_get(&coordinator->hosted_by_id, *id);
        if (hosted == NULL)
            continue;
        offsets_end_transaction(&hosted->offsets, marker->producer_id, marker->commits);
        hosted->may_have_stale_offsets |= hosted->awaits_marker_to_bury;
        hosted_settle(hosted);
    }
    forget(coordinator, transaction);
}

static void awaited_marker_free(struct awaited_marker *awaited)
{
    commit_waiter_cancel(&awaited->waiter);
    link_remove(&awaited->link);
    memory_free(awaited);
}

/* A load that is still running reads the marker by itself. */
static void on_marker_committed(struct commit_waiter *waiter, enum status status)
{
    struct awaited_marker *awaited = CONTAINER_OF(waiter, struct awaited_marker, waiter);
    struct coordinator *coordinator = awaited->coordinator;
    PROBE(coordinator->groups->shard, coordinator->state == COORDINATOR_LOADING,
          "marker came while groups loaded");
    if (status == STATUS_OK && coordinator->state == COORDINATOR_READY)
        transactions_apply_marker(coordinator, &awaited->marker);
    awaited_marker_free(awaited);
}

void transactions_await_marker(struct coordinator *coordinator, const struct marker *marker,
                               uint64_t index)
{
    struct awaited_marker *awaited = NEW(struct awaited_marker);
    *awaited = (struct awaited_marker){coordinator, *marker, {on_marker_committed, index}};
    replica_await(&coordinator->partition->replica, &awaited->waiter);
    list_push(&coordinator->markers, &awaited->link);
}

void transactions_drop(struct coordinator *coordinator)
{
    LIST_FOR_EACH (awaited, &coordinator->markers, struct awaited_marker, link)
        awaited_marker_free(awaited);
    LIST_FOR_EACH (transaction, &coordinator->transactions, struct offset_transaction, link)
        forget(coordinator, transaction);
    map_free(&coordinator->transactions_by_producer);
}
