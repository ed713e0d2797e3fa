/* Writes one manifest of data files, all of one partition spec. */
#pragma once

#include "src/layout/data_file.h"
#include "src/tables/manifest_list.h"
#include "src/tables/partition_values.h"

/* Set up `container` as its header says, and zero the rest. */
struct manifest_writer {
    struct container_writer container;

    struct arena arena;
    const struct layout *layout;
    struct shape shape;
    int32_t *partition_ids;
    struct encoded *partition_fields;
    struct value_range *ranges;
    struct listed_manifest summary;
};

void manifest_writer_free(struct manifest_writer *writer);
/* Borrows `layout`. */
MUST_USE enum status manifest_begin(struct manifest_writer *writer, const struct layout *layout,
                                    struct snapshot_head snapshot, struct error *error);
/* After a failure of either, the writer can only be freed. */
MUST_USE enum status manifest_add_file(struct manifest_writer *writer, const struct data_file *file,
                                       struct error *error);
/* Carries on the live entries of another manifest of that spec, whoever wrote it. Any bytes are
 * safe as its `file`. */
MUST_USE enum status manifest_add_existing(struct manifest_writer *writer,
                                           const struct listed_manifest *source, struct slice file,
                                           size_t block_size_max, struct error *error);
/* Leaves the container's file whole. The result lacks only its URI, and lies in `arena`. */
struct listed_manifest manifest_finish(struct manifest_writer *writer, struct arena *arena);
