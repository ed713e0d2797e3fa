/* Reads a partition's committed records, from its log or from its archive. */
#include "src/archive/reading.h"
#include "src/partition/internal.h"
#include "src/reactor/probe.h"
#include "src/storage/log_reader.h"

#define REPLAY_READ_SIZE (256 * KIB)
#define REPLAY_RETRY_DELAY (100 * MILLISECOND)

void partition_report(struct partition *partition, enum status status, struct error *error)
{
    error_prefix(error, "%.*s/%d", SLICE_PRINT(partition->topic), partition->index);
    if (status == STATUS_CORRUPT) {
        replica_note_damage(&partition->replica, error);
    } else if (partition->shard->now >= partition->next_error_report) {
        partition->next_error_report = partition->shard->now + ERROR_REPORT_INTERVAL;
        shard_log(partition->shard, LOG_ERROR, "partition", "%s", error->message);
    }
}

enum status partition_reported(struct partition *partition, enum status status, struct error *error)
{
    const bool is_damage = status == STATUS_CORRUPT;
    if (is_damage || status == STATUS_IO)
        partition_report(partition, status, error);
    /* Its log may have been cut meanwhile, so a missing record proves nothing. */
    if (status != STATUS_OK && status != STATUS_WOULD_WAIT && !partition_is_leader(partition))
        return STATUS_NOT_LEADER;
    return is_damage && partition->replica.core.members.count > 1 ? STATUS_IO : status;
}

enum status partition_take_batch(struct log_reader *reader, struct chain *batch,
                                 struct error *error)
{
    if (reader->entry.size < BATCH_HEADER_SIZE)
        return FAIL(error, STATUS_CORRUPT, "the entry at offset %lld is too short for a batch",
                    (long long)reader->entry.base_offset);
    return log_reader_take(reader, batch, error);
}

/* Appends the reader's batch, unless that sets `size_reached`. */
static enum status take(struct partition *partition, struct log_reader *reader,
                        struct partition_read *read, struct chain *batches, struct error *error)
{
    const bool is_placeholder = reader->entry.kind == ENTRY_PLACEHOLDER;
    const size_t max_size = read->first_may_exceed ? SIZE_MAX : read->max_size;
    read->size_reached = !is_placeholder && reader->entry.size > max_size;
    if (read->size_reached)
        return STATUS_OK;
    if (!is_placeholder && !read->refuse_zstd)
        return log_reader_take(reader, batches, error);
    AUTO(chain_free) struct chain payload = {0};
    TRY(partition_take_batch(reader, &payload, error));
    const struct batch_header header = batch_header_load(chain_flatten(&payload).data);
    read->size_reached = batch_size(&header) > max_size;
    if (read->size_reached)
        return STATUS_OK;
    if (read->refuse_zstd && batch_compression(&header) == COMPRESSION_ZSTD)
        return STATUS_UNSUPPORTED;
    if (is_placeholder)
        return placeholders_load((struct patience){reader->fiber, read->deadline}, partition,
                                 chain_flatten(&payload), batches, error);
    chain_append_chain(batches, &payload);
    return STATUS_OK;
}

static int64_t end_of(const struct partition *partition, const struct partition_read *read)
{
    const int64_t end = read->aborted != NULL ? partition_stable_offset(partition)
                                              : partition_high_watermark(partition);
    return read->end_offset > 0 ? MIN(end, read->end_offset) : end;
}

static enum status read_batches(struct fiber *fiber, struct partition *partition,
                                struct partition_read *read, struct chain *batches,
                                struct error *error)
{
    const int64_t end = end_of(partition, read);
    if (read->offset >= end)
        return STATUS_OK;
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, partition->replica.log, read->max_size);
    reader.salvages = !raft_is_sole_voter(&partition->replica.core);
    TRY(log_reader_seek_offset(&reader, read->offset, error));
    if (read->offset < partition_local_start(partition))
        return STATUS_NOT_FOUND;
    for (const struct log_entry *entry = &reader.entry;;) {
        /* Compaction may have removed what lay just before the end. */
        if (entry->base_offset >= end) {
            read->offset = end;
            return STATUS_OK;
        }
        if (!replica_is_visible(&partition->replica, entry->index))
            return STATUS_NOT_LEADER;
        if (entry_kind_has_records(entry->kind)) {
            const size_t size_before = batches->size;
            TRY(take(partition, &reader, read, batches, error));
            if (read->size_reached)
                return STATUS_OK;
            read->offset = entry->base_offset + entry->offset_count;
            read->max_size -= MIN(read->max_size, batches->size - size_before);
            read->first_may_exceed = false;
        }
        if (read->offset >= end)
            return STATUS_OK;
        if (entry->index % 256 == 0 && shard_should_yield(partition->shard)) {
            if (fiber == NULL)
                return STATUS_WOULD_WAIT;
            fiber_yield(fiber);
        }
        TRY(log_reader_next(&reader, error));
    }
}

/* Batches go out only with all the aborted transactions that they may belong to. */
static enum status read_stable_batches(struct fiber *fiber, struct partition *partition,
                                       struct partition_read *read, struct chain *batches,
                                       struct error *error)
{
    for (;;) {
        const int64_t floor = partition_aborted_floor(partition);
        const unsigned restore_count = partition->restore_count;
        struct partition_read attempt = *read;
        struct aborted_list aborted = {0};
        AUTO(chain_free) struct chain taken = {0};
        const enum status status = read_batches(fiber, partition, &attempt, &taken, error);
        enum status listed = STATUS_OK;
        if (taken.size > 0)
            listed = partition_list_aborted(fiber, partition, read->offset, attempt.offset,
                                            &aborted, error);
        /* A snapshot has replaced what it knew of transactions. */
        if (partition->restore_count != restore_count)
            listed = STATUS_NOT_FOUND;
        const int64_t new_floor = partition_aborted_floor(partition);
        const bool is_outdated = taken.size > 0 && new_floor != floor && read->offset < new_floor;
        if (listed == STATUS_OK && !is_outdated) {
            VECTOR_FOR_EACH (each, &aborted)
                if (!read->continues || each->first_offset >= read->offset)
                    VECTOR_PUSH(read->aborted, *each);
            chain_append_chain(batches, &taken);
            *read = attempt;
        }
        VECTOR_FREE(&aborted);
        if (!is_outdated)
            return listed == STATUS_OK          ? status
                   : listed == STATUS_NOT_FOUND ? STATUS_NOT_LEADER
                                                : listed;
    }
}

/* With STATUS_OK it has set `size_reached`, or else found no batch and should be called again. */
static enum status read_archive(struct fiber *fiber, struct partition *partition,
                                struct partition_read *read, struct chain *batches,
                                struct error *error)
{
    const int64_t local_start = partition_local_start(partition);
    if (read->offset >= partition_archive_end(partition)) {
        /* A follower has yet to hear where these records are. To a leader they are lost. */
        if (!partition_is_leader(partition))
            return STATUS_NOT_LEADER;
        read->offset = local_start;
        return STATUS_OK;
    }
    AUTO(manifest_drop) struct manifest *manifest = manifest_retain(partition->archive.manifest);
    const struct archive_view view = {
        &partition->archive.place, manifest, {fiber, read->deadline}, error};
    const int64_t end = MIN(MIN(local_start, manifest->end_offset), end_of(partition, read));
    struct archive_read cold = {read->offset,      end,
                                read->max_size,    read->first_may_exceed,
                                read->refuse_zstd, read->aborted};
    const size_t size_before = batches->size;
    const enum status status = archive_read(&view, &cold, batches);
    if (status == STATUS_NOT_FOUND)
        return manifest == partition->archive.manifest ? absence_judge(fiber, partition, error)
                                                       : STATUS_OK;
    TRY(status);
    PROBE(partition->shard, batches->size > size_before, "records read from the archive");
    partition->counts.archive_bytes += batches->size - size_before;
    read->offset = cold.offset;
    read->size_reached = batches->size > size_before || cold.offset < end;
    return STATUS_OK;
}

static enum status read_tiers(struct fiber *fiber, struct partition *partition,
                              struct partition_read *read, struct chain *batches,
                              struct error *error)
{
    const size_t size_before = batches->size;
    for (;;) {
        if (read->offset >= partition_local_start(partition)) {
            const enum status status = (read->aborted != NULL ? read_stable_batches : read_batches)(
                fiber, partition, read, batches, error);
            if (status != STATUS_NOT_FOUND || read->offset >= partition_local_start(partition))
                return status;
        }
        if (read->offset < partition->start_offset)
            return STATUS_NOT_FOUND;
        /* A reply holds the batches of one tier, with what that tier knows of transactions. */
        read->size_reached = read->continues || batches->size > size_before;
        if (read->size_reached || read->offset >= end_of(partition, read))
            return STATUS_OK;
        TRY(read_archive(fiber, partition, read, batches, error));
        if (read->size_reached)
            return STATUS_OK;
    }
}

enum status partition_read(struct fiber *fiber, struct partition *partition,
                           struct partition_read *read, struct chain *batches)
{
    struct error error;
    if (read->deadline == 0)
        read->deadline = partition->shard->now + BUCKET_PATIENCE;
    return partition_reported(partition, read_tiers(fiber, partition, read, batches, &error),
                              &error);
}

void partition_prefetch(struct partition *partition, int64_t offset)
{
    const struct manifest *manifest = partition->archive.manifest;
    const struct archive_view view = {&partition->archive.place, manifest};
    if (manifest != NULL && offset >= partition->start_offset &&
        offset < MIN(partition_local_start(partition), manifest->end_offset))
        archive_read_ahead(&view, offset, offset + 1, 1);
}

static enum status replay(struct fiber *fiber, struct partition *partition, const bool *is_wanted,
                          enum status (*apply)(void *context, struct slice batch,
                                               struct error *error),
                          void *context, struct error *error)
{
    for (int64_t offset = partition_start_offset(partition);
         *is_wanted && offset < partition_high_watermark(partition);) {
        AUTO(chain_free) struct chain batches = {0};
        struct partition_read read = {offset, REPLAY_READ_SIZE, .first_may_exceed = true};
        const enum status status = partition_read(fiber, partition, &read, &batches);
        PROBE(partition->shard, status == STATUS_IO, "coordinator waits for its log to heal");
        if (status == STATUS_IO)
            fiber_sleep(fiber, REPLAY_RETRY_DELAY);
        else if (status != STATUS_OK)
            return FAIL(error, status, "its log cannot be read at offset %lld",
                        (long long)read.offset);
        for (struct slice rest = chain_flatten(&batches); rest.size > 0 && *is_wanted;
             fiber_yield_if_due(fiber)) {
            struct slice batch;
            TRY(batch_next(&rest, &batch, error));
            const enum status applied = apply(context, batch, error);
            if (applied != STATUS_OK) {
                error_prefix(error, "the batch at offset %lld",
                             (long long)batch_header_load(batch.data).base_offset);
                return applied;
            }
        }
        offset = read.offset;
    }
    return *is_wanted ? STATUS_OK : STATUS_NOT_LEADER;
}

enum status
partition_replay(struct fiber *fiber, struct partition *partition, const bool *is_wanted,
                 enum status (*apply)(void *context, struct slice batch, struct error *error),
                 void *context, struct error *error)
{
    partition->replay_count++;
    const enum status status = replay(fiber, partition, is_wanted, apply, context, error);
    partition->replay_count--;
    return status;
}
