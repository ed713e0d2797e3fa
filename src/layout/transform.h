/* Iceberg's partition transforms. Values are in its binary form for single values. */
#pragma once

#include "src/layout/datum.h"

const char *transform_name(enum partition_transform transform);
/* False where the transform does not take that type. */
MUST_USE bool transform_result(enum partition_transform transform, struct column_type source,
                               struct column_type *result);

/* `value` has the type `source`, and may be null. `result` borrows from it or from `room`. False
 * where the result does not fit its type. */
MUST_USE bool transform_apply(const struct partition_field *field, struct column_type source,
                              struct slice value, struct value_room *room, struct slice *result);

/* Murmur3 of 32 bits, as the bucket transform takes it. */
int32_t transform_hash(struct column_type type, struct slice value);
