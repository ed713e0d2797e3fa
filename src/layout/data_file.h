/* What a manifest says of one Parquet file. It borrows all that it points to.
 *
 * Values are in Iceberg's binary form for single values, and a null slice is null or unknown. */
#pragma once

#include "src/layout/layout.h"

struct column_summary {
    int32_t id;
    uint64_t size;
    uint64_t value_count; /* with the nulls */
    uint64_t null_count;
    int64_t nan_count; /* -1 unless it is a float or a double */
    struct slice lower;
    struct slice upper;
};

struct data_file {
    struct slice uri;
    uint64_t size;
    uint64_t row_count;
    int32_t spec_id;
    /* One for each field of that spec. A source column may have been widened since. */
    struct {
        struct slice *items;
        size_t count;
    } partition;
    struct {
        struct column_summary *items;
        size_t count;
    } columns;
    struct {
        uint64_t *items;
        size_t count;
    } row_group_positions;
};
