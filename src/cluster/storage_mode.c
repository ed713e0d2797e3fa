#include "src/cluster/storage_mode.h"

#include <stdio.h>

#include "src/cluster/draft.h"
#include "src/cluster/plan.h"

static bool may_upload(const struct image *image, const struct topic *topic)
{
    return config_boolean(image->config, PROPERTY_CLOUD_STORAGE_ENABLED) &&
           !topic_name_is_internal(topic->name) && topic_origin(topic) == NULL;
}

/* A topic's own flags outrank the cluster's default mode. */
static enum storage_mode named_mode(const struct image *image, const struct topic *topic)
{
    const bool has_flags = config_is_set(topic->config, TOPIC_REMOTE_WRITE) ||
                           config_is_set(topic->config, TOPIC_REMOTE_READ);
    /* Records that a restore brings back cannot be read without their schemas. */
    if (!has_flags && !config_is_set(topic->config, TOPIC_STORAGE_MODE) &&
        slice_equal(topic->name, SLICE_LITERAL(SCHEMAS_TOPIC)))
        return STORAGE_TIERED;
    return has_flags && !config_is_set(topic->config, TOPIC_STORAGE_MODE)
               ? STORAGE_UNSET
               : (enum storage_mode)topic_integer(image, topic, TOPIC_STORAGE_MODE);
}

enum storage_mode topic_storage_mode(const struct image *image, const struct topic *topic)
{
    const enum storage_mode mode =
        may_upload(image, topic) ? named_mode(image, topic) : STORAGE_LOCAL;
    if (mode != STORAGE_UNSET)
        return mode;
    return topic_integer(image, topic, TOPIC_REMOTE_WRITE) &&
                   topic_integer(image, topic, TOPIC_REMOTE_READ)
               ? STORAGE_TIERED
               : STORAGE_LOCAL;
}

bool topic_uploads(const struct image *image, const struct topic *topic)
{
    return topic_storage_mode(image, topic) != STORAGE_LOCAL ||
           (may_upload(image, topic) && named_mode(image, topic) == STORAGE_UNSET &&
            topic_integer(image, topic, TOPIC_REMOTE_WRITE));
}

struct uuid topic_archive_id(const struct topic *topic)
{
    struct uuid id;
    return uuid_parse(slice_from_string(config_string(topic->config, TOPIC_REMOTE_ARCHIVE)), &id)
               ? id
               : topic->id;
}

void storage_note_mode(struct image *image, const struct topic *topic)
{
    const bool has_archive = topic->has_archive || topic_uploads(image, topic) ||
                             config_is_set(topic->config, TOPIC_REMOTE_ARCHIVE);
    const bool has_bundles =
        topic->has_bundles || topic_storage_mode(image, topic) == STORAGE_CLOUD;
    if (has_archive == topic->has_archive && has_bundles == topic->has_bundles)
        return;
    struct topic *own = draft_edit_topic(image, topic);
    own->has_archive = has_archive;
    own->has_bundles = has_bundles;
    image->bundle_fence = MAX(image->bundle_fence, has_bundles);
}

void storage_note_deletion(struct image *image, const struct topic *topic)
{
    if (topic->has_archive && topic_origin(topic) == NULL &&
        topic_integer(image, topic, TOPIC_REMOTE_DELETE))
        purges_add(&image->purges, topic);
}

void purges_add(struct purges *purges, const struct topic *topic)
{
    struct purge purge = {topic->id, topic_archive_id(topic)};
    (void)snprintf(purge.name, sizeof purge.name, "%.*s", SLICE_PRINT(topic->name));
    VECTOR_PUSH(purges, purge);
}

void purges_remove(struct purges *purges, struct uuid topic)
{
    for (size_t number = purges->count; number-- > 0;)
        if (uuid_equal(purges->items[number].topic, topic))
            VECTOR_REMOVE(purges, number, 1);
}
