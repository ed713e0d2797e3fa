/* When a replica is compacted, and the steps of a pass. */
#include "src/partition/compaction.h"

#include "src/partition/internal.h"
#include "src/reactor/probe.h"
#include "src/storage/log_reader.h"
#include "src/storage/log_rewrite.h"
#include "src/storage/store.h"

#define READ_SIZE MIB
#define TINY_MAP_SIZE KIB

struct extent {
    size_t segment_count; /* from the first, of those that may be compacted */
    int64_t end_offset;
    uint64_t size;
    uint64_t dirty_size;
    bool is_overdue;
};

static bool is_cleanable(const struct partition *partition, struct log_segment_summary segment,
                         int64_t now_ms)
{
    const int64_t min_lag_ms = partition->settings.min_compaction_lag_ms;
    /* A restore would otherwise miss a key whose later record was not yet uploaded. */
    if (partition_uploads(partition) && segment.end.offset > partition_archive_end(partition))
        return false;
    if (segment.end.offset > partition_kept_offset(partition))
        return false;
    return segment.is_finished && segment.end.index <= partition->replica.committed.index &&
           segment.end.offset <= transactions_first_unstable_offset(&partition->transactions) &&
           (min_lag_ms == 0 || now_ms - segment.max_timestamp >= min_lag_ms);
}

static struct extent measure(const struct partition *partition, int64_t clean_offset)
{
    const struct log *log = partition->replica.log;
    const int64_t now_ms = shard_wall_time_ms(partition->shard);
    struct extent extent = {0};
    for (; extent.segment_count < log_segment_count(log); extent.segment_count++) {
        const struct log_segment_summary segment = log_segment(log, extent.segment_count);
        if (!is_cleanable(partition, segment, now_ms))
            break;
        extent.end_offset = segment.end.offset;
        extent.size += segment.size;
        /* Barriers use no offsets, and a client that is refused over and over adds only those. */
        const bool is_filler = segment.end.offset == segment.start.offset &&
                               segment.size >= partition->settings.segment_size / 2;
        if (segment.end.offset <= clean_offset && !is_filler)
            continue;
        extent.dirty_size += segment.size;
        extent.is_overdue |=
            now_ms - segment.created_ms >= partition->settings.max_compaction_lag_ms;
    }
    return extent;
}

static int64_t removable_offset(const struct partition *partition)
{
    return MIN(partition->removable_offset, log_cleanliness(partition->replica.log).clean_offset);
}

static bool is_due(const struct partition *partition, struct extent extent)
{
    const struct log_cleanliness cleanliness = log_cleanliness(partition->replica.log);
    if (extent.segment_count == 0 || extent.end_offset < cleanliness.clean_offset)
        return false;
    return cleanliness.first_tombstone < removable_offset(partition) ||
           (extent.dirty_size > 0 &&
            (extent.is_overdue || (double)extent.dirty_size >=
                                      partition->settings.min_dirty_ratio * (double)extent.size));
}

/* A replay that has passed a value or a transaction must still find its tombstone or its marker. */
static bool may_compact(const struct partition *partition)
{
    return partition->settings.compacts && !partition->is_closing &&
           !partition->replica.is_behind && partition->replay_count == 0;
}

bool partition_wants_compaction(const struct partition *partition)
{
    return may_compact(partition) &&
           is_due(partition,
                  measure(partition, log_cleanliness(partition->replica.log).clean_offset));
}

static bool goes_on(void *argument)
{
    const struct pass *pass = argument;
    fiber_yield_if_due(pass->fiber);
    return may_compact(pass->partition) && !fiber_is_cancelled(pass->fiber);
}

static enum status map_keys(struct pass *pass, int64_t start_offset, struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(pass->fiber, pass->log, READ_SIZE);
    reader.salvages = true;
    if (start_offset >= pass->end_offset)
        return STATUS_OK;
    TRY(log_reader_seek_offset(&reader, start_offset, error));
    while (goes_on(pass)) {
        const struct log_entry *entry = &reader.entry;
        if (entry->kind == ENTRY_BATCH && entry->base_offset < pass->end_offset) {
            AUTO(chain_free) struct chain batch = {0};
            TRY(partition_take_batch(&reader, &batch, error));
            TRY(filter_map_batch(pass, chain_flatten(&batch), start_offset, error));
        }
        if (entry->base_offset + entry->offset_count >= pass->end_offset)
            return STATUS_OK;
        TRY(log_reader_next(&reader, error));
    }
    return STATUS_CANCELLED;
}

/* A run of segments that become one. */
struct merger {
    struct log_rewrite *rewrite;
    struct log_point start;
    struct log_point end;
    bool has_changed;
};

/* A replica that is sent the compacted log can learn of a listed epoch only from a batch. */
static bool begins_listed_epoch(const struct partition *partition, int64_t offset)
{
    const struct listed_epochs *listed = &partition->copy.epochs;
    const size_t before = VECTOR_COUNT_WHILE(listed, start, start->offset < offset);
    return before < listed->count && listed->items[before].offset == offset;
}

/* A consumer needs a batch to reach the log's end, and a producer's retry needs its first try. */
static bool must_stay(const struct pass *pass, const struct log_entry *entry, struct slice batch)
{
    return entry->base_offset + entry->offset_count >= pass->end_offset ||
           begins_listed_epoch(pass->partition, entry->base_offset) ||
           producers_remember(&pass->partition->producers,
                              batch_header_load(batch.data).producer_id, entry->index);
}

/* Replicas count what lies below the local start as clean without compacting it, so one may still
 * hand out a batch of this marker's transaction. The marker goes when the log is trimmed. */
static bool is_unread_marker(const struct pass *pass, const struct log_entry *entry,
                             struct slice batch)
{
    return entry->base_offset < pass->partition->archive.local_start &&
           (batch_header_load(batch.data).attributes & BATCH_CONTROL);
}

/* Its batch is read from the archive, and a replay must not open a transaction whose marker may go.
 */
static enum batch_fate strip_placeholder(const struct pass *pass, const struct log_entry *entry,
                                         struct slice placeholder, struct writer *changed)
{
    if (placeholder.size < BATCH_HEADER_SIZE ||
        entry->base_offset >= MIN(pass->end_offset, pass->partition->archive.local_start))
        return FATE_KEPT;
    struct batch_header header = batch_header_load(placeholder.data);
    if (!(header.attributes & BATCH_TRANSACTIONAL))
        return FATE_KEPT;
    header.attributes &= ~BATCH_TRANSACTIONAL;
    write_bytes(changed, placeholder);
    batch_header_store(changed->data, &header);
    return FATE_CHANGED;
}

static enum status rewrite_entry(struct pass *pass, struct merger *merger,
                                 struct log_reader *reader, struct error *error)
{
    struct log_entry entry = reader->entry;
    AUTO(chain_free) struct chain payload = {0};
    AUTO(writer_free) struct writer changed = {0};
    TRY((entry.kind == ENTRY_BATCH ? partition_take_batch : log_reader_take)(reader, &payload,
                                                                             error));
    const struct slice bytes = chain_flatten(&payload);
    enum batch_fate fate = FATE_KEPT;
    if (entry.kind == ENTRY_BATCH)
        TRY(filter_batch(pass, bytes,
                         must_stay(pass, &entry, bytes) || is_unread_marker(pass, &entry, bytes),
                         &fate, &changed, error));
    else if (entry.kind == ENTRY_PLACEHOLDER)
        fate = strip_placeholder(pass, &entry, bytes, &changed);
    else if (entry.kind == ENTRY_TERM_START || entry.kind == ENTRY_BARRIER ||
             decisions_is_outdated(pass->partition, entry.kind, bytes))
        fate = FATE_REMOVED;
    merger->has_changed |= fate != FATE_KEPT;
    if (fate == FATE_REMOVED)
        return log_rewrite_remove(pass->fiber, merger->rewrite, entry, error);
    if (fate == FATE_CHANGED) {
        chain_free(&payload);
        chain_append_copy(&payload, writer_slice(&changed));
        entry.max_timestamp = batch_header_load(changed.data).max_timestamp;
    }
    return log_rewrite_keep(pass->fiber, merger->rewrite, entry, &payload, error);
}

static enum status rewrite_entries(struct pass *pass, struct merger *merger, struct error *error)
{
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(pass->fiber, pass->log, READ_SIZE);
    reader.salvages = true;
    uint64_t index = MAX(merger->start.index, log_start(pass->log).index);
    if (index >= merger->end.index)
        return STATUS_OK;
    TRY(log_reader_seek_index(&reader, index, error));
    while (goes_on(pass)) {
        if (reader.entry.index != index)
            return STATUS_NOT_FOUND;
        TRY(rewrite_entry(pass, merger, &reader, error));
        index += log_entry_span(&reader.entry);
        if (index >= merger->end.index)
            return STATUS_OK;
        TRY(log_reader_next(&reader, error));
    }
    return STATUS_CANCELLED;
}

/* Rewrites the segment that starts at `*index`, with as many after it as fit in one. Gives
 * STATUS_EXISTS when none is left. */
static enum status rewrite_next(struct pass *pass, uint64_t *index, uint64_t end_index,
                                struct error *error)
{
    const uint64_t repair_count = log_repair_count(pass->log);
    size_t first = 0;
    while (first < log_segment_count(pass->log) &&
           log_segment(pass->log, first).start.index < *index)
        first++;
    struct merger merger = {0};
    size_t count = 0;
    for (uint64_t size = 0; first + count < log_segment_count(pass->log); count++) {
        const struct log_segment_summary segment = log_segment(pass->log, first + count);
        const bool is_unmapped =
            segment.start.offset >= pass->end_offset && segment.end.offset > pass->end_offset;
        size += segment.size;
        if (segment.end.index > end_index || is_unmapped ||
            (count > 0 && size > pass->partition->settings.segment_size))
            break;
        if (!segment.is_finished)
            return STATUS_NOT_FOUND;
        merger.start = count == 0 ? segment.start : merger.start;
        merger.end = segment.end;
    }
    if (count == 0)
        return STATUS_EXISTS;
    *index = merger.end.index;
    merger.rewrite = log_rewrite_begin(pass->log, first, count);
    enum status status = rewrite_entries(pass, &merger, error);
    if (status == STATUS_OK && log_repair_count(pass->log) != repair_count)
        status = STATUS_NOT_FOUND;
    if (status == STATUS_OK && (merger.has_changed || count > 1))
        status = log_rewrite_commit(pass->fiber, merger.rewrite, error);
    log_rewrite_end(pass->fiber, merger.rewrite);
    return status;
}

static enum status run_pass(struct pass *pass, struct extent extent, struct error *error)
{
    struct log *log = pass->log;
    struct store *store = pass->partition->replica.host->store;
    const uint64_t repair_count = log_repair_count(log);
    const uint64_t end_index = log_segment(log, extent.segment_count - 1).end.index;
    /* After a crash, the partition's state must not have to be rebuilt from what is removed. */
    if (log_checkpointed_index(log) + 1 < end_index)
        TRY(store_checkpoint(pass->fiber, store, error));
    if (log_checkpointed_index(log) + 1 < end_index)
        return STATUS_NOT_FOUND;
    TRY(map_keys(pass, MAX(log_cleanliness(log).clean_offset, pass->partition->archive.local_start),
                 error));
    pass->aborted_end = 0;
    pass->first_tombstone = pass->end_offset;
    enum status status = STATUS_OK;
    for (uint64_t index = 0; status == STATUS_OK;)
        status = log_repair_count(log) == repair_count
                     ? rewrite_next(pass, &index, end_index, error)
                     : STATUS_NOT_FOUND;
    if (status != STATUS_EXISTS)
        return status;
    PROBE(pass->partition->shard, true, "log compacted");
    log_set_cleanliness(log, (struct log_cleanliness){pass->end_offset, pass->first_tombstone});
    TRY(store_flush(pass->fiber, store, error));
    pass->partition->durable_clean_offset = pass->end_offset;
    compaction_tidy(pass->partition);
    return STATUS_OK;
}

bool partition_compact(struct fiber *fiber, struct partition *partition)
{
    struct shard *shard = partition->shard;
    struct log *log = partition->replica.log;
    const int64_t clean_offset = log_cleanliness(log).clean_offset;
    const struct extent extent = measure(partition, clean_offset);
    if (!may_compact(partition) || !is_due(partition, extent))
        return false;
    const size_t map_size =
        FAULT_SITE(shard, "tiny key map") ? TINY_MAP_SIZE : partition->settings.key_map_size;
    struct pass pass = {
        .fiber = fiber,
        .partition = partition,
        .log = log,
        .limits = {.pause = goes_on, .context = &pass},
        .keys = key_map_make(shard_random(shard), (uint64_t)(extent.end_offset - clean_offset),
                             map_size),
        .end_offset = extent.end_offset,
        .removable_offset = removable_offset(partition),
    };
    struct error error = {0};
    const enum status status = run_pass(&pass, extent, &error);
    key_map_free(&pass.keys);
    VECTOR_FREE(&pass.aborted);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND && status != STATUS_CANCELLED) {
        error_prefix(&error, "cannot compact");
        partition_report(partition, status, &error);
    }
    return status == STATUS_OK && pass.end_offset < extent.end_offset;
}

/* The archive counts as one more replica. */
static int64_t clean_offset_of_archive(const struct partition *partition)
{
    const struct manifest *manifest = partition->archive.manifest;
    if (!partition_uploads(partition) && !partition_has_history(partition))
        return INT64_MAX;
    return manifest != NULL && partition->settings.compacts ? manifest->clean_offset : 0;
}

/* Until a move is over, a replica that has left the group keeps its log, and another target may
 * bring it back. A leader whose image is behind its group cannot know of such a one. */
static bool may_have_absent_replica(const struct partition *partition)
{
    const struct replica *replica = &partition->replica;
    return partition->settings.is_moving ||
           replica->target.revision < replica->configurations.items[0].revision;
}

/* A replica that has reported may since have healed with copies from one that had yet to compact.
 * So each must report again, after the last has. */
static void announce_compacted(struct partition *partition)
{
    struct replica *replica = &partition->replica;
    const struct log_point reported = partition->reported_clean;
    const int64_t mark = (int64_t)replica_lowest_mark(replica, reported.index);
    const int64_t offset = MIN(mark, clean_offset_of_archive(partition));
    if (offset <= partition->compacted_offset)
        return;
    PROBE(partition->shard, partition->settings.is_moving, "tombstones held back by a move");
    if (may_have_absent_replica(partition))
        return;
    partition->reported_clean = (struct log_point){0};
    if (replica->core.members.count == 1)
        decisions_append(partition, ENTRY_COMPACTED, offset);
    else if (reported.index > 0)
        decisions_append(partition, ENTRY_COMPACTED, MIN(offset, reported.offset));
    else
        partition->reported_clean =
            (struct log_point){replica_append_internal(replica, ENTRY_BARRIER, SLICE_NULL), offset};
}

void compaction_tidy(struct partition *partition)
{
    const int64_t now_ms = shard_wall_time_ms(partition->shard);
    while (partition->horizons.count > 0 && partition->settings.tombstone_retention_ms >= 0 &&
           now_ms - partition->horizons.items[0].time_ms >=
               partition->settings.tombstone_retention_ms) {
        partition->removable_offset = partition->horizons.items[0].offset;
        VECTOR_REMOVE(&partition->horizons, 0, 1);
    }
    struct replica *replica = &partition->replica;
    const int64_t clean_offset =
        MIN(log_cleanliness(replica->log).clean_offset, partition->durable_clean_offset);
    const int64_t unread_offset = partition->settings.compacts ? partition->archive.local_start : 0;
    replica_set_mark(replica, (uint64_t)MAX(clean_offset, unread_offset));
    if (partition_serves(partition) && partition->decisions.count == 0)
        announce_compacted(partition);
}
