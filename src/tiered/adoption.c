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

/* The highest generations that the catalog gives (docs/bucket.md), and 0 where it has none. */
struct generations {
    uint64_t of_topic;
    uint64_t of_others;
};

static enum status list_generations(struct fiber *fiber, const struct steward *steward,
                                    struct uuid topic, struct generations *generations,
                                    struct error *error)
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
        if (!name_take_number(&rest, 16, '_', &generation))
            continue;
        uint64_t *highest = strstr(rest, uuid_format(topic).text) != NULL ? &generations->of_topic
                                                                          : &generations->of_others;
        *highest = MAX(*highest, generation);
    }
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

/* Whether `head` is of a topic that took the archive from this one, whose generation is given. */
static enum status find_successor(struct fiber *fiber, const struct steward *steward,
                                  const struct manifest *head, uint64_t generation, bool *is_found,
                                  struct error *error)
{
    const struct manifest *own = steward_manifest(steward);
    if (head->revision <= revision_of(own) || uuid_equal(head->owner, steward->topic))
        return STATUS_OK;
    *is_found = uuid_equal(steward->partition->archive.place.id, steward->topic) ||
                (own != NULL && uuid_equal(own->owner, steward->topic));
    if (*is_found || generation == 0 || !partition_was_forced(steward->partition))
        return STATUS_OK;
    /* The survivor of a restored topic may not know that it ever had the archive. */
    struct generations theirs = {0};
    TRY(list_generations(fiber, steward, head->owner, &theirs, error));
    *is_found = theirs.of_topic > generation;
    return steward->is_dismissed ? STATUS_CANCELLED : STATUS_OK;
}

enum status adoption_take_over(struct fiber *fiber, struct steward *steward, struct error *error)
{
    struct partition *partition = steward->partition;
    AUTO(manifest_drop) struct manifest *manifest = NULL;
    struct generations generations = {0};
    TRY(list_generations(fiber, steward, steward->topic, &generations, error));
    /* The last owner's first head may still be on its way, so each skips more than the last. */
    const uint64_t skipped = MIN(generations.of_others, TAKEOVERS_MAX);
    TRY(find_newest(fiber, steward, &manifest, error));
    /* A forced recovery must not take back what a restore took away. Publishing then yields. */
    bool is_lost = false;
    TRY(find_successor(fiber, steward, manifest, generations.of_topic, &is_lost, error));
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
    /* The successor may delete from the bucket what is still on this disk. */
    const int64_t local_start = is_lost ? partition->archive.local_start : manifest->end_offset;
    TRY(partition_adopt_manifest(fiber, partition, manifest, local_start));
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
        TRY(partition_adopt_manifest(fiber, partition, manifest, manifest->end_offset));
    if (steward->is_dismissed)
        return STATUS_CANCELLED;
    manifest_release(steward->published);
    steward->published = manifest_retain(manifest);
    partition->archive.published_offset = manifest->end_offset;
    return STATUS_OK;
}
