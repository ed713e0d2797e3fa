/* Reads the records inside a batch. Numbers are zigzag varints, and a negative length means null.
 *
 *     length of the rest, attributes (1 byte), timestamp delta, offset delta, key length, key,
 *     value length, value, header count, and for each: key length, key, value length, value
 *
 * An iterator borrows its batch and stays on one shard. It allocates only for a compressed batch.
 */
#pragma once

#include "src/base/reader.h"
#include "src/record/batch.h"

struct record_header {
    struct slice key;
    struct slice value;
};

struct record_headers {
    struct slice bytes;
    int32_t count;
};

/* The slices last until the next call on the iterator, or as long as an uncompressed batch. */
struct record {
    int64_t offset;
    int64_t timestamp; /* the batch's, if that has BATCH_LOG_APPEND_TIME */
    bool has_key;
    size_t size; /* decompressed */
    struct slice key;
    struct slice value;
    struct record_headers headers;
};

struct record_iterator {
    struct batch_header header;
    int32_t index;      /* of the next record, or of the one at fault */
    enum status status; /* STATUS_CORRUPT, STATUS_TOO_LARGE or STATUS_CANCELLED end the reading */

    /* The rest is private. */
    struct error *error;
    struct read_limits limits;
    struct decompressor *decompressor; /* NULL once nothing follows `end` */
    struct writer window;
    const uint8_t *next;
    const uint8_t *end;
    uint64_t end_position; /* of `end`, among all the decompressed bytes */
    size_t work;           /* since the last pause */
};

/* `batch` has at least a whole header; its CRC is not checked. `limits` may be NULL for none.
 * `error` gets the cause of a later failure. Always close the iterator. */
void record_iterator_open(struct record_iterator *iterator, struct slice batch,
                          const struct read_limits *limits, struct error *error);
void record_iterator_close(struct record_iterator *iterator);

/* Gives false after the last record, having checked that nothing follows it, or on a failure:
 * see `status`. Holds one whole record in memory. */
bool record_iterator_next(struct record_iterator *iterator, struct record *record);
/* The same, but sets only the offset, the timestamp, `has_key` and the size, and holds no whole
 * record. */
bool record_iterator_skim(struct record_iterator *iterator, struct record *record);
/* Counts work that the caller did towards the next pause. Gives false when reading has ended. */
bool record_iterator_add_work(struct record_iterator *iterator, size_t work);

/* Takes the first header off `headers`. Gives false when none is left. */
bool record_headers_next(struct record_headers *headers, struct record_header *header);

struct record_time {
    int64_t offset;
    int64_t timestamp;
};

/* Both skip records below `min_offset`, such as a log start inside the batch, and give
 * STATUS_NOT_FOUND when no record qualifies. They assume no order among timestamps. */

/* The first record whose timestamp is `timestamp` or later. */
MUST_USE enum status batch_find_time(struct slice batch, int64_t timestamp, int64_t min_offset,
                                     const struct read_limits *limits, struct record_time *found,
                                     struct error *error);
/* The first record that has the greatest timestamp. */
MUST_USE enum status batch_find_max_time(struct slice batch, int64_t min_offset,
                                         const struct read_limits *limits,
                                         struct record_time *found, struct error *error);
