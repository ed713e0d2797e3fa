/* One replica of a Kafka partition: a Raft log of record batches, with offsets, leader epochs and
 * producer state.
 *
 * It is used on its shard alone. It may close at any wait, so hold a pin across one. A pinned
 * partition stays valid, but stops leading. */
#pragma once

#include "src/archive/archive.h"
#include "src/archive/placeholder.h"
#include "src/partition/copy.h"
#include "src/partition/producers.h"
#include "src/partition/transactions.h"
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
    bool compacts;
    double min_dirty_ratio;
    int64_t min_compaction_lag_ms;
    int64_t max_compaction_lag_ms;
    int64_t tombstone_retention_ms;
    size_t key_map_size;
    bool has_archive;
    bool uploads;
    bool trims_uploaded;
    bool writes_bundles;
    int64_t local_retention_ms;
    int64_t local_retention_size;
    uint64_t max_disk_percent;
    /* It serves no client until a leader of this term, or a later one, has looked in the bucket. */
    uint64_t adoption_term;
    bool is_moving;
    uint64_t phase;
    bool has_table;
    bool waits_for_table;
    bool backfills;
    int64_t image_index; /* of the image that gave these settings */
};

struct partition;

struct partition_listener {
    /* partition_is_leader has changed. */
    void (*leadership_changed)(struct partition_listener *listener, struct partition *partition);
    /* For a leader: who is in sync has changed, or its replica has reached its target. */
    void (*members_changed)(struct partition_listener *listener, struct partition *partition);
    /* For a leader. The marker is not yet committed. */
    void (*marker_appended)(struct partition_listener *listener, struct partition *partition,
                            const struct marker *marker, uint64_t index);
    /* For a pinned leader: asks the controller, within bounds, whether its topic still exists.
     * STATUS_UNKNOWN_OUTCOME without an answer, and STATUS_NOT_LEADER when it is to serve no more.
     */
    enum status (*confirm)(struct partition_listener *listener, struct fiber *fiber,
                           struct partition *partition);
};

/* Is unlinked and told when the high watermark, the log start or leadership may have changed. It
 * may then watch again. */
struct partition_watcher {
    void (*changed)(struct partition_watcher *watcher);
    struct link link;
};

/* An entry of the leader's own that is not yet committed. */
struct decision {
    uint64_t index;
    uint8_t kind;
    int64_t offset;
    int64_t first_offset; /* or for an ENTRY_TABLE, its image's index */
    /* For an ENTRY_ARCHIVE. */
    struct manifest *manifest; /* holds a reference */
    uint64_t adopted_term;
};

/* Placeholders below `end_offset`, and after the run before, name no bundle older than `stamp`. */
struct placeholder_run {
    int64_t stamp;
    int64_t end_offset;
    uint64_t size; /* of their batches */
};

/* What a partition has in the bucket. */
struct partition_archive {
    struct archive place;
    struct manifest *manifest; /* the last that is committed; NULL before the first */
    int64_t local_start;       /* every replica reads what lies below it from the bucket */
    int64_t pressed_offset;    /* and this one, whose disk is short, what lies below this */
    uint64_t adopted_term;
    /* For a leader: where the newest manifest that it knows to be in the bucket ends, or 0. */
    int64_t published_offset;
    int64_t loss_known_until; /* a monotonic time, before which a missing object counts as lost */
    int64_t next_doubt_report;

    VECTOR(struct placeholder_run) runs; /* of the whole log, by rising stamp */
    int64_t fence;                       /* of the whole log */
    int64_t committed_fence;
    struct archive_cache *const *caches;
    uint64_t last_bundle; /* for a leader: the shard's number of the last that it has a batch in */
};

/* What a partition has in its Iceberg table. */
struct partition_table {
    int64_t offset;        /* the table needs nothing below it; -1 until it has begun */
    int64_t image_index;   /* the newest of an image in which the log knows the topic had a table */
    int64_t wanted_offset; /* for a leader: a client waits for the table to reach it */
};

/* By that time, every replica had compacted what lies below the offset. */
struct horizon {
    int64_t offset;
    int64_t time_ms;
};

/* Since the replica was opened. */
struct partition_counts {
    uint64_t produced_bytes;
    uint64_t produced_records;
    uint64_t fetched_bytes;
    uint64_t fetched_records;
    uint64_t elections_won;
    uint64_t archive_bytes; /* of those fetched */
};

struct partition {
    struct shard *shard;
    uint64_t group;
    struct slice topic; /* its name, for messages and for telling internal topics */
    int32_t index;
    struct link link; /* its creator's */
    struct partition_counts counts;
    struct partition_archive archive;
    struct partition_copy copy;
    struct partition_table table;

    /* The rest is this package's. */
    struct replica replica;
    struct partition_listener *listener;
    struct partition_settings settings;
    struct producers producers;
    struct link pooled;
    int64_t start_offset;
    struct transactions transactions;
    VECTOR(struct decision) decisions;
    int64_t compacted_offset; /* on every replica */
    int64_t removable_offset; /* for long enough that tombstones and markers below it may go */
    VECTOR(struct horizon) horizons; /* between those two */
    int64_t durable_clean_offset;
    /* For a leader: all replicas had reported this offset as clean before it appended the entry. */
    struct log_point reported_clean;
    unsigned replay_count;
    unsigned restore_count;
    bool is_closing;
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
    struct producer_pool *pool; /* of its shard */
    struct uuid archive;
    const char *origin;                  /* for a read replica, its bucket; it is copied */
    struct archive_cache *const *caches; /* of every shard */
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

/* The first offset of a transaction whose end is not committed, or else the high watermark. */
static inline int64_t partition_stable_offset(const struct partition *partition)
{
    const int64_t unstable = transactions_first_unstable_offset(&partition->transactions);
    return MIN(MAX(unstable, partition->start_offset), partition_high_watermark(partition));
}

/* Below it, neither an election nor an abort can take a record back. */
static inline int64_t partition_settled_offset(const struct partition *partition)
{
    return MIN(partition->replica.committed.offset, partition_stable_offset(partition));
}

static inline int64_t partition_end_offset(const struct partition *partition)
{
    return log_end(partition->replica.log).offset;
}

/* What lies below it is read from the bucket. */
static inline int64_t partition_local_start(const struct partition *partition)
{
    const int64_t kept = MAX(partition->archive.local_start, partition->start_offset);
    return MAX(kept, log_start(partition->replica.log).offset);
}

static inline bool partition_is_read_replica(const struct partition *partition)
{
    return partition->archive.place.location != NULL;
}

static inline bool partition_awaits_adoption(const struct partition *partition)
{
    return partition->archive.adopted_term < partition->settings.adoption_term;
}

/* Whether its archive was last due for adoption because of a forced recovery. */
static inline bool partition_was_forced(const struct partition *partition)
{
    return partition->settings.adoption_term > 1;
}

static inline bool partition_serves(const struct partition *partition)
{
    return partition_is_leader(partition) && !partition_awaits_adoption(partition);
}

/* Nothing from here on has been uploaded, and all before it has, or was deleted. */
static inline int64_t partition_archive_end(const struct partition *partition)
{
    const struct manifest *manifest = partition->archive.manifest;
    return MAX(manifest != NULL ? manifest->end_offset : 0, partition->start_offset);
}

static inline bool partition_has_history(const struct partition *partition)
{
    return partition_archive_end(partition) > partition->start_offset;
}

/* Whatever its mode has become, placeholders must be rewritten. */
static inline bool partition_uploads(const struct partition *partition)
{
    return partition->settings.uploads || partition->archive.runs.count > 0;
}

/* The bytes of its segments. */
uint64_t partition_size(const struct partition *partition);
/* For a leader: about what its followers have yet to copy, all together. */
uint64_t partition_lagging_size(const struct partition *partition);

/* The error for a client that takes `epoch`, or -1 for any, to be the leader's. Accepts NULL. */
enum kafka_error partition_check_leader(const struct partition *partition, int32_t epoch);

/* Whether it follows a leader of that epoch, or with -1 any, and can serve what is committed. */
bool partition_follows(const struct partition *partition, int32_t epoch);

static inline void partition_watch(struct partition *partition, struct partition_watcher *watcher)
{
    list_push(&partition->watchers, &watcher->link);
}

struct appended_batch {
    int64_t base_offset;
    int64_t max_timestamp;
    uint64_t index; /* to wait for, with replica_await or replica_wait on partition->replica */
};

/* writing.c */
/* Whether the batch would open a transaction here. Its coordinator must then vouch for it, which
 * gives a serial. */
bool partition_needs_enlistment(struct partition *partition, const struct batch_header *header);
/* Changes when the producer's last marker may have been forgotten. What was vouched for across such
 * a change may be a transaction that has ended, and must be vouched for anew. */
static inline uint64_t partition_marker_memory(const struct partition *partition,
                                               int64_t producer_id)
{
    const struct producer *producer = producers_find(&partition->producers, producer_id);
    return producer != NULL ? producer->forgotten_before : partition->producers.forgotten_serials;
}

/* Appends a valid batch, given as its header and body, and copies both. A producer's retry appends
 * nothing, and gives the place of the first try, which may be committed already. After an error
 * the batch can never land. `serial` is NO_SERIAL where no enlistment is needed. */
MUST_USE enum kafka_error partition_append(struct partition *partition,
                                           const uint8_t header[static BATCH_HEADER_SIZE],
                                           struct slice body, int64_t serial,
                                           struct appended_batch *appended);
/* The same for a batch whose body lies in an uploaded bundle. */
MUST_USE enum kafka_error partition_append_placeholder(
    struct partition *partition, const uint8_t header[static BATCH_HEADER_SIZE],
    const struct pointer *pointer, int64_t serial, struct appended_batch *appended);
/* For a batch that must wait: should it fail, its producer's later ones cannot overtake it. */
void partition_expect(struct partition *partition, const struct batch_header *header);
/* Sets the index to wait for, which for a repeated marker may be committed already. */
MUST_USE enum kafka_error partition_append_marker(struct partition *partition,
                                                  const struct marker *marker, uint64_t *index);

/* copying.c */
/* Whether the committed phase is of that mode, and no later one is known to be due. */
static inline bool partition_is_in_mode(const struct partition *partition, enum phase_mode mode)
{
    return partition->copy.phase >= partition->copy.due_phase &&
           mode_of_phase(partition->copy.phase) == mode;
}

/* A leader may be behind its own log on metadata, and have the retention of a phase that is over.
 */
static inline bool partition_knows_retention(const struct partition *partition)
{
    return partition->settings.phase >= MAX(partition->copy.phase, partition->copy.due_phase);
}

/* For a leader: has the log enter the phase, unless it has. When that ends the copying, it aborts
 * the open transactions, and forgets the producers whose ids lie so near to `next_producer_id` that
 * this cluster may give them out. */
void partition_enter_phase(struct partition *partition, uint64_t phase, int64_t next_producer_id);
/* For a leader. False when it has called an election, to get well ahead of the source's epoch. */
MUST_USE bool partition_outranks(struct partition *partition, int32_t source_epoch);
/* For a leader that copies, and outranks the batch. The batch begins at or after the log's end.
 * With a pointer, `batch` is only the header. */
void partition_copy_batch(struct partition *partition, struct slice batch,
                          const struct pointer *pointer);
/* For such a leader: moves the log start up to `offset`, and the log's end too where that is lower.
 * Until that is committed, partition_is_moving_start. */
void partition_follow_start(struct partition *partition, int64_t offset);
bool partition_is_moving_start(const struct partition *partition);
/* The epoch of the last record, or -1 when it holds none. */
int32_t partition_last_epoch(const struct partition *partition);

/* Whether its last record was written here, and not copied. */
static inline bool partition_has_own_tail(const struct partition *partition)
{
    return partition_end_offset(partition) > MAX(partition->copy.end, partition->start_offset);
}

/* reading.c. Each sees nothing beyond the high watermark, and has the damage that it meets healed.
 * Only partition_read is for a follower too. Where a peer may have a copy, damage gives STATUS_IO,
 * which is worth a retry. */

struct partition_read {
    int64_t offset; /* from the log start to the high watermark; moved past what was read */
    size_t max_size;
    bool first_may_exceed;
    bool refuse_zstd; /* gives STATUS_UNSUPPORTED at such a batch */
    /* Not NULL to stop at the last stable offset. It gets the aborted transactions among what is
     * read, apart from those that began in an earlier read that this one `continues`. */
    struct aborted_list *aborted;
    bool continues;
    bool size_reached;
    int64_t end_offset; /* 0 for as far as there is */
    int64_t deadline;   /* for waits on the bucket; 0 for what a client will bear */
};

#define BUCKET_PATIENCE (2 * SECOND)

/* Appends whole batches to `batches`, starting with the one that holds the offset. What it has
 * appended stays on failure. A NULL fiber may give STATUS_WOULD_WAIT. STATUS_NOT_FOUND means that
 * the offset was trimmed meanwhile, and STATUS_NOT_LEADER that leadership ended, or that an
 * object is missing and this replica may be out of date. */
MUST_USE enum status partition_read(struct fiber *fiber, struct partition *partition,
                                    struct partition_read *read, struct chain *batches);
/* Has the bucket asked for what a read from `offset` will need. */
void partition_prefetch(struct partition *partition, int64_t offset);
/* For the coordinator of an internal topic's partition: gives `apply` each batch up to the high
 * watermark, in order, and waits for any damage to be healed. STATUS_NOT_LEADER when `*is_wanted`
 * turns false. */
MUST_USE enum status
partition_replay(struct fiber *fiber, struct partition *partition, const bool *is_wanted,
                 enum status (*apply)(void *context, struct slice batch, struct error *error),
                 void *context, struct error *error);

/* times.c. These two give STATUS_NOT_FOUND when no record qualifies. */
MUST_USE enum status partition_find_time(struct fiber *fiber, struct partition *partition,
                                         int64_t timestamp, struct record_time *found);
MUST_USE enum status partition_find_max_time(struct fiber *fiber, struct partition *partition,
                                             struct record_time *found);

/* epochs.c */
/* The epoch in which `offset` was written, or the current one for the log's end. */
int32_t partition_epoch_of(const struct partition *partition, int64_t offset);

struct epoch_end {
    int32_t epoch; /* the greatest one known up to the one asked for */
    int64_t offset;
};

/* Where `epoch` ends, as OffsetForLeaderEpoch tells it; -1 twice when it is unknown. */
struct epoch_end partition_epoch_end(const struct partition *partition, int32_t epoch);

/* Where the records that came from an adopted archive end; -1 until it has looked in the bucket. */
int64_t partition_restored_end(const struct partition *partition);

/* table.c */
/* For a leader that serves: has the log say where the table begins, unless it does. */
void partition_begin_table(struct partition *partition);
/* For the same, once the table has all below `offset`. Call until `table.offset` says so. */
void partition_advance_table(struct partition *partition, int64_t offset);
/* Nothing from here on may be deleted or compacted, since the table has yet to get it. */
int64_t partition_kept_offset(const struct partition *partition);

/* retention.c */

/* Moves the log start up to `offset`, or with -1 to the high watermark, and waits for that. It
 * first waits, within bounds, for the table to have those records. */
MUST_USE enum kafka_error partition_delete_records(struct fiber *fiber, struct partition *partition,
                                                   int64_t offset);
/* Call now and then: rolls an old segment, applies retention, and frees what lies before the
 * start. */
void partition_tidy(struct partition *partition);

/* archived.c */
/* About how many bytes lie beyond the archive's end. */
uint64_t partition_unarchived_size(const struct partition *partition);
/* The same, but never too many. */
uint64_t partition_least_unarchived_size(const struct partition *partition);
/* For a leader: makes a manifest of the next revision live, and waits for that. */
MUST_USE enum status partition_commit_manifest(struct fiber *fiber, struct partition *partition,
                                               struct manifest *manifest);
/* The same for one whose records the log does not have. The log goes on where the manifest ends.
 * Offsets below `local_start` are then read from the bucket. STATUS_NOT_LEADER where its epochs
 * first need a later term. */
MUST_USE enum status partition_adopt_manifest(struct fiber *fiber, struct partition *partition,
                                              struct manifest *manifest, int64_t local_start);

/* placeholders.c */
/* For a leader: refuses bundles older than `stamp` for good. Gives the index to wait for, or 0. */
uint64_t partition_fence(struct partition *partition, int64_t stamp);
/* Of the bundles that it still needs; INT64_MAX with none. */
int64_t partition_oldest_stamp(const struct partition *partition);

/* compaction.c */
bool partition_wants_compaction(const struct partition *partition);
/* Runs one pass if one is due, on a pinned partition. True when keys were left for another. */
bool partition_compact(struct fiber *fiber, struct partition *partition);
