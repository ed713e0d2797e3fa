/* Reads a log's entries in order, from memory where it can and from disk where it must.
 *
 * With a NULL fiber, a call that needs the disk gives STATUS_WOULD_WAIT. The log stays alive until
 * the reader is closed. Statuses of every call:
 *   STATUS_NOT_FOUND  the end of the log, or the entry was trimmed or truncated meanwhile
 *   STATUS_CORRUPT    damaged entries; the reader has moved past them and can go on
 *   STATUS_IO         the disk refused a read */
#pragma once

#include "src/storage/boundary.h"
#include "src/storage/log.h"

struct log_reader {
    /* The entry that the reader stands on, after a seek or a step gave STATUS_OK. */
    struct log_entry entry;
    /* Set it first, with a fiber, to read from the file even what the cache has. */
    bool checks_disk;
    /* Set it first to have a bad sector give STATUS_CORRUPT, where that only leads to healing. */
    bool salvages;
    bool has_salvaged;

    /* The rest is the reader's own. */
    struct fiber *fiber;
    struct log *log;
    size_t expected_size;
    struct segment *segment;
    struct boundary at;     /* after `entry` */
    struct boundary before; /* before it */
    uint32_t payload_checksum;
    struct {
        struct buffer *buffer;
        uint64_t position;
        uint64_t size;
        bool trusted;
    } window;
    bool read_disk_bytes;
    bool resumed;
};

/* `expected_size` is about how many bytes will be read. It sizes disk reads and read-ahead. */
struct log_reader log_reader_make(struct fiber *fiber, struct log *log, size_t expected_size);
void log_reader_close(struct log_reader *reader);

/* Each finds the first entry: with that index or a later one; that uses `offset` or a later one;
 * that does so and has a timestamp of `timestamp` or later. */
MUST_USE enum status log_reader_seek_index(struct log_reader *reader, uint64_t index,
                                           struct error *error);
MUST_USE enum status log_reader_seek_offset(struct log_reader *reader, int64_t offset,
                                            struct error *error);
MUST_USE enum status log_reader_seek_time(struct log_reader *reader, int64_t offset,
                                          int64_t timestamp, struct error *error);

MUST_USE enum status log_reader_next(struct log_reader *reader, struct error *error);
/* Appends the current entry's payload to `payload`, by reference. On failure it appends nothing. */
MUST_USE enum status log_reader_take(struct log_reader *reader, struct chain *payload,
                                     struct error *error);
