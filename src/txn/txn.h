/* The transaction coordinators: one for each partition of __transaction_state that this shard
 * leads. Each shard has its own `struct txn`, used on that shard alone.
 *
 * A call may come from any shard of any node, and finds the coordinator by itself. */
#pragma once

#include "src/cluster/calls.h"

/* They are stored, with Kafka's numbers. */
enum transaction_status {
    TRANSACTION_EMPTY = 0,
    TRANSACTION_ONGOING = 1,
    TRANSACTION_PREPARE_COMMIT = 2,
    TRANSACTION_PREPARE_ABORT = 3,
    TRANSACTION_COMPLETE_COMMIT = 4,
    TRANSACTION_COMPLETE_ABORT = 5,
};

struct transaction_member {
    struct slice topic;
    int32_t index;
    uint64_t group; /* so that it is never taken for a later topic of that name */
};

/* What is stored of a transactional id. */
struct transaction_state {
    struct slice id;
    int64_t producer_id;
    int16_t epoch;
    /* What the producer had before the last rise, by which its retry is known; else -1. */
    int16_t last_epoch;
    int64_t previous_producer_id;
    int64_t next_producer_id; /* -1 unless it takes over when this transaction is complete */
    int32_t timeout_ms;
    enum transaction_status status;
    bool raises_epoch; /* the last transaction ended as KIP-890 has it */
    int64_t start_ms;
    int64_t update_ms;
    VECTOR(struct transaction_member) members; /* by group */
};

/* They are sent, so their numbers are fixed. */
enum txn_call_kind {
    TXN_INIT = 1,   /* timeout_ms; the producer is -1 twice, or the one that it must replace */
    TXN_ADD = 2,    /* members */
    TXN_VERIFY = 3, /* members: they must have been added */
    TXN_END = 4,    /* commits, raises_epoch */
};

/* Its maker keeps it until `done` runs. The rest is copied at the start. */
struct txn_call {
    enum txn_call_kind kind;
    struct slice transactional_id;
    int64_t producer_id; /* TXN_INIT and TXN_END set these two anew */
    int16_t epoch;
    int32_t timeout_ms;
    bool commits;
    bool raises_epoch;
    struct {
        const struct transaction_member *items;
        size_t count;
    } members;
    void (*done)(struct txn_call *call);
    void *context; /* the maker's */

    /* As Kafka's coordinator would give it, in its newest form. After KAFKA_NOT_COORDINATOR the
     * call may have taken effect, and may be repeated. */
    enum kafka_error error;
    int64_t serial; /* of TXN_ADD and TXN_VERIFY, for partition_append */

    /* The rest is this package's. */
    struct leader_call call;
    struct writer body;
};

struct txn;

/* Call it on every shard before cluster_start. */
struct txn *txn_create(struct cluster *cluster);
/* Call it after cluster_stop. */
void txn_stop(struct fiber *fiber, struct txn *txn);
/* No call is left on any shard, and the cluster is not yet destroyed. */
void txn_destroy(struct txn *txn);

/* `done` runs once, on this shard, and never inside this call. */
void txn_call(struct cluster *cluster, struct txn_call *call);
/* Sets `done` and `context`, and waits for the answer, even when cancelled. */
void txn_call_and_wait(struct fiber *fiber, struct cluster *cluster, struct txn_call *call);

/* Has an operator's marker written by the partition's leader, and waits for that. */
MUST_USE enum kafka_error txn_write_marker(struct fiber *fiber, struct cluster *cluster,
                                           const struct assignment *assignment,
                                           const struct marker *marker);

/* Shows the id to `visit`, or with a null id every one that this shard coordinates. */
MUST_USE enum kafka_error
txn_visit(const struct txn *txn, struct slice transactional_id,
          void (*visit)(void *context, const struct transaction_state *state), void *context);
/* As Kafka's tools spell it. */
const char *transaction_status_name(enum transaction_status status);
