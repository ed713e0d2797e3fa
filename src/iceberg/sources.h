/* Finds the schemas of one burst's records. Zero all but the first two fields. */
#pragma once

#include "src/iceberg/schemas.h"

struct sources {
    struct chore *chore;
    struct outlet *outlet;

    struct row_source bare; /* the mode, with no schema */
    /* For keys and values that go by the latest schema, once one has been met. */
    struct field_schema latest[2];
    VECTOR(struct named_schema) named;
    size_t size; /* of the schemas that it holds */
};

void sources_begin(struct sources *sources);
void sources_free(struct sources *sources);
/* Sets the record's source, and takes the framing off its key and value. STATUS_INVALID is the
 * record's own fault. The burst must have chosen its records before it asks. */
MUST_USE enum status sources_resolve(struct sources *sources, struct record *record,
                                     struct row_source *source);
