/* Messages between nodes, and who is alive.
 *
 * Each shard has its own `struct rpc`, with its own connection to every peer. Messages from one
 * shard to one peer arrive in order or not at all, and whenever one may have been lost, the
 * session of that peer changes on both nodes. A peer is a data directory, named by its UUID. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/uuid.h"
#include "src/config/property.h"
#include "src/net/channel.h"

#define RPC_EXPELLED_CAUSE                                                                         \
    "the cluster has decommissioned this node, or replaced this data directory with another; "     \
    "empty it to join again"

/* They are sent, so their numbers are fixed. A node skips a kind that it does not know. */
enum rpc_kind {
    RPC_BEAT = 1,
    RPC_RAFT = 2,
    RPC_LEADERS = 3,
    RPC_COMMAND = 4,
    RPC_COMMAND_REPLY = 5,
    RPC_CALL = 6,
    RPC_ANSWER = 7,
    RPC_KIND_END,
};

/* What a node tells of itself with each beat. */
struct node_report {
    bool is_full;
    struct io_space space;
    uint64_t config_index; /* of the cluster properties that it goes by */
    bool is_cut_off;       /* it is a reader, and has just failed to read the bucket */
    bool is_starting;      /* it accepts no client yet; only shard 0 knows */
};

/* One shard's view of another node. It lasts as long as the shard's rpc. */
struct peer {
    struct uuid directory;
    struct endpoint address;
    /* Each hears the other's beats, every connection stands, and its shards and disk respond. */
    bool up;
    bool full;    /* its disk is */
    bool retired; /* another directory has taken its place */
    bool is_cut_off;
    bool is_stuck; /* it is starting on a full disk, which may last until someone makes room */
    bool is_forgotten;
    bool is_transient; /* for the cluster's use, on shard 0 */
    uint64_t session;
    struct node_report report;  /* on shard 0 */
    size_t unacknowledged_size; /* for Raft's use */
};

struct rpc_message {
    struct peer *from;
    enum rpc_kind kind;
    struct slice body;
    struct buffer *buffer; /* holds the body; retain it to keep that past the call */
    bool forwarded;
};

struct rpc_receiver {
    void (*receive)(struct rpc_receiver *receiver, const struct rpc_message *message);
};

struct rpc_observer {
    /* The peer's `session` has changed, as it does with `up`. */
    void (*peer_changed)(struct rpc_observer *observer, struct peer *peer);
    struct link link;
};

struct shard_health {
    bool responsive;
    struct node_report report;
};

/* What the shards of a node share. It does not change while they run. */
struct rpc_node {
    struct uuid cluster;
    struct uuid directory;
    struct endpoint address; /* as advertised */
    int64_t beat_interval;
    int64_t silence_limit;
    struct rpc **shards;
    /* Asked on each shard, once a beat. */
    struct shard_health (*health)(void *context, struct shard *shard);
    /* On shard 0: the cluster has replaced this directory. */
    void (*expelled)(void *context, struct shard *shard, const char *cause);
    void *context;
    struct tls_context *tls; /* NULL for plaintext */
};

struct rpc;

/* Create on every shard, start on shard 0, stop on shard 0 and then on every shard, and destroy
 * after a further step on all shards. A stopped rpc drops what it is given. */
struct rpc *rpc_create(struct shard *shard, const struct rpc_node *node);
void rpc_start(struct rpc *rpc);
void rpc_stop(struct fiber *fiber, struct rpc *rpc);
void rpc_destroy(struct rpc *rpc);

/* Both before the start. */
void rpc_set_receiver(struct rpc *rpc, enum rpc_kind kind, struct rpc_receiver *receiver);
void rpc_observe(struct rpc *rpc, struct rpc_observer *observer);

/* Gives NULL for a directory that this shard has not heard of. */
struct peer *rpc_find_peer(const struct rpc *rpc, struct uuid directory);
bool rpc_knows_full_peer(const struct rpc *rpc);
size_t rpc_peer_count(const struct rpc *rpc);
struct peer *rpc_peer(const struct rpc *rpc, size_t number);

/* The message is `head`, which is copied, and then `tail`, which is shared and may be NULL. It
 * leaves at the end of the turn, in one frame with the others. */
void rpc_send(struct peer *peer, enum rpc_kind kind, struct slice head, const struct chain *tail);
/* So much waits to be sent that what can be left out should be. */
bool rpc_is_congested(struct peer *peer);
/* Has another shard of this node receive the message. */
void rpc_forward(struct rpc *rpc, uint32_t shard, const struct rpc_message *message);

/* The rest is for shard 0. */

/* The address counts only until the peer itself has told one. */
void rpc_add_peer(struct rpc *rpc, struct uuid directory, const struct endpoint *address);
void rpc_retire_peer(struct rpc *rpc, struct uuid directory);
/* A forgotten peer is not dialled, until it calls by itself. */
void rpc_set_forgotten(struct peer *peer, bool is_forgotten);
/* Takes a channel that has greeted. */
struct greeting;
void rpc_admit(struct fiber *fiber, struct rpc *rpc, struct channel channel,
               const struct greeting *greeting);
