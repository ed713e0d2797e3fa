/* What each committed command does to the image. */
#include "src/cluster/audit_topic.h"
#include "src/cluster/draft.h"
#include "src/cluster/plan.h"
#include "src/cluster/table_mode.h"
#include "src/config/guarded.h"

/* A protection ends only by a change that names it. */
static bool outlasts_replacement(enum property_id id)
{
    return property_get(id)->is_fixed || property_is_guarded(id) || id == TOPIC_PROTECTED ||
           id == TOPIC_REMOTE_DELETE || id == TOPIC_ICEBERG_DELETE || id == PROPERTY_ICEBERG_DELETE;
}

static enum status configure(struct config *config, enum property_scope scope,
                             const struct command *command, struct error *error)
{
    if (command->replaces_settings)
        PROPERTY_FOR_EACH (id, scope)
            if (!outlasts_replacement(id))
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

static enum status configure_topic(const struct command *command, struct image *image,
                                   struct topic *topic, struct error *error)
{
    TRY(configure(topic->config, SCOPE_TOPIC, command, error));
    storage_note_mode(image, topic);
    return STATUS_OK;
}

static enum status configure_cluster(const struct command *command, struct image *image,
                                     struct error *error)
{
    AUTO(writer_free) struct writer old_bucket = {0};
    AUTO(writer_free) struct writer new_bucket = {0};
    image->config_index = image->index;
    objstore_describe_bucket(image->config, &old_bucket);
    TRY(configure(image->config, SCOPE_CLUSTER, command, error));
    objstore_describe_bucket(image->config, &new_bucket);
    image->has_reached_bucket &= slice_equal(writer_slice(&old_bucket), writer_slice(&new_bucket));
    VECTOR_FOR_EACH (topic, &image->topics)
        storage_note_mode(image, *topic);
    audit_topic_configure(image);
    return STATUS_OK;
}

static enum status check_nodes(const struct command *command, const struct image *image,
                               struct error *error)
{
    VECTOR_FOR_EACH (node, &command->replicas)
        if (image_find_broker(image, *node) == NULL)
            return FAIL(error, STATUS_CORRUPT, "a command names the unknown broker %d", *node);
    return STATUS_OK;
}

static enum status change_topic(const struct command *command, struct image *image,
                                struct error *error)
{
    const struct topic *old = image_find_topic_by_id(image, command->id);
    if (old == NULL)
        return FAIL(error, STATUS_CORRUPT, "a command names the unknown topic %.*s",
                    SLICE_PRINT(command->name));
    if (command->kind == COMMAND_DELETE_TOPIC) {
        storage_note_deletion(image, old);
        table_note_deletion(image, old);
        draft_remove_topic(image, old);
        return STATUS_OK;
    }
    struct topic *topic = draft_edit_topic(image, old);
    if (command->kind == COMMAND_CONFIGURE_TOPIC)
        return configure_topic(command, image, topic, error);
    if (command->kind == COMMAND_ADD_PARTITIONS)
        return apply_new_partitions(command, image, topic, error);
    if (command->kind == COMMAND_SET_DISABLED)
        return apply_disabling(command, image, topic, error);
    return apply_partition_change(command, image, topic, error);
}

static enum status create_topic(const struct command *command, struct image *image,
                                struct error *error)
{
    TRY(apply_setting_aside(command, image, error));
    struct topic *topic = draft_create_topic(image, command->name, command->id);
    if (topic == NULL)
        return FAIL(error, STATUS_CORRUPT, "a command creates a topic that cannot be created");
    TRY(apply_new_partitions(command, image, topic, error));
    TRY(configure_topic(command, image, topic, error));
    if (is_audit_topic(command->name))
        audit_topic_configure(image);
    return STATUS_OK;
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

/* Until an empty node takes its place, the broker has a directory that exists nowhere. */
static void retire_directory(struct image *image, struct broker *broker)
{
    VECTOR_PUSH(&image->retired, (struct retired_directory){broker->directory, broker->id});
    broker->directory = (struct uuid){0};
    store_le64(broker->directory.bytes, image->index);
    broker->directory_index = image->index;
}

static enum status change_broker(const struct command *command, struct image *image,
                                 struct error *error)
{
    struct broker *broker = draft_edit_broker(image, command->node);
    if (broker == NULL && command->kind == COMMAND_REMOVE_BROKER) {
        image->readers_index = image->index;
        draft_remove_reader(image, command->node);
        return STATUS_OK;
    }
    if (broker == NULL || (command->kind == COMMAND_REMOVE_BROKER && broker->replica_count > 0))
        return FAIL(error, STATUS_CORRUPT, "a command cannot change broker %d so", command->node);
    if (command->kind == COMMAND_SET_MAINTENANCE) {
        broker->in_maintenance = command->turns_on;
        return STATUS_OK;
    }
    image->brokers_index = image->index;
    if (command->kind == COMMAND_RETIRE_DIRECTORY) {
        retire_directory(image, broker);
        return STATUS_OK;
    }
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

static enum status change_access(const struct command *command, struct image *image,
                                 struct error *error)
{
    const struct access *changed = NULL;
    TRY(access_apply(image->access, command->changes, &changed, error));
    access_release(image->access);
    image->access = changed;
    return STATUS_OK;
}

/* Each cluster has a range of its own, far from Apache Kafka's, so that the producers of a source
 * and of its standby stay apart. Every id fits the 53 bits that JSON's numbers keep. */
static int64_t first_producer_id(struct uuid cluster)
{
    return (1 + load_le32(cluster.bytes) % ((1 << 20) - 1)) * PRODUCER_ID_RANGE;
}

static enum status found_cluster(const struct command *command, struct image *image,
                                 struct error *error)
{
    if (uuid_is_zero(image->cluster)) {
        image->feature_version = command->feature_version;
        image->secret = command->secret;
        image->next_producer_id = first_producer_id(command->id);
    }
    image->cluster = command->id;
    TRY(change_access(command, image, error));
    return configure_cluster(command, image, error);
}

static enum status apply_kind(const struct command *command, struct image *image,
                              struct error *error)
{
    switch (command->kind) {
    case COMMAND_FOUND_CLUSTER:
        return found_cluster(command, image, error);
    case COMMAND_REGISTER_BROKER:
        return command->broker.is_reader ? apply_reader(&command->broker, image, error)
                                         : register_broker(command->broker, image, error);
    case COMMAND_CREATE_TOPIC:
        return create_topic(command, image, error);
    case COMMAND_ADD_PARTITIONS:
    case COMMAND_DELETE_TOPIC:
    case COMMAND_CONFIGURE_TOPIC:
    case COMMAND_MOVE:
    case COMMAND_CANCEL_MOVE:
    case COMMAND_FINISH_MOVE:
    case COMMAND_MOVE_TO_SHARD:
    case COMMAND_SET_DISABLED:
    case COMMAND_FORCE_RECOVERY:
        return change_topic(command, image, error);
    case COMMAND_SET_MAINTENANCE:
    case COMMAND_SET_LEAVING:
    case COMMAND_SET_ABSENT:
    case COMMAND_REMOVE_BROKER:
    case COMMAND_RETIRE_DIRECTORY:
        return change_broker(command, image, error);
    case COMMAND_FINALIZE_UPGRADE:
        image->feature_version = command->feature_version;
        return STATUS_OK;
    case COMMAND_SET_REBALANCING:
        image->is_rebalancing = command->turns_on;
        return STATUS_OK;
    case COMMAND_CONFIGURE_CLUSTER:
        return configure_cluster(command, image, error);
    case COMMAND_FINISH_PURGE:
        purges_remove(&image->purges, command->id);
        return STATUS_OK;
    case COMMAND_FINISH_TABLE_DROP:
        purges_remove(&image->table_drops, command->id);
        return STATUS_OK;
    case COMMAND_FENCE_BUNDLES:
        image->bundle_fence =
            MAX(image->bundle_fence, (int64_t)MIN(command->term, ARCHIVE_OFFSET_MAX));
        return STATUS_OK;
    case COMMAND_NOTE_BUCKET:
        image->has_reached_bucket |= command->revision == image->config_index;
        return STATUS_OK;
    case COMMAND_BARRIER:
    case COMMAND_CHANGE_SHADOWING:
        return STATUS_OK;
    case COMMAND_CONFIGURE_GROUP:
        return configure_group(command, image, error);
    case COMMAND_CHANGE_ACCESS:
        return change_access(command, image, error);
    case COMMAND_DEPLOY_TRANSFORM:
    case COMMAND_ALTER_TRANSFORM:
    case COMMAND_DELETE_TRANSFORM:
        return apply_transform_command(command, image, error);
    case COMMAND_SET_QUOTA:
        return set_quota(command, image, error);
    case COMMAND_RESERVE_PRODUCER_IDS:
        image->next_producer_id = command->first_producer_id + command->producer_id_count;
        return STATUS_OK;
    }
    return FAIL(error, STATUS_UNSUPPORTED, "command %d comes from a newer weir", command->kind);
}

enum status command_apply(const struct command *command, struct image *image, struct error *error)
{
    TRY(check_nodes(command, image, error));
    TRY(apply_kind(command, image, error));
    return apply_shadowing(command, image, error);
}

enum status command_apply_encoded(struct slice bytes, struct image *image, struct error *error)
{
    AUTO(arena_free) struct arena arena = {0};
    struct command command;
    TRY(command_decode(bytes, &arena, &command, error));
    return command_apply(&command, image, error);
}
