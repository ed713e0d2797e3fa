/* What the files of this package need of one another. */
#pragma once

#include "src/cluster/cluster.h"

#define OLD_BUILD_CAUSE                                                                            \
    "the cluster has finalized feature version %u, and this weir has only %u; run the newer weir"

/* Who led a group when it was last heard of. */
struct route {
    uint64_t group;
    uint64_t revision; /* of the assignment that `in_sync` counts in */
    struct leader leader;
};

/* News on its way from one shard to another, which frees it. */
struct route_batch {
    struct message message;
    struct cluster *receiver;
    int32_t forgotten_node; /* -1, or one whose earlier claims no longer hold */
    VECTOR(struct route) routes;
};

/* replicas.c. A new image reaches the shards in these two steps, with a move of logs between. */
/* Makes `image` the shard's, and closes the replicas that it does not put here. Sets `*moves_logs`
 * where their logs are marked for other shards. It fails only when the node is going down. */
MUST_USE enum status replicas_release(struct fiber *fiber, struct cluster *cluster,
                                      const struct image *image, atomic_bool *moves_logs);
/* Opens and configures those that it does. `old` is the image before. */
void replicas_follow(struct fiber *fiber, struct cluster *cluster, const struct image *old);
/* Applies the image's properties that hold for the whole shard. */
void replicas_configure_shard(struct cluster *cluster);
/* Call now and then, since the limit follows the free space. */
void replicas_bound_cache(struct cluster *cluster);
void replicas_close_all(struct fiber *fiber, struct cluster *cluster);

/* confirming.c: a partition_listener's `confirm`. */
MUST_USE enum status confirm_topic(struct partition_listener *listener, struct fiber *fiber,
                                   struct partition *partition);

/* upkeep.c */
void replicas_keep_compacted(struct fiber *fiber, void *argument);
void replicas_keep_tidy(struct fiber *fiber, void *argument);

/* routes.c */
void routes_init(struct cluster *cluster);
void routes_free(struct cluster *cluster);
/* Has every node told of the replica's leadership, or of its end. */
void routes_report(struct cluster *cluster, const struct partition *partition);
/* On shard 0, which orders all news: brings it to every shard. */
void routes_spread(struct cluster *cluster, const struct route_batch *batch);
void routes_forget_deleted(struct cluster *cluster);
/* Waits until every partition of the topic, or with NULL each of this node's, has a leader, or none
 * has been elected for a while. */
void routes_await_leaders(struct fiber *fiber, struct cluster *cluster,
                          const struct uuid *topic_id);

/* gossip.c */
void gossip_start(struct cluster *cluster);
void gossip_free(struct cluster *cluster);
/* On shard 0. NULL tells all that this node leads. */
void gossip_tell_peers(struct cluster *cluster, const struct route_batch *batch);

/* calls.c */
void calls_start(struct cluster *cluster);
void calls_free(struct cluster *cluster);

/* standing.c: answers what rescue.c asks of this shard's replicas. */
struct leader_request;
void standing_serve(struct leader_request *request);

/* moves.c */
/* Call when a leader may have reached its target. */
void moves_note(struct cluster *cluster, const struct partition *partition);
void moves_keep_finishing(struct fiber *fiber, void *argument);

static inline bool directory_is_up(const struct cluster *cluster, struct uuid directory)
{
    const struct peer *peer = rpc_find_peer(cluster->rpc, directory);
    return uuid_equal(directory, cluster->node->directory) || (peer != NULL && peer->up);
}

static inline void cluster_fail(const struct cluster *cluster, const struct error *cause)
{
    cluster->node->failed(cluster->node->context, cluster->shard, cause->message);
}
