/* One change to one log, as a round's contents hold it: a kind (1 byte), the group and the
 * incarnation (varints), then the fields that the kind names, in the order of the struct. */
#pragma once

#include "src/storage/boundary.h"
#include "src/storage/log_rewrite.h"

enum change_kind {
    CHANGE_CREATE_LOG = 1,
    CHANGE_DELETE_LOG,
    CHANGE_VOTE,          /* vote */
    CHANGE_OPEN_SEGMENT,  /* segment_id, created_ms */
    CHANGE_CLOSE_SEGMENT, /* the last one */
    /* term, boundary, data: the last segment grew to `boundary`, by the bytes of the data. */
    CHANGE_APPEND,
    /* The same and range_checksum, but the data is only what follows the last whole block. The
     * blocks before it, from the one where the segment ended, go straight to the segment. */
    CHANGE_APPEND_RANGE,
    CHANGE_CONFIRM,  /* segment_id, position: the segment's file is flushed up to there */
    CHANGE_CARRY,    /* segment_id, position, data: bytes that a checkpoint left unflushed */
    CHANGE_TRUNCATE, /* segment_id, boundary: the log ends there */
    CHANGE_TRIM,     /* segment_id: the log's first segment, which is gone */
    /* segment_id, created_ms, position, boundary: a finished segment takes the place of those from
     * the index `position` up to the boundary. */
    CHANGE_REPLACE,
    CHANGE_CLEANLINESS, /* cleanliness */
    CHANGE_KIND_END,
};

enum {
    CHANGE_MAX_SIZE = 96
};

struct change {
    enum change_kind kind;
    uint64_t group;
    uint64_t incarnation;

    uint64_t segment_id;
    uint64_t term;
    struct log_vote vote;
    int64_t created_ms;
    uint64_t position;
    struct boundary boundary;
    struct log_cleanliness cleanliness;
    uint32_t range_checksum;
    uint32_t data_size;
    uint32_t data_checksum;
};

void write_vote(struct writer *writer, const struct log_vote *vote);
struct log_vote read_vote(struct reader *reader);

void write_cleanliness(struct writer *writer, struct log_cleanliness cleanliness);
struct log_cleanliness read_cleanliness(struct reader *reader);
void change_encode(struct writer *contents, const struct change *change);
/* Fails the reader on a kind that it does not know. */
struct change change_decode(struct reader *contents);
