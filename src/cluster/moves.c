/* Tells the controller of the moves whose Raft groups have reached their targets. */
#include "src/cluster/internal.h"
#include "src/reactor/probe.h"

#define RETRY_DELAY (200 * MILLISECOND)

/* The assignment, if the replica has brought it to its end. */
static const struct assignment *finished_assignment(const struct cluster *cluster,
                                                    const struct partition *partition)
{
    if (partition == NULL || !partition_is_leader(partition) ||
        !replica_has_reached_target(&partition->replica))
        return NULL;
    const struct assignment *assignment = image_find_assignment(cluster->image, partition->group);
    /* The replica learns of a new target a moment after the shard has the image. */
    return assignment != NULL && assignment->is_moving &&
                   partition->replica.target.revision >= assignment->revision
               ? assignment
               : NULL;
}

void moves_note(struct cluster *cluster, const struct partition *partition)
{
    if (finished_assignment(cluster, partition) == NULL)
        return;
    VECTOR_FOR_EACH (group, &cluster->finished_moves)
        if (*group == partition->group)
            return;
    VECTOR_PUSH(&cluster->finished_moves, partition->group);
    condition_broadcast(&cluster->changed);
}

static void finish(struct fiber *fiber, struct cluster *cluster, uint64_t group)
{
    if (FAULT_SITE(cluster->shard, "end of a move is told late"))
        fiber_sleep(fiber, 2 * SECOND);
    const struct partition *partition = cluster_partition(cluster, group);
    const struct assignment *assignment = finished_assignment(cluster, partition);
    if (assignment == NULL)
        return;
    AUTO(arena_free) struct arena arena = {0};
    struct command command = {COMMAND_FINISH_MOVE, .id = cluster_topic_of(cluster, partition)->id,
                              .partition = partition->index, .revision = assignment->revision};
    PROBE(cluster->shard, true, "move finished");
    if (cluster_submit(fiber, cluster, &command, &arena, NULL) == KAFKA_NONE)
        return;
    fiber_sleep(fiber, RETRY_DELAY);
    moves_note(cluster, cluster_partition(cluster, group));
}

void moves_keep_finishing(struct fiber *fiber, void *argument)
{
    struct cluster *cluster = argument;
    while (!cluster->stopping) {
        if (cluster->finished_moves.count == 0) {
            condition_wait(fiber, &cluster->changed);
            continue;
        }
        const uint64_t group = cluster->finished_moves.items[0];
        VECTOR_REMOVE(&cluster->finished_moves, 0, 1);
        finish(fiber, cluster, group);
    }
}
