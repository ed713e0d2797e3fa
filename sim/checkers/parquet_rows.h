/* Reads a few columns of a table's Parquet file, by the specification and with none of the broker's
 * code. Whatever is wrong with it ends the run. */
#pragma once

#include "sim/checkers/table_files.h"
#include "src/base/arena.h"

struct parquet_cell {
    bool is_set;
    int64_t number;     /* of an int or a long */
    struct slice bytes; /* of a binary or a string; else null */
};

struct parquet_row {
    int32_t partition;
    int64_t offset;
    struct slice key;
    struct parquet_cell cell; /* of the named column; not set where the file lacks that */
};

struct parquet_rows {
    struct parquet_row *items;
    size_t count;
};

/* The file is not the other writer's, and must have its stated count of rows. `column` is at the
 * top level. The rows lie in `arena`, on the current allocator. */
struct parquet_rows parquet_rows_read(struct sim_world *world, const struct table_data_file *file,
                                      const char *column, struct arena *arena);
