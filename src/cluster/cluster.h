/* One shard's view of the cluster: the current image, who leads each partition, and the replicas
 * that live on the shard. Each is used on its own shard alone. */
#pragma once

#include "src/cluster/command.h"
#include "src/partition/partition.h"
#include "src/raft/host.h"
#include "src/storage/store.h"

/* Begins the cause of such a failure. */
#define METADATA_UNREADABLE "cannot read the cluster's metadata"

/* What the shards of a node share. It does not change while they run. */
struct cluster_node {
    struct uuid cluster;
    struct uuid directory;
    /* The controller's voters before its first entry. */
    const struct uuid *founders;
    size_t founder_count;
    const struct config *config; /* gives the cluster properties, should this node found it */
    struct cluster **shards;
    struct store **stores;
    struct archive_cache **caches;
    const char *cache_directory;
    /* Called on any shard when the node cannot go on. */
    void (*failed)(void *context, struct shard *shard, const char *cause);
    void *context;
    uint32_t feature_version; /* the newest that this build has */
};

struct leader {
    int32_t node;  /* -1 when none is known, or its node is down */
    int32_t epoch; /* the last that is known, or -1 */
    /* One bit for each of the assignment's placements, in their order. With no leader, those that
     * were last in sync. */
    uint32_t in_sync;
};

struct cluster_observer {
    /* For a replica on this shard. It is called when one stops leading before it closes, too. */
    void (*leadership_changed)(struct cluster_observer *observer, struct partition *partition);
    /* May be NULL. The shard has a new image, and its replicas have yet to follow. */
    void (*image_changed)(struct cluster_observer *observer, const struct image *old);
    /* May be NULL. A leader on this shard has appended the marker, which is not yet committed. */
    void (*marker_appended)(struct cluster_observer *observer, struct partition *partition,
                            const struct marker *marker, uint64_t index);
    struct link link;
};

/* Numbers of the barriers that confirm topics, one at a time. */
struct barrier_rounds {
    uint64_t wanted;
    uint64_t begun;
    uint64_t ended;
    uint64_t passed;
};

struct cluster {
    struct shard *shard;
    const struct cluster_node *node;
    struct store *store;
    struct objstore *objstore; /* configured as the image says */
    struct archive_cache *cache;
    /* Replaced between tasks, so retain it across a wait. */
    const struct image *image;
    int32_t node_id;          /* -1 until the image has this node's directory */
    struct condition changed; /* a new image, news of a leader, or the stop */
    uint64_t route_changes;   /* rises with all news of leaders */
    bool stopping;
    int64_t cut_off_until; /* for a reader: it asks for no consumers before this monotonic time */

    /* The rest is this package's. */
    struct rpc *rpc;
    struct raft_host raft;
    struct controller *controller; /* on shard 0 */
    const struct broker *broker;   /* on shard 0 */
    bool has_registered;           /* on shard 0, in this run */
    struct gossip *gossip;
    struct calls *calls;
    struct map partitions_by_group;
    struct producer_pool producers;
    struct list partitions;
    struct partition_listener listener;
    struct list observers;
    struct semaphore tending;    /* whoever holds it may close partitions, or walk them and wait */
    VECTOR(struct route) routes; /* by group */
    struct route_batch *unreported;
    struct task report;
    VECTOR(uint64_t) finished_moves; /* groups whose controller has yet to hear of it */
    int64_t next_producer_id;
    int64_t producer_id_end;
    struct semaphore reserving;
    uint64_t failed_reservations;
    struct barrier_rounds barriers;
    struct fiber_scope scope;
    struct fiber_scope background;
};

/* The shard of this node's replica, or the caller's own where the node has none. */
static inline uint32_t cluster_shard_of(const struct cluster *cluster,
                                        const struct assignment *assignment)
{
    const struct placement *own = assignment_find(assignment, cluster->node_id);
    return own != NULL ? own->core % cluster->shard->count : cluster->shard->index;
}

static inline bool cluster_awaits_founders(const struct cluster *cluster, const struct image *image)
{
    return image->brokers.count + image->removed_count < cluster->node->founder_count;
}

static inline bool cluster_is_reader(const struct cluster *cluster)
{
    return config_integer(cluster->node->config, PROPERTY_WEIR_ROLE) == ROLE_READER;
}

/* The life of a node's views: create on every shard, start on shard 0, stop on every shard, and
 * once all have stopped and nothing uses them, destroy on every shard. */
struct cluster *cluster_create(struct shard *shard, const struct cluster_node *node,
                               struct rpc *rpc);
/* Starts the controller's replica, registers `broker`, and opens the node's partitions. A node that
 * is registered already needs no quorum for that. `broker` lasts until the stop. */
MUST_USE enum status cluster_start(struct fiber *fiber, struct cluster *cluster,
                                   const struct broker *broker, struct error *error);
/* Ends all leadership, and with it every wait. Commands are refused from here on. */
void cluster_stop(struct fiber *fiber, struct cluster *cluster);
/* After every service has stopped: waits until this shard's calls are all back. */
void cluster_drain(struct fiber *fiber, struct cluster *cluster);
void cluster_destroy(struct fiber *fiber, struct cluster *cluster);

/* The replica on this shard, or NULL. */
struct partition *cluster_partition(const struct cluster *cluster, uint64_t group);
/* NULL once the image has dropped it. Its name may be another, after it was set aside. */
const struct topic *cluster_topic_of(const struct cluster *cluster,
                                     const struct partition *partition);
/* Goes through the replicas on this shard: pass NULL for the first. Do not wait meanwhile. */
struct partition *cluster_next_partition(const struct cluster *cluster,
                                         const struct partition *partition);
/* On shard 0: this node's replica of the controller's group, or NULL before the start. */
const struct replica *cluster_controller_replica(const struct cluster *cluster);
/* On shard 0: what that has committed and applied, which the shards may yet have to get. Or NULL.
 */
const struct image *cluster_applied_image(const struct cluster *cluster);
/* On shard 0. False before the node has joined, and once it stops. */
bool cluster_leads_controller(const struct cluster *cluster);

/* The next four are for shard 0, and give what this node has last heard. */
/* -1 when none is known. */
int32_t cluster_controller_id(const struct cluster *cluster);
/* In the controller, by any configuration that may still count. */
bool cluster_is_voter(const struct cluster *cluster, struct uuid directory);
struct node_report cluster_node_report(const struct cluster *cluster, const struct broker *broker);
void cluster_hand_over_controller(struct cluster *cluster, struct uuid directory);

/* Call once a beat. It also has leaderships handed over while the disk is full. */
struct shard_health cluster_check_health(struct cluster *cluster);

/* As this node has last heard. */
struct leader cluster_leader(const struct cluster *cluster, const struct assignment *assignment);
bool cluster_node_is_up(const struct cluster *cluster, int32_t node);
/* It is up, and does not wait for room on its disk to finish its start. */
bool cluster_node_takes_clients(const struct cluster *cluster, int32_t node);
/* It is up, and opens its partitions. */
bool cluster_node_serves(const struct cluster *cluster, int32_t node);
/* The same, and it can read the bucket as far as it knows. */
bool cluster_reader_serves(const struct cluster *cluster, const struct broker *reader);
/* -1 for none. A NULL assignment stands for the controller's group. */
int32_t cluster_leader_id(const struct cluster *cluster, const struct assignment *assignment);
/* Asks the partition's leader, wherever it is, to hand over to `node`, which it does if that one is
 * in sync. The request may be lost: watch cluster_leader_id, and ask again. */
void cluster_ask_for_leader(struct cluster *cluster, const struct assignment *assignment,
                            int32_t node);

/* Observe before the start, to hear of every leader. link_remove ends it. */
static inline void cluster_observe(struct cluster *cluster, struct cluster_observer *observer)
{
    list_push(&cluster->observers, &observer->link);
}

/* Has the controller's leader, on whichever node, carry the command out, and completes it with the
 * leader's choices, which may lie in `arena`. It then waits, within bounds, until every shard has
 * the new image and new partitions have leaders. After KAFKA_REQUEST_TIMED_OUT the command may
 * still take effect, and after any other error it never does. KAFKA_NOT_CONTROLLER means that no
 * leader was found in time. A barrier succeeds only with its image. `error` gets a sentence for the
 * client. */
MUST_USE enum kafka_error cluster_submit(struct fiber *fiber, struct cluster *cluster,
                                         struct command *command, struct arena *arena,
                                         struct error *error);
/* Founders that have yet to register count, so that an early topic does not keep too few copies.
 * Until they have, a creation that needs them gives KAFKA_NOT_ENOUGH_REPLICAS. */
int32_t cluster_most_replicas(const struct cluster *cluster, const struct image *image);
/* What a new topic gets where neither it nor the cluster's properties name one. */
int32_t cluster_usual_replication_factor(const struct cluster *cluster, const struct image *image);
/* An id that the cluster never gave before. */
MUST_USE enum kafka_error cluster_new_producer_id(struct fiber *fiber, struct cluster *cluster,
                                                  int64_t *id);
