/* The offsets of one group, in order of topic and partition. Zeroed memory holds none.
 *
 * An entry exists from the moment a record for it is appended, so that a deletion covers commits
 * that are still on their way. Its value changes only when a record is committed, or for a record
 * in a transaction, its marker. Of two values, the one whose record lies later in the log wins. */
#pragma once

#include "src/base/uuid.h"
#include "src/base/vector.h"

struct offset_value {
    int64_t offset;
    int32_t leader_epoch;
    struct slice metadata;
    struct uuid topic_id;
    uint64_t topic_group; /* of its first partition, which dates the topic */
    int64_t commit_time_ms;
    int64_t expiry_time_ms; /* -1 unless its committer chose one */
    int64_t position;       /* the offset of its record */
};

/* The last value that an open transaction wrote. */
struct pending_offset {
    int64_t producer_id;
    struct offset_value value;
    struct pending_offset *next;
};

enum offset_record {
    OFFSET_PLAIN,
    OFFSET_TRANSACTIONAL,
    OFFSET_TOMBSTONE,
};

struct offset_entry {
    int32_t partition;
    uint32_t unsettled_count; /* records that are appended and not yet committed */
    uint32_t unsettled_transactional_count;
    bool is_doomed; /* the last record appended is a tombstone */
    bool has_value;
    struct offset_value value;
    struct pending_offset *pending;
};

struct offset_topic {
    struct slice name;
    VECTOR(struct offset_entry) entries;
};

struct offsets {
    VECTOR(struct offset_topic) topics;
    size_t count;
    size_t pending_count;
    size_t size; /* about what it holds in memory */
};

/* A vector may be half empty, and the allocator rounds the metadata up. */
static inline size_t offset_entry_size(struct slice topic)
{
    return 2 * sizeof(struct offset_entry) + 32 + topic.size;
}

enum {
    PENDING_OFFSET_SIZE = sizeof(struct pending_offset) + 32
};

/* Whether the end of a transaction may change it. */
static inline bool offset_entry_is_unstable(const struct offset_entry *entry)
{
    return entry != NULL && (entry->pending != NULL || entry->unsettled_transactional_count > 0);
}

/* Whether it has a value, and nothing is under way that could change that. */
static inline bool offset_entry_is_at_rest(const struct offset_entry *entry)
{
    return entry->unsettled_count == 0 && entry->pending == NULL;
}

void offsets_free(struct offsets *offsets);
/* NULL when there is none. It lasts until the next change. */
const struct offset_entry *offsets_find(const struct offsets *offsets, struct slice topic,
                                        int32_t partition);
/* Notes an appended record. Adds nothing, and so moves nothing, when the entry exists. */
void offsets_expect(struct offsets *offsets, struct slice topic, int32_t partition,
                    enum offset_record kind);
/* Applies an expected record. Copies `value`, which is NULL for a tombstone. */
void offsets_settle(struct offsets *offsets, struct slice topic, int32_t partition,
                    const struct offset_value *value);
/* The same for a record in the producer's transaction. */
void offsets_settle_pending(struct offsets *offsets, struct slice topic, int32_t partition,
                            int64_t producer_id, const struct offset_value *value);
/* Applies a committed marker. */
void offsets_end_transaction(struct offsets *offsets, int64_t producer_id, bool commits);
