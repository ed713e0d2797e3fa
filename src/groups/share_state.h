/* How far a share group is in one partition. The group's coordinator keeps that, and the
 * partition's leader asks for it with SERVICE_SHARE_STATE. Nothing here keeps state, so any shard
 * may call it.
 *
 *   key       type 1100 (2 bytes), the group's id after its size (2), topic id (16), partition (4)
 *   state     version (1), the numbers of `struct share_state` as varints, the sized ranges
 *   question  step (1), key, state
 *
 * A key and a state are also a record of __consumer_offsets. */
#pragma once

#include "src/base/uuid.h"
#include "src/base/writer.h"

/* Far enough from overflowing, whatever an operator asks for. */
#define START_OFFSET_MAX ((int64_t)1 << 62)

enum {
    SHARE_STATE_KEY_TYPE = 1100,
    NO_START_OFFSET = -1,
    NO_LOG_EPOCH = -1,
};

/* They are sent, so their numbers are fixed. A refusal is KAFKA_FENCED_LEADER_EPOCH,
 * KAFKA_FENCED_STATE_EPOCH or KAFKA_GROUP_ID_NOT_FOUND; any other error is worth a retry. */
enum share_step {
    /* Fences whoever loaded before, and gives the state once that is committed. The question's
     * start offset counts where there is none; if it has none either, KAFKA_OFFSET_NOT_AVAILABLE.
     */
    SHARE_LOAD = 1,
    /* Replaces the state, and is answered once that is committed. */
    SHARE_STORE = 2,
    /* Whether a store would be refused. A deposed coordinator may not know. */
    SHARE_CHECK = 3,
};

struct share_key {
    struct slice group;
    struct uuid topic;
    int32_t partition;
};

struct share_state {
    uint64_t topic_group; /* of its topic's first partition, which dates the topic */
    int32_t leader_epoch;
    /* The offset of the record that a load or an operator wrote, so no deletion makes one repeat.
     */
    int64_t state_epoch;
    uint64_t sequence; /* rises within a state epoch, since a store that timed out may still come */
    int64_t start_offset;
    /* The leader epoch in whose log those offsets count, or NO_LOG_EPOCH for an operator's. */
    int32_t log_epoch;
    uint64_t finished_count; /* of the offsets after the start */
    struct slice ranges;     /* only the leader reads them */
};

void share_key_write(struct writer *writer, struct share_key key);
void share_state_write(struct writer *writer, const struct share_state *state);
/* Both borrow from the reader's bytes, and fail it for another type or version. */
struct share_key share_key_read(struct reader *reader);
struct share_state share_state_read(struct reader *reader);
