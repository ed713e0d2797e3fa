/* Avro's container files. A `fiber` may be NULL.
 *
 *   "Obj" 1, a map of bytes with avro.schema and avro.codec, a marker of 16 bytes
 *   for each block: its count of records, its size, its compressed records, the marker */
#pragma once

#include "src/base/buffer.h"
#include "src/base/uuid.h"
#include "src/base/writer.h"
#include "src/tables/shape.h"

/* The branch of a union of null and something else. Gives `is_present`. */
static inline bool write_presence(struct writer *writer, bool is_present)
{
    write_zigzag(writer, is_present);
    return is_present;
}

/* Set the first two fields, and zero the rest. Any bytes are safe. */
struct container {
    struct fiber *fiber;
    size_t block_size_max; /* once decompressed */

    struct arena arena;
    struct shape shape;
    struct slice codec;
    struct uuid marker;
    struct reader input;
    struct writer block;
    struct reader records;
    uint64_t record_count; /* left in the block */
};

void container_free(struct container *container);
/* Borrows `file`. */
MUST_USE enum status container_open(struct container *container, struct slice file,
                                    struct error *error);
/* After the last, `record` has no shape. It lasts until the next call. */
MUST_USE enum status container_next(struct container *container, struct encoded *record,
                                    struct error *error);

struct container_label {
    const char *name;
    struct slice value;
};

/* Set the first two fields, and zero the rest. */
struct container_writer {
    struct fiber *fiber;
    struct uuid marker;

    struct chain file;
    uint32_t checksum;     /* of the file */
    struct writer records; /* each is appended here, and then ended */
    uint64_t record_count;
};

void container_writer_free(struct container_writer *writer);
void container_begin(struct container_writer *writer, struct slice schema,
                     const struct container_label *labels, size_t label_count);
void container_end_record(struct container_writer *writer);
/* Leaves `file` whole. */
void container_flush(struct container_writer *writer);
