/* The Raft replicas of one shard: it routes their messages, tells them of their peers, and sends
 * what they have gathered at the end of each turn. */
#pragma once

#include "src/base/map.h"
#include "src/raft/core.h"
#include "src/rpc/rpc.h"
#include "src/storage/store.h"

struct raft_host {
    struct shard *shard;
    struct store *store;
    struct rpc *rpc;
    struct uuid directory;
    /* The shard of this node where the group's replica lives, if it has one. */
    uint32_t (*shard_of)(const struct raft_host *host, uint64_t group);

    /* The rest is this package's. */
    uint64_t learner_rate;
    uint64_t scrub_rate;
    struct condition rates_changed;
    struct map replicas_by_group;
    struct list replicas;
    struct list pending; /* replicas with something to send */
    struct list blocked; /* those that wait for a peer's window, the learners' rate or the store */
    struct list awaiting_read;
    struct task send;
    struct task share_reads;
    struct task unblock;
    struct timer unblock_later;
    struct rpc_receiver receiver;
    struct rpc_observer observer;
    struct raft_output output;
    struct writer scratch;
    int64_t learners_paid_until;
    int64_t next_hand_over;
    struct semaphore disk_reads;
    struct semaphore repairs;
    struct fiber_scope scrubber;
};

/* Bytes a second that this shard may send to learners, and read to look for damage. */
void raft_host_set_rates(struct raft_host *host, uint64_t learner_rate, uint64_t scrub_rate);
/* The first fields and the rates are set. */
void raft_host_start(struct raft_host *host);
/* Ends the scrubbing. Replicas may then stop, and after the last the host is freed. */
void raft_host_stop(struct fiber *fiber, struct raft_host *host);
void raft_host_free(struct raft_host *host);
/* Call now and then: with a full disk, hands leaderships to nodes that have room. */
void raft_host_review_disk(struct raft_host *host);
