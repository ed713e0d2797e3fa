/* How far each partition of one topic is in a table, and whose the table is, as its properties have
 * it. docs/iceberg.md gives their forms. */
#pragma once

#include "src/base/error.h"
#include "src/base/uuid.h"
#include "src/base/vector.h"
#include "src/base/writer.h"

#define OWNER_PROPERTY "weir.topic"

/* The table has the partition's records below `offset`. Zeroed memory is no mark. */
struct mark {
    int64_t offset;
    int32_t epoch;  /* of the leader that translated the last of them, or EPOCH_INHERITED */
    uint64_t stamp; /* of that delivery, and never 0 */
};

enum {
    /* The mark is of the topic from whose archive this one was restored. */
    EPOCH_INHERITED = -1,
    MARKS_MAX = 1 << 20,
};

/* By partition. Zeroed memory has none. */
struct marks {
    struct mark *items;
    size_t count;
    size_t capacity;
};

struct property_name {
    char text[64];
};

struct property_name progress_property(struct uuid topic);
struct property_name lineage_property(struct uuid archive);

void marks_free(struct marks *marks);
struct mark marks_get(const struct marks *marks, int32_t partition);
void marks_set(struct marks *marks, int32_t partition, struct mark mark);
/* Replaces them. A null text has none. */
MUST_USE enum status marks_parse(struct slice text, struct marks *marks, struct error *error);
void marks_format(const struct marks *marks, struct writer *text);

void mark_write(struct writer *writer, struct mark mark);
struct mark mark_read(struct reader *reader);
