/* Finds the schemas of one burst's records. Zero all but the first two fields. */
#pragma once

#include "src/iceberg/schemas.h"

enum {
    EARLIER_VERSIONS_MAX = 8
};

struct sources {
    struct chore *chore;
    struct outlet *outlet;

    struct row_source bare; /* the mode, with no schema */
    /* For keys and values that go by the latest schema, once one has been met. */
    struct field_schema latest[2];
    /* Those before them, the newest first, as far as they were asked for. One may have no model. */
    struct field_schema earlier[2][EARLIER_VERSIONS_MAX];
    size_t earlier_counts[2];
    VECTOR(struct named_schema) named;
    size_t size; /* of the schemas that it holds */
};

void sources_begin(struct sources *sources);
void sources_free(struct sources *sources);
/* Sets the record's source, and takes the framing off its key and value. STATUS_INVALID is the
 * record's own fault. The burst must have chosen its records before it asks. */
MUST_USE enum status sources_resolve(struct sources *sources, struct record *record,
                                     struct row_source *source);
/* For a record that was written before the latest schema was: gives the source another version of
 * the key's (side 0) or the value's, for each `age` from 1 on. STATUS_NOT_FOUND when there is none.
 */
MUST_USE enum status sources_guess(struct sources *sources, size_t side, size_t age,
                                   struct row_source *source);
