/* Moves a partition's start. Only a committed entry does that, whether a client or retention asked.
 */
#include "src/partition/internal.h"
#include "src/reactor/probe.h"

void partition_trim(struct partition *partition)
{
    log_trim(partition->replica.log,
             (struct log_point){partition->replica.committed.index, partition->start_offset});
}

static uint64_t append_start(struct partition *partition, int64_t offset)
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
    if (!partition_is_leader(partition))
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (offset == -1)
        offset = partition_high_watermark(partition);
    if (offset < 0 || offset > partition_high_watermark(partition))
        return KAFKA_OFFSET_OUT_OF_RANGE;
    if (offset <= partition->start_offset)
        return KAFKA_NONE;
    const uint64_t index = append_start(partition, offset);
    return replica_wait(fiber, &partition->replica, index) == STATUS_OK ? KAFKA_NONE
                                                                        : KAFKA_REQUEST_TIMED_OUT;
}

/* Records without a time of their own are no newer than the next segment. */
static bool has_expired(const struct partition *partition, size_t number, int64_t now_ms)
{
    const struct log *log = partition->replica.log;
    const struct log_segment_summary segment = log_segment(log, number);
    int64_t newest_ms = segment.max_timestamp;
    if (newest_ms == NO_TIMESTAMP && number + 1 == log_segment_count(log))
        return false;
    if (newest_ms == NO_TIMESTAMP)
        newest_ms = log_segment(log, number + 1).created_ms;
    return partition->settings.retention_ms >= 0 &&
           now_ms - newest_ms > partition->settings.retention_ms;
}

/* As in Kafka, a segment goes for size only while the rest still fills the limit. */
static int64_t retained_start(const struct partition *partition, int64_t now_ms)
{
    const struct log *log = partition->replica.log;
    const int64_t size_limit = partition->settings.retention_size;
    uint64_t size = partition_size(partition);
    int64_t start = partition->start_offset;
    for (size_t number = 0; number < log_segment_count(log); number++) {
        const struct log_segment_summary segment = log_segment(log, number);
        size -= segment.size;
        if (segment.end.offset <= start)
            continue;
        const bool is_surplus = size_limit >= 0 && size >= (uint64_t)size_limit;
        if (segment.end.offset > partition_high_watermark(partition) ||
            !(is_surplus || has_expired(partition, number, now_ms)))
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
    if (last.end.offset > last.start.offset && now_ms - last.created_ms >= max_age_ms)
        log_roll(log);
}

void partition_tidy(struct partition *partition)
{
    const int64_t now_ms = shard_wall_time_ms(partition->shard);
    partition_expire_producers(partition, now_ms);
    roll_if_old(partition, now_ms);
    partition_trim(partition);
    compaction_tidy(partition);
    if (!partition_is_leader(partition) || partition->decisions.count > 0)
        return;
    const int64_t start = retained_start(partition, now_ms);
    PROBE(partition->shard, start > partition->start_offset, "retention moved the start");
    if (start > partition->start_offset)
        append_start(partition, start);
}
