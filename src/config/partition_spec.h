/* The value of redpanda.iceberg.partition.spec, as in Spark's PARTITIONED BY. */
#pragma once

#include "src/base/slice.h"

enum {
    SPEC_TERMS_MAX = 16
};

enum partition_transform {
    TRANSFORM_IDENTITY,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_VOID, /* only in tables that others have changed */
};

struct spec_term {
    enum partition_transform transform;
    int32_t width; /* of a truncation, or the number of buckets */
    /* Names with dots between them. Take them off with spec_next_name. */
    struct slice column;
};

/* It borrows from the text. */
struct spec_terms {
    struct spec_term items[SPEC_TERMS_MAX];
    size_t count;
};

MUST_USE bool partition_spec_parse(struct slice text, struct spec_terms *terms);
bool partition_spec_is_valid(struct slice text);
/* Takes the first name off `column`, which is null after the last. A name in backquotes may hold
 * any other character. Null for a malformed one. */
struct slice spec_next_name(struct slice *column);
