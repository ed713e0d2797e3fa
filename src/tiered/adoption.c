/* Takes a manifest from the bucket into the log: to own it from then on, or only to read it. */
#include "src/storage/file.h"
#include "src/tiered/steward.h"

enum {
    TAKEOVERS_MAX = 1024
};

/* A copy of the newest head, or of the committed manifest where that is as new. */
static enum status find_newest(struct fiber *fiber, struct steward *steward,
                               struct manifest **newest, struct error *error)
{
    const enum status status =
        archive_load_newest(fiber, &steward->partition->archive.place,
                            revision_of(steward_manifest(steward)), newest, error);
    if (status == STATUS_NOT_FOUND)
        *newest = manifest_clone(steward_manifest(steward));
    else
        TRY(status);
    return steward->is_dismissed ? STATUS_CANCELLED : STATUS_OK;
}

/* The highest generation that the catalog gives another owner (docs/bucket.md). */
static enum status count_takeovers(struct fiber *fiber, const struct steward *steward,
                                   uint64_t *count, struct error *error)
{
    const struct archive *archive = &steward->partition->archive.place;
    AUTO(listing_free)
    struct listing listing = {archive_bucket(archive),
                              object_key_format("topics/%s/", uuid_format(archive->id).text)};
    struct listed_object object;
    enum status status = STATUS_OK;
    while ((status = listing_next(fiber, &listing, &object, error)) == STATUS_OK) {
        const struct object_key name = object_base_name(object.key);
        const char *rest = name.text;
        uint64_t generation = 0;
        if (name_take_number(&rest, 16, '_', &generation) &&
            strstr(rest, uuid_format(steward->topic).text) == NULL)
            *count = MAX(*count, MIN(generation, TAKEOVERS_MAX));
    }
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

static bool is_of_successor(const struct steward *steward, const struct manifest *head)
{
    const struct manifest *own = steward_manifest(steward);
    const bool has_owned = uuid_equal(steward->partition->archive.place.id, steward->topic) ||
                           (own != NULL && uuid_equal(own->owner, steward->topic));
    return has_owned && head->revision > revision_of(own) &&
           !uuid_equal(head->owner, steward->topic);
}

enum status adoption_take_over(struct fiber *fiber, struct steward *steward, struct error *error)
{
    struct partition *partition = steward->partition;
    AUTO(manifest_drop) struct manifest *manifest = NULL;
    /* The last owner's first head may still be on its way, so each skips more than the last. */
    uint64_t skipped = 0;
    TRY(count_takeovers(fiber, steward, &skipped, error));
    TRY(find_newest(fiber, steward, &manifest, error));
    /* A forced recovery must not take back what a restore took away. Publishing then yields. */
    const bool is_lost = is_of_successor(steward, manifest);
    if (is_lost) {
        manifest_drop(&manifest);
        manifest = manifest_clone(steward_manifest(steward));
    }
    if (manifest->revision == 0)
        manifest_set_start(manifest, partition_local_start(partition));
    manifest->owner = steward->topic;
    if (!is_lost)
        manifest->revision = ((manifest->revision >> GENERATION_SHIFT) + skipped + 1)
                             << GENERATION_SHIFT;
    TRY(partition_adopt_manifest(fiber, partition, manifest));
    steward->knows_heads = false;
    steward->may_have_orphans = true;
    shard_log(partition->shard, LOG_INFO, "tiered",
              "%.*s/%d has offsets %lld to %lld in the bucket", SLICE_PRINT(partition->topic),
              partition->index, (long long)manifest->start_offset, (long long)manifest->end_offset);
    return STATUS_OK;
}

enum status adoption_follow(struct fiber *fiber, struct steward *steward, struct error *error)
{
    struct partition *partition = steward->partition;
    AUTO(manifest_drop) struct manifest *manifest = NULL;
    TRY(find_newest(fiber, steward, &manifest, error));
    if (manifest->end_offset < partition_end_offset(partition))
        return FAIL(error, STATUS_INVALID,
                    "its origin now ends at offset %lld, before records that were served here; "
                    "delete this read replica, and create it again",
                    (long long)manifest->end_offset);
    if (manifest->revision > revision_of(steward_manifest(steward)) ||
        partition_awaits_adoption(partition))
        TRY(partition_adopt_manifest(fiber, partition, manifest));
    if (steward->is_dismissed)
        return STATUS_CANCELLED;
    manifest_release(steward->published);
    steward->published = manifest_retain(manifest);
    partition->archive.published_offset = manifest->end_offset;
    return STATUS_OK;
}
