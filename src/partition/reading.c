/* Reads and look-ups in a partition's committed records. */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"
#include "src/storage/log_reader.h"

#define REPLAY_READ_SIZE (256 * KIB)
#define REPLAY_RETRY_DELAY (100 * MILLISECOND)
#define ERROR_REPORT_INTERVAL (10 * SECOND)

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

static enum status reported(struct partition *partition, enum status status, struct error *error)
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

static enum status take_unless_zstd(struct log_reader *reader, struct chain *batches,
                                    struct error *error)
{
    AUTO(chain_free) struct chain batch = {0};
    TRY(partition_take_batch(reader, &batch, error));
    const struct batch_header header = batch_header_load(chain_flatten(&batch).data);
    if (batch_compression(&header) == COMPRESSION_ZSTD)
        return STATUS_UNSUPPORTED;
    chain_append_chain(batches, &batch);
    return STATUS_OK;
}

static enum status read_batches(struct fiber *fiber, struct partition *partition,
                                struct partition_read *read, struct chain *batches,
                                struct error *error)
{
    const int64_t end = read->aborted != NULL ? partition_stable_offset(partition)
                                              : partition_high_watermark(partition);
    if (read->offset >= end)
        return STATUS_OK;
    AUTO(log_reader_close)
    struct log_reader reader = log_reader_make(fiber, partition->replica.log, read->max_size);
    reader.salvages = !raft_is_sole_voter(&partition->replica.core);
    TRY(log_reader_seek_offset(&reader, read->offset, error));
    if (read->offset < partition->start_offset)
        return STATUS_NOT_FOUND;
    for (const struct log_entry *entry = &reader.entry;;) {
        /* Compaction may have removed what lay just before the end. */
        if (entry->base_offset >= end) {
            read->offset = end;
            return STATUS_OK;
        }
        if (!replica_is_visible(&partition->replica, entry->index))
            return STATUS_NOT_LEADER;
        if (entry->kind == ENTRY_BATCH) {
            read->size_reached = entry->size > read->max_size && !read->first_may_exceed;
            if (read->size_reached)
                return STATUS_OK;
            TRY(read->refuse_zstd ? take_unless_zstd(&reader, batches, error)
                                  : log_reader_take(&reader, batches, error));
            read->offset = entry->base_offset + entry->offset_count;
            read->max_size -= MIN(read->max_size, entry->size);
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

enum status partition_read(struct fiber *fiber, struct partition *partition,
                           struct partition_read *read, struct chain *batches)
{
    struct error error;
    const enum status status = (read->aborted != NULL ? read_stable_batches : read_batches)(
        fiber, partition, read, batches, &error);
    return reported(partition, status, &error);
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
        status = partition_take_batch(&reader, batch, error);
    }
    return status;
}

static enum status find_time(struct fiber *fiber, struct partition *partition, int64_t timestamp,
                             struct record_time *found, struct error *error)
{
    const struct read_limits limits = {.pause = yield_between_records, .context = fiber};
    /* Only a batch that the log start cuts can promise a time and not have it. */
    for (int64_t offset = partition->start_offset;;) {
        AUTO(chain_free) struct chain batch = {0};
        TRY(load_batch_at_time(fiber, partition, &offset, timestamp, &batch, error));
        const enum status status = batch_find_time(chain_flatten(&batch), timestamp,
                                                   partition->start_offset, &limits, found, error);
        if (status != STATUS_NOT_FOUND)
            return status;
    }
}

enum status partition_find_time(struct fiber *fiber, struct partition *partition, int64_t timestamp,
                                struct record_time *found)
{
    struct error error;
    return reported(partition, find_time(fiber, partition, timestamp, found, &error), &error);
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
        if (segment.start.offset >= partition->start_offset &&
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
    int64_t greatest = NO_TIMESTAMP;
    for (size_t number = 0; number < log_segment_count(log); number++)
        greatest = MAX(greatest, log_segment(log, number).max_timestamp);
    const enum status status = find_time(fiber, partition, greatest, found, error);
    if (status != STATUS_NOT_FOUND || greatest == NO_TIMESTAMP)
        return status;
    greatest = max_time_of_whole_segments(partition);
    if (greatest < INT64_MAX)
        TRY(scan_for_max_time(fiber, partition, partition->start_offset,
                              partition_high_watermark(partition), &greatest, error));
    return find_time(fiber, partition, greatest, found, error);
}

enum status partition_find_max_time(struct fiber *fiber, struct partition *partition,
                                    struct record_time *found)
{
    struct error error;
    return reported(partition, find_max_time(fiber, partition, found, &error), &error);
}

struct terms {
    const struct log_term *items;
    size_t count;
};

static struct terms terms_of(const struct partition *partition)
{
    struct terms terms;
    terms.items = log_terms(partition->replica.log, &terms.count);
    return terms;
}

int32_t partition_epoch_of(const struct partition *partition, int64_t offset)
{
    const struct terms terms = terms_of(partition);
    const size_t begun = VECTOR_COUNT_WHILE(&terms, term, term->start.offset <= offset);
    return begun > 0 ? epoch_of_term(terms.items[begun - 1].term) : -1;
}

struct epoch_end partition_epoch_end(const struct partition *partition, int32_t epoch)
{
    const struct terms terms = terms_of(partition);
    if (epoch < 0 || epoch > partition_leader_epoch(partition))
        return (struct epoch_end){-1, -1};
    const size_t begun = VECTOR_COUNT_WHILE(&terms, term, epoch_of_term(term->term) <= epoch);
    if (begun == terms.count)
        return (struct epoch_end){epoch, log_end(partition->replica.log).offset};
    return (struct epoch_end){begun > 0 ? epoch_of_term(terms.items[begun - 1].term) : epoch,
                              MAX(terms.items[begun].start.offset, partition->start_offset)};
}
