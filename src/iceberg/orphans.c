/* Deletes files that earlier leaders wrote and that never landed. It runs once the first delivery
 * of a chain has, which proves that nothing else ever will from the chain's root on. */
#include <stdio.h>

#include "src/config/text.h"
#include "src/iceberg/internal.h"
#include "src/reactor/probe.h"

enum {
    /* A shadow's epochs leap by hundreds. */
    EPOCHS_AT_EACH_END = 8,
    KEYS_SIZE_MAX = 64 << 10,
};

/* A name is OFFSET-CHAIN-STAMP.parquet, with the offset at which its burst began. */
static bool is_orphan(const struct feed *feed, int32_t epoch, struct slice name)
{
    char chain[24];
    int64_t offset = 0;
    (void)snprintf(chain, sizeof chain, "%llx", (unsigned long long)feed->chain);
    if (!text_parse_integer(text_split(&name, '-'), &offset) || slice_is_null(name) ||
        slice_equal_string(text_split(&name, '-'), chain))
        return false;
    return epoch > feed->root.epoch || offset >= feed->root.offset;
}

static enum status sweep(struct chore *chore, const struct feed *feed, const struct target *target,
                         int32_t epoch)
{
    const struct table_place *place = &target->place;
    AUTO(listing_free)
    struct listing listing = {
        place->bucket,
        object_key_format("%s%s", place->key, folder_of_epoch(target, feed, epoch).text)};
    const size_t prefix_size = strlen(listing.prefix.text);
    AUTO(writer_free) struct writer keys = {0};
    struct listed_object object;
    while (keys.size < KEYS_SIZE_MAX &&
           listing_next(chore->fiber, &listing, &object, &chore->error) == STATUS_OK)
        if (is_orphan(feed, epoch,
                      slice_make(object.key.data + prefix_size, object.key.size - prefix_size)))
            write_bytes(&keys, slice_make(object.key.data, object.key.size + 1));
    PROBE(chore->iceberg->shard, keys.size > 0, "files that never landed are deleted");
    return keys.size > 0
               ? bucket_delete(chore->fiber, place->bucket, writer_slice(&keys), &chore->error)
               : STATUS_OK;
}

static enum status sweep_epochs(struct chore *chore, const struct feed *feed,
                                const struct target *target)
{
    for (int64_t epoch = feed->root.epoch; epoch <= feed->epoch; epoch++) {
        if (epoch - feed->root.epoch == EPOCHS_AT_EACH_END)
            epoch = MAX(epoch, feed->epoch - EPOCHS_AT_EACH_END);
        TRY(sweep(chore, feed, target, (int32_t)epoch));
    }
    return STATUS_OK;
}

void orphans_delete(struct chore *chore, const struct feed *feed)
{
    for (size_t kind = 0; kind < TABLE_KIND_COUNT; kind++) {
        struct target *target = feed->outlet->targets[kind];
        /* The proof holds for the table in which the chain has landed, and no other. */
        if (target == NULL || target->config_index != feed->chain_config_index)
            continue;
        target->references++;
        (void)!sweep_epochs(chore, feed, target);
        target_release(target);
    }
}
