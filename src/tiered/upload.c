/* Copies committed records from the log into new segments. It stops at the last stable offset, so
 * that each segment knows the outcome of all its transactions. */
#include "src/reactor/probe.h"
#include "src/tiered/steward.h"

#define SEGMENT_MAX_SIZE (32 * MIB)
#define READ_SIZE (256 * KIB)
#define READ_PAUSE MILLISECOND

enum {
    BUILT_MAX = 4,
    SEGMENTS_PER_REVISION = 8,
    HURRY_FACTOR = 20,
};

size_t segment_max_size(const struct steward *steward)
{
    const size_t affordable = shard_memory_budget(steward->tiered->shard) / 32;
    return MIN(MIN(affordable, SEGMENT_MAX_SIZE), steward->partition->settings.segment_size);
}

bool segment_begin(struct fiber *fiber, struct steward *steward, int64_t start_offset,
                   struct segment_builder *builder)
{
    struct tiered *tiered = steward->tiered;
    while (tiered->built_count == BUILT_MAX && !fiber_is_cancelled(fiber))
        condition_wait(fiber, &tiered->built);
    if (fiber_is_cancelled(fiber))
        return false;
    tiered->built_count++;
    const size_t wanted = (size_t)steward_setting(steward, PROPERTY_CLOUD_STORAGE_CACHE_CHUNK_SIZE);
    *builder = (struct segment_builder){MIN(wanted, shard_memory_budget(tiered->shard) / 256),
                                        start_offset};
    return true;
}

void segment_end(struct steward *steward, struct segment_builder *builder)
{
    segment_builder_free(builder);
    steward->tiered->built_count--;
    condition_broadcast(&steward->tiered->built);
}

static int64_t end_of_closed_segments(const struct partition *partition)
{
    const struct log *log = partition->replica.log;
    for (size_t number = log_segment_count(log); number-- > 0;) {
        const struct log_segment_summary segment = log_segment(log, number);
        const bool is_closed = segment.is_finished || number + 1 < log_segment_count(log);
        if (is_closed && segment.end.offset <= partition_settled_offset(partition))
            return segment.end.offset;
    }
    return 0;
}

/* Each partition's rewrite reads every bundle, so the cache must hold those that are being read.
 * Above 1, it cannot hold them all with room to spare. */
static double cache_pressure(const struct tiered *tiered)
{
    return 2 * (double)tiered->bundled_size /
           (double)archive_cache_counts(tiered->cluster->cache).capacity;
}

/* Under pressure all partitions take their oldest placeholders first, and so share downloads. */
static int64_t end_of_cached_share(const struct steward *steward)
{
    const struct partition_archive *archive = &steward->partition->archive;
    const double pressure = cache_pressure(steward->tiered);
    double room = 0;
    VECTOR_FOR_EACH (run, &archive->runs)
        room += (double)run->size;
    room /= MAX(pressure, 1);
    for (size_t number = 0; number + 1 < archive->runs.count && pressure > 2; number++) {
        const struct placeholder_run *run = &archive->runs.items[number];
        room -= (double)run->size;
        if (room < (double)run[1].size &&
            run->end_offset > partition_archive_end(steward->partition))
            return run->end_offset;
    }
    return INT64_MAX;
}

int64_t upload_goal(struct steward *steward)
{
    const struct partition *partition = steward->partition;
    const int64_t now = steward->tiered->shard->now;
    if (!partition_uploads(partition) ||
        partition_high_watermark(partition) <= partition_archive_end(partition)) {
        steward->unarchived_since = TIME_NEVER;
        return 0;
    }
    steward->unarchived_since = MIN(steward->unarchived_since, now);
    const bool has_placeholders = partition->archive.runs.count > 0;
    int64_t interval_ms =
        1000 *
        steward_upload_interval(steward, PROPERTY_CLOUD_STORAGE_SEGMENT_MAX_UPLOAD_INTERVAL_SEC);
    if (has_placeholders)
        interval_ms =
            MIN(interval_ms,
                steward_setting(steward, PROPERTY_CLOUD_TOPICS_RECONCILIATION_MAX_INTERVAL));
    if (has_placeholders && cache_pressure(steward->tiered) > 1)
        interval_ms /= HURRY_FACTOR;
    const bool is_due = now - steward->unarchived_since >= interval_ms * MILLISECOND ||
                        (has_placeholders &&
                         partition_unarchived_size(partition) >= partition->settings.segment_size);
    const int64_t goal =
        is_due ? partition_settled_offset(partition) : end_of_closed_segments(partition);
    const int64_t cached_end = has_placeholders ? end_of_cached_share(steward) : INT64_MAX;
    return MIN(goal, cached_end);
}

struct upload {
    struct steward *steward;
    struct manifest *draft;
    int64_t offset;
    int64_t goal;
    struct parts segments;
    enum status status; /* of the first that failed */
    struct error *error;
};

struct shipment {
    struct upload *upload;
    struct segment_builder builder;
    struct part segment;
};

static enum status add_batches(struct upload *upload, struct segment_builder *builder,
                               struct slice batches)
{
    for (struct slice batch; batches.size > 0;) {
        TRY(chunk_next_batch(&batches, &batch, upload->error));
        const struct batch_header header = batch_header_load(batch.data);
        manifest_note_epoch(upload->draft,
                            (struct epoch_start){header.leader_epoch,
                                                 MAX(header.base_offset, builder->start_offset)});
        segment_builder_add(builder, batch);
    }
    return STATUS_OK;
}

/* A burst of copying would show in producers' latency, so it hurries only when it is behind. */
static void pause_between_reads(struct fiber *fiber, const struct partition *partition)
{
    if (partition_unarchived_size(partition) > 2 * partition->settings.segment_size)
        fiber_yield(fiber);
    else
        fiber_sleep(fiber, READ_PAUSE);
}

static enum status fill(struct fiber *fiber, struct upload *upload, struct segment_builder *builder)
{
    const size_t max_size = segment_max_size(upload->steward);
    while (upload->offset < upload->goal && builder->body.size < max_size) {
        const size_t room = max_size - builder->body.size;
        AUTO(chain_free) struct chain batches = {0};
        struct partition_read read = {
            .offset = upload->offset,
            .max_size = MIN(room, READ_SIZE),
            .first_may_exceed = builder->body.size == 0 || room > max_size / 8,
            .aborted = &builder->table.aborted,
            .continues = builder->body.size > 0,
            .end_offset = upload->goal,
            .deadline = TIME_NEVER,
        };
        const enum status status =
            partition_read(fiber, upload->steward->partition, &read, &batches);
        if (status == STATUS_NOT_FOUND || fiber_is_cancelled(fiber))
            return STATUS_CANCELLED;
        if (status != STATUS_OK)
            return FAIL(upload->error, status, "cannot read offset %lld to upload it",
                        (long long)read.offset);
        if (read.offset == upload->offset)
            break;
        TRY(add_batches(upload, builder, chain_flatten(&batches)));
        upload->offset = read.offset;
        pause_between_reads(fiber, upload->steward->partition);
    }
    return upload->offset > builder->start_offset ? STATUS_OK : STATUS_CANCELLED;
}

static void ship(struct fiber *fiber, void *argument)
{
    struct shipment *shipment = argument;
    struct upload *upload = shipment->upload;
    const struct archive *archive = &upload->steward->partition->archive.place;
    struct error error;
    const enum status status = bucket_put(fiber, archive_bucket(archive),
                                          archive_part_key(archive, &shipment->segment).text,
                                          &shipment->builder.body, &error);
    if (status != STATUS_OK && upload->status == STATUS_OK)
        upload->status = FAIL(upload->error, status, "%s", error.message);
    segment_end(upload->steward, &shipment->builder);
    memory_free(shipment);
}

static enum status start_segment(struct fiber *fiber, struct upload *upload)
{
    struct steward *steward = upload->steward;
    struct segment_builder builder;
    if (!segment_begin(fiber, steward, upload->offset, &builder))
        return STATUS_CANCELLED;
    const enum status status = fill(fiber, upload, &builder);
    if (status != STATUS_OK) {
        segment_end(steward, &builder);
        return status;
    }
    struct shipment *shipment = NEW(struct shipment);
    *shipment = (struct shipment){upload, builder};
    shipment->segment = segment_builder_finish(&shipment->builder, steward->tiered->shard,
                                               upload->offset, upload->draft->revision);
    VECTOR_PUSH(&upload->segments, shipment->segment);
    fiber_spawn(&steward->uploads, ship, shipment);
    return STATUS_OK;
}

static enum status upload_segments(struct fiber *fiber, struct upload *upload)
{
    struct steward *steward = upload->steward;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && upload->status == STATUS_OK && upload->offset < upload->goal &&
           upload->segments.count < SEGMENTS_PER_REVISION)
        status = start_segment(fiber, upload);
    fiber_scope_join(fiber, &steward->uploads);
    TRY(upload->status);
    /* What lies before a range that cannot be read is still worth having. */
    if (upload->segments.count == 0 || status == STATUS_NOT_LEADER || fiber_is_cancelled(fiber))
        return status != STATUS_OK ? status : STATUS_CANCELLED;
    const int64_t end_offset = VECTOR_LAST(&upload->segments).end_offset;
    upload->draft->epochs.count =
        VECTOR_COUNT_WHILE(&upload->draft->epochs, start, start->offset < end_offset);
    VECTOR_FOR_EACH (segment, &upload->segments)
        TRY(archive_append(fiber, &steward->partition->archive.place, upload->draft, segment,
                           upload->error));
    return STATUS_OK;
}

static void note_progress(struct steward *steward, int64_t began, bool was_all)
{
    const struct log *log = steward->partition->replica.log;
    struct shard *shard = steward->tiered->shard;
    steward->last_upload = shard->now;
    for (size_t number = log_segment_count(log); number-- > 0;) {
        const struct log_segment_summary segment = log_segment(log, number);
        const int64_t age_ms = CLAMP(shard_wall_time_ms(shard) - segment.created_ms, 0, INT32_MAX);
        if (segment.start.offset <= partition_archive_end(steward->partition)) {
            steward->unarchived_since =
                MAX(steward->unarchived_since, was_all ? began : shard->now - age_ms * MILLISECOND);
            return;
        }
    }
}

enum status upload_run(struct fiber *fiber, struct steward *steward, struct error *error)
{
    const struct partition *partition = steward->partition;
    const int64_t goal = upload_goal(steward);
    const int64_t settled = partition_settled_offset(partition);
    const int64_t began = steward->tiered->shard->now;
    const int64_t compacted_offset = partition->compacted_offset;
    AUTO(manifest_drop) struct manifest *draft = steward_draft(steward);
    if (goal <= draft->end_offset || draft->end_offset < partition_start_offset(partition))
        return STATUS_OK;
    const uint64_t size_before = draft->size;
    struct upload upload = {steward, draft, draft->end_offset, goal, .error = error};
    const enum status status = upload_segments(fiber, &upload);
    parts_free(&upload.segments);
    TRY(status);
    /* With uploads turned off meanwhile, tombstones of what was copied may be on their way out. */
    if (partition->compacted_offset > MAX(compacted_offset, draft->clean_offset))
        return STATUS_CANCELLED;
    PROBE(partition->shard, true, "segments uploaded");
    TRY(steward_commit(fiber, steward, draft));
    steward->uploaded_bytes += draft->size - size_before;
    note_progress(steward, began, draft->end_offset >= settled);
    return STATUS_OK;
}
