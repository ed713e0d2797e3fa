/* Reads an Iceberg table from the fake bucket, by the specification and with none of the broker's
 * code. Whatever is wrong with it ends the run. It keeps to the simulator's own memory. */
#pragma once

#include "sim/catalog/catalog.h"

struct table_data_file {
    const struct stored_object *object;
    int64_t row_count;
    int64_t sequence; /* of the snapshot that added it */
    bool is_strangers;
};

/* Of one table. Set the first two fields, and zero the rest. It decodes each file only once, so it
 * is cheap to read after every commit. */
struct table_files {
    struct sim_world *world;
    const struct objects *objects;

    /* Of the current snapshot, by their sequence numbers. */
    VECTOR(struct table_data_file) data_files;
    size_t manifest_count;

    struct map needed;
    json_t *decoded; /* by URI */
};

void table_files_free(struct table_files *files);
/* Checks that each file of each retained snapshot is there, once, with the size and the counts that
 * are stated for it. `metadata` is NULL where there is no table. One that is being dropped needs
 * nothing. */
void table_files_read(struct table_files *files, const json_t *metadata);
/* Whether a retained snapshot of the last read has that list, manifest or data file. */
bool table_files_need(const struct table_files *files, struct slice key);
