/* The leader's checks and choices, before a command enters the log. */
#include "src/cluster/command.h"
#include "src/raft/core.h"

enum {
    USUAL_REPLICATION_FACTOR = 3
};

static enum kafka_error check_settings(const struct command *command, enum property_scope scope,
                                       struct error *error)
{
    struct config *trial = config_create();
    enum status status = STATUS_OK;
    VECTOR_FOR_EACH (setting, &command->settings) {
        /* Taking back one that does not exist is a mistake too, which an empty value names. */
        if (slice_is_null(setting->value) && property_find(scope, setting->name) != PROPERTY_NONE)
            continue;
        status = config_set_named(trial, scope, setting->name, setting->value, error);
        if (status != STATUS_OK)
            break;
    }
    config_destroy(trial);
    return status == STATUS_OK ? KAFKA_NONE : KAFKA_INVALID_CONFIG;
}

static enum kafka_error check_room(const struct image *image, uint64_t new_replicas,
                                   struct error *error)
{
    const uint64_t per_shard =
        (uint64_t)config_integer(image->config, PROPERTY_TOPIC_PARTITIONS_PER_SHARD);
    uint64_t limit = 0;
    VECTOR_FOR_EACH (broker, &image->brokers)
        limit += broker->shard_count * MIN(per_shard, broker->max_replicas_per_shard);
    if (image->replica_count + new_replicas <= limit)
        return KAFKA_NONE;
    return FAIL(error, KAFKA_INVALID_PARTITIONS,
                "The cluster has %llu partition replicas and room for %llu, so it cannot take %llu "
                "more. Raise --memory or topic_partitions_per_shard.",
                (unsigned long long)image->replica_count, (unsigned long long)limit,
                (unsigned long long)new_replicas);
}

static enum kafka_error check_replicas(const struct command *command, const struct image *image,
                                       size_t count, struct error *error)
{
    const size_t factor = (size_t)command->replication_factor;
    if (command->replicas.count != count * factor)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "The assignment must name %zu brokers for each of %zu partitions.", factor,
                    count);
    for (size_t place = 0; place < command->replicas.count; place++) {
        const int32_t node = command->replicas.items[place];
        if (image_find_broker(image, node) == NULL)
            return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                        "The assignment names broker %d, which is not in the cluster.", node);
        for (size_t earlier = place - place % factor; earlier < place; earlier++)
            if (command->replicas.items[earlier] == node)
                return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                            "The assignment names broker %d twice for one partition.", node);
    }
    return KAFKA_NONE;
}

static enum kafka_error place(struct command *command, const struct image *image, size_t count,
                              struct arena *arena, struct error *error)
{
    const size_t factor = (size_t)command->replication_factor;
    const enum kafka_error refusal = check_room(image, count * factor, error);
    if (refusal != KAFKA_NONE)
        return refusal;
    if (command->replicas.count > 0)
        return check_replicas(command, image, count, error);
    int32_t *nodes = ARENA_ARRAY(arena, int32_t, count *factor);
    for (size_t partition = 0; partition < count; partition++)
        for (size_t replica = 0; replica < factor; replica++)
            nodes[partition * factor + replica] =
                image->brokers
                    .items[(image->next_group + partition + replica) % image->brokers.count]
                    .id;
    command->replicas.items = nodes;
    command->replicas.count = count * factor;
    return KAFKA_NONE;
}

static bool is_dot_or_underscore(uint8_t letter)
{
    return letter == '.' || letter == '_';
}

/* Metric names cannot tell a dot from an underscore. */
static bool names_collide(struct slice a, struct slice b)
{
    if (a.size != b.size)
        return false;
    for (size_t place = 0; place < a.size; place++)
        if (a.data[place] != b.data[place] &&
            !(is_dot_or_underscore(a.data[place]) && is_dot_or_underscore(b.data[place])))
            return false;
    return true;
}

static enum kafka_error check_new_name(struct slice name, const struct image *image,
                                       struct error *error)
{
    if (topic_name_check(name, error) != STATUS_OK)
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    if (image_find_topic(image, name) != NULL)
        return FAIL(error, KAFKA_TOPIC_ALREADY_EXISTS, "Topic '%.*s' already exists.",
                    SLICE_PRINT(name));
    VECTOR_FOR_EACH (topic, &image->topics)
        if (names_collide(name, (*topic)->name))
            return FAIL(error, KAFKA_INVALID_TOPIC_EXCEPTION,
                        "Topic '%.*s' collides with the existing topic '%.*s'.", SLICE_PRINT(name),
                        SLICE_PRINT((*topic)->name));
    return KAFKA_NONE;
}

static enum kafka_error choose_shape(struct command *command, const struct image *image,
                                     struct error *error)
{
    const bool is_assigned = command->replicas.count > 0;
    if (command->partition_count == -1)
        command->partition_count =
            (int32_t)config_integer(image->config, PROPERTY_DEFAULT_TOPIC_PARTITIONS);
    if (command->replication_factor == -1 && !topic_name_is_internal(command->name) &&
        config_has_value(image->config, PROPERTY_DEFAULT_TOPIC_REPLICATIONS))
        command->replication_factor =
            (int32_t)config_integer(image->config, PROPERTY_DEFAULT_TOPIC_REPLICATIONS);
    if (command->replication_factor == -1)
        command->replication_factor =
            image->brokers.count >= USUAL_REPLICATION_FACTOR ? USUAL_REPLICATION_FACTOR : 1;
    if (command->partition_count < 1)
        return FAIL(error, KAFKA_INVALID_PARTITIONS, "A topic needs at least 1 partition, not %d.",
                    command->partition_count);
    const int32_t most = (int32_t)MIN(image->brokers.count, RAFT_MEMBERS_MAX);
    if (command->replication_factor < 1 || command->replication_factor > most)
        return FAIL(error,
                    is_assigned ? KAFKA_INVALID_REPLICA_ASSIGNMENT
                                : KAFKA_INVALID_REPLICATION_FACTOR,
                    "The replication factor is %d, but this cluster of %zu allows from 1 to %d.",
                    command->replication_factor, image->brokers.count, most);
    return KAFKA_NONE;
}

static enum kafka_error plan_creation(struct command *command, const struct image *image,
                                      struct random *random, struct arena *arena,
                                      struct error *error)
{
    enum kafka_error refusal = check_new_name(command->name, image, error);
    if (refusal == KAFKA_NONE)
        refusal = check_settings(command, SCOPE_TOPIC, error);
    if (refusal == KAFKA_NONE)
        refusal = choose_shape(command, image, error);
    if (refusal != KAFKA_NONE)
        return refusal;
    command->id = uuid_generate(random);
    return place(command, image, (size_t)command->partition_count, arena, error);
}

static enum kafka_error plan_growth(struct command *command, const struct image *image,
                                    const struct topic *topic, struct arena *arena,
                                    struct error *error)
{
    if (topic_name_is_internal(topic->name))
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "More partitions in %s would part groups from their offsets.", OFFSETS_TOPIC);
    if (command->partition_count <= topic->partition_count)
        return FAIL(error, KAFKA_INVALID_PARTITIONS,
                    "Topic '%.*s' has %d partitions, so the new count must be greater, not %d.",
                    SLICE_PRINT(topic->name), topic->partition_count, command->partition_count);
    if (command->replicas.count > 0 && command->replication_factor != topic->replication_factor)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "The assignment must name %d brokers for each partition.",
                    topic->replication_factor);
    command->replication_factor = topic->replication_factor;
    return place(command, image, (size_t)(command->partition_count - topic->partition_count), arena,
                 error);
}

static enum kafka_error check_deletion(const struct image *image, const struct topic *topic,
                                       struct error *error)
{
    if (!config_boolean(image->config, PROPERTY_DELETE_TOPIC_ENABLE))
        return FAIL(error, KAFKA_TOPIC_DELETION_DISABLED, "delete_topic_enable is false.");
    if (topic_name_is_internal(topic->name))
        return FAIL(error, KAFKA_INVALID_REQUEST, "%s holds every group's offsets, and must stay.",
                    OFFSETS_TOPIC);
    return KAFKA_NONE;
}

static enum kafka_error plan_for_topic(struct command *command, const struct image *image,
                                       struct arena *arena, struct error *error)
{
    const bool by_id = slice_is_null(command->name);
    const struct topic *topic =
        by_id ? image_find_topic_by_id(image, command->id) : image_find_topic(image, command->name);
    if (topic == NULL && by_id)
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_ID, "No topic has this id.");
    if (topic == NULL)
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "Topic '%.*s' does not exist.",
                    SLICE_PRINT(command->name));
    command->id = topic->id;
    command->name = arena_copy(arena, topic->name);
    if (command->kind == COMMAND_ADD_PARTITIONS)
        return plan_growth(command, image, topic, arena, error);
    if (command->kind == COMMAND_DELETE_TOPIC)
        return check_deletion(image, topic, error);
    return check_settings(command, SCOPE_TOPIC, error);
}

enum kafka_error command_plan(struct command *command, const struct image *image,
                              struct random *random, struct arena *arena, struct error *error)
{
    switch (command->kind) {
    case COMMAND_FOUND_CLUSTER:
        if (!uuid_is_zero(image->cluster))
            return FAIL(error, KAFKA_INVALID_REQUEST, "The cluster is already founded.");
        command->id = uuid_generate(random);
        return check_settings(command, SCOPE_CLUSTER, error);
    case COMMAND_REGISTER_BROKER:
        return KAFKA_NONE;
    case COMMAND_CREATE_TOPIC:
        return plan_creation(command, image, random, arena, error);
    case COMMAND_ADD_PARTITIONS:
    case COMMAND_DELETE_TOPIC:
    case COMMAND_CONFIGURE_TOPIC:
        return plan_for_topic(command, image, arena, error);
    case COMMAND_CONFIGURE_CLUSTER:
        return check_settings(command, SCOPE_CLUSTER, error);
    case COMMAND_RESERVE_PRODUCER_IDS:
        command->first_producer_id = image->next_producer_id;
        return KAFKA_NONE;
    }
    return FAIL(error, KAFKA_INVALID_REQUEST, "Command %d is unknown.", command->kind);
}
