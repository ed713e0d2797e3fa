/* The records that share groups are at work on, in the partitions that this shard leads. Each shard
 * has its own `struct shares`, used on that shard alone.
 *
 * A call starts on any shard, visits the shards of its partitions, and ends where it started. Its
 * maker keeps it, its items, their image and its arena alive, and touches none of them, from
 * shares_call until `done`. It then frees each item.
 *
 * Neither an acknowledgement nor a record is answered until the group's coordinator has committed a
 * later state of its partition. So a leader that was replaced without knowing hands out nothing. */
#pragma once

#include "src/shares/window.h"
#include "src/topics/fetch.h"

struct shares;

struct share_terms {
    int32_t lock_duration_ms;
    int32_t delivery_limit;
    int32_t lock_limit;
    bool reads_committed;
    bool may_renew;
};

/* A store that must commit before an answer. */
struct promise {
    int64_t state_epoch;
    uint64_t sequence; /* 0 for none */
};

struct share_item {
    struct partition_address address; /* its error is that of the fetch */
    bool fetches;
    bool is_new; /* to its session, so an operator may have moved the group since its last fetch */
    struct acknowledgements acknowledgements; /* sound ones */

    /* After KAFKA_REQUEST_TIMED_OUT or KAFKA_NOT_LEADER_OR_FOLLOWER they may still have counted. */
    enum kafka_error acknowledgement_error;
    struct chain batches;
    struct deliveries deliveries;

    /* The rest is this package's. */
    struct share_part *part;
    struct share_item *next;
    bool has_acknowledged;
    bool is_ready;
    int64_t cursor; /* what lies below it has been read in this round */
    struct promise acknowledged;
    struct promise acquired;
    struct link waiting;
};

struct share_call {
    struct arena *arena;
    struct slice group;
    struct share_terms terms;
    struct share_item *items;
    size_t count;
    size_t first; /* the item to begin with */
    struct claim claim;
    size_t max_size; /* the first batch may exceed it */
    int64_t max_wait;
    struct memory_pool *pool; /* charged while it reads */
    /* Runs on the maker's shard before records are acquired, and may give items an error. */
    void (*review)(struct share_call *call);
    void (*done)(struct share_call *call);

    /* The rest is this package's, and starts as zeros. */
    struct shares *shares;
    struct share_part *parts;
    size_t messages_away;
    bool is_surveying;
    bool is_due;
    bool is_abandoned;
    struct timer deadline;
    struct timer retry;
    size_t size;
    size_t allowance;
    size_t reserved_size;
};

/* `shards` is filled with every shard's before the first call, and outlives them. */
struct shares *shares_create(struct cluster *cluster, struct shares *const *shards);
/* After cluster_stop and cluster_drain, once no call is in progress on any shard. */
void shares_destroy(struct fiber *fiber, struct shares *shares);

struct share_terms share_terms_of(const struct image *image, struct slice group);
/* A name for whoever takes locks, which no other on this node has. */
uint32_t shares_new_holder(struct shares *shares);
/* Has every shard release what the holder has. */
void shares_release(struct shares *shares, struct slice group, uint32_t holder);

/* `done` never runs inside these calls. */
void shares_call(struct shares *shares, struct share_call *call);
/* Ends the waiting, and acquires nothing more. */
void share_call_abandon(struct share_call *call);
void share_item_free(struct share_item *item);

/* Adds this shard's, since its start. */
void shares_add_counts(const struct shares *shares, struct share_counts *sum);
