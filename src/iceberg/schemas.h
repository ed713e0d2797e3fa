/* The registry's schemas, parsed on shard 0 and kept for a while by the shard that translates. */
#pragma once

#include "src/iceberg/internal.h"

/* It never changes. */
struct cached_schema {
    unsigned references;
    struct link link;
    struct arena arena;
    struct slice context;
    int32_t id;
    const struct model *model;
    int64_t fetched_at;
};

/* Each gives a reference. STATUS_NOT_FOUND where the registry, as it stands after the call began,
 * has no such schema that parses, and STATUS_IO where it cannot be read. */
MUST_USE enum status schema_by_id(struct chore *chore, int32_t id, struct cached_schema **schema);
MUST_USE enum status schema_by_subject(struct chore *chore, struct latest_schema *latest,
                                       struct slice subject, struct cached_schema **schema);
/* So many versions before the latest. */
MUST_USE enum status schema_by_age(struct chore *chore, struct slice subject, size_t age,
                                   struct cached_schema **schema);
/* Accepts NULL. */
void schema_release(struct cached_schema *schema);
void schemas_forget(struct iceberg *iceberg);
