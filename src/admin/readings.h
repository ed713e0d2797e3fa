/* The figures behind the metrics. Each shard in turn adds its own without waiting, so that shard 0
 * can put them into words at leisure. */
#pragma once

#include "src/admin/call.h"
#include "src/archive/cache.h"
#include "src/metrics/traffic.h"
#include "src/shares/shares.h"

struct shard_reading {
    size_t memory_used;
    size_t memory_budget;
    size_t cache_size;
    int64_t processor_time;
    uint64_t reads;
    uint64_t writes;
};

/* Zeros except on a leader. */
struct archive_reading {
    uint64_t uploaded_bytes;
    uint64_t segment_count;
    uint64_t size;
    uint64_t lag_size;
    int64_t lag_ms;
};

struct bucket_reading {
    struct objstore_counts store;
    struct archive_cache_counts cache;
    bool has_trouble;
};

struct replica_reading {
    uint64_t group;
    bool leads;
    int64_t high_watermark;
    struct partition_counts counts;
    struct archive_reading archive;
};

struct offset_reading {
    const struct topic *topic;
    int32_t partition;
    int64_t offset;
};

struct group_reading {
    struct slice id;
    size_t member_count;
    size_t topic_count;
    size_t first_offset; /* in `offsets` */
    size_t offset_count;
};

struct readings {
    struct call *call;
    struct shard_reading *shards;
    struct traffic kafka;
    uint64_t audit_errors;
    struct share_counts shares;
    struct bucket_reading bucket;
    VECTOR(struct replica_reading) replicas; /* by group */
    VECTOR(struct group_reading) groups;
    VECTOR(struct offset_reading) offsets;
};

/* Its texts lie in the call's arena. */
struct readings readings_take(struct call *call);
void readings_free(struct readings *readings);
/* NULL when this node has no such replica. */
const struct replica_reading *readings_find_replica(const struct readings *readings,
                                                    uint64_t group);
