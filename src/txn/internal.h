/* What the files of this package share. All of it is used on one shard.
 *
 * State runs ahead of the log. What a turn has changed is written as one batch at its end, and
 * every answer waits until that is committed. A write fails only when leadership ends, and then the
 * whole coordinator goes. */
#pragma once

#include "src/record/builder.h"
#include "src/txn/txn.h"

enum {
    /* Only a marker carries this epoch. The producer then gets a new id. */
    EXHAUSTED_EPOCH = INT16_MAX,
    /* The places of an answer's values. */
    ANSWER_PRODUCER_ID = 0,
    ANSWER_EPOCH = 1,
    ANSWER_SERIAL = 2,
};

struct txn {
    struct cluster *cluster;
    struct shard *shard;
    struct cluster_observer observer;
    struct leader_service transactions;
    struct leader_service markers;
    struct list coordinators;
    struct map coordinators_by_group;
    size_t held_size;
    int64_t spare_producer_id; /* -1 when there is none */
    struct list awaiting_id;   /* requests */
    bool is_reserving;
    struct fiber_scope scope;
    bool stopping;
};

struct txn_coordinator {
    struct txn *txn;
    struct partition *partition; /* pinned */
    bool is_wanted;              /* false once it has resigned while loading; the loader frees it */
    enum {
        TXN_LOADING,
        TXN_READY,
        TXN_UNREADABLE,
    } stage;
    struct list transactions; /* the one changed longest ago first */
    struct map transactions_by_id;
    struct list unwritten;  /* transactions that have changed, or whose requests await an answer */
    struct list unanswered; /* requests that have no transaction */
    bool needs_proof;       /* an answer rests on this node still being the leader */
    struct batch_builder batch;
    struct task write;
    struct link link;
};

struct transaction {
    struct txn_coordinator *coordinator;
    struct transaction_state state;
    int64_t serial; /* the offset of its last record */
    bool has_changed;
    bool has_started; /* its timer is that of an ongoing transaction */
    bool is_in_hand;
    struct list unanswered; /* requests, until the turn's end */
    struct list parked;     /* requests that wait for it to complete */
    struct commit_waiter prepared;
    struct completion *completion;
    struct timer timer;
    size_t charged_size;
    struct link link;
    struct link unwritten;
};

static inline bool transaction_is_completing(const struct transaction *transaction)
{
    return transaction->state.status == TRANSACTION_PREPARE_COMMIT ||
           transaction->state.status == TRANSACTION_PREPARE_ABORT;
}

static inline void request_refuse(struct leader_request *request, enum kafka_error error)
{
    request->answer.error = error;
    leader_request_answer(request);
}

static inline void requests_refuse(struct list *requests, enum kafka_error error)
{
    while (!list_is_empty(requests))
        request_refuse(LIST_POP(requests, struct leader_request, link), error);
}

/* txn.c */
/* Parks the request until there is a spare producer id. */
void txn_await_producer_id(struct txn *txn, struct leader_request *request);

/* call.c: borrows from the body and the arena. */
MUST_USE bool txn_call_decode(struct slice body, struct arena *arena, struct txn_call *call);

/* coordinator.c */
struct txn_coordinator *txn_coordinator_start(struct txn *txn, struct partition *partition);
/* Answers all its requests, and frees it, now or when its loader notices. */
void txn_coordinator_resign(struct txn_coordinator *coordinator);
/* An empty one, with no producer yet. */
struct transaction *transaction_create(struct txn_coordinator *coordinator, struct slice id);
void transaction_free(struct transaction *transaction);
void transaction_clear_members(struct transaction *transaction);
/* False when it had the member already. */
bool transaction_add_member(struct transaction *transaction, struct transaction_member member);
/* Has its state written. */
void transaction_changed(struct transaction *transaction);
/* Counts its memory anew. */
void transaction_charge(struct transaction *transaction);
/* Drops idle ids until there is room for another, or for more partitions. False when it cannot. */
MUST_USE bool txn_coordinator_make_room(struct txn_coordinator *coordinator, bool for_new_id);
/* Sends the request's answer once all that it rests on is committed. `transaction` may be NULL. */
void txn_coordinator_answer(struct txn_coordinator *coordinator, struct transaction *transaction,
                            struct leader_request *request, bool needs_proof);

/* serve.c */
void txn_coordinator_serve(struct txn_coordinator *coordinator, struct leader_request *request);
/* Aborts an ongoing transaction, and fences its producer. */
void transaction_fence(struct transaction *transaction);

/* completion.c */
/* Its decision is committed: writes its markers until all are, and completes it. */
void completion_start(struct transaction *transaction);
void completion_abandon(struct transaction *transaction);
void markers_serve(struct leader_service *service, struct partition *partition,
                   struct leader_request *request);

/* records.c */
/* Adds one record. With no state, a tombstone. */
void txn_record_add(struct batch_builder *builder, int64_t now_ms, struct slice id,
                    const struct transaction_state *state);
MUST_USE enum status txn_records_replay(void *coordinator, struct slice batch, struct error *error);
