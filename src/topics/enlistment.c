/* A batch that would open a transaction on its partition waits here until its coordinator vouches
 * for it. Its producer's later batches for that partition wait behind it, to keep their order. */
#include "src/reactor/probe.h"
#include "src/topics/internal.h"
#include "src/topics/produce.h"
#include "src/txn/txn.h"

struct enlistment_key {
    uint64_t group;
    int64_t producer_id;
};

struct enlistment {
    struct enlistment_key key;
    struct topics *topics;
    struct list items;
    uint64_t marker_memory;
    struct txn_call call;
};

static enum kafka_error produce_error_of(enum kafka_error error)
{
    switch (error) {
    case KAFKA_PRODUCER_FENCED:
        return KAFKA_INVALID_PRODUCER_EPOCH;
    /* Producers try again after this one, and after none of the coordinator's own. */
    case KAFKA_CONCURRENT_TRANSACTIONS:
    case KAFKA_COORDINATOR_LOAD_IN_PROGRESS:
    case KAFKA_COORDINATOR_NOT_AVAILABLE:
    case KAFKA_NOT_COORDINATOR:
        return KAFKA_NOT_ENOUGH_REPLICAS;
    default:
        return error;
    }
}

static void on_answer(struct txn_call *call)
{
    struct enlistment *enlistment = call->context;
    map_remove(&enlistment->topics->enlistments, SLICE_OF(enlistment->key));
    const struct partition *partition =
        cluster_partition(enlistment->topics->cluster, enlistment->key.group);
    const bool is_stale =
        call->error == KAFKA_NONE && partition != NULL &&
        partition_marker_memory(partition, call->producer_id) != enlistment->marker_memory;
    while (!list_is_empty(&enlistment->items)) {
        struct produce_item *item = LIST_POP(&enlistment->items, struct produce_item, waiter.link);
        if (is_stale || batch_header_load(item->header).producer_epoch != call->epoch)
            produce_resume(item, KAFKA_NONE, NO_SERIAL);
        else
            produce_resume(item, produce_error_of(call->error), call->serial);
    }
    memory_free(enlistment);
}

static struct enlistment *start(struct topics *topics, const struct produce *produce,
                                const struct partition *partition,
                                const struct batch_header *header)
{
    struct enlistment *enlistment = NEW(struct enlistment);
    const struct transaction_member member = {partition->topic, partition->index, partition->group};
    *enlistment = (struct enlistment){{partition->group, header->producer_id}, topics};
    enlistment->marker_memory = partition_marker_memory(partition, header->producer_id);
    enlistment->call = (struct txn_call){
        .kind = produce->adds_to_transaction ? TXN_ADD : TXN_VERIFY,
        .transactional_id = produce->transactional_id,
        .producer_id = header->producer_id,
        .epoch = header->producer_epoch,
        .raises_epoch = produce->adds_to_transaction,
        .members = {&member, 1},
        .done = on_answer,
        .context = enlistment,
    };
    map_insert(&topics->enlistments, SLICE_OF(enlistment->key), enlistment);
    txn_call(topics->cluster, &enlistment->call);
    return enlistment;
}

bool enlistment_hold(struct topics *topics, const struct produce *produce,
                     struct partition *partition, struct produce_item *item)
{
    const struct batch_header header = batch_header_load(item->header);
    const struct enlistment_key key = {partition->group, header.producer_id};
    struct enlistment *enlistment = map_get(&topics->enlistments, SLICE_OF(key));
    PROBE(topics->shard, enlistment != NULL, "batch waits behind an enlistment");
    if (!partition_needs_enlistment(partition, &header) && enlistment == NULL)
        return false;
    if (enlistment == NULL)
        enlistment = start(topics, produce, partition, &header);
    list_push(&enlistment->items, &item->waiter.link);
    return true;
}
