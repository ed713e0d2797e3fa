/* The offsets of one group, in order of topic and partition. Zeroed memory holds none.
 *
 * An entry exists from the moment a record for it is appended, so that a deletion covers commits
 * that are still on their way. Its value changes only when a record is committed. */
#pragma once

#include "src/base/uuid.h"
#include "src/base/vector.h"

struct offset_value {
    int64_t offset;
    int32_t leader_epoch;
    struct slice metadata;
    struct uuid topic_id;
    uint64_t topic_group; /* of its first partition, which dates the topic */
};

struct offset_entry {
    int32_t partition;
    uint32_t unsettled_count; /* records that are appended and not yet committed */
    bool has_value;
    struct offset_value value;
};

struct offset_topic {
    struct slice name;
    VECTOR(struct offset_entry) entries;
};

struct offsets {
    VECTOR(struct offset_topic) topics;
    size_t count;
    size_t size; /* about what it holds in memory */
};

/* A vector may be half empty, and the allocator rounds the metadata up. */
static inline size_t offset_entry_size(struct slice topic)
{
    return 2 * sizeof(struct offset_entry) + 32 + topic.size;
}

void offsets_free(struct offsets *offsets);
/* NULL when there is none. It lasts until the next change. */
const struct offset_entry *offsets_find(const struct offsets *offsets, struct slice topic,
                                        int32_t partition);
/* Notes an appended record. Adds nothing, and so moves nothing, when the entry exists. */
void offsets_expect(struct offsets *offsets, struct slice topic, int32_t partition);
/* Applies an expected record. Copies `value`, which is NULL for a tombstone. */
void offsets_settle(struct offsets *offsets, struct slice topic, int32_t partition,
                    const struct offset_value *value);
