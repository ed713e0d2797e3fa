/* Look-ups by time, first in the archive and then in the log. */
#include "src/archive/reading.h"
#include "src/partition/internal.h"
#include "src/storage/log_reader.h"

/* A look-up may need several downloads in turn. */
static struct patience patience_of(struct fiber *fiber)
{
    return (struct patience){fiber, fiber_shard(fiber)->now + 2 * BUCKET_PATIENCE};
}

static bool yield_between_records(void *fiber)
{
    fiber_yield_if_due(fiber);
    return true;
}

/* Loads the first committed batch from `offset` on whose greatest timestamp reaches `timestamp`. */
static enum status load_batch_at_time(struct fiber *fiber, struct partition *partition,
                                      int64_t *offset, int64_t timestamp, struct chain *batch,
                                      struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, partition->replica.log, 0);
    reader.salvages = !raft_is_sole_voter(&partition->replica.core);
    /* No record with a time of its own lies below 0, and no internal entry reaches it. */
    timestamp = MAX(timestamp, 0);
    /* A batch that is trimmed while it is read gives way to the next. */
    enum status status = STATUS_NOT_FOUND;
    while (status == STATUS_NOT_FOUND) {
        TRY(log_reader_seek_time(&reader, *offset, timestamp, error));
        if (!replica_is_visible(&partition->replica, reader.entry.index))
            return STATUS_NOT_FOUND;
        *offset = reader.entry.base_offset + reader.entry.offset_count;
        AUTO(chain_free) struct chain placeholder = {0};
        const bool is_placeholder = reader.entry.kind == ENTRY_PLACEHOLDER;
        status = partition_take_batch(&reader, is_placeholder ? &placeholder : batch, error);
        if (status == STATUS_OK && is_placeholder)
            status = placeholders_load(patience_of(fiber), partition, chain_flatten(&placeholder),
                                       batch, error);
    }
    return status;
}

static enum status find_time_in_log(struct fiber *fiber, struct partition *partition,
                                    int64_t timestamp, struct record_time *found,
                                    struct error *error)
{
    const struct read_limits limits = {.pause = yield_between_records, .context = fiber};
    /* Only a batch that the log start cuts can promise a time and not have it. */
    for (int64_t offset = partition_local_start(partition);;) {
        AUTO(chain_free) struct chain batch = {0};
        TRY(load_batch_at_time(fiber, partition, &offset, timestamp, &batch, error));
        const enum status status =
            batch_find_time(chain_flatten(&batch), timestamp, partition_local_start(partition),
                            &limits, found, error);
        if (status != STATUS_NOT_FOUND)
            return status;
    }
}

/* Sets `found` to the first record from `timestamp` on, or with NULL, raises `*timestamp` to the
 * greatest. */
static enum status search_archive(struct fiber *fiber, struct partition *partition,
                                  int64_t *timestamp, struct record_time *found,
                                  struct error *error)
{
    for (;;) {
        AUTO(manifest_drop)
        struct manifest *manifest = manifest_retain(partition->archive.manifest);
        const int64_t start = partition->start_offset;
        const int64_t end = partition_local_start(partition);
        if (manifest == NULL || start >= end)
            return STATUS_OK;
        const struct archive_view view = {&partition->archive.place, manifest, patience_of(fiber),
                                          error};
        const enum status status = found != NULL
                                       ? archive_find_time(&view, start, end, *timestamp, found)
                                       : archive_find_max_time(&view, start, end, timestamp);
        if (status != STATUS_NOT_FOUND || manifest == partition->archive.manifest)
            return status == STATUS_NOT_FOUND ? absence_judge(fiber, partition, error) : status;
    }
}

/* Whether records have moved from the log to the archive, and so may have been missed in both. */
static bool have_tiers_moved(const struct partition *partition, int64_t local_start)
{
    return partition->archive.manifest != NULL && partition_local_start(partition) != local_start;
}

static enum status find_time(struct fiber *fiber, struct partition *partition, int64_t timestamp,
                             struct record_time *found, struct error *error)
{
    for (;;) {
        const int64_t local_start = partition_local_start(partition);
        struct record_time archived = {-1};
        TRY(search_archive(fiber, partition, &timestamp, &archived, error));
        if (archived.offset >= partition->start_offset) {
            *found = archived;
            return STATUS_OK;
        }
        if (archived.offset >= 0)
            continue;
        const enum status status = find_time_in_log(fiber, partition, timestamp, found, error);
        if (!have_tiers_moved(partition, local_start))
            return status;
    }
}

enum status partition_find_time(struct fiber *fiber, struct partition *partition, int64_t timestamp,
                                struct record_time *found)
{
    struct error error;
    return partition_reported(partition, find_time(fiber, partition, timestamp, found, &error),
                              &error);
}

/* Raises `*greatest` to the greatest timestamp of the committed records in the offsets given. */
static enum status scan_for_max_time(struct fiber *fiber, struct partition *partition,
                                     int64_t start, int64_t end, int64_t *greatest,
                                     struct error *error)
{
    const struct read_limits limits = {.pause = yield_between_records, .context = fiber};
    for (int64_t offset = start; offset < end;) {
        AUTO(chain_free) struct chain batch = {0};
        struct record_time best = {0};
        enum status status =
            load_batch_at_time(fiber, partition, &offset, *greatest + 1, &batch, error);
        if (status == STATUS_OK)
            status = batch_find_max_time(chain_flatten(&batch), start, &limits, &best, error);
        if (status == STATUS_NOT_FOUND || best.timestamp == INT64_MAX) {
            *greatest = status == STATUS_OK ? INT64_MAX : *greatest;
            return STATUS_OK;
        }
        TRY(status);
        *greatest = MAX(*greatest, best.timestamp);
        fiber_yield_if_due(fiber);
    }
    return STATUS_OK;
}

static int64_t max_time_of_whole_segments(const struct partition *partition)
{
    const struct log *log = partition->replica.log;
    int64_t greatest = NO_TIMESTAMP;
    for (size_t number = 0; number < log_segment_count(log); number++) {
        const struct log_segment_summary segment = log_segment(log, number);
        if (segment.start.offset >= partition_local_start(partition) &&
            segment.end.offset <= partition_high_watermark(partition))
            greatest = MAX(greatest, segment.max_timestamp);
    }
    return greatest;
}

/* A segment's greatest time may belong to a record that is trimmed or not committed. So it is only
 * tried, and where it fails the batches that beat the best so far are read in turn. */
static enum status find_max_time(struct fiber *fiber, struct partition *partition,
                                 struct record_time *found, struct error *error)
{
    const struct log *log = partition->replica.log;
    int64_t archived = NO_TIMESTAMP;
    TRY(search_archive(fiber, partition, &archived, NULL, error));
    int64_t greatest = archived;
    for (size_t number = 0; number < log_segment_count(log); number++)
        greatest = MAX(greatest, log_segment(log, number).max_timestamp);
    const enum status status = find_time(fiber, partition, greatest, found, error);
    if (status != STATUS_NOT_FOUND || greatest == NO_TIMESTAMP)
        return status;
    greatest = MAX(archived, max_time_of_whole_segments(partition));
    if (greatest < INT64_MAX)
        TRY(scan_for_max_time(fiber, partition, partition_local_start(partition),
                              partition_high_watermark(partition), &greatest, error));
    return find_time(fiber, partition, greatest, found, error);
}

enum status partition_find_max_time(struct fiber *fiber, struct partition *partition,
                                    struct record_time *found)
{
    for (;;) {
        struct error error;
        const int64_t start = partition->start_offset;
        const int64_t local_start = partition_local_start(partition);
        const enum status status = find_max_time(fiber, partition, found, &error);
        const bool has_shrunk = start < local_start && start != partition->start_offset;
        if (!has_shrunk && !have_tiers_moved(partition, local_start))
            return partition_reported(partition, status, &error);
    }
}
