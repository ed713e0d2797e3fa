/* Decides whether the records of a Produce request may enter a log, by Apache Kafka's rules.
 *
 * A batch is stored as it came or not at all, so what Kafka mends or overlooks is refused: a cut
 * second batch after the first, record offsets that do not count up from zero, a compressed record
 * whose length is wrong, and bytes after a compressed stream. Where Kafka can only answer
 * UNKNOWN_SERVER_ERROR, as for a broken stream or an unknown codec, the refusal names the fault. */
#pragma once

#include "src/record/batch.h"

/* Each refusal is named after the Kafka error that reports it. */
enum batch_verdict {
    BATCH_VALID,
    BATCH_CORRUPT_MESSAGE,
    BATCH_INVALID_RECORD,
    BATCH_INVALID_TIMESTAMP,
    BATCH_MESSAGE_TOO_LARGE,
    BATCH_UNSUPPORTED_COMPRESSION_TYPE,
    BATCH_CANCELLED, /* by the pause callback; says nothing about the batch */
};

struct batch_rules {
    size_t max_size;        /* of the batch as sent */
    size_t max_record_size; /* of one in a compressed batch; 0 allows any */
    int64_t now_ms;
    /* How far a record's timestamp may lie from `now_ms`. INT64_MAX allows any. */
    int64_t max_before_ms;
    int64_t max_after_ms;
    bool log_append_time; /* the topic stamps `now_ms`, and ignores the records' own times */
    bool key_required;    /* the topic is compacted */
    bool refuse_zstd;     /* the request is older than Produce v7 */
    struct read_limits limits;
};

struct batch_validation {
    /* For a valid batch, the header to store in front of batch_body(), and the same parsed. It has
     * the topic's timestamp type, the true max timestamp and a matching CRC, and lacks only
     * batch_stamp_position. */
    uint8_t header_bytes[BATCH_HEADER_SIZE];
    struct batch_header header;
    int32_t bad_record; /* the index of the first record at fault, or -1 if the batch is */
};

/* Only reads `records`, which must last through any pause. Allocates only for a compressed batch,
 * and frees that before it returns. Uncompressed, it first pauses after about 4 MiB or 16,000
 * records. So a caller that cannot wait may try with a `pause` that refuses, and on BATCH_CANCELLED
 * start again from a fiber. */
MUST_USE enum batch_verdict batch_validate(struct slice records, const struct batch_rules *rules,
                                           struct batch_validation *result, struct error *error);

/* For a batch that was refused with a `bad_record`: tells `note` of each record beyond `after` that
 * breaks a rule, until that gives false, a pause refuses, or the rest cannot be read. */
void batch_list_bad_records(struct slice batch, const struct batch_rules *rules, int32_t after,
                            bool (*note)(void *context, int32_t index, const char *fault),
                            void *context);
