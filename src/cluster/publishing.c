/* Brings the applied image to every shard. */
#include "src/cluster/controller.h"
#include "src/reactor/probe.h"

struct publication {
    const struct cluster_node *node;
    const struct image *old;
    const struct image *image;
    atomic_bool moves_logs;
    atomic_bool is_cut_short;
};

static struct cluster *own_cluster(const struct fiber *fiber, const struct publication *publication)
{
    return publication->node->shards[fiber_shard(fiber)->index];
}

static void release(struct fiber *fiber, void *argument)
{
    struct publication *publication = argument;
    if (replicas_release(fiber, own_cluster(fiber, publication), publication->image,
                         &publication->moves_logs) != STATUS_OK)
        publication->is_cut_short = true;
}

static void follow(struct fiber *fiber, void *argument)
{
    const struct publication *publication = argument;
    replicas_follow(fiber, own_cluster(fiber, publication), publication->old);
}

static enum status move_logs(struct fiber *fiber, const struct cluster *cluster)
{
    struct error error;
    const enum status status = stores_move_logs(fiber, cluster->node->stores, &error);
    if (status != STATUS_OK) {
        error_prefix(&error, "cannot move a replica to another shard");
        cluster_fail(cluster, &error);
    }
    return status;
}

/* False when the node is going down. A log that is still on another shard must then not be missed
 * and made anew. */
static bool publish(struct fiber *fiber, struct cluster *cluster, const struct image *image)
{
    if (!uuid_equal(image->cluster, cluster->node->cluster)) {
        cluster_fail(
            cluster,
            &(struct error){"the data directory's identity names another cluster than the "
                            "journals beside it; never mix the files of two data directories"});
        return false;
    }
    if (image->feature_version > cluster->node->feature_version) {
        struct error cause;
        error_set(&cause, OLD_BUILD_CAUSE, image->feature_version, cluster->node->feature_version);
        cluster_fail(cluster, &cause);
        return false;
    }
    struct publication publication = {cluster->node, image_retain(cluster->image), image};
    const bool was_member = cluster->node_id >= 0;
    fiber_call_all(fiber, release, &publication);
    if (!was_member)
        gossip_tell_peers(cluster, NULL);
    const bool may_follow = !publication.is_cut_short &&
                            (!publication.moves_logs || move_logs(fiber, cluster) == STATUS_OK);
    if (may_follow)
        fiber_call_all(fiber, follow, &publication);
    image_release(publication.old);
    return may_follow;
}

/* After a restart, the snapshot alone may be older than what was published before. */
static bool is_publishable(const struct controller *controller)
{
    const uint64_t index = controller->applied_index;
    return index > controller->published_index &&
           replica_is_committed(&controller->replica, index) &&
           (controller->published_index > 0 ||
            !replica_is_committed(&controller->replica, index + 1));
}

void publishing_keep_up(struct fiber *fiber, void *argument)
{
    struct controller *controller = argument;
    struct cluster *cluster = controller->cluster;
    while (!cluster->stopping) {
        if (!is_publishable(controller)) {
            controller_wait(fiber, controller, TIME_NEVER);
            continue;
        }
        const uint64_t index = controller->applied_index;
        const struct image *image = image_retain(controller->image);
        /* With an older image after a crash, the node could create anew a replica that it had
         * deleted, which would vote again without its promises. */
        replica_save_commit(fiber, &controller->replica, image->index);
        if (FAULT_SITE(cluster->shard, "image is published late"))
            fiber_sleep(fiber, SECOND);
        PROBE(cluster->shard, image != cluster->image && uuid_is_zero(image->cluster),
              "restart before the founding command");
        const bool is_published = !cluster->stopping && (image->index == cluster->image->index ||
                                                         publish(fiber, cluster, image));
        image_release(image);
        if (!is_published)
            return;
        controller->published_index = index;
        condition_broadcast(&controller->changed);
    }
}
