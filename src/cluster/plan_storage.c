/* The rules for properties about the bucket. They span several properties, so they are checked on
 * the image that a command would leave. */
#include "src/cluster/plan.h"
#include "src/cluster/storage_mode.h"

static bool is_enabled(const struct image *image)
{
    return config_boolean(image->config, PROPERTY_CLOUD_STORAGE_ENABLED);
}

static bool has_same_value(const struct config *a, const struct config *b, enum property_id id)
{
    AUTO(writer_free) struct writer first = {0};
    AUTO(writer_free) struct writer second = {0};
    config_format(a, id, &first);
    config_format(b, id, &second);
    return slice_equal(writer_slice(&first), writer_slice(&second));
}

/* The topic's own property that has it upload, or PROPERTY_NONE. */
static enum property_id wish_to_upload(const struct config *config)
{
    const int64_t mode = config_integer(config, TOPIC_STORAGE_MODE);
    if (mode == STORAGE_TIERED || mode == STORAGE_CLOUD)
        return TOPIC_STORAGE_MODE;
    return mode == STORAGE_UNSET && config_boolean(config, TOPIC_REMOTE_WRITE) ? TOPIC_REMOTE_WRITE
                                                                               : PROPERTY_NONE;
}

static enum status check_topic(const struct image *image, const struct topic *old,
                               const struct topic *topic, struct error *error)
{
    PROPERTY_FOR_EACH (id, SCOPE_TOPIC)
        if (old != NULL && property_get(id)->is_fixed &&
            !has_same_value(old->config, topic->config, id))
            return FAIL(error, STATUS_INVALID, "%s can be set only when a topic is created.",
                        property_get(id)->name);
    if (old != NULL && config_boolean(old->config, TOPIC_PROTECTED) &&
        !has_same_value(old->config, topic->config, TOPIC_CLEANUP_POLICY))
        return FAIL(error, STATUS_INVALID,
                    "cleanup.policy stays as it is until weir.protected is set to false.");
    /* A reader would be ahead of its leader, which refuses the offset that a consumer returns with.
     */
    if (topic_origin(topic) != NULL && config_boolean(topic->config, TOPIC_REMOTE_READERS))
        return FAIL(error, STATUS_INVALID,
                    "A read replica's own brokers serve it from the bucket, so it cannot have "
                    "weir.remote.readers.");
    const enum property_id wish = wish_to_upload(topic->config);
    if (wish == PROPERTY_NONE || (old != NULL && has_same_value(old->config, topic->config, wish)))
        return STATUS_OK;
    const char *name = property_get(wish)->name;
    if (topic_origin(topic) != NULL)
        return FAIL(error, STATUS_INVALID, "A read replica uploads nothing, so it cannot have %s.",
                    name);
    if (topic_name_is_internal(topic->name))
        return FAIL(error, STATUS_INVALID, "An internal topic stays on disk, so it cannot have %s.",
                    name);
    return is_enabled(image) ? STATUS_OK
                             : FAIL(error, STATUS_INVALID,
                                    "%s needs a bucket, and cloud_storage_enabled is false.", name);
}

static enum status check_archive_is_free(const struct image *image, struct uuid archive,
                                         struct error *error)
{
    VECTOR_FOR_EACH (other, &image->topics)
        if (topic_origin(*other) == NULL && uuid_equal(topic_archive_id(*other), archive))
            return FAIL(error, STATUS_INVALID, "Topic '%.*s' already has the archive %s.",
                        SLICE_PRINT((*other)->name), uuid_format(archive).text);
    VECTOR_FOR_EACH (purge, &image->purges)
        if (uuid_equal(purge->archive, archive))
            return FAIL(error, STATUS_INVALID, "The archive %s was deleted with its topic.",
                        uuid_format(archive).text);
    return STATUS_OK;
}

static enum status check_source(const struct image *image, const struct topic *topic,
                                struct error *error)
{
    const bool recovers = config_boolean(topic->config, TOPIC_REMOTE_RECOVERY);
    const int source_count = recovers + (topic_origin(topic) != NULL);
    if (source_count != config_is_set(topic->config, TOPIC_REMOTE_ARCHIVE))
        return FAIL(error, STATUS_INVALID,
                    "weir.remote.archive goes with exactly one of redpanda.remote.recovery and "
                    "redpanda.remote.readreplica.");
    if (source_count > 0 && topic_name_is_internal(topic->name))
        return FAIL(error, STATUS_INVALID, "An internal topic cannot come from the bucket.");
    if (source_count > 0 && !is_enabled(image))
        return FAIL(error, STATUS_INVALID, "A topic from the bucket needs cloud_storage_enabled.");
    return recovers ? check_archive_is_free(image, topic_archive_id(topic), error) : STATUS_OK;
}

static enum status check_bucket(const struct image *before, const struct image *after,
                                struct error *error)
{
    if (is_enabled(after))
        TRY(objstore_check_config(after->config, error));
    AUTO(writer_free) struct writer old = {0};
    AUTO(writer_free) struct writer new = {0};
    objstore_describe_bucket(before->config, &old);
    objstore_describe_bucket(after->config, &new);
    if (!is_enabled(before) || slice_equal(writer_slice(&old), writer_slice(&new)))
        return STATUS_OK;
    VECTOR_FOR_EACH (topic, &before->topics)
        if ((*topic)->has_archive && topic_origin(*topic) == NULL)
            return FAIL(error, STATUS_INVALID,
                        "Topic '%.*s' has records in the present bucket. To move them, first set "
                        "cloud_storage_enabled to false, and copy all objects.",
                        SLICE_PRINT((*topic)->name));
    return STATUS_OK;
}

enum status storage_check(const struct command *command, const struct image *before,
                          const struct image *after, struct error *error)
{
    if (command->kind == COMMAND_CONFIGURE_CLUSTER)
        return check_bucket(before, after, error);
    if (command->kind != COMMAND_CREATE_TOPIC && command->kind != COMMAND_CONFIGURE_TOPIC)
        return STATUS_OK;
    const struct topic *topic = image_find_topic_by_id(after, command->id);
    if (command->kind == COMMAND_CREATE_TOPIC)
        TRY(check_source(before, topic, error));
    return check_topic(after, image_find_topic_by_id(before, command->id), topic, error);
}
