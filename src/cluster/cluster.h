/* One shard's view of the cluster: the current image, who leads each partition, and the replicas
 * that live on the shard. Each is used on its own shard alone. */
#pragma once

#include "src/cluster/command.h"
#include "src/partition/partition.h"
#include "src/storage/store.h"

/* What the shards of a node share. It does not change while they run. */
struct cluster_node {
    int32_t id;
    struct uuid directory;
    struct cluster **shards;
    /* Called on any shard when the node cannot go on. */
    void (*failed)(void *context, struct shard *shard, const char *cause);
    void *context;
};

struct leader {
    int32_t node; /* -1 when none is known */
    int32_t epoch;
};

struct leader_update {
    uint64_t group;
    struct leader leader;
};

struct cluster_observer {
    /* For a replica on this shard. It is called when one stops leading before it closes, too. */
    void (*leadership_changed)(struct cluster_observer *observer, struct partition *partition);
    /* May be NULL. The shard has a new image, and its replicas have yet to follow. */
    void (*image_changed)(struct cluster_observer *observer, const struct image *old);
    struct link link;
};

struct cluster {
    struct shard *shard;
    const struct cluster_node *node;
    struct store *store;
    /* Replaced between tasks, so retain it across a wait. */
    const struct image *image;

    /* The rest is this package's. */
    struct controller *controller; /* on shard 0 */
    struct map partitions_by_group;
    struct list partitions;
    struct partition_listener listener;
    struct list observers;
    struct semaphore tending; /* whoever holds it may close partitions, or walk them and wait */
    VECTOR(struct leader) leaders; /* by group */
    VECTOR(struct leader_update) unannounced;
    bool announcing;
    size_t electing_count; /* sole voters that do not lead yet */
    struct condition changed;
    int64_t next_producer_id;
    int64_t producer_id_end;
    struct semaphore reserving;
    struct fiber_scope scope;
    struct fiber_scope background;
    bool stopping;
};

/* The shard that a group's replica lives on. */
static inline uint32_t cluster_home_shard(uint64_t group, uint32_t shard_count)
{
    return (uint32_t)(group % shard_count);
}

static inline uint32_t cluster_shard_of(const struct cluster *cluster, uint64_t group)
{
    return cluster_home_shard(group, cluster->shard->count);
}

/* The life of a node's views: create on every shard, start on shard 0, stop on every shard, and
 * once all have stopped and nothing uses them, destroy on every shard. */
struct cluster *cluster_create(struct shard *shard, const struct cluster_node *node,
                               struct store *store);
/* Replays the controller's log, founds the cluster with the cluster properties in `config` if it
 * is new, registers `broker`, and opens the node's partitions. */
MUST_USE enum status cluster_start(struct fiber *fiber, struct cluster *cluster,
                                   const struct config *config, const struct broker *broker,
                                   struct error *error);
/* Ends all leadership, and with it every wait. Commands are refused from here on. */
void cluster_stop(struct fiber *fiber, struct cluster *cluster);
void cluster_destroy(struct fiber *fiber, struct cluster *cluster);

/* The replica on this shard, or NULL. */
struct partition *cluster_partition(const struct cluster *cluster, uint64_t group);
struct leader cluster_leader(const struct cluster *cluster, uint64_t group);

/* Observe before the start, to hear of every leader. link_remove ends it. */
static inline void cluster_observe(struct cluster *cluster, struct cluster_observer *observer)
{
    list_push(&cluster->observers, &observer->link);
}

/* Has the controller carry the command out, and completes it with the leader's choices, which may
 * lie in `arena`. On success every shard has the new image, and new partitions have leaders.
 * `error` gets a sentence for the client. */
MUST_USE enum kafka_error cluster_submit(struct fiber *fiber, struct cluster *cluster,
                                         struct command *command, struct arena *arena,
                                         struct error *error);
/* An id that the cluster never gave before. */
MUST_USE enum kafka_error cluster_new_producer_id(struct fiber *fiber, struct cluster *cluster,
                                                  int64_t *id);
