/* Writes topics as Iceberg tables. Each partition's leader feeds files to the leader of partition
 * 0, which commits them together with how far each partition has come. So the table alone says what
 * it lacks. Every shard has a `struct iceberg`, used on that shard alone. */
#pragma once

#include "src/cluster/cluster.h"

struct iceberg;
struct registry;

/* Before the cluster starts. */
struct iceberg *iceberg_create(struct cluster *cluster, struct registry *registry);
/* After cluster_stop, and before the registry stops. */
void iceberg_stop(struct fiber *fiber, struct iceberg *iceberg);
void iceberg_destroy(struct iceberg *iceberg);

/* Since the shard started. Work that is done again after a change of leader counts again. */
struct iceberg_counts {
    uint64_t rows;
    uint64_t invalid_records;
    uint64_t files;
    uint64_t dead_letter_files;
    uint64_t file_bytes;
    uint64_t commits;
    uint64_t failures;
};

struct iceberg_counts iceberg_counts(const struct iceberg *iceberg);

/* Of one partition, as its leader sees it. */
struct feed_status {
    int64_t settled_offset;    /* the table should have what lies below it */
    int64_t translated_offset; /* files have what lies below it */
    int64_t committed_offset;  /* and the table does */
    int64_t lag_ms;            /* how long it has known of a record that the table lacks */
    bool is_known;             /* false where no leader answered */
    struct error trouble;      /* why it has paused; empty for no reason */
    struct error location;     /* the table's; empty until this leader has written to it */
};

/* Unknown unless this shard leads the partition, and its topic has a table. */
struct feed_status iceberg_status(const struct iceberg *iceberg, const struct partition *partition);
/* The same from the leaders of those partitions, wherever they are. */
void iceberg_ask_status(struct fiber *fiber, struct cluster *cluster,
                        const struct assignment *const *assignments, size_t count,
                        struct feed_status *statuses);

/* In offsets, which markers and aborted records have too. */
static inline int64_t feed_translation_lag(const struct feed_status *status)
{
    return status->settled_offset - MIN(status->translated_offset, status->settled_offset);
}

static inline int64_t feed_commit_lag(const struct feed_status *status)
{
    return status->translated_offset - MIN(status->committed_offset, status->translated_offset);
}
