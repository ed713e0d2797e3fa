/* Confirms with the controller that a replica's topic still exists.
 *
 * A barrier waits for every shard to follow the image, and a shard closes a deleted topic's replica
 * only once the asker has unpinned it. So the barrier has a fiber of its own, which askers share.
 */
#include "src/cluster/internal.h"

#define CONFIRMATION_PATIENCE (2 * SECOND)

static void submit_barriers(struct fiber *fiber, void *argument)
{
    struct cluster *cluster = argument;
    struct barrier_rounds *rounds = &cluster->barriers;
    while (rounds->ended < rounds->wanted) {
        AUTO(arena_free) struct arena arena = {0};
        struct command barrier = {COMMAND_BARRIER};
        rounds->begun++;
        if (!cluster->stopping &&
            cluster_submit(fiber, cluster, &barrier, &arena, NULL) == KAFKA_NONE)
            rounds->passed = rounds->begun;
        rounds->ended = rounds->begun;
        condition_broadcast(&cluster->changed);
    }
}

static bool is_current(const struct fiber *fiber, const struct cluster *cluster,
                       const struct partition *partition)
{
    return !cluster->stopping && !fiber_is_cancelled(fiber) && partition_is_leader(partition) &&
           cluster_topic_of(cluster, partition) != NULL;
}

enum status confirm_topic(struct partition_listener *listener, struct fiber *fiber,
                          struct partition *partition)
{
    struct cluster *cluster = CONTAINER_OF(listener, struct cluster, listener);
    struct barrier_rounds *rounds = &cluster->barriers;
    if (!is_current(fiber, cluster, partition))
        return STATUS_NOT_LEADER;
    const bool is_idle = rounds->ended == rounds->wanted;
    /* One that has begun may have passed the controller before the deletion. */
    const uint64_t round = rounds->wanted = rounds->begun + 1;
    if (is_idle)
        fiber_spawn(&cluster->scope, submit_barriers, cluster);
    const int64_t deadline = cluster->shard->now + CONFIRMATION_PATIENCE;
    while (rounds->ended < round && cluster->shard->now < deadline &&
           is_current(fiber, cluster, partition))
        condition_wait_until(fiber, &cluster->changed, deadline);
    if (!is_current(fiber, cluster, partition))
        return STATUS_NOT_LEADER;
    return rounds->passed >= round ? STATUS_OK : STATUS_UNKNOWN_OUTCOME;
}
