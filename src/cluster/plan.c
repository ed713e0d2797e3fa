/* The leader's checks and choices, before a command enters the log. */
#include "src/cluster/plan.h"

#include "src/cluster/audit_topic.h"
#include "src/cluster/internal.h"

static enum kafka_error try_settings(const struct command *command, enum property_scope scope,
                                     struct config *trial, struct error *error)
{
    enum status status = STATUS_OK;
    VECTOR_FOR_EACH (setting, &command->settings) {
        /* Taking back one that does not exist is a mistake too, which an empty value names. */
        if (slice_is_null(setting->value) && property_find(scope, setting->name) != PROPERTY_NONE)
            continue;
        status = config_set_named(trial, scope, setting->name, setting->value, error);
        if (status != STATUS_OK)
            break;
    }
    return status == STATUS_OK ? KAFKA_NONE : KAFKA_INVALID_CONFIG;
}

static enum kafka_error check_settings(const struct command *command, enum property_scope scope,
                                       struct error *error)
{
    struct config *trial = config_create();
    const enum kafka_error refusal = try_settings(command, scope, trial, error);
    config_destroy(trial);
    return refusal;
}

static enum kafka_error check_group_settings(const struct command *command,
                                             const struct image *image, struct error *error)
{
    bool sets_one = false;
    VECTOR_FOR_EACH (setting, &command->settings)
        sets_one |= !slice_is_null(setting->value);
    if (command->name.size > CONFIGURED_GROUP_ID_MAX)
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "The id of a group with properties has at most %d bytes, not %zu.",
                    CONFIGURED_GROUP_ID_MAX, command->name.size);
    if (sets_one && image->configured_groups.count >= CONFIGURED_GROUPS_MAX &&
        image_find_group_config(image, command->name) == NULL)
        return FAIL(error, KAFKA_POLICY_VIOLATION, "At most %d groups have properties.",
                    CONFIGURED_GROUPS_MAX);
    struct config *trial = config_create();
    enum kafka_error refusal = try_settings(command, SCOPE_GROUP, trial, error);
    if (refusal == KAFKA_NONE && config_check_group(trial, image->config, error) != STATUS_OK)
        refusal = KAFKA_INVALID_CONFIG;
    config_destroy(trial);
    return refusal;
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
    if (!is_audit_topic(name) && names_collide(name, SLICE_LITERAL(AUDIT_TOPIC)))
        return FAIL(error, KAFKA_INVALID_TOPIC_EXCEPTION,
                    "Topic '%.*s' collides with the audit log, " AUDIT_TOPIC ".",
                    SLICE_PRINT(name));
    VECTOR_FOR_EACH (topic, &image->topics)
        if (names_collide(name, (*topic)->name))
            return FAIL(error, KAFKA_INVALID_TOPIC_EXCEPTION,
                        "Topic '%.*s' collides with the existing topic '%.*s'.", SLICE_PRINT(name),
                        SLICE_PRINT((*topic)->name));
    return KAFKA_NONE;
}

int32_t cluster_most_replicas(const struct cluster *cluster, const struct image *image)
{
    const size_t count =
        MAX(image_staying_count(image),
            cluster_awaits_founders(cluster, image) ? cluster->node->founder_count : 0);
    return (int32_t)MIN(count, REPLICATION_FACTOR_MAX);
}

int32_t cluster_usual_replication_factor(const struct cluster *cluster, const struct image *image)
{
    const int32_t most = cluster_most_replicas(cluster, image);
    return most >= USUAL_REPLICATION_FACTOR ? USUAL_REPLICATION_FACTOR : 1;
}

static enum kafka_error choose_shape(const struct plan *plan, struct command *command,
                                     struct error *error)
{
    const struct image *image = plan->image;
    const bool is_assigned = command->replicas.count > 0;
    if (command->partition_count == -1)
        command->partition_count =
            (int32_t)config_integer(image->config, PROPERTY_DEFAULT_TOPIC_PARTITIONS);
    if (command->replication_factor == -1 && !topic_name_is_of_cluster(command->name) &&
        config_has_value(image->config, PROPERTY_DEFAULT_TOPIC_REPLICATIONS))
        command->replication_factor =
            (int32_t)config_integer(image->config, PROPERTY_DEFAULT_TOPIC_REPLICATIONS);
    if (command->replication_factor == -1)
        command->replication_factor = cluster_usual_replication_factor(plan->cluster, image);
    if (command->partition_count < 1)
        return FAIL(error, KAFKA_INVALID_PARTITIONS, "A topic needs at least 1 partition, not %d.",
                    command->partition_count);
    const int32_t most = (int32_t)MIN(image_staying_count(image), REPLICATION_FACTOR_MAX);
    if (!is_assigned && command->replication_factor > most &&
        command->replication_factor <= cluster_most_replicas(plan->cluster, image))
        return FAIL(error, KAFKA_NOT_ENOUGH_REPLICAS,
                    "The replication factor is %d, and a founder of this cluster has yet to join.",
                    command->replication_factor);
    if (command->replication_factor < 1 || command->replication_factor > most)
        return FAIL(error,
                    is_assigned ? KAFKA_INVALID_REPLICA_ASSIGNMENT
                                : KAFKA_INVALID_REPLICATION_FACTOR,
                    "The replication factor is %d, but this cluster of %zu allows from 1 to %d.",
                    command->replication_factor, image_staying_count(image), most);
    return KAFKA_NONE;
}

static enum kafka_error plan_creation(const struct plan *plan, struct command *command,
                                      struct error *error)
{
    struct config *config = config_create();
    enum kafka_error refusal = command_replaces_topic(command)
                                   ? transforms_check_deletion(plan->image, command->name, error)
                                   : check_new_name(command->name, plan->image, error);
    if (refusal == KAFKA_NONE && is_audit_topic(command->name))
        refusal = audit_topic_plan(plan->image, command, error);
    if (refusal == KAFKA_NONE)
        refusal = try_settings(command, SCOPE_TOPIC, config, error);
    if (refusal == KAFKA_NONE)
        refusal = choose_shape(plan, command, error);
    if (refusal == KAFKA_NONE)
        refusal = plan_placement(plan, command, config, (size_t)command->partition_count, error);
    command->id = uuid_generate(&plan->cluster->shard->random);
    config_destroy(config);
    return refusal;
}

static enum kafka_error plan_growth(const struct plan *plan, struct command *command,
                                    const struct topic *topic, struct error *error)
{
    const int32_t factor = (int32_t)topic->assignments[0]->target_count;
    if (topic_name_is_internal(topic->name))
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "More partitions in %.*s would part its coordinators from their state.",
                    SLICE_PRINT(topic->name));
    if (topic_mode(topic) != PHASE_OWN && command->shadow_changes.size == 0)
        return FAIL(error, KAFKA_POLICY_VIOLATION, "Topic '%.*s' %s.", SLICE_PRINT(topic->name),
                    topic_mode(topic) == PHASE_COPYING ? "gets its partitions from its source"
                                                       : "is fenced");
    if (command->partition_count <= topic->partition_count)
        return FAIL(error, KAFKA_INVALID_PARTITIONS,
                    "Topic '%.*s' has %d partitions, so the new count must be greater, not %d.",
                    SLICE_PRINT(topic->name), topic->partition_count, command->partition_count);
    if (command->replicas.count > 0 && command->replication_factor != factor)
        return FAIL(error, KAFKA_INVALID_REPLICA_ASSIGNMENT,
                    "The assignment must name %d brokers for each partition.", factor);
    command->replication_factor = factor;
    return plan_placement(plan, command, topic->config,
                          (size_t)(command->partition_count - topic->partition_count), error);
}

static enum kafka_error check_deletion(const struct image *image, const struct topic *topic,
                                       struct error *error)
{
    if (!config_boolean(image->config, PROPERTY_DELETE_TOPIC_ENABLE))
        return FAIL(error, KAFKA_TOPIC_DELETION_DISABLED, "delete_topic_enable is false.");
    if (topic_name_is_internal(topic->name))
        return FAIL(error, KAFKA_INVALID_REQUEST,
                    "%.*s holds the state of coordinators, and must stay.",
                    SLICE_PRINT(topic->name));
    if (shadow_is_pulled(&topic->shadow))
        return FAIL(error, KAFKA_POLICY_VIOLATION,
                    "Topic '%.*s' is being shadowed. Fail it over first.",
                    SLICE_PRINT(topic->name));
    return transforms_check_deletion(image, topic->name, error);
}

static enum kafka_error plan_for_topic(struct plan *plan, struct command *command,
                                       struct error *error)
{
    const struct image *image = plan->image;
    const bool by_id = slice_is_null(command->name);
    const struct topic *topic =
        by_id ? image_find_topic_by_id(image, command->id) : image_find_topic(image, command->name);
    if (topic == NULL && by_id)
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_ID, "No topic has this id.");
    if (topic == NULL)
        return FAIL(error, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "Topic '%.*s' does not exist.",
                    SLICE_PRINT(command->name));
    command->id = topic->id;
    command->name = arena_copy(plan->arena, topic->name);
    if (config_boolean(topic->config, TOPIC_PROTECTED) && command->shadow_changes.size == 0 &&
        (command->kind == COMMAND_DELETE_TOPIC || command->kind == COMMAND_ADD_PARTITIONS))
        return FAIL(error, KAFKA_POLICY_VIOLATION,
                    "Topic '%.*s' has weir.protected; set that to false first.",
                    SLICE_PRINT(topic->name));
    if (is_audit_topic(topic->name) && audit_topic_forbids(command->kind))
        return FAIL(error, KAFKA_POLICY_VIOLATION,
                    "The audit log can be neither changed nor deleted. Its retention is the "
                    "cluster's weir_audit_log_retention_ms.");
    switch (command->kind) {
    case COMMAND_ADD_PARTITIONS:
        return plan_growth(plan, command, topic, error);
    case COMMAND_DELETE_TOPIC:
        return check_deletion(image, topic, error);
    case COMMAND_CONFIGURE_TOPIC:
        return check_settings(command, SCOPE_TOPIC, error);
    default:
        return plan_move(plan, command, topic, error);
    }
}

static enum kafka_error check_access_changes(const struct command *command,
                                             const struct image *image, struct error *error)
{
    if (command->changes.size > ACCESS_CHANGES_BYTES_MAX)
        return FAIL(error, KAFKA_POLICY_VIOLATION, "That is too much to change at once.");
    const struct access *changed = NULL;
    const enum status status = access_apply(image->access, command->changes, &changed, error);
    access_release(changed);
    switch (status) {
    case STATUS_OK:
        return KAFKA_NONE;
    case STATUS_EXISTS:
        return KAFKA_DUPLICATE_RESOURCE;
    case STATUS_NOT_FOUND:
        return KAFKA_RESOURCE_NOT_FOUND;
    case STATUS_TOO_LARGE:
        return KAFKA_POLICY_VIOLATION;
    default:
        return KAFKA_INVALID_REQUEST;
    }
}

enum kafka_error command_plan(struct plan *plan, struct command *command, struct error *error)
{
    if (uuid_is_zero(plan->image->cluster) && command->kind != COMMAND_FOUND_CLUSTER)
        return FAIL(error, KAFKA_NOT_CONTROLLER, "The cluster is being founded.");
    switch (command->kind) {
    case COMMAND_FOUND_CLUSTER:
        plan_founding(plan, command);
        return check_settings(command, SCOPE_CLUSTER, error);
    case COMMAND_REGISTER_BROKER:
        return plan_registration(plan, &command->broker, error);
    case COMMAND_CREATE_TOPIC:
        return plan_creation(plan, command, error);
    case COMMAND_ADD_PARTITIONS:
    case COMMAND_DELETE_TOPIC:
    case COMMAND_CONFIGURE_TOPIC:
    case COMMAND_MOVE:
    case COMMAND_CANCEL_MOVE:
    case COMMAND_FINISH_MOVE:
    case COMMAND_MOVE_TO_SHARD:
    case COMMAND_SET_DISABLED:
    case COMMAND_FORCE_RECOVERY:
        return plan_for_topic(plan, command, error);
    case COMMAND_CONFIGURE_CLUSTER:
        return check_settings(command, SCOPE_CLUSTER, error);
    case COMMAND_CHANGE_ACCESS:
        return check_access_changes(command, plan->image, error);
    case COMMAND_CONFIGURE_GROUP:
        return check_group_settings(command, plan->image, error);
    case COMMAND_SET_MAINTENANCE:
    case COMMAND_SET_LEAVING:
    case COMMAND_SET_ABSENT:
    case COMMAND_REMOVE_BROKER:
    case COMMAND_RETIRE_DIRECTORY:
        return plan_broker_change(plan, command, error);
    case COMMAND_FINALIZE_UPGRADE:
        return plan_finalization(plan, command, error);
    case COMMAND_FINISH_PURGE:
    case COMMAND_FINISH_TABLE_DROP:
    case COMMAND_NOTE_BUCKET:
    case COMMAND_CHANGE_SHADOWING:
        return KAFKA_NONE;
    case COMMAND_BARRIER:
    case COMMAND_FENCE_BUNDLES:
        plan->changes_nothing = command->kind == COMMAND_BARRIER;
        command->revision = plan->image->index;
        return KAFKA_NONE;
    case COMMAND_SET_REBALANCING:
        plan->changes_nothing = plan->image->is_rebalancing == command->turns_on;
        return KAFKA_NONE;
    case COMMAND_DEPLOY_TRANSFORM:
    case COMMAND_ALTER_TRANSFORM:
    case COMMAND_DELETE_TRANSFORM:
        return plan_transform_command(plan, command, error);
    case COMMAND_SET_QUOTA:
        return plan->image->quotas.count < QUOTAS_MAX ||
                       image_find_quota(plan->image, command->name) != NULL
                   ? KAFKA_NONE
                   : FAIL(error, KAFKA_POLICY_VIOLATION, "A cluster has at most %d quotas.",
                          QUOTAS_MAX);
    case COMMAND_RESERVE_PRODUCER_IDS:
        command->first_producer_id = plan->image->next_producer_id;
        return KAFKA_NONE;
    }
    return FAIL(error, KAFKA_INVALID_REQUEST, "Command %d is unknown.", command->kind);
}
