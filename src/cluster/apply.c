/* What each committed command does to the image. */
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"

static enum status configure(struct config *config, enum property_scope scope,
                             const struct command *command, struct error *error)
{
    if (command->replaces_settings)
        PROPERTY_FOR_EACH (id, scope)
            config_unset(config, id);
    VECTOR_FOR_EACH (setting, &command->settings) {
        const enum property_id id = property_find(scope, setting->name);
        if (id != PROPERTY_NONE && slice_is_null(setting->value))
            config_unset(config, id);
        else
            TRY(config_set_named(config, scope, setting->name, setting->value, error));
    }
    return STATUS_OK;
}

static uint64_t least_common_multiple(uint64_t a, uint64_t b)
{
    uint64_t divisor = a;
    for (uint64_t other = b; other != 0;) {
        const uint64_t rest = divisor % other;
        divisor = other;
        other = rest;
    }
    const uint64_t multiple = divisor > 0 ? a / divisor * b : 0;
    CHECK(multiple > 0);
    return multiple;
}

/* A node's replicas take its shards in turn. Leaders take the nodes in turn too, so the order
 * shifts whenever the two would repeat together: else one shard could get all that a node leads. */
static uint32_t next_core(struct image *image, struct broker *broker)
{
    const uint64_t number = broker->placed_count++;
    return (uint32_t)(number +
                      number / least_common_multiple(image->brokers.count, broker->shard_count));
}

static enum status check_nodes(const struct command *command, const struct image *image,
                               struct error *error)
{
    VECTOR_FOR_EACH (node, &command->replicas)
        if (image_find_broker(image, *node) == NULL)
            return FAIL(error, STATUS_CORRUPT, "a command names the unknown broker %d", *node);
    return STATUS_OK;
}

/* Takes the reference. */
static enum status assign(struct image *image, struct topic *topic, int32_t index,
                          struct assignment *assignment, struct error *error)
{
    if (!assignment_is_sound(assignment, image)) {
        memory_free(assignment);
        return FAIL(error, STATUS_CORRUPT, "a command leaves a partition with impossible replicas");
    }
    draft_assign(image, topic, index, assignment);
    return STATUS_OK;
}

static enum status add_partitions(const struct command *command, struct image *image,
                                  struct topic *topic, struct error *error)
{
    const int32_t first = topic->partition_count;
    const uint32_t factor = (uint32_t)command->replication_factor;
    if (factor < 1 || factor > REPLICATION_FACTOR_MAX || command->partition_count <= first ||
        command->replicas.count != (size_t)(command->partition_count - first) * factor)
        return FAIL(error, STATUS_CORRUPT, "a command places too few or too many replicas");
    topic_grow(topic, command->partition_count);
    const int32_t *node = command->replicas.items;
    CHECK(node != NULL);
    for (int32_t index = first; index < topic->partition_count; index++) {
        struct assignment *assignment = assignment_create(factor, factor);
        assignment->group = image->next_group++;
        assignment->revision = assignment->founding_revision = image->index;
        assignment->target_count = factor;
        for (uint32_t number = 0; number < factor; number++) {
            struct broker *broker = draft_edit_broker(image, *node++);
            assignment->placements[number] =
                (struct placement){broker->id, next_core(image, broker), 0, (int32_t)number};
            assignment->founders[number] = broker->directory;
        }
        TRY(assign(image, topic, index, assignment, error));
    }
    return STATUS_OK;
}

static struct assignment *assignment_copy(const struct assignment *old,
                                          const struct placement *placements, uint32_t count)
{
    struct assignment *assignment = assignment_create(count, old->founder_count);
    assignment->group = old->group;
    assignment->revision = old->revision;
    assignment->founding_revision = old->founding_revision;
    assignment->is_moving = old->is_moving;
    assignment->target_count = old->target_count;
    memcpy(assignment->placements, placements, count * sizeof *placements);
    memcpy(assignment->founders, old->founders, old->founder_count * sizeof *old->founders);
    return assignment;
}

/* The target becomes the origin of the next move. */
static struct assignment *settle(struct assignment *assignment)
{
    assignment->is_moving = false;
    for (uint32_t number = 0; number < assignment->count; number++)
        assignment->placements[number].origin_rank = (int32_t)number;
    return assignment;
}

static struct assignment *retarget(const struct command *command, struct image *image,
                                   const struct assignment *old)
{
    struct placement placements[REPLICATION_FACTOR_MAX + PLACEMENTS_MAX];
    uint32_t count = 0;
    bool adds = false;
    VECTOR_FOR_EACH (node, &command->replicas) {
        const struct placement *kept = assignment_find(old, *node);
        placements[count] =
            kept != NULL
                ? *kept
                : (struct placement){*node, next_core(image, draft_edit_broker(image, *node)),
                                     image->index, NOT_IN_ORIGIN};
        adds |= placements[count++].origin_rank == NOT_IN_ORIGIN;
    }
    for (uint32_t number = 0; number < old->count; number++)
        if (!command_names_node(command, old->placements[number].node))
            placements[count++] = old->placements[number];
    struct assignment *assignment = assignment_copy(old, placements, count);
    assignment->revision = image->index;
    assignment->target_count = (uint32_t)command->replicas.count;
    assignment->is_moving = true;
    return adds || count > assignment->target_count ? assignment : settle(assignment);
}

static struct assignment *change_shard(const struct command *command, const struct assignment *old)
{
    struct assignment *assignment = assignment_copy(old, old->placements, old->count);
    for (uint32_t number = 0; number < assignment->count; number++)
        if (assignment->placements[number].node == command->node)
            assignment->placements[number].core = command->shard;
    return assignment;
}

static enum status change_partition(const struct command *command, struct image *image,
                                    struct topic *topic, struct error *error)
{
    const bool retargets = command->kind == COMMAND_MOVE || command->kind == COMMAND_CANCEL_MOVE;
    if (!topic_has_partition(topic, command->partition) ||
        (retargets &&
         (command->replicas.count == 0 || command->replicas.count > REPLICATION_FACTOR_MAX)))
        return FAIL(error, STATUS_CORRUPT, "a command moves a partition that cannot be moved so");
    const struct assignment *old = topic->assignments[command->partition];
    struct assignment *assignment = NULL;
    if (retargets)
        assignment = retarget(command, image, old);
    else if (command->kind == COMMAND_FINISH_MOVE)
        assignment = settle(assignment_copy(old, old->placements, old->target_count));
    else
        assignment = change_shard(command, old);
    return assign(image, topic, command->partition, assignment, error);
}

static enum status change_topic(const struct command *command, struct image *image,
                                struct error *error)
{
    const struct topic *old = image_find_topic_by_id(image, command->id);
    if (old == NULL)
        return FAIL(error, STATUS_CORRUPT, "a command names the unknown topic %.*s",
                    SLICE_PRINT(command->name));
    if (command->kind == COMMAND_DELETE_TOPIC) {
        draft_remove_topic(image, old);
        return STATUS_OK;
    }
    struct topic *topic = draft_edit_topic(image, old);
    if (command->kind == COMMAND_CONFIGURE_TOPIC)
        return configure(topic->config, SCOPE_TOPIC, command, error);
    if (command->kind == COMMAND_ADD_PARTITIONS)
        return add_partitions(command, image, topic, error);
    return change_partition(command, image, topic, error);
}

static enum status create_topic(const struct command *command, struct image *image,
                                struct error *error)
{
    struct topic *topic = draft_create_topic(image, command->name, command->id);
    if (topic == NULL)
        return FAIL(error, STATUS_CORRUPT, "a command creates a topic that cannot be created");
    TRY(add_partitions(command, image, topic, error));
    return configure(topic->config, SCOPE_TOPIC, command, error);
}

static enum status register_broker(struct broker broker, struct image *image, struct error *error)
{
    if (!broker_is_sound(&broker))
        return FAIL(error, STATUS_CORRUPT, "a command registers a broker without an id or a shard");
    const struct broker *old = image_find_broker(image, broker.id);
    broker.directory_index = image->brokers_index = image->index;
    if (old != NULL) {
        broker.placed_count = old->placed_count;
        broker.replica_count = old->replica_count;
        broker.preferred_count = old->preferred_count;
        broker.in_maintenance = old->in_maintenance;
        broker.is_leaving = old->is_leaving;
        broker.is_absent = old->is_absent;
        if (uuid_equal(old->directory, broker.directory))
            broker.directory_index = old->directory_index;
        else
            VECTOR_PUSH(&image->retired, (struct retired_directory){old->directory, old->id});
    }
    image->is_rebalancing |= old == NULL && image->topics.count > 0;
    draft_put_broker(image, &broker);
    return STATUS_OK;
}

static enum status change_broker(const struct command *command, struct image *image,
                                 struct error *error)
{
    struct broker *broker = draft_edit_broker(image, command->node);
    if (broker == NULL || (command->kind == COMMAND_REMOVE_BROKER && broker->replica_count > 0))
        return FAIL(error, STATUS_CORRUPT, "a command cannot change broker %d so", command->node);
    if (command->kind == COMMAND_SET_MAINTENANCE) {
        broker->in_maintenance = command->turns_on;
        return STATUS_OK;
    }
    image->brokers_index = image->index;
    if (command->kind == COMMAND_REMOVE_BROKER) {
        VECTOR_PUSH(&image->retired, (struct retired_directory){broker->directory, broker->id});
        image->removed_count++;
        draft_remove_broker(image, broker->id);
        return STATUS_OK;
    }
    *(command->kind == COMMAND_SET_LEAVING ? &broker->is_leaving : &broker->is_absent) =
        command->turns_on;
    /* Others may have taken its replicas meanwhile. */
    image->is_rebalancing |= !command->turns_on;
    return STATUS_OK;
}

static enum status set_quota(const struct command *command, struct image *image,
                             struct error *error)
{
    const struct quota *old = image_find_quota(image, command->name);
    struct quota quota = old != NULL ? *old : (struct quota){0};
    quota.key = command->name;
    VECTOR_FOR_EACH (setting, &command->settings) {
        const enum quota_kind kind = quota_kind_find(setting->name);
        if (kind == QUOTA_KIND_COUNT)
            return FAIL(error, STATUS_UNSUPPORTED, "a quota comes from a newer weir");
        struct reader value = reader_make(setting->value);
        quota.rates[kind] = read_rate(&value);
    }
    draft_put_quota(image, quota);
    return STATUS_OK;
}

static enum status configure_group(const struct command *command, struct image *image,
                                   struct error *error)
{
    struct config *config = config_clone(image_find_group_config(image, command->name));
    const enum status status = configure(config, SCOPE_GROUP, command, error);
    draft_put_group_config(image, command->name, config);
    return status;
}

enum status command_apply(const struct command *command, struct image *image, struct error *error)
{
    TRY(check_nodes(command, image, error));
    switch (command->kind) {
    case COMMAND_FOUND_CLUSTER:
        image->cluster = command->id;
        image->config_index = image->index;
        return configure(image->config, SCOPE_CLUSTER, command, error);
    case COMMAND_REGISTER_BROKER:
        return register_broker(command->broker, image, error);
    case COMMAND_CREATE_TOPIC:
        return create_topic(command, image, error);
    case COMMAND_ADD_PARTITIONS:
    case COMMAND_DELETE_TOPIC:
    case COMMAND_CONFIGURE_TOPIC:
    case COMMAND_MOVE:
    case COMMAND_CANCEL_MOVE:
    case COMMAND_FINISH_MOVE:
    case COMMAND_MOVE_TO_SHARD:
        return change_topic(command, image, error);
    case COMMAND_SET_MAINTENANCE:
    case COMMAND_SET_LEAVING:
    case COMMAND_SET_ABSENT:
    case COMMAND_REMOVE_BROKER:
        return change_broker(command, image, error);
    case COMMAND_SET_REBALANCING:
        image->is_rebalancing = command->turns_on;
        return STATUS_OK;
    case COMMAND_CONFIGURE_CLUSTER:
        image->config_index = image->index;
        return configure(image->config, SCOPE_CLUSTER, command, error);
    case COMMAND_CONFIGURE_GROUP:
        return configure_group(command, image, error);
    case COMMAND_SET_QUOTA:
        return set_quota(command, image, error);
    case COMMAND_RESERVE_PRODUCER_IDS:
        image->next_producer_id = command->first_producer_id + command->producer_id_count;
        return STATUS_OK;
    }
    return FAIL(error, STATUS_UNSUPPORTED, "command %d comes from a newer weir", command->kind);
}

enum status command_apply_encoded(struct slice bytes, struct image *image, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    struct command command;
    TRY(command_decode(bytes, &arena, &command, error));
    return command_apply(&command, image, error);
}
