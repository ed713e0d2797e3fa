/* Moves a partition's start. Only a committed entry does that, whether a client or retention asked.
 * While it has history in the bucket, what lies here is only the start of its local tail. */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"
#include "src/storage/store.h"

/* A smaller segment is not worth closing to have it trimmed. */
#define ROLLED_MIN_SIZE (64 * KIB)

void partition_trim(struct partition *partition)
{
    const struct partition_archive *archive = &partition->archive;
    const int64_t unread_offset = MAX(archive->local_start, archive->pressed_offset);
    log_trim(partition->replica.log,
             (struct log_point){partition->replica.committed.index,
                                MAX(partition->start_offset, unread_offset)});
}

uint64_t partition_append_start(struct partition *partition, int64_t offset)
{
    struct log *log = partition->replica.log;
    /* Otherwise this very entry would keep the last segment, all of whose records go. */
    if (offset == log_end(log).offset)
        log_roll(log);
    return decisions_append(partition, ENTRY_LOG_START, offset);
}

enum kafka_error partition_delete_records(struct fiber *fiber, struct partition *partition,
                                          int64_t offset)
{
    if (!partition_serves(partition))
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (partition->copy.phase < partition->copy.due_phase)
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (partition_is_read_replica(partition) || partition_is_in_mode(partition, PHASE_COPYING))
        return KAFKA_POLICY_VIOLATION;
    if (offset == -1)
        offset = partition_high_watermark(partition);
    if (offset < 0 || offset > partition_high_watermark(partition))
        return KAFKA_OFFSET_OUT_OF_RANGE;
    const bool is_released = table_await(fiber, partition, offset);
    if (!partition_serves(partition))
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (!is_released || offset > partition_high_watermark(partition))
        return KAFKA_REQUEST_TIMED_OUT;
    if (offset <= partition->start_offset)
        return KAFKA_NONE;
    const uint64_t index = partition_append_start(partition, offset);
    return replica_wait(fiber, &partition->replica, index) == STATUS_OK ? KAFKA_NONE
                                                                        : KAFKA_REQUEST_TIMED_OUT;
}

struct retention {
    int64_t age_ms;
    int64_t size;
    int64_t end_offset; /* nothing from here on goes */
};

/* Records without a time of their own are no newer than the next segment. */
static bool has_expired(const struct partition *partition, size_t number, int64_t age_ms,
                        int64_t now_ms)
{
    const struct log *log = partition->replica.log;
    const struct log_segment_summary segment = log_segment(log, number);
    int64_t newest_ms = segment.max_timestamp;
    if (newest_ms == NO_TIMESTAMP && number + 1 == log_segment_count(log))
        return false;
    if (newest_ms == NO_TIMESTAMP)
        newest_ms = log_segment(log, number + 1).created_ms;
    return age_ms >= 0 && now_ms - newest_ms > age_ms;
}

/* As in Kafka, a segment goes for size only while the rest still fills the limit. */
static int64_t retained_start(const struct partition *partition, int64_t start,
                              struct retention retention, int64_t now_ms)
{
    const struct log *log = partition->replica.log;
    uint64_t size = partition_size(partition);
    for (size_t number = 0; number < log_segment_count(log); number++) {
        const struct log_segment_summary segment = log_segment(log, number);
        size -= segment.size;
        if (segment.end.offset <= start)
            continue;
        const bool is_surplus = retention.size >= 0 && size >= (uint64_t)retention.size;
        if (segment.end.offset > retention.end_offset ||
            !(is_surplus || has_expired(partition, number, retention.age_ms, now_ms)))
            break;
        start = segment.end.offset;
    }
    return start;
}

static void roll_if_old(struct partition *partition, int64_t now_ms)
{
    struct log *log = partition->replica.log;
    const struct partition_settings *settings = &partition->settings;
    const int64_t max_age_ms =
        MIN(settings->segment_ms < 0 ? INT64_MAX : settings->segment_ms,
            settings->compacts ? settings->max_compaction_lag_ms : INT64_MAX);
    if (log_segment_count(log) == 0)
        return;
    const struct log_segment_summary last = log_segment(log, log_segment_count(log) - 1);
    const bool is_unread =
        last.end.offset <= partition->archive.local_start && last.size >= ROLLED_MIN_SIZE;
    if (last.end.offset > last.start.offset &&
        (is_unread || now_ms - last.created_ms >= max_age_ms))
        log_roll(log);
}

static bool disk_is_short(const struct partition *partition)
{
    const struct store *store = partition->replica.host->store;
    const struct io_space space = store_space(store);
    return store_admission(store) == STORE_FULL ||
           space.total_bytes - space.free_bytes >
               space.total_bytes / 100 * partition->settings.max_disk_percent;
}

/* Gives up the older half of what is uploaded. That needs no other replica's consent. */
static void relieve_disk(struct partition *partition)
{
    const struct log *log = partition->replica.log;
    if (!partition->settings.trims_uploaded || !partition_has_history(partition) ||
        !disk_is_short(partition))
        return;
    size_t count = 0;
    while (count < log_segment_count(log) &&
           log_segment(log, count).end.offset <= partition_archive_end(partition))
        count++;
    PROBE(partition->shard, count > 0, "uploaded segments trimmed early");
    if (count > 0)
        partition->archive.pressed_offset = log_segment(log, (count - 1) / 2).end.offset;
}

/* Only what is published goes, so that a restore has all that this cluster no longer has. */
static void apply_local_retention(struct partition *partition, int64_t now_ms)
{
    const struct partition_settings *settings = &partition->settings;
    const struct retention retention = {settings->local_retention_ms,
                                        settings->local_retention_size,
                                        partition->archive.published_offset};
    const int64_t start = partition_local_start(partition);
    if (settings->trims_uploaded)
        partition_raise_local_start(partition, retained_start(partition, start, retention, now_ms));
}

/* It needs no request, so retention goes on while the bucket is down, disabled or another's. */
static bool is_history_spent(const struct partition *partition, int64_t now_ms)
{
    const struct partition_settings *settings = &partition->settings;
    if (partition_kept_offset(partition) < partition_archive_end(partition))
        return false;
    if (settings->retention_size >= 0 &&
        partition_least_unarchived_size(partition) >= (uint64_t)settings->retention_size)
        return true;
    VECTOR_FOR_EACH (part, &partition->archive.manifest->parts)
        if (settings->retention_ms < 0 ||
            MAX(part->max_timestamp, part->created_ms) >= now_ms - settings->retention_ms)
            return false;
    return true;
}

static void apply_retention(struct partition *partition, int64_t now_ms)
{
    const struct retention retention = {
        partition->settings.retention_ms, partition->settings.retention_size,
        MIN(partition_high_watermark(partition), partition_kept_offset(partition))};
    const int64_t start = retained_start(partition, partition->start_offset, retention, now_ms);
    PROBE(partition->shard, start > partition->start_offset, "retention moved the start");
    if (start > partition->start_offset)
        partition_append_start(partition, start);
}

void partition_tidy(struct partition *partition)
{
    const int64_t now_ms = shard_wall_time_ms(partition->shard);
    partition_expire_producers(partition, now_ms);
    roll_if_old(partition, now_ms);
    relieve_disk(partition);
    partition_trim(partition);
    compaction_tidy(partition);
    if (!partition_serves(partition) || partition->decisions.count > 0 ||
        !partition_knows_retention(partition))
        return;
    if (!partition_has_history(partition))
        apply_retention(partition, now_ms);
    else if (is_history_spent(partition, now_ms))
        partition_append_start(partition, partition_archive_end(partition));
    else
        apply_local_retention(partition, now_ms);
}
