/* A partition field's values, between Iceberg's binary form and Avro, and their range. */
#pragma once

#include "src/layout/transform.h"
#include "src/tables/container.h"

/* The field's entry in the Avro schema of a manifest. */
void partition_write_field(struct writer *schema, const struct partition_field *field);

/* The value may lie in `room`. False where it cannot be of the type, or of one widened to it. */
MUST_USE bool partition_read_value(struct column_type type, struct encoded encoded,
                                   struct value_room *room, struct slice *value);

/* Zeroed memory has seen no value. */
struct value_range {
    bool has_null;
    bool has_nan;
    struct slice lower; /* both are owned */
    struct slice upper;
};

void value_range_free(struct value_range *range);
/* Appends the value as Avro, and extends the range by it. False as above. */
MUST_USE bool partition_write_value(struct writer *record, struct column_type type,
                                    struct slice value, struct value_range *range);
