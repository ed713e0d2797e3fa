/* One burst's rows for one table, from records to files in the bucket. Zero all but the first three
 * fields. */
#pragma once

#include "src/iceberg/internal.h"

struct lane {
    struct chore *chore;
    struct feed *feed;
    enum table_kind kind;

    struct target *target;
    struct row_files *files;
    struct arena arena; /* of the plans */
    VECTOR(struct planned_source) plans;
    struct effort effort;
    struct writer shipped; /* the files that are uploaded */
    size_t shipped_count;
    struct writer keys; /* of those, and of the one that failed */
};

void lane_free(struct lane *lane);
/* The source's models last as long as the lane, and its mode is always the same. With `*is_row`
 * false the record has no place in the table, and the chore's error says why. */
MUST_USE enum status lane_add(struct lane *lane, const struct row_source *source,
                              const struct record *record, bool has_append_time, bool *is_row);
size_t lane_memory(const struct lane *lane);
size_t lane_file_count(const struct lane *lane);
/* Uploads the open files. The shipment borrows from the lane. With a source, it makes sure that
 * there is a table, even for no file. */
MUST_USE enum status lane_ship(struct lane *lane, const struct row_source *source,
                               struct shipment *shipment);
/* For files that nobody has been told of. It does what it can. */
void lane_delete_files(struct lane *lane);
