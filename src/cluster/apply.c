/* What each committed command does to the image. */
#include "src/cluster/command.h"
#include "src/cluster/draft.h"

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

/* Gives the partitions from `first` on their groups and replicas. */
static enum status add_partitions(struct image *image, struct topic *topic, int32_t first,
                                  const struct command *command, struct error *error)
{
    const size_t factor = (size_t)topic->replication_factor;
    if (command->replicas.count != (size_t)(topic->partition_count - first) * factor)
        return FAIL(error, STATUS_CORRUPT, "a command places too few or too many replicas");
    for (int32_t index = first; index < topic->partition_count; index++)
        topic->groups[index] = image->next_group++;
    for (size_t place = 0; place < command->replicas.count; place++)
        topic->replicas[(size_t)first * factor + place] = command->replicas.items[place];
    return STATUS_OK;
}

static enum status create_topic(const struct command *command, struct image *image,
                                struct error *error)
{
    if (command->partition_count < 1 || command->replication_factor < 1 ||
        (size_t)command->partition_count > command->replicas.count)
        return FAIL(error, STATUS_CORRUPT, "a command creates a topic without replicas");
    struct topic *topic = topic_create(command->name, command->id, command->partition_count,
                                       command->replication_factor);
    image_put_topic(image, topic);
    TRY(add_partitions(image, topic, 0, command, error));
    return configure(topic->config, SCOPE_TOPIC, command, error);
}

static enum status change_topic(const struct command *command, struct image *image,
                                struct error *error)
{
    const struct topic *old = image_find_topic_by_id(image, command->id);
    if (old == NULL)
        return FAIL(error, STATUS_CORRUPT, "a command names the unknown topic %.*s",
                    SLICE_PRINT(command->name));
    if (command->kind == COMMAND_DELETE_TOPIC) {
        image_remove_topic(image, old);
        return STATUS_OK;
    }
    const int32_t old_count = old->partition_count;
    struct topic *topic = topic_copy(old, MAX(old_count, command->partition_count));
    image_put_topic(image, topic);
    TRY(add_partitions(image, topic, old_count, command, error));
    return configure(topic->config, SCOPE_TOPIC, command, error);
}

enum status command_apply(const struct command *command, struct image *image, struct error *error)
{
    switch (command->kind) {
    case COMMAND_FOUND_CLUSTER:
        image->cluster = command->id;
        return configure(image->config, SCOPE_CLUSTER, command, error);
    case COMMAND_REGISTER_BROKER:
        image_put_broker(image, &command->broker);
        return STATUS_OK;
    case COMMAND_CREATE_TOPIC:
        return create_topic(command, image, error);
    case COMMAND_ADD_PARTITIONS:
    case COMMAND_DELETE_TOPIC:
    case COMMAND_CONFIGURE_TOPIC:
        return change_topic(command, image, error);
    case COMMAND_CONFIGURE_CLUSTER:
        return configure(image->config, SCOPE_CLUSTER, command, error);
    case COMMAND_RESERVE_PRODUCER_IDS:
        image->next_producer_id = command->first_producer_id + command->producer_id_count;
        return STATUS_OK;
    }
    return FAIL(error, STATUS_UNSUPPORTED, "command %d comes from a newer weir", command->kind);
}
