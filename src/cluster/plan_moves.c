/* The leader's checks of the commands that move one partition. */
#include "src/cluster/plan.h"

static bool is_target(const struct command *command, const struct assignment *assignment)
{
    if (command->replicas.count != assignment->target_count)
        return false;
    for (uint32_t number = 0; number < assignment->target_count; number++)
        if (command->replicas.items[number] != assignment->placements[number].node)
            return false;
    return true;
}

static size_t origin_count(const struct assignment *assignment)
{
    size_t count = 0;
    for (uint32_t number = 0; number < assignment->count; number++)
        count += assignment->placements[number].origin_rank != NOT_IN_ORIGIN;
    return count;
}

static enum kafka_error check_target(const struct plan *plan, const struct command *command,
                                     const struct assignment *assignment, struct error *error)
{
    const size_t count = command->replicas.count;
    if (assignment->is_disabled)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "The partition is disabled, so it cannot move. Enable it first.");
    if (count < 1 || count > REPLICATION_FACTOR_MAX)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "A partition has 1 to %d replicas, not %zu.", REPLICATION_FACTOR_MAX, count);
    const enum kafka_error refusal = placement_check_nodes(plan, command, count, error);
    if (refusal != KAFKA_NONE)
        return refusal;
    if (command->keeps_replication_factor && count != assignment->target_count)
        return FAIL(error, KAFKA_INVALID_REPLICATION_FACTOR,
                    "The replication factor would change from %u to %zu.", assignment->target_count,
                    count);
    size_t involved = count;
    for (uint32_t number = 0; number < assignment->count; number++)
        involved += !command_names_node(command, assignment->placements[number].node);
    if (involved > PLACEMENTS_MAX)
        return FAIL(error, KAFKA_REASSIGNMENT_IN_PROGRESS,
                    "Too many brokers take part in this move. Let it finish, or cancel it.");
    return placement_check_room(plan, command, assignment, error) == KAFKA_NONE
               ? KAFKA_NONE
               : KAFKA_INVALID_REPLICA_ASSIGNMENT;
}

static enum kafka_error plan_return(const struct plan *plan, struct command *command,
                                    const struct assignment *assignment, struct error *error)
{
    if (!assignment->is_moving)
        return FAIL(error, KAFKA_NO_REASSIGNMENT_IN_PROGRESS, "The partition is not being moved.");
    command->replicas.count = origin_count(assignment);
    int32_t *nodes = ARENA_ARRAY(plan->arena, int32_t, command->replicas.count);
    for (uint32_t number = 0; number < assignment->count; number++)
        if (assignment->placements[number].origin_rank != NOT_IN_ORIGIN)
            nodes[assignment->placements[number].origin_rank] = assignment->placements[number].node;
    command->replicas.items = nodes;
    return KAFKA_NONE;
}

static enum kafka_error plan_shard(struct plan *plan, const struct command *command,
                                   const struct assignment *assignment, struct error *error)
{
    const struct placement *placement = assignment_find(assignment, command->node);
    if (placement == NULL)
        return FAIL(error, KAFKA_REPLICA_NOT_AVAILABLE,
                    "Broker %d has no replica of the partition.", command->node);
    const uint32_t count = image_find_broker(plan->image, command->node)->shard_count;
    if (command->shard >= count)
        return FAIL(error, KAFKA_LOG_DIR_NOT_FOUND, "Broker %d has %u shards.", command->node,
                    count);
    plan->changes_nothing = placement->core % count == command->shard;
    return KAFKA_NONE;
}

static enum kafka_error check_recovery(const struct plan *plan, const struct command *command,
                                       const struct assignment *assignment, struct error *error)
{
    if (command->revision != assignment->revision || command->term > INT32_MAX ||
        cluster_leader(plan->cluster, assignment).node >= 0)
        return FAIL(error, KAFKA_INVALID_REQUEST, "The partition has a leader, or has moved.");
    return KAFKA_NONE;
}

enum kafka_error plan_move(struct plan *plan, struct command *command, const struct topic *topic,
                           struct error *error)
{
    if (command->kind == COMMAND_SET_DISABLED && command->partition < 0)
        return KAFKA_NONE;
    if (!topic_has_partition(topic, command->partition))
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "Topic '%.*s' has no partition %d.",
                    SLICE_PRINT(topic->name), command->partition);
    const struct assignment *assignment = topic->assignments[command->partition];
    if (command->kind == COMMAND_SET_DISABLED)
        return KAFKA_NONE;
    if (command->kind == COMMAND_FORCE_RECOVERY)
        return check_recovery(plan, command, assignment, error);
    if (command->kind == COMMAND_MOVE_TO_SHARD)
        return plan_shard(plan, command, assignment, error);
    if (command->kind == COMMAND_FINISH_MOVE) {
        plan->changes_nothing = !assignment->is_moving || assignment->revision != command->revision;
        return KAFKA_NONE;
    }
    const enum kafka_error refusal = command->kind == COMMAND_MOVE
                                         ? check_target(plan, command, assignment, error)
                                         : plan_return(plan, command, assignment, error);
    /* A move that names a revision was chosen for that assignment, and yields to a later one. */
    plan->changes_nothing = is_target(command, assignment) ||
                            (command->revision != 0 && command->revision != assignment->revision);
    return refusal;
}
