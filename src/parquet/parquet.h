/* Writes Parquet files in memory, with the types and field ids that Iceberg asks for.
 *
 * A writer and its files are used by one fiber at a time. Long work spends `effort` only to pause,
 * and never fails. */
#pragma once

#include "src/base/buffer.h"
#include "src/layout/data_file.h"
#include "src/layout/datum.h"
#include "src/model/model.h"

/* What all open files of one schema share. It borrows `root`. Columns of foreign types are left
 * out of the files, and readers take them for null. */
struct parquet_writer;
struct parquet_file;

/* `memory_limit` is about what the files may grow to together. It sizes pages, dictionaries, row
 * groups and the compressor. */
struct parquet_writer *parquet_writer_create(const struct column *root, size_t memory_limit);
/* It has no file left. */
void parquet_writer_destroy(struct parquet_writer *writer);
/* With that of its files, in O(1). */
size_t parquet_writer_memory(const struct parquet_writer *writer);

struct parquet_file *parquet_file_create(struct parquet_writer *writer);
void parquet_file_destroy(struct parquet_file *file);
/* `row` fits the root: it has every required column, and each value is within its type. */
void parquet_file_add(struct parquet_file *file, const struct datum *row, struct effort *effort);
/* Moves the file's bytes to `contents`, which is empty. Sets the size, the row count, the columns
 * and the row groups of `summary`, in `arena`. The file has a row, and can then only be destroyed.
 */
void parquet_file_finish(struct parquet_file *file, struct effort *effort, struct arena *arena,
                         struct chain *contents, struct data_file *summary);
