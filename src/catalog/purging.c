/* Deletes the archives of deleted topics: a marker first, then the descriptors, and after the grace
 * the rest. Objects can still land after that, so the marker stays for several more sweeps. */
#include "src/archive/archive.h"
#include "src/catalog/internal.h"

enum {
    SWEEPS_PER_MARKER = 4
};

static bool lists_owner(const struct marker_of_deletion *marker, struct uuid topic)
{
    VECTOR_FOR_EACH (owner, &marker->owners)
        if (uuid_equal(*owner, topic))
            return true;
    return false;
}

/* A recovered topic that was never described knows only that its own cluster's others came before
 * it, since the controller lets none follow a pending purge. */
static struct marker_of_deletion draft_marker(const struct duty *duty, const struct shelf *shelf,
                                              const struct purge *purge, struct arena *arena)
{
    const struct listed_descriptors all = shelf_find(shelf, purge->archive);
    const struct listed_descriptor *own = shelf_newest_by(shelf, purge->archive, purge->topic);
    struct uuid *owners = ARENA_ARRAY(arena, struct uuid, all.count + 2);
    struct marker_of_deletion marker = {
        {purge->archive, purge->topic, shard_random(duty->cluster->shard)},
        duty->image->cluster,
        errand_time_ms(&duty->errand),
        image_grace_ms(duty->image),
        config_integer(duty->image->config, PROPERTY_CLOUD_STORAGE_FULL_SCRUB_INTERVAL_MS),
        .owners = {owners},
    };
    owners[marker.owners.count++] = purge->topic;
    /* An archive has the id of the topic that began it. */
    if (own != NULL && !lists_owner(&marker, purge->archive))
        owners[marker.owners.count++] = purge->archive;
    VECTOR_FOR_EACH (listed, &all)
        if ((own != NULL ? listed->generation < own->generation
                         : uuid_equal(listed->cluster, marker.cluster) &&
                               listed->index <= duty->image->index) &&
            !lists_owner(&marker, listed->topic))
            owners[marker.owners.count++] = listed->topic;
    return marker;
}

/* An archive without a descriptor cannot have been recovered, so its heads need no look. */
static enum status count_partitions(const struct errand *errand, const struct shelf *shelf,
                                    struct marker_of_deletion *marker)
{
    const struct listed_descriptor *newest = shelf_newest(shelf, marker->listed.archive);
    if (newest == NULL)
        return STATUS_OK;
    AUTO(arena_free) struct arena arena = {0};
    struct descriptor descriptor;
    const enum status status = descriptor_load(errand, newest, &arena, &descriptor);
    if (status == STATUS_OK)
        marker->partition_count = descriptor.description.partition_count;
    return status == STATUS_CORRUPT ? STATUS_OK : status;
}

static enum status find_other_owner(struct duty *duty, const struct shelf *shelf,
                                    const struct marker_of_deletion *marker, bool *is_taken)
{
    const struct uuid id = marker->listed.archive;
    const struct listed_descriptors all = shelf_find(shelf, id);
    const struct topic *live = image_find_archive_owner(duty->cluster->image, id);
    *is_taken = live != NULL && !lists_owner(marker, live->id);
    VECTOR_FOR_EACH (listed, &all)
        *is_taken |= !lists_owner(marker, listed->topic);
    for (int32_t index = 0; index < marker->partition_count && !*is_taken; index++) {
        const struct archive archive = {duty->cluster->cache, NULL, id, index};
        AUTO(manifest_drop) struct manifest *head = NULL;
        const enum status status =
            archive_load_newest(duty->errand.fiber, &archive, 0, &head, &duty->error);
        if (status != STATUS_OK && status != STATUS_NOT_FOUND && status != STATUS_CORRUPT)
            return status;
        *is_taken = status == STATUS_OK && !lists_owner(marker, head->owner);
    }
    if (*is_taken)
        shard_log(duty->cluster->shard, LOG_INFO, "catalog",
                  "the archive %s stays, since another topic has it", uuid_format(id).text);
    return STATUS_OK;
}

static enum status delete_marker(const struct errand *errand, struct listed_marker listed)
{
    AUTO(deletion_free) struct deletion deletion = errand_deletion(errand);
    TRY(deletion_add(&deletion, slice_from_string(marker_key(listed).text)));
    return deletion_finish(&deletion);
}

static enum status delete_descriptors(const struct errand *errand, const struct shelf *shelf,
                                      const struct marker_of_deletion *marker)
{
    AUTO(deletion_free) struct deletion deletion = errand_deletion(errand);
    const struct listed_descriptors all = shelf_find(shelf, marker->listed.archive);
    VECTOR_FOR_EACH (listed, &all)
        if (lists_owner(marker, listed->topic))
            TRY(deletion_add(&deletion, slice_from_string(descriptor_key(listed).text)));
    return deletion_finish(&deletion);
}

/* A recovery may have slipped in before the marker, so every sweep looks for one again. */
static enum status sweep(struct duty *duty, const struct marker_of_deletion *marker)
{
    const struct errand *errand = &duty->errand;
    const struct uuid archive = marker->listed.archive;
    AUTO(shelf_free) struct shelf shelf = {0};
    bool has_objects = false;
    bool is_taken = false;
    TRY(shelf_load(errand, archive, &shelf));
    TRY(objects_exist(errand, archive_prefix(archive), &has_objects));
    if (!has_objects && shelf.descriptors.count == 0)
        return STATUS_OK;
    TRY(find_other_owner(duty, &shelf, marker, &is_taken));
    if (is_taken)
        return delete_marker(errand, marker->listed);
    TRY(delete_descriptors(errand, &shelf, marker));
    return objects_delete(errand, archive_prefix(archive));
}

/* Finds the purge's marker, or writes it. STATUS_EXISTS when the archive is another topic's. */
static enum status mark(struct duty *duty, const struct purge *purge, struct arena *arena,
                        struct marker_of_deletion *marker)
{
    const struct errand *errand = &duty->errand;
    AUTO(shelf_free) struct shelf shelf = {0};
    TRY(shelf_load(errand, purge->archive, &shelf));
    enum status status = STATUS_NOT_FOUND;
    VECTOR_FOR_EACH (listed, &shelf.markers) {
        if (status == STATUS_NOT_FOUND && uuid_equal(listed->topic, purge->topic) &&
            (status = marker_load(errand, *listed, arena, marker)) == STATUS_CORRUPT)
            TRY(delete_marker(errand, *listed));
    }
    if (status == STATUS_NOT_FOUND) {
        bool is_taken = false;
        *marker = draft_marker(duty, &shelf, purge, arena);
        TRY(count_partitions(errand, &shelf, marker));
        TRY(find_other_owner(duty, &shelf, marker, &is_taken));
        if (is_taken)
            return STATUS_EXISTS;
        status = marker_store(errand, marker);
        /* The key is new, so this is a bad copy of its own bytes. */
        status = status == STATUS_EXISTS ? STATUS_IO : status;
    }
    TRY(status);
    return delete_descriptors(errand, &shelf, marker);
}

static bool grace_has_passed(struct duty *duty, int64_t marked_ms)
{
    const int64_t left_ms = marked_ms + image_grace_ms(duty->image) - errand_time_ms(&duty->errand);
    /* The wall clock may be set meanwhile. */
    const int64_t wait = CLAMP(left_ms, 0, 60 * SECOND / MILLISECOND) * MILLISECOND;
    return duty_is_due(duty, duty->cluster->shard->now, wait);
}

/* If not, the duty is woken then. */
static bool has_outwaited_grace(struct duty *duty, int64_t since)
{
    return duty_is_due(duty, since, image_grace_ms(duty->image) * MILLISECOND);
}

static enum status advance(struct duty *duty, const struct purge *purge)
{
    struct office *office = duty->office;
    const size_t place =
        VECTOR_COUNT_WHILE(&office->purges, item, uuid_compare(item->topic, purge->topic) < 0);
    /* The marker may be dated by a clock that is far ahead of this one. */
    int64_t outwaited_ms = -1;
    if (place < office->purges.count &&
        uuid_equal(office->purges.items[place].topic, purge->topic)) {
        const struct pending_purge pending = office->purges.items[place];
        if (has_outwaited_grace(duty, pending.seen_at))
            outwaited_ms = pending.marked_ms;
        else if (!grace_has_passed(duty, pending.marked_ms))
            return STATUS_OK;
        VECTOR_REMOVE(&office->purges, place, 1);
    }
    AUTO(arena_free) struct arena arena = {0};
    struct marker_of_deletion marker;
    const enum status status = mark(duty, purge, &arena, &marker);
    if (status == STATUS_OK && marker.written_ms != outwaited_ms &&
        !grace_has_passed(duty, marker.written_ms)) {
        const int64_t now = duty->cluster->shard->now;
        VECTOR_INSERT(&office->purges, place,
                      (struct pending_purge){purge->topic, marker.written_ms, now});
        (void)has_outwaited_grace(duty, now);
        return STATUS_OK;
    }
    if (status != STATUS_EXISTS)
        TRY(status == STATUS_OK ? sweep(duty, &marker) : status);
    TRY(duty_submit(duty, (struct command){COMMAND_FINISH_PURGE, .id = purge->topic}));
    shard_log(duty->cluster->shard, LOG_INFO, "catalog", "finished with the deleted topic %s",
              purge->name);
    return STATUS_OK;
}

static bool is_pending(const struct image *image, struct uuid topic)
{
    VECTOR_FOR_EACH (purge, &image->purges)
        if (uuid_equal(purge->topic, topic))
            return true;
    return false;
}

/* Another cluster's marker counts too, since that cluster may be lost. */
static enum status scrub_one(struct duty *duty, struct listed_marker listed)
{
    AUTO(arena_free) struct arena arena = {0};
    struct marker_of_deletion marker;
    const enum status status = marker_load(&duty->errand, listed, &arena, &marker);
    if (status != STATUS_OK)
        return status == STATUS_IO || status == STATUS_CANCELLED ? status : STATUS_OK;
    int64_t grace_ms = image_grace_ms(duty->image);
    int64_t interval_ms =
        config_integer(duty->image->config, PROPERTY_CLOUD_STORAGE_FULL_SCRUB_INTERVAL_MS);
    if (!uuid_equal(marker.cluster, duty->image->cluster)) {
        grace_ms = MAX(grace_ms, marker.grace_ms);
        interval_ms = MAX(interval_ms, marker.scrub_interval_ms);
    }
    const int64_t now_ms = errand_time_ms(&duty->errand);
    if (!has_lasted(marker.written_ms, grace_ms, now_ms))
        return STATUS_OK;
    TRY(sweep(duty, &marker));
    return has_lasted(marker.written_ms, grace_ms + SWEEPS_PER_MARKER * interval_ms, now_ms)
               ? delete_marker(&duty->errand, listed)
               : STATUS_OK;
}

static enum status scrub(struct duty *duty)
{
    const int64_t interval =
        image_duration(duty->image, PROPERTY_CLOUD_STORAGE_FULL_SCRUB_INTERVAL_MS);
    if (!duty_is_due(duty, duty->office->last_scrub, interval))
        return STATUS_OK;
    AUTO(shelf_free) struct shelf shelf = {0};
    TRY(shelf_load(&duty->errand, (struct uuid){0}, &shelf));
    VECTOR_FOR_EACH (listed, &shelf.markers)
        if (!is_pending(duty->image, listed->topic))
            TRY(scrub_one(duty, *listed));
    duty_note_done(duty, &duty->office->last_scrub, interval);
    return STATUS_OK;
}

static enum status purge_all(struct duty *duty)
{
    if (duty->image->purges.count == 0)
        VECTOR_FREE(&duty->office->purges);
    VECTOR_FOR_EACH (purge, &duty->image->purges) {
        TRY(advance(duty, purge));
        fiber_yield_if_due(duty->errand.fiber);
    }
    return scrub(duty);
}

enum status purging_step(struct duty *duty)
{
    const enum status status = purge_all(duty);
    if (status != STATUS_OK)
        error_prefix(&duty->error, "cannot delete the objects of deleted topics");
    return status;
}
