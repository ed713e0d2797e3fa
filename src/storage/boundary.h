/* A place in a segment, between two entries. */
#pragma once

#include "src/base/reader.h"
#include "src/base/writer.h"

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

#define BOUNDARY_ORIGIN ((struct boundary){.max_timestamp = -1})
