/* Moves the archive's start: up to what clients have deleted, and by the topic's retention. */
#include "src/reactor/probe.h"
#include "src/tiered/steward.h"

/* As in Kafka, a segment goes for size only while the rest still fills the limit. */
static bool is_spent(const struct partition *partition, const struct part *segment,
                     uint64_t size_after)
{
    const struct partition_settings *settings = &partition->settings;
    const int64_t newest_ms =
        segment->max_timestamp != BATCH_NO_TIMESTAMP ? segment->max_timestamp : segment->created_ms;
    if (segment->end_offset <= partition_start_offset(partition))
        return true;
    if (!partition_knows_retention(partition) ||
        segment->end_offset > partition_kept_offset(partition))
        return false;
    return (settings->retention_size >= 0 && size_after >= (uint64_t)settings->retention_size) ||
           (settings->retention_ms >= 0 &&
            newest_ms < shard_wall_time_ms(partition->shard) - settings->retention_ms);
}

static void drop(struct manifest *draft, const struct part *segment)
{
    draft->size -= MIN(draft->size, segment->size);
    draft->segment_count -= draft->segment_count > 0;
    if (segment->end_offset <= draft->clean_offset)
        draft->clean_size -= MIN(draft->clean_size, segment->size);
    draft->clean_size = MIN(draft->clean_size, draft->size);
    manifest_set_start(draft, segment->end_offset);
}

enum status expiry_run(struct fiber *fiber, struct steward *steward, struct error *error)
{
    const struct partition *partition = steward->partition;
    AUTO(manifest_drop) struct manifest *manifest = manifest_retain(steward_manifest(steward));
    if (manifest == NULL)
        return STATUS_OK;
    const struct archive_view view = steward_view(fiber, steward, manifest, error);
    const uint64_t tail_size = partition_least_unarchived_size(partition);
    AUTO(manifest_drop) struct manifest *draft = steward_draft(steward);
    while (draft->start_offset < draft->end_offset) {
        struct part segment;
        TRY(archive_find_part(&view, draft->start_offset, 0, &segment));
        if (!is_spent(partition, &segment,
                      tail_size + draft->size - MIN(draft->size, segment.size)))
            break;
        drop(draft, &segment);
        fiber_yield_if_due(fiber);
    }
    /* A start that has moved during a wait may lie beyond segments that are not yet counted. */
    struct part first = {.end_offset = INT64_MAX};
    if (draft->start_offset < draft->end_offset)
        TRY(archive_find_part(&view, draft->start_offset, 0, &first));
    if (partition_start_offset(partition) < first.end_offset)
        manifest_set_start(draft, partition_start_offset(partition));
    /* A table may have begun during a wait. */
    if (draft->start_offset == manifest->start_offset ||
        draft->start_offset >
            MAX(partition_kept_offset(partition), partition_start_offset(partition)))
        return STATUS_OK;
    PROBE(partition->shard, draft->start_offset > partition_start_offset(partition),
          "retention moved the archive's start");
    return steward_commit(fiber, steward, draft);
}
