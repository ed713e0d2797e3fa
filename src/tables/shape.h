/* As much of an Avro schema as it takes to find Iceberg's fields by their ids. Any bytes are safe.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"
#include "src/base/reader.h"

enum shape_kind {
    SHAPE_NULL,
    SHAPE_NUMBER, /* an int, a long or an enum */
    SHAPE_FIXED,  /* also a boolean, a float or a double */
    SHAPE_BYTES,  /* or a string */
    SHAPE_RECORD,
    SHAPE_ARRAY,
    SHAPE_MAP,
    SHAPE_UNION,
};

struct shape {
    enum shape_kind kind;
    int32_t id;  /* of the field that has it; else 0 */
    size_t size; /* of a fixed */
    struct {
        struct shape *items;
        size_t count;
    } children;
};

/* The schema must be a record's. `fiber` may be NULL. */
struct fiber;
MUST_USE enum status shape_parse(struct fiber *fiber, struct slice schema, struct arena *arena,
                                 struct shape *shape, struct error *error);
/* Whether bytes of the one mean the same under the other. */
bool shape_equal(const struct shape *a, const struct shape *b);

/* A whole and well-formed value, and never a union. `shape` is NULL for null and for absent. */
struct encoded {
    const struct shape *shape;
    struct slice bytes;
};

struct encoded encoded_read(struct reader *reader, const struct shape *shape);
/* Sets `fields` to those with the `ids`. What is no record has none. */
void encoded_fields(struct encoded record, const int32_t *ids, size_t count,
                    struct encoded *fields);
/* Each gives `absent`, or null, unless the value is of that kind. */
int64_t encoded_number(struct encoded encoded, int64_t absent);
struct slice encoded_bytes(struct encoded encoded);

/* Goes through an array. */
struct encoded_items {
    const struct shape *shape;
    struct reader reader;
    uint64_t left; /* in this block */
};

struct encoded_items encoded_items(struct encoded array);
bool encoded_next_item(struct encoded_items *items, struct encoded *item);
