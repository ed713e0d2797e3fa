/* Keeps the descriptors and the backup of the metadata in step with the image. A backup is written
 * only after the descriptors of its image, so a restore can tell that one is gone. */
#include "src/base/crc32c.h"
#include "src/catalog/internal.h"
#include "src/cluster/storage_mode.h"
#include "src/reactor/probe.h"

/* A row of changes makes one backup in this time. */
#define BACKUP_SPACING (2 * SECOND)

struct changes {
    bool to_descriptors;
    bool to_backup;
};

static void compare_topics(struct fiber *fiber, const struct image *old, const struct image *image,
                           struct changes *changes)
{
    changes->to_backup |= old->topics.count != image->topics.count;
    VECTOR_FOR_EACH (topic, &image->topics) {
        const struct topic *before = image_find_topic_by_id(old, (*topic)->id);
        if (before != *topic && (before == NULL || description_checksum(old, before) !=
                                                       description_checksum(image, *topic))) {
            changes->to_backup = true;
            changes->to_descriptors |= topic_owns_archive(*topic);
        }
        fiber_yield_if_due(fiber);
    }
}

static bool have_same_quotas(const struct image *old, const struct image *image)
{
    bool same = old->quotas.count == image->quotas.count;
    for (size_t number = 0; same && number < image->quotas.count; number++) {
        const struct quota *a = &old->quotas.items[number];
        const struct quota *b = &image->quotas.items[number];
        same = slice_equal(a->key, b->key) && slice_equal(SLICE_OF(a->rates), SLICE_OF(b->rates));
    }
    return same;
}

static bool have_same_value(const struct config *a, const struct config *b, enum property_id id)
{
    if (config_is_set(a, id) != config_is_set(b, id))
        return false;
    return property_get(id)->type == TYPE_STRING
               ? strcmp(config_string(a, id), config_string(b, id)) == 0
               : config_integer(a, id) == config_integer(b, id);
}

static bool have_same_groups(struct fiber *fiber, const struct image *old,
                             const struct image *image)
{
    bool same = old->configured_groups.count == image->configured_groups.count;
    for (size_t number = 0; same && number < image->configured_groups.count; number++) {
        const struct configured_group *a = &old->configured_groups.items[number];
        const struct configured_group *b = &image->configured_groups.items[number];
        same = slice_equal(a->id, b->id);
        PROPERTY_FOR_EACH (id, SCOPE_GROUP)
            same &= have_same_value(a->config, b->config, id);
        fiber_yield_if_due(fiber);
    }
    return same;
}

/* Moves and producer ids change the image often, and cause no request. */
static struct changes find_changes(struct fiber *fiber, const struct image *old,
                                   const struct image *image)
{
    if (old == NULL || old->config_index != image->config_index)
        return (struct changes){true, true};
    struct changes changes = {0};
    if (old->index == image->index)
        return changes;
    compare_topics(fiber, old, image, &changes);
    changes.to_backup |= old->access != image->access || !have_same_quotas(old, image) ||
                         !have_same_groups(fiber, old, image);
    return changes;
}

static enum status find_creation_time(const struct errand *errand,
                                      const struct listed_descriptor *own, int64_t *created_ms)
{
    AUTO(arena_free) struct arena arena = {0};
    struct descriptor descriptor;
    const enum status status = descriptor_load(errand, own, &arena, &descriptor);
    *created_ms = status == STATUS_OK ? descriptor.created_ms : own->written_ms;
    return status == STATUS_IO || status == STATUS_CANCELLED ? status : STATUS_OK;
}

/* The topic that began an archive has generation 0, so it never gets ahead of one that took over.
 */
static uint32_t first_generation(const struct shelf *shelf, const struct topic *topic)
{
    const struct uuid archive = topic_archive_id(topic);
    const struct listed_descriptor *newest = shelf_newest(shelf, archive);
    if (uuid_equal(archive, topic->id))
        return 0;
    return newest != NULL ? newest->generation + 1 : 1;
}

static enum status describe(struct duty *duty, const struct shelf *shelf, const struct topic *topic)
{
    const struct errand *errand = &duty->errand;
    const struct uuid archive = topic_archive_id(topic);
    const struct listed_descriptor *own = shelf_newest_by(shelf, archive, topic->id);
    const struct listed_descriptor listed = {
        archive,
        own != NULL ? own->generation : first_generation(shelf, topic),
        duty->image->cluster,
        topic->id,
        duty->image->index,
        errand_time_ms(errand),
        crc32c(topic->name),
        description_checksum(duty->image, topic),
    };
    if (shelf_has_marker(shelf, archive) ||
        (own != NULL && (own->checksum == listed.checksum || own->index >= listed.index)))
        return STATUS_OK;
    PROBE(duty->cluster->shard, own != NULL, "topic described anew");
    int64_t created_ms = listed.written_ms;
    if (own != NULL)
        TRY(find_creation_time(errand, own, &created_ms));
    return descriptor_store(errand, &listed, created_ms, duty->image, topic);
}

/* Each owner's newest stays, or a former one would take itself for the next. */
static enum status collect_descriptors(struct duty *duty, const struct shelf *shelf)
{
    AUTO(deletion_free) struct deletion deletion = errand_deletion(&duty->errand);
    const struct uuid cluster = duty->image->cluster;
    const int64_t now_ms = errand_time_ms(&duty->errand);
    for (size_t number = 1; number < shelf->descriptors.count; number++) {
        const struct listed_descriptor *old = &shelf->descriptors.items[number - 1];
        const struct listed_descriptor *next = old + 1;
        if (uuid_equal(old->topic, next->topic) && uuid_equal(old->archive, next->archive) &&
            has_lasted(next->written_ms, image_grace_ms(duty->image), now_ms) &&
            (uuid_equal(old->cluster, cluster) ||
             uuid_equal(shelf_newest(shelf, old->archive)->cluster, cluster)))
            TRY(deletion_add(&deletion, slice_from_string(descriptor_key(old).text)));
        fiber_yield_if_due(duty->errand.fiber);
    }
    return deletion_finish(&deletion);
}

static bool backs_up(const struct image *image)
{
    return config_boolean(image->config, PROPERTY_ENABLE_CLUSTER_METADATA_UPLOAD_LOOP);
}

/* A review also mends what a write that landed late has left. */
static enum status record_topics(struct duty *duty, bool reviews)
{
    AUTO(shelf_free) struct shelf shelf = {0};
    TRY(shelf_load(&duty->errand, (struct uuid){0}, &shelf));
    VECTOR_FOR_EACH (topic, &duty->image->topics) {
        if (topic_owns_archive(*topic))
            TRY(describe(duty, &shelf, *topic));
        fiber_yield_if_due(duty->errand.fiber);
    }
    if (!reviews)
        return STATUS_OK;
    TRY(collect_descriptors(duty, &shelf));
    return editions_collect(&duty->errand, metadata_folder(duty->image->cluster),
                            image_grace_ms(duty->image));
}

static enum status back_up(struct duty *duty)
{
    struct office *office = duty->office;
    const int64_t interval =
        image_duration(duty->image, PROPERTY_CLOUD_STORAGE_CLUSTER_METADATA_UPLOAD_INTERVAL_MS);
    if (!backs_up(duty->image) || !office->may_back_up ||
        !duty_is_due(duty, office->last_backup,
                     office->needs_backup ? MIN(interval, BACKUP_SPACING) : interval))
        return STATUS_OK;
    TRY(backup_store(&duty->errand, duty->image,
                     enforcement_of(duty->cluster, duty->image->config)));
    office->needs_backup = false;
    office->backed_up_index = duty->image->index;
    duty_note_done(duty, &office->last_backup, interval);
    catalog_announce(office->catalog);
    return STATUS_OK;
}

static enum status record(struct duty *duty)
{
    struct office *office = duty->office;
    const int64_t interval =
        image_duration(duty->image, PROPERTY_CLOUD_STORAGE_HOUSEKEEPING_INTERVAL_MS);
    const struct changes changes = find_changes(duty->errand.fiber, office->described, duty->image);
    const bool reviews = duty_is_due(duty, office->last_review, interval);
    if (changes.to_descriptors || reviews)
        TRY(record_topics(duty, reviews));
    if (reviews)
        duty_note_done(duty, &office->last_review, interval);
    image_release(office->described);
    office->described = image_retain(duty->image);
    office->needs_backup |= changes.to_backup;
    return back_up(duty);
}

enum status recording_step(struct duty *duty)
{
    const enum status status = record(duty);
    if (status != STATUS_OK) {
        /* The write that failed may land, and show what the image has gone back on since. */
        duty->office->last_review = LONG_AGO;
        duty->office->needs_backup = true;
        error_prefix(&duty->error, "cannot back up the cluster's metadata");
    }
    return status;
}
