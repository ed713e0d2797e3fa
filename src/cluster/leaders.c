/* Tells every shard who leads the partitions of this one. */
#include "src/cluster/internal.h"

struct announcement {
    const struct cluster_node *node;
    const struct leader_update *items;
    size_t count;
};

struct leader cluster_leader(const struct cluster *cluster, uint64_t group)
{
    return group < cluster->leaders.count ? cluster->leaders.items[group] : (struct leader){-1, -1};
}

static void hear(struct fiber *fiber, void *argument)
{
    const struct announcement *announcement = argument;
    struct cluster *cluster = announcement->node->shards[fiber_shard(fiber)->index];
    VECTOR_FOR_EACH (update, announcement) {
        while (cluster->leaders.count <= update->group)
            VECTOR_PUSH(&cluster->leaders, (struct leader){-1, -1});
        cluster->leaders.items[update->group] = update->leader;
    }
}

static void announce(struct fiber *fiber, void *argument)
{
    struct cluster *cluster = argument;
    while (cluster->unannounced.count > 0) {
        __typeof__(cluster->unannounced) updates = cluster->unannounced;
        memset(&cluster->unannounced, 0, sizeof cluster->unannounced);
        fiber_call_all(fiber, hear,
                       &(struct announcement){cluster->node, updates.items, updates.count});
        VECTOR_FREE(&updates);
    }
    cluster->announcing = false;
    condition_broadcast(&cluster->changed);
}

void leaders_note(struct partition_listener *listener, struct partition *partition)
{
    struct cluster *cluster = CONTAINER_OF(listener, struct cluster, listener);
    const bool leads = partition_is_leader(partition);
    cluster->electing_count -= leads;
    LIST_FOR_EACH (observer, &cluster->observers, struct cluster_observer, link)
        observer->leadership_changed(observer, partition);
    if (cluster->stopping)
        return;
    const struct leader leader = {leads ? cluster->node->id : -1,
                                  partition_leader_epoch(partition)};
    VECTOR_PUSH(&cluster->unannounced, (struct leader_update){partition->group, leader});
    if (!cluster->announcing)
        fiber_spawn(&cluster->scope, announce, cluster);
    cluster->announcing = true;
}

void leaders_settle(struct fiber *fiber, struct cluster *cluster)
{
    while (!cluster->stopping && (cluster->electing_count > 0 || cluster->announcing))
        condition_wait(fiber, &cluster->changed);
}
