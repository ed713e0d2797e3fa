/* The controller's leader gives internal topics more replicas once there are brokers for them. */
#include "src/cluster/audit_topic.h"
#include "src/cluster/controller.h"
#include "src/cluster/plan.h"
#include "src/reactor/probe.h"

#define COMMAND_TIMEOUT (5 * SECOND)
#define RETRY_DELAY SECOND

static enum kafka_error grow(struct fiber *fiber, struct controller *controller,
                             const struct topic *topic, int32_t index)
{
    const struct assignment *assignment = topic->assignments[index];
    AUTO(arena_free) struct arena arena = {0};
    int32_t nodes[USUAL_REPLICATION_FACTOR];
    for (uint32_t number = 0; number < assignment->count; number++)
        nodes[number] = assignment->placements[number].node;
    placement_extend(&(struct plan){controller->cluster, controller->image, &arena}, nodes,
                     assignment->count, USUAL_REPLICATION_FACTOR);
    struct command command = {COMMAND_MOVE, .id = topic->id,
                              .replicas = {nodes, ARRAY_COUNT(nodes)}, .partition = index,
                              .revision = assignment->revision};
    PROBE(controller->cluster->shard, true, "internal topic grown");
    return controller_execute(fiber, controller, &command, &arena,
                              controller->cluster->shard->now + COMMAND_TIMEOUT, NULL)
        .outcome;
}

static bool grow_topic(struct fiber *fiber, struct controller *controller,
                       const struct topic *topic)
{
    for (int32_t index = 0; index < topic->partition_count; index++) {
        const struct assignment *assignment = topic->assignments[index];
        if (!assignment->is_moving && !assignment->is_disabled &&
            assignment->count < USUAL_REPLICATION_FACTOR &&
            grow(fiber, controller, topic, index) != KAFKA_NONE)
            return false;
    }
    return true;
}

/* One whose number of replicas was chosen keeps it. */
static bool should_grow(const struct controller *controller, const struct topic *topic)
{
    if (is_audit_topic(topic->name))
        return !config_has_value(controller->image->config, PROPERTY_AUDIT_LOG_REPLICATION_FACTOR);
    if (slice_equal(topic->name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        return !config_has_value(controller->cluster->node->config,
                                 PROPERTY_SCHEMA_REGISTRY_REPLICATION_FACTOR);
    return topic_name_is_internal(topic->name);
}

static bool grow_all(struct fiber *fiber, struct controller *controller)
{
    const struct image *image = image_retain(controller->image);
    bool is_done = true;
    VECTOR_FOR_EACH (topic, &image->topics)
        if (should_grow(controller, *topic))
            is_done &= grow_topic(fiber, controller, *topic);
    image_release(image);
    return is_done;
}

void growth_keep_internal_topics(struct fiber *fiber, void *argument)
{
    struct controller *controller = argument;
    for (uint64_t reviewed_index = 0; !controller->cluster->stopping;) {
        const uint64_t index = controller->image->index;
        if (!replica_is_leader(&controller->replica) || index == reviewed_index ||
            image_staying_count(controller->image) < USUAL_REPLICATION_FACTOR)
            controller_wait(fiber, controller, TIME_NEVER);
        else if (grow_all(fiber, controller))
            reviewed_index = index;
        else
            fiber_sleep(fiber, RETRY_DELAY);
    }
}
