/* A place in a segment, between two entries. */
#pragma once

#include "src/base/reader.h"
#include "src/base/writer.h"

/* No true position, index, term or offset gets near it, and sums of smaller ones are safe. */
#define LOG_NUMBER_MAX (INT64_MAX / 4)

struct boundary {
    uint64_t position;
    uint64_t index;        /* of the entry after it */
    int64_t offset;        /* the first that no entry before it uses */
    int64_t max_timestamp; /* of the segment's entries before it */
};

/* Stored as four varints, each the distance from `base`. */
static inline void write_boundary(struct writer *writer, struct boundary value,
                                  struct boundary base)
{
    write_varint(writer, value.position - base.position);
    write_varint(writer, value.index - base.index);
    write_varint(writer, (uint64_t)value.offset - (uint64_t)base.offset);
    write_varint(writer, (uint64_t)value.max_timestamp - (uint64_t)base.max_timestamp);
}

static inline struct boundary read_boundary(struct reader *reader, struct boundary base)
{
    base.position += read_varint(reader);
    base.index += read_varint(reader);
    base.offset = (int64_t)((uint64_t)base.offset + read_varint(reader));
    base.max_timestamp = (int64_t)((uint64_t)base.max_timestamp + read_varint(reader));
    return base;
}

/* Whether one segment can have `later` at or after `earlier`. */
static inline bool boundary_follows(struct boundary later, struct boundary earlier)
{
    if (later.position == earlier.position)
        return later.index == earlier.index && later.offset == earlier.offset;
    return later.position > earlier.position && later.position <= LOG_NUMBER_MAX &&
           later.index >= earlier.index && later.index <= LOG_NUMBER_MAX &&
           later.offset >= earlier.offset && later.offset <= LOG_NUMBER_MAX;
}

static inline uint64_t read_log_number(struct reader *reader)
{
    const uint64_t number = read_varint(reader);
    if (number > LOG_NUMBER_MAX)
        reader_fail(reader);
    return reader->failed ? 0 : number;
}

#define BOUNDARY_ORIGIN ((struct boundary){.max_timestamp = -1})
