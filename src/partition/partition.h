/* One replica of a Kafka partition: a Raft log of record batches, with offsets, leader epochs and
 * producer state.
 *
 * It is used on its shard alone. It may close at any wait, so hold a pin across one. A pinned
 * partition stays valid, but stops leading. */
#pragma once

#include "src/partition/producers.h"
#include "src/raft/replica.h"
#include "src/record/records.h"

/* A limit of -1 is none. */
struct partition_settings {
    uint64_t segment_size;
    int64_t segment_ms;
    int64_t retention_ms;
    int64_t retention_size;
    size_t max_producers;
    int64_t producer_expiry_ms;
    int64_t flush_delay; /* above 0 under write caching */
    uint64_t flush_size;
};

struct partition;

struct partition_listener {
    /* partition_is_leader has changed. */
    void (*leadership_changed)(struct partition_listener *listener, struct partition *partition);
    /* For a leader: who is in sync has changed, or its replica has reached its target. */
    void (*members_changed)(struct partition_listener *listener, struct partition *partition);
};

/* Is unlinked and told when the high watermark, the log start or leadership may have changed. It
 * may then watch again. */
struct partition_watcher {
    void (*changed)(struct partition_watcher *watcher);
    struct link link;
};

struct pending_start {
    uint64_t index;
    int64_t offset;
};

struct partition {
    struct shard *shard;
    uint64_t group;
    struct slice topic; /* its name, for messages and for telling internal topics */
    int32_t index;
    struct link link; /* its creator's */

    /* The rest is this package's. */
    struct replica replica;
    struct partition_listener *listener;
    struct partition_settings settings;
    struct producers producers;
    int64_t start_offset;
    VECTOR(struct pending_start) pending_starts; /* appended and not yet committed */
    struct list watchers;
    unsigned pins;
    struct condition unpinned;
    int64_t next_error_report;
};

struct partition_identity {
    struct slice topic;
    int32_t index;
    struct raft_host *host;
    uint64_t tag;
    const struct raft_configuration *founders;
};

/* Rebuilds the partition's state from its log, and starts its replica. */
MUST_USE enum status partition_open(struct fiber *fiber, struct log *log,
                                    const struct partition_identity *identity,
                                    struct partition_listener *listener, struct partition **opened,
                                    struct error *error);
/* Gives up leading for good, which ends every wait on it. */
void partition_resign(struct partition *partition);
/* Resigns, waits for the last pin, and frees it. The log stays. */
void partition_close(struct fiber *fiber, struct partition *partition);
void partition_configure(struct partition *partition, struct partition_settings settings);

static inline struct partition *partition_pin(struct partition *partition)
{
    partition->pins++;
    return partition;
}

void partition_unpin(struct partition *partition);

static inline bool partition_is_leader(const struct partition *partition)
{
    return replica_is_leader(&partition->replica);
}

/* The first term is epoch 0, as in Kafka. */
static inline int32_t epoch_of_term(uint64_t term)
{
    return (int32_t)(term - 1);
}

static inline int32_t partition_leader_epoch(const struct partition *partition)
{
    return epoch_of_term(replica_term(&partition->replica));
}

static inline int64_t partition_start_offset(const struct partition *partition)
{
    return partition->start_offset;
}

/* The offset after the last record that consumers may see. */
static inline int64_t partition_high_watermark(const struct partition *partition)
{
    return partition->replica.visible.offset;
}

static inline int64_t partition_end_offset(const struct partition *partition)
{
    return log_end(partition->replica.log).offset;
}

/* The bytes of its segments. */
uint64_t partition_size(const struct partition *partition);

/* The error for a client that takes `epoch`, or -1 for any, to be the leader's. Accepts NULL. */
enum kafka_error partition_check_leader(const struct partition *partition, int32_t epoch);

static inline void partition_watch(struct partition *partition, struct partition_watcher *watcher)
{
    list_push(&partition->watchers, &watcher->link);
}

struct appended_batch {
    int64_t base_offset;
    int64_t max_timestamp;
    uint64_t index; /* to wait for, with replica_await or replica_wait on partition->replica */
};

/* Appends a valid batch, given as its header and body, and copies both. A producer's retry appends
 * nothing, and gives the place of the first try, which may be committed already. After an error
 * the batch can never land. */
MUST_USE enum kafka_error partition_append(struct partition *partition,
                                           const uint8_t header[static BATCH_HEADER_SIZE],
                                           struct slice body, struct appended_batch *appended);

/* reading.c. Each is for a leader, sees nothing beyond the high watermark, and has the damage that
 * it meets healed. Where a peer may have a copy, damage gives STATUS_IO, which is worth a retry. */

struct partition_read {
    int64_t offset; /* from the log start to the high watermark; moved past what was read */
    size_t max_size;
    bool first_may_exceed;
    bool refuse_zstd; /* gives STATUS_UNSUPPORTED at such a batch */
    bool size_reached;
};

/* Appends whole batches to `batches`, starting with the one that holds the offset. What it has
 * appended stays on failure. A NULL fiber may give STATUS_WOULD_WAIT. STATUS_NOT_FOUND means that
 * the offset was trimmed meanwhile, and STATUS_NOT_LEADER that leadership ended. */
MUST_USE enum status partition_read(struct fiber *fiber, struct partition *partition,
                                    struct partition_read *read, struct chain *batches);
/* These two give STATUS_NOT_FOUND when no record qualifies. */
MUST_USE enum status partition_find_time(struct fiber *fiber, struct partition *partition,
                                         int64_t timestamp, struct record_time *found);
MUST_USE enum status partition_find_max_time(struct fiber *fiber, struct partition *partition,
                                             struct record_time *found);

/* The epoch in which `offset` was written, or the current one for the log's end. */
int32_t partition_epoch_of(const struct partition *partition, int64_t offset);

struct epoch_end {
    int32_t epoch; /* the greatest one known up to the one asked for */
    int64_t offset;
};

/* Where `epoch` ends, as OffsetForLeaderEpoch tells it; -1 twice when it is unknown. */
struct epoch_end partition_epoch_end(const struct partition *partition, int32_t epoch);

/* retention.c */

/* Moves the log start up to `offset`, or with -1 to the high watermark, and waits for that. */
MUST_USE enum kafka_error partition_delete_records(struct fiber *fiber, struct partition *partition,
                                                   int64_t offset);
/* Call now and then: rolls an old segment, applies retention, and frees what lies before the
 * start. */
void partition_tidy(struct partition *partition);
