/* Turns records into the rows of Parquet files. Nothing here does I/O, and all of it is used on one
 * shard. Long work spends `effort`, which may pause. Each call counts its steps anew, so they bound
 * one record, and not a file. */
#pragma once

#include "src/base/buffer.h"
#include "src/config/row_mode.h"
#include "src/layout/data_file.h"
#include "src/model/model.h"
#include "src/record/records.h"

struct proto_message;

/* The schema of a key or a value. */
struct field_schema {
    /* NULL where the mode has none, or the key or the value is null. */
    const struct model *model;
    const struct proto_message *message; /* for Protobuf */
};

/* All that decides the columns of a record. */
struct row_source {
    struct row_mode mode;
    struct field_schema key;
    struct field_schema value;
    bool is_guessed; /* neither the record nor the mode names these schemas */
};

/* For a payload that followed a schema's id: takes Protobuf's indexes off it. */
MUST_USE enum status field_schema_of_payload(const struct model *model, struct slice *payload,
                                             struct field_schema *schema, struct error *error);
/* `name` is a Protobuf message's full name, or null for the first. */
MUST_USE enum status field_schema_of_name(const struct model *model, struct slice name,
                                          struct field_schema *schema, struct error *error);

/* The columns that such records want, in `arena`. STATUS_UNSUPPORTED for a schema that no table can
 * have, such as one that holds itself. */
MUST_USE enum status row_columns(const struct row_source *source, struct effort *effort,
                                 struct arena *arena, struct column *wanted, struct error *error);

/* How one source's records fill one layout. It lies in `arena`, and borrows the source's models and
 * the layout, which columns_evolve has fitted to the source's columns. */
struct row_plan;

MUST_USE enum status row_plan_make(const struct row_source *source, const struct layout *layout,
                                   struct effort *effort, struct arena *arena,
                                   const struct row_plan **plan, struct error *error);

/* The same for a table that has only the source's columns. */
MUST_USE enum status row_plan_make_alone(const struct row_source *source, struct effort *effort,
                                         struct arena *arena, const struct row_plan **plan,
                                         struct error *error);
/* Whether the record decodes, and fits. It fails as row_files_add does. */
MUST_USE enum status row_check(const struct row_plan *plan, const struct record *record,
                               struct effort *effort, struct error *error);

/* The open files of one layout and one topic partition: one for each of the table's partitions that
 * has rows. They lie in memory, compressed but for their last pages. It borrows the layout. */
struct row_files;

/* `memory_limit` is about what the caller will let them grow to. It sizes pages and dictionaries.
 */
struct row_files *row_files_create(const struct layout *layout, int32_t partition,
                                   size_t memory_limit);
/* Accepts NULL. */
void row_files_destroy(struct row_files *files);

/* The record's key and value are bare payloads, with no framing or indexes. STATUS_INVALID and
 * STATUS_TOO_LARGE mean that this record cannot be a row, and leave no trace of it. */
MUST_USE enum status row_files_add(struct row_files *files, const struct row_plan *plan,
                                   const struct record *record, bool has_append_time,
                                   struct effort *effort, struct error *error);
/* All the memory that they hold, in O(1). */
size_t row_files_memory(const struct row_files *files);
size_t row_files_count(const struct row_files *files);

/* Ends the oldest of the files, of which there is at least one, and moves its bytes to `contents`,
 * which is empty. `file` lies in `arena`, and has no URI. */
void row_files_take(struct row_files *files, struct effort *effort, struct arena *arena,
                    struct chain *contents, struct data_file *file);
