/* Compacts the archive by the rules of the log's compaction. One pass is one revision: it maps the
 * keys that are not yet clean, and builds a new tree of the segments that it has rewritten or kept.
 */
#include "src/partition/compaction.h"

#include "src/reactor/probe.h"
#include "src/tiered/steward.h"

#define TINY_MAP_SIZE KIB

enum {
    READ_AHEAD_CHUNKS = 4
};

struct rewrite {
    struct pass pass;
    struct steward *steward;
    struct archive_view view;
    struct manifest *draft;

    /* The segments that become one. */
    struct segment_builder builder;
    size_t source_count;
    struct part last_source;
    bool has_changed;
};

typedef enum status batch_visitor(struct rewrite *rewrite, struct slice batch);

static bool goes_on(void *argument)
{
    const struct pass *pass = argument;
    fiber_yield_if_due(pass->fiber);
    return pass->partition->settings.compacts && !fiber_is_cancelled(pass->fiber);
}

static enum status visit_chunk(struct rewrite *rewrite, const struct piece *piece,
                               batch_visitor *visitor)
{
    const struct archive_view *view = &rewrite->view;
    AUTO(cached_bytes_release) struct cached_bytes chunk = {0};
    TRY(archive_cache_get(view->patience, view->archive->cache, NULL, piece, &chunk, view->error));
    archive_cache_pass(view->archive->cache, piece);
    for (struct slice rest = chunk.bytes, batch; rest.size > 0;) {
        TRY(chunk_next_batch(&rest, &batch, view->error));
        TRY(goes_on(&rewrite->pass) ? visitor(rewrite, batch) : STATUS_CANCELLED);
    }
    return STATUS_OK;
}

/* Leaves the segment's aborted transactions in the pass. */
static enum status visit_segment(struct rewrite *rewrite, const struct part *segment,
                                 batch_visitor *visitor)
{
    AUTO(segment_table_free) struct segment_table table = {0};
    TRY(archive_load_table(&rewrite->view, segment, &table));
    VECTOR_FREE(&rewrite->pass.aborted);
    rewrite->pass.aborted = table.aborted;
    table.aborted = (struct aborted_list){0};
    VECTOR_FOR_EACH (chunk, &table.chunks) {
        const struct piece piece = segment_chunk_piece(rewrite->view.archive, segment, chunk);
        archive_read_ahead(&rewrite->view,
                           MAX(chunk->end_offset, rewrite->view.manifest->start_offset),
                           rewrite->pass.end_offset, READ_AHEAD_CHUNKS);
        TRY(visit_chunk(rewrite, &piece, visitor));
    }
    return STATUS_OK;
}

static enum status map_batch(struct rewrite *rewrite, struct slice batch)
{
    const struct batch_header header = batch_header_load(batch.data);
    const int64_t start = rewrite->view.manifest->clean_offset;
    return header.base_offset < rewrite->pass.end_offset && batch_last_offset(&header) >= start
               ? filter_map_batch(&rewrite->pass, batch, start, rewrite->view.error)
               : STATUS_OK;
}

static enum status map_keys(struct rewrite *rewrite)
{
    struct part segment;
    for (int64_t offset = rewrite->view.manifest->clean_offset; offset < rewrite->pass.end_offset;
         offset = segment.end_offset) {
        TRY(archive_find_part(&rewrite->view, offset, 0, &segment));
        TRY(visit_segment(rewrite, &segment, map_batch));
    }
    return STATUS_OK;
}

/* A consumer needs a batch to reach the archive's end. */
static enum status rewrite_batch(struct rewrite *rewrite, struct slice batch)
{
    const struct batch_header header = batch_header_load(batch.data);
    const bool must_stay = batch_last_offset(&header) + 1 >= rewrite->pass.end_offset;
    AUTO(writer_free) struct writer changed = {0};
    enum batch_fate fate = FATE_KEPT;
    TRY(filter_batch(&rewrite->pass, batch, must_stay, &fate, &changed, rewrite->view.error));
    rewrite->has_changed |= fate != FATE_KEPT;
    if (fate != FATE_REMOVED)
        segment_builder_add(&rewrite->builder,
                            fate == FATE_CHANGED ? writer_slice(&changed) : batch);
    return STATUS_OK;
}

static enum status append(struct rewrite *rewrite, const struct part *segment)
{
    const struct archive_view *view = &rewrite->view;
    if (segment->end_offset <= rewrite->pass.end_offset)
        rewrite->draft->clean_size += segment->size;
    return archive_append(view->patience.fiber, view->archive, rewrite->draft, segment,
                          view->error);
}

static enum status finish_segment(struct rewrite *rewrite)
{
    const struct archive_view *view = &rewrite->view;
    struct part segment = rewrite->last_source;
    if (rewrite->source_count == 0)
        return STATUS_OK;
    if (rewrite->has_changed || rewrite->source_count > 1) {
        segment = segment_builder_finish(&rewrite->builder, rewrite->steward->tiered->shard,
                                         segment.end_offset, rewrite->draft->revision);
        segment.created_ms = rewrite->last_source.created_ms;
        TRY(bucket_put(view->patience.fiber, archive_bucket(view->archive),
                       archive_part_key(view->archive, &segment).text, &rewrite->builder.body,
                       view->error));
    }
    segment_builder_free(&rewrite->builder);
    rewrite->source_count = 0;
    rewrite->has_changed = false;
    return append(rewrite, &segment);
}

/* Below the map's end, no batch is left that belongs to a transaction. */
static void carry_aborted(struct rewrite *rewrite)
{
    struct aborted_list *kept = &rewrite->builder.table.aborted;
    kept->count = 0;
    VECTOR_FOR_EACH (aborted, &rewrite->pass.aborted)
        if (aborted->marker_offset >= rewrite->pass.end_offset)
            VECTOR_PUSH(kept, *aborted);
    rewrite->has_changed |= kept->count < rewrite->pass.aborted.count;
}

static enum status rewrite_segment(struct rewrite *rewrite, const struct part *segment)
{
    const bool is_mapped = segment->start_offset < rewrite->pass.end_offset;
    if (!is_mapped ||
        rewrite->builder.body.size + segment->size > segment_max_size(rewrite->steward))
        TRY(finish_segment(rewrite));
    if (!is_mapped)
        return append(rewrite, segment);
    if (rewrite->source_count++ == 0)
        rewrite->builder.start_offset = segment->start_offset;
    rewrite->last_source = *segment;
    TRY(visit_segment(rewrite, segment, rewrite_batch));
    carry_aborted(rewrite);
    return STATUS_OK;
}

static enum status run_pass(struct rewrite *rewrite)
{
    const struct manifest *manifest = rewrite->view.manifest;
    struct manifest *draft = rewrite->draft;
    TRY(map_keys(rewrite));
    rewrite->pass.first_tombstone = rewrite->pass.end_offset;
    draft->parts.count = draft->size = draft->segment_count = draft->clean_size = 0;
    struct part segment;
    for (int64_t offset = manifest->start_offset; offset < manifest->end_offset;
         offset = segment.end_offset) {
        TRY(archive_find_part(&rewrite->view, offset, 0, &segment));
        TRY(rewrite_segment(rewrite, &segment));
        fiber_yield_if_due(rewrite->pass.fiber);
    }
    TRY(finish_segment(rewrite));
    draft->clean_offset = rewrite->pass.end_offset;
    draft->first_tombstone = rewrite->pass.first_tombstone;
    PROBE(rewrite->steward->tiered->shard, true, "archive compacted");
    return steward_commit(rewrite->pass.fiber, rewrite->steward, draft);
}

static int64_t removable_offset(const struct partition *partition)
{
    return MIN(partition->removable_offset, partition->archive.manifest->clean_offset);
}

/* Sets where a pass should end, or 0 when none is due. */
static enum status plan(const struct partition *partition, const struct archive_view *view,
                        int64_t *end_offset)
{
    const struct partition_settings *settings = &partition->settings;
    const struct manifest *manifest = view->manifest;
    const int64_t now_ms = shard_wall_time_ms(partition->shard);
    uint64_t dirty_size = 0;
    bool is_due = manifest->first_tombstone < removable_offset(partition);
    struct part segment;
    for (*end_offset = manifest->clean_offset; *end_offset < manifest->end_offset;
         *end_offset = segment.end_offset) {
        TRY(archive_find_part(view, *end_offset, 0, &segment));
        if (segment.end_offset > partition_kept_offset(partition) ||
            (settings->min_compaction_lag_ms > 0 &&
             segment.max_timestamp > now_ms - settings->min_compaction_lag_ms))
            break;
        dirty_size += segment.size;
        is_due |= segment.created_ms <= now_ms - settings->max_compaction_lag_ms ||
                  (double)dirty_size >=
                      settings->min_dirty_ratio * (double)(manifest->clean_size + dirty_size);
        fiber_yield_if_due(view->patience.fiber);
    }
    *end_offset = is_due ? *end_offset : 0;
    return STATUS_OK;
}

static enum status compact(struct fiber *fiber, struct steward *steward, struct archive_view view,
                           int64_t end_offset)
{
    struct partition *partition = steward->partition;
    AUTO(manifest_drop) struct manifest *draft = steward_draft(steward);
    struct rewrite rewrite = {.steward = steward, .view = view, .draft = draft};
    if (!segment_begin(fiber, steward, 0, &rewrite.builder))
        return STATUS_CANCELLED;
    const size_t map_size = FAULT_SITE(partition->shard, "tiny key map in the bucket")
                                ? TINY_MAP_SIZE
                                : partition->settings.key_map_size;
    rewrite.pass = (struct pass){
        .fiber = fiber,
        .partition = partition,
        .limits = {.pause = goes_on, .context = &rewrite.pass},
        .keys = key_map_make(shard_random(partition->shard),
                             (uint64_t)(end_offset - view.manifest->clean_offset), map_size),
        .end_offset = end_offset,
        .removable_offset = removable_offset(partition),
        .aborted_end = INT64_MAX,
    };
    const enum status status = run_pass(&rewrite);
    key_map_free(&rewrite.pass.keys);
    VECTOR_FREE(&rewrite.pass.aborted);
    segment_end(steward, &rewrite.builder);
    steward->may_have_orphans = true;
    return status;
}

enum status compaction_run(struct fiber *fiber, struct steward *steward, struct error *error)
{
    struct tiered *tiered = steward->tiered;
    if (!steward->partition->settings.compacts || !partition_has_history(steward->partition))
        return STATUS_OK;
    AUTO(manifest_drop) struct manifest *manifest = manifest_retain(steward_manifest(steward));
    const struct archive_view view = steward_view(fiber, steward, manifest, error);
    int64_t end_offset = 0;
    TRY(plan(steward->partition, &view, &end_offset));
    if (end_offset <= manifest->start_offset)
        return STATUS_OK;
    /* Its uploads must not wait for another partition's pass. */
    if (tiered->is_compacting)
        return STATUS_WOULD_WAIT;
    if (tiered->shard->now < steward->next_compaction)
        return FAIL(error, STATUS_IO, "%.*s", SLICE_PRINT(steward->compaction_failure));
    tiered->is_compacting = true;
    const enum status status = compact(fiber, steward, view, end_offset);
    tiered->is_compacting = false;
    /* A pass that meets damage would meet it again, after the same downloads and uploads. */
    if (status != STATUS_OK && error->message[0] != '\0' &&
        bucket_trouble(archive_bucket(view.archive)) == NULL) {
        slice_free(&steward->compaction_failure);
        steward->compaction_failure = slice_clone(slice_from_string(error->message));
        steward->next_compaction =
            tiered->shard->now +
            steward_setting(steward, PROPERTY_CLOUD_STORAGE_HOUSEKEEPING_INTERVAL_MS) * MILLISECOND;
    }
    return status;
}
